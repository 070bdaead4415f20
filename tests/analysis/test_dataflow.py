import pytest
from analysis_kernels import block, conv_chain, example, kernel, matmul, source

import tvmscript_lite as tvms
from tvmscript_lite.analysis import Dataflow, summarize, to_dot, to_mermaid


@pytest.fixture(scope="module")
def chain():
    return Dataflow(conv_chain())


def where(flow, test):
    return [name for name, op in flow.ops.items() if test(op)]


def test_only_the_convolution_is_complex_and_needs_tiling(chain):
    assert where(chain, lambda op: op.needs_multi_level_tiling) == ["conv"]
    assert where(chain, lambda op: not op.is_simple_access) == ["conv"]


def test_the_elementwise_tail_is_inlineable(chain):
    assert where(chain, lambda op: op.is_strictly_inlineable) == ["bias", "scale", "offset", "relu"]
    assert where(chain, lambda op: op.has_branch) == ["pad"]
    assert where(chain, lambda op: chain.is_output(op.name)) == ["relu"]


def test_neighbours_look_through_inlined_ops(chain):
    assert chain.producers("conv") == ["pad", "W"]
    assert chain.producers("conv", inlined=["pad"]) == ["Data", "W"]
    assert chain.consumers("conv") == ["bias"]
    assert chain.consumers("conv", inlined=["bias", "scale", "offset"]) == ["relu"]


@pytest.mark.parametrize(
    ("first", "last", "count"),
    [("conv", "relu", 4), ("Data", "relu", 1), ("Data", "pad", 2), ("relu", "conv", 0)],
)
def test_common_outer_iterators(chain, first, last, count):
    assert chain.common_outer_iterators(first, last) == count


def test_elementwise_match(chain):
    assert chain.elementwise_match("conv", "relu")
    assert not chain.elementwise_match("pad", "conv")
    assert not chain.elementwise_match("Data", "pad")
    assert not chain.elementwise_match("relu", "conv")


def test_a_second_consumer_breaks_the_chain():
    flow = Dataflow(example("softmax"))
    assert flow.consumers("peak") == ["total", "normalize"]
    assert not flow.elementwise_match("peak", "total")
    assert flow.common_outer_iterators("peak", "normalize") == 1


@pytest.mark.parametrize(
    ("value", "simple", "inlineable", "tiling"),
    [
        ("A[i + 1, j - 1]", True, True, False),
        ("A[j, i]", True, False, False),
        ("A[i, i]", True, False, False),
        ("A[0, j]", True, True, False),
        ("A[i * 2, j]", False, False, False),
        ("A[N[i], j]", False, False, False),
        ("T.exp(A[i, j])", True, False, False),
        ("T.sqrt(A[i, j])", True, True, False),
        ("T.Select(i < j, A[i, j], 0.0)", True, False, False),
        ("T.Select(i < j, 1.0, 0.0)", True, True, False),
        ("A[i, 0] * V[j]", True, True, True),
    ],
)
def test_kinds_of_access(value, simple, inlineable, tiling):
    func = kernel("A:16,16 V:8 N:8:int32 B:8,8", block("b", "i:8 j:8", f"B[i, j] = {value}"))
    op = Dataflow(func)["b"]
    found = op.is_simple_access, op.is_strictly_inlineable, op.needs_multi_level_tiling
    assert found == (simple, inlineable, tiling)


def test_an_attribute_turns_tiling_off():
    body = 'T.sblock_attr({"auto_scheduler_simplify_const_tensor_indices": ["i"]})\nB[i, j] = V[i] * W[j]'
    assert not Dataflow(kernel("V:8 W:8 B:8,8", block("b", "i:8 j:8", body)))[
        "b"
    ].needs_multi_level_tiling


def test_an_update_follows_its_separate_init():
    body = block("zero", "i:8", "C[i] = 0.0") + block("sum", "i:8 k:4:R", "C[i] += A[i, k]")
    flow = Dataflow(kernel("A:8,4 C:8", body))
    assert flow.producers("sum") == ["A", "zero"]
    assert not flow.is_output("zero")


