"""A check after an edit gives what a whole check gives, and reads less."""

import random

import pytest
from random_edits import PROGRAM, history

from tvmscript_lite.check import codes
from tvmscript_lite.check.files import check_file
from tvmscript_lite.check.incremental import Checker
from tvmscript_lite.frontend.scripts import ScriptFile
from tvmscript_lite.frontend.tir.functions import FunctionReader
from tvmscript_lite.source import Source


def assert_as_whole(texts, name="k.py", version=None):
    checker = Checker(codes.DEFAULT)
    for text in texts:
        source = Source(text, name)
        report, whole = (
            checker.check(ScriptFile(source, version))[0],
            check_file(ScriptFile(source, version)),
        )
        assert report.findings == whole.findings, text
        assert (report.coverage, report.tried) == (whole.coverage, whole.tried), text
        assert {*report.unknowns} == {*whole.unknowns}, text


@pytest.mark.parametrize("seed", range(2))
def test_random_edits(seed):
    assert_as_whole(history(PROGRAM, random.Random(seed), 20))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("N = 8", "N = 9"),
        ("X[k + 1]", "X[k]"),
        ("B: T.Buffer((N,)", "B: T.Buffer((N, 1)"),
        ("-> T.float32", "-> T.int32x4"),
        ("R.add(x, x)", "R.sum(x)"),
        ("def inner", "def other"),
        ("F[0] = 1", "T.evaluate(F[0])"),
        ("F[0] = 1", ""),
        ("cls.inner(y)", "cls.inner(x)"),
        ("return x * 2", "sizes.pop()"),
        ("return x * 2", "\n\n        return x * 2"),
        ("tirx as T", "tir as T"),
    ],
)
def test_an_edit_that_shows_in_another_function(old, new):
    assert old in PROGRAM
    assert_as_whole([PROGRAM, PROGRAM.replace(old, new), PROGRAM])


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("Z[1] * 0", "Z[1]", ["zero"]),
        ("A[v + 1]", "A[v]", ["copy"]),
        ("X[k + 1]", "X[k]", ["zero"]),
        ("R.add", "R.multiply", []),
        ("N = 8\n", "N = 8\n# A comment moves all that follows.\n", []),
    ],
)
def test_only_what_the_edit_affects_is_read(old, new, expected, monkeypatch):
    checker, names, read = Checker(codes.DEFAULT), [], FunctionReader.read
    checker.check(ScriptFile(Source(PROGRAM)))
    monkeypatch.setattr(
        FunctionReader, "read", lambda self, f: names.append(f.name) or read(self, f)
    )
    checker.check(ScriptFile(Source(PROGRAM.replace(old, new))))
    assert {*names} - {"fill"} == {*expected}  # Its body decides whether `main` is pure.


def test_callers_are_searched_again_without_being_read(monkeypatch):
    def kernel(size):
        return PROGRAM.replace(
            'B: T.Buffer((N,), "float32")):',
            f"b: T.handle):\n        B = T.match_buffer(b, ({size},))",
        )

    checker = Checker(codes.DEFAULT)
    checker.check(ScriptFile(Source(kernel("N"))))
    monkeypatch.delattr("tvmscript_lite.frontend.relax.functions.RelaxReader.read")
    findings = checker.check(ScriptFile(Source("\n" + kernel("N + 1"))))[0].findings
    assert [x.span.text[:12] for x in findings if x.code == "kernel-arguments"] == ["R.call_tir(c"]
    assert "impure" in [each.code for each in findings]
