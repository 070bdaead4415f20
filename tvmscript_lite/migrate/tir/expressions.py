"""Rules for names, strings, operators and subscripts."""

import re

from tvmscript_lite import ir
from tvmscript_lite.dialects import Trait
from tvmscript_lite.dialects.respellings import (
    FLOAT8,
    MEANING_TRAITS,
    RETIRED_ALIASES,
    UNMODELLED_BEFORE_TILES,
)
from tvmscript_lite.dialects.tables import SPELLINGS, SYNONYMS
from tvmscript_lite.edit import deprecated
from tvmscript_lite.edit.rules import Rule
from tvmscript_lite.edit.safety import is_chained
from tvmscript_lite.frontend.tir.library.calls import UNMODELLED
from tvmscript_lite.ir.dtype import COMMON_NAMES
from tvmscript_lite.ir.intrinsics import INTRINSICS
from tvmscript_lite.migrate.editor import loses
from tvmscript_lite.migrate.tir.defaults import (
    default_in,
    require_fixed_type,
    require_float_operand,
)
from tvmscript_lite.migrate.tir.state import TirEditor
from tvmscript_lite.syntax import tree
from tvmscript_lite.syntax.calls import string_value
from tvmscript_lite.syntax.text import flat

# ---- Names and strings


def _local_name(editor: TirEditor, node: tree.Name) -> str | None:
    """A use of a name follows what its declaration has become."""
    head, dot, rest = node.text.partition(".")
    if (binding := editor.scope.get(head)) is None:
        return None
    if binding.kind == "pointer" and not dot:
        return f"{binding.name}.data"
    if binding.kind == "scalar":
        if buffer := re.match(r"(buffer|source)\b", rest):
            return binding.name + rest[buffer.end() :]
        return f"{binding.name}[0]{dot}{rest}"
    if binding.kind == "buffer" and editor.loses(Trait.POINTER_TYPE_OBJECTS):
        rest = rest.removeprefix("ty.")
    return binding.name + dot + rest


def _library_name(editor: TirEditor, node: tree.Name) -> str | None:
    """`T.name` takes the target's spelling."""
    spelled = editor.names.spelling(node)
    if not spelled or not node.text.endswith(f".{spelled}"):
        return None
    module = re.sub(r"(?<=\.)tirx?$", editor.new.module, node.text.removesuffix(f".{spelled}"))
    prefix = editor.prefix if editor.old.has(Trait.LISTED_AXES) else module
    return f"{prefix}.{_target_spelling(editor, spelled, node)}"


def _target_spelling(editor: TirEditor, spelled: str, node: tree.Node) -> str:
    meaning, target = editor.old.meaning(spelled), editor.new
    if meaning == "SizeVar" and editor.state.drop_size_hints:
        return "Var"
    if trait := Trait.TILES if _is_tile_construct(meaning) else MEANING_TRAITS.get(meaning):
        editor.require(trait, node)
    if meaning in COMMON_NAMES and spelled in SYNONYMS and not target.has(Trait.SHORT_DTYPES):
        return meaning
    if spelled == "inline" and not target.has(Trait.TILES):
        return "macro"
    if (meaning in SPELLINGS and spelled not in SYNONYMS) or spelled in RETIRED_ALIASES:
        return target.spell(meaning, editor.span(node))
    return _dtype_name(editor, spelled)


def _is_tile_construct(meaning: str) -> bool:
    if "." in meaning:
        return meaning not in INTRINSICS and not meaning.startswith("axis.")
    return meaning in UNMODELLED and meaning not in UNMODELLED_BEFORE_TILES


def _dtype_name(editor: TirEditor, name: str) -> str:
    is_float8 = FLOAT8.match(name) and name.isidentifier()
    return editor.new.spell_dtype(ir.dtype(name).name) if is_float8 else name


def _string(editor: TirEditor, node: tree.String) -> str:
    """Float8 dtypes and attribute keys take the target's spelling."""
    value = string_value(node) or ""
    new = _dtype_name(editor, value)
    if node in editor.state.attribute_strings:
        new = editor.new.spell_attribute(editor.old.read_key(new), editor.span(node))
    return node.text.replace(value, new, 1)


def _pointer_type_object(editor: TirEditor, node: tree.Attribute) -> str | None:
    """`T.handle().ty` becomes `"handle"`."""
    is_pointer_type = node.name == "ty" and editor.names.meaning(node.value) == "handle"
    return '"handle"' if is_pointer_type else None


# ---- Operators


def _integer_division(editor: TirEditor, node: tree.Infix) -> str | None:
    """`a / b` on integers becomes `T.truncdiv(a, b)`."""
    if node.op != "/":
        return None
    if (division := editor.ir_of(node, ir.Binary)) and division.op == "Div":
        is_integer = division.dtype.is_integer
        if is_integer:
            require_fixed_type(editor, node, "this division")
    else:
        is_integer = flat(node.right).isdigit() and flat(node.left).isdigit()
    if not is_integer:
        require_float_operand(editor, node, [node.left, node.right])
    return _as_call(editor, "truncdiv", node.left, node.right) if is_integer else None


