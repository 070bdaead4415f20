"""Rules for assignments, which convert between lets and mutable scalars, pointers and buffers."""

import re
from contextlib import suppress

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import ScriptError, error
from tvmscript_lite.dialects import Trait
from tvmscript_lite.dialects.respellings import (
    ALLOCATION_SCOPES,
    GIVE_TYPED_POINTERS,
)
from tvmscript_lite.edit.names import head_of
from tvmscript_lite.edit.rules import Rule, edit_call, value_of
from tvmscript_lite.edit.splice import DELETED
from tvmscript_lite.frontend.tir.library import is_modelled
from tvmscript_lite.ir import intrinsics
from tvmscript_lite.ir.dtype import COMMON_NAMES
from tvmscript_lite.ir.intrinsics import INTRINSICS
from tvmscript_lite.migrate.tir.buffers import allocation_function, buffer_binding
from tvmscript_lite.migrate.tir.defaults import (
    default_in_type,
    require_fixed_type,
    require_float_operand,
)
from tvmscript_lite.migrate.tir.state import (
    Binding,
    Sort,
    TirEditor,
    bind_values,
    mark_attributes,
    mark_region,
)
from tvmscript_lite.migrate.tir.values import declares, is_used_as_scalar, makes_buffer, sort_of
from tvmscript_lite.syntax import tree
from tvmscript_lite.syntax.calls import argument, keyword
from tvmscript_lite.syntax.names import assigned_names, target_names
from tvmscript_lite.syntax.text import flat

# ---- What an assignment binds


def _sort(editor: TirEditor, stmt: tree.Assign, target: tree.Expr, value: tree.Expr) -> Sort:
    """What an assignment binds to a target, by the value, the target's uses or the IR."""
    sort = sort_of(editor, value)
    if sort != "unknown":
        return sort
    macros = [each.span for each in editor.definition.members if each.kind == "macro"]
    is_read = editor.is_exact and not any(m.start <= stmt.start < m.end for m in macros)
    if is_read and editor.gains(Trait.MUTABLE_SCALARS):
        # One statement's several lets are not told apart, but a wrong guess fails verification.
        return (
            "scalar" if editor.ir_of(stmt, ir.Bind) or target is not stmt.targets[0] else "object"
        )
    return "scalar" if is_used_as_scalar(editor, flat(target), stmt.end) else sort


def _is_scalar(editor: TirEditor, target: tree.Expr, value: tree.Expr, sort: Sort) -> bool:
    """True if `target = value` binds a computed scalar, not a new symbol or a Python object."""
    if declares(editor, tree.unwrap(value)):
        return False
    _require_known(editor, target, value, sort)
    return sort != "object"


def _require_known(editor: TirEditor, target: tree.Expr, value: tree.Expr, sort: Sort) -> None:
    """A let must be marked and an object must not be, so no text is right for both."""
    if sort == "unknown" and editor.gains(Trait.MUTABLE_SCALARS):
        message = f"cannot tell whether `{flat(target)}` is a let or a Python object"
        hint = "give the host values with `-D`, annotate a let, or wrap an object in `T.meta_var`"
        raise error(message, editor.span(value), hint=hint)


def _is_object(editor: TirEditor, name: str, value: tree.Expr) -> bool:
    """True if an unknown function's result is later indexed, called or has an attribute read."""
    if type(value) is not tree.Call or is_modelled(editor.names.meaning(value)):
        return False
    use = re.compile(rf"(?<![\w.]){re.escape(name)}(\[|\(|\.(?!astype|dtype))")
    return bool(use.search(editor.file.outline.code, value.end, editor.definition.span.end))


def _may_change(editor: TirEditor, target: tree.Expr) -> bool:
    """True if a name in a target may be written again in the rest of its suite."""
    macros = [each.name for each in editor.file.definitions if each.kind == "macro"]
    later = [stmt for stmt in editor.suites[-1].body if stmt.start > target.end]
    written: set[str] = set()
    for node in [node for stmt in later for node in tree.walk(stmt)]:
        if type(node) is tree.AugAssign:
            written.update(target_names(node.target))
        elif isinstance(node, tree.Stmt):
            written.update(assigned_names(node))
        elif type(node) is tree.Call and (
            editor.names.meaning(node) == "address_of" or flat(node.callee) in macros
        ):  # A macro can assign to its parameter, and so can whoever is given an address.
            written.update(flat(value_of(item)) for item in node.items)
    return not written.isdisjoint(target_names(target))


def _let(editor: TirEditor, name: str, value: str, annotation: str = "") -> str:
    """An immutable let, as the target writes it."""
    if editor.new.has(Trait.MUTABLE_SCALARS):
        annotation = f"{editor.prefix}.let[{annotation}]" if annotation else f"{editor.prefix}.let"
    return f"{name}: {annotation} = {value}" if annotation else f"{name} = {value}"


