"""The calls that TVM refuses, by the table of its signatures and by what the arguments are."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from itertools import chain

from tvmscript_lite import ir
from tvmscript_lite.arith.simplify import simplify
from tvmscript_lite.diagnostics import Diagnostic, ScriptError, did_you_mean
from tvmscript_lite.dialects import Dialect
from tvmscript_lite.dialects.names import signatures
from tvmscript_lite.frontend.core.arguments import Signature
from tvmscript_lite.frontend.core.values import Closure, Member, ScriptValue, describe
from tvmscript_lite.frontend.tir.library.calls import target_options
from tvmscript_lite.frontend.tir.values import as_expr, as_region
from tvmscript_lite.ir import ops
from tvmscript_lite.ir.dtype import COMMON_NAMES
from tvmscript_lite.ir.threads import ID_CALLS
from tvmscript_lite.syntax import tree

Arguments = Mapping[str, ScriptValue]

_OMITTED = Member("")  # In place of any default.
_FLAGS = frozenset(["private", "s_tir", "persistent", "no_realize"])
_TYPED_PARAMETERS = _FLAGS | {"shape", "dtype"}
_TAKE_CONSTRUCTORS = frozenset(["Ptr", "ptr", "buffer_var"])


def refusal(
    version: Dialect, name: str, args: Sequence[ScriptValue], keywords: Arguments
) -> Diagnostic | None:
    """Why a version refuses `T.name(...)`, without a span. None also if we cannot tell."""
    if not keywords and _takes_anything(version, name, len(args)):
        return None
    meaning = version.meaning(name)
    listed = _listed_as(name)
    table = signatures(version.minor)
    if listed not in table and f"{name}." in table:
        example = min(each for each in table if each.startswith(f"{name}.") and table[each])
        return _problem(f"`T.{name}` is not a function", f"call a member, such as `T.{example}`")
    if not (entry := table.get(listed)):
        return None
    signature = _signature(f"T.{name}", entry)
    if entry.endswith("!") and "dtype" in keywords:
        keywords = {**keywords}
        stated = keywords.pop("dtype")
        if signature.parameters[:1] == [("", "dtype")]:
            args = [stated, *args]
        elif ("", "dtype") in signature.parameters:
            return None
    try:
        given = signature.bind(args, keywords)
    except ScriptError as failure:
        cause = failure.diagnostics[0]
        names = ", ".join(stars + each for stars, each in signature.parameters)
        return cause._replace(hint=cause.hint or f"in TVM {version.version}, it takes ({names})")
    rule = _RULES.get(meaning)
    with suppress(ScriptError):  # An argument of which the reader will say more.
        return next(chain(_wrong_kinds(name, given), rule(version, given) if rule else ()), None)
    return None


def _listed_as(name: str) -> str:
    return "int32" if name.partition("x")[0] in COMMON_NAMES else name


@lru_cache(maxsize=4096)
def _takes_anything(version: Dialect, name: str, count: int) -> bool:
    """Whether no rule looks at so many arguments by position, as with `T.int64(8)`."""
    entry = signatures(version.minor).get(_listed_as(name))
    if entry and version.meaning(name) not in _RULES:
        with suppress(ScriptError):
            given = _signature(f"T.{name}", entry).bind([None] * count, {})
            return all(given[key] is _OMITTED for key in given.keys() & _TYPED_PARAMETERS)
    return False


@cache
def _signature(name: str, entry: str) -> Signature:
    words = [word for word in entry.strip("()!").split(",") if word]
    parameters = [("*" * word.count("*"), word.strip("*=")) for word in words]
    return Signature(name, parameters, {word[:-1]: _OMITTED for word in words if word[-1] == "="})


def _problem(message: str, hint: str = "", code: str = "type") -> Diagnostic:
    return Diagnostic(message, None, hint, code)


def _wrong_kinds(name: str, given: Arguments) -> Iterator[Diagnostic]:
    """Some parameters take the same kind of value in every function."""
    for key, value in given.items():
        if value is _OMITTED or key not in _TYPED_PARAMETERS:
            continue
        if key in _FLAGS and not isinstance(value, int | ir.IntImm):
            yield _problem(f"`{key}` is True or False, not {describe(value)}")
        elif key == "shape" and type(value) is str and value in COMMON_NAMES:
            yield _problem("the shape comes before the dtype", code="arguments")
        elif key == "dtype" and name not in _TAKE_CONSTRUCTORS:
            yield from wrong_dtype(value)


def wrong_dtype(value: ScriptValue) -> Iterator[Diagnostic]:
    if type(value) is Member and value.path[2:] in COMMON_NAMES:
        yield _problem(f"`{value.path}` is no dtype here", f'write `"{value.path[2:]}"`', "dtype")
    elif isinstance(value, int | float | tuple | list | ir.IntImm | ir.FloatImm | ir.Load):
        yield _problem(f"expected a dtype, not {describe(value)}", 'write one such as "int32"')


def _dtype_of(value: ScriptValue) -> ir.DType | None:
    """The type of an operand, if we know it."""
    dtype = as_expr(value).dtype
    return None if dtype is ir.UNKNOWN else dtype


# ---- Expressions


def _select(version: Dialect, given: Arguments) -> Iterator[Diagnostic]:
    test, a, b = (_dtype_of(given[key]) for key in ("condition", "true_value", "false_value"))
    if a and b and a is not b and a.is_number:
        hint = "convert one, or use `T.if_then_else`, which does"
        yield _problem(f"the two values of `T.Select` are {a} and {b}", hint, "dtype")
    if test and test.kind != "bool":
        yield _problem(f"the condition of `T.Select` is {test}, not bool", "compare it with 0")


def _power(version: Dialect, given: Arguments) -> Iterator[Diagnostic]:
    if all(dtype and dtype.is_integer for dtype in map(_dtype_of, (given["x"], given["y"]))):
        yield _problem("`T.pow` takes floats, not two integers", code="dtype")


def _reinterpret(version: Dialect, given: Arguments) -> Iterator[Diagnostic]:
    before, name = _dtype_of(given["value"]), given["dtype"]
    if before and before.is_number and type(name) is str and name.partition("x")[0] in COMMON_NAMES:
        after = ir.dtype(name)
        is_packed = min(before.bits, after.bits) < 8  # TVM has exceptions for these.
        if before.itemsize != after.itemsize and after.is_number and not is_packed:
            yield _problem(f"cannot reinterpret {before} as {after}, which has another size")


def _function_of_values(version: Dialect, given: Arguments) -> Iterator[Diagnostic]:
    """TVM leaves such a lambda to Python, which asks an expression for its truth."""
    function = given.get("combiner") or given.get("mapping")
    for node in tree.walk(function.body) if type(function) is Closure else ():
        if isinstance(node, tree.Infix | tree.Prefix) and node.op in ("and", "or", "not"):
            yield _problem(f"a lambda cannot use `{node.op}`", f"write `T.{node.op.title()}(...)`")


def _address(version: Dialect, given: Arguments) -> Iterator[Diagnostic]:
    if isinstance(given["obj"], ir.Binary | ir.Cast | ir.IntImm | ir.FloatImm):
        yield _problem("only an element, a buffer or a variable has an address")
    elif type(given["obj"]) is ir.Region:
        yield _problem("a region has no address", "give one index for each dimension", "rank")


def _call_out(version: Dialect, given: Arguments) -> Iterator[Diagnostic]:
    args = given.get("args")
    for each in args if type(args) is tuple else ():
        if each is None or isinstance(each, tuple | list | dict):
            yield _problem(f"a call cannot pass {describe(each)}")


# ---- Loops, threads and blocks


def _counter(version: Dialect, given: Arguments) -> Iterator[Diagnostic]:
    if type(dtype := given.get("dtype")) is str and dtype not in ("int32", "uint32"):
        yield _problem(f'`dtype` is "int32" or "uint32" here, not "{dtype}"', "leave it out")


def _ids(version: Dialect, given: Arguments) -> Iterator[Diagnostic]:
    yield from _counter(version, given)
    for key in "extents", "preferred":
        if isinstance(sizes := given.get(key), int | float | str | ir.Expr):
            yield _problem(f"`{key}` is a list of sizes", "write it in brackets")
        for size in sizes if isinstance(sizes, tuple | list) else ():
            if isinstance(size, float | str | tuple | ir.FloatImm) or size is None:
                yield _problem(f"expected an integer, not {describe(size)}")


def _block(version: Dialect, given: Arguments) -> Iterator[Diagnostic]:
    if given["name"] is not _OMITTED and type(given["name"]) is not str:
        yield _problem(f"a block's name is a string, not {describe(given['name'])}")


def _regions(version: Dialect, given: Arguments) -> Iterator[Diagnostic]:
    regions = given["buffer_slices"]
    assert type(regions) is tuple
    for each in regions[0] if regions and isinstance(regions[0], tuple | list) else regions:
        if type(each) is ir.Buffer:
            whole = ", ".join([":"] * len(each.shape)) or "()"
            yield _problem("a buffer is not a region", f"write `{each.name}[{whole}]`")
        for index in each.indices if type(each) is ir.Load else ():
            if index.dtype.is_vector or index.dtype.is_float:
                hint = "write a slice, as in `A[i:i + 4]`" * index.dtype.is_vector
                yield _problem(f"a region cannot have an index of type {index.dtype}", hint)


def _match(version: Dialect, given: Arguments) -> Iterator[Diagnostic]:
    if type(given["param"]) is ir.Buffer:
        yield _problem("a buffer is not a region", "match a slice of it, or a handle parameter")
    if not isinstance(given["param"], ir.Region | ir.Load) or given["shape"] in (_OMITTED, None):
        return
    source, shape = as_region(given["param"]), given["shape"]
    for key, default, own in (
        ("dtype", "float32", source.buffer.dtype.name),
        ("scope", "global", source.buffer.scope),
    ):
        stated = (default if given[key] is _OMITTED else given[key]) or default
        if type(stated) is str and (ir.dtype(stated).name if key == "dtype" else stated) != own:
            message = f"the {key} of `{source.buffer.name}` is {own}, but this says {stated}"
            yield _problem(message, f'write `{key}="{own}"`')
    if type(align := given["align"]) is int and align > 0 and source.buffer.align % align:
        yield _problem(f"`{source.buffer.name}` is aligned only to {source.buffer.align} bytes")
    sizes = [*shape] if isinstance(shape, tuple | list) else [shape]
    sizes = [1] * (len(source.ranges) - len(sizes)) + sizes
    for axis, (size, covered) in enumerate(zip(sizes, source.ranges, strict=False)):
        is_fixed = isinstance(size, int | ir.Expr) and type(size) is not ir.Var
        if is_fixed and ops.int_value(simplify(ops.sub(covered.extent, as_expr(size)))):
            message = f"this shape is not that of the region, in the region's dimension {axis}"
            yield _problem(message, "give the region's extents as the shape", "rank")


# ---- Targets


def _target(version: Dialect, given: Arguments) -> Iterator[Diagnostic]:
    table, pending = signatures(version.minor), [given["target_config"], given["host"]]
    kinds = [name.removeprefix("target:") for name in table if name.startswith("target:")]
    while pending:
        if type(options := pending.pop()) is str:
            if len(options.split()) > 1 and not options.lstrip().startswith("{"):
                message = f"TVM {version.version} takes no options in a target's string"
                yield _problem(message, "`tvms migrate` rewrites it as a dict", "version")
            options = target_options(options)
        # A name with a slash is a tag, and a program may register more of those.
        if type(options) is not dict or type(kind := options.get("kind")) is not str or "/" in kind:
            continue
        pending.append(options.get("host"))
        if kind not in kinds:
            yield _problem(f"TVM has no target `{kind}`", did_you_mean(kind, kinds), "name")
            continue
        known = table[f"target:{kind}"].strip("()").split(",")
        for key in map(str, options):
            if key not in known and not key.startswith("feature."):
                message = f"the target `{kind}` has no option `{key}`"
                yield _problem(message, did_you_mean(key, known), "name")


_RULES: dict[str, Callable[[Dialect, Arguments], Iterator[Diagnostic]]] = {
    "Select": _select,
    "pow": _power,
    "reinterpret": _reinterpret,
    "address_of": _address,
    **dict.fromkeys(["comm_reducer", "index_map"], _function_of_values),
    **dict.fromkeys(["call_extern", "call_pure_extern", "call_packed", "call_intrin"], _call_out),
    **dict.fromkeys(["serial", "parallel", "vectorized", "unroll", "grid"], _counter),
    **dict.fromkeys(ID_CALLS, _ids),
    "block": _block,
    "reads": _regions,
    "writes": _regions,
    "match_buffer": _match,
    "target": _target,
}
