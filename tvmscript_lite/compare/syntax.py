"""Compares two definitions by their normal forms, and follows each host name to its source."""

from collections.abc import Hashable
from contextlib import suppress
from copy import copy
from functools import cache

from tvmscript_lite.compare.conditions import conditions
from tvmscript_lite.compare.dependencies import Dependencies
from tvmscript_lite.compare.forms import Form, HostName, Local, Normalizer
from tvmscript_lite.diagnostics import Diagnostic, ScriptError
from tvmscript_lite.diff import Difference
from tvmscript_lite.diff.alignment import Unwrapper, align
from tvmscript_lite.diff.structure import became, shortened
from tvmscript_lite.edit.python_syntax import check_python
from tvmscript_lite.frontend.core.values import is_constant
from tvmscript_lite.frontend.scripts import ScriptDefinition, ScriptFile
from tvmscript_lite.source import Span
from tvmscript_lite.syntax import tree
from tvmscript_lite.syntax.recovery import parse_leniently

_WRAPPERS = {"for": 3, "While": 2, "if": 2, "with": 2}  # With their parts, the last being the body.
_LONGEST_CHAIN = 32
_ATTRIBUTE_CALLS = ("T.func_attr", "T.block_attr", "T.attr", "I.module_attrs")


Defined = tuple[ScriptFile, ScriptDefinition]


def compare_syntax(old: Defined, new: Defined, ignore_attrs: bool) -> "SyntaxComparison":
    """Compare two functions, or two modules without their functions. Invalid Python is an error."""
    sides = _Side(*old), _Side(*new)
    comparison = SyntaxComparison(*sides, ignore_attrs)
    noun = "module" if new[1].kind == "module" else "function"
    comparison.compare(sides[0].form, sides[1].form, f"{noun} `{new[1].name}`")
    # A host name may be used only in parts that found no partner.
    before, after = [side.host_names() for side in sides]
    for name in before:
        if name in after:
            comparison.compare(before[name], after[name], "")
    return comparison


def compare_conditions(old: Defined, new: Defined) -> list[Difference]:
    """How the host's conditions around two definitions differ, and the values that they use."""
    sides = _Side(*old), _Side(*new)
    comparison = SyntaxComparison(*sides, ignore_attrs=False)
    comparison.compare(sides[0].conditions(), sides[1].conditions(), "host condition")
    return [*comparison.in_host, *comparison.found]


class _Side:
    """A definition's form, and what its file says of the host names in it."""

    def __init__(self, file: ScriptFile, definition: ScriptDefinition) -> None:
        self._host = file.host.with_values({})
        node = _syntax_of(file, definition)
        self._definition = definition
        self._normalizer = normalizer = Normalizer(file, definition.line, node)
        (self.form,) = normalizer.form(node, definition.line).parts
        self.sources = Dependencies(normalizer).of
        self._value = cache(self._value_of)

    def conditions(self) -> Form:
        return Form("conditions", conditions(self._normalizer, self._definition), self.form.span)

    def host_names(self) -> dict[str, Form]:
        return {f.name.text: f for f in self.form.walk() if type(f.name) is HostName}

    def constant(self, form: Form) -> str | None:
        """The `repr` of a host name's value, if that is plain data and holds for every caller."""
        return self._value(form.name) if type(form.name) is HostName else None

    def _value_of(self, name: HostName) -> str | None:
        if self._host.defaults:  # What it has evaluated may rest on them.
            self._host = self._host.with_values({})
        host = self._host
        with suppress(ScriptError):
            value = host.at(name.line, name.deferred).lookup(name.text)
            return repr(value) if is_constant(value) and not host.defaults else None
        return None


def _syntax_of(file: ScriptFile, definition: ScriptDefinition) -> tree.Definition:
    line, problems = definition.line, list[Diagnostic]()
    members = [(m.first, m.last) for m in line.body if definition.kind == "module" and m.defines()]
    nodes = parse_leniently(file.outline, [line], members, problems)
    if not nodes or not isinstance(node := nodes[0], tree.Definition):
        raise ScriptError(*problems)
    if problems and definition.kind != "module" and check_python(definition.span).error:
        raise ScriptError(*problems)
    body = [each for each in node.suite.body if (each.start, each.end) not in members]
    return tree.replace(node, suite=tree.replace(node.suite, body=body))


