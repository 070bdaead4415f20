"""Nothing that structural equality ignores may change a result."""

import pytest
from scripts import KERNELS, example, read, text_of

import tvmscript_lite as tvms
from tvmscript_lite.check.rules import mistakes
from tvmscript_lite.query.scopes import scope_errors

PARAMS = 'A: T.Buffer((4,), "float32"), B: T.Buffer((4,), "float32")'
BLOCK = 'for i in range(4):\n    with T.sblock("b"):\n        vi = T.axis.spatial(4, i)\n'


def copies(script):
    """Without spans; and with other spans, stated regions and no handles."""
    return [tvms.from_json(tvms.to_json(script)), tvms.parse(script.script())]


STRIDED = """
T.func_attr({"tirx.noalias": True})
s = T.int32()
A = T.match_buffer(a, (64,), strides=(s,))
for i in T.vectorized(64):
    A[i] = A[i] + 1.0
"""


@pytest.mark.parametrize("script", [read(STRIDED, "a: T.handle"), *map(example, KERNELS)], ids=repr)
def test_the_same_c(script):
    expected = tvms.generate_c(script).source
    assert tvms.generate_c(copies(script)[0]).source == expected
    assert tvms.generate_c(copies(script)[1]).source.count("omp ") == expected.count("omp ")


def test_a_shared_node_is_checked_only_where_it_must_be():
    body = "for i in range(8):\n    x = T.meta_var(A[i])\n    if i < 4:\n        B[0] = x\n    B[1] = x"
    func = read(body, PARAMS)
    sources = [tvms.generate_c(each).source for each in (func, *copies(func))]
    assert len(set(sources)) == 1
    assert sources[0].count("if (tvms_outside(") == 1


@pytest.mark.parametrize(
    ("body", "codes"),
    [
        (BLOCK + "        T.reads(A[0])\n        B[vi] = A[vi]", ["missing-region"]),
        (BLOCK + "        T.reads(A[vi : vi + n])\n        B[vi] = A[vi]", ["undefined"]),
        (BLOCK + "        x = 3 - vi\n        B[vi] = A[x]", []),
        ("x = 7\nB[x] = A[0]", ["out-of-bounds"]),
        ('X = T.alloc_buffer((1,), "int32")\nX[0] = 1\nB[X[1]] = A[0]', ["out-of-bounds"]),
        ("V = T.decl_buffer((2,), data=A.data, offset_factor=2)\nB[0] = V[0]", []),
    ],
)
def test_the_same_findings(body, codes):
    func = tvms.parse(text_of("n = T.int32()\n" + body, PARAMS))
    for each in func, *copies(func):
        assert [finding.code for finding in (*scope_errors(each), *mistakes(each))] == codes


@pytest.mark.parametrize(
    ("old", "new", "count"),
    [
        ("T.reads(A[0:2])\n        B[vi] = A[0]", "T.reads(A[0:3])\n        B[vi] = A[1]", 2),
        ("B[vi] = A[0]", "B[vi] = A[1]", 1),
        ("T.reads(A[0])\n        B[vi] = A[0]", "T.reads(A[0], B[0])\n        B[vi] = A[0]", 1),
    ],
)
def test_the_same_differences(old, new, count):
    a, b = (read(f"{BLOCK}        {body}", PARAMS) for body in (old, new))
    expected = [each.message for each in tvms.differences(a, b)]
    assert len(expected) == count
    for pair in zip(copies(a), copies(b), strict=True):
        assert [each.message for each in tvms.differences(*pair)] == expected


@pytest.mark.parametrize(
    ("old", "new", "count"),
    [
        ("B[0] = A[0] + 1.0\nA[1] = B[2] * 2.0\nB[3] = 7.0", "A[1] = B[2] * 3.0\nB[3] = 8.0", 3),
        (
            "P = T.sblock_alloc_buffer((4,))\nP[0] = A[0] * 2.0\nB[0] = P[0]",
            "Q = T.sblock_alloc_buffer((4,))\nP = T.sblock_alloc_buffer((4,))\n"
            "Q[0] = 1.0\nP[0] = A[0] * 2.0\nB[0] = P[0]",
            2,
        ),
    ],
)
def test_names_do_not_decide_what_is_paired(old, new, count):
    a, b = read(old, PARAMS), read(new, PARAMS)
    swapped = {"A": "B", "B": "A", "P": "Q", "Q": "P"}
    renamed = tvms.ir.rewrite(
        b, lambda x: x.replace(name=swapped[x.name]) if type(x) is tvms.ir.Buffer else None
    )
    places = [[(each.old, each.new) for each in tvms.differences(a, x)] for x in (b, renamed)]
    assert places[0] == places[1] and len(places[0]) == count
