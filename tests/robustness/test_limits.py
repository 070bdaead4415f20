from pathlib import Path

import large
import pytest

import tvmscript_lite as tvms
from tvmscript_lite import limits


@pytest.mark.parametrize("name", large.PAST_LIMITS)
def test_past_a_limit_the_refusal_names_a_line(name, monkeypatch):
    monkeypatch.setattr(limits, "STATEMENT_TOKENS", 50_000)  # Sooner reached.
    with pytest.raises(tvms.ScriptError) as caught:
        tvms.parse(large.PAST_LIMITS[name])
    (refusal,) = caught.value.diagnostics
    assert refusal.code == "limit"
    assert refusal.span.line > large.IMPORTS.count("\n")


@pytest.mark.parametrize("name", ["power", "parentheses", "recursive macro", "host power"])
def test_check_reports_a_limit_once(name):
    assert [each.code for each in tvms.check_source(large.PAST_LIMITS[name])] == ["limit"]


def test_long_host_code_is_passed_over():
    aliases = "".join(f"t{i + 1} = t{i}\n" for i in range(1000))
    host = "import tvm.script.tirx as t0\n" + aliases + "\\'" * 100_000 + "\n"
    assert tvms.parse(host + "@t1000.prim_func\ndef f():\n    pass\n").name == "f"


def test_a_file_that_is_too_large(tvms_cli, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 2**20)
    Path("k.py").write_text("#" * (2**20 + 1))
    status, _, err = tvms_cli("print", "k.py")
    assert (status, err.partition("\n")[0]) == (2, "k.py:1:1: this file is larger than 1 MB")


def test_check_gives_up_on_a_function_that_is_all_errors():
    findings = tvms.check_source(large.script(*["B[0, 0] = 0"] * 1000))
    assert len(findings) == limits.READING_ERRORS + 2
    assert "limit" in {each.code for each in findings}


# Deeper than Python's default limit on recursion; `docs/limits.md` has figures for larger ones.
LARGE = {
    "terms": large.terms(1100),
    "index": large.index_terms(1100),
    "arms": large.arms(500),
    "loops": large.loops(90),
}
COMMANDS = [
    ["print"],
    ["check"],
    ["fmt"],
    ["fmt", "--canonical"],
    ["diff", "k.py"],
    ["migrate", "--to", "0.19"],
    ["codegen"],
    ["analyze"],
    ["features"],
]


@pytest.mark.parametrize("words", COMMANDS, ids=" ".join)
@pytest.mark.parametrize("shape", LARGE)
def test_a_deep_script_goes_through(tvms_cli, shape, words):
    Path("k.py").write_text(LARGE[shape])
    assert tvms_cli(*words, "k.py")[0] == 0


@pytest.mark.parametrize("shape", LARGE)
def test_a_deep_script_is_printed_as_valid_python(shape):
    function = tvms.parse(LARGE[shape])
    assert tvms.structural_equal(function, tvms.parse(function.script()))


@pytest.mark.parametrize(
    "attack",
    [
        "open('ran', 'w')",
        "__import__('os').mkdir('ran')",
        "eval(\"open('ran', 'w')\")",
        "os.mkdir('ran')",
        "().__class__.__base__.__subclasses__()",
        "f\"{open('ran', 'w')}\"",
        "'{0.__class__}'.format(1)",
        "touch()",
    ],
)
@pytest.mark.parametrize("command", ["print", "check", "fmt"])
def test_input_is_never_executed(tvms_cli, attack, command):
    host = f"import os\ndef touch():\n    return open('ran', 'w')\nN = {attack}\n{attack}\n"
    Path("k.py").write_text(large.script(f"B[0] = {attack}", "B[1] = N", host=host))
    assert (tvms_cli(command, "k.py")[0] == 2) == (command == "print")
    assert [path.name for path in Path().iterdir()] == ["k.py"]
