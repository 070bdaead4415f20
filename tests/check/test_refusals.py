"""What TVM refuses to load is an error, in the versions that refuse it."""

from textwrap import indent

import pytest

import tvmscript_lite as tvms

IN_BLOCK = 'for i in range(4):\n with T.sblock("b"):\n  v = T.axis.spatial(4, i)\n'
# A body, its error, and the newest version that accepts it.
REFUSED = [
    ("B[0] = T.relu(A[0])", "name", None),
    ("B[0] = T.exp.fast(A[0])", "name", None),
    ('T.evaluate(T.StringImm("x"))', "version", "0.26"),
    ("B[0:4] = A[0:4]", "version", "0.26"),
    ("B[0:4] = A[0:8:2]", "version", "0.26"),
    ("B[0:4] = T.exp(A[0:4])", "version", "0.26"),
    ("B[0:4] = A[0:4] * T.Broadcast(2.0, 4)", "version", "0.26"),
    ("B[0:4] = A[0:4] + A[4:8]", "version", "0.24"),
    (IN_BLOCK + "  if v < 3:\n   T.reads(A[v])\n   B[v] = A[v]", "placement", "0.24"),
    (IN_BLOCK + "  for j in range(2):\n   T.where(i < 3)\n   B[v] = A[v]", "placement", "0.24"),
    (IN_BLOCK + "  w = v + 1\n  B[w] = A[v]", "inferred-region", "0.24"),
    (IN_BLOCK + "  C = T.decl_buffer((8,), data=B.data)\n  C[v] = 0", "inferred-region", None),
    (IN_BLOCK + '  T.call_extern("int32", "g", A.data)', "inferred-region", None),
    (IN_BLOCK + "  v = T.axis.spatial(4, i)\n  B[v] = A[v]", "redefined", None),
    ('for i in range(4):\n T.func_attr({"k": 1})\n B[i] = A[i]', "placement", None),
    (IN_BLOCK + "  T.writes(B[v])\n  x = A[v]\n  B[v] = x", "inferred-region", "0.24"),
    (IN_BLOCK + "  C = T.alloc_buffer((8,))\n  C[v] = 0", "inferred-region", None),
    (IN_BLOCK + "  T.reads(A[T.Ramp(0, 1, 4)])\n  B[v] = A[v]", "type", None),
    (IN_BLOCK + "  T.reads(A)\n  B[v] = A[v]", "type", None),
    (IN_BLOCK + "  C = T.match_buffer(A[0:4], (8,))\n  B[v] = C[v]", "rank", None),
    (IN_BLOCK + '  C = T.match_buffer(A[0:8], (8,), "int32")\n  B[v] = C[v]', "type", None),
    (IN_BLOCK + "  w = T.axis(4, 0)\n  B[v] = A[v]", "type", None),
    (IN_BLOCK + "  w = T.axis.foo(4, 0)\n  B[v] = A[v]", "name", None),
    ('C = T.decl_buffer((8,), data=A.data)\nT.func_attr({"k": 1})', "placement", None),
    ("C = T.Buffer((8,), data=A.data)\nC[0] = 1", "version", "0.24"),
    ("T.cuda.foo()", "name", None),
    ("T.cuda.cta_sync(1)", "arguments", None),
    ('B[0] = T.float32(1, "float32")', "arguments", None),
    ('B[0] = T.max(A[0], A[1], dtype="float32")', "arguments", None),
    ("B[0] = T.cast(A[0], T.int32)", "dtype", None),
    ("B[0] = T.Select(A[0] > 0, A[0], 0)", "dtype", None),
    ("B[0] = T.pow(T.int32(A[0]), 2)", "dtype", None),
    ('B[0] = T.reinterpret("int64", A[0])', "type", None),
    ("B[0] = A.data[0]", "version", None),
    ("B[:4] = T.Broadcast(1.0, 4)", "type", None),
    ("if 4 % 2:\n B[0] = 1", "type", None),
    ("for i in range(4):\n i = i + 1", "redefined", None),
    ("A = T.alloc_buffer((8,))", "redefined", None),
    ("x, y = T.thread_id([32])", "arguments", None),
    ('T.func_attr({"target": T.target("lvm")})', "name", None),
    ('T.func_attr({"target": T.target({"kind": "llvm", "cpu": "x"})})', "name", None),
    ('T.func_attr({"target": T.target("llvm -mcpu=x")})', "version", None),
]
ACCEPTED = [
    'B[0] = T.exp(A[0], dtype="float32")',
    'B[0] = T.call_extern("g", A[0], dtype="float32")',
    "B[0] = T.Select(A[0] > 0, A[0], 0.0)",
    "if 4 % 2 == 0:\n B[0] = 1",
    "x = T.meta_var(1)\nx = T.meta_var(1)",
    'C = T.alloc_buffer((8,))\nT.func_attr({"k": 1})',
    'T.func_attr({"target": T.target({"kind": "llvm", "num-cores": 2}, host="c")})',
    'with T.sblock("root"):\n x = A[0]\n B[0] = x',
    IN_BLOCK + "  C = T.match_buffer(A[v : v + 4], (4,))\n  B[v] = C[0]",
    "B[0:4] = A[T.Ramp(0, 1, 4)]",
    IN_BLOCK + "  w: T.let = v + 1\n  B[w] = A[v]",
    IN_BLOCK + "  T.reads(A[v])\n  T.writes(B[0:8])\n  w = v + 1\n  B[w] = A[v]",
    IN_BLOCK + "  if True:\n   T.reads(A[v:v + 2])\n  B[v] = A[v]",
    IN_BLOCK + '  T.call_extern("int32", "g", A.access_ptr("r"))',
    "B[0] = tvm.tirx.indexdiv(4, 2)",
]