def _chained_comparison(editor: TirEditor, node: tree.Infix) -> str | None:
    """`a < b < c` becomes `(a < b and b < c)`."""
    if not is_chained(node) or not editor.names.uses_local(node):
        return None
    later = []
    while is_chained(node) and type(left := node.left) is tree.Infix:
        later.append(f"{editor.text(left.right)} {node.op} {editor.text(node.right)}")
        node = left
    return f"({' and '.join([editor.splice(node), *reversed(later)])})"


def _conditional(editor: TirEditor, node: tree.Conditional) -> str | None:
    """`a if c else b` becomes `T.if_then_else(c, a, b)`, unless the host decides `c`."""
    if not editor.names.uses_local(node.test):
        return None
    return _as_call(editor, "if_then_else", node.test, node.left, node.right)


def _as_call(editor: TirEditor, function: str, *operands: tree.Expr) -> str:
    arguments = editor.splicer.joined([tree.unwrap(each) for each in operands])
    return f"{editor.prefix}.{function}({arguments})"


# ---- Subscripts


def _pointer_access(editor: TirEditor, node: tree.Subscript) -> None:
    """`A.data[i]`, or an index of an allocation's pointer, becomes an access to the buffer."""
    written = flat(node.value)
    binding = editor.scope.get(written.removesuffix(".data"))
    if binding and (binding.kind == "pointer" or written.endswith(".data")):
        keeps_type = binding.flat_dtype == "float32" or not editor.old.has(Trait.FLOAT_POINTERS)
        if not (binding.flat_dtype and keeps_type) and not node.is_tuple:
            raise editor.cannot_edit("an access through a pointer", node)
        editor.splicer.replace(node.value, binding.name)


def _slice_load(editor: TirEditor, load: tree.Subscript) -> str | None:
    """The load `A[i:i + 4]` becomes `A[T.Ramp(i, 1, 4)]`."""
    if type(item := load.items[-1]) is not tree.Slice or load in editor.state.regions:
        return None
    binding = editor.scope.get(flat(load.value))
    if binding is None or binding.kind == "value":
        return None
    if item.lower is None or item.upper is None:
        raise editor.cannot_edit("this vector load", load)
    start, step = tree.unwrap(item.lower), editor.text(item.step) if item.step else "1"
    lanes = _slice_length(editor, load, start, tree.unwrap(item.upper))
    if lanes.isdigit() and step.isdigit() and int(step):
        lanes = str(len(range(0, int(lanes), int(step))))
    elif not lanes or step != "1":
        raise editor.cannot_edit("this vector load", load)
    ramp = f"{editor.prefix}.Ramp({editor.text(start)}, {step}, {lanes})"
    return editor.splice(load, {item: ramp})


def _slice_length(
    editor: TirEditor, load: tree.Subscript, start: tree.Expr, stop: tree.Expr
) -> str:
    """The text for `stop - start`; empty if it cannot be written as a constant of the kernel."""
    if flat(start) == "0":
        return editor.text(stop)
    if type(stop) is tree.Infix and stop.op == "+" and flat(stop.left) == flat(start):
        return editor.text(stop.right)
    if flat(start).isdigit() and flat(stop).isdigit():
        return str(int(flat(stop)) - int(flat(start)))
    if not (editor.names.uses_local(start) or editor.names.uses_local(stop)):
        return f"{editor.text(stop)} - {editor.splicer.operand(start, tree.PRODUCT)}"
    is_fixed = not (editor.names.uses_host(load.items[-1]) or default_in(editor, load.items[-1]))
    if (region := editor.ir_of(load, ir.Region)) and is_fixed:
        return str(getattr(region.ranges[-1].extent, "value", ""))
    return ""


RULES: list[Rule[TirEditor]] = [
    Rule("local-name", tree.Name, _local_name),
    Rule("library-name", tree.Name, _library_name),
    Rule("string", tree.String, _string),
    Rule(
        "pointer-type-object",
        tree.Attribute,
        _pointer_type_object,
        when=loses(Trait.POINTER_TYPE_OBJECTS),
    ),
    Rule("integer-division", tree.Infix, _integer_division, when=loses(Trait.INTEGER_SLASH)),
    Rule(
        "chained-comparison", tree.Infix, _chained_comparison, when=loses(Trait.CHAINED_COMPARISONS)
    ),
    Rule("conditional", tree.Conditional, _conditional, when=loses(Trait.CONDITIONAL_EXPRESSIONS)),
    deprecated.BUFFER_TYPE,
    deprecated.POINTER_TYPE,
    Rule("pointer-access", tree.Subscript, _pointer_access),
    Rule(
        "slice-load",
        tree.Subscript,
        _slice_load,
        when=lambda e: e.loses(Trait.SLICE_LOADS) or e.loses(Trait.SLICE_OPERANDS),
    ),
]
