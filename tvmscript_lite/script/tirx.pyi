# Made by benchmarks/stubs.py.
import builtins as _builtins
import typing as _t

from tvmscript_lite import ir as _ir

def __getattr__(name: _builtins.str) -> _t.Any: ...

class _Dtype:
    def __call__(self, expr: _t.Any=None, is_size_var: _t.Any=False) -> _t.Any: ...

def Add(a: _t.Any, b: _t.Any) -> _t.Any:
    """The operator of this name, with no promotion and no folding."""
def And(a: _t.Any, b: _t.Any) -> _t.Any:
    """The operator of this name, with no promotion and no folding."""
def Assert(condition: _t.Any, message: _t.Any, error_kind: _t.Any="RuntimeError") -> _t.Any:
    """Stops the kernel with `message` unless `condition` holds, as `assert` does."""
def Bind(value: _t.Any, type_annotation: _t.Any=None, var: _t.Any=None) -> _t.Any:
    """Names a value with an immutable variable."""
def BitwiseAnd(a: _t.Any, b: _t.Any) -> _t.Any:
    """The operator of this name, with no promotion and no folding."""
def BitwiseNot(a: _t.Any) -> _t.Any:
    """The operator of this name, with no promotion and no folding."""
def BitwiseOr(a: _t.Any, b: _t.Any) -> _t.Any:
    """The operator of this name, with no promotion and no folding."""
def BitwiseXor(a: _t.Any, b: _t.Any) -> _t.Any:
    """The operator of this name, with no promotion and no folding."""
def Break() -> _t.Any:
    """Leaves the innermost loop, as `break` does."""
def Broadcast(value: _t.Any, lanes: _t.Any) -> _t.Any:
    """A vector with `value` in each lane."""
class _Buffer:
    def __call__(self, shape: _t.Any, dtype: _t.Any="float32", data: _t.Any=None, strides: _t.Any=None, elem_offset: _t.Any=None, scope: _t.Any="global", align: _t.Any=0, offset_factor: _t.Any=0) -> _t.Any: ...
    def __getitem__(self, key: _t.Any) -> _t.Any: ...
Buffer: _Buffer
"""The type of a buffer parameter."""
def BufferLoad(buffer: _t.Any, indices: _t.Any) -> _t.Any:
    """The element of a buffer at `indices`, as `buffer[indices]` is."""
def Call(*args: _t.Any, **keywords: _t.Any) -> _t.Any:
    """A call node, written out."""
def Cast(dtype: _t.Any, value: _t.Any) -> _t.Any:
    """`value` converted to `dtype`, with no folding."""
def Continue() -> _t.Any:
    """Starts the innermost loop's next iteration, as `continue` does."""
def Div(a: _t.Any, b: _t.Any) -> _t.Any:
    """The operator of this name, with no promotion and no folding."""
def EQ(a: _t.Any, b: _t.Any) -> _t.Any:
    """The operator of this name, with no promotion and no folding."""
def FloatImm(dtype: _t.Any, value: _t.Any) -> _t.Any:
    """A float constant of `dtype`."""
def FloorDiv(a: _t.Any, b: _t.Any) -> _t.Any:
    """The operator of this name, with no promotion and no folding."""
def FloorMod(a: _t.Any, b: _t.Any) -> _t.Any:
    """The operator of this name, with no promotion and no folding."""
def GE(a: _t.Any, b: _t.Any) -> _t.Any:
    """The operator of this name, with no promotion and no folding."""
def GT(a: _t.Any, b: _t.Any) -> _t.Any:
    """The operator of this name, with no promotion and no folding."""
def IntImm(dtype: _t.Any, value: _t.Any) -> _t.Any:
    """An integer constant of `dtype`."""
def LE(a: _t.Any, b: _t.Any) -> _t.Any:
    """The operator of this name, with no promotion and no folding."""
def LShift(a: _t.Any, b: _t.Any) -> _t.Any:
    """The operator of this name, with no promotion and no folding."""
def LT(a: _t.Any, b: _t.Any) -> _t.Any:
    """The operator of this name, with no promotion and no folding."""
def Let(expr: _t.Any, where: _t.Any, body: _t.Any=None) -> _t.Any:
    """`expr`, with the one variable of the dict `where` bound to its value."""
def LetStmt(value: _t.Any, type_annotation: _t.Any=None, var: _t.Any=None) -> _t.Any:
    """Names a value with an immutable variable."""
def Max(a: _t.Any, b: _t.Any) -> _t.Any:
    """The operator of this name, with no promotion and no folding."""
def Min(a: _t.Any, b: _t.Any) -> _t.Any:
    """The operator of this name, with no promotion and no folding."""
def Mod(a: _t.Any, b: _t.Any) -> _t.Any:
    """The operator of this name, with no promotion and no folding."""
def Mul(a: _t.Any, b: _t.Any) -> _t.Any:
    """The operator of this name, with no promotion and no folding."""
def NE(a: _t.Any, b: _t.Any) -> _t.Any:
    """The operator of this name, with no promotion and no folding."""
def Not(a: _t.Any) -> _t.Any:
    """The operator of this name, with no promotion and no folding."""
class _Optional:
    def __call__(self, annotation: _t.Any) -> _t.Any: ...
    def __getitem__(self, key: _t.Any) -> _t.Any: ...
Optional: _Optional
"""The type of a parameter that the caller may leave out."""
def Or(a: _t.Any, b: _t.Any) -> _t.Any:
    """The operator of this name, with no promotion and no folding."""
class _Ptr:
    def __call__(self, dtype: _t.Any=None, storage_scope: _t.Any="global") -> _t.Any: ...
    def __getitem__(self, key: _t.Any) -> _t.Any: ...
Ptr: _Ptr
"""The type of a pointer. As a call, a new pointer variable to elements of `dtype`."""
def RShift(a: _t.Any, b: _t.Any) -> _t.Any:
    """The operator of this name, with no promotion and no folding."""
def Ramp(base: _t.Any, stride: _t.Any, lanes: _t.Any) -> _t.Any:
    """The vector `base, base + stride, ...` of `lanes` lanes."""
def Range(begin: _t.Any, end: _t.Any) -> _t.Any:
    """The integers from `begin` up to `end`, which is left out."""
def Return(value: _t.Any, dtype: _t.Any=None) -> _t.Any:
    """Returns a value from the function, as `return` does."""
def Select(condition: _t.Any, true_value: _t.Any, false_value: _t.Any) -> _t.Any:
    """One of two values. Both may be evaluated, so it does not guard an access:
    `T.if_then_else` does."""
def Shuffle(vectors: _t.Any, indices: _t.Any) -> _t.Any:
    """A vector of the lanes at `indices`, of `vectors` laid end to end."""
def SizeVar(name: _t.Any="", dtype: _t.Any="int32") -> _t.Any:
    """A new variable that is known not to be negative."""
def StringImm(value: _t.Any) -> _t.Any:
    """A string constant."""
def Sub(a: _t.Any, b: _t.Any) -> _t.Any:
    """The operator of this name, with no promotion and no folding."""
def TVMBackendAllocWorkspace(*args: _t.Any) -> _t.Any:
    """Takes memory from the runtime's pool."""
def TVMBackendFreeWorkspace(*args: _t.Any) -> _t.Any:
    """Gives memory back to the runtime's pool."""
class _TensorMap:
    def __call__(self) -> _t.Any: ...
    def __getitem__(self, key: _t.Any) -> _t.Any: ...
TensorMap: _TensorMap
"""The type of a pointer to a CUDA tensor map."""
def Var(name: _t.Any="", dtype: _t.Any="int32", ty: _t.Any=None) -> _t.Any:
    """A new scalar variable."""
def abs(x: _t.Any) -> _t.Any:
    """The absolute value."""
def acos(x: _t.Any) -> _t.Any:
    """The arc cosine."""
def acosh(x: _t.Any) -> _t.Any:
    """The inverse hyperbolic cosine."""
def address_of(obj: _t.Any) -> _t.Any:
    """A pointer to an element of a buffer."""
def all(first: _t.Any, *rest: _t.Any) -> _t.Any:
    """Whether all the conditions hold."""
def alloc_buffer(shape: _t.Any, dtype: _t.Any="float32", data: _t.Any=None, strides: _t.Any=None, elem_offset: _t.Any=None, scope: _t.Any="global", align: _t.Any=0, offset_factor: _t.Any=0, annotations: _t.Any=None) -> _t.Any:
    """Allocates a buffer, which is not initialized. Before TVM 0.24 it belongs to the
    enclosing block; since then it lasts to the end of the suite."""
