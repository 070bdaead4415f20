"""Finds the scripts that a file hands to TVM's parser as strings."""

import ast
import re
from collections.abc import Iterator

from tvmscript_lite.dialects import Dialect
from tvmscript_lite.dialects.names import releases_by_name
from tvmscript_lite.frontend.scripts import ScriptFile
from tvmscript_lite.port.context import Stale
from tvmscript_lite.port.program import Program
from tvmscript_lite.port.resolver import Resolver

NAME = "the script in this string"
_PARSES = re.compile(r"tvm\.script\.(from_source|parse|parser\.(\w+\.)*parse)")
_IS_SCRIPT = re.compile(r"@[\w.]*(prim_func|ir_module|function)\b")


def parsed_strings(resolver: Resolver) -> dict[ast.expr, bool]:
    """The strings that reach `from_source`, and whether each is only a template or a part."""
    program, found = resolver.program, dict[ast.expr, bool]()
    calls = [call for call in program.all(ast.Call) if _PARSES.fullmatch(resolver.path(call.func))]
    pending, seen = [(argument, False) for call in calls for argument in call.args[:1]], set()
    while pending:
        node, is_part = entry = pending.pop()
        if entry in seen:
            continue
        seen.add(entry)
        match node:
            case ast.Constant(str()) | ast.JoinedStr():
                if _IS_SCRIPT.search(program.span(node).text):
                    found[node] = is_part or found.get(node, False)
            case ast.Name(name):
                statements = [program.parent[each] for each in program.bindings(name, node)]
                pending += [(x.value, is_part) for x in statements if isinstance(x, ast.Assign)]
            case ast.Call(ast.Name("dedent") | ast.Attribute(_, "dedent"), [text]):
                pending.append((text, is_part))
            case ast.Call(ast.Attribute(text, "strip" | "lstrip"), []):
                pending.append((text, is_part))
            case ast.BinOp(left, _, right):
                pending += [(left, True), (right, True)]
            case ast.Call(ast.Attribute(text, "format" | "replace")):
                pending.append((text, True))
    return found


def stale_strings(file: ScriptFile, target: Dialect) -> Iterator[Stale]:
    """The strings whose scripts use a name after `T.` that a version lacks."""
    if not re.search(r"from_source|\bparse\b", file.outline.code):
        return
    resolver = Resolver(Program(file.outline))
    for span in map(resolver.program.span, parsed_strings(resolver)):
        names = re.findall(r"#.*|\bT\.(\w+)", span.text)
        if gone := [x for x in names if x in releases_by_name() and not target.has_name(x)]:
            yield Stale(span._replace(end=span.start + 3), NAME, f"it uses `T.{gone[0]}`")
