"""Rules for modules and functions: their decorators and signatures."""

import re
from itertools import takewhile

from tvmscript_lite.dialects import Trait
from tvmscript_lite.dialects.respellings import DECORATOR_TRAITS
from tvmscript_lite.edit.names import head_of, names_in
from tvmscript_lite.edit.rules import Rule, edit_call
from tvmscript_lite.edit.splice import DELETED
from tvmscript_lite.ir.dtype import COMMON_NAMES
from tvmscript_lite.migrate.tir.buffers import buffer_binding
from tvmscript_lite.migrate.tir.state import Binding, Sort, TirEditor
from tvmscript_lite.syntax import tree
from tvmscript_lite.syntax.calls import argument, keyword, string_value
from tvmscript_lite.syntax.names import target_names

_VARIABLE = re.compile(r"(?<![\w.])[^\W\d]\w*\b(?![.(])")


def _module(editor: TirEditor, module: tree.ClassDef) -> str:
    """Assignments in a module are not lets, and stay. Old dumps end with one that is dropped."""
    given = _decorators(editor, module)
    for stmt in module.suite.body:
        if type(stmt) is tree.Assign:
            text = editor.splicer.original(stmt)
            editor.splicer.replace(stmt, DELETED if text == "__tvm_meta__ = None" else text)
    return editor.splice(module, given)


def _function(editor: TirEditor, function: tree.FunctionDef) -> str:
    given = _decorators(editor, function)
    with editor.nested_scope():
        statements = []
        if editor.loses(Trait.ANY_BUFFER_IN_SIGNATURE) or _loses_its_sizes(editor, function):
            statements = _match_symbolic_buffers(editor, function)
        editor.state.in_signature = True
        given[function.parameters] = editor.text(function.parameters)
        editor.state.in_signature = False
        for parameter in function.parameters.items:
            editor.scope[parameter.name] = _parameter_binding(editor, parameter)
        if statements:
            given[function.suite] = _after_declarations(editor, function.suite, statements)
        if function.generics and editor.loses(Trait.TYPE_VARIABLES):
            given[function.generics] = ""
        text = editor.splice(function, given)
    if function.decorators:
        return text
    # A member of a module of 2021.
    return editor.splicer.lines(function, [f"@{_bare_decorator(editor, function)}", text])


def _parameter_binding(editor: TirEditor, parameter: tree.Parameter) -> Binding:
    kind = parameter.annotation
    if isinstance(kind, tree.Call | tree.Subscript) and editor.names.construct(kind) == "Buffer":
        return buffer_binding(editor, parameter.name, kind)
    is_buffer = editor.names.meaning(kind) == "Buffer"
    # A macro's parameter has no annotation, and may be given anything.
    sort: Sort = "scalar" if kind else "unknown"
    return Binding("buffer" if is_buffer else "value", parameter.name, sort=sort)


# ---- Decorators


def _decorators(editor: TirEditor, node: tree.Definition) -> dict[tree.Node, str]:
    return {each: _decorator(editor, node, each) for each in node.decorators}


def _decorator(editor: TirEditor, node: tree.Definition, decorator: tree.Expr) -> str:
    path = editor.names.path(decorator)
    if path == "T":  # `@tvm.script.tir`, in 2021.
        return _bare_decorator(editor, node)
    text = editor.text(decorator)  # This also refuses options that the target cannot express.
    if path not in ("T.prim_func", "I.ir_module"):
        return text
    if type(decorator) is not tree.Call:
        return _bare_decorator(editor, node, text)
    lacking = [name for name, trait in DECORATOR_TRAITS.items() if not editor.new.has(trait)]
    dropped = [item for name in lacking if (item := keyword(decorator, name))]
    if dropped and len(dropped) == len(decorator.items):
        return editor.text(decorator.callee)
    options = _new_options(editor, node)
    added = [each for each in options if not keyword(decorator, each.partition("=")[0])]
    return editor.splicer.render(
        decorator, edit_call(decorator, dict.fromkeys(dropped), last=added)
    )


