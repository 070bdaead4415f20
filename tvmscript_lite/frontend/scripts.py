"""Finds the scripts in a file, and reads each in the TVM version that the file is written for."""

import re
import warnings
from collections.abc import Iterable, Mapping
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from typing import Literal

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import Diagnostic, ScriptError, ScriptWarning
from tvmscript_lite.dialects import VERSIONS, Dialect, detect, dialect, narrow
from tvmscript_lite.documents import source_for
from tvmscript_lite.frontend.core.evaluator import Evaluator
from tvmscript_lite.frontend.core.host import Host
from tvmscript_lite.frontend.core.imports import imported, member
from tvmscript_lite.frontend.core.language import ReadContext
from tvmscript_lite.frontend.core.references import References
from tvmscript_lite.frontend.core.scope import Scope
from tvmscript_lite.frontend.core.values import Member
from tvmscript_lite.frontend.modules import ModuleReader
from tvmscript_lite.frontend.tir.functions import FunctionReader
from tvmscript_lite.frontend.tir.language import new_evaluator
from tvmscript_lite.lazy import lazy_property
from tvmscript_lite.recursion import ran_before, with_recursion_limit
from tvmscript_lite.source import Edit, Source, Span
from tvmscript_lite.syntax import tree
from tvmscript_lite.syntax.outline import Line, Outline
from tvmscript_lite.syntax.parser import Parsed, parse_statements
from tvmscript_lite.syntax.recovery import parse_leniently

Kind = Literal["function", "module", "macro"]

VERSION_MARK = "# tvms: written for TVM "
_VERSION_MARK = re.compile(rf"[ \t]*{VERSION_MARK}([\d.]+) *\n")
_DECORATOR = re.compile(r"@\s*([\w.]+)")
_KINDS: dict[tuple[str, str], Kind] = {
    ("def", "T.prim_func"): "function",
    ("def", "T.jit"): "function",
    ("def", "T"): "function",  # `@tvm.script.tir`, in 2021.
    ("class", "I.ir_module"): "module",
    ("class", "T"): "module",
    ("def", "T.macro"): "macro",
    ("def", "T.inline"): "macro",
    ("def", "R.function"): "function",
    ("def", "R.macro"): "macro",
}


@dataclass(eq=False, repr=False)
class ScriptDefinition:
    """A function, module or macro in a file. A module's `members` are those that we read."""

    kind: Kind
    name: str
    line: Line
    span: Span
    members: list["ScriptDefinition"] = field(default_factory=list)
    is_relax: bool = False

    @property
    def has_relax(self) -> bool:
        return bool(self.relax_parts)

    @property
    def relax_parts(self) -> list["ScriptDefinition"]:
        """This definition if it is in Relax, or else its members that are."""
        return [each for each in (self, *self.members) if each.is_relax]

    @property
    def parts(self) -> list["ScriptDefinition"]:
        """The functions and macros of a module, or else this definition alone."""
        return self.members if self.kind == "module" else [self]

    @property
    def relax_starts(self) -> set[int]:
        """The offset of the syntax node of each of the `relax_parts`."""
        return {each.line.first for each in self.relax_parts}

    @lazy_property
    def parsed(self) -> Parsed:
        """The syntax tree. A module keeps a Relax member as text if that is no valid script."""
        verbatim = self.verbatim
        while True:
            try:
                return parse_statements(self.span, sorted(verbatim))
            except ScriptError as failure:
                start = (failure.diagnostics[0].span or self.span).start
                spans = [(x.line.first, x.line.last) for x in self.members if x.is_relax]
                blamed = [x for x in spans if x[0] <= start <= x[1] and x not in verbatim]
                if not blamed:
                    raise
                verbatim += blamed

    @property
    def verbatim(self) -> list[tuple[int, int]]:
        """The offsets of a module's other members, such as Python methods, which stay text."""
        ours = {each.line for each in self.members}
        return [
            (line.first, line.last)
            for line in (self.line.body if self.kind == "module" else ())
            if line not in ours and line.defines()
        ]

    @property
    def path(self) -> str:
        """The name after those of the functions and classes around it, as in `make.kernel`."""
        outer = [defined[1] for line in self.line.ancestors() if (defined := line.defines())]
        return ".".join([*reversed(outer), self.name])

    @property
    def member_names(self) -> list[str]:
        """The names of all of a module's functions, in the order of the text."""
        lines = self.line.body if self.kind == "module" else []
        return [defined[1] for line in lines if (defined := line.defines())]

    @property
    def version_mark(self) -> re.Match[str] | None:
        """The comment that gives this definition a TVM version of its own, if it has one."""
        source, start = self.span.source, self.span.start
        mark = _VERSION_MARK.fullmatch(source.text, source.line_around(max(start - 1, 0))[0], start)
        return mark if mark and mark[1] in VERSIONS else None

    @property
    def syntax(self) -> tree.Definition:
        node = self.parsed.statements[0]
        assert isinstance(node, tree.Definition)
        return node


