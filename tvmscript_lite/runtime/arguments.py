"""Checks the arguments of a call against a function's parameters, and solves for its sizes."""

import numbers
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tvmscript_lite import ir
from tvmscript_lite.arith.evaluate import evaluate
from tvmscript_lite.arith.solve import solve_linear
from tvmscript_lite.ir.dtype import rounded
from tvmscript_lite.numpy_types import numpy_type
from tvmscript_lite.printer import describe
from tvmscript_lite.query.functions import size_variables
from tvmscript_lite.runtime.dlpack import from_dlpack

Array = np.ndarray[Any, Any]


def numpy_dtype(dtype: ir.DType) -> np.dtype[Any]:
    found: np.dtype[Any] = np.dtype(numpy_type(dtype))
    return found


def in_order(
    function: str, params: Sequence[ir.Symbol], args: Sequence[Any], keywords: Mapping[str, Any]
) -> tuple[Any, ...]:
    """The arguments of a call by position. A buffer also has the name of its handle."""
    names = [param.name for param in params]
    handles = {p.handle: i for i, p in enumerate(params) if type(p) is ir.Buffer and p.handle}
    positions, given = {name: i for i, name in enumerate(names)} | handles, dict(enumerate(args))
    for name, value in keywords.items():
        if name not in positions:
            raise TypeError(f"`{function}` has no parameter `{name}`; it takes {', '.join(names)}")
        if name not in handles and names.count(name) > 1:
            raise TypeError(f"`{function}` has several parameters named `{name}`")
        if positions[name] in given:
            raise TypeError(f"`{function}` got two values for `{name}`")
        given[positions[name]] = value
    if missing := [f"`{name}`" for i, name in enumerate(names) if i not in given]:
        raise TypeError(f"`{function}` got no value for {', '.join(missing)}")
    return tuple([given[i] for i in range(len(given))])


def as_array(value: Any, name: str) -> Array:
    """An array that shares the memory of a value."""
    if isinstance(value, np.ndarray):
        return value
    if not hasattr(value, "__dlpack__"):
        raise TypeError(f"`{name}` takes an array, not {type(value).__name__}")
    try:
        array, dtype = from_dlpack(value)
        return array.view(numpy_dtype(ir.dtype(dtype)))
    except (BufferError, RuntimeError, TypeError, ValueError) as failure:
        raise TypeError(f"`{name}` takes an array that the CPU can share: {failure}") from None


def as_scalar(value: Any, param: ir.Var) -> int | float:
    dtype = param.dtype
    if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and value.ndim == 0):
        value = value.item()
    if dtype.is_float and isinstance(value, float | numbers.Real):
        return rounded(float(value), dtype) if dtype.bits < 32 else float(value)
    if not isinstance(value, int):
        raise TypeError(f"`{param.name}` takes {dtype}, not {type(value).__name__}")
    low, high = dtype.limits
    if not (0 if param.is_size else low) <= value <= high:
        raise ValueError(f"`{param.name}` is {value}, which is out of range for this {dtype}")
    return value


class Extent(NamedTuple):
    """The bytes of an array, and the pointer to pass, as distances from its first element."""

    position: int
    low: int
    high: int
    pointer: int


class Layout(NamedTuple):
    """All that follows from the types, shapes and strides of some arguments.

    Each of `clashes` has the positions of two arrays that had better be apart, and the bounds on
    the difference of their addresses between which they are not.
    """

    sizes: tuple[int, ...]
    extents: tuple[Extent, ...]
    clashes: tuple[tuple[int, int, int, int], ...] = ()
    shifts: tuple[tuple[int, int], ...] = ()  # The positions and pointers that are not zero.


class Constraint(NamedTuple):
    """A size as a signature states it, and as an argument has it."""

    stated: ir.Expr
    actual: int
    what: str


