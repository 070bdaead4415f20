from itertools import product
from math import prod

import numpy as np
import pytest
from analysis_kernels import block, example, kernel, matmul
from hypothesis import given
from hypothesis import strategies as st

import tvmscript_lite as tvms
from tvmscript_lite.analysis import (
    FeatureOptions,
    feature_names,
    feature_table,
    named_primfunc_features,
    per_store_features,
    primfunc_features,
)


def raw(func, **options):
    return feature_table(func, FeatureOptions(raw=True, **options))


def ansor(func):
    return raw(func, convention="auto_scheduler")


def pick(row, names):
    return [row[name] for name in names.split()]


def slots(row, name, count=3):
    return [row[f"B{i}.{name}"] for i in range(count)]


def test_the_columns_are_in_tvms_order():
    names = feature_names()
    landmarks = {
        0: "float_mad",
        15: "select_op",
        19: "vec_type.kPosNone",
        27: "unroll_num",
        49: "is_gpu",
        57: "B0.acc_type.kRead",
        146: "B4.stride",
        147: "arith_intensity_curve_0",
        157: "alloc_size",
        163: "auto_unroll_max_step",
    }
    assert len(set(names)) == 164
    assert {i: names[i] for i in landmarks} == landmarks


def test_matmul():
    table = raw(matmul())
    row = table.row("C")
    assert (table.labels, table.slots) == (("C",), (("B", "A", "C"),))
    assert pick(row, "float_addsub float_mul outer_prod num_loops") == [128**3] * 3 + [3]
    assert slots(row, "lines") == [2097152, 131072, 1024]
    assert slots(row, "stride") == [128, 1, 0]
    assert slots(row, "reuse_dis_bytes") == [66560, 1028, 12]
    assert slots(row, "acc_type.kReadWrite") == [0, 0, 1]
    curve = pick(row, "arith_intensity_curve_0 arith_intensity_curve_9")
    assert curve == pytest.approx([2.429, 21.333], abs=1e-3)


def test_scale_shape_and_options():
    func = matmul()
    logged = per_store_features(func)
    assert (logged.shape, logged.dtype) == ((1, 164), np.float64)
    np.testing.assert_allclose(logged, np.log2(per_store_features(func, raw=True) + 1))
    assert per_store_features(func, slots=2, curve_samples=3).shape == (1, 57 + 36 + 3 + 7)
    assert slots(raw(func, cache_line_bytes=128).row("C"), "lines") == [2097152, 65536, 512]
    with pytest.raises(ValueError, match="cache_line_bytes"):
        per_store_features(func, cache_line_bytes=0)


def test_a_literal_store_makes_no_row():
    func = kernel("A:8", block("b", "i:8", "A[i] = 0.0"))
    assert per_store_features(func).shape == (0, 164)
    assert primfunc_features(func).shape == (1, 164)


def test_a_scratch_buffer_sinks_and_shrinks():
    body = """
    Acc = T.sblock_alloc_buffer((64, 32))
    for o in T.parallel(8, annotations={"pragma_auto_unroll_max_step": 32}):
        for i in T.unroll(8):
            for j in T.vectorized(32):
                with T.sblock("double"):
                    m = T.axis.spatial(64, o * 8 + i)
                    n = T.axis.spatial(32, j)
                    Acc[m, n] = A[m, n] * 2.0
        for i, j in T.grid(8, 32):
            with T.sblock("copy"):
                m = T.axis.spatial(64, o * 8 + i)
                n = T.axis.spatial(32, j)
                B[m, n] = Acc[m, n]
    """
    table = raw(kernel("A:64,32 B:64,32", body))
    row = table.row("Acc")
    assert pick(row, "alloc_size alloc_prod alloc_outer_prod alloc_inner_prod") == [
        1024,
        2048,
        8,
        256,
    ]
    assert pick(row, "vec_len unroll_len parallel_len auto_unroll_max_step") == [32, 8, 8, 32]
    assert pick(row, "int_mul int_addsub vec_type.kPosMixed") == [2048, 2048, 1]
    assert table.row("B")["vec_type.kPosNone"] == 1


def test_thread_columns_need_the_gpu_option():
    names = "is_gpu blockIdx_x_len blockIdx_y_len threadIdx_x_len threadIdx_y_len threadIdx_z_len"
    func = example("gpu_matmul")
    assert pick(raw(func).row("C"), names) == [0, 1, 1, 1, 1, 1]
    assert pick(raw(func, gpu=True).row("C"), names) == [1, 4, 4, 16, 16, 1]
    assert raw(func, gpu=True).row("A_shared")["alloc_size"] == 16 * 16 * 4


