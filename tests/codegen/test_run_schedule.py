"""However a nest is scheduled, it gives the bits that it gives as written."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kernels import floats, script

import tvmscript_lite as tvms
from tvmscript_lite.codegen import generate_c

SIZE = 80  # Of each dimension; no index below goes past it.
UPDATES = [
    "{out} + {a} * {b}",
    "T.max({out}, {a} - {b})",
    "{out} * 0.5 + T.if_then_else({first} < 3, {a}, {b})",
    "{out} + {a} * {near}",
    "{out} + T.Select({first} > 0, A[{first} - 1, 1], {a}) * {b}",
]


@st.composite
def nests(draw):
    """A block with any loops in any order, fed by a temporary. Its axes may well be lies."""
    spatial = "ijl"[: draw(st.integers(1, 3))]
    names = spatial + "km"[: draw(st.integers(0, 2))]
    extents = {
        name: draw(st.sampled_from([2, 3, 7, 16, 19, 24, "n"][: 7 - 3 * (name in "lm")]))
        for name in names
    }
    forms = [
        *names,
        *[f"{a} + {b}" for a in names for b in names if a < b],
        f"{names[0]} * 2",
        f"{names[-1]} // 4",
        "5",
    ]

    def access(buffer):
        return f"{buffer}[{draw(st.sampled_from(forms))}, {draw(st.sampled_from(forms))}]"

    indices = [*draw(st.permutations(spatial)), "0", "0"][:3]
    if draw(st.integers(0, 5)) == 0:
        indices[0] = draw(st.sampled_from(forms))
    out = f"Out[{', '.join(indices)}]"
    near = out.replace("]", " + 1]")
    value = draw(st.sampled_from(UPDATES)).format(
        out=out, a=access("A"), b=access("Temp"), near=near, first=names[0]
    )
    lines = [
        f"Temp = T.sblock_alloc_buffer(({SIZE}, {SIZE}))",
        f"for x, y in T.grid({SIZE}, {SIZE}):",
        f"    Temp[x, y] = {draw(st.sampled_from(['B[x, y]', 'B[y, x] * 3.0', 'Out[x, y, 1]']))}",
    ]
    loops, values = [], {}
    for name in names:
        factor = draw(st.sampled_from([1, 1, 2, 4]))
        if extents[name] != "n" and extents[name] % factor == 0 < factor - 1:
            loops += [(f"{name}0", extents[name] // factor), (f"{name}1", factor)]
            values[name] = f"{name}0 * {factor} + {name}1"
        else:
            loops.append((f"{name}0", extents[name]))
            values[name] = f"{name}0"
    loops = draw(st.permutations(loops))
    lines.append(
        f"for {', '.join(name for name, _ in loops)} in T.grid({', '.join(str(n) for _, n in loops)}):"
    )
    lines.append('    with T.sblock("b"):')
    for name in names:
        kind = "spatial" if name in spatial else "reduce"
        lines.append(f"        {name} = T.axis.{kind}({extents[name]}, {values[name]})")
    if draw(st.booleans()):
        lines += [
            "        with T.init():",
            f"            {out} = {draw(st.sampled_from(['0.0', access('A')]))}",
        ]
    lines.append(f"        {out} = {value}")
    return "\n".join(lines)


PARAMS = f"n: T.int32, A: T.Buffer(({SIZE}, {SIZE})), B: T.Buffer(({SIZE}, {SIZE})), Out: T.Buffer(({SIZE}, {SIZE}, {SIZE}))"


def assert_same_bits(func, *calls):
    kernels = [tvms.build(func, optimize=optimize) for optimize in (True, False)]
    for arguments in calls:
        results = []
        for each in kernels:
            each(*(own := [np.copy(x) if isinstance(x, np.ndarray) else x for x in arguments]))
            results.append(own[-1].view("uint32"))
        np.testing.assert_array_equal(*results)


@settings(max_examples=settings.default.max_examples // 2)
@given(nests())
def test_any_nest(body):
    arrays = floats(SIZE, SIZE), floats(SIZE, SIZE, seed=1), floats(SIZE, SIZE, SIZE)
    assert_same_bits(script(PARAMS, body), *[(n, *arrays) for n in (0, 5, 37)])


PRODUCT = """
    for i, j in T.grid({0}, {1}):
        C[i, j] = 0.0
        for k in range({2}):
            C[i, j] += A[i, k] * B[j, k]
        C[i, j] = T.max(C[i, j], 0.0)
"""


@pytest.mark.parametrize(("m", "n", "k"), [(67, 45, 33), (1, 100, 700)])
def test_a_product_written_without_blocks_is_tiled(m, n, k):
    params = f"A: T.Buffer(({m}, {k})), B: T.Buffer(({n}, {k})), C: T.Buffer(({m}, {n}))"
    func = script(params, PRODUCT.format(m, n, k))
    source = generate_c(func, disjoint=True).source
    assert "C_acc" in source and "omp parallel" in source
    assert "B_packed" in source
    assert "C_acc" not in generate_c(func).source  # The script does not say that C is apart.
    assert_same_bits(func, (floats(m, k), floats(n, k), floats(m, n)))


def test_a_chain_of_temporaries_becomes_one_loop():
    body = """
        P, Q = T.sblock_alloc_buffer((9, 50)), T.sblock_alloc_buffer((9, 50))
        for i, j in T.grid(9, 50):
            P[i, j] = T.if_then_else(1 <= j and j < 49, A[i, j], 0.0)
        for i, j in T.grid(9, 50):
            Q[i, j] = P[i, j] * A[i, 0]
        for i, j in T.grid(9, 50):
            Out[i, j] = Q[i, j]
    """
    func = script("A: T.Buffer((9, 50)), Out: T.Buffer((9, 50))", body)
    source = generate_c(func, disjoint=True).source
    assert "P[" not in source and "Q[" not in source and "?" not in source
    a = floats(9, 50)
    a[3, 0] = np.inf
    assert_same_bits(func, (a, floats(9, 50)))


@pytest.mark.parametrize(
    ("loop", "pragma"),
    [
        ("T.parallel", "omp parallel for"),
        ("T.vectorized", "omp simd"),
        ("T.unroll", "TVMS_UNROLL(8)"),
    ],
)
@pytest.mark.parametrize("optimize", [True, False])
def test_loop_kinds_are_honoured(loop, pragma, optimize):
    func = script("A: T.Buffer((8,))", f"for i in {loop}(8):\n    A[i] = A[i] * 2.0")
    assert pragma in generate_c(func, optimize=optimize).source
