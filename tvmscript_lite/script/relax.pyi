# Made by benchmarks/stubs.py.
import builtins as _builtins
import typing as _t

from tvmscript_lite import ir as _ir

def __getattr__(name: _builtins.str) -> _t.Any: ...

class _Function(_ir.RelaxFunction):
    def __call__(self, *args: _t.Any) -> _t.Any: ...

class _Any:
    def __call__(self) -> _t.Any: ...
    def __getitem__(self, key: _t.Any) -> _t.Any: ...
Any: _Any
"""The type of any value."""
class _Callable:
    def __call__(self, params: _t.Any=None, ret: _t.Any=None, purity: _t.Any=None, derive_func: _t.Any=None) -> _t.Any: ...
    def __getitem__(self, key: _t.Any) -> _t.Any: ...
Callable: _Callable
"""The type of a function."""
class _DTensor:
    def __call__(self, shape: _t.Any=None, dtype: _t.Any=None, device_mesh: _t.Any="", placement: _t.Any="", *, ndim: _t.Any=-1) -> _t.Any: ...
    def __getitem__(self, key: _t.Any) -> _t.Any: ...
DTensor: _DTensor
"""The type of a tensor that is spread over a mesh of devices."""
def ExternFunc(global_symbol: _t.Any) -> _t.Any:
    """A function of TVM's runtime, by name."""
class _Object:
    def __call__(self) -> _t.Any: ...
    def __getitem__(self, key: _t.Any) -> _t.Any: ...
Object: _Object
"""The type of any value."""
class _Prim:
    def __call__(self, dtype: _t.Any=None, value: _t.Any=None) -> _t.Any: ...
    def __getitem__(self, key: _t.Any) -> _t.Any: ...
Prim: _Prim
"""The type of a scalar."""
def Range(begin: _t.Any, end: _t.Any) -> _t.Any:
    """The device numbers from `begin` up to `end`, which is left out."""
class _Shape:
    def __call__(self, values: _t.Any=None, ndim: _t.Any=-1) -> _t.Any: ...
    def __getitem__(self, key: _t.Any) -> _t.Any: ...
Shape: _Shape
"""The type of a shape."""
def ShapeExpr(values: _t.Any) -> _t.Any:
    """A shape as a value."""
class _Tensor:
    def __call__(self, shape: _t.Any=None, dtype: _t.Any=None, vdevice: _t.Any=None, ndim: _t.Any=-1) -> _t.Any: ...
    def __getitem__(self, key: _t.Any) -> _t.Any: ...
Tensor: _Tensor
"""The type of a tensor. A size may be a number, an expression or a quoted name."""
class _Tuple:
    def __call__(self, *fields: _t.Any) -> _t.Any: ...
    def __getitem__(self, key: _t.Any) -> _t.Any: ...
Tuple: _Tuple
"""The type of a tuple."""
def TupleGetItem(tuple_value: _t.Any, index: _t.Any) -> _t.Any:
    """An item of a tuple, as `tuple_value[index]` is."""
def abs(x: _t.Any) -> _t.Any:
    """The absolute value of each element."""
def acos(x: _t.Any) -> _t.Any:
    """The function of this name, applied to each element."""
def acosh(x: _t.Any) -> _t.Any:
    """The function of this name, applied to each element."""
def add(x1: _t.Any, x2: _t.Any) -> _t.Any:
    """`x1 + x2`, with broadcasting."""
def arange(start: _t.Any, end: _t.Any=None, step: _t.Any=1, dtype: _t.Any=None) -> _t.Any:
    """The numbers from `start` up to `end`, which is left out."""
def argmax(x: _t.Any, axis: _t.Any=None, keepdims: _t.Any=False) -> _t.Any:
    """The index of the greatest element along an axis."""
def argmin(x: _t.Any, axis: _t.Any=None, keepdims: _t.Any=False) -> _t.Any:
    """The index of the least element along an axis."""
def argsort(data: _t.Any, axis: _t.Any=-1, descending: _t.Any=False, dtype: _t.Any="int32") -> _t.Any:
    """The indices that put the elements in order along an axis."""
def asin(x: _t.Any) -> _t.Any:
    """The function of this name, applied to each element."""
def asinh(x: _t.Any) -> _t.Any:
    """The function of this name, applied to each element."""
def assert_op(condition: _t.Any, *format_args: _t.Any, format: _t.Any="") -> _t.Any:
    """Stops with a message unless `condition` holds."""
def astype(x: _t.Any, dtype: _t.Any) -> _t.Any:
    """Each element converted to `dtype`."""
def atan(x: _t.Any) -> _t.Any:
    """The function of this name, applied to each element."""
def atan2(x1: _t.Any, x2: _t.Any) -> _t.Any:
    """The angle of each point `(x2, x1)`, with broadcasting."""
def atanh(x: _t.Any) -> _t.Any:
    """The function of this name, applied to each element."""
def bitwise_and(x1: _t.Any, x2: _t.Any) -> _t.Any:
    """The operator of this name on each pair of elements, with broadcasting."""
def bitwise_not(x: _t.Any) -> _t.Any:
    """Each element with its bits inverted."""
def bitwise_or(x1: _t.Any, x2: _t.Any) -> _t.Any:
    """The operator of this name on each pair of elements, with broadcasting."""
def bitwise_xor(x1: _t.Any, x2: _t.Any) -> _t.Any:
    """The operator of this name on each pair of elements, with broadcasting."""
def broadcast_to(x: _t.Any, shape: _t.Any) -> _t.Any:
    """`x` repeated to fill `shape`."""
def bucketize(input_tensor: _t.Any, boundaries: _t.Any, out_int32: _t.Any=False, right: _t.Any=False) -> _t.Any:
    """For each element, its place among the sorted `boundaries`."""
class _builtin:
    def __getattr__(self, name: _builtins.str) -> _t.Any: ...
    def alloc_tensor(self, shape: _t.Any, dtype: _t.Any, runtime_device_index: _t.Any, storage_scope: _t.Any="global") -> _t.Any:
        """A new tensor, which is not initialized."""
    def stop_lift_params(self, x: _t.Any) -> _t.Any:
        """`x`, marked so that what is computed from it is not lifted as a parameter."""
