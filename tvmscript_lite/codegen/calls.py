"""C for intrinsics, for calls into libm and to other functions, and for memory."""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

from tvmscript_lite import ir
from tvmscript_lite.arith.bounds import Bounds
from tvmscript_lite.codegen.expressions import (
    PREFIX,
    Code,
    Expressions,
    applied,
    converted,
    infix,
)
from tvmscript_lite.codegen.math_helpers import OF_FLOATS
from tvmscript_lite.codegen.types import storage_type, value_type
from tvmscript_lite.codegen.writer import CScope, Fault, Writer
from tvmscript_lite.diagnostics import ScriptError, counted, did_you_mean, error
from tvmscript_lite.ir import intrinsics, ops
from tvmscript_lite.ir.dtype import NARROW_FLOATS
from tvmscript_lite.ir.intrinsics import IN_BOUNDS, LIBM, MULTIPLY_ADD, POINTER

_TRANSPARENT = ("likely", "tvm_thread_invariant", "ignore_loop_partition")
# Intrinsics that libm lacks or names differently. `{f}` makes a function or a constant a float's.
_FORMULAS = {
    "round": "nearbyint{f}({0})",
    "exp10": "pow{f}(10.0{f}, {0})",
    "rsqrt": "(1.0{f} / sqrt{f}({0}))",
    "sigmoid": "(1.0{f} / (1.0{f} + exp{f}(-({0}))))",
}


class Callee(NamedTuple):
    name: str
    returns: ir.DType | None


