"""Makes up the inputs of a model's trial run."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import did_you_mean, error
from tvmscript_lite.ir import relax as rx
from tvmscript_lite.relax import types
from tvmscript_lite.runtime.arguments import Array, numpy_dtype
from tvmscript_lite.runtime.relax.values import Frame
from tvmscript_lite.runtime.sample import converted, fill_randomly, missing_values

BYTES = "integers of 8 bits"


class Sample(NamedTuple):
    """`random` has the arrays that were made up, by name."""

    inputs: list[Any]
    sizes: dict[str, Any]
    random: dict[str, Any]


def sample_inputs(function: ir.RelaxFunction, given: Mapping[str, Any], seed: int) -> Sample:
    """What is not given by name is random. A field of a tuple goes by a name such as `params.0`."""
    stated = dict(part for each in function.params for part in _parts(each.name, each.type))
    symbols = {x.name: x for x in ir.find(tuple(stated.values()), ir.Var)}
    frame, values = Frame(), dict[str, Any]()
    for name, value in given.items():
        if name in symbols:
            frame.sizes[symbols[name]] = converted(value, symbols[name], function)
        elif isinstance(type_ := stated.get(name), rx.TensorType) and type_.dtype:
            values[name] = converted(
                value, ir.Buffer(name, (), type_.dtype, (), types.size(0)), function
            )
        elif name in stated:
            is_shape = isinstance(type_, rx.ShapeType)
            values[name] = np.atleast_1d(value).tolist() if is_shape else value
        else:
            known = [*dict.fromkeys([*stated, *symbols])]
            hint = did_you_mean(name, known) or f"it has: {', '.join(known)}"
            message = f"`{function.name}` has no parameter or size `{name}`"
            raise error(message, function.span, hint=hint)
    frame.match([(name, stated[name], value) for name, value in values.items()])
    if unknown := [each for each in symbols.values() if each not in frame.sizes]:
        raise missing_values(function, unknown)
    random = {}
    for position, (name, type_) in enumerate(stated.items()):
        match type_:
            case _ if name in values:
                pass
            case rx.PrimType(value=ir.Expr() as scalar):
                values[name] = frame.scalar(scalar)
            case rx.ShapeType(tuple()):
                values[name] = frame.shape(type_)
            case rx.TensorType(tuple(), ir.DType() as dtype):
                values[name] = random[name] = np.zeros(frame.shape(type_), numpy_dtype(dtype))
                fill_randomly(random[name], np.random.default_rng([seed, position]))
            case _:
                message = f"`{name}` cannot be made up, since its type does not say enough"
                raise error(message, function.span, hint=f"add `{name}=FILE.npy`")

    def assembled(name: str, type_: rx.Type | None) -> Any:
        if isinstance(type_, rx.TupleType):
            return tuple([assembled(f"{name}.{i}", each) for i, each in enumerate(type_.fields)])
        return values[name]

    inputs = [assembled(each.name, each.type) for each in function.params]
    return Sample(inputs, {var.name: value for var, value in frame.sizes.items()}, random)


def variations(sample: Sample) -> Iterator[tuple[str, list[Any]]]:
    """Other inputs, each with its name, for what the ordinary ones hide. Given ones are kept."""
    made_up = {id(each) for each in sample.random.values()}
    kinds = {each.dtype.kind for each in sample.random.values()}
    generator = np.random.default_rng(0)

    def varied(value: Any, change: Callable[[Array], Any]) -> Any:
        if type(value) in (tuple, list):
            return type(value)([varied(each, change) for each in value])
        return np.asarray(change(value)).astype(value.dtype) if id(value) in made_up else value

    def small(x: Array) -> Any:
        """Weights of this scale keep sums near 1, so that no softmax or sigmoid saturates."""
        if x.dtype.kind in "biu":
            return ~x if x.dtype == bool else x
        return x / np.sqrt(max(*x.shape, 1)) if x.ndim > 1 else x

    def wide(x: Array) -> Any:
        if x.dtype.kind not in "iu":
            return x
        values = generator.integers(0, 256, x.shape) - 128 * (x.dtype.kind == "i")
        return np.where(values == 0, 1, values)  # It may be a divisor.

    if kinds - {*"iu"}:
        yield (
            "smaller floats" + " and opposite bools" * ("b" in kinds),
            varied(sample.inputs, small),
        )
    if kinds & {*"iu"}:
        yield BYTES, varied(sample.inputs, wide)


def _parts(name: str, type_: rx.Type | None) -> list[tuple[str, rx.Type | None]]:
    if isinstance(type_, rx.TupleType):
        return [x for i, each in enumerate(type_.fields) for x in _parts(f"{name}.{i}", each)]
    return [(name, type_)]
