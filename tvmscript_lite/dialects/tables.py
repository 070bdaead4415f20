"""The differences between TVM versions, as data.

A version is its minor number: 19 is TVM 0.19. The spelling of mid-2021, which was never released,
counts as 7.
"""

from enum import Enum

OLDEST, NEWEST = 7, 27
OLDEST_PRINTED, DEFAULT_FOR_OLDER = 12, 19


class Trait(Enum):
    """A feature or behaviour of TVM, with the first and the last version that has it."""

    # Same spelling, other meaning
    MUTABLE_SCALARS = 25, NEWEST, "`x = e` makes a mutable scalar, not an immutable let"
    NATIVE_FUNCTIONS = 25, NEWEST, "a function with blocks says `s_tir=True`"
    INTEGER_SLASH = OLDEST, 11, "`/` on integers is a truncating division"
    LITERAL_NODES = OLDEST, 10, "`7 / 2` is 3, since arithmetic on literals is not Python's"
    STATED_RESULT_TYPES = OLDEST, 11, "intrinsics state their result with `dtype=`"
    TIRX_KEYS = 24, NEWEST, "attribute keys start with `tirx.`, not `tir.`"
    WIDE_ALIGNMENT = OLDEST, 9, "buffers are aligned to 128 bytes by default"
    FLOAT_POINTERS = OLDEST, 8, "indexing a pointer loads a float32, whatever it points at"
    SILENT_REBINDING = OLDEST, 10, "a name may be bound again in its own scope"
    LAX_FORMS = OLDEST, 24, "some forms may load that later versions are known to refuse"
    WRAPPED_ATTRIBUTES = OLDEST, 23, "numbers and bools in attributes become IR constants"

    # Signatures and declarations
    ANY_BUFFER_IN_SIGNATURE = 26, NEWEST, "a `T.Buffer` annotation may have a symbolic shape"
    TYPE_VARIABLES = 27, NEWEST, "int64 sizes are declared with `TypeVar`"
    PRIVATE_FUNCTIONS = 14, NEWEST, "`private=True`"
    OPTIONAL_CHECKS = 16, NEWEST, "`check_well_formed=False`"
    CALL_SPELLINGS = 12, NEWEST, "`T.Buffer(...)`, `T.int32()`, `T.Cast` and bare calls"
    CHECKED_NATIVE_SCOPES = 27, NEWEST, "a function without `s_tir=True` has no free variables"
    ANNOTATED_BUFFERS = OLDEST, 10, "a buffer's declaration may have an annotation"
    SIZE_VARIABLES = OLDEST, 25, "`is_size_var=True`"
    POINTER_TYPE_OBJECTS = 26, NEWEST, "a pointer type as an argument is `T.handle().ty`"

    # Buffers
    BUFFER_ALLOCATIONS = 24, NEWEST, "an allocation gives a buffer, not a pointer"
    BUFFER_SHORTHANDS = 25, NEWEST, "`T.alloc_local`, `T.alloc_shared` and `A.view`"
    AXIS_SEPARATORS = 9, 25, "`axis_separators`"
    BUFFER_TYPES = OLDEST, 25, '`buffer_type="auto"`'
    REALIZE = OLDEST, 23, "`T.realize`"
    CONSTANT_ALLOCATIONS = 9, 23, "`T.allocate_const`"
    CONDITIONAL_ALLOCATIONS = OLDEST, 23, "an allocation with a condition"
    POINTER_SUBSCRIPTS = OLDEST, 11, "a pointer may be indexed, as in `A.data[i]`"
    SLICE_LOADS = 9, 26, "a slice as a value is a vector load"
    SLICE_OPERANDS = 9, 24, "such a slice may be any operand, or the value of a let"
    PREDICATED_ACCESS = 17, 26, "`A.vload` and `A.vstore` take a predicate"
    MASKED_CALLS = 27, NEWEST, "`T.masked_load` and `T.masked_store`"

    # Loops and statements
    LISTED_AXES = OLDEST, 7, "a block lists its axes: `tir.block([m, n]) as [i, j]`"
    SHORT_RANGE = 8, NEWEST, "`range` with one argument"
    SHORT_LOOPS = 9, NEWEST, "loops with one bound, and `T.reads` with several arguments"
    NESTED_DECLARATIONS = OLDEST, 11, "an axis or `T.func_attr` may be under an `if` or a loop"
    NESTED_BLOCK_PARTS = OLDEST, 24, "`T.reads` and its kind may be under a block's `if` or loop"
    LOOP_STEPS = 23, NEWEST, "a loop with a step"
    RETURN_STATEMENTS = 16, NEWEST, "`return`, in place of `T.ret`"
    MACROS = 14, NEWEST, "`T.macro`"
    JUMPS = 22, NEWEST, "`break` and `continue`"
    ERROR_KINDS = 24, NEWEST, "an assertion with a kind of error, or a message in parts"
    TRAILING_FRAMES = OLDEST, 24, "the last statement of any suite is printed without `with`"
    NUMERIC_ATTRIBUTES = 26, 26, "the value of a `T.attr` cannot be a pointer"
    TILES = 25, NEWEST, "tile and device constructs"
    KEYWORD_SHORTHANDS = 25, NEWEST, "`T.attr({...})` and `unroll=`"

    # Expressions
    BIT_OPERATORS = 27, NEWEST, "bit operators are printed as operators, not as calls"
    CHAINED_COMPARISONS = 22, NEWEST, "`a < b < c` is `a < b and b < c`"
    CONDITIONAL_EXPRESSIONS = 22, NEWEST, "`a if c else b` on a condition of the kernel"
    POINTER_LETS = OLDEST, 25, "a let expression that binds a pointer"
    SHORT_DTYPES = 25, NEWEST, "`T.f32`, `T.i64` and their kind"
    SYNC_FLAGS = 25, NEWEST, "`T.tvm_storage_sync` takes three arguments"
    SUFFIXED_FLOAT8 = 20, NEWEST, "`float8_e4m3fn`, formerly `e4m3_float8`"
    POINTED_FLOATS = 18, NEWEST, "whole floats are printed with `.0`"
    TARGET_OPTION_STRINGS = OLDEST, 23, 'targets such as `"llvm -mcpu=x"`'

    # Relax
    RELAX_TYPES = 26, NEWEST, "`out_ty`, `ty_args` and `R.Any`"
    PRIM_EXPRESSIONS = 26, NEWEST, "a size is a value of Relax, and `x = n * 2` binds a variable"
    PRIM_TYPE_VALUES = OLDEST, 25, "`R.Prim(value=...)`"
    STRING_TYPE = 27, NEWEST, "`I.StringType()`"
    EARLY_RELAX = OLDEST, 11, "the forms of 2022, such as `Tensor(...)` and `R.match_shape`"
    TRAILING_SIZES = OLDEST, 25, "`tir_vars`, which a kernel takes after its outputs"
    PAD_MODE_FIRST = 20, NEWEST, "`R.nn.pad` takes the mode before the value"
    PREFIXED_TYPE_KEYS = 21, NEWEST, "`ir.DictAttrs`, formerly `DictAttrs`"

    def __init__(self, first: int, last: int, description: str) -> None:
        self.versions = range(first, last + 1)
        self.description = description


