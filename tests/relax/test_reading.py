"""Reading, printing and comparing Relax."""

import pickle
import subprocess
import sys
from textwrap import dedent, indent

import pytest
from relax_scripts import COPY, TENSORS, function, model

import tvmscript_lite as tvms
from tvmscript_lite import ir
from tvmscript_lite.diagnostics import ScriptWarning
from tvmscript_lite.diff import differences
from tvmscript_lite.ir import relax as rx
from tvmscript_lite.json_form import from_json, to_json

OPEN = 'x: R.Tensor(("n", 4), "float32")'
FLAGGED = TENSORS + ', c: R.Tensor((), "bool")'
DEVICES = 'I.module_global_infos({"vdevice": [I.vdevice("llvm"), I.vdevice("llvm", 1, "far")]})\n'
MESH = 'I.module_global_infos({"mesh": [R.device_mesh((2,), I.Range(0, 2))]})\n'

SCRIPTS = {
    "nested_calls": function("return R.exp(x + x * -x)"),
    "dataflow": function("""
        with R.dataflow():
            a = R.exp(R.abs(x))
            R.output(a)
        with R.dataflow():
            b = R.sum(a, axis=1)
            pair = (b, v)
            R.output(pair)
        first, second = pair
        return (first > second, pair[0])
    """),
    "return_in_block": function("with R.dataflow():\n    a = R.exp(x)\n    return R.abs(a)"),
    "branches": function(
        """
        if c:
            y = R.add(x, x)
        elif R.less(R.sum(v), R.const(1.5)):
            y = x
        else:
            y = R.permute_dims(x)
        return y
        """,
        FLAGGED,
    ),
    "sizes": function(
        """
        n, k = T.int64(), T.int64()
        flat = R.reshape(x, (n * 4,))
        kept = R.match_cast(R.unique(flat), R.Tensor((k,), "float32"))
        return (kept, R.shape([k, n + 1]), R.flatten(x))
        """,
        OPEN + ', w: R.Tensor(("n * 2",), "int8")',
    ),
    "scalars": function("m = p * 2\nq = R.prim_value(3)\nreturn (m, q, 1.5)", "p: T.int64"),
    "constants": function(
        'a = R.const(0.1, "float16")\nb = R.const([[1, 2], [3, 4]])\nc = 3\nreturn (a, b, c)', ""
    ),
    "effects": function(
        """
        R.func_attr({"num_input": 1})
        R.print(x, format="{}")
        y = R.call_packed("f", x, 2, "s", ty_args=R.Tensor(ndim=2))
        return y
        """,
        options="(pure=False, private=True)",
    ),
    "closure": function(
        """
        @R.function
        def again(y: R.Tensor((2,), "float32")) -> R.Tensor((2,), "float32"):
            if c:
                r = again(y + v)
            else:
                r = y
            return r
        return again(v)
        """,
        FLAGGED,
    ),
    "kernel": model('return R.call_tir(cls.copy, v, R.Tensor((2,), "float32"))'),
    "calls": model(
        "return cls.double(x)", before=function("return x + x", OPEN).replace("main", "double")
    ).replace("(2, 3)", "(2, 4)"),
    "devices": model(
        'return R.to_vdevice(x, "llvm:1")', 'x: R.Tensor((2,), "int8", "llvm")', before=DEVICES
    ),
    "mesh": model("return x", 'x: R.DTensor((4,), "int8", "mesh[0]", "S[0]")', before=MESH),
}
each_script = pytest.mark.parametrize("name", SCRIPTS)


def read(text):
    return tvms.parse(text, dialect="0.27")


@each_script
def test_the_printed_form(name, golden):
    assert read(SCRIPTS[name]).script() == golden


@each_script
@pytest.mark.parametrize("version", ["0.19", "0.25", "0.26", "0.27"])
def test_a_script_reads_back_in_its_detected_version(name, version):
    node = read(SCRIPTS[name])
    if name == "scalars" and version < "0.26":
        node = read(function("q = R.prim_value(3)\nreturn (p, q, p * 2)", "p: T.int64"))
    printed = node.script(version)
    again = tvms.parse(printed)
    assert tvms.structural_equal(node, again)
    assert tvms.parse(again.script()).script() == again.script()


def test_the_header_of_an_old_dump_decides_its_version():
    printed = read(function("return x", 'x: R.Tensor(("n",), "float32")')).script("0.19")
    assert "# from tvm.script import tir as T" in printed
    assert tvms.parse(printed).script() == printed


@each_script
def test_json_and_pickles_keep_a_script(name):
    node = read(SCRIPTS[name])
    for copy in from_json(to_json(node)), pickle.loads(pickle.dumps(node)):
        assert copy.script() == node.script()
        assert tvms.structural_hash(copy) == tvms.structural_hash(node)
    assert all(map(repr, ir.walk(node)))
    assert tvms.verify(node) == []


