"""The references in Relax's quoted sizes, such as `"n * 2"`, which its reader does not locate."""

import re
from collections.abc import Iterator

from tvmscript_lite import ir
from tvmscript_lite.frontend.core.references import Reference
from tvmscript_lite.source import Source, Span
from tvmscript_lite.syntax import tree

_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*(?![\w.(])")
_TYPES = ("Tensor", "DTensor", "Shape", "Prim")


def with_quoted_sizes(
    references: list[Reference], source: Source, node: tree.Node, function: ir.Function | None
) -> list[Reference]:
    """The references of a Relax function, in which each definition is one word."""
    quoted = sorted(_quoted_names(source, node), key=lambda span: span.start)
    sizes = {each.name: each for each in ir.find(function, ir.Var)}
    found = [each._replace(definition=_narrowed(each, quoted)) for each in references]
    homes = {x.span.text: x.definition for x in reversed(found) if type(x.value) is ir.Var}
    for span in (each for each in quoted if each.text in sizes):
        found.append(Reference(span, sizes[span.text], homes.setdefault(span.text, span)))
    return sorted(found, key=lambda each: each.span.start)


def _narrowed(reference: Reference, quoted: list[Span]) -> Span | None:
    """The reader may give the whole parameter or statement that defines a name."""
    wide, name = reference.definition, reference.span.text
    if not wide or wide.text.isidentifier():
        return wide
    words = [Span(wide.source, *x.span()) for x in _NAME.finditer(wide.source.text, *wide[1:])]
    words = [each for each in words if each.text == name]
    return next((each for each in words if each in quoted), words[0] if words else wide)


def _quoted_names(source: Source, node: tree.Node) -> Iterator[Span]:
    for call in tree.walk(node):
        if type(call) is not tree.Call or type(call.callee) is not tree.Name:
            continue
        for item in call.items if call.callee.text.rpartition(".")[2] in _TYPES else ():
            is_size = type(item) is tree.Keyword and item.name == "value"
            value = item.value if type(item) is tree.Keyword else item
            for each in value.items if type(value) is tree.Display else [value] if is_size else ():
                if type(each) is tree.String:
                    matches = _NAME.finditer(source.text, each.start, each.end)
                    yield from (Span(source, *match.span()) for match in matches)