# ---- `target = value`


def _assign(editor: TirEditor, stmt: tree.Assign) -> str | None:
    target, value = tree.unwrap(stmt.targets[0]), tree.unwrap(stmt.value)
    if type(target) is tree.Subscript:
        mark_region(editor, target)
        return None
    if type(target) is not tree.Name:
        return _assign_several(editor, stmt)
    name = target.text
    if type(value) is tree.Call and (text := declaration(editor, stmt, target, value, name)):
        return text
    is_object = _is_object(editor, name, value)
    sort = "object" if is_object else _sort(editor, stmt, target, value)
    is_scalar = _is_scalar(editor, target, value, sort)
    text, binding = editor.text(stmt.value), editor.scope.get(name)
    if is_scalar and editor.loses(Trait.MUTABLE_SCALARS):
        if binding and binding.kind != "value":
            return editor.splice(stmt, {stmt.targets[0]: f"{binding.name}[0]", stmt.value: text})
        return _mutable_scalar(editor, stmt, target, text)
    aliased = editor.scope.get(value.text) if type(value) is tree.Name and not is_scalar else None
    new = aliased or Binding("buffer" if is_object else "value", name, sort=sort)
    editor.scope[name] = new._replace(name=name)
    if is_scalar and editor.gains(Trait.MUTABLE_SCALARS):
        name = f"{name}: {editor.prefix}.let"
    return editor.splice(stmt, {stmt.targets[0]: name, stmt.value: text})


def _assign_several(editor: TirEditor, stmt: tree.Assign) -> str:
    """`x, y = a, b`. A tuple cannot be annotated, so each let in it is written with `T.bind`."""
    target, value = stmt.targets[0], tree.unwrap(stmt.value)
    items = value.items if type(value) is tree.Display else []
    unpacked = tree.unwrap(target)
    names = unpacked.items if type(unpacked) is tree.Display else []
    pairs = [
        *zip(names if len(names) == len(items) else [unpacked] * len(items), items, strict=True)
    ]
    sorts = {flat(name): _sort(editor, stmt, name, item) for name, item in pairs}
    scalars = [v for n, v in pairs if _is_scalar(editor, n, v, _sort(editor, stmt, n, v))]
    if scalars and editor.loses(Trait.MUTABLE_SCALARS) and _may_change(editor, target):
        raise editor.cannot_edit("several scalars in one statement", stmt)
    given: dict[tree.Node, str] = {}
    for item in items if not editor.new.has(Trait.BUFFER_ALLOCATIONS) else ():
        match item:
            case tree.Call(items=[bound]) if editor.names.meaning(item) == "bind":
                given[item] = editor.text(bound)
    bind = editor.spell("bind", stmt) if editor.gains(Trait.MUTABLE_SCALARS) else ""
    given |= {item: f"{bind}({editor.text(item)})" for item in scalars if bind}
    text = editor.splice(value, given) if items else editor.text(value)
    # Each value that a host function returns used to become a let.
    is_host_call = type(value) is tree.Call and not editor.names.path(value)
    if (
        bind
        and is_host_call
        and not any(_is_object(editor, n, value) for n in target_names(target))
    ):
        for name in names:
            _require_known(editor, name, value, _sort(editor, stmt, name, value))
        each = editor.names.fresh("value")
        text = f"[{bind}({each}) for {each} in {text}]"
    for bound_name in target_names(target):
        is_let = bool(bind) and is_host_call
        sort = sorts.get(bound_name, "scalar" if is_let or declares(editor, value) else "unknown")
        editor.scope[bound_name] = Binding("value", bound_name, sort=sort)
    return editor.splice(stmt, {value: text})


# ---- Mutable scalars, for a target that has none


def _mutable_scalar(
    editor: TirEditor,
    stmt: tree.Assign | tree.AnnAssign,
    target: tree.Name,
    value: str,
    dtype: str = "",
) -> str:
    """A mutable scalar becomes a buffer of one element.

    One that never changes can stay as it is, and so become a let. That gives different IR, so it
    is done only if there is no IR to verify against.
    """
    name = target.text
    if stmt.value and editor.state.may_make_lets and not _may_change(editor, target):
        editor.state.has_made_lets = True
        bind_values(editor, target)
        return editor.splice(stmt, {stmt.value: value})
    dtype = dtype or _scalar_dtype(editor, stmt, name)
    editor.scope[name] = Binding("scalar", name)
    stores = [f"{name}[0] = {value}"] if value else []
    return editor.splicer.lines(stmt, [_local_buffer(editor, stmt, name, "(1,)", dtype), *stores])