@each_script
def test_tvm_reads_our_print_as_it_reads_the_script(name):
    tvm = pytest.importorskip("tvm")
    original, printed = map(tvm.script.from_source, (SCRIPTS[name], read(SCRIPTS[name]).script()))
    tvm.ir.assert_structural_equal(original, printed)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("a = R.exp(x)\nreturn a", "renamed = R.exp(x)\nreturn renamed"),
        ("a = R.exp(x)\nreturn R.abs(a)", "return R.abs(R.exp(x))"),
        ("return x + x", "return R.add(x, x)"),
        ("return R.sum(x, 1)", "return R.sum(x, axis=[1], keepdims=False)"),
        ("a = R.exp(x)\nreturn a", 'a: R.Tensor((2, 3), "float32") = R.exp(x)\nreturn a'),
        ("return R.reshape(x, (-1,))", "return R.reshape(x, R.shape([6]))"),
    ],
)
def test_spellings_that_are_equal(one, other):
    a, b = read(function(one)), read(function(other))
    assert tvms.structural_equal(a, b)
    assert tvms.structural_hash(a) == tvms.structural_hash(b)
    assert differences(a, b) == []


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("R.exp(a)", "R.abs(a)", "binding `b`, value: `R.exp(a)` became `R.abs(a)`"),
        ("R.exp(a)", "R.exp(v)", "binding `b`, value: `a` became `v`"),
        ("axis=0", "axis=1", "`axis`"),
        ('(2,), "float32"', '(2,), "int8"', "variable `v`, type: `R.Tensor((2,), dtype="),
        ("b = R", "w = R.abs(v)\n    b = R", "added binding `w`"),
        ("r = R.call", "r: R.Tensor = R.call", "variable `r`, type: `R.Any` became `R.Tensor`"),
    ],
)
def test_one_change_is_one_difference(old, new, message):
    text = function('a = R.sum(x, axis=0)\nb = R.exp(a)\nr = R.call_packed("f", b)\nreturn r')
    a, b = read(text), read(text.replace(old, new))
    (difference,) = differences(a, b)
    assert message in difference.message
    assert not tvms.structural_equal(a, b)


def test_a_result_type_counts_only_if_it_says_more_than_the_body():
    plain, weak, strong = [
        read(function("return x", "x: R.Tensor(ndim=1)", returns=each))
        for each in ("", " -> R.Tensor", " -> R.Tensor((4,))")
    ]
    assert tvms.structural_equal(plain, weak)
    assert not tvms.structural_equal(plain, strong)


def test_the_forms_of_2022():
    early = """
        @tvm.script.ir_module
        class Net:
            @T.prim_func
            def copy(A: T.Buffer[(2,), "float32"], B: T.Buffer[(2,), "float32"]):
                for i in range(2):
                    B[i] = A[i]
            @R.function
            def main(x: Tensor((n, 3), "float32"), v: Tensor[(2,), "float32"]):
                with relax.dataflow():
                    a = R.call_tir(copy, (v,), (2,), dtype="float32")
                    b = R.call_tir("env.relu", (a,), (2,), dtype="float32")
                    c = relax.add(a, b)
                    relax.output(c)
                return c
    """
    today = """
        with R.dataflow():
            a = R.call_tir(cls.copy, (v,), out_ty=R.Tensor((2,), "float32"))
            b = R.call_dps_packed("env.relu", (a,), out_ty=R.Tensor((2,), "float32"))
            c = a + b
            R.output(c)
        return c
    """
    expected = read(model(today, TENSORS.replace("(2, 3)", '("n", 3)')))
    tvms.assert_structural_equal(tvms.parse(dedent(early)), expected)


def test_a_size_is_named_before_0_26_and_bound_since():
    text = function("n = T.int64()\nm = n * 4\nreturn R.reshape(x, (m,))", OPEN)
    old, new = [tvms.parse(text, dialect=each).script(each) for each in ("0.25", "0.27")]
    assert "R.shape([n * 4])" in old
    assert "m: T.int64 = n * 4" in new


def test_host_aliases_and_macros():
    host = """
        WIDTH = 4
        Rows = R.Tensor(("n", WIDTH), "float32")
        @R.macro
        def twice(value):
            return value + value
    """
    aliased = read(dedent(host) + function("return twice(R.exp(x))", "x: Rows"))
    tvms.assert_structural_equal(aliased, read(function("e = R.exp(x)\nreturn e + e", OPEN)))


def test_metadata_and_unknown_operators_are_carried():
    node = read(function('y = R.fork.blend(x, metadata["ir.GenericConst"][1], mode=2)\nreturn y'))
    assert '    y = R.fork.blend(x, metadata["ir.GenericConst"][1], mode=2)\n' in node.script()
    assert node.returns is None


