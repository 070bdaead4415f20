"""What a type rule is given, and the checks that rules share."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NoReturn, TypeVar, cast

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import counted, error
from tvmscript_lite.ir import ops
from tvmscript_lite.ir import relax as rx
from tvmscript_lite.relax import sizes, types
from tvmscript_lite.relax.table import OPERATORS

_T = TypeVar("_T")
Rule = Callable[["Operands"], rx.Type]
RULES: dict[str, Rule] = {}


class UnknownError(Exception):
    """We cannot tell which type TVM gives a call."""


def rule(*families: str) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(families, function))
        return function

    return register


def known(value: _T | None) -> _T:
    if value is None:
        raise UnknownError
    return value


def shape_of(tensor: rx.TensorType) -> rx.Sizes | None:
    """A tensor's sizes. TVM's rules differ in what they make of a variable that holds a shape."""
    if isinstance(tensor.shape, rx.Var):
        raise UnknownError
    return tensor.shape


def like(
    tensor: rx.TensorType, shape: Sequence[int | ir.Expr] | None, ndim: int = -1
) -> rx.TensorType:
    """A tensor of the same dtype and device with another shape, or else with `ndim` axes."""
    if shape is None:
        return rx.TensorType(None, tensor.dtype, ndim, tensor.device)
    return types.tensor(shape, tensor.dtype, device=tensor.device)


def are_equal(a: ir.Expr, b: ir.Expr) -> bool:
    """Whether TVM can prove two sizes equal."""
    if ir.identical(a, b):
        return True
    if not (sizes.is_affine(a) and sizes.is_affine(b)):
        raise UnknownError
    return types.are_same_size(a, b) is True


def constant(size: ir.Expr) -> int | None:
    """A size's value, or None if it is no constant for TVM either."""
    if not sizes.is_affine(size):
        raise UnknownError
    return ops.int_value(size)


