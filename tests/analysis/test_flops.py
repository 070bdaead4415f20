import pickle

import pytest
from analysis_kernels import block, conv_chain, example, kernel, matmul

import tvmscript_lite as tvms
from tvmscript_lite.analysis import flop_breakdown, flops, per_store_features, summarize


@pytest.mark.parametrize("counting", ["tvm", "executed", "ansor"])
def test_matmul_and_padded_convolution(counting):
    assert flops(matmul(), counting=counting) == 2 * 128**3
    assert flop_breakdown(conv_chain(), counting=counting).by_stage == {
        "pad": 0,
        "conv": 2 * 288 * 36,
        **dict.fromkeys(["bias", "scale", "offset", "relu"], 288),
    }


@pytest.mark.parametrize(
    ("value", "tvm", "ansor"),
    [
        ("T.max(A[i], 0.0)", 1, 1),
        ("T.if_then_else(A[i] > 0.0, A[i], 0.0)", 0, 1),
        ("T.if_then_else(i + 1 < 4, A[i] + 1.0, A[i] * 2.0)", 2, 2),
        ("T.Select(i < 4, A[i] + 1.0, A[i] * 2.0 + 1.0)", 2, 2),
        ("T.exp(A[i * 2 // 3] - 1.0)", 1, 1),
        ('T.Cast("float32", N[i] * N[i] >> 2)', 1, 0),
    ],
)
def test_cost_of_a_value(value, tvm, ansor):
    func = kernel("A:8 N:8:int8 B:8", block("b", "i:8", f"B[i] = {value}"))
    assert (flops(func), flops(func, counting="ansor")) == (8 * tvm, 8 * ansor)


def test_breakdown_by_dtype():
    work = flop_breakdown(example("quantized_gemv"))
    assert work.stages == {"gemv": {"float32": 4 * 64 * 256, "int32": 2 * 64 * 256}}
    assert work.total == sum(work.by_dtype.values())


def test_a_branch_takes_the_dearer_arm_for_each_dtype():
    body = """
    if A[0] > 0.0:
        A[0] = A[1] * A[2] + 1.0
    else:
        A[0] = A[1] * 2.0
        N[0] = N[0] + 1
    """
    assert flop_breakdown(kernel("A:4 N:1:int32", body)).by_dtype == {"float32": 2, "int32": 1}


def test_ansor_counts_axes_where_tvm_counts_loops():
    body = """
    for a, b in T.grid(3, 4):
        with T.sblock("b"):
            i = T.axis.spatial(10, a * 4 + b)
            T.where(a * 4 + b < 10)
            A[i] = A[i] + 1.0
    """
    assert (flops(kernel("A:10", body)), flops(kernel("A:10", body), counting="ansor")) == (12, 10)


def test_executed_heeds_threads_lanes_and_steps():
    body = """
    t = T.launch_thread("threadIdx.x", 32)
    for i in range(0, 16, 4):
        A[t, i : i + 4] = A[t, i : i + 4] * 2.0
    """
    func = kernel("A:32,16", body)
    assert (flops(func), flops(func, counting="executed")) == (16, 32 * 16)


def test_attributes_state_a_count():
    body = 'T.func_attr({"estimated_flops": 7})\n' + block(
        "b", "i:8", 'T.sblock_attr({"FLOP": 5})\nA[i] += 1.0'
    )
    assert [flops(kernel("A:8", body), counting=c) for c in ("tvm", "ansor", "executed")] == [
        7,
        5,
        8,
    ]


def test_symbolic_sizes_give_a_formula():
    func, sizes = example("matmul"), {"m": 3, "n": 5, "k": 7}
    formula = pickle.loads(pickle.dumps(flops(func)))
    assert str(formula) == "2 * k * m * n"
    assert formula.evaluate(sizes) == flops(func.specialize(sizes))
    with pytest.raises(tvms.ScriptError, match="`k` has no value"):
        formula.evaluate({"m": 1, "n": 1})


@pytest.mark.parametrize(
    ("loops", "text"),
    [
        ("for i in range(n):\n for j in range(i + 1):", "n**2"),
        ("for i in range(n - 1):\n for j in range(n + 1):", "n**2 - 1"),
        ("for i in range((n + 3) // 4):\n for j in range(4):", "4 * ((n + 3) // 4)"),
        ("for i in range(7):\n for j in range(N[i], N[i + 1]):", "7 * j_trips"),
        ("for i in range(7):\n for j in range(3, 1):", "0"),
    ],
)
def test_formulas(loops, text):
    assert str(flops(kernel("A:1 N:8:int32 n", f"{loops}\n  A[0] += 1.0"))) == text


def test_a_module_adds_up_its_functions():
    assert str(flops(example("module"))) == "n + 4"


def test_very_large_functions():
    terms = kernel("A:8", "for i in range(8):\n    A[i] = " + " + ".join(["A[i]"] * 3000))
    assert summarize(terms).total.flops == 8 * 2999
    arms = "".join(f"elif N[0] == {n}:\n    A[0] = A[0] + {n}.0\n" for n in range(1, 500))
    choice = kernel("A:1 N:1:int32", f"if N[0] == 0:\n    A[0] = 1.0\n{arms}")
    assert summarize(choice).total.flops == 1
    loops = "".join(f"{' ' * n}for i{n} in range({2**30}):\n" for n in range(90))
    nest = kernel("A:1", f"{loops}{' ' * 90}A[0] += 1.0")
    assert flops(nest) == 2**2700
    for func in terms, choice, nest:
        rows = per_store_features(func)
        assert rows.shape == (1, 164)
        assert (rows >= 0).all()
        assert rows.max() < 1100