def test_select_is_one_unless_kept():
    func = kernel("A:8 B:8", block("b", "i:8", "B[i] = A[i] * T.Select(i < 4, 2.0, 3.0)"))
    assert pick(raw(func).row("B"), "float_mul select_op int_cmp") == [0, 0, 0]
    assert pick(raw(func, keep_select=True).row("B"), "float_mul select_op int_cmp") == [8, 8, 8]


def test_nested_paddings_count_as_one():
    value = "T.if_then_else(i < 6, T.if_then_else(j < 6, A[i, j], 0.0), 0.0)"
    row = raw(kernel("A:6,6 B:8,8", block("b", "i:8 j:8", f"B[i, j] = {value}"))).row("B")
    assert pick(row, "float_mathfunc bool_op int_cmp") == [64, 64, 128]


@pytest.mark.parametrize(("limit", "additions"), [(24, 0), (26, 32)])
def test_a_guard_on_whole_tiles_needs_no_arithmetic(limit, additions):
    body = (
        f"for i, j in T.grid(8, 4):\n    B[i, j] = T.if_then_else(i * 4 + j < {limit}, A[j], 0.0)"
    )
    assert raw(kernel("A:4 B:8,4", body)).row("B")["int_addsub"] == additions


def test_a_store_that_changes_nothing_makes_no_row():
    assert raw(kernel("A:8", block("b", "i:8", "A[i] = A[i]"))).labels == ()


def test_a_buffer_sinks_into_an_outer_block():
    inner = block("fill", "j:8", "Row[i, j] = A[i, j] + 1.0\nB[i, j] = Row[i, j]")
    body = "Row = T.sblock_alloc_buffer((4, 8))\n" + block("outer", "i:4", inner)
    assert raw(kernel("A:4,8 B:4,8", body)).row("Row")["alloc_size"] == 4


@pytest.mark.parametrize(
    ("load", "elements"),
    [("A[N[i], 0]", 2**32), ("A[N[i], N[i]]", 81), ("A[T.truncmod(N[i], 3) + 2, 0]", 5)],
)
def test_an_index_from_memory_spans_its_type_unless_that_overflows(load, elements):
    table = raw(kernel("A:9,9 N:4:int32 B:4", f"for i in range(4):\n    B[i] = {load}"))
    assert table.row("B")[f"B{table.slots[0].index('A')}.unique_bytes"] == 4 * elements


def test_an_auto_copy_is_counted_as_written_with_a_warning():
    func = kernel("A:8 B:8", block("b", "i:8", 'T.sblock_attr({"auto_copy": 1})\nB[i] = A[i]'))
    with pytest.warns(tvms.ScriptWarning, match="auto_copy"):
        assert raw(func).labels == ("B",)


def test_a_comparison_absorbs_its_negation():
    func = kernel("A:8 B:8:bool", block("b", "i:8", "B[i] = not (A[i] < 0.0 or B[i])"))
    assert pick(raw(func).row("B"), "bool_op int_cmp") == [16, 8]


def test_a_weight_relayout_is_left_out():
    copy = 'T.sblock_attr({"meta_schedule.layout_rewrite_preproc": True})\nP[j, i] = W[i, j]'
    body = "P = T.sblock_alloc_buffer((4, 8))\n" + block("pack", "i:8 j:4", copy)
    body += block("use", "i:4 j:8", "B[i, j] = P[i, j] + 1.0")
    assert raw(kernel("W:8,4 B:4,8", body)).labels == ("B",)


def test_a_remainder_has_its_true_footprint():
    func = kernel("A:64,64 B:4096", "for f in range(4096):\n    B[f] = A[f // 64, f % 64]")
    assert slots(raw(func).row("B"), "unique_bytes", 2) == [16384, 16384]


def test_a_triangular_nest_has_a_finite_curve():
    func = kernel("A:8,8", "for i in range(8):\n  for j in range(i):\n    A[i, j] += 1.0")
    assert np.isfinite(per_store_features(func)).all()
    assert pick(raw(func).row("A"), "B0.unique_bytes outer_prod") == [8 * 7 * 4, 8]
    assert ansor(func).row("A")["outer_prod"] == 8 * 7


@pytest.mark.parametrize(
    ("index", "stride"), [("j", 1), ("j * 3", 3), ("i * 8 + j", 1), ("j * 4 + i * 2", 2), ("i", 0)]
)
def test_the_stride_is_tvms_guess(index, stride):
    func = kernel("A:64", f"for i, j in T.grid(2, 8):\n    A[{index}] += 1.0")
    assert raw(func).row("A")["B0.stride"] == stride