builtin: _builtin
def call_builtin_with_ctx(func: _t.Any, args: _t.Any, *, ty_args: _t.Any=()) -> _t.Any:
    """Calls a function of the virtual machine, with the machine as its first argument."""
def call_dps_packed(func: _t.Any, args: _t.Any, out_ty: _t.Any) -> _t.Any:
    """Calls a function of the runtime on `args` and on new outputs, and gives those."""
def call_inplace_packed(func: _t.Any, *args: _t.Any, inplace_indices: _t.Any, ty_args: _t.Any) -> _t.Any:
    """Calls a function of the runtime that writes the arguments at `inplace_indices`."""
def call_packed(func: _t.Any, *args: _t.Any, ty_args: _t.Any=(), **attrs: _t.Any) -> _t.Any:
    """Calls a function of the runtime, which may have side effects."""
def call_pure_packed(func: _t.Any, *args: _t.Any, ty_args: _t.Any) -> _t.Any:
    """Calls a function of the runtime that has no side effects."""
def call_py_func(py_func_name: _t.Any, *args: _t.Any, out_ty: _t.Any) -> _t.Any:
    """Calls a Python function of the module."""
def call_tir(gvar: _t.Any, args: _t.Any, out_ty: _t.Any) -> _t.Any:
    """Calls a TensorIR function on `args` and on new outputs of type `out_ty`, and gives
    those."""
def call_tir_inplace(gvar: _t.Any, args: _t.Any, inplace_indices: _t.Any, out_ty: _t.Any) -> _t.Any:
    """`R.call_tir`, with the arguments at `inplace_indices` serving as outputs."""
def call_tir_with_grad(gvar: _t.Any, args: _t.Any, out_ty: _t.Any, te_grad_name: _t.Any, te_grad_kwargs: _t.Any=None) -> _t.Any:
    """`R.call_tir`, with the name of the function that gives its gradient."""
def cast(x: _t.Any, dtype: _t.Any) -> _t.Any:
    """Each element converted to `dtype`."""
class _ccl:
    def __getattr__(self, name: _builtins.str) -> _t.Any: ...
    def allgather(self, x: _t.Any, num_workers: _t.Any, in_group: _t.Any=True) -> _t.Any:
        """Joins the workers' tensors, and gives each the result."""
    def allreduce(self, x: _t.Any, op_type: _t.Any="sum", in_group: _t.Any=True) -> _t.Any:
        """Reduces a tensor across the workers, and gives each the result."""
    def broadcast_from_worker0(self, x: _t.Any) -> _t.Any:
        """Gives each worker the first one's tensor."""
    def scatter_from_worker0(self, x: _t.Any, num_workers: _t.Any, axis: _t.Any=0) -> _t.Any:
        """Gives each worker a part of the first one's tensor."""
ccl: _ccl
def ceil(x: _t.Any) -> _t.Any:
    """Each element rounded up."""
def clip(x: _t.Any, min: _t.Any, max: _t.Any) -> _t.Any:
    """Each element, limited to the range from `min` to `max`."""
def collapse_sum_like(data: _t.Any, collapse_target: _t.Any) -> _t.Any:
    """Sums over the axes that broadcasting from `collapse_target` would repeat."""
def collapse_sum_to(data: _t.Any, shape: _t.Any) -> _t.Any:
    """Sums over the axes that broadcasting from `shape` would repeat."""
def concat(tensors: _t.Any, axis: _t.Any=0) -> _t.Any:
    """Tensors joined along an axis."""
def concatenate(tensors: _t.Any, axis: _t.Any=0) -> _t.Any:
    """Tensors joined along an axis."""
def const(value: _t.Any, dtype: _t.Any=None) -> _t.Any:
    """A constant tensor, from a number or nested lists."""
def cos(x: _t.Any) -> _t.Any:
    """The function of this name, applied to each element."""
def cosh(x: _t.Any) -> _t.Any:
    """The function of this name, applied to each element."""
def cpu(dev_id: _t.Any=0) -> _t.Any:
    """A device of this kind, by its number."""
def cuda(dev_id: _t.Any=0) -> _t.Any:
    """A device of this kind, by its number."""
def cumprod(data: _t.Any, axis: _t.Any=None, dtype: _t.Any=None, exclusive: _t.Any=False) -> _t.Any:
    """The running products along an axis."""
def cumsum(data: _t.Any, axis: _t.Any=None, dtype: _t.Any=None, exclusive: _t.Any=False) -> _t.Any:
    """The running sums along an axis."""
def dataflow() -> _t.Any:
    """Opens a block of pure calls with no control flow. Use it in `with`."""
def dequantize(data: _t.Any, scale: _t.Any, zero_point: _t.Any, axis: _t.Any=-1, out_dtype: _t.Any="float32") -> _t.Any:
    """`(data - zero_point) * scale`."""
def device(device_type: _t.Any, index: _t.Any=0, dev_id: _t.Any=0) -> _t.Any:
    """A device, by its kind and number."""
def device_mesh(shape: _t.Any, device_ids: _t.Any) -> _t.Any:
    """Devices arranged in a grid of `shape`."""
class _dist:
    def __getattr__(self, name: _builtins.str) -> _t.Any: ...
    class _DTensor:
        def __call__(self, shape: _t.Any=None, dtype: _t.Any=None, device_mesh: _t.Any="", placement: _t.Any="", *, ndim: _t.Any=-1) -> _t.Any: ...
        def __getitem__(self, key: _t.Any) -> _t.Any: ...
    DTensor: _DTensor
    """The type of a tensor that is spread over a mesh of devices."""
    def annotate_sharding(self, value: _t.Any, device_mesh: _t.Any, placement: _t.Any) -> _t.Any:
        """`value`, with the hint of how it is spread over a mesh."""
    def call_tir(self, gvar: _t.Any, args: _t.Any, out_ty: _t.Any) -> _t.Any:
        """Calls a TensorIR function on `args` and on new outputs of type `out_ty`, and gives
        those."""
    def call_tir_local_view(self, gvar: _t.Any, args: _t.Any, out_ty: _t.Any) -> _t.Any:
        """`R.call_tir` of a function that sees one device's part of each tensor."""
    def const(self, value: _t.Any, ty: _t.Any=None, struct_info: _t.Any=None) -> _t.Any:
        """A constant tensor that is spread over a mesh of devices."""
    def device_mesh(self, shape: _t.Any, device_ids: _t.Any) -> _t.Any:
        """Devices arranged in a grid of `shape`."""
    def redistribute(self, value: _t.Any, device_mesh: _t.Any, placement: _t.Any) -> _t.Any:
        """A tensor spread over a mesh in another way."""
    def redistribute_replica_to_shard(self, input: _t.Any, num_workers: _t.Any, axis: _t.Any) -> _t.Any:
        """This worker's part of a tensor that all workers have."""
