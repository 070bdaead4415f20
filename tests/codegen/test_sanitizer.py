"""What the sanitizer reports, and the right kernels that it must pass."""

import json
from pathlib import Path

import numpy as np
import pytest
from kernels import EXAMPLES, example, floats, ints, script

import tvmscript_lite as tvms

PARAMS = 'A: T.Buffer((64,), "float32"), B: T.Buffer((64,), "float32")'
THREADS = 'tx = T.launch_thread("threadIdx.x", 64)\n'
SHARED = THREADS + 'S = T.alloc_buffer((64,), "float32", scope="shared")\n'


def reports(body, sanitize=True, params=PARAMS, arrays=None):
    kernel = tvms.interpret(script(params, body), sanitize=sanitize)
    try:
        kernel(*(arrays or (floats(64), floats(64, seed=1))))
    except tvms.SanitizerError as found:
        return [(x.code, x.severity, x.span.line, x.message) for x in found.diagnostics]
    return []


# A body, whose first line is 3, and the code, the line and part of the text of its only report.
FAULTS = {
    "a partly written temporary": (
        "P = T.alloc_buffer((64,))\nfor i in range(63):\n    P[i] = A[i]\n"
        "for i in range(64):\n    B[i] = P[i]",
        ("uninitialized", 7, "`P[63]` is read at i = 63"),
    ),
    "a temporary that an earlier iteration wrote": (
        "for i in range(2):\n    P = T.alloc_buffer((1,))\n    if i == 0:\n        P[0] = A[0]\n"
        "    B[i] = P[0]",
        ("uninitialized", 7, "`P[0]` is read at i = 1"),
    ),
    "an unwritten element in a nest": (
        "P = T.alloc_buffer((8, 8))\nfor i, j in T.grid(8, 7):\n    P[i, j] = A[i]\n"
        "for i, j in T.grid(8, 8):\n    B[i * 8 + j] = P[i, j]",
        ("uninitialized", 7, "`P[0, 7]` is read at i = 0, j = 7"),
    ),
    "a parallel scan": (
        "for i in T.parallel(63):\n    B[i + 1] = B[i] + A[i]",
        ("race", 4, "iteration i = 1 of a parallel loop reads `B[1]`, and iteration i = 0 writes"),
    ),
    "a vectorized sum": (
        "for i in T.vectorized(8):\n    B[0] = B[0] + A[i]",
        ("race", 4, "of a vectorized loop reads `B[0]`"),
    ),
    "a parallel scatter": (
        "for i in T.parallel(64):\n    B[i // 2] = A[i]",
        ("race", 4, "iteration i = 1 of a parallel loop writes `B[0]`"),
    ),
    "threads that store to one element": (
        THREADS + "B[0] = A[tx]",
        ("race", 4, "writes `B[0]`, and thread (threadIdx.x = 63) writes"),
    ),
    "blocks that add to one element": (
        'bx = T.launch_thread("blockIdx.x", 4)\nB[0] = B[0] + A[bx]',
        ("race", 4, "blockIdx.x"),
    ),
    "an update of what all blocks have cleared": (
        'bx = T.launch_thread("blockIdx.x", 2)\nB[0] = 0.0\nT.tvm_storage_sync("shared")\n'
        "if bx == 0:\n    B[0] = A[0]",
        ("race", 7, "writes `B[0]`, and every thread writes it"),
    ),
    "global memory with no barrier": (
        THREADS + "A[tx] = T.float32(tx)\nB[tx] = A[63 - tx]",
        ("race", 5, "thread (threadIdx.x = 0) reads `A[63]`, and thread (threadIdx.x = 63) writes"),
    ),
    "shared memory inside a branch": (
        SHARED + "if tx < 48:\n    S[tx] = A[tx]\n    B[tx] = S[47 - tx]",
        ("race", 7, "reads `S[47]`"),
    ),
    "shared memory that nothing wrote": (
        SHARED + "if tx < 60:\n    S[tx] = A[tx]\nB[tx] = S[63 - tx]",
        ("uninitialized", 7, "`S[63]` is read in thread (threadIdx.x = 0)"),
    ),
    "two stores to shared memory": (
        SHARED + "S[tx] = A[tx]\nS[63 - tx] = B[tx]",
        ("race", 6, "writes `S[63]`"),
    ),
    "the iterations of a while loop": (
        SHARED
        + "S[tx] = A[tx]\nstep = 32\nwhile step > 8:\n    if tx + step < 64 and tx % (2 * step) < step:\n"
        "        S[tx + step] = S[(tx + 2 * step) % 64]\n    step = step // 2",
        ("race", 9, "with no order"),
    ),
    "an atomic that TVM does not see": (
        SHARED + 'S[tx] = 0.0\nT.tvm_storage_sync("shared")\n'
        'T.call_extern("float32", "atomicAdd", T.address_of(S[63 - tx]), A[tx])\nB[tx] = S[tx]',
        ("race", 8, "updates it"),
    ),
    "a copy that nothing waited for": (
        SHARED + 'S[tx] = 0.0\nT.ptx_cp_async("float32", S.data, tx, A.data, tx, 4)\n'
        "T.ptx_commit_group()\nB[tx] = S[tx]",
        ("uninitialized", 8, "nothing has waited for the copy"),
    ),
    "a barrier that the last block's tail skips": (
        'bx = T.launch_thread("blockIdx.x", 2)\n'
        + THREADS
        + 'if bx * 64 + tx < 100:\n    T.tvm_storage_sync("shared")',
        (
            "divergence",
            6,
            "in thread (blockIdx.x = 1, threadIdx.x = 0), but thread (blockIdx.x = 1,",
        ),
    ),
    "a barrier in a branch": (
        THREADS + 'if tx < 40:\n    T.tvm_storage_sync("shared")\nB[tx] = A[tx]',
        ("divergence", 5, "thread (threadIdx.x = 40) does not come"),
    ),
    "a barrier in a loop of uneven length": (
        THREADS + 'for i in range(tx % 2):\n    T.tvm_storage_sync("shared")\nB[tx] = A[tx]',
        ("divergence", 5, "thread (threadIdx.x = 0) does not come"),
    ),
}

