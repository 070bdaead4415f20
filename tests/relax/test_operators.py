"""Calls of operators as they are read and written in each version, and their types."""

import pytest
from operator_calls import SAMPLES, Names

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import ScriptError
from tvmscript_lite.dialects import NEWEST, dialect
from tvmscript_lite.ir import ops
from tvmscript_lite.ir import relax as rx
from tvmscript_lite.relax import types
from tvmscript_lite.relax.inference import infer
from tvmscript_lite.relax.operators import OPERATORS, is_packed, is_pure, make_call, written
from tvmscript_lite.relax.rules import RULES

N, M = ir.Var("n", ir.INT64), ir.Var("m", ir.INT64)
OUT = types.tensor([4], ir.FLOAT32)


def tensor(shape, dtype="float32"):
    return rx.Var("x", types.tensor(shape, ir.dtype(dtype)))


def made(sample, version="0.27", **given):
    """The call that a sample makes. `u` is a tensor of which only the two axes are known."""

    def call(name, args, keywords):
        return make_call(name, args, keywords, dialect(version))

    vague = rx.Var("u", rx.TensorType(ndim=2))
    names = Names(call, tensor, n=N, m=M, u=vague, kernel=rx.GlobalRef("k"), out=OUT, **given)
    names["shape"] = lambda sizes: rx.Shape(tuple(map(types.size, sizes)))
    return eval(sample, {}, names)


def test_every_family_has_a_rule():
    assert {row.family for row in OPERATORS.values()} == {*RULES, "shorthand"}


@pytest.mark.parametrize("version", ["0.24", "0.27"])
def test_what_is_written_reads_as_the_same_call(version):
    for sample in SAMPLES:
        if "lambda" in sample or (version == "0.24" and sample.startswith("reverse_sequence")):
            continue
        call = made(sample, version, a=2, b=3, c=4, d=5)
        again = make_call(*written(call, dialect(version)), dialect(version))
        assert ir.identical(call, again), sample


@pytest.mark.parametrize(
    ("sample", "name", "value"),
    [
        ("sum(u, 1)", "axis", (1,)),
        ("concat([u, u], None)", "axis", None),
        ("nn.conv2d(u, u, padding=(1, 2))", "padding", (1, 2, 1, 2)),
        ("nn.conv2d(u, u, data_layout='NHWC')", "out_layout", "NHWC"),
        ("nn.max_pool3d(u, 2)", "pool_size", (2, 2, 2)),
        ("matmul(u, u, out_dtype='void')", "out_dtype", None),
        ("arange(0.5)", "dtype", "float32"),
        ("arange(n)", "dtype", "int64"),
        ("nn.pad(u, [0, 1, 0, 1], 2)", "pad_value", 2.0),
        ("not_in_the_table(u, depth=[1, 2])", "depth", (1, 2)),
    ],
)
def test_attributes_are_normalized(sample, name, value):
    assert made(sample).attrs[name] == value


def test_a_default_is_that_of_the_version():
    alphas = [made("image.resize2d(u, 4)", each).attrs["cubic_alpha"] for each in ("0.20", "0.21")]
    assert alphas == [-0.5, -0.75]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("call_tir(kernel, x, (4,), dtype='float32')", "call_tir(kernel, (x,), out)"),
        ("call_tir(kernel, x, [(4,), (4,)], 'float32')", "call_tir(kernel, x, [out, out])"),
        ("call_tir('p', [x], (4,), 'float32')", "call_dps_packed('p', x, out_sinfo=[out])"),
        ("call_packed('p', x, type_args=out)", "call_packed('p', x, ty_args=[out])"),
        ("transpose(x)", "permute_dims(x, None)"),
        ("linear(x, x, x)", "add(matmul(x, permute_dims(x)), x)"),
        ("nn.relu6(x)", "clip(x, 0, 6)"),
        ("reshape(x, (0, -1))", "reshape(x, (n, 6))"),
        ("reshape(x, (-1, 2))", "reshape(x, shape([triple, 2]))"),
        ("assert_op(x, [x, x], '{}')", "assert_op(x, x, x, format='{}')"),
    ],
)
def test_two_spellings_make_one_call(old, new):
    given = {"x": tensor([N, 2, 3]), "triple": ops.mul(N, 3)}
    assert ir.identical(made(old, **given), made(new, **given))