dist: _dist
def divide(x1: _t.Any, x2: _t.Any) -> _t.Any:
    """`x1 / x2`, with broadcasting."""
def dtype(value: _t.Any) -> _t.Any:
    """A dtype as a value."""
def dynamic_strided_slice(x: _t.Any, begin: _t.Any, end: _t.Any, strides: _t.Any) -> _t.Any:
    """A slice whose bounds and strides are tensors."""
def einsum(operands: _t.Any, subscripts: _t.Any) -> _t.Any:
    """A sum of products, in Einstein's notation."""
def equal(x1: _t.Any, x2: _t.Any) -> _t.Any:
    """Compares each pair of elements, with broadcasting, and gives bools."""
def erf(x: _t.Any) -> _t.Any:
    """The function of this name, applied to each element."""
def ewise_fma(x1: _t.Any, x2: _t.Any, x3: _t.Any) -> _t.Any:
    """`x1 * x2 + x3`, element by element."""
def exp(x: _t.Any) -> _t.Any:
    """The function of this name, applied to each element."""
def expand_dims(x: _t.Any, axis: _t.Any) -> _t.Any:
    """`x` with new axes of size 1."""
def ext_dev(dev_id: _t.Any=0) -> _t.Any:
    """A device of this kind, by its number."""
def eye(n: _t.Any, m: _t.Any=None, k: _t.Any=0, dtype: _t.Any="float32") -> _t.Any:
    """A matrix with ones on diagonal `k`, and zeros elsewhere."""
def eye_like(x: _t.Any, k: _t.Any=0, dtype: _t.Any=None) -> _t.Any:
    """A matrix in the shape of `x` with ones on diagonal `k`, and zeros elsewhere."""
def flatten(x: _t.Any) -> _t.Any:
    """The elements along one axis."""
def flip(data: _t.Any, axis: _t.Any) -> _t.Any:
    """The elements reversed along an axis."""
def floor(x: _t.Any) -> _t.Any:
    """Each element rounded down."""
def floor_divide(x1: _t.Any, x2: _t.Any) -> _t.Any:
    """The quotient rounded down, with broadcasting."""
def floor_mod(x1: _t.Any, x2: _t.Any) -> _t.Any:
    """The remainder with the sign of `x2`, with broadcasting."""
def full(shape: _t.Any, fill_value: _t.Any, dtype: _t.Any=None) -> _t.Any:
    """A tensor with one value throughout."""
def full_like(x: _t.Any, fill_value: _t.Any, dtype: _t.Any=None) -> _t.Any:
    """One value in the shape of `x`."""
def func_attr(attrs: _t.Any) -> _t.Any:
    """Sets attributes of the function."""
@_t.overload
def function(target: _t.Any, /, *, pure: _t.Any=True, private: _t.Any=False, check_well_formed: _t.Any=True) -> _Function:
    """Makes a Relax function of a `def`."""
@_t.overload
def function(*, pure: _t.Any=True, private: _t.Any=False, check_well_formed: _t.Any=True) -> _t.Callable[[_t.Any], _Function]:
    """Makes a Relax function of a `def`."""
def gather_elements(data: _t.Any, indices: _t.Any, axis: _t.Any=0) -> _t.Any:
    """For each of `indices`, the element there along `axis`."""
def gather_nd(data: _t.Any, indices: _t.Any, batch_dims: _t.Any=0) -> _t.Any:
    """The slices at the coordinates in the last axis of `indices`."""
def gpu(dev_id: _t.Any=0) -> _t.Any:
    """A device of this kind, by its number."""
class _grad:
    def __getattr__(self, name: _builtins.str) -> _t.Any: ...
    def avg_pool2d_backward(self, output_grad: _t.Any, data: _t.Any, pool_size: _t.Any=(1, 1), strides: _t.Any=(1, 1), padding: _t.Any=(0, 0, 0, 0), dilation: _t.Any=(1, 1), ceil_mode: _t.Any=False, count_include_pad: _t.Any=False, layout: _t.Any="NCHW", out_layout: _t.Any=None) -> _t.Any:
        """The gradient of the operator of this name."""
    def end_checkpoint(self, input: _t.Any) -> _t.Any:
        """`input`, up to which values are computed again for the gradient."""
    def max_pool2d_backward(self, output_grad: _t.Any, data: _t.Any, pool_size: _t.Any=(1, 1), strides: _t.Any=(1, 1), padding: _t.Any=(0, 0, 0, 0), dilation: _t.Any=(1, 1), ceil_mode: _t.Any=False, count_include_pad: _t.Any=False, layout: _t.Any="NCHW", out_layout: _t.Any=None) -> _t.Any:
        """The gradient of the operator of this name."""
    def nll_loss_backward(self, output_grad: _t.Any, predictions: _t.Any, targets: _t.Any, weights: _t.Any=None, reduction: _t.Any="mean", ignore_index: _t.Any=-100) -> _t.Any:
        """The gradient of the operator of this name."""
    def no_grad(self, input: _t.Any) -> _t.Any:
        """`input`, through which no gradient flows."""
    def start_checkpoint(self, input: _t.Any) -> _t.Any:
        """`input`, from which on values are computed again for the gradient."""
    def take_backward(self, output_grad: _t.Any, x: _t.Any, indices: _t.Any, axis: _t.Any=None) -> _t.Any:
        """The gradient of the operator of this name."""
grad: _grad
def greater(x1: _t.Any, x2: _t.Any) -> _t.Any:
    """Compares each pair of elements, with broadcasting, and gives bools."""
