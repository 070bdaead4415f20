"""Scripts that take their sizes and dtypes from the function around them."""

import json
from pathlib import Path
from textwrap import indent

import pytest

import tvmscript_lite as tvms
from tvmscript_lite.check import check_file
from tvmscript_lite.frontend.scripts import ScriptFile
from tvmscript_lite.source import Source

IMPORTS = "from tvm.script import tirx as T\nfrom elsewhere import helper\n"
SAME = "A: T.Buffer((n,), dtype), B: T.Buffer((n,), dtype)"
TWO = "A: T.Buffer((m,), dtype), B: T.Buffer((n,), dtype)"


def factory(body, params=SAME, host="pass", takes="n, m, k, dtype, flag", after=""):
    kernel = f"@T.prim_func(s_tir=True)\ndef f({params}):\n{indent(body, '    ')}"
    return (
        f"{IMPORTS}def make({takes}):\n{indent(host, '    ')}\n{indent(kernel, '    ')}\n{after}\n"
    )


def report(text, **values):
    return check_file(ScriptFile(Source(text), values=values))


def loop(statement, extent="n"):
    return f"for i in range({extent}):\n{indent(statement, '    ')}"


def block(*lines):
    return loop("with T.sblock('b'):\n" + indent("\n".join(["v = T.axis.S(n, i)", *lines]), "    "))


# The line with the mistake ends in `#!`.
WRONG = {
    "shift": (factory(loop("B[i] = A[i + 1] #!")), "n = 64, dtype = 'float32'"),
    "lanes": (factory(loop("B[i] = A[i] #!"), "A: T.Buffer((n, n)), B: T.Buffer((n,))"), "n = 64"),
    "derived": (factory(loop("B[i] = 0 #!", "twice"), host="twice = 2 * n"), "n = 64"),
    "opaque size": (factory(loop("B[i - 1] = 0 #!", "w"), host="w = helper(n)"), "w = 64"),
    "then": (factory("if flag:\n    B[n] = 0 #!\nelse:\n    B[0] = 0"), "flag = True"),
    "else": (factory("if flag:\n    B[0] = 0\nelse:\n    B[n] = 0 #!"), "flag = False"),
    "against the default": (factory("if flag:\n    B[n] = 0 #!", takes="n, dtype, flag=False"), "flag = True"),
    "elif": (factory("if k == 'a':\n    B[0] = 0\nelif k == 'b':\n    B[n] = 0 #!"), "k = 'b'"),
    "nested": (factory("if not flag:\n    if k == 3:\n        B[n] = 0 #!"), "k = 3"),
    "remainder": (factory("if n % 4 != 0:\n    B[n] = 0 #!"), "n = 2"),
    "expression": (factory("B[0] = A[0] if flag else A[n] #!"), "flag = False"),
    "call": (factory(loop("A[i] = 0 #!"), "A: T.Buffer((16,))", takes="n", after="make(32)"), "n = 32"),
    "default": (factory("A[20] = 0 #!", takes="dtype, n=16"), "n = 16"),
    "host loop": (IMPORTS + "for n in (3, 5):\n @T.prim_func\n def f(A: T.Buffer((n,))):\n  A[5] = 0 #!\n", "n = 3"),
    "assertion": (factory(loop("A[i] = 0 #!"), "A: T.Buffer((16,))", "assert n in (20, 24)"), "n = 20"),
    "integer dtype": (factory(loop("B[i + 1] = A[i] >> 1 #!")), "dtype = 'int32'"),
    "shape": (factory("A[0, 0, k[2]] = 0 #!", "A: T.Buffer(k)"), "k = (64, 64, 64)"),
    "attributes": (factory("A[a, 0] = 0 #!", "A: T.Buffer((a, b), k.dtype)", "a, b = k.shape"), "k.shape"),
    "empty at times": (factory(loop("B[-1] = 0 #!", "n // m")), "m = 64"),
    "guard on a size": (factory("for i in range(4):\n    if c < s:\n        A[-1] = 0 #!", "A: T.Buffer(('s',), dtype), c: T.int32"), "dtype"),
    "huge at times": (factory(loop("A[i, n, 0] = 0 #!"), "A: T.Buffer((n, n, n))"), "n = 64"),
}  # fmt: skip


