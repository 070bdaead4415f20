"""What `check` finds in Relax, and what it says that it did not look at."""

from pathlib import Path

import pytest
from relax_scripts import TENSORS, function, model

import tvmscript_lite as tvms

OUT = 'R.Tensor((2,), "float32")'
SCALE = """\
@T.prim_func(s_tir=True)
def copy(a: T.handle, b: T.handle):
    n = T.int64()
    A, B = T.match_buffer(a, (n,), "float32"), T.match_buffer(b, (n * 2,), "float32")
    for i in range(n * 2):
        B[i] = A[i // 2]
"""


def found(text, **options):
    return [(each.span.line, each.code) for each in tvms.check_source(text, **options)]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("y = R.exp(z)\nw = R.add(y, y)\nreturn R.add(x, v)", [(3, "name"), (5, "shape")]),
        ("with R.dataflow():\n    y = R.exp(x)\nreturn y", [(5, "scope")]),
        ("with R.dataflow():\n    y = R.exp(z)\n    R.output(y)\nreturn y", [(4, "name")]),
        ('return R.add(v, R.astype(v, "int8"))', [(3, "dtype")]),
        ("return R.matmul(x, x)", [(3, "shape")]),
        ("y: R.Tensor((3,)) = v\nreturn y", [(3, "annotation")]),
        ('y: R.Tensor(dtype="int8") = R.exp(v)\nreturn y', [(3, "annotation")]),
        ("y = R.match_cast(R.exp(v), R.Tensor(ndim=2))\nreturn y", [(3, "annotation")]),
        ('R.print(v, format="{}")\nreturn v', [(3, "impure")]),
        ("R.exp(v)\nreturn v", [(3, "type")]),
        ("k = T.int64()\nreturn R.shape([k])", [(4, "undefined")]),
        ("k = T.int64()\ny = R.match_cast(v, R.Tensor((k,)))\nreturn R.shape([k])", []),
        ('R.func_attr({"relax.force_pure": True})\nR.print(v, format="{}")\nreturn v', []),
        ("y: R.Tensor = R.exp(v)\nreturn y", []),
        ("k = T.int64()\ny = R.match_cast(x, R.Tensor((k, k)))\nreturn y", [(4, "annotation")]),
        ("if v > v:\n    y = R.exp(v)\nelse:\n    y = v\nreturn y", [(3, "shape")]),
        ('"""What it does."""\nreturn v', [(3, "placement")]),
    ],
)
def test_the_faults_of_a_function(body, expected):
    assert found(function(body)) == expected


def test_a_wrong_result_type_names_both_types():
    (finding,) = tvms.check_source(function("return (v, x)", returns=f" -> R.Tuple({OUT}, {OUT})"))
    assert "item 1" in finding.message
    assert (
        "shape (2, 3), but is annotated as a tensor of float32 with shape (2,)" in finding.message
    )


def test_sizes_that_may_be_equal_are_no_fault():
    params = 'a: R.Tensor(("n",), "int8"), b: R.Tensor(("m",), "int8")'
    assert found(function("return R.add(a, b)", params)) == []


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (f"cls.nothing, (v,), {OUT}", "has no function `nothing`"),
        (f"cls.copy, (v, v), {OUT}", "has 2 parameters, but gets 3"),
        (f"cls.copy, (x,), {OUT}", "`A` of `copy` is a tensor of float32 with shape (2,), but"),
        ('cls.copy, (v,), R.Tensor((2,), "int8")', "`B` of `copy`"),
        (f"cls.main, (v,), {OUT}", "is a Relax function"),
    ],
)
def test_a_call_must_fit_its_kernel(call, words):
    (finding,) = tvms.check_source(model(f"return R.call_tir({call})"))
    assert finding.span.line == 10
    assert words in finding.message


@pytest.mark.parametrize(("size", "count"), [(4, 0), (3, 1)])
def test_a_kernels_sizes_follow_from_its_inputs(size, count):
    body = f'return R.call_tir(cls.copy, (v,), R.Tensor(({size},), "float32"))'
    assert len(found(model(body, before=SCALE))) == count


@pytest.mark.parametrize(
    ("value", "version", "right"),
    [
        (f"R.call_dps_packed('f', (v,), out_sinfo={OUT})", "0.27", "out_ty"),
        (f"R.call_dps_packed('f', (v,), out_ty={OUT})", "0.19", "out_sinfo"),
        ('R.matmul(v, x, out_dtype="void")', "0.27", "None"),
    ],
)
def test_a_spelling_of_another_version_comes_with_its_fix(value, version, right):
    text = function(f"return {value}")
    (finding,) = tvms.check_source(text, dialect=version)
    assert (finding.code, finding.fix.edits[0].text) == ("version", right)
    assert found(text) == []


def test_an_operator_without_a_rule_leaves_a_function_checked_in_part(tvms_cli):
    Path("m.py").write_text(function("return R.fork.blend(x, v)", TENSORS))
    status, _, err = tvms_cli("check", "m.py", "--strict")
    assert status == 1
    assert "`R.fork.blend` is not checked" in err
    assert "0 functions checked whole, 1 in part" in err


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (f"R.call_tir_inplace(cls.copy, (v, v), [1], {OUT})", None),
        (f"R.call_tir_inplace(cls.copy, (v, v), [2], {OUT})", "2 is out of range for 2 inputs"),
        (f"R.call_tir_inplace(cls.copy, (v,), [-1], {OUT})", "no output is in place"),
        (f"R.call_tir_inplace(cls.copy, (v, v), [0, 1], {OUT})", "2 items for 1 output"),
        (f"R.call_tir_inplace(cls.copy, (v, v), [1, 1], [{OUT}, {OUT}])", "two outputs"),
        ('R.call_tir_inplace(cls.copy, (v, v), [1], R.Tensor((2,), "int8"))', "in its place"),
        ('R.call_tir(cls.copy, (v,), R.Tensor(ndim=1, dtype="float32"))', "needs a shape"),
        ('R.call_dps_packed("f", (v,), R.Tensor(dtype="float32"))', "needs a shape"),
        ("R.call_tir(cls.copy, (v,), R.Tensor((2,)))", "`B` of `copy`"),
        ("cls.copy(v, v)", None),
        ("cls.copy(v)", "has 2 parameters, but gets 1"),
        ("cls.copy(v, x)", "`B` of `copy`"),
    ],
)
def test_outputs_and_direct_calls_must_fit(value, words):
    findings = tvms.check_source(model(f"y = {value}\nreturn v", options="(pure=False)"))
    assert [words in each.message for each in findings] == [True] * bool(words), findings


def test_a_direct_call_of_a_kernel_that_stores_is_impure():
    assert found(model("cls.copy(v, v)\nreturn v")) == [(10, "impure")]


@pytest.mark.parametrize(("outputs", "expected"), [("y", [(6, "scope")]), ("t, y", [])])
def test_a_closure_cannot_capture_a_dataflow_variable(outputs, expected):
    inner = f"@R.function\n    def f(a: {OUT}):\n        return R.add(a, t)"
    block = f"with R.dataflow():\n    t = R.exp(v)\n    {inner}\n    y = f(v)"
    assert found(function(f"{block}\n    R.output({outputs})\nreturn y")) == expected
