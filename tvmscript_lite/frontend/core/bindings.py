"""The flow of the host program: what binds and uses a name, and what leads to a line.

An owner is the line of a function or a class, or the root of the file: whatever has names.
"""

import ast
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from functools import cache
from math import inf

from tvmscript_lite.diagnostics import ScriptError, error
from tvmscript_lite.frontend.core.imports import imported
from tvmscript_lite.lazy import lazy_property
from tvmscript_lite.source import Span
from tvmscript_lite.syntax import tree
from tvmscript_lite.syntax.host_lines import Statement, keyword, statements_of
from tvmscript_lite.syntax.outline import Line, Outline
from tvmscript_lite.syntax.parser import parse_expression
from tvmscript_lite.syntax.recovery import parse_leniently

ANY_NAME = "*"  # What a star import binds.

_WORD = r"(?<![\w.])[^\W\d]\w*"
_BARE_WORD = r"(?<![\w.])\w++(?![.\[])"
_LOOPS = ("for", "while")
_EXITS = r"\b(?:return|raise|assert|break|continue)\b"
_ATTRIBUTE_SETTERS = ("__dict__", "__setattr__", "__delattr__")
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
        self._mentions: dict[tuple[Line, str, float], list[Statement]] = {}
        self._trees: dict[tuple[Line, ...], tree.Stmt] = {}
        self._expression = cache(parse_expression)
        self._declared: dict[str, list[int]] = {}
        for word in "global", "nonlocal":  # A pattern that starts with a word is found fast.
            pattern = rf"{word}(?<!\w{word})\b((?:\\\n|[^\n;])*)"
            for match in re.finditer(pattern, outline.code) if word in outline.code else ():
                for name in re.findall(_WORD, match[1]):
                    self._declared.setdefault(name, []).append(match.start())

    @lazy_property
    def definition_counts(self) -> Counter[str]:
        """How many functions of the file have each name."""
        return Counter(re.findall(r"def(?<!\wdef) +(\w+)", self.outline.code))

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

    # ---- Lines in our own grammar

    def expression(self, line: Line, node: ast.expr) -> tree.Expr:
        """An expression on a line, in the form that can be evaluated."""
        return self._expression(Span(self.outline.source, *self.statement(line).extent(node)))

    def test(self, clause: Line) -> tree.Expr:
        """The condition of an `if` or `elif`."""
        tests = [node.test for node, _ in self.statement(clause).walk() if type(node) is ast.If]
        if not tests:
            raise error("this is not valid Python")
        return self.expression(clause, tests[-1])

    def syntax(self, line: Line, *skipped: Line) -> tree.Stmt:
        """A whole statement. What our grammar lacks stays text, as the bodies of `skipped` do."""
        if (key := (line, *skipped)) not in self._trees:
            lines = self.outline.clauses(line)
            start, end = lines[0].first, lines[-1].last
            bodies = [(each.body[0].first, each.last) for each in skipped if each.body]
            nodes = parse_leniently(self.outline, lines, bodies, [])
            if len(nodes) > 1:  # They share a line.
                always = tree.Name(start, start, "True")
                nodes = [tree.If(start, end, always, tree.Suite(start, end, nodes), None, False)]
            text = self.outline.source.text[start:end]
            self._trees[key] = nodes[0] if nodes else tree.Verbatim(start, end, text)
        return self._trees[key]

    # ---- What binds and uses a name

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

    def mentions(self, owner: Line, pattern: str, until: float = inf) -> list[Statement]:
        """The statements anywhere within an owner that match a pattern, up to an offset."""
        if (key := (owner, pattern, until)) not in self._mentions:
            self._mentions[key] = [*self._matches(*key)]
        return self._mentions[key]

    def patterns(self) -> set[str]:
        """What has been searched for so far. No other line of a script has had a say."""
        return {pattern for _, pattern, _ in self._mentions}

    def _matches(self, owner: Line, pattern: str, until: float) -> Iterator[Statement]:
        search, text = re.compile(pattern).search, self.outline.source.text
        is_inline = owner.parent and not owner.body
        pending = [owner] if is_inline else owner.body[::-1]
        while pending:
            line = pending.pop()
            if line.first < until and search(text, line.first, line.last):
                pending += line.body[::-1]
                for each in *line.decorators, line:
                    if search(text, each.start, each.end):
                        yield from [s for s in self.statements(each) if s.line.start < until]

    def module_change(self, owner: Line, name: str) -> Line | None:
        """A statement that does more with a module's name than to read its plain attributes."""
        for statement in self.mentions(owner, word(name)):
            for node, parent in statement.walk():
                is_read = type(parent) is ast.Attribute and type(parent.ctx) is ast.Load
                is_plain = is_read and getattr(parent, "attr", "") not in _ATTRIBUTE_SETTERS
                if type(node) is ast.Name and node.id == name and not is_plain:
                    return statement.line
        return None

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
            for line in own_lines(owner):
                found = _plainly_bound(line)
                if found is None:
                    text = self.outline.source.text[line.start : line.end]
                    code = text if ":=" in text else line.code  # It may be in an f-string.
                    found = {*re.findall(_BARE_WORD, code), *imported(line.code), *_star(line)}
                for each in found:
                    words.setdefault(each, []).append(line)
        return self._words[owner]

    def _bound(self, line: Line) -> list[tuple[Line, Collection[str]]]:
        if (names := _plainly_bound(line)) is not None:
            return [(line, names)]
        if line not in self._names:
            self._names[line] = [(s.line, {*_names_bound(s)}) for s in self.statements(line)]
        return self._names[line]

    # ---- What leads to a line

    def conditions(self, line: Line) -> list[tuple[Line, bool]]:
        """The clauses that are entered, or else passed over, on the way to a line."""
        found: list[tuple[Line, bool]] = []
        for clause in reversed([*line.ancestors()]):
            if clause.parent and not clause.defines():
                is_case = keyword(clause) == "case"
                chain = clause.parent.body if is_case else self.outline.clauses(clause)
                found += [(each, each is clause) for each in chain if each.start <= clause.start]
        return found

    def exits(self, line: Line) -> Iterator[Statement]:
        """The jumps, `raise`s and assertions before a line that may keep it from running."""
        around = {*line.ancestors()}
        for owner, _ in owners(line):
            for each in own_lines(owner):
                is_earlier = each.start < line.start and re.search(_EXITS, each.code)
                for statement in self.statements(each) if is_earlier else ():
                    if isinstance(statement.node, ast.Break | ast.Continue):
                        if next(loops_around(statement.line, owner), None) in around:
                            yield statement
                    elif isinstance(statement.node, ast.Return | ast.Raise | ast.Assert):
                        yield statement

    # ---- Which binding reaches a line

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
        if (kind := keyword(clause)) in _UNDECIDED or (kind == "with" and not is_last_resort):
            raise error(f"the body of `{kind}` may not run to its end")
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


