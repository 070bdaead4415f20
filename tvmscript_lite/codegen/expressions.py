"""C for scalar expressions. What can fail is tested beforehand, in lines of its own."""

from collections.abc import Mapping
from math import inf
from typing import Any, NamedTuple

from tvmscript_lite import ir
from tvmscript_lite.arith.bounds import Bounds, constant_bounds, decide
from tvmscript_lite.codegen.types import float_literal, integer_literal, value_type
from tvmscript_lite.codegen.writer import Fault, Writer
from tvmscript_lite.diagnostics import error
from tvmscript_lite.ir import ops
from tvmscript_lite.ir.dtype import NARROW_FLOATS
from tvmscript_lite.source import Span

# How tightly C binds. Operands of the looser operators get parentheses where compilers want them.
CHOICE, OR, AND, BITS, COMPARE, SHIFT, SUM, PRODUCT, PREFIX, ATOM = range(10)
_INFIX = {
    "Add": ("+", SUM),
    "Sub": ("-", SUM),
    "Mul": ("*", PRODUCT),
    **dict.fromkeys(["Div", "FloorDiv"], ("/", PRODUCT)),
    **dict.fromkeys(["Mod", "FloorMod"], ("%", PRODUCT)),
    "EQ": ("==", COMPARE),
    "NE": ("!=", COMPARE),
    "LT": ("<", COMPARE),
    "LE": ("<=", COMPARE),
    "GT": (">", COMPARE),
    "GE": (">=", COMPARE),
    "And": ("&&", AND),
    "Or": ("||", OR),
    "BitwiseAnd": ("&", BITS),
    "BitwiseOr": ("|", BITS),
    "BitwiseXor": ("^", BITS),
    "LShift": ("<<", SHIFT),
    "RShift": (">>", SHIFT),
}
_LOOSEST_OPERAND = {OR: COMPARE, AND: COMPARE, BITS: PREFIX, COMPARE: SUM, SHIFT: PRODUCT}
_DEEPEST = 48  # Deeper expressions go through variables, or compilers run out of stack.


class Code(NamedTuple):
    """`is_wide`: an integer that C holds in 64 bits. `unrounded`: a narrow float, unrounded."""

    text: str
    binds: int = ATOM
    depth: int = 0
    is_wide: bool = False
    unrounded: str = ""

    def within(self, binds: int) -> str:
        return self.text if self.binds >= binds else f"({self.text})"


def applied(function: str, *args: Code, is_wide: bool = False) -> Code:
    text = f"{function}({', '.join([each.text for each in args])})"
    return Code(text, ATOM, 1 + max([each.depth for each in args], default=0), is_wide)


def converted(ctype: str, value: Code) -> Code:
    return Code(f"({ctype}){value.within(PREFIX)}", PREFIX, value.depth + 1, "64" in ctype)


def infix(op: str, a: Code, b: Code) -> Code:
    symbol, binds = _INFIX[op]
    left, right = _LOOSEST_OPERAND.get(binds, binds), _LOOSEST_OPERAND.get(binds, binds + 1)
    first = a.text if a.binds == binds and binds in (OR, AND) else a.within(left)
    second = b.text if b.binds == binds and binds in (OR, AND) else b.within(right)
    text = f"{first} {symbol} {second}"
    return Code(
        text, binds, max(a.depth, b.depth) + 1, binds > COMPARE and (a.is_wide or b.is_wide)
    )


