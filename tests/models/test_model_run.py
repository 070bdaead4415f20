"""Running Relax functions, from Python and with `tvms run`."""

import json

import numpy as np
import pytest
from model_texts import floats, line_of, module, module_text
from relax_scripts import function
from scripts import ROOT

import tvmscript_lite as tvms

EXAMPLE = ROOT / "examples" / "model.py"
X = floats(1, 2, 3, 4)


def classified(tokens, table, up, head):
    powers = np.exp(np.maximum(table[tokens] @ up, 0).mean(0, keepdims=True) @ head)
    return powers / powers.sum()


@pytest.mark.parametrize("make", [tvms.build, tvms.interpret])
def test_the_example_gives_what_numpy_does(make):
    model, random = make(tvms.parse(EXAMPLE.read_text()), "forward"), np.random.default_rng(0)
    weights = [
        random.uniform(-0.3, 0.3, x).astype("float32") for x in [(100, 32), (32, 64), (64, 4)]
    ]
    for length in 1, 9:
        tokens = random.integers(0, 100, length * 2, "int32")[::2]
        np.testing.assert_allclose(model(tokens, *weights), classified(tokens, *weights), 1e-5)
    assert {bool(each.source) for each in model.kernels.values()} == {make is tvms.build}
    assert len({each.source for each in model.kernels.values()}) == 1
    with pytest.raises(IndexError, match=r"index 100 is out of bounds.*`Table`"):
        model(np.array([100], "int32"), *weights)


SPLIT = """
def main(x: R.Tensor(("n * 2",), "float32"), size: R.Shape(["n"])):
    n = T.int64()
    both = R.call_tir(
        M.halves, (x,), [R.Tensor((n,), "float32"), R.Tensor((n,), "float32")], R.shape([n])
    )
    return (both[1], both[0], R.shape([n + 1]))
"""


def test_several_outputs_and_trailing_sizes():
    model = tvms.interpret(module(SPLIT), "main")
    second, first, shape = model(X, (2,))
    assert (first.tolist(), second.tolist(), shape) == ([1, 2], [3, 4], (3,))
    assert [*model.kernels] == ["halves"]


@pytest.mark.parametrize(
    ("args", "kind", "message"),
    [
        ((X,), TypeError, r"takes 2 arguments \(x, size\), not 1"),
        ((X.astype("int32"), (2,)), TypeError, "`x` takes float32, not int32"),
        (([1.0], (2,)), TypeError, "`x` takes an array"),
        ((X.reshape(2, 2), (2,)), ValueError, "`x` takes 1 dimension"),
        ((X, (3,)), ValueError, "must be 2, since `n` is 2"),
        ((X, 2), TypeError, "`size` takes a shape"),
    ],
)
def test_inputs_are_checked(args, kind, message):
    with pytest.raises(kind, match=message):
        tvms.interpret(module(SPLIT), "main")(*args)


def test_an_in_place_call_changes_its_operand_and_no_other():
    text = """
    def main(x: V):
        n = T.int64()
        copy = R.reshape(x, (n,))
        y = R.call_tir_inplace(M.bump, (copy,), [0], R.Tensor((n,), "float32"))
        return (y, copy, x)
    """
    y, copy, x = tvms.interpret(module(text), "main")(floats(1, 2))
    assert y is copy
    assert (y.tolist(), x.tolist()) == ([2, 3], [1, 2])


def test_a_match_cast_defines_sizes_and_checks_them():
    text = """
    def main(x: R.Tensor(dtype="float32", ndim=1), y: R.Tensor(dtype="float32", ndim=1)):
        m = T.int64()
        a = R.match_cast(x, R.Tensor((m,), "float32"))
        b = R.match_cast(y, R.Tensor((m + 1,), "float32"))
        return R.call_tir(M.double, (a,), R.Tensor((m,), "float32"))
    """
    model = tvms.interpret(module(text), "main")
    assert model(X[:3], X).tolist() == [2, 4, 6]
    with pytest.raises(ValueError, match=line_of("b = R.match", text) + ".*must be 5"):
        model(X, X)


def test_branches_closures_and_recursion(monkeypatch):
    text = """
    def main(x: R.Tensor((), "int32"), step: R.Tensor((), "int32")):
        @R.function
        def down(i: R.Tensor((), "int32")) -> R.Tensor((), "int32"):
            is_done = R.less(i, step)
            if is_done:
                left = i
            else:
                left = down(R.subtract(i, step))
            return left

        return down(x)
    """
    model = tvms.interpret(module(text), "main")
    assert model(np.int32(1502), np.int32(3)) == 2
    monkeypatch.setattr("tvmscript_lite.runtime.relax.evaluator.MOST_CALLS", 50)
    with pytest.raises(RuntimeError, match="calls are within each other"):
        model(np.int32(1), np.int32(0))