def own_lines(owner: Line) -> Iterator[Line]:
    """The lines of an owner in order, without those of the functions and classes in it."""
    pending = owner.body[::-1]
    while pending:
        yield (line := pending.pop())
        if line.body and not line.defines():
            pending += line.body[::-1]


def word(name: str) -> str:
    """The pattern of a name's uses."""
    return rf"(?<![\w.]){re.escape(name)}\b"


def dotted(node: ast.expr) -> str:
    """A name with its attributes; empty for any other expression."""
    names = []
    while type(node) is ast.Attribute:
        names.append(node.attr)
        node = node.value
    return ".".join([node.id, *names[::-1]]) if type(node) is ast.Name else ""


def stored_into(statement: Statement, by_methods: bool = False) -> Iterator[str]:
    """The attributes that a statement sets, and the names whose contents it changes."""
    for node, parent in statement.walk():
        match node:
            case ast.Call(ast.Name("setattr" | "delattr"), [target, ast.Constant(str(name)), *_]):
                yield f"{dotted(target)}.{name}"
                continue
            case ast.Call(ast.Attribute(target)) if by_methods and type(parent) is ast.Expr:
                pass
            case ast.Attribute() | ast.Subscript() if type(node.ctx) is not ast.Load:
                target = node
            case _:
                continue
        while not dotted(target) and isinstance(target, ast.Attribute | ast.Subscript):
            target = target.value
        yield dotted(target)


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
    may_be = "import" in line.code or line.code.startswith("%")
    return [ANY_NAME] if may_be and re.search(r"\bimport\s*\*|^%run\b", line.code) else []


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
