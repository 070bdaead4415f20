"""The host conditions that decide whether a definition is made, and whether it is returned."""

import ast
import re

from tvmscript_lite.compare.forms import Form, Normalizer
from tvmscript_lite.diagnostics import ScriptError
from tvmscript_lite.frontend.core.bindings import own_lines, owner_of, word
from tvmscript_lite.frontend.scripts import ScriptDefinition, ScriptFile
from tvmscript_lite.source import Span
from tvmscript_lite.syntax import tree
from tvmscript_lite.syntax.outline import Line
from tvmscript_lite.syntax.parser import parse_expression

_TEST = re.compile(r"(?:if|elif|while|match|case)\b\s*(.*):", re.DOTALL)


def jumps(file: ScriptFile, definition: ScriptDefinition) -> dict[Line, str]:
    """The jumps that may come before a definition or its last `return`, with what each does."""
    flow, line, name = file.host.flow, definition.line, word(definition.name)
    returns = [
        statement.line
        for each in own_lines(owner_of(line))
        if each.start > line.start and "return" in each.code
        for statement in flow.statements(each)
        if type(statement.node) is ast.Return and re.search(name, statement.line.code)
    ]
    exits = [each for last in (line, *returns[-1:]) for each in flow.exits(last)]
    found = {
        each.line: type(each.node).__name__
        for each in exits
        if not isinstance(each.node, ast.Raise | ast.Assert)  # These give no other result.
    }
    own = flow.conditions(line)
    return found | {each: "result" for each in returns if flow.conditions(each) != own}


def conditions(normalizer: Normalizer, definition: ScriptDefinition) -> list[Form]:
    """The tests that must hold or fail on the way to a definition; then those of its `jumps`."""
    file = normalizer.file
    around = file.host.flow.conditions(definition.line)
    found = _tests(normalizer, around)
    for line, label in jumps(file, definition).items():
        own = [each for each in file.host.flow.conditions(line) if each not in around]
        found.append(Form(label, _tests(normalizer, own), Span(file.source, line.start, line.end)))
    return found


def _tests(normalizer: Normalizer, clauses: list[tuple[Line, bool]]) -> list[Form]:
    file, found = normalizer.file, []
    for line, is_entered in clauses:
        # The body of a clause may be on its line.
        parts = file.host.flow.statements(line)[1:]
        if match := _TEST.match(line.code[: parts[0].line.start - line.start if parts else None]):
            span = Span(file.source, line.start + match.start(1), line.start + match.end(1))
            test = normalizer.form(_parsed(span), line, True)
            for each in test.walk():
                if each.name and each.name.text == "_":  # A pattern's wildcard.
                    each.label, each.name = "_", None
            entered = next((x for x, holds in clauses if holds and x.start >= line.start), line)
            header = Span(file.source, entered.start, entered.end)
            found.append(Form("holds" if is_entered else "fails", [test], header))
    return found


def _parsed(span: Span) -> tree.Node:
    try:
        return parse_expression(span)
    except ScriptError:  # A pattern, or Python that our grammar lacks.
        return tree.Verbatim(span.start, span.end, span.text)
