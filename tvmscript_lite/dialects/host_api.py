"""What porting TVM's Python API needs to know, beyond the table of moves."""

import re
from typing import NamedTuple

from tvmscript_lite.dialects.tables import NEWEST, OLDEST

# What took the place of names that have no successor, by a pattern for the end of their paths.
ADVICE = {
    r"\.relay": "Relax (`tvm.relax`) took its place",
    r"\.(autotvm|auto_scheduler)": "MetaSchedule (`meta_schedule`) took its place",
    r"\.(graph_executor|graph_runtime|debugger)": "run a Relax module with `relax.VirtualMachine`",
    r"\.(create_schedule|te\.(Schedule|Stage|schedule))": (
        "give `te.create_prim_func(...)` to a TensorIR `Schedule` instead"
    ),
    r"\.lower": "`te.create_prim_func(...)` gives the function, and `tvm.compile` lowers it",
    r"\.decl_tensor_intrin": "register a `TensorIntrin`, and use `Schedule.tensorize`",
    r"\.(hybrid|tirx?\.ir_builder)": "write TVMScript, or use `tvm.script.ir_builder`",
    r"\.target\.(target\.)?[a-z_0-9]+": 'write `Target("cuda")`, a tag, or a dict with a "kind"',
    r"\.Target\.\w+": 'a target\'s options are in its `attrs`, as in `target.attrs["arch"]`',
    r"\.(requires_\w+|uses_gpu)": "use `pytest.mark.skipif` with a test from `tvm.testing.env`",
    r"\.(parametrize_targets|parameters)": "use `pytest.mark.parametrize`",
    r"\.CompareBeforeAfter": "apply the pass, and call `tvm.ir.assert_structural_equal`",
    r"\.(Allocate|AllocateConst)": "`AllocBuffer` is a statement of its own, with no body",
    r"\.LetStmt": "`Bind` is a statement of its own, with no body",
    r"\.PrimStructInfo\.value=": "a scalar's type no longer holds its value",
    r"\.generic": "use Python's operators, or `topi.cast`",
    r"\.Module\.entry_func": 'look the function up by its name, as in `module["main"]`',
    r"\.(stmt_functor|PyStmtExpr\w+|functor)": (
        "use `tvm_ffi.structural_walk` to visit, and `tvm_ffi.structural_map` to rewrite"
    ),
    r"\.ProducerLoad": "`tvm.ir.TensorLoad` took its place",
    r"\.tir_vars=": "pass these values among the arguments",
    r"\.buffer_map=": "a buffer is a parameter itself now",
    r"\.checked_type": "use `.ty`, or `.struct_info` before 0.26",
}


class Field(NamedTuple):
    """A field that only some `versions` have.

    On the classes that match `owner`, `successor` is written in its place. On those that match
    `suspect`, it gets the `advice`; if its name `is_telling`, also on a value of unknown class.
    """

    versions: range
    owner: str = ""
    successor: str = ""
    suspect: str = ""
    advice: str = ""
    is_telling: bool = False


