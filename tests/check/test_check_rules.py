"""Each rule on what it must report, and on the correct kernels that look most like that."""

import re
from pathlib import Path
from textwrap import dedent, indent

import pytest
from relax_scripts import model

import tvmscript_lite as tvms
from tvmscript_lite.check.codes import CODES

ROOT = Path(__file__).parents[2]
FIXED = 'A: T.Buffer((8,), "float32"), B: T.Buffer((8,), "float32"), M: T.Buffer((8, 8), "float32")'
INTEGERS = FIXED + ', I: T.Buffer((8,), "int32"), k: T.int32'
SYMBOLIC = 'A: T.Buffer(("n",), "float32"), B: T.Buffer(("m",), "float32")'
RELAX_CODES = ["shape", "annotation", "impure", "kernel-arguments"]
DOCS = (ROOT / "docs" / "check.md").read_text(encoding="utf-8")
EXAMPLES = dict(
    re.findall(r"### `([\w-]+)`\n[^#]*?```text\n(.*?)```", re.sub(r"(`|\.md)#", "", DOCS), re.S)
)


def check(body, params=INTEGERS, **options):
    text = f"@T.prim_func(s_tir=True)\ndef f({params}):\n{indent(dedent(body).strip(), '    ')}\n"
    return tvms.check_source(text, **options)


def found(body, params=INTEGERS, **options):
    """Each finding's line within the body, and its code."""
    return [(each.span.line - 2, each.code) for each in check(body, params, **options)]


def test_every_code_is_documented():
    assert re.findall(r"### `([\w-]+)`", DOCS) == list(CODES)
    assert EXAMPLES.keys() == set(CODES) - {"encoding", "stale"}


@pytest.mark.parametrize("code", RELAX_CODES)
def test_the_documented_relax_example_draws_its_code_alone(code):
    (finding,) = tvms.check_source(model(EXAMPLES[code] + "return y"), select=["all"])
    assert finding.code == code
    assert finding.hint


@pytest.mark.parametrize("code", [code for code in EXAMPLES if code not in RELAX_CODES])
def test_the_documented_example_draws_its_code_alone(code):
    (finding,) = check(
        EXAMPLES[code], SYMBOLIC if "(n" in EXAMPLES[code] else FIXED, select=["all"]
    )
    assert finding.code == code
    assert finding.hint


@pytest.mark.parametrize(
    "path", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.stem
)
def test_the_examples_draw_nothing(path):
    assert tvms.check_source(path.read_text(encoding="utf-8")) == []


def block(loops, *lines):
    return f"for {loops}:\n    with T.sblock('b'):\n" + "".join(f"        {x}\n" for x in lines)


