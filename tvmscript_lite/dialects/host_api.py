"""What porting TVM's Python API needs to know, beyond the table of moves."""

import re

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
    r"\.relax\.(expr\.)?Constant": "`relax.const` makes one; its class is `tvm.ir.GenericConst`",
    r"\.DataTypeImm": "pass the dtype itself",
    r"\.(stmt_functor|PyStmtExpr\w+|functor)": (
        "use `tvm_ffi.structural_walk` to visit, and `tvm_ffi.structural_map` to rewrite"
    ),
    r"\.(add|subtract|multiply|divide)": "use Python's operator",
    r"\.ProducerLoad": "`tvm.ir.TensorLoad` took its place",
    r"\.tir_vars=": "pass these values among the arguments",
    r"\.buffer_map=": "a buffer is a parameter itself now",
    r"\.Call\.dtype=": "give the result's type as `ret_ty=`",
    r"\.checked_type": "use `.ty`",
}
# Fields that TVM's C++ defines, which the table cannot see: the versions that have each.
CHANGED_MEMBERS = {
    "vid": (range(OLDEST, 26), "a variable is its own identity now: leave `.vid` out"),
    "buffer_map": (range(OLDEST, 26), "a buffer is a parameter itself now"),
    "ty": (range(26, NEWEST + 1), "it is `.struct_info` there, or `.dtype` of a scalar"),
}
# The versions in which a call of an LLVM intrinsic starts with the number of its arguments.
COUNTED_LLVM_ARGUMENTS = range(OLDEST, 22)

# Modules that old releases loaded on the side, and that need an import of their own.
NOT_LOADED = re.compile(r"tvm\.(testing|rpc|topi|(contrib|support)\.(?=[a-z]\w*\.)\w+)\b")

# Their successors lose the promise that a value is not negative.
SIZE_VARIABLES = {"SizeVar", "size_var"}
# Classes whose successors can only stand in for a call of them.
ONLY_CALLED = {
    "PrimValue": "a scalar needs no wrapper now; `tvm.ir.is_prim_expr` tests for one",
    "SizeVar": "every `Var` would pass for one; size variables are gone",
}
# Classes that merged into a wider one, and what tests for them since.
PREDICATES = {"PrimExpr": "tvm.ir.is_prim_expr", "PrimValue": "tvm.ir.is_prim_expr"}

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
    "tvm.target.Target.current": "tvm.target.Target",
}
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
