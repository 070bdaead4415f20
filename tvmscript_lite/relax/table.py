"""The operators of Relax as data: their parameters, their families and their history.

A signature is written as in Python. Each annotation is a key of `parameters.KINDS`, and a parameter
without one is an operand. A family is named after the type rule that its operators share.
"""

import ast
import sys
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from tvmscript_lite.dialects import Dialect, Trait
from tvmscript_lite.dialects.tables import NEWEST, OLDEST
from tvmscript_lite.relax.parameters import KINDS

REQUIRED: Any = ...

_CONV = (
    "data, weight, strides: ints#=1, padding: padding#=0, {}dilation: ints#=1, groups: int=1,"
    "data_layout: str='NC@', kernel_layout: str='{}@', out_layout: str=None, out_dtype: dtype=None"
)
_POOL = (
    "data, pool_size: ints#=1, strides: ints#=1, padding: padding#=0, dilation: ints#=1,"
    "ceil_mode: bool=False, count_include_pad: bool={}, layout: str='NC@', out_layout: str=None"
)
_POOL_GRADIENT = (
    "output_grad, data, pool_size: ints=(1, 1), strides: ints=(1, 1), padding: ints=(0, 0, 0, 0),"
    "dilation: ints=(1, 1), ceil_mode: bool=False, count_include_pad: bool=False,"
    "layout: str='NCHW', out_layout: str=None"
)
_RESIZE = (
    "data, size: extents#, roi: box#=0.0, layout: str='NC@', method: str='linear',"
    "coordinate_transformation_mode: str='half_pixel', rounding_method: str='{}',"
    "cubic_alpha: float=-0.75, cubic_exclude: int=0, extrapolation_value: float=0.0,"
    "out_dtype: dtype=None"
)
_NORM = "epsilon: float=1e-5, center: bool=True, scale: bool=True"
_ATTENTION = "scale: float32=None, causal_mask: str=None, window_size: int=None"
_LOSS = "predictions, targets, weights=None, reduction: str='mean', ignore_index: int=-100"
_KERNEL = "gvar: callee, args: arguments, {}, tir_vars: sizes=None"
_QUANTIZE = "data, scale, zero_point, axis: int=-1, out_dtype: dtype='{}'"
_ROI = "data, rois, pooled_size: ints2, spatial_scale: float"

