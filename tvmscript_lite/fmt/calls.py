"""Rules that respell calls as the printer writes them."""

from collections.abc import Sequence

from tvmscript_lite import ir
from tvmscript_lite.dialects import NEWEST, Trait
from tvmscript_lite.dialects.respellings import (
    ALIASES,
    BUFFER_DEFAULTS,
    DECORATOR_OPTIONS,
    OPERATORS,
)
from tvmscript_lite.edit.rules import as_keyword, edit_call, member, named_items, value_of
from tvmscript_lite.fmt.speller import Speller
from tvmscript_lite.frontend.tir.library.buffers import BUFFER_ARGUMENTS
from tvmscript_lite.ir.intrinsics import INTRINSICS
from tvmscript_lite.syntax import tree
from tvmscript_lite.syntax.calls import arguments, keyword, string, string_value
from tvmscript_lite.syntax.text import flat

_BUFFER_ORDER = ("param", *BUFFER_ARGUMENTS, "annotations")
_BUFFER_POSITIONALS = _BUFFER_ORDER[:3]


def can_move_arguments(speller: Speller, call: tree.Call) -> bool:
    """False if a star hides which argument is which, or a comment would lose its argument."""
    return arguments(call) is not None and not speller.has_comment(call)


def usual_name(speller: Speller, call: tree.Call) -> tree.Call | None:
    """`T.axis.S` becomes `T.axis.spatial`, and so on."""
    trait = ALIASES.get(speller.names.spelling(call))
    if trait is None or not speller.has(trait):
        return None
    name = NEWEST.spell(speller.names.meaning(call))
    return tree.replace(call, callee=member(speller, name, call.callee))


def operator(speller: Speller, call: tree.Call) -> tree.Expr | None:
    """`T.floordiv(a, b)` becomes `a // b`."""
    match arguments(call):
        case [a, b], named if not named and speller.allows(call):
            return tree.Infix(call.start, call.end, b, OPERATORS[speller.names.meaning(call)], a)
    return None


def cast(speller: Speller, call: tree.Call) -> tree.Call | None:
    """`T.cast(x, "int8")` becomes `T.Cast("int8", x)`."""
    if len(call.items) != 2 or type(value := call.items[0]) in (tree.Keyword, tree.Number):
        return None
    dtype = value_of(named_items(call, ["value", "dtype"]).get("dtype", call))
    if string_value(dtype) is None or not speller.allows(call):
        return None
    return tree.Call(call.start, call.end, member(speller, "Cast", call.callee), [dtype, value])


def region_list(speller: Speller, call: tree.Call) -> tree.Call | None:
    """`T.reads([a, b])` becomes `T.reads(a, b)`."""
    match call.items:
        case [tree.Display(bracket="[" | "(", items=items)]:
            if all(type(item) is tree.Subscript for item in items):
                return tree.replace(call, items=items)
    return None


def decorator_options(speller: Speller, call: tree.Call) -> tree.Expr | None:
    """The options of `T.prim_func` go in order, without `private=False` or empty parentheses."""
    options = [item for name in DECORATOR_OPTIONS if (item := keyword(call, name))]
    if len(options) != len(call.items):
        return None
    kept = [item for item in options if flat(item) != "private=False"]
    return with_items(call, kept) if kept else call.callee


def bare_call(speller: Speller, stmt: tree.ExprStmt) -> tree.Stmt | None:
    """`T.evaluate(T.intrinsic(...))` becomes `T.intrinsic(...)`."""
    match stmt.value:
        case tree.Call(items=[tree.Call() as call]) if speller.names.meaning(call) in INTRINSICS:
            if not speller.has_comment(stmt) and speller.allows(stmt):
                return tree.replace(stmt, value=call)
    return None


def with_items(call: tree.Call, items: Sequence[tree.Expr]) -> tree.Call:
    """A call with other arguments; the same call if they are its own."""
    return call if items == call.items else tree.replace(call, items=items)


# ---- Buffers


def _buffer_items(speller: Speller, call: tree.Call) -> dict[str, tree.Expr]:
    """A buffer constructor's arguments by name; empty unless all are known in every version."""
    is_match = speller.names.meaning(call) == "match_buffer"
    items = named_items(call, _BUFFER_POSITIONALS if is_match else _BUFFER_POSITIONALS[1:])
    is_known = len(items) == len(call.items) and all(name in _BUFFER_ORDER for name in items)
    has_source = "param" in items and not keyword(call, "param")
    return items if is_known and "shape" in items and has_source == is_match else {}


def buffer_defaults(speller: Speller, call: tree.Call) -> tree.Call:
    """Keywords that state their default are dropped."""
    items = _buffer_items(speller, call)
    stated = {name: flat(item.value) for name, item in items.items() if type(item) is tree.Keyword}
    dropped = {name for name, value in stated.items() if value in BUFFER_DEFAULTS.get(name, ())}
    if stated.get("align") == str(ir.DEFAULT_ALIGNMENT) and speller.has(Trait.CALL_SPELLINGS):
        dropped.add("align")
    # A factor without an offset makes the offset a variable, so the two depend on each other.
    if stated.get("offset_factor") == "1" and "elem_offset" in stated.keys() - dropped:
        dropped.add("offset_factor")
    has_factor = "offset_factor" in stated.keys() - dropped
    if stated.get("elem_offset") == "0" and not has_factor and speller.allows(call):
        dropped.add("elem_offset")
    return edit_call(call, dict.fromkeys(items[name] for name in dropped))


def default_dtype(speller: Speller, call: tree.Call) -> tree.Call | None:
    """`"float32"` is stated in a signature, and dropped elsewhere."""
    if not (items := _buffer_items(speller, call)):
        return None
    dtype = items.get("dtype")
    if speller.is_in_signature(call) and speller.names.meaning(call) == "Buffer":
        default = as_keyword("dtype", string("float32", items["shape"]))
        return None if dtype else edit_call(call, last=[default])
    is_default = dtype and string_value(value_of(dtype)) == "float32"
    return edit_call(call, {dtype: None}) if dtype and is_default else None


def tuple_shape(speller: Speller, call: tree.Call) -> tree.Call:
    """Shapes and strides become tuples."""
    items = _buffer_items(speller, call)
    shapes = [items[name] for name in ("shape", "strides") if name in items]
    return edit_call(call, {item: _as_tuple(item) for item in shapes})


def _as_tuple(node: tree.Expr) -> tree.Expr:
    match tree.unwrap(node):
        case tree.Keyword() as item:
            return tree.map_children(item, _as_tuple)
        case tree.Number() as number:
            return tree.Display(node.start, node.end, "(", [number])
        case tree.Display(bracket="[") as shape if tree.Comprehension not in map(type, shape.items):
            return tree.replace(shape, bracket="(")
    return node


def buffer_argument_order(speller: Speller, call: tree.Call) -> tree.Call | None:
    """The shape and the dtype are passed by position, and the keywords go in order."""
    items = _buffer_items(speller, call)
    ordered = [
        value_of(items[name]) if name in _BUFFER_POSITIONALS else items[name]
        for name in _BUFFER_ORDER
        if name in items
    ]
    return with_items(call, ordered) if items else None
