"""Finds calls whose names are still right, but whose arguments have to change."""

import ast
import re
from collections.abc import Iterator

from tvmscript_lite.dialects import Trait
from tvmscript_lite.dialects.host_api import (
    COUNTED_LLVM_ARGUMENTS,
    DEVICES,
    TAKE_KERNELS,
    TARGETS_AS_DEVICES,
)
from tvmscript_lite.port.context import Context
from tvmscript_lite.port.reaching import reaching_bindings

_COUNT = re.compile(r"""[\w.]+\.(uint32\(\d+\)|const\(\d+, *["']uint32["']\))""")
_SCALAR_TYPE = re.compile(r"tvm\.[\w.]+\.u?int\d+")
_DEVICE = re.compile(r"tvm\.((runtime|nd|ndarray)\.)*device")
_CONSTANT = re.compile(r"tvm\.relax\.(expr\.)?const")
_TENSOR_TYPE = re.compile(r"tvm\.relax\.[\w.]*Tensor(StructInfo|Type)")


def port_calls(context: Context) -> None:
    for call in context.program.all(ast.Call):
        for rule in _RULES:
            rule(context, call)


def _argument(call: ast.Call, index: int, *keywords: str) -> ast.expr | None:
    named = [each.value for each in call.keywords if each.arg in keywords]
    return next(iter([*call.args[index : index + 1], *named]), None)


def device_argument(context: Context, call: ast.Call) -> ast.expr | None:
    """What a call of `tvm.device` is given as the kind of device."""
    is_device = _DEVICE.fullmatch(context.resolver.path(call.func))
    return _argument(call, 0, "dev_type", "device_type") if is_device else None


def _port_device(context: Context, call: ast.Call) -> None:
    """`tvm.device` took a target's name, or all of its text. Now it takes only a device's."""
    if context.target.minor in TARGETS_AS_DEVICES or not (given := device_argument(context, call)):
        return
    span = context.span(given)
    if device := _device_for(given):
        context.replace(span, span.text, f'"{device}"')
        return
    bindings = reaching_bindings(context.program, given) if isinstance(given, ast.Name) else []
    values = [getattr(context.program.parent[each], "value", None) for each in bindings]
    is_target = re.search(r"(?i)target|\btgt\b|\.kind\b", span.text) and "device" not in span.text
    if (is_target and not isinstance(given, ast.Constant)) or any(map(_device_for, values)):
        advice = 'it takes no target such as "llvm" now; `tvm.device_from_target` does'
        context.report(span, f"device({span.text})", advice)


def _device_for(node: ast.AST | None) -> str:
    """The device for a string that names a target, unless it is that device's name too."""
    text = node.value if isinstance(node, ast.Constant) else None
    if not isinstance(text, str):
        return ""
    kind, colon, index = text.partition(" ")[0].partition(":")
    device = DEVICES.get(kind, kind) + colon + index
    return device if device != text else ""


def _report_type_as_dtype(context: Context, call: ast.Call) -> None:
    is_constant = _CONSTANT.fullmatch(context.resolver.path(call.func))
    given = _argument(call, 1, "dtype") if is_constant else None
    is_type = any(map(_TENSOR_TYPE.fullmatch, context.resolver.owners(given)))
    if given and is_type:
        advice = 'it takes a dtype, such as "float32"'
        context.report(context.span(call.func), "const(value, type)", advice)


def _report_argument_count(context: Context, call: ast.Call) -> None:
    name = getattr(call.func, "attr", "")
    if name.startswith("call_llvm_") and context.target.minor not in COUNTED_LLVM_ARGUMENTS:
        counts = (each for each in call.args[1:3] if _COUNT.fullmatch(context.span(each).text))
        for count in counts if context.old.minor in COUNTED_LLVM_ARGUMENTS else ():
            advice = f"it takes no number of arguments now: remove `{context.span(count).text}`"
            span = context.span(call.func)
            context.report(span._replace(start=span.end - len(name)), name, advice)


def _report_size_hint(context: Context, call: ast.Call) -> None:
    """`T.int32(is_size_var=True)` outside any script."""
    for keyword in (each for each in call.keywords if each.arg == "is_size_var"):
        is_host = context.resolver.named(call.func) and not context.is_in_script(call)
        if is_host and not context.target.has(Trait.SIZE_VARIABLES):
            advice = "it only says that a size is not negative; remove it"
            context.report(context.span(keyword), "is_size_var=", advice)


def _report_scalar_order(context: Context, call: ast.Call) -> None:
    """A kernel's scalars came after its outputs. Now they come where the caller lists them."""
    name = context.resolver.path(call.func).rpartition(".")[2]
    if name not in TAKE_KERNELS or context.target.has(Trait.TRAILING_SIZES):
        return
    given = _argument(call, 0, "func")
    for kernel in _kernels(context, given, set()) if given else ():
        types = [each.annotation for each in kernel.args.args[-1:] if each.annotation]
        paths = [context.resolver.path(getattr(each, "func", each)) for each in types]
        if any(map(_SCALAR_TYPE.fullmatch, paths)):
            advice = (
                f"`{kernel.name}` must take its scalars as `args` lists them, before its outputs"
            )
            context.report(context.span(call.func), name, advice)
            return


def _kernels(context: Context, node: ast.AST, seen: set[ast.AST]) -> Iterator[ast.FunctionDef]:
    """The decorated functions that a value may be, through variables, factories and schedules."""
    if node in seen:
        return
    seen.add(node)
    program, inner = context.program, list[ast.AST]()
    match node:
        case ast.FunctionDef() if node.decorator_list:
            yield node
        case ast.FunctionDef():
            inner = [x.value for x in ast.walk(node) if isinstance(x, ast.Return) and x.value]
        case ast.Name(name, ast.Load()):
            inner = program.bindings(name, node)
        case ast.Name() if isinstance(stmt := program.parent[node], ast.Assign):
            inner = [stmt.value]
        case ast.IfExp(_, a, b):
            inner = [a, b]
        case ast.Call(callee, [first, *_]) if context.resolver.path(callee).endswith(".Schedule"):
            inner = [first]
        case ast.Call(a) | ast.Subscript(a) | ast.Attribute(a, "with_attr" | "specialize" | "mod"):
            inner = [a]
    for each in inner:
        yield from _kernels(context, each, seen)


_RULES = (
    _port_device,
    _report_type_as_dtype,
    _report_argument_count,
    _report_size_hint,
    _report_scalar_order,
)
