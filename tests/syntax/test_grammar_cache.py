"""The parser's cached tables are never needed."""

import os
import subprocess
import sys

from scripts import ROOT, example


def printed_with(cache):
    command = [sys.executable, "-m", "tvmscript_lite", "print", "examples/softmax.py"]
    environment = {**os.environ, "TVMS_CACHE_DIR": str(cache)}
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_a_damaged_cache_is_passed_over(tmp_path):
    expected = printed_with(tmp_path)
    (tables,) = tmp_path.iterdir()
    tables.write_bytes(tables.read_bytes()[:200])
    assert printed_with(tmp_path) == expected


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path):
    (tmp_path / "file").touch()
    assert (
        printed_with(tmp_path / "file" / "cache").strip()
        == example("softmax").script(imports=True).strip()
    )
