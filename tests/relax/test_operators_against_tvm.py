"""The table and the type rules against the real TVM 0.27. Skipped unless TVM is installed."""

import ast
import inspect
import random
from operator import attrgetter, floordiv
from types import SimpleNamespace

import pytest
from operator_calls import SAMPLES, Names

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import ScriptError
from tvmscript_lite.dialects import NEWEST
from tvmscript_lite.ir import ops
from tvmscript_lite.ir import relax as rx
from tvmscript_lite.relax import types
from tvmscript_lite.relax.inference import infer
from tvmscript_lite.relax.operators import OPERATORS, is_pure, make_call, written

tvm = pytest.importorskip("tvm")
R = pytest.importorskip("tvm.script.relax")
relax, tirx = tvm.relax, tvm.tirx
structural_equal = pytest.importorskip("tvm_ffi").structural_equal

N, M = ir.Var("n", ir.INT64), ir.Var("m", ir.INT64)
CONSTANTS = [2, 3, 4, 5, 8, 1]
SYMBOLIC = [N, M, N, ops.mul(N, 2), ops.add(M, 1), ops.mul(M, N), ops.floordiv(N, 2), 1, 4]
OUT = types.tensor([4], ir.FLOAT32)
KERNEL = rx.GlobalRef("kernel")
DEVICE = relax.VDevice("llvm", 0, "global")
# TVM's rules for these read the shapes of their operands without asking whether there are any.
NEED_SHAPES = ("nn.attention", "quantize", "dequantize", "multinomial", "permute_dims", "nn.p")
NEED_SHAPES += ("dynamic_", "eye_like", "stack", "tensor_to_shape", "ccl.sc", "dist.re", "vision")


# TVM cannot read what it prints for these.
MISPRINTED = ("call_py_func", "assert_op", "grad.take_backward")


class Translation:
    """Turns our values into TVM's."""

    def __init__(self):
        self.symbols = {}

    def __call__(self, value):
        match value:
            case tuple() | list():
                return [self(each) for each in value]
            case dict() | ir.Attrs():
                return {key: self(each) for key, each in value.items()}
            case ir.Var() | rx.Var() | rx.GlobalRef():
                if value not in self.symbols:
                    self.symbols[value] = self.symbol(value)
                return self.symbols[value]
            case ir.IntImm() | ir.FloatImm():
                return tirx.const(value.value, value.dtype.name)
            case ir.Binary(op, a, b):
                return getattr(tirx, op)(self(a), self(b))
            case ir.Select():
                return tirx.Select(*self(ir.children(value)))
            case ir.IndexMap():
                return tirx.IndexMap(self(value.indices), self(value.results), None)
            case rx.PrimValue():
                return self(value.value)
            case rx.Shape():
                return R.shape(self(value.sizes))
            case rx.Tuple():
                return relax.Tuple(self(value.fields))
            case rx.String():
                return R.str(value.value)
            case rx.DTypeValue():
                return R.dtype(value.dtype.name)
            case rx.GlobalInfo():
                return R.device(*value.args)
            case rx.Call():
                return self.call(*written(value, NEWEST))
            case rx.Type():
                return self.type(value)
        return value

    def symbol(self, symbol):
        if type(symbol) is rx.GlobalRef:
            return tvm.ir.GlobalVar(symbol.name)
        if type(symbol) is ir.Var:
            return tirx.Var(symbol.name, "int64")
        return relax.Var(symbol.name, self(symbol.type))

    def type(self, type_):
        match type_:
            case rx.TensorType(shape, dtype, ndim, device):
                rest = dtype and dtype.name, DEVICE if device else None
                return relax.TensorType(self(shape), *rest, ndim if shape is None else -1)
            case rx.ShapeType(shape, ndim):
                return relax.ShapeType(self(shape), ndim if shape is None else -1)
            case rx.TupleType(fields):
                return relax.TupleType(self(fields))
            case rx.PrimType(dtype):
                return tvm.ir.PrimType(dtype.name)
        return relax.AnyType()

    def call(self, name, args, keywords):
        return attrgetter(name)(R)(*self(args), **self(keywords))


