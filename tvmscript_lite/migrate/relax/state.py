"""What the Relax rules record while they edit a definition, and the questions that they share."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import ScriptError
from tvmscript_lite.edit.names import head_of
from tvmscript_lite.frontend.core.values import SizeName
from tvmscript_lite.ir.dtype import COMMON_NAMES
from tvmscript_lite.migrate.editor import Editor
from tvmscript_lite.migrate.tir.state import Binding, State
from tvmscript_lite.syntax import tree

_N = TypeVar("_N", bound=ir.Node)


@dataclass(slots=True)
class RelaxState(State):
    """It extends TensorIR's state, since some of that language's rules apply to sizes.

    `prefix` is the name to write for `R`. `moves` has each kernel whose sizes change places, with
    the number of its other inputs and that of its sizes.
    """

    prefix: str = "R"
    converted: tuple[ir.Script, ...] = ()  # The IR for the target, where rules follow it.
    moves: dict[str, tuple[int, int]] = field(default_factory=dict)
    sizes: set[str] = field(default_factory=set)  # The names that are expressions of TensorIR.
    callees: set[str] = field(default_factory=set)  # The names through which functions are called.
    keywords: dict[tree.Keyword, str] = field(default_factory=dict)  # With their new names.
    renamed: dict[str, str] = field(default_factory=dict)
    computed: set[str] | None = None  # The scalars that are computed with, if that is known.


RelaxEditor = Editor[Binding, RelaxState]


def relax_name(editor: RelaxEditor, name: str) -> str:
    """`R.name`, with the file's own name for `R`."""
    return f"{editor.state.prefix}.{name}"


def is_size(editor: RelaxEditor, node: tree.Expr) -> bool:
    """Whether an expression gives one of TensorIR, and not a value of Relax or of Python."""
    match node:
        case tree.Name(text=name) if name in editor.state.sizes:
            return True
        case tree.Name() if head_of(node) not in editor.names.local and "." not in node.text:
            try:
                return isinstance(editor.names.host.lookup(node.text), ir.Expr | SizeName)
            except ScriptError:
                return False
        case tree.Call():
            return editor.names.meaning(node) not in ("", "meta_var", "target")
        case tree.Subscript(value=value, items=[index]):
            return is_shape(value) and type(index) is not tree.Slice
        case tree.Paren() | tree.Infix() | tree.Prefix() | tree.Conditional():
            parts = [each for each in tree.children(node) if isinstance(each, tree.Expr)]
            return any([is_size(editor, each) for each in parts])  # noqa: C419
    return False


def is_shape(node: tree.Expr) -> bool:
    """Whether an expression takes the sizes out of a type, as `x.ty.shape` does."""
    name = node.text if type(node) is tree.Name else f".{getattr(node, 'name', '')}"
    return name.removesuffix(".values").endswith((".ty.shape", ".struct_info.shape"))


def is_declaration(editor: RelaxEditor, node: tree.Expr) -> bool:
    """Whether an expression makes a new size, as `T.int64()` does."""
    if type(node) is not tree.Call:
        return False
    meaning, has_value = editor.names.meaning(node), tree.Keyword not in map(type, node.items[:1])
    is_typed = meaning in COMMON_NAMES and not (node.items and has_value)
    return is_typed or meaning in ("var", "Var", "SizeVar", "size_var")


def scalar_dtype(editor: RelaxEditor, node: tree.Expr | None) -> str:
    """The dtype of a type that is written `T.int64` or `T.int64()`; else empty."""
    is_bare = type(node) is tree.Name or (type(node) is tree.Call and not node.items)
    meaning = editor.names.meaning(node) if is_bare else ""
    return meaning if meaning in (*COMMON_NAMES, "handle") else ""


def read_at(scripts: Sequence[ir.Script], kind: type[_N], start: int) -> list[_N]:
    """The IR nodes of a kind whose text starts at an offset."""
    members = [x for each in scripts for x in getattr(each, "functions", [each])]
    functions = tuple([each for each in members if type(each) is ir.RelaxFunction])
    return [each for each in ir.find(functions, kind) if each.span and each.span.start == start]