# Family, names, signature. A name with `#` stands for three, with 1, 2 and 3 spatial axes, and `@`
# for the letters of those axes.
# fmt: off
_ROWS = [
    # Calls
    ("kernel", "call_tir dist.call_tir_local_view", _KERNEL.format("out_ty: outputs")),
    ("kernel", "call_tir_inplace", _KERNEL.format("inplace_indices: ints, out_ty: outputs")),
    ("kernel", "call_tir_with_grad",
     _KERNEL.format("out_ty: outputs, te_grad_name: str, te_grad_kwargs: any=None")),
    ("stated", "call_dps_packed", "func: callee, args: arguments, out_ty: outputs"),
    ("stated", "call_py_func", "py_func_name: value, *args: value, out_ty: outputs"),
    ("packed", "call_packed", "func: callee, *args: value, ty_args: types=(), **attrs: any"),
    ("packed", "call_pure_packed", "func: callee, *args: value, ty_args: types"),
    ("packed", "call_inplace_packed",
     "func: callee, *args: value, inplace_indices: ints, ty_args: types"),
    ("packed", "call_builtin_with_ctx", "func: callee, args: arguments, *, ty_args: types=()"),
    ("packed", "invoke_closure invoke_pure_closure", "closure, args: arguments, ty_args: types"),
    ("object", "make_closure", "func, args: arguments"),
    ("null", "null_value", ""),
    ("effect", "print", "*values, format: value=''"),
    ("effect", "assert_op", "condition: scalar, *format_args, format: value=''"),
    # Element by element
    ("unary", "abs bitwise_not ceil floor logical_not negative round sign square trunc", "x"),
    ("unary", "builtin.stop_lift_params", "x"),
    ("unary", "nn.relu", "data"),
    ("unary", "clip", "x, min: value, max: value"),
    ("float", "acos acosh asin asinh atan atanh cos cosh erf exp log rsqrt sigmoid", "x"),
    ("float", "sin sinh sqrt tan tanh", "x"),
    ("float", "nn.gelu nn.gelu_tanh nn.selu nn.silu", "data"),
    ("float", "nn.leakyrelu", "data, alpha: float=0.01"),
    ("float", "nn.softplus", "data, beta: float=1.0, threshold: float=20.0"),
    ("predicate", "isfinite isinf isnan", "x"),
    ("broadcast", "add subtract multiply divide floor_divide mod floor_mod power atan2", "x1, x2"),
    ("broadcast", "maximum minimum log_add_exp logical_and logical_or logical_xor", "x1, x2"),
    ("broadcast", "bitwise_and bitwise_or bitwise_xor left_shift right_shift", "x1, x2"),
    ("compare", "equal not_equal greater greater_equal less less_equal", "x1, x2"),
    ("where", "where", "condition, x1, x2"),
    ("fma", "ewise_fma", "x1, x2, x3"),
    ("cast", "astype", "x, dtype: dtype"),
    ("cast", "wrap_param", "data, dtype: dtype='float32'"),
    ("quantize", "quantize", _QUANTIZE.format("int8")),
    ("quantize", "dequantize", _QUANTIZE.format("float32")),
    # New tensors
    ("fill", "zeros ones", "shape: shape, dtype: dtype"),
    ("fill", "full", "shape: shape, fill_value, dtype: dtype=None"),
    ("cast", "zeros_like ones_like", "x, dtype: dtype=None"),
    ("cast", "full_like", "x, fill_value, dtype: dtype=None"),
    ("cast", "eye_like", "x, k: scalar=0, dtype: dtype=None"),
    ("eye", "eye", "n: scalar, m: scalar=None, k: scalar=0, dtype: dtype='float32'"),
    ("arange", "arange", "start: scalar, end: scalar=None, step: scalar=1, dtype: dtype=None"),
    ("hamming_window", "hamming_window",
     "window_size: scalar, periodic: scalar, alpha: scalar, beta: scalar, dtype: dtype"),
    ("same", "tril triu", "x, k: scalar=0"),
    ("one_hot", "one_hot",
     "indices, on_value: scalar, off_value: scalar, depth: int, axis: int=-1"),
    # Along axes
    ("reduce", "sum prod max min mean std variance", "x, axis: ints=None, keepdims: bool=False"),
    ("median", "median", "x, axis: ints=None, keepdims: bool=False"),
    ("search", "argmax argmin", "x, axis: int=None, keepdims: bool=False"),
    ("scan", "cumsum cumprod", "data, axis: int=None, dtype: dtype=None, exclusive: bool=False"),
    ("same", "sort", "x, axis: int=-1, descending: bool=False"),
    ("cast", "argsort", "data, axis: int=-1, descending: bool=False, dtype: dtype='int32'"),
    ("topk", "topk",
     "data, k: int=1, axis: int=-1, ret_type: str='both', largest: bool=True,"
     "dtype: dtype='int32'"),
    ("unique", "unique",
     "x, sorted: scalar=True, return_index: scalar=False, return_inverse: scalar=False,"
     "return_counts: scalar=False, axis: scalar=None"),
    ("nonzero", "nonzero", "x"),
    ("bucketize", "bucketize",
     "input_tensor, boundaries, out_int32: bool=False, right: bool=False"),
    ("multinomial", "multinomial_from_uniform",
     "prob, uniform_sample, sample_indices, dtype: dtype='int64'"),
    # Linear algebra
    ("matmul", "matmul", "x1, x2, out_dtype: dtype=None"),
    ("shorthand", "linear", "data, weight, bias=None, out_dtype: dtype=None"),
    ("outer", "outer", "x1, x2"),
    ("einsum", "einsum", "operands, subscripts: str"),
    # Shapes
    ("reshape", "reshape", "x, shape: shape"),
    ("broadcast_to", "broadcast_to", "x, shape: shape"),
    ("collapse", "collapse_sum_to", "data, shape: shape"),
    ("collapse", "collapse_sum_like", "data, collapse_target"),
    ("flatten", "flatten", "x"),
    ("batch_flatten", "nn.batch_flatten", "data"),
    ("expand_dims", "expand_dims", "x, axis: ints"),
    ("squeeze", "squeeze", "x, axis: ints=None"),
    ("permute_dims", "permute_dims", "x, axes: ints=None"),
    ("layout_transform", "layout_transform",
     "x, index_map: index_map, pad_value: any=None, axis_separators: ints=None,"
     "input_axis_separators: ints=None"),
    ("concat", "concat", "tensors, axis: int=0"),
    ("stack", "stack", "tensors, axis: int=0"),
    ("meshgrid", "meshgrid", "tensors, indexing: str='ij'"),
    ("split", "split", "x, indices_or_sections: sections, axis: int=0"),
    ("repeat", "repeat", "data, repeats: int, axis: int=None"),
    ("tile", "tile", "data, repeats: ints"),
    ("same", "flip", "data, axis: int"),
    ("same", "reverse_sequence", "data, seq_lengths, seq_axis: int=1, batch_axis: int=0"),
    ("shape_of", "shape_of", "expr"),
    ("size", "size", "expr"),
    ("shape_to_tensor", "shape_to_tensor", "expr"),
    ("tensor_to_shape", "tensor_to_shape", "expr"),
    # Indexing
    ("take", "take", "x, indices, axis: int=None, mode: str='fast'"),
    ("strided_slice", "strided_slice",
     "x, axes: value, begin: value, end: value, strides: value=None, assume_inbound: bool=False"),
    ("dynamic_slice", "dynamic_strided_slice", "x, begin, end, strides"),
    ("gather_elements", "gather_elements", "data, indices, axis: int=0"),
    ("gather_nd", "gather_nd", "data, indices, batch_dims: int=0"),
    ("index_tensor", "index_tensor", "data, indices"),
    ("scatter", "index_put", "data, indices, values, accumulate: bool=False"),
    ("scatter", "scatter_elements",
     "data, indices, updates, axis: int=0, reduction: str='update'"),
    ("scatter", "scatter_nd", "data, indices, updates, reduction: str='update'"),
    ("scatter", "slice_scatter",
     "input_tensor, src, start: scalar, end: scalar, step: scalar, axis: int=0"),
    # Neural networks
    ("conv", "nn.conv#d", _CONV.format("", "OI")),
    ("conv", "nn.conv#d_transpose", _CONV.format("output_padding: ints#=0, ", "IO")),
    ("pool", "nn.max_pool#d nn.avg_pool2d", _POOL.format(False)),
    ("pool", "nn.avg_pool1d nn.avg_pool3d", _POOL.format(True)),
    ("resize", "nn.adaptive_avg_pool#d",
     "data, output_size: ints#=None, layout: str='NC@', out_layout: str=None"),
    ("shorthand", "nn.relu6", "data"),
    ("same", "nn.prelu", "data, alpha, axis: int=1"),
    ("float", "nn.softmax nn.log_softmax", "data, axis: int=-1"),
    ("batch_norm", "nn.batch_norm",
     f"data, gamma, beta, moving_mean, moving_var, axis: int, {_NORM}, momentum: float=0.1,"
     "training: bool=True"),
    ("norm", "nn.layer_norm", f"data, gamma, beta, axes: ints, {_NORM}"),
    ("norm", "nn.rms_norm", "data, weight, axes: ints=-1, epsilon: float=1e-5"),
    ("channel_norm", "nn.group_norm",
     f"data, gamma, beta, num_groups: int, channel_axis: int, axes: ints, {_NORM}"),
    ("channel_norm", "nn.instance_norm",
     f"data, gamma, beta, channel_axis: int, axes: ints, {_NORM}"),
    ("dropout", "nn.dropout", "data, rate: float=0.5"),
    ("pad", "nn.pad", "data, pad_width: ints, pad_mode: str='constant', pad_value: float=0.0"),
    ("pixel_shuffle", "nn.pixel_shuffle", "data, upscale_factor: int"),
    ("attention", "nn.attention nn.attention_bias", f"query, key, value, bias=None, {_ATTENTION}"),
    ("attention", "nn.attention_var_len",
     "queries, keys, values, seqstart_q, max_seqlen_q, seqstart_k=None, max_seqlen_k=None,"
     + _ATTENTION),
    ("cross_entropy", "nn.cross_entropy_with_logits", "predictions, labels"),
    ("nll_loss", "nn.nll_loss", _LOSS),
    # Images
    ("resize", "image.resize2d", _RESIZE.format("round")),
    ("resize", "image.resize3d", _RESIZE.format("")),
    ("affine_grid", "image.affine_grid", "data, size: extents2, align_corners: bool=True"),
    ("grid_sample", "image.grid_sample",
     "data, grid, method: str='bilinear', layout: str='NCHW', padding_mode: str='zeros',"
     "align_corners: bool=False"),
    ("roi", "vision.roi_pool", f"{_ROI}, layout: str='NCHW'"),
    ("roi", "vision.roi_align",
     f"{_ROI}, sample_ratio: int=-1, aligned: bool=False, layout: str='NCHW', mode: str='avg'"),
    ("valid_counts", "vision.get_valid_counts",
     "data, score_threshold: float=0, id_index: int=0, score_index: int=1"),
    ("multibox", "vision.multibox_transform_loc",
     "cls_pred, loc_pred, anchor, clip: bool=False, threshold: float=0.0,"
     "variances: floats=(1, 1, 1, 1), keep_background: bool=True, apply_softmax: bool=True"),
    ("suppression", "vision.non_max_suppression",
     "data, valid_count, indices, max_output_size: int=-1, iou_threshold: float=0.5,"
     "force_suppress: bool=False, top_k: int=-1, coord_start: int=2, score_index: int=1,"
     "id_index: int=0, return_indices: bool=True, invalid_to_bottom: bool=False,"
     "soft_nms_sigma: float=0.0, score_threshold: float=0.0"),
    ("class_suppression", "vision.all_class_non_max_suppression",
     "boxes, scores, max_output_boxes_per_class, iou_threshold, score_threshold,"
     "output_format: str='onnx'"),
    # Gradients
    ("identity", "grad.no_grad grad.start_checkpoint grad.end_checkpoint", "input"),
    ("gradient", "grad.max_pool2d_backward grad.avg_pool2d_backward", _POOL_GRADIENT),
    ("gradient", "grad.nll_loss_backward", f"output_grad, {_LOSS}"),
    ("gradient", "grad.take_backward", "output_grad, x, indices, axis: int=None"),
    # Memory
    ("allocate", "builtin.alloc_tensor",
     "shape: value, dtype: dtype_operand, runtime_device_index: value,"
     "storage_scope: value='global'"),
    ("allocate", "memory.alloc_tensor vm.alloc_tensor",
     "storage, offset: value, shape: value, dtype: dtype_operand, runtime_device_ind: value=0"),
    ("object", "memory.alloc_storage",
     "size: value, virtual_device_index: value, storage_scope: value, dtype: dtype_operand"),
    ("object", "vm.alloc_storage",
     "shape: value, runtime_device_index: value, dtype: dtype_operand,"
     "storage_scope: value='global'"),
    ("view", "memory.view",
     "data, shape: shape=None, dtype: dtype_operand=None, relative_byte_offset: value=None"),
    ("identity", "memory.ensure_zero_offset", "data"),
    ("effect", "memory.kill_storage", "storage"),
    ("effect", "memory.kill_tensor", "tensor"),
    ("effect", "vm.kill_object", "obj"),
    ("effect", "vm.call_tir_dyn", "func: value, args"),
    # Devices
    ("to_vdevice", "to_vdevice", "data, dst_vdevice: any"),
    ("same", "hint_on_device", "data, dst_vdevice: device, memory_scope: str='global'"),
    ("same", "ccl.allreduce", "x, op_type: str='sum', in_group: bool=True"),
    ("same", "ccl.broadcast_from_worker0", "x"),
    ("allgather", "ccl.allgather", "x, num_workers: int, in_group: bool=True"),
    ("shard", "ccl.scatter_from_worker0", "x, num_workers: int, axis: int=0"),
    ("shard", "dist.redistribute_replica_to_shard", "input, num_workers: int, axis: int"),
    ("identity", "dist.annotate_sharding", "value, device_mesh: any, placement: str"),
    ("redistribute", "dist.redistribute", "value, device_mesh: any, placement: str"),
]
# fmt: on

