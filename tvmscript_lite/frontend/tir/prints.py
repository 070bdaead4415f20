"""Reads `print(...)` in a function body, which writes when the kernel runs.

Text that holds run-time values becomes a nested `print` without separators. A value with a
conversion, as in `f"{x:.2f}"`, becomes a nested `print` with the keyword `format`.
"""

import re
from collections.abc import Iterable

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import counted, error, misspelt
from tvmscript_lite.frontend.core import python
from tvmscript_lite.frontend.core.evaluator import Evaluator
from tvmscript_lite.frontend.core.scope import MISSING
from tvmscript_lite.frontend.core.values import ScriptValue, as_text, unwrapped
from tvmscript_lite.frontend.tir.values import as_expr
from tvmscript_lite.ir import ops
from tvmscript_lite.syntax import literals, tree

_DEFAULTS = {"sep": " ", "end": "\n"}
_JOINED = ir.Attrs.of({"sep": "", "end": ""})
_SPEC = r"([+ ]?0?\d{0,3})(\.\d{1,3}(?=[feEgG]))?([dfeEgG]?)"  # Alike in C and Python.
_CONVERSION = r"%([^a-zA-Z%]*[a-zA-Z%])"


def is_print(evaluator: Evaluator, node: tree.Expr) -> bool:
    """Whether an expression calls Python's own `print`."""
    return _callee(node) == "print" and evaluator.scope.lookup("print") is MISSING


def read_print(evaluator: Evaluator, node: tree.Call) -> ir.Call:
    args: list[ScriptValue] = []
    keywords: dict[str, ir.Value] = {}
    for item in node.items:
        if type(item) is tree.Prefix and item.op == "*":
            args += evaluator.items([item])
        elif type(item) is not tree.Keyword:
            args.append(_value(evaluator, item))
        elif item.name in _DEFAULTS:
            text = evaluator.value(item.value)
            if text is not None and as_text(text) != _DEFAULTS[item.name]:
                keywords[item.name] = as_text(text)
        elif item.name != "flush":
            message = f"`print` in a kernel has no argument `{item.name}`"
            raise misspelt(message, item.name, _DEFAULTS, "arguments").at(evaluator.span(item))
    shown = tuple([_as_node(_shown(each)) for each in args])
    return ir.Call("print", shown, ir.VOID, ir.Attrs.of(keywords), span=evaluator.span(node))


def _callee(node: tree.Expr) -> str:
    return node.callee.text if type(node) is tree.Call and type(node.callee) is tree.Name else ""


def _value(evaluator: Evaluator, node: tree.Expr) -> ScriptValue:
    """An argument, in which the ways of making text also take run-time values."""
    match node := tree.unwrap(node):
        case tree.String():
            return _text(evaluator, _fields(evaluator, node))
        case tree.Concatenation(parts=parts):
            return _text(evaluator, [_value(evaluator, part) for part in parts])
        case tree.Call(items=[item]) if _callee(node) == "str" and type(item) is not tree.Keyword:
            return _text(evaluator, [_shown(_value(evaluator, item))])
        case tree.Infix(op="+" | "%" as op):
            a, b = _value(evaluator, node.left), _value(evaluator, node.right)
            if op == "+" and _is_text(a) and _is_text(b):
                return _text(evaluator, [a, b])
            if op == "%" and type(a) is str and any(ir.walk(b)):
                return _text(evaluator, _interpolated(a, b if type(b) is tuple else (b,)))
            return evaluator.operate(op, a, b, node)
    return evaluator.value(node)


def _fields(evaluator: Evaluator, node: tree.String) -> Iterable[ScriptValue]:
    for piece in literals.string_pieces(node.text):
        if isinstance(piece, str):
            yield piece
            continue
        value, spec = evaluator.field(node, piece), evaluator.joined(node, piece.spec)
        if isinstance(value, ir.Node) or not (spec or piece.conversion):
            yield _converted(value, spec)
        elif isinstance(value, tuple | list) and not spec:
            yield _shown(value)
        else:
            yield python.formatted(value, piece.conversion, spec)


def _interpolated(template: str, values: tuple[ScriptValue, ...]) -> Iterable[ScriptValue]:
    """The parts of `template % values`."""
    parts, rest = re.split(_CONVERSION, template), iter(values)
    if (count := sum(spec != "%" for spec in parts[1::2])) != len(values):
        message = f"this format takes {counted(count, 'value')}, not {len(values)}"
        raise error(message, code="arguments")
    for text, spec in zip(parts[::2], [*parts[1::2], None], strict=True):
        yield text
        if spec is None or spec == "%":
            yield spec or ""
        elif isinstance(value := next(rest), ir.Node):
            yield _converted(value, "" if spec in ("s", "r") else spec)
        else:
            yield python.infix("%", f"%{spec}", (value,))


def _converted(value: ScriptValue, spec: str) -> ScriptValue:
    if not spec:
        return _shown(value)
    found = re.fullmatch(_SPEC, spec)
    if found and isinstance(value, ir.Expr) and value.dtype.is_number and not value.dtype.is_vector:
        letter = found[3] or "d"
        if letter != "d" and not value.dtype.is_float:
            value = ops.cast(ir.FLOAT64, value)
        if value.dtype.is_float == (letter != "d"):
            keywords = ir.Attrs.of({"format": f"%{found[1]}{found[2] or ''}{letter}"})
            return ir.Call("print", (value,), ir.VOID, keywords)
    hint = "use `d` for an integer, or `f`, `e` or `g`, with any width and precision"
    raise error(f"a kernel cannot print this value as `{spec}`", hint=hint, code="type")


def _shown(value: ScriptValue, conversion: str = "") -> ScriptValue:
    """A value as text, or as a node if it is not known yet."""
    value = unwrapped(value)
    if isinstance(value, ir.Node):
        return as_expr(value) if type(value) is ir.Region else value
    if not isinstance(value, tuple | list):
        return python.formatted(value, conversion)
    items = [part for item in value for part in (", ", _shown(item, "r"))][1:]
    opening, closing = ("[", "]") if type(value) is list else ("(", ")" if value[1:] else ",)")
    return _joined([opening, *items, closing]) if value else str(value)


def _is_text(value: ScriptValue) -> bool:
    return type(value) is str or (type(value) is ir.Call and value.keywords is _JOINED)


def _text(evaluator: Evaluator, parts: Iterable[ScriptValue]) -> ScriptValue:
    return evaluator.budget.charge(_joined(parts))


def _joined(parts: Iterable[ScriptValue]) -> str | ir.Call:
    flat: list[ScriptValue] = [""]
    for part in parts:
        for each in part.args if type(part) is ir.Call and _is_text(part) else [part]:
            each = each.value if type(each) is ir.StringImm else each
            if type(each) is str and type(last := flat[-1]) is str:
                flat[-1] = last + each
            else:
                flat.append(each)
    if len(flat) == 1:
        return as_text(flat[0])
    return ir.Call("print", tuple([_as_node(x) for x in flat if x != ""]), ir.VOID, _JOINED)


def _as_node(shown: ScriptValue) -> ir.Node:
    return shown if isinstance(shown, ir.Node) else ir.StringImm(as_text(shown))
