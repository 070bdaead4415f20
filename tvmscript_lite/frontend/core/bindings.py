"""Which statements of the host bind a name, and which of them reaches a line.

An owner is the line of a function or a class, or the root of the file: whatever has names.
"""

import ast
import re
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator

from tvmscript_lite.diagnostics import ScriptError, error
from tvmscript_lite.frontend.core.imports import imported
from tvmscript_lite.syntax.host_lines import Statement, keyword, statements_of
from tvmscript_lite.syntax.outline import Line, Outline

ANY_NAME = "*"  # What a star import binds.

_WORD = r"(?<![\w.])[^\W\d]\w*"
_BARE_WORD = r"(?<![\w.])\w++(?![.\[])"
_LOOPS = ("for", "while")
_UNDECIDED = (*_LOOPS, "try", "except", "else", "case")  # Clauses that may not run to their end.

# The truth of the condition of an `if` or `elif`. It raises an error if that is unknown.
Decide = Callable[[Line], bool]


class Bindings:
    """The bindings of one file. A line is parsed only once a name that it may bind is sought."""

    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self._statements: dict[Line, list[Statement]] = {}
        self._by_line: dict[Line, Statement] = {}
        self._words: dict[Line, dict[str, list[Line]]] = {}
        self._names: dict[Line, list[tuple[Line, Collection[str]]]] = {}
        self._found: dict[tuple[Line, str], list[Line]] = {}
        self._declared: dict[str, list[int]] = {}
        if "global" in outline.code or "nonlocal" in outline.code:
            for match in re.finditer(r"\b(?:global|nonlocal)\b((?:\\\n|[^\n;])*)", outline.code):
                for name in re.findall(_WORD, match[1]):
                    self._declared.setdefault(name, []).append(match.start())

    def statements(self, line: Line) -> list[Statement]:
        if line not in self._statements:
            self._statements[line] = found = statements_of(line, self.outline.source.text)
            self._by_line |= {each.line: each for each in found}
        return self._statements[line]

    def statement(self, line: Line) -> Statement:
        """The header of a clause, or a statement that was found to bind a name."""
        return self._by_line.get(line) or self.statements(line)[0]

    def number(self, line: Line) -> int:
        return self.outline.source.position(line.start)[0]

    # ---- What binds a name

    def all(self, owner: Line) -> dict[str, list[Line]]:
        return {name: lines for name in self._words_of(owner) if (lines := self.of(owner, name))}

    def of(self, owner: Line, name: str) -> list[Line]:
        """The statements that bind a name, in order. For a parameter, the first is the owner."""
        if (owner, name) not in self._found:
            found = [owner] if self._has_parameter(owner, name) else []
            for line in self._words_of(owner).get(name, ()):
                found += [
                    part
                    for part, names in self._bound(line)
                    if name in names and owner_of(part) is owner
                ]
            self._found[owner, name] = found
        return self._found[owner, name]

    def is_shared(self, owner: Line, name: str) -> bool:
        """Whether `global` or `nonlocal` lets another function bind the name."""
        is_root = owner.parent is None
        return any(is_root or owner.start < at < owner.last for at in self._declared.get(name, ()))

    def only_reads_attributes(self, owner: Line, name: str) -> bool:
        """Whether all that an owner does with a name, after importing it, is to read attributes."""
        pending = [*owner.body]
        for line in pending:
            pending += [*line.decorators, *line.body]
            for statement in self.statements(line) if name in line.code else ():
                for node, parent in statement.walk():
                    is_read = type(parent) is ast.Attribute and type(parent.ctx) is ast.Load
                    if type(node) is ast.Name and node.id == name and not is_read:
                        return False
        return True

    def parameters(self, owner: Line) -> dict[str, tuple[ast.arg, ast.expr | None]]:
        """The parameters of a function, each with its default."""
        for node, _ in self.statement(owner).walk():
            if type(node) is ast.arguments:
                plain = [*node.posonlyargs, *node.args]
                padding = [None] * (len(plain) - len(node.defaults))
                pairs = [
                    *zip(plain, [*padding, *node.defaults], strict=True),
                    *zip(node.kwonlyargs, node.kw_defaults, strict=True),
                    *[(each, None) for each in (node.vararg, node.kwarg) if each],
                ]
                return {each.arg: (each, default) for each, default in pairs}
        return {}

    def hidden_from_comprehensions(self, line: Line) -> str | None:
        """A name of a class that a comprehension in its body uses, beyond its first iterable."""
        owner = owner_of(line)
        for node, _ in self.statement(line).walk() if keyword(owner) == "class" else ():
            if clauses := getattr(node, "generators", None):
                for each in {*ast.walk(node)} - {*ast.walk(clauses[0].iter)}:
                    if type(each) is ast.Name and self.of(owner, each.id):
                        return each.id
        return None

    def _has_parameter(self, owner: Line, name: str) -> bool:
        if name not in owner.code or keyword(owner) != "def":
            return False
        if name not in re.findall(r"[(,*]\s*(\w+)\s*(?=[:=,)])", owner.code):
            return False
        return self.statement(owner).node is None or name in self.parameters(owner)

    def _words_of(self, owner: Line) -> dict[str, list[Line]]:
        """For each word, the lines of an owner that may bind it."""
        if owner not in self._words:
            words = self._words[owner] = {}
            pending = owner.body[::-1]
            while pending:
                line = pending.pop()
                found = _plainly_bound(line)
                if found is None:
                    text = self.outline.source.text[line.start : line.end]
                    code = text if ":=" in text else line.code  # It may be in an f-string.
                    found = {*re.findall(_BARE_WORD, code), *imported(line.code), *_star(line)}
                for word in found:
                    words.setdefault(word, []).append(line)
                if line.body and not line.defines():
                    pending += line.body[::-1]
        return self._words[owner]

    def _bound(self, line: Line) -> list[tuple[Line, Collection[str]]]:
        if (names := _plainly_bound(line)) is not None:
            return [(line, names)]
        if line not in self._names:
            self._names[line] = [(s.line, {*_names_bound(s)}) for s in self.statements(line)]
        return self._names[line]

    # ---- What reaches a line

    def reaching(
        self, owner: Line, name: str, line: Line, deferred: bool, decide: Decide
    ) -> Line | None:
        """The binding that certainly reaches a line; None if none may, and otherwise an error.

        If `deferred`, the line runs at some time after the owner has passed it.
        """
        bindings = self.of(owner, name)
        if not bindings:
            return None
        if self.is_shared(owner, name):
            raise unknown(name, "it is assigned more than once")
        if stars := self.of(owner, ANY_NAME):
            bindings = sorted([*bindings, *stars], key=lambda each: each.start)
        around = {line, *line.ancestors()}

        def runs(binding: Line) -> bool:
            """Whether a binding runs if the line does. It is an error if it may or may not."""
            doubt = None
            for clause in binding.ancestors():
                if clause in around:
                    break
                try:
                    # A `with` may swallow an exception, which matters if there is an older value.
                    is_last_resort = binding is bindings[0] and keyword(owner) != "class"
                    if not self._is_taken(clause, decide, is_last_resort):
                        return False
                except ScriptError as failure:
                    if failure.diagnostics[0].code == "limit":
                        raise
                    doubt = f"on line {self.number(clause)}, {failure.diagnostics[0].message}"
            if doubt:
                raise unknown(name, f"it is assigned under a condition: {doubt}")
            return True

        position = bisect_left(bindings, line.start, key=lambda each: each.start)
        earlier = (bindings[i] for i in reversed(range(position)))
        found = None
        for each in earlier:
            if not self._excludes(each, around) and runs(each):
                found = each
                break
        # On its next turn a loop brings back what it bound, unless `found` comes in between.
        loops = {
            loop
            for loop in loops_around(line, owner)
            if deferred or not (found and loop in found.ancestors())
        }
        for each in bindings if deferred or loops else ():
            comes_back = not loops.isdisjoint(each.ancestors())
            follows = deferred and each.start >= line.start and not self._excludes(each, around)
            if each is not found and (comes_back or follows) and runs(each):
                if found or not deferred:
                    raise unknown(name, "it is assigned more than once")
                found = each
        return found

    def _is_taken(self, clause: Line, decide: Decide, is_last_resort: bool) -> bool:
        if chain := self._chain(clause):
            for each in chain[: chain.index(clause)]:
                if decide(each):
                    return False
            return keyword(clause) == "else" or decide(clause)
        if (word := keyword(clause)) in _UNDECIDED or (word == "with" and not is_last_resort):
            raise error(f"the body of `{word}` may not run to its end")
        return True

    def _excludes(self, binding: Line, around: set[Line]) -> bool:
        """Whether a binding is in another branch of an `if` than the lines `around`."""
        for clause in binding.ancestors():
            if clause in around:
                break
            if not around.isdisjoint(self._chain(clause)):
                return True
        return False

    def _chain(self, clause: Line) -> list[Line]:
        """The clauses of the `if` statement that a line is one of; empty if it is not."""
        clauses = self.outline.clauses(clause)
        return clauses if keyword(clauses[0]) in ("if", "elif") else []