@pytest.mark.parametrize(
    ("body", "line", "words"),
    [
        ("return y", 3, "unknown name `y`"),
        ("y = R.matmull(x, x)\nreturn y", 3, "did you mean `matmul`?"),
        ("y = x + 1\nreturn y", 3, "`R.const`"),
        ("y = x == x\nreturn y", 3, "`R.equal`"),
        ("y = R.exp(x)", 2, "must end with `return`"),
        ("return x\nreturn v", 4, "must come last"),
        ("for i in range(2):\n    x = R.exp(x)\nreturn x", 3, "cannot have a loop"),
        ("if c:\n    y = x\nreturn y", 3, "needs an `else`"),
        ("if c:\n    y = x\nelse:\n    z = x\nreturn y", 3, "not `y` and `z`"),
        ("if c:\n    return x\nelse:\n    return x", 4, "a branch cannot return"),
        ("with R.dataflow():\n    y = R.exp(x)\nreturn y", 5, "`R.output(...)`"),
        ("with R.dataflow():\n    y = R.exp(x)\n    R.output(x)\nreturn x", 5, "is not bound in"),
        ("t = (x, v)\nreturn t[2]", 4, "no item 2"),
        ("return R.const([[1], [2, 3]])", 3, "differ in length"),
        ('y: R.Tensor(("n +",)) = x\nreturn y', 3, "in the shape 'n +'"),
    ],
)
def test_bad_input_gets_an_error_at_its_line(body, line, words):
    with pytest.raises(tvms.ScriptError) as caught:
        read(function(body, FLAGGED))
    assert caught.value.diagnostics[0].span.line == line
    assert words in str(caught.value)


@pytest.mark.parametrize("body", ["return R.emit_te(topi.add, x, x)", "import os\nreturn x"])
def test_a_member_that_cannot_be_read_stays_as_text(body):
    with pytest.warns(ScriptWarning, match="`main` is kept as text"):
        module = read(model(body))
    assert isinstance(module["main"], ir.OpaqueFunction)
    assert isinstance(module["copy"], ir.PrimFunc)
    assert indent(body, " " * 8) in module.script()


def test_a_lone_relax_function_yields_to_a_kernel(tmp_path):
    text = function("return x").replace("main", "copy") + COPY + function("return nothing")
    assert isinstance(tvms.parse(text), ir.PrimFunc)
    (path := tmp_path / "both.py").write_text(text)
    with pytest.warns(ScriptWarning, match="`main` is left out"):
        kinds = {name: type(each) for name, each in tvms.load(path).items()}
    assert kinds == {"copy_2": ir.RelaxFunction, "copy": ir.PrimFunc}


def test_relax_that_was_stored_as_text_opens_as_a_function():
    module = read(SCRIPTS["devices"])
    text = dedent(SCRIPTS["devices"][SCRIPTS["devices"].index("    @R.function") :]).strip()
    preamble = ir.OpaqueFunction("", DEVICES.strip(), ())
    members = {"main": ir.OpaqueFunction("main", text, ())}
    stored = ir.IRModule.of(members, "Net", preamble=(preamble,), version="0.27")
    for opened in from_json(to_json(stored)), pickle.loads(pickle.dumps(stored)):
        tvms.assert_structural_equal(opened, module)


def test_rewriting_reaches_the_types_that_equality_passes_over():
    node = read(function("y = R.exp(x)\nreturn y", OPEN))
    fixed = ir.substitute(node, {next(ir.find(node, ir.Var)): ir.IntImm(5, ir.INT64)})
    assert [var.type.shape[0].value for var in ir.find(fixed, rx.Var)] == [5, 5]


def test_a_file_without_relax_does_not_load_it():
    program = f"""
import sys, tvmscript_lite as tvms
text = "@I.ir_module\\nclass M:\\n" + {indent(COPY, "    ")!r}
module = tvms.parse(text)
tvms.structural_hash(module), module.script(), tvms.check_source(text), tvms.format_source(text)
tvms.migrate_source(text, to="0.19")
print([name for name in sys.modules if "relax" in name])
"""
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    assert done.stdout == "[]\n"


@pytest.mark.parametrize(
    ("header", "value", "version"),
    [
        ("", "R.clip(x, T.float32(0), 1)", "0.27"),
        ("", 'R.zeros_like(x, dtype="void")', "0.25"),
        ("", 'R.call_pure_packed("f", x, sinfo_args=R.Object)', "0.25"),
        ("from tvm.script import tir as T\n", "R.exp(x)", "0.19"),
    ],
)
def test_the_version_of_a_lone_function(header, value, version):
    assert tvms.parse(header + function(f"return {value}")).version == version


@pytest.mark.parametrize(("value", "is_equal"), [("R.unique(x)", False), ("R.exp(v)", True)])
def test_an_annotation_counts_where_it_alone_gives_the_shape(value, is_equal):
    a, b = [tvms.parse(function(f"y: R.Tensor(({n},)) = {value}\nreturn v")) for n in (2, 3)]
    assert tvms.structural_equal(a, b) == is_equal
    assert tvms.structural_equal(a, tvms.parse(a.script()))


def test_the_type_that_tvm_prints_on_an_allocation_is_dropped():
    call = 'R.builtin.alloc_tensor(R.shape([2]), R.dtype("int8"), 0{})'
    typed = call.format(', ty_args=(R.Tensor((2,), dtype="int8"),)')
    a, b = [tvms.parse(function(f"return {each}")) for each in (typed, call.format(""))]
    assert a.script() == b.script()
