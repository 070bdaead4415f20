"""Rules for the sizes that a kernel is given: after its outputs, or among its arguments."""

import re
from typing import Any

from tvmscript_lite import ir
from tvmscript_lite.dialects import Trait
from tvmscript_lite.edit.rules import Rule, edit_call, value_of
from tvmscript_lite.migrate.editor import Editor, gains, loses
from tvmscript_lite.migrate.relax.calls import given_to, row_of
from tvmscript_lite.migrate.relax.state import RelaxEditor, relax_name
from tvmscript_lite.relax import conversion
from tvmscript_lite.relax.conversion import KERNEL_CALLS, TRAILING
from tvmscript_lite.syntax import tree
from tvmscript_lite.syntax.text import flat

_CALLS = [f"R.{name}" for name in (*KERNEL_CALLS, "dist.call_tir")]
_COMMENT = re.compile(r"(?<=\A,)[ \t]*(#.*)?(?=\n)")


def _items(editor: RelaxEditor, call: tree.Call) -> dict[str, tree.Expr]:
    row = row_of(editor, call)
    return {parameter.name: item for parameter, item in given_to(row, call)} if row else {}


def _listed(editor: RelaxEditor, node: tree.Expr) -> list[tree.Expr] | None:
    """The items of a tuple or a shape that is written out."""
    node = tree.unwrap(value_of(node))
    path = editor.names.path(node)
    if type(node) is tree.Call and path == "R.tuple":
        return node.items
    if type(node) is tree.Call and path in ("R.shape", "R.ShapeExpr") and node.items:
        return _listed(editor, node.items[0])
    return node.items if type(node) is tree.Display else None


def _kernel_name(items: dict[str, tree.Expr]) -> str:
    return flat(value_of(items["gvar"])).rpartition(".")[2] if "gvar" in items else ""


def _set_arguments(editor: RelaxEditor, old: tree.Expr, kept: int, added: list[str]) -> None:
    """Keep only the first arguments of a kernel, and add some."""
    node = tree.unwrap(value_of(old))
    items = _listed(editor, node)
    texts = [editor.text(each) for each in ([node] if items is None else items)[:kept]] + added
    if type(node) is tree.Display and items and added and (len(items) > 1 or node.bracket == "["):
        text = editor.splice(node, {items[-1]: ", ".join(texts[len(items) - 1 :])})
    elif getattr(node, "bracket", "") == "[":
        text = f"[{', '.join(texts)}]"
    else:
        text = f"({', '.join(texts)}{',' * (len(texts) == 1)})"
    editor.splicer.replace(value_of(old), text if texts else relax_name(editor, "tuple()"))


def _as_arguments(editor: RelaxEditor, call: tree.Call) -> tree.Call | None:
    """The sizes in `tir_vars` join the arguments."""
    items = _items(editor, call)
    if TRAILING not in items or "args" not in items or flat(value_of(items[TRAILING])) == "None":
        return None
    name, sizes = _kernel_name(items), _listed(editor, items[TRAILING])
    if name not in [each.name for each in editor.definition.members if not each.is_relax]:
        editor.require(Trait.TRAILING_SIZES, items[TRAILING])
    inputs = _listed(editor, items["args"])
    if sizes is None or any(x.precedence == tree.STARRED for x in (*sizes, *(inputs or ()))):
        raise editor.cannot_edit("sizes that are not listed one by one", items[TRAILING])
    move = 1 if inputs is None else len(inputs), len(sizes)
    if editor.state.moves.setdefault(name, move) != move:
        raise editor.cannot_edit(f"`{name}`, which is called in several ways,", call)
    _set_arguments(editor, items["args"], move[0], [editor.text(each) for each in sizes])
    return edit_call(call, {items[TRAILING]: None})


def _as_trailing(editor: RelaxEditor, call: tree.Call) -> tree.Call | None:
    """The sizes that end the arguments move to `tir_vars`."""
    items = _items(editor, call)
    if (move := editor.state.moves.get(_kernel_name(items))) is None or "args" not in items:
        return None
    sizes = []
    for each in (_listed(editor, items["args"]) or [value_of(items["args"])])[move[0] :]:
        is_wrapped = type(each) is tree.Call and editor.names.path(each) == "R.prim_value"
        sizes.append(editor.text(value_of(each.items[0]) if is_wrapped else each))  # type: ignore[attr-defined]
    _set_arguments(editor, items["args"], move[0], [])
    return edit_call(call, last=[f"{TRAILING}={relax_name(editor, 'shape')}([{', '.join(sizes)}])"])


def planned_moves(editor: RelaxEditor) -> dict[str, tuple[int, int]]:
    """The moves that are optional, and so are made only where the IR shows them to be right."""
    modules = [each for each in editor.scripts if isinstance(each, ir.IRModule)]
    is_wanted = modules and editor.gains(Trait.TRAILING_SIZES)
    return conversion.movable_sizes(modules[0]) if is_wanted else {}


def parameter_rule(relax: RelaxEditor) -> Rule[Any]:
    """The rule by which the editor of the kernels moves their parameters, with their comments."""
    is_forward = relax.loses(Trait.TRAILING_SIZES)
    reorder = conversion.sizes_before_outputs if is_forward else conversion.sizes_after_outputs
    kernels = [x for x in relax.definition.syntax.suite.body if type(x) is tree.FunctionDef]
    moves = {
        x.parameters: relax.state.moves[x.name] for x in kernels if x.name in relax.state.moves
    }

    def rewrite(editor: Editor[Any, Any], node: tree.ParameterList) -> str | None:
        if node not in moves:
            return None
        text, items = editor.source.text, node.items
        ends = [*[each.start for each in items[1:]], node.end]
        gaps = {each: text[each.end : end] for each, end in zip(items, ends, strict=True)}
        comments = {x: m[0] for x, gap in gaps.items() if (m := _COMMENT.search(gap))}
        pieces = [text[node.start : items[0].start]]
        for old, new in zip(items, reorder(items, *moves[node]), strict=True):
            gap = gaps[old]
            if len(comments) == len(items):
                gap = gap.replace(f",{comments[old]}", f",{comments[new]}", 1)
            pieces += editor.text(new), gap
        return "".join(pieces)

    return Rule("kernel-parameters", tree.ParameterList, rewrite)


RULES: list[Rule[RelaxEditor]] = [
    Rule("sizes-as-arguments", tree.Call, _as_arguments, _CALLS, loses(Trait.TRAILING_SIZES)),
    Rule("trailing-sizes", tree.Call, _as_trailing, _CALLS, gains(Trait.TRAILING_SIZES)),
]
