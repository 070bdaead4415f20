"""Compares the IR of two factories' scripts for all values of what their hosts leave open.

An unknown number is a symbol that both sides share. A flag or a dtype cannot be one, so the
scripts are read once for each of its choices.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, product
from typing import NamedTuple, TypeGuard

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import Diagnostic, ScriptError, error
from tvmscript_lite.diff import Difference
from tvmscript_lite.frontend.core.language import ReadContext
from tvmscript_lite.frontend.core.values import ScriptValue
from tvmscript_lite.frontend.factories import Values
from tvmscript_lite.frontend.scripts import ScriptDefinition, ScriptFile
from tvmscript_lite.frontend.trials import Trial, Trials, describe
from tvmscript_lite.source import Span
from tvmscript_lite.syntax import tree
from tvmscript_lite.syntax.names import free_names

_MOST_CASES = 64
_MOST_RETRIES = 6
_NUMBER_TYPES: dict[type, ir.DType] = {int: ir.INT32, float: ir.FLOAT32}

Compare = Callable[[ir.Script, ir.Script, Sequence[ir.Var]], list[Difference]]


class _Reader:
    """Reads one side. `names` has its own word for each input that was renamed."""

    def __init__(
        self, file: ScriptFile, definition: ScriptDefinition, names: Mapping[str, str]
    ) -> None:
        self._file, self._definition, self._names = file, definition, names
        dialect = file.dialects_of(definition)[0]
        self.trials = Trials(file, definition, definition.syntax, lambda: ReadContext(dialect))
        self._common = {own: name for name, own in names.items()}
        self.inputs = {self._common.get(n, n): found for n, found in self.trials.inputs.items()}

    def read(self, values: Values) -> Trial:
        trial = self.trials.read(self._own(values))
        for name in [*trial.file.host.defaults][:1]:
            problem = Diagnostic(f"`{name}` has only its default", self._definition.span)
            trial.script, trial.problems = None, [problem]
        return trial

    def derived(self, symbols: Values) -> Iterator[tuple[str, list[ScriptValue]]]:
        """The names that the host can compute from numbers, but not from symbols."""
        first = {name: found[0] for name, found in self.trials.inputs.items()}
        hosts = [self._file.with_values(each).host for each in (first, self._own(symbols))]
        concrete, symbolic = [host.at(self._definition.line) for host in hosts]
        for name in free_names(self._file.source, self._definition.syntax):
            with suppress(ScriptError):
                if _is_scalar(value := concrete.lookup(name)) and _fails(symbolic.lookup, name):
                    yield (
                        self._common.get(name, name),
                        [True, False] if type(value) is bool else [value],
                    )

    def require_both_sides(self, trials: list[Trial]) -> None:
        for test, sides in self._conditions():
            if any(each.reaches(test) for each in trials) and self.trials.inputs_of(test):
                for side in filter(_has_expression, sides):
                    if not any(each.reaches(side) for each in trials):
                        raise error("one side of this condition was not read", self._span(test))

    def open_tests(self) -> Iterator[Span]:
        """The conditions on host names alone, unless those are flags, for which all is tried."""
        source, inputs = self._file.source, self.trials.inputs
        host_names = set(free_names(source, self._definition.syntax))
        for test, _ in self._conditions():
            kinds = {type(inputs[name][0]) for name in self.trials.inputs_of(test)}
            if kinds - {bool} and host_names.issuperset(free_names(source, test)):
                yield self._span(test)

    def _conditions(self) -> Iterator[tuple[tree.Expr, list[tree.Node]]]:
        for node in tree.walk(self._definition.syntax):
            if isinstance(node, tree.If | tree.Conditional):
                yield node.test, [each for each in tree.children(node) if each is not node.test]

    def _span(self, node: tree.Node) -> Span:
        return Span(self._file.source, node.start, node.end)

    def _own(self, values: Values) -> Values:
        return {self._names.get(name, name): value for name, value in values.items()}


def require_readable(file: ScriptFile, definition: ScriptDefinition) -> None:
    """Raise the error that keeps a script from being read with plausible values, or either flag."""
    trials = _Reader(file, definition, {}).trials
    first = {name: found[0] for name, found in trials.inputs.items()}
    others = [(name, value) for name, found in trials.inputs.items() for value in found[1:]]
    retries = [first | {name: value} for name, value in others if type(value) is str]
    if (trial := trials.read(first)).script is None:
        attempts = map(trials.read, retries[:_MOST_RETRIES])
        trial = next((each for each in attempts if each.script is not None), trial)
    flips = (trials.read(trial.values | {name: v}) for name, v in others if type(v) is bool)
    for each in chain([trial], flips):
        if each.script is None:
            raise ScriptError(*each.problems)


def _has_expression(node: tree.Node) -> bool:
    return any(isinstance(each, tree.Name | tree.Number) for each in tree.walk(node))


def _is_scalar(value: object) -> TypeGuard[float]:
    return type(value) in (bool, *_NUMBER_TYPES)


def _fails(lookup: Callable[[str], object], name: str) -> bool:
    with suppress(ScriptError):
        lookup(name)
        return False
    return True


class _Case(NamedTuple):
    values: Values
    old: Trial
    new: Trial


class Symbolic:
    """The readings of two definitions. A `ScriptError` says why they cannot cover all values."""

    def __init__(
        self,
        old: tuple[ScriptFile, ScriptDefinition],
        new: tuple[ScriptFile, ScriptDefinition],
        renamed: Mapping[str, str],
    ) -> None:
        self._readers = _Reader(*old, {}), _Reader(*new, renamed)
        self._where = new[1].span
        self._symbols: dict[str, ir.Var] = {}
        self._choices: dict[str, list[ScriptValue]] = {}
        for reader in self._readers:
            for name, found in reader.inputs.items():
                self._offer(name, found)
        for name, found in [each for r in self._readers for each in r.derived(self._first)]:
            self._offer(name, found)

    def _offer(self, name: str, values: Sequence[ScriptValue]) -> None:
        choices = self._choices.setdefault(name, [])
        for value in values:
            stand_in = self._symbol(name, value)
            if not any(repr(stand_in) == repr(each) for each in choices):
                choices.append(stand_in)

    def _symbol(self, name: str, value: ScriptValue) -> ScriptValue:
        """A value with symbols in place of its numbers."""
        if isinstance(value, tuple):
            return tuple([self._symbol(f"{name}_{i}", item) for i, item in enumerate(value)])
        if type(value) in _NUMBER_TYPES:
            return self._symbols.setdefault(name, ir.Var(name, _NUMBER_TYPES[type(value)]))
        return value

    @property
    def _first(self) -> Values:
        return {name: choices[0] for name, choices in self._choices.items()}

    def _assignments(self) -> list[Values]:
        """Every combination of the flags, and each other choice on its own."""
        flags = [name for name, found in self._choices.items() if type(found[0]) is bool]
        if 2 ** len(flags) > _MOST_CASES:
            raise error(f"it depends on {len(flags)} flags", self._where)
        settings = product(*[self._choices[name] for name in flags])
        changes = [dict(zip(flags, each, strict=True)) for each in settings]
        others = [name for name in self._choices if name not in flags]
        changes += [{name: each} for name in others for each in self._choices[name][1:]]
        return [self._first | change for change in changes]

    def _cases(self) -> Iterator[_Case]:
        """The values under which both sides can be read. No caller passes those that fail both."""
        problems: list[Diagnostic] = []
        is_read = False
        for values in self._assignments():
            old, new = [reader.read(values) for reader in self._readers]
            problems = problems or [*new.problems, *old.problems]
            if old.script is not None and new.script is not None:
                is_read = True
                yield _Case(values, old, new)
            elif old.script is not None or new.script is not None:
                raise ScriptError(*new.problems, *old.problems)
        if not is_read:
            raise ScriptError(*problems)

    def differences(self, compare: Compare, written: list[Difference]) -> list[Difference]:
        """Each difference once, with the choices that it takes to show it.

        `written` are the differences in syntax. One in a condition that the host decides on a
        number or a string is kept, since no choice may fall between the old and the new.
        """
        cases = [*self._cases()]
        old_reader, new_reader = self._readers
        old_reader.require_both_sides([case.old for case in cases])
        new_reader.require_both_sides([case.new for case in cases])
        found: dict[object, tuple[Difference, list[Values]]] = {}
        earlier: dict[object, object] = {}  # Another dtype shows the same edit with other casts.
        for values, old, new in cases:
            assert old.script is not None and new.script is not None
            flags = tuple([value for value in values.values() if type(value) is bool])
            seen, keys = Counter[object](), dict[object, object]()
            for each in compare(old.script, new.script, [*self._symbols.values()]):
                seen[place := (each.old, each.new, each.message.partition(": ")[0])] += 1
                lines = flags, *[span and span.line for span in (each.old, each.new)]
                key: object = place, seen[place]
                keys[lines] = key = key if key in found else earlier.get(lines, key)
                shown = found.setdefault(key, (each, []))[1]
                shown += [] if shown and shown[-1] is values else [values]
            earlier = keys | earlier
        every = _common([case.values for case in cases])
        result = [
            _qualified(each, _common(shown), every, len(shown) < len(cases))
            for each, shown in found.values()
        ]
        tests = [test for reader in self._readers for test in reader.open_tests()]
        unshown = [test for test in tests if not any(_touches(each, test) for each in result)]
        return [*[each for each in written if any(_touches(each, t) for t in unshown)], *result]


def _touches(difference: Difference, where: Span) -> bool:
    return any(
        span and span.source is where.source and span.start < where.end and where.start < span.end
        for span in (difference.old, difference.new)
    )


def _common(rows: list[Values]) -> Values:
    return {name: value for name, value in rows[0].items() if all(r[name] is value for r in rows)}


def _qualified(difference: Difference, common: Values, every: Values, is_rare: bool) -> Difference:
    needed = {name: value for name, value in common.items() if name not in every}
    suffix = f" (with {describe(needed)})" if needed and is_rare else ""
    return difference._replace(message=difference.message + suffix)
