"""Finds a decorated definition in its file, and has the reader read it with the program's names."""

import linecache
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from types import FrameType, FunctionType
from typing import Any, cast

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import ScriptError, error
from tvmscript_lite.dialects import Dialect, detect, narrow
from tvmscript_lite.frontend.core.host import Host
from tvmscript_lite.frontend.core.language import ReadContext
from tvmscript_lite.frontend.core.scope import Namespace
from tvmscript_lite.frontend.core.values import ScriptValue
from tvmscript_lite.frontend.scripts import Kind, ScriptDefinition, ScriptFile, warn_of_text
from tvmscript_lite.script.bridge import Handle, NoDecorators
from tvmscript_lite.script.names import ClassMember, LiveNames
from tvmscript_lite.script.places import PythonSource, Text, calling_span, text_of
from tvmscript_lite.source import Source
from tvmscript_lite.syntax import tree
from tvmscript_lite.syntax.outline import Line, line_at


@dataclass(eq=False)
class LiveDefinition(ClassMember):
    """A definition that a decorator of the module `module`, such as `tirx`, was applied to."""

    file: ScriptFile
    script: ScriptDefinition
    names: LiveNames
    module: str
    options: dict[str, ScriptValue]
    members: Sequence["LiveDefinition"] = ()
    functions: Mapping[str, ir.Node] = field(default_factory=dict)

    def read(self, constants: Mapping[str, ScriptValue] | None = None) -> ir.Script:
        """`constants` are the values of `T.constexpr` parameters."""
        script = _Reading(self, constants or {}).read(self.script, warn=False)
        warn_of_text(script)
        return script


class _Program:
    """Stands in for the `Host` of a file, and implements `Decorated`."""

    def __init__(self, definition: LiveDefinition, values: Mapping[str, ScriptValue]) -> None:
        self.outline, self.values = definition.file.outline, values
        self.unnamed: set[ir.Symbol] = set()
        self.defaults: dict[str, ScriptValue] = {}
        parts = [definition, *definition.members]
        self._names = {each.script.line: each.names for each in parts}
        self.options: Mapping[int, dict[str, ScriptValue]] = {
            each.script.line.first: each.options for each in parts
        }
        self.functions = definition.functions

    def at(self, line: Line) -> Namespace:
        return self._names[line]


class _Reading(ScriptFile):
    """A file in which one definition is read with the program's values."""

    def __init__(self, definition: LiveDefinition, values: Mapping[str, ScriptValue]) -> None:
        vars(self).update(vars(definition.file))
        self._program = _Program(definition, values)
        self.host = cast(Host, self._program)
        # A notebook has its imports in another cell, and a decorator may hide behind any name.
        parts, span = [definition, *definition.members], definition.script.span
        modules = sorted({each.module for each in parts} & {"tir", "tirx"})
        clues = "".join([f"\nfrom tvm.script import {each}" for each in modules])
        if not any(each.line is definition.script.line for each in self.definitions):
            clues += "\n" + self.outline.code[span.start : span.end]
        self.dialects = _detected(definition.file, clues)
        if any(each.options.get("s_tir") for each in parts):
            self.dialects = narrow(self.dialects, "s_tir=True", is_stated=True)

    def read_as(
        self, definition: ScriptDefinition, node: tree.Definition, context: ReadContext
    ) -> ir.Script:
        context.live = self._program
        return super().read_as(definition, node, context)


class LiveText(ScriptFile):
    """A text whose host values are a program's."""

    def __init__(self, text: str, values: Mapping[str, ScriptValue]) -> None:
        super().__init__(Source(text))
        self.host.values = values

    def read_as(
        self, definition: ScriptDefinition, node: tree.Definition, context: ReadContext
    ) -> ir.Script:
        context.live = NoDecorators()
        return super().read_as(definition, node, context)


@lru_cache(maxsize=32)
def _detected(file: ScriptFile, clues: str) -> tuple[Dialect, ...]:
    return detect(file.source.text + clues, file.script_code() + clues)


# ---- Finding the text


def of_function(
    function: FunctionType,
    kind: Kind,
    module: str,
    options: dict[str, ScriptValue],
    frame: FrameType,
) -> LiveDefinition:
    code = function.__code__
    text, file = _file(code.co_filename, function.__globals__, code.co_name)
    number = min(code.co_firstlineno, len(text.lines))
    line = line_at(file.outline.root.body, text.starts[number] - 1)
    if line.defines() != ("def", code.co_name):
        raise _not_found(code.co_name)
    script = ScriptDefinition(
        kind, code.co_name, line, file.outline.span(line), [], module == "relax"
    )
    if not script.path.endswith(code.co_qualname.replace(".<locals>", "")):
        raise _not_found(code.co_name)  # The file has changed, and another stands on that line.
    return LiveDefinition(
        file, script, LiveNames(file.host.flow, line, function, frame), module, options
    )


def of_class(cls: type, options: dict[str, ScriptValue], frame: FrameType) -> LiveDefinition:
    name, contents = cls.__name__, vars(cls)
    text, file = _file(frame.f_code.co_filename, frame.f_globals, name)
    members = [each for each in contents.values() if type(each) is LiveDefinition]
    if members:
        file = members[0].file
    before = (
        members[0].script.line.start
        if members
        else text.starts[min(frame.f_lineno, len(text.lines))]
    )
    line = _last_class(file.outline.root, name, before)
    if line is None:
        raise _not_found(name)
    for each in members:
        if each.script.line.parent is not line:
            message = f"`{each.script.name}` must stand directly in the class"
            raise error(message, each.script.span, code="placement")
    script = ScriptDefinition(
        "module", name, line, file.outline.span(line), [x.script for x in members]
    )
    made = {k: x for k, x in contents.items() if isinstance(x, ir.PrimFunc | ir.RelaxFunction)}
    # A macro, or a function that its decorator has read, is not to be kept as text.
    script.members += [
        ScriptDefinition("macro", defined[1], each, file.outline.span(each))
        for each in line.body
        if (defined := each.defines()) and not any(x.script.line is each for x in members)
        if defined[0] == "def"
        and (defined[1] in made or isinstance(contents.get(defined[1]), Handle))
    ]
    names = LiveNames(file.host.flow, line, None, frame)
    return LiveDefinition(file, script, names, "ir", options, members, made)


def _last_class(parent: Line, name: str, offset: int) -> Line | None:
    """The last class of a name that starts before an offset."""
    for line in reversed(parent.body):
        if line.first < offset:
            if line.defines() == ("class", name):
                return line
            if inner := _last_class(line, name, offset):
                return inner
    return None


def _file(filename: str, names: dict[str, Any], name: str) -> tuple[Text, ScriptFile]:
    linecache.checkcache(filename)  # It may have been edited, and loaded again.
    text = text_of(filename, names)
    if not text.source.text.strip():
        hint = "define it in a file or a notebook, or pass its text to `from_source`"
        message = f"Python has no source for `{name}`, which a script is read from"
        raise error(message, calling_span(), hint=hint, code="no-source")
    return text, _outlined(text.source)


@lru_cache(maxsize=32)
def _outlined(source: PythonSource) -> ScriptFile:
    return ScriptFile(Source(source.original, source.name))


def _not_found(name: str) -> ScriptError:
    hint = "a script is a `def` or a `class`; if its file has changed, load that again"
    return error(f"cannot find the source of `{name}`", calling_span(), hint=hint, code="no-source")
