"""Rules for the forms of 2022, from before Relax was released."""

from tvmscript_lite.dialects import Trait
from tvmscript_lite.edit.rules import Rule, edit_call, named_items, value_of
from tvmscript_lite.frontend.relax.names import BARE_TYPES
from tvmscript_lite.ir import relax as rx
from tvmscript_lite.migrate.editor import loses
from tvmscript_lite.migrate.relax.state import RelaxEditor, read_at, relax_name
from tvmscript_lite.relax.table import SYNONYMS, spelling
from tvmscript_lite.syntax import tree
from tvmscript_lite.syntax.calls import argument, string_value
from tvmscript_lite.syntax.text import flat

_STATEMENTS = ("dataflow", "output", "match_shape")  # Python's `tvm.relax` never had these.


def relax_member(editor: RelaxEditor, name: tree.Expr) -> str:
    """The part after `R.` of a name, which in 2022 might also be bare or follow `relax.`."""
    text, path = flat(name), editor.names.path(name)
    if path.startswith("R.") or type(name) is not tree.Name:
        return path[2:]
    head, _, rest = text.partition(".")
    if head in editor.names.local:
        return ""
    if head == "relax" and (not path or rest in _STATEMENTS or editor.old.has(Trait.EARLY_RELAX)):
        return rest.removeprefix("op.")
    return text if text in BARE_TYPES and not editor.names.host.is_value(text) else ""


def _name(editor: RelaxEditor, node: tree.Name) -> str | None:
    """A name that needed no definition gets its module."""
    names, definition = editor.names, editor.definition
    if node.text in names.local or names.path(node).startswith("R."):
        return None
    if member := relax_member(editor, node):
        member = "Any" if member == "Object" and editor.new.has(Trait.RELAX_TYPES) else member
        return relax_name(editor, SYNONYMS.get(member, member))
    if node.text in definition.member_names and not names.is_host_name(node.text):
        return f"{definition.name}.{node.text}"
    return "None" if node.text == "_" and not names.is_host_name("_") else None


def _subscripted_type(editor: RelaxEditor, node: tree.Subscript) -> tree.Call | None:
    """`Tensor[shape, dtype]` becomes a call."""
    is_type = relax_member(editor, node.value) in BARE_TYPES
    return tree.Call(node.start, node.end, node.value, node.items) if is_type else None


def _kernel_call(editor: RelaxEditor, call: tree.Call) -> tree.Call | None:
    """A shape and a dtype become a type, and a callee that is a string makes a packed call."""
    if relax_member(editor, call.callee) != "call_tir":
        return None
    items = named_items(call, ["func", "args", "shape", "dtype"])
    is_packed = string_value(argument(call, 0, "func")) is not None
    callee = relax_name(editor, "call_dps_packed") if is_packed else None
    shape, dtype = items.get("shape"), items.get("dtype")
    is_early = type(dtype) is tree.Keyword or any(
        map(string_value, tree.walk(dtype or call.callee))
    )
    if not (shape and dtype and is_early) or editor.names.path(dtype):
        return edit_call(call, callee=callee)
    stated = _output_types(editor, value_of(shape), value_of(dtype))
    word = spelling("out_ty", editor.new)
    return edit_call(call, {shape: f"{word}={stated}", dtype: None}, callee=callee)


def _output_types(editor: RelaxEditor, shape: tree.Expr, dtype: tree.Expr) -> str:
    shapes = shape.items if type(shape) is tree.Display else []
    if not shapes or not all(type(each) is tree.Display for each in shapes):
        return relax_name(editor, f"Tensor({editor.splicer.joined([shape, dtype])})")
    dtypes = dtype.items if type(dtype) is tree.Display else [dtype] * len(shapes)
    outputs = [_output_types(editor, *each) for each in zip(shapes, dtypes, strict=False)]
    return f"[{', '.join(outputs)}]"


def _match_shape(editor: RelaxEditor, call: tree.Call) -> tree.Call | None:
    """`R.match_shape(x, shape)` becomes `R.match_cast`, which also states the rest of the type."""
    if relax_member(editor, call.callee) != "match_shape" or len(call.items) != 2:
        return None
    known = next((x.type for x in read_at(editor.scripts, rx.MatchCast, call.start)), None)
    if known is None:
        raise editor.cannot_edit("a `match_shape` of a value whose type is not known", call)
    items = [editor.text(value_of(call.items[1]))]
    if isinstance(known, rx.TensorType) and known.dtype:
        items.append(f'"{editor.new.spell_dtype(known.dtype.name)}"')
    stated = f"{'Tensor' if isinstance(known, rx.TensorType) else 'Shape'}({', '.join(items)})"
    changes = {call.items[1]: relax_name(editor, stated)}
    return edit_call(call, changes, callee=relax_name(editor, "match_cast"))


def _pure_call(editor: RelaxEditor, call: tree.Call) -> tree.Call | None:
    """A packed call in a dataflow block says that it is pure."""
    if relax_member(editor, call.callee) != "call_packed":
        return None
    is_pure = any(
        x.op != "call_packed" for x in read_at(editor.state.converted, rx.Call, call.start)
    )
    return edit_call(call, callee=relax_name(editor, "call_pure_packed")) if is_pure else None


RULES: list[Rule[RelaxEditor]] = [
    Rule("implied-name", tree.Name, _name),
    Rule("subscripted-type", tree.Subscript, _subscripted_type),
    Rule("kernel-call", tree.Call, _kernel_call),
    Rule("match-shape", tree.Call, _match_shape),
    Rule("pure-call", tree.Call, _pure_call, when=loses(Trait.EARLY_RELAX)),
]