_IMPURE = {"call_packed", "call_builtin_with_ctx", "invoke_closure"}

# TVM prints attributes in the order of the signature, except that each of these follows another.
_PRINTED_AFTER = {
    "pool": ("padding", "dilation"),
    "grad.max_pool2d_backward": ("padding", "dilation"),
    "grad.avg_pool2d_backward": ("padding", "dilation"),
    "nn.pad": ("pad_mode", "pad_value"),
    "quantize": ("axis", "out_dtype"),
    "dequantize": ("axis", "out_dtype"),
    "call_tir_inplace": ("inplace_indices", "out_ty"),
}

# ---- History

# Other names for an operator, which are read.
SYNONYMS = {
    "dist.call_tir": "call_tir",
    "stop_lift_params": "builtin.stop_lift_params",
    "emit_with_sinfo": "emit_with_ty",
    "emit_with_type": "emit_with_ty",
    # From before Relax was released
    "transpose": "permute_dims",
    "concatenate": "concat",
    "cast": "astype",
    "nn.matmul": "matmul",
}

# The operators that each version added. A name with a colon is a parameter, and earlier versions
# did what its default does.
_ADDED = {
    17: "memory.view multinomial_from_uniform layout_transform:input_axis_separators",
    18: "left_shift right_shift scatter_nd memory.ensure_zero_offset nonzero"
    " ccl.allreduce:in_group ccl.allgather:in_group",
    19: "mod floor_mod eye eye_like gather_elements gather_nd one_hot",
    20: "nn.selu nn.softplus nn.batch_norm:training",
    21: "log_add_exp hamming_window outer stack index_tensor index_put meshgrid slice_scatter trunc"
    " bucketize nn.pixel_shuffle nn.relu6 nn.prelu nn.instance_norm nn.attention_bias",
    22: "call_py_func vision.all_class_non_max_suppression take:mode",
    23: "size median image.grid_sample hint_on_device:memory_scope"
    " memory.alloc_tensor:runtime_device_ind vm.alloc_tensor:runtime_device_ind",
    24: "atan2 image.resize3d image.affine_grid nn.conv3d_transpose nn.batch_flatten"
    " vision.multibox_transform_loc vision.get_valid_counts vision.non_max_suppression"
    " vision.roi_align vision.roi_pool",
    26: "reverse_sequence image.affine_grid:align_corners",
    27: "vision.multibox_transform_loc:apply_softmax",
}
_FIRST = {name: minor for minor, names in _ADDED.items() for name in names.split()}

