"""The host statements behind a name: all that may have a part in its value, and no others."""

import ast
import re
from functools import cache
from itertools import takewhile

from tvmscript_lite.compare.forms import Form, HostName, Normalizer
from tvmscript_lite.edit.names import statements_in
from tvmscript_lite.frontend.core.bindings import dotted, owner_of, owners, stored_into, word
from tvmscript_lite.frontend.core.imports import imported
from tvmscript_lite.source import Span
from tvmscript_lite.syntax import tree
from tvmscript_lite.syntax.calls import positional_names
from tvmscript_lite.syntax.host_lines import Statement
from tvmscript_lite.syntax.outline import Line, line_at

_DISPLAYS = (ast.List, ast.Dict, ast.Set, ast.ListComp, ast.DictComp, ast.SetComp)
_CONTAINERS = ("list", "dict", "set", "defaultdict", "OrderedDict", "deque")


class Dependencies:
    """Finds the statements that set a host name, as forms. A builtin has none."""

    def __init__(self, normalizer: Normalizer) -> None:
        file = normalizer.file
        self._normalizer, self._outline, self._flow = normalizer, file.outline, file.host.flow
        self._scripts = {each.line for each in file.scripts}
        self._with_scripts = {each for line in self._scripts for each in (line, *line.ancestors())}
        # In a large class most names lead to most others, so nothing is worked out twice.
        self._parameter, self._attribute = cache(self._parameter_of), cache(self._attribute_of)
        self._setters = cache(self._setters_of)

    def of(self, name: HostName) -> list[Form]:
        if "." in name.text:
            classes = [line for line in name.line.ancestors() if line.code.startswith("class ")]
            return self._attribute(classes[-1], name.text) if classes else []
        for owner, deferred in owners(name.line, name.deferred):
            setters = self._setters(owner, name.text)
            found = [form for start, form in setters if deferred or start <= name.line.start]
            if found := self._parameter(owner, name.text) + found:
                return found
        return []

    def _attribute_of(self, owner: Line, name: str) -> list[Form]:
        """What a class, and its methods, assign to an attribute of `self`."""
        found = self._setters(owner, attribute := name.partition(".")[2])[:]
        stores = re.compile(rf"\.{re.escape(attribute)}\b[^=\n(]*=(?!=)")
        for method in filter(Line.defines, owner.body):
            if stores.search(self._outline.code, method.start, method.last):
                found += self._setters(method, name)
        return [form for _, form in found]

    def _parameter_of(self, owner: Line, name: str) -> list[Form]:
        """A parameter, with its default, its place in the list, and the way that it is passed."""
        node = self._flow.syntax(owner, owner) if owner in self._flow.of(owner, name) else None
        if type(node) is not tree.FunctionDef:
            return []
        source, positional = self._outline.source, positional_names(node)
        position, own = next(x for x in enumerate(node.parameters.items) if x[1].name == name)
        span = Span(source, own.start, own.end)
        parts = [self._normalizer.form(own.default, owner, True)] if own.default else []
        default, place = Form("default", parts, span), Form(str(position), [], span)
        way = f"argument {positional.index(name)}" if name in positional else "keyword"
        passed = Form(way, [], Span(source, node.parameters.start, node.parameters.end))
        return [Form("parameter", [default, place, passed], span)]

    def _setters_of(self, owner: Line, name: str) -> list[tuple[int, Form]]:
        """An owner's statements that may set a name, less their other parts, with their offsets."""
        flow = self._flow
        lines = [line for line in flow.of(owner, name) if line is not owner]
        mentions = [each for each in flow.mentions(owner, word(name)) if self._counts(each, owner)]
        is_mutable = any(_makes_container(each.node, name) for each in mentions)
        # Whatever gets hold of a list or a dict can change it.
        lines += [
            each.line
            for each in mentions
            if (is_mutable and re.search(word(name), each.line.code)) or _changes(each, owner, name)
        ]
        offsets = [line.start for line in lines if line not in self._scripts]
        tops = [_top(line_at(owner.body, at), owner) for at in sorted(offsets) if owner.body]
        found = []
        for line in dict.fromkeys(self._outline.clauses(each)[0] for each in tops):
            if path := imported(line.code).get(name):
                span = Span(self._outline.source, line.start, line.end)
                found.append((line.first, Form(f"import {path}", [], span)))
            else:  # What happens to an alias later happens to the list too.
                kept = _pruned(flow.syntax(line), offsets)
                suite = self._normalizer.form(kept, line, True, deferred=is_mutable)
                found += [(line.first, each) for each in suite.parts]
        return found

    def _counts(self, statement: Statement, owner: Line) -> bool:
        """Scripts, and the other factories, are taken to change nothing."""
        around = [statement.line, *statement.line.ancestors()]
        inner = takewhile(lambda each: each is not owner, around)
        return not any(each.defines() and each in self._with_scripts for each in inner)


def _changes(statement: Statement, owner: Line, name: str) -> bool:
    """Whether a statement stores into a name's object, or lets another function bind the name."""
    if isinstance(statement.node, ast.Global | ast.Nonlocal):
        return name in statement.node.names
    paths = stored_into(statement, by_methods=True)
    is_stored = statement.node is None or any(f"{each}.".startswith(f"{name}.") for each in paths)
    return is_stored and owner_of(statement.line) is owner


def _top(line: Line, owner: Line) -> Line:
    return next(each for each in (line, *line.ancestors()) if each.parent is owner)


def _pruned(node: tree.Stmt, offsets: list[int]) -> tree.Stmt:
    """A statement with only the jumps in it, and the statements that have one of some offsets."""

    def is_kept(stmt: tree.Stmt) -> bool:
        words = [each.word for each in statements_in(stmt) if type(each) is tree.KeywordStmt]
        return bool({*words} - {"pass"}) or any(stmt.start <= at < stmt.end for at in offsets)

    def prune(part: tree.Node) -> tree.Node:
        if type(part) is not tree.Suite:
            return part
        return tree.replace(part, body=[_pruned(s, offsets) for s in part.body if is_kept(s)])

    return node if isinstance(node, tree.Definition) else tree.map_children(node, prune)


def _makes_container(node: ast.AST | None, name: str) -> bool:
    if not isinstance(node, ast.Assign | ast.AnnAssign):
        return False
    targets = node.targets if isinstance(node, ast.Assign) else [node.target]
    value = node.value.left if type(node.value) is ast.BinOp else node.value
    callee = dotted(value.func) if type(value) is ast.Call else ""
    is_container = isinstance(value, _DISPLAYS) or callee.rpartition(".")[2] in _CONTAINERS
    return is_container and name in map(dotted, targets)