def alloc_local(shape: _t.Any, dtype: _t.Any="float32", data: _t.Any=None, strides: _t.Any=None, elem_offset: _t.Any=None, scope: _t.Any="global", align: _t.Any=0, offset_factor: _t.Any=0, annotations: _t.Any=None) -> _t.Any:
    """Allocates a buffer that is each thread's own."""
def alloc_scalar(dtype: _t.Any="float32", scope: _t.Any="global") -> _t.Any:
    """Allocates a mutable scalar."""
def alloc_shared(shape: _t.Any, dtype: _t.Any="float32", data: _t.Any=None, strides: _t.Any=None, elem_offset: _t.Any=None, scope: _t.Any="global", align: _t.Any=0, offset_factor: _t.Any=0, annotations: _t.Any=None) -> _t.Any:
    """Allocates a buffer that the threads of a GPU block share."""
def allocate(extents: _t.Any, dtype: _t.Any, scope: _t.Any="global", condition: _t.Any=True, annotations: _t.Any=None) -> _t.Any:
    """Allocates memory and gives its pointer. TVM 0.24 replaced it with
    `T.alloc_buffer`."""
def allocate_const(data: _t.Any, dtype: _t.Any, extents: _t.Any, annotations: _t.Any=None) -> _t.Any:
    """Allocates memory that holds the numbers in `data`, and gives its pointer."""
def any(first: _t.Any, *rest: _t.Any) -> _t.Any:
    """Whether any of the conditions holds."""
def anylist_getitem(*args: _t.Any) -> _t.Any:
    """An item of one of the virtual machine's lists."""
def anylist_resetitem(*args: _t.Any) -> _t.Any:
    """Clears an item of one of the virtual machine's lists."""
def anylist_setitem_call_cpacked(*args: _t.Any) -> _t.Any:
    """Calls a function of the runtime, and puts its result in one of the virtual machine's
    lists."""
def anylist_setitem_call_packed(*args: _t.Any) -> _t.Any:
    """Calls a function of the runtime, and puts its result in one of the virtual machine's
    lists."""
def asin(x: _t.Any) -> _t.Any:
    """The arc sine."""
def asinh(x: _t.Any) -> _t.Any:
    """The inverse hyperbolic sine."""
def assume(cond: _t.Any) -> _t.Any:
    """Tells the compiler that `cond` holds."""
def atan(x: _t.Any) -> _t.Any:
    """The arc tangent."""
def atan2(x1: _t.Any, x2: _t.Any) -> _t.Any:
    """The angle of the point `(x2, x1)`."""
def atanh(x: _t.Any) -> _t.Any:
    """The inverse hyperbolic tangent."""
def attr(node: _t.Any, attr_key: _t.Any=None, value: _t.Any=None) -> _t.Any:
    """Attaches an attribute to the following statements."""
class _axis:
    def __getattr__(self, name: _builtins.str) -> _t.Any: ...
    def R(self, dom: _t.Any, binding: _t.Any, dtype: _t.Any="int32") -> _t.Any:
        """An axis of the block over `dom`, whose value is `binding`. The block accumulates over
        it."""
    def S(self, dom: _t.Any, binding: _t.Any, dtype: _t.Any="int32") -> _t.Any:
        """An axis of the block over `dom`, whose value is `binding`. Each of its values writes
        other elements."""
    def opaque(self, dom: _t.Any, binding: _t.Any, dtype: _t.Any="int32") -> _t.Any:
        """An axis of the block about which nothing is promised."""
    def reduce(self, dom: _t.Any, binding: _t.Any, dtype: _t.Any="int32") -> _t.Any:
        """An axis of the block over `dom`, whose value is `binding`. The block accumulates over
        it."""
    def remap(self, kinds: _t.Any, bindings: _t.Any, dtype: _t.Any=None) -> _t.Any:
        """One axis for each loop variable, over that loop's range. `kinds` has a letter for
        each: `S` for spatial, `R` for reduce."""
    def scan(self, dom: _t.Any, binding: _t.Any, dtype: _t.Any="int32") -> _t.Any:
        """An axis of the block whose values must be taken in order."""
    def spatial(self, dom: _t.Any, binding: _t.Any, dtype: _t.Any="int32") -> _t.Any:
        """An axis of the block over `dom`, whose value is `binding`. Each of its values writes
        other elements."""
axis: _axis
bf16: _Dtype
"""The type `bfloat16`. As a call, `expr` converted to it, or else a new variable."""
bfloat16: _Dtype
"""The type `bfloat16`. As a call, `expr` converted to it, or else a new variable."""
def bind(value: _t.Any, type_annotation: _t.Any=None, var: _t.Any=None) -> _t.Any:
    """Names a value with an immutable variable."""
def bitwise_and(a: _t.Any, b: _t.Any, dtype: _t.Any=None) -> _t.Any:
    """`a & b`."""
def bitwise_not(x: _t.Any, dtype: _t.Any=None) -> _t.Any:
    """`~x`."""
def bitwise_or(a: _t.Any, b: _t.Any, dtype: _t.Any=None) -> _t.Any:
    """`a | b`."""
def bitwise_xor(a: _t.Any, b: _t.Any, dtype: _t.Any=None) -> _t.Any:
    """`a ^ b`."""
def block(name: _t.Any="") -> _t.Any:
    """Opens a block: a unit of computation with its own axes, and the regions that it reads
    and writes. Use it in `with`."""
def block_attr(attrs: _t.Any) -> _t.Any:
    """Sets annotations of the block."""
bool: _Dtype
"""The type `bool`. As a call, `expr` converted to it, or else a new variable."""
boolean: _Dtype
"""The type `bool`. As a call, `expr` converted to it, or else a new variable."""
def break_loop() -> _t.Any:
    """Leaves the innermost loop, as `break` does."""
def broadcast(value: _t.Any, lanes: _t.Any) -> _t.Any:
    """A vector with `value` in each lane."""
class _buffer:
    def __call__(self, shape: _t.Any, dtype: _t.Any="float32", data: _t.Any=None, strides: _t.Any=None, elem_offset: _t.Any=None, scope: _t.Any="global", align: _t.Any=0, offset_factor: _t.Any=0) -> _t.Any: ...
    def __getitem__(self, key: _t.Any) -> _t.Any: ...
buffer: _buffer
"""The type of a buffer parameter."""
class _buffer_decl:
    def __call__(self, shape: _t.Any, dtype: _t.Any="float32", data: _t.Any=None, strides: _t.Any=None, elem_offset: _t.Any=None, scope: _t.Any="global", align: _t.Any=0, offset_factor: _t.Any=0) -> _t.Any: ...
    def __getitem__(self, key: _t.Any) -> _t.Any: ...
buffer_decl: _buffer_decl
"""The type of a buffer parameter."""
def buffer_store(buffer: _t.Any, value: _t.Any, indices: _t.Any) -> _t.Any:
    """Stores `value` in a buffer, as `buffer[indices] = value` does."""
class _buffer_var:
    def __call__(self, dtype: _t.Any=None, storage_scope: _t.Any="global") -> _t.Any: ...
    def __getitem__(self, key: _t.Any) -> _t.Any: ...
buffer_var: _buffer_var
"""The type of a pointer. As a call, a new pointer variable to elements of `dtype`."""
def call_cpacked(*args: _t.Any) -> _t.Any:
    """Calls a function of TVM's runtime, whose name is the first argument."""
def call_cpacked_lowered(*args: _t.Any) -> _t.Any:
    """Calls a function of TVM's runtime, with arguments that are already on its stack."""
def call_extern(dtype: _t.Any, func_name: _t.Any, *args: _t.Any) -> _t.Any:
    """Calls a C function by name."""
def call_intrin(dtype: _t.Any, func_name: _t.Any, *args: _t.Any) -> _t.Any:
    """Calls one of TVM's operators by name."""
def call_llvm_intrin(dtype: _t.Any, name: _t.Any, *args: _t.Any) -> _t.Any:
    """Calls an intrinsic of LLVM."""
def call_llvm_pure_intrin(dtype: _t.Any, name: _t.Any, *args: _t.Any) -> _t.Any:
    """Calls an intrinsic of LLVM that has no side effects."""
def call_packed(*args: _t.Any) -> _t.Any:
    """Calls a function of TVM's runtime, whose name is the first argument."""
def call_packed_lowered(*args: _t.Any) -> _t.Any:
    """Calls a function of TVM's runtime, with arguments that are already on its stack."""
def call_pure_extern(dtype: _t.Any, func_name: _t.Any, *args: _t.Any) -> _t.Any:
    """Calls a C function that has no side effects."""
def call_tir(function: _t.Any, *args: _t.Any) -> _t.Any:
    """Calls another function of the module."""