def _scalar_dtype(editor: TirEditor, stmt: tree.Assign | tree.AnnAssign, name: str) -> str:
    may_vary = _dtypes_depend_on_host(editor) or default_in_type(editor, stmt)
    if stmt.value and editor.names.uses_local(stmt.value) and may_vary:
        return f"{editor.splicer.operand(stmt.value, tree.ATOM)}.dtype"
    if allocation := editor.ir_of(stmt, ir.Allocate):
        require_fixed_type(editor, stmt, f"`{name}`")
        return f'"{allocation.buffer.dtype}"'
    message = f"the type of the mutable scalar `{name}` is not known"
    raise error(message, editor.span(stmt), hint="annotate it")


def _dtypes_depend_on_host(editor: TirEditor) -> bool:
    """True if there is no IR, or its types may hold only for the host values it was built with."""
    for name in editor.names.host_values:
        with suppress(ScriptError):
            if not isinstance(editor.names.host.lookup(head_of(name)), int | float):
                return True
    return not editor.has_ir


def _local_buffer(editor: TirEditor, stmt: tree.Stmt, name: str, shape: str, dtype: str) -> str:
    return f'{name} = {allocation_function(editor, stmt)}({shape}, {dtype}, scope="local")'


# ---- Declarations, by assignment or by `with`


def declaration(
    editor: TirEditor, stmt: tree.Stmt, target: tree.Name, call: tree.Call, name: str
) -> str | None:
    """The statements that declare a buffer, a pointer or a `T.bind`; None for any other call.

    `name` is what the target is to be called.
    """
    meaning, scope = editor.names.meaning(call), editor.scope
    data = argument(call, 2, "data") if meaning in ("Buffer", "decl_buffer") else None
    pointer = scope.get(flat(data)) if data else None
    if data and pointer and pointer.kind == "pointer" and pointer.name == target.text:
        scope[target.text] = buffer_binding(editor, target.text, call)
        if flat(data) != target.text or editor.ir_of(call, ir.Declare) is None:
            return DELETED  # The allocation has taken this name, since the two are one buffer.
    if meaning == "allocate" and editor.new.has(Trait.BUFFER_ALLOCATIONS):
        allocation = editor.ir_of(call, ir.Allocate)
        if allocation and allocation.buffer.name != target.text:
            name = allocation.buffer.name
        text = f"{name} = {editor.text(call)}"
        scope[target.text] = buffer_binding(editor, name, call)._replace(kind="pointer")
        return text
    if meaning == "bind" and editor.new.spelling("bind") != editor.names.spelling(call):
        value, annotation = argument(call, 0, "value"), argument(call, 1, "type_annotation")
        if value is None or keyword(call, "var"):
            raise editor.cannot_edit("this let", call)
        text = _let(editor, name, editor.text(value), editor.text(annotation) if annotation else "")
        scope[target.text] = Binding("value", name)
        return text
    if not makes_buffer(editor, call):
        return None
    annotations = keyword(call, "annotations") if meaning in ALLOCATION_SCOPES else None
    if annotations and editor.loses(Trait.BUFFER_ALLOCATIONS):
        text = editor.splicer.lines(stmt, _annotated_allocation(editor, name, call, annotations))
    elif type(stmt) is tree.Assign:
        text = editor.splice(stmt, {target: name})
    else:
        text = f"{name} = {editor.text(call)}"
    scope[target.text] = buffer_binding(editor, name, call)
    return text


def _annotated_allocation(
    editor: TirEditor, name: str, call: tree.Call, annotations: tree.Keyword
) -> list[str]:
    """`T.allocate` and a view of its pointer, since `T.decl_buffer` takes no annotations."""
    shape, dtype = argument(call, 0, "shape"), argument(call, 1, "dtype")
    scope = keyword(call, "scope")
    if shape is None or len(call.items) != 2 + bool(dtype) + bool(scope):
        raise editor.cannot_edit("an allocation with annotations", call)
    mark_attributes(editor, annotations)
    implied = ALLOCATION_SCOPES[editor.names.meaning(call)] or "global"
    where = editor.text(scope.value) if scope else f'"{implied}"'
    extents = f"[{editor.text(shape)}]" if type(shape) is tree.Number else editor.text(shape)
    element = editor.text(dtype) if dtype else '"float32"'
    pointer = editor.names.fresh(f"{name}_data")
    allocate, declare = editor.spell("allocate", call), editor.spell("decl_buffer", call)
    return [
        f"{pointer} = {allocate}({extents}, {element}, {where}, {editor.text(annotations)})",
        f"{name} = {declare}({extents}, {element}, data={pointer}, scope={where})",
    ]


# ---- `target: annotation = value`