class ExpressionEmitter(Expressions):
    """Writes any expression as C. `scalars` are the one-element buffers that are C variables."""

    def __init__(
        self, writer: Writer, known: Mapping[ir.Var, Bounds], callees: Mapping[str, Callee]
    ) -> None:
        super().__init__(writer, known)
        self.scalars: set[ir.Buffer] = set()
        # The indices that the current statement has checked, each with the block where it did.
        self.checked: dict[Hashable, tuple[Code, CScope]] = {}
        self._callees = callees

    def element(self, buffer: ir.Buffer, indices: tuple[ir.Expr, ...]) -> str:
        name, index = self.out.names[buffer], self.code(indices[0])
        if buffer not in self.scalars:
            return f"{name}[{index.text}]"
        if index.text != "0":
            self.out.line(f"(void){index.within(PREFIX)};")
        return name

    def call(self, call: ir.Call | ir.FunctionCall) -> Code:
        if isinstance(call, ir.FunctionCall):
            return self._function(call)
        match call.op, call.args:
            case op, (ir.Expr() as index, ir.Expr() as size, str(name), int(axis)) if (
                op == IN_BOUNDS
            ):
                what = f"dimension {axis} of `{name}`"
                fault = Fault("IndexError", what, call.span or self.span, is_access=True)
                return self._in_bounds(index, size, fault)
            case op, (ir.BufferData(owner), ir.Expr() as offset) if op == POINTER:
                start = Code(self.out.names[owner])
                if (ctype := storage_type(ir.dtype(call.dtype.pointee))) != storage_type(
                    owner.dtype
                ):
                    start = converted(f"{ctype} *", start)
                return (
                    start if ops.int_value(offset) == 0 else infix("Add", start, self.code(offset))
                )
            case op, args if op == MULTIPLY_ADD:
                return self.helper("fma", call.dtype, *[self.code(x) for x in _numbers(call, args)])
            case op, (ir.Expr() as value,) if op in _TRANSPARENT:
                return self.code(value)
            case "undef", _:
                return Code("0")
            case "reinterpret", (ir.Expr() as value,):
                return self._reinterpreted(value, call.dtype)
            case "call_extern" | "call_pure_extern", (ir.StringImm(name), *rest):
                return self._extern(call, name, rest)
            case op, _ if op in intrinsics.MATH:
                return self._math(call, _numbers(call, call.args))
        raise _unsupported(call)

    def _in_bounds(self, index: ir.Expr, size: ir.Expr, fault: Fault) -> Code:
        key = ir.identity_key((index, size))
        if key in self.checked and self.checked[key][1] in self.out.scopes:
            return self.checked[key][0]
        value = self.named(self.code(index), index.dtype, "index")
        report = Code("fault"), Code(self.out.text(fault))
        self.out.leave_if(self.helper("outside", None, value, self.code(size), *report).text)
        if not any(ir.find(index, ir.FunctionCall)):
            self.checked[key] = value, self.out.scopes[-1]
        return value

    def _function(self, call: ir.FunctionCall) -> Code:
        callee = self._callees[call.function]
        args = [self.code(each) for each in call.args if isinstance(each, ir.Expr)]
        result = Code("0")
        if callee.returns is not None:
            result = Code(self.out.names.fresh("returned"), is_wide=callee.returns is ir.INT64)
            self.out.line(f"{value_type(callee.returns)} {result.text} = 0;")
            args.append(Code(f"&{result.text}"))
        self.checked.clear()  # The callee may change what an index was loaded from.
        self.out.leave_if(applied(callee.name, *args, Code("fault")).text)
        if callee.returns is None or not call.dtype.is_number:
            return result
        return self.cast(result, callee.returns, call.dtype)

    def _extern(self, call: ir.Call, name: str, given: list[ir.Value]) -> Code:
        base = name if name in LIBM else name.removesuffix("f")
        if base not in LIBM:
            hint = did_you_mean(name, LIBM) or "only libm and the module's functions can be called"
            raise error(f"there is no function `{name}`", call.span, hint=hint, code="unsupported")
        if len(given) != LIBM[base]:
            raise error(f"`{name}` takes {counted(LIBM[base], 'argument')}", call.span)
        dtype = ir.FLOAT64 if base == name else ir.FLOAT32
        result = applied(name, *self._float_arguments(base, _numbers(call, given), dtype))
        return self.cast(result, dtype, call.dtype) if call.dtype.is_number else result

    def _float_arguments(self, name: str, args: list[ir.Expr], dtype: ir.DType) -> list[Code]:
        types = [dtype, ir.INT32] if name == "ldexp" else [dtype] * len(args)
        return [self.as_type(each, wanted) for each, wanted in zip(args, types, strict=True)]

    def _math(self, call: ir.Call, args: list[ir.Expr]) -> Code:
        op, dtype = call.op, args[0].dtype
        if op.startswith("q_multiply_shift"):
            return self._fixed_point_product(args)
        if op in ("popcount", "clz") or (op == "pow" and dtype.is_integer):
            if not dtype.is_integer:
                raise error(f"`T.{op}` needs an integer, not {dtype}", call.span, code="dtype")
            result = self.helper(op, dtype, *[self.as_type(each, dtype) for each in args])
            return result._replace(is_wide=call.dtype.bits == 64)
        if op == "nextafter" and dtype.name in NARROW_FLOATS:
            raise _unsupported(call)
        computed = ir.FLOAT32 if value_type(dtype) == "float" else ir.FLOAT64
        values = self._float_arguments(op, args, computed)
        if op == "isnan":
            return infix("NE", applied("isnan", *values), Code("0"))
        suffix = "f" if computed is ir.FLOAT32 else ""
        result = applied(op + suffix, *values)
        is_square = op == "pow" and values[1].text == "2.0f"  # Compilers make that a product.
        if op in OF_FLOATS and computed is ir.FLOAT32 and not is_square:
            result = self.helper(op, computed, *values)
        elif op in _FORMULAS:
            result = result._replace(text=_FORMULAS[op].format(values[0].text, f=suffix))
        return self.cast(result, computed, call.dtype)

    def _fixed_point_product(self, args: list[ir.Expr]) -> Code:
        x, y, *rest = [ops.cast(ir.INT64, each) for each in args]
        zero = ops.const(0, ir.INT64)
        if len(rest) == 2:
            q, shift = rest
            left, right = ops.maximum(shift, zero), ops.maximum(ops.sub(zero, shift), zero)
        else:
            left, right, q, shifts_left, _ = rest
            left = ops.select(ops.binary("NE", shifts_left, zero), left, zero)
        return self.helper(
            "q_multiply_shift", None, *[self.code(e) for e in (x, y, q, left, right)]
        )

    def _reinterpreted(self, value: ir.Expr, dtype: ir.DType) -> Code:
        if value.dtype.bits != dtype.bits:
            raise error(f"{value.dtype} and {dtype} differ in size", code="dtype")
        code = self.code(value)
        if value.dtype.is_float:
            code = self.helper("bits", value.dtype, code)
        if dtype.is_float:
            return self.helper("value", dtype, converted(f"uint{dtype.bits}_t", code))
        return converted(value_type(dtype), code)


def _numbers(call: ir.Call, args: tuple[ir.Value, ...] | list[ir.Value]) -> list[ir.Expr]:
    found = [each for each in args if isinstance(each, ir.Expr) and each.dtype.is_number]
    if len(found) < len(args):
        raise error(f"`T.{call.op}` takes only numbers here", call.span, code="dtype")
    return found


def _unsupported(call: ir.Call) -> ScriptError:
    return error(f"`T.{call.op}` cannot run on the CPU", call.span, code="unsupported")
