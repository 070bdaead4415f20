"""`analyze`, `features` and `codegen` on whole modules."""

import ctypes
import json

import numpy as np
from model_texts import module_text
from scripts import ROOT

from tvmscript_lite.runtime.compiler import load

EXAMPLE = ROOT / "examples" / "model.py"


def test_kernels_are_ranked_with_the_sizes_of_each_call(tvms_cli):
    (model,) = json.loads(
        tvms_cli("analyze", EXAMPLE, "seq_len=10", "--func", "forward", "--json")[1]
    )
    flops = 2 * (10 * 32 * 64 + 64 * 4)
    assert (model["flops"], model["bytes_written"]) == (flops, 4 * (10 * 32 + 10 * 64 + 4))
    assert [(each["name"], each["calls"]) for each in model["kernels"]] == [
        ("dense", 2),
        ("embed", 1),
    ]
    assert model["not_counted"] == {"R.nn.relu": 1, "R.mean": 1, "R.nn.softmax": 1}
    assert "4096 * seq_len + 512" in tvms_cli("analyze", EXAMPLE)[1]


def test_calls_within_branches_are_upper_bounds(tvms_cli, tmp_path):
    inner = """
    @R.function(private=True)
    def inner(x: V):
        n = T.int64()
        return R.call_tir(M.double, (x,), R.Tensor((n,), "float32"))
    """
    outer = """
    def main(x: V, test: R.Tensor((), "bool")):
        if test:
            y = M.inner(R.concat((x, x)))
        else:
            y = M.inner(x)
        return y
    """
    (tmp_path / "m.py").write_text(module_text(inner, outer))
    (model,) = json.loads(tvms_cli("analyze", "m.py", "--func", "main", "--json")[1])
    assert (model["flops"], model["upper_bounds"][0]) == ("3 * n", "flops")


def test_the_graph_has_a_node_for_each_call(tvms_cli):
    out = tvms_cli("analyze", EXAMPLE, "--graph", "mermaid")[1]
    assert 'n4["embed"]' in out
    assert 'n4 -->|"words"| n5' in out
    assert 'n9[["R.nn.softmax"]]' in out
    assert out.count("-->") == 9


def test_analyses_take_sizes(tvms_cli):
    matmul = ROOT / "examples" / "matmul.py"
    assert (
        json.loads(tvms_cli("analyze", matmul, "m=2", "n=3", "k=4", "--json")[1])[0]["flops"] == 48
    )
    assert "1024" in tvms_cli("features", matmul, "m=8", "n=8", "k=16", "--raw")[1]
    status, out, _ = tvms_cli("features", EXAMPLE, "seq_len=5", "--func", "forward", "--raw")
    assert (status, str(5 * 32 * 64) in out) == (0, True)
    for command in "analyze", "features":
        status, _, err = tvms_cli(command, EXAMPLE, "seqlen=5")
        assert (status, "did you mean `seq_len`" in err) == (2, True)


def test_all_kernels_are_one_file_with_a_header(tvms_cli, tmp_path):
    (tmp_path / "m.py").write_text(module_text("def main(x: V):\n    return x"))
    assert tvms_cli("codegen", "m.py", "-o", "m.c", "--header", "m.h", "--prefix", "m_")[0] == 0
    header = (tmp_path / "m.h").read_text()
    assert "/* A: float32[k * 2]\n   B: float32[k]\n   C: float32[k] */\nint m_halves(" in header
    library = load(header + (tmp_path / "m.c").read_text())
    x, y, fault = np.ones(3, "float32"), np.zeros(3, "float32"), ctypes.create_string_buffer(64)
    assert library.m_double(x.ctypes, y.ctypes, ctypes.c_int64(3), fault) == 0
    assert library.m_bump(y.ctypes, ctypes.c_int64(3), fault) == 0
    assert y.tolist() == [3, 3, 3]
    assert "`main` calls no kernel" in tvms_cli("codegen", "m.py", "--func", "main")[2]