def test_a_lone_function_runs():
    text = f"@R.function\ndef f(x: R.Tensor((4,), 'float32')):\n    return R.nn.relu(x - {TWO})\n"
    assert tvms.build(tvms.parse(text))(X).tolist() == [0, 0, 1, 2]


TWO = 'R.const(2, "float32")'
PACKED = """
@R.function(pure=False)
def main(x: V):
    n = T.int64()
    y = R.call_dps_packed("negate", (x,), R.Tensor((n,), "float32"))
    z = R.call_packed("join", y, metadata["relax.expr.Constant"][0], sinfo_args=R.Tensor((n,), "float32"))
    return z
"""


def test_packed_functions_and_constants_come_from_the_caller():
    packed = {"negate": np.negative, "join": np.add}
    assert not tvms.build(module(PACKED), "main", packed=packed, constants=[X])(X).any()
    with pytest.raises(tvms.ScriptError, match=line_of('"join"', PACKED) + ".*`join` is not given"):
        tvms.build(module(PACKED), "main", packed={"negate": np.negative}, constants=[X])
    packed["join"] = lambda a, b: a[:1]
    with pytest.raises(ValueError, match=line_of('"join"', PACKED) + ".*must be 4"):
        tvms.build(module(PACKED), "main", packed=packed, constants=[X])(X)


def test_a_lowered_function_allocates_and_calls_its_kernels():
    text = """
    @R.function(pure=False)
    def main(x: R.Tensor((4,), "float32")):
        R.assert_op(R.less(R.sum(x), R.const(20, "float32")), format="too large")
        storage = R.memory.alloc_storage(R.shape([32]), 0, "global", "uint8")
        out = R.memory.alloc_tensor(storage, 16, R.shape([4]), "float32")
        M.double(x, out)
        R.vm.call_tir_dyn(M.bump, (out, R.shape([])))
        R.memory.kill_storage(storage)
        return out
    """
    model = tvms.interpret(module(text), "main")
    assert model(X).tolist() == [3, 5, 7, 9]
    with pytest.raises(AssertionError, match="too large"):
        model(X * 9)


def test_without_a_name_a_kernel_comes_first_and_then_a_model():
    text = module_text(SPLIT)
    assert tvms.interpret(tvms.parse(text)).entry.name == "main"
    public = text.replace("@T.prim_func(private=True)", "@T.prim_func", 1)
    assert tvms.interpret(tvms.parse(public)).entry.name == "double"


def test_the_command_saves_outputs_and_kept_bindings(tvms_cli):
    random = np.random.default_rng(1)
    shapes = {"table": (100, 32), "up": (32, 64), "head": (64, 4)}
    weights = {k: random.uniform(-0.3, 0.3, x).astype("float32") for k, x in shapes.items()}
    np.savez("weights.npz", **weights)
    words = "tokens=[3,1,4]", "--inputs", "weights.npz", "--keep", "hidden", "-o", "out.npz"
    status, out, _ = tvms_cli("run", EXAMPLE, "--interpret", *words)
    assert (status, out[:22]) == (0, "scores: float32[1, 4] ")
    saved = np.load("out.npz")
    np.testing.assert_allclose(saved["scores"], classified([3, 1, 4], *weights.values()), 1e-5)
    assert saved["hidden"].shape == (3, 64)
    assert "a value is needed for `seq_len`" in tvms_cli("run", EXAMPLE, "--interpret")[2]
    assert "did you mean `seq_len`" in tvms_cli("run", EXAMPLE, "--interpret", "seqlen=2")[2]


def test_the_sanitizer_looks_into_each_kernel(tvms_cli, tmp_path):
    (tmp_path / "m.py").write_text(
        EXAMPLE.read_text().replace("= Table[", "= T.sqrt(-Table[0, vj]) + Table[")
    )
    status, out, err = tvms_cli("run", "m.py", "seq_len=1", "--detect", "nan")
    assert (status, "NaN" in err, "sanitizer:" in out) == (1, True, True)


def chain(*steps, result="y"):
    lines = [f"    {each}" for each in ("n = T.int64()", *steps, f"return {result}")]
    return module_text("\n".join(["def main(x: V):", *lines]))


@pytest.fixture
def against(tvms_cli, tmp_path):
    def run(ours, theirs, *words):
        (tmp_path / "a.py").write_text(ours)
        (tmp_path / "b.py").write_text(theirs)
        return tvms_cli("run", "a.py", "n=9", "--interpret", "--against", "b.py", *words)[:2]

    return run


FUSED = 'twice = R.call_tir(M.double, (x,), R.Tensor((n,), "float32"))'
UNFUSED = "a = R.negative(x)", "b = R.subtract(x, a)"


def test_models_that_are_fused_differently_agree(against):
    status, out = against(chain(*UNFUSED, "y = R.exp(b)"), chain(FUSED, "y = R.exp(twice)"))
    assert status == 0
    assert "agrees with b.py\n  random floats lay in [-1, 1)\n  the sizes were n=9" in out


