"""The values of number and string tokens."""

import codecs
import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from tvmscript_lite import limits
from tvmscript_lite.diagnostics import ScriptError, error

_ESCAPE = r"\\(?:[\n\\'\"abfnrtv]|[0-7]{1,3}|x[\s\S]{0,2}|u[\s\S]{0,4}|U[\s\S]{0,8}|N\{[^}]*\})"
_FIELD_TOKEN = r""""[^"]*"|'[^']*'|[=!<>]=|[\s\S]"""


class StringParts(NamedTuple):
    prefix: str
    quote: str
    body: str


class Field(NamedTuple):
    """`{expression!conversion:spec}` in an f-string; the offsets count within the token."""

    start: int
    end: int
    conversion: str
    spec: "list[str | Field]"


@lru_cache(maxsize=1024)
def number_value(text: str) -> int | float:
    if len(text) < 20 and text.isdigit() and (text[0] != "0" or text == "0"):
        return int(text)
    if len(text) > limits.INTEGER_BITS // 4:
        raise error("this number has too many digits", code="limit")
    try:
        if text.replace("_", "").isdigit() or text[1:2].lower() in ("x", "o", "b"):
            return int(text, 0)
        return float(text)
    except ValueError:
        raise error(f"`{text}` is not a valid number", code="syntax") from None


def split_string(text: str) -> StringParts:
    quoted = text.lstrip("rRbBfFuU")
    quote = quoted[:3] if quoted[:3] in ('"""', "'''") else quoted[0]
    return StringParts(text[: -len(quoted)], quote, quoted[len(quote) : -len(quote)])


def plain_string(text: str) -> str | None:
    """The value of a string token that has no prefix and no escapes."""
    if text[0] not in "\"'" or "\\" in text:
        return None
    return text[3:-3] if text[0] == text[1] and len(text) > 2 else text[1:-1]


def string_pieces(text: str) -> list[str | Field]:
    """The text of a string token, with the fields of an f-string left to the caller."""
    prefix, quote, body = split_string(text)
    decode = str if "r" in prefix.lower() else _unescape
    if "f" not in prefix.lower():
        return [decode(body)]
    return _pieces(text[: -len(quote)], len(prefix) + len(quote), decode)[0]


def _pieces(
    text: str, done: int, decode: Callable[[str], str], depth: int = 0
) -> tuple[list[str | Field], int]:
    """The pieces up to the end of an f-string, or at some `depth` of a spec, and where that is."""
    pieces: list[str | Field] = []
    named = r"\\\\|\\N\{[^}]*\}|" if decode is _unescape else ""  # `\N{...}` is no field.
    braces = re.compile(named + (r"[{}]" if depth else r"\{\{?|\}\}?"))
    while match := braces.search(text, done):
        is_escape = match[0][0] == "\\"
        pieces.append(decode(text[done : match.end() if is_escape else match.start()]))
        done = match.end()
        if match[0] in ("{{", "}}"):
            pieces.append(match[0][0])
        elif match[0] == "}" and depth:
            return pieces, match.start()
        elif match[0] == "{" and depth <= 2:
            field, done = _field(text, done, decode, depth)
            pieces += field
        elif not is_escape:
            raise _bad_braces()
    return [*pieces, decode(text[done:])], len(text)


def _field(
    text: str, start: int, decode: Callable[[str], str], depth: int
) -> tuple[list[str | Field], int]:
    """The field whose expression is at `start`, and the offset after its closing brace."""
    brackets, end = 0, len(text)
    for token in re.compile(_FIELD_TOKEN).finditer(text, start):
        if not brackets and token[0] in ("}", "!", ":", "="):
            end = token.start()
            break
        brackets += (token[0] in "([{") - (token[0] in ")]}")
    after = re.compile(r"(=\s*)?(?:!([rsa]))?([:}])").match(text, end)
    if not after or not text[start:end].strip():
        raise _bad_braces()
    has_spec = after[3] == ":"
    spec, close = (
        _pieces(text, after.end(), decode, depth + 1) if has_spec else ([], after.start(3))
    )
    if close == len(text):
        raise _bad_braces()
    echo = text[start : after.end(1)] if after[1] else ""  # Of `{x=}`.
    conversion = after[2] or ("r" if echo and not has_spec else "")
    return [echo, Field(start, end, conversion, spec)], close + 1


def _bad_braces() -> ScriptError:
    return error("cannot read the braces of this f-string", code="syntax")


def _unescape(body: str) -> str:
    try:
        return re.sub(_ESCAPE, _decode_escape, body)
    except UnicodeError:
        raise error("this string has an invalid escape", code="syntax") from None


def _decode_escape(match: re.Match[str]) -> str:
    if match[0][1].isdigit():  # The codec warns of an octal escape above 0o377.
        return chr(int(match[0][1:], 8))
    return codecs.decode(match[0].encode(), "unicode_escape")


def quote(text: str) -> str:
    """A string literal in double quotes."""
    if text.isprintable() and '"' not in text and "\\" not in text:
        return f'"{text}"'
    return '"' + "".join('\\"' if c == '"' else repr(c)[1:-1] for c in text) + '"'
