import pytest
from analysis_kernels import example, kernel

import tvmscript_lite as tvms
from tvmscript_lite import ir
from tvmscript_lite.analysis import FeatureOptions, feature_table
from tvmscript_lite.transform.cross_thread import lower_cross_thread_reductions
from tvmscript_lite.transform.unify_threads import unify_threads


def row_sum(share=4, thread="threadIdx.x", update="B[i] + A[i, k]"):
    own = f"for s in range({share}):" if share > 1 else "if True:"
    body = f"""
    for b in T.thread_binding(8, thread="blockIdx.y"):
        for t in T.thread_binding(32, thread="{thread}"):
            {own}
                with T.sblock("sum"):
                    i = T.axis.spatial(8, b)
                    k = T.axis.reduce({32 * share}, {"s * 32 + t" if share > 1 else "t"})
                    with T.init():
                        B[i] = 0.0
                    B[i] = {update}
    """
    return kernel(f"A:8,{32 * share} B:8", body)


@pytest.mark.parametrize("share", [1, 4])
def test_a_reduction_over_threads(share, golden):
    lowered = lower_cross_thread_reductions(row_sum(share))
    assert lowered.script() == golden
    assert tvms.structural_equal(tvms.parse(lowered.script()), lowered)


def test_only_a_threads_own_part_is_counted():
    table = feature_table(row_sum(), FeatureOptions(gpu=True, raw=True))
    assert table.labels == ("in_thread_B", "B")
    assert [table.row(label)["float_addsub"] for label in table.labels] == [8 * 128, 0]


def test_two_results_reduce_together():
    body = """
    for t in T.thread_binding(32, thread="threadIdx.x"):
        with T.sblock("argmax"):
            k = T.axis.reduce(32, t)
            with T.init():
                At[0] = -1
                Top[0] = T.min_value("float32")
            at: T.let = T.Select(Top[0] >= A[k], At[0], k)
            top: T.let = T.Select(Top[0] >= A[k], Top[0], A[k])
            At[0] = at
            Top[0] = top
    """
    lowered = lower_cross_thread_reductions(kernel("A:32 At:1:int32 Top:1", body))
    assert "(T.Select(x1 >= y1, x0, y0), T.Select(x1 >= y1, x1, y1))" in lowered.script()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"thread": "blockIdx.x"}, "not a `threadIdx`"),
        ({"update": "B[i] - A[i, k]"}, "not a commutative reduction"),
    ],
)
def test_what_cannot_be_reduced(options, message):
    with pytest.raises(tvms.ScriptError, match=message):
        lower_cross_thread_reductions(row_sum(**options))


def test_serial_reductions_stay():
    func = example("gpu_matmul")
    assert lower_cross_thread_reductions(func) is func


def test_thread_loops_merge_at_the_top():
    loops = [loop.thread for loop in ir.find(unify_threads(example("gpu_matmul")), ir.For)]
    assert loops == ["blockIdx.y", "blockIdx.x", "threadIdx.y", "threadIdx.x", "", ""]


def test_an_annotation_outlives_its_loop():
    body = """
    for b in T.thread_binding(2, thread="blockIdx.x"):
        for t in T.thread_binding(4, thread="threadIdx.x", annotations={"pragma_auto_unroll_max_step": 8}):
            A[b, t] += 1.0
    """
    row = feature_table(kernel("A:2,4", body), FeatureOptions(raw=True)).row("A")
    assert (row["auto_unroll_max_step"], row["num_loops"]) == (8, 3)


def test_extents_must_agree_only_within_a_kernel():
    loops = "".join(
        f'    for t in T.thread_binding({n}, thread="threadIdx.x"):\n        A[t] += 1.0\n'
        for n in (4, 8)
    )
    assert len([*ir.find(unify_threads(kernel("A:8", loops)), ir.For)]) == 2
    with pytest.raises(tvms.ScriptError, match=r":6:.*has the extent 8"):
        unify_threads(kernel("A:8", f'for b in T.thread_binding(1, thread="blockIdx.x"):\n{loops}'))