def greater_equal(x1: _t.Any, x2: _t.Any) -> _t.Any:
    """Compares each pair of elements, with broadcasting, and gives bools."""
def hamming_window(window_size: _t.Any, periodic: _t.Any, alpha: _t.Any, beta: _t.Any, dtype: _t.Any) -> _t.Any:
    """A Hamming window."""
def hexagon(dev_id: _t.Any=0) -> _t.Any:
    """A device of this kind, by its number."""
def hint_on_device(data: _t.Any, dst_vdevice: _t.Any, memory_scope: _t.Any="global") -> _t.Any:
    """`data`, with the hint that it is on a device."""
class _image:
    def __getattr__(self, name: _builtins.str) -> _t.Any: ...
    def affine_grid(self, data: _t.Any, size: _t.Any, align_corners: _t.Any=True) -> _t.Any:
        """The grid of coordinates that some affine maps give."""
    def grid_sample(self, data: _t.Any, grid: _t.Any, method: _t.Any="bilinear", layout: _t.Any="NCHW", padding_mode: _t.Any="zeros", align_corners: _t.Any=False) -> _t.Any:
        """An image sampled at a grid of coordinates."""
    def resize2d(self, data: _t.Any, size: _t.Any, roi: _t.Any=0.0, layout: _t.Any="NCHW", method: _t.Any="linear", coordinate_transformation_mode: _t.Any="half_pixel", rounding_method: _t.Any="round", cubic_alpha: _t.Any=-0.75, cubic_exclude: _t.Any=0, extrapolation_value: _t.Any=0.0, out_dtype: _t.Any=None) -> _t.Any:
        """An image resampled to `size`."""
    def resize3d(self, data: _t.Any, size: _t.Any, roi: _t.Any=0.0, layout: _t.Any="NCDHW", method: _t.Any="linear", coordinate_transformation_mode: _t.Any="half_pixel", rounding_method: _t.Any="", cubic_alpha: _t.Any=-0.75, cubic_exclude: _t.Any=0, extrapolation_value: _t.Any=0.0, out_dtype: _t.Any=None) -> _t.Any:
        """An image resampled to `size`."""
image: _image
def index_put(data: _t.Any, indices: _t.Any, values: _t.Any, accumulate: _t.Any=False) -> _t.Any:
    """A copy of `data` with `values` at `indices`."""
def index_tensor(data: _t.Any, indices: _t.Any) -> _t.Any:
    """`data[indices]`, with a tensor of indices for each axis."""
def invoke_closure(closure: _t.Any, args: _t.Any, ty_args: _t.Any) -> _t.Any:
    """Calls a closure."""
def invoke_pure_closure(closure: _t.Any, args: _t.Any, ty_args: _t.Any) -> _t.Any:
    """Calls a closure that has no side effects."""
def isfinite(x: _t.Any) -> _t.Any:
    """Whether each element is neither infinite nor NaN."""
def isinf(x: _t.Any) -> _t.Any:
    """Whether each element is infinite."""
def isnan(x: _t.Any) -> _t.Any:
    """Whether each element is NaN."""
def layout_transform(x: _t.Any, index_map: _t.Any, pad_value: _t.Any=None) -> _t.Any:
    """The elements moved to the places that `index_map` gives."""
def left_shift(x1: _t.Any, x2: _t.Any) -> _t.Any:
    """The operator of this name on each pair of elements, with broadcasting."""
def less(x1: _t.Any, x2: _t.Any) -> _t.Any:
    """Compares each pair of elements, with broadcasting, and gives bools."""
def less_equal(x1: _t.Any, x2: _t.Any) -> _t.Any:
    """Compares each pair of elements, with broadcasting, and gives bools."""
def linear(data: _t.Any, weight: _t.Any, bias: _t.Any=None, out_dtype: _t.Any=None) -> _t.Any:
    """`data` times the transpose of `weight`, plus `bias`."""
def log(x: _t.Any) -> _t.Any:
    """The function of this name, applied to each element."""
def log_add_exp(x1: _t.Any, x2: _t.Any) -> _t.Any:
    """`log(exp(x1) + exp(x2))`, with broadcasting."""
def logical_and(x1: _t.Any, x2: _t.Any) -> _t.Any:
    """The operator of this name on each pair of elements, with broadcasting."""
def logical_not(x: _t.Any) -> _t.Any:
    """Whether each element is false."""
def logical_or(x1: _t.Any, x2: _t.Any) -> _t.Any:
    """The operator of this name on each pair of elements, with broadcasting."""
def logical_xor(x1: _t.Any, x2: _t.Any) -> _t.Any:
    """The operator of this name on each pair of elements, with broadcasting."""
def macro(func: _t.Any=None, *, hygienic: _t.Any=True) -> _t.Any:
    """Makes a macro of a `def`. A call puts its statements in place, and gives what it
    returns."""
def make_closure(func: _t.Any, args: _t.Any) -> _t.Any:
    """A function with some of its arguments given."""
def match_cast(value: _t.Any, ty: _t.Any=None, struct_info: _t.Any=None) -> _t.Any:
    """Checks at run time that a value has a type, and binds the sizes that are new in
    it."""
def match_shape(value: _t.Any, pattern: _t.Any) -> _t.Any:
    """Checks a value's shape and binds the sizes that are new in it, as of 2022."""
def matmul(x1: _t.Any, x2: _t.Any, out_dtype: _t.Any=None) -> _t.Any:
    """The matrix product, with broadcasting of the leading axes."""
def max(x: _t.Any, axis: _t.Any=None, keepdims: _t.Any=False) -> _t.Any:
    """The greatest element along some axes, or of all."""
def maximum(x1: _t.Any, x2: _t.Any) -> _t.Any:
    """The greater of each pair of elements, with broadcasting."""
def mean(x: _t.Any, axis: _t.Any=None, keepdims: _t.Any=False) -> _t.Any:
    """The mean along some axes, or of all elements."""
def median(x: _t.Any, axis: _t.Any=None, keepdims: _t.Any=False) -> _t.Any:
    """The median along an axis, or of all elements."""