# The last version with each parameter that is gone. A call holds one only if it is not empty.
_LAST = {
    "tir_vars": Trait.TRAILING_SIZES.versions[-1],
    "axis_separators": Trait.AXIS_SEPARATORS.versions[-1],
    "input_axis_separators": Trait.AXIS_SEPARATORS.versions[-1],
}

# The last version with another default, and that default.
_OLD_DEFAULTS = {
    "image.resize2d:cubic_alpha": (20, -0.5),
    "nn.avg_pool1d:count_include_pad": (20, False),
    "nn.avg_pool3d:count_include_pad": (20, False),
}

# Before `Trait.RELAX_TYPES`.
OLD_SPELLINGS = {"out_ty": "out_sinfo", "ty_args": "sinfo_args", "emit_with_ty": "emit_with_sinfo"}

# Every keyword that has stated the type of a result. Each is read for any other.
TYPE_KEYWORDS = frozenset(["out_ty", "out_sinfo", "ty_args", "sinfo_args", "type_args"])


def spelling(word: str, dialect: Dialect) -> str:
    """A keyword as a version spells it."""
    return word if dialect.has(Trait.RELAX_TYPES) else OLD_SPELLINGS.get(word, word)


class Parameter(NamedTuple):
    """`stars` is `*` or `**` for a parameter that takes the remaining arguments."""

    name: str
    kind: str
    default: Any
    stars: str
    is_positional: bool
    versions: range
    old_default: tuple[int, Any] | None

    @property
    def place(self) -> str:
        """The field of `rx.Call` that holds the argument: `args`, `attrs` or `types`."""
        return KINDS[self.kind].place

    @property
    def is_removed(self) -> bool:
        return NEWEST not in self.versions

    def default_in(self, dialect: Dialect) -> Any:
        old = self.old_default
        return old[1] if old and dialect.minor <= old[0] else self.default

    def spelling(self, dialect: Dialect) -> str | None:
        """The keyword in a version, or None if that version lacks the parameter."""
        return spelling(self.name, dialect) if dialect.minor in self.versions else None


