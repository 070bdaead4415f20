"""Migrating Relax. Where TVM is installed, it loads and runs what is written for it."""

import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tvmscript_lite as tvms
from tvmscript_lite.frontend.scripts import ScriptFile
from tvmscript_lite.migrate.migrator import migrate_file
from tvmscript_lite.source import Source

IMPORTS = "from tvm.script import ir as I, relax as R, tirx as T\n"
X = 'x: R.Tensor(("n", 4), "float32")'


def function(body, params=X, options=""):
    lines = "".join(f"    {line}\n" for line in body.split("\n"))
    return f"{IMPORTS}@R.function{options}\ndef f({params}):\n{lines}"


def bound(value):
    return function(f"y = {value}  # kept\nreturn y")


def migration(text, old, new):
    return migrate_file(ScriptFile(Source(text), old), new, explain=True)


def verified(text, old, new):
    result = migration(text, old, new)
    assert (dict(result.tally), result.notes, result.errors) == ({"verified": 1}, [], ())
    return result.text


def kernel_module(params, call):
    return f"""{IMPORTS}@I.ir_module
class M:
    @T.prim_func(private=True, s_tir=True)
    def shift(
{params}
    ):
        for i in range(4):
            B[i] = A[i] + T.Cast("float32", k)

    @R.function
    def main(x: R.Tensor((4,), "float32"), other: R.Tensor(("n",), "float32")):
        n = T.int64()
        y = R.call_tir(M.shift, {call})
        return y
"""


A, B = [f'        {name}: T.Buffer((4,), "float32"),  # {name}' for name in "AB"]
K = "        k: T.int64,  # the shift"
OUT = 'R.Tensor((4,), "float32")'
TRAILING = kernel_module(f"{A}\n{B}\n{K}", f"(x,), out_sinfo={OUT}, tir_vars=R.shape([n * 2])")
AMONG = kernel_module(f"{A}\n{K}\n{B}", f"(x, n * 2), out_ty={OUT}")

# The same function for 0.25 and for 0.27.
BOTH_WAYS = [
    (TRAILING, AMONG),
    (
        bound('R.call_pure_packed("g", x, sinfo_args=[R.Object, x.struct_info])'),
        bound('R.call_pure_packed("g", x, ty_args=[R.Any, x.ty])'),
    ),
    (bound("R.match_cast(x, struct_info=R.Tensor)"), bound("R.match_cast(x, ty=R.Tensor)")),
    (
        function("n = T.int64()\na, b = n * 2, n + 1\nreturn R.reshape(x, (a, 2))"),
        function(
            "n = T.int64()\na, b = I.meta_var(n * 2), I.meta_var(n + 1)\nreturn R.reshape(x, (a, 2))"
        ),
    ),
]
FORWARDS = [
    *BOTH_WAYS,
    (bound('R.cumsum(x, 0, dtype="void")'), bound("R.cumsum(x, 0, dtype=None)")),
    (bound('R.zeros_like(x, "")'), bound("R.zeros_like(x, None)")),
    (bound("R.memory.view(x, [4], R.tuple())"), bound("R.memory.view(x, [4], None)")),
    (
        bound("R.layout_transform(x, lambda i, j: (j, i), axis_separators=[])"),
        bound("R.layout_transform(x, lambda i, j: (j, i))"),
    ),
    (
        function('return (k, R.zeros((m,), "int8"))', 'k: R.Prim(value="m")'),
        function('return (m, R.zeros((m,), "int8"))', "m: T.int64"),
    ),
    (
        function("s = T.float32()\nreturn R.prim_value(s * 2)", '_: R.Prim(value="s")'),
        function("s = T.float32()\nreturn R.prim_value(s * 2)", "s: T.float32"),
    ),
    (
        function("return k", f'{X}, k: R.Prim(value="n * 4")'),
        function("_ = R.match_cast(R.shape([k]), R.Shape([n * 4]))\nreturn k", f"{X}, k: T.int64"),
    ),
]
BACKWARDS = [
    *BOTH_WAYS,
    (function("return c", 'c: R.Prim("bool")'), function("return c", "c: T.bool")),
    (
        function('k = T.int64()\nreturn R.zeros((k,), "int8")', 'k_1: R.Prim(value="k")'),
        function('return R.zeros((k,), "int8")', "k: T.int64"),
    ),
    (
        function("m = R.prim_value(n + 1)\nreturn (m, R.prim_value(n))"),
        function("m = n + 1\nreturn (m, n)"),
    ),
    (
        function("m = n * 4\nreturn R.reshape(x, (m,))"),
        function("m: T.int64 = n * 4\nreturn R.reshape(x, (m,))"),
    ),
    (
        function("n = T.int64()\nreturn R.reshape(x, (n, 2))", 'x: R.Tensor(("n", 2))'),
        function("return R.reshape(x, (n, 2))", "x: R.Tensor((n, 2))").replace(
            "@R", 'from typing import TypeVar\nn = TypeVar("n")\n@R'
        ),
    ),
    (
        bound("R.one_hot(x, R.prim_value(1), R.prim_value(0), 4)"),
        bound("R.one_hot(x, 1, 0, 4)"),
    ),
]


