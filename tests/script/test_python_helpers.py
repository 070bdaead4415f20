"""Ordinary Python functions on expressions, within a script and outside one."""

import operator
import re
from pathlib import Path

import numpy as np
import pytest
from programs import IMPORTS, assert_reads_as, faults, line_of, run

import tvmscript_lite as tvms
from tvmscript_lite import ir
from tvmscript_lite.script import relax as R
from tvmscript_lite.script import tirx as T

pytestmark = pytest.mark.usefixtures("tvms_cli")  # For its empty folder.

KERNEL = """
@T.prim_func
def f(A: T.Buffer((4,), "float32"), N: T.Buffer((4,), "int32")):
    for i in range(4):
        A[i] = {}
"""


def with_helper(*lines):
    return "\n    ".join(["def helper(A, x, n):", *lines]) + KERNEL.format("helper(A, A[i], N[i])")


@pytest.mark.parametrize(
    "expression",
    [
        "x * 2 + 1 - x / 3",
        "1 / (1 + T.exp(-x))",
        "2 - n // 3 + 7 % n + (n << 1) + (1 >> n) + (~n & 3 | 4 ^ n)",
        "T.if_then_else((x > 0) & (n <= 1), x, T.float32(0))",
        "T.Select(T.EQ(n, 0), x, 1.0)",
        'n.astype("float32") + T.cast(n, x.dtype)',
        "T.cast(n, x.ty.dtype) + T.cast(n, A.ty.dtype)",
        "A[n + 1] * A.shape[0]",
        "T.max(x, T.min_value(A.dtype))",
        'T.call_extern("float32", "g", A.data, x)',
    ],
)
def test_an_expression_means_in_a_helper_what_it_means_in_a_script(expression):
    inline = re.sub(r"\b[xn]\b", lambda m: "A[i]" if m[0] == "x" else "N[i]", expression)
    assert_reads_as(run(with_helper(f"return {expression}")).f, KERNEL.format(inline))


def test_a_helper_from_another_file_computes_what_numpy_does(monkeypatch):
    Path("activations.py").write_text(
        IMPORTS + "import functools, numpy as np\n"
        "def polynomial(x, *, terms):\n"
        "    return functools.reduce(lambda a, c: a * x + c, np.array(terms, 'float32'))\n"
        "class Scale:\n"
        "    def __call__(self, x):\n"
        "        return sum(x * k for k in range(3)) if x.dtype == 'float32' else x\n"
    )
    monkeypatch.syspath_prepend(Path.cwd())
    call = "activations.polynomial(A[i], terms=[1, 2, 3]) + activations.Scale()(A[i])"
    f = run("import activations" + KERNEL.format(call)).f
    x = np.arange(4, dtype="float32")
    tvms.interpret(f)(got := x.copy(), np.zeros(4, "int32"))
    np.testing.assert_allclose(got, np.polyval([1, 2, 3], x) + 3 * x)


def test_a_helper_gives_several_values():
    text = KERNEL.replace("A[i] = {}", "q, r = T.meta_var({})\n        N[q] = r")
    made = run("def split(i):\n    return i // 2, i % 2" + text.format("split(i)")).f
    assert_reads_as(made, text.format("(i // 2, i % 2)"))


def test_a_helper_on_tensors():
    text = '\n@R.function\ndef f(x: R.Tensor((4,), "float32")):\n    y = {}\n    return y\n'
    body = "R.reshape(x * x + x, (x.struct_info.shape[0] // 2, 2)).astype(x.ty.dtype)"
    made = run(f"def layer(x):\n    return {body}" + text.format("layer(x)")).f
    assert_reads_as(made, text.format(body))


def test_expressions_outside_a_script():
    x = T.float32()
    value = T.exp(x) * 2 + T.float32(1)
    assert type(value) is ir.Binary and value.dtype is ir.FLOAT32
    assert set(ir.free_symbols(value)) == {x}
    assert int(T.int64(3) * 4 - 2) == 10 and float(np.float32(2) * T.float32(1.5)) == 3
    assert R.Tensor((4,), "float32").dtype is ir.FLOAT32


def test_an_expression_made_outside_is_a_host_value():
    made = run("scale = T.sqrt(T.float32(2)) / 2" + KERNEL.format("A[i] * scale")).f
    assert_reads_as(made, KERNEL.format("A[i] * (T.sqrt(T.float32(2)) / 2)"))


def test_equality_is_identity():
    a, b = T.float32(1), T.float32(1)
    assert (a == a, a == b, a != b, a == 1.0, len({a, b})) == (True, False, True, False, 2)
    made = run(with_helper("assert x == x and n != None", "return x")).f
    assert_reads_as(made, KERNEL.format("A[i]"))
    assert ir.Expr.__eq__ is ir.DType.__eq__ is object.__eq__


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("return x if x > 0 else 0.0", "Python cannot branch"),
        ("return max(x, 0.0)", "Python cannot branch"),
        ("return T.Select(0 < n < 3, x, 0.0)", "Python cannot branch"),
        ("return T.if_then_else(n == 0, x, 0.0)", "the same object"),
        ("return x * (n != 0)", "the same object"),
        ("return n == 0", "the same object"),
        ("return x if A.shape[0] == 4 else 0.0", "the same object"),
        ("return x * {4: 2}.get(A.shape[0], 1)", "the same object"),
        ("return x if A.shape[0] in {4, 8} else 0.0", "the same object"),
        ("A[0] = x", "cannot store"),
        ("return x + 'a'", "TypeError"),
        ("return 1 // 0", "`helper` raised ZeroDivisionError"),
        ("return T.exq(x)", "exq"),
    ],
)
def test_a_helpers_fault_names_the_call_and_the_line(line, message):
    found = faults(with_helper(line))
    assert message in found[0].message
    assert {line_of(each) for each in found} == {line, "A[i] = helper(A, A[i], N[i])"}


def test_a_branch_on_identity_is_warned_of():
    with pytest.warns(tvms.ScriptWarning, match="the same object"):
        made = run(with_helper("return 0.0 if n == 0 else x")).f
    assert_reads_as(made, KERNEL.format("A[i]"))


def test_a_helpers_exception_is_the_cause():
    with pytest.raises(tvms.ScriptError) as caught:
        run(with_helper("raise KeyError('k')"))
    assert type(caught.value.__cause__) is KeyError


def test_a_statement_that_a_helper_drops_is_an_error():
    fault, note = faults(with_helper('T.tvm_storage_sync("shared")', "return x"))
    assert "does not return it" in fault.message
    assert line_of(note) == 'T.tvm_storage_sync("shared")'


@pytest.mark.parametrize(
    "act", [lambda: T.evaluate(0), lambda: T.sblock("b"), lambda: T.serial(4), lambda: T.reads()]
)
def test_a_statement_needs_a_script(act):
    with pytest.raises(tvms.ScriptError) as caught:
        act()
    assert caught.value.diagnostics[0].span.source.name == __file__


def test_python_cannot_branch_outside_a_script_either():
    with pytest.raises(tvms.ScriptError, match="Python cannot branch"):
        bool(T.int32() < 3)
    with pytest.raises(TypeError):
        operator.add(T.int32(), "a")


@pytest.mark.parametrize("result", ["max(x, y)", "x if x > y else y", "(x > y) and (y > x)"])
def test_python_cannot_branch_on_a_tensor(result):
    fault, *_ = faults(f"""
        def helper(x, y):
            return {result}
        @R.function
        def f(x: R.Tensor((4,), "float32"), y: R.Tensor((4,), "float32")):
            return helper(x, y)
        """)
    assert "Python cannot branch" in fault.message