MISTAKES = [
    ("for i in range(8):\n B[i] = A[i - 1]", "index -1 when i = 0"),
    ("for i, j in T.grid(8, 9):\n M[i, j] = 0", "written at index 8 in dimension 1 when j = 8"),
    ("for i in range(8):\n if i < 7:\n  B[i] = A[i + 2]", "index 8 when i = 6"),
    ("for i in range(8):\n if i < 7:\n  pass\n else:\n  B[i] = A[i + 1]", "index 8 when i = 7"),
    ("for i in range(8):\n if A[i] > 0:\n  B[i + 1] = 0", "index 8 when i = 7"),
    ("for i in range(8):\n x = i * 2\n B[i] = A[x]", "index 8 when i = 4"),
    ("for i in range(8):\n x: T.let = i * 2\n B[i] = A[x]", "index 8 when i = 4"),
    ("for i in range(8):\n for j in range(i + 2):\n  B[j] = 0", "when i = 7, j = 8"),
    ("for i in range(1, 9, 3):\n B[i + 1] = 0", "index 8 when i = 7"),
    ("for i in range(7, -2, -1):\n B[i] = 0", "index -1 when i = -1"),
    ("for i in range(1000000):\n B[i // 124999] = 0", "index 8 when i = 999992"),
    ("for i in range(3):\n B[i * 3 : i * 3 + 3] = T.Broadcast(0.0, 3)", "index 8 when i = 2"),
    ("t = T.launch_thread('threadIdx.x', 32)\nB[t] = 0", "index 8 when t = 8"),
    ("for i in range(k):\n B[8] = 0", "at index 8, but its size is 8"),
    ("for i in range(65536):\n B[i * 65536 // 2**30] = 0", "reaches 2147483648 when i = 32768"),
    (block("i in range(8)", "v = T.axis.spatial((1, 9), i)", "B[0] = 0"), "bound to 0 when i = 0"),
    (block("i in range(8)", "v = T.axis.S(8, i)", "T.reads(B[v])", "B[v] = A[v]"), "missing from the `T.reads`"),
    (block("i in range(8)", "v = T.axis.S(8, i)", "T.writes(A[v])", "B[v] = 0"), "missing from the `T.writes`"),
    (block("i in range(8)", "v = T.axis.S(8, i)", "T.reads(M[v, 0:7])", "for j in range(8):", " B[v] = M[v, j]"), "`M[..., 7]` is read when j = 7"),
    (block("i in range(2)", "v = T.axis.S(2, i)", "T.writes(B[v * 4 : v * 4 + 3])", "S = T.match_buffer(B[v * 4 : v * 4 + 4], (4,))", "S[3] = 0"), "`B[3]` is written"),
    (block("i in range(8)", "v = T.axis.S(8, i)", "B[0] += A[v]"), "accumulates over `v`"),
    (block("i in range(8)", "v = T.axis.S(8, i)", "x: T.let = T.max(B[0], A[v])", "B[0] = x"), "accumulates over `v`"),
    ("for i in T.parallel(8):\n B[0] += A[i]", "iterations 0 and 1"),
    ("for i in T.parallel(2):\n for j in range(4):\n  B[i * 3 + j] = 0", "both write `B[3]`"),
    ("for i in T.parallel(7):\n B[i] = 0\n B[i + 1] = 1", "both write `B[1]`"),
    ("for r in T.parallel(8):\n" + indent(block("i in range(8)", "vi, vr = T.axis.remap('SR', [i, r])", "B[vi] += M[vi, vr]"), " "), "both write `B[0]`"),
    ("t = T.alloc_buffer((1,))\nfor i in T.parallel(8):\n t[0] = A[i]\n B[i] = t[0]", "both write `t[0]`"),
    ("for i in T.parallel(1, 8):\n B[i] = B[i - 1] + A[i]", "iteration 2 of the parallel loop over `i` reads `B[1]`, which iteration 1 writes"),
    ("for i in T.parallel(7):\n A[i] = B[i + 1]\n B[i] = 0", "reads `B[1]`, which iteration 1 writes on line 5"),
    ("for i in T.parallel(8):\n for j in range(8):\n  M[i, j] = M[j, i]", "reads `M[0, 1]`"),
    ("for i in T.parallel(2):\n B[i * 3 : i * 3 + 4] = A[0:4]", "both write `B[3]`"),
    ("for i in T.vectorized(8):\n B[0] += A[i]", "iterations 0 and 1 of the vectorized loop"),
    ("for i in T.vectorized(8):\n B[0] += 1.0", "iteration 1 of the vectorized loop over `i` reads `B[0]`"),
    ("for i in T.vectorized(1, 8):\n B[i] = B[i - 1]", "reads `B[1]`, which iteration 1 writes"),
    ("for i in T.vectorized(7):\n B[i] = A[i]\n M[0, i] = B[i + 1]", "iteration 0 of the vectorized loop over `i` reads `B[1]`"),
    ("for r in T.vectorized(8):\n" + indent(block("i in range(8)", "vi, vr = T.axis.remap('SR', [i, r])", "B[vi] += M[vi, vr]"), " "), "both write `B[0]`"),
    ("s = 0\nfor i in range(8):\n s = s + A[i]\nB[0] = s", "`s` is int32"),
    ("s = 0\nfor i in range(8):\n s = T.max(s, A[i])\nB[0] = s", "`s` is int32"),
    ("s = 0\nif A[0] > 0:\n s = A[0]\nB[0] = s", "`s` is int32"),
    ("for i in range(8):\n I[i] *= 0.5", "`I` is int32"),
    (block("i in range(7)", "v = T.axis.S(7, i)", "T.reads(A[I[v]], I[v + 1])", "B[v] = A[I[v + 1]]"), "at another index"),
    (block("i in range(8)", "v = T.axis.S(8, i)", "T.reads(A[v], I[v])", "T.writes(B[v])", "x = I[v]", "B[v] = A[x]"), "at another index"),
    (block("i in range(8)", "v = T.axis.S(8, i)", "T.reads(A[I[v]])", "B[v] = A[v]"), "at another index"),
    (block("i in range(8)", "v = T.axis.S(8, i)", "T.writes(B[v])", "B[I[v]] = A[v]"), "than the one in the `T.writes`"),
    (block("i in range(8)", "v = T.axis.S(8, i)", "T.reads(A[I[0] : I[0] + 2], I[0:8])", "B[v] = A[I[v] + 1]"), "at another index"),
    (block("i in range(8)", "v = T.axis.S(8, i)", "T.reads(A[I[v]], I[v])", "B[v] = A[I[v] + 1]"), "at another index"),
    ("t = T.sblock_alloc_buffer((8,))\nB[0] = t[0]\nt[0] = 1", "`t` is read before"),
    ("t = T.alloc_buffer((8,))\nv = t.view(2, 4)\nB[0] = v[0, 0]", "`v` is read before"),
    ("B[0] *= 0.0", "folded to 0"),
    ("B[0] = 0 * A[0] + 1", "folded to 0"),
    ("T.func_attr({'tirx.noalais': True})", "ignores the attribute `tirx.noalais`"),
    ("t = T.env_thread('threadIdx.x')\nwith T.launch_thread(t, 8):\n B[t] = 0\nB[t] = 1", "`t` is used outside"),
    ("C = T.Buffer((8,))\nB[0] = C[0]", "`C` has no memory"),
]  # fmt: skip