def validate(
    func: ir.PrimFunc, args: Sequence[Any], written: frozenset[ir.Buffer], bare: frozenset[int]
) -> Layout:
    """`bare` holds the positions of the plain handles, which take an array of any shape."""
    values: dict[ir.Var, int] = {}
    equations: list[Constraint] = []
    for position, (param, given) in enumerate(zip(func.params, args, strict=True)):
        if isinstance(param, ir.Var):
            values[param] = given
            continue
        _check_memory(param, given, param in written)
        if position in bare:
            _require_contiguous(param, given)
            given = (
                given.reshape(-1).view(np.uint8) if param.dtype.name == "uint8" else given.ravel()
            )
        equations += _equations(param, given)
    solve_constraints(equations, values)
    for var in size_variables(func):
        values.setdefault(var, 0)  # An offset, or the stride of a dimension of one element.
    extents = []
    for position, (param, given) in enumerate(zip(func.params, args, strict=True)):
        if isinstance(param, ir.Buffer):
            steps = [(n - 1) * stride for n, stride in zip(given.shape, given.strides, strict=True)]
            low = sum(step for step in steps if step < 0)
            high = sum(step for step in steps if step > 0) + given.itemsize if given.size else low
            offset = evaluate(param.elem_offset, values) or 0
            extents.append(Extent(position, low, high, -offset * given.itemsize))
    return Layout(tuple([values[var] for var in size_variables(func)]), tuple(extents))


def _check_memory(param: ir.Buffer, array: Array, is_written: bool) -> None:
    if not array.flags.aligned or any(stride % array.itemsize for stride in array.strides):
        raise ValueError(f"`{param.name}` is not aligned to its elements")
    if is_written and not array.flags.writeable:
        raise ValueError(f"`{param.name}` is written to, but the array is read-only")
    needed = array.itemsize
    for stride, size in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if is_written and size > 1 and array.size and stride < needed:
            raise ValueError(f"`{param.name}` is written to, but its elements overlap each other")
        needed += stride * (size - 1)


def _require_contiguous(param: ir.Buffer, array: Array) -> None:
    if not array.flags.c_contiguous:
        raise ValueError(f"`{param.name}` must be contiguous; see `numpy.ascontiguousarray`")


def _equations(param: ir.Buffer, array: Array) -> list[Constraint]:
    name = param.name
    if array.dtype != numpy_dtype(param.dtype):
        raise TypeError(f"`{name}` takes {param.dtype}, not {array.dtype}")
    if array.ndim != len(param.shape):
        shape = ", ".join(map(describe, param.shape)) + ("," if len(param.shape) == 1 else "")
        raise ValueError(f"`{name}` takes the shape ({shape}), not {array.shape}")
    if not param.strides:
        _require_contiguous(param, array)
    found = [
        Constraint(size, array.shape[i], f"dimension {i} of `{name}`")
        for i, size in enumerate(param.shape)
    ]
    for i, stride in enumerate(param.strides):
        if array.shape[i] > 1 and array.size:  # Any stride will do for one element.
            actual = array.strides[i] // array.itemsize
            found.append(Constraint(stride, actual, f"stride {i} of `{name}`"))
    return found


def solve_sizes(arrays: list[tuple[ir.Buffer, Array]], values: dict[ir.Var, int]) -> None:
    """Add to `values` what some of a function's arrays tell."""
    solve_constraints(
        [each for param, array in arrays for each in _equations(param, array)], values
    )


def solve_constraints(equations: list[Constraint], values: dict[ir.Var, int]) -> None:
    """Check some sizes, and add to `values` the variables that they determine."""
    origins: dict[ir.Var, str] = {}
    while equations:
        left = [each for each in equations if not _settle(each, values, origins)]
        if len(left) == len(equations):
            stated, _, what = left[0]
            raise ValueError(
                f"{what} is `{describe(stated)}`, which the arguments do not determine"
            )
        equations = left


def _settle(equation: Constraint, values: dict[ir.Var, int], origins: dict[ir.Var, str]) -> bool:
    """Check an equation, or take the value of its one unknown. False if it has to wait."""
    stated, actual, what = equation
    variables = list(ir.find(stated, ir.Var))
    if unknown := [var for var in variables if var not in values]:
        if solved := solve_linear(stated, actual, values):
            var, value = solved
            if not var.dtype.limits[0] <= value <= var.dtype.limits[1]:
                raise ValueError(f"{what} is {actual}, which is too large for {var.dtype}")
            values[var], origins[var] = value, what
        if evaluate(stated, values) is None:
            return False
    if (expected := evaluate(stated, values)) != actual:
        reasons = [
            f"`{var.name}` is {values[var]}" + (f" by {origins[var]}" if var in origins else "")
            for var in variables
            if var in values
        ]
        if unknown:
            raise ValueError(f"{what} is {actual}, which `{describe(stated)}` cannot be")
        because = f", since {' and '.join(reasons)}" if reasons else ""
        raise ValueError(f"{what} must be {expected}{because}, but is {actual}")
    return True
