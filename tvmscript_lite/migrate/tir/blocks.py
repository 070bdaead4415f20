"""The rule for the blocks of 2021, which list their axes: `with tir.block([m, n]) as [i, j]`."""

import re
from keyword import iskeyword
from typing import NamedTuple

from tvmscript_lite.dialects.respellings import LISTED_AXIS_KINDS
from tvmscript_lite.edit.names import call_of
from tvmscript_lite.edit.splice import DELETED
from tvmscript_lite.migrate.tir.state import TirEditor
from tvmscript_lite.syntax import tree
from tvmscript_lite.syntax.calls import argument, keyword, string_value
from tvmscript_lite.syntax.names import target_names
from tvmscript_lite.syntax.text import flat, reindented


class _ListedAxis(NamedTuple):
    name: str
    kind: str
    start: str
    stop: str

    @property
    def domain(self) -> str:
        return self.stop if self.start == "0" else f"({self.start}, {self.stop})"


def listed_axes(editor: TirEditor, stmt: tree.With) -> str | None:
    """Each axis becomes a `T.axis` statement. A block without loops around it gets them."""
    if (call := call_of(stmt)) is None:
        return None
    axes = _axes(editor, stmt, call)
    names = [axis.name for axis in axes]
    binds = {  # The `tir.bind(axis, value)` statements, each with its value.
        flat(bind.items[0]): (each, bind.items[-1])
        for each in stmt.suite.body
        if (bind := call_of(each)) and editor.names.meaning(bind) == "bind_axis" and bind.items
    }
    outer = editor.state.loops
    needs_loops = bool(axes) and not binds and not outer
    loops = [_loop_name(editor, name) for name in names] if needs_loops else outer
    if (axes and len(binds or loops) != len(axes)) or not binds.keys() <= set(names):
        raise editor.cannot_edit("the axes of this block", call)
    values = [editor.text(binds[name][1]) for name in names] if binds else loops
    lines = [
        f"{axis.name} = {editor.prefix}.axis.{axis.kind}({axis.domain}, {value})"
        for axis, value in zip(axes, values, strict=False)
    ]
    is_in_order = [*binds] == names  # Then each axis can take the place of its `tir.bind`.
    for (bind_statement, _), line in zip(binds.values(), lines, strict=False):
        editor.splicer.replace(bind_statement, line if is_in_order else DELETED)
    editor.state.loops = []
    body = editor.splicer.prepend(stmt.suite, [] if is_in_order else lines)
    editor.state.loops = outer
    has_list = type(argument(call, 0, "axes")) is tree.Display
    label = argument(call, 1 if has_list else 0, "name_hint") or keyword(call, "name")
    text = f"with {editor.spell('block', call)}({editor.text(label) if label else ''}){body}"
    return _within_loops(editor, stmt, text, loops, axes) if needs_loops else text


def _axes(editor: TirEditor, stmt: tree.With, call: tree.Call) -> list[_ListedAxis]:
    listed = argument(call, 0, "axes")
    domains = listed.items if type(listed) is tree.Display else []
    names = target_names(item.target) if type(item := stmt.items[0]) is tree.Alias else []
    is_computed = listed and type(listed) is not tree.Display and not string_value(listed)
    if is_computed or len(names) != len(domains):
        raise editor.cannot_edit("the axes of this block", call)
    axes = []
    for name, domain in zip(names, domains, strict=True):
        kind = LISTED_AXIS_KINDS.get(editor.names.meaning(domain))
        match domain:
            case tree.Call(items=[start, stop]) if kind:
                axes.append(_ListedAxis(name, kind, editor.text(start), editor.text(stop)))
            case _:
                axes.append(_ListedAxis(name, "spatial", "0", editor.text(domain)))
    return axes


def _loop_name(editor: TirEditor, axis: str) -> str:
    """`i` for the axis `vi`, unless that name is in use."""
    name = re.sub(r"^v_?(?=[a-z]\w?$)", "", axis)
    is_taken = name in editor.names.local or iskeyword(name) or editor.names.host.is_value(name)
    return editor.names.fresh(f"{axis}_loop") if is_taken else name


def _within_loops(
    editor: TirEditor, stmt: tree.With, text: str, loops: list[str], axes: list[_ListedAxis]
) -> str:
    if all(axis.start == "0" for axis in axes):
        function = f"{editor.prefix}.grid" if len(axes) > 1 else "range"
        headers = [f"for {', '.join(loops)} in {function}({', '.join(a.stop for a in axes)}):"]
    else:
        pairs = zip(loops, axes, strict=True)
        headers = [f"for {loop} in range({axis.start}, {axis.stop}):" for loop, axis in pairs]
    margin = editor.source.margin_at(stmt.start)
    indent = editor.source.margin_at(stmt.suite.body[0].start)[len(margin) :] or "    "
    for header in reversed(headers):
        text = f"{header}\n{margin}{indent}{reindented(text, margin, margin + indent)}"
    return text
