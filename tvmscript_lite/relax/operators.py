"""Making a call of an operator from a script's arguments, and the arguments to print for one."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import ScriptError, error, misspelt
from tvmscript_lite.dialects import Dialect, Trait
from tvmscript_lite.ir import ops
from tvmscript_lite.ir import relax as rx
from tvmscript_lite.relax import sizes, types
from tvmscript_lite.relax.inference import infer
from tvmscript_lite.relax.parameters import KINDS, UnfitError, leaf
from tvmscript_lite.relax.table import (
    OPERATORS,
    REQUIRED,
    SYNONYMS,
    TYPE_KEYWORDS,
    Operator,
    Parameter,
    spelling,
)

__all__ = ["OPERATORS", "Operator", "is_packed", "is_pure", "make_call", "written"]

_Arguments = dict[str, Any]

# What `emit_with_ty` takes. It is no operator, but makes a call of any.
_EMIT = Operator("emit_with_ty", "", "op: str, args: value, ty_args: types=()", True, 0)


def is_pure(call: rx.Call) -> bool:
    """Whether a call has no side effects. An operator without a row is taken to have none."""
    return call.op not in OPERATORS or OPERATORS[call.op].is_pure


def is_packed(call: rx.Call) -> bool:
    """Whether nothing is known of a call's result but the type that it states, if any."""
    return call.op in OPERATORS and OPERATORS[call.op].family == "packed"


def _row(name: str) -> Operator:
    """The row of an operator. One that we do not know takes anything."""
    signature = "*args: value, ty_args: types=(), **attrs: any"
    return OPERATORS.get(name) or Operator(name, "", signature, True, 0)


# ---- Reading


def make_call(
    name: str, args: Sequence[Any], keywords: Mapping[str, Any], dialect: Dialect
) -> rx.Expr:
    """What `R.name(*args, **keywords)` builds. Its operands may be calls that are not bound yet."""
    name = SYNONYMS.get(name, name)
    row = _EMIT if name == _EMIT.name else _row(name)
    args, keywords = list(args), dict(keywords)
    if name in _OTHER_FORMS:
        _OTHER_FORMS[name](args, keywords)
    bound = _bind(row, args, keywords, dialect)
    if "out_layout" in bound and not bound["out_layout"]:
        bound["out_layout"] = bound.get("layout", bound.get("data_layout"))
    made = _COMPLETIONS[name](bound, dialect) if name in _COMPLETIONS else None
    return made or _assembled(row, bound)


def _bind(row: Operator, args: list[Any], keywords: _Arguments, dialect: Dialect) -> _Arguments:
    """The value of each parameter, in the form that the IR holds."""
    name, parameters = f"`R.{row.name}`", row.parameters
    positional = [key for key, each in parameters.items() if each.is_positional]
    starred = {each.stars: key for key, each in parameters.items() if each.stars}
    given: _Arguments = dict(zip(positional, args, strict=False))
    if len(args) > len(positional) and "*" not in starred:
        raise error(f"{name} is given too many arguments", code="arguments")
    extra = {}
    for word, value in keywords.items():
        key = word
        if word in TYPE_KEYWORDS:
            key = next((each for each in parameters if each in TYPE_KEYWORDS), word)
        if key in given:
            raise error(f"{name} is given the argument `{word}` twice", code="arguments")
        if key in parameters and not parameters[key].stars:
            given[key] = value
        elif "**" in starred:
            extra[key] = KINDS["any"].read(value)
        elif word in TYPE_KEYWORDS and row.family == "allocate":
            continue  # TVM prints the type that the other arguments imply, and cannot read it.
        else:
            known = filter(None, [each.spelling(dialect) for each in parameters.values()])
            raise misspelt(f"{name} has no argument `{word}`", word, known, "arguments")

    bound: _Arguments = {}
    for key, each in parameters.items():
        if each.stars == "*":
            bound[key] = tuple([_read(row, each, value) for value in args[len(positional) :]])
        elif each.stars:
            bound[key] = extra
        elif (value := given.get(key, each.default_in(dialect))) is REQUIRED:
            message = f"{name} is missing its argument `{spelling(key, dialect)}`"
            raise error(message, code="arguments")
        elif value is None and (each.default is None or f"{row.name}:{key}" in _NULLABLE):
            bound[key] = None
        else:
            is_default = value is None and each.default is not REQUIRED
            bound[key] = _read(row, each, each.default if is_default else value)
    return bound