RIGHT = {
    "a parallel loop with a temporary of its own": (
        "for i in T.parallel(64):\n    P = T.alloc_buffer((1,))\n    P[0] = A[i]\n    B[i] = P[0]"
    ),
    "a flag that all iterations set alike": "for i in T.parallel(64):\n    B[0] = 1.0",
    "the barrier that TVM adds": SHARED + "S[tx] = A[tx]\nB[tx] = S[63 - tx]",
    "a load between two stores": SHARED + "S[tx] = A[tx]\nB[tx] = S[0]\nS[63 - tx] = B[tx]",
    "a stated barrier": (
        THREADS + 'A[tx] = T.float32(tx)\nT.tvm_storage_sync("shared")\nB[tx] = A[63 - tx]'
    ),
    "a tree reduction": (
        SHARED + "S[tx] = A[tx]\nfor step in range(6):\n    if tx < 32 >> step:\n"
        "        S[tx] = S[tx] + S[tx + (32 >> step)]\nif tx == 0:\n    B[0] = S[0]"
    ),
    "a reduction across threads": (
        'for k in T.thread_binding(64, "threadIdx.x"):\n    with T.sblock("sum"):\n'
        "        vk = T.axis.reduce(64, k)\n        with T.init():\n            B[0] = 0.0\n"
        "        B[0] = B[0] + A[vk]"
    ),
    "two kernels in a row": (
        'for i in T.thread_binding(64, "blockIdx.x"):\n    A[i] = 1.0\n'
        'for i in T.thread_binding(64, "blockIdx.x"):\n    B[i] = A[63 - i]'
    ),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_reported_at_its_line(name):
    body, (code, line, text) = FAULTS[name]
    found = reports(body)
    assert {each[:3] for each in found} == {(code, "error", line)}
    assert any(text in each[3] for each in found), found


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_kernel_has_no_report(name):
    assert reports(RIGHT[name]) == []


NATIVE = f"""
@T.prim_func
def f({PARAMS}):
    T.device_entry()
    t = T.thread_id([64])
    S = T.alloc_buffer((64,), "float32", scope="shared")
    S[t] = A[t]
    T.cuda.cta_sync()
    B[t] = S[63 - t]
"""


def test_a_native_kernel_has_only_the_barriers_that_it_states():
    tvms.interpret(tvms.parse(NATIVE), sanitize=True)(floats(64), floats(64, seed=1))
    racy = NATIVE.replace("    T.cuda.cta_sync()\n", "")
    with pytest.raises(tvms.SanitizerError, match="no order"):
        tvms.interpret(tvms.parse(racy), sanitize=True)(floats(64), floats(64, seed=1))
    wide = NATIVE.replace("[64]", "[2048]")
    codes = [{each.code for each in tvms.check_source(text)} for text in (NATIVE, racy, wide)]
    assert codes == [set(), {"thread-race"}, {"out-of-bounds", "launch-limit"}]


def test_a_native_kernel_with_unknown_threads_is_not_checked_whole(tvms_cli):
    Path("k.py").write_text(NATIVE.replace("    S[t] =", "    w = T.warp_id([5])\n    S[t] ="))
    status, out, err = tvms_cli("check", "k.py", "--strict")
    assert status == 1 and "does not fit" in out + err and "1 in part" in out + err


def test_a_race_names_the_other_line():
    ((*_, message),) = reports(FAULTS["global memory with no barrier"][0])
    assert ":4:" in message


def test_a_race_within_a_warp_is_a_warning():
    body = SHARED + "if tx < 32:\n    S[tx] = A[tx]\n{}    B[tx] = S[31 - tx]"
    assert [each[:3] for each in reports(body.format(""))] == [("race", "warning", 7)]
    assert reports(body.format('    T.tvm_storage_sync("warp")\n')) == []


@pytest.mark.parametrize(
    ("kind", "body", "text"),
    [
        ("nan", "B[i] = T.sqrt(T.float32(2 - i))", "gives the first NaN at i = 3"),
        ("inf", "B[i] = T.exp(T.float32(i * 30))", "gives the first infinity at i = 3"),
        ("overflow", "B[i] = T.float32(i * 1000000000)", "overflows int32 at i = 3"),
        ("overflow", 'B[i] = T.Cast("int8", i * 50)', "overflows int8 at i = 3"),
    ],
)
def test_bad_values_are_reported_on_request(kind, body, text):
    body = f"for i in range(64):\n    {body}"
    assert reports(body) == []
    ((code, _, line, message),) = reports(body, kind)
    assert (code, line) == (kind, 4) and text in message


def test_an_access_outside_a_stated_region_is_reported_on_request():
    body = """
        for i in range(4):
            with T.sblock("gather"):
                vi = T.axis.spatial(4, i)
                T.reads(At[vi], A[0:8])
                T.writes(B[vi])
                B[vi] = A[At[vi]]
    """
    params = f'At: T.Buffer((4,), "int32"), {PARAMS}'
    assert reports(body, "regions", params, (ints(1, 7, 0, 2), floats(64), floats(64))) == []
    ((code, _, line, message),) = reports(
        body, "all", params, (ints(1, 7, 8, 2), floats(64), floats(64))
    )
    assert (code, line) == ("region", 8) and "reads `A[8]` at i = 2" in message


def test_the_outputs_are_written_despite_a_report():
    kernel = tvms.build(script(PARAMS, FAULTS["a parallel scan"][0]), sanitize=True)
    with pytest.raises(tvms.SanitizerError):
        kernel(np.ones(64, "float32"), b := np.zeros(64, "float32"))
    assert b.tolist() == [*range(64)]


def test_an_unknown_kind_is_refused():
    with pytest.raises(ValueError, match="overflow"):
        tvms.interpret(script(PARAMS, "B[0] = A[0]"), sanitize="overflows")


def test_the_command(tvms_cli):
    Path("scan.py").write_text(script(PARAMS, FAULTS["a parallel scan"][0]).script(imports=True))
    status, out, err = tvms_cli("run", "scan.py", "--sanitize")
    assert status == 1 and err.startswith("scan.py:") and out.endswith("sanitizer: 1 report\n")
    status, out, _ = tvms_cli("run", "scan.py", "--sanitize", "--json")
    assert status == 1 and [each["code"] for each in json.loads(out)["sanitizer"]] == ["race"]
    status, out, _ = tvms_cli("run", EXAMPLES / "gpu_matmul.py", "--sanitize")
    assert status == 0 and "nothing found with these inputs" in out


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.stem)
def test_the_examples_are_clean(path, tvms_cli):
    entry = tvms.interpret(example(path.stem)).entry
    sizes = [f"{var.name}=4" for var in tvms.ir.find(entry.params, tvms.ir.Var)]
    status, out, _ = tvms_cli("run", path, *sizes, "--detect", "nan,regions")
    assert status == 0 and "nothing found" in out
