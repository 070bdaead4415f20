"""Whether the host may have changed a list, a dict or a set.

Each use of a name that holds one is followed outwards through its expression, into other names and
into the file's own functions. A use that does not end in plain reading counts as a change.
"""

import ast
import re
from collections.abc import Callable
from math import inf
from typing import NamedTuple

from tvmscript_lite.frontend.core.bindings import (
    Bindings,
    dotted,
    loops_around,
    owner_of,
    owners,
    word,
)
from tvmscript_lite.syntax.host_lines import keyword
from tvmscript_lite.syntax.outline import Line

# How deep in a value the mutable objects lie. 0 is the value itself; `([1], 2)` has {1}.
Depths = frozenset[int]
# What a dotted name on a line stands for: the path of an import or a builtin, or a plain `def`.
Resolve = Callable[[str, Line], str | Line]

MAX_NAMES = 30  # Through which one value is followed.
# Functions that change no argument: those that keep none, and those whose result may hold items.
_READERS = (
    r"builtins\.(all|any|bool|isinstance|len|print|repr|str)"
    r"|(T|I|R|tvm|math)\.(?!meta_var).*|numpy\.(?!.*shuffle).*"
)
_COPIERS = r"builtins\.(dict|enumerate|list|max|min|reversed|set|sorted|sum|tuple|zip)"
_READING_METHODS = ("copy", "count", "get", "index", "items", "keys", "values")
_READING_NODES = (
    *(ast.Assert, ast.Compare, ast.Expr, ast.FormattedValue, ast.If, ast.UnaryOp, ast.While),
    *(ast.Slice, ast.arg),
)
# The ways to reach the names of a file as an object.
_NAMESPACE = (
    r"\b(?:globals|locals|vars|exec|eval)\s*\(|\b(?:modules|f_globals|__globals__|__main__)\b"
)


class Holder(NamedTuple):
    """A name that holds mutable objects from `binding` on. What `exempt` does is accounted for."""

    owner: Line
    name: str
    binding: Line
    depths: Depths
    exempt: frozenset[Line]


