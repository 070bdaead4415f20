"""The type of any value of Relax. It is exactly TVM's, or None where we do not know that."""

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import counted, error
from tvmscript_lite.ir import relax as rx
from tvmscript_lite.relax import sizes, types
from tvmscript_lite.relax.rules import RULES, Operands, UnknownError
from tvmscript_lite.relax.table import OPERATORS

# The rules that hold for a call which states types. `emit_with_ty` lets any call do that.
_STATING_FAMILIES = ("kernel", "stated", "packed", "allocate")


def infer(value: rx.Expr) -> rx.Type | None:
    """The type of a value. It is an error if its operands certainly cannot fit."""
    match value:
        case rx.Call() if value.op in OPERATORS and len(value.args) in OPERATORS[value.op].arities:
            family = OPERATORS[value.op].family
            if family not in RULES or (value.types and family not in _STATING_FAMILIES):
                return None
            found = [infer(each) for each in value.args]
            try:
                return RULES[family](Operands(value, found))
            except UnknownError:
                return None
        case rx.Tuple(fields):
            return types.tuple_of([infer(each) for each in fields])
        case rx.TupleItem():
            return _item(infer(value.value), value.index)
        case rx.FunctionCall(callee, args):
            return _result(infer(callee), [infer(each) for each in args])
    return types.type_of(value)


def _item(whole: rx.Type | None, index: int) -> rx.Type | None:
    if whole is None or type(whole) is rx.AnyType:
        return None
    if type(whole) is not rx.TupleType:
        raise error(f"only a tuple has items, and this is {types.described(whole)}", code="shape")
    if not 0 <= index < len(whole.fields):
        message = f"a tuple of {counted(len(whole.fields), 'item')} has no item {index}"
        raise error(message, code="shape")
    return whole.fields[index]


def _result(callee: rx.Type | None, args: list[rx.Type | None]) -> rx.Type | None:
    """A function's result, in terms of the sizes of the arguments."""
    if type(callee) is not rx.CallableType:
        return None
    if callee.params is None:
        return rx.ANY if callee.rule else callee.result
    if len(args) != len(callee.params):
        message = f"the function takes {counted(len(callee.params), 'argument')}, not {len(args)}"
        raise error(message, code="shape")
    values: dict[ir.Symbol, ir.Expr] = {}
    for param, arg in zip(callee.params, args, strict=True):
        for stated, actual in types.size_pairs(param, arg):
            if type(stated) is ir.Var:
                values.setdefault(stated, actual)
    for place, (param, arg) in enumerate(zip(callee.params, args, strict=True), 1):
        wanted = _with_sizes(param, values)
        if arg and types.contradicts(wanted, arg):
            message = f"argument {place} must be {types.described(wanted)}"
            dtypes = {getattr(each, "dtype", None) for each in (wanted, arg)} - {None}
            code = "dtype" if len(dtypes) > 1 else "shape"
            raise error(f"{message}, not {types.described(arg)}", code=code)
    result = _with_sizes(callee.result, values)
    # What an unknown argument, or a variable that holds a shape, gives the result is unknown.
    is_open = None in args or any(ir.find(args, rx.Var)) or any(ir.find(callee.params, rx.Var))
    is_open = is_open or any(type(each) is rx.PrimType for each in callee.params)
    is_whole = ir.identical(types.erased(callee.result, values), callee.result)
    return result if is_whole or not is_open else None


def _with_sizes(type_: rx.Type, values: dict[ir.Symbol, ir.Expr]) -> rx.Type:
    """A type with values for its size variables, and without the shapes that have others."""
    type_ = types.erased(type_, values)
    if isinstance(type_, rx.TupleType):
        return rx.TupleType(tuple([_with_sizes(each, values) for each in type_.fields]))
    if isinstance(type_, rx.TensorType | rx.ShapeType) and type(type_.shape) is tuple:
        pairs = [(each, ir.substitute(each, values)) for each in type_.shape]
        shape = [old if new is old else sizes.simplified(new) for old, new in pairs]
        return type_.replace(shape=tuple(shape))
    return type_
