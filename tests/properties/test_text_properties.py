import io
import tokenize
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from random_ir import scripts

import tvmscript_lite as tvms

EXAMPLES = [
    path.read_text(encoding="utf-8")
    for path in sorted((Path(__file__).parents[2] / "examples").glob("*.py"))
]
TEXTS = st.sampled_from(EXAMPLES) | scripts().map(lambda script: script.script(imports=True))


def tokens(text):
    return [*tokenize.generate_tokens(io.StringIO(text).readline)]


def comments(text):
    return [token.string for token in tokens(text) if token.string.startswith("# note")]


@st.composite
def commented(draw, texts):
    """A text with comments at the ends of lines, between lines, and after any token in brackets."""
    text = draw(texts)
    depth, places = 0, []
    for token in tokens(text):
        if token.type == tokenize.OP:
            depth += (token.string in "([{") - (token.string in ")]}")
        if token.type == tokenize.NEWLINE:
            places += [
                (token.start, "  {}"),
                (token.start, "\n{}"),
                (token.start, "\n" + " " * 8 + "{}"),
            ]
        elif depth and token.type in (tokenize.OP, tokenize.NAME, tokenize.NUMBER):
            places += [(token.end, "  {}\n"), (token.end, "\n{}\n")]
    chosen = dict(draw(st.lists(st.sampled_from(places), min_size=1, max_size=8)))
    lines = text.split("\n")
    for (row, column), form in sorted(chosen.items(), reverse=True):
        line = lines[row - 1]
        lines[row - 1] = line[:column] + form.format(f"# note {row}.{column}") + line[column:]
    return "\n".join(lines)


@given(commented(TEXTS), st.sampled_from([100, 40, 0]))
def test_fmt_is_stable_and_keeps_meaning_and_comments(text, line_length):
    once = tvms.format_source(text, line_length=line_length)
    assert sorted(comments(once)) == sorted(comments(text))
    tvms.assert_structural_equal(tvms.parse(once), tvms.parse(text))
    assert tvms.format_source(once, line_length=line_length) == once


@pytest.mark.parametrize(
    ("home", "away"), [("0.19", "0.27"), ("0.27", "0.19"), ("0.19", "0.24"), ("0.24", "0.27")]
)
@settings(max_examples=settings().max_examples // 3)
@given(data=st.data())
def test_migrating_there_and_back_is_the_identity_on_ir(home, away, data):
    script = data.draw(scripts("0.19"))  # It holds nothing that any of these versions lacks.
    text = data.draw(commented(st.just(script.script(home, imports=True))))
    there = tvms.migrate_source(text, to=away, dialect=home)
    tvms.assert_structural_equal(tvms.parse(there, dialect=away), script)
    back = tvms.migrate_source(there, to=home, dialect=away)
    tvms.assert_structural_equal(tvms.parse(back, dialect=home), script)
    assert sorted(comments(back)) == sorted(comments(text))
