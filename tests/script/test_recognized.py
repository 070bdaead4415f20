"""The commands treat our import as TVM's, and never run the file."""

from pathlib import Path

import pytest

TEXT = """\
from {0}.script import ir as I
from {0}.script import tir as T

open("ran", "w")


@I.ir_module
class Module:
    @T.prim_func
    def main(a: T.handle, B: T.Buffer((8,), 'float32')):
        n = T.int32()
        A = T.match_buffer(a, (n,))
        for i in T.serial(0, 8):
            with T.block("B"):
                vi = T.axis.spatial(8, i)
                B[vi] = A[vi] + 1.0
"""
COMMANDS = [
    "print k.py",
    "fmt k.py",
    "fmt --canonical k.py",
    "check k.py",
    "migrate --to 0.27 k.py",
    "migrate --to 0.27 --host k.py",
    "specialize k.py n=8",
    "diff k.py other.py",
    "codegen k.py",
    "analyze k.py",
    "features k.py n=8",
    "run --interpret k.py n=8",
]


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_does_what_it_does_with_tvms_import(command, tvms_cli):
    results = []
    for package in ("tvm", "tvmscript_lite"):
        Path("k.py").write_text(TEXT.format(package))
        Path("other.py").write_text(TEXT.format(package).replace("1.0", "2.0"))
        status, out, err = tvms_cli(*command.split())
        assert status == (1 if command.startswith("diff") else 0), err
        results.append((None if command.startswith("run") else out, Path("k.py").read_text()))
    (out, text), ours = results
    assert ours == (out, text.replace("from tvm.", "from tvmscript_lite."))
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    "line",
    [
        "import tvmscript_lite.script.tir as T",
        "import tvmscript_lite as tvms\nT = tvms.script.tir",
        "from tvmscript_lite import script\nT = script.tir",
    ],
)
def test_other_forms_of_the_import_are_migrated(line, tvms_cli):
    Path("k.py").write_text(
        TEXT.format("tvmscript_lite").replace("from tvmscript_lite.script import tir as T", line)
    )
    assert tvms_cli("migrate", "--to", "0.27", "k.py")[0] == 0
    text = Path("k.py").read_text()
    assert line.replace(".tir", ".tirx") in text and "T.sblock" in text
