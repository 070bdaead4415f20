"""Ports the fields whose successors the table of moves cannot hold."""

import ast
import re

from tvmscript_lite.dialects.host_api import (
    CHANGED_FIELDS,
    READ_AT_RUN_TIME,
    TAKE_VARIABLES,
    TENSOR_FIELDS,
    WRAPPED_SCALARS,
    Field,
)
from tvmscript_lite.dialects.moves import ANY_OWNER
from tvmscript_lite.port.context import Context
from tvmscript_lite.port.program import last_name
from tvmscript_lite.port.resolver import USERS, Owners, is_tvm
from tvmscript_lite.source import Span

_RELAX_TENSOR = re.compile(r"tvm\.(script\.(parser\.)?relax|relax\.script)\.Tensor")
_KNOWS_SCALARS = r"\b(PrimValue|relax\.prim_value|is_prim_expr)\b"  # Before or after a port.


def _stale_field(context: Context, node: ast.Attribute) -> Field | None:
    field = CHANGED_FIELDS.get(node.attr)
    return field if field and context.target.minor not in field.versions else None


def port_field(context: Context, node: ast.Attribute, span: Span, owners: Owners) -> bool:
    """Edit the field at `span`, if its successor is certain."""
    if not (field := _stale_field(context, node)) or not isinstance(node.ctx, ast.Load):
        return False
    if owners and all(re.fullmatch(field.owner, each) for each in owners):
        context.replace(span, node.attr, field.successor, f".{node.attr}")
        return True
    needless = _needless_text(context, node, span, owners)
    if needless:
        context.report(span, f".{node.attr}", f"{field.advice}; leave it out", is_fixed=True)
    for each in () if context.is_exempt(span) else needless:
        context.remove(each)
    return bool(needless)


def report_field(context: Context, node: ast.Attribute, span: Span, owners: Owners) -> None:
    field, label = _stale_field(context, node), f".{node.attr}"
    if owners <= {ANY_OWNER} and last_name(node.value) == "target":
        owners |= {"tvm.target.Target"} if field and field.owner.endswith("Target") else set()
    suspects = owners - {USERS} if owners or not (field and field.is_telling) else {ANY_OWNER}
    if _is_wrapped_scalar(context, node):
        advice = "if it unwraps a `PrimValue`, drop one `.value`: a scalar has no wrapper now"
        context.report(span, ".value.value", advice)
    elif _is_read_at_run_time(context, node):
        advice = "a Relax tensor no longer has it; use its `.ty`, or `R.shape_of`"
        context.report(span, label, advice)
    elif field and any(re.fullmatch(field.owner, each) for each in owners):
        context.report(span, label, f"if this is one of TVM's objects, write `{field.successor}`")
    elif field and any(re.fullmatch(field.suspect, each) for each in suspects):
        context.report(span, label, field.advice)


def _needless_text(context: Context, node: ast.Attribute, span: Span, owners: Owners) -> list[Span]:
    """What to remove from `set_var_remap(v.vid, ...)` or `f.buffer_map[v]` to leave `v`."""
    match node.attr, outer := context.program.parent[node]:
        case "vid", ast.Call(ast.Attribute(mutator, name), [first, *_]) if first is node:
            is_ours = is_tvm(owners) or is_tvm(context.resolver.owners(mutator))
            dotted = span._replace(start=span.start - 1)
            if name in TAKE_VARIABLES and is_ours and dotted.text == ".vid":
                return [dotted]
        case "buffer_map", ast.Subscript(_, ast.Name() | ast.Subscript() as key, ast.Load()):
            whole, kept = context.span(outer), context.span(key)
            head, tail = whole._replace(end=kept.start), whole._replace(start=kept.end)
            is_plain = re.fullmatch(r"(self\.)?\w+\.buffer_map\[", head.text) and tail.text == "]"
            if is_plain and is_tvm(owners) and "\n" not in kept.text:
                return [head, tail]
    return []


def _is_read_at_run_time(context: Context, node: ast.Attribute) -> bool:
    """Whether this is a field such as `x.ndim` of a Relax function's parameter."""
    if node.attr not in TENSOR_FIELDS or context.target.minor in READ_AT_RUN_TIME:
        return False
    binding = context.program.reaching(node.value) if isinstance(node.value, ast.Name) else None
    if not isinstance(binding, ast.arg) or not (declared := binding.annotation):
        return False
    path = context.resolver.path(getattr(declared, "func", declared))
    return bool(_RELAX_TENSOR.fullmatch(path)) and context.is_in_script(node)


def _is_wrapped_scalar(context: Context, node: ast.Attribute) -> bool:
    """Whether this is `x.value.value`, in a file that knows of wrapped scalars."""
    return (
        node.attr == getattr(node.value, "attr", "") == "value"
        and context.target.minor not in WRAPPED_SCALARS
        and re.search(_KNOWS_SCALARS, context.original.outline.code) is not None
    )