# For each meaning, the name after `T.` from each version on; None where there is none. A meaning
# that is not listed has its own name in every version.
SPELLINGS: dict[str, dict[int, str | None]] = {
    "block": {OLDEST: "block", 24: "sblock"},
    "block_attr": {OLDEST: "block_attr", 24: "sblock_attr"},
    "block_buffer": {OLDEST: "alloc_buffer", 24: "sblock_alloc_buffer"},
    "allocate_buffer": {OLDEST: None, 24: "alloc_buffer"},
    "allocate": {OLDEST: "allocate", 24: None},
    "bind_axis": {OLDEST: "bind", 8: None},
    "bind": {OLDEST: None, 12: "LetStmt", 24: "bind"},
    "let_call": {OLDEST: "let", 25: None},
    "let_annotation": {OLDEST: None, 25: "let"},
    "ret": {OLDEST: "ret", 26: None},
    "Buffer": {OLDEST: "buffer_decl", 12: "Buffer"},
    "ptx_legacy.mma": {OLDEST: "ptx_mma", 25: "ptx.mma.legacy", 27: "ptx_legacy.mma"},
    "ptx_legacy.ldmatrix": {
        OLDEST: "ptx_ldmatrix",
        25: "ptx.ldmatrix_legacy",
        27: "ptx_legacy.ldmatrix",
    },
    "cuda.mma_store_legacy": {OLDEST: "mma_store", 25: "cuda.mma_store_legacy"},
    "cuda.mma_fill_legacy": {OLDEST: "mma_fill", 25: "cuda.mma_fill_legacy"},
    **{
        f"metal.{name}": {OLDEST: name, 25: f"metal.{name}"}
        for name in [
            "make_filled_simdgroup_matrix",
            "simdgroup_load",
            "simdgroup_store",
            "simdgroup_multiply_accumulate",
        ]
    },
    # These were replaced by instructions with other arguments.
    **{
        name: {OLDEST: name, 25: None}
        for name in [
            "ptx_mma_sp",
            "ptx_cp_async",
            "ptx_cp_async_bulk",
            "ptx_cp_async_barrier",
            "ptx_commit_group",
            "ptx_wait_group",
            "ptx_init_barrier_thread_count",
            "ptx_arrive_barrier",
            "ptx_arrive_barrier_expect_tx",
            "ptx_wait_barrier",
            "create_barriers",
        ]
    },
    "tvm_check_return": {OLDEST: "tvm_check_return", 21: None},
}

