import sys
from functools import cache
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from tvmscript_lite.cli import results
from tvmscript_lite.cli.config import _search
from tvmscript_lite.cli.main import main

ROOT = Path(__file__).parent.parent

_QUIET = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", derandomize=True, max_examples=60, **_QUIET)
settings.register_profile("long", max_examples=3000, **_QUIET)
settings.load_profile("quick")


class Golden(SingleFileSnapshotExtension):
    """One readable file for each snapshot, under `golden/`."""

    _write_mode = WriteMode.TEXT
    file_extension = "tvms"

    @classmethod
    def dirname(cls, *, test_location):
        return str(ROOT / "golden" / test_location.basename)


class GoldenText(Golden):
    file_extension = "txt"


class GoldenC(Golden):
    file_extension = "c"


@pytest.fixture(autouse=True, scope="session")
def not_the_users_cache(tmp_path_factory):
    """A command in a process of its own would otherwise find the results of earlier runs."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TVMS_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def usual_recursion_limit():
    """The command raises the limit for its process, which would hide recursion from later tests."""
    limit, restore = sys.getrecursionlimit(), sys.setrecursionlimit
    yield
    restore(limit)


@pytest.fixture(autouse=True)
def no_results_of_other_tests(monkeypatch, tmp_path_factory):
    """Each test has its own result cache. The parser's tables are shared, being slow to make."""
    monkeypatch.setattr(
        results, "_database", cache(lambda: str(tmp_path_factory.mktemp("r") / "r"))
    )


@pytest.fixture
def golden(snapshot):
    return snapshot.use_extension(Golden)


@pytest.fixture
def golden_text(snapshot):
    return snapshot.use_extension(GoldenText)


@pytest.fixture
def golden_c(snapshot):
    return snapshot.use_extension(GoldenC)


@pytest.fixture
def tvms_cli(capsys, monkeypatch, tmp_path):
    """Runs the command in an empty folder, and gives its exit status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TVMS_TRACEBACK", "1")

    def run(*words):
        _search.cache_clear()
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run
