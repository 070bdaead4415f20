"""Running a kernel or a model on arrays: as compiled C, or in the interpreter."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from tvmscript_lite import ir
from tvmscript_lite.codegen.program import Options
from tvmscript_lite.query.functions import select_model
from tvmscript_lite.runtime.compiler import native_vectors
from tvmscript_lite.runtime.kernel import compiled_if_possible
from tvmscript_lite.runtime.signature import Kernel

__all__ = ["Kernel", "build", "interpret"]


def build(
    script: ir.Script | ir.RelaxFunction,
    func: str | None = None,
    *,
    checked: bool = True,
    optimize: bool = True,
    fast_math: bool = False,
    sanitize: bool | Iterable[str] = False,
    packed: Mapping[str, Callable[..., Any]] | None = None,
    constants: Sequence[Any] = (),
) -> Any:
    """Compile a function, or a module's `main` or `func`, for this processor.

    Without `checked`, accesses out of bounds go unnoticed. Without `optimize`, the loops run as
    they are written; the results are the same to the bit. With `fast_math` they are not: the
    optimizer may fuse multiply-adds and reorder float sums. What C cannot express is interpreted,
    and so is everything under `sanitize`.

    The result is a `Kernel`, or for a Relax function a `Model`, which returns its arrays. That
    finds its packed functions in `packed`, and each `metadata[...][i]` in `constants`.
    """
    if sanitize:
        return interpret(
            script, func, optimize=optimize, sanitize=sanitize, packed=packed, constants=constants
        )
    module: Any = script
    options = Options(checked, optimize, fast_math, native_vectors())
    if not (name := select_model(script, func)):
        return compiled_if_possible(module, func, options)
    from tvmscript_lite.runtime.relax.building import compiled_together
    from tvmscript_lite.runtime.relax.model import Model

    def kernels(names: list[str]) -> dict[str, Kernel]:
        return compiled_together(module, names, options)

    return Model(script, name, kernels, packed, constants)


def interpret(
    script: ir.Script | ir.RelaxFunction,
    func: str | None = None,
    *,
    checked: bool = True,
    optimize: bool = True,
    fast_math: bool = False,
    sanitize: bool | Iterable[str] = False,
    packed: Mapping[str, Callable[..., Any]] | None = None,
    constants: Sequence[Any] = (),
) -> Any:
    """Like `build`, but on numpy and with no C compiler. It is always checked and exact.

    With `sanitize`, a call raises `SanitizerError` for what it finds. It may name further kinds of
    fault to look for. Without `optimize`, every loop runs one iteration at a time.
    """
    from tvmscript_lite.runtime.interpreted import InterpretedKernel

    module: Any = script
    if not (name := select_model(script, func)):
        return InterpretedKernel(module, func, optimize, sanitize)
    from tvmscript_lite.runtime.relax.model import Model

    kinds = sanitize if isinstance(sanitize, bool | str) else [*sanitize]

    def kernels(names: list[str]) -> dict[str, Kernel]:
        return {each: InterpretedKernel(module, each, optimize, kinds) for each in names}

    return Model(script, name, kernels, packed, constants)