@pytest.mark.parametrize(("old", "new"), FORWARDS, ids=range(len(FORWARDS)))
def test_forwards(old, new):
    assert verified(old, "0.25", "0.27") == new
    printed = tvms.parse(old, dialect="0.25").script(dialect="0.27")
    tvms.assert_structural_equal(tvms.parse(printed), tvms.parse(new, dialect="0.27"))


@pytest.mark.parametrize(("old", "new"), BACKWARDS, ids=range(len(BACKWARDS)))
def test_backwards(old, new):
    assert verified(new, "0.27", "0.25") == old


def test_a_type_var_that_a_kernel_shares_is_declared_by_each_function():
    text = (
        AMONG.replace("        n = T.int64()\n", "").replace('"n"', "n").replace("((4,)", "((n,)")
    )
    new = verified(text.replace("@I", 'n = TypeVar("n")\n@I'), "0.27", "0.26")
    assert (new.count("TypeVar"), new.count("n = T.int64()")) == (0, 2)


def test_a_changed_default_is_stated():
    image = 'x: R.Tensor((1, 1, 4, 4), "float32")'
    text = function("return R.image.resize2d(x, (8, 8))", image).replace("tirx", "tir")
    assert "(8, 8), cubic_alpha=-0.5)" in verified(text, "0.19", "0.22")
    assert "(8, 8), cubic_alpha=-0.75)" in verified(text, "0.22", "0.19")


def test_keys_targets_and_the_import_of_t():
    text = """from tvm.script import ir as I, relax as R, tir as T
@I.ir_module
class M:
    I.module_global_infos({"vdevice": [I.vdevice("cuda -arch=sm_80")]})
    @R.function
    def f(x: R.Tensor(("n",), "int8")):
        R.func_attr({"tir.bound": T.int64(8)})
        return x
"""
    new = verified(text, "0.19", "0.27")
    assert "tirx as T" in new
    assert '"tirx.bound"' in new
    assert 'I.vdevice({"kind": "cuda", "arch": "sm_80"})' in new


@pytest.mark.parametrize(
    ("text", "old", "new", "line", "words"),
    [
        (bound("R.atan2(x, x)"), "0.27", "0.23", 4, "`R.atan2`"),
        (bound('R.take(x, x, mode="clip")'), "0.27", "0.21", 4, "`mode`"),
        (
            function("return x", 'x: R.Shape(["n * 2"]), k: R.Prim(value="n")'),
            "0.25",
            "0.27",
            3,
            "Prim",
        ),
        (TRAILING.replace("return y", "return (y, M.shift)"), "0.25", "0.27", 16, "several ways"),
    ],
    ids=range(4),
)
def test_what_cannot_be_said_is_left_with_its_line(text, old, new, line, words):
    (problem,) = migration(text, old, new).errors
    assert words in problem.message
    assert problem.span.line == line


def test_a_call_whose_result_depends_on_a_scalar_is_left():
    inner = (
        'def f(k: R.Prim(value="m")) -> R.Shape(["m"]):\n    m = T.int64()\n    return R.shape([m])'
    )
    text = function(f"@R.function\n{inner}\nreturn f(R.prim_value(3))")
    (problem,) = migration(text, "0.25", "0.27").errors
    assert "the scalar parameter `m` as a size" in problem.message


@pytest.mark.parametrize("form", ["[1, 1], pad_value={}", "[1, 1], {}"])
def test_the_value_of_a_padding_becomes_a_number(form):
    old = bound(f"R.nn.pad(x, {form.format('R.const(2.0)')})")
    assert migration(old, "0.19", "0.27").text == bound("R.nn.pad(x, [1, 1], pad_value=2.0)")


