"""`tvms run` on a Relax function."""

import argparse
import io
from contextlib import redirect_stdout
from copy import deepcopy
from typing import Any

import numpy as np

from tvmscript_lite import ir
from tvmscript_lite.cli import arrays, report
from tvmscript_lite.cli.timing import best_time
from tvmscript_lite.diagnostics import did_you_mean, error
from tvmscript_lite.faults import SanitizerError
from tvmscript_lite.ir import relax as rx
from tvmscript_lite.runtime.relax.comparison import Step, compare_models
from tvmscript_lite.runtime.relax.model import Model
from tvmscript_lite.runtime.relax.sample import Sample, sample_inputs
from tvmscript_lite.runtime.relax.values import leaves


def model_results(
    model: Model, other: Model | None, given: dict[str, Any], args: argparse.Namespace
) -> dict[str, Any]:
    """What the command shows, in the form that it has for a kernel."""
    sample = sample_inputs(model.entry, given, abs(args.seed))
    _check_kept(model, args.keep)
    result: dict[str, Any] = {"outputs": {}, "returned": None}
    kept: dict[str, Any] = {}

    def keep(binding: rx.Binding, used: list[Any], value: Any, written: list[Any]) -> None:
        if binding.var.name in args.keep:
            kept.update(deepcopy(dict(leaves(binding.var.name, value))))

    if args.sanitize or args.detect:
        result["sanitizer"] = []
    try:
        returned = model.observed(deepcopy(sample.inputs), keep if args.keep else None)
        with redirect_stdout(io.StringIO()):  # The model has printed once.
            if other:
                result["against"] = _against(model, other, sample, args)
            if args.time:
                result["time"] = _timed(model, sample)
    except SanitizerError as found:
        return result | {"sanitizer": [*found.diagnostics]}
    outputs = {name: np.asarray(x) for name, x in (model.outputs(returned) | kept).items()}
    outputs = {name: each for name, each in outputs.items() if each.dtype.kind not in "OU"}
    if args.output:
        arrays.save(args.output, outputs)
    return result | {"outputs": {name: arrays.summarize(each) for name, each in outputs.items()}}


def _check_kept(model: Model, names: list[str]) -> None:
    bound = [each.var.name for each in ir.find(tuple(model.functions.values()), rx.Binding)]
    for name in names:
        if name not in bound:
            message = f"`{model.entry.name}` has no binding `{name}`"
            raise error(message, model.entry.span, hint=did_you_mean(name, bound), code="name")


def _timed(model: Model, sample: Sample) -> dict[str, Any]:
    return best_time(lambda: deepcopy(sample.inputs), model) | {"gflops": None}


def _against(
    model: Model, other: Model, sample: Sample, args: argparse.Namespace
) -> dict[str, Any]:
    found = compare_models(model, other, sample, (args.rtol, args.atol))
    result = {"path": args.against, "rounding": {}, **vars(found)}
    result["differences"] = {name: each._asdict() for name, each in found.differences.items()}
    result["parting"] = dict(zip(["here", "there"], map(_place, found.parting), strict=True))
    if "the result" in found.mismatches:
        result["parting"] = None
    return result | ({"time": _timed(other, sample)} if args.time else {})


def _place(step: Step | None) -> dict[str, Any] | None:
    if step is None:
        return None
    span = step.binding.span
    return {
        "binding": step.binding.var.name,
        "place": str(span or ""),
        **(report.position(span) or {}),
    }