@pytest.mark.parametrize(("body", "words"), MISTAKES)
def test_a_mistake_is_shown(body, words):
    (finding,) = check(body)
    assert words in finding.message


CORRECT = [
    "for i in range(8):\n B[i] = T.if_then_else(i > 0, A[i - 1], 0.0)",
    "for i in range(8):\n B[i] = T.Select(i < 7, A[i + 1], 0.0)",
    "for i in range(8):\n if i < 7 and A[i + 1] > 0:\n  B[i] = 0",
    "for i, j in T.grid(3, 3):\n if i * 3 + j < 8:\n  B[i * 3 + j] = 0",
    "for i in range(16):\n if i >= 8:\n  break\n B[i] = 0",
    "for i in range(16):\n B[i] = 0\n if i == 7:\n  return 0",
    "for i in range(16):\n if i < I[0]:\n  B[i] = 0",
    "for i in range(16):\n if i < k:\n  B[i] = 0",
    "for i in range(16):\n assert i < 8, 'm'\n B[i] = 0",
    "for i in range(16):\n for j in range(8 - i):\n  B[i] = 0",
    "for i in range(k):\n B[i] = A[k - 100] + A[I[i]]",
    "for i in range(0, 9, 3):\n B[i + 1] = 0",
    "for i in range(0):\n B[8] = 0",
    "for i in range(4):\n if i > 5:\n  B[8] = 0",
    "for i in range(4):\n if i * 2 % 2 == 1:\n  B[8] = 0",
    "x = 8\nx = x - 1\nB[x] = 0",
    "for i in range(8):\n B[i] = A[(i - 1) % 8] + A[T.min(i + 1, 7)] + A[i ^ 5]",
    "T.evaluate(T.address_of(A[8]))",
    "for i in range(T.int64(65536)):\n B[i * 65536 // 2**30] = 0",
    block("i, j in T.grid(3, 3)", "v = T.axis.S(8, i * 3 + j)", "T.where(i * 3 + j < 8)", "B[v] = 0"),
    block("i in range(7)", "v = T.axis.S(7, i)", "T.reads(A[v], A[v + 1])", "B[v] = A[v] + A[1 + v]"),
    block("i, r in T.grid(8, 8)", "v, w = T.axis.remap('SR', [i, r])", "T.reads(M[v, w])", "with T.init():", " B[v] = 0", "B[v] += M[v, w]"),
    block("i in range(8)", "v = T.axis.S(8, i)", "B[I[v]] += 1"),
    block("i in range(8)", "v = T.axis.S(8, i)", "A[0] = 0", "for j in range(8):", " A[0] += M[v, j]", "B[v] = A[0]"),
    "for i in T.parallel(2):\n for j in range(4):\n  B[i * 4 + j] = 0",
    "for i in T.parallel(64):\n M[i // 8, i % 8] = 0",
    "for i in T.parallel(8):\n if i == 0:\n  B[0] = 0",
    "for i in T.parallel(8):\n B[I[i]] = 0",
    "for i in T.parallel(8):\n t = T.alloc_buffer((1,))\n t[0] = A[i]\n B[i] = t[0]",
    "t = T.sblock_alloc_buffer((1,))\nfor i in T.parallel(8):\n t[0] = A[i]\n B[i] = t[0]",
    "t = T.alloc_buffer((8,))\nfor i in range(8):\n if i > 0:\n  B[i] = t[i - 1]\n t[i] = A[i]",
    "t = T.alloc_buffer((8,))\nfor i in range(8):\n for j in range(i):\n  B[i] += t[j]\n t[i] = A[i]",
    "t = T.alloc_buffer((8,))\nT.call_extern('void', 'fill', t.data)\nB[0] = t[0]",
    "t = T.alloc_buffer((8,))\nv = t.view(2, 4)\nv[0, 0] = 1\nB[0] = t[0]",
    "I[0] = I[1] * 0\nB[0] = T.float32(2) * 0 + T.Mul(A[0], T.float32(0))",
    "for i in T.parallel(4):\n B[i] = B[i + 4]",
    "for i in T.parallel(1, 4):\n B[i * 2] = B[i * 2 - 1]",
    "for i in T.parallel(7):\n if k > 0:\n  B[i] = 0\n else:\n  A[i] = B[i + 1]",
    "for i in T.parallel(7):\n if M[0, 0] > 0:\n  B[i] = 0\n else:\n  B[i + 1] = 1",
    "for i in T.vectorized(7):\n B[i] = B[i + 1]",
    "for i in T.vectorized(1, 8):\n B[i] = A[i]\n M[0, i] = B[i - 1]",
    "for i in T.vectorized(8):\n A[0] = M[0, 0]\n B[i] = A[0]",
    "for i in T.vectorized(8):\n x = A[i]\n B[i] = x * x",
    "s = 0.0\nfor i in range(8):\n s += A[i]\nB[0] = s",
    "s = 0\nfor i in range(8):\n s += T.Cast('int32', A[i])\n s = T.int32(s + A[i])\nI[0] = s",
    "s = 0\ns += T.floor(A[0]) * 2.0\nI[0] = A[0]\nI[1] = s",
    block("i in range(8)", "v = T.axis.S(8, i)", "T.reads(A[I[v]], I[v])", "x: T.let = I[v + 0]", "B[v] = A[x]"),
    block("i in range(8)", "v = T.axis.S(8, i)", "T.reads(A[0:4], I[v])", "B[v] = A[I[v]]"),
    block("i in range(8)", "v = T.axis.S(8, i)", "T.reads(A[I[v] : I[v] + 2], I[0:8])", "B[v] = A[I[v] + I[0]]"),
    block("i in range(8)", "v = T.axis.S(8, i)", "T.reads(A[v], I[v])", "if I[v] == v:", " B[v] = A[I[v]]"),
    block("i in range(8)", "v = T.axis.S(8, i)", "T.reads(A[v])", "T.writes(B[v])", "x = 0", "x += v", "B[v] = A[x]"),
    "T.evaluate(k == 1)",
    "T.func_attr({'tirx.noalias': True, 'op_pattern': 4})",
]  # fmt: skip