def test_loops_without_blocks_are_stages():
    func = kernel(
        "A:8,8 B:8,8 C:8,8",
        """
        for i, j in T.grid(8, 8):
            C[i, j] = 0.0
            for k in range(8):
                C[i, j] += A[i, k] * B[k, j]
        """,
    )
    flow = Dataflow(func)
    assert flow.producers("C_2") == ["A", "B", "C"]
    assert flow["C_2"].needs_multi_level_tiling


def test_matched_buffers_and_pointers_reach_their_sources():
    body = """T.reads(A[i, 0:4])
T.writes(B[i, 0:4])
X = T.match_buffer(A[i, 0:4], (4,), offset_factor=1)
Y = T.match_buffer(B[i, 0:4], (4,), offset_factor=1)
T.call_extern("int32", "copy", X.data, Y.data)"""
    summary = summarize(kernel("A:8,16 B:8,4", block("copy", "i:8", body)))
    assert summary.dataflow.producers("copy") == ["A"]
    assert not summary.dataflow["copy"].is_simple_access
    assert (summary.total.bytes_read, summary.total.bytes_written) == (128, 128)


def test_what_a_block_has_just_stored_is_no_input():
    assert Dataflow(example("attention")).producers("row") == ["Q", "K", "V"]


def test_an_unknown_name_gets_a_suggestion(chain):
    with pytest.raises(tvms.ScriptError, match="did you mean `conv`"):
        chain.producers("convv")


def test_traffic_and_intensity_of_a_matmul():
    cost = summarize(matmul(32, 16, 8)).costs["update"]
    assert (cost.bytes_read, cost.bytes_written) == (4 * (32 * 8 + 8 * 16), 4 * 32 * 16)
    assert cost.intensity == 2 * 32 * 16 * 8 / (cost.bytes_read + cost.bytes_written)


@pytest.mark.parametrize(
    ("value", "elements"),
    [("A[i, i]", 8), ("A[i * 4, 0]", 8), ("A[i, 0] + A[i + 1, 0]", 9), ("A[N[i], 0]", 16)],
)
def test_traffic_counts_no_more_than_can_be_touched(value, elements):
    func = kernel("A:64,64 N:8:int32 B:8", block("b", "i:8", f"B[i] = {value}"))
    assert summarize(func).total.bytes_read == 4 * elements


def test_fusing_leaves_only_the_parameters():
    summary = summarize(conv_chain())
    assert summary.fused.bytes_read == 4 * (4 * 36 + 8 * 36 + 3 * 8)
    assert summary.fused.bytes_written == 4 * 8 * 36


def test_symbolic_traffic_is_a_formula():
    cost = summarize(example("matmul")).total
    assert str(cost.bytes_read) == "4 * k * m + 4 * k * n"
    assert cost.intensity is None


def test_a_name_cannot_break_out_of_a_graph():
    flow = Dataflow(kernel("A:8 B:8", block('x\\"]; <b>', "i:8", "B[i] = A[i]")))
    assert 'n1[["x#34;#93;#59; #60;b#62;"]]' in to_mermaid(flow)
    assert 'label="x\\"]; <b>"' in to_dot(flow)


@pytest.mark.parametrize(
    "words",
    [[], ["--graph", "mermaid"], ["--graph", "dot"], ["--json"]],
    ids=["table", "mermaid", "dot", "json"],
)
def test_analyze(tvms_cli, tmp_path, golden_text, words):
    script = matmul(8, 8, 8) if "--json" in words else conv_chain()
    (tmp_path / "k.py").write_text(script.script())
    status, out, _ = tvms_cli("analyze", "k.py", *words)
    assert status == 0
    assert out == golden_text


def test_analyze_goes_on_after_a_bad_function(tvms_cli, tmp_path):
    text = source("A:8", "A[0] = nowhere", "bad") + source("A:8", "A[0] = A[1] + 1.0", "good")
    (tmp_path / "k.py").write_text(text)
    status, out, err = tvms_cli("analyze", "k.py")
    assert (status, out.split()[0]) == (2, "good")
    assert err.startswith("k.py:3:")