class Changes:
    """Finds a statement that may change a value before `line` reads it."""

    def __init__(self, bindings: Bindings, resolve: Resolve, line: Line, deferred: bool) -> None:
        self._bindings, self._resolve, self._line = bindings, resolve, line
        self._deferred = dict(owners(line, deferred))
        self._followed: set[tuple[Line, str, Depths]] = set()
        self._until: float = inf  # What starts at this offset or later has not run yet.
        self._exempt: frozenset[Line] = frozenset()

    def to_value(self, holder: Holder) -> Line | None:
        # A parameter's default lives on from one call to the next.
        self._until = inf if holder.binding is holder.owner else self._horizon(holder.owner)
        self._followed, self._exempt = set(), holder.exempt
        return self._through_name(holder.owner, holder.name, holder.depths, holder.binding)

    def to_names(self, owner: Line, deeply: bool) -> Line | None:
        """A statement that may bind any name of a file or a class, as `globals().update` does.

        With `deeply`, also one that may change their values in that way.
        """
        self._until, self._followed, self._exempt = self._horizon(owner), set(), frozenset()
        for statement in self._bindings.mentions(owner, _NAMESPACE, self._until):
            parents, is_own = dict(statement.walk()), owner_of(statement.line) is owner
            for node in parents:
                match node:
                    case ast.Call(ast.Name("exec" | "eval"), [_], []):
                        return statement.line
                    case ast.Call(ast.Name("locals" | "vars"), []) if is_own:
                        pass
                    case ast.Call(ast.Name("globals")) | ast.Attribute(
                        _, "f_globals" | "__globals__"
                    ):
                        pass
                    case ast.Subscript(ast.Attribute(_, "modules"), ast.Name("__name__")):
                        pass
                    case ast.alias("__main__"):
                        return statement.line
                    case _:
                        continue
                if self._may_change(
                    node, frozenset(range(9 if deeply else 1)), statement.line, parents
                ):
                    return statement.line
        return None

    def _horizon(self, owner: Line) -> float:
        if self._deferred.get(owner, True):
            return inf
        return max([self._line.start, *[loop.last for loop in loops_around(self._line, owner)]])

    def _through_name(self, owner: Line, name: str, depths: Depths, since: Line) -> Line | None:
        if (owner, name, depths) in self._followed:
            return None
        if len(self._followed) > MAX_NAMES:
            return since
        self._followed.add((owner, name, depths))
        for statement in self._bindings.mentions(owner, word(name), self._until):
            line = statement.line
            if line in self._exempt or self._is_another(name, line, owner, since):
                continue
            if statement.node is None and re.search(rf"\b{name}[.\[]|[(,=]\s*{name}\b", line.code):
                return line
            parents = dict(statement.walk())
            for node, parent in parents.items():
                is_use = type(node) is ast.Name and node.id == name
                is_read = _is_loaded(node) or type(parent) is ast.AugAssign
                if is_use and is_read and self._may_change(node, depths, line, parents):
                    return line
        return None

    def _is_another(self, name: str, line: Line, owner: Line, since: Line) -> bool:
        """Whether a name on a line is an inner function's, or still has an earlier value."""
        for each, _ in owners(line):
            if each is owner:
                break
            if keyword(each) == "def" and self._bindings.of(each, name):
                return True
        runs_at_once = owner_of(line) is owner and not re.search(r"\b(lambda|for)\b", line.code)
        return line.start < since.start and runs_at_once and not any(loops_around(line, owner))

    def _may_change(
        self, node: ast.AST, depths: Depths, line: Line, parents: dict[ast.AST, ast.AST]
    ) -> bool:
        """Whether what surrounds an expression may change the objects in its value."""
        while depths:
            parent = parents[node]
            match parent:
                case ast.Subscript(value, index) if value is node:
                    if not _is_loaded(parent):
                        return True
                    depths = depths - {0} if type(index) is ast.Slice else _items(depths)
                case ast.Subscript():
                    return False
                case ast.IfExp(test) if test is node:
                    return False
                case ast.BoolOp() | ast.IfExp():
                    pass
                case ast.BinOp():
                    depths -= {0}
                case ast.Starred() | ast.keyword(None):
                    depths = _items(depths)
                case ast.keyword():
                    pass
                case ast.Dict(keys, values) if node in values and not keys[values.index(node)]:
                    depths -= {0}
                case ast.Tuple() | ast.List() | ast.Dict() | ast.ListComp() | ast.GeneratorExp():
                    depths = frozenset(depth + 1 for depth in depths)
                case ast.Attribute(_, method) if method in _READING_METHODS:
                    if getattr(parent := parents[parent], "func", None) is not parents[node]:
                        return True
                    depths = _rearranged(depths)
                case ast.Call(callee) if callee is not node:
                    target = self._resolve(dotted(callee), line)
                    if isinstance(target, Line):
                        return self._changes_argument(target, parent, node, depths)
                    if not re.fullmatch(_COPIERS, target) or _has_key(parent, depths):
                        return not (re.fullmatch(_READERS, target) or self._is_in_script(line))
                    is_lone = parent.args == [node] and type(node) is not ast.Starred
                    may_return_it = not is_lone and target.endswith(("max", "min", "sum"))
                    depths = _rearranged(depths) | (depths if may_return_it else set())
                case ast.Assign(targets):
                    return any(self._changes_target(each, depths, line) for each in targets)
                case ast.AnnAssign(target):
                    return self._changes_target(target, depths, line)
                case ast.AugAssign(target) if target is not node:
                    return self._changes_target(target, depths - {0}, line)
                case ast.For(target) | ast.comprehension(target):
                    return self._changes_target(target, _items(depths), line)
                case ast.FunctionDef(returns=returns) if returns is node:
                    return False
                case _:
                    return not isinstance(parent, _READING_NODES)
            node = parent
        return False

    def _changes_target(self, target: ast.expr, depths: Depths, line: Line) -> bool:
        owner = owner_of(line)
        match target:
            case _ if not depths:
                return False
            case ast.Name(name) if keyword(owner) != "class":
                is_shared = self._bindings.is_shared(owner, name)
                return is_shared or bool(self._through_name(owner, name, depths, line))
            case ast.Tuple(parts) | ast.List(parts):
                return any(self._changes_target(each, _items(depths), line) for each in parts)
        return True

    def _changes_argument(self, function: Line, call: ast.Call, node: ast.AST, at: Depths) -> bool:
        header = dict(self._bindings.statement(function).walk())
        signature = next((each for each in header if type(each) is ast.arguments), None)
        if signature is None or signature.vararg or signature.kwarg:
            return True
        names = [*self._bindings.parameters(function)]
        if type(node) is ast.keyword and node.arg:
            names = [node.arg]
        elif node in call.args and not any(type(each) is ast.Starred for each in call.args):
            names = names[call.args.index(node) :][:1]
        until, self._until = self._until, inf
        try:
            return any(self._through_name(function, name, at, function) for name in names)
        finally:
            self._until = until

    def _is_in_script(self, line: Line) -> bool:
        """A script's calls build IR from their arguments."""
        return any(
            re.match(r"[TIR]\.", str(self._resolve(decorator.code[1:].partition("(")[0], each)))
            for each in (line, *line.ancestors())
            for decorator in each.decorators
        )


def _items(depths: Depths) -> Depths:
    return frozenset(depth - 1 for depth in depths if depth)


def _rearranged(depths: Depths) -> Depths:
    """The depths in a new value that is one of the items, or has them alone or in tuples."""
    return frozenset(depth + step for depth in _items(depths) for step in range(3))


def _has_key(call: ast.Call, depths: Depths) -> bool:
    return depths != {0} and any(each.arg == "key" for each in call.keywords)


def _is_loaded(node: ast.AST) -> bool:
    return type(getattr(node, "ctx", None)) is ast.Load