@pytest.mark.parametrize("name", WRONG)
def test_a_mistake_under_all_values_is_reported_with_them(name):
    text, values = WRONG[name]
    (finding,) = tvms.check_source(text)
    assert text.splitlines()[finding.span.line - 1].endswith("#!")
    assert values in finding.message.partition("(with ")[2]


# Each is right for some values that a caller may well pass.
RIGHT = {
    "equal sizes": factory(loop("B[i] = A[i]"), TWO),
    "one more": factory(loop("B[i] = A[i + 1]"), TWO),
    "product": factory("for i, j in T.grid(n, k):\n    B[i] = A[i * k + j]", TWO),
    "small": factory(loop("A[i] = 0"), "A: T.Buffer((4,))"),
    "large": factory(loop("A[i] = 0", 4096)),
    "threads": factory("for t in T.thread_binding(n * m, thread='threadIdx.x'):\n    T.evaluate(t)"),
    "integers": factory(loop("B[i] = A[i] % 2")),
    "lanes": factory("A[0:n] = B[0:4]", "A: T.Buffer((256,)), B: T.Buffer((4,))"),
    "truth": factory("A[0] = k", "A: T.Buffer((1,), 'bool')"),
    "vector dtype": factory("A[0] = T.Cast('int8x2', T.Cast(dtype, A[0]))", "A: T.Buffer((1,), 'int8x2')", "wide = 'x' in dtype"),
    "rank": factory("A[0, 0, 0] = 0", "A: T.Buffer(shape)", takes="shape"),
    "half a call": factory(loop("B[i] = A[i]"), TWO, takes="n, m, dtype", after="make(99, helper(), 'int8')"),
    "paired calls": factory(loop("B[i] = A[i]"), TWO, takes="n, m, dtype", after="make(2, 2, 'int8')\nmake(9, 9, 'int8')"),
    "rebound": factory(loop("A[i] = 0", "2 * m"), host="m = n\nn = n * 2", takes="n, dtype"),
    "none": factory(loop("A[i] = 0", "k"), host="if k is None:\n    k = n", takes="n, dtype, k=None"),
}  # fmt: skip


@pytest.mark.parametrize("name", RIGHT)
def test_what_some_values_avoid_is_not_reported(name):
    found = report(RIGHT[name])
    assert (found.findings, found.coverage) == ([], (1, 0, 0))


def called(after, host="pass", takes="n, k"):
    return factory("A[k] = A[0] & 1", "A: T.Buffer((n,), 'int32')", host, takes, after)


@pytest.mark.parametrize(
    ("text", "code", "values"),
    [
        (called("make(8, 0); make(8, 8)"), "out-of-bounds", "n = 8, k = 8"),
        (called("make(k=8, n=8); make(8, 0)", "assert helper(n)"), "out-of-bounds", "n = 8, k = 8"),
        (called("make(9); make(4, 0, 0)", takes="n, *r, k=4"), "out-of-bounds", "n = 4, k = 4"),
        (called("".join(f"make(20, {k})\n" for k in range(21))), "out-of-bounds", "n = 20, k = 20"),
        (
            factory(
                "B[0] = A[0] & 1", takes="n, dtype", after="make(4, 'int8'); make(4, 'float32')"
            ),
            "dtype",
            "n = 4, dtype = 'float32'",
        ),
    ],
)
def test_a_mistake_that_one_call_triggers_is_reported_with_its_values(text, code, values):
    (finding,) = tvms.check_source(text)
    assert finding.code == code and finding.message.endswith(f"(with {values})")


