"""Rules that respell Relax as the printer writes it."""

from collections.abc import Collection

from tvmscript_lite.dialects import Trait
from tvmscript_lite.edit.rules import (
    Rule,
    RuleSet,
    as_keyword,
    edit_call,
    named_items,
    rewrite_tree,
    value_of,
)
from tvmscript_lite.fmt.calls import can_move_arguments, with_items
from tvmscript_lite.fmt.speller import Speller
from tvmscript_lite.syntax import tree
from tvmscript_lite.syntax.calls import keyword, string_value
from tvmscript_lite.syntax.text import flat

_TENSOR_PARAMETERS = ("shape", "dtype", "vdevice", "ndim")
_TENSOR_ORDER = ("shape", "dtype", "ndim", "vdevice")
_OPTION_DEFAULTS = {"pure": "True", "private": "False", "check_well_formed": "True"}
_BRACKETS = {"R.Tensor": "(", "R.Shape": "[", "R.shape": "["}


def _decorator_options(speller: Speller, call: tree.Call) -> tree.Expr | None:
    """The options of `R.function` go in order, without defaults or empty parentheses."""
    options = [item for name in _OPTION_DEFAULTS if (item := keyword(call, name))]
    if len(options) != len(call.items):
        return None
    kept = [item for item in options if flat(item.value) != _OPTION_DEFAULTS[item.name]]
    return with_items(call, kept) if kept else call.callee


def _shape_brackets(speller: Speller, call: tree.Call) -> tree.Call | None:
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


def _tensor_arguments(speller: Speller, call: tree.Call) -> tree.Call | None:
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


RULES: list[Rule[Speller]] = [
    Rule("relax-options", tree.Call, _decorator_options, ["R.function"]),
    Rule("shape-brackets", tree.Call, _shape_brackets, _BRACKETS),
    Rule("tensor-arguments", tree.Call, _tensor_arguments, ["R.Tensor"]),
]


def respelled_relax(
    speller: Speller, root: tree.Definition, keep: Collection[str]
) -> tree.Definition:
    """A definition with its Relax respelled. The parser of 2022 was too particular for that."""
    wanted = [rule.only_if(can_move_arguments) for rule in RULES if rule.name not in keep]
    rules = RuleSet(wanted if speller.has(Trait.CALL_SPELLINGS) else [], speller)
    members = root.suite.body if type(root) is tree.ClassDef else []
    skipped = {each.start for each in members} - speller.relax_starts
    skipped.update(speller.comments.suppressed)

    def respell(node: tree.Node) -> tree.Node | None:
        return None if isinstance(node, tree.Stmt) and node.start in skipped else rules.apply(node)

    return rewrite_tree(root, respell)