@dataclass(frozen=True)
class Operator:
    """A row of the table. `first` is the first version that has the operator."""

    name: str
    family: str
    signature: str
    is_pure: bool
    first: int

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        """The parameters by name, in the order of the signature."""
        function: Any = ast.parse(f"def f({self.signature}): pass").body[0]
        args = function.args
        missing = [None] * (len(args.args) - len(args.defaults))
        found = [
            *[(*pair, "") for pair in zip(args.args, missing + args.defaults, strict=True)],
            (args.vararg, None, "*"),
            *[(*pair, "") for pair in zip(args.kwonlyargs, args.kw_defaults, strict=True)],
            (args.kwarg, None, "**"),
        ]
        return {
            arg.arg: Parameter(
                arg.arg,
                arg.annotation.id if arg.annotation else "operand",
                ast.literal_eval(default) if default else REQUIRED,
                stars,
                arg in args.args,
                range(_FIRST.get(f"{self.name}:{arg.arg}", OLDEST), _LAST.get(arg.arg, NEWEST) + 1),
                _OLD_DEFAULTS.get(f"{self.name}:{arg.arg}"),
            )
            for arg, default, stars in found
            if arg
        }

    @cached_property
    def operands(self) -> list[Parameter]:
        """The parameters whose arguments are in `rx.Call.args`, in their order there."""
        found = [each for each in self.parameters.values() if each.place == "args"]
        return sorted(found, key=lambda each: each.stars)

    @cached_property
    def keywords(self) -> list[Parameter]:
        """The other parameters, in the order in which TVM prints them."""
        names = [name for name, each in self.parameters.items() if each.place != "args"]
        if pair := _PRINTED_AFTER.get(self.name) or _PRINTED_AFTER.get(self.family):
            names.remove(pair[0])
            names.insert(names.index(pair[1]) + 1, pair[0])
        return [self.parameters[name] for name in names]

    @cached_property
    def arities(self) -> range:
        """The numbers of operands that a call may have."""
        plain = [each for each in self.operands if not each.stars]
        least = sum(each.default is REQUIRED or not each.is_positional for each in plain)
        return range(least, len(plain) + 1 if plain == self.operands else sys.maxsize)


def _operator(name: str, family: str, signature: str) -> Operator:
    for count, letters in enumerate(["W", "HW", "DHW"], 1):
        if f"{count}d" in name:
            signature = signature.replace("#", str(count)).replace("@", letters)
    is_pure = family != "effect" and name not in _IMPURE
    return Operator(name, family, signature, is_pure, _FIRST.get(name, OLDEST))


OPERATORS = {
    name: _operator(name, family, signature)
    for family, patterns, signature in _ROWS
    for pattern in patterns.split()
    for name in [pattern.replace("#", count) for count in ("123" if "#" in pattern else "1")]
}