def cast(value: _t.Any, dtype: _t.Any) -> _t.Any:
    """`value` converted to `dtype`. A constant is folded."""
def ceil(x: _t.Any) -> _t.Any:
    """`x` rounded up."""
def ceildiv(lhs: _t.Any, rhs: _t.Any, dtype: _t.Any=None) -> _t.Any:
    """The quotient rounded up."""
def clz(x: _t.Any) -> _t.Any:
    """The number of leading zero bits."""
def comm_reducer(combiner: _t.Any, identity: _t.Any) -> _t.Any:
    """A commutative reduction: a lambda that combines two values, and the list of values
    that it starts from."""
def const(value: _t.Any, dtype: _t.Any) -> _t.Any:
    """`value` converted to `dtype`. A constant is folded."""
constexpr: _t.Any
"""The type of a parameter of a `@T.jit` function that is fixed before it is built."""
def continue_loop() -> _t.Any:
    """Starts the innermost loop's next iteration, as `continue` does."""
def copysign(x1: _t.Any, x2: _t.Any) -> _t.Any:
    """`x1` with the sign of `x2`."""
def cos(x: _t.Any) -> _t.Any:
    """The cosine."""
def cosh(x: _t.Any) -> _t.Any:
    """The hyperbolic cosine."""
def create_barriers(*args: _t.Any) -> _t.Any:
    """Makes some barriers in shared memory."""
def cta_id(extents: _t.Any=None) -> _t.Any:
    """The GPU block's index in its grid, one for each extent."""
class _cuda:
    def __getattr__(self, name: _builtins.str) -> _t.Any: ...
    def mma_fill_legacy(self, dtype: _t.Any, *args: _t.Any) -> _t.Any:
        """Zeroes the accumulator of an `mma`."""
    def mma_store_legacy(self, dtype: _t.Any, *args: _t.Any) -> _t.Any:
        """Stores the accumulator of an `mma` in memory."""
cuda: _cuda
def decl_buffer(shape: _t.Any, dtype: _t.Any="float32", data: _t.Any=None, strides: _t.Any=None, elem_offset: _t.Any=None, scope: _t.Any="global", align: _t.Any=0, offset_factor: _t.Any=0) -> _t.Any:
    """Declares a view of the memory at `data`. Without `data`, it allocates."""
def decl_scalar(dtype: _t.Any, data: _t.Any, scope: _t.Any="global", **offset: _t.Any) -> _t.Any:
    """Declares a scalar that views the memory at `data`."""
def device_entry() -> _t.Any:
    """Marks the following statements as the code of a device."""
def dp4a(vec1: _t.Any, vec2: _t.Any, acc: _t.Any=0) -> _t.Any:
    """The dot product of two vectors of four 8-bit integers, plus `acc`."""
e4m3_float8: _Dtype
"""The type `e4m3_float8`. As a call, `expr` converted to it, or else a new variable."""
e4m3_float8x16: _Dtype
"""The type `e4m3_float8x16`. As a call, `expr` converted to it, or else a new
variable."""
e4m3_float8x32: _Dtype
"""The type `e4m3_float8x32`. As a call, `expr` converted to it, or else a new
variable."""
e4m3_float8x4: _Dtype
"""The type `e4m3_float8x4`. As a call, `expr` converted to it, or else a new
variable."""
e4m3_float8x64: _Dtype
"""The type `e4m3_float8x64`. As a call, `expr` converted to it, or else a new
variable."""
e4m3_float8x8: _Dtype
"""The type `e4m3_float8x8`. As a call, `expr` converted to it, or else a new
variable."""
e5m2_float8: _Dtype
"""The type `e5m2_float8`. As a call, `expr` converted to it, or else a new variable."""
e5m2_float8x16: _Dtype
"""The type `e5m2_float8x16`. As a call, `expr` converted to it, or else a new
variable."""
e5m2_float8x32: _Dtype
"""The type `e5m2_float8x32`. As a call, `expr` converted to it, or else a new
variable."""
e5m2_float8x4: _Dtype
"""The type `e5m2_float8x4`. As a call, `expr` converted to it, or else a new
variable."""
e5m2_float8x64: _Dtype
"""The type `e5m2_float8x64`. As a call, `expr` converted to it, or else a new
variable."""
e5m2_float8x8: _Dtype
"""The type `e5m2_float8x8`. As a call, `expr` converted to it, or else a new
variable."""
def end_profile_intrinsic(*args: _t.Any) -> _t.Any:
    """Ends a profiled stretch of code."""
def env_thread(thread_tag: _t.Any, dtype: _t.Any="int32") -> _t.Any:
    """A variable for a GPU thread index, such as `"threadIdx.x"`. `T.launch_thread` gives
    its extent."""
def erf(x: _t.Any) -> _t.Any:
    """The error function."""
def evaluate(value: _t.Any) -> _t.Any:
    """A statement that computes an expression for its effect."""
def exp(x: _t.Any) -> _t.Any:
    """e to the power `x`."""
def exp10(x: _t.Any) -> _t.Any:
    """10 to the power `x`."""
def exp2(x: _t.Any) -> _t.Any:
    """2 to the power `x`."""
f16: _Dtype
"""The type `float16`. As a call, `expr` converted to it, or else a new variable."""
f32: _Dtype
"""The type `float32`. As a call, `expr` converted to it, or else a new variable."""
f64: _Dtype
"""The type `float64`. As a call, `expr` converted to it, or else a new variable."""
def fabs(x: _t.Any) -> _t.Any:
    """The absolute value."""
