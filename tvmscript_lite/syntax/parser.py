"""Runs the Lark grammar over a span of source, and turns its failures into diagnostics."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from lark.exceptions import UnexpectedToken

from tvmscript_lite.diagnostics import ScriptError, error
from tvmscript_lite.source import Source, Span
from tvmscript_lite.syntax import actions, tables, tree
from tvmscript_lite.syntax.lexer import Lexer

NO_BODY = "expected an indented block"


class Parsed(NamedTuple):
    statements: list[tree.Stmt]
    comments: list[Span]


def parse_statements(span: Span, verbatim: Iterable[tuple[int, int]] = ()) -> Parsed:
    """The statements in a span. Those at the offsets in `verbatim` are kept as text."""
    lexer = Lexer(span.source, tables.terminals())
    lexer.scan(span.start, span.end, verbatim)
    return Parsed(_parse(lexer, "block", span), lexer.comments)


def parse_expression(span: Span) -> tree.Expr:
    """The expression, or bare tuple, in a span."""
    lexer = Lexer(span.source, tables.terminals())
    lexer.scan_expression(span.start, span.end)
    expression: tree.Expr = _parse(lexer, "values", span)
    return expression


def _parse(lexer: Lexer, rule: str, span: Span) -> Any:
    feed: Any = tables.new_parser(rule).feed_token
    tokens = lexer.tokens
    try:
        tokens.reverse()
        while tokens:  # Freeing tokens as the tree grows spares most runs of the collector.
            feed(tokens.pop())
        return feed(tree.Token(span.end, span.end, "", "$END"), True)
    except UnexpectedToken as failure:
        raise _unexpected(failure.token, failure.expected, span.source) from None
    except actions.Misplaced as failure:
        where = Span(span.source, failure.node.start, failure.node.end)
        raise error(failure.message, where, code=failure.code) from None


_LAYOUT_WORDS = {
    "NEWLINE": "end of line",
    "INDENT": "indentation",
    "DEDENT": "end of block",
    "$END": "end of text",
}


def _unexpected(token: Any, expected: set[str], source: Source) -> ScriptError:
    span = Span(source, token.start, token.end)
    if token.type == "FOREIGN":
        return error(f"`{token.text}` is not part of TVMScript", span, code="syntax")
    if expected == {"INDENT"}:
        return error(NO_BODY, span, code="syntax")
    found = _LAYOUT_WORDS.get(token.type) or f"`{token.text.splitlines()[0][:40]}`"
    hint = ""
    opens_suite = source.text[source.line_around(token.start)[0] : token.start].split()[:1]
    if token.type == "NEWLINE" and "NAME" not in expected and _OPENERS.intersection(opens_suite):
        hint = "is a `:` missing?"
    elif isinstance(token, tree.Leaf) and "NAME" not in expected:
        hint = "is a comma or an operator missing before it?"
    return error(f"unexpected {found}", span, hint=hint, code="syntax")


_OPENERS = frozenset(["class", "def", "elif", "else", "for", "if", "while", "with"])