def _bare_decorator(editor: TirEditor, node: tree.Definition, name: str = "") -> str:
    """The decorator for a definition that stated no options."""
    default = f"{editor.prefix}.prim_func" if type(node) is tree.FunctionDef else "I.ir_module"
    options = ", ".join(_new_options(editor, node))
    return f"{name or default}({options})" if options else name or default


def _new_options(editor: TirEditor, node: tree.Definition) -> list[str]:
    options = []
    if type(node) is tree.FunctionDef and editor.gains(Trait.NATIVE_FUNCTIONS):
        options.append("s_tir=True")
    if editor.state.is_ill_formed and node is editor.definition.syntax:
        options.append("check_well_formed=False")
    return options


# ---- Symbolic shapes, for a target that has none in signatures


def _loses_its_sizes(editor: TirEditor, function: tree.FunctionDef) -> bool:
    """Whether a signature has `TypeVar`s, and the target does not."""
    return editor.loses(Trait.TYPE_VARIABLES) and (
        bool(function.generics)
        or any(editor.names.host.is_size(head_of(x)) for x in names_in(function.parameters))
    )


def _match_symbolic_buffers(editor: TirEditor, function: tree.FunctionDef) -> list[str]:
    """Turn each buffer with a symbolic shape into a handle. Returns what the body must declare."""
    names, prefix = editor.names, editor.prefix
    generics = [each.name for each in function.generics.items] if function.generics else []
    sizes, matches = [], []
    for parameter in function.parameters.items:
        call = parameter.annotation
        if type(call) is not tree.Call or names.meaning(call) != "Buffer":
            continue
        shape = argument(call, 0, "shape") or call
        quoted = {node: text for node in tree.walk(shape) if (text := string_value(node))}
        own = [
            name
            for name in _VARIABLE.findall(" ".join(quoted.values()))
            if name in names.local or not names.host.is_value(name)
        ] + [
            name
            for name in map(head_of, names_in(call))
            if name in names.local or name in generics or names.host.is_size(name)
        ]
        if not own:
            continue
        sizes += own
        for node, text in quoted.items():
            editor.splicer.replace(node, text)
        handle = f"{parameter.name}_handle"
        handle = names.fresh(handle) if handle in names.local else handle
        editor.splicer.replace(parameter, f"{handle}: {prefix}.handle")
        items = editor.splicer.joined(call.items)
        matches.append(f"{parameter.name} = {prefix}.match_buffer({handle}, {items})")
    declared = {each.name for each in function.parameters.items}
    for stmt in _leading_declarations(editor, function.suite):
        declared.update(target_names(stmt.targets[0]) if type(stmt) is tree.Assign else ())
    variables = [
        f"{name} = {prefix}.int{64 if name in generics or names.host.is_size(name) else 32}()"
        for name in dict.fromkeys(sizes)
        if name not in declared
    ]
    return [*variables, *matches]


def _leading_declarations(editor: TirEditor, suite: tree.Suite) -> list[tree.Stmt]:
    """The docstring and the declarations of variables that a body starts with."""

    def declares(stmt: tree.Stmt) -> bool:
        value = tree.unwrap(stmt.value) if type(stmt) is tree.Assign else None
        return all(
            type(each) is tree.Call
            and not each.items
            and editor.names.meaning(each) in COMMON_NAMES
            for each in (value.items if type(value) is tree.Display else [value])
        )

    return list(takewhile(lambda stmt: declares(stmt) or tree.is_docstring(stmt), suite.body))


def _after_declarations(editor: TirEditor, suite: tree.Suite, statements: list[str]) -> str:
    """A body's text, with statements added after its leading declarations."""
    splicer, count = editor.splicer, len(_leading_declarations(editor, suite))
    if count == 0:
        return splicer.prepend(suite, statements)
    if count < len(suite.body):
        splicer.insert_before(suite.body[count], statements)
    else:
        last = suite.body[-1]
        splicer.replace(last, splicer.lines(last, [splicer.original(last), *statements]))
    return editor.text(suite)


RULES: list[Rule[TirEditor]] = [
    Rule("module", tree.ClassDef, _module),
    Rule("function", tree.FunctionDef, _function),
]