def test_the_first_binding_at_which_models_part_is_named(against):
    ours = chain(*UNFUSED, "c = R.sin(b)", "y = R.exp(c)")
    theirs = chain(FUSED, "unused = R.abs(x)", "wave = R.cos(twice)", "y = R.exp(wave)")
    status, out = against(ours, theirs, "--json")
    parting = json.loads(out)["against"]["parting"]
    assert (status, parting["here"]["binding"], parting["there"]["binding"]) == (1, "c", "wave")
    assert "R.sin" in ours.splitlines()[parting["here"]["line"] - 1]
    assert f"  a.py:{parting['here']['line']}:9: c\n" in against(ours, theirs)[1]


@pytest.mark.parametrize(
    ("ours", "theirs", "verdict"),
    [
        ("y = R.subtract(x, x)", "y = R.zeros_like(x)", "proves nothing"),
        ("y = R.sqrt(R.negative(R.exp(x)))", "y = R.log(R.negative(R.exp(x)))", "proves nothing"),
        ("y = R.abs(x)", "y = R.sum(x)", "y is float32[9] here, and float32[] there"),
        ("y = R.abs(x)", "y = (x, x)", "the result has 1 value here, and 2 there"),
        ('y = R.call_tir_inplace(M.bump, (x,), [0], R.Tensor((n,), "float32"))',
         'y = R.add(x, R.const(1, "float32"))', "x (changed in place) differs"),
    ],
)  # fmt: skip
def test_what_is_no_agreement(against, ours, theirs, verdict):
    status, out = against(chain(ours), chain(theirs))
    assert (status, verdict in out) == (1, True), out


def test_agreement_names_the_branch_that_did_not_run(against):
    def branched(op):
        test = 'if R.less(R.max(x), R.const(5, "float32")):'
        return chain(test, "    y = R.exp(x)", "else:", f"    y = R.{op}(x)")

    status, out = against(branched("sin"), branched("cos"))
    assert (status, "did not run with these inputs" in out) == (0, True)


def lone(params, value):
    return f"@R.function\ndef main({params}):\n    y = {value}\n    return y\n"


MATRIX = 'x: R.Tensor(("n", 16), "float32")'
LAYERS = 'x: R.Tensor((1, 512), "float32"), w: R.Tensor((512, 512), "float32"), v: R.Tensor((512, "n"), "float32")'
MASK = 'R.triu(R.full_like(x, R.const(-{}, "float32")), 1)'


@pytest.mark.parametrize(
    ("params", "value", "ours", "theirs", "verdict"),
    [
        (MATRIX, f"{MASK.format(1e9)} {{}} x", "+", "-", "y differs"),
        (MATRIX, f"{MASK.format(1e4)} {{}} x", "+", "-", "y differs"),
        (MATRIX, "{}", "(x, (x, x))", "((x, x), x)", "is (_, (_, _)) here, and ((_, _), _) there"),
        ('x: R.Tensor(("n",), "int32")', "R.{}(x, R.const(3))", "divide", "floor_divide", "8 bits:"),
        (LAYERS, "R.nn.softmax(R.matmul(R.nn.{}(R.matmul(x, w)), v))", "relu", "gelu", "y differs"),
    ],
    ids=["mask", "small mask", "nesting", "negative integers", "saturation"],
)  # fmt: skip
def test_what_ordinary_inputs_hide_is_found(against, params, value, ours, theirs, verdict):
    status, out = against(lone(params, value.format(ours)), lone(params, value.format(theirs)))
    assert (status, verdict in out) == (1, True), out


def test_indices_stay_small_and_the_verdict_says_so(against):
    text = lone(f'{MATRIX}, i: R.Tensor((4,), "int32")', "R.take(x, i, axis=0)")
    status, out = against(text, text)
    assert (status, "random integers lay in [0, 8)" in out) == (0, True)


def of_size(body):
    return tvms.parse(
        function(f"n = T.int64()\n{body}\nreturn y", 'x: R.Tensor(("n",), "float32")')
    )


@pytest.mark.parametrize(
    ("value", "expected"),
    [("R.arange(n, -n, -2)", [3, 1, -1]), ('R.multiply(x, T.Cast("float32", n))', [3, 3, 3])],
)
def test_values_that_are_computed_from_sizes(value, expected):
    assert tvms.interpret(of_size(f"y = {value}"))(np.ones(3, "float32")).tolist() == expected


@pytest.mark.parametrize(("n", "shape"), [(3, (3, 1)), (6, (3, 2))])
def test_specializing_keeps_the_branch_that_runs(n, shape):
    body = "if n > 4:\n    y = R.reshape(x, (n // 2, 2))\nelse:\n    y = R.reshape(x, (n, 1))"
    text = tvms.specialize(of_size(body), {"n": n}).script()
    assert "if " not in text
    assert tvms.interpret(tvms.parse(text))(np.ones(n, "float32")).shape == shape
