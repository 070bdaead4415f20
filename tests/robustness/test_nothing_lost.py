"""Whatever goes wrong in a rewrite, each file is as it was or wholly rewritten."""

import errno
import os
import signal
import stat
import subprocess
import sys
from pathlib import Path

import large
import pytest

from tvmscript_lite import fmt

TIDY = large.script("B[0] = A[0] * 2")
UNTIDY = TIDY.replace(" * ", "*")
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes, links and signals")


@pytest.fixture
def files(tvms_cli):
    for name in "a.py", "b.py":
        Path(name).write_text(UNTIDY)


def folder():
    return {path.name: path.read_text() for path in Path().iterdir()}


def raising(failure):
    def fail(*args, **keywords):
        raise failure

    return fail


@posix_only
def test_modes_and_links_stay(tvms_cli, files):
    Path("a.py").chmod(0o750)
    Path("link.py").symlink_to("a.py")
    assert tvms_cli("fmt", "link.py")[0] == 0
    assert Path("link.py").is_symlink()
    assert stat.S_IMODE(Path("a.py").stat().st_mode) == 0o750
    assert folder() == {"a.py": TIDY, "b.py": UNTIDY, "link.py": TIDY}


@posix_only
def test_a_private_file_is_never_readable_by_others(tvms_cli, files, monkeypatch):
    Path("a.py").chmod(0o600)
    modes = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: modes.append(os.fstat(descriptor).st_mode))
    tvms_cli("fmt", "a.py")
    assert [stat.S_IMODE(mode) for mode in modes] == [0o600]


def test_a_read_only_file_is_left_and_the_others_are_done(tvms_cli, files):
    Path("a.py").chmod(0o444)
    status, _, err = tvms_cli("fmt")
    assert (status, folder()) == (2, {"a.py": UNTIDY, "b.py": TIDY})
    assert "a.py: the file is read-only" in err


def test_a_full_disk(tvms_cli, files, monkeypatch):
    monkeypatch.setattr(os, "fsync", raising(OSError(errno.ENOSPC, "No space left on device")))
    status, _, err = tvms_cli("fmt")
    assert (status, folder()) == (2, {"a.py": UNTIDY, "b.py": UNTIDY})
    assert "a.py: no space left" in err


@pytest.mark.parametrize("step", ["fsync", "replace"])
def test_ctrl_c(tvms_cli, files, monkeypatch, step):
    monkeypatch.setattr(os, step, raising(KeyboardInterrupt()))
    assert tvms_cli("fmt") == (130, "", "")
    assert folder() == {"a.py": UNTIDY, "b.py": UNTIDY}


@posix_only
@pytest.mark.parametrize("step", ["fsync", "replace"])
def test_a_kill(tvms_cli, files, step):
    program = (
        f"import os; os.{step} = lambda *_: os.kill(os.getpid(), 9)\n"
        "from tvmscript_lite.cli.main import main; main(['fmt'])"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == -signal.SIGKILL
    assert Path("a.py").read_text() == Path("b.py").read_text() == UNTIDY
    assert tvms_cli("fmt")[2] == "2 files reformatted, 0 unchanged\n"


def test_a_file_that_changed_meanwhile_is_not_overwritten(tvms_cli, files, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: Path("a.py").write_text("edited"))
    status, _, err = tvms_cli("fmt", "a.py")
    assert (status, folder()) == (2, {"a.py": "edited", "b.py": UNTIDY})
    assert "a.py: the file changed" in err


def test_a_file_that_was_deleted_meanwhile_stays_deleted(tvms_cli, files, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: Path("a.py").unlink())
    assert tvms_cli("fmt", "a.py")[0] == 2
    assert folder() == {"b.py": UNTIDY}


def test_an_internal_error_names_the_file_and_leaves_it(tvms_cli, files, monkeypatch):
    monkeypatch.delenv("TVMS_TRACEBACK")
    monkeypatch.setattr(fmt, "format_file", raising(KeyError("bug")))
    monkeypatch.setattr("tvmscript_lite.check.check_file", raising(KeyError("bug")))
    for command in "fmt", "check":
        status, _, err = tvms_cli(command)
        assert (status, folder()) == (2, {"a.py": UNTIDY, "b.py": UNTIDY})
        assert "internal error on a.py" in err
        assert "internal error on b.py" in err


@posix_only
@pytest.mark.parametrize("words", [["print"], ["check"], ["fmt", "--diff"]], ids=" ".join)
def test_a_closed_pipe_ends_quietly(tvms_cli, words):
    Path("a.py").write_text(large.script(*["B[64]=0"] * 20))
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "tvmscript_lite", *words, "a.py"]
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, text=True)
    os.close(writing)
    assert "pipe" not in done.stderr.lower()
    assert done.returncode in (0, 1)
