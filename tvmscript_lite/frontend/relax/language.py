"""Relax's expressions, as a language of the core evaluator."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import closest, error, misspelt
from tvmscript_lite.frontend.core.arguments import check_arguments
from tvmscript_lite.frontend.core.evaluator import Evaluator
from tvmscript_lite.frontend.core.language import Binder, Function, ReadContext
from tvmscript_lite.frontend.core.scope import Scope
from tvmscript_lite.frontend.core.values import (
    Closure,
    FunctionRef,
    Member,
    MetaVar,
    ScriptValue,
    as_int,
    as_text,
    expected,
    plain,
)
from tvmscript_lite.frontend.relax import library
from tvmscript_lite.frontend.relax.names import device_name
from tvmscript_lite.frontend.relax.values import Metadata, as_scalar
from tvmscript_lite.frontend.tir.language import TensorIR
from tvmscript_lite.frontend.tir.library import scalars
from tvmscript_lite.frontend.tir.values import Method
from tvmscript_lite.ir import relax as rx
from tvmscript_lite.relax import types
from tvmscript_lite.relax.operators import OPERATORS, make_call
from tvmscript_lite.relax.table import SYNONYMS
from tvmscript_lite.source import Source
from tvmscript_lite.syntax import tree

INFIX_OPERATORS = {
    "+": "add",
    "-": "subtract",
    "*": "multiply",
    "/": "divide",
    "//": "floor_divide",
    "%": "mod",
    "**": "power",
    "<": "less",
    "<=": "less_equal",
    ">": "greater",
    ">=": "greater_equal",
}
# Python's own `tvm.relax.add(...)` builds the same call as `R.add(...)`.
_PYTHON_API = re.compile(r"tvm\.relax\.(?:op\.)?(?=[a-z]|ShapeExpr|ExternFunc|TupleGetItem)")
_DEVICE = "dst_vdevice"
_RUNS_PYTHON = frozenset(["R.emit_te"])
_MISSPELLING_LIKENESS = 0.8


class _Bound(partial[ScriptValue]):
    """A function of Relax. TensorIR's are called with its builder instead."""


