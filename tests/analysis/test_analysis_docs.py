import re

import pytest
from analysis_kernels import EXAMPLES

PAGES = ["analyze", "features", "tensorize"]


def fenced(page, language):
    text = (EXAMPLES.parent / "docs" / f"{page}.md").read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.mark.parametrize("page", PAGES)
def test_the_python_examples_hold(page, monkeypatch):
    monkeypatch.chdir(EXAMPLES.parent)
    examples = [code for code in fenced(page, "python") if "dask" not in code]
    assert examples
    for code in examples:
        exec(code, {})


@pytest.mark.parametrize("page", ["analyze", "tensorize"])
def test_the_worked_example_is_what_the_command_writes(page, tvms_cli, monkeypatch):
    monkeypatch.chdir(EXAMPLES.parent)
    command, _, shown = fenced(page, "console")[0].partition("\n")
    _, out, err = tvms_cli(*command.split()[2:])
    assert out + err == shown
