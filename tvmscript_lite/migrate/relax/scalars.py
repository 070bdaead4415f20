"""Rules for scalars and sizes, which were apart before `Trait.PRIM_EXPRESSIONS` made them one."""

from tvmscript_lite.diagnostics import error
from tvmscript_lite.dialects import Trait
from tvmscript_lite.edit.rules import Rule
from tvmscript_lite.migrate.editor import loses
from tvmscript_lite.migrate.relax.state import (
    RelaxEditor,
    is_declaration,
    is_shape,
    is_size,
    relax_name,
    scalar_dtype,
)
from tvmscript_lite.syntax import tree
from tvmscript_lite.syntax.calls import argument, string_value
from tvmscript_lite.syntax.names import target_names
from tvmscript_lite.syntax.text import flat


def _leaves(node: tree.Expr) -> list[tree.Expr]:
    """An expression, or else those within a tuple or a list."""
    if type(inner := tree.unwrap(node)) is tree.Display:
        return [leaf for item in inner.items for leaf in _leaves(item)]
    return [node]


def mark_type(editor: RelaxEditor, node: tree.Expr | None) -> None:
    """An expression is a type or a list of them, in which `T.int64` may become `R.Prim`."""
    for each in _leaves(node) if node and not editor.new.has(Trait.PRIM_EXPRESSIONS) else ():
        if dtype := scalar_dtype(editor, each):
            editor.splicer.replace(each, relax_name(editor, f'Prim("{dtype}")'))


def mark_value(editor: RelaxEditor, node: tree.Expr, wraps_numbers: bool = False) -> None:
    """An expression is a value of Relax or a tuple of them, in which a size may need wrapping."""
    for each in _leaves(node) if editor.loses(Trait.PRIM_EXPRESSIONS) else ():
        if is_size(editor, each) or (wraps_numbers and flat(each).lstrip("-")[:1].isdigit()):
            editor.splicer.replace(each, _prim_value(editor, editor.text(tree.unwrap(each))))


def _prim_value(editor: RelaxEditor, text: str) -> str:
    return relax_name(editor, f"prim_value({text})")


def stated_value(editor: RelaxEditor, node: tree.Expr | None) -> tree.Expr | None:
    """The value in a type that is written `R.Prim(value=...)`."""
    is_prim = type(node) is tree.Call and editor.names.path(node) == "R.Prim"
    value = argument(node, 1, "value") if is_prim else None  # type: ignore[arg-type]
    return None if value is None or flat(value) == "None" else value


def _scalar_value(editor: RelaxEditor, call: tree.Call) -> str | None:
    """`R.Prim(value=...)` keeps only its dtype. For parameters, see `signatures`."""
    if (value := stated_value(editor, call)) is None:
        return None
    dtype = string_value(argument(call, 0, "dtype"))
    if not dtype and type(value) is tree.Call:
        dtype = editor.names.meaning(value)
    is_float = type(value) is tree.Number and not value.text.isdigit()
    dtype = dtype or ("float64" if is_float else "int64")
    return relax_name(editor, f'Prim("{dtype}")')


def _wrapped_variable(editor: RelaxEditor, call: tree.Call) -> str | None:
    """`R.prim_value(x)` is `x` itself, if that stays a variable of Relax."""
    match call.items:
        case [tree.Name(text=name) as item] if name in editor.names.local and editor.has_ir:
            return None if is_size(editor, item) else editor.text(item)
    return None


# ---- Assignments


def _assignment(editor: RelaxEditor, stmt: tree.Assign | tree.AnnAssign) -> str | None:
    target, value = stmt.targets[0] if type(stmt) is tree.Assign else stmt.target, stmt.value  # type: ignore[union-attr]
    annotation = getattr(stmt, "annotation", None)
    if value is None:
        return None
    if flat(value) in editor.state.callees:  # `cls = Module`
        editor.state.callees.update(target_names(target))
    sizes, given = set[str](), dict[tree.Node, str]()
    for names, part in pairs(target, value):
        if is_declaration(editor, part):
            given[part] = _declaration(editor, part)
            sizes.update(names)
        elif editor.old.has(Trait.PRIM_EXPRESSIONS):
            if _bound_scalar(editor, names, part, annotation, given):
                sizes.update(names)
        elif is_size(editor, part) or (is_shape(part) and len(names) > 1):
            sizes.update(names)
            if editor.new.has(Trait.PRIM_EXPRESSIONS):
                given[part] = f"I.meta_var({editor.text(tree.unwrap(part))})"
    mark_type(editor, annotation)
    text = editor.splice(stmt, given)
    if annotation and sizes and editor.loses(Trait.PRIM_EXPRESSIONS):
        text = f"{editor.text(target)} = {given.get(value) or editor.text(value)}"
    editor.state.sizes = editor.state.sizes.difference(target_names(target)) | sizes
    return text