_SCALAR = (
    r"tvm\.(tirx?|ir)\.(expr\.)?((Int|Float)Imm|Cast|Add|Sub|Mul|(Floor)?(Div|Mod)|Min|Max|Select)"
    r"|tvm\.tirx?\.(expr\.)?(Size)?Var"
)
_ACCESS = r"tvm\.(tirx?|ir)\.((expr|stmt)\.)?(Buffer|Tensor)(Load|Region)"
_ANY_VARIABLE = "tvm.Var"  # Of TensorIR or of Relax.
_MODULE = r"tvm(_ffi|\.runtime)(\.module)?\.Module"
_SINCE_FFI = range(22, NEWEST + 1)
_TARGET_OPTIONS = {
    **{name: f'.get("{name}", "")' for name in ("arch", "mcpu")},
    **{name: f'.get("{name}", [])' for name in ("mattr", "libs")},
    **{name: f'.get("{name}", 0)' for name in ("max_function_args", "l2_cache_size_bytes")},
    **{
        name: f'["{name}"]'
        for name in ("max_num_threads", "thread_warp_size", "max_shared_memory_per_block")
    },
}
# What the table of moves cannot see: fields that C++ defines, and successors that are not names.
CHANGED_FIELDS = {
    "vid": Field(range(OLDEST, 26), suspect=".*", advice="a variable is its own identity now"),
    "buffer_map": Field(range(OLDEST, 26), suspect=".*", advice="a buffer is a parameter now"),
    "buffer": Field(range(OLDEST, 27), _ACCESS, "source"),
    "source": Field(range(27, NEWEST + 1), _ACCESS, "buffer"),
    "name_hint": Field(range(OLDEST, 26), _ANY_VARIABLE, "name"),
    "predicate": Field(
        range(OLDEST, 27),
        suspect=rf"{_ACCESS}|.*\.BufferStore",
        advice="a masked access is a call of `masked_load` or `masked_store` now",
    ),
    "axis_separators": Field(range(OLDEST, 26), suspect=".*", advice="TVM 0.26 removed it"),
    **dict.fromkeys(
        ["type_annotation", "struct_info_"],
        Field(range(OLDEST, 26), suspect=".*", advice="the type is `.ty` now, and never `None`"),
    ),
    "ty": Field(
        range(26, NEWEST + 1),
        suspect=".*",
        advice="it is `.struct_info` there, or `.dtype` of a scalar",
    ),
    "dtype": Field(
        range(OLDEST, 26),
        _SCALAR,
        "ty.dtype",
        r"tvm\.(tirx?|ir)\.(expr\.)?(Prim)?Expr",
        "a scalar expression has it as `.ty.dtype`, and a number in `attrs` is Python's own",
    ),
    "device_id": Field(range(OLDEST, 22), r".*\.Device", "index"),
    "device_type": Field(range(OLDEST, 22), r".*\.Device", "dlpack_device_type()"),
    "index": Field(_SINCE_FFI, r".*\.Device", "device_id"),
    "dlpack_device_type": Field(
        _SINCE_FFI, suspect=".*", advice="it is the field `.device_type` there", is_telling=True
    ),
    "inspect_source": Field(
        _SINCE_FFI, _MODULE, "get_source", ".*", "it is `get_source` there", is_telling=True
    ),
    "write_to_file": Field(_SINCE_FFI, _MODULE, "save", r"\*", "a module has `save` there"),
    "imports": Field(
        _SINCE_FFI, _MODULE, "imported_modules", r"\*", "a module has `imported_modules` there"
    ),
    "kind": Field(_SINCE_FFI, _MODULE, "type_key"),
    "checked_type": Field(
        range(OLDEST, 21), suspect=".*", advice="use `.ty`, or `.struct_info` before 0.26"
    ),
    "to_dlpack": Field(
        range(OLDEST, 22), suspect=".*", advice="give the tensor itself to `from_dlpack`"
    ),
    **{
        name: Field(range(OLDEST, 24), r".*\.Target", f"attrs{lookup}")
        for name, lookup in _TARGET_OPTIONS.items()
    },
}
# What a Relax tensor gave as a call that reads it at run time, and the versions that did.
TENSOR_FIELDS = {"dtype", "ndim", "shape", "strides", "byte_offset", "elem_offset"}
READ_AT_RUN_TIME = range(OLDEST, 26)
# The keys of operators' attributes: the old one, the new one, and the release that renamed it.
OPERATOR_KEYS = [("FInferStructInfo", "FInferType", 26)]
# The versions that have `tvm.testing.parameters`.
JOINT_FIXTURES = range(OLDEST, 26)
# The methods that took a variable's `.vid`, and now take the variable.
TAKE_VARIABLES = {"set_var_remap", "get_var_remap"}
# The versions in which a scalar of Relax has a wrapper, so that its number is `.value.value`.
WRAPPED_SCALARS = range(OLDEST, 26)
# The versions in which a call of an LLVM intrinsic starts with the number of its arguments.
COUNTED_LLVM_ARGUMENTS = range(OLDEST, 22)
# The versions in which `tvm.device` takes a target, and the devices that have other names.
TARGETS_AS_DEVICES = range(OLDEST, 26)
DEVICES = {"llvm": "cpu", "c": "cpu", "stackvm": "cpu", "nvptx": "cuda", "cl": "opencl"}

# Modules that old releases loaded on the side, and that need an import of their own.
NOT_LOADED = re.compile(r"tvm\.(testing|rpc|topi|(contrib|support)\.(?=[a-z]\w*\.)\w+)\b")

