"""Prints the types and the values of Relax."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import ScriptError
from tvmscript_lite.dialects import NEWEST, VERSIONS, Dialect, Trait, dialect
from tvmscript_lite.ir import relax as rx
from tvmscript_lite.printer.core.output import Output
from tvmscript_lite.printer.core.text import float_text, tuple_text
from tvmscript_lite.printer.tir.expressions import ExpressionPrinter, target_config
from tvmscript_lite.relax.operators import written
from tvmscript_lite.syntax.literals import quote

# These read `R.Any()`, but not `R.Any`.
_TAKE_ONLY_CALLED_TYPES = ("call_inplace_packed", "invoke_closure", "invoke_pure_closure")


class RelaxPrinter:
    """Prints with the names in `out`.

    The printer of a function sets `is_quoted`, which picks the sizes to write as strings, and
    `module_alias`, which gives the name of the module. `scalars` has the variable that a size
    stands for, in the versions where the two have different names.
    """

    def __init__(self, out: Output, dialect: Dialect) -> None:
        self.out, self.dialect = out, dialect
        self.tir = ExpressionPrinter(out, dialect)
        self.is_quoted: Callable[[ir.Expr], bool] = lambda size: False
        self.module_alias: Callable[[], str] = lambda: "cls"
        self.is_own_version = False
        self.scalars: dict[ir.Expr, rx.Var] = {}

    def has(self, trait: Trait) -> bool:
        return self.dialect.has(trait)

    # ---- Sizes

    def size(self, size: ir.Expr) -> str:
        if type(size) is ir.IntImm and size.dtype in (ir.INT64, ir.BOOL):
            return str(bool(size.value) if size.dtype is ir.BOOL else size.value)
        is_leaf = type(size) in (ir.Var, ir.IntImm)
        text = self.tir.value(size if is_leaf else ir.rewrite(size, _with_bare_constants))
        return quote(text) if self.is_quoted(size) else text

    def _sizes(self, sizes: Iterable[ir.Expr]) -> list[str]:
        return [self.size(each) for each in sizes]

    # ---- Types

    def type_text(self, node: rx.Type) -> str:
        match node:
            case rx.TensorType():
                return self._distributed(node) if node.mesh else self._tensor(node)
            case rx.ShapeType(None, ndim):
                return f"R.Shape(ndim={ndim})"
            case rx.ShapeType(sizes):
                return f"R.Shape([{', '.join(self._sizes(sizes or ()))}])"
            case rx.TupleType(fields):
                return _applied("R.Tuple", [self._part(each) for each in fields])
            case rx.PrimType(dtype, None):
                is_tir = self.has(Trait.PRIM_EXPRESSIONS)
                return self.tir.type_text(dtype) if is_tir else f"R.Prim({self._dtype(dtype)})"
            case rx.PrimType(_, ir.Expr() as value):
                self.dialect.require(Trait.PRIM_TYPE_VALUES, node.span)
                return f"R.Prim(value={self.size(value)})"
            case rx.CallableType():
                return self._callable(node)
            case rx.StringType() if self.has(Trait.STRING_TYPE):
                return "I.StringType()"
        return "R.Any" if self.has(Trait.RELAX_TYPES) else "R.Object"

    def _part(self, node: rx.Type) -> str:
        """A type within another, where TVM prints `T.int64` but reads only `R.Prim`."""
        if isinstance(node, rx.PrimType) and node.value is None:
            return f"R.Prim({self._dtype(node.dtype)})"
        return self.type_text(node)

    def _dtype(self, dtype: ir.DType) -> str:
        return f'"{self.tir.dtype_name(dtype)}"'

    def _shape(self, node: rx.TensorType) -> list[str]:
        if isinstance(node.shape, rx.Var):
            return [self.expr(node.shape)]
        return [] if node.shape is None else [tuple_text(self._sizes(node.shape))]

    def _tensor(self, node: rx.TensorType) -> str:
        items = self._shape(node)
        if node.dtype:
            items.append(f"dtype={self._dtype(node.dtype)}")
        if node.shape is None and node.ndim >= 0:
            items.append(f"ndim={node.ndim}")
        if node.device:
            items.append(f"vdevice={quote(node.device)}")
        return _applied("R.Tensor", items)

    def _distributed(self, node: rx.TensorType) -> str:
        rest = {"dtype": self._dtype(node.dtype)} if node.dtype else {}
        rest |= {"device_mesh": quote(node.mesh), "placement": quote(node.placement)}
        if node.shape is None and node.ndim >= 0:
            rest["ndim"] = str(node.ndim)
        is_whole = node.shape is not None and node.dtype
        items = rest.values() if is_whole else [f"{key}={text}" for key, text in rest.items()]
        return _applied("R.DTensor", [*self._shape(node), *items])

    def _callable(self, node: rx.CallableType) -> str:
        result = self._part(node.result)
        if node.params is not None:
            params = tuple_text([self._part(each) for each in node.params])
            return f"R.Callable({params}, {result}, {node.is_pure})"
        options = {
            f"ret={result}": type(node.result) is not rx.AnyType,
            "purity=True": node.is_pure,
            f"derive_func={quote(node.rule)}": node.rule,
        }
        return _applied("R.Callable", [text for text, is_set in options.items() if is_set])

    # ---- Values

    def expr(self, node: rx.Expr) -> str:
        match node:
            case rx.Var():
                return self.out.names.get(node) or self.out.define(node)
            case rx.Call():
                name, args, keywords = self._written(node)
                items = [self.value(each) for each in args]
                if name.startswith("emit_with"):  # It converts nothing.
                    items[1] = tuple_text([self._as_object(each) for each in node.args])
                items += [f"{key}={self.value(value)}" for key, value in keywords.items()]
                if name in _TAKE_ONLY_CALLED_TYPES:
                    items[-1] = re.sub(r"\bR\.\w+(?=,|\)$)", r"\g<0>()", items[-1])
                return f"R.{name}({', '.join(items)})"
            case rx.Tuple(fields):
                return tuple_text([self.expr(each) for each in fields]) if fields else "R.tuple()"
            case rx.GlobalRef(name):
                return f"{self.module_alias()}.{name}"
            case rx.PrimValue(value) if value in self.scalars:
                return self.expr(self.scalars[value])
            case rx.PrimValue(value):
                text = self.size(value)
                if self.has(Trait.PRIM_EXPRESSIONS):
                    return text
                is_bool = text in ("True", "False")  # Bare, it would become an int64.
                return f"R.prim_value(T.bool({text}))" if is_bool else f"R.prim_value({text})"
            case rx.Shape(sizes):
                return f"R.shape([{', '.join(self._sizes(sizes))}])"
            case rx.Constant():
                return self._constant(node)
            case rx.TupleItem(rx.Tuple() as value, index):  # Python would index a display itself.
                return f"R.TupleGetItem({self._as_object(value)}, {index})"
            case rx.TupleItem(value, index):
                return f"{self.expr(value)}[{index}]"
            case rx.FunctionCall(callee, operands):
                return f"{self.expr(callee)}({', '.join(map(self._as_object, operands))})"
            case rx.MatchCast(value, stated):
                return f"R.match_cast({self._as_object(value)}, {self.type_text(stated)})"
            case rx.MetadataRef(key, index):
                return f"metadata[{quote(key)}][{index}]"
            case rx.String(text):
                return f"R.str({quote(text)})"
            case rx.DTypeValue(dtype):
                return f"R.dtype({self._dtype(dtype)})"
        assert isinstance(node, rx.ExternFunc), node.marks
        return f"R.ExternFunc({quote(node.name)})"

    def _written(self, call: rx.Call) -> tuple[str, list[ir.Value], dict[str, ir.Value]]:
        """A script's own version may be a guess, so it gets a call that only a later one has."""
        try:
            return written(call, self.dialect)
        except ScriptError as failure:
            for later in VERSIONS[VERSIONS.index(self.dialect.version) :] * self.is_own_version:
                with suppress(ScriptError):
                    return written(call, dialect(later))
            raise failure.at(call.span) from None

    def _as_object(self, node: rx.Expr) -> str:
        """A value, in a place where TVM does not convert a number of Python's."""
        match node:
            case rx.PrimValue(ir.IntImm() as number) if self.has(Trait.PRIM_EXPRESSIONS):
                return self.tir.value(number)
        return self.expr(node)

    def _constant(self, node: rx.Constant) -> str:
        texts = [_number(each) for each in node.values]
        for size in reversed(node.type.shape if isinstance(node.type.shape, tuple) else ()):
            step = ir.ops.int_value(size) or 1
            texts = [f"[{', '.join(texts[i : i + step])}]" for i in range(0, len(texts) or 1, step)]
        if node.type.mesh:
            return f"R.dist.const({texts[0]}, {self.type_text(node.type)})"
        return f"R.const({texts[0]}, {self._dtype(node.type.dtype or ir.FLOAT32)})"

    def value(self, value: object) -> str:
        """An argument or an attribute. A tuple is written as a list, and a list as a tuple."""
        match value:
            case rx.Expr():
                return self.expr(value)
            case rx.Type():
                return self._part(value)
            case tuple():
                return f"[{', '.join([self.value(each) for each in value])}]"
            case list():
                return tuple_text([self.value(each) for each in value])
            case ir.Attrs():
                return (
                    f"{{{', '.join([f'{quote(k)}: {self.value(v)}' for k, v in value.items()])}}}"
                )
            case rx.GlobalInfo("R.device", (kind, index)) if self.has(Trait.RELAX_TYPES):
                return f"R.device(device_type={kind}, index={index})"
            case rx.GlobalInfo("R.device_mesh", (tuple() as shape, devices)):
                return f"R.device_mesh({self.value([*shape])}, {self.value(devices)})"
            case rx.GlobalInfo(maker, args):
                return f"{maker}({', '.join([self.value(each) for each in args])})"
            case ir.Target():
                return self.value(target_config(value))
            case ir.IndexMap():
                return self.tir.value(ir.rewrite(value, _with_bare_constants))
        return self.tir.value(value)  # type: ignore[arg-type]

    def annotations(self, attrs: ir.Attrs) -> str:
        """A dict whose keys are spelled for the version."""
        spell = self.dialect.spell_attribute
        return self.value(ir.Attrs.of({spell(key, attrs.span): attrs[key] for key in attrs}))