def pairs(target: tree.Expr, value: tree.Expr) -> list[tuple[list[str], tree.Expr]]:
    """Each part of an assignment's value, with the names that it is bound to."""
    names, items = tree.unwrap(target), tree.unwrap(value)
    if type(names) is type(items) is tree.Display and len(names.items) == len(items.items):
        return [x for each in zip(names.items, items.items, strict=True) for x in pairs(*each)]
    return [(target_names(target), value)]


def _declaration(editor: RelaxEditor, call: tree.Expr) -> str:
    """From `Trait.PRIM_EXPRESSIONS`, TVM knows a declaration by its very text: `T.int64()`."""
    assert isinstance(call, tree.Call)
    text = editor.text(call)
    if not editor.gains(Trait.PRIM_EXPRESSIONS):
        return text
    if editor.names.meaning(call) in ("Var", "SizeVar"):
        dtype = string_value(argument(call, 1, "dtype"))
        text = f"{editor.prefix}.{dtype}()" if dtype else text
    if not (text.startswith("T.") and text.endswith("()")):
        message = f"TVM {editor.new.version} declares a size only as `T.int64()` and its kind"
        raise error(message, editor.span(call), hint="import it as `T`", code="inexpressible")
    return text


def _bound_scalar(
    editor: RelaxEditor,
    names: list[str],
    value: tree.Expr,
    annotation: tree.Expr | None,
    given: dict[tree.Node, str],
) -> bool:
    """Edit a value for a version in which `m = n * 2` binds nothing. True if it names a size."""
    is_lost, computed = editor.loses(Trait.PRIM_EXPRESSIONS), editor.state.computed
    if type(value) is tree.Call and editor.names.meaning(value) == "meta_var" and value.items:
        if is_lost:
            given[value] = editor.text(value.items[0])
        return all(is_size(editor, each) or is_shape(each) for each in _leaves(value.items[0]))
    is_wrapped = type(value) is tree.Call and editor.names.path(value) == "R.prim_value"
    inner = value.items[0] if type(value) is tree.Call and is_wrapped and value.items else value
    dtype = scalar_dtype(editor, annotation)
    if annotation and editor.names.path(annotation) == "R.Prim" and type(annotation) is tree.Call:
        dtype = string_value(argument(annotation, 0, "dtype")) or ""
    literal = flat(inner).lstrip("-")
    is_number = bool(dtype or is_wrapped) and (
        literal[:1].isdigit() or literal in ("True", "False")
    )
    if not is_lost or not (is_number or is_size(editor, inner)):
        mark_value(editor, value)
        return False
    text = editor.text(tree.unwrap(inner))
    is_alias = computed is None or not computed.isdisjoint(names)
    if is_number and (
        is_alias or (dtype not in ("", "int64") and (dtype == "bool" or not is_wrapped))
    ):
        text = f"{editor.prefix}.{dtype or 'int64'}({text})"
    given[value] = text if is_alias else _prim_value(editor, text)
    return is_alias


def _return(editor: RelaxEditor, stmt: tree.Return) -> None:
    if stmt.value:
        mark_value(editor, stmt.value)


RULES: list[Rule[RelaxEditor]] = [
    Rule("scalar-value", tree.Call, _scalar_value, ["R.Prim"], loses(Trait.PRIM_TYPE_VALUES)),
    Rule("wrapped", tree.Call, _wrapped_variable, ["R.prim_value"], loses(Trait.PRIM_EXPRESSIONS)),
    Rule("assignment", tree.Assign, _assignment),
    Rule("annotated-assignment", tree.AnnAssign, _assignment),
    Rule("return", tree.Return, _return),
]
