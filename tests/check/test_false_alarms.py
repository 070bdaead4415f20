"""Valid scripts that look wrong, and what a finding does to the summary."""

import numpy as np
import pytest

import tvmscript_lite as tvms
from tvmscript_lite.check import check_file
from tvmscript_lite.cli.commands.check import _fix_as_json
from tvmscript_lite.diagnostics import Diagnostic, Fix
from tvmscript_lite.documents import source_for
from tvmscript_lite.frontend.scripts import ScriptFile
from tvmscript_lite.source import Source, Span


def script(*body, host="", options=""):
    header = f'@T.prim_func{options}\ndef f(A: T.Buffer((4,), "float32")):'
    return "\n    ".join([f"{host}\n{header}", *body]) + "\n"


def codes(text, dialect=None):
    return [each.code for each in tvms.check_source(text, dialect=dialect)]


@pytest.mark.parametrize(
    "value",
    [
        "sum([A[1], A[2]])",
        "sum([A[k] * k for k in (1, 2, 3)], A[3])",
        "sum((1.5, 2), start=A[1])",
        "math.prod([A[1], 2, A[3]])",
    ],
)
def test_python_folds_take_a_kernels_values(value):
    text = script(f"A[0] = {value}", host="import math")
    array = np.array([0, 2, 3, 5], "float32")
    expected = eval(value, {"A": array.copy(), "math": __import__("math")})
    tvms.interpret(tvms.parse(text))(array)
    assert codes(text) == [] and array[0] == expected


@pytest.mark.parametrize(
    "host",
    [
        "import math\nmath.pi = 3\nN = math.pi",
        "import math as m\nsetattr(m, 'pi', 3)\nfrom math import pi as N",
        "import math\nm = math\nm.pi = 3\nN = math.pi",
        "import math\ndef g():\n    math.__dict__['sqrt'] = abs\ng()\nN = math.sqrt(4)",
        "import builtins\nbuiltins.max = min\nN = max(1, 2)",
        "from tvm.script import tirx as T\nT.float32 = other\nN = T.float32(1)",
    ],
)
def test_a_module_that_the_file_changes_is_unknown(host):
    with pytest.raises(tvms.ScriptError, match="cannot be known"):
        tvms.parse(script("A[0] = N", host=host))


def test_a_name_that_the_file_adds_is_no_finding():
    use = "T.evaluate(T.spin(A.data))"
    assert codes(script(use)) == ["name"]
    assert codes(script(use, host="T.spin = make()")) == []
    assert codes(script(use, host='tvm.ir.register_op_attr("tir.spin", "k", 1)')) == []


@pytest.mark.parametrize(("argument", "found"), [("B[0]", []), ("B[0] + 1", ["uninitialized"])])
def test_outside_code_may_fill_an_element(argument, found):
    call = f'T.call_extern("int32", "fill", {argument})'
    assert codes(script("B = T.alloc_buffer((1,))", call, "A[0] = B[0]")) == found


def test_a_slice_of_one_element_is_a_scalar():
    text = script('A[0] = T.call_extern("float32", "g", A[1:2])')
    assert codes(text, "0.19") == []
    assert tvms.structural_equal(tvms.parse(text), tvms.parse(text.replace("1:2", "1")))


def test_a_fragment_may_use_the_hosts_buffer_where_tvm_lets_it():
    text = script("B[0] = A[0]", host='B = T.Buffer((4,), "float32")')
    assert (codes(text, "0.26"), codes(text, "0.27")) == ([], ["undefined"])
    assert codes(script('B = T.Buffer((4,), "float32")', "B[0] = A[0]"), "0.26") == ["undefined"]


def test_old_declarations_of_buffers():
    text = script(
        "V = T.buffer_decl([2])",
        "W: T.Buffer = T.buffer_decl([4], data=A.data)",
        'T.attr([V, A], "buffer_bind_scope", T.tvm_tuple(0, 2, dtype="handle"))',
        "V[0] = W[1]",
    ).replace('T.Buffer((4,), "float32")', 'T.Buffer[(4,), "float32"]')
    assert codes(text, "0.9") == []


@pytest.mark.parametrize(
    ("body", "code", "whole"),
    [
        (['with T.block("b"):', "    A[0] = 0"], "version", 1),
        (['with T.sblock("b"):', "    if A[1] > 0:", "        T.reads(A[1])"], "placement", 1),
        (["A[0] = 0", "T.reads(A[1])", "v = T.axis.spatial(4, 0)"], "placement", 0),
    ],
)
def test_only_a_skipped_statement_makes_a_check_partial(body, code, whole):
    found = check_file(ScriptFile(Source(script(*body, options="(s_tir=True)")), "0.27"))
    assert code in [each.code for each in found.findings] and found.coverage.whole == whole


def test_a_fix_of_several_lines_has_the_margin_of_its_page():
    page = "> ```python\n> a = 1\n> b = 2\n> ```\n"
    span = Span(source_for(page, "page.md"), 4, 5)
    fix = _fix_as_json(Diagnostic("", span, fix=Fix.replacing(span, "3\n\nc = 4")))
    lines = page.splitlines(keepends=True)
    for edit in reversed(fix["edits"]):
        start, end = (
            len("".join(lines[: edit[f"{x}line"] - 1])) + edit[f"{x}column"] - 1
            for x in ("", "end_")
        )
        page = page[:start] + edit["text"] + page[end:]
    assert page == "> ```python\n> a = 3\n>\n> c = 4\n> b = 2\n> ```\n"
