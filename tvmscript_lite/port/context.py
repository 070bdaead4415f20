"""What the rules of a port share: the file, the target, and the places and edits found so far."""

import ast
import os
import re
from bisect import bisect_right
from collections.abc import Collection
from typing import NamedTuple

from tvmscript_lite.dialects import Dialect
from tvmscript_lite.dialects.detect import generation
from tvmscript_lite.frontend.scripts import ScriptFile
from tvmscript_lite.port.program import Program
from tvmscript_lite.port.resolver import Resolver
from tvmscript_lite.port.successors import Successors, likely_releases
from tvmscript_lite.source import Edit, Span

_IGNORED = re.compile(r"#\s*tvms:\s*ignore(?!\[)|#\s*tvms:\s*ignore\[[^\]]*\bstale\b")
_MISSING_NAME = re.compile("ImportError|ModuleNotFoundError|AttributeError")


class Stale(NamedTuple):
    """A use of a `name` that the target lacks. If it `is_fixed`, the port's edits settle it."""

    span: Span
    name: str
    advice: str
    is_fixed: bool = False


class Request(NamedTuple):
    """`original` is the file before its scripts were migrated, which shows its version better.

    `exported` are the names that other files import from it, which must therefore stay.
    """

    target: Dialect
    original: ScriptFile
    drop_size_hints: bool = False
    exported: Collection[str] = ()


class Context:
    def __init__(self, file: ScriptFile, request: Request) -> None:
        self.file = file
        self.target, original, self.drop_size_hints, self.exported = request
        self.original, self.old = original, original.dialects[0]
        self.program = Program(file.outline)
        self.resolver = Resolver(self.program)
        self.successors = Successors(self.target.minor, self._sources)
        self.span = self.program.span
        self.places: list[Stale] = []
        self.edits: list[Edit] = []
        parts = [each for d in file.definitions for each in d.members or [d]]
        self._script_edges = [x for each in parts if each.kind != "module" for x in each.span[1:]]
        self._guards = [self.span(node) for node in self._version_guards()]

    def _sources(self) -> frozenset[int]:
        if self.original.is_stated:
            return frozenset([self.old.minor])
        is_same = self.original is self.file
        resolver = self.resolver if is_same else Resolver(Program(self.original.outline))
        paths = map(resolver.path, resolver.program.all(ast.Attribute))
        has_kernels = "prim_func" in self.original.outline.code
        versions = generation(self.original.dialects) if has_kernels else ()
        names = [*filter(None, paths), *resolver.imports.values()]
        return likely_releases(names, {each.minor for each in versions})

    def is_exported(self, name: str) -> bool:
        """Whether other files are known to take a global name from this one, or invited to."""
        program = self.program
        listed = [program.parent[each] for each in program.globals.bindings.get("__all__", ())]
        is_listed = any(getattr(n, "value", None) == name for s in listed for n in ast.walk(s))
        is_package = os.path.basename(program.source.name) == "__init__.py"
        return is_package or is_listed or name in self.exported or "*" in self.exported

    def is_in_script(self, node: ast.AST) -> bool:
        return bisect_right(self._script_edges, self.span(node).start) % 2 == 1

    def _version_guards(self) -> list[ast.AST]:
        """The statements that already choose among versions of TVM, and so are left alone."""
        found: list[ast.AST] = [
            node
            for node in self.program.all(ast.Try)
            for handler in node.handlers
            if handler.type and _MISSING_NAME.search(ast.unparse(handler.type))
            if any(
                each in self.resolver.imports or self.resolver.named(each)
                for each in ast.walk(handler)
            )
        ]
        for node in self.program.all(ast.If) + self.program.all(ast.IfExp):
            for each in ast.walk(node.test):
                match each:
                    case ast.Call(ast.Name("hasattr"), [module, _]) | ast.Attribute(
                        module, "__version__"
                    ):
                        found += [node] * bool(self.resolver.named(module))
        return found

    def is_exempt(self, span: Span) -> bool:
        """Whether a place is under a test of TVM's version, or a comment asks to ignore it."""
        line = Span(span.source, *span.source.line_around(span.start)).text
        is_guarded = any(each.start <= span.start < each.end for each in self._guards)
        return is_guarded or bool(_IGNORED.search(line))

    def report(self, span: Span, name: str, advice: str, is_fixed: bool = False) -> None:
        if not self.is_exempt(span):
            self.places.append(Stale(span, name, advice, is_fixed))

    def replace(self, span: Span, old: str, new: str, name: str = "") -> None:
        """Edit a place that holds `old`. In an f-string, Python 3.11 may be wrong about where."""
        is_there = "".join(span.text.split()) == "".join(old.split())
        self.report(span, name or old, f"write `{new}`", is_there)
        if is_there and not self.is_exempt(span):
            self.edits.append(Edit(span.start, span.end, new))

    def remove(self, span: Span) -> None:
        self.edits.append(Edit(span.start, span.end, ""))