float16: _Dtype
"""The type `float16`. As a call, `expr` converted to it, or else a new variable."""
float16x16: _Dtype
"""The type `float16x16`. As a call, `expr` converted to it, or else a new variable."""
float16x2: _Dtype
"""The type `float16x2`. As a call, `expr` converted to it, or else a new variable."""
float16x32: _Dtype
"""The type `float16x32`. As a call, `expr` converted to it, or else a new variable."""
float16x4: _Dtype
"""The type `float16x4`. As a call, `expr` converted to it, or else a new variable."""
float16x64: _Dtype
"""The type `float16x64`. As a call, `expr` converted to it, or else a new variable."""
float16x8: _Dtype
"""The type `float16x8`. As a call, `expr` converted to it, or else a new variable."""
float32: _Dtype
"""The type `float32`. As a call, `expr` converted to it, or else a new variable."""
float32x16: _Dtype
"""The type `float32x16`. As a call, `expr` converted to it, or else a new variable."""
float32x2: _Dtype
"""The type `float32x2`. As a call, `expr` converted to it, or else a new variable."""
float32x32: _Dtype
"""The type `float32x32`. As a call, `expr` converted to it, or else a new variable."""
float32x4: _Dtype
"""The type `float32x4`. As a call, `expr` converted to it, or else a new variable."""
float32x64: _Dtype
"""The type `float32x64`. As a call, `expr` converted to it, or else a new variable."""
float32x8: _Dtype
"""The type `float32x8`. As a call, `expr` converted to it, or else a new variable."""
float4_e2m1fn: _Dtype
"""The type `float4_e2m1fn`. As a call, `expr` converted to it, or else a new
variable."""
float4_e2m1fnx16: _Dtype
"""The type `float4_e2m1fnx16`. As a call, `expr` converted to it, or else a new
variable."""
float4_e2m1fnx2: _Dtype
"""The type `float4_e2m1fnx2`. As a call, `expr` converted to it, or else a new
variable."""
float4_e2m1fnx32: _Dtype
"""The type `float4_e2m1fnx32`. As a call, `expr` converted to it, or else a new
variable."""
float4_e2m1fnx4: _Dtype
"""The type `float4_e2m1fnx4`. As a call, `expr` converted to it, or else a new
variable."""
float4_e2m1fnx64: _Dtype
"""The type `float4_e2m1fnx64`. As a call, `expr` converted to it, or else a new
variable."""
float4_e2m1fnx8: _Dtype
"""The type `float4_e2m1fnx8`. As a call, `expr` converted to it, or else a new
variable."""
float64: _Dtype
"""The type `float64`. As a call, `expr` converted to it, or else a new variable."""
float64x16: _Dtype
"""The type `float64x16`. As a call, `expr` converted to it, or else a new variable."""
float64x2: _Dtype
"""The type `float64x2`. As a call, `expr` converted to it, or else a new variable."""
float64x32: _Dtype
"""The type `float64x32`. As a call, `expr` converted to it, or else a new variable."""
float64x4: _Dtype
"""The type `float64x4`. As a call, `expr` converted to it, or else a new variable."""
float64x64: _Dtype
"""The type `float64x64`. As a call, `expr` converted to it, or else a new variable."""
float64x8: _Dtype
"""The type `float64x8`. As a call, `expr` converted to it, or else a new variable."""
float6_e2m3fn: _Dtype
"""The type `float6_e2m3fn`. As a call, `expr` converted to it, or else a new
variable."""
float6_e2m3fnx16: _Dtype
"""The type `float6_e2m3fnx16`. As a call, `expr` converted to it, or else a new
variable."""
float6_e2m3fnx2: _Dtype
"""The type `float6_e2m3fnx2`. As a call, `expr` converted to it, or else a new
variable."""
float6_e2m3fnx32: _Dtype
"""The type `float6_e2m3fnx32`. As a call, `expr` converted to it, or else a new
variable."""
float6_e2m3fnx4: _Dtype
"""The type `float6_e2m3fnx4`. As a call, `expr` converted to it, or else a new
variable."""
float6_e2m3fnx64: _Dtype
"""The type `float6_e2m3fnx64`. As a call, `expr` converted to it, or else a new
variable."""
float6_e2m3fnx8: _Dtype
"""The type `float6_e2m3fnx8`. As a call, `expr` converted to it, or else a new
variable."""
float6_e3m2fn: _Dtype
"""The type `float6_e3m2fn`. As a call, `expr` converted to it, or else a new
variable."""
float6_e3m2fnx16: _Dtype
"""The type `float6_e3m2fnx16`. As a call, `expr` converted to it, or else a new
variable."""
float6_e3m2fnx2: _Dtype
"""The type `float6_e3m2fnx2`. As a call, `expr` converted to it, or else a new
variable."""
float6_e3m2fnx32: _Dtype
"""The type `float6_e3m2fnx32`. As a call, `expr` converted to it, or else a new
variable."""
float6_e3m2fnx4: _Dtype
"""The type `float6_e3m2fnx4`. As a call, `expr` converted to it, or else a new
variable."""
float6_e3m2fnx64: _Dtype
"""The type `float6_e3m2fnx64`. As a call, `expr` converted to it, or else a new
variable."""
float6_e3m2fnx8: _Dtype
"""The type `float6_e3m2fnx8`. As a call, `expr` converted to it, or else a new
variable."""
float8_e3m4: _Dtype
"""The type `float8_e3m4`. As a call, `expr` converted to it, or else a new variable."""
float8_e3m4x16: _Dtype
"""The type `float8_e3m4x16`. As a call, `expr` converted to it, or else a new
variable."""
float8_e3m4x2: _Dtype
"""The type `float8_e3m4x2`. As a call, `expr` converted to it, or else a new
variable."""
float8_e3m4x32: _Dtype
"""The type `float8_e3m4x32`. As a call, `expr` converted to it, or else a new
variable."""
float8_e3m4x4: _Dtype
"""The type `float8_e3m4x4`. As a call, `expr` converted to it, or else a new
variable."""
float8_e3m4x64: _Dtype
"""The type `float8_e3m4x64`. As a call, `expr` converted to it, or else a new
variable."""
float8_e3m4x8: _Dtype
"""The type `float8_e3m4x8`. As a call, `expr` converted to it, or else a new
variable."""
float8_e4m3: _Dtype
"""The type `float8_e4m3`. As a call, `expr` converted to it, or else a new variable."""
float8_e4m3b11fnuz: _Dtype
"""The type `float8_e4m3b11fnuz`. As a call, `expr` converted to it, or else a new
variable."""
float8_e4m3b11fnuzx16: _Dtype
"""The type `float8_e4m3b11fnuzx16`. As a call, `expr` converted to it, or else a new
variable."""
float8_e4m3b11fnuzx2: _Dtype
"""The type `float8_e4m3b11fnuzx2`. As a call, `expr` converted to it, or else a new
variable."""
float8_e4m3b11fnuzx32: _Dtype
"""The type `float8_e4m3b11fnuzx32`. As a call, `expr` converted to it, or else a new
variable."""
float8_e4m3b11fnuzx4: _Dtype
"""The type `float8_e4m3b11fnuzx4`. As a call, `expr` converted to it, or else a new
variable."""
float8_e4m3b11fnuzx64: _Dtype
"""The type `float8_e4m3b11fnuzx64`. As a call, `expr` converted to it, or else a new
variable."""
float8_e4m3b11fnuzx8: _Dtype
"""The type `float8_e4m3b11fnuzx8`. As a call, `expr` converted to it, or else a new
variable."""
float8_e4m3fn: _Dtype
"""The type `float8_e4m3fn`. As a call, `expr` converted to it, or else a new
variable."""
float8_e4m3fnuz: _Dtype
"""The type `float8_e4m3fnuz`. As a call, `expr` converted to it, or else a new
variable."""
float8_e4m3fnuzx16: _Dtype
"""The type `float8_e4m3fnuzx16`. As a call, `expr` converted to it, or else a new
variable."""
float8_e4m3fnuzx2: _Dtype
"""The type `float8_e4m3fnuzx2`. As a call, `expr` converted to it, or else a new
variable."""
float8_e4m3fnuzx32: _Dtype
"""The type `float8_e4m3fnuzx32`. As a call, `expr` converted to it, or else a new
variable."""
float8_e4m3fnuzx4: _Dtype
"""The type `float8_e4m3fnuzx4`. As a call, `expr` converted to it, or else a new
variable."""
float8_e4m3fnuzx64: _Dtype
"""The type `float8_e4m3fnuzx64`. As a call, `expr` converted to it, or else a new
variable."""
float8_e4m3fnuzx8: _Dtype
"""The type `float8_e4m3fnuzx8`. As a call, `expr` converted to it, or else a new
variable."""
float8_e4m3fnx16: _Dtype
"""The type `float8_e4m3fnx16`. As a call, `expr` converted to it, or else a new
variable."""
float8_e4m3fnx2: _Dtype
"""The type `float8_e4m3fnx2`. As a call, `expr` converted to it, or else a new
variable."""
float8_e4m3fnx32: _Dtype
"""The type `float8_e4m3fnx32`. As a call, `expr` converted to it, or else a new
variable."""
float8_e4m3fnx4: _Dtype
"""The type `float8_e4m3fnx4`. As a call, `expr` converted to it, or else a new
variable."""
float8_e4m3fnx64: _Dtype
"""The type `float8_e4m3fnx64`. As a call, `expr` converted to it, or else a new
variable."""
float8_e4m3fnx8: _Dtype
"""The type `float8_e4m3fnx8`. As a call, `expr` converted to it, or else a new
variable."""
float8_e4m3x16: _Dtype
"""The type `float8_e4m3x16`. As a call, `expr` converted to it, or else a new
variable."""
float8_e4m3x2: _Dtype
"""The type `float8_e4m3x2`. As a call, `expr` converted to it, or else a new
variable."""
float8_e4m3x32: _Dtype
"""The type `float8_e4m3x32`. As a call, `expr` converted to it, or else a new
variable."""
float8_e4m3x4: _Dtype
"""The type `float8_e4m3x4`. As a call, `expr` converted to it, or else a new
variable."""
float8_e4m3x64: _Dtype
"""The type `float8_e4m3x64`. As a call, `expr` converted to it, or else a new
variable."""
float8_e4m3x8: _Dtype
"""The type `float8_e4m3x8`. As a call, `expr` converted to it, or else a new
variable."""
float8_e5m2: _Dtype
"""The type `float8_e5m2`. As a call, `expr` converted to it, or else a new variable."""
float8_e5m2fnuz: _Dtype
"""The type `float8_e5m2fnuz`. As a call, `expr` converted to it, or else a new
variable."""
float8_e5m2fnuzx16: _Dtype
"""The type `float8_e5m2fnuzx16`. As a call, `expr` converted to it, or else a new
variable."""
float8_e5m2fnuzx2: _Dtype
"""The type `float8_e5m2fnuzx2`. As a call, `expr` converted to it, or else a new
variable."""
float8_e5m2fnuzx32: _Dtype
"""The type `float8_e5m2fnuzx32`. As a call, `expr` converted to it, or else a new
variable."""
float8_e5m2fnuzx4: _Dtype
"""The type `float8_e5m2fnuzx4`. As a call, `expr` converted to it, or else a new
variable."""
float8_e5m2fnuzx64: _Dtype
"""The type `float8_e5m2fnuzx64`. As a call, `expr` converted to it, or else a new
variable."""
float8_e5m2fnuzx8: _Dtype
"""The type `float8_e5m2fnuzx8`. As a call, `expr` converted to it, or else a new
variable."""
float8_e5m2x16: _Dtype
"""The type `float8_e5m2x16`. As a call, `expr` converted to it, or else a new
variable."""
float8_e5m2x2: _Dtype
"""The type `float8_e5m2x2`. As a call, `expr` converted to it, or else a new
variable."""
float8_e5m2x32: _Dtype
"""The type `float8_e5m2x32`. As a call, `expr` converted to it, or else a new
variable."""
float8_e5m2x4: _Dtype
"""The type `float8_e5m2x4`. As a call, `expr` converted to it, or else a new
variable."""
float8_e5m2x64: _Dtype
"""The type `float8_e5m2x64`. As a call, `expr` converted to it, or else a new
variable."""
float8_e5m2x8: _Dtype
"""The type `float8_e5m2x8`. As a call, `expr` converted to it, or else a new
variable."""
float8_e8m0fnu: _Dtype
"""The type `float8_e8m0fnu`. As a call, `expr` converted to it, or else a new
variable."""
float8_e8m0fnux16: _Dtype
"""The type `float8_e8m0fnux16`. As a call, `expr` converted to it, or else a new
variable."""
float8_e8m0fnux2: _Dtype
"""The type `float8_e8m0fnux2`. As a call, `expr` converted to it, or else a new
variable."""
float8_e8m0fnux32: _Dtype
"""The type `float8_e8m0fnux32`. As a call, `expr` converted to it, or else a new
variable."""
float8_e8m0fnux4: _Dtype
"""The type `float8_e8m0fnux4`. As a call, `expr` converted to it, or else a new
variable."""
float8_e8m0fnux64: _Dtype
"""The type `float8_e8m0fnux64`. As a call, `expr` converted to it, or else a new
variable."""
float8_e8m0fnux8: _Dtype
"""The type `float8_e8m0fnux8`. As a call, `expr` converted to it, or else a new
variable."""
def floor(x: _t.Any) -> _t.Any:
    """`x` rounded down."""