def test_symbolic_sizes_are_refused_with_the_way_out():
    func = example("matmul")
    with pytest.raises(tvms.ScriptError, match=r"matmul\.py:12:") as caught:
        per_store_features(func)
    assert "add `m=... k=... n=...`" in str(caught.value)
    assert len(per_store_features(func.specialize({"m": 4, "n": 4, "k": 4}))) == 1


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("for i in range(N[0]):\n    A[i] += 1.0", "only when the kernel runs"),
        ("for i in range(4):\n    A[i * n] += 1.0", "an index of `A`"),
    ],
)
def test_other_refusals(body, message):
    with pytest.raises(tvms.ScriptError, match=message):
        per_store_features(kernel("A:8 N:1:int32 n", body))


# ---- auto_scheduler's convention


def test_flat_matmul():
    body = """
    for x, y in T.grid(128, 128):
        C[x * 128 + y] = 0.0
        for k in range(128):
            C[x * 128 + y] = C[x * 128 + y] + A[x * 128 + k] * B[y * 128 + k]
    """
    columns = named_primfunc_features(kernel("A:16384 B:16384 C:16384", body))
    assert columns["float_addsub"].tolist() == columns["float_mul"].tolist() == [128**3]
    assert [columns[f"B{i}.unique_bytes"][0] for i in range(3)] == [65536] * 3
    assert columns["alloc_size"].dtype == np.float32
    assert columns["alloc_size"] == 0


def test_vectorized_matmul_in_the_old_spelling():
    func = tvms.parse("""
@T.prim_func
def vectorized(A: T.Buffer[(128, 128), "float32"], B: T.Buffer[(128, 128), "float32"], C: T.Buffer[(128, 128), "float32"]) -> None:
    for col in T.serial(128):
        T.store(C.data, T.ramp(col, 128, 128), T.broadcast(T.float32(0), 128), T.broadcast(True, 128))
        for r in T.serial(128):
            T.store(C.data, T.ramp(col, 128, 128), T.load("float32x128", C.data, T.ramp(col, 128, 128)) + T.load("float32x128", A.data, T.ramp(r, 128, 128)) * T.broadcast(T.load("float32", B.data, col * 128 + r), 128))
""")
    table = ansor(func)
    assert table.labels == ("C",)
    assert pick(table.row("C"), "float_addsub float_mul") == [128**3, 128**3]
    assert slots(table.row("C"), "unique_bytes") == [65536] * 3


def test_a_negative_extent_touches_nothing():
    func = kernel("A:1", "for j in range(0, -1):\n    A[j] += 1.0")
    assert ansor(func).row("A")["B0.unique_bytes"] == 0


def test_a_fused_copy_has_serial_reuse():
    body = "for i, j in T.grid(4, 8):\n    B[i, j] = A[i, j]\n    C[i, j] = B[i, j]"
    for table in ansor(func := kernel("A:4,8 B:4,8 C:4,8", body)), raw(func):
        names = "B0.reuse_type.kSerialMultipleReadWrite B0.reuse_dis_iter B0.reuse_dis_bytes"
        assert table.slots[1] == ("B", "C")
        assert pick(table.row("C"), names) == [1, 1, 16]


def test_counts_add_up_only_for_auto_scheduler():
    func = kernel("A:8", "for i in range(8):\n    A[i] += 1.0\nfor i in range(4):\n    A[i] += 2.0")
    assert (raw(func).row("A")["float_addsub"], ansor(func).row("A")["float_addsub"]) == (4, 12)


def test_operators_are_classed_by_result_or_by_operand():
    func = kernel("A:8:bfloat16 B:8:bool", "for i in range(8):\n    B[i] = A[i] * A[i] < A[0]")
    names = "float_mul float_cmp int_mul int_cmp"
    assert pick(raw(func).row("B"), names) == [0, 0, 8, 8]
    assert pick(ansor(func).row("B"), names) == [8, 8, 0, 0]


def test_launches_attributes_and_allocations():
    body = """
    b = T.launch_thread("blockIdx.x", 4)
    Unused = T.alloc_buffer((6,))
    t = T.launch_thread("threadIdx.x", 8)
    v = T.launch_thread("vthread.x", 2)
    w = T.launch_thread("vthread.y", 3)
    T.attr(0, "pragma_auto_unroll_max_step", 16)
    start: T.let = b * 8 + t
    A[start] = 1.0
    """
    table = ansor(kernel("A:64", body))
    names = "is_gpu blockIdx_x_len threadIdx_x_len vthread_len auto_unroll_max_step B0.unique_bytes"
    assert table.labels == ("A", "Unused")
    assert pick(table.row("A"), names) == [1, 4, 8, 6, 16, 128]
    assert pick(table.row("Unused"), "alloc_size alloc_prod alloc_outer_prod") == [24, 24, 4]


