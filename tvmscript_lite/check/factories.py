"""Checks a script whose host values are unknown.

A finding must hold under all the values that are tried, or under those of one of the file's calls.
"""

from collections.abc import Callable, Collection, Iterator
from itertools import chain

from tvmscript_lite import ir
from tvmscript_lite.check import codes, indices
from tvmscript_lite.check.function_info import FunctionInfo
from tvmscript_lite.check.suppressions import offset_of
from tvmscript_lite.check.witness import find_witness
from tvmscript_lite.diagnostics import Diagnostic
from tvmscript_lite.frontend.trials import Trial, Trials, describe
from tvmscript_lite.ir import ops
from tvmscript_lite.lazy import lazy_property
from tvmscript_lite.source import Span

# All the problems of a trial that have one of some codes, and perhaps others.
Search = Callable[[Trial, Collection[str]], list[Diagnostic]]

_WRONG_KIND = ("type", "arguments", "invalid", "name")  # What a stand-in for an object causes.


def problems_under(
    trials: Trials, covering: list[Trial], search: Search, wanted: Collection[str]
) -> Iterator[Diagnostic]:
    """The findings that a call triggers or no other values avoid, and what left a part unread."""
    search, called = _once_for_each(search), [*trials.called()]
    for trial in called:
        for each in search(trial, wanted):
            yield each if each.code in codes.UNKNOWNS else _with_values(each, trial)
    for trial in covering:
        if any(trial.values == each.values for each in called):
            continue
        found = search(trial, wanted)
        yield from (each for each in found if each.code in codes.UNKNOWNS)
        errors = [each for each in found if each.code in codes.ERRORS]
        suspects = [each for each in found if each.code in wanted or each in errors]
        suspects = [each for each in suspects if not _blames_stand_in(each, trials, trial)]
        others = chain([each for each in covering if each is not trial], trials.variations(trial))
        while suspects and (other := next(others, None)):
            vote = _Vote(trial, other, search(other, {each.code for each in suspects}))
            suspects = [each for each in suspects if not vote.refutes(each)]
        values = describe(trial.values)
        yield from (_with_values(each, trial) for each in suspects)
        for each in errors:
            if each not in suspects:
                yield each._replace(message=f"with {values}, {each.message}", code="host")


def _once_for_each(search: Search) -> Search:
    """Trials vote on each other's findings, so the same one comes up many times."""
    done: dict[Trial, list[tuple[set[str], list[Diagnostic]]]] = {}

    def remembering(trial: Trial, wanted: Collection[str]) -> list[Diagnostic]:
        for searched, found in done.setdefault(trial, []):
            if searched.issuperset(wanted):
                return found
        done[trial].append(({*wanted}, found := search(trial, wanted)))
        return found

    return remembering


def _with_values(finding: Diagnostic, trial: Trial) -> Diagnostic:
    return finding._replace(message=f"{finding.message} (with {describe(trial.values)})")


def _blames_stand_in(problem: Diagnostic, trials: Trials, trial: Trial) -> bool:
    """Whether an error may only mean that a made-up value is of the wrong kind."""
    if problem.code not in _WRONG_KIND or not problem.span:
        return False
    return not set(trials.made_up(trial)).isdisjoint(trials.inputs_at(problem.span))


class _Vote:
    """What another trial, in which these problems were `found`, says of a trial's findings."""

    def __init__(self, trial: Trial, other: Trial, found: list[Diagnostic]) -> None:
        self._trial, self._other, self._found = trial, other, found

    def refutes(self, finding: Diagnostic) -> bool:
        same = [each for each in self._found if offset_of(each) == offset_of(finding)]
        if finding.code in _WRONG_KIND and same:  # Its words change if it quotes a stand-in.
            return all(each.message != finding.message for each in same)
        if any(each.code == finding.code for each in same):
            return False
        span = finding.span
        if span is None or not self._trial.reaches(span):
            return True
        if not self._other.reaches(span) or self._other.faults > self._trial.faults:
            return False
        if finding.code in codes.ERRORS:
            return not same
        if finding.code == "out-of-bounds" and same:  # An overflow is reported in its place.
            hidden = (each for info in self._infos for each in indices.out_of_bounds(info))
            return all(offset_of(each) != span.start for each in hidden)
        return not self._is_dead(span)

    @lazy_property
    def _infos(self) -> list[FunctionInfo]:
        return [FunctionInfo(each) for each in ir.find(self._other.script, ir.PrimFunc)]

    def _is_dead(self, span: Span) -> bool:
        """Whether the accesses at a place never run, as in a loop that these values leave empty."""
        runs = [
            find_witness(info, access.path, ops.const(True))
            for info in self._infos
            for access in info.accesses
            if access.span and access.span.start == span.start
        ]
        return bool(runs) and not any(runs)
