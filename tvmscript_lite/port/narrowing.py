"""Finds the `isinstance` test that has certainly passed where an expression is evaluated."""

import ast
from collections.abc import Iterator

from tvmscript_lite.port.program import Program

_EXITS = (ast.Return, ast.Raise, ast.Continue, ast.Break)
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)


def tested_classes(program: Program, node: ast.expr) -> list[ast.expr]:
    """The classes of the nearest such test of a name, or of its fields or items."""
    inner: ast.AST = node
    for outer in program.ancestors(node):
        for test in _passed(outer, inner):
            match test:
                case ast.Call(ast.Name("isinstance"), [subject, classes]) if _same(subject, node):
                    return [] if _is_assigned(node, outer, test) else [*alternatives(classes)]
        if isinstance(inner := outer, _SCOPES):
            break
    return []


def _same(a: ast.expr, b: ast.expr) -> bool:
    return type(a) is type(b) and ast.dump(a) == ast.dump(b)


def _passed(outer: ast.AST, inner: ast.AST) -> Iterator[ast.expr]:
    """The conditions that hold whenever a node's child is reached, the nearest first."""
    blocks = [getattr(outer, name, None) for name in ("body", "orelse", "values")]
    siblings = next((each for each in blocks if isinstance(each, list) and inner in each), [inner])
    for earlier in reversed(siblings[: siblings.index(inner)]):
        match outer, earlier:
            case ast.BoolOp(op), _:
                yield from _implied(earlier, isinstance(op, ast.And))
            case _, ast.Assert(test):
                yield from _implied(test, True)
            case _, ast.If(test, [*_, last]) if isinstance(last, _EXITS):
                yield from _implied(test, False)
    if isinstance(outer, ast.If | ast.IfExp) and inner is not outer.test:
        yield from _implied(outer.test, inner is outer.body or siblings is outer.body)


def _implied(test: ast.AST, outcome: bool) -> Iterator[ast.expr]:
    """The parts of a condition that are true if it has this outcome."""
    match test:
        case ast.UnaryOp(ast.Not(), operand):
            yield from _implied(operand, not outcome)
        case ast.BoolOp(op, values) if isinstance(op, ast.And) == outcome:
            for each in values:
                yield from _implied(each, outcome)
        case ast.Call() if outcome:
            yield test


def _is_assigned(node: ast.expr, around: ast.AST, test: ast.expr) -> bool:
    """Whether a name in an expression may get another value after the test."""
    names = {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
    return any(
        isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store) and each.id in names
        for each in ast.walk(around)
        if getattr(each, "lineno", 0) >= test.lineno
    )


def alternatives(classes: ast.expr) -> Iterator[ast.expr]:
    match classes:
        case ast.Tuple(items):
            for each in items:
                yield from alternatives(each)
        case ast.BinOp(left, _, right):
            yield from (*alternatives(left), *alternatives(right))
        case _:
            yield classes