# The parameters for which None means something else than their default.
_NULLABLE = {"concat:axis", "stack:axis", "argsort:dtype", "topk:dtype", "meshgrid:indexing"}


def _read(row: Operator, parameter: Parameter, value: Any) -> Any:
    kind = KINDS[parameter.kind]
    try:
        return kind.read(value)
    except UnfitError:
        message = f"the argument `{parameter.name}` of `R.{row.name}` must be {kind.wanted}"
        raise error(message, code="arguments") from None


def _assembled(row: Operator, bound: _Arguments) -> rx.Call:
    args: list[rx.Expr] = []
    for each in row.operands:
        if (value := bound[each.name]) is not None:
            args += value if each.stars else [value]
    attrs, stated = {}, ()
    for each in row.keywords:
        value = bound[each.name]
        if each.place == "types":
            stated = value
        elif each.stars:
            attrs.update(value)
        elif not each.is_removed or value not in (None, ()):
            attrs[each.name] = value
    return rx.Call(row.name, tuple(args), ir.Attrs.of(attrs), stated)


def _type_of(operand: rx.Expr) -> rx.Type | None:
    try:
        return infer(operand)
    except ScriptError:
        return None  # It is reported where the operand is bound.


# Each of these rewrites an earlier form of a call, or one that TVM prints and cannot read.


def _kernel_of_2022(args: list[Any], keywords: _Arguments) -> None:
    """`call_tir(f, args, shape, dtype)`, with a tuple of each for several outputs."""
    if "dtype" in keywords:
        dtype = keywords.pop("dtype")
    elif len(args) > 3 and all(isinstance(each, str) for each in _items(args[3]) or [None]):
        dtype = args.pop(3)
    else:
        return
    shape = args.pop(2) if len(args) > 2 else keywords.pop("shape", None)
    items = _items(shape)
    is_several = items and all(isinstance(each, tuple | list | rx.Shape) for each in items)
    shapes = items if is_several and type(shape) is not rx.Shape else [shape]
    dtypes = _items(dtype) if isinstance(dtype, tuple | list) else [dtype] * len(shapes)
    try:
        pairs = zip(shapes, dtypes, strict=True)
        outputs = [_tensor(KINDS["shape"].read(a), KINDS["dtype"].read(b)) for a, b in pairs]
    except (UnfitError, ValueError):
        message = "`R.call_tir` needs a shape and a dtype for each output"
        raise error(message, code="arguments") from None
    keywords["out_ty"] = outputs


def _tensor(shape: rx.Expr, dtype: str | None) -> rx.TensorType:
    return sizes.shaped_by(shape, _type_of(shape), ir.dtype(dtype) if dtype else None)


def _items(value: Any) -> list[Any]:
    return list(value) if isinstance(value, tuple | list) else [value]


def _listed_assertion(args: list[Any], keywords: _Arguments) -> None:
    """`assert_op(condition, format_args, format)`, as opposed to the printed form."""
    if len(args) == 3 and "format" not in keywords:
        keywords["format"] = args.pop()
    if len(args) == 2 or "format_args" in keywords:
        values = keywords.pop("format_args") if "format_args" in keywords else args.pop()
        args += [] if values is None else _items(values)


def _printed_python_call(args: list[Any], keywords: _Arguments) -> None:
    if len(args) == 2 and keywords.keys() & {"ty_args", "sinfo_args"}:
        args[1:] = _items(args[1])


def _padding_operand(args: list[Any], keywords: _Arguments) -> None:
    """Up to 0.19 the value came before the mode, and was printed before the widths."""
    place = 1 if "pad_width" in keywords else 2
    if len(args) > place and not isinstance(args[place], str):
        keywords["pad_value"] = args.pop(place)


_OTHER_FORMS: dict[str, Callable[[list[Any], _Arguments], None]] = {
    "call_tir": _kernel_of_2022,
    "assert_op": _listed_assertion,
    "call_py_func": _printed_python_call,
    "nn.pad": _padding_operand,
    "grad.take_backward": lambda _, keywords: keywords.pop("mode", None),
}

# Each of these fills in the arguments that follow from others, or makes another call instead.


def _emit(bound: _Arguments, _: Dialect) -> rx.Expr:
    args = bound["args"].fields if type(bound["args"]) is rx.Tuple else (bound["args"],)
    return rx.Call(bound["op"].removeprefix("relax."), args, types=bound["ty_args"])


def _call_tir(bound: _Arguments, _: Dialect) -> rx.Expr | None:
    if type(bound["gvar"]) is not rx.ExternFunc or bound["tir_vars"]:
        return None
    return rx.Call("call_dps_packed", (bound["gvar"], bound["args"]), types=bound["out_ty"])