class _memory:
    def __getattr__(self, name: _builtins.str) -> _t.Any: ...
    def alloc_storage(self, size: _t.Any, virtual_device_index: _t.Any, storage_scope: _t.Any, dtype: _t.Any) -> _t.Any:
        """New memory for tensors."""
    def alloc_tensor(self, storage: _t.Any, offset: _t.Any, shape: _t.Any, dtype: _t.Any, runtime_device_ind: _t.Any=0) -> _t.Any:
        """A tensor within `storage`."""
    def ensure_zero_offset(self, data: _t.Any) -> _t.Any:
        """A tensor with the same elements, and an offset of zero."""
    def kill_storage(self, storage: _t.Any) -> _t.Any:
        """Releases a value that is not used again."""
    def kill_tensor(self, tensor: _t.Any) -> _t.Any:
        """Releases a value that is not used again."""
    def view(self, data: _t.Any, shape: _t.Any=None, dtype: _t.Any=None, relative_byte_offset: _t.Any=None) -> _t.Any:
        """The same memory with another shape, dtype or offset."""
memory: _memory
def meshgrid(tensors: _t.Any, indexing: _t.Any="ij") -> _t.Any:
    """Grids of coordinates, from a vector for each axis."""
def metal(dev_id: _t.Any=0) -> _t.Any:
    """A device of this kind, by its number."""
def min(x: _t.Any, axis: _t.Any=None, keepdims: _t.Any=False) -> _t.Any:
    """The least element along some axes, or of all."""
def minimum(x1: _t.Any, x2: _t.Any) -> _t.Any:
    """The lesser of each pair of elements, with broadcasting."""
def mod(x1: _t.Any, x2: _t.Any) -> _t.Any:
    """The remainder with the sign of `x1`, with broadcasting."""
def multinomial_from_uniform(prob: _t.Any, uniform_sample: _t.Any, sample_indices: _t.Any, dtype: _t.Any="int64") -> _t.Any:
    """Draws indices from rows of probabilities, given uniform samples."""
def multiply(x1: _t.Any, x2: _t.Any) -> _t.Any:
    """`x1 * x2`, with broadcasting."""
def negative(x: _t.Any) -> _t.Any:
    """Each element negated."""
