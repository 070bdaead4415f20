"""A check across processes gives what one process gives, and does each kernel once."""

import os
import random
from pathlib import Path

import pytest
from random_edits import PROGRAM, history

from tvmscript_lite import forks
from tvmscript_lite.check import codes
from tvmscript_lite.check.files import check_file
from tvmscript_lite.check.parallel import check_in_parallel
from tvmscript_lite.documents import source_for
from tvmscript_lite.frontend.scripts import ScriptFile
from tvmscript_lite.frontend.tir.functions import FunctionReader

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


def assert_as_serial(text, name="k.py", version=None):
    source = source_for(text, name)
    report = check_in_parallel(ScriptFile(source, version), codes.DEFAULT, 2)
    whole = check_file(ScriptFile(source, version))
    assert report[:4] == whole[:4], text
    assert {*report.total_losses} == {*whole.total_losses}, text


def test_random_edits():
    for text in history(PROGRAM, random.Random(2), 15):
        assert_as_serial(text)


def test_a_page_a_stated_version_and_no_script():
    assert_as_serial(f"Text\n\n```python\n{PROGRAM}```\n", "k.md")
    assert_as_serial(PROGRAM, version="0.27")
    assert_as_serial("x = 1\n")


def test_each_kernel_is_read_once_in_one_of_the_processes(tvms_cli, monkeypatch):
    def read(self, node):
        with open("log", "a") as log:
            print(node.name, os.getpid(), file=log)
        return original(self, node)

    text = PROGRAM.replace(" -> T.float32", "").replace("Module.twice", "")
    Path("k.py").write_text(text.replace("cls.fill", "R.print"))
    expected, original = tvms_cli("check", "--no-cache"), FunctionReader.read
    monkeypatch.setattr(FunctionReader, "read", read)
    assert tvms_cli("check", "-j2") == expected
    lines = [line.split() for line in Path("log").read_text().splitlines()]
    kernels = [(name, process) for name, process in lines if name != "shift"]
    assert sorted(name for name, _ in kernels) == ["copy", "fill", "twice", "zero"]
    assert len({process for _, process in kernels}) == 2


@pytest.mark.parametrize("size", "AB")
def test_an_edit_to_a_file_that_either_process_imports_is_seen(tvms_cli, size):
    kernel = "@T.prim_func\ndef f{0}(X: T.Buffer(({0},), 'int32')):\n    X[7] = 0\n"
    imports = "from .A import A\nfrom .B import B\n"
    Path("k.py").write_text(imports + kernel.format("A") + kernel.format("B"))
    for name in "AB":
        Path(f"{name}.py").write_text(f"{name} = 8\n")
    assert tvms_cli("check", "k.py", "-j2")[0] == 0
    Path(f"{size}.py").write_text(f"{size} = 7\n")
    assert "out-of-bounds" in tvms_cli("check", "k.py", "-j2")[1]


def test_a_child_that_fails_or_dies_only_loses_its_share():
    def work(share):
        return os._exit(1) if share == "dies" else 1 // share

    assert forks.results_of(work, [1, 0, "dies", 2], []) == [1, 0]
