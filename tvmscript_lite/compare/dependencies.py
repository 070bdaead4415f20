"""The host statements behind a name: all that may have a part in its value, and no others."""

import re
from collections.abc import Iterator
from functools import cache, partial

from tvmscript_lite.compare.forms import Form, HostName, Normalizer
from tvmscript_lite.edit.names import head_of, statements_in, suites_of
from tvmscript_lite.frontend.core.imports import imported
from tvmscript_lite.source import Span
from tvmscript_lite.syntax import tree
from tvmscript_lite.syntax.calls import positional_names
from tvmscript_lite.syntax.names import assigned_names
from tvmscript_lite.syntax.outline import Line, Outline
from tvmscript_lite.syntax.recovery import parse_leniently

_CONTINUATION = re.compile(r"(elif|else|except|finally)\b")
_CONTAINERS = ("list", "dict", "set", "defaultdict", "OrderedDict", "deque")


def parsed(outline: Outline, lines: tuple[Line, ...], skipped: tuple[Line, ...] = ()) -> tree.Stmt:
    """A statement, with what our grammar lacks as text, and so the bodies of `skipped`."""
    start, end = lines[0].first, lines[-1].last
    bodies = [(each.body[0].first, each.last) for each in skipped if each.body]
    nodes = parse_leniently(outline, [*lines], bodies, [])
    if len(nodes) > 1:  # They share a line.
        return tree.If(
            start, end, tree.Name(start, start, "True"), tree.Suite(start, end, nodes), None, False
        )
    return nodes[0] if nodes else tree.Verbatim(start, end, outline.source.text[start:end])


class Dependencies:
    """Finds the statements that set a host name, as forms. A builtin has none."""

    def __init__(self, normalizer: Normalizer) -> None:
        self._normalizer, self._outline = normalizer, normalizer.file.outline
        self._scripts = [each.line for each in normalizer.file.scripts]
        # In a large class most names lead to most others, so nothing is worked out twice.
        self._mentions = cache(self._mentions_in)
        self._parsed = cache(partial(parsed, self._outline))
        self._parameter, self._attribute = cache(self._parameter_of), cache(self._attribute_of)
        self._setters = cache(self._setters_of)

    def of(self, name: HostName) -> list[Form]:
        if "." in name.text:
            classes = [line for line in name.line.ancestors() if line.code.startswith("class ")]
            return self._attribute(classes[-1], name.text) if classes else []
        deferred, is_innermost = name.deferred, not name.deferred
        for owner in name.line.ancestors():
            kind = (owner.defines() or ("", ""))[0] if owner.parent else "file"
            if kind and (kind != "class" or is_innermost):
                limit = owner.last if deferred else name.line.start
                found = self._parameter(owner, name.text) if kind == "def" else []
                if found := found + self._statements(owner, name.text, limit):
                    return found
            deferred, is_innermost = deferred or kind == "def", is_innermost and not kind
        return []

    def _attribute_of(self, owner: Line, name: str) -> list[Form]:
        """What a class, and its methods, assign to an attribute of `self`."""
        found = self._statements(owner, attribute := name.partition(".")[2], owner.last)
        stores = re.compile(rf"\.{re.escape(attribute)}\b[^=\n(]*=(?!=)")
        for method in filter(Line.defines, owner.body):
            if stores.search(self._outline.code, method.start, method.last):
                found += self._statements(method, name, owner.last)
        return found

    def _parameter_of(self, owner: Line, name: str) -> list[Form]:
        """A parameter, with its default, its place in the list, and the way that it is passed."""
        node = self._parsed((owner,), (owner,)) if name in owner.code else None
        if type(node) is not tree.FunctionDef:
            return []
        source, positional = self._outline.source, positional_names(node)
        for position, each in enumerate(node.parameters.items):
            if each.name == name:
                span = Span(source, each.start, each.end)
                parts = [self._normalizer.form(each.default, owner, True)] if each.default else []
                default, place = Form("default", parts, span), Form(str(position), [], span)
                way = f"argument {positional.index(name)}" if name in positional else "keyword"
                passed = Form(way, [], Span(source, node.parameters.start, node.parameters.end))
                return [Form("parameter", [default, place, passed], span)]
        return []

    def _statements(self, owner: Line, name: str, limit: int) -> list[Form]:
        return [form for start, form in self._setters(owner, name) if start <= limit]

    def _mentions_in(self, owner: Line) -> dict[str, list[tuple[Line, ...]]]:
        """For each word, the statements of a function, a class or the file that have it."""
        found: dict[str, list[tuple[Line, ...]]] = {}
        for lines in _groups(owner.body):
            code = self._outline.code[lines[0].first : lines[-1].last]
            for word in set(re.findall(r"(?<![\w.])\w+", code)):
                found.setdefault(word, []).append(tuple(lines))
        return found

    def _setters_of(self, owner: Line, name: str) -> list[tuple[int, Form]]:
        """The statements that may set a name, each with its offset."""
        groups = self._mentions(owner).get(name.partition(".")[0], [])
        plain = [self._parsed(lines) for lines in groups if not lines[0].defines()]
        is_mutable = any(_makes_container(s, name) for node in plain for s in statements_in(node))
        candidates = [
            (lines[0], self._parsed(lines))
            for lines in groups
            if self._may_set(lines[0], name, is_mutable)
        ]
        found = []
        for line, node in candidates:
            if path := imported(line.code).get(name):
                span = Span(self._outline.source, line.start, line.end)
                found.append((line.first, Form(f"import {path}", [], span)))
            elif kept := self._pruned(node, name, is_mutable):
                # What happens to an alias later happens to the list too.
                suite = self._normalizer.form(kept, line, True, deferred=is_mutable)
                found += [(line.first, each) for each in suite.parts]
        return found

    def _may_set(self, line: Line, name: str, is_mutable: bool) -> bool:
        """A function sets its own name, what it declares global, and the lists that it uses."""
        if (defined := line.defines()) is None or defined[1] == name:
            return line not in self._scripts
        if any(line.start <= each.start < line.last for each in self._scripts):
            return False
        shared = re.compile(rf"\b(global|nonlocal)\b.*\b{re.escape(name)}\b")
        return is_mutable or bool(shared.search(self._outline.code, line.start, line.last))

    def _pruned(self, node: tree.Stmt, name: str, is_mutable: bool) -> tree.Stmt | None:
        """A statement without the parts that leave a name alone; None if all do."""
        if isinstance(node, tree.Definition) and any(s.first == node.start for s in self._scripts):
            return None
        if isinstance(node, tree.Definition) or not suites_of(node):
            return node if self._sets(node, name, is_mutable) else None
        is_kept = name in assigned_names(node) or any(
            _sets_within(part, name) for part in tree.children(node) if type(part) is not tree.Suite
        )

        def prune(part: tree.Node) -> tree.Node:
            nonlocal is_kept
            if type(part) is not tree.Suite:
                return part
            kept = [self._pruned(each, name, is_mutable) for each in part.body]
            is_kept = is_kept or any(kept)
            jumps = [each if _may_jump(each) else None for each in part.body]
            return tree.replace(
                part, body=[a or b for a, b in zip(kept, jumps, strict=True) if a or b]
            )

        pruned = tree.map_children(node, prune)
        return pruned if is_kept else None

    def _sets(self, node: tree.Stmt, name: str, is_mutable: bool) -> bool:
        code, word = self._outline.code[node.start : node.end], re.escape(name)
        if is_mutable and re.search(rf"(?<![\w.]){word}\b", code):
            return True  # Whatever gets hold of a list or a dict can change it.
        match node:
            case tree.Definition():
                return node.name == name or bool(
                    re.search(rf"\b(global|nonlocal) .*\b{word}\b", code)
                )
            case tree.Verbatim():
                binds = rf"\b(import|as|def|class|for|case)\b.*\b{word}\b|\b{word}\b[^=\n]*=(?!=)"
                return name in imported(code) or bool(re.search(binds, code))
            case tree.Assign(targets=targets) if name in [n for t in targets for n in _changed(t)]:
                return True
            case tree.AugAssign(target=target) | tree.AnnAssign(target=target) if name in _changed(
                target
            ):
                return True
            case tree.ExprStmt(value=tree.Call(callee=callee)) if name in _changed(callee):
                return not (type(callee) is tree.Name and callee.text == name)  # A method may.
        return _sets_within(node, name)


