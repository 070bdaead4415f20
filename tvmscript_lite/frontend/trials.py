"""Reads a script with plausible values for the host names that are unknown.

The values come from the file's calls and defaults, or are made up to fit the way a name is used.
A made-up value may be one that no caller passes, so only what holds under its `variations` counts.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, product
from math import inf
from typing import NamedTuple

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import Diagnostic, ScriptError
from tvmscript_lite.frontend.core.evaluator import Evaluator
from tvmscript_lite.frontend.core.language import Listener, ReadContext
from tvmscript_lite.frontend.core.scope import MISSING
from tvmscript_lite.frontend.core.values import Member, ScriptValue, as_items, is_constant
from tvmscript_lite.frontend.factories import (
    Factory,
    Premise,
    Values,
    certain_value,
    evaluate,
)
from tvmscript_lite.frontend.scripts import ScriptDefinition, ScriptFile
from tvmscript_lite.frontend.uses import Kind, find_uses
from tvmscript_lite.lazy import lazy_property
from tvmscript_lite.recursion import with_recursion_limit
from tvmscript_lite.source import Source, Span
from tvmscript_lite.syntax import tree
from tvmscript_lite.syntax.names import assigned_names, free_names, head

# All sizes start equal, which suits most code that relates them. Each then varies alone.
_SIZE, _SMALL, _HUGE = 64, 2, 2**16
_STAND_INS: dict[Kind, Sequence[ScriptValue]] = {
    Kind.FLAG: (True, False),
    Kind.TEXT: ("name",),
    Kind.NUMBER: (_SIZE, _SMALL, _HUGE),
    Kind.SCOPE: ("global", "shared", "local"),
    Kind.DTYPE: ("float32", "int32", "float16", "int8"),
}
_JOINT_SIZES = (_SMALL, 8, 1024)
_MOST_RANK, _MOST_LANES = 4, 16
_MOST_READINGS = 24  # In one search.


@dataclass(eq=False)
class Trial:
    """A reading under some `values`. `reached` has the offsets of the expressions it evaluated."""

    values: Values
    file: ScriptFile
    script: ir.Script | None
    problems: list[Diagnostic]
    reached: list[int]

    def reaches(self, where: tree.Node | Span) -> bool:
        return bisect_left(self.reached, where.start) < bisect_left(self.reached, where.end)

    @lazy_property
    def faults(self) -> float:
        """A measure of how much could not be read."""
        if self.script is None:
            return inf
        return len(self.problems) + len([*ir.find(self.script, ir.Hole)])


class Branch(NamedTuple):
    """One side of a condition."""

    test: tree.Expr
    side: tree.Node


class Trials:
    """The trials of one definition. `new_context` gives the options for each reading.

    `inputs` has each name that is given a value, with the values to try, likeliest first.
    """

    def __init__(
        self,
        file: ScriptFile,
        definition: ScriptDefinition,
        node: tree.Definition,
        new_context: Callable[[], ReadContext] | None = None,
    ) -> None:
        self._file, self._definition, self._node = file, definition, node
        self._new_context = new_context or (lambda: ReadContext(file.dialects[0], problems=[]))
        self._factory = factory = Factory(file, definition)
        self._free_names = free_names(file.source, node)
        self._uses = find_uses(file.source, [*factory.code(self._free_names), node])
        self._stated = factory.stated_values()
        self._last = "", file
        self._trials: dict[str, Trial] = {}
        self._verdicts: dict[Premise, tuple[set[str], dict[str, bool | None]]] = {}
        self._code: list[tree.Node] = [node]  # With the helpers that it uses.
        self.inputs = self._find_inputs()
        rows = [{k: v for k, v in row.items() if k in self.inputs} for row in self._stated]
        self._stated = [row for i, row in enumerate(rows) if row not in rows[:i]]
        self._first = {name: choices[0] for name, choices in self.inputs.items()}

    def missing(self) -> list[str]:
        """The inputs that a plain reading lacks, since they have no default."""
        return [name for name in self.inputs if self._is_unknown(name, {})]

    def read(self, values: Values) -> Trial:
        if (key := repr(values)) not in self._trials:
            self._trials[key] = self._read(values)
        return self._trials[key]

    def _read(self, values: Values) -> Trial:
        file, context = self._file.with_values(values), self._new_context()
        tracer, problems = _Tracer(file.source), context.problems
        context, script = replace(context, listeners=[*context.listeners, tracer]), None
        try:
            script = file.read_as(self._definition, self._node, context)
        except ScriptError as failure:
            problems = [*(problems or ()), *failure.diagnostics]
        return Trial(values, file, script, problems or [], sorted(tracer.reached))

    def covering(self) -> tuple[list[Trial], list[Branch]]:
        """Trials that between them read both sides of each condition; and the sides they miss."""
        trials, missed = [self._repaired(self._first | self._stated[0])], []
        for branch in self._branches():
            base = next((each for each in trials if each.reaches(branch.test)), None)
            if base is None or any(each.reaches(branch.side) for each in trials):
                continue
            names = self.inputs_of(branch.test)
            attempts = map(self.read, islice(self._turns(base, names), _MOST_READINGS))
            if found := next((each for each in attempts if each.reaches(branch.side)), None):
                trials.append(found)
            elif names:
                missed.append(branch)
        return trials, missed

    def called(self) -> Iterator[Trial]:
        """The trials that the file itself makes: a call gives every input, and gets this far."""
        given, seen = self._file.host.values, set[str]()
        for call in self._factory.certain_calls():
            values = {name: call[name] for name in self.inputs if name in call}
            agrees = all(given[name] == call[name] for name in call if name in given)
            is_new = len(values) == len(self.inputs) and repr(values) not in seen
            if is_new and agrees and self._is_defined_by(call):
                seen.add(repr(values))
                if not (trial := self.read(values)).file.host.defaults:
                    yield trial

    def _is_defined_by(self, call: Values) -> bool:
        """Whether a call gets to the definition. An assertion that is unknown is taken to hold."""
        value_of = partial(certain_value, self._file.with_values(call))
        verdicts = [(each, each.is_met(value_of)) for each in self._factory.premises]
        return all(each.is_assertion if met is None else met for each, met in verdicts)

    def variations(self, trial: Trial) -> Iterator[Trial]:
        """Trials with the file's other values, and with others for those that were made up."""
        made_up = self.made_up(trial)
        numbers = [name for name in made_up if _SIZE in self.inputs[name]]
        dtypes = [name for name in made_up if "int32" in self.inputs[name]]
        changes = [*self._stated]
        changes += [dict.fromkeys(numbers, size) for size in _JOINT_SIZES]
        changes += [dict.fromkeys(dtypes, dtype) for dtype in _STAND_INS[Kind.DTYPE]]
        changes += [{name: value} for name in made_up for value in self.inputs[name]]
        changes += self._suggested(trial)
        return map(self.read, self._admissible(trial.values, changes))

    def made_up(self, trial: Trial) -> list[str]:
        """The names whose values the file does not give. A call's values count only together."""
        rows = [row for row in self._stated if all(trial.values[k] == row[k] for k in row)]
        stated = max(rows, key=len, default={})
        return [name for name in trial.values if name not in stated]

    def inputs_at(self, place: Span) -> list[str]:
        """The inputs on which the expression or statement at a place depends; if unsure, all."""
        around = [
            node
            for code in self._code
            if code.start <= place.start < code.end and place.source is self._file.source
            for node in tree.walk(code)
            if node.start <= place.start and place.end <= node.end
        ]
        return self.inputs_of(around[-1]) if around else [*self.inputs]

    def inputs_of(self, node: tree.Node) -> list[str]:
        """The inputs on which some code of the script depends."""
        names = self._names_behind(node)  # An object stands for its attributes too.
        return [name for name in self.inputs if name in names or head(name) in names]

    def _names_behind(self, node: tree.Node) -> set[str]:
        pending, seen = free_names(self._file.source, node), set[str]()
        while pending:
            if (name := pending.pop()) not in seen:
                seen.add(name)
                pending += self._local_sources.get(head(name), ())
                pending += () if name in self.inputs else self._factory.sources(name)
        return seen

    @lazy_property
    def _local_sources(self) -> dict[str, list[str]]:
        """What the script's own aliases, and the parameters of its macros, are made from."""
        source, found = self._file.source, dict[str, list[str]]()
        nodes = [node for code in self._code for node in tree.walk(code)]
        macros = {node.name: node for node in nodes if type(node) is tree.FunctionDef}
        for node in nodes:
            match node:
                case tree.Assign(value=value) | tree.Clause(iterable=value):
                    given = [(name, value) for name in assigned_names(node)]
                case tree.Call(callee=tree.Name(text=name), items=items) if name in macros:
                    names = [each.name for each in macros[name].parameters.items]
                    given = [(getattr(v, "name", k), v) for k, v in zip(names, items, strict=False)]
                case _:
                    continue
            for name, value in given:
                found.setdefault(name, []).extend(free_names(source, value))
        return found

    # ---- Which names get values

    def _find_inputs(self) -> dict[str, Sequence[ScriptValue]]:
        """A name is computed from its sources where that works, so that it keeps its ties."""
        values: Values = {}
        choices: dict[str, Sequence[ScriptValue]] = {}
        seen: set[str] = set()
        for name in self._sources_first(self._free_names, seen):
            if self._factory.is_argument(name) or self._is_unknown(name, values):
                choices[name] = found = self._choices(name)
                if found:
                    values[name] = self._stated[0].get(name, found[0])
        inputs = [name for name in self._needed(self._free_names, seen, choices) if choices[name]]
        # An object is known by its attributes.
        return {n: choices[n] for n in inputs if not any(m.startswith(f"{n}.") for m in inputs)}

    def _sources_first(self, names: Iterable[str], seen: set[str]) -> Iterator[str]:
        for name in names:
            if name not in seen and not self._is_given(name):
                seen.add(name)
                yield from self._sources_first(self._factory.sources(name), seen)
                yield name

    def _needed(
        self, names: Iterable[str], pending: set[str], unknown: Container[str]
    ) -> Iterator[str]:
        """The unknown names from which some names are computed."""
        for name in names:
            if name in pending:
                pending.remove(name)
                if name in unknown:
                    yield name
                else:
                    self._code += self._factory.helpers(name)
                    yield from self._needed(self._factory.sources(name), pending, unknown)

    def _is_given(self, name: str) -> bool:
        return head(name) in self._file.host.values

    def _is_unknown(self, name: str, values: Values) -> bool:
        if head(name) in values:
            return False
        if self._factory.takes_earlier_value(name, values):
            return True
        file, start = self._under(values), self._definition.line.start
        try:
            value = file.host.at(self._definition.line).lookup(head(name))
        except ScriptError:
            return True
        if value is MISSING:  # A misspelling, unless the script declares it.
            return any(type(n) is tree.Parameter and n.name == name for n in tree.walk(self._node))
        if type(value) is Member:  # Perhaps a constant of another module.
            return "." not in name and name.isupper() and name in self._uses and len(name) > 1
        return "." in name and evaluate(file, tree.Name(start, start, name)) is MISSING

    def _choices(self, name: str) -> list[ScriptValue]:
        """Values of a name's kind, and the constants that it is compared with."""
        use = self._uses[name]
        kind = use.kind(name)
        compared: list[ScriptValue] = []
        for other in use.compared:
            if is_constant(value := evaluate(self._file, other)):
                is_choice = isinstance(value, tuple | list) and kind is not Kind.SHAPE
                compared += as_items(value) if is_choice else [value]
        made = [*_STAND_INS.get(kind, ())]
        if kind is Kind.SHAPE:
            ranks = [use.rank or 2, *range(max(use.rank, 1), _MOST_RANK + 1)]
            made = [(_SIZE,) * rank for rank in ranks]
            for i, size in product(range(ranks[0]), (_SMALL, _HUGE)):
                made.append(tuple([size if j == i else _SIZE for j in range(ranks[0])]))
            made += [(size,) * ranks[0] for size in _JOINT_SIZES]
        elif kind is Kind.OBJECT:
            return [row[name] for row in self._stated if name in row]
        texts = [each for each in compared if type(each) is str]
        found = [*texts, *(() if texts and kind is Kind.NUMBER else made), *compared]
        return [each for i, each in enumerate(found) if each not in found[:i]]

    # ---- Searching

    def _premises(self, values: Values, are_met: bool) -> set[Premise]:
        """The premises that some values meet, or fail. Those that stay unknown do neither."""
        return {each for each in self._factory.premises if self._is_met(each, values) is are_met}

    def _is_met(self, premise: Premise, values: Values) -> bool | None:
        """A factory has many premises, and a change of one value concerns few of them."""
        if premise not in self._verdicts:
            tests = [test for test, _ in premise.tests if test]
            self._verdicts[premise] = {head(n) for t in tests for n in self._names_behind(t)}, {}
        names, verdicts = self._verdicts[premise]
        key = repr([each for each in values.items() if head(each[0]) in names])
        if key not in verdicts:
            verdicts[key] = premise.is_met(partial(evaluate, self._under(values)))
        return verdicts[key]

    def _under(self, values: Values) -> ScriptFile:
        """The file with some values. What it has evaluated is kept until they change."""
        if repr(values) != self._last[0]:
            self._last = repr(values), self._file.with_values(values)
        return self._last[1]

    def _admissible(self, base: Values, changes: Iterable[Values]) -> Iterator[Values]:
        """The changed values that are new, and that the host code accepts as well as `base`."""
        seen, excused = [base], self._premises(base, are_met=False)
        for change in changes:
            if (values := base | change) not in seen:
                seen.append(values)
                if self._premises(values, are_met=False) <= excused:
                    yield values

    def _repaired(self, values: Values) -> Trial:
        """The first trial, changed a name at a time to pass assertions and to read more."""
        changes = _one_by_one({n: self.inputs[n] for n in values if n not in self._stated[0]})
        met = self._premises(values, are_met=True)
        for change in changes if self._premises(values, are_met=False) else ():
            if (more := self._premises(values | change, are_met=True)) > met:
                values, met = values | change, more
        trial = self.read(values)
        # A huge size mends nothing, and a comprehension over it is slow to read.
        changes = [each for each in changes if _HUGE not in each.values()]
        for change in [*self._suggested(trial), *changes][:_MOST_READINGS]:
            if all(each.code in ("host", "unsupported") for each in trial.problems):
                break
            for other in map(self.read, self._admissible(trial.values, [change])):
                if other.faults < trial.faults and len(other.reached) >= len(trial.reached):
                    trial = other
        return trial

    def _suggested(self, trial: Trial) -> list[Values]:
        """The changes that errors ask for: a vector's length, or 1 for a narrow type."""
        sizes = {1 for each in trial.problems if each.code == "range"}
        for message in [each.message for each in trial.problems if each.code == "lanes"]:
            sizes.update(map(int, re.findall(r"(?<=\wx)\d+", message)))
        changes: list[Values] = []
        for size, name in product(sorted(sizes), self.made_up(trial)):
            if _SIZE in self.inputs[name]:
                changes.append({name: size})
            elif "int32" in self.inputs[name] and 1 < size <= _MOST_LANES:
                changes.append({name: f"{trial.values[name]}x{size}"})
        return changes

    def _turns(self, base: Trial, names: list[str]) -> Iterator[Values]:
        """Values that may turn a condition on some names, the least changed first."""
        choices = {name: [*self.inputs[name]] for name in names}
        for each in choices.values():
            sizes = [value for value in each if type(value) is int]
            each += [n + step for n in sizes for step in (1, -1) if n + step > 0]
        together = (dict(zip(names, each, strict=True)) for each in product(*choices.values()))
        changes = [*self._stated, *_one_by_one(choices), *islice(together, _MOST_READINGS**2)]
        return self._admissible(base.values, changes if names else ())

    def _branches(self) -> Iterator[Branch]:
        for node in (each for code in self._code for each in tree.walk(code)):
            match node:
                case tree.If(test=test, suite=first, otherwise=second):
                    sides: list[tree.Node | None] = [first, second]
                case tree.Conditional(test=test, left=left, right=right):
                    sides = [left, right]
                case tree.Infix(op="and" | "or", left=test, right=right):
                    sides = [right]
                case _:
                    continue
            for side in sides:
                if side and any(type(each) is tree.Name for each in tree.walk(side)):
                    yield Branch(test, side)


def _one_by_one(choices: Mapping[str, Sequence[ScriptValue]]) -> list[Values]:
    """Each change of one name. Those of sizes, which seldom decide what is read, come last."""
    pairs = [(name, value) for name, values in choices.items() for value in values]
    return [dict([pair]) for pair in sorted(pairs, key=lambda pair: type(pair[1]) is int)]


@with_recursion_limit
def missing_values(file: ScriptFile, definitions: Iterable[ScriptDefinition]) -> list[str]:
    """The names that need values before some definitions can be read."""
    names: list[str] = []
    for definition in definitions:
        with suppress(ScriptError):
            names += Trials(file, definition, definition.syntax).missing()
    return [*dict.fromkeys(names)]


def describe(values: Values) -> str:
    """Such as `n = 64, dtype = 'float32'`."""
    return ", ".join(f"{name} = {value!r}" for name, value in values.items())


class _Tracer(Listener):
    def __init__(self, source: Source) -> None:
        self._source = source
        self.reached: set[int] = set()

    def on_value(self, evaluator: Evaluator, node: tree.Expr, value: ScriptValue) -> None:
        if evaluator.source is self._source:
            self.reached.add(node.start)