class Trial:
    """A sample with operands of random types, as each of us makes it."""

    def __init__(self, sample, rng, is_vague):
        self.rng, self.is_vague = rng, is_vague
        self.needs_shapes = sample.startswith((*NEED_SHAPES, "linear", "image.g", "image.a"))
        self.theirs = Translation()
        self.builder = relax.BlockBuilder()
        self.is_damaged = self.is_refused = self.is_reported = False
        self.call = None
        pool = SYMBOLIC if is_vague and rng.random() < 0.7 else CONSTANTS[: 5 + is_vague]
        sizes = {letter: rng.choice(pool) for letter in "abcd"}
        names = Names(self.make, self.tensor, kernel=KERNEL, out=OUT, **sizes)
        names["shape"] = lambda sizes: rx.Shape(tuple(map(types.size, sizes)))
        eval(sample, {}, names)

    def tensor(self, shape, dtype):
        def chance(share):
            return self.is_vague and self.rng.random() < share

        type_ = meant = types.tensor(shape, ir.dtype(dtype))
        if not self.needs_shapes:
            shape = [self.rng.choice(CONSTANTS + SYMBOLIC) if chance(0.05) else x for x in shape]
            type_ = types.tensor(shape, ir.dtype("int32" if chance(0.05) else dtype))
        self.is_damaged |= not ir.identical(type_, meant)
        if not self.needs_shapes and chance(0.25):
            holder = rx.Var("s", rx.ShapeType(self.rng.choice([None, type_.shape]), type_.ndim))
            vaguer = [{"shape": None}, {"shape": None, "ndim": -1}, {"shape": holder}]
            type_ = type_.replace(**self.rng.choice(vaguer))
        if not self.needs_shapes and chance(0.1):
            type_ = type_.replace(dtype=None)
        return rx.Var("x", type_.replace(device="llvm:0:global") if chance(0.2) else type_)

    def make(self, name, args, keywords):
        """Make a call both ways, and return a variable for it."""
        args = [index_map(each) if inspect.isfunction(each) else each for each in args]
        try:
            self.expected = self.theirs.call(name, args, keywords)
            with self.builder.testing_scope(self.theirs([N, M])):
                self.expected_type = self.builder.normalize(
                    self.theirs.call(name, args, keywords)
                ).ty
        except Exception:
            self.is_refused = True
        self.type = None
        try:
            self.call = make_call(name, args, keywords, NEWEST)
            self.type = infer(self.call)
        except ScriptError:
            self.is_reported = True
        return rx.Var("y", self.type or rx.ANY)

    def check_type(self):
        """A size that we simplify may differ in form, but not in value."""
        ours, theirs = self.theirs(self.type), self.expected_type
        for a, b in zip(fields(ours), fields(theirs), strict=True):
            if structural_equal(a, b):
                continue
            assert [getattr(a, x, 0) for x in FACTS] == [getattr(b, x, 0) for x in FACTS], (a, b)
            for x, y in zip(sizes_in(a), sizes_in(b), strict=True):
                if not structural_equal(x, y):
                    assert not isinstance(x, tirx.IntImm | tirx.Var), (a, b)
                    assert values(x) == values(y), (a, b)


def values(size):
    """One of TVM's sizes at some values of the variables."""
    return [eval(str(size), {"T": PYTHON, "n": n, "m": m}) for n, m in [(24, 4), (4, 36), (12, 12)]]


def choice(condition, a, b):
    return a if condition else b


PYTHON = SimpleNamespace(
    int64=int, min=min, max=max, Select=choice, if_then_else=choice, Div=floordiv
)
FACTS = ("dtype", "ndim", "vdevice")


def fields(type_):
    return list(type_.fields) if isinstance(type_, relax.TupleType) else [type_]


def sizes_in(type_):
    return list(type_.values if isinstance(type_, relax.ShapeType) else type_.shape.values)


def index_map(function):
    indices = tuple(ir.Var(name, ir.INT64) for name in inspect.signature(function).parameters)
    return ir.IndexMap(indices, tuple(each.expr for each in function(*map(Index, indices))))


class Index:
    def __init__(self, expr):
        self.expr = expr

    def __add__(self, other):
        return Index(ops.add(self.expr, other.expr))

    def __mul__(self, other):
        return Index(ops.mul(self.expr, other))

    def __floordiv__(self, other):
        return Index(ops.floordiv(self.expr, other))

    def __mod__(self, other):
        return Index(ops.floormod(self.expr, other))


def test_each_row_has_the_parameters_of_tvms_function():
    for name, row in OPERATORS.items():
        theirs = inspect.signature(attrgetter(name)(R)).parameters
        ours = [key for key, each in row.parameters.items() if not each.is_removed]
        assert ours == [{"kwargs": "attrs"}.get(key, key) for key in theirs], name


def check_call(sample):
    trial = Trial(sample, random.Random(sample), is_vague=False)
    assert not trial.is_reported
    name, args, keywords = written(trial.call, NEWEST)
    assert structural_equal(trial.theirs(trial.call), trial.expected)
    printed = ast.parse(trial.expected.script()).body[-1].value
    assert ast.unparse(printed.func) == f"R.{name}"
    if name not in MISPRINTED:
        assert [each.arg for each in printed.keywords] == list(keywords)
        assert len(printed.args) == len(args)
    if name != "call_packed":
        assert is_pure(trial.call) == bool(trial.expected.op.get_attr("FPurity"))
    if not trial.is_refused:
        assert structural_equal(trial.theirs(trial.type), trial.expected_type)


def check_vague_call(sample, seed):
    trial = Trial(sample, random.Random(f"{sample}{seed}"), is_vague=True)
    if not trial.is_refused:
        # TVM overlooks some misfits when it knows little about another operand.
        assert trial.is_damaged or not trial.is_reported
        assert structural_equal(trial.theirs(trial.call), trial.expected)
        if trial.type:
            trial.check_type()
    return trial


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_call_and_its_type_are_tvms(sample):
    check_call(sample)
    for seed in range(2):
        check_vague_call(sample, seed)
