"""Tells from its syntax whether a value is a scalar, which a let can hold, or a Python object."""

from collections.abc import Iterator
from contextlib import suppress

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import ScriptError
from tvmscript_lite.dialects.respellings import BUFFER_CONSTRUCTORS, DECLARATIONS, SHAPE_POSITIONS
from tvmscript_lite.edit.names import head_of, names_in
from tvmscript_lite.frontend.core.scope import MISSING
from tvmscript_lite.frontend.core.values import Member
from tvmscript_lite.ir.dtype import COMMON_NAMES
from tvmscript_lite.ir.intrinsics import INTRINSICS
from tvmscript_lite.migrate.tir.state import Sort, TirEditor
from tvmscript_lite.syntax import tree
from tvmscript_lite.syntax.text import flat

# Attributes and methods of buffers and expressions, and Python's own names.
_SORTS: dict[str, Sort] = {
    **dict.fromkeys([".shape", ".strides", ".dtype", ".name", ".scope", ".ty"], "object"),
    **dict.fromkeys([".data", ".elem_offset", ".astype", ".vload", ".access_ptr"], "scalar"),
    **dict.fromkeys(["None", "tuple", "list", "dict", "str"], "object"),
    **dict.fromkeys(["True", "False", "len", "int", "float", "bool", "abs"], "scalar"),
}
_GIVE_OBJECTS = ("comm_reducer", "index_map", "target", "Range")
_ALSO_ON_SEQUENCES = ("+", "*", "%", "and", "or")
_ARITHMETIC = ("+", "-", "*", "/", "//", "%")
_TAKE_SCALARS = ("serial", "grid", "min", "max", "if_then_else", "Select", "ceildiv")


def makes_buffer(editor: TirEditor, call: tree.Call) -> bool:
    return editor.names.meaning(call) in BUFFER_CONSTRUCTORS or flat(call.callee).endswith(".view")


def declares(editor: TirEditor, value: tree.Expr) -> bool:
    """True for a call whose result an assignment only names, such as a new variable."""
    if type(value) is not tree.Call:
        return False
    meaning = editor.names.meaning(value)
    has_operand = any(type(item) is not tree.Keyword for item in value.items)
    is_variable = meaning.partition("x")[0] in COMMON_NAMES and not has_operand
    return is_variable or meaning in DECLARATIONS or meaning.startswith("axis.")


def sort_of(editor: TirEditor, value: tree.Expr) -> Sort:
    """What a value is, whatever the parameters around the definition are given."""
    match value := tree.unwrap(value):
        case tree.Number() | tree.Prefix():
            return "scalar"
        case tree.Name():
            return _name(editor, value)
        case tree.Attribute(name=name):
            return _SORTS.get(f".{name}", "unknown")
        case tree.Conditional(left=left, right=right):
            sort = sort_of(editor, left)
            return sort if sort == sort_of(editor, right) else "unknown"
        case tree.Infix():
            return _operation(editor, value)
        case tree.Subscript():
            return _element(editor, value)
        case tree.Call():
            return _result(editor, value)
    return "object"


def _name(editor: TirEditor, name: tree.Name) -> Sort:
    head, dot, rest = name.text.partition(".")
    if editor.names.path(name) or name.text == editor.definition.name:
        return "object"
    if binding := editor.scope.get(head):
        if dot:
            return _SORTS.get("." + rest.rpartition(".")[2], "unknown")
        if binding.kind == "buffer":
            return "object"
        if binding.sort != "unknown":
            return binding.sort
    elif name.text in _SORTS and not editor.names.host.is_value(head):
        return _SORTS[name.text]
    elif not dot and not editor.defaults_behind(head):
        with suppress(ScriptError):
            value = editor.names.host.lookup(head)
            if value is not MISSING and type(value) is not Member:
                return "scalar" if isinstance(value, int | float | ir.Expr) else "object"
    return "scalar" if is_used_as_scalar(editor, name.text) else "unknown"


def _operation(editor: TirEditor, node: tree.Infix) -> Sort:
    if node.op not in _ALSO_ON_SEQUENCES:
        return "scalar"
    sorts = set()
    for side in node.right, node.left:
        sorts.add(sort := sort_of(editor, side))
        # A sequence can be repeated by a number, but not by a value of the kernel.
        if sort == "scalar" and (node.op == "+" or editor.names.uses_local(side)):
            return sort
    return "object" if "object" in sorts else "unknown" if "unknown" in sorts else "scalar"


