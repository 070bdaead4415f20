"""Show what each block of a kernel computes, moves and reads from, and what to try on it.

Bytes are the distinct bytes that a block touches, so FLOP/byte is the most that tiling can reach.
NAME=VALUE gives a size, and sizes without a value give formulas. A figure after `<=` is an upper
bound. For a model it ranks the kernels, and `--func KERNEL` shows the blocks of one.

examples:
  tvms analyze conv2d.py
  tvms analyze model.py seq_len=128
  tvms analyze model.py --func attention --count ansor --json
  tvms analyze conv2d.py --graph dot | dot -Tsvg -o conv2d.svg
"""

import argparse
from json import dumps
from typing import TYPE_CHECKING, Any, get_args

from tvmscript_lite import ir
from tvmscript_lite.analysis.dataflow import Op
from tvmscript_lite.analysis.drawing import to_dot, to_mermaid
from tvmscript_lite.analysis.stages import Stage
from tvmscript_lite.analysis.summary import Summary, summarize
from tvmscript_lite.analysis.work import OUTSIDE, Counting, flops
from tvmscript_lite.cli import inputs, report
from tvmscript_lite.cli.costs import (
    bounded,
    cost_cells,
    cost_json,
    model_json,
    model_text,
    number,
    plain,
)
from tvmscript_lite.cli.sizes import Sizes
from tvmscript_lite.cli.table import format_table
from tvmscript_lite.diagnostics import ScriptError, error, inert
from tvmscript_lite.query.functions import functions_in, public_models, select_model

if TYPE_CHECKING:
    from tvmscript_lite.analysis.models import ModelSummary

_GRAPHS = {"mermaid": to_mermaid, "dot": to_dot}
_HEADER = ("block", "FLOPs", "read", "written", "FLOP/byte", "access", "reads from", "try")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("values", nargs="*", type=inputs.assignment, metavar="NAME=VALUE")
    parser.add_argument(
        "--count",
        choices=get_args(Counting),
        default="executed",
        help="what counts as an operation (default: executed)",
    )
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--graph", choices=[*_GRAPHS], help="write the dataflow graph instead")
    output.add_argument("--json", action="store_true", help="write JSON")
    parser.add_argument("-o", "--output", metavar="FILE", help="write there, not to stdout")
    inputs.add_reading_options(parser)


def run(args: argparse.Namespace) -> int:
    file = inputs.open_scripts(args.file, args)
    functions: dict[str, ir.PrimFunc] = {}
    models: dict[str, ModelSummary] = {}
    sizes, status = Sizes(args.values), report.OK
    for selected in inputs.select(file, args.func):
        try:
            (script,) = inputs.read(file, [selected.definition])
            ranked, listed = _parts(script, selected, sizes, args)
            models |= ranked
            functions |= listed
        except ScriptError as failure:
            report.errors(failure.diagnostics)
            status = report.ERROR
    if status == report.OK:
        sizes.require_used(args.file)
    if not functions and not models:
        if status == report.OK:
            raise error(f"{args.file} has no TensorIR function", code="no-script")
        return status
    if args.graph and len(names := [*models, *functions]) > 1:
        raise error(f"there are several functions: {', '.join(names)}", hint="use `--func NAME`")
    summaries = {name: summarize(func, counting=args.count) for name, func in functions.items()}
    if args.graph:
        graph = models[names[0]].graph if models else summaries[names[0]].dataflow
        text = _GRAPHS[args.graph](graph)
    elif args.json:
        found = [_as_json(*each) for each in summaries.items()]
        if not found:  # Programs sum the entries, so a list has only one kind.
            found += [model_json(*each) for each in models.items()]
        text = dumps(found, indent=2)
    else:
        tables = [model_text(*each) for each in models.items()]
        text = "\n\n".join(tables + [_as_text(*each, args.count) for each in summaries.items()])
    report.code(text, args.output, "json" if args.json else "text")
    return status