def unknown(name: str, reason: str) -> ScriptError:
    return error(f"`{name}` cannot be known: {reason}", hint=values_hint([name]), code="host")


def values_hint(names: Collection[str]) -> str:
    options = " ".join(f"-D {name}=VALUE" for name in names)
    return f"pass `{options}`; `-D` gives the value that the script sees, after any assignment"


def owner_of(line: Line) -> Line:
    return next(each for each in line.ancestors() if each.parent is None or each.defines())


def owners(line: Line, deferred: bool = False) -> Iterator[tuple[Line, bool]]:
    """The owners whose names a line sees, and whether each may have run past the line by then."""
    is_innermost = not deferred
    for each in line.ancestors():
        kind = (each.defines() or ("", ""))[0] if each.parent else "file"
        if kind and (kind != "class" or is_innermost):
            yield each, deferred
        deferred = deferred or kind == "def"
        is_innermost = is_innermost and not kind


def loops_around(line: Line, owner: Line) -> Iterator[Line]:
    for each in line.ancestors():
        if each is owner:
            return
        if keyword(each) in _LOOPS:
            yield each


def _plainly_bound(line: Line) -> Collection[str] | None:
    """What a definition or an import binds. These are all that a lone script has around it."""
    if (definition := line.defines()) and ":=" not in line.code:
        return [definition[1]]
    if re.match(r"(import|from)\b[^;]*$|%run\b", line.code):
        return [*imported(line.code), *_star(line)]
    return None


