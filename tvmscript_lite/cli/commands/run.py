"""Run a kernel or a model on the CPU, compiled or interpreted.

NAME=VALUE gives a size, a scalar, or a buffer as a .npy file or a list. Other inputs are random.

examples:
  tvms run matmul.py m=256 n=256 k=256 --time
  tvms run softmax.py X=logits.npy -o results.npz --keep row_max
  tvms run model.py --func forward seq_len=16 --inputs weights.npz
  tvms run tiled.py --against plain.py
  tvms run scan.py --sanitize --detect nan,overflow
"""

import argparse
import io
import sys
from contextlib import redirect_stdout
from functools import reduce
from typing import Any, NamedTuple

from tvmscript_lite import ir
from tvmscript_lite.cli import arrays, inputs, report
from tvmscript_lite.cli.commands.codegen import add_build_options
from tvmscript_lite.cli.timing import time_text, timed
from tvmscript_lite.diagnostics import Diagnostic, ScriptError, counted, error, inert
from tvmscript_lite.faults import FAILURES, SanitizerError
from tvmscript_lite.query.functions import public_models, select_function, select_model
from tvmscript_lite.runtime import Kernel, build, interpret
from tvmscript_lite.runtime.comparison import Pair, compare_kernels
from tvmscript_lite.runtime.compiler import find_compiler
from tvmscript_lite.runtime.sample import duplicate, new_array, sample_arguments, symbols_by_name
from tvmscript_lite.sanitizer import ON_REQUEST
from tvmscript_lite.transform.keep import keep_temporary
from tvmscript_lite.transform.widen import in_float64

