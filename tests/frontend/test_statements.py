import pytest
from scripts import PARAMS, assert_round_trip, body_of, lines, read

import tvmscript_lite as tvms
from tvmscript_lite import ir

# What is written, and what is printed.
STATEMENTS = {
    "stores cast their value": ("A[i] += j", 'A[i] = A[i] + T.Cast("float32", j)'),
    "an empty body": ('"""Nothing."""\npass', "T.evaluate(0)"),
    "a branch on a constant": ("if 1 > 2:\n    A[0] = f\nelse:\n    A[1] = f", "A[1] = f"),
    "a mutable scalar": ("x = i\nif p:\n    x = x + 1", "x: T.int32 = i\nif p:\n    x = x + 1"),
    "lets": ("x: T.let = i\ny = T.bind(x)", "x: T.let[T.int32] = i\ny: T.let[T.int32] = x"),
    "host values": ("k = T.meta_var((i, 2))\nB[k] = k[1]", "B[i, 2] = 2"),
    "starred loops": (
        "for *k, y in T.grid(*B.shape):\n    B[*k, y] = 0",
        "for k_0, y in T.grid(16, 16):\n    B[k_0, y] = 0",
    ),
    "simplified extents": (
        "for x in range(2, 2 + 4 * i):\n    A[x] = f",
        "for x in range(2, 2 + i * 4):\n    A[x] = f",
    ),
    "an unsimplified extent": ("for x in T.grid(4 * i):\n    A[x] = f",) * 2,
    "a negative step": ("for x in range(3, -1, -1):\n    A[x] = f",) * 2,
    "jumps": ("while p:\n    break", "while p:\n    T.break_loop()"),
    "an assertion": ('assert p, "no"', 'assert p, ("RuntimeError", ["no"])'),
    "annotations": (
        'for x in T.serial(4, annotations={"b": [1, 0.5], "a": T.int32(1)}):\n    A[x] = f',
        'for x in T.serial(4, annotations={"a": T.int32(1), "b": [1, 0.5]}):\n    A[x] = f',
    ),
    "a thread launched twice": (
        't = T.env_thread("threadIdx.x")\nwith T.launch_thread(t, 8):\n    A[t] = f\nwith T.launch_thread(t, 8):\n    A[t] = f',
    )
    * 2,
    "a thread launched once": (
        't = T.env_thread("threadIdx.x")\nT.launch_thread(t, 8)\nA[t] = f',
        't = T.launch_thread("threadIdx.x", 8)\nA[t] = f',
    ),
    "allocations": (
        'S = T.alloc_buffer([4], "int8", scope="shared")\nV = T.decl_buffer((4, 4), data=A.data)\nL: T.float32[2]',
        'S = T.alloc_shared((4,), "int8")\nV = A.view(4, 4)\nL = T.alloc_local((2,))',
    ),
    "a reducer": (
        'T.attr(T.comm_reducer(lambda x, y: T.max(x, y), [0]), "reduce_scope", 0)\nA[0] = f',
    )
    * 2,
    "targets": (
        'T.func_attr({"target": T.target("cuda", host="llvm -opt-level=0")})',
        'T.func_attr({"target": T.target("cuda", host={"kind": "llvm", "opt-level": 0})})\nT.evaluate(0)',
    ),
    "text that needs escapes": ('T.func_attr({"note": "größe\\n\\"x\\""})\nA[0] = f',) * 2,
    "tile constructs": (
        "x, y = T.cta_id([2, 2])\nS = T.alloc_shared((8,), layout=T.TileLayout(T.S[8:1 @ Axis.m]))\nV = S.local(2)\nV[x] = f\nT.cta.copy(S, A[0:8])",
    )
    * 2,
}


@pytest.mark.parametrize(("text", "expected"), STATEMENTS.values(), ids=STATEMENTS)
def test_statement(text, expected):
    node = read(text)
    assert body_of(node.script()) == expected
    assert_round_trip(node)


