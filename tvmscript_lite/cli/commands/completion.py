"""Print the script with which a shell completes commands and options.

examples:
  tvms completion bash > ~/.local/share/bash-completion/completions/tvms
  tvms completion zsh > ~/.zfunc/_tvms
"""

import argparse

import shtab

from tvmscript_lite import __version__
from tvmscript_lite.cli import report
from tvmscript_lite.cli.main import COMMANDS, load_command

_PATH_METAVARS = ("DESCRIPTION", "FILE", "KERNEL", "NEW", "NPZ", "OLD", "OTHER", "OUT", "PATH")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=shtab.SUPPORTED_SHELLS, help="the shell to write for")


def run(args: argparse.Namespace) -> int:
    report.code(shtab.complete(_whole_parser(), args.shell), language="bash")
    return report.OK


def _whole_parser() -> argparse.ArgumentParser:
    """All commands in one parser. A normal run builds only its own, to start sooner."""
    parser = argparse.ArgumentParser(prog="tvms")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers()
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary)
        load_command(name).configure(command)
        for action in command._actions:
            if action.metavar in _PATH_METAVARS:
                action.complete = shtab.FILE  # type: ignore[attr-defined]
    return parser
