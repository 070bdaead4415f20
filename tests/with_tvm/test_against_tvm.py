"""The examples against the real TVM 0.27: the same IR, the same text, the same numbers.

Skipped unless TVM is installed, as by `pip install -e '.[test,tvm]'`.
"""

import runpy

import numpy as np
import pytest
from scripts import ROOT, example, read

import tvmscript_lite as tvms
from tvmscript_lite import ir
from tvmscript_lite.runtime.relax.sample import sample_inputs

tvm = pytest.importorskip("tvm")

PATHS = sorted((ROOT / "examples").rglob("*.py"))
SIZE = 23  # For every size that an example leaves open.

NOT_COMPILED = {"module": "TVM's LLVM backend cannot return a value from a private function"}


def each_example(**known):
    """Runs a test on every example. Those in `known` must fail, for the reason given there."""

    def case(path):
        marks = pytest.mark.xfail(path.stem in known, reason=known.get(path.stem, ""), strict=True)
        return pytest.param(path, id=path.stem, marks=marks)

    return pytest.mark.parametrize("path", [case(path) for path in PATHS])


def ours_of(path):
    (script,) = tvms.load(path).values()
    return script


@pytest.fixture
def theirs_of(tmp_path):
    """What TVM makes of the file itself, not of our print of it. Older files are ported first."""

    def theirs_of(path):
        copy = tmp_path / path.name
        copy.write_text(tvms.migrate_source(path.read_text(), to="0.27", host=True))
        names = runpy.run_path(str(copy))
        names.update({name: make() for name, make in names.items() if name.startswith("make_")})
        (script,) = [v for v in names.values() if isinstance(v, tvm.tirx.PrimFunc | tvm.IRModule)]
        return script

    return theirs_of


@each_example()
def test_same_ir(path, theirs_of):
    ours, theirs = ours_of(path), theirs_of(path)
    tvm.ir.assert_structural_equal(tvms.to_tvm(ours), theirs)
    tvms.assert_structural_equal(tvms.from_tvm(theirs), ours, compare_names=True)


@each_example()
def test_same_text(path, theirs_of):
    assert ours_of(path).script("0.27") == theirs_of(path).script()


def random_argument(param, rng):
    if isinstance(param, ir.Var):
        return 1.5 if param.dtype.is_float else SIZE
    shape = [size.value if isinstance(size, ir.IntImm) else SIZE for size in param.shape]
    values = rng.uniform(0, 1, shape) if param.dtype.is_float else rng.integers(0, 2**31, shape)
    return values.astype(param.dtype.name)


def without_threads(script):
    """TVM compiles thread loops only for a GPU."""

    def change(node):
        if isinstance(node, ir.For) and node.thread:
            return node.replace(kind="serial", thread="")
        return node.replace(scope="global") if isinstance(node, ir.Buffer) else None

    return ir.rewrite(script, change)


@each_example(**NOT_COMPILED)
def test_same_numbers(path, theirs_of):
    ours = ours_of(path)
    if path.stem == "model":
        model = tvms.build(ours, "forward")
        inputs = sample_inputs(model.entry, {"seq_len": SIZE}, 0).inputs
        machine = tvm.relax.VirtualMachine(tvm.compile(theirs_of(path), "llvm"), tvm.cpu())
        expected = machine["forward"](*map(tvm.runtime.tensor, inputs)).numpy()
        np.testing.assert_allclose(model(*inputs), expected, rtol=1e-4, atol=1e-6)
        return
    has_threads = any(loop.thread for loop in ir.find(ours, ir.For))
    theirs = tvms.to_tvm(without_threads(ours)) if has_threads else theirs_of(path)
    entry = ours["main"] if isinstance(ours, tvms.IRModule) else ours
    rng = np.random.default_rng(0)
    arguments = [random_argument(param, rng) for param in entry.params]
    copies = [tvm.runtime.tensor(a) if isinstance(a, np.ndarray) else a for a in arguments]

    tvms.build(ours)(*arguments)
    tvm.compile(theirs, target="llvm").jit()[entry.symbol](*copies)

    for array, copy in zip(arguments, copies, strict=True):
        if isinstance(array, np.ndarray):
            tolerance = 1e-4 if array.dtype.kind == "f" else 0
            np.testing.assert_allclose(array, copy.numpy(), rtol=tolerance, atol=tolerance)


def test_an_ill_formed_function_crosses_too():
    func = read("free = T.int32()\nA[free] = 0.0", 'A: T.Buffer((4,), "float32")')
    tvms.assert_structural_equal(tvms.from_tvm(tvms.to_tvm(func)), func)


def test_a_schedule_of_tvms_comes_back():
    schedule = tvm.s_tir.Schedule(tvms.to_tvm(example("conv2d")))
    loops = schedule.get_loops(schedule.get_sblock("conv"))
    schedule.split(loops[3], [None, 4])
    scheduled = tvms.from_tvm(schedule.mod)
    assert scheduled.script() == schedule.mod.script()
    assert {"f_0", "f_1"} <= {loop.var.name for loop in ir.find(scheduled, ir.For)}


def test_a_snapshot_takes_tvms_own_objects(pytester):
    pytester.makepyfile(
        f"""
        import tvmscript_lite as tvms

        def test_kernel(script_snapshot):
            func = tvms.load({str(ROOT / "examples" / "matmul.py")!r})["matmul"]
            assert script_snapshot == tvms.to_tvm(func)
        """
    )
    pytester.runpytest("--snapshot-update").assert_outcomes(passed=1)
    stored = next(pytester.path.rglob("*.tvms")).read_text()
    tvms.assert_structural_equal(tvms.parse(stored), example("matmul"))