class _nn:
    def __getattr__(self, name: _builtins.str) -> _t.Any: ...
    def adaptive_avg_pool1d(self, data: _t.Any, output_size: _t.Any=None, layout: _t.Any="NCW", out_layout: _t.Any=None) -> _t.Any:
        """The means of 1-D windows that are chosen to give `output_size`."""
    def adaptive_avg_pool2d(self, data: _t.Any, output_size: _t.Any=None, layout: _t.Any="NCHW", out_layout: _t.Any=None) -> _t.Any:
        """The means of 2-D windows that are chosen to give `output_size`."""
    def adaptive_avg_pool3d(self, data: _t.Any, output_size: _t.Any=None, layout: _t.Any="NCDHW", out_layout: _t.Any=None) -> _t.Any:
        """The means of 3-D windows that are chosen to give `output_size`."""
    def attention(self, query: _t.Any, key: _t.Any, value: _t.Any, bias: _t.Any=None, scale: _t.Any=None, causal_mask: _t.Any=None, window_size: _t.Any=None) -> _t.Any:
        """Scaled dot-product attention on tensors of batch, sequence, head and feature."""
    def attention_bias(self, query: _t.Any, key: _t.Any, value: _t.Any, bias: _t.Any=None, scale: _t.Any=None, causal_mask: _t.Any=None, window_size: _t.Any=None) -> _t.Any:
        """Scaled dot-product attention on tensors of batch, sequence, head and feature."""
    def attention_var_len(self, queries: _t.Any, keys: _t.Any, values: _t.Any, seqstart_q: _t.Any, max_seqlen_q: _t.Any, seqstart_k: _t.Any=None, max_seqlen_k: _t.Any=None, scale: _t.Any=None, causal_mask: _t.Any=None, window_size: _t.Any=None) -> _t.Any:
        """Attention on sequences of different lengths, laid end to end."""
    def avg_pool1d(self, data: _t.Any, pool_size: _t.Any=1, strides: _t.Any=1, padding: _t.Any=0, dilation: _t.Any=1, ceil_mode: _t.Any=False, count_include_pad: _t.Any=True, layout: _t.Any="NCW", out_layout: _t.Any=None) -> _t.Any:
        """The mean of each 1-D window."""
    def avg_pool2d(self, data: _t.Any, pool_size: _t.Any=1, strides: _t.Any=1, padding: _t.Any=0, dilation: _t.Any=1, ceil_mode: _t.Any=False, count_include_pad: _t.Any=False, layout: _t.Any="NCHW", out_layout: _t.Any=None) -> _t.Any:
        """The mean of each 2-D window."""
    def avg_pool3d(self, data: _t.Any, pool_size: _t.Any=1, strides: _t.Any=1, padding: _t.Any=0, dilation: _t.Any=1, ceil_mode: _t.Any=False, count_include_pad: _t.Any=True, layout: _t.Any="NCDHW", out_layout: _t.Any=None) -> _t.Any:
        """The mean of each 3-D window."""
    def batch_flatten(self, data: _t.Any) -> _t.Any:
        """All axes but the first joined into one."""
    def batch_norm(self, data: _t.Any, gamma: _t.Any, beta: _t.Any, moving_mean: _t.Any, moving_var: _t.Any, axis: _t.Any, epsilon: _t.Any=1e-05, center: _t.Any=True, scale: _t.Any=True, momentum: _t.Any=0.1, training: _t.Any=True) -> _t.Any:
        """Batch normalization. It gives a tuple: the result, the moving mean and the moving
        variance."""
    def conv1d(self, data: _t.Any, weight: _t.Any, strides: _t.Any=1, padding: _t.Any=0, dilation: _t.Any=1, groups: _t.Any=1, data_layout: _t.Any="NCW", kernel_layout: _t.Any="OIW", out_layout: _t.Any=None, out_dtype: _t.Any=None) -> _t.Any:
        """A 1-D convolution."""
    def conv1d_transpose(self, data: _t.Any, weight: _t.Any, strides: _t.Any=1, padding: _t.Any=0, output_padding: _t.Any=0, dilation: _t.Any=1, groups: _t.Any=1, data_layout: _t.Any="NCW", kernel_layout: _t.Any="IOW", out_layout: _t.Any=None, out_dtype: _t.Any=None) -> _t.Any:
        """A transposed 1-D convolution."""
    def conv2d(self, data: _t.Any, weight: _t.Any, strides: _t.Any=1, padding: _t.Any=0, dilation: _t.Any=1, groups: _t.Any=1, data_layout: _t.Any="NCHW", kernel_layout: _t.Any="OIHW", out_layout: _t.Any=None, out_dtype: _t.Any=None) -> _t.Any:
        """A 2-D convolution."""
    def conv2d_transpose(self, data: _t.Any, weight: _t.Any, strides: _t.Any=1, padding: _t.Any=0, output_padding: _t.Any=0, dilation: _t.Any=1, groups: _t.Any=1, data_layout: _t.Any="NCHW", kernel_layout: _t.Any="IOHW", out_layout: _t.Any=None, out_dtype: _t.Any=None) -> _t.Any:
        """A transposed 2-D convolution."""
    def conv3d(self, data: _t.Any, weight: _t.Any, strides: _t.Any=1, padding: _t.Any=0, dilation: _t.Any=1, groups: _t.Any=1, data_layout: _t.Any="NCDHW", kernel_layout: _t.Any="OIDHW", out_layout: _t.Any=None, out_dtype: _t.Any=None) -> _t.Any:
        """A 3-D convolution."""
    def conv3d_transpose(self, data: _t.Any, weight: _t.Any, strides: _t.Any=1, padding: _t.Any=0, output_padding: _t.Any=0, dilation: _t.Any=1, groups: _t.Any=1, data_layout: _t.Any="NCDHW", kernel_layout: _t.Any="IODHW", out_layout: _t.Any=None, out_dtype: _t.Any=None) -> _t.Any:
        """A transposed 3-D convolution."""
    def cross_entropy_with_logits(self, predictions: _t.Any, labels: _t.Any) -> _t.Any:
        """The cross entropy of log-probabilities and labels."""
    def dropout(self, data: _t.Any, rate: _t.Any=0.5) -> _t.Any:
        """Dropout. It gives a tuple: the result and the mask."""
    def gelu(self, data: _t.Any) -> _t.Any:
        """The Gaussian error linear unit of each element."""
    def gelu_tanh(self, data: _t.Any) -> _t.Any:
        """The Gaussian error linear unit of each element, approximated with `tanh`."""
    def group_norm(self, data: _t.Any, gamma: _t.Any, beta: _t.Any, num_groups: _t.Any, channel_axis: _t.Any, axes: _t.Any, epsilon: _t.Any=1e-05, center: _t.Any=True, scale: _t.Any=True) -> _t.Any:
        """Normalizes within each group of channels, then scales and shifts."""
    def instance_norm(self, data: _t.Any, gamma: _t.Any, beta: _t.Any, channel_axis: _t.Any, axes: _t.Any, epsilon: _t.Any=1e-05, center: _t.Any=True, scale: _t.Any=True) -> _t.Any:
        """Normalizes each channel of each sample, then scales and shifts."""
    def layer_norm(self, data: _t.Any, gamma: _t.Any, beta: _t.Any, axes: _t.Any, epsilon: _t.Any=1e-05, center: _t.Any=True, scale: _t.Any=True) -> _t.Any:
        """Normalizes to mean 0 and variance 1 along `axes`, then scales and shifts."""
    def leakyrelu(self, data: _t.Any, alpha: _t.Any=0.01) -> _t.Any:
        """Each element, times `alpha` if it is negative."""
    def log_softmax(self, data: _t.Any, axis: _t.Any=-1) -> _t.Any:
        """The logarithm of the softmax along an axis."""
    def matmul(self, x1: _t.Any, x2: _t.Any, out_dtype: _t.Any=None) -> _t.Any:
        """The matrix product, with broadcasting of the leading axes."""
    def max_pool1d(self, data: _t.Any, pool_size: _t.Any=1, strides: _t.Any=1, padding: _t.Any=0, dilation: _t.Any=1, ceil_mode: _t.Any=False, count_include_pad: _t.Any=False, layout: _t.Any="NCW", out_layout: _t.Any=None) -> _t.Any:
        """The greatest element of each 1-D window."""
    def max_pool2d(self, data: _t.Any, pool_size: _t.Any=1, strides: _t.Any=1, padding: _t.Any=0, dilation: _t.Any=1, ceil_mode: _t.Any=False, count_include_pad: _t.Any=False, layout: _t.Any="NCHW", out_layout: _t.Any=None) -> _t.Any:
        """The greatest element of each 2-D window."""
    def max_pool3d(self, data: _t.Any, pool_size: _t.Any=1, strides: _t.Any=1, padding: _t.Any=0, dilation: _t.Any=1, ceil_mode: _t.Any=False, count_include_pad: _t.Any=False, layout: _t.Any="NCDHW", out_layout: _t.Any=None) -> _t.Any:
        """The greatest element of each 3-D window."""
    def nll_loss(self, predictions: _t.Any, targets: _t.Any, weights: _t.Any=None, reduction: _t.Any="mean", ignore_index: _t.Any=-100) -> _t.Any:
        """The negative log-likelihood of the targets."""
    def pad(self, data: _t.Any, pad_width: _t.Any, pad_mode: _t.Any="constant", pad_value: _t.Any=0.0) -> _t.Any:
        """A tensor with elements added before and after each axis."""
    def pixel_shuffle(self, data: _t.Any, upscale_factor: _t.Any) -> _t.Any:
        """Moves channels into the height and the width."""
    def prelu(self, data: _t.Any, alpha: _t.Any, axis: _t.Any=1) -> _t.Any:
        """Each element, times `alpha` if it is negative."""
    def relu(self, data: _t.Any) -> _t.Any:
        """`max(x, 0)` of each element."""
    def relu6(self, data: _t.Any) -> _t.Any:
        """Each element, limited to the range from 0 to 6."""
    def rms_norm(self, data: _t.Any, weight: _t.Any, axes: _t.Any=-1, epsilon: _t.Any=1e-05) -> _t.Any:
        """Divides by the root mean square along `axes`, then scales."""
    def selu(self, data: _t.Any) -> _t.Any:
        """The scaled exponential linear unit of each element."""
    def silu(self, data: _t.Any) -> _t.Any:
        """`x * sigmoid(x)` of each element."""
    def softmax(self, data: _t.Any, axis: _t.Any=-1) -> _t.Any:
        """The exponentials along an axis, divided by their sum."""
    def softplus(self, data: _t.Any, beta: _t.Any=1.0, threshold: _t.Any=20.0) -> _t.Any:
        """`log(1 + exp(beta * x)) / beta` of each element."""