class Expressions:
    """Operators, casts and choices. A subclass supplies calls and memory."""

    def __init__(self, writer: Writer, known: Mapping[ir.Var, Bounds]) -> None:
        self.out = writer
        self.span: Span | None = None  # Of the current statement.
        self.wide: set[ir.Var] = set()  # The int32 variables that C holds in 64 bits.
        self.decoded: set[ir.Buffer] = set()  # The buffers of narrow floats that hold C floats.
        self.runs_alone = False  # Whether the current statement is sure not to be vectorized.
        self._known: dict[Any, Bounds] = {**known}

    def call(self, call: ir.Call | ir.FunctionCall) -> Code:
        raise NotImplementedError

    def element(self, buffer: ir.Buffer, indices: tuple[ir.Expr, ...]) -> str:
        raise NotImplementedError

    def bounds(self, expr: ir.Expr) -> Bounds:
        self._known[expr] = found = constant_bounds(expr, self._known)
        return found

    def helper(self, kind: str, dtype: ir.DType | None, *args: Code) -> Code:
        is_wide = dtype is not None and dtype.is_integer and dtype.bits == 64
        return applied(self.out.helpers.use(kind, dtype), *args, is_wide=is_wide)

    def named(
        self, value: Code, dtype: ir.DType, hint: str = "t", keep_numbers: bool = True
    ) -> Code:
        """A value that is cheap to use twice."""
        if value.text.isidentifier() or (keep_numbers and value.text.isdigit()):
            return value
        name = self.out.names.fresh(hint)
        self.out.line(f"const {self.type_of(value, dtype)} {name} = {value.text};")
        return Code(name, is_wide=value.is_wide or dtype is ir.INT64)

    def type_of(self, value: Code, dtype: ir.DType) -> str:
        return "int64_t" if dtype is ir.INT32 and value.is_wide else value_type(dtype)

    def define(self, var: ir.Var, value: ir.Expr) -> str:
        code = self.as_type(value, var.dtype)
        code = code._replace(is_wide=True) if var in self.wide else code
        ctype, name = self.type_of(code, var.dtype), self.out.names.define(var)
        if code.is_wide:
            self.wide.add(var)
        self.out.line(f"const {ctype} {name} = {code.text};")
        return name

    def as_type(self, expr: ir.Expr, dtype: ir.DType) -> Code:
        return self.code(expr if expr.dtype is dtype else ir.Cast(dtype, expr))

    def code(self, expr: ir.Expr) -> Code:
        result = self._code(expr)
        return self.named(result, expr.dtype) if result.depth > _DEEPEST else result

    def _code(self, expr: ir.Expr) -> Code:
        match expr:
            case ir.Var():
                return Code(
                    self.out.names[expr], is_wide=expr in self.wide or expr.dtype is ir.INT64
                )
            case ir.IntImm(value, dtype):
                return Code(integer_literal(value, dtype), PREFIX, is_wide=abs(value) > 2**31)
            case ir.FloatImm(value, dtype):
                return Code(float_literal(value, dtype), PREFIX)
            case ir.Load(buffer, indices):
                element = Code(
                    self.element(buffer, indices), depth=4, is_wide=expr.dtype is ir.INT64
                )
                if buffer.dtype.name not in NARROW_FLOATS or buffer in self.decoded:
                    return element
                is_alone = self.runs_alone and buffer.dtype.name == "float16"
                return self.helper("one_value" if is_alone else "value", buffer.dtype, element)
            case ir.Cast(dtype, value):
                return self.cast(self.code(value), value.dtype, dtype)
            case ir.Binary("And" | "Or"):
                return self._logical(expr)
            case ir.Binary():
                return self._binary(expr)
            case ir.Unary(_, a, dtype):
                operand = self.code(a)
                if value_type(dtype) == "bool":
                    return Code(f"!{operand.within(PREFIX)}", BITS, operand.depth + 1)
                inverse = operand._replace(text=f"~{operand.within(PREFIX)}", binds=PREFIX)
                return self.narrowed(inverse._replace(depth=operand.depth + 1), dtype)
            case ir.Select(test, a, b) | ir.Call(
                "if_then_else", (ir.Expr() as test, ir.Expr() as a, ir.Expr() as b)
            ):
                return self._choice(self.code(test), a, b, expr.dtype)
            case ir.Let(value, var, body):
                self.out.line(f"(void){self.define(var, value)};")
                return self.code(body)
            case ir.Call() | ir.FunctionCall():
                return self.call(expr)
        what = "a pointer or a string" if expr.dtype.kind == "handle" else "this expression"
        raise error(f"{what} cannot be computed on the CPU", expr.span, code="unsupported")

    def narrowed(self, value: Code, dtype: ir.DType) -> Code:
        """A result in its own type again, where C computed it in a wider one."""
        if dtype.name in NARROW_FLOATS:
            return self.helper("round", dtype, value)._replace(unrounded=value.text)
        return converted(value_type(dtype), value) if dtype.bits < 32 else value

    def cast(self, value: Code, old: ir.DType, new: ir.DType) -> Code:
        ctype = value_type(new)
        if old is new or (old.name in NARROW_FLOATS and new is ir.FLOAT32):
            return value if old is new else value._replace(unrounded="")
        if ctype == "bool":
            return infix("NE", value, Code("0"))
        if new.name in NARROW_FLOATS:
            if old is ir.FLOAT64:
                return self.narrowed(self.helper("odd_float", None, value), new)
            return self.narrowed(value if old.is_float else converted("float", value), new)
        if old.is_float and new.is_integer:
            through = "uint64" if new.name == "uint64" else "int32"
            through = "int64" if new.name in ("int64", "uint32") else through
            value = self.helper(
                f"{through}_of", ir.FLOAT64 if old is ir.FLOAT64 else ir.FLOAT32, value
            )
            if through == new.name:
                return value._replace(is_wide=new.bits == 64)
        return (
            value
            if new is ir.INT64 and old is ir.INT32 and value.is_wide
            else converted(ctype, value)
        )

    def _binary(self, expr: ir.Binary) -> Code:
        op, dtype = expr.op, expr.a.dtype
        a, b = self.code(expr.a), self.as_type(expr.b, dtype)
        if op in ops.COMPARISONS:
            if not dtype.is_float and (a.text == b.text or dtype.bits < 32 or dtype.kind == "uint"):
                return self._quiet_comparison(expr, a, b)
            return infix(op, a, b)
        if dtype.is_float:
            computed = ir.FLOAT64 if dtype is ir.FLOAT64 else ir.FLOAT32
            if op in ("Min", "Max"):
                return self.helper("minimum" if op == "Min" else "maximum", computed, a, b)
            if op == "Mod":
                return applied("fmod" if computed is ir.FLOAT64 else "fmodf", a, b)
            return self.narrowed(infix(op, a, b), dtype)
        if value_type(dtype) == "bool":  # As numbers, so that compilers do not suspect a slip.
            a, b, dtype = converted("uint8_t", a), converted("uint8_t", b), ir.dtype("uint8")
            number = self.named(self._integer(expr, a, b, dtype), dtype)
            return infix("NE", number, Code("0"))
        # What is left in a signed type does not wrap, so it gets the bits that it needs. One with
        # no bounds comes from memory, and was shown to fit before the loads were moved.
        reach = max(map(abs, self.bounds(expr))) if op in ("Add", "Sub", "Mul", "LShift") else 0
        is_widened = dtype is ir.INT32 and (a.is_wide or b.is_wide or 2**31 <= reach < inf)
        return self._integer(expr, a, b, ir.INT64 if is_widened else dtype)

    def _integer(self, expr: ir.Binary, a: Code, b: Code, dtype: ir.DType) -> Code:
        op = expr.op
        if op in ("Min", "Max"):
            return self.helper(op.lower(), dtype, a, b)
        if op in ops.DIVISIONS or op in ("LShift", "RShift"):
            (least, _), (low, high) = self.bounds(expr.a), self.bounds(expr.b)
            if op in ops.DIVISIONS:
                if low <= 0 <= high:
                    b = self.named(b, dtype, "divisor", keep_numbers=False)
                    fault = Fault(
                        "ZeroDivisionError", "integer division by zero", expr.span or self.span
                    )
                    self.out.fail_if(f"{b.text} == 0", fault)
                is_plain = dtype.kind == "uint" or (
                    low >= 0 and (least >= 0 or op in ("Div", "Mod"))
                )
            else:
                is_plain = low >= 0 and high < expr.dtype.bits and (op == "RShift" or least >= 0)
                dtype = dtype if is_plain or dtype is ir.INT64 else expr.dtype
            if not is_plain:
                return self.helper(op.lower(), dtype, a, b)
        if dtype is ir.INT64 and not (a.is_wide or (b.is_wide and op not in ops.BITWISE)):
            a = converted("int64_t", a)
        elif dtype.bits == 16 and op in ("Mul", "LShift"):  # As an `int`, it could overflow.
            a = converted("uint32_t", a)
        return self.narrowed(infix(op, a, b), dtype)._replace(is_wide=dtype.bits == 64)

    def _quiet_comparison(self, expr: ir.Binary, a: Code, b: Code) -> Code:
        """Compilers warn of a comparison that the types or the text decide, so decide it here."""
        (low, high), (least, greatest) = self.bounds(expr.a), self.bounds(expr.b)
        verdict = decide(expr.op, (0, 0) if a.text == b.text else (low - greatest, high - least))
        if verdict is None:
            return infix(expr.op, a, b)
        return Code(f"((void){a.within(PREFIX)}, (void){b.within(PREFIX)}, {str(verdict).lower()})")

    def _logical(self, expr: ir.Binary) -> Code:
        a = self.code(expr.a)
        with self.out.capture() as lines:
            b = self.code(expr.b)
            if lines:
                result = self.out.names.unique("test")
                self.out.line(f"{result} = {b.text};")
        if not lines:
            return infix(expr.op, a, b)
        self.out.line(f"bool {result} = {a.text};")
        self.out.block(f"if (!{result})" if expr.op == "Or" else f"if ({result})", lines)
        return Code(result)

    def _choice(self, test: Code, a: ir.Expr, b: ir.Expr, dtype: ir.DType) -> Code:
        """Only the chosen side is evaluated, and so only it can fail."""
        blocks, sides = [], []
        for side in a, b:
            with self.out.capture() as lines:
                sides.append(self.as_type(side, dtype))
            blocks.append(lines)
        is_wide = any(side.is_wide for side in sides)
        if not any(blocks):
            first, second = [side.within(SHIFT) for side in sides]
            depth = max(each.depth for each in (test, *sides)) + 1
            return Code(f"{test.within(OR)} ? {first} : {second}", CHOICE, depth, is_wide)
        result = Code(self.out.names.unique("chosen"), is_wide=is_wide)
        self.out.line(f"{self.type_of(result, dtype)} {result.text};")
        for header, lines, code in zip([f"if ({test.text})", "} else"], blocks, sides, strict=True):
            with self.out.capture() as assignment:
                self.out.line(f"{result.text} = {code.text};")
            self.out.block(header, lines + assignment, footer="")
        self.out.line("}")
        return result
