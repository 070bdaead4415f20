"""Applies the fixes that are certain: they are no guess, and change the meaning of no script."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cache

from tvmscript_lite import ir
from tvmscript_lite.check.incremental import Checker
from tvmscript_lite.diagnostics import Diagnostic, Fix, ScriptError
from tvmscript_lite.frontend.scripts import ScriptDefinition, ScriptFile
from tvmscript_lite.recursion import with_recursion_limit

_PASSES = 50  # A statement shows only its first syntax error, so one fix can uncover another.


@with_recursion_limit
def fixed(file: ScriptFile, enabled: Collection[str]) -> tuple[ScriptFile, int]:
    """The file after all such fixes, and their number."""
    checker, count = Checker(enabled), 0
    for _ in range(_PASSES):
        if not (fixes := _certain(file, checker.check(file)[0].findings)):
            break
        file, count = _applied(file, fixes), count + len(fixes)
    return file, count


def _applied(file: ScriptFile, fixes: Iterable[Fix]) -> ScriptFile:
    return file.edited([edit for fix in fixes for edit in fix.edits])


def _certain(file: ScriptFile, findings: Iterable[Diagnostic]) -> list[Fix]:
    """Those of one definition are taken together or not at all, since they may need each other."""
    groups: dict[ScriptDefinition, list[Fix]] = {}
    done = 0
    for fix in (each.fix for each in findings if each.fix and each.fix.is_safe):
        start, end = min(fix.edits).start, max(fix.edits).end
        owner = next((x for x in file.definitions if x.span.start <= start <= x.span.end), None)
        if owner and start >= done:
            groups.setdefault(owner, []).append(fix)
            done = end
    if not groups:
        return []
    meaning, everything = _Meaning(file), [fix for each in groups.values() for fix in each]
    if meaning.is_kept_by(everything):
        return everything
    taken: list[Fix] = []
    for group in groups.values():
        taken += group if meaning.is_kept_by([*taken, *group]) else []
    return taken


class _Meaning:
    """What the scripts of a file mean, as it is read now and as its text alone says.

    The two differ in an old file that is checked for a newer TVM. A new name here and there would
    hide which version it is for, from `tvms migrate` too.
    """

    def __init__(self, file: ScriptFile) -> None:
        self._files = [file, ScriptFile(file.source, None, file.host.values)]
        self._read = cache(_read)

    def is_kept_by(self, fixes: list[Fix]) -> bool:
        return all(self._is_kept(each, _applied(each, fixes)) for each in self._files)

    def _is_kept(self, old: ScriptFile, new: ScriptFile) -> bool:
        if [x.path for x in old.definitions] != [x.path for x in new.definitions]:
            return False
        pairs = [*zip(old.definitions, new.definitions, strict=True)]
        in_macro = any(a.kind == "macro" and a.span.text != b.span.text for a, b in pairs)
        for a, b in pairs:
            if old.dialects_of(a)[0] != new.dialects_of(b)[0]:
                return False
            is_affected = a.kind != "macro" and (in_macro or a.span.text != b.span.text)
            if is_affected and (before := self._read(old, a)) is not None:
                after = _read(new, b)
                if after is None or not ir.structural_equal(before, after):
                    return False
        return True


def _read(file: ScriptFile, definition: ScriptDefinition) -> ir.Script | None:
    with suppress(ScriptError):
        return file.read(definition, warn=False)
    return None
