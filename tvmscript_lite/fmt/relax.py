"""Rules that respell Relax as the printer writes it. They need none of Relax's modules."""

from tvmscript_lite.edit.rules import as_keyword, edit_call, named_items, value_of
from tvmscript_lite.fmt.calls import with_items
from tvmscript_lite.fmt.speller import Speller
from tvmscript_lite.syntax import tree
from tvmscript_lite.syntax.calls import keyword, string_value
from tvmscript_lite.syntax.text import flat

_TENSOR_PARAMETERS = ("shape", "dtype", "vdevice", "ndim")
_TENSOR_ORDER = ("shape", "dtype", "ndim", "vdevice")
_OPTION_DEFAULTS = {"pure": "True", "private": "False", "check_well_formed": "True"}
_BRACKETS = {"R.Tensor": "(", "R.Shape": "[", "R.shape": "["}

TAKE_SHAPES = frozenset(_BRACKETS)


def decorator_options(speller: Speller, call: tree.Call) -> tree.Expr | None:
    """The options of `R.function` go in order, without defaults or empty parentheses."""
    options = [item for name in _OPTION_DEFAULTS if (item := keyword(call, name))]
    if len(options) != len(call.items):
        return None
    kept = [item for item in options if flat(item.value) != _OPTION_DEFAULTS[item.name]]
    return with_items(call, kept) if kept else call.callee


def shape_brackets(speller: Speller, call: tree.Call) -> tree.Call | None:
    """A tensor's shape is a tuple, and that of `R.Shape` and `R.shape` a list."""
    item = named_items(call, ["shape"]).get("shape")
    shape = tree.unwrap(value_of(item)) if item else None
    if item is None or type(shape) is not tree.Display or shape.bracket not in ("(", "["):
        return None
    bracket = _BRACKETS[speller.names.path(call)]
    if bracket == shape.bracket or tree.Comprehension in map(type, shape.items):
        return None
    new = tree.replace(shape, bracket=bracket)
    is_named = type(item) is tree.Keyword
    return edit_call(call, {item: tree.replace(item, value=new) if is_named else new})


def tensor_arguments(speller: Speller, call: tree.Call) -> tree.Call | None:
    """A tensor's shape is passed by position, and the rest by keyword and in order."""
    items = named_items(call, _TENSOR_PARAMETERS)
    if len(items) != len(call.items) or not items.keys() <= {*_TENSOR_PARAMETERS}:
        return None
    if "shape" in items and string_value(value_of(items["shape"])) is not None:
        return None  # It is the dtype.
    ordered = [
        value_of(item) if name == "shape" else _named(name, item)
        for name in _TENSOR_ORDER
        if (item := items.get(name))
    ]
    return with_items(call, ordered)


def _named(name: str, item: tree.Expr) -> tree.Expr:
    return item if type(item) is tree.Keyword else as_keyword(name, item)