def test_a_launch_spelled_as_an_attribute():
    body = """
    t = T.int32()
    with T.attr(T.iter_var(t, None, "ThreadIndex", "threadIdx.y"), "thread_extent", 8):
        A[t] += 1.0
    """
    func = kernel("A:8", body)
    for table in ansor(func), raw(func, gpu=True):
        assert pick(table.row("A"), "threadIdx_y_len float_addsub") == [8, 8]


def test_views_of_one_memory_merge():
    body = """
    Flat = T.decl_buffer((32,), data=A.data)
    for i in range(8):
        B[i] = A[0, i] + Flat[i + 8]
    """
    table = ansor(kernel("A:4,8 B:8", body))
    assert table.slots == (("A", "B"),)
    assert table.row("B")["B0.unique_bytes"] == 16 * 4


def test_no_rows_and_log_scale():
    assert named_primfunc_features(kernel("A:8", "T.evaluate(0)")) is None
    plain, logged = (primfunc_features(matmul(), log_scale=each) for each in (False, True))
    np.testing.assert_allclose(logged, np.log2(plain + 1), rtol=1e-6)


# ---- Footprints against enumeration


@st.composite
def nests(draw):
    """Loops, and some accesses to a matrix. An index is its coefficients, offset and wrapping."""
    loops = draw(st.lists(st.tuples(st.integers(0, 2), st.integers(2, 4)), min_size=1, max_size=4))
    scales = st.lists(st.integers(-2, 4), min_size=len(loops), max_size=len(loops))
    wrapping = st.sampled_from([None, None, None, ("//", 2), ("//", 3), ("%", 4), ("%", 5)])
    index = st.tuples(scales, st.integers(40, 44), wrapping)
    return loops, draw(st.lists(st.tuples(index, index), min_size=1, max_size=3))


def index_text(scales, offset, wrapping):
    text = " + ".join([*[f"i{n} * {scale}" for n, scale in enumerate(scales)], str(offset)])
    return f"({text}) {wrapping[0]} {wrapping[1]}" if wrapping else text


def index_value(point, scales, offset, wrapping):
    value = sum(i * scale for i, scale in zip(point, scales, strict=True)) + offset
    return value if not wrapping else divmod(value, wrapping[1])[wrapping[0] == "%"]


def box_bytes(loops, accesses, level):
    """With the loops outside `level` at their first iteration."""
    values = [range(a, a + (n if depth >= level else 1)) for depth, (a, n) in enumerate(loops)]
    sides = [
        [index_value(p, *each[d]) for p in product(*values) for each in accesses] for d in (0, 1)
    ]
    return 4 * prod(max(side) - min(side) + 1 for side in sides)


@pytest.mark.parametrize("convention", ["meta_schedule", "auto_scheduler"])
@given(nests(), st.data())
def test_footprints_agree_with_enumeration(convention, nest, data):
    loops, accesses = nest
    level = data.draw(st.integers(0, len(loops) - 1))
    lines = [f"for i{n} in range({a}, {a + count}):" for n, (a, count) in enumerate(loops)]
    # The store does not depend on this loop, so its reuse distance is the footprint inside it.
    lines.insert(level, "for again in range(2):")
    loads = " + ".join(f"A[{index_text(*row)}, {index_text(*column)}]" for row, column in accesses)
    lines.append(f"B[{', '.join(f'i{n}' for n in range(len(loops)))}] = {loads}")
    body = "\n".join(" " * depth + line for depth, line in enumerate(lines))
    table = raw(kernel(f"A:200,200 B:{','.join('8' * len(loops))}", body), convention=convention)
    row, a, b = table.row("B"), table.slots[0].index("A"), table.slots[0].index("B")
    stored = 4 * prod(count for _, count in loops[level:])
    found = [row[f"B{a}.unique_bytes"], row[f"B{b}.reuse_dis_bytes"] - stored]
    true = [box_bytes(loops, accesses, 0), box_bytes(loops, accesses, level)]
    if any(wrapping and wrapping[0] == "%" for access in accesses for *_, wrapping in access):
        assert found[0] >= true[0] and found[1] >= true[1]  # A remainder may skip values.
    else:
        assert found == true