class Operands:
    """A call, with the types of its operands. `self[name]` is an attribute."""

    def __init__(self, call: rx.Call, found: list[rx.Type | None]) -> None:
        self.call = call
        self.family = OPERATORS[call.op].family
        self.found = found

    def __getitem__(self, name: str) -> Any:
        if name not in self.call.attrs:
            raise UnknownError
        return self.call.attrs[name]

    def get(self, name: str) -> Any:
        return self.call.attrs.get(name)

    def place(self, name: str) -> int:
        """The position of the operand that a parameter stands for."""
        return [each.name for each in OPERATORS[self.call.op].operands].index(name)

    def arg(self, index: int) -> rx.Expr:
        return known(self.call.args[index] if index < len(self.call.args) else None)

    def type(self, index: int) -> rx.Type:
        return known(self.found[index] if index < len(self.found) else None)

    def tensor(self, index: int = 0) -> rx.TensorType:
        return self._as_tensor(self.type(index))

    def tensors(self, count: int | None = None) -> list[rx.TensorType]:
        """The first operands, or all of them."""
        return [self.tensor(index) for index in range(count or len(self.found))]

    def fields(self, index: int = 0) -> list[rx.TensorType]:
        """The tensors of an operand that is a tuple."""
        found = self.type(index)
        if not isinstance(found, rx.TupleType) or not found.fields:
            self._wrong_kind(found, "a tuple of tensors")
        return [self._as_tensor(each) for each in found.fields]

    def shape(self, index: int) -> rx.ShapeType:
        found = self.type(index)
        if not isinstance(found, rx.ShapeType):
            self._wrong_kind(found, "a shape")
        return found

    def scalar(self, index: int) -> ir.Expr:
        return known(types.scalar_of(self.arg(index)))

    def stated_dtype(self, default: ir.DType | None) -> ir.DType | None:
        name = self.get("dtype") or self.get("out_dtype")
        return ir.dtype(name) if name else default

    def _as_tensor(self, found: rx.Type) -> rx.TensorType:
        if not isinstance(found, rx.TensorType):
            self._wrong_kind(found, "a tensor")
        return known(None if found.mesh else found)

    def _wrong_kind(self, found: rx.Type, wanted: str) -> NoReturn:
        if isinstance(found, rx.AnyType):
            raise UnknownError
        self.fail(f"needs {wanted}, not {types.described(found)}")

    # ---- Checks

    def fail(self, problem: str, code: str = "shape") -> NoReturn:
        raise error(f"`R.{self.call.op}` {problem}", code=code)

    def misfit(self, problem: str) -> NoReturn:
        """Fail with a problem that the shapes of the operands explain."""
        shapes = [types.shown(each) for each in self._shapes(self.found)]
        listed = " and ".join(filter(None, [", ".join(shapes[:-1]), *shapes[-1:]]))
        suffix = f"; the shapes are {listed}" if shapes[1:] else f"; the shape is {listed}"
        self.fail(problem + (suffix if shapes else ""))

    def _shapes(self, found: Sequence[rx.Type | None]) -> list[rx.Sizes]:
        shapes = []
        for each in found:
            if isinstance(each, rx.TupleType):
                shapes += self._shapes(each.fields)
            elif (shape := types.sizes_of(each)) is not None:
                shapes.append(shape)
        return shapes

    def require_ndim(self, tensor: rx.TensorType, ndim: int, what: str = "a tensor") -> None:
        if tensor.ndim not in (-1, ndim):
            self.misfit(f"needs {what} with {counted(ndim, 'axis', 'axes')}, not {tensor.ndim}")

    def require_same(self, a: ir.Expr, b: ir.Expr, what: str) -> None:
        if types.are_same_size(a, b) is False:
            self.misfit(f"needs {what} to be equal, not {types.shown(a)} and {types.shown(b)}")

    def require_multiple(self, size: ir.Expr, divisor: int, what: str) -> None:
        if divisor < 1 or (ops.int_value(size) or 0) % divisor:
            self.misfit(f"cannot divide {types.shown(size)} {what} by {divisor}")

    def require_float(self, tensor: rx.TensorType) -> None:
        if tensor.dtype and not tensor.dtype.is_float:
            self.fail(f"needs a tensor of floats, not of {tensor.dtype}", "dtype")

    def require_indices(self, tensor: rx.TensorType) -> None:
        if tensor.dtype and not tensor.dtype.is_integer:
            self.fail(f"needs integers as indices, not {tensor.dtype}", "dtype")

    def axes(self, axes: Sequence[int], ndim: int) -> list[int]:
        """Axes counted from the front."""
        known(None if ndim < 0 else ndim)
        for axis in axes:
            if not -ndim <= axis < ndim:
                self.misfit(f"has no axis {axis} among {counted(ndim, 'axis', 'axes')}")
        found = [axis % ndim for axis in axes]
        if len(set(found)) < len(found):
            self.fail(f"is given the same axis twice in {list(axes)}")
        return found

    def axis(self, axis: int, ndim: int) -> int:
        return self.axes([axis], ndim)[0]

    # ---- What several operands have in common

    def common(self, *tensors: rx.TensorType, mixes_bool: bool = False) -> rx.TensorType:
        """A tensor of any shape, with the dtype and the device that some tensors share."""
        dtypes = list(dict.fromkeys([each.dtype for each in tensors]))
        named = [each for each in dtypes if each and not (mixes_bool and each is ir.BOOL)]
        if len(named) > 1:
            self.fail(f"needs operands of one dtype, not {named[0]} and {named[1]}", "dtype")
        return rx.TensorType(None, None if None in dtypes else dtypes[0], -1, device_of(tensors))

    def broadcast(self, *shapes: rx.Sizes) -> rx.Sizes | None:
        """The shape that several broadcast to, or None if that depends on their variables."""
        result: list[ir.Expr | None] = []
        for axis in range(-max(map(len, shapes)), 0):
            found = [shape[axis] for shape in shapes if -axis <= len(shape)]
            constants = [each for each in map(ops.int_value, found) if each not in (None, 1)]
            if len(set(constants)) > 1:
                self.misfit(f"cannot broadcast the sizes {constants[0]} and {constants[-1]}")
            result.append(reduce(_broadcast_size, found, cast("ir.Expr | None", sizes.ONE)))
        return None if None in result else tuple(filter(None, result))


def _broadcast_size(a: ir.Expr | None, b: ir.Expr) -> ir.Expr | None:
    if a is None or a is b:
        return a
    if ops.int_value(a) == 1:
        return b
    return a if ops.int_value(b) == 1 or are_equal(a, b) else None


def device_of(tensors: Sequence[rx.TensorType]) -> str:
    devices = {each.device for each in tensors} - {""}
    if len(devices) > 1:
        raise UnknownError
    return devices.pop() if devices else ""


def ndim_of(tensors: Sequence[rx.TensorType]) -> int:
    """The number of axes that some tensors broadcast to."""
    counts = [each.ndim for each in tensors]
    return -1 if -1 in counts else max(counts)


def shapes_of(tensors: Sequence[rx.TensorType]) -> list[rx.Sizes] | None:
    """The sizes of each tensor, if those of all are known."""
    shapes = [shape for shape in map(shape_of, tensors) if shape is not None]
    return shapes if len(shapes) == len(tensors) else None


def replaced(shape: rx.Sizes, axis: int, *new: int | ir.Expr) -> list[int | ir.Expr]:
    """A shape with any number of sizes in the place of one."""
    return [*shape[:axis], *new, *shape[axis + 1 :]]
