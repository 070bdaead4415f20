"""The spans of words that have no node of their own in the syntax tree."""

import re

from tvmscript_lite.source import Source, Span
from tvmscript_lite.syntax import calls, tree
from tvmscript_lite.syntax.lexer import NAME

Named = tree.Name | tree.Parameter | tree.Definition

_NAME = re.compile(rf"(?:def\b|class\b)?[\s*\\]*({NAME})")


def name_span(source: Source, node: Named) -> Span:
    """The span of the name alone, in a parameter or a definition."""
    if type(node) is tree.Name and node.text.isidentifier() and node.start < node.end:
        return Span(source, node.start, node.end)
    start = node.keyword if isinstance(node, tree.Definition) else node.start
    match = _NAME.match(source.text, start)
    return Span(source, *match.span(1)) if match else Span(source, node.start, node.end)


def word_span(source: Source, node: tree.Node, word: str) -> Span | None:
    """Where a node spells a word: in a dotted name, a string, a keyword, or just one argument."""
    match node:
        case tree.Name(text=dotted) | tree.Attribute(name=dotted):
            after = f".{dotted}.".rfind(f".{word}.")
            start = node.end - len(dotted) + after if after >= 0 else -1
        case tree.String() if calls.string_value(node) == word:
            start = (node.start + node.end - len(word)) // 2
        case tree.Keyword() if node.name == word:
            start = node.start
        case tree.Keyword(value=value) if not _is_variable(value):
            return word_span(source, value, word)
        case tree.Parameter(annotation=tree.Expr() as annotation):
            return word_span(source, annotation, word)
        case tree.Call(items=items) | tree.Subscript(items=items):
            # A plain name that is spelled like the word is a variable, and not the word.
            spans = [word_span(source, each, word) for each in items if not _is_variable(each)]
            found = [*filter(None, spans)]
            return found[0] if len(found) == 1 else None
        case _:
            return None
    is_there = start >= 0 and source.text.startswith(word, start)
    return Span(source, start, start + len(word)) if is_there else None


def _is_variable(node: tree.Node) -> bool:
    return type(node) is tree.Name and "." not in node.text