# Their successors lose the promise that a value is not negative.
SIZE_VARIABLES = {"SizeVar", "size_var"}
# Classes whose successors can only stand in for a call of them.
ONLY_CALLED = {
    "PrimValue": "a scalar needs no wrapper now; `tvm.ir.is_prim_expr` tests for one",
    "Constant": "its class is `tvm.ir.GenericConst`, whose `.value` was `.data`",
    "DataTypeImm": "its class is `tvm.ir.GenericConst`, as for a tensor",
    "SizeVar": "every `Var` would pass for one; size variables are gone",
}
# Classes that merged into a wider one, and what tests for them since.
PREDICATES = {"PrimExpr": "tvm.ir.is_prim_expr", "PrimValue": "tvm.ir.is_prim_expr"}

# Classes whose names stay, but only as functions: the release that did it, and the class since.
ONLY_CONSTRUCTORS = {
    "BufferLoad": (27, "tvm.ir.TensorLoad"),
    "BufferRegion": (27, "tvm.ir.TensorRegion"),
}
# Classes whose names stay, but for a wider class: the release that did it, and the test since.
WIDENED = {"Buffer": (26, "tvm.tirx.is_buffer_var")}

# Names after `T.` that came to mean something else, and those that no renaming can port.
REUSED_AFTER_T = {"alloc_buffer"}
RESHAPED_AFTER_T = {
    "allocate": "`T.alloc_buffer` gives a buffer, and needs no `with`",
    "LetStmt": "`T.bind` needs no `with`",
    "bind": "it is `with T.LetStmt(...)` there",
}

# The classes of some functions' results.
RESULT_CLASSES = {
    **dict.fromkeys(["tvm.build", "tvm.runtime.load_module"], "tvm.runtime.Module"),
    **dict.fromkeys(["tvm.nd.array", "tvm.nd.empty"], "tvm.nd.NDArray"),
    **dict.fromkeys(["tvm.te.var", "tvm.te.size_var"], "tvm.tirx.Var"),
    **dict.fromkeys(["tvm.tir.const", "tvm.tirx.const"], "tvm.tirx.IntImm"),
    **{f"tvm.target.Target.{name}": "tvm.target.Target" for name in ("current", "from_device")},
    **{
        f"tvm.{module}{name}": "tvm.runtime.Device"
        for module in ("", "runtime.")
        for name in ("device", "cpu", "cuda", "gpu", "rocm", "metal", "vulkan", "opencl")
    },
}
# The classes of the fields and results that have these names, on any of TVM's objects.
MEMBER_CLASSES = {
    "device": "tvm.runtime.Device",
    "loop_var": "tvm.tirx.Var",
    "var": _ANY_VARIABLE,
    **dict.fromkeys(["emit", "emit_te", "emit_output"], "tvm.relax.Var"),
}
# The classes of the items in the fields that have these names.
ITEM_CLASSES = {
    "params": _ANY_VARIABLE,
    **dict.fromkeys(["imports", "imported_modules"], "tvm.runtime.Module"),
    **dict.fromkeys(["reads", "writes"], "tvm.tirx.BufferRegion"),
}
# The fields that are lists of scalar expressions.
SCALAR_LISTS = {"shape", "values", "strides", "indices"}
# The fields that a user's subclass has from one of TVM's classes.
INHERITED_FIELDS = {"builder_"}
# Methods that show their owner to be a schedule or a block builder, as no other class has them.
TELLING_METHODS = {
    *("get_loops", "get_child_blocks", "compute_at", "reverse_compute_at", "compute_inline"),
    *("cache_read", "cache_write", "decompose_reduction", "emit_te", "call_te", "emit_func_output"),
}
TARGET_KINDS = (
    "llvm",
    "c",
    "cuda",
    "nvptx",
    "rocm",
    "metal",
    "vulkan",
    "opencl",
    "webgpu",
    "hexagon",
)
# The functions whose positional arguments may be targets, and that take a dict for one.
TAKE_TARGETS = {
    *("Target", "build", "compile", "target", "with_host", "VDevice", "extract_tasks"),
    *("tune_tir", "tune_relax", "compile_tir", "compile_relax"),
}
# The functions of `nn` that call a kernel with its inputs, and allocate its outputs.
TAKE_KERNELS = {"tensor_ir_op"}
