"""Makes up the inputs of a model's trial run."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import did_you_mean, error
from tvmscript_lite.ir import relax as rx
from tvmscript_lite.relax import types
from tvmscript_lite.runtime.arguments import numpy_dtype
from tvmscript_lite.runtime.relax.values import Frame
from tvmscript_lite.runtime.sample import converted, fill_randomly, missing_values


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


def _parts(name: str, type_: rx.Type | None) -> list[tuple[str, rx.Type | None]]:
    if isinstance(type_, rx.TupleType):
        return [x for i, each in enumerate(type_.fields) for x in _parts(f"{name}.{i}", each)]
    return [(name, type_)]
