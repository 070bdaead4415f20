"""`# tvms: ignore[CODE]` comments."""

import re
from bisect import bisect_right
from itertools import chain

from tvmscript_lite.check import codes
from tvmscript_lite.diagnostics import Diagnostic, Fix, ScriptError
from tvmscript_lite.source import Edit, Span
from tvmscript_lite.syntax.outline import STRING_OR_COMMENT, Outline, line_at

_DIRECTIVE = re.compile(r"#\s*tvms:\s*ignore\b(?:\s*\[([^\]]*)\])?")
_UNSILENCED = ("syntax", "unknown-code")  # The line may have no end, or the comment is at fault.


def without_suppressed(outline: Outline, findings: list[Diagnostic]) -> list[Diagnostic]:
    """The findings that no comment silences, and one more for each comment with a wrong code.

    A comment after code covers that logical line. On a line of its own it covers the next
    statement, body included.
    """
    source = outline.source
    if "tvms:" not in source.text:
        return findings
    lines = [*outline.root.walk()]
    starts = [line.first for line in lines]
    kept = sorted(findings, key=offset_of)
    offsets = [offset_of(finding) for finding in kept]
    silenced: set[int] = set()
    for comment in chain(*[STRING_OR_COMMENT.finditer(source.text, *at) for at in source.parts()]):
        if comment[0][0] != "#" or not (directive := _DIRECTIVE.search(comment[0])):
            continue
        at = comment.start()
        try:
            named = codes.expand([directive[1] or "all"])
        except ScriptError as failure:
            kept += failure.at(
                Span(source, at + directive.start(), at + directive.end())
            ).diagnostics
            continue
        index = bisect_right(starts, at) - 1
        if index >= 0 and source.line_around(at)[0] <= lines[index].end:
            start, end = lines[index].first, lines[index].end
        elif index + 1 < len(lines):
            start, end = lines[index + 1].first, lines[index + 1].last
        else:
            continue
        covered = range(bisect_right(offsets, start - 1), bisect_right(offsets, max(end, at)))
        silenced.update(i for i in covered if kept[i].code in named)
    return [finding for i, finding in enumerate(kept) if i not in silenced]


def offset_of(finding: Diagnostic) -> int:
    return finding.span.start if finding.span else 0


def silencing(outline: Outline, finding: Diagnostic) -> Fix | None:
    """The comment that ignores a finding's code on its line; None where no comment could."""
    if finding.code in _UNSILENCED or not outline.root.body:
        return None
    source, line = outline.source, line_at(outline.root.body, offset_of(finding))
    if not line.first <= offset_of(finding) <= line.end or line.code.endswith("\\"):
        return None
    rest = source.text[line.end : source.line_around(line.end)[1]].rstrip()
    if (directive := _DIRECTIVE.search(rest)) and directive[1] is not None:
        at, text = line.end + directive.start(1), f"{finding.code}, "
    else:
        at, text = line.end + len(rest), f"  # tvms: ignore[{finding.code}]"
    return Fix(f"ignore `{finding.code}` on this line", (Edit(at, at, text),), is_safe=False)
