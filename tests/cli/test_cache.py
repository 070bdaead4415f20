"""A cached result is what a fresh run gives, whatever was edited or damaged in between."""

import os
import random
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from scripts import ROOT

from tvmscript_lite import cache, check
from tvmscript_lite.cli import reading, results, store

KERNEL = """\
from tvm.script import tir as T
from .sizes import N

@T.prim_func
def f(A: T.Buffer((8,), 'float32')):
    for i in T.serial(N):
        A[i] = A[i] * 0.0  # é
"""
AMBIGUOUS = """\
@T.prim_func
def f(A: T.Buffer((8,), "int32"), n: T.int32):
    x = n + 1
    A[0] = x / 2
"""


@pytest.fixture
def project(tvms_cli):
    Path("kernel.py").write_text(KERNEL, "utf-8")
    Path("sizes.py").write_text("from .base import N\n")
    Path("base.py").write_text("N = 8\n")


@pytest.fixture
def opened(monkeypatch):
    """The names of the files that were really read."""
    names, original = [], reading.read_input

    def read_input(path, *rest):
        names.append(path)
        return original(path, *rest)

    monkeypatch.setattr(reading, "read_input", read_input)
    return names


@pytest.mark.parametrize(
    "command",
    [
        "check",
        "check --strict",
        "check --json",
        "check --output-format github",
        "fmt --check",
        "fmt --diff",
        "fmt --check --canonical",
    ],
)
def test_a_hit_says_the_same(tvms_cli, project, opened, command):
    Path("ambiguous.py").write_text(AMBIGUOUS)
    Path("broken.py").write_text("@T.prim_func\ndef f(:\n    pass\n")
    Path("latin.py").write_bytes(b"x = '\xe9'\n")
    Path("unknown.py").write_text(KERNEL.replace("T.serial(N)", "N.loop()"), "utf-8")
    Path("page.md").write_text(f"```python\n{KERNEL}```\n", "utf-8")
    expected = tvms_cli(*command.split(), "--no-cache")
    assert not os.path.exists(results._database())
    assert tvms_cli(*command.split(), "-j2") == expected
    opened.clear()
    assert tvms_cli(*command.split()) == expected
    assert not opened
    assert ("warning: read as TVM" in expected[2]) == ("canonical" in command)


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text, "utf-8")


def same_size_and_time():
    before = os.stat("base.py")
    write("base.py", "N = 9\n")
    os.utime("base.py", ns=(before.st_atime_ns, before.st_mtime_ns))


