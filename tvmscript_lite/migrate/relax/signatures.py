"""The rule for a function: its parameters, and the sizes that it has to quote or to declare."""

import re
from collections.abc import Iterator

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import error
from tvmscript_lite.dialects import Trait
from tvmscript_lite.edit.names import names_in, statements_in
from tvmscript_lite.edit.rules import Rule, edit_call
from tvmscript_lite.frontend.relax.names import BARE_TYPES
from tvmscript_lite.ir import relax as rx
from tvmscript_lite.migrate.relax.scalars import mark_type, pairs, stated_value
from tvmscript_lite.migrate.relax.state import RelaxEditor, read_at, relax_name, scalar_dtype
from tvmscript_lite.relax.conversion import computed_with
from tvmscript_lite.syntax import literals, tree
from tvmscript_lite.syntax.calls import argument, keyword, string_value
from tvmscript_lite.syntax.names import assigned_names
from tvmscript_lite.syntax.text import flat

_WORD = re.compile(r"(?<![\w.])[^\W\d]\w*\b(?![.(])")
_SHAPE_KEYWORDS = {"Tensor": "shape", "DTensor": "shape", "Shape": "values"}


def _function(editor: RelaxEditor, function: tree.FunctionDef) -> str:
    state, parameters = editor.state, function.parameters.items
    outer = state.sizes, state.renamed, state.computed
    annotations = [x for x in (*[each.annotation for each in parameters], function.returns) if x]
    sizes = [size for each in annotations for size in _sizes_in(editor, each)]
    quoted = {word for size in sizes for word in _WORD.findall(string_value(size) or "")}
    own = {each.name for each in parameters}
    state.callees.add(function.name)
    state.callees.update(own)
    state.sizes = (state.sizes - own) | quoted
    state.renamed = {old: new for old, new in state.renamed.items() if old not in own}
    state.computed = _computed(editor, function) if state.computed is None else state.computed

    unquoted = _implicit_sizes(editor, function)
    if editor.loses(Trait.PRIM_EXPRESSIONS):
        unquoted += _split_scalars(editor, function)
    state.sizes.update(unquoted)
    if editor.loses(Trait.PRIM_TYPE_VALUES):
        _join_scalars(editor, function)
    given = {each: _decorator(editor, function, each) for each in function.decorators}
    for size in sizes:
        if any(name.text in unquoted for name in names_in(size)):
            editor.splicer.replace(size, literals.quote(" ".join(editor.text(size).split())))
    for each in annotations:
        mark_type(editor, each)
    if function.generics and not editor.new.has(Trait.TYPE_VARIABLES):
        given[function.generics] = ""  # type: ignore[index]
    _declare(editor, function.suite, unquoted)
    text = editor.splice(function, given)  # type: ignore[arg-type]
    state.sizes, state.renamed, state.computed = outer
    return text


def _decorator(editor: RelaxEditor, function: tree.FunctionDef, node: tree.Expr) -> str:
    """`pure=False` is added where 2022 did not ask for it, and a lacking option is dropped."""
    call = node if type(node) is tree.Call else tree.Call(node.start, node.end, node, [])
    if editor.names.path(node) != "R.function":
        return editor.text(node)
    if editor.loses(Trait.EARLY_RELAX) and not call.items:
        read = read_at(editor.state.converted, ir.RelaxFunction, function.keyword)
        return editor.text(call.callee) + "(pure=False)" * any(not each.is_pure for each in read)
    if (checks := keyword(call, "check_well_formed")) and not editor.new.has(Trait.OPTIONAL_CHECKS):
        new = edit_call(call, {checks: None})
        return editor.splicer.render(call, new) if new.items else editor.text(call.callee)
    return editor.text(node)


def _computed(editor: RelaxEditor, function: tree.FunctionDef) -> set[str] | None:
    """The names of the scalars that a function computes with, once it is converted."""
    if not (new := (*read_at(editor.state.converted, ir.RelaxFunction, function.keyword),)):
        return None
    old = (*read_at(editor.scripts, ir.RelaxFunction, function.keyword),)
    kept = {each.var.name for each in ir.find(new, rx.Binding)}
    inlined = {each.var.name for each in ir.find(old, rx.Binding)} - kept
    return inlined | {x.name for each in new for x in computed_with(each) if type(x) is ir.Var}


def _sizes_in(editor: RelaxEditor, root: tree.Node) -> Iterator[tree.Expr]:
    """The sizes in the types within an expression."""
    for node in tree.walk(root):
        if isinstance(node, tree.Call | tree.Subscript):
            head = tree.children(node)[0]
            kind = flat(head) if flat(head) in BARE_TYPES else editor.names.path(head)[2:]
            shape = node.items[0] if node.items else None
            if type(node) is tree.Call:
                shape = argument(node, 0, _SHAPE_KEYWORDS.get(kind, ""))
            if (
                kind in _SHAPE_KEYWORDS
                and shape
                and type(shape := tree.unwrap(shape)) is tree.Display
            ):
                yield from shape.items
            elif value := stated_value(editor, node):
                yield value


