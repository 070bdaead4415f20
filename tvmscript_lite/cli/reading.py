"""The options that say how to read a file. The reader is imported only once it is needed."""

import argparse
import sys
from typing import TYPE_CHECKING, Any, NamedTuple

from tvmscript_lite.cli.config import config_for
from tvmscript_lite.diagnostics import ScriptError
from tvmscript_lite.files import TextFile, decode, read_file
from tvmscript_lite.source import Source

if TYPE_CHECKING:
    from tvmscript_lite.frontend.scripts import ScriptFile

STDIN = "-"


class Reading(NamedTuple):
    """The shared options, in a form that can be sent to another process."""

    version: str | None
    values: dict[str, Any]

    @staticmethod
    def of(args: argparse.Namespace) -> "Reading":
        return Reading(args.tvm, {name: host_value(text) for name, text in args.define})

    def open(self, source: Source) -> "ScriptFile":
        """The scripts in a source, under these options and the project's settings."""
        from tvmscript_lite.frontend.scripts import ScriptFile

        config = config_for(source.name)
        return ScriptFile(source, self.version, config.values | self.values, config.tvm)


def add_reading_options(parser: argparse.ArgumentParser, func: bool = True) -> None:
    """`--tvm`, `-D` and, if the command works on one script, `--func`."""
    parser.add_argument(
        "--tvm", type=version, metavar="VERSION", help="the TVM that the input is written for"
    )
    parser.add_argument(
        "-D",
        dest="define",
        action="append",
        default=[],
        type=assignment,
        metavar="NAME=VALUE",
        help="a value that the script takes from its host program",
    )
    if func:
        parser.add_argument(
            "--func", metavar="NAME", help="the function or module, as `name` or `outer.inner`"
        )


def version(text: str) -> str:
    from tvmscript_lite.dialects import dialect

    try:
        return dialect(text).version
    except ScriptError as failure:
        cause = failure.diagnostics[0]
        raise argparse.ArgumentTypeError(f"{cause.message}; {cause.hint}") from None


def assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals or not all(part.isidentifier() for part in name.strip().split(".")):
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    return name.strip(), value


def host_value(text: str) -> Any:
    """A Python constant; anything else is a string, so that `dtype=float16` needs no quotes."""
    from tvmscript_lite.frontend.constants import constant

    try:
        return constant(text)
    except ScriptError:
        return text


def read_input(path: str, stdin_name: str | None = None) -> TextFile:
    if path == STDIN:
        return decode(sys.stdin.buffer.read(), stdin_name or "<stdin>")
    return read_file(path)
