"""The table of moves, against the TVM that is installed.

TVM's wheels hold scripts that run when they are imported. So no name from the table is ever
imported: names are looked up in the library modules below, with what those load themselves.
"""

import pkgutil
import runpy
import sys
from pathlib import Path
from types import FunctionType, ModuleType

import pytest

import tvmscript_lite as tvms
from tvmscript_lite.dialects import moves

tvm = pytest.importorskip("tvm", minversion="0.25")
pytest.importorskip("tvm.relax")
pytest.importorskip("tvm.s_tir.dlight")
pytest.importorskip("tvm.s_tir.meta_schedule")
pytest.importorskip("tvm.topi")

ROOT = Path(__file__).parents[2]
INSTALLED = int(tvm.__version__.split(".")[1])
NOT_LIBRARY = {"web", "exec", "rpc", "disco", "contrib", "support", "testing", "backend", "libinfo"}


def is_library(path):
    return path.startswith("tvm") and path[-1] != "=" and not NOT_LIBRARY & {*path.split(".")}


def exists(path):
    """None if the name lies within a module that is not loaded, or within a function."""
    parent, _, name = path.rpartition(".")
    value = sys.modules[path.partition(".")[0]]
    for word in path.split(".")[1:]:
        if isinstance(value, ModuleType) and word not in vars(value):
            files = pkgutil.iter_modules(vars(value).get("__path__", []))
            if word in [each.name for each in files]:
                return True if (value.__name__, word) == (parent, name) else None
        if isinstance(value, FunctionType):  # It stands in for a class.
            return None
        if not hasattr(value, word):
            return False
        value = getattr(value, word)
    return True


def ported(path):
    """A name's successor, from the nearest release that has it."""
    start = min(moves.releases_with(path), key=lambda minor: abs(minor - INSTALLED))
    return moves.moved(path, start, INSTALLED)


@pytest.fixture(scope="module")
def stale():
    releases = {path: moves.releases_with(path) for path in filter(is_library, moves.listed())}
    return [path for path, found in releases.items() if found and INSTALLED not in found]


def test_every_successor_exists(stale):
    successors = {new for new in map(ported, stale) if isinstance(new, str) and is_library(new)}
    # Some members are renamed once for all owners, and not under each.
    successors = {new for new in successors if not moves.is_listed(f"*.{new.rpartition('.')[2]}")}
    found = {new: exists(new) for new in sorted(successors)}
    assert [new for new in found if found[new] is False] == []
    assert sum(filter(None, found.values())) > 200


def test_no_stale_name_exists(stale):
    # That file was left behind in the wheels, and cannot be imported.
    assert {path for path in stale if exists(path)} <= {"tvm.ir.type_relation"}
    assert sum(exists(path) is False for path in stale) > 1000


def test_a_ported_program_runs(tmp_path, capsys):
    old = (ROOT / "examples" / "old" / "schedule.py").read_text()
    (path := tmp_path / "new.py").write_text(
        tvms.migrate_source(old, to=f"0.{INSTALLED}", host=True)
    )
    runpy.run_path(str(path))
    assert capsys.readouterr().out == "256.0\n"
