"""`benchmarks/figures.py` runs every check and timing, on a tiny corpus made from one example."""

import re
import subprocess
import sys
from importlib.util import find_spec

import pytest
from scripts import ROOT, example

import corpus
import tvmscript_lite as tvms

tvm = pytest.importorskip("tvm")
pytest.importorskip("black")

# The harness asks for these by name.
PRINTED = ["plain/softmax", "scheduled/softmax_1", "gpu/softmax", "lowered/softmax_cpu"]


def tables_in(text):
    """The rows of each table of numbers by their labels, under its line of headings."""
    found = {}
    for table in re.findall(r"(?m)(?:^\|.*\n)+", text):
        header, rule, *lines = table.splitlines()
        rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]
        if "--:" in rule:
            found[header] = {row[0]: row[1:] for row in rows}
    return found


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    func = example("matmul").specialize({"m": 4, "n": 4, "k": 4})
    files = {
        f"{name}/matmul.py": func.script("0.19" if "v0.26" not in name else "0.27", imports=True)
        for name in corpus.SETS
        if not name.startswith("dumps/")
    }
    printed = tvms.to_tvm(func).with_attr("global_symbol", "main").script()
    files |= {f"dumps/{name}.py": f"{printed}\n" for name in [*PRINTED, "models/decoder_2_gpu"]}
    files["closed/v0.24.0/broken.py"] = "@T.prim_func\ndef f():\n    T.evalute(0)\n"
    corpus.write(folder, files.items())
    return folder


@pytest.fixture(scope="module")
def printed(folder):
    options = [
        "conformance",
        "speed",
        "kernels",
        "--corpus",
        folder,
        "--seeds",
        "1",
        "--rounds",
        "1",
    ]
    command = [sys.executable, ROOT / "benchmarks" / "figures.py", "unused", *options]
    return tables_in(subprocess.run(command, capture_output=True, text=True, check=True).stdout)


def headings_in_manual():
    manual, _, _ = (ROOT / "docs" / "figures.md").read_text().partition("\n## Measured apart\n")
    return tables_in(manual).keys()


def test_it_prints_the_tables_of_the_manual(printed):
    assert printed.keys() == {each for each in headings_in_manual() if "PyTorch" not in each}


@pytest.mark.skipif(not find_spec("torch"), reason="needs PyTorch")
def test_it_prints_the_table_beside_pytorch():
    command = [sys.executable, ROOT / "benchmarks" / "pytorch.py", "sum", "--rounds", "1"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    ((heading, rows),) = tables_in(output).items()
    assert heading in headings_in_manual()
    assert rows["Geometric mean"] == ["", *rows["sum"][1:]]


def test_passes_and_failures_are_counted(printed, folder):
    releases, others, *_ = printed.values()
    (features,) = [rows for heading, rows in printed.items() if "Features" in heading]
    assert releases["0.19"] == ["1 / 1"] * 4
    assert releases["0.24"] == ["1 / 2", "", "", "1 / 2"]
    assert others["kernels printed by 0.27"] == [*["3 / 3"] * 4, "4 / 4"]
    assert others["random schedules"][-1].endswith(" / 1")
    assert features["as written"] == ["1 / 1"] * 2
    failures = [line.split("\t") for line in (folder / "failures.tsv").read_text().splitlines()]
    assert [each[:2] for each in failures if each[0] != "schedules"] == [
        ["roundtrip", "closed/v0.24.0/broken.py"],
        ["migrate", "closed/v0.24.0/broken.py"],
    ]
    assert "T.evalute" in failures[0][2]