def _parts(
    script: Any, selected: inputs.Selected, sizes: Sizes, args: argparse.Namespace
) -> tuple[dict[str, "ModelSummary"], dict[str, ir.PrimFunc]]:
    """A script's models, and the kernels that are not in their rankings. JSON has all kernels."""
    if selected.member and not select_model(script, selected.member):
        script = script[selected.member]
    is_whole = isinstance(script, ir.IRModule) and not selected.member
    models, ranked = {}, set[str]()
    for name in public_models(script, selected.member):
        from tvmscript_lite.analysis.models import summarize_model

        members = dict(script) if isinstance(script, ir.IRModule) else {name: script}
        sized = ir.IRModule.of(members | {name: sizes.put_in(members[name])})
        summary = summarize_model(sized, counting=args.count, func=name)
        models[f"{selected.name}.{name}" if is_whole else selected.name] = summary
        ranked.update([] if args.json else [f"{selected.name}.{each}" for each in summary.calls])
    is_kernel = isinstance(script, ir.PrimFunc)
    kernels = functions_in(script, selected.name) if is_whole or is_kernel else {}
    return models, {name: sizes.put_in(x) for name, x in kernels.items() if name not in ranked}


def _as_text(name: str, summary: Summary, counting: Counting) -> str:
    dataflow, work = summary.dataflow, summary.work
    rows: list[tuple[str, ...]] = [_HEADER]
    for op in dataflow.ops.values():
        if op.stage:
            producers = ", ".join(dataflow.producers(op.name))
            traits = ", ".join(_traits(op, op.stage, dataflow.is_output(op.name)))
            cells = cost_cells(summary.costs[op.name])
            rows.append((op.name, *cells, traits, producers, summary.advice[op.name]))
    if OUTSIDE in work.stages:
        count = bounded(number(work.by_stage[OUTSIDE]), OUTSIDE in work.upper_bounds)
        rows.append(("(outside blocks)", count, *[""] * 6))
    rows.append(("(total)", *cost_cells(summary.total), "", "", ""))
    if summary.fused != summary.total:
        rows.append(("(if fully fused)", *cost_cells(summary.fused), "", "", ""))
    lines = [inert(name), format_table(rows, right=range(1, 5))]
    if work.by_dtype:
        by_dtype = ", ".join(f"{number(n)} {dtype}" for dtype, n in work.by_dtype.items())
        lines.append(f"operations by dtype{'' if work.is_exact else ', at most'}: {by_dtype}")
    if counting == "executed" and (estimate := flops(dataflow.func)) != work.total:
        lines.append(f"TVM estimates {number(estimate)}; `--count tvm` shows that by block")
    return "\n".join(lines)


def _traits(op: Op, stage: Stage, is_output: bool) -> list[str]:
    traits = {
        "simple" if op.is_simple_access else "complex": True,
        "inlineable": op.is_strictly_inlineable,
        "reduces": stage.reduces,
        "branches": op.has_branch,
        **dict.fromkeys(op.expensive_calls, True),
        "opaque": not all(each.is_element for each in (*stage.reads, *stage.writes)),
        "output": is_output,
    }
    return [trait for trait, holds in traits.items() if holds]


def _as_json(name: str, summary: Summary) -> dict[str, object]:
    dataflow = summary.dataflow
    blocks = [
        {
            "name": op.name,
            "position": report.position(op.stage.span),
            **cost_json(summary.costs[op.name]),
            "flops_by_dtype": {k: plain(n) for k, n in summary.work.stages[op.name].items()},
            "is_simple_access": op.is_simple_access,
            "is_strictly_inlineable": op.is_strictly_inlineable,
            "needs_multi_level_tiling": op.needs_multi_level_tiling,
            "is_output": dataflow.is_output(op.name),
            "has_branch": op.has_branch,
            "expensive_calls": op.expensive_calls,
            "producers": dataflow.producers(op.name),
            "consumers": (consumers := dataflow.consumers(op.name)),
            "common_outer_iterators": {
                each: dataflow.common_outer_iterators(op.name, each) for each in consumers
            },
            "elementwise_match": [c for c in consumers if dataflow.elementwise_match(op.name, c)],
            "advice": summary.advice[op.name],
        }
        for op in dataflow.ops.values()
        if op.stage
    ]
    return {
        "function": name,
        **cost_json(summary.total),
        "flops_by_dtype": {dtype: plain(n) for dtype, n in summary.work.by_dtype.items()},
        "fused": cost_json(summary.fused),
        "inputs": [op.name for op in dataflow.ops.values() if op.stage is None],
        "blocks": blocks,
    }