class _HostEvaluators:
    """Makes the evaluators for the host's statements. In a file with Relax, they may name types."""

    has_relax = False

    def __call__(self, source: Source, scope: Scope, context: ReadContext) -> Evaluator:
        if not self.has_relax:
            return new_evaluator(source, scope, context)
        from tvmscript_lite.frontend.relax import language

        return language.new_evaluator(source, scope, context)


class ScriptFile:
    """A file's scripts: the outermost `definitions`, and `foreign` notes on those of other DSLs.

    `version` is the TVM that the file is for. Without it the version is detected, and `preferred`
    is taken unless the text contradicts it.
    """

    @with_recursion_limit
    def __init__(
        self,
        source: Source,
        version: str | None = None,
        values: Mapping[str, object] | None = None,
        preferred: str | None = None,
    ) -> None:
        self.source = source
        self._options = version, values, preferred
        self.is_stated = bool(version)
        self.outline = Outline(source)
        self.host = Host(self.outline, evaluators := _HostEvaluators(), values)
        self.definitions: list[ScriptDefinition] = []
        self.foreign: list[Diagnostic] = []
        for line in self.outline.decorated:
            is_nested = self.definitions and line.start < self.definitions[-1].span.end
            if not is_nested and (definition := self._classify(line)):
                self.definitions.append(definition)
        evaluators.has_relax = any(each.has_relax for each in self.definitions)
        self.dialects = (
            (dialect(version),) if version else detect(source.text, self.script_code(), preferred)
        )

    def edited(self, edits: Iterable[Edit], version: str | None = None) -> "ScriptFile":
        """This file after some edits, read in the same way or as another version."""
        source = source_for(self.source.edited(edits), self.source.name)
        return ScriptFile(source, version or self._options[0], *self._options[1:])

    def with_values(self, more: Mapping[str, object]) -> "ScriptFile":
        """This file with more host values. Finding its definitions is not repeated."""
        file = copy(self)
        file.host = self.host.with_values(more)
        return file

    @property
    def scripts(self) -> list[ScriptDefinition]:
        return [definition for definition in self.definitions if definition.kind != "macro"]

    # ---- Finding

    def resolve(self, dotted: str, line: Line) -> str:
        """The canonical path of a name that comes from an import, such as `T.grid`; else empty."""
        head, dot, rest = dotted.partition(".")
        try:
            value = self.host.at(line).lookup(head)
        except ScriptError:
            return ""
        if type(value) is Member and dot:
            value = member(f"{value.path}.{rest}")
        return value.path if type(value) is Member else ""

    def _classify(self, line: Line, implied: Kind | None = None) -> ScriptDefinition | None:
        keyword, name = line.defines() or ("", "")
        kind, is_relax = None if line.decorators else implied, False
        for decorator in line.decorators:
            dotted = match[1] if (match := _DECORATOR.match(decorator.code)) else ""
            path = self.resolve(dotted, line)
            kind = kind or _KINDS.get((keyword or "def", path))
            is_relax = is_relax or path in ("R.function", "R.macro")
            if not kind and dotted.endswith("prim_func") and path.partition(".")[0] != "T":
                where = Span(self.source, decorator.start, decorator.end)
                origin = f"`{path.rpartition('.')[0]}`" if path else "elsewhere"
                message = f"`{name}` is not TVMScript: its decorator comes from {origin}"
                self.foreign.append(Diagnostic(message, where, code="foreign"))
            if kind == "module":
                implied = "function" if path == "T" else None
        if kind is None:
            return None
        definition = ScriptDefinition(kind, name, line, self.outline.span(line), is_relax=is_relax)
        if kind == "module":
            members = [self._classify(each, implied) for each in line.body if each.defines()]
            definition.members = [each for each in members if each and each.kind != "module"]
        return definition

    def script_code(self) -> str:
        """The code from which the version is detected: the imports and the scripts."""
        code = self.outline.code
        imports = [line.code for line in self.outline.root.body if imported(line.code)]
        return "\n".join(
            [*imports, *[code[each.span.start : each.span.end] for each in self.definitions]]
        )

    # ---- Reading

    def dialects_of(self, definition: ScriptDefinition) -> tuple[Dialect, ...]:
        """The versions that one definition may be for, likeliest first."""
        if mark := definition.version_mark:
            return (dialect(mark[1]),)
        code = self.outline.code[definition.span.start : definition.span.end]
        return narrow(self.dialects, code, is_stated=self._options[0] is not None)

    def dialect_of(self, definition: ScriptDefinition, script: ir.Script | None) -> Dialect:
        """The version that a definition was read as, or else its likeliest."""
        return (
            dialect(script.version)
            if script and script.version
            else self.dialects_of(definition)[0]
        )

    @with_recursion_limit
    def read(
        self,
        definition: ScriptDefinition,
        syntax: tree.Definition | None = None,
        *,
        warn: bool = True,
    ) -> ir.Script:
        """The IR of a definition, under the first of the possible versions that accepts it.

        `syntax` is a rewritten tree to read in place of the definition's own. With `warn`, a
        `ScriptWarning` is issued if another possible version would read it differently.
        """
        node = syntax or definition.syntax
        failures = []
        for candidate in (candidates := self.dialects_of(definition)):
            context = ReadContext(candidate)
            try:
                script = self.read_as(definition, node, context)
            except ScriptError as failure:
                failures.append(failure)
                if failure.diagnostics[0].code == "limit":
                    break
            else:
                if warn:
                    _warn_if_ambiguous(context, candidates)
                    warn_of_text(script)
                return script
        raise failures[0]

    def read_as(
        self, definition: ScriptDefinition, node: tree.Definition, context: ReadContext
    ) -> ir.Script:
        """The IR of a definition under the one version, and with the options, of `context`."""
        self.host.dialect, context.unnamed = context.dialect, self.host.unnamed
        context.given, context.defaults = self.host.values, self.host.defaults
        if isinstance(node, tree.FunctionDef):
            scope = Scope(self.host.at(definition.line))
            if not definition.is_relax:
                return FunctionReader(self.source, scope, context).read(node)
            from tvmscript_lite.frontend.relax.functions import RelaxReader

            return RelaxReader(self.source, scope, context).read(node)
        functions = [each for each in definition.members if each.kind == "function"]
        kernels, relax = [[x.line for x in functions if x.is_relax is b] for b in (False, True)]
        return ModuleReader(self.host, definition.line, node, context).read(kernels, relax)

    def parse_leniently(
        self, definition: ScriptDefinition, errors: list[Diagnostic], skipped: Iterable[Line] = ()
    ) -> tree.Definition | None:
        """A tree in which statements with errors, and the members that are `skipped`, are text."""
        verbatim = [*definition.verbatim, *[(line.first, line.last) for line in skipped]]
        nodes = parse_leniently(self.outline, [definition.line], verbatim, errors)
        return nodes[0] if nodes and isinstance(nodes[0], tree.Definition) else None

    @with_recursion_limit
    def references(self, definition: ScriptDefinition) -> References:
        """What each name in a function or a module resolves to. Errors are skipped, not raised."""
        if definition.kind == "macro" or not (node := self.parse_leniently(definition, [])):
            return References()
        attempts = []
        for candidate in self.dialects_of(definition):
            references, problems = References(), list[Diagnostic]()
            with suppress(ScriptError):
                self.read_as(definition, node, ReadContext(candidate, [references], problems))
            attempts.append((len(problems), references))
            if not problems:
                break
        return min(attempts, key=lambda attempt: attempt[0])[1]


def _warn_if_ambiguous(context: ReadContext, candidates: Iterable[Dialect]) -> None:
    """Warn of the first construct that another of the possible versions reads differently."""
    chosen = context.dialect
    for trait, span in context.version_sensitive.items():
        if other := next((d for d in candidates if d.has(trait) != chosen.has(trait)), None):
            holder = chosen if chosen.has(trait) else other
            message = (
                f"read as TVM {chosen.version}, though it may be for {other.version}: "
                f"only in {holder.version}, {trait.description}"
            )
            hint = "name the version with `--tvm`"
            diagnostic = Diagnostic(message, span, hint, "ambiguous-version")
            if not ran_before(str(diagnostic)):
                warnings.warn(ScriptWarning(diagnostic), stacklevel=2)
            return


def warn_of_text(script: ir.Script) -> None:
    for each in script.functions if isinstance(script, ir.IRModule) else ():
        if type(each) is ir.OpaqueFunction and each.reason:
            message = f"`{each.name}` is kept as text: {each.reason}"
            diagnostic = Diagnostic(message, each.span, code="kept-as-text")
            if not ran_before(str(diagnostic)):
                warnings.warn(ScriptWarning(diagnostic), stacklevel=2)