@pytest.mark.parametrize(
    ("sample", "version", "keywords"),
    [
        ("take(u, u, 1)", "0.21", {"axis": 1}),
        ("take(u, u, 1)", "0.22", {"axis": 1, "mode": "fast"}),
        ("matmul(u, u)", "0.25", {"out_dtype": "void"}),
        ("matmul(u, u)", "0.26", {"out_dtype": None}),
        ("call_tir(kernel, u, out)", "0.25", {"out_sinfo": OUT}),
        ("call_packed('p', ty_args=out)", "0.19", {"sinfo_args": [OUT]}),
        ("call_packed('p', k=1)", "0.19", {"attrs_type_key": "DictAttrs", "k": 1}),
    ],
)
def test_keywords_are_those_of_the_version(sample, version, keywords):
    assert written(made(sample), dialect(version))[2] == keywords


def test_an_operand_that_a_version_lacks_is_left_out_at_its_default():
    call = made("vm.alloc_tensor(u, 0, shape([4]), 'int8')")
    assert [len(written(call, dialect(each))[1]) for each in ("0.22", "0.23")] == [4, 5]


@pytest.mark.parametrize(
    ("sample", "version", "hint"),
    [
        ("stack([u, u])", "0.20", "0.21 or later"),
        ("take(u, u, 0, 'clip')", "0.21", "0.22 or later"),
        ("vm.alloc_tensor(u, 0, shape([4]), 'int8', 1)", "0.22", "0.23 or later"),
        ("call_tir(kernel, u, out, tir_vars=[n])", "0.26", "0.25 or earlier"),
    ],
)
def test_what_a_version_cannot_express_is_refused(sample, version, hint):
    with pytest.raises(ScriptError, match=hint) as caught:
        written(made(sample), dialect(version))
    assert caught.value.diagnostics[0].code == "inexpressible"


def test_a_call_that_no_function_makes_is_written_with_emit():
    call = made("emit_with_sinfo('relax.exp', [u], [out])")
    assert written(call, NEWEST) == (
        "emit_with_ty",
        ["relax.exp", [*call.args]],
        {"ty_args": [OUT]},
    )


@pytest.mark.parametrize(
    ("sample", "message"),
    [
        ("sum(u, axes=1)", "did you mean `axis`"),
        ("sum(u, 1, axis=1)", "argument `axis` twice"),
        ("add(u)", "missing its argument `x2`"),
        ("exp(u, u)", "too many arguments"),
        ("add(u, None)", "`x2` of `R.add` must be a value of Relax"),
        ("astype(u, None)", "`dtype` of `R.astype` must be a dtype"),
        ("reshape(u, (1.5,))", "must be a shape"),
        ("nn.conv2d(u, u, padding=(1, 2, 3))", "one or two integers per axis"),
        ("call_tir(kernel, u, dtype='int8')", "a shape and a dtype"),
    ],
)
def test_bad_arguments(sample, message):
    with pytest.raises(ScriptError, match=message):
        made(sample)


def test_purity_and_packed_calls():
    samples = ["exp(u)", "print(u)", "call_packed('p')", "call_pure_packed('p', ty_args=out)"]
    facts = [(is_pure(call), is_packed(call)) for call in map(made, samples)]
    assert facts == [(True, False), (False, False), (False, True), (True, True)]


# ---- Types


@pytest.mark.parametrize(
    ("sample", "shape"),
    [
        ("add(f[n, 1, 3], f[m, 1])", "(n, m, 3)"),
        ("matmul(f[5, 1, n, 3], f[2, 3, m])", "(5, 2, n, m)"),
        ("matmul(f[3], f[3])", "()"),
        ("sum(f[n, 3, 4], [0, -1], True)", "(1, 3, 1)"),
        ("flatten(f[n, m])", "(n * m,)"),
        ("concat([f[n, 2], f[m, 2]])", "(n + m, 2)"),
        ("squeeze(expand_dims(f[n, 1], 0), -1)", "(1, n)"),
        ("take(f[2, n, 3], i[4, 5], 1)", "(2, 4, 5, 3)"),
        ("strided_slice(f[10, n], [0], [-1], [2], [-3])", "(3, n)"),
        ("einsum([f[n, 2, 3], f[3, m]], '...k,kj')", "(n, 2, m)"),
        ("nn.conv2d(f[n, 3, 32, 32], f[8, 3, 3, 3], 2, 1)", "(n, 8, 16, 16)"),
        ("nn.conv1d_transpose(f[1, 4, 5], f[4, 2, 3], 2, groups=2)", "(1, 4, 11)"),
        ("nn.max_pool2d(f[1, 5, 5, m], 2, 2, ceil_mode=True, layout='NHWC')", "(1, 3, 3, m)"),
        ("memory.view(f[4], [2])", "(2,)"),
    ],
)
def test_shapes(sample, shape):
    found = infer(made(sample))
    assert (types.shown(found.shape), found.dtype) == (shape, ir.FLOAT32)


