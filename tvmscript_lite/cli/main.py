"""Picks the command, and turns whatever goes wrong into a message and an exit status."""

import argparse
import gc
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType

from tvmscript_lite import __version__
from tvmscript_lite.cli import report
from tvmscript_lite.diagnostics import ScriptWarning
from tvmscript_lite.lazy import defer_package
from tvmscript_lite.recursion import RECURSION_LIMIT

COMMANDS = {
    "print": "print scripts in canonical form",
    "fmt": "format the scripts in files",
    "specialize": "give values to parameters and sizes",
    "diff": "show how two scripts differ in structure",
    "migrate": "rewrite scripts for another TVM version",
    "check": "find errors and likely mistakes",
    "run": "run a kernel or a model on the CPU",
    "codegen": "write the C for kernels",
    "analyze": "show accesses, FLOPs and arithmetic intensity",
    "features": "extract the features that cost models use",
    "match": "see which blocks fit a tensor intrinsic",
    "server": "run the language server, for editors",
    "completion": "print a shell's completion script",
}
_INTERRUPTED = 130
# Trees hold no cycles, and searching a large one for them over and over costs a third of a run.
_ALLOCATIONS_PER_COLLECTION = 200_000
# By default an idle OpenMP thread spins for milliseconds, on a core that a busy machine needs.
_OPENMP_SPINS = 10_000


def main(argv: Sequence[str] | None = None) -> int:
    if argv is not None:
        return _run([*argv])
    _tune_process()
    status = _run(sys.argv[1:])
    gc.freeze()  # The process is about to end, so a last search for cycles is wasted.
    return status


def _run(words: list[str]) -> int:
    name = words[0] if COMMANDS.keys() & words[:1] else _top_parser().parse_args(words[:1]).command
    command = load_command(name)
    description, _, examples = (command.__doc__ or "").partition("examples:")
    parser = argparse.ArgumentParser(
        prog=f"tvms {name}",
        description=description,
        epilog=examples and f"examples:{examples}",
        formatter_class=_formatter,
    )
    command.configure(parser)
    args = parser.parse_intermixed_args(words[1:])
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", ScriptWarning)
            warnings.showwarning = report.show_warning
            status: int = command.run(args)
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # The reader has seen enough. Python would try to flush once more.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return report.OK
    except KeyboardInterrupt:
        return _INTERRUPTED
    except Exception as failure:
        report.errors(report.explain(failure, getattr(args, "file", None)))
        return report.ERROR


def _tune_process() -> None:
    """Process-wide settings, which the command may change and the library may not."""
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    sys.setrecursionlimit(RECURSION_LIMIT)
    defer_package("lark")  # With its tables in the cache, the parser needs a third of it.
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", str(_OPENMP_SPINS))


def load_command(name: str) -> ModuleType:
    return import_module(f"tvmscript_lite.cli.commands.{name}")


def _formatter(prog: str) -> argparse.HelpFormatter:
    """One is made for each option, and without a width it would import `shutil` to find one."""
    try:
        columns = int(os.environ.get("COLUMNS") or os.get_terminal_size(1).columns)
    except (ValueError, OSError):
        columns = 0
    return argparse.RawDescriptionHelpFormatter(prog, width=(columns if columns > 0 else 80) - 2)


def _top_parser() -> argparse.ArgumentParser:
    listing = "\n".join(f"  {name:12}{summary}" for name, summary in COMMANDS.items())
    parser = argparse.ArgumentParser(
        prog="tvms",
        description=f"Work with TVMScript, without TVM.\n\ncommands:\n{listing}",
        epilog="`tvms COMMAND --help` shows a command's options, with examples.",
        formatter_class=_formatter,
    )
    parser.add_argument("--version", action="version", version=f"tvms {__version__}")
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help="one of the above")
    return parser
