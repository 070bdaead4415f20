"""Rewriting statements without a visit to the expressions in them."""

from collections.abc import Callable

from tvmscript_lite import ir
from tvmscript_lite.limits import deep


def map_statements(stmt: ir.Stmt, change: Callable[[ir.Stmt], ir.Stmt]) -> ir.Stmt:
    """A statement with `change` applied to the statements directly below it."""
    if type(stmt) is ir.Store:
        return stmt
    result = ir.map_children(stmt, lambda each: change(each) if isinstance(each, ir.Stmt) else each)
    return ir.sequence(result.stmts) if type(result) is ir.Seq and result is not stmt else result


@deep
def rewrite_statements(func: ir.PrimFunc, change: Callable[[ir.Stmt], ir.Stmt]) -> ir.PrimFunc:
    """A function with `change` applied to every statement, from the leaves up."""

    def visit(stmt: ir.Stmt) -> ir.Stmt:
        return change(map_statements(stmt, visit))

    return func.replace(body=visit(func.body))
