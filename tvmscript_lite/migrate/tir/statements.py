"""Rules for statements other than assignments, among them the `with` forms that were removed."""

from tvmscript_lite import ir
from tvmscript_lite.dialects import Trait
from tvmscript_lite.dialects.respellings import SCOPED_DECLARATIONS
from tvmscript_lite.edit.names import call_of, suites_of
from tvmscript_lite.edit.rules import Rule
from tvmscript_lite.migrate.editor import loses, target_has, target_lacks
from tvmscript_lite.migrate.tir.assignments import declaration
from tvmscript_lite.migrate.tir.blocks import listed_axes
from tvmscript_lite.migrate.tir.state import TirEditor, bind_values
from tvmscript_lite.syntax import tree
from tvmscript_lite.syntax.calls import argument, string_value
from tvmscript_lite.syntax.names import assigned_names, target_names
from tvmscript_lite.syntax.text import flat, reindented

# ---- Simple statements


def _docstring(editor: TirEditor, stmt: tree.ExprStmt) -> str | None:
    """A docstring stays, even if it reads like a dtype."""
    return editor.splicer.original(stmt) if tree.is_docstring(stmt) else None


def _return_statement(editor: TirEditor, stmt: tree.ExprStmt) -> str | None:
    """`T.ret(x)` and `T.Return(x)` become `return x` for a target that lacks them."""
    call: tree.Expr | None = call_of(stmt)
    if type(call) is tree.Call and editor.names.meaning(call) == "evaluate" and call.items:
        call = call.items[0] if editor.names.meaning(call.items[0]) == "ret" else None
    if type(call) is not tree.Call or not call.items:
        return None
    is_ret = editor.names.meaning(call) == "ret"
    is_lacking = not editor.new.spelling("ret") if is_ret else editor.loses(Trait.TILES)
    return f"return {editor.text(call.items[0])}" if is_lacking else None


def _return_call(editor: TirEditor, stmt: tree.Return) -> str | None:
    """`return x` becomes `T.ret(x)`."""
    return f"{editor.spell('ret', stmt)}({editor.text(stmt.value)})" if stmt.value else None


def _attr_calls(editor: TirEditor, stmt: tree.Stmt) -> list[str]:
    """`T.attr({...})` as one call for each entry; empty for any other form."""
    match call_of(stmt):
        case tree.Call(items=[tree.Display(items=entries)]) as call:
            pairs = [each for each in entries if type(each) is tree.Pair]
            keys = [editor.new.spell_key(string_value(each.key) or "") for each in pairs]
            if not all(keys) or len(pairs) != len(entries):
                raise editor.cannot_edit("these attributes", call)
            return [
                f'{editor.prefix}.attr(0, "{key}", {editor.text(pair.value)})'
                for key, pair in zip(keys, pairs, strict=True)
            ]
    return []


def _attr_statement(editor: TirEditor, stmt: tree.ExprStmt) -> str | None:
    calls = _attr_calls(editor, stmt)
    return editor.splicer.lines(stmt, calls) if calls else None


def _error_kind(editor: TirEditor, stmt: tree.Assert) -> str | None:
    """The message `("RuntimeError", ["text"])` becomes `"text"`."""
    match stmt.message and tree.unwrap(stmt.message):
        case tree.Display(items=[kind, tree.Display(items=parts)]) if stmt.message:
            if string_value(kind) != "RuntimeError" or len(parts) != 1:
                editor.require(Trait.ERROR_KINDS, kind)
            return editor.splice(stmt, {stmt.message: editor.text(parts[0])})
    return None


def _jump(editor: TirEditor, stmt: tree.KeywordStmt) -> None:
    if stmt.word != "pass":
        editor.require(Trait.JUMPS, stmt)


# ---- Compound statements


def _for(editor: TirEditor, loop: tree.For) -> str:
    call = loop.iterable
    if type(call) is tree.Call and flat(call.callee) == "range" and len(call.items) > 2:
        editor.require(Trait.LOOP_STEPS, call)
    header: dict[tree.Node, str] = {
        call: editor.text(call),
        loop.target: editor.splicer.original(loop.target),
    }
    outer = editor.state.loops
    editor.state.loops = [*outer, *target_names(loop.target)]
    with editor.nested_scope():
        bind_values(editor, loop.target)
        text = editor.splice(loop, header)
    editor.state.loops = outer
    return text


def _with(editor: TirEditor, stmt: tree.With) -> str:
    header: dict[tree.Node, str] = {}
    with editor.nested_scope():
        for item in stmt.items:
            if type(item) is tree.Alias:
                header[item] = editor.splice(
                    item, {item.target: editor.splicer.original(item.target)}
                )
                bind_values(editor, item.target)
            else:
                header[item] = editor.text(item)
        return editor.splice(stmt, header)


def _no_axes(editor: TirEditor, stmt: tree.With) -> str | None:
    """A block's `as []` is dropped."""
    item = stmt.items[0]
    if type(item) is not tree.Alias or target_names(item.target):
        return None
    return editor.splice(stmt, {item: editor.text(item.value)})