def floordiv(a: _t.Any, b: _t.Any, dtype: _t.Any=None) -> _t.Any:
    """The quotient rounded down, as `a // b` is."""
def floormod(a: _t.Any, b: _t.Any, dtype: _t.Any=None) -> _t.Any:
    """The remainder with the sign of `b`, as `a % b` is."""
def fma(x: _t.Any, y: _t.Any, z: _t.Any) -> _t.Any:
    """`x * y + z`, rounded once."""
def fmod(x: _t.Any, y: _t.Any) -> _t.Any:
    """The remainder of two floats, with the sign of `x`."""
def func_attr(attrs: _t.Any) -> _t.Any:
    """Sets attributes of the function, such as `"global_symbol"`."""
def get_active_lane_mask(dtype: _t.Any, base: _t.Any, limit: _t.Any) -> _t.Any:
    """A vector that says for each lane `i` whether `base + i < limit`."""
def grid(*extents: _t.Any, dtype: _t.Any=None) -> _t.Any:
    """Nested serial loops, one for each extent, outermost first."""
class _handle:
    def __call__(self, dtype: _t.Any=None, storage_scope: _t.Any="global") -> _t.Any: ...
    def __getitem__(self, key: _t.Any) -> _t.Any: ...
handle: _handle
"""The type of a pointer. As a call, a new pointer variable to elements of `dtype`."""
def handle_add_byte_offset(handle: _t.Any, offset: _t.Any) -> _t.Any:
    """A pointer moved by `offset` bytes."""
def hypot(x1: _t.Any, x2: _t.Any) -> _t.Any:
    """`sqrt(x1 * x1 + x2 * x2)`."""
i16: _Dtype
"""The type `int16`. As a call, `expr` converted to it, or else a new variable."""
i32: _Dtype
"""The type `int32`. As a call, `expr` converted to it, or else a new variable."""
i64: _Dtype
"""The type `int64`. As a call, `expr` converted to it, or else a new variable."""
i8: _Dtype
"""The type `int8`. As a call, `expr` converted to it, or else a new variable."""
def if_then_else(cond: _t.Any, t: _t.Any, f: _t.Any) -> _t.Any:
    """`t` if `cond` holds, and else `f`. Only the chosen side is evaluated."""
def ignore_loop_partition(predicate: _t.Any) -> _t.Any:
    """`predicate`, which loop partitioning is to leave alone."""
def index_map(mapping: _t.Any, inverse_index_map: _t.Any=None, index_dtype: _t.Any="int64") -> _t.Any:
    """A map from indices to indices, given as a lambda."""
def infinity(dtype: _t.Any) -> _t.Any:
    """Positive infinity in `dtype`."""
def init() -> _t.Any:
    """Opens the statements that run before the first step of the block's reduction. Use it
    in `with`."""
def inline(func: _t.Any=None, *, hygienic: _t.Any=True) -> _t.Any:
    """Makes a macro of a `def`. A call puts its statements in place. With `hygienic=False`
    it sees its caller's names."""
int16: _Dtype
"""The type `int16`. As a call, `expr` converted to it, or else a new variable."""
int16x16: _Dtype
"""The type `int16x16`. As a call, `expr` converted to it, or else a new variable."""
int16x2: _Dtype
"""The type `int16x2`. As a call, `expr` converted to it, or else a new variable."""
int16x32: _Dtype
"""The type `int16x32`. As a call, `expr` converted to it, or else a new variable."""
int16x4: _Dtype
"""The type `int16x4`. As a call, `expr` converted to it, or else a new variable."""
int16x64: _Dtype
"""The type `int16x64`. As a call, `expr` converted to it, or else a new variable."""
int16x8: _Dtype
"""The type `int16x8`. As a call, `expr` converted to it, or else a new variable."""
int32: _Dtype
"""The type `int32`. As a call, `expr` converted to it, or else a new variable."""
int32x16: _Dtype
"""The type `int32x16`. As a call, `expr` converted to it, or else a new variable."""
int32x2: _Dtype
"""The type `int32x2`. As a call, `expr` converted to it, or else a new variable."""
int32x32: _Dtype
"""The type `int32x32`. As a call, `expr` converted to it, or else a new variable."""
int32x4: _Dtype
"""The type `int32x4`. As a call, `expr` converted to it, or else a new variable."""
int32x64: _Dtype
"""The type `int32x64`. As a call, `expr` converted to it, or else a new variable."""
int32x8: _Dtype
"""The type `int32x8`. As a call, `expr` converted to it, or else a new variable."""
int64: _Dtype
"""The type `int64`. As a call, `expr` converted to it, or else a new variable."""
int64x16: _Dtype
"""The type `int64x16`. As a call, `expr` converted to it, or else a new variable."""
int64x2: _Dtype
"""The type `int64x2`. As a call, `expr` converted to it, or else a new variable."""
int64x32: _Dtype
"""The type `int64x32`. As a call, `expr` converted to it, or else a new variable."""
int64x4: _Dtype
"""The type `int64x4`. As a call, `expr` converted to it, or else a new variable."""
int64x64: _Dtype
"""The type `int64x64`. As a call, `expr` converted to it, or else a new variable."""
int64x8: _Dtype
"""The type `int64x8`. As a call, `expr` converted to it, or else a new variable."""
int8: _Dtype
"""The type `int8`. As a call, `expr` converted to it, or else a new variable."""
int8x16: _Dtype
"""The type `int8x16`. As a call, `expr` converted to it, or else a new variable."""
int8x2: _Dtype
"""The type `int8x2`. As a call, `expr` converted to it, or else a new variable."""
int8x32: _Dtype
"""The type `int8x32`. As a call, `expr` converted to it, or else a new variable."""
int8x4: _Dtype
"""The type `int8x4`. As a call, `expr` converted to it, or else a new variable."""
int8x64: _Dtype
"""The type `int8x64`. As a call, `expr` converted to it, or else a new variable."""
int8x8: _Dtype
"""The type `int8x8`. As a call, `expr` converted to it, or else a new variable."""
def isfinite(x: _t.Any, dtype: _t.Any=None) -> _t.Any:
    """Whether `x` is neither infinite nor NaN."""
def isinf(x: _t.Any, dtype: _t.Any=None) -> _t.Any:
    """Whether `x` is infinite."""
def isnan(x: _t.Any) -> _t.Any:
    """Whether `x` is NaN."""
def isnullptr(x: _t.Any) -> _t.Any:
    """Whether a pointer is null."""
def iter_var(v: _t.Any, dom: _t.Any, iter_type: _t.Any, thread_tag: _t.Any) -> _t.Any:
    """An iteration variable, as the subject of an attribute."""
def jit(func: _t.Any=None, **options: _t.Any) -> _t.Any:
    """Makes a TensorIR function whose `T.constexpr` parameters are fixed later."""
def lane_id(extents: _t.Any=None) -> _t.Any:
    """The thread's index in its warp."""
def launch_thread(thread: _t.Any, extent: _t.Any) -> _t.Any:
    """Runs the following statements on `extent` threads, and gives the thread's index."""
