"""Finds the bindings whose values a variable may have where it is used."""

import ast

from tvmscript_lite.port.program import Function, Program

_LOOPS = ast.For | ast.AsyncFor | ast.While
_DEFERRED = Function | ast.Lambda


def reaching_bindings(program: Program, use: ast.Name) -> list[ast.AST]:
    """The last binding that has certainly run before a use, and those that may have run since."""
    bindings = program.bindings(use.id, use)
    if len(bindings) < 2:
        return bindings
    around, at = [*program.ancestors(use)], program.span(use).start
    local = [each for each in bindings if _function(program, each) is _function(program, use)]
    earlier = [each for each in local if program.takes_effect(each) <= at]
    certain = [each for each in earlier if _always_precedes(program, each, around)]
    last = max(certain, key=program.takes_effect, default=None)
    start, holders = (program.takes_effect(last), [*program.ancestors(last)]) if last else (0, [])
    # A loop that the last binding is outside of brings its own later ones around.
    loops = [each for each in around if isinstance(each, _LOOPS) and each not in holders]
    loops = [each for each in loops if getattr(each, "iter", None) not in [use, *around]]
    end = max([at, *[program.span(each).end for each in loops]])
    return [x for x in bindings if x not in local or start <= program.takes_effect(x) <= end]


def _function(program: Program, node: ast.AST) -> ast.AST | None:
    return next((each for each in program.ancestors(node) if isinstance(each, _DEFERRED)), None)


def _always_precedes(program: Program, binding: ast.AST, around: list[ast.AST]) -> bool:
    """Whether an earlier binding is on every way to the use that has the nodes `around` it."""
    stmt = next(x for x in [binding, *program.ancestors(binding)] if isinstance(x, ast.stmt))
    if isinstance(stmt, ast.For | ast.AsyncFor):
        return any(each in around for each in stmt.body)
    if not isinstance(stmt, ast.Assign | ast.AnnAssign | ast.With | ast.ClassDef | _DEFERRED):
        return False
    if isinstance(program.parent[binding], ast.NamedExpr) or not getattr(stmt, "value", True):
        return False
    while isinstance(outer := program.parent[stmt], ast.With) and outer not in around:
        stmt = outer
    return isinstance(outer, ast.Module) or any(each in around for each in program.suite(stmt))
