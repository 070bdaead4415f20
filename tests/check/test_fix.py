"""`tvms check --fix` applies what is certain, and leaves all else as it was."""

import json
from pathlib import Path

import pytest
from scripts import text_of

BUFFER = 'A: T.Buffer((8,), "float32")'
CLEAN = text_of(
    "for i in range(1, 8):\n    A[i] = A[i - 1] + 1  # a\u00a0note \u2212\nreturn 0", BUFFER
)
PASTED = CLEAN.replace("i - 1", "i\u00a0\u2212 \u200b1").replace("return 0", "return")


def notebook(code):
    return json.dumps({"cells": [{"cell_type": "code", "source": code.splitlines(True)}]}, indent=1)


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("k.py", str.encode),
        ("k.py", lambda code: code.replace("\n", "\r\n").encode("utf-8-sig")),
        ("k.py", lambda code: code.replace("    ", "\t").encode("utf-16")),
        ("k.md", lambda code: f"a\u00a0b\n\n```python\n{code}```\n".encode()),
        ("k.ipynb", lambda code: notebook(code).encode()),
    ],
)
def test_only_the_faults_change(tvms_cli, name, saved):
    Path(name).write_bytes(saved(PASTED))
    status, _, err = tvms_cli("check", "--fix", name)
    assert (status, Path(name).read_bytes()) == (0, saved(CLEAN))
    assert "4 fixed, no findings left" in err


@pytest.mark.parametrize(
    "body", ["A[0] == 1", "A[0] = T.sqrtt(A[1])", "A[0] = 1\u00a0 # tvms: ignore"]
)
def test_a_guess_or_a_silenced_finding_is_left(tvms_cli, body):
    Path("k.py").write_text(text := text_of(body, BUFFER), encoding="utf-8")
    assert "0 fixed" in tvms_cli("check", "--fix", "k.py")[2]
    assert Path("k.py").read_text(encoding="utf-8") == text


def test_a_stray_old_spelling_is_fixed(tvms_cli):
    good = text_of('with T.sblock("a"):\n    A[0] = 1\nwith T.sblock("b"):\n    A[8] = 1', BUFFER)
    Path("k.py").write_text(good.replace("sblock", "block", 1))
    status, out, err = tvms_cli("check", "--fix", "k.py")
    assert Path("k.py").read_text() == good
    assert (status, "[out-of-bounds]" in out, "1 fixed, 1 finding left" in err) == (1, True, True)


def test_an_old_file_is_left_to_migrate(tvms_cli):
    Path("k.py").write_text(text := text_of('with T.block("a"):\n    A[0] = 1', BUFFER, "0.19"))
    assert tvms_cli("check", "--fix", "--tvm", "0.27", "k.py")[0] == 1
    assert Path("k.py").read_text() == text


def test_stdin_is_refused(tvms_cli):
    status, _, err = tvms_cli("check", "--fix", "-")
    assert (status, "cannot take stdin" in err) == (2, True)