def _element(editor: TirEditor, node: tree.Subscript) -> Sort:
    base = flat(node.value)
    binding = editor.scope.get(base)
    if (binding and binding.kind != "value") or base.endswith(".data"):
        return "scalar"
    is_sliced = any(type(item) is tree.Slice for item in node.items)
    if base.endswith((".shape", ".strides")):
        return "object" if is_sliced else "scalar"
    if sort_of(editor, node.value) == "object":
        return "object" if is_sliced else "unknown"
    # Only a buffer takes several indices, or one that the kernel computes. A macro's parameter
    # may be a number of the host.
    bindings = [editor.scope.get(head_of(name)) for item in node.items for name in names_in(item)]
    is_load = len(node.items) > 1 or any(each and each.sort == "scalar" for each in bindings)
    return "scalar" if is_load and not is_sliced else "unknown"


def _result(editor: TirEditor, call: tree.Call) -> Sort:
    if makes_buffer(editor, call) or editor.names.meaning(call) in _GIVE_OBJECTS:
        return "object"
    if editor.names.meaning(call) == "meta_var" and call.items:
        return sort_of(editor, call.items[0])
    if editor.names.meaning(call) or editor.names.path(call).startswith("math."):
        return "scalar"
    _, dot, name = flat(call.callee).rpartition(".")
    return _SORTS.get(dot + name, "unknown")


# ---- What the uses of a name show


def is_used_as_scalar(editor: TirEditor, name: str, after: int = 0) -> bool:
    """True if a name stands where a tuple, a string or a buffer could not."""
    if editor.state.scalar_uses is None:
        nodes = tree.walk(editor.definition.syntax)
        places = [place for node in nodes for place in _scalar_places(editor, node)]
        editor.state.scalar_uses = [*operands(places)]
    return any(each.text == name and each.start >= after for each in editor.state.scalar_uses)


def operands(pending: list[tree.Expr]) -> Iterator[tree.Name]:
    """The names that must be scalars if these expressions are."""
    while pending:
        match tree.unwrap(pending.pop()):
            case tree.Name() as name:
                yield name
            case tree.Infix(op=op, left=left, right=right) if op in _ARITHMETIC:
                pending += left, right


def _scalar_places(editor: TirEditor, node: tree.Node) -> list[tree.Expr]:
    match node:
        case tree.Assign(targets=[tree.Subscript()], value=value) | tree.AugAssign(value=value):
            return [value]
        case tree.Infix(op="-" | "/" | "//" | "<" | "<=" | ">" | ">=" | "<<" | ">>" | "&"):
            return [node.left, node.right]
        case tree.Call(items=items) if _takes_scalars(editor, node):
            return items
        case tree.Call(items=[_, value]) if editor.names.meaning(node) == "Cast":
            return [value]
    return integer_places(editor, node)


def _takes_scalars(editor: TirEditor, call: tree.Call) -> bool:
    meaning = editor.names.meaning(call)
    is_typed = (row := INTRINSICS.get(meaning)) and not isinstance(row.result, str)
    return bool(is_typed) or meaning in COMMON_NAMES or meaning in _TAKE_SCALARS


def integer_places(editor: TirEditor, node: tree.Node) -> list[tree.Expr]:
    """The sizes, loop bounds and indices that a node has."""
    if type(node) is tree.For and type(node.iterable) is tree.Call:
        return node.iterable.items[:2]
    if not isinstance(node, tree.Call | tree.Subscript):
        return []
    if shape := shape_of(editor, node):
        return shape.items if type(shape) is tree.Display else []
    if type(node) is tree.Subscript and flat(node.value) in editor.names.local:
        # A lone name may be a tuple of all the indices.
        return [each for each in node.items if node.items[1:] or type(each) is not tree.Name]
    return []


def shape_of(editor: TirEditor, node: tree.Call | tree.Subscript) -> tree.Expr | None:
    position = SHAPE_POSITIONS.get(editor.names.construct(node), len(node.items))
    return tree.unwrap(node.items[position]) if position < len(node.items) else None
