"""The commands and the code in the README and the docs do what the pages say."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TESTED_WITH_THEIR_TOPIC = {"analyze.md", "check.md", "features.md", "tensorize.md"}
RUN_PAGES = [page for page in PAGES if page.name not in TESTED_WITH_THEIR_TOPIC]
FENCE = re.compile(r"^(<!-- not run -->\n+)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(page, language):
    found = FENCE.findall(page.read_text(encoding="utf-8"))
    return [text for skipped, kind, text in found if kind == language and not skipped]


def pages_with(language):
    pages = [page for page in RUN_PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def shows(shown, output):
    """A line of `...` stands for any lines."""
    parts = [re.escape(part) for part in shown.split("...\n")]
    return re.fullmatch(".*".join(parts), output, re.DOTALL)


@pytest.fixture
def beside_examples(tmp_path, monkeypatch):
    for folder in ("examples", "docs"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)


@pages_with("python")
def test_the_code_runs(page, beside_examples):
    names = {}
    for number, text in enumerate(blocks(page, "python")):
        path = Path(f"{page.stem}_{number}.txt").absolute()  # A decorator needs its source.
        path.write_text(text, encoding="utf-8")
        exec(compile(text, str(path), "exec"), names)


@pages_with("console")
def test_the_commands_print_what_is_shown(page, beside_examples, tvms_cli):
    for text in blocks(page, "console"):
        for command, shown in re.findall(r"^\$ tvms (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
            status, out, err = tvms_cli(*shlex.split(command, comments=True))
            assert status in ((0, 1) if shown else (0,)), (command, err)
            assert not shown or shows(shown, out) or shows(shown, out + err), (
                f"tvms {command}\n{out}{err}"
            )


def test_the_opening_command_does_the_main_job(beside_examples, tvms_cli):
    words = shlex.split(blocks(PAGES[0], "sh")[0].rpartition("bin/tvms ")[2])
    status, out, _ = tvms_cli(*words)
    assert status == 0
    assert "T.grid(128, 32, 64)" in out


def test_ci_calls_the_test_command():
    assert blocks(PAGES[0], "sh")[1].strip() in (ROOT / ".ci" / "run").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCE.sub("", page.read_text(encoding="utf-8")))
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
