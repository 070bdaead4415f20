"""Sample calls of every operator, and a way to make each with operands of varied types.

A sample is Python. `f[a, 4]` is a new float32 tensor, and the other keys of `DTYPES` make
tensors of theirs. The letters `a` to `d` are sizes.
"""

from tvmscript_lite.relax.operators import OPERATORS

DTYPES = {"f": "float32", "h": "float16", "i": "int64", "j": "int32", "q": "int8", "t": "bool"}

_BY_FAMILY = {
    "unary": ["f[a, b]"],
    "float": ["f[a, b]"],
    "predicate": ["f[a, b]"],
    "identity": ["f[a, b]"],
    "broadcast": ["i[a, 1, c], i[b, c]"],
    "compare": ["f[a, b], f[b]"],
    "reduce": ["f[a, b, c], 1"],
}
_OWN = """
add(f[a, b], f[a, b]); add(f[()], f[()]); less(i[()], 1); add(f[a], t[a])
less(f[a], i[a]); where(t[a, 1], f[b], f[a, b]); ewise_fma(f[a, b], f[a, b], f[a, b])
clip(f[a], 0, 6.0); nn.relu6(f[a]); nn.leakyrelu(f[a], 1); nn.softmax(f[a, b], 0)
astype(f[a], "int8"); wrap_param(h[a]); quantize(f[a, b], f[b], q[b]); nn.dropout(f[a])
dequantize(q[a, b], f[()], q[()], 0, "float16"); bucketize(f[a, b], f[c], True)
zeros((a, 2), "int8"); ones([a], "float32"); full((a, b), h[()]); full([a], f[()], "int8")
zeros_like(f[a]); ones_like(f[a], "int8"); full_like(f[a], h[()]); eye_like(f[a, b], 1)
eye(a); eye(a, b, 1, "int8"); arange(a); arange(1, a, 2); arange(0, 9, 2); arange(0.5, 4, 0.25)
hamming_window(a, True, 0.5, 0.25, "float32"); tril(f[a, b]); triu(f[a, b], -1)
one_hot(i[a, b], 1.0, 0.0, 5); one_hot(i[a, b], 1, 0, 5, 1)
sum(f[a, b]); sum(f[a, b], keepdims=True); sum(f[a, b, c], [0, -1], True); sum(f[a], 0)
sum(f[a, b], []); median(f[a, b]); median(f[a, b], 1); median(f[a, b], [0, 1], True)
argmax(f[a, b]); argmin(f[a, b], -1); argmax(f[a, b], 0, True); argmax(f[a, b], None, True)
cumsum(f[a, b]); cumprod(f[a, b], 1, "int32", True); sort(f[a, b]); argsort(f[a, b], 0, True)
topk(f[a, b], 3); topk(f[a, b], 0, 0, "values"); topk(f[a, b], 2, 0, "indices", False, "int64")
unique(f[a, b]); unique(f[a, b], True, True, False, True, 1); unique(f[()]); nonzero(f[a, b])
multinomial_from_uniform(f[a, b], f[c, 1], i[c, 1])
matmul(f[a, b], f[b, c]); matmul(f[b], f[b]); matmul(h[d, 1, a, b], h[c, b, a], "float32")
matmul(f[b], f[a, b, c]); matmul(f[d, a, b], f[b]); linear(f[a, b], f[c, b], f[c])
outer(f[a], f[b]); einsum([f[a, b], f[b, c]], "ij,jk->ik"); einsum([f[a, b, c]], "...ji")
einsum([f[a, a]], "ii"); einsum([f[d, a, b], f[1, b]], "...ij, ...j -> i...")
reshape(f[a, b], (b, a)); reshape(f[a, 4, 6], (-1, 8)); reshape(f[a, b, c], (0, -1))
reshape(f[a, 6], (a, -1, 2)); reshape(f[a, b], shape_of(f[b, a])); reshape(f[a, b, c], [-1])
reshape(f[a, b, c, d], (b, -1, a)); reshape(f[a, 4, b, c], (-1, 2))
broadcast_to(f[a, 1], (c, a, b)); broadcast_to(f[1], shape_of(f[a, b]))
zeros(shape_of(f[a]), "int8"); collapse_sum_to(f[a, b], (a, 1)); collapse_sum_like(f[a, b], h[b])
flatten(f[a, b, c]); flatten(f[()]); nn.batch_flatten(f[a, b, c]); expand_dims(f[a, b], [0, -1])
expand_dims(f[a], 1); squeeze(f[1, a, 1]); squeeze(f[1, a, 1], -1); squeeze(f[a, 1], [0, 1])
permute_dims(f[a, b, c]); permute_dims(f[a, b, c], [1, -1, 0]); permute_dims(f[a, b], [0, 1])
layout_transform(f[a, b], lambda x, y: (y, x)); layout_transform(f[a, 4], lambda x, y: [x * 4 + y])
layout_transform(f[a, b], lambda x, y: (y // 4, x, y % 4), 2)
concat([f[a, b], f[c, b]]); concat((f[a, b], f[a, b], f[a, b]), -1); concat([f[a], f[b]], None)
concat([f[a]]); concat(split(f[6, a], 2), 1); stack([f[a, b], f[a, b]], -1); meshgrid([f[a], f[b]])
split(f[a, b], 2, 1); split(f[a, b], [1, 3]); split(f[a], 1); split(f[a, 7], [5, 2, 9], -1)
repeat(f[a, b], 2); repeat(f[a, b], 3, -1); tile(f[a, b], 2); tile(f[a], [2, 3]); flip(f[a], 0)
reverse_sequence(f[a, b], i[a]); shape_of(f[a, b]); size(f[a]); tensor_to_shape(i[a])
shape_to_tensor(shape_of(f[a, b])); take(f[a], i[b, c]); take(f[a, b, c], i[d], -2, "clip")
take(f[a, b], 1, 0); strided_slice(f[a, b], [1], [1], [3]); strided_slice(f[a], [0], [0], [a])
strided_slice(f[a, b], [0, -1], [-1, 0], [-9, 99], [-1, 2]); strided_slice(f[a], [0], [3], [1])
strided_slice(f[a], [0], [1], [b], [2], True); strided_slice(f[a], [0], [b], [0], [-2], True)
strided_slice(f[a], [0], [1], [2**63 - 1]); strided_slice(f[a], [0], [-1], [-(2**63)], [-1])
dynamic_strided_slice(f[a, b], i[2], i[2], i[2]); gather_elements(f[a, b], i[c, b])
gather_nd(f[a, b, c], i[d, 2]); gather_nd(f[a, b, c], i[a, 1], 1)
index_tensor(f[a, b, c], [i[d, 1], i[a]]); index_put(f[a, b], [i[c], i[c]], f[c], True)
scatter_elements(f[a, b], i[c, b], f[c, b]); scatter_nd(f[a, b], i[c, 1], f[c, b], "add")
slice_scatter(f[a, 8], f[a, 2], 1, 5, 2, 1)
nn.conv1d(f[a, b, c], f[d, b, 2], 2, 1); nn.conv2d(f[a, b, c, 9], f[d, b, 2, 3], [1, 2], [1, 2], 2)
nn.conv2d(h[a, c, d, 8], h[3, 3, 4, 6], 1, 1, 1, 2, "NHWC", "HWIO", "NCHW", "float32")
nn.conv2d(f[a, 2, c, d, 4], f[b, 8, 1, 1], data_layout="NCHW4c", out_layout="NHWC2c")
nn.conv3d(f[a, b, c, d, 9], f[4, b, 1, 2, 3], padding=[0, 1, 2, 3, 4, 5])
nn.conv1d_transpose(f[a, 4, c], f[4, d, 3], 2, 1, 1, 1, 2)
nn.conv2d_transpose(f[a, b, c, 5], f[b, d, 3, 2], [2, 3], [1, 0, 2, 1], 1, 2)
nn.conv3d_transpose(f[a, b, c, 5, 4], f[b, d, 3, 2, 1]); nn.max_pool1d(f[a, b, c], 2, 2)
nn.max_pool2d(f[a, b, c, d], 2, [3, 2], 1, 1, True); nn.max_pool3d(f[a, b, c, d, 9], 2, 3, 1, 1, 1)
nn.avg_pool1d(f[a, b, c], 2, 3, 1, ceil_mode=True); nn.avg_pool2d(f[a, b, c, d], 2, layout="NHWC")
nn.avg_pool3d(f[a, b, c, d, 9], 2, 3, 1, 1, True); nn.adaptive_avg_pool1d(f[a, b, c])
nn.adaptive_avg_pool2d(f[a, b, c, d], 1); nn.adaptive_avg_pool3d(f[a, b, c, d, 4], [1, 2, 3])
nn.prelu(f[a, b], f[b]); nn.batch_norm(f[a, b], f[b], f[b], f[b], f[b], 1, training=False)
nn.layer_norm(f[a, b], f[b], f[b], -1); nn.rms_norm(f[a, b, c], f[b, c], [1, 2], 1e-6)
nn.group_norm(f[a, 4, b], f[4], f[4], 2, 1, 2); nn.instance_norm(f[a, b, c], f[b], f[b], 1, [2])
nn.pad(f[a, b], [0, 0, 1, 2], "constant", 1); nn.pixel_shuffle(f[a, 8, b, c], 2)
nn.attention(f[a, b, 2, c], f[a, d, 2, c], f[a, d, 2, 5], scale=0.5, causal_mask="TopLeft")
nn.attention(f[a, b, 2, c], f[a, d, 2, c], f[a, d, 2, 5], f[a, 2, b, d], window_size=2)
nn.attention_bias(f[a, b, 2, c], f[a, d, 2, c], f[a, d, 2, 5])
nn.attention_var_len(f[1, b, 2, c], f[1, d, 2, c], f[1, d, 2, 5], i[3], i[()])
nn.cross_entropy_with_logits(f[a, b], f[a, b]); nn.nll_loss(f[a, b], i[a])
nn.nll_loss(f[a, b, c], i[a, c], f[b], "none"); nn.nll_loss(f[b], i[()], reduction="none")
image.resize2d(f[a, b, c, d], (a, 7), 0.5); image.resize3d(h[a, b, c, d, 2], 3, out_dtype="int8")
image.affine_grid(f[a, 2, 3], (b, c)); image.grid_sample(f[a, b, c, d], f[a, 5, 6, 2])
vision.roi_pool(f[a, b, c, d], f[3, 5], 2, 1); vision.roi_align(f[a, b, c, d], f[a, 5], (2, 3), 0.5)
vision.get_valid_counts(f[a, b, 6]); vision.multibox_transform_loc(f[a, b, 5], f[a, 20], f[1, 5, 4])
vision.non_max_suppression(f[a, b, 6], j[a], j[a, b], soft_nms_sigma=0.5)
vision.non_max_suppression(f[a, b, 6], j[a], j[a, b])
vision.all_class_non_max_suppression(f[a, b, 4], f[a, c, b], i[()], f[()], f[()])
grad.max_pool2d_backward(f[a], f[b]); grad.avg_pool2d_backward(f[a], f[b], (2, 2), padding=(1, 1))
grad.nll_loss_backward(f[()], f[a, b], i[a]); grad.take_backward(f[a], f[b], i[a], 0)
builtin.alloc_tensor(shape([a]), "int8", 0); memory.alloc_tensor(f[a], 0, shape([b]), "int8")
vm.alloc_tensor(f[a], 0, shape_of(f[b]), "int8"); vm.alloc_storage(shape([a]), 0, "uint8")
memory.alloc_storage(shape([a]), 0, "global", "int8"); memory.view(f[a, b], (b,), "int32", 0)
memory.view(f[a, b], [a]); memory.kill_storage(f[a]); memory.kill_tensor(f[a]); vm.kill_object(f[a])
ccl.allreduce(f[a]); ccl.broadcast_from_worker0(f[a]); ccl.allgather(f[a, b], 2)
ccl.scatter_from_worker0(f[a, 4], 2, 1); dist.redistribute_replica_to_shard(f[a, 4], 2, 1)
null_value(); print(f[a], 1, format="{} {}"); assert_op(t[()]); assert_op(True, [f[a], f[b]], "{}")
hint_on_device(f[a], "cuda:1"); stop_lift_params(f[a]); vm.call_tir_dyn(kernel, (f[a],))
call_tir(kernel, f[a], out); call_tir(kernel, (f[a], a), [out, out]); make_closure(kernel, [f[a]])
call_tir_with_grad(kernel, [f[a]], out, "g", {"k": 1}); call_tir_inplace(kernel, f[4], 0, out)
call_dps_packed("p", [f[a], 1.5], out)
call_packed("p", f[a], True, "s"); call_packed("p", ty_args=(out, out), k=1)
call_pure_packed("p", (f[a], 1), ty_args=out); call_py_func("p", f[a], f[b], out_ty=out)
call_inplace_packed("p", f[4], inplace_indices=0, ty_args=out); invoke_closure(f[a], f[b], out)
call_builtin_with_ctx("p", [f[a]], ty_args=out); invoke_pure_closure(f[a], [], [out, out])
"""
_NEED_MORE = {"clip", "dist.annotate_sharding"}

SAMPLES = [
    f"{name}({args})"
    for name, row in OPERATORS.items()
    if name not in _NEED_MORE
    for args in _BY_FAMILY.get(row.family, ())
] + [each for line in _OWN.strip().splitlines() for each in line.split("; ")]


class Names(dict):
    """The namespace of a sample. A name that is not given is an operator, made by `call`."""

    def __init__(self, call, tensor, **given):
        super().__init__(given, **{x: _Tensors(tensor, dtype) for x, dtype in DTYPES.items()})
        self.call = call

    def __missing__(self, name):
        return _Operator(self.call, name)


class _Operator:
    def __init__(self, call, name):
        self.call, self.name = call, name

    def __getattr__(self, name):
        return _Operator(self.call, f"{self.name}.{name}")

    def __call__(self, *args, **keywords):
        return self.call(self.name, args, keywords)


class _Tensors:
    def __init__(self, tensor, dtype):
        self.tensor, self.dtype = tensor, dtype

    def __getitem__(self, shape):
        return self.tensor(shape if isinstance(shape, tuple) else (shape,), self.dtype)
