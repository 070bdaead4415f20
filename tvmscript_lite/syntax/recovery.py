"""Parsing past syntax errors, so that one run reports them all."""

from tvmscript_lite import limits
from tvmscript_lite.diagnostics import Diagnostic, ScriptError
from tvmscript_lite.syntax import tree
from tvmscript_lite.syntax.outline import Line, Outline, line_at
from tvmscript_lite.syntax.parser import NO_BODY, parse_statements


def parse_leniently(
    outline: Outline, lines: list[Line], verbatim: list[tuple[int, int]], problems: list[Diagnostic]
) -> list[tree.Stmt]:
    """Parse consecutive statements. One with an error becomes `Verbatim`, and adds a problem."""
    span = outline.span(lines[0])._replace(end=outline.span(lines[-1]).end)
    blamed: list[Line] = []
    while len(blamed) < limits.SYNTAX_ERRORS:
        try:
            return parse_statements(span, sorted(verbatim)).statements
        except ScriptError as failure:
            (problem,) = failure.diagnostics
        if problem.message == NO_BODY and problem.span:  # What follows the header is not at fault.
            end = span.start + len(outline.code[span.start : problem.span.start].rstrip())
            problem = problem._replace(span=span._replace(start=end - 1, end=end))
        line: Line | None = line_at(lines, (problem.span or span).start)
        if line not in blamed:
            problems.append(problem)
        while line in blamed:  # Its indentation is wrong, so skip the enclosing statement.
            line = line.parent if line and line not in lines else None
        if line is None or problem.code == "limit":
            break
        blamed.append(line)
        skipped = [each for each in outline.clauses(line) if each.start >= line.start]
        start, end = line.first, skipped[-1].last
        inside = [each for each in verbatim if start <= each[0] < end]
        verbatim = [*[each for each in verbatim if each not in inside], (start, end)]
        for each in skipped:
            if each.body and not inside and len(problems) < limits.SYNTAX_ERRORS:
                parse_leniently(outline, each.body, [], problems)
    return []