class Relax(TensorIR):
    """Implements `Language`. What has no Relax value in it is left to TensorIR.

    The reader of a function sets `resolve`, which completes a type that was written anywhere,
    `signature_of`, which gives the type of a function of the module, the module's
    `global_infos`, and the `statements`, such as `R.output`.
    """

    def __init__(self, source: Source, scope: Scope, context: ReadContext) -> None:
        super().__init__(source, scope, context)
        self.resolve: Callable[[rx.Type], rx.Type] = lambda written: written
        self.signature_of: Callable[[str], rx.Type | None] = lambda name: None
        self.global_infos = ir.NO_ATTRS
        self.statements: Mapping[str, Function] = {}

    # ---- Conversions

    def close(self) -> None:
        """As `Evaluator.close`."""
        self.evaluator.close()
        del self.resolve, self.statements

    def as_value(self, value: ScriptValue) -> rx.Expr:
        match value:
            case rx.Expr():
                return value
            case tuple() | list():
                return rx.Tuple(tuple([self.as_value(each) for each in value]))
            case str() | ir.StringImm():
                return rx.String(as_text(value))
            case ir.Expr() | int() | float():
                return rx.PrimValue(as_scalar(value))
            case FunctionRef(name):
                return rx.GlobalRef(name, self.signature_of(name))
            case MetaVar(inner):
                return self.as_value(inner)
        raise expected("a value of Relax", value)

    def as_written_type(self, value: ScriptValue) -> rx.Type:
        """A type whose quoted sizes and device are not yet resolved."""
        match value:
            case rx.Type():
                return value
            case None:
                return rx.VOID
            case Member(path) if path in library.TYPES:
                return library.TYPES[path](self)
            case Member(path) if path.startswith("T."):
                return rx.PrimType(self.builder.as_dtype(value))
            case ir.Var() if self.builder.is_new_var(value):
                return rx.PrimType(value.dtype)
        raise expected("a type such as `R.Tensor(...)`", value)

    def as_type(self, value: ScriptValue) -> rx.Type:
        return self.resolve(self.as_written_type(value))

    def _as_argument(self, value: ScriptValue) -> ScriptValue:
        """An operator's argument, without the kinds of value that only a reader has."""
        match value:
            case rx.Expr() | int() | str() | None:
                return value
            case tuple() | list():
                return type(value)([self._as_argument(each) for each in value])
            case rx.Type() | Member() if not _is_foreign(value):
                return self.as_type(value)
            case FunctionRef():
                return self.as_value(value)
            case Closure():
                return scalars.index_map(self.builder, value)
            case MetaVar(inner):
                return self._as_argument(inner)
        return value if isinstance(value, ir.DType) else self.builder.carry(value)

    # ---- Operators

    def operator(self, name: str, /, *args: ScriptValue, **keywords: ScriptValue) -> rx.Expr:
        named = {key: self._as_argument(value) for key, value in keywords.items()}
        call = make_call(name, [*map(self._as_argument, args)], named, self.builder.dialect)
        if type(call) is rx.Call and isinstance(device := call.attrs.get(_DEVICE), str):
            attrs = {**call.attrs, _DEVICE: device_name(device, self.global_infos)}
            return call.replace(attrs=ir.Attrs.of(attrs))
        return call

    def item(self, value: rx.Expr, index: ScriptValue) -> rx.TupleItem:
        known, position = types.type_of(value), as_int(index)
        if position < 0 or (isinstance(known, rx.TupleType) and position >= len(known.fields)):
            raise error(f"this tuple has no item {position}", code="range")
        return rx.TupleItem(value, position)

    def is_symbolic(self, value: ScriptValue) -> bool:
        return isinstance(value, ir.Expr | rx.Expr)

    def infix(self, symbol: str, a: ScriptValue, b: ScriptValue, node: tree.Node) -> ScriptValue:
        a, b = _unwrapped_scalar(a), _unwrapped_scalar(b)
        if not (isinstance(a, rx.Expr) or isinstance(b, rx.Expr)) or symbol.startswith("is"):
            return super().infix(symbol, a, b, node)
        if symbol not in INFIX_OPERATORS:
            hint = "call an operator, such as `R.equal`, `R.matmul` or `R.logical_and`"
            raise error(f"`{symbol}` does not apply to tensors", hint=hint, code="type")
        for each in a, b:
            if not isinstance(each, rx.Expr | ir.Expr):
                raise expected("a tensor", each, "make one with `R.const`")
        return self.operator(INFIX_OPERATORS[symbol], a, b)

    def prefix(self, symbol: str, operand: ScriptValue) -> ScriptValue:
        if not isinstance(operand := _unwrapped_scalar(operand), rx.Expr):
            return super().prefix(symbol, operand)
        if symbol != "-":
            raise error(f"`{symbol}` does not apply to tensors", code="type")
        return self.operator("negative", operand)

    def attribute(self, value: ScriptValue, name: str) -> ScriptValue:
        if not isinstance(value, rx.Expr | rx.Type):
            return super().attribute(value, name)
        known = value if isinstance(value, rx.Type) else types.type_of(value)
        found: ScriptValue = None
        match name:
            case "astype" if isinstance(value, rx.Expr):
                found = Method(_Bound(self.operator, name, value))
            case "ty" | "struct_info":
                found = known
            case "shape" if isinstance(value, rx.Type):
                found = types.sizes_of(known)
            case "dtype" | "ndim" if isinstance(known, rx.TensorType):
                found = known.dtype if name == "dtype" else known.ndim if known.ndim >= 0 else None
        if found is None:
            raise error(f"cannot know `.{name}` of this value", code="unsupported")
        return found

    def subscript(
        self, value: ScriptValue, items: Sequence[ScriptValue], node: tree.Subscript
    ) -> ScriptValue:
        match value, items:
            case rx.Expr(), [index]:
                return self.item(value, index)
            case Metadata(None), [key]:
                return Metadata(as_text(key))
            case Metadata(str(key)), [index]:
                return rx.MetadataRef(key, as_int(index))
            case Member(path), _ if path in library.TYPES:  # `Tensor[(2, 3), "int8"]`, in 2022.
                return library.TYPES[path](self, *items)
        return super().subscript(value, items, node)

    # ---- Calls

    def function(self, callee: ScriptValue) -> Function | Binder | None:
        name = _library_name(callee.path) if type(callee) is Member else ""
        if name in self.statements:
            return _Bound(self.statements[name])
        if name in library.FUNCTIONS:
            return _Bound(library.FUNCTIONS[name], self)
        if name.startswith("R."):
            return _Bound(self.operator, _operator_name(name))
        if isinstance(callee, FunctionRef | rx.Expr):
            return _Bound(self._call_function, callee)
        return super().function(callee)

    def _call_function(self, callee: ScriptValue, /, *args: ScriptValue) -> rx.Expr:
        function, values = self.as_value(callee), tuple([self.as_value(each) for each in args])
        if not isinstance(known := types.type_of(function), rx.CallableType | None):
            raise error(f"{types.described(known)} cannot be called", code="type")
        if type(function) is rx.ExternFunc:
            return self.operator("call_packed", function.name, *values)
        return rx.FunctionCall(function, values)

    def call(
        self,
        function: Function,
        args: list[ScriptValue],
        keywords: dict[str, ScriptValue],
        node: tree.Call,
    ) -> ScriptValue:
        if type(function) is not _Bound:
            return super().call(function, args, keywords, node)
        self.builder.span = self.evaluator.span(node)
        if self.evaluator.is_live and function.func is not library.constant:
            args, keywords = [*map(plain, args)], {key: plain(x) for key, x in keywords.items()}
        try:
            return function(*args, **keywords)
        except TypeError:  # The script's error if the arguments do not fit, and otherwise ours.
            check_arguments(function, self.evaluator.text(node.callee), args, keywords)
            raise

    def is_macro_decorator(self, value: ScriptValue) -> bool:
        return value == Member("R.macro") or super().is_macro_decorator(value)


def _is_foreign(value: ScriptValue) -> bool:
    return type(value) is Member and not value.path.startswith(("R.", "T."))


def _unwrapped_scalar(value: ScriptValue) -> ScriptValue:
    return value.value if isinstance(value, rx.PrimValue) else value


@cache
def _library_name(path: str) -> str:
    return _PYTHON_API.sub("R.", path, 1) if path.startswith("tvm.relax.") else path


def _operator_name(path: str) -> str:
    """An operator's name. One without a row is carried, unless it looks misspelt."""
    name = path.removeprefix("R.")
    if path in _RUNS_PYTHON:
        raise error(f"`{path}` runs Python, which is never done here", code="unsupported")
    if name not in OPERATORS and name not in SYNONYMS:
        known = [*library.FUNCTIONS, "R.output", "R.func_attr", *[f"R.{x}" for x in OPERATORS]]
        if match := closest(name, [each[2:] for each in known], _MISSPELLING_LIKENESS):
            raise misspelt(f"unknown name `{path}`", name, [match])
    return name


def new_evaluator(source: Source, scope: Scope, context: ReadContext) -> Evaluator:
    """An evaluator for expressions outside any function, such as a host's alias of a type."""
    return Relax(source, scope, context).evaluator
