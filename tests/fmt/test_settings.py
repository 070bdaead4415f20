"""Respellings can be kept off, and `tvms fmt` settles beside other formatters."""

import re
import subprocess
import sys

import black
import pytest
from scripts import ROOT

import tvmscript_lite as tvms
from tvmscript_lite.fmt.spelling import RULE_NAMES


def script(body="A[0] = 1", more="", decorator="", returns=""):
    lines = "".join(f"    {line}\n" for line in body.split("\n"))
    return f'@T.prim_func{decorator}\ndef f(A: T.Buffer((8,), "int32"){more}){returns}:\n{lines}'


def loop(call):
    return script(f"for i in {call}:\n    A[i] = 1")


def block(*lines):
    return script("\n        ".join(['for i, j in T.grid(2, 4):\n    with T.block("b"):', *lines]))


def relax(options="", annotation='R.Tensor((2,), dtype="int8")'):
    return f"@R.function{options}\ndef f(x: {annotation}):\n    return x\n"


# In each, only that rule has anything to do.
SPELLINGS = {
    "buffer-type": script(more=', B: T.Buffer[(2,), "int8"]'),
    "pointer-type": script(more=", p: T.Ptr[T.int8]"),
    "typed-variable": script('n = T.var("int32")\nB = T.match_buffer(b, (n,))', ", b: T.handle"),
    "result-dtype": script('A[0] = T.call_extern("g", dtype="int32")'),
    "usual-name": block("v = T.axis.S(8, i * 4 + j)", "A[v] = 1"),
    "operator": script("A[0] = T.floordiv(A[1], 3)"),
    "cast": script('A[0] = T.cast(x, "int32")', ", x: T.int8"),
    "region-list": block("T.writes([A[0]])", "A[0] = 1"),
    "decorator-options": script(decorator="(private=False)"),
    "buffer-defaults": script('B = T.alloc_buffer((2,), scope="global")\nB[0] = 1'),
    "default-dtype": script('B = T.alloc_buffer((2,), "float32")\nB[0] = 1'),
    "tuple-shape": script(more=', B: T.Buffer([2], "int8")'),
    "buffer-argument-order": script(more=', B: T.Buffer((2,), dtype="int8")'),
    "bare-call": script('T.evaluate(T.call_extern("int32", "g"))'),
    "return-none": script(returns=" -> None"),
    "single-grid": loop("T.grid(8)"),
    "loop-keywords": loop('T.thread_binding(8, "blockIdx.x")'),
    "unit-step": loop("range(2, 8, 1)"),
    "serial-as-range": loop("T.serial(8)"),
    "zero-start": loop("range(0, 8)"),
    "grid": script("for i in range(2):\n    for j in range(4):\n        A[i + j] = 1"),
    "remap": block("v = T.axis.spatial(2, i)", "w = T.axis.spatial(4, j)", "A[v * 4 + w] = 1"),
    "relax-options": relax(options="(private=False)"),
    "shape-brackets": relax(annotation="R.Tensor([2])"),
    "tensor-arguments": relax(annotation='R.Tensor(shape=(2,), dtype="int8")'),
}


@pytest.mark.parametrize("rule", RULE_NAMES)
def test_each_rule_is_kept_off_by_its_name_alone(rule):
    def formatted(keep):
        return tvms.format_source(SPELLINGS[rule], keep=keep, dialect="0.19")

    assert formatted([rule]) == formatted(["all"]) == SPELLINGS[rule]
    assert formatted(set(RULE_NAMES) - {rule}) == formatted([]) != SPELLINGS[rule]
    assert f"`{rule}`" in (ROOT / "docs" / "fmt.md").read_text(encoding="utf-8")


def test_the_command_line_replaces_the_setting(tvms_cli, tmp_path):
    (tmp_path / "pyproject.toml").write_text('[tool.tvms]\nkeep = ["return-none"]\ntvm = "0.19"\n')
    (tmp_path / "a.py").write_text(SPELLINGS["return-none"])
    assert tvms_cli("fmt", "--check")[0] == 0
    assert tvms_cli("fmt", "--check", "--keep", "grid")[0] == 1
    assert tvms_cli("fmt", "--check", "--keep", "cast,return-none", "--keep", "grid")[0] == 0
    status, _, err = tvms_cli("fmt", "--keep", "return_none")
    assert status == 2
    assert "did you mean `return-none`?" in err
    with pytest.raises(tvms.ScriptError, match="no respelling is called `none`"):
        tvms.format_source("", keep=["none"])


LONG = """\
@T.prim_func
def blur(Picture: T.Buffer([64, 64], 'float32'), Blurred: T.Buffer([64, 64], dtype='float32'), weight: T.float32) -> None:
    T.func_attr({'global_symbol': 'blur_with_a_rather_long_name', 'tir.noalias': True, 'passes': 3,})
    for row_of_the_picture in T.serial(0, 62):
        for column_of_the_picture in range(0, 62, 1):
            Blurred[T.floordiv(row_of_the_picture * 64 + column_of_the_picture, 64), T.floormod(column_of_the_picture + 1, 64)] = (Picture[row_of_the_picture + 1, column_of_the_picture]) * weight  # one tap
"""
README_SETTINGS = re.findall(
    r"```toml\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.DOTALL
)


def with_ruff(text):
    command = [sys.executable, "-m", "ruff", "format", "--isolated", "-"]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def with_black(text):
    return black.format_str(text, mode=black.Mode())


@pytest.mark.parametrize("other", [with_ruff, with_black])
@pytest.mark.parametrize(
    ("settings", "template", "settles"),
    [
        (README_SETTINGS[0], "{}", True),
        ("[tool.tvms]\nlayout = false\n", "{}", True),
        (README_SETTINGS[1], "# fmt: off\n{}# fmt: on\n", True),
        ("", "{}", False),
    ],
    ids=["their layout", "every respelling", "our layout", "no settings"],
)
def test_the_readmes_settings_settle(other, settings, template, settles, tvms_cli, tmp_path):
    (tmp_path / "pyproject.toml").write_text(settings)
    before = template.format("\n\n".join([LONG, *SPELLINGS.values()]))
    (path := tmp_path / "a.py").write_text(before)
    assert tvms_cli("fmt", "--tvm", "0.19")[0] == 0
    assert "T.floordiv" not in path.read_text()
    path.write_text(once := other(path.read_text()))
    assert tvms_cli("fmt", "--tvm", "0.19", "--check")[0] == (0 if settles else 1)
    assert other(once) == once
