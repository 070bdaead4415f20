"""The `script_snapshot` fixture, as a project that has installed us sees it."""

import pytest
from scripts import ROOT

import tvmscript_lite as tvms

MATMUL = (ROOT / "examples" / "matmul.py").read_text()
SOFTMAX = (ROOT / "examples" / "softmax.py").read_text()
TEST = """
from pathlib import Path
import tvmscript_lite as tvms

def test_kernel(script_snapshot):
    text = Path("kernel.txt").read_text()
    assert {} == script_snapshot
"""


@pytest.fixture
def run(pytester):
    def run(kernel, *options, subject="tvms.parse(text)"):
        pytester.makepyfile(test_user=TEST.format(subject))
        pytester.makefile(".txt", kernel=kernel)
        return pytester.runpytest("-vv", "-p", "no:hypothesispytest", *options)

    return run


@pytest.fixture
def stored(pytester):
    return pytester.path / "__snapshots__" / "test_user" / "test_kernel.tvms"


def test_a_missing_snapshot_fails_until_an_update_stores_canonical_script(run, stored):
    run(MATMUL).stdout.fnmatch_lines(["*Snapshot 'test_kernel' does not exist*", "*1 failed*"])
    run(MATMUL, "--snapshot-update").assert_outcomes(passed=1)
    assert stored.read_text() == f"# Written for TVM 0.27\n{tvms.parse(MATMUL).script()}\n"


@pytest.mark.parametrize(
    "changed",
    [SOFTMAX.replace("Peak", "Largest"), tvms.migrate_source(SOFTMAX, to="0.27")],
    ids=["renamed", "migrated"],
)
def test_names_and_spelling_neither_fail_nor_rewrite_a_snapshot(changed, run, stored):
    run(SOFTMAX, "--snapshot-update")
    before = stored.read_text()
    assert tvms.parse(changed).script() not in before
    run(changed).assert_outcomes(passed=1)
    run(changed, "--snapshot-update")
    assert stored.read_text() == before


def test_a_change_is_shown_by_structure(run):
    run(MATMUL, "--snapshot-update")
    result = run(MATMUL.replace("= 0.0", "= 1.0").replace("vr", "renamed"))
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(
        [
            "E *1 structural difference:",
            "E *received:*store to `C`, value: `T.float32(0.0)` became `T.float32(1.0)`",
            "E *- snapshot:*",
        ]
    )


def test_text_stands_for_its_script_and_other_values_are_refused(run):
    run(MATMUL, "--snapshot-update")
    run(MATMUL, subject="text").assert_outcomes(passed=1)
    run(MATMUL, subject="42").stdout.fnmatch_lines(["*a module or its text, not int*"])


def test_a_module_is_a_script_too(run):
    module = (ROOT / "examples" / "module.py").read_text()
    run(module, "--snapshot-update")
    run(module.replace("index", "place")).assert_outcomes(passed=1)
    run(module.replace("+= 1", "+= 2")).assert_outcomes(failed=1)


def test_a_damaged_snapshot_is_explained_and_can_be_updated(run, stored):
    run(MATMUL, "--snapshot-update")
    sound = stored.read_text()
    stored.write_text(sound.replace("T.grid(", "T.grid(("))
    run(MATMUL).stdout.fnmatch_lines(["*cannot read the script:", "*snapshot:*", "*1 failed*"])
    run(MATMUL, "--snapshot-update").assert_outcomes(passed=1)
    assert stored.read_text() == sound


def test_without_syrupy_only_the_tests_that_use_the_fixture_fail(run, pytester):
    pytester.makepyfile(test_other="def test_other(): pass")
    result = run(MATMUL, "-p", "no:syrupy")
    result.assert_outcomes(passed=1, errors=1)
    result.stdout.fnmatch_lines(["*pip install syrupy*"])


def test_other_projects_load_nothing_but_the_plugin(pytester):
    pytester.makepyfile(
        """
        import sys

        def test_modules():
            heavy = ("tvmscript_lite", "lark", "syrupy", "numpy", "rich")
            assert {name for name in sys.modules if name.startswith(heavy)} == {
                "tvmscript_lite",
                "tvmscript_lite.integrations",
                "tvmscript_lite.integrations.pytest_plugin",
            }
        """
    )
    pytester.runpytest_subprocess("-p", "no:syrupy").assert_outcomes(passed=1)
