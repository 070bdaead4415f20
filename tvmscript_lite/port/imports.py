"""Decides what each import of TVM becomes, and which imports the new names need besides."""

import ast
import builtins
from collections import defaultdict
from collections.abc import Mapping

from tvmscript_lite.dialects.host_api import NOT_LOADED
from tvmscript_lite.port.context import Context
from tvmscript_lite.port.import_text import Item, statement_edits
from tvmscript_lite.port.program import bound_name


class Imports:
    """Ask it to `spell` each use, then to `rewrite`. `held` imports stay, each for a problem."""

    def __init__(self, context: Context, held: Mapping[ast.alias, str]) -> None:
        self._context, self._program, self._resolver = context, context.program, context.resolver
        self._users: dict[ast.AST, list[ast.Name]] = defaultdict(list)
        names = [*self._program.all(ast.Name)]
        for name in names:
            for binding in self._program.bindings(name.id, name):
                self._users[binding].append(name)
        self._problems = dict(held)
        # What each name of the file stands for: one of TVM's paths, or something else.
        self._meanings: dict[str, set[str]] = defaultdict(set)
        for node in self._program.binders:
            is_ours = isinstance(node, ast.alias) and node in self._resolver.imports
            path = (
                self._resolver.bound_path(node) if isinstance(node, ast.alias) and is_ours else ""
            )
            self._meanings[bound_name(node) or ""].add(path and context.successors.of(path).path)
        for name in names:
            if not self._program.bindings(name.id, name) and not self._resolver.named(name):
                self._meanings[name.id].add("")
        self._items = {alias: self._plan(alias) for alias in self._resolver.imports}
        self._added: dict[ast.alias, list[Item]] = defaultdict(list)
        self._used: set[ast.AST] = set()

    # ---- What the imports become

    @property
    def has_moved(self) -> bool:
        return any(item != self._old(alias) for alias, item in self._items.items())

    def _plan(self, alias: ast.alias) -> Item:
        old = self._old(alias)
        new = self._context.successors.of(old.path)
        is_builtin = new.path.startswith("builtins.")
        if new.problem or (is_builtin and self._is_exported(alias)):
            self._problems.setdefault(alias, new.problem or f"it is `{new.path[9:]}`")
        if alias in self._problems or self._context.is_exempt(self._context.span(alias)):
            return old
        if not old.is_from and not alias.asname:
            return old._replace(path=new.path if new.path.startswith("tvm.") else old.name)
        name = new.path.rpartition(".")[2]
        is_kept = alias.asname or alias.name == "*" or self._is_exported(alias)
        is_kept = is_kept or not self._users[alias] or not self._is_sole_meaning(alias)
        is_from = (old.is_from and "." in new.path) or alias.name == "*"
        return Item(
            new.path, name if not is_kept and self._claim(name, new.path) else old.name, is_from
        )

    def _old(self, alias: ast.alias) -> Item:
        is_from = isinstance(self._program.parent[alias], ast.ImportFrom)
        is_plain = not is_from and not alias.asname
        return Item(self._resolver.imports[alias], bound_name(alias) or "", is_from, is_plain)

    def _is_sole_meaning(self, alias: ast.alias) -> bool:
        """Whether every binding of an import's name, in its scope, is the same import."""
        others = self._program.bindings(bound_name(alias) or "", alias)
        return all(
            isinstance(each, ast.alias)
            and each in self._resolver.imports
            and self._resolver.bound_path(each) == self._resolver.bound_path(alias)
            for each in others
        )

    def _is_exported(self, alias: ast.alias) -> bool:
        name = bound_name(alias) or ""
        is_global = alias in self._program.globals.bindings.get(name, ())
        return is_global and self._context.is_exported(name)

    def _claim(self, name: str, path: str) -> bool:
        """Reserve a name for a path, unless it stands for anything else anywhere in the file."""
        is_free = self._meanings[name] <= {path} and not hasattr(builtins, name)
        if is_free:
            self._meanings[name].add(path)
        return is_free

    # ---- Spelling a path

    def _own(self, name: ast.expr) -> ast.alias | None:
        """The import that binds a name directly."""
        binding = self._program.reaching(name) if isinstance(name, ast.Name) else None
        return binding if isinstance(binding, ast.alias) and binding in self._items else None

    def local_name(self, name: ast.expr) -> str:
        """What a name is called once its import is rewritten."""
        assert isinstance(name, ast.Name)
        self._used.update(self._program.bindings(name.id, name))
        return self._items[alias].name if (alias := self._own(name)) else name.id

    def spell(self, path: str, name: ast.expr, length: int) -> list[str] | None:
        """The words for `path` in place of a use that has `length` words and starts at `name`."""
        named, own = self._resolver.named(name), self._own(name)
        assert named is not None
        head = self._items[own].meaning if own else self._context.successors.of(named.path).path
        if path.startswith("builtins."):
            return path.split(".")[1:]
        is_starred = named.alias is not None and named.alias.name == "*" and not own
        if is_starred and named.alias and head.rpartition(".")[0] == self._items[named.alias].path:
            return _below(path, head, head.rpartition(".")[2])
        if not is_starred and _below(path, head, ""):
            return _below(path, head, self.local_name(name))
        if not named.alias:
            return None
        visible = [each for each in self._items if self._is_visible(each, name, named.alias)]
        for alias in sorted(visible, key=lambda each: -len(self._items[each].meaning)):
            item = self._items[alias]
            words = _below(path, item.meaning, item.name)
            is_rooted = item.meaning == "tvm" and (alias is named.alias or path.count(".") == 1)
            if words and (len(words) <= length or is_rooted):
                self._used.add(alias)
                return words
        return self._add(path, named.alias, length)

    def _is_visible(self, alias: ast.alias, name: ast.expr, beside: ast.alias) -> bool:
        """Whether an import has surely run before a use whose own import is `beside`."""
        program = self._program
        around, usual = (program.parent[program.parent[each]] for each in (alias, beside))
        is_sure = around is usual or isinstance(around, ast.Module)
        bindings = program.bindings(bound_name(alias) or "", name)
        is_plain = alias in bindings and self._is_sole_meaning(alias)
        is_earlier = program.span(alias).start < program.span(name).start
        return is_sure and is_plain and is_earlier and alias not in self._problems

    def _add(self, path: str, beside: ast.alias, length: int) -> list[str]:
        parts = path.split(".")
        is_from = self._old(beside).is_from and len(parts) > 2
        depth = max(len(parts) - length + 1, 2 if is_from else 1)
        head, name = ".".join(parts[:depth]), parts[depth - 1]
        while not self._claim(name, head):
            name = f"tvm_{name}"
        item = Item(head, name, is_from=depth > 1)
        if item not in self._added[beside]:
            self._added[beside].append(item)
        return [name, *parts[depth:]]

    def load(self, path: str, name: ast.expr) -> None:
        """Import a module that `import tvm` no longer loads, if a use goes through `tvm` to it."""
        module, alias = NOT_LOADED.match(path), self._own(name)
        if module and alias and self._items[alias].meaning == "tvm":
            items = [*self._items.values(), *self._added[alias]]
            if not any(_below(each.path, module[0], "") for each in items):
                self._added[alias].append(Item(module[0], "tvm", is_from=False, is_plain=True))

    # ---- Rewriting

    def rewrite(self) -> None:
        statements: dict[ast.AST, dict[ast.alias, list[Item]]] = defaultdict(dict)
        seen = {(self._block(a), i) for a, i in self._items.items() if i == self._old(a)}
        for alias, item in self._items.items():
            old, span = self._old(alias), self._context.span(alias)
            is_spent = self._users[alias] and alias not in self._used and not item.is_plain
            is_spent = (
                is_spent and not self._is_exported(alias) and not self._context.is_exempt(span)
            )
            is_spent = is_spent or item.path.startswith("builtins.")
            items = [*self._added[alias], *([] if is_spent else [item])]
            items = [each for each in items if each == old or self._is_first(alias, each, seen)]
            if alias in self._problems and not is_spent:
                self._context.report(span, old.path, self._problems[alias])
            elif item != old or (is_spent and alias in self._problems):
                self._context.report(span, old.path, f"it is `{item.path}`", is_fixed=True)
            if items != [old]:
                statements[self._program.parent[alias]][alias] = items
        for stmt, changes in statements.items():
            assert isinstance(stmt, ast.Import | ast.ImportFrom)
            self._context.edits += statement_edits(self._program, stmt, changes)

    def _block(self, alias: ast.alias) -> object:
        """The run of imports that an import stands in."""
        stmt = self._program.parent[alias]
        suite = self._program.suite(stmt)
        others = [
            s for s in suite[: suite.index(stmt)] if not isinstance(s, ast.Import | ast.ImportFrom)
        ]
        return id(suite), len(others)

    def _is_first(self, alias: ast.alias, item: Item, seen: set[tuple[object, Item]]) -> bool:
        key = self._block(alias), item._replace(is_plain=item.is_plain or item.path == item.name)
        is_first = key not in seen
        seen.add(key)
        return is_first


def _below(path: str, prefix: str, name: str) -> list[str] | None:
    """The words of a path, if `name` stands for a prefix of it."""
    is_below = f"{path}.".startswith(f"{prefix}.")
    return [name, *path[len(prefix) :].split(".")[1:]] if is_below else None
