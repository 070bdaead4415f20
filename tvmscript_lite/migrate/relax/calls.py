"""Rules for names, and for the arguments of operators."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress

from tvmscript_lite.diagnostics import error
from tvmscript_lite.dialects import Trait
from tvmscript_lite.edit.names import head_of
from tvmscript_lite.edit.rules import (
    Rule,
    as_keyword,
    edit_call,
    named_items,
    positional_items,
    value_of,
)
from tvmscript_lite.frontend.tir.library.calls import target_options
from tvmscript_lite.migrate.editor import crosses, loses, target_lacks
from tvmscript_lite.migrate.relax.scalars import mark_type, mark_value
from tvmscript_lite.migrate.relax.state import RelaxEditor, relax_name
from tvmscript_lite.migrate.tir.state import mark_attributes
from tvmscript_lite.relax.table import (
    OPERATORS,
    REQUIRED,
    SYNONYMS,
    TYPE_KEYWORDS,
    Operator,
    Parameter,
    spelling,
)
from tvmscript_lite.syntax import tree
from tvmscript_lite.syntax.calls import argument, arguments, keyword, string_value
from tvmscript_lite.syntax.text import flat

_CURRENT_SYNONYMS = ("dist.call_tir", "stop_lift_params")
_TAKE_A_TYPE = ("R.match_cast", "R.dist.const")
_TYPE_ATTRIBUTE = re.compile(r"(?<=\.)(struct_info|ty)\b")
# The kinds of parameter for which versions before `Trait.PRIM_EXPRESSIONS` need a value of Relax.
_TAKE_VALUES = ("operand", "arguments")
_CONVERT_NOTHING = ("one_hot", "builtin.", "memory.", "vm.")  # There, not even a number will do.

# ---- Names


def _name(editor: RelaxEditor, node: tree.Name) -> str | None:
    """A name of Relax's, or an attribute of a variable, takes the target's spelling."""
    path, head, target = editor.names.path(node), head_of(node), editor.new
    if head in editor.names.local:
        rest = _TYPE_ATTRIBUTE.sub(_type_word(editor), node.text[len(head) :])
        return editor.state.renamed.get(head, head) + rest
    if path in ("R.Any", "R.Object"):
        new = "Any" if target.has(Trait.RELAX_TYPES) else "Object"
    elif path.startswith("R.") and path[2:] not in _CURRENT_SYNONYMS:
        new = spelling(SYNONYMS.get(path[2:], path[2:]), target)
    else:
        return None
    if (row := OPERATORS.get(new)) and target.minor < row.first:
        if new != "nn.attention_bias":
            message = f"TVM {target.version} cannot express `R.{new}`"
            hint = f"it needs 0.{row.first} or later"
            raise error(message, editor.span(node), hint=hint, code="inexpressible")
        new = "nn.attention"
    return None if new == path[2:] else relax_name(editor, new)


def _type_word(editor: RelaxEditor) -> str:
    return "ty" if editor.new.has(Trait.RELAX_TYPES) else "struct_info"


def _attribute(editor: RelaxEditor, node: tree.Attribute) -> str:
    rest = editor.source.text[node.value.end : node.end]
    return editor.text(node.value) + _TYPE_ATTRIBUTE.sub(_type_word(editor), rest)


def _string_type(editor: RelaxEditor, call: tree.Call) -> str:
    return relax_name(editor, "Any" if editor.new.has(Trait.RELAX_TYPES) else "Object")


# ---- Operators


def row_of(editor: RelaxEditor, call: tree.Call) -> Operator | None:
    name = re.sub(r"^(R|tvm\.relax(\.op)?)\.", "", editor.names.path(call))
    return OPERATORS.get(SYNONYMS.get(name, name))


def given_to(row: Operator, call: tree.Call) -> Iterator[tuple[Parameter, tree.Expr]]:
    """Each argument of a call that is known to go to a parameter, with that parameter."""
    parameters = row.parameters
    listed = [each for each in parameters.values() if each.is_positional]
    listed += [each for each in parameters.values() if each.stars == "*"] * len(call.items)
    yield from zip(listed, positional_items(call) if arguments(call) else (), strict=False)
    stated = next((each for each in parameters if each in TYPE_KEYWORDS), "")
    for item in call.items:
        name = item.name if type(item) is tree.Keyword else ""
        if found := parameters.get(stated if name in TYPE_KEYWORDS else name):
            yield found, item


def _operator(editor: RelaxEditor, call: tree.Call) -> tree.Call | None:
    """An operator's arguments take the target's keywords, and keep their meaning."""
    if (row := row_of(editor, call)) is None:
        return None
    changes: dict[tree.Expr, tree.Expr | None] = {}
    given = [*given_to(row, call)]
    for parameter, item in given:
        value, word = value_of(item), parameter.spelling(editor.new)
        if word is None:
            _require_default(editor, row, parameter, item)
            changes[item] = None
        elif type(item) is tree.Keyword and item.name != word:
            _rename(editor, item, word)
        if parameter.place == "types":
            mark_type(editor, value)
        elif parameter.kind in ("value", "scalar") and row.name.startswith(_CONVERT_NOTHING):
            if type(value) is not tree.Display:  # That is a shape.
                mark_value(editor, value, wraps_numbers=True)
        elif parameter.kind in _TAKE_VALUES or parameter.stars == "*":
            mark_value(editor, value, wraps_numbers=parameter.kind == "arguments")
        elif parameter.kind == "float" and editor.gains(Trait.PAD_MODE_FIRST):
            _bare_number(editor, value)
        elif parameter.kind == "dtype":
            _no_dtype(editor, value)
    absent = row.parameters.keys() - {parameter.name for parameter, _ in given}
    added = [
        f"{name}={old!r}"
        for name, each in row.parameters.items()
        if name in absent and (old := each.default_in(editor.old)) != each.default_in(editor.new)
    ]
    if added and not arguments(call):
        raise editor.cannot_edit("a call with starred arguments, whose defaults changed", call)
    return edit_call(call, changes, last=added)


def _require_default(
    editor: RelaxEditor, row: Operator, parameter: Parameter, item: tree.Expr
) -> None:
    """An argument that the target lacks may go if it is the default."""
    stated = REQUIRED
    with suppress(ValueError, SyntaxError):
        stated = ast.literal_eval(re.sub(r"^\w+\.prim_value", "", flat(value_of(item))))
    if stated != parameter.default and not (parameter.default is None and stated in ([], ())):
        what = f"the argument `{parameter.name}` of `R.{row.name}`"
        message = f"TVM {editor.new.version} cannot express {what}"
        raise error(message, editor.span(item), code="inexpressible")


def _rename(editor: RelaxEditor, item: tree.Keyword, word: str) -> None:
    editor.state.keywords[item] = word


def _keyword(editor: RelaxEditor, item: tree.Keyword) -> str | None:
    word = editor.state.keywords.get(item)
    return word and word + editor.splice(item)[len(item.name) :]


def _bare_number(editor: RelaxEditor, value: tree.Expr) -> None:
    """The value of a padding was a constant tensor, and is now a number."""
    is_constant = type(value) is tree.Call and editor.names.path(value) == "R.const"
    if is_constant and (number := argument(value, 0, "value")):  # type: ignore[arg-type]
        editor.splicer.replace(value, editor.text(number))


def _no_dtype(editor: RelaxEditor, value: tree.Expr | None) -> None:
    """`"void"` or `""` meant no dtype. Now they are a dtype of their own, and None says that."""
    if value and string_value(value) in ("void", "") and editor.gains(Trait.RELAX_TYPES):
        editor.splicer.replace(value, "None")


def _other_call(editor: RelaxEditor, call: tree.Call) -> None:
    """The arguments of the functions that have no row in the table of operators."""
    path = editor.names.path(call)
    if row_of(editor, call) or editor.names.meaning(call):
        return
    if path == "R.func_attr":
        mark_attributes(editor, call)
    elif path in ("R.Tensor", "R.DTensor"):
        if string_value(dtype := argument(call, 1, "dtype")):
            _no_dtype(editor, dtype)
    elif path in ("R.Tuple", "R.Callable"):
        for item in call.items:
            mark_type(editor, value_of(item))
    elif path in _TAKE_A_TYPE:
        items = named_items(call, ["value", "ty"])
        if stated := items.get("ty") or items.get("struct_info"):
            mark_type(editor, value_of(stated))
        if type(stated) is tree.Keyword:
            _rename(editor, stated, _type_word(editor))
        if path == "R.match_cast" and "value" in items:
            mark_value(editor, value_of(items["value"]))
    elif path.startswith("R.emit_with") and (given := argument(call, 1, "args")):
        mark_value(editor, given, wraps_numbers=True)
    elif path == "R.tuple" or not path:
        is_ours = type(call.callee) is tree.Name and head_of(call.callee) in editor.state.callees
        for item in call.items if path or is_ours else ():
            mark_value(editor, item)
    for item in call.items:
        if type(item) is tree.Keyword and item.name in TYPE_KEYWORDS:
            mark_type(editor, item.value)
            is_output = item.name.startswith("out_")
            _rename(editor, item, spelling("out_ty" if is_output else "ty_args", editor.new))


def _padding(editor: RelaxEditor, call: tree.Call) -> tree.Call | None:
    """The value and the mode have changed places, so they are passed by keyword."""
    order = ["pad_value", "pad_mode"]
    if len(items := positional_items(call)[2:]) == 0:
        return None
    is_mode_first = string_value(items[0]) is not None or editor.old.has(Trait.PAD_MODE_FIRST)
    names = order[::-1] if is_mode_first else order
    return edit_call(call, {x: as_keyword(name, x) for name, x in zip(names, items, strict=False)})


def _view(editor: RelaxEditor, call: tree.Call) -> None:
    """A view that keeps its dtype says so with None, which every version reads in its own way."""
    dtype = argument(call, 2, "dtype")
    is_call = type(dtype) is tree.Call and editor.names.path(dtype) in ("R.tuple", "R.null_value")
    if dtype and (is_call or flat(dtype) == "()"):
        editor.splicer.replace(dtype, "None")


def _type_key(editor: RelaxEditor, call: tree.Call) -> None:
    stated = keyword(call, "attrs_type_key")
    if stated and string_value(stated.value) in ("DictAttrs", "ir.DictAttrs"):
        key = "ir.DictAttrs" if editor.new.has(Trait.PREFIXED_TYPE_KEYS) else "DictAttrs"
        editor.splicer.replace(stated.value, f'"{key}"')


def _device_target(editor: RelaxEditor, call: tree.Call) -> None:
    """A target string with options becomes a dict."""
    target = argument(call, 0, "target")
    if target and " " in (text := (string_value(target) or "").strip()) and text[0] != "{":
        options = json.dumps(target_options(text)).replace(": true", ": True")
        editor.splicer.replace(target, options)


DEVICE_TARGET: Rule[RelaxEditor] = Rule(
    "device-target", tree.Call, _device_target, ["I.vdevice"], loses(Trait.TARGET_OPTION_STRINGS)
)
RULES: list[Rule[RelaxEditor]] = [
    Rule("name", tree.Name, _name),
    Rule("attribute", tree.Attribute, _attribute),
    Rule("keyword", tree.Keyword, _keyword),
    Rule("string-type", tree.Call, _string_type, ["I.StringType"], target_lacks(Trait.STRING_TYPE)),
    Rule("padding", tree.Call, _padding, ["R.nn.pad"], crosses(Trait.PAD_MODE_FIRST)),
    Rule("view", tree.Call, _view, ["R.memory.view"], crosses(Trait.RELAX_TYPES)),
    Rule("type-key", tree.Call, _type_key, ["R.call_packed"], crosses(Trait.PREFIXED_TYPE_KEYS)),
    Rule("operator", tree.Call, _operator),
    Rule("other-call", tree.Call, _other_call),
]