@pytest.mark.parametrize("body", CORRECT)
def test_a_correct_kernel_draws_nothing(body):
    assert check(body) == []


@pytest.mark.parametrize(
    ("loop", "index", "is_reported"),
    [
        ("range(n)", "i + 1", True),
        ("range(n)", "n - i", True),
        ("range(n)", "2 * i", True),
        ("range(n)", "n - 1 - i", False),
        ("range(m)", "i", False),
        ("range(100)", "i", False),
        ("range(n // 4 * 4)", "i", False),
    ],
)
def test_a_symbolic_size_counts_only_if_no_size_helps(loop, index, is_reported):
    assert bool(check(f"for i in {loop}:\n A[{index}] = 0", SYMBOLIC)) == is_reported


TILES = "for i, j in T.grid((n + 31) // 32, 32):\n"


@pytest.mark.parametrize(
    ("body", "is_reported"),
    [
        (TILES + " A[i * 32 + j] = A[i * 32 + j] + 1", True),
        ("for i, j in T.grid((n - 1) // 128 + 1, 128):\n A[i * 128 + j] = 0", True),
        ("for i, j in T.grid(T.ceildiv(n, m), m):\n A[i * m + j] = 0", True),
        ("tiles = n + 3 >> 2\nfor i in range(tiles):\n A[i * 4 : i * 4 + 4] = T.Broadcast(0.0, 4)", True),
        (block("i, j in T.grid((n + 6) // 7, 7)", "v = T.axis.S(n, i * 7 + j)", "A[v] = 0"), True),
        ("assert n >= 32, 'm'\n" + TILES + " A[i * 32 + j] = 0", True),
        (TILES + " if i * 32 + j <= n:\n  A[i * 32 + j] = 0", True),
        (TILES + " if i * 32 + j < n:\n  A[i * 32 + j] = 0", False),
        (TILES + " A[T.min(i * 32 + j, n - 1)] = 0", False),
        (TILES + " B[i * 32 + j] = 0", False),
        ("assert n % 32 == 0, 'm'\n" + TILES + " A[i * 32 + j] = 0", False),
        ("T.assume(n % 32 == 0)\n" + TILES + " A[i * 32 + j] = 0", False),
        ("for i in range((n + 31) // 32):\n for j in range(T.min(32, n - i * 32)):\n  A[i * 32 + j] = 0", False),
        ("for i, j in T.grid(n // 32, 32):\n A[i * 32 + j] = 0", False),
        (block("i, j in T.grid((n + 6) // 7, 7)", "v = T.axis.S(n, i * 7 + j)", "T.where(i * 7 + j < n)", "A[v] = 0"), False),
    ],
)  # fmt: skip
def test_rounding_up_calls_for_a_tail_guard(body, is_reported):
    codes = [each.code for each in check(body, SYMBOLIC)]
    assert codes == (["missing-tail-guard"] if is_reported else [])