# Other names for a meaning, which are read and never printed.
SYNONYMS = {
    "axis.S": "axis.spatial",
    "axis.R": "axis.reduce",
    "abs": "fabs",
    "Bind": "bind",
    "boolean": "bool",
    "broadcast": "Broadcast",
    "buffer": "Buffer",
    "buffer_var": "handle",
    "match_buffer_region": "match_buffer",
    "power": "pow",
    "ptr": "handle",
    "Ptr": "handle",
    "ramp": "Ramp",
    "smem": "alloc_shared",
    **{
        f"tvm_{name}": name
        for name in ["call_packed", "call_cpacked", "call_packed_lowered", "call_cpacked_lowered"]
    },
    **{f"{kind[0]}{bits}": f"{kind}{bits}" for kind in ["int", "uint"] for bits in [8, 16, 32, 64]},
    "f16": "float16",
    "f32": "float32",
    "f64": "float64",
    "bf16": "bfloat16",
}

# Calls that we do not model, which as statements own the rest of their suite, like `T.attr`.
SUITE_CALLS = frozenset(["hint"])

# Attributes whose value TVM never looks at. It was a null pointer, and is now 0.
UNUSED_VALUE_KEYS = frozenset(["reduce_scope"])

# The attribute that gives a mutable scalar's buffer.
SCALAR_BUFFER = {OLDEST: "buffer", 27: "source"}

# The module that scripts import as `T`.
MODULE_NAMES = {OLDEST: "tir", 24: "tirx"}

# Before `Trait.SUFFIXED_FLOAT8`.
OLD_DTYPE_NAMES = {"float8_e4m3fn": "e4m3_float8", "float8_e5m2": "e5m2_float8"}

# The paths of TVM's Python helpers for kernels, such as barriers, schedulers and layouts.
HELPER_PATHS = r"tvm\.(backend|tirx\.(?!script\b)[a-z_]+)\."