def test_a_module_with_an_unread_member_is_edited_but_not_verified():
    result = migration(TRAILING.replace("return y", "return R.emit_te(g, y)"), "0.25", "0.27")
    assert result.text == AMONG.replace("return y", "return R.emit_te(g, y)")
    assert dict(result.tally) == {"verified in part": 1}
    assert "`main` could not be read" in result.notes[0].message


def test_an_unknown_name_in_a_shape_is_not_taken_for_a_size():
    text = function("return x", "x: R.Tensor((batch, 4)), o: R.Object")
    assert migration(text, "0.25", "0.27").text == text.replace("Object", "Any")


EARLY = """from tvm.script import ir as I, relax as R, tir as T
@I.ir_module
class M:
    @T.prim_func
    def clear(Y: T.Buffer[(2,), "int8"]):
        Y[0] = T.int8(0)

    @R.function
    def main(x: Tensor((n, 2), "int8"), u: Tensor(_, "int8", ndim=1)):
        with relax.dataflow():
            a = R.call_tir(clear, (), (2,), dtype="int8")
            b = R.call_tir("outside", (a,), (n,), dtype="int8")
            c = R.match_shape(u, (k,))
            d = R.call_packed("inside", c, type_args=Object)
            e = relax.add(x, a)
            relax.output(e)
        return log(e)

    @R.function
    def log(x: Tensor) -> Object:
        return R.call_packed("log", x, type_args=Object)
"""


def test_the_forms_of_2022():
    new = verified(EARLY, None, "0.27")
    assert new[new.index("    @R.function") :] == (
        """    @R.function(pure=False)
    def main(x: R.Tensor(("n", 2), "int8"), u: R.Tensor(None, "int8", ndim=1)):
        n = T.int64()
        k = T.int64()
        with R.dataflow():
            a = R.call_tir(M.clear, (), out_ty=R.Tensor((2,), "int8"))
            b = R.call_dps_packed("outside", (a,), out_ty=R.Tensor((n,), "int8"))
            c = R.match_cast(u, R.Tensor((k,), "int8"))
            d = R.call_pure_packed("inside", c, ty_args=R.Any)
            e = R.add(x, a)
            R.output(e)
        return M.log(e)

    @R.function(pure=False)
    def log(x: R.Tensor) -> R.Any:
        return R.call_packed("log", x, ty_args=R.Any)
"""
    )


def test_tvm_loads_the_results_and_runs_a_moved_kernel(tmp_path):
    tvm = pytest.importorskip("tvm")
    if not tvm.__version__.startswith("0.27"):
        pytest.skip("the texts are for TVM 0.27")
    texts = [*[new for _, new in FORWARDS], verified(EARLY, None, "0.27"), AMONG]
    for number, text in enumerate(texts):
        (path := tmp_path / f"script{number}.py").write_text(text)
        names = runpy.run_path(str(path))
    machine = tvm.relax.VirtualMachine(tvm.compile(names["M"], target="llvm"), tvm.cpu())
    x, other = np.arange(4, dtype="float32"), np.zeros(3, "float32")
    result = machine["main"](tvm.runtime.tensor(x), tvm.runtime.tensor(other))
    np.testing.assert_array_equal(result.numpy(), x + 6)


def test_a_file_without_relax_loads_none_of_it():
    code = """import sys, tvmscript_lite as tvms
text = "@T.prim_func\\ndef f(A: T.Buffer([1])):\\n    with T.block('b'):\\n        A[0] = 1\\n"
tvms.migrate_source(text, to="0.27"), tvms.format_source(text, canonical=True)
print([name for name in sys.modules if "relax" in name])"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


@pytest.mark.filterwarnings("ignore::tvmscript_lite.ScriptWarning")
def test_what_was_not_read_is_not_called_current(tvms_cli):
    Path("m.py").write_text(
        "from tvm.script import ir as I, relax as R\n"
        "@I.ir_module\nclass M:\n    @R.function\n    def f(x: R.Tensor):\n"
        "        return x.dtype.bits\n"
    )
    status, _, err = tvms_cli("migrate", "--tvm", "0.19", "--to", "0.27", "--strict", "m.py")
    assert status == 1 and "0 left, 1 unchanged but not read whole" in err