def _groups(lines: list[Line]) -> Iterator[list[Line]]:
    """The lines of each statement: one, or an `if` or a `try` with its other branches."""
    starts = [i for i, line in enumerate(lines) if not i or not _CONTINUATION.match(line.code)]
    return (lines[start:stop] for start, stop in zip(starts, [*starts[1:], None], strict=False))


def _changed(target: tree.Expr) -> list[str]:
    """The names that an assignment to a target binds, or stores into."""
    match target:
        case tree.Name():
            return [head_of(target), ".".join(target.text.split(".")[:2])]
        case tree.Subscript(value=inner) | tree.Attribute(value=inner):
            return _changed(inner)
        case tree.Paren(inner=inner) | tree.Prefix(right=inner):
            return _changed(inner)
        case tree.Display(items=items):
            return [name for item in items for name in _changed(item)]
    return []


def _sets_within(root: tree.Node, name: str) -> bool:
    walruses = [each for each in tree.walk(root) if type(each) is tree.Infix and each.op == ":="]
    return any(name in _changed(each.left) for each in walruses)


def _may_jump(node: tree.Stmt) -> bool:
    return any(type(s) is tree.KeywordStmt and s.word != "pass" for s in statements_in(node))


def _makes_container(node: tree.Stmt, name: str) -> bool:
    if not isinstance(node, tree.Assign | tree.AnnAssign) or name not in assigned_names(node):
        return False
    match node.value:
        case tree.Display(bracket=bracket) | tree.Infix(left=tree.Display(bracket=bracket)):
            return bracket in ("[", "{")
        case tree.Call(callee=tree.Name(text=callee)):
            return callee.rpartition(".")[2] in _CONTAINERS
    return False
