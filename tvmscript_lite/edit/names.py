"""Resolves the names in a definition's syntax, without building its IR."""

import re
from collections.abc import Iterator
from itertools import count

from tvmscript_lite.diagnostics import ScriptError
from tvmscript_lite.frontend.core.python import BUILTINS
from tvmscript_lite.frontend.core.scope import MISSING
from tvmscript_lite.frontend.scripts import ScriptDefinition, ScriptFile
from tvmscript_lite.lazy import lazy_property
from tvmscript_lite.syntax import tree
from tvmscript_lite.syntax.names import assigned_names


class NameResolver:
    """Tells a definition's local names, TVM's and the host's apart.

    `local` holds every name that the definition binds. `prefix` is its name for `T`, if it has one.
    """

    def __init__(self, file: ScriptFile, definition: ScriptDefinition) -> None:
        self._file, self._definition = file, definition
        self._dialect = file.dialects_of(definition)[0]
        self._resolved: dict[str, tuple[str, str]] = {}
        self.host = file.host.at(definition.line)
        self.local = set(_bound_names(definition.syntax))
        self.prefix = next(filter(None, map(self._prefix_of, names_in(definition.syntax))), "")

    # ---- TVM's names

    def path(self, node: tree.Node | None) -> str:
        """The canonical path, such as `T.grid`, of a name from TVM or a call to one; else empty."""
        return self._resolve(node)[0]

    def spelling(self, node: tree.Node | None) -> str:
        """The part of the path after `T.`, or empty if the path does not start so."""
        path = self.path(node)
        return path[2:] if path.startswith("T.") else ""

    def meaning(self, node: tree.Node | None) -> str:
        """The key of the spelling in the dialect tables, which is the same in every version."""
        return self._resolve(node)[1]

    def construct(self, node: tree.Node) -> str:
        """What a node calls or subscripts: a meaning, another path from TVM, or `.method`.

        An expression statement and a `with` of one item count as their call.
        """
        if type(node) is tree.Subscript:
            return self.meaning(node.value) if type(node.value) is tree.Name else ""
        call = node if type(node) is tree.Call else call_of(node)
        if call is None or type(call.callee) is not tree.Name:
            return ""
        (path, meaning), name = self._resolve(call), call.callee.text
        return meaning or path or (name[name.rindex(".") :] if "." in name else "")

    def _resolve(self, node: tree.Node | None) -> tuple[str, str]:
        """The path and the meaning."""
        name = node.callee if type(node) is tree.Call else node
        if type(name) is not tree.Name:
            return "", ""
        if name.text not in self._resolved:
            is_local = head_of(name) in self.local
            path = "" if is_local else self._file.resolve(name.text, self._definition.line)
            meaning = self._dialect.meaning(path[2:]) if path.startswith("T.") else ""
            self._resolved[name.text] = path, meaning
        return self._resolved[name.text]

    def _prefix_of(self, name: tree.Name) -> str:
        spelled = self.spelling(name) if "." in name.text else ""
        is_plain = (
            spelled and name.text.endswith(f".{spelled}") and head_of(name) not in ("ty", "I")
        )
        return name.text.removesuffix(f".{spelled}") if is_plain else ""

    # ---- Other names

    def uses_local(self, node: tree.Node) -> bool:
        return any(head_of(name) in self.local for name in names_in(node))

    def is_host_name(self, name: str) -> bool:
        """True if the host program binds a name, whether or not its value is known."""
        try:
            return self.host.lookup(name) is not MISSING
        except ScriptError:
            return True

    def is_builtin(self, name: str) -> bool:
        """True if neither the definition nor the host program hides one of Python's names."""
        try:
            return name not in self.local and self.host.lookup(name) is BUILTINS[name]
        except ScriptError:
            return False

    def uses_host(self, node: tree.Node) -> bool:
        """True if an expression has a name that is neither local nor from TVM."""
        return any(head_of(n) not in self.local and not self.path(n) for n in names_in(node))

    @lazy_property
    def host_values(self) -> list[tree.Name]:
        """The uses of the host program's values, which printing would turn into constants."""
        syntax = self._definition.syntax
        lambdas = [node for node in tree.walk(syntax) if type(node) is tree.Lambda]
        own = {*self.local, self._definition.name, *[p.name for n in lambdas for p in n.parameters]}
        return [
            n for n in names_in(syntax) if head_of(n) not in own and self.host.is_value(head_of(n))
        ]

    def fresh(self, hint: str) -> str:
        """A name like `hint` that is not in the definition, and was not given out before."""
        candidates = (f"{hint}_{i}" if i else hint for i in count())
        self._taken.add(name := next(each for each in candidates if each not in self._taken))
        return name

    @lazy_property
    def _taken(self) -> set[str]:
        return set(re.findall(r"\w+", self._definition.span.text))


def relax_prefix(file: ScriptFile, definition: ScriptDefinition) -> str:
    """What the decorators of a definition call `R`."""
    for line in [line for each in definition.relax_parts for line in each.line.decorators]:
        prefix = line.code[1:].partition("(")[0].strip().rpartition(".")[0]
        if prefix and file.resolve(prefix, definition.line) == "R":
            return prefix
    return "R"


def head_of(name: tree.Name) -> str:
    """A dotted name's first part."""
    return name.text.partition(".")[0]


def names_in(root: tree.Node) -> Iterator[tree.Name]:
    return (node for node in tree.walk(root) if type(node) is tree.Name)


def call_of(stmt: tree.Node) -> tree.Call | None:
    """The call that an expression statement, or a `with` of one item, consists of."""
    if type(stmt) is tree.ExprStmt:
        value = tree.unwrap(stmt.value)
    elif type(stmt) is tree.With and len(stmt.items) == 1:
        value = item.value if type(item := stmt.items[0]) is tree.Alias else item
    else:
        return None
    return value if type(value) is tree.Call else None


def statements_in(root: tree.Stmt) -> Iterator[tree.Stmt]:
    """A statement and all those within it, in the order of the text."""
    stack = [root]
    while stack:
        yield (stmt := stack.pop())
        for suite in suites_of(stmt)[::-1]:
            stack += suite.body[::-1]


def suites_of(stmt: tree.Stmt) -> list[tree.Suite]:
    if type(stmt) is tree.If and stmt.otherwise:
        return [stmt.suite, stmt.otherwise]
    return [stmt.suite] if hasattr(stmt, "suite") else []


def header_end(stmt: tree.Stmt) -> int:
    """Where a simple statement ends, or the header of a compound one."""
    suites = suites_of(stmt)
    return suites[0].start if suites else stmt.end


def elif_of(suite: tree.Suite) -> tree.If | None:
    """The `elif` that an `if` holds as its `else` suite."""
    first = suite.body[0]
    return first if type(first) is tree.If and first.is_elif else None


def _bound_names(root: tree.Stmt) -> Iterator[str]:
    for stmt in statements_in(root):
        if isinstance(stmt, tree.FunctionDef):
            yield from [parameter.name for parameter in stmt.parameters.items]
        yield from assigned_names(stmt)
