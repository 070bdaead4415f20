"""Comparisons of an edited definition with the original, made before it is written."""

from typing import Any

from tvmscript_lite import ir
from tvmscript_lite.edit.python_syntax import check_python
from tvmscript_lite.frontend.scripts import ScriptDefinition
from tvmscript_lite.syntax import tree
from tvmscript_lite.syntax.lexer import words
from tvmscript_lite.syntax.text import double_quoted


def breaks_python(old: ScriptDefinition, new: ScriptDefinition) -> bool:
    """True if Python's parser rejects the new text, but not the old."""
    return bool(check_python(new.span).error) and not check_python(old.span).error


def same_syntax(first: tree.Node, second: tree.Node) -> bool:
    """True if two trees differ only in layout, quotes and redundant parentheses."""
    pending: list[tuple[Any, Any]] = [(first, second)]
    while pending:
        a, b = pending.pop()
        if type(a) is tree.Paren or type(b) is tree.Paren:
            a, b = tree.unwrap(a), tree.unwrap(b)
        kind = type(a)
        if kind is not type(b):
            return False
        if kind is tree.Name or kind is tree.Number:
            is_same = a.text == b.text
        elif kind is tree.Call:
            is_same = len(a.items) == len(b.items)
            pending += (a.callee, b.callee), *zip(a.items, b.items, strict=False)
        elif kind is list:
            is_same = len(a) == len(b)
            pending += zip(a, b, strict=False)
        elif kind is tree.String:
            is_same = double_quoted(a.text) == double_quoted(b.text)
        elif kind is tree.Verbatim:
            is_same = words(a.text) == words(b.text)
        elif isinstance(a, tree.Node):
            is_same = type(a) is not tree.Infix or is_chained(a) == is_chained(b)
            for name in kind.__match_args__[2:]:
                fields = getattr(a, name), getattr(b, name)
                if fields[0] is not fields[1] and name != "keyword":  # That is an offset.
                    pending.append(fields)
        else:
            is_same = a == b or {a, b} == {"", "("}  # A tuple may gain or lose its parentheses.
        if not is_same:
            return False
    return True


def is_chained(node: tree.Infix) -> bool:
    """True for `a < b < c`, and not for `(a < b) < c`."""
    return node.precedence == tree.COMPARISON == node.left.precedence


def as_schedulable(script: ir.Script) -> ir.Script:
    """A script with every function marked `s_tir`, to compare it with one from before that flag."""
    if isinstance(script, ir.PrimFunc):
        return script.replace(schedulable=True)
    if isinstance(script, ir.RelaxFunction):
        return script
    functions = [as_schedulable(f) if isinstance(f, ir.PrimFunc) else f for f in script.functions]
    return script.replace(functions=tuple(functions))


def without_unread(script: ir.Script, old: ir.Script) -> ir.Script:
    """A module without the Relax that `old` kept as text, which an edit may change all the same.

    The kernels to which that Relax gives sizes go too, since their parameters may move.
    """
    if not (isinstance(script, ir.IRModule) and isinstance(old, ir.IRModule)):
        return script
    unread = [x for x in old.functions if type(x) is ir.OpaqueFunction and x.reason]
    names = {each.name for each in unread}
    names |= {w.rpartition(".")[2] for x in unread if "tir_vars" in x.tokens for w in x.tokens}
    kept = {name: script[name] for name in script if name not in names}
    return script.replace(names=tuple(kept), functions=tuple(kept.values()))