class SyntaxComparison(Unwrapper[Form]):
    """`found` has the differences in the script's text, and `in_host` those in what it uses.

    `renamed` has the new name of each host name that has one. With `uses_neighbours`, equal
    syntax may hide a change in a module nearby.
    """

    def __init__(self, old: _Side, new: _Side, ignore_attrs: bool) -> None:
        self._old, self._new, self._ignore_attrs = old, new, ignore_attrs
        self.found: list[Difference] = []
        self.in_host: list[Difference] = []
        self.uses_neighbours = False
        self.renamed: dict[str, str] = {}
        self._partners: dict[Local, Local] = {}  # In both directions.
        self._followed: set[Hashable] = set()
        self._agreed, self._is_trial = 0, False

    def compare(self, a: Form, b: Form, what: str) -> None:
        reported = len(self.found)
        if type(a.name) is HostName and type(b.name) is HostName:
            self._host_names(a, a.name, b, b.name, what)
        elif type(a.name) is Local and type(b.name) is Local:
            if a.name not in self._partners and b.name not in self._partners:
                self._partners |= {a.name: b.name, b.name: a.name}
            elif self._partners.get(a.name) is not b.name:
                self._report(what, a, b)
        elif a.name or b.name:
            if (self._old.constant(a) or a.label) != (
                self._new.constant(b) or b.label
            ) or a.label == b.label:
                self._report(what, a, b)
        elif a.label != b.label or _is_operand(a, b) or _is_operand(b, a):
            self._report(what, a, b)
        elif a.label == "suite":
            self._suites(self._statements(a), self._statements(b), what)
        elif len(a.parts) == len(b.parts):
            for x, y in zip(a.parts, b.parts, strict=True):
                self.compare(x, y, what)
        elif a.label in ("text", "default"):
            self._report(what, a, b)
        else:
            self._aligned(a.parts, b.parts, what)
        self._agreed += len(self.found) == reported

    def _report(self, what: str, a: Form, b: Form) -> None:
        old, new = _shown(a), _shown(b)
        change = f"{old} now stands for something else" if old == new else became(old, new)
        self.found.append(Difference(f"{what}: {change}", a.span, b.span))

    def _report_lone(self, what: str, a: Form | None, b: Form | None, adjective: str = "") -> None:
        verb, lone = ("removed", a) if a else ("added", b)
        assert lone
        shown = _shown(lone.parts[0]) if lone.label == "for" else _shown(lone)
        message = f"{what}: {verb} {adjective}{'loop ' * (lone.label == 'for')}{shortened(shown)}"
        self.found.append(Difference(message, a.span if a else None, b.span if b else None))

    def _statements(self, suite: Form) -> list[Form]:
        if not self._ignore_attrs:
            return suite.parts
        found = []
        for stmt in suite.parts:
            call = stmt.parts[0] if stmt.label in ("ExprStmt", "with") else stmt
            if call.label != "call" or call.parts[0].label not in _ATTRIBUTE_CALLS:
                found.append(stmt)
            elif stmt.label == "with":
                found += self._statements(stmt.parts[-1])
        return found

    def _suites(self, a: list[Form], b: list[Form], what: str) -> None:
        if not self._is_trial:
            a, b, wrappers = self.unwrapped(a, b)
            for x, y in wrappers:
                self._report_lone(what, x, y, "enclosing ")
        self._aligned(a, b, what)

    def _aligned(self, a: list[Form], b: list[Form], what: str) -> None:
        keys = [_wording, _shape, _head, lambda form: form.label]
        for x, y in align(a, b, keys, _shape) if len(a) != 1 or len(b) != 1 else [(a[0], b[0])]:
            if x and y:
                self.compare(x, y, what)
            else:
                self._report_lone(what, x, y)

    # ---- Host names

    def _host_names(self, a: Form, x: HostName, b: Form, y: HostName, what: str) -> None:
        values = self._old.constant(a), self._new.constant(b)
        if values[0] and values[0] == values[1]:
            return
        if x.text != y.text and (all(values) or not self._is_renamed(x, y)):
            self._report(what, a, b)
        elif not self._is_trial:
            self._follow(x, y, values)

    def _is_renamed(self, x: HostName, y: HostName) -> bool:
        old, new = self._old.sources, self._new.sources
        if not old(x) or not new(y) or new(y._replace(text=x.text)) or old(x._replace(text=y.text)):
            return False
        places = [
            each.parts[1].label for each in (old(x)[0], new(y)[0]) if each.label == "parameter"
        ]
        return len(set(places)) <= 1 and self.renamed.setdefault(x.text, y.text) == y.text

    def _follow(self, x: HostName, y: HostName, values: tuple[str | None, str | None]) -> None:
        """Compare the statements that two host names come from."""
        a, b = self._old.sources(x), self._new.sources(y)
        key = *a, *b, y.text
        if key in self._followed:
            return
        self._followed.add(key)
        what = f"{'helper' if b and b[-1].label == 'def' else 'host value'} `{y.text}`"
        if values[0] and values[1]:
            message = f"{what}: {became(f'`{values[0]}`', f'`{values[1]}`')}"
            self.in_host.append(Difference(message, _last_span(a), _last_span(b)))
            return
        self.uses_neighbours |= any(each.label.startswith("import .") for each in b)
        outer, self.found = self.found, self.in_host
        if a and b and a[0].label == b[0].label == "parameter":
            self.compare(a[0].parts[0], b[0].parts[0], f"default of `{y.text}`")
            before, after = a[0].parts[2], b[0].parts[2]
            if before.label != after.label:  # The same call now gives it another argument.
                self._report("order of the factory's parameters", before, after)
            a, b = a[1:], b[1:]
        self._aligned(a, b, what)
        self.found = outer

    # ---- For `Unwrapper`

    def inside(self, stmt: Form) -> list[Form] | None:
        is_wrapper = _WRAPPERS.get(stmt.label) == len(stmt.parts)
        return self._statements(stmt.parts[-1]) if is_wrapper else None

    def around(self, wrapper: Form, body: list[Form]) -> Form:
        *header, suite = wrapper.parts
        return Form(wrapper.label, [*header, Form("suite", body, suite.span)], wrapper.span)

    def outline(self, stmt: Form) -> Hashable:
        return _shape(stmt)

    def agreement(self, a: list[Form], b: list[Form]) -> int:
        trial = copy(self)
        trial.found, trial._agreed, trial._is_trial = [], 0, True
        trial._partners, trial.renamed = self._partners.copy(), self.renamed.copy()
        trial._aligned(a, b, "")
        return trial._agreed - len(trial.found)


def _is_operand(part: Form, whole: Form) -> bool:
    """Whether one operation is the left operand of the other, as when a sum gains a term."""
    if not whole.label.startswith("Infix") or _chain(whole) != _chain(part) + 1:
        return False
    return _shape(whole.parts[0]) == _shape(part)


def _chain(form: Form) -> int:
    """How many operators lead down to the first operand; a long chain counts as none."""
    for length in range(_LONGEST_CHAIN):
        if not form.label.startswith("Infix"):
            return length
        form = form.parts[0]
    return 0


def _last_span(forms: list[Form]) -> Span | None:
    return forms[-1].span if forms else None


def _shape(form: Form) -> Hashable:
    return tuple([each.label for each in form.walk()])


def _wording(form: Form) -> Hashable:
    return tuple([each.name.text if each.name else each.label for each in form.walk()])


def _head(form: Form) -> Hashable:
    return form.label, (form.parts and _wording(form.parts[0])) or None


def _shown(form: Form) -> str:
    return f"`{' '.join(form.span.text.split())}`"