def _attr_scope(editor: TirEditor, stmt: tree.With) -> str | None:
    calls = _attr_calls(editor, stmt)
    return editor.splice(stmt, {stmt.items[0]: ", ".join(calls)}) if calls else None


def _let_scope(editor: TirEditor, stmt: tree.With) -> str | None:
    """`with T.let(x, value)` and `with T.LetStmt(value, var=x)` take the target's form."""
    call, is_old = call_of(stmt), editor.names.construct(stmt) == "let_call"
    if call is None or (not is_old and type(stmt.items[0]) is tree.Alias):
        return None
    var = argument(call, 0, "v") if is_old else argument(call, 2, "var")
    value = argument(call, 1 if is_old else 0, "value")
    bind = editor.ir_of(call, ir.Bind)
    needs_cast = bind and bind.var.dtype.pointee and editor.gains(Trait.POINTER_TYPE_OBJECTS)
    is_flat = editor.new.has(Trait.BUFFER_ALLOCATIONS)
    if var is None or value is None or needs_cast or (is_flat and "." in flat(var)):
        raise editor.cannot_edit("this let", call)
    text = f"{editor.spell('bind', call)}({editor.text(value)}"
    name = flat(var)
    if name.isidentifier() and name not in editor.scope and not editor.names.is_host_name(name):
        text = f"{name} = {text})" if is_flat else f"{text}) as {name}"  # Nothing declared it.
    else:
        text = f"{text}, var={editor.text(var)})"
    return _flattened(editor, stmt, text) if is_flat else editor.splice(stmt, {stmt.items[0]: text})


def _scoped_declaration(editor: TirEditor, stmt: tree.With) -> str | None:
    """`with T.allocate(...) as x` and the like become an assignment, followed by the body."""
    match stmt.items[0]:
        case tree.Alias(value=tree.Call() as call, target=tree.Name(text=name) as target):
            # The name will outlive the body, so it must not hide another.
            others = {n for each in _siblings(editor, stmt) for n in assigned_names(each)}
            if name in editor.scope or name in others:
                name = editor.names.fresh(name)
            with editor.nested_scope():
                return _flattened(editor, stmt, declaration(editor, stmt, target, call, name))
    return None


def _flattened(editor: TirEditor, stmt: tree.With, first: str | None) -> str:
    """A statement in place of a `with`, and then its body at the same margin."""
    if first is None or (not editor.has_ir and _names_would_clash(editor, stmt)):
        raise editor.cannot_edit("this `with`", stmt)
    margin, inner = (editor.source.margin_at(each.start) for each in (stmt, stmt.suite.body[0]))
    body = editor.text(stmt.suite).removeprefix(":")
    if margin == inner:
        return f"{first}\n{margin}{body.lstrip()}"
    return first + reindented(body, inner, margin)


def _siblings(editor: TirEditor, stmt: tree.Stmt) -> list[tree.Stmt]:
    return [each for each in editor.suites[-1].body if each is not stmt]


def _names_would_clash(editor: TirEditor, stmt: tree.With) -> bool:
    """True if the body of a `with` assigns a name that the flattened suite around it does too."""

    def assigned(body: list[tree.Stmt]) -> set[str]:
        return {name for each in body if not suites_of(each) for name in assigned_names(each)}

    around = _siblings(editor, stmt)
    for each in _siblings(editor, stmt):
        if type(each) is tree.With and editor.names.construct(each) in SCOPED_DECLARATIONS:
            around += each.suite.body
    return not assigned(around).isdisjoint(assigned(stmt.suite.body))


_LOSES_SHORTHANDS = loses(Trait.KEYWORD_SHORTHANDS)
RULES: list[Rule[TirEditor]] = [
    Rule("docstring", tree.ExprStmt, _docstring),
    Rule("return-statement", tree.ExprStmt, _return_statement, ["evaluate", "ret", "Return"]),
    Rule("return-call", tree.Return, _return_call, when=target_lacks(Trait.RETURN_STATEMENTS)),
    Rule("attr-statement", tree.ExprStmt, _attr_statement, ["attr"], _LOSES_SHORTHANDS),
    Rule("error-kind", tree.Assert, _error_kind, when=loses(Trait.ERROR_KINDS)),
    Rule("jump", tree.KeywordStmt, _jump),
    Rule("for", tree.For, _for),
    Rule("listed-axes", tree.With, listed_axes, ["block"], loses(Trait.LISTED_AXES)),
    Rule("no-axes", tree.With, _no_axes, ["block"]),
    Rule("attr-scope", tree.With, _attr_scope, ["attr"], _LOSES_SHORTHANDS),
    Rule("let-scope", tree.With, _let_scope, ["let_call", "bind"]),
    Rule(
        "scoped-declaration",
        tree.With,
        _scoped_declaration,
        SCOPED_DECLARATIONS,
        target_has(Trait.BUFFER_ALLOCATIONS),
    ),
    Rule("with", tree.With, _with),
]
