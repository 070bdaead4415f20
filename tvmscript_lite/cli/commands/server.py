"""Run the language server on stdin and stdout. An editor starts it, beside its Python server.

It needs the extra `server`, and takes its settings from `[tool.tvms]`.

examples:
  tvms server
"""

import argparse
import logging
import sys
from importlib.util import find_spec
from typing import TYPE_CHECKING

from tvmscript_lite.check import codes
from tvmscript_lite.cli import config, discovery, report
from tvmscript_lite.diagnostics import ScriptError, error

if TYPE_CHECKING:
    from tvmscript_lite.server.findings import Settings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--stdio", action="store_true", help="for clients that always pass it")


def run(args: argparse.Namespace) -> int:
    if not find_spec("pygls"):
        hint = "in a clone of tvmscript-lite, run `pip install '.[server]'`"
        raise error("the language server needs pygls, which is not installed", hint=hint)
    from tvmscript_lite.server.protocol import new_server

    logging.basicConfig(level=logging.ERROR)
    # pygls closes its output at the end, and the command still has to flush `sys.stdout`.
    with open(sys.stdout.fileno(), "wb", closefd=False) as output:
        new_server(settings_for).start_io(stdout=output)
    return report.OK


def settings_for(path: str) -> "Settings":
    """The settings as they are on disk now."""
    from tvmscript_lite.fmt import Style
    from tvmscript_lite.fmt.spelling import rule_names
    from tvmscript_lite.server.findings import Settings

    config.forget()
    try:
        found = config.config_for(path)
        enabled = codes.enabled(found.select, found.ignore)
        options = argparse.Namespace(force_exclude=False, exclude=())
        is_excluded = discovery.is_force_excluded(path, options)
    except ScriptError as failure:
        return Settings(fault=failure.diagnostics[0])
    keep = rule_names(found.keep)
    style = Style(found.line_length, False, found.layout, found.format_fenced, keep)
    return Settings(found.tvm, found.values, enabled, style, is_excluded)
