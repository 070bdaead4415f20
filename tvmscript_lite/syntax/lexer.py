"""Splits text into the grammar's tokens with one regular expression."""

import re
from collections.abc import Iterable, Mapping
from itertools import chain, islice
from unicodedata import name as character_name
from unicodedata import normalize

from tvmscript_lite import limits
from tvmscript_lite.diagnostics import Fix, ScriptError, error
from tvmscript_lite.source import Edit, Source, Span
from tvmscript_lite.syntax.tree import INFIX_PRECEDENCE, Leaf, Name, Number, String, Token

STRING_BODY = (
    r'"""(?:[^"\\]++|\\[\s\S]|"(?!""))*+"""'
    r"|'''(?:[^'\\]++|\\[\s\S]|'(?!''))*+'''"
    r'|"(?!"")(?:[^"\\\n]++|\\[\s\S])*+"'
    r"|'(?!'')(?:[^'\\\n]++|\\[\s\S])*+'"
)
# `\w` lacks combining marks, so a name takes all that is not ASCII, and is checked afterwards.
NAME = r"[^\x00-@\[-^`{-\x7f][^\x00-/:-@\[-^`{-\x7f]*+"
# A `ScheduleError` underlines statements with carets, on lines of their own. They are skipped.
UNDERLINE = r"\^(?<=  \^)\^++(?= *(?:\n|\Z))"
_CURLY_QUOTE = "[\u2018-\u201f]"
_TOKEN = re.compile(
    r"([ \t\f]*+(?:\\\n[ \t\f]*+)*+)("
    r"[(),\[\]\n{}]"
    r"|not\s+in\b|is\s+not\b"
    r"|(?:import|from|global|nonlocal|raise|del)\b(?:\([^()]*\)|[^\n#;(]|\()*(?<![ \t])"
    rf"|[rRbBfFuU]{{0,2}}(?:{STRING_BODY})"
    rf"|{NAME}(?:\.{NAME})*+"
    r"|0[xXoObB]\w+|(?:[0-9][0-9_]*+\.?[0-9_]*+|\.[0-9][0-9_]*+)(?:[eE][-+]?[0-9][0-9_]*+)?[jJ]?"
    rf"|\#[^\n]*+|{UNDERLINE}"
    r"|\.\.\.|->|(?:\*\*|//|<<|>>|[-+*/%&|^@<>=!:])=?|.)"
)
_VERBATIM = re.compile(r"(?:import|from|global|nonlocal|raise|del)\b")
_FOREIGN_KEYWORDS = ["async", "await", "except", "finally", "try", "yield"]
# By a word in a character's name: the advice, and the replacement if it is certain.
_LOOKALIKES = {
    "zero width": ("remove it", ""),
    "space": ("type a plain space in its place", " "),
    "quotation mark": ("type a straight quote in its place", None),
    **dict.fromkeys(["minus", "dash"], ("type `-` in its place", "-")),
}
_BATCH = 50_000  # Characters that are split at once.
_LAZY_BATCH = 200  # Tokens of a longer text; so few that they do not start the collector.
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_NEEDS_CONTEXT = frozenset(["\n", "for", "in", "if", *_CLOSING, *_CLOSING.values()])


def terminal_table(literals: Mapping[str, str]) -> dict[str, str]:
    """The terminal of each token whose text is fixed, given those that the grammar spells out."""
    augmented = ["+", "-", "*", "/", "//", "%", "@", "&", "|", "^", "<<", ">>", "**"]
    return {
        **dict.fromkeys(INFIX_PRECEDENCE, "OPERATOR"),
        **dict.fromkeys("+-", "SIGN"),
        **{op + "=": "AUGMENTED_ASSIGN" for op in augmented},
        **dict.fromkeys(_FOREIGN_KEYWORDS, "FOREIGN"),
        "\n": "NEWLINE",
        **literals,
    }


def words(text: str) -> list[str]:
    """The tokens of any Python text, without layout, comments or commas that end a wrapped list."""
    found: list[str] = []
    ends_line = False
    for _, token in _TOKEN.findall(text):
        if ends_line and token in _CLOSING.values() and found[-1:] == [","]:
            found.pop()
        if not (ends_line := token[0] in "\n#"):
            found.append(token)
    return found