def test_all_problems_come_in_one_run_and_none_follows_from_another():
    body = """
        C = T.sblock_alloc_buffer((8,), "flaot32")
        for i in range(8):
            C[i] = A[i] + bais[i] + scael
            B[i] = C[i] + A[i + 1]
        for i in T.serail(8):
            with T.sblock("b"):
                v = T.axis.remap("S", [i])
                M[v] = 0
        for i in range(8):
            with T.sblok("c"):
                v = T.axis.spatial(8, i)
                T.reads(A[v])
                B[v] = T.epx(A[v], 1) +
        for i in range(8)
            B[i] = = 1
        for i in range(8):
            with T.sblock("d"):
                v, w = T.axis.remap("SR", [i])
                with T.init():
                    B[v] = 0
                B[v] += M[v, w]
        B[0] == 1
    """
    assert found(body) == [
        (1, "dtype"),
        (3, "name"),
        (3, "name"),
        (4, "out-of-bounds"),
        (5, "name"),
        (8, "rank"),
        (10, "name"),
        (13, "syntax"),
        (14, "syntax"),
        (15, "syntax"),
        (18, "arguments"),
        (22, "unused-comparison"),
    ]


def test_a_lost_predicate_is_not_taken_for_a_missing_one():
    body = block("i in range(9)", "v = T.axis.S(8, i)", "T.wehre(i < 8)", "B[v] = 0")
    assert found(body) == [(4, "name")]


@pytest.mark.parametrize(
    ("body", "line"),
    [
        ("if k > 0\n B[0] = 0\nelse:\n B[0] = 1", 1),
        ("if k > 0:\n B[0] = 0\nelif k <:\n B[0] = 1\nelse:\n B[0] = 2", 3),
        ("for i in range(8):\n    B[i] = 0\n  B[i] = 1", 3),
        ("x = 1 +\nB[0] = x", 1),
        ("try:\n B[0] = 0\nexcept E:\n pass", 1),
    ],
)
def test_a_syntax_error_costs_one_statement(body, line):
    assert found(body + "\nB[8] = 0") == [(line, "syntax"), (body.count("\n") + 2, "out-of-bounds")]