nn: _nn
def nonzero(x: _t.Any) -> _t.Any:
    """The indices of the elements that are not zero."""
def not_equal(x1: _t.Any, x2: _t.Any) -> _t.Any:
    """Compares each pair of elements, with broadcasting, and gives bools."""
def null_value() -> _t.Any:
    """The null object."""
def one_hot(indices: _t.Any, on_value: _t.Any, off_value: _t.Any, depth: _t.Any, axis: _t.Any=-1) -> _t.Any:
    """A new axis of `depth` elements, with `on_value` at each index and `off_value`
    elsewhere."""
def ones(shape: _t.Any, dtype: _t.Any) -> _t.Any:
    """A tensor of ones."""
def ones_like(x: _t.Any, dtype: _t.Any=None) -> _t.Any:
    """Ones in the shape of `x`."""
def opencl(dev_id: _t.Any=0) -> _t.Any:
    """A device of this kind, by its number."""
def outer(x1: _t.Any, x2: _t.Any) -> _t.Any:
    """The outer product of two vectors."""
def output(*vars: _t.Any) -> _t.Any:
    """Names the variables of a dataflow block that are used after it."""
def permute_dims(x: _t.Any, axes: _t.Any=None) -> _t.Any:
    """`x` with its axes in another order; by default, reversed."""
def power(x1: _t.Any, x2: _t.Any) -> _t.Any:
    """`x1` to the power `x2`, with broadcasting."""
def prim_value(value: _t.Any) -> _t.Any:
    """A scalar as a value."""
def print(*values: _t.Any, format: _t.Any="") -> _t.Any:
    """Prints values at run time."""
def prod(x: _t.Any, axis: _t.Any=None, keepdims: _t.Any=False) -> _t.Any:
    """The product along some axes, or of all elements."""
def quantize(data: _t.Any, scale: _t.Any, zero_point: _t.Any, axis: _t.Any=-1, out_dtype: _t.Any="int8") -> _t.Any:
    """`round(data / scale) + zero_point`, limited to the range of `out_dtype`."""
def repeat(data: _t.Any, repeats: _t.Any, axis: _t.Any=None) -> _t.Any:
    """Each element repeated along an axis."""
def reshape(x: _t.Any, shape: _t.Any) -> _t.Any:
    """The same elements in another shape. One size may be -1."""
def reverse_sequence(data: _t.Any, seq_lengths: _t.Any, seq_axis: _t.Any=1, batch_axis: _t.Any=0) -> _t.Any:
    """The first `seq_lengths` elements of each sequence reversed."""
def right_shift(x1: _t.Any, x2: _t.Any) -> _t.Any:
    """The operator of this name on each pair of elements, with broadcasting."""
def rocm(dev_id: _t.Any=0) -> _t.Any:
    """A device of this kind, by its number."""
def round(x: _t.Any) -> _t.Any:
    """Each element rounded to the nearest whole number."""
def rsqrt(x: _t.Any) -> _t.Any:
    """`1 / sqrt(x)` of each element."""
def scatter_elements(data: _t.Any, indices: _t.Any, updates: _t.Any, axis: _t.Any=0, reduction: _t.Any="update") -> _t.Any:
    """A copy of `data` with `updates` at `indices` along `axis`."""
def scatter_nd(data: _t.Any, indices: _t.Any, updates: _t.Any, reduction: _t.Any="update") -> _t.Any:
    """A copy of `data` with `updates` at the coordinates in the last axis of `indices`."""
def shape(value: _t.Any) -> _t.Any:
    """A shape as a value."""
def shape_of(expr: _t.Any) -> _t.Any:
    """The shape of a tensor."""
def shape_to_tensor(expr: _t.Any) -> _t.Any:
    """A shape as a tensor."""
def sigmoid(x: _t.Any) -> _t.Any:
    """`1 / (1 + exp(-x))` of each element."""
def sign(x: _t.Any) -> _t.Any:
    """-1, 0 or 1, by the sign of each element."""
def sin(x: _t.Any) -> _t.Any:
    """The function of this name, applied to each element."""
def sinh(x: _t.Any) -> _t.Any:
    """The function of this name, applied to each element."""
def size(expr: _t.Any) -> _t.Any:
    """The number of elements of a tensor."""
def slice_scatter(input_tensor: _t.Any, src: _t.Any, start: _t.Any, end: _t.Any, step: _t.Any, axis: _t.Any=0) -> _t.Any:
    """A copy of a tensor with `src` in place of a slice."""
def sort(x: _t.Any, axis: _t.Any=-1, descending: _t.Any=False) -> _t.Any:
    """The elements in order along an axis."""
def split(x: _t.Any, indices_or_sections: _t.Any, axis: _t.Any=0) -> _t.Any:
    """A tuple of parts along an axis: some number of them, or cut at indices."""
def sqrt(x: _t.Any) -> _t.Any:
    """The function of this name, applied to each element."""
def square(x: _t.Any) -> _t.Any:
    """Each element squared."""
def squeeze(x: _t.Any, axis: _t.Any=None) -> _t.Any:
    """`x` without axes of size 1."""
def stack(tensors: _t.Any, axis: _t.Any=0) -> _t.Any:
    """Tensors joined along a new axis."""
def std(x: _t.Any, axis: _t.Any=None, keepdims: _t.Any=False) -> _t.Any:
    """The standard deviation along some axes, or of all elements."""
def stop_lift_params(x: _t.Any) -> _t.Any:
    """`x`, marked so that what is computed from it is not lifted as a parameter."""
def str(value: _t.Any) -> _t.Any:
    """A string as a value."""
def strided_slice(x: _t.Any, axes: _t.Any, begin: _t.Any, end: _t.Any, strides: _t.Any=None, assume_inbound: _t.Any=False) -> _t.Any:
    """The slice from `begin` to `end` along each of `axes`."""
