"""The type of any value of Relax. It is TVM's, or None where we do not know that."""

from tvmscript_lite.ir import relax as rx
from tvmscript_lite.relax import types
from tvmscript_lite.relax.table import OPERATORS


def infer(value: rx.Expr) -> rx.Type | None:
    """The type of a value. It is an error if the operands of a call certainly cannot fit."""
    match value:
        case rx.TupleItem():
            whole = infer(value.value)
            if type(whole) is rx.TupleType and 0 <= value.index < len(whole.fields):
                return whole.fields[value.index]
            return None
        case rx.Call() if value.op in OPERATORS:
            family = OPERATORS[value.op].family
            if family in ("kernel", "stated", "packed"):
                if not value.types:
                    return rx.VOID if value.op == "call_builtin_with_ctx" else rx.ANY
                return value.types[0] if len(value.types) == 1 else rx.TupleType(value.types)
            return {"effect": rx.VOID, "object": rx.ANY}.get(family)
    return types.type_of(value)