# A block's body, and the reads and writes that are inferred for it. `v` and `w` are its axes.
REGIONS = {
    "A[v] = A[1 + v]": ("A[1 + v]", "A[v]"),
    "A[v] = A[0] + A[5]": ("A[0:6]", "A[v]"),
    "A[0] = A[v] + A[v + 1]": ("A[v:v + 2]", "A[0]"),
    "A[0] = A[v] + A[w]": ("A[T.min(v, w):T.min(v, w) + (T.max(v, w) + 1 - T.min(v, w))]", "A[0]"),
    "for k in range(4):\n    A[v * 4 + k] = f": ("", "A[v * 4:v * 4 + 4]"),
    "for k in range(9):\n    if k < 5:\n        A[k] = f": ("", "A[0:5]"),
    "for k in range(7, 2, -1):\n    A[k] = f": ("", "A[3:8]"),
    "A[v] = A[B[v, w]]": ("A[B[v, w]], B[v, w]", "A[v]"),
    "A[v << 1] = f": ("", "A[0:16]"),
    "x: T.let = v + 1\nA[x] = f": ("", "A[v + 1]"),
    "x = v + 1\nA[x] = f": ("", "A[0:16]"),
    "with T.init():\n    A[v] = 0\nA[v] += B[v, w]": ("B[v, w]", "A[v]"),
    "S = T.match_buffer(B[v, 4:8], (4,), 'int32')\nS[1] = 0": ("", "B[v, 5]"),
    "S = T.sblock_alloc_buffer((1,))\nS[0] = A[v]": ("A[v]", ""),
    'T.call_extern("int32", "g", A.data)': ("A[0:16]", "A[0:16]"),
}


@pytest.mark.parametrize(("body", "expected"), REGIONS.items())
def test_inferred_regions(body, expected):
    header = (
        'for x0, y in T.grid(4, 4):\n  with T.sblock():\n    v, w = T.axis.remap("SS", [x0, y])\n'
    )
    node = read(header + "".join(f"    {line}\n" for line in body.split("\n")))
    assert f"T.reads({expected[0]})\n" in node.script()
    assert f"T.writes({expected[1]})\n" in node.script()
    assert_round_trip(node)


def test_a_lone_block_without_axes_is_the_root():
    root = read('with T.sblock("only"):\n    A[0] = f').body
    assert (root.name, root.writes) == ("only", ())
    assert read('for x in range(1):\n    with T.sblock("b"):\n        A[0] = f').body.name == "root"


@pytest.mark.parametrize("version", ["0.19", "0.24", "0.27"])
@pytest.mark.parametrize(
    ("params", "body"),
    [
        ('X: T.Buffer(("n", "n * 2"))', "n = T.int32()\nX[n, 0] = 0"),
        ('X: T.Buffer(("n",)), n: T.int64', "X[n] = 0"),
        (
            "x: T.handle",
            'n = T.int64()\nX = T.match_buffer(x, (n, n + 1), "int8", strides=["s", 1], offset_factor=4)\nX[0, X.strides[0]] = 0',
        ),
        (
            "x: T.handle, y: T.handle",
            "s = T.int32()\nX = T.match_buffer(x, (4, 4), strides=[s, s])\nY = T.match_buffer(y, (4,), elem_offset=s, scope='shared', align=16)",
        ),
        ('X: T.Buffer((), "bool"), q: T.handle("int8", "shared")', "X[()] = True\nT.evaluate(q)"),
        ("x: T.handle", 'T.func_attr({"input": x})\nX = T.match_buffer(x, (4,))'),
    ],
)
def test_signatures_round_trip(params, body, version):
    assert_round_trip(read(body, params), version)


def test_a_handle_and_an_annotation_give_the_same_parameter():
    matched = read("X = T.match_buffer(x, [4], 'int8')\nX[0] = 1", "x: T.handle")
    assert tvms.structural_equal(matched, read("X[0] = 1", "X: T.Buffer(4, 'int8')"))


RELAX = lines(
    """
    n = TypeVar("n")
    @I.ir_module
    class Net:
        @R.function
        def main(x: R.Tensor((n,))):
            cls = Net  # a comment
            return R.call_tir(cls.fill, (), out_ty=R.Tensor((n,)))

        @T.prim_func(s_tir=True, private=True)
        def fill(X: T.Buffer((n,))):
            X[n - 1] = 0
    """
)


def test_a_module_holds_both_languages():
    module = tvms.parse(RELAX)
    assert isinstance(module["main"], ir.RelaxFunction)
    assert module["fill"].params[0].shape[0].dtype is ir.INT64
    assert_round_trip(module)
    respaced = (
        RELAX.replace("  # a comment", "").replace("(), out", "(),\n   out").replace("Net", "M")
    )
    assert tvms.structural_equal(module, tvms.parse(respaced))
    assert not tvms.structural_equal(
        module, tvms.parse(RELAX.replace("call_tir", "call_dps_packed"))
    )


def test_an_ill_formed_script_reads_and_says_so_when_printed():
    node = read("n = T.int32()\nX = T.Buffer((4,))\nX[n] = 0", PARAMS)
    assert "check_well_formed=False" in node.script()
    assert_round_trip(node)


def test_long_chains_of_elif_stay_valid_python():
    arms = "".join(f"elif i == {k}:\n    B[0, 0] = {k}\n" for k in range(1, 150))
    assert_round_trip(read("if i == 0:\n    B[0, 0] = 9\n" + arms))