def summary(value: ir.Value) -> str:
    """A type or a value on its own, for a message or a `repr`, with each symbol's own name."""
    match value:
        case rx.Binding(_, var):
            return var.name
        case rx.If() | rx.Body() | rx.Dataflow() | rx.Hole():
            return "..."
    printer = RelaxPrinter(Output(ir.NO_ATTRS, rx.Body), NEWEST)
    printer.out.names.update({each: each.name or "_" for each in ir.find(value, ir.Symbol)})
    with suppress(ScriptError):
        return printer.value(value)
    printer.dialect = dialect(f"0.{Trait.TRAILING_SIZES.versions[-1]}")  # It holds a retired form.
    return printer.value(value)


def _applied(name: str, items: Sequence[str]) -> str:
    return f"{name}({', '.join(items)})" if items else name


def _number(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    return float_text(value) if math.isfinite(value) else f'float("{value}")'


def _with_bare_constants(node: ir.Node) -> ir.Node | None:
    """An operator whose constant prints as `2`, not `T.int64(2)`, as reading widens it again."""
    if type(node) is not ir.Binary or type(node.a) is type(node.b) is ir.IntImm:
        return None
    return ir.map_children(node, _narrowed)


def _narrowed(node: ir.Node) -> ir.Node:
    is_small = type(node) is ir.IntImm and node.dtype is ir.INT64 and abs(node.value) < 2**31
    return node.replace(dtype=ir.INT32) if is_small else node