@pytest.mark.parametrize(
    "text",
    [
        called("make(8, 0); make(8, 8)", "if k >= n:\n    return None"),
        called("make(8, 0); make(8, 8)", "if helper(k):\n    return None"),
        called("make(8, 0, False); make(8, 8, True)", "if skip:\n    return", "n, k, skip=False"),
        called("make(8, 0); make(8, 8)", "k = k % n"),
        called("make(8, 0, 0); make(8, 8, 1)", "less = less + 0\nk = j - less", "n, j, less=0"),
        called("make(8, 0)\ndef outer(size=2):\n    make(size, 4)"),
        called("make(8, 0)\ndef make(a, b):\n    pass\nmake(8, 8)"),
    ],
)
def test_a_call_that_may_not_trigger_it_is_not_enough(text):
    assert report(text).findings == []


def test_a_call_does_not_count_against_a_given_value():
    assert report(called("make(8, 7); make(4, 0)"), n=4).findings == []


UNREAD = {
    "index": factory(block("j = T.meta_var(k(v))", "B[j] += A[v]")),
    "region": factory(block("T.reads(A[k(v)])", "B[v] = A[v]")),
    "regions": factory(block("T.reads(A[v], *helper(B))", "B[v] += A[v]")),
    "objects": factory("B[0] = A[0]\nT.evaluate(T.call_extern('int32', 'f', *[x.a for x in k]))"),
    "initializer": factory("t = T.alloc_buffer((1,), dtype)\nk(t)\nB[0] = t[0]"),
    "no other side": factory("B[0] = 0\nif n * n == 12321:\n    B[n] = 0"),
}


@pytest.mark.parametrize("name", UNREAD)
def test_nothing_follows_from_an_unread_part(name):
    found = report(UNREAD[name])
    assert (found.findings, found.coverage) == ([], (0, 1, 0))
    assert found.unknowns


def test_a_given_value_is_not_varied():
    (finding,) = report(RIGHT["large"], n=8).findings
    assert "its size is 8 (with dtype = 'float32')" in finding.message


def test_a_block_gets_one_finding_and_an_empty_list_none():
    params = SAME + ", C: T.Buffer((n,), dtype), D: T.Buffer((n,), dtype)"
    (finding,) = tvms.check_source(factory(block("T.reads(A[v])", "B[v] = C[v] + D[v]"), params))
    assert finding.code == "missing-region"
    assert "`C`" in finding.message
    assert "`D`" in finding.message
    empty = factory(block("T.reads()", "T.writes()", "B[v] = C[v] + D[v]"), params)
    assert tvms.check_source(empty) == tvms.check_source(empty, select=["mistakes"]) == []
    assert [each.code for each in tvms.check_source(empty, select=["all"])] == ["empty-region"]


MODULE = """
@I.ir_module
class M:
    @T.prim_func
    def good(A: T.Buffer((4,))):
        A[0] = 0

    @T.prim_func
    def partly(A: T.Buffer((4,))):
        A[0] = 0
        A[1] = helper(A)

    @R.function
    def main(x: R.Tensor((4,))):
        return x
"""


def test_the_summary_counts_functions_and_strict_fails_on_gaps(tvms_cli):
    Path("m.py").write_text(IMPORTS + MODULE)
    Path("k.py").write_text(RIGHT["equal sizes"])
    status, out, err = tvms_cli("check", "m.py", "--json")
    assert (status, json.loads(out)) == (0, [])
    assert err.endswith("; 2 functions checked whole, 1 in part, 0 not at all\n")
    assert tvms_cli("check", "m.py", "--strict")[0] == 1
    assert tvms_cli("check", "k.py", "--strict")[0] == 0


@pytest.mark.parametrize("command", [["print"], ["specialize"], ["run", "--interpret"]])
def test_commands_name_their_defaults_and_all_that_is_missing(tvms_cli, command):
    host, takes = "half = m // 2", "m, dtype, unused, n=8, spare=1"
    Path("k.py").write_text(factory(loop("B[i] = A[i]", "half"), TWO, host, takes))
    status, _, err = tvms_cli(*command, "k.py")
    assert status == 2
    assert "pass `-D m=VALUE -D dtype=VALUE`" in err
    given = [*command, "k.py", "-D", "m=4", "-D", "dtype=int32"]
    status, _, err = tvms_cli(*given)
    assert status == 0
    assert "note: assumed the default n = 8;" in err
    assert "assumed" not in tvms_cli(*given, "-D", "n=8")[2]