def _call_with_gradient(bound: _Arguments, _: Dialect) -> None:
    bound["te_grad_kwargs"] = bound["te_grad_kwargs"] or None


def _call_packed(bound: _Arguments, _: Dialect) -> None:
    if bound["attrs"].get("attrs_type_key") in ("DictAttrs", "ir.DictAttrs"):
        del bound["attrs"]["attrs_type_key"]


def _linear(bound: _Arguments, dialect: Dialect) -> rx.Expr:
    weight = make_call("permute_dims", [bound["weight"]], {}, dialect)
    product = make_call("matmul", [bound["data"], weight, bound["out_dtype"]], {}, dialect)
    return product if bound["bias"] is None else rx.Call("add", (product, bound["bias"]))


def _attention(bound: _Arguments, _: Dialect) -> rx.Expr:
    name = "nn.attention" if bound["bias"] is None else "nn.attention_bias"
    return _assembled(OPERATORS[name], bound)


def _ragged_attention(bound: _Arguments, _: Dialect) -> None:
    for name in "seqstart", "max_seqlen":
        bound[f"{name}_k"] = bound[f"{name}_k"] or bound[f"{name}_q"]


def _arange(bound: _Arguments, _: Dialect) -> None:
    if bound["end"] is None:
        bound["start"], bound["end"] = leaf(0), bound["start"]
    if bound["dtype"] is None:
        found = [_type_of(bound[name]) for name in ("start", "end", "step")]
        is_whole = all(type(each) is rx.PrimType and each.dtype.kind == "int" for each in found)
        bound["dtype"] = "int64" if is_whole else "float32"


def _eye(bound: _Arguments, _: Dialect) -> None:
    bound["m"] = bound["m"] or bound["n"]


def _reshape(bound: _Arguments, _: Dialect) -> None:
    """Replace 0 and -1, unless TVM might write the size that they stand for in another form."""
    shape = bound["shape"]
    if type(shape) is not rx.Shape or not {0, -1} & set(map(ops.int_value, shape.sizes)):
        return
    if (old := types.sizes_of(_type_of(bound["x"]))) is not None:
        new = sizes.reshaped(old, shape.sizes)
        pairs = zip(shape.sizes, new, strict=True)
        if all(ops.int_value(a) != -1 or sizes.has_one_form(b) for a, b in pairs):
            bound["shape"] = rx.Shape(new)


def _layout_transform(bound: _Arguments, _: Dialect) -> None:
    value, dtype = bound["pad_value"], getattr(_type_of(bound["x"]), "dtype", None)
    if isinstance(value, int | float) and dtype:
        is_fit = dtype.is_float or (dtype.is_integer and isinstance(value, int))
        bound["pad_value"] = ops.const(value, dtype if is_fit else None)


def _view(bound: _Arguments, dialect: Dialect) -> None:
    if bound["dtype"] is None and dialect.has(Trait.RELAX_TYPES):
        bound["dtype"] = rx.Call("null_value", ())
    bound.update({name: rx.Tuple() for name, value in bound.items() if value is None})


_COMPLETIONS: dict[str, Callable[[_Arguments, Dialect], rx.Expr | None]] = {
    "emit_with_ty": _emit,
    "call_tir": _call_tir,
    "call_tir_with_grad": _call_with_gradient,
    "call_packed": _call_packed,
    "linear": _linear,
    "nn.relu6": lambda bound, _: rx.Call("clip", (bound["data"], leaf(0), leaf(6))),
    "nn.attention": _attention,
    "nn.attention_bias": _attention,
    "nn.attention_var_len": _ragged_attention,
    "arange": _arange,
    "eye": _eye,
    "reshape": _reshape,
    "layout_transform": _layout_transform,
    "memory.view": _view,
}

# ---- Writing


