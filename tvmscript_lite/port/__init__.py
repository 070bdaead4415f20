"""Finds the uses of TVM's Python API that a version lacks, and the edits that port them."""

import ast
import re
from typing import NamedTuple

from tvmscript_lite.diagnostics import Diagnostic
from tvmscript_lite.dialects import Dialect
from tvmscript_lite.frontend.scripts import ScriptFile
from tvmscript_lite.port.builder import port_builder
from tvmscript_lite.port.calls import port_calls
from tvmscript_lite.port.context import Context, Request, Stale
from tvmscript_lite.port.forwarding import may_take_tvm
from tvmscript_lite.port.members import port_members
from tvmscript_lite.port.names import port_names, report_module_attributes
from tvmscript_lite.port.strings import port_strings
from tvmscript_lite.source import Edit

__all__ = ["Port", "Request", "Stale", "diagnostic", "port_host"]

# What shows that a file works with TVM's objects, even if it imports none.
_EVIDENT = re.compile(r"tvm\.|\bsch(edule)?\.get_s?block\(|\.struct_info\b")


class Port(NamedTuple):
    """The stale `places` in the order of the text. `edits` settle those marked as fixed."""

    places: list[Stale]
    edits: list[Edit]
    unread: int  # How many statements are not Python.


def port_host(file: ScriptFile, request: Request) -> Port:
    """Port the Python around a file's scripts."""
    code = file.outline.code
    is_evident = bool(file.definitions or _EVIDENT.search(code))
    if not (is_evident or "tvm" in code or may_take_tvm(file.outline)):
        return Port([], [], 0)
    context = Context(file, request)
    names = (x for kind in (ast.Name, ast.Attribute) for x in context.program.all(kind))
    if is_evident or context.resolver.imports or any(map(context.resolver.named, names)):
        for rule in _RULES:
            rule(context)
    places = sorted(context.places, key=lambda place: place.span.start)
    return Port(places, context.edits, len(context.program.unread))


def _report_unread(context: Context) -> None:
    names = {"tvm", *[alias.asname or alias.name for alias in context.resolver.imports]} - {"*"}
    mention = re.compile(rf"(?<![\w./-])({'|'.join(names)})\.\w|\b(from|import) +tvm\b")
    for span in context.program.unread:
        is_script = any(
            each.span.start <= span.start < each.span.end for each in context.file.definitions
        )
        if not is_script and mention.search(context.file.outline.code, span.start, span.end):
            context.report(span, "", "port it by hand")


_RULES = (
    port_names,
    report_module_attributes,
    port_members,
    port_builder,
    port_strings,
    port_calls,
    _report_unread,
)


def diagnostic(place: Stale, target: Dialect, remark: str = "") -> Diagnostic:
    message = f"`{place.name}` is stale in TVM {target.version}{remark}"
    if not place.name:
        message = "this is not valid Python, so its uses of TVM were not looked at"
    return Diagnostic(message, place.span, place.advice, "stale", "warning")
