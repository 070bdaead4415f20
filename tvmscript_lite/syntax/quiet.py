"""Keeps Python's parser from warning, without touching the process's warning filters."""

import ast
import re

from tvmscript_lite.syntax.lexer import STRING_BODY

_ESCAPE = re.compile(r"\\([4-7][0-7]{2}|[\s\S])")
_BYTES_ESCAPES = frozenset("\n\\'\"abfnrtvx01234567")
_STRING_ESCAPES = _BYTES_ESCAPES | set("uUN")
_MAY_HOLD_ESCAPES = re.compile(rf"(?i)#[^\n]*|(?:\b[rbfu]{{1,2}})?(?:{STRING_BODY})|\\[\s\S]")
# A string that is not bytes, nor an f-string with bytes in one of its fields.
_TEXT_STRING = re.compile(r"""(?is)[ru]?["']|f(?!.*\{.*\bb["'])""")
_NUMBER_BEFORE_KEYWORD = re.compile(
    r"[0-9](?<!\w.)"  # A pattern that starts with a plain class is searched for faster.
    r"(?>[xX][\da-fA-F_]+|(?<=0)[oObB][\d_]*|[\d_]*\.?[\d_]*(?:[eE][-+]?[\d_]+)?[jJ]?)"
    r"(?=and|else|for|i[fns]|not|or)"
)


def parse_quietly(code: str) -> ast.Module:
    """Like `ast.parse`, except that an invalid escape has `?` for its backslash."""
    quiet = without_warnings(code)
    tree = ast.parse(quiet)
    if len(quiet) != len(code):
        lines = [*zip(code.encode().split(b"\n"), quiet.encode().split(b"\n"), strict=True)]
        for node in ast.walk(tree):
            for row, column in ("lineno", "col_offset"), ("end_lineno", "end_col_offset"):
                if hasattr(node, row):
                    old, new = lines[min(getattr(node, row), len(lines)) - 1]
                    setattr(node, column, _old_column(old, new, getattr(node, column)))
    return tree


def _old_column(old: bytes, new: bytes, column: int) -> int:
    """A column without the spaces that were put before it."""
    added = 0
    for at, byte in enumerate(new[:column] if len(old) != len(new) else b""):
        added += byte == ord(" ") and old[at - added : at - added + 1] != b" "
    return column - added


def without_warnings(text: str) -> str:
    """The text without the two things that the parser warns of: invalid escapes, and `1if`.

    A warning filter could silence them, but all threads share the filters.
    """
    if "\\" in text:
        text = _MAY_HOLD_ESCAPES.sub(_without_invalid_escapes, text)
    return _NUMBER_BEFORE_KEYWORD.sub(r"\g<0> ", text)


def _without_invalid_escapes(token: re.Match[str]) -> str:
    valid = _STRING_ESCAPES if _TEXT_STRING.match(token[0]) else _BYTES_ESCAPES
    return _ESCAPE.sub(lambda each: each[0] if each[1] in valid else f"?{each[1]}", token[0])