def subtract(x1: _t.Any, x2: _t.Any) -> _t.Any:
    """`x1 - x2`, with broadcasting."""
def sum(x: _t.Any, axis: _t.Any=None, keepdims: _t.Any=False) -> _t.Any:
    """The sum along some axes, or of all elements."""
def take(x: _t.Any, indices: _t.Any, axis: _t.Any=None, mode: _t.Any="fast") -> _t.Any:
    """The slices at `indices` along an axis."""
def tan(x: _t.Any) -> _t.Any:
    """The function of this name, applied to each element."""
def tanh(x: _t.Any) -> _t.Any:
    """The function of this name, applied to each element."""
def tensor_to_shape(expr: _t.Any) -> _t.Any:
    """A tensor as a shape."""
def tile(data: _t.Any, repeats: _t.Any) -> _t.Any:
    """The whole tensor repeated along each axis."""
def to_vdevice(data: _t.Any, dst_vdevice: _t.Any) -> _t.Any:
    """A copy of a tensor on another device."""
def topk(data: _t.Any, k: _t.Any=1, axis: _t.Any=-1, ret_type: _t.Any="both", largest: _t.Any=True, dtype: _t.Any="int32") -> _t.Any:
    """The `k` greatest or least elements along an axis, their indices, or both."""
def transpose(x: _t.Any, axes: _t.Any=None) -> _t.Any:
    """`x` with its axes in another order; by default, reversed."""
def tril(x: _t.Any, k: _t.Any=0) -> _t.Any:
    """`x` with zeros above diagonal `k`."""
def triu(x: _t.Any, k: _t.Any=0) -> _t.Any:
    """`x` with zeros below diagonal `k`."""
def trunc(x: _t.Any) -> _t.Any:
    """Each element rounded towards zero."""
def tuple(*fields: _t.Any) -> _t.Any:
    """A tuple of values."""
def unique(x: _t.Any, sorted: _t.Any=True, return_index: _t.Any=False, return_inverse: _t.Any=False, return_counts: _t.Any=False, axis: _t.Any=None) -> _t.Any:
    """The distinct elements."""
def variance(x: _t.Any, axis: _t.Any=None, keepdims: _t.Any=False) -> _t.Any:
    """The variance along some axes, or of all elements."""
class _vision:
    def __getattr__(self, name: _builtins.str) -> _t.Any: ...
    def all_class_non_max_suppression(self, boxes: _t.Any, scores: _t.Any, max_output_boxes_per_class: _t.Any, iou_threshold: _t.Any, score_threshold: _t.Any, output_format: _t.Any="onnx") -> _t.Any:
        """Drops, in each class, the boxes that overlap a better one."""
    def get_valid_counts(self, data: _t.Any, score_threshold: _t.Any=0, id_index: _t.Any=0, score_index: _t.Any=1) -> _t.Any:
        """Counts the boxes that score above a threshold, and moves them to the front."""
    def multibox_transform_loc(self, cls_pred: _t.Any, loc_pred: _t.Any, anchor: _t.Any, clip: _t.Any=False, threshold: _t.Any=0.0, variances: _t.Any=(1, 1, 1, 1), keep_background: _t.Any=True, apply_softmax: _t.Any=True) -> _t.Any:
        """Decodes boxes and scores from a detector's predictions and anchors."""
    def non_max_suppression(self, data: _t.Any, valid_count: _t.Any, indices: _t.Any, max_output_size: _t.Any=-1, iou_threshold: _t.Any=0.5, force_suppress: _t.Any=False, top_k: _t.Any=-1, coord_start: _t.Any=2, score_index: _t.Any=1, id_index: _t.Any=0, return_indices: _t.Any=True, invalid_to_bottom: _t.Any=False, soft_nms_sigma: _t.Any=0.0, score_threshold: _t.Any=0.0) -> _t.Any:
        """Drops the boxes that overlap a better one."""
    def roi_align(self, data: _t.Any, rois: _t.Any, pooled_size: _t.Any, spatial_scale: _t.Any, sample_ratio: _t.Any=-1, aligned: _t.Any=False, layout: _t.Any="NCHW", mode: _t.Any="avg") -> _t.Any:
        """Interpolated samples of each bin of each region of interest."""
    def roi_pool(self, data: _t.Any, rois: _t.Any, pooled_size: _t.Any, spatial_scale: _t.Any, layout: _t.Any="NCHW") -> _t.Any:
        """The greatest element of each bin of each region of interest."""
vision: _vision
class _vm:
    def __getattr__(self, name: _builtins.str) -> _t.Any: ...
    def alloc_storage(self, shape: _t.Any, runtime_device_index: _t.Any, dtype: _t.Any, storage_scope: _t.Any="global") -> _t.Any:
        """New memory for tensors."""
    def alloc_tensor(self, storage: _t.Any, offset: _t.Any, shape: _t.Any, dtype: _t.Any, runtime_device_ind: _t.Any=0) -> _t.Any:
        """A tensor within `storage`."""
    def call_tir_dyn(self, func: _t.Any, args: _t.Any) -> _t.Any:
        """Calls a TensorIR function, with the last argument unpacked into sizes."""
    def kill_object(self, obj: _t.Any) -> _t.Any:
        """Releases a value that is not used again."""
vm: _vm
def vpi(dev_id: _t.Any=0) -> _t.Any:
    """A device of this kind, by its number."""
def vulkan(dev_id: _t.Any=0) -> _t.Any:
    """A device of this kind, by its number."""
def webgpu(dev_id: _t.Any=0) -> _t.Any:
    """A device of this kind, by its number."""
def where(condition: _t.Any, x1: _t.Any, x2: _t.Any) -> _t.Any:
    """The element of `x1` where `condition` holds, and else that of `x2`."""
def wrap_param(data: _t.Any, dtype: _t.Any="float32") -> _t.Any:
    """A parameter as `dtype`, marked for mixed precision."""
def zeros(shape: _t.Any, dtype: _t.Any) -> _t.Any:
    """A tensor of zeros."""
def zeros_like(x: _t.Any, dtype: _t.Any=None) -> _t.Any:
    """Zeros in the shape of `x`."""
