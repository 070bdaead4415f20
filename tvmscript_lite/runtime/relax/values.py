"""The values of a running model, and matching them with types.

A tensor is an array, a tuple is a tuple, a scalar is a number of Python, and a dtype is its name.
"""

from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from tvmscript_lite import ir
from tvmscript_lite.arith.evaluate import evaluate
from tvmscript_lite.arith.simplify import simplify
from tvmscript_lite.diagnostics import counted
from tvmscript_lite.ir import ops
from tvmscript_lite.ir import relax as rx
from tvmscript_lite.runtime.arguments import (
    Constraint,
    as_array,
    as_scalar,
    numpy_dtype,
    solve_constraints,
)


class ShapeValue(tuple[int, ...]):
    """A shape, as opposed to a tuple of scalars."""


class Frame:
    """The variables and the sizes that a running function can see."""

    def __init__(self, outer: "Frame | None" = None) -> None:
        self.values: dict[rx.Var, Any] = dict(outer.values) if outer else {}
        self.sizes: dict[ir.Var, Any] = dict(outer.sizes) if outer else {}

    def scalar(self, expr: ir.Expr) -> Any:
        """The value of a size, or of any other expression of scalars."""
        if type(expr) is ir.Var and expr in self.sizes:
            return self.sizes[expr]
        variables = [*ir.find(expr, ir.Var)]
        if unknown := [each.name for each in variables if each not in self.sizes]:
            raise ValueError(f"`{unknown[0]}` has no value here")
        value: Any = None
        if not any(each.dtype.is_float for each in variables):
            value = evaluate(expr, self.sizes)
        if value is None:
            known = {each: ops.const(self.sizes[each], each.dtype) for each in variables}
            folded = simplify(ir.substitute(expr, known))
            if not isinstance(folded, ir.IntImm | ir.FloatImm):
                raise NotImplementedError("this scalar cannot be computed outside a kernel")
            value = folded.value
        return bool(value) if expr.dtype is ir.BOOL else value

    def shape(self, type_: rx.TensorType | rx.ShapeType) -> ShapeValue:
        if type_.shape is None:
            raise ValueError("the shape is not stated")
        if isinstance(type_.shape, rx.Var):
            return ShapeValue(self.values[type_.shape])
        return ShapeValue([self.scalar(each) for each in type_.shape])

    def match(self, items: list[tuple[str, rx.Type | None, Any]]) -> list[Any]:
        """Check values against types, and take the sizes that they define. Each has a name.

        The values come back in the form that a model holds.
        """
        constraints: list[Constraint] = []
        matched = [self._matched(*each, constraints) for each in items]
        solve_constraints(constraints, self.sizes)
        return matched

    def _matched(self, name: str, type_: Any, value: Any, found: list[Constraint]) -> Any:
        match type_:
            case rx.TensorType(dtype=dtype):
                value = as_array(
                    np.asarray(value) if isinstance(value, np.generic) else value, name
                )
                if dtype and value.dtype != numpy_dtype(dtype):
                    raise TypeError(f"`{name}` takes {dtype}, not {value.dtype}")
                found += self._dimensions(name, type_, value.shape)
            case rx.ShapeType():
                if not all(isinstance(each, Integral) for each in _items(name, value, "a shape")):
                    raise TypeError(f"`{name}` takes a shape, whose sizes are integers")
                value = ShapeValue(map(int, value))
                found += self._dimensions(name, type_, value)
            case rx.TupleType(fields):
                if len(items := _items(name, value, "a tuple")) != len(fields):
                    takes = counted(len(fields), "field")
                    raise TypeError(f"`{name}` takes a tuple of {takes}, not {len(items)}")
                parts = [(f"{name}[{i}]", fields[i], each) for i, each in enumerate(items)]
                value = tuple([self._matched(*part, found) for part in parts])
            case rx.PrimType(dtype, stated):
                value = as_scalar(value, ir.Var(name, dtype))
                if type(stated) is ir.Var and stated not in self.sizes:
                    self.sizes[stated] = value
                elif stated is not None and dtype.is_integer:
                    found.append(Constraint(stated, value, f"`{name}`"))
            case rx.CallableType() if not callable(value):
                raise TypeError(f"`{name}` takes a function, not {type(value).__name__}")
        return value

    def _dimensions(self, name: str, type_: Any, shape: tuple[int, ...]) -> list[Constraint]:
        if type_.ndim not in (-1, len(shape)):
            raise ValueError(f"`{name}` takes {counted(type_.ndim, 'dimension')}, not {shape}")
        stated = type_.shape
        if isinstance(stated, rx.Var):
            if (held := self.values.get(stated, shape)) != shape:
                raise ValueError(f"`{name}` takes the shape {held}, not {shape}")
            return []
        return [
            Constraint(size, shape[i], f"dimension {i} of `{name}`")
            for i, size in enumerate(stated or ())
            if type(size) is not ir.IntImm or size.value != shape[i]
        ]


def bind_arguments(function: ir.RelaxFunction, args: Sequence[Any], frame: Frame) -> None:
    """Check the arguments of a call, and put them and their sizes in a frame."""
    if len(args) != len(params := function.params):
        takes, names = counted(len(params), "argument"), ", ".join([p.name for p in params])
        raise TypeError(f"`{function.name}` takes {takes} ({names}), not {len(args)}")
    matched = frame.match([(p.name, p.type, x) for p, x in zip(params, args, strict=True)])
    frame.values.update(zip(params, matched, strict=True))


def _items(name: str, value: Any, wanted: str) -> Any:
    if not isinstance(value, tuple | list):
        raise TypeError(f"`{name}` takes {wanted}, not {type(value).__name__}")
    return value


def leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """What a value holds through any tuples, with names such as `name.1`."""
    if type(value) is tuple:
        for i, each in enumerate(value):
            yield from leaves(f"{name}.{i}", each)
    else:
        yield name, value
