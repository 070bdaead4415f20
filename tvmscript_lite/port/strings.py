"""Ports the strings that TVM reads: attribute keys, targets, and the names of its modules."""

import ast
import json
import re

from tvmscript_lite.diagnostics import ScriptError
from tvmscript_lite.dialects import Trait, moves
from tvmscript_lite.dialects.host_api import OPERATOR_KEYS, TAKE_TARGETS, TARGET_KINDS
from tvmscript_lite.frontend.tir.library.calls import target_options
from tvmscript_lite.port.calls import device_argument
from tvmscript_lite.port.context import Context
from tvmscript_lite.port.program import Function, last_name
from tvmscript_lite.port.resolver import USERS, is_tvm
from tvmscript_lite.source import Source

_TARGET = re.compile(rf"({'|'.join(TARGET_KINDS)})( +-[\w-]+(=\S*| +\w\S*)?)+ *")
_TAKES_MODULE = {"import_module", "__import__", "importorskip", "find_spec", "patch", "setattr"}
_TAKES_KEY = {"get", "pop", "with_attr", "without_attr", "get_attr", "setdefault"}


def port_strings(context: Context) -> None:
    renamed = dict(
        (old, new) if context.target.minor >= first else (new, old)
        for old, new, first in OPERATOR_KEYS
    )
    for node in context.program.all(ast.Constant):
        text, outer = node.value, context.program.parent[node]
        if type(text) is not str or node in context.program.quoted or isinstance(outer, ast.Expr):
            continue
        if isinstance(outer, ast.JoinedStr):
            if outer.values[0] is node and re.match(rf"{_TARGET.pattern}", text):
                _port_target(context, outer, None)
        elif re.fullmatch(r"(tirx?|s_tir)\.\w+", text):
            _port_key(context, node, text)
        elif re.fullmatch(r"tvm(\.\w+)+", text) and _callee_name(outer) in _TAKES_MODULE:
            new = context.successors.of(text)
            _respell(context, node, new.path, new.problem)
        elif text in renamed:
            _respell(context, node, renamed[text])
        elif _TARGET.fullmatch(text):
            _port_target(context, node, text)
        elif _callee_name(outer) in ("hasattr", "getattr", "setattr") and text.isidentifier():
            _report_member(context, node, outer)


def _report_member(context: Context, node: ast.Constant, call: ast.AST) -> None:
    """A member that is named by a string. `hasattr` would turn false, with no error."""
    match call:
        case ast.Call(ast.Name(), [owner, name, *_]) if name is node:
            new = context.successors.of_member(moves.ANY_OWNER, str(node.value)).path
            if new != node.value and context.resolver.owners(owner) != {USERS}:
                advice = f'if this is one of TVM\'s objects, write "{new}"'
                _respell(context, node, new, advice)


def _callee_name(node: ast.AST) -> str:
    return last_name(getattr(node, "func", None))


def _respell(context: Context, node: ast.Constant, new: str, problem: str = "") -> None:
    whole, old = context.span(node), str(node.value)
    span = whole._replace(start=whole.start + 1, end=whole.end - 1)
    if problem:
        context.report(span, f'"{old}"', problem)
    elif new != old:
        context.replace(span, old, new, f'"{old}"')


def _call_around(context: Context, node: ast.AST) -> ast.Call | None:
    """The call that has a node as an argument."""
    outer = context.program.parent[node]
    outer = context.program.parent[outer] if isinstance(outer, ast.keyword) else outer
    return outer if isinstance(outer, ast.Call) else None


def _is_given_to_tvm(context: Context, node: ast.AST) -> bool:
    call = _call_around(context, node)
    return call is not None and is_tvm(context.resolver.owners(call.func))


def _port_key(context: Context, node: ast.Constant, key: str) -> None:
    new = context.successors.of(f"{moves.STRINGS}.{key}").path.partition(".")[2]
    if new == key or context.is_in_script(node):
        return
    outer = context.program.parent[node]
    while isinstance(outer, ast.List | ast.Tuple | ast.Set):
        outer = context.program.parent[outer]
    is_key = isinstance(outer, ast.Subscript | ast.Compare) or node in getattr(outer, "keys", ())
    holder = next(
        n for n in [node, *context.program.ancestors(node)] if context.program.parent[n] is outer
    )
    if is_key or _callee_name(outer) in _TAKES_KEY or _is_given_to_tvm(context, holder):
        _respell(context, node, new)
    else:
        _respell(context, node, key, f'if TVM reads this string, write "{new}"')


def _port_target(context: Context, node: ast.expr, text: str | None) -> None:
    """A target's options become a dict, where the string goes straight to TVM."""
    if context.target.has(Trait.TARGET_OPTION_STRINGS) or context.is_in_script(node):
        return
    if (call := _call_around(context, node)) and text and device_argument(context, call) is node:
        return
    span = context.span(node)
    try:
        options = json.dumps(target_options(text or "")).replace(": true", ": True")
    except ScriptError:
        text = None
    if text and _reaches_only_tvm(context, node):
        context.replace(span, span.text, options, f'"{text}"')
    else:
        example = options if text else '{"kind": "llvm", "mcpu": ...}'
        context.report(span, span.text, f"a target's options are a dict now: {example}")


def _reaches_only_tvm(context: Context, node: ast.expr) -> bool:
    """Whether a value is an argument of TVM's, itself or through a variable with no other use."""
    program = context.program
    match program.parent[node]:
        case ast.Assign([ast.Name(name) as target]):
            uses = [
                each
                for each in program.all(ast.Name)
                if each.id == name and target in program.bindings(name, each)
                if isinstance(each.ctx, ast.Load) or isinstance(program.parent[each], ast.AugAssign)
            ]
            is_ours = bool(uses) and all(_is_target_argument(context, each) for each in uses)
            return is_ours and not _may_be_shared(context, target, uses)
    return _is_target_argument(context, node)


def _may_be_shared(context: Context, target: ast.Name, uses: list[ast.Name]) -> bool:
    """Whether other code may read a variable: a class's, or a module's that is not a script's."""
    program = context.program
    scope = program.owner(target.id, target)
    if scope is not program.globals:
        return scope is not None and isinstance(scope.node, ast.ClassDef)
    if type(program.source) is not Source:
        return False  # Nothing imports a notebook or a page.
    is_setting = any(
        isinstance(x, Function | ast.Lambda) for each in uses for x in program.ancestors(each)
    )
    return is_setting or target.id.isupper() or context.is_exported(target.id)


def _is_target_argument(context: Context, node: ast.expr) -> bool:
    call = _call_around(context, node)
    name = getattr(context.program.parent[node], "arg", None)
    takes_target = name in ("target", "host") or _callee_name(call or node) in TAKE_TARGETS
    return takes_target and _is_given_to_tvm(context, node)