def ldexp(x1: _t.Any, x2: _t.Any) -> _t.Any:
    """`x1` times 2 to the power `x2`."""
let: _t.Any
"""`x: T.let = value` names a value with an immutable variable. Before TVM 0.25,
`T.let(var, value, body)` was a let expression."""
def likely(cond: _t.Any) -> _t.Any:
    """`cond`, with the hint that it usually holds."""
def llvm_lookup_intrinsic_id(name: _t.Any) -> _t.Any:
    """The number of an intrinsic of LLVM."""
def load(dtype: _t.Any, var: _t.Any, index: _t.Any, predicate: _t.Any=None) -> _t.Any:
    """An element at a flat index from a pointer, as of 2021."""
def local_scalar(dtype: _t.Any="float32", scope: _t.Any="local") -> _t.Any:
    """Allocates a mutable scalar that is each thread's own."""
def log(x: _t.Any) -> _t.Any:
    """The natural logarithm."""
def log10(x: _t.Any) -> _t.Any:
    """The logarithm to base 10."""
def log1p(x: _t.Any) -> _t.Any:
    """The natural logarithm of `1 + x`, accurate for a small `x`."""
def log2(x: _t.Any) -> _t.Any:
    """The logarithm to base 2."""
def lookup_param(*args: _t.Any) -> _t.Any:
    """A pointer to a linked parameter, by name."""
def macro(func: _t.Any=None, *, hygienic: _t.Any=True) -> _t.Any:
    """Makes a macro of a `def`. A call puts its statements in place. With `hygienic=False`
    it sees its caller's names."""
def make_filled_simdgroup_matrix(d: _t.Any, index: _t.Any, value: _t.Any, col: _t.Any=8, row: _t.Any=8) -> _t.Any:
    """Fills a SIMD-group matrix with a value."""
def masked_load(dtype: _t.Any, buffer: _t.Any, index: _t.Any, *args: _t.Any) -> _t.Any:
    """Loads the lanes that a mask, the last argument, selects."""
def masked_store(buffer: _t.Any, value: _t.Any, index: _t.Any, *args: _t.Any) -> _t.Any:
    """Stores the lanes that a mask, the last argument, selects."""
def match_buffer(param: _t.Any, shape: _t.Any=None, dtype: _t.Any="float32", data: _t.Any=None, strides: _t.Any=None, elem_offset: _t.Any=None, scope: _t.Any="global", align: _t.Any=0, offset_factor: _t.Any=0) -> _t.Any:
    """Gives a handle parameter its shape and dtype, or in a block, views a region as a
    buffer of its own."""
def match_buffer_region(param: _t.Any, shape: _t.Any=None, dtype: _t.Any="float32", data: _t.Any=None, strides: _t.Any=None, elem_offset: _t.Any=None, scope: _t.Any="global", align: _t.Any=0, offset_factor: _t.Any=0) -> _t.Any:
    """Gives a handle parameter its shape and dtype, or in a block, views a region as a
    buffer of its own."""
def max(a: _t.Any, b: _t.Any, dtype: _t.Any=None) -> _t.Any:
    """The greater of two values."""
def max_value(dtype: _t.Any) -> _t.Any:
    """The highest finite value of `dtype`."""
def meta_var(value: _t.Any) -> _t.Any:
    """Names a value while the script is read. Assigning it emits no statement."""
class _metal:
    def __getattr__(self, name: _builtins.str) -> _t.Any: ...
    def make_filled_simdgroup_matrix(self, d: _t.Any, index: _t.Any, value: _t.Any, col: _t.Any=8, row: _t.Any=8) -> _t.Any:
        """Fills a SIMD-group matrix with a value."""
    def simdgroup_load(self, d: _t.Any, index: _t.Any, ptr: _t.Any, stride: _t.Any, col: _t.Any=8, row: _t.Any=8, transpose_matrix: _t.Any=False) -> _t.Any:
        """Loads a SIMD-group matrix from memory."""
    def simdgroup_multiply_accumulate(self, *args: _t.Any) -> _t.Any:
        """`D = A * B + C` on SIMD-group matrices."""
    def simdgroup_store(self, d: _t.Any, index: _t.Any, ptr: _t.Any, stride: _t.Any, col: _t.Any=8, row: _t.Any=8, transpose_matrix: _t.Any=False) -> _t.Any:
        """Stores a SIMD-group matrix in memory."""
metal: _metal
def min(a: _t.Any, b: _t.Any, dtype: _t.Any=None) -> _t.Any:
    """The lesser of two values."""
def min_value(dtype: _t.Any) -> _t.Any:
    """The lowest finite value of `dtype`."""
def mma_fill(dtype: _t.Any, *args: _t.Any) -> _t.Any:
    """Zeroes the accumulator of an `mma`."""
def mma_store(dtype: _t.Any, *args: _t.Any) -> _t.Any:
    """Stores the accumulator of an `mma` in memory."""
def nearbyint(x: _t.Any) -> _t.Any:
    """`x` rounded to the nearest whole number."""
def nextafter(x1: _t.Any, x2: _t.Any) -> _t.Any:
    """The float next to `x1` in the direction of `x2`."""
def opaque_axis(begin: _t.Any, end: _t.Any) -> _t.Any:
    """An opaque axis in a block's list, as of 2021."""
def parallel(start: _t.Any, stop: _t.Any=None, annotations: _t.Any=None, *, step: _t.Any=None) -> _t.Any:
    """A loop whose iterations may run on several CPU threads."""
def popcount(x: _t.Any) -> _t.Any:
    """The number of bits that are set."""
def pow(x: _t.Any, y: _t.Any) -> _t.Any:
    """`x` to the power `y`."""
def power(x: _t.Any, y: _t.Any) -> _t.Any:
    """`x` to the power `y`."""
def preflattened_buffer(postflattened: _t.Any, shape: _t.Any, dtype: _t.Any="float32", data: _t.Any=None, strides: _t.Any=None, elem_offset: _t.Any=None, scope: _t.Any="global", align: _t.Any=0, offset_factor: _t.Any=0) -> _t.Any:
    """States the shape that a flat parameter once had, as of 2022."""
@_t.overload
def prim_func(target: _t.Any, /, *, private: _t.Any=False, s_tir: _t.Any=False, check_well_formed: _t.Any=True, persistent: _t.Any=False) -> _ir.PrimFunc:
    """Makes a TensorIR function of a `def`. From TVM 0.25 on, one with blocks says
    `s_tir=True`."""
@_t.overload
def prim_func(*, private: _t.Any=False, s_tir: _t.Any=False, check_well_formed: _t.Any=True, persistent: _t.Any=False) -> _t.Callable[[_t.Any], _ir.PrimFunc]:
    """Makes a TensorIR function of a `def`. From TVM 0.25 on, one with blocks says
    `s_tir=True`."""
class _ptr:
    def __call__(self, dtype: _t.Any=None, storage_scope: _t.Any="global") -> _t.Any: ...
    def __getitem__(self, key: _t.Any) -> _t.Any: ...
ptr: _ptr
"""The type of a pointer. As a call, a new pointer variable to elements of `dtype`."""
def ptr_byte_offset(data: _t.Any, byte_offset: _t.Any, type: _t.Any) -> _t.Any:
    """A pointer moved by some bytes, to elements of `type`."""
class _ptx:
    def __getattr__(self, name: _builtins.str) -> _t.Any: ...
    def ldmatrix_legacy(self, dtype: _t.Any, *args: _t.Any) -> _t.Any:
        """PTX's `ldmatrix`: a warp loads 8 by 8 matrices from shared memory."""
    class _mma:
        def __getattr__(self, name: _builtins.str) -> _t.Any: ...
        def legacy(self, dtype: _t.Any, *args: _t.Any) -> _t.Any:
            """PTX's `mma`: a warp multiplies matrices in its registers, and adds to the
            accumulator."""
    mma: _mma
ptx: _ptx
def ptx_arrive_barrier(*args: _t.Any) -> _t.Any:
    """Arrives at a barrier."""
def ptx_arrive_barrier_expect_tx(*args: _t.Any) -> _t.Any:
    """Arrives at a barrier, which then also waits for some bytes to be copied."""
def ptx_commit_group(*args: _t.Any) -> _t.Any:
    """Closes a group of the copies that were started."""
def ptx_cp_async(dtype: _t.Any, *args: _t.Any) -> _t.Any:
    """Starts a copy from global to shared memory."""
def ptx_cp_async_barrier(*args: _t.Any) -> _t.Any:
    """Makes a barrier wait for the copies that were started."""
