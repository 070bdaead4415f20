import json
import re
from pathlib import Path

import pytest
from scripts import text_of

KERNEL = """\
from tvm.script import tirx as T


@T.prim_func(s_tir=True)
def shift(source: T.Buffer((4,), "float32"), out: T.Buffer((4,), "float32")):
    T.func_attr({"tir.noalias": True})
    for p in range(4):
        out[p] = source[p + 1]
        out[p] += sorce[p]
"""


@pytest.fixture
def kernel(tvms_cli):
    Path("k.py").write_text(KERNEL)


def codes(tvms_cli, *options):
    return [each["code"] for each in json.loads(tvms_cli("check", "--json", *options)[1])]


@pytest.mark.parametrize("output_format", ["text", "json", "github"])
def test_output(tvms_cli, kernel, golden_text, output_format):
    status, out, err = tvms_cli("check", "--output-format", output_format)
    assert status == 1
    assert err == "3 findings in 1 file; 0 functions checked whole, 1 in part, 0 not at all\n"
    assert out == golden_text


def test_nothing_found(tvms_cli):
    Path("plain.py").write_text("print('no script here')\n")
    assert tvms_cli("check") == (0, "", "no findings in 1 file\n")


def test_select_and_ignore(tvms_cli, kernel):
    assert codes(tvms_cli, "--select", "errors") == ["name"]
    assert codes(tvms_cli, "--select", "name,out-of-bounds", "--ignore", "name") == [
        "out-of-bounds"
    ]
    assert tvms_cli("check", "--ignore", "all")[0] == 0
    status, _, err = tvms_cli("check", "--select", "out-of-bound")
    assert status == 2
    assert "did you mean `out-of-bounds`?" in err


def test_the_project_may_ignore_what_the_command_line_selects(tvms_cli, kernel):
    Path("pyproject.toml").write_text('[tool.tvms]\nignore = ["mistakes"]\n')
    assert codes(tvms_cli) == ["name"]
    assert codes(tvms_cli, "--select", "out-of-bounds") == ["out-of-bounds"]


def test_a_missing_file_is_an_error_and_the_others_are_checked(tvms_cli, kernel):
    status, out, err = tvms_cli("check", "gone.py", "k.py")
    assert status == 2
    assert "gone.py" in err
    assert "k.py:8:18:" in out


def test_a_wrong_encoding_is_a_finding(tvms_cli):
    Path("k.py").write_bytes("# caf\xe9\n".encode("latin-1"))
    assert codes(tvms_cli) == ["encoding"]


def test_several_processes_give_the_same(tvms_cli, kernel):
    Path("l.py").write_text(KERNEL)
    assert tvms_cli("check", "-j2") == tvms_cli("check", "-j1")


def test_markdown_is_checked_at_its_own_lines(tvms_cli):
    Path("k.md").write_text(f"# Title\n\n```python\n{KERNEL}```\n")
    assert "k.md:11:18:" in tvms_cli("check")[1]


def test_an_unknown_host_value_is_tried_or_given(tvms_cli):
    Path("k.py").write_text("N = size()\n@T.prim_func\ndef f(A: T.Buffer((N,))):\n    A[2] = 0\n")
    status, _, err = tvms_cli("check")
    assert status == 0
    assert "1 function checked whole (1 with values tried for unknown names)" in err
    assert codes(tvms_cli, "-D", "N=2") == ["out-of-bounds"]


@pytest.mark.parametrize("start", ["A[0] = T.max(A[\n    1],", "if i > 0:\n    # to do"])
def test_the_lines_after_a_half_written_statement_are_checked(tvms_cli, start):
    Path("k.py").write_text(text_of(start + "\nfor k in range(2):\n    A[16] = 0"))
    assert re.findall(r"(?m)^k.py:(\d+):.*\[(.*)\]$", tvms_cli("check", "k.py")[1]) == [
        ("6", "syntax"),
        ("9", "out-of-bounds"),
    ]