def script(body, version="0.27"):
    options = "" if version == "0.24" else "(s_tir=True)"
    header = f"@T.prim_func{options}\ndef f(A: T.Buffer((8,)), B: T.Buffer((8,))):\n"
    return header + indent(body, " ") + "\n"


def errors(body, version):
    found = tvms.check_source(script(body, version), dialect=version, select=["errors"])
    return [each.code for each in found]


@pytest.mark.parametrize(("body", "code", "last"), REFUSED)
def test_it_is_an_error_only_where_it_is_refused(body, code, last):
    assert errors(body, "0.27") == [code]
    assert last is None or errors(body, last) == []


@pytest.mark.parametrize("body", ACCEPTED)
def test_its_near_miss_is_none(body):
    assert errors(body, "0.27") == []


def test_tvm_gives_the_same_verdicts():
    tvm = pytest.importorskip("tvm")

    def loads(body):
        try:
            tvm.script.from_source(script(body))
        except Exception:
            return False
        return True

    assert [body for body, *_ in REFUSED if loads(body)] == []
    assert [body for body in ACCEPTED if not loads(body) and "tvm." not in body] == []


@pytest.mark.parametrize(
    ("old", "new", "codes"),
    [
        ("@T.prim_func", "@T.prim_fnc", ["name"]),
        ("@T.prim_func", "@t.prim_func", ["name"]),
        ("@T.prim_func", "from other import t\n@t.prim_func", []),
        ("s_tir=True", 's_tir="yes"', ["type"]),
        (" B[0] = 1", " B[0] = 1\nfor i in T.serial(4):\n B[i] = 1", ["placement"]),
        (" B[0] = 1", " B[0] = 1\nfor i in range(4):\n print(i)", []),
    ],
)
def test_a_slip_around_a_function(old, new, codes):
    text = "from tvm.script import tirx as T\n" + script("B[0] = 1").replace(old, new)
    assert [each.code for each in tvms.check_source(text, dialect="0.27")] == codes
