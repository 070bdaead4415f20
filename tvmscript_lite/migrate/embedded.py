"""Migrates the scripts that no decorator shows: `T.prim_func(f)`, and strings that TVM parses."""

import ast
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from tvmscript_lite.diagnostics import Diagnostic
from tvmscript_lite.documents import source_for
from tvmscript_lite.frontend.core.imports import member
from tvmscript_lite.frontend.scripts import ScriptFile
from tvmscript_lite.port import Stale
from tvmscript_lite.port.program import Program
from tvmscript_lite.port.resolver import Resolver
from tvmscript_lite.port.script_strings import NAME, parsed_strings
from tvmscript_lite.source import Edit, Source, Span

# Gives a file's new text, and why definitions were left.
Migrate = Callable[[ScriptFile], tuple[str, tuple[Diagnostic, ...]]]
_Found = Iterator[tuple[Stale, list[Edit]]]


class _Snippet(Source):
    """The text of a string. TVM supplies its `T`, so it must gain no import."""


class _Call(NamedTuple):
    """`options` is the call that has the decorator's keywords: `T.prim_func(...)`."""

    options: ast.Call
    function: ast.FunctionDef


def embedded_scripts(original: ScriptFile, file: ScriptFile, migrate: Migrate) -> _Found:
    """Each script of `file` that has to change, with its edits. `original` shows its version."""
    resolver = Resolver(Program(file.outline))
    for node, is_template in parsed_strings(resolver).items():
        text = None if is_template else getattr(node, "value", None)
        yield from _string(resolver.program.span(node), text, original, migrate)
    if calls := [*_calls(resolver)]:
        results = _migrated(original, migrate)
        for call, result in zip(calls, results, strict=False):
            yield from _function(resolver.program, call, result)


# ---- Strings


def _string(span: Span, text: str | None, original: ScriptFile, migrate: Migrate) -> _Found:
    name, place = NAME, span._replace(end=span.start + 3)
    written = re.fullmatch(r"""(?s)[rR]?(\"\"\"|''')(?:\\\n)?(.*)\1""", span.text)
    if not written or written[2] != text:
        if "s_tir=True" not in span.text:
            yield Stale(place, name, "it is computed or has escapes, so migrate it by hand"), []
        return
    version = original.dialects[0].version if original.is_stated else None
    new, errors = migrate(ScriptFile(_Snippet(written[2]), version))
    if errors:
        yield Stale(place, name, errors[0].message), []
    elif new != text:
        edit = Edit(span.start + written.start(2), span.start + written.end(2), new)
        yield Stale(place, name, "migrate it", True), [edit]


# ---- Calls of a decorator


def _calls(resolver: Resolver) -> Iterator[_Call]:
    for call in resolver.program.all(ast.Call):
        options = call.func if isinstance(call.func, ast.Call) else call
        path = resolver.path(options.func)
        if path and getattr(member(path), "path", "") in ("T.prim_func", "R.function"):
            name = call.args[0] if call.args else None
            function = resolver.program.reaching(name) if isinstance(name, ast.Name) else None
            if isinstance(function, ast.FunctionDef) and not function.decorator_list:
                yield _Call(options, function)


def _migrated(file: ScriptFile, migrate: Migrate) -> Iterator[tuple[str, str] | Diagnostic]:
    """For each call, the new keywords and the new function, from migrating it as a decorator."""
    resolver = Resolver(Program(file.outline))
    calls, decorators = [*_calls(resolver)], {}
    for call in calls:
        start = resolver.program.span(call.function).start
        text = f"@{ast.unparse(call.options.func)}({_keywords(call.options)})".removesuffix("()")
        decorators[call.function] = Edit(start, start, f"{text}\n{file.source.margin_at(start)}")
    decorated = file.edited(decorators.values())
    text, errors = migrate(decorated)
    after = ScriptFile(source_for(text, file.source.name))
    for start, _, _ in (decorators[call.function] for call in calls):
        start += sum(len(each.text) for each in decorators.values() if each.start < start)
        pairs = zip(decorated.definitions, after.definitions, strict=True)
        old, new = next(((a, b) for a, b in pairs if a.span.end > start), (None, None))
        if not old or not new or old.line.first != start:
            yield Diagnostic("it lies within another script")
            continue
        causes = [x for x in errors if x.span and old.span.start <= x.span.start < old.span.end]
        decorator, line, code = new.line.decorators[0], new.line, after.source.text
        keywords = code[decorator.start : decorator.end].partition("(")[2].removesuffix(")")
        yield causes[0] if causes else (keywords, code[line.start : line.last])


def _keywords(call: ast.Call) -> str:
    return ", ".join(map(ast.unparse, call.keywords))


def _function(program: Program, call: _Call, result: tuple[str, str] | Diagnostic) -> _Found:
    place, name = program.span(call.options.func), call.function.name
    if isinstance(result, Diagnostic):
        yield Stale(place, name, result.message), []
        return
    (keywords, text), function, options = result, program.span(call.function), call.options
    edits = [Edit(function.start, function.end, text)] * (text != function.text)
    if keywords != _keywords(options):
        end = program.span(options).end - 1
        start = program.span(options.args[-1]).end if options.args else place.end + 1
        edits.append(Edit(start, end, ", " * bool(options.args and keywords) + keywords))
    if edits:
        yield Stale(place, f"{place.text}({name})", "migrate the function", True), edits
