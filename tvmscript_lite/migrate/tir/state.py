"""What the TensorIR rules record while they edit a definition."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from tvmscript_lite.edit.rules import Rule
from tvmscript_lite.migrate.editor import Condition, Editor
from tvmscript_lite.syntax import tree
from tvmscript_lite.syntax.calls import arguments
from tvmscript_lite.syntax.names import target_names

Sort = Literal["scalar", "object", "unknown"]


class Binding(NamedTuple):
    """What a local name stands for, and its new `name`.

    A `pointer` is an allocation that becomes a buffer. A `scalar` is a mutable one that becomes a
    buffer of one element. `flat_dtype` is the element type, if a flat index can be used unchanged.
    `sort` is what a `value` holds.
    """

    kind: Literal["buffer", "pointer", "scalar", "value"]
    name: str
    flat_dtype: str = ""
    sort: Sort = "scalar"


@dataclass(slots=True)
class State:
    drop_size_hints: bool
    is_ill_formed: bool  # The definition needs `check_well_formed=False`.
    may_make_lets: bool  # A mutable scalar that never changes may become a let.
    has_made_lets: bool = False
    in_signature: bool = False
    loops: list[str] = field(default_factory=list)  # Loop variables since the innermost block.
    regions: set[tree.Node] = field(default_factory=set)  # Subscripts that are not loads.
    attribute_strings: set[tree.Node] = field(default_factory=set)  # They may be keys.
    scalar_uses: list[tree.Name] | None = None  # Found when first needed.


TirEditor = Editor[Binding, State]


def call_rule(
    name: str,
    rewrite: Callable[[TirEditor, tree.Call], tree.Expr | str | None],
    constructs: Collection[str],
    when: Condition = lambda editor: True,
) -> Rule[TirEditor]:
    """A rule for calls in which no star hides which argument is which."""
    rule = Rule(name, tree.Call, rewrite, constructs, when)
    return rule.only_if(lambda editor, call: arguments(call))


def bind_values(editor: TirEditor, target: tree.Expr) -> None:
    """Record that a target's names are plain values from here on."""
    editor.scope.update({name: Binding("value", name) for name in target_names(target)})


def mark_region(editor: TirEditor, node: tree.Node) -> None:
    """Record that a subscript, or each in a list, is not a load, so that its slices stay."""
    if isinstance(node, tree.Display | tree.Paren):
        for child in tree.children(node):
            mark_region(editor, child)
    else:
        editor.state.regions.add(node)


def mark_attributes(editor: TirEditor, node: tree.Node) -> None:
    """Record that the strings within a node may be attribute keys."""
    editor.state.attribute_strings.update(n for n in tree.walk(node) if type(n) is tree.String)