_ROUNDING = {
    True: "in float64 the two agree, so rounding or the order of accumulation explains it",
    False: "in float64 they differ too, so the order of accumulation does not explain it",
    None: "they cannot be run in a wider type, so the order of accumulation may or may not be why",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a .py, .md, .rst or .ipynb, or - for stdin")
    parser.add_argument("values", nargs="*", type=inputs.assignment, metavar="NAME=VALUE")
    parser.add_argument("--inputs", metavar="NPZ", help="a .npz file of arguments by name")
    parser.add_argument("--constants", metavar="NPZ", help="a model's `metadata[...]`, in order")
    parser.add_argument("--seed", type=int, default=0, help="for the random inputs (0)")
    parser.add_argument("-o", "--output", metavar="OUT", help="save the outputs as .npz or .npy")
    parser.add_argument("--time", action="store_true", help="show the run time and GFLOP/s")
    parser.add_argument("--against", metavar="OTHER", help="a script that must give the same")
    parser.add_argument("--against-func", metavar="NAME", help="the function to use in OTHER")
    parser.add_argument("--rtol", type=float, help="relative tolerance (by dtype)")
    parser.add_argument("--atol", type=float, help="absolute tolerance (by dtype)")
    parser.add_argument("--interpret", action="store_true", help="use no C compiler")
    parser.add_argument("--sanitize", action="store_true", help="find unwritten reads and races")
    parser.add_argument(
        "--detect", action="append", default=[], metavar="KINDS",
        help="sanitize, and also look for nan, inf, overflow, regions or all",
    )  # fmt: skip
    parser.add_argument(
        "--keep", action="append", default=[], metavar="NAME", help="make a temporary an output"
    )
    parser.add_argument("--json", action="store_true", help="write JSON")
    add_build_options(parser)


def run(args: argparse.Namespace) -> int:
    try:
        with redirect_stdout(sys.stderr if args.json else sys.stdout):  # For the kernel's prints.
            result = _results(args)
    except ScriptError:
        raise
    except FAILURES as failure:  # From the kernel, or about its arguments.
        raise ScriptError(getattr(failure, "diagnostic", Diagnostic(str(failure)))) from None
    reports, against = result.get("sanitizer", []), result.get("against", {})
    if args.json:
        if reports:
            result["sanitizer"] = [_as_json(each) for each in reports]
        report.json(arrays.for_json(result))
    else:
        report.errors([report.warning(x) if x.severity == "warning" else x for x in reports])
        report.write(inert("\n".join(_lines(result, args))))
    is_found = reports or any(map(against.get, ["differences", "mismatches", "unproven"]))
    return report.FOUND if is_found else report.OK


class _Target(NamedTuple):
    script: ir.Script
    func: str | None

    def with_function(self, function: ir.PrimFunc) -> "_Target":
        if not isinstance(self.script, ir.IRModule):
            return _Target(function, None)
        old = select_function(self.script, self.func)
        functions = tuple([function if each is old else each for each in self.script.functions])
        return _Target(self.script.replace(functions=functions), self.func)


def _results(args: argparse.Namespace) -> dict[str, Any]:
    sanitize = ",".join(args.detect) or args.sanitize
    if not args.interpret and not sanitize:
        try:
            find_compiler()
        except ScriptError:
            report.note("tvms: no C compiler was found, so the kernel is interpreted")
            args.interpret = True
    target, given = _target(args.file, args.func, args), _given(args)
    kernel = _built(target, args, sanitize)
    for each in [kernel] if isinstance(kernel, Kernel) else kernel.kernels.values():
        if reason := getattr(each, "reason", None):
            report.note(f"{reason.span or 'tvms'}: note: interpreted, since {reason.message}")
    if not isinstance(kernel, Kernel):
        from tvmscript_lite.cli.run_model import model_results

        other = _built(_other(target, args), args, sanitize) if args.against else None
        return model_results(kernel, other, given, args)
    if not target.func and (models := public_models(target.script)):
        report.note(f"tvms: note: running `{kernel.entry.name}`; `--func {models[0]}` is the model")
    params = kernel.signature.params
    start, sizes = sample_arguments(kernel.signature, given, abs(args.seed), kernel.only_written)
    arguments = [duplicate(each) for each in start]
    result: dict[str, Any] = {"outputs": {}, "returned": None}
    if sanitize:
        result["sanitizer"] = []
    if not _completes(kernel, arguments, result):
        return result
    outputs = {p.name: a for p, a in zip(params, arguments, strict=True) if p in kernel.written}
    with redirect_stdout(io.StringIO()):  # The kernel has printed once.
        outputs |= _kept(target, start, sizes, args) if args.keep else {}
        if args.output:
            arrays.save(args.output, outputs)
        if sanitize and (args.time or args.against):
            kernel = _built(target, args)
        if args.time:
            result["time"] = timed(kernel, start, sizes)
        if args.against:
            fixed = [symbols_by_name(kernel.signature)[name] for name in given]
            random = [i for i, p in enumerate(params) if type(p) is ir.Buffer and p not in fixed]
            theirs = _other(target, args)
            result["against"] = _against(target, theirs, kernel, start, random, args)
            if sanitize:
                _completes(_built(theirs, args, sanitize), [*map(duplicate, start)], result)
    return result | {"outputs": {name: arrays.summarize(each) for name, each in outputs.items()}}


def _completes(kernel: Kernel, arguments: list[Any], result: dict[str, Any]) -> bool:
    """Run a kernel and note the sanitizer's reports. False if a fault ended the run after some."""
    try:
        returned = kernel(*arguments)
    except SanitizerError as found:
        result["sanitizer"] += found.diagnostics
        return found.diagnostics[-1].code != "run" or found.diagnostics[-1].severity != "error"
    result["returned"] = result["returned"] if "against" in result else returned
    return True


def _target(
    path: str, func: str | None, args: argparse.Namespace, fallback: str | None = None
) -> _Target:
    file = inputs.open_scripts(path, args)
    try:
        selected = inputs.select_one(file, func or fallback)
    except ScriptError:
        if func or not fallback:
            raise
        selected = inputs.select_one(file, None)
    return _Target(inputs.read(file, [selected.definition])[0], selected.member)


def _other(ours: _Target, args: argparse.Namespace) -> _Target:
    """What `--against` names. A model is compared with a model, and a kernel with a kernel."""
    theirs = _target(args.against, args.against_func, args, fallback=args.func)
    models = public_models(theirs.script)
    if (name := select_model(*ours)) and not theirs.func and (name in models or len(models) == 1):
        theirs = theirs._replace(func=name if name in models else models[0])
    if bool(name) != bool(select_model(*theirs)):
        message = "a Relax function cannot be compared with a kernel"
        raise error(message, theirs.script.span, hint="use `--against-func NAME`")
    return theirs


def _built(target: _Target, args: argparse.Namespace, sanitize: bool | str = False) -> Any:
    make = interpret if args.interpret else build
    constants = arrays.load(args.constants) if args.constants else {}
    return make(
        *target,
        checked=not args.unchecked,
        optimize=not args.no_optimize,
        fast_math=args.fast_math,
        sanitize=sanitize,
        constants=[*constants.values()] if isinstance(constants, dict) else [constants],
    )


def _given(args: argparse.Namespace) -> dict[str, Any]:
    given = arrays.load(args.inputs) if args.inputs else {}
    if not isinstance(given, dict):
        raise error(f"{args.inputs}: `--inputs` takes a .npz file", hint="use `NAME=FILE.npy`")
    for name, text in args.values:
        value = arrays.load(text) if text.endswith((".npy", ".npz")) else inputs.host_value(text)
        if isinstance(value, dict) and name not in value:
            raise error(f"{text}: there is no array `{name}`")
        given[name] = value[name] if isinstance(value, dict) else value
    return given


def _kept(
    target: _Target, start: list[Any], sizes: dict[ir.Var, int], args: argparse.Namespace
) -> dict[str, Any]:
    """The temporaries, from a run of their own."""
    names = [*dict.fromkeys(args.keep)]
    function = reduce(keep_temporary, names, select_function(*target))
    kernel = _built(target.with_function(function), args)
    added = [each for each in kernel.signature.params[len(start) :] if type(each) is ir.Buffer]
    kept = [new_array(kernel.signature, each, sizes) for each in added]
    kernel(*map(duplicate, start), *kept)
    return dict(zip(names, kept, strict=True))


def _against(
    target: _Target,
    theirs: _Target,
    kernel: Kernel,
    start: list[Any],
    random: list[int],
    args: argparse.Namespace,
) -> dict[str, Any]:
    other = _built(theirs, args)
    if len(other.entry.params) != len(start):
        takes = counted(len(other.entry.params), "argument")
        raise error(f"`{other.entry.name}` takes {takes}, not {len(start)}", other.entry.span)

    def widened() -> Pair | None:
        first, second = in_float64(target.script), in_float64(theirs.script)
        if first is None or second is None:
            return None
        return _built(_Target(first, target.func), args), _built(_Target(second, theirs.func), args)

    tolerances = args.rtol, args.atol
    found = compare_kernels((kernel, other), start, random, abs(args.seed), tolerances, widened)
    differences = {name: each._asdict() for name, each in found.differences.items()}
    result = {"path": args.against, **vars(found), "differences": differences}
    return result | ({"time": timed(other, start, None)} if args.time else {})


def _as_json(found: Diagnostic) -> dict[str, Any]:
    fields = {name: getattr(found, name) for name in ("code", "severity", "message", "hint")}
    return fields | (report.position(found.span) or {})


def _lines(result: dict[str, Any], args: argparse.Namespace) -> list[str]:
    lines = [arrays.summary_line(name, found) for name, found in result["outputs"].items()]
    if result["returned"] is not None:
        lines.append(f"returned {result['returned']}")
    if "time" in result:
        lines.append(f"time: {time_text(result['time'])}")
    if "against" in result:
        lines += _comparison_lines(result["against"], result.get("time"))
    if reports := result.get("sanitizer"):
        lines.append(f"sanitizer: {counted(len(reports), 'report')}")
    elif reports is not None:
        asked = ",".join(args.detect).split(",")
        kinds = ", ".join(
            ["unwritten reads", "races", *[x for x in ON_REQUEST if {x, "all"} & {*asked}]]
        )
        lines.append(f"sanitizer: nothing found with these inputs (looked for {kinds})")
    return lines or ["the kernel writes and returns nothing"]


def _comparison_lines(against: dict[str, Any], our_time: Any) -> list[str]:
    lines, path = [], against["path"]
    if "time" in against:
        ratio = against["time"]["seconds"] / our_time["seconds"]
        lines.append(f"{path}: {time_text(against['time'])}, {ratio:.2f} times as long")
    if against["inputs"] != "ordinary":
        lines.append(f"with {against['inputs']}:")
    for name, each in against["differences"].items():
        counts = f"{each['elements']} of {counted(each['of'], 'element')}"
        lines.append(f"{name} differs in {counts}, by up to {each['largest']:.6g}")
        for index, a, b in each["first"]:
            lines.append(f"  {list(index)}: {arrays.shown(a)} here, {arrays.shown(b)} in {path}")
        if name in against["rounding"]:
            lines.append(f"  {_ROUNDING[against['rounding'][name]]}")
    lines += [f"{name} {how}" for name, how in against.get("mismatches", {}).items()]
    if against["differences"] or against.get("mismatches"):
        return lines + _parting_lines(against.get("parting"), path)
    verdict = (
        f"this run proves nothing against {path}:" if against["unproven"] else f"agrees with {path}"
    )
    gaps = against["unproven"] | against["untested"]
    return [*lines, verdict, *[f"  {name} {why}" for name, why in gaps.items()]]


def _parting_lines(parting: dict[str, Any] | None, path: str) -> list[str]:
    if not parting:
        return []
    if not (places := [each for each in parting.values() if each]):
        return [f"no binding has a value that {path} lacks, but they return different ones"]
    heading = "they part at the first binding whose value the other does not compute:"
    return [heading, *[f"  {each['place']}: {each['binding']}" for each in places]]