def written(call: rx.Call, dialect: Dialect) -> tuple[str, list[Any], dict[str, Any]]:
    """The name after `R.`, the arguments and the keywords that a version reads as a call.

    They are what TVM prints wherever it can read that back. A Python tuple among them is to be
    printed as a list, and a Python list as a tuple.
    """
    row = _row(call.op)
    name = call.op
    if name == "nn.attention_bias" and dialect.minor < row.first:
        name = "nn.attention"
    elif dialect.minor < row.first:
        raise _inexpressible(f"`R.{name}`", range(row.first, row.first + 1), dialect)
    if not _fits(row, call):
        keywords = {spelling("ty_args", dialect): list(call.types)} if call.types else {}
        return spelling("emit_with_ty", dialect), [f"relax.{name}", list(call.args)], keywords

    args: list[Any] = []
    keywords = {}
    for index, each in enumerate(row.operands[: len(call.args)]):
        value: Any = call.args[index]
        if each.stars:
            args += [_written_operand(each, x, dialect) for x in call.args[index:]]
        elif not each.spelling(dialect):
            _require_default(row, each, value, dialect)
        elif type(value) is rx.ExternFunc and not index:
            args.append(value.name)
        elif each.is_positional:
            args.append(_written_operand(each, value, dialect))
        else:
            keywords[each.name] = value
    for each in row.keywords:
        value = call.types if each.place == "types" else call.attrs.get(each.name)
        if each.stars:
            keywords = _written_extras(call, dialect) | keywords
        elif not (word := each.spelling(dialect)):
            _require_default(row, each, value, dialect)
        elif value or (each.name not in _OMITTED_IF_EMPTY or each.default is REQUIRED):
            keywords[word] = _written_value(each, value, dialect)

    if name == "call_tir" and any(each.mesh for each in ir.find(call.types, rx.TensorType)):
        name = "dist.call_tir"
    elif name == "assert_op" and (len(args) > 2 or type(args[-1]) is rx.Tuple):
        args[1:] = [tuple(args[1:])]
    elif name == "hint_on_device":
        args, keywords = [*args, *keywords.values()], {}
    return name, args, keywords


_OMITTED_IF_EMPTY = {"ty_args", "tir_vars", "te_grad_kwargs"}


def _fits(row: Operator, call: rx.Call) -> bool:
    """Whether an operator's own function can make a call. `emit_with_ty` makes others."""
    takes_types = any(each.place == "types" for each in row.keywords)
    needs_attrs = any(
        each.place == "attrs" and not (each.stars or each.is_removed) for each in row.keywords
    )
    return (
        (takes_types or not call.types)
        and len(call.args) in row.arities
        and (bool(call.attrs) or not needs_attrs)
    )


def _written_operand(parameter: Parameter, value: rx.Expr, dialect: Dialect) -> Any:
    """An operand. A bare integer gets its dtype from the parameter, so another one is stated."""
    match value:
        case rx.PrimValue(ir.IntImm() as number) if dialect.has(Trait.PRIM_EXPRESSIONS):
            bare = bool(number.value) if number.dtype is ir.BOOL else number.value
            if parameter.kind in ("operand", "value", "scalar"):
                if ir.identical(KINDS[parameter.kind].read(bare), value):
                    return bare
                return value if number.dtype is ir.INT32 else number
    return value


def _written_value(parameter: Parameter, value: Any, dialect: Dialect) -> Any:
    match parameter.kind, value:
        case "types", _:
            return list(value)
        case "outputs", (rx.TupleType(fields),):
            return fields
        case "outputs", (single,):
            return single
        case "dtype", None:
            return None if dialect.has(Trait.RELAX_TYPES) else "void"
        case "dtype", _:
            return dialect.spell_dtype(value)
        case "float32", float():
            return ir.FloatImm(value, ir.FLOAT32)
        case "box2" | "box3", _:
            return tuple([ir.FloatImm(each, ir.FLOAT32) for each in value])
    return () if value is None and parameter.is_removed else value


def _written_extras(call: rx.Call, dialect: Dialect) -> dict[str, Any]:
    if call.op != "call_packed" or not call.attrs:
        return dict(call.attrs)
    default = "ir.DictAttrs" if dialect.has(Trait.PREFIXED_TYPE_KEYS) else "DictAttrs"
    return {"attrs_type_key": default, **call.attrs}


def _require_default(row: Operator, parameter: Parameter, value: Any, dialect: Dialect) -> None:
    """Refuse to leave out an argument, unless the version does the same without it."""
    default = None if parameter.default is None else _read(row, parameter, parameter.default)
    if value is not None and not ir.identical(value, default):
        what = f"the argument `{parameter.name}` of `R.{row.name}`"
        raise _inexpressible(what, parameter.versions, dialect)


def _inexpressible(what: str, versions: range, dialect: Dialect) -> ScriptError:
    is_early = dialect.minor < versions[0]
    hint = (
        f"it needs 0.{versions[0]} or later"
        if is_early
        else f"it needs 0.{versions[-1]} or earlier"
    )
    return error(f"TVM {dialect.version} cannot express {what}", hint=hint, code="inexpressible")