def _implicit_sizes(editor: RelaxEditor, function: tree.FunctionDef) -> list[str]:
    """The sizes that no statement declares, and that the target needs quoted or declared.

    They are `TypeVar`s, and in 2022 any new name in a shape.
    """
    names, state = editor.names, editor.state
    generics = [each.name for each in function.generics.items] if function.generics else []
    words = dict.fromkeys(name.text for name in names_in(function) if "." not in name.text)
    own = {*[each.name for each in function.parameters.items], *_assigned(function.suite)}
    found = [*generics, *[x for x in words if x not in own and names.host.is_size(x)]]
    if editor.new.has(Trait.TYPE_VARIABLES):
        state.sizes.update(found)
        found = []
    shapes: list[tree.Expr] = []
    for node in tree.walk(function):
        if isinstance(node, tree.Call | tree.Subscript):
            head = flat(tree.children(node)[0])
            shapes += node.items[:1] * (head in BARE_TYPES and editor.old.has(Trait.EARLY_RELAX))
            shapes += node.items[1:] * head.endswith(".match_shape")
    for name in [name.text for shape in shapes for name in names_in(shape)]:
        is_bound = name in own or name in state.sizes or names.is_host_name(name)
        if not is_bound and name.isidentifier() and name not in ("_", "None", *BARE_TYPES):
            found.append(name)
    return [*dict.fromkeys(found)]


def _split_scalars(editor: RelaxEditor, function: tree.FunctionDef) -> list[str]:
    """`n: T.int64` becomes `n_1: R.Prim(value="n")` if it is used as a size. Gives such names."""
    computed, found = editor.state.computed, []
    for each in function.parameters.items:
        dtype, stated = scalar_dtype(editor, each.annotation), each.annotation
        if type(stated) is tree.Call and editor.names.path(stated) == "R.Prim":
            dtype = string_value(argument(stated, 0, "dtype")) or ""
        if dtype == "int64" and (computed is None or each.name in computed):
            prim = relax_name(editor, f'Prim(value="{each.name}")')
            editor.splicer.replace(each, f"{editor.names.fresh(each.name)}: {prim}")
            found.append(each.name)
        elif dtype and computed and each.name in computed:
            raise editor.cannot_edit(f"a scalar of `{dtype}` that is computed with", each)
    return found


def _join_scalars(editor: RelaxEditor, function: tree.FunctionDef) -> None:
    """`arg: R.Prim(value="n")` becomes `n: T.int64`, if that is where `n` first appears.

    If earlier parameters define the value, the body checks it.
    """
    defined, seen, checks = set[str](), set[str](), []
    for each in function.parameters.items:
        if value := stated_value(editor, each.annotation):
            text = string_value(value) or editor.text(value)
            name, dtype = text, _declared_dtype(editor, function.suite, text)
            if text in seen or not (string_value(value) and text.isidentifier()):
                if not defined.issuperset(_WORD.findall(text)) or dtype != "int64":
                    message = f"TVM {editor.new.version} cannot express this `R.Prim(value=...)`"
                    hint = (
                        "a scalar must come before the parameters whose shapes are computed from it"
                    )
                    raise error(message, editor.span(each), hint=hint, code="inexpressible")
                name, shapes = each.name, [relax_name(editor, x) for x in ("shape", "Shape")]
                cast = f"match_cast({shapes[0]}([{name}]), {shapes[1]}([{text}]))"
                checks.append(f"_ = {relax_name(editor, cast)}")
            editor.splicer.replace(each, f"{name}: {editor.prefix}.{dtype}")
            if each.name != "_" and text.isidentifier():
                editor.state.renamed[each.name] = text
        for text in [string_value(size) or flat(size) for size in _sizes_in(editor, each)]:
            defined.add(text)
            seen.update(_WORD.findall(text))
    body = [x for x in function.suite.body if not (tree.is_docstring(x) or _declared(editor, x))]
    if checks and body:
        editor.splicer.insert_before(body[0], checks)


def _declared(editor: RelaxEditor, stmt: tree.Stmt) -> dict[str, str]:
    """The sizes that a statement declares, with their dtypes."""
    parts = pairs(stmt.targets[0], stmt.value) if type(stmt) is tree.Assign else []
    calls = [(names, value) for names, value in parts if type(value) is tree.Call]
    return {x: dtype for names, v in calls if (dtype := scalar_dtype(editor, v)) for x in names}


def _declared_dtype(editor: RelaxEditor, suite: tree.Suite, name: str) -> str:
    return next(filter(None, [_declared(editor, x).get(name) for x in suite.body]), "int64")


def _assigned(suite: tree.Suite) -> set[str]:
    return {x for stmt in suite.body for each in statements_in(stmt) for x in assigned_names(each)}


def _declare(editor: RelaxEditor, suite: tree.Suite, sizes: list[str]) -> None:
    """Declare the sizes that a body uses, after its docstring."""
    used = {name.text for name in names_in(suite)} - _assigned(suite)
    lines = [f"{name} = {editor.prefix}.int64()" for name in sizes if name in used]
    if lines and (first := next((x for x in suite.body if not tree.is_docstring(x)), None)):
        editor.splicer.insert_before(first, lines)


RULES: list[Rule[RelaxEditor]] = [Rule("function", tree.FunctionDef, _function)]