def test_a_bad_parameter_leaves_the_body_checked():
    findings = found("B[0] = A[0]\nB[9] = 0", 'A: T.Bufer((8,)), B: T.Buffer((8,), "float32")')
    assert findings == [(0, "name"), (2, "out-of-bounds")]


def test_each_function_of_a_module_is_checked():
    member = "    @T.prim_func\n    def {}(A: T.Buffer((2,))):\n        A[{}] = 0\n"
    text = "@I.ir_module\nclass M:\n" + "".join(map(member.format, "fgh", ["1 1", "q", "2"]))
    assert [each.code for each in tvms.check_source(text)] == ["syntax", "name", "out-of-bounds"]


def test_an_unknown_host_value_is_no_finding():
    text = dedent("""
        def make(N, wide):
            @T.prim_func
            def f(A: T.Buffer((N,)), B: T.Buffer((4,))):
                if wide:
                    x = A[0]
                for i in range(N):
                    B[i] = A[i] + x + tpyo
    """)
    assert [each.code for each in tvms.check_source(text)] == ["name"]
    given = tvms.check_source(text.replace(" + tpyo", ""), values={"N": 5, "wide": True})
    assert [each.code for each in given] == ["out-of-bounds"]


@pytest.mark.parametrize(
    ("version", "statement", "hint"),
    [
        ("0.19", 'with T.sblock("b"):\n  A[0] = 0', "`T.block`"),
        ("0.19", "C = T.sblock_alloc_buffer((1,))", "`T.alloc_buffer`"),
        ("0.19", 'T.func_attr({"tirx.noalias": True})', "`tir.noalias`"),
        ("0.19", "for i in range(0, 2, 2):\n  A[i] = 0", "0.23"),
        ("0.24", 'p = T.allocate([1], "int8")', "tvms migrate"),
        ("0.27", 'with T.sblock("b"):\n  A[0] = 0', "s_tir=True"),
    ],
)
def test_what_belongs_to_another_version(version, statement, hint):
    text = f"@T.prim_func\ndef f(A: T.Buffer((2,))):\n {statement}\n"
    (finding,) = tvms.check_source(text, dialect=version)
    assert hint in finding.hint


def test_ignore_comments():
    body = """
        B[8] = 0  # tvms: ignore[out-of-bounds]
        B[8] = A[0] * 0  # tvms: ignore[times-zero, rank]
        B[0] = (A[8] * 0
                + 1)  # noqa  # tvms: ignore
        # tvms: ignore[mistakes]
        for i in range(9):
            B[i] = 0
        T.call_extern("void", "# tvms: ignore", A[8])
    """
    assert found(body) == [(2, "out-of-bounds"), (8, "out-of-bounds")]


@pytest.mark.parametrize(
    ("body", "params", "expected"),
    [
        ("for i in range(8):\n ok = i > 0\n B[i] = T.if_then_else(ok, A[i - 1], 0.0)", FIXED, []),
        ("for i in range(8):\n ok = i >= 0\n if ok:\n  B[i] = A[i - 1]", FIXED, [(4, "out-of-bounds")]),
        ("for i in range(8):\n if i == 0:\n  continue\n B[i] = A[i - 1]", FIXED, []),
        ("for i in range(8):\n if A[i] < 0.0:\n  continue\n B[i] = A[i + 1]", FIXED, [(4, "out-of-bounds")]),
        ("for i in T.parallel(8):\n if i == 0:\n  continue\n B[i] = B[i - 1]", FIXED, [(4, "parallel-read")]),
        ("for i in range(0, n, 5):\n for j in range(5):\n  A[i + j] = 0.0", SYMBOLIC, [(3, "missing-tail-guard")]),
        ("for i in range(0, n, 5):\n for j in range(T.min(5, n - i)):\n  A[i + j] = 0.0", SYMBOLIC, []),
        ("with T.sblock('v'):\n V = T.match_buffer(A[4:12], (8,))\n B[0] = V[7]", FIXED, [(3, "out-of-bounds")]),
    ],
)  # fmt: skip
def test_named_guards_skips_steps_and_matched_buffers(body, params, expected):
    assert found(body, params) == expected
