"""Opens the file that a command names, and selects and reads its scripts."""

import argparse
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from tvmscript_lite import ir
from tvmscript_lite.api import by_name, principal, require_scripts
from tvmscript_lite.cli import report
from tvmscript_lite.cli.reading import STDIN as STDIN
from tvmscript_lite.cli.reading import Reading as Reading
from tvmscript_lite.cli.reading import add_reading_options as add_reading_options
from tvmscript_lite.cli.reading import assignment as assignment
from tvmscript_lite.cli.reading import host_value as host_value
from tvmscript_lite.cli.reading import read_input as read_input
from tvmscript_lite.cli.reading import version as version
from tvmscript_lite.diagnostics import ScriptError, did_you_mean, error, inert
from tvmscript_lite.frontend.core.bindings import values_hint
from tvmscript_lite.frontend.core.values import Construct, describe
from tvmscript_lite.frontend.scripts import ScriptDefinition, ScriptFile
from tvmscript_lite.source import Span


def open_scripts(path: str, args: argparse.Namespace) -> ScriptFile:
    return Reading.of(args).open(read_input(path).source)


class Selected(NamedTuple):
    """A definition, and the function in it that `--func` named, if it named one in a module."""

    name: str
    definition: ScriptDefinition
    member: str | None = None

    @property
    def path(self) -> str:
        return self.definition.path + (f".{self.member}" if self.member else "")

    def within(self, script: ir.Script) -> ir.Script:
        """What is selected of the definition's IR."""
        if self.member and isinstance(script, ir.IRModule):
            function = script[self.member]
            if isinstance(function, ir.OpaqueFunction):
                raise error(f"`{self.member}` cannot be read: {function.reason}", function.span)
            return function
        return script


def select(file: ScriptFile, func: str | None) -> list[Selected]:
    """The scripts that `--func` names: by a name, or by the end of a path such as `outer.inner`."""
    named = by_name(require_scripts(file))
    whole = [Selected(name, definition) for name, definition in named.items()]
    if func is None or func in named:
        return [each for each in whole if func in (None, each.name)]
    members = [
        (f"{name}.{member.name}", Selected(member.name, definition, member.name))
        for name, definition in named.items()
        for member in definition.members
        if member.kind == "function"
    ]
    every = [*[(each.name, each) for each in whole], *members]
    chosen = [each for name, each in every if func in (name, each.path)]
    chosen = chosen or [each for _, each in every if each.path.endswith(f".{func}")]
    if not chosen:
        names = _labels([each for _, each in every])
        hint = did_you_mean(func, [*names, *[each.name for _, each in every]])
        message = f"no script is called `{func}`; there are: {_listed(names)}"
        raise error(message, Span(file.source, 0, 0), hint=hint, code="name")
    return chosen


def select_one(file: ScriptFile, func: str | None) -> Selected:
    chosen = select(file, func)
    meant = principal([each.definition for each in chosen])
    first, *others = [each for each in chosen if each.definition in meant]
    if others:
        where = Span(file.source, others[0].definition.line.start, others[0].definition.line.end)
        message = f"there are several scripts: {_listed(_labels(chosen))}"
        raise error(message, where, hint="use `--func NAME`")
    return first


def read_selected(file: ScriptFile, selected: Selected) -> ir.Script:
    """The IR of a selection; of a module's function, that function alone."""
    return selected.within(read(file, [selected.definition])[0])


def read(file: ScriptFile, definitions: Sequence[ScriptDefinition]) -> list[ir.Script]:
    """The IR of some definitions. A note names the defaults taken; an error, all missing values."""
    scripts = []
    for definition in definitions:
        own = file.with_values({})
        try:
            scripts.append(own.read(definition))
        except ScriptError as failure:
            raise _with_all_missing(failure, file, definitions) from None
        if own.host.defaults:
            taken = ", ".join(f"{name} = {_shown(v)}" for name, v in own.host.defaults.items())
            where = Span(file.source, definition.line.start, definition.line.end)
            defaults = "defaults" if len(own.host.defaults) > 1 else "default"
            report.note(f"{where}: note: assumed the {defaults} {taken}; `-D` gives other values")
    return scripts


def _shown(value: object) -> str:
    return describe(value) if isinstance(value, Construct | ir.Node) else inert(repr(value))


def _with_all_missing(
    failure: ScriptError, file: ScriptFile, definitions: Sequence[ScriptDefinition]
) -> ScriptError:
    first, *others = failure.diagnostics
    if first.code != "host":
        return failure
    from tvmscript_lite.frontend.trials import missing_values

    if names := missing_values(file, definitions):
        first = first._replace(hint=values_hint(names))
    return ScriptError(first, *others)


def _labels(selection: Sequence[Selected]) -> list[str]:
    """For each script, what `--func` can call it: its path, unless another has the same."""
    counts = Counter(each.path for each in selection)
    return [each.path if counts[each.path] == 1 or each.member else each.name for each in selection]


def _listed(names: list[str], most: int = 20) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")
