"""Finds the `except` clauses that a wider class in an earlier one would take over."""

import ast
import builtins

from tvmscript_lite.port.context import Context
from tvmscript_lite.port.narrowing import alternatives


def shadowed_class(context: Context, node: ast.expr, wider: str) -> str:
    """A class that is caught after `node`, and that may derive from the built-in class `wider`."""
    program = context.program
    around = [*program.ancestors(node)]
    handler = next(each for each in around if not isinstance(each, ast.Tuple))
    if not isinstance(handler, ast.ExceptHandler):
        return ""
    siblings = program.suite(handler)
    later = siblings[siblings.index(handler) + 1 :]
    for outer in (each for each in around if isinstance(each, ast.Try)):
        later += outer.handlers if any(each in around for each in outer.body) else []
    types = [each.type for each in later if isinstance(each, ast.ExceptHandler) and each.type]
    caught = (each for classes in types for each in alternatives(classes))
    base = getattr(builtins, wider)
    return next((ast.unparse(each) for each in caught if _may_derive(context, each, base)), "")


def _may_derive(context: Context, cls: ast.expr, base: type) -> bool:
    if context.resolver.named(cls):  # The old class caught TVM's own errors as well.
        return False
    if not isinstance(cls, ast.Name):
        return True
    binding = context.program.reaching(cls)
    if isinstance(binding, ast.ClassDef) and binding.end_lineno < cls.lineno:  # type: ignore[operator]
        return any(_may_derive(context, each, base) for each in binding.bases)
    known = None if binding else getattr(builtins, cls.id, None)
    return not isinstance(known, type) or issubclass(known, base)