def test_a_path_selects_among_scripts_of_one_name(tvms_cli):
    first, second = [factory(f"A[0] = {n}", "A: T.Buffer((1,), 'int32')") for n in (11, 22)]
    Path("k.py").write_text(first + "class C:\n" + indent(second.removeprefix(IMPORTS), "    "))
    assert "A[0] = 22" in tvms_cli("print", "k.py", "--func", "C.make.f")[1]
    assert "A[0] = 22" not in tvms_cli("print", "k.py", "--func", "make.f")[1]
    assert "several scripts: make.f, C.make.f" in tvms_cli("specialize", "k.py")[2]


@pytest.mark.parametrize(
    ("text", "note", "counts"),
    [
        (factory("B[0] = helper(A)"), "not checked at all", "0 in part, 1 not at all"),
        (factory("B[0] = 0\nB[1] = helper(A)"), "checked in part", "1 in part, 0 not at all"),
        (
            IMPORTS + MODULE.replace("return x", "return R.fork.op(x)"),
            "checked in part",
            "2 in part",
        ),
    ],
)
def test_the_note_agrees_with_the_summary(tvms_cli, text, note, counts):
    Path("k.py").write_text(text)
    err = tvms_cli("check", "k.py")[2]
    assert f"note: {note}, since" in err and counts in err


def test_a_given_value_is_the_one_that_the_script_sees(tvms_cli):
    Path("k.py").write_text(factory("A[0] = n", "A: T.Buffer((1,), 'int32')", "n = n * 3", "n"))
    assert "the value that the script sees" in tvms_cli("print", "k.py")[2]
    assert "A[0] = 2\n" in tvms_cli("print", "k.py", "-D", "n=2")[1]


@pytest.mark.parametrize(
    ("host", "expected"),
    [
        ("pass", ["out-of-bounds"]),
        ("if n > 4:\n    if k > 4: return None", []),
        ("if k == 0:\n    pass\nelif k == 1:\n    pass\nelse:\n    return None", []),
        ("if n > 4:\n    if k > 9: return None", ["out-of-bounds"]),
    ],
)
def test_a_call_that_leaves_early_shows_nothing(host, expected):
    calls = "make(8, 8, 'int8')\nmake(8, 0, 'int8')"
    text = factory("B[k] = A[0]", host=host, takes="n, k, dtype", after=calls)
    assert [each.code for each in report(text).findings] == expected


def test_an_object_known_by_its_attributes_is_not_blamed_for_other_uses():
    found = report(factory("A[0] = w[0]", "A: T.Buffer(w.shape, 'float32')", takes="w"))
    assert not found.findings and not found.coverage.is_complete


def test_a_member_that_a_factory_makes_leaves_its_siblings_checked():
    module = """from tvm.script import ir as I
@I.ir_module
class Module:
    gate = make(4, "int8")
    @T.prim_func(s_tir=True)
    def g(A: T.Buffer((4,), "int8")):
        Module.gate(A.data, A.data)
        A[9] = 0
"""
    found = report(factory("B[0] = A[0]", takes="n, dtype", after=module))
    assert [each.code for each in found.findings] == ["out-of-bounds"]
    assert found.unknowns[0].span.text == 'gate = make(4, "int8")'


def test_a_macro_that_is_never_called_counts_as_not_checked():
    macro = IMPORTS + "@T.inline\ndef clear(A):\n    A[0] = 0\n"
    assert report(macro).coverage == (0, 0, 1)
    caller = "@T.prim_func\ndef f(A: T.Buffer((1,), 'int32')):\n    clear(A)\n"
    assert report(macro + caller).coverage == (1, 0, 0)


def test_a_constant_from_a_broken_file_is_blamed_on_that_file(tvms_cli):
    Path("sizes.py").write_text("N = (\n")
    Path("k.py").write_text(
        "from .sizes import N\n" + factory(loop("A[0] = 0", "N"), takes="n, dtype")
    )
    assert "`.sizes.N` is unknown: its file is unreadable" in tvms_cli("check", "k.py")[2]
