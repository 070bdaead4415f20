import ast

import pytest

from tvmscript_lite import ScriptError
from tvmscript_lite.source import Edit, Source, Span
from tvmscript_lite.syntax import tree
from tvmscript_lite.syntax.outline import Outline
from tvmscript_lite.syntax.parser import parse_expression, parse_statements
from tvmscript_lite.syntax.text import flat


def whole(text):
    return Span(Source(text), 0, len(text))


def bracketed(node):
    """Every operation in parentheses of its own, so that the text shows the tree."""
    if isinstance(node, tree.Operation):
        parts = tree.map_children(
            node, lambda n: tree.Name(0, 0, bracketed(n)) if isinstance(n, tree.Expr) else n
        )
        return f"({flat(parts)})"
    return bracketed(node.inner) if isinstance(node, tree.Paren) else flat(node)


@pytest.mark.parametrize(
    "text",
    [
        "a - b - c * d // e % f",
        "a + b << 2 & c ^ d | e",
        "-a ** -b ** c * ~d",
        "not a < b and c or not d and e",
        "a if b else c if d else e or f",
        "lambda x, *y: x + 1 if x else y",
        "(a + b) * (c - (d - e))",
        "a not in b and c is not None",
        "f(a, *b, k=1, **c)[1:2, ::3, :].d.e(x for x in y if z)",
        "{'a': [1, (2,), ()], **b}",
        "[x * y for x, y in z if x for w in (a if b else c)]",
        "0x1F + 1_000 + 1e-3 + .5",
    ],
)
def test_expressions_group_as_in_python(text):
    node = parse_expression(whole(text))
    expected = ast.dump(ast.parse(text))
    assert ast.dump(ast.parse(bracketed(node))) == expected
    assert ast.dump(ast.parse(flat(node))) == expected


def test_every_node_knows_its_text():
    text = "for i in r(n):  # c\n    A[i] += -x * (y + 1)\n"
    parsed = parse_statements(whole(text))
    pieces = {text[n.start : n.end] for n in tree.walk(parsed.statements[0])}
    assert {"r(n)", "A[i]", "-x", "(y + 1)", "y + 1", "-x * (y + 1)"} <= pieces
    assert [comment.text for comment in parsed.comments] == ["# c"]


@pytest.mark.parametrize(
    ("text", "message", "position"),
    [
        ("x = (1 +\n", "`(` is never closed", (1, 5)),
        ("x = f(1]\n", "`]` does not match the `(` on line 1", (1, 8)),
        ("x = 'abc\n", "this string is never closed", (1, 5)),
        ("if x:\ny = 1\n", "expected an indented block", (2, 1)),
        ("if x:\n    y = 1\n  z = 2\n", "this indentation matches no outer level", (3, 3)),
        ("x = a b\n", "unexpected `b`", (1, 7)),
        ("x = a + not b\n", "this operand needs parentheses", (1, 9)),
        ("x = f(1:2)\n", "`:` is not allowed here", (1, 7)),
        ("try:\n    x\n", "`try` is not part of TVMScript", (1, 1)),
    ],
)
def test_syntax_errors_point_at_the_fault(text, message, position):
    with pytest.raises(ScriptError) as raised:
        parse_statements(whole(text))
    (fault,) = raised.value.diagnostics
    assert (fault.message, (fault.span.line, fault.span.column)) == (message, position)


def test_the_outline_passes_over_strings_comments_and_log_lines():
    text = 'it\'s a log line (\n@T.x\ndef f():\n    """\n@T.y\ndef g(): pass\n"""  # (\n    a = [\n1]\nb = 2\n'
    outline = Outline(Source(text))
    (line,) = outline.decorated
    assert line.defines() == ("def", "f")
    assert outline.span(line).text.endswith("a = [\n1]")


def test_edits_keep_the_line_ends_of_the_original():
    source = Source("a\r\nb\nc\r\n")
    assert source.edited([Edit(4, 5, "x\ny")]) == "a\r\nb\nx\r\ny\r\n"