def ptx_cp_async_bulk(dtype: _t.Any, *args: _t.Any) -> _t.Any:
    """Starts a copy from global to shared memory."""
def ptx_init_barrier_thread_count(*args: _t.Any) -> _t.Any:
    """Sets how many threads a barrier waits for."""
def ptx_ldmatrix(dtype: _t.Any, *args: _t.Any) -> _t.Any:
    """PTX's `ldmatrix`: a warp loads 8 by 8 matrices from shared memory."""
class _ptx_legacy:
    def __getattr__(self, name: _builtins.str) -> _t.Any: ...
    def ldmatrix(self, dtype: _t.Any, *args: _t.Any) -> _t.Any:
        """PTX's `ldmatrix`: a warp loads 8 by 8 matrices from shared memory."""
    def mma(self, dtype: _t.Any, *args: _t.Any) -> _t.Any:
        """PTX's `mma`: a warp multiplies matrices in its registers, and adds to the
        accumulator."""
ptx_legacy: _ptx_legacy
def ptx_mma(dtype: _t.Any, *args: _t.Any) -> _t.Any:
    """PTX's `mma`: a warp multiplies matrices in its registers, and adds to the
    accumulator."""
def ptx_mma_sp(dtype: _t.Any, *args: _t.Any) -> _t.Any:
    """PTX's `mma.sp`, whose first matrix is sparse."""
def ptx_wait_barrier(*args: _t.Any) -> _t.Any:
    """Waits at a barrier."""
def ptx_wait_group(*args: _t.Any) -> _t.Any:
    """Waits until at most some number of groups of copies are unfinished."""
def q_multiply_shift(x: _t.Any, y: _t.Any, q: _t.Any, s: _t.Any) -> _t.Any:
    """A fixed-point product: `x * y * 2 ** (s - q)`, rounded."""
def q_multiply_shift_per_axis(x: _t.Any, y: _t.Any, ls: _t.Any, rs: _t.Any, q: _t.Any, is_lshift_required: _t.Any, is_rshift_required: _t.Any) -> _t.Any:
    """A fixed-point product with a left shift before it and a right shift after it."""
def ramp(base: _t.Any, stride: _t.Any, lanes: _t.Any) -> _t.Any:
    """The vector `base, base + stride, ...` of `lanes` lanes."""
def range(begin: _t.Any, end: _t.Any) -> _t.Any:
    """A spatial axis in a block's list, as of 2021."""
def reads(*regions: _t.Any) -> _t.Any:
    """The regions that the block reads. They are inferred if this is left out."""
def realize(buffer_slice: _t.Any, storage_scope: _t.Any="", condition: _t.Any=True) -> _t.Any:
    """States the region of a buffer that the following statements need."""
def reduce_axis(begin: _t.Any, end: _t.Any) -> _t.Any:
    """A reduce axis in a block's list, as of 2021."""
def reinterpret(dtype: _t.Any, value: _t.Any) -> _t.Any:
    """The bits of `value`, read as `dtype`."""
def ret(value: _t.Any, dtype: _t.Any=None) -> _t.Any:
    """Returns a value from the function, as `return` does."""
def round(x: _t.Any) -> _t.Any:
    """`x` rounded to the nearest whole number."""
def rsqrt(x: _t.Any) -> _t.Any:
    """`1 / sqrt(x)`."""
def sblock(name: _t.Any="") -> _t.Any:
    """Opens a block: a unit of computation with its own axes, and the regions that it reads
    and writes. Use it in `with`."""
def sblock_alloc_buffer(shape: _t.Any, dtype: _t.Any="float32", data: _t.Any=None, strides: _t.Any=None, elem_offset: _t.Any=None, scope: _t.Any="global", align: _t.Any=0, offset_factor: _t.Any=0) -> _t.Any:
    """Allocates a buffer that belongs to the enclosing block. It is not initialized."""
def sblock_attr(attrs: _t.Any) -> _t.Any:
    """Sets annotations of the block."""
def scan_axis(begin: _t.Any, end: _t.Any) -> _t.Any:
    """A scan axis in a block's list, as of 2021."""
def serial(start: _t.Any, stop: _t.Any=None, annotations: _t.Any=None, *, step: _t.Any=None, unroll: _t.Any=None, dtype: _t.Any=None) -> _t.Any:
    """A loop whose iterations run in order, as with `range`."""
def shared_scalar(dtype: _t.Any="float32", scope: _t.Any="shared") -> _t.Any:
    """Allocates a mutable scalar that the threads of a GPU block share."""
def shift_left(a: _t.Any, b: _t.Any, dtype: _t.Any=None) -> _t.Any:
    """`a << b`."""
def shift_right(a: _t.Any, b: _t.Any, dtype: _t.Any=None) -> _t.Any:
    """`a >> b`."""
def sigmoid(x: _t.Any) -> _t.Any:
    """`1 / (1 + exp(-x))`."""
def simdgroup_load(d: _t.Any, index: _t.Any, ptr: _t.Any, stride: _t.Any, col: _t.Any=8, row: _t.Any=8, transpose_matrix: _t.Any=False) -> _t.Any:
    """Loads a SIMD-group matrix from memory."""
def simdgroup_multiply_accumulate(*args: _t.Any) -> _t.Any:
    """`D = A * B + C` on SIMD-group matrices."""
def simdgroup_store(d: _t.Any, index: _t.Any, ptr: _t.Any, stride: _t.Any, col: _t.Any=8, row: _t.Any=8, transpose_matrix: _t.Any=False) -> _t.Any:
    """Stores a SIMD-group matrix in memory."""
def sin(x: _t.Any) -> _t.Any:
    """The sine."""
def sinh(x: _t.Any) -> _t.Any:
    """The hyperbolic sine."""
def size_var(name: _t.Any="", dtype: _t.Any="int32") -> _t.Any:
    """A new variable that is known not to be negative."""
def smem(shape: _t.Any, dtype: _t.Any="float32", data: _t.Any=None, strides: _t.Any=None, elem_offset: _t.Any=None, scope: _t.Any="global", align: _t.Any=0, offset_factor: _t.Any=0, annotations: _t.Any=None) -> _t.Any:
    """Allocates a buffer that the threads of a GPU block share."""
def sqrt(x: _t.Any) -> _t.Any:
    """The square root."""
def start_profile_intrinsic(*args: _t.Any) -> _t.Any:
    """Starts a profiled stretch of code."""
def store(var: _t.Any, index: _t.Any, value: _t.Any, predicate: _t.Any=None) -> _t.Any:
    """Stores at a flat index from a pointer, as of 2021."""
def tan(x: _t.Any) -> _t.Any:
    """The tangent."""
def tanh(x: _t.Any) -> _t.Any:
    """The hyperbolic tangent."""
def target(target_config: _t.Any, host: _t.Any=None) -> _t.Any:
    """A target, from its name or a dict of its options."""
def thread_binding(start: _t.Any, stop: _t.Any=None, thread: _t.Any=None, annotations: _t.Any=None) -> _t.Any:
    """A loop whose iterations are GPU threads or blocks, such as `thread="threadIdx.x"`."""
def thread_id(extents: _t.Any=None) -> _t.Any:
    """The thread's index in its GPU block, one for each extent."""
def thread_return(*args: _t.Any) -> _t.Any:
    """Ends this GPU thread."""
def trunc(x: _t.Any) -> _t.Any:
    """`x` rounded towards zero."""
def truncdiv(a: _t.Any, b: _t.Any, dtype: _t.Any=None) -> _t.Any:
    """The quotient rounded towards zero, as in C."""
def truncmod(a: _t.Any, b: _t.Any, dtype: _t.Any=None) -> _t.Any:
    """The remainder with the sign of `a`, as in C."""
def tvm_access_ptr(ptype: _t.Any, data: _t.Any, offset: _t.Any, extent: _t.Any, rw_mask: _t.Any) -> _t.Any:
    """A pointer to `extent` elements from `offset` on. `rw_mask` is 1 to read, 2 to write
    and 3 for both."""
def tvm_bmma_sync(*args: _t.Any) -> _t.Any:
    """`D = A * B + C` on a tensor core's fragments of single bits."""
def tvm_call_cpacked(*args: _t.Any) -> _t.Any:
    """Calls a function of TVM's runtime, whose name is the first argument."""
def tvm_call_cpacked_lowered(*args: _t.Any) -> _t.Any:
    """Calls a function of TVM's runtime, with arguments that are already on its stack."""
def tvm_call_packed(*args: _t.Any) -> _t.Any:
    """Calls a function of TVM's runtime, whose name is the first argument."""
def tvm_call_packed_lowered(*args: _t.Any) -> _t.Any:
    """Calls a function of TVM's runtime, with arguments that are already on its stack."""
