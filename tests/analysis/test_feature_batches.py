import csv
import io
import json
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from itertools import islice, repeat

import numpy as np
import pytest
from analysis_kernels import example, matmul, source

from tvmscript_lite.analysis import batch_features, feature_names, per_store_features


@pytest.fixture
def files(tmp_path):
    (tmp_path / "a.py").write_text(matmul(8, 8, 8).script())
    (tmp_path / "bad.py").write_text(source("A:8", "A[0] = nowhere"))
    (tmp_path / "c.py").write_text(example("conv2d").script())
    (tmp_path / "host.py").write_text("print('no script here')\n")
    return tmp_path


@pytest.mark.parametrize("pool", [ThreadPoolExecutor, ProcessPoolExecutor])
def test_any_executor_gives_the_same_results_in_order(files, pool):
    inputs = [files / "a.py", files / "bad.py", files / "gone.py", example("matmul"), matmul()]
    with pool(2) as executor:
        results = [*batch_features(inputs, executor=executor, in_flight=2)]
    assert [each.table for each in results] == [each.table for each in batch_features(inputs)]
    assert [[d.code for d in each.errors] for each in results] == [
        [],
        ["name"],
        ["io"],
        ["symbolic"],
        [],
    ]
    assert results[1].errors[0].span.line == 3


def test_inputs_are_taken_only_as_needed():
    with ThreadPoolExecutor(1) as executor:
        results = batch_features(repeat(matmul()), executor=executor, in_flight=2)
        assert [each.table.labels for each in islice(results, 3)] == [("C",)] * 3


def test_the_table(tvms_cli, files, golden_text):
    assert tvms_cli("features", "a.py", "--raw")[:2] == (0, golden_text)


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_bad_file_is_reported_and_the_rest_go_on(tvms_cli, files, jobs):
    status, _, err = tvms_cli("features", ".", "-j", jobs, "-o", "all.npz")
    assert status == 2
    assert err.startswith("bad.py:3:")
    assert err.endswith("3 rows from 2 functions; 1 failed\n")
    with np.load(files / "all.npz") as saved:
        assert saved["buffers"].tolist() == ["C", "Padded", "Out"]
        assert saved["offsets"].tolist() == [0, 1, 3]
        assert tuple(saved["names"]) == feature_names()
        np.testing.assert_array_equal(saved["features"][1:], per_store_features(example("conv2d")))


def test_json_and_the_options(tvms_cli, files):
    words = ["--json", "--slots", 1, "--curve-samples", 2, "--convention", "auto_scheduler"]
    (row,) = json.loads(tvms_cli("features", "a.py", *words)[1])
    assert (row["path"], row["buffer"], row["slots"]) == ("a.py", "C", ["B"])
    assert (len(row["features"]), row["features"]["float_mul"]) == (57 + 18 + 2 + 7, 512)


@pytest.mark.parametrize("name", ["=cmd()", "+1", "-1", "@SUM(1)", "1e3", "TRUE"])
def test_names_stay_text_in_a_spreadsheet(tvms_cli, files, name):
    (files / "a.py").rename(files / name)
    header, row = csv.reader(io.StringIO(tvms_cli("features", "--csv", name)[1]))
    assert header[3:] == [*feature_names()]
    assert row[:3] == [f"'{name}", "kernel", "C"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["host.py"], "no script found"),
        (["gone.py"], "no such file"),
        (["a.py", "-o", "out.xlsx"], "in which format"),
        (["a.py", "--cache-line", "0"], "at least 1"),
    ],
)
def test_bad_requests(tvms_cli, files, words, message):
    status, _, err = tvms_cli("features", *words)
    assert status == 2
    assert message in err


def test_numpy_is_loaded_only_for_arrays():
    code = "import sys, tvmscript_lite as t; t.analysis.flops; print({'numpy', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