@pytest.mark.parametrize(
    ("sample", "words"),
    [
        ("add(f[n], f[m])", "a tensor of float32 with 1 axis"),
        ("add(u, f[2, 3, 4])", "a tensor with 3 axes"),
        ("less(u, u)", "a tensor of bool with 2 axes"),
        ("sum(u)", "a tensor with shape ()"),
        ("squeeze(f[n, 1])", "a tensor of float32"),
        ("call_packed('p')", "an object"),
        ("split(u, 3)", "a tuple of 3 items"),
    ],
)
def test_partly_known_types(sample, words):
    assert types.described(infer(made(sample))) == words


@pytest.mark.parametrize(
    "sample", ["exp(x)", "exp(call_packed('p'))", "other(u)", "add(f[half], f[n])"]
)
def test_what_we_cannot_tell_has_no_type(sample):
    assert infer(made(sample, x=rx.Var("x"), half=ops.floordiv(N, 2))) is None


def test_only_a_size_that_is_passed_through_is_the_same_node():
    size = ops.add(N, M)
    assert infer(made("permute_dims(f[size, 2])", size=size)).shape[1] is size
    assert infer(made("tile(f[size], 1)", size=size)).shape[0] is not size


@pytest.mark.parametrize(
    ("sample", "code", "message"),
    [
        ("add(f[n, 3], f[4])", "shape", r"sizes 3 and 4; the shapes are \(n, 3\) and \(4,\)"),
        ("add(f[3], h[3])", "dtype", "one dtype, not float32 and float16"),
        ("exp(i[3])", "dtype", "a tensor of floats, not of int64"),
        ("matmul(f[2, 3], f[4, 5])", "shape", "not 3 and 4"),
        ("reshape(f[2, 3], (4, -1))", "shape", "numbers of elements to be equal, not 6 and 4"),
        ("sum(f[2, 3], 2)", "shape", "no axis 2 among 2 axes"),
        ("concat([f[2, 3], f[2, 4]])", "shape", "not 3 and 4"),
        ("take(f[3], f[2])", "dtype", "integers as indices"),
        ("nn.conv2d(f[1, 3, 8, 8], f[4, 2, 3, 3])", "shape", "channels .* not 3 and 2"),
        ("nn.layer_norm(f[2, 3], f[4], f[4], -1)", "shape", "not 3 and 4"),
        ("nn.group_norm(f[1, 6, 2], f[6], f[6], 4, 1, 2)", "shape", "6 channels by 4"),
        ("exp(split(f[4], 2))", "shape", "needs a tensor, not a tuple of 2 items"),
    ],
)
def test_misfits(sample, code, message):
    with pytest.raises(ScriptError, match=message) as caught:
        infer(made(sample))
    assert caught.value.diagnostics[0].code == code


def test_items():
    parts = made("split(f[7], 2)")
    assert [types.shown(infer(rx.TupleItem(parts, i)).shape) for i in (0, 1)] == ["(4,)", "(3,)"]
    with pytest.raises(ScriptError, match="has no item 2"):
        infer(rx.TupleItem(parts, 2))


def test_a_functions_result_takes_the_sizes_of_the_arguments():
    results = [types.tensor(shape, ir.FLOAT32) for shape in ([ops.mul(N, 2)], [M])]
    signature = rx.CallableType((tensor([N]).type,), rx.TupleType(tuple(results)), True)

    def result(*args):
        return infer(rx.FunctionCall(rx.GlobalRef("f", signature), args))

    doubled, erased = result(tensor([3])).fields
    assert (types.shown(doubled.shape), erased.shape, erased.ndim) == ("(6,)", None, 1)
    assert result(rx.Var("unknown")) is None
    with pytest.raises(ScriptError, match="argument 1 must be a tensor of float32"):
        result(tensor([3], "int8"))
    with pytest.raises(ScriptError, match="takes 1 argument, not 0"):
        result()
