"""Counts the operations in a stored value, by the names of their columns."""

from collections import Counter

from tvmscript_lite import ir
from tvmscript_lite.analysis.features.options import Convention
from tvmscript_lite.analysis.stages import operations
from tvmscript_lite.ir import intrinsics, ops

_COLUMNS = {
    **dict.fromkeys(["Add", "Sub"], "addsub"),
    "Mul": "mul",
    **dict.fromkeys(ops.DIVISIONS, "divmod"),
    **dict.fromkeys([*ops.COMPARISONS, "Min", "Max"], "cmp"),
}
_PURE_CALLS = frozenset(intrinsics.MATH).union(
    [
        "if_then_else",
        "likely",
        "reinterpret",
        "call_pure_extern",
        "call_llvm_pure_intrin",
        "dp4a",
        "vscale",
        "vectorlow",
        "vectorhigh",
        "vectorcombine",
        "get_active_lane_mask",
        "isnullptr",
    ]
)


def count_operations(value: ir.Expr, rules: Convention) -> Counter[str]:
    """For one execution. The indices of loads count, casts do not, and bit operators are calls."""
    counts: Counter[str] = Counter()

    def kind(dtype: ir.DType) -> str:
        return "float" if dtype.kind in rules.float_kinds else "int"

    for node in operations([value]):
        match node:
            case ir.Binary(op, a) if op in _COLUMNS:
                dtype = a.dtype if rules.counts_by_operand else node.dtype.element
                counts[f"{kind(dtype)}_{_COLUMNS[op]}"] += dtype.lanes
            case ir.Binary("And" | "Or") | ir.Unary("Not"):
                counts["bool_op"] += 1
            case ir.Binary() | ir.Unary():
                counts["int_mathfunc"] += 1
            case ir.Select():
                counts["select_op"] += 1
            case ir.Call(op) if op in _PURE_CALLS:
                counts[f"{kind(node.dtype)}_mathfunc"] += 1
            case ir.Call() | ir.FunctionCall() if node.dtype.kind != "handle":
                counts[f"{kind(node.dtype)}_otherfunc"] += 1
    return counts