EDITS = {
    "the file": lambda: write("kernel.py", KERNEL.replace("(8,)", "(7,)")),
    "an import": lambda: write("sizes.py", "N = 9\n"),
    "an import's import": same_size_and_time,
    "an import goes": lambda: os.remove("base.py"),
    "an import cannot be decoded": lambda: Path("base.py").write_bytes(b"N = 8 # \xff"),
    "a package hides an import": lambda: write("sizes/__init__.py", "N = 9\n"),
    "a setting": lambda: write("pyproject.toml", "[tool.tvms]\nignore = ['times-zero']"),
    "a value": lambda: write("pyproject.toml", "[tool.tvms]\nvalues = {N = 9}"),
    "a wrong setting": lambda: write("pyproject.toml", "[tool.tvms]\nselect = ['nothing']"),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_is_seen(tvms_cli, project, edit):
    before = tvms_cli("check", "kernel.py")
    EDITS[edit]()
    assert before != tvms_cli("check", "kernel.py") == tvms_cli("check", "kernel.py", "--no-cache")


def test_an_import_that_was_missing_is_seen(tvms_cli, project):
    os.remove("base.py")
    before = tvms_cli("check", "kernel.py")
    write("base.py", "N = 9\n")
    assert before != tvms_cli("check", "kernel.py") == tvms_cli("check", "kernel.py", "--no-cache")


def test_a_folder_that_becomes_a_package_moves_its_absolute_imports(tvms_cli):
    write("names.py", "from tvm.script import tir as T\n")
    write("inner/names.py", "T = None\n")
    write("inner/kernel.py", KERNEL.replace("tvm.script import tir as", "names import"))
    before = tvms_cli("check", "inner/kernel.py")
    write("inner/__init__.py", "")
    after = tvms_cli("check", "inner/kernel.py")
    assert before != after == tvms_cli("check", "inner/kernel.py", "--no-cache")


def test_an_edit_during_the_run_is_seen(tvms_cli, project, monkeypatch):
    original = check.check_file

    def check_and_edit(*arguments):
        found = original(*arguments)
        write("base.py", "N = 9\n")
        return found

    monkeypatch.setattr(check, "check_file", check_and_edit)
    assert "out-of-bounds" not in tvms_cli("check", "kernel.py")[1]
    assert "out-of-bounds" in tvms_cli("check", "kernel.py")[1]


def test_each_option_and_path_has_its_own_result(tvms_cli, project):
    commands = [
        "check",
        "check -D N=9",
        "check --tvm 0.27",
        "check --select errors",
        "check --json",
    ]
    commands += ["check --ignore times-zero", "check ./kernel.py", "fmt --check", "fmt --diff"]
    commands += [f"fmt --diff {x}" for x in ("--keep all", "--no-layout", "--line-length 30")]
    for command in commands:
        assert tvms_cli(*command.split()) == tvms_cli(*command.split(), "--no-cache")


def test_the_same_name_in_another_folder_has_other_imports(tvms_cli, project):
    before = tvms_cli("check", "kernel.py")
    write("other/kernel.py", KERNEL)
    write("other/sizes.py", "N = 9\n")
    os.chdir("other")
    assert tvms_cli("check", "kernel.py") != before


def test_fmt_writes_what_check_found_and_passes_over_the_rest(tvms_cli, project, opened):
    assert tvms_cli("fmt", "--check")[0] == 1
    opened.clear()
    assert tvms_cli("fmt")[2] == "1 file reformatted, 2 unchanged\n"
    assert opened == ["kernel.py"]
    assert tvms_cli("fmt", "--check")[0] == 0
    write("kernel.py", KERNEL)
    assert tvms_cli("fmt")[2] == "1 file reformatted, 2 unchanged\n"


@pytest.mark.parametrize("command", ["check", "fmt --check"])
def test_an_accident_is_not_kept(tvms_cli, project, monkeypatch, command):
    def fail(*_):
        raise MemoryError

    monkeypatch.delenv("TVMS_TRACEBACK")
    with monkeypatch.context() as patch:
        patch.setattr(reading.Reading, "open", fail)
        assert tvms_cli(*command.split())[0] == 2
    assert tvms_cli(*command.split())[0] == 1


def test_a_hit_loads_no_reader_and_a_change_to_our_source_is_a_miss(project, tmp_path):
    for name in "tvmscript_lite", "grammar":
        shutil.copytree(ROOT / name, tmp_path / ".copy" / name)

    def loads_reader():
        program = (
            "import sys; sys.path.insert(0, '.copy'); from tvmscript_lite.cli.main import main\n"
            "main(['check', 'base.py']); main(['fmt', '.', '--exclude', 'kernel.py'])\n"
            "print(any(x in sys.modules for x in ['lark', 'pathspec', 'tvmscript_lite.ir']))"
        )
        return subprocess.check_output([sys.executable, "-c", program], text=True) == "True\n"

    assert [loads_reader(), loads_reader()] == [True, False]
    with open(".copy/tvmscript_lite/check/codes.py", "a") as file:
        file.write("\n")
    assert loads_reader()


def test_damage_only_loses_entries(tmp_path):
    path, rng = tmp_path / "store", random.Random(0)
    entries = {f"key {i}": rng.randbytes(rng.randrange(300)) for i in range(40)}
    store.exchange(str(path), (), entries)
    whole = path.read_bytes()
    for trial in range(150):
        damaged = bytearray(whole[: rng.randrange(len(whole))] if trial % 10 == 0 else whole)
        for _ in range(8):
            damaged[rng.randrange(len(damaged))] = rng.randrange(256)
        path.write_bytes(damaged)
        assert store.exchange(str(path), entries, {"new": b""}).items() <= entries.items()
    path.write_bytes(b"no database" * 100)
    assert store.exchange(str(path), entries, {}) == {}
    store.exchange(str(path), (), entries)
    assert store.exchange(str(path), entries, {}) == entries


def test_writers_at_the_same_time_and_a_lock_that_is_held(tmp_path, monkeypatch):
    path, entries = str(tmp_path / "store"), {str(i): b"x" * i for i in range(8)}
    monkeypatch.setattr(store, "_SECONDS_TO_WAIT", 60)
    with ThreadPoolExecutor(4) as pool:
        [*pool.map(lambda key: store.exchange(path, entries, {key: entries[key]}), entries)]
    monkeypatch.setattr(store, "_SECONDS_TO_WAIT", 0)
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert store.exchange(path, entries, {"late": b""}) == {}
    assert store.exchange(path, entries, {}) == entries


def test_the_entries_unused_for_longest_make_room(tmp_path, monkeypatch):
    path, value = str(tmp_path / "store"), bytes(5000)
    monkeypatch.setattr(store, "_MOST_BYTES", 100_000)
    for hour in range(60):
        monkeypatch.setattr(store.time, "time", lambda hour=hour: hour * 3600)
        store.exchange(path, ["0"], {str(hour): value})
        assert os.path.getsize(path) <= 100_000
    assert store.exchange(path, ["0", "1", "59"], {}) == {"0": value, "59": value}


def test_a_folder_is_trimmed_to_its_newest_files(tmp_path):
    for time, name in enumerate("cadb"):
        (tmp_path / name).write_bytes(bytes(10))
        os.utime(tmp_path / name, (time, time))
    for name in "abandoned", "in use":
        write(tmp_path / name / "kernel.c", "")
    os.utime(tmp_path / "abandoned", (0, 0))
    cache.trim(tmp_path, 25)
    assert sorted(os.listdir(tmp_path)) == ["b", "d", "in use"]


def test_with_its_tables_in_the_cache_the_command_loads_only_larks_parser(project, tmp_path):
    program = (
        "import sys; from tvmscript_lite.cli.main import main; main()\n"
        "print('lark.load_grammar' in sys.modules)\n"
        "from lark import Lark; print(Lark('start: \"a\"').parse('a').data)"
    )
    command = [sys.executable, "-c", program, "print", "kernel.py"]
    environment = os.environ | {"TVMS_CACHE_DIR": str(tmp_path / "new"), "PYTHONPATH": str(ROOT)}
    first, second = (subprocess.check_output(command, text=True, env=environment) for _ in "12")
    assert first.endswith("True\nstart\n")
    assert second == first.replace("True\nstart", "False\nstart")
