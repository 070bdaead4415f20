"""Reading scripts from text and from files."""

import os
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import ScriptError, ScriptWarning, error
from tvmscript_lite.documents import source_for
from tvmscript_lite.files import read_file
from tvmscript_lite.frontend.scripts import ScriptDefinition, ScriptFile
from tvmscript_lite.source import Span


def parse(
    text: str,
    *,
    dialect: str | None = None,
    values: Mapping[str, Any] | None = None,
    filename: str = "<script>",
) -> ir.Script:
    """The one function or module in a text.

    `dialect` is the TVM version that it is written for, such as "0.19"; by default that is
    detected from the text. `values` gives the names that the script takes from its host program.
    """
    return only_script(ScriptFile(source_for(text, filename), dialect, values))


def only_script(file: ScriptFile) -> ir.Script:
    first, *others = principal(require_scripts(file))
    if others:
        names = ", ".join(by_name(file.scripts))
        where = Span(file.source, others[0].line.start, others[0].line.end)
        raise error(f"expected one script, but found {names}", where, hint="use `tvms.load`")
    return file.read(first)


def load(
    path: str | os.PathLike[str],
    *,
    dialect: str | None = None,
    values: Mapping[str, Any] | None = None,
) -> dict[str, ir.Script]:
    """Every function and module in a file, by name. A repeated name gets `_2`, `_3` and so on.

    A lone Relax function that cannot be read is left out, with a `ScriptWarning`.
    """
    file = ScriptFile(read_file(path).source, dialect, values)
    scripts = {}
    for name, definition in by_name(file.scripts).items():
        try:
            scripts[name] = file.read(definition)
        except ScriptError as failure:
            if not definition.is_relax:
                raise
            cause = failure.diagnostics[0]
            note = cause._replace(message=f"`{name}` is left out: {cause.message}")
            warnings.warn(ScriptWarning(note), stacklevel=2)
    return scripts


def principal(scripts: list[ScriptDefinition]) -> list[ScriptDefinition]:
    """The scripts that are meant if none is named. Lone Relax functions yield to any other."""
    return [each for each in scripts if not each.is_relax] or scripts


def require_scripts(file: ScriptFile) -> list[ScriptDefinition]:
    if file.scripts:
        return file.scripts
    if (escape := file.outline.code.find("\x1b[")) >= 0:
        where, hint = Span(file.source, escape, escape + 1), "save the text without colour"
        raise error("no script found among these colour codes", where, hint=hint, code="no-script")
    if file.foreign:
        raise ScriptError(*file.foreign)
    hint = "a script is a definition under `@T.prim_func`, `@R.function` or `@I.ir_module`"
    raise error("no script found", Span(file.source, 0, 0), hint=hint, code="no-script")


def by_name(scripts: Iterable[ScriptDefinition]) -> dict[str, ScriptDefinition]:
    """Definitions under unique names: a repeated name gets `_2`, `_3` and so on."""
    named: dict[str, ScriptDefinition] = {}
    counts: Counter[str] = Counter()
    for definition in sorted(scripts, key=lambda each: each.is_relax):  # Kernels choose first.
        name = definition.name
        while name in named:
            counts[definition.name] += 1
            name = f"{definition.name}_{counts[definition.name] + 1}"
        named[name] = definition
    return dict(sorted(named.items(), key=lambda item: item[1].line.start))
