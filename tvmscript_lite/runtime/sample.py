"""Makes up the arguments of a trial run."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tvmscript_lite import ir
from tvmscript_lite.arith.evaluate import evaluate
from tvmscript_lite.diagnostics import did_you_mean, error
from tvmscript_lite.query.functions import size_variables
from tvmscript_lite.runtime.arguments import Array, numpy_dtype, solve_sizes

_INTEGERS_BELOW = 8  # Small, since they may well be used as indices.


def sample_arguments(
    func: ir.PrimFunc, given: Mapping[str, Any], seed: int, outputs: frozenset[ir.Buffer]
) -> tuple[list[Any], dict[ir.Var, int]]:
    """Arguments, and the sizes that they have. What is not given by name is random.

    `outputs` are never read, and start as zeros.
    """
    named = symbols_by_name(func)
    values: dict[ir.Var | ir.Buffer, Any] = {}
    for name, value in given.items():
        if name not in named:
            known = [symbol.name for symbol in (*func.params, *size_variables(func))]
            hint = did_you_mean(name, known) or f"it has: {', '.join(known)}"
            raise error(f"`{func.name}` has no parameter or size `{name}`", func.span, hint=hint)
        values[named[name]] = converted(value, named[name], func)
    sizes = {s: v for s, v in values.items() if type(s) is ir.Var and isinstance(v, int)}
    solve_sizes([(s, v) for s, v in values.items() if type(s) is ir.Buffer], sizes)
    arguments = []
    for position, param in enumerate(func.params):
        # A generator each, so that giving one input leaves the others as they were.
        random = np.random.default_rng([seed, position])
        if param in values or param in sizes:
            arguments.append(values.get(param, sizes.get(param)))  # type: ignore[arg-type]
        elif isinstance(param, ir.Var):
            raise missing_values(func, [param])
        else:
            arguments.append(new_array(func, param, sizes, None if param in outputs else random))
    return arguments, sizes


def symbols_by_name(func: ir.PrimFunc) -> dict[str, ir.Var | ir.Buffer]:
    """The parameters and the sizes. A buffer also goes by the name of its handle."""
    symbols: list[ir.Var | ir.Buffer] = [*func.params, *size_variables(func)]
    handles: dict[str, ir.Var | ir.Buffer] = {s.handle: s for s in symbols if type(s) is ir.Buffer}
    return handles | {s.name: s for s in symbols[::-1]}


def converted(value: Any, symbol: ir.Var | ir.Buffer, func: ir.Node) -> Any:
    """A value from the command line, as what a parameter takes."""
    if isinstance(symbol, ir.Var):
        value = value.item() if isinstance(value, np.ndarray) and value.size == 1 else value
        if not isinstance(value, int | float if symbol.dtype.is_float else int):
            raise error(f"`{symbol.name}` takes a number of type {symbol.dtype}", func.span)
        return value
    dtype = numpy_dtype(symbol.dtype)
    if isinstance(value, list | tuple):
        numbers = np.array(value, object).ravel().tolist()
        if not symbol.dtype.is_float:
            low, high = symbol.dtype.limits
            if wrong := [x for x in numbers if not isinstance(x, int) or not low <= x <= high]:
                message = f"`{symbol.name}` holds {symbol.dtype}, which {wrong[0]!r} is not"
                raise error(message, symbol.span or func.span)
        return np.array(value, dtype)
    if not isinstance(value, np.ndarray):
        raise error(f"`{symbol.name}` takes a .npy file or a list", symbol.span or func.span)
    # A .npy file holds a type that numpy lacks as bare bytes.
    is_bare = value.dtype.kind == "V" and value.itemsize == dtype.itemsize
    return np.array(value.view(dtype) if is_bare else value, order="C")


def missing_values(func: ir.Node, variables: list[ir.Var]) -> Exception:
    names = ", ".join([f"`{var.name}`" for var in variables])
    example = " ".join([f"{var.name}={1.0 if var.dtype.is_float else 64}" for var in variables])
    return error(f"a value is needed for {names}", func.span, hint=f"add `{example}`")


def new_array(
    func: ir.PrimFunc,
    buffer: ir.Buffer,
    sizes: dict[ir.Var, int],
    random: np.random.Generator | None = None,
) -> Array:
    """An array for a parameter: random, or else of zeros."""
    shapes = tuple([each.shape for each in func.params if type(each) is ir.Buffer])
    if missing := [var for var in ir.find(shapes, ir.Var) if var not in sizes]:
        raise missing_values(func, missing)
    shape = [evaluate(size, sizes) or 0 for size in buffer.shape]
    if min(shape, default=0) < 0:
        raise error(
            f"`{buffer.name}` would have the shape {tuple(shape)}", buffer.span or func.span
        )
    array = np.zeros(shape, numpy_dtype(buffer.dtype))
    strides = [evaluate(stride, sizes) or 0 for stride in buffer.strides]
    if strides and min(strides) > 0 and array.size:
        memory = np.zeros(1 + int(np.dot(np.subtract(shape, 1), strides)), array.dtype)
        array = np.ndarray(
            shape, array.dtype, memory, strides=[n * array.itemsize for n in strides]
        )
    if random is not None:
        fill_randomly(array, random)
    return array


def fill_randomly(array: Array, random: np.random.Generator) -> None:
    if array.dtype.kind in "biu":
        array[...] = random.integers(0, 2 if array.dtype == bool else _INTEGERS_BELOW, array.shape)
    else:
        array[...] = random.uniform(-1, 1, array.shape)


def duplicate(value: Any) -> Any:
    """A copy of an argument, with the same strides."""
    if not isinstance(value, np.ndarray) or value.flags.c_contiguous:
        return value.copy() if isinstance(value, np.ndarray) else value
    memory = np.zeros(
        1 + int(np.dot(np.subtract(value.shape, 1), value.strides)) // value.itemsize, value.dtype
    )
    copy: Array = np.ndarray(value.shape, value.dtype, memory, strides=value.strides)
    copy[...] = value
    return copy
