"""One C file for many kernels of a module."""

from tvmscript_lite import ir
from tvmscript_lite.codegen.program import Options, Program, link, lower_entry
from tvmscript_lite.diagnostics import error
from tvmscript_lite.query.functions import prim_funcs, relax_functions


def generate_library(
    module: ir.Script,
    func: str | None = None,
    *,
    checked: bool = True,
    optimize: bool = True,
    fast_math: bool = False,
    prefix: str = "",
    positions: bool = False,
) -> list[Program]:
    """A program for each kernel of a module, or for each that its Relax function `func` calls.

    They share one `source` and one `header`. The options are those of `generate_c`.
    """
    names = _entries(module, func) if isinstance(module, ir.IRModule) else []
    if not names:
        message = f"`{func}` calls no kernel" if func else f"`{module.name}` has no kernel"
        raise error(message, module.span, hint="only TensorIR becomes C", code="name")
    options = Options(checked, optimize, fast_math)
    units = [lower_entry(module, name, options, disjoint=None) for name in names]
    return link(units, prefix=prefix, positions=positions)


def _entries(module: ir.IRModule, func: str | None) -> list[str]:
    """A private function that only kernels call is no entry."""
    kernels, called = prim_funcs(module), set()
    for name in [func] if func else relax_functions(module):
        from tvmscript_lite.relax.calls import called_kernels

        called.update(called_kernels(name, module))
    helpers = {call.function for call in ir.find(tuple(kernels.values()), ir.FunctionCall)}
    return [
        name
        for name, kernel in kernels.items()
        if name in called or (not func and (kernel.symbol or name not in helpers))
    ]
