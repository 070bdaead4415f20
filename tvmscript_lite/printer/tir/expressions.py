"""Prints expressions and attribute values."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import ScriptError, error
from tvmscript_lite.dialects import Dialect, Trait
from tvmscript_lite.ir import ops
from tvmscript_lite.ir.intrinsics import INTRINSICS
from tvmscript_lite.ir.operators import FUNCTION_OPS, INFIX_OPS
from tvmscript_lite.printer.core.output import Output
from tvmscript_lite.printer.core.text import float_text, tuple_text
from tvmscript_lite.syntax import tree
from tvmscript_lite.syntax.literals import quote

_SYMBOLS = {op: symbol for symbol, op in INFIX_OPS.items()}
_FUNCTIONS = {op: name for name, op in FUNCTION_OPS.items()}
_SIMPLE_FIELD = r"[\w .+*/%-]*(\[[\w ,.+*/%-]*\][\w .+*/%-]*)*"
_ALWAYS_NAMED = (ir.BOOL, ir.INT32, ir.INT64, ir.FLOAT32)  # This saves loading the table.
_SYNC_DEFAULTS = (ops.const(False), ops.const(-1))


def has_constructor(dtype: ir.DType, dialect: Dialect) -> bool:
    """Whether a name such as `T.int8x4` can be called. Those with two lanes exist, but fail."""
    if dtype in _ALWAYS_NAMED or dtype.kind == "handle":
        return not dtype.is_vector
    return dtype.lanes != 2 and dialect.has_name(dialect.spell_dtype(dtype.name))


class ExpressionPrinter:
    """Prints expressions with the names in `out`.

    `declare` names a symbol that is used where nothing has defined it. `scalars` are the buffers
    that are spelled as mutable scalars, and `pointers` those spelled as `T.allocate`'s pointer.
    """

    def __init__(self, out: Output, dialect: Dialect, module_name: str = "Module") -> None:
        self.out = out
        self.dialect = dialect
        self.has = dialect.has
        self.module_name = module_name
        self.declare: Callable[[ir.Symbol], str] = out.define
        self.scalars: set[ir.Buffer] = set()
        self.pointers: set[ir.Buffer] = set()
        self.in_lambda = False  # Python runs a lambda itself, so `and`, `or` and `not` fail there.
        self.origin = dialect  # The version that the IR was read from.
        self.imports: dict[str, str] = {}  # The name of each helper that is used, by its path.

    def expr(self, node: ir.Node) -> str:
        return _HANDLERS[type(node)](self, node)

    def exprs(self, nodes: Iterable[ir.Node]) -> str:
        return ", ".join([_HANDLERS[type(node)](self, node) for node in nodes])

    def operand(self, node: ir.Node, precedence: int) -> str:
        """An expression, in parentheses unless it binds at least as tightly as `precedence`."""
        if type(node) is ir.Binary:
            return self._binary(node, precedence)
        text, own = _HANDLERS[type(node)](self, node), tree.ATOM
        if type(node) is ir.IntImm:
            own = tree.UNARY if node.value < 0 and node.dtype is ir.INT32 else tree.ATOM
        elif type(node) is ir.Unary and self._is_prefix(node):
            own = tree.NOT if node.op == "Not" else tree.UNARY
        elif type(node) is ir.Opaque and node.form == "operator":
            own = tree.INFIX_PRECEDENCE[node.text]
        return text if own >= precedence else f"({text})"

    # ---- Types

    def dtype_name(self, dtype: ir.DType) -> str:
        return self.dialect.spell_dtype(dtype.name)

    def type_text(self, dtype: ir.DType) -> str:
        """A type as an annotation."""
        if not _is_typed_pointer(dtype):
            return f"T.{self.dtype_name(dtype)}"
        if dtype.pointee == "TensorMap":
            return "T.TensorMap()"
        if not dtype.pointee:
            return f"T.handle(storage_scope={quote(dtype.scope)})"
        return f'T.handle("{self.dialect.spell_dtype(dtype.pointee)}", {quote(dtype.scope)})'

    def new_variable(self, var: ir.Var) -> str:
        """The call that makes a variable."""
        if var.dtype.is_number and not has_constructor(var.dtype, self.dialect):
            return f'T.Var({quote(var.name)}, "{self.dtype_name(var.dtype)}")'
        text = self.type_text(var.dtype)
        if var.is_size:
            self.dialect.require(Trait.SIZE_VARIABLES, var.span)
            return f"{text}(is_size_var=True)"
        return text if _is_typed_pointer(var.dtype) else f"{text}()"

    def _type_argument(self, dtype: ir.DType) -> str:
        if dtype.kind == "handle" and self.has(Trait.POINTER_TYPE_OBJECTS):
            return f"{self.new_variable(ir.Var('', dtype))}.ty"
        return f'"{self.dtype_name(dtype)}"'

    # ---- Leaves

    def name(self, symbol: ir.Symbol) -> str:
        return self.out.names.get(symbol) or self.declare(symbol)

    def buffer(self, buffer: ir.Buffer) -> str:
        name = self.out.names.get(buffer) or self.declare(buffer)
        if buffer in self.scalars:
            return f"{name}.{self.dialect.scalar_buffer}"
        return name

    def _pointer(self, node: ir.BufferData) -> str:
        buffer = node.buffer
        return self.name(buffer) if buffer in self.pointers else f"{self.buffer(buffer)}.data"

    def _int(self, node: ir.IntImm) -> str:
        if node.dtype is ir.INT32:
            return str(node.value)
        if not has_constructor(node.dtype, self.dialect):
            return f'T.IntImm("{node.dtype.name}", {node.value})'
        return f"T.{node.dtype.name}({bool(node.value) if node.dtype is ir.BOOL else node.value})"

    def _float(self, node: ir.FloatImm) -> str:
        text = float_text(node.value, self.has(Trait.POINTED_FLOATS))
        if has_constructor(node.dtype, self.dialect):
            return f"T.{self.dtype_name(node.dtype)}({text})"
        number = text if math.isfinite(node.value) else f"float({text})"
        return f'T.FloatImm("{self.dtype_name(node.dtype)}", {number})'

    # ---- Operators

    def _infix_symbol(self, node: ir.Binary) -> str | None:
        """The operator to write between the operands, if reading that would give this node."""
        op = node.op
        if (op == "Div" and not node.dtype.is_float) or _folds(node):
            return None
        if op in ops.BITWISE and not self.has(Trait.BIT_OPERATORS):
            return None
        is_call = op in ops.LOGICAL and (node.dtype.is_vector or self.in_lambda)
        return None if is_call else _SYMBOLS.get(op)

    def _binary(self, node: ir.Binary, outer: int = 0) -> str:
        """`outer` is the precedence that it must have to go without parentheses."""
        symbol = self._infix_symbol(node)
        if symbol is None:
            is_exact = node.op not in _FUNCTIONS or node.op == "Div" or _folds(node)
            if is_exact and node.op in ops.BITWISE and not self.has(Trait.BIT_OPERATORS):
                return self._unfolded_call(_FUNCTIONS[node.op], node)
            name = node.op if is_exact else _FUNCTIONS[node.op]
            return f"T.{name}({self.expr(node.a)}, {self.expr(node.b)})"
        precedence = tree.INFIX_PRECEDENCE[symbol]
        is_comparison = precedence == tree.COMPARISON
        chain = [(symbol, node.b)]  # A long sum is a loop here, not a recursion.
        while not is_comparison and type(left := node.a) is ir.Binary:
            symbol = self._infix_symbol(left)
            if symbol is None or tree.INFIX_PRECEDENCE[symbol] != precedence:
                break
            chain.append((symbol, (node := left).b))
        pieces = [self.operand(node.a, precedence + 1 if is_comparison else precedence)]
        for symbol, right in reversed(chain):
            pieces += symbol, self.operand(right, precedence + 1)
        return " ".join(pieces) if precedence >= outer else f"({' '.join(pieces)})"

    def _unfolded_call(self, name: str, node: ir.Binary | ir.Unary) -> str:
        """A bit operator on constants, in a version where only `T.call_intrin` does not fold it."""
        operands = ", ".join([self.value(each) for each in ir.children(node)])
        op = self.dialect.spell_key(f"tirx.{name}")
        return f'T.call_intrin("{self.dtype_name(node.dtype)}", "{op}", {operands})'

    def _is_prefix(self, node: ir.Unary) -> bool:
        """Whether reading it as a prefix operator would give this node."""
        if node.op == "Not":
            return not self.in_lambda
        return self.has(Trait.BIT_OPERATORS) and type(node.a) is not ir.IntImm

    def _unary(self, node: ir.Unary) -> str:
        if node.op == "Not" and self.in_lambda:
            return f"T.Not({self.expr(node.a)})"
        if node.op == "Not":
            return f"not {self.operand(node.a, tree.NOT)}"
        if self._is_prefix(node):
            return f"~{self.operand(node.a, tree.UNARY)}"
        if self.has(Trait.BIT_OPERATORS):
            return f"T.BitwiseNot({self.expr(node.a)})"
        if type(node.a) is ir.IntImm:
            return self._unfolded_call("bitwise_not", node)
        return f"T.bitwise_not({self.expr(node.a)})"

    # ---- Buffers

    def element(self, buffer: ir.Buffer, indices: Sequence[ir.Expr], slices: bool) -> str:
        if buffer in self.scalars and ir.identical(indices[0], _ZERO):
            return self.name(buffer)
        name = self.buffer(buffer)
        if slices and indices and type(last := indices[-1]) is ir.Ramp:
            step = ops.int_value(last.stride) or 0
            if step > 0 and not any(each.dtype.is_vector for each in indices[:-1]):
                outer = [self.expr(index) for index in indices[:-1]]
                stop = ops.add(last.base, ops.mul(ops.lane_count(last.dtype), last.stride))
                bounds = [last.base, stop] if step == 1 else [last.base, stop, last.stride]
                return f"{name}[{', '.join([*outer, ':'.join([self.expr(b) for b in bounds])])}]"
        return f"{name}[{self.exprs(indices) or '()'}]"

    def _load(self, node: ir.Load) -> str:
        return self.element(node.buffer, node.indices, self.has(Trait.SLICE_OPERANDS))

    def region(self, node: ir.Region, points: bool = True) -> str:
        name, items = self.buffer(node.buffer), []
        for each in node.ranges:
            start = self.expr(each.min)
            is_one = type(each.extent) is ir.IntImm and each.extent.value == 1
            is_point = points and is_one and each.extent.dtype is ops.point(each.min).extent.dtype
            items.append(start if is_point else f"{start}:{self.expr(stop_of(each))}")
        return f"{name}[{', '.join(items) or '()'}]"

    # ---- Calls

    def _call(self, node: ir.Call) -> str:
        op, args = node.op, node.args
        row = INTRINSICS.get(op)
        if op == "print" and node.dtype is ir.VOID:
            items = [*[self._printed(arg) for arg in args], *self._keywords(node.keywords)]
            return f"print({', '.join(items)})"
        if op in ("masked_load", "masked_store") and not self.has(Trait.MASKED_CALLS):
            return self._predicated(node)
        if op == "tvm_storage_sync" and not self.has(Trait.SYNC_FLAGS):
            if not ir.identical(args[1:], _SYNC_DEFAULTS):
                self.dialect.require(Trait.SYNC_FLAGS, node.span)
            args = args[:1]
        if op == "call_intrin" and type(args[0]) is ir.StringImm:
            args = ir.StringImm(self.dialect.spell_key(args[0].value)), *args[1:]
        is_modelled = node.dtype is not ir.UNKNOWN or row is not None
        if not is_modelled and ("." in op or op.endswith("_id")):
            self.dialect.require(Trait.TILES, node.span)
        items = [self._argument(arg) if is_modelled else self.value(arg) for arg in args]
        if op == "call_intrin" or (row and row.result == "first"):
            items.insert(0, self._type_argument(node.dtype))
        elif row and row.result == "last":
            items.append(self._type_argument(node.dtype))
        items += self._keywords(node.keywords)
        return f"T.{self._function_name(node)}({', '.join(items)})"

    def _function_name(self, node: ir.Call) -> str:
        """A name that no version has is printed as it was read, which `check` reports."""
        name, origin = self.dialect.spell(node.op, node.span), self.origin
        is_lost = origin is not self.dialect and not self.dialect.has_name(name)
        if is_lost and origin.has_name(origin.spelling(node.op) or name):
            message = f"TVM {self.dialect.version} has no `T.{name}`"
            raise error(message, node.span, code="inexpressible")
        return name

    def _printed(self, value: ir.Value) -> str:
        """An argument of `print`. Text with values in it is an f-string, if they fit in one."""
        if type(value) is not ir.Call or value.op != "print":
            return self.value(value)
        f_string, template, fields = "", "", []
        for part in value.args:
            if type(part) is ir.StringImm:
                f_string += part.value.replace("{", "{{").replace("}", "}}")
                template += part.value.replace("%", "%%")
                continue
            spec = ""
            if type(part) is ir.Call and part.op == "print":
                spec, part = str(part.keywords["format"]), part.args[0]
            fields.append(self.value(part))
            f_string += f"{{{fields[-1]}{spec.replace('%', ':')}}}"
            template += spec or "%s"
        if all(re.fullmatch(_SIMPLE_FIELD, field) for field in fields):
            return f"f{quote(f_string)}"
        return f"{quote(template)} % {tuple_text(fields)}"

    def _argument(self, value: ir.Value) -> str:
        return self.expr(value) if isinstance(value, ir.Expr) else self.value(value)

    def _keywords(self, keywords: ir.Attrs) -> list[str]:
        return [f"{key}={self.value(value)}" for key, value in keywords.items()]

    def _predicated(self, node: ir.Call) -> str:
        self.dialect.require(Trait.PREDICATED_ACCESS, node.span)
        buffer, *indices, mask = [self._argument(arg) for arg in node.args]
        if node.op == "masked_load":
            return f"{buffer}.vload([{', '.join(indices)}], predicate={mask})"
        return f"{buffer}.vstore([{', '.join(indices[1:])}], {indices[0]}, predicate={mask})"

    def _function_call(self, node: ir.FunctionCall) -> str:
        args = ", ".join([self._argument(arg) for arg in node.args])
        return f"{self.module_name}.{node.function}({args})"

    def _let(self, node: ir.Let) -> str:
        if node.var.dtype.kind == "handle":
            self.dialect.require(Trait.POINTER_LETS, node.span)
        binding = f"{self.name(node.var)}: {self.expr(node.value)}"
        return f"T.Let({self.expr(node.body)}, where={{{binding}}})"

    def _lambda(
        self, node: ir.Node, variables: Sequence[ir.Var], results: Sequence[ir.Expr], bare: bool
    ) -> str:
        self.out.open(node)
        names = ", ".join([self.out.define(var) for var in variables])
        outer, self.in_lambda = self.in_lambda, True
        texts = [self.expr(result) for result in results]
        self.in_lambda = outer
        self.out.close_inline()
        return f"lambda {names}: {texts[0] if bare and len(texts) == 1 else tuple_text(texts)}"

    def _reducer(self, node: ir.Reducer) -> str:
        combine = self._lambda(node, node.lhs + node.rhs, node.results, bare=True)
        return f"T.comm_reducer({combine}, [{self.exprs(node.identity)}])"

    def _index_map(self, node: ir.IndexMap) -> str:
        items = [self._lambda(node, node.indices, node.results, bare=False)]
        if inverse := node.inverse:
            text = self._lambda(inverse, inverse.indices, inverse.results, bare=False)
            items.append(f"inverse_index_map={text}")
        if node.indices and node.indices[0].dtype is not ir.INT64:
            items.append(f'index_dtype="{node.indices[0].dtype}"')
        return f"T.index_map({', '.join(items)})"

    def _iter_var(self, node: ir.IterVar) -> str:
        fields = self.name(node.var), self.value(node.domain), quote(node.kind), quote(node.thread)
        return f"T.iter_var({', '.join(fields)})"

    def _target(self, node: ir.Target) -> str:
        config = target_config(node)
        if isinstance(config, str) or node.options or node.host is None:
            return f"T.target({self.value(config)})"
        return f"T.target({quote(node.kind)}, host={self.value(target_config(node.host))})"

    def _opaque(self, node: ir.Opaque) -> str:
        self.dialect.require(Trait.TILES, node.span)
        parts: tuple[Any, ...] = node.operands
        match node.form:
            case "attribute":
                return f"{self.operand(parts[0], tree.ATOM)}.{node.text}"
            case "call":
                items = [*[self.value(arg) for arg in parts[1]], *self._keywords(parts[2])]
                return f"{self.operand(parts[0], tree.ATOM)}({', '.join(items)})"
            case "index":
                return f"{self.operand(parts[0], tree.ATOM)}[{self._values(parts[1])}]"
            case "tuple":
                return tuple_text([self.value(part) for part in parts])
            case "import":
                return self._imported(node.text)
            case "slice":
                bounds = ["" if bound is None else self.value(bound, "()") for bound in parts]
                return ":".join(bounds if bounds[2] else bounds[:2])
            case "operator":
                precedence = tree.INFIX_PRECEDENCE[node.text]
                left, right = [
                    self.operand(part, precedence + i)
                    if isinstance(part, ir.Expr) and type(part) is not ir.IntImm
                    else self.value(part)
                    for i, part in enumerate(parts)
                ]
                return f"{left} {node.text} {right}"
        return node.text

    def _imported(self, path: str) -> str:
        """A helper goes by the name of its class, if it is in one, or else by its own."""
        owner = match[0] if (match := re.match(r".*?\.[A-Z]\w*", path)) else path
        if owner not in self.imports:
            self.imports[owner] = self.out.reserve(owner.rpartition(".")[2])
        return self.imports[owner] + path.removeprefix(owner)

    # ---- Attribute values

    def value(self, value: ir.Value, brackets: str = "[]") -> str:
        """An attribute value, where `1` is Python's integer and `T.int32(1)` the IR's."""
        match value:
            case str():
                return quote(value)
            case float():
                return float_text(value) if math.isfinite(value) else f'float("{value}")'
            case tuple() if brackets == "()":
                return tuple_text([self.value(item, brackets) for item in value])
            case tuple():
                return f"[{self._values(value)}]"
            case ir.IntImm(number, ir.INT32):
                return f"T.int32({number})"
            case ir.StringImm(text):
                return quote(text)
            case ir.Load(buffer, indices):
                return self.element(buffer, indices, slices=False)
            case ir.Region(_, ranges):
                return self.region(value, any(ops.int_value(r.extent) != 1 for r in ranges))
            case ir.Node():
                return self.expr(value)
        return str(value)

    def _values(self, values: Iterable[ir.Value]) -> str:
        return ", ".join([self.value(value) for value in values])

    def _dict(self, attrs: ir.Attrs) -> str:
        return f"{{{', '.join([f'{quote(key)}: {self.value(v)}' for key, v in attrs.items()])}}}"

    def annotations(self, attrs: ir.Attrs) -> str:
        """A dict whose keys are spelled for the version."""
        if self.has(Trait.TIRX_KEYS):
            return self._dict(attrs)
        spell, items = self.dialect.spell_key, dict[str, ir.Value]()
        for key, value in attrs.items():
            if type(value) is tuple:
                value = tuple([spell(item) if type(item) is str else item for item in value])
            items[self.dialect.spell_attribute(key, attrs.span)] = value
        return self._dict(ir.Attrs.of(items))


_ZERO = ops.const(0)


def stop_of(bounds: ir.Range | ir.For | ir.Axis) -> ir.Expr:
    match bounds.extent:  # Values of unknown type do not cancel when the extent is simplified.
        case ir.Binary("Sub", stop, start, ir.UNKNOWN) if ir.identical(start, bounds.min):
            return stop
    return ops.add(bounds.min, bounds.extent)


def _is_typed_pointer(dtype: ir.DType) -> bool:
    """Whether a type is written as a call, such as `T.handle("int8", "global")`."""
    return dtype.kind == "handle" and dtype is not ir.HANDLE


def _folds(node: ir.Binary) -> bool:
    try:
        return ops.fold(node.op, node.a, node.b) is not None
    except ScriptError:  # A division by zero, say, which only the exact form can state.
        return True


def target_config(target: ir.Target) -> ir.Value:
    if not target.options and target.host is None:
        return target.kind
    items = {**target.options, "tag" if "/" in target.kind else "kind": target.kind}
    if target.host is not None:
        items["host"] = target_config(target.host)
    return ir.Attrs.of(items)


_HANDLERS: dict[type, Callable[[ExpressionPrinter, Any], str]] = {
    ir.Var: ExpressionPrinter.name,
    ir.Buffer: ExpressionPrinter.buffer,
    ir.BufferData: ExpressionPrinter._pointer,
    ir.IntImm: ExpressionPrinter._int,
    ir.FloatImm: ExpressionPrinter._float,
    ir.StringImm: lambda self, node: quote(node.value),
    ir.Binary: ExpressionPrinter._binary,
    ir.Unary: ExpressionPrinter._unary,
    ir.Cast: lambda self, node: f'T.Cast("{self.dtype_name(node.dtype)}", {self.expr(node.value)})',
    ir.Select: lambda self, node: f"T.Select({self.exprs(ir.children(node))})",
    ir.Ramp: lambda self, node: (
        f"T.Ramp({self.exprs([node.base, node.stride, ops.lane_count(node.dtype)])})"
    ),
    ir.Broadcast: lambda self, node: (
        f"T.Broadcast({self.exprs([node.value, ops.lane_count(node.dtype)])})"
    ),
    ir.Shuffle: lambda self, node: (
        f"T.Shuffle([{self.exprs(node.vectors)}], [{self.exprs(node.indices)}])"
    ),
    ir.Load: ExpressionPrinter._load,
    ir.Let: ExpressionPrinter._let,
    ir.Call: ExpressionPrinter._call,
    ir.FunctionCall: ExpressionPrinter._function_call,
    ir.Opaque: ExpressionPrinter._opaque,
    ir.Attrs: ExpressionPrinter._dict,
    ir.Range: lambda self, node: f"T.Range({self.exprs([node.min, stop_of(node)])})",
    ir.Region: ExpressionPrinter.region,
    ir.Reducer: ExpressionPrinter._reducer,
    ir.IndexMap: ExpressionPrinter._index_map,
    ir.IterVar: ExpressionPrinter._iter_var,
    ir.Target: ExpressionPrinter._target,
}