def _star(line: Line) -> list[str]:
    return [ANY_NAME] if re.search(r"\bimport\s*\*|^%run\b", line.code) else []


def _names_bound(statement: Statement) -> Iterator[str]:
    if statement.node is None:
        yield from _perhaps_bound(statement.line.code)
    unbound: set[ast.AST] = set()  # Targets that bind nothing in the owner.
    for node, _ in statement.walk():
        match node:
            case ast.comprehension(target=target) | ast.AnnAssign(target=target, value=None):
                unbound.update(ast.walk(target))
            case ast.Name(id=name, ctx=ast.Store() | ast.Del()) if node not in unbound:
                yield name
            case ast.alias(name=path, asname=alias):
                yield alias or path.partition(".")[0]
            case ast.MatchMapping(rest=str(name)):
                yield name
            case _ if isinstance(defined := getattr(node, "name", None), str):
                yield defined  # Of a definition, a handler or a capture pattern.


def _perhaps_bound(code: str) -> Iterator[str]:
    """What a line that is not Python looks as if it binds: `%time N = 8`, or `N = 8 +`."""
    depth, words = 0, []
    for token in re.findall(r"[\w.]+[(\[]?|[=!<>]?=|\S", code):
        depth += (token[-1] in "([{") - (token in ")]}")
        if token.isidentifier() and depth <= 0:
            words.append(token)
        if depth <= 0 and (token == "=" or (token == "in" and words[0] == "for")):
            yield from words
            words = []