def tvm_check_return(*args: _t.Any) -> _t.Any:
    """Returns an error code unless a call gives the expected result."""
def tvm_fill_fragment(*args: _t.Any) -> _t.Any:
    """Fills a tensor core's fragment with a value."""
def tvm_global_barrier_kinit(*args: _t.Any) -> _t.Any:
    """Prepares a barrier among all the blocks of a kernel."""
def tvm_kernel_replace_point(*args: _t.Any) -> _t.Any:
    """Marks a place in a kernel that a later pass fills."""
def tvm_load_matrix_sync(*args: _t.Any) -> _t.Any:
    """Loads a tensor core's fragment from memory."""
def tvm_mma_sync(*args: _t.Any) -> _t.Any:
    """`D = A * B + C` on a tensor core's fragments."""
def tvm_stack_alloca(dtype_str: _t.Any, num: _t.Any) -> _t.Any:
    """Stack space for `num` values of a kind, such as `"shape"`."""
def tvm_stack_make_array(data: _t.Any, shape: _t.Any, strides: _t.Any, ndim: _t.Any, arr_dtype: _t.Any, elem_offset: _t.Any) -> _t.Any:
    """A `DLTensor` on the stack."""
def tvm_stack_make_shape(*args: _t.Any) -> _t.Any:
    """A shape on the stack."""
def tvm_storage_sync(storage_scope: _t.Any, is_load: _t.Any=False, num_blocks: _t.Any=-1) -> _t.Any:
    """A barrier. After it, each thread sees what the others wrote to memory of that
    scope."""
def tvm_store_matrix_sync(*args: _t.Any) -> _t.Any:
    """Stores a tensor core's fragment in memory."""
def tvm_struct_get(arr: _t.Any, index: _t.Any, field: _t.Any, dtype: _t.Any) -> _t.Any:
    """A field of one of the runtime's structures."""
def tvm_struct_set(arr: _t.Any, index: _t.Any, field: _t.Any, value: _t.Any) -> _t.Any:
    """Sets a field of one of the runtime's structures."""
def tvm_thread_allreduce(*args: _t.Any) -> _t.Any:
    """Reduces values across threads, and gives each thread the result."""
def tvm_thread_invariant(cond: _t.Any) -> _t.Any:
    """`cond`, which is promised to be the same in all threads."""
def tvm_throw_last_error(*args: _t.Any) -> _t.Any:
    """Ends the function with the runtime's last error."""
def tvm_tuple(*args: _t.Any) -> _t.Any:
    """Several values as one argument."""
def tvm_warp_activemask() -> _t.Any:
    """The mask of the warp's lanes that are running."""
def tvm_warp_shuffle(mask: _t.Any, value: _t.Any, offset: _t.Any, width: _t.Any, warp_size: _t.Any) -> _t.Any:
    """The `value` of the warp's lane number `offset`."""
def tvm_warp_shuffle_down(mask: _t.Any, value: _t.Any, offset: _t.Any, width: _t.Any, warp_size: _t.Any) -> _t.Any:
    """The `value` of the lane `offset` above this one."""
def tvm_warp_shuffle_up(mask: _t.Any, value: _t.Any, offset: _t.Any, width: _t.Any, warp_size: _t.Any) -> _t.Any:
    """The `value` of the lane `offset` below this one."""
def tvm_warp_shuffle_xor(mask: _t.Any, value: _t.Any, offset: _t.Any, width: _t.Any, warp_size: _t.Any) -> _t.Any:
    """The `value` of the lane whose number is this one's xor `offset`."""
def type_annotation(dtype: _t.Any) -> _t.Any:
    """A placeholder that carries only a dtype."""
u16: _Dtype
"""The type `uint16`. As a call, `expr` converted to it, or else a new variable."""
u32: _Dtype
"""The type `uint32`. As a call, `expr` converted to it, or else a new variable."""
u64: _Dtype
"""The type `uint64`. As a call, `expr` converted to it, or else a new variable."""
u8: _Dtype
"""The type `uint8`. As a call, `expr` converted to it, or else a new variable."""
uint16: _Dtype
"""The type `uint16`. As a call, `expr` converted to it, or else a new variable."""
uint16x16: _Dtype
"""The type `uint16x16`. As a call, `expr` converted to it, or else a new variable."""
uint16x2: _Dtype
"""The type `uint16x2`. As a call, `expr` converted to it, or else a new variable."""
uint16x32: _Dtype
"""The type `uint16x32`. As a call, `expr` converted to it, or else a new variable."""
uint16x4: _Dtype
"""The type `uint16x4`. As a call, `expr` converted to it, or else a new variable."""
uint16x64: _Dtype
"""The type `uint16x64`. As a call, `expr` converted to it, or else a new variable."""
uint16x8: _Dtype
"""The type `uint16x8`. As a call, `expr` converted to it, or else a new variable."""
uint32: _Dtype
"""The type `uint32`. As a call, `expr` converted to it, or else a new variable."""
uint32x16: _Dtype
"""The type `uint32x16`. As a call, `expr` converted to it, or else a new variable."""
uint32x2: _Dtype
"""The type `uint32x2`. As a call, `expr` converted to it, or else a new variable."""
uint32x32: _Dtype
"""The type `uint32x32`. As a call, `expr` converted to it, or else a new variable."""
uint32x4: _Dtype
"""The type `uint32x4`. As a call, `expr` converted to it, or else a new variable."""
uint32x64: _Dtype
"""The type `uint32x64`. As a call, `expr` converted to it, or else a new variable."""
uint32x8: _Dtype
"""The type `uint32x8`. As a call, `expr` converted to it, or else a new variable."""
uint64: _Dtype
"""The type `uint64`. As a call, `expr` converted to it, or else a new variable."""
uint64x16: _Dtype
"""The type `uint64x16`. As a call, `expr` converted to it, or else a new variable."""
uint64x2: _Dtype
"""The type `uint64x2`. As a call, `expr` converted to it, or else a new variable."""
uint64x32: _Dtype
"""The type `uint64x32`. As a call, `expr` converted to it, or else a new variable."""
uint64x4: _Dtype
"""The type `uint64x4`. As a call, `expr` converted to it, or else a new variable."""
uint64x64: _Dtype
"""The type `uint64x64`. As a call, `expr` converted to it, or else a new variable."""
uint64x8: _Dtype
"""The type `uint64x8`. As a call, `expr` converted to it, or else a new variable."""
uint8: _Dtype
"""The type `uint8`. As a call, `expr` converted to it, or else a new variable."""
uint8x16: _Dtype
"""The type `uint8x16`. As a call, `expr` converted to it, or else a new variable."""
uint8x2: _Dtype
"""The type `uint8x2`. As a call, `expr` converted to it, or else a new variable."""
uint8x32: _Dtype
"""The type `uint8x32`. As a call, `expr` converted to it, or else a new variable."""
uint8x4: _Dtype
"""The type `uint8x4`. As a call, `expr` converted to it, or else a new variable."""
uint8x64: _Dtype
"""The type `uint8x64`. As a call, `expr` converted to it, or else a new variable."""
uint8x8: _Dtype
"""The type `uint8x8`. As a call, `expr` converted to it, or else a new variable."""
def undef() -> _t.Any:
    """A value that is not defined."""
def unroll(start: _t.Any, stop: _t.Any=None, annotations: _t.Any=None, *, step: _t.Any=None) -> _t.Any:
    """A loop whose body the compiler repeats for each iteration."""
def var(dtype: _t.Any="int32", name: _t.Any="") -> _t.Any:
    """A new scalar variable."""
def vectorcombine(dtype: _t.Any, vec1: _t.Any, vec2: _t.Any) -> _t.Any:
    """Two vectors laid end to end."""
def vectorhigh(dtype: _t.Any, vec: _t.Any) -> _t.Any:
    """The upper half of a vector."""
def vectorized(start: _t.Any, stop: _t.Any=None, annotations: _t.Any=None, *, step: _t.Any=None) -> _t.Any:
    """A loop whose iterations become the lanes of vectors."""
def vectorlow(dtype: _t.Any, vec: _t.Any) -> _t.Any:
    """The lower half of a vector."""
void: _Dtype
"""The type `void`. As a call, `expr` converted to it, or else a new variable."""
def vscale() -> _t.Any:
    """The processor's factor for the lanes of a scalable vector."""
def warp_id(extents: _t.Any=None) -> _t.Any:
    """The warp's index in its GPU block."""
def where(predicate: _t.Any) -> _t.Any:
    """The block runs only where `predicate` holds."""
def writes(*regions: _t.Any) -> _t.Any:
    """The regions that the block writes. They are inferred if this is left out."""
