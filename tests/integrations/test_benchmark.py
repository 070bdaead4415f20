"""The parts of `benchmarks/` that need no TVM. No time is judged."""

import os
import re
import signal
import subprocess
import sys

import pytest
from scripts import ROOT

import corpus
import harvest
from verdicts import NoReference, Outcome, verdicts

TESTS = """\
import pytest
import tvm
from tvm.script import ir as I, relax as R, tirx as T

SIZE = 4

def test_things():
    @T.prim_func
    def nested(A: T.Buffer((4,))):
        A[0] = 1.0  # stays

    @T.prim_func
    def needs_host(A: T.Buffer((SIZE,))):
        A[0] = 1.0

    with pytest.raises(ValueError):
        @T.prim_func
        def wrong(A: T.Buffer((4,))):
            A[0, 0] = 1.0

def test_a_copy():
    @T.prim_func
    def nested(A: T.Buffer((4,))):
        A[0] = 1.0  # stays

@T.prim_func
def on_device():
    T.device_entry()

@I.ir_module
class Mixed:
    @T.prim_func
    def member():
        T.evaluate(0)

    @R.function
    def main(x: R.Tensor):
        return x
"""
NESTED = """\
from tvm.script import tirx as T


@T.prim_func
def nested(A: T.Buffer((4,))):
    A[0] = 1.0  # stays
"""


@pytest.fixture
def clone(tmp_path):
    """A git repository with a few files, at the tag v0.26.0."""
    folder = tmp_path / "tvm"
    files = {
        "tests/test_things.py": TESTS,
        "tests/test_error_report.py": NESTED.replace("1.0", "2.0"),
        "tests/test_newer_python.py": f"{NESTED}$",
        "tests/test_nothing.py": "pass\n",
        "python/library.py": NESTED.replace("1.0", "3.0"),
    }
    corpus.write(folder, files.items())
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in "init -q", "add .", "commit -q -m scripts", "tag v0.26.0":
        subprocess.run([*git, *words.split()], cwd=folder, env=environment, check=True)
    return folder


def test_every_row_of_compare_gives_a_time():
    options = ["--alone", "--kernels", "3", "--rounds", "1"]
    command = [sys.executable, ROOT / "benchmarks" / "compare.py", *options]
    out = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    rows = re.findall(r"(?m)^(\w+) +\d+\.\d+ ms", out)
    assert rows == ["parse", "print", "equal", "fmt", "start", "repo", "again"]


def test_harvest_takes_whole_files_and_each_self_contained_script_once(clone):
    found = dict(harvest.harvest(clone, "v0.26.0"))
    assert sorted(found) == [
        "closed/v0.26.0/things__member_L33.py",
        "closed/v0.26.0/things__nested_L9.py",
        "files/v0.26.0/python__library.py",
        "files/v0.26.0/tests__test_error_report.py",
        "files/v0.26.0/tests__test_newer_python.py",
        "files/v0.26.0/tests__test_things.py",
        "native/v0.26.0/things__on_device_L27.py",
        "relax/v0.26.0/things__Mixed_L31.py",
    ]
    assert found["closed/v0.26.0/things__nested_L9.py"] == NESTED
    assert found["files/v0.26.0/tests__test_things.py"] == TESTS


def test_a_clone_without_the_releases_is_refused(clone, tmp_path):
    with pytest.raises(corpus.CorpusError, match=r"lacks 29e958d, v0\.8\.0, .*v0\.24\.0; "):
        corpus.ensure(tmp_path / "corpus", clone)
    assert not (tmp_path / "corpus").exists()


def test_the_corpus_stays_outside_the_repository(clone):
    with pytest.raises(corpus.CorpusError, match="must stay outside"):
        corpus.ensure(ROOT / "corpus", clone)


def test_a_folder_with_other_files_is_not_taken_for_a_corpus(clone):
    with pytest.raises(corpus.CorpusError, match="lacks closed/29e958d"):
        corpus.ensure(clone, clone)


def does_as_named(script):
    match script.name:
        case "fails":
            raise ValueError("two\n  lines")
        case "has no reference":
            raise NoReference
        case "crashes":
            os.kill(os.getpid(), signal.SIGKILL)
        case "exits":
            os._exit(3)


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_each_script_gets_its_own_verdict(tmp_path):
    expected = {
        "crashes": (Outcome.FAILED, "ended with SIGKILL"),
        "passes": (Outcome.PASSED, ""),
        "fails": (Outcome.FAILED, "ValueError: two lines"),
        "has no reference": (Outcome.NO_REFERENCE, ""),
        "exits": (Outcome.FAILED, "ended with exit status 3"),
    }
    found = verdicts(does_as_named, [corpus.Script(tmp_path, name) for name in expected], jobs=2)
    assert [(each.script.name, each[1:]) for each in found] == list(expected.items())