class Lexer:
    """The tokens of one span of a source, which may be indented as a whole."""

    def __init__(self, source: Source, terminals: Mapping[str, str]) -> None:
        self.tokens: list[Token | Leaf] = []
        self.comments: list[Span] = []
        self._source = source
        self._terminals = terminals
        self._indents: list[int] = []
        self._brackets: list[Token] = []
        self._line_start: int | None = None  # The index of the current line's first token.
        self._awaiting_in: list[int] = []  # Bracket depths at which a `for` lacks its `in`.
        self._comprehensions: list[int] = []  # Bracket depths at which a `for` has been met.

    def scan(self, start: int, end: int, verbatim: Iterable[tuple[int, int]] = ()) -> None:
        """Read from `start` to `end`; each `verbatim` range becomes one token."""
        for skip_start, skip_end in verbatim:
            self._scan(start, self._source.line_around(skip_start)[0])
            self._begin_line(skip_start)
            text = self._source.text[skip_start:skip_end]
            self.tokens.append(Token(skip_start, skip_end, text, "VERBATIM"))
            start = skip_end
        self._scan(start, end)
        if self._brackets:
            bracket = self._brackets[-1]
            raise self._error(f"`{bracket.text}` is never closed", bracket.start, bracket.end)
        self._end_line(end)
        self.tokens += [Token(end, end, "", "DEDENT") for _ in self._indents[1:]]

    def scan_expression(self, start: int, end: int) -> None:
        """Read an expression as if it were in brackets, where line ends do not count."""
        self._line_start = 0
        self._brackets.append(Token(start, start, "", "LPAR"))
        self._scan(start, end)

    def _scan(self, end: int, stop: int) -> None:
        terminal_of, append, new = self._terminals.get, self.tokens.append, object.__new__
        for space, text in self._pieces(end, stop):
            start = end + len(space)
            end = start + len(text)
            if self._line_start is None and text[0] not in "\n#":
                if text.startswith("^^"):
                    continue
                self._begin_line(start)
            terminal = terminal_of(text)
            if terminal is not None:
                token = new(Token)  # Without a call of `__init__`, which would double the cost.
                token.start, token.end, token.text = start, end, text
                token.type = terminal
                if text in _NEEDS_CONTEXT:
                    self._contextual(token)
                else:
                    append(token)
                continue
            leaf: Leaf
            if text.isdigit() and text.isascii():
                leaf = new(Number)
            elif text.replace(".", "_").isidentifier() and text[0] != ".":
                leaf, text = new(Name), text if text.isascii() else normalize("NFC", text)
            else:
                self._uncommon(start, end, text)
                continue
            leaf.start, leaf.end, leaf.text = start, end, text
            append(leaf)

    def _pieces(self, start: int, stop: int) -> Iterable[tuple[str, ...]]:
        """Each token's text with the space before it. A long text is split lazily."""
        if stop - start <= _BATCH:
            return _TOKEN.findall(self._source.text, start, stop)
        matches = map(re.Match.groups, _TOKEN.finditer(self._source.text, start, stop))

        def batch() -> list[tuple[str, ...]]:
            self._check_length()
            return [*islice(matches, _LAZY_BATCH)]

        return chain.from_iterable(iter(batch, []))

    def _contextual(self, token: Token) -> None:
        text, brackets = token.text, self._brackets
        if text in _CLOSING:
            brackets.append(token)
            if len(brackets) > limits.BRACKET_DEPTH:
                message = f"brackets are nested more than {limits.BRACKET_DEPTH} deep"
                raise self._error(message, token.start, token.end, "limit")
        elif text in ")]}":
            if self._comprehensions and self._comprehensions[-1] == len(brackets):
                self._comprehensions.pop()
            opening = brackets.pop() if brackets else None
            if opening is None or _CLOSING.get(opening.text) != text:
                raise self._mismatch(opening, token)
        elif text == "\n":
            if not brackets:
                self._end_line(token.start)
            return
        elif text == "for":
            self._awaiting_in.append(len(brackets))
            if brackets and self._comprehensions[-1:] != [len(brackets)]:
                self._comprehensions.append(len(brackets))
        elif text == "in" and self._awaiting_in[-1:] == [len(brackets)]:
            self._awaiting_in.pop()
            token.type = "FOR_IN"
        elif text == "if" and self._comprehensions[-1:] == [len(brackets)]:
            token.type = "FILTER_IF"
        self.tokens.append(token)

    def _uncommon(self, start: int, end: int, text: str) -> None:
        if text[0] == "#":
            self.comments.append(Span(self._source, start, start + len(text.rstrip())))
        elif _VERBATIM.match(text):
            self.tokens.append(Token(start, end, text, "VERBATIM"))
        elif text[-1] in "\"'" and len(text) > 1:
            self.tokens.append(String(start, end, text))
        elif text == "...":
            self.tokens.append(Name(start, end, text))
        elif text.lstrip(".")[:1].isdigit() and text.isascii():
            self.tokens.append(Number(start, end, text))
        elif (words := " ".join(text.split())) in INFIX_PRECEDENCE:
            self.tokens.append(Token(start, end, words, "OPERATOR"))
        elif text in "\"'":
            line = self._source.line_around(start)
            if curly := re.compile(_CURLY_QUOTE).search(self._source.text, *line):
                raise self._unexpected_character(curly.start())
            raise self._error("this string is never closed", start, end)
        else:
            odd = next((c for c in text if not ("_" + c).isidentifier() and c != "."), text[0])
            raise self._unexpected_character(start + text.index(odd))

    def _unexpected_character(self, offset: int) -> ScriptError:
        character = self._source.text[offset]
        name = character_name(character, "control character").lower()
        rows = [row for word, row in _LOOKALIKES.items() if word in name]
        hint, plain = rows[0] if rows else ("remove it", None)
        if character == "\x1b":
            hint = "this is a terminal's colour code; save the text without colour"
        where = Span(self._source, offset, offset + 1)
        message = f"unexpected character U+{ord(character):04X} ({name})"
        fix = None if plain is None else Fix(hint, (Edit(offset, offset + 1, plain),))
        return error(message, where, hint=hint, code="syntax", fix=fix)

    def _begin_line(self, start: int) -> None:
        text = self._source.text
        margin = text[text.rfind("\n", 0, start) + 1 : start].rpartition("\f")[2]
        width, indents = len(margin.expandtabs()), self._indents
        if not indents:
            indents.append(width)
        elif width > indents[-1]:
            indents.append(width)
            self.tokens.append(Token(start, start, "", "INDENT"))
            if len(indents) > limits.INDENT_DEPTH:
                message = f"statements are nested more than {limits.INDENT_DEPTH} deep"
                raise self._error(message, start, start + 1, "limit")
        while width < indents[-1]:
            indents.pop()
            if not indents or width > indents[-1]:
                raise self._error("this indentation matches no outer level", start, start + 1)
            self.tokens.append(Token(start, start, "", "DEDENT"))
        self._line_start = len(self.tokens)

    def _end_line(self, offset: int) -> None:
        if self._line_start is None:
            return
        self._check_length()
        self.tokens.append(Token(offset, offset, "", "NEWLINE"))
        self._line_start = None

    def _check_length(self) -> None:
        start = self._line_start
        if start is not None and len(self.tokens) - start > limits.STATEMENT_TOKENS:
            message = f"this statement has more than {limits.STATEMENT_TOKENS:,} tokens"
            raise self._error(message, self.tokens[start].start, self.tokens[start].end, "limit")

    def _mismatch(self, opening: Token | None, closing: Token) -> ScriptError:
        message = f"`{closing.text}` closes nothing"
        if opening is not None and opening.text:
            line = self._source.position(opening.start)[0]
            message = f"`{closing.text}` does not match the `{opening.text}` on line {line}"
        return self._error(message, closing.start, closing.end)

    def _error(self, message: str, start: int, end: int, code: str = "syntax") -> ScriptError:
        return error(message, Span(self._source, start, end), code=code)