def _annotated_assign(editor: TirEditor, stmt: tree.AnnAssign) -> str | None:
    target, annotation = stmt.target, stmt.annotation
    if type(target) is not tree.Name:
        return None
    subscript = annotation if type(annotation) is tree.Subscript else None
    kind = editor.names.meaning(subscript.value if subscript else annotation)
    given: dict[tree.Node, str] = {target: target.text}
    value = ""
    if stmt.value:
        given[stmt.value] = value = _annotated_value(editor, stmt, stmt.value, kind)
    is_let = kind.startswith("let_")
    if editor.loses(Trait.MUTABLE_SCALARS) and kind.partition("x")[0] in COMMON_NAMES:
        if subscript is None:
            return _mutable_scalar(editor, stmt, target, value, f'"{kind}"')
        editor.scope[target.text] = Binding("buffer", target.text)
        shape = editor.splicer.tuple_of(subscript.items)
        return _local_buffer(editor, stmt, target.text, shape, f'"{kind}"')
    if editor.gains(Trait.MUTABLE_SCALARS) and not is_let:
        given[annotation] = f"{editor.prefix}.let[{editor.text(annotation)}]"
    bind_values(editor, target)
    if is_let and not editor.new.has(Trait.MUTABLE_SCALARS):
        if subscript is None:
            equals = editor.source.text[annotation.end : stmt.value.start] if stmt.value else ""
            return target.text + equals + value
        given[annotation] = editor.text(subscript.items[0])
    return editor.splice(stmt, given)


def _annotated_value(editor: TirEditor, stmt: tree.AnnAssign, value: tree.Expr, kind: str) -> str:
    """A let's value. In newer versions, a pointer must itself have the type that its let states."""
    text = editor.text(value)
    if kind != "handle" or not editor.gains(Trait.POINTER_TYPE_OBJECTS):
        return text
    bind = editor.ir_of(stmt, ir.Bind) if editor.is_exact else None
    is_cast = bind and type(bind.value) is ir.Call and bind.value.op == "reinterpret"
    is_void = ".access_ptr(" in text and "ptr_type=" not in text
    if bind and not (is_cast or is_void or intrinsics.states_type(bind.value)):
        return text  # It has that type already, and TVM would keep a needless cast.
    if type(stmt.annotation) is not tree.Name:
        dtype = f"{editor.text(stmt.annotation)}.ty"
    elif _is_typed_pointer(editor, stmt, value):
        dtype = f"{editor.text(stmt.annotation)}().ty"
    else:
        return text
    row = INTRINSICS.get(editor.names.meaning(value))
    if type(value) is not tree.Call or not value.items or not (row and isinstance(row.result, str)):
        return f"{editor.prefix}.reinterpret({dtype}, {text})"
    stated = keyword(value, "dtype") or value.items[0 if row.result == "first" else -1]
    first, last = ([dtype], []) if row.result == "first" else ([], [dtype])
    return editor.splicer.render(value, edit_call(value, {stated: None}, first=first, last=last))


def _is_typed_pointer(editor: TirEditor, let: tree.AnnAssign, value: tree.Expr) -> bool:
    """True if the value of a plain `T.handle` points at elements of a type."""
    meaning = editor.names.meaning(value)
    if bind := editor.ir_of(let, ir.Bind):
        is_cast = type(bind.value) is ir.Call and bind.value.op == "reinterpret"
        return is_cast and meaning != "reinterpret"
    return flat(value).endswith(".data") or meaning in GIVE_TYPED_POINTERS


# ---- `target += value`


def _augmented_assign(editor: TirEditor, stmt: tree.AugAssign) -> str:
    """It is written out in full where its load and its store are spelled differently."""
    load = editor.text(stmt.target)
    mark_region(editor, stmt.target)
    target = editor.text(stmt.target)
    if stmt.op == "/" and editor.loses(Trait.INTEGER_SLASH):
        division = editor.ir_of(stmt, ir.Binary)
        if division and division.dtype.is_integer:
            require_fixed_type(editor, stmt, "this division")
            return f"{target} = {editor.prefix}.truncdiv({load}, {editor.text(stmt.value)})"
        require_float_operand(editor, stmt, [stmt.target, stmt.value])
    rebinds_let = type(stmt.target) is tree.Name and editor.gains(Trait.MUTABLE_SCALARS)
    if target == load and not rebinds_let:
        return editor.splice(stmt, {stmt.target: target})
    operand = editor.splicer.operand(stmt.value, tree.INFIX_PRECEDENCE[stmt.op] + 1)
    value = f"{load} {stmt.op} {operand}"
    return _let(editor, target, value) if rebinds_let else f"{target} = {value}"


RULES: list[Rule[TirEditor]] = [
    Rule("assignment", tree.Assign, _assign),
    Rule("annotated-assignment", tree.AnnAssign, _annotated_assign),
    Rule("augmented-assignment", tree.AugAssign, _augmented_assign),
]
