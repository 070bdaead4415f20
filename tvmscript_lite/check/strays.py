"""The slips that put a kernel's code outside any script, where no other rule would see it."""

import re
from collections.abc import Iterator
from itertools import pairwise

from tvmscript_lite.diagnostics import Diagnostic, closest, did_you_mean
from tvmscript_lite.frontend.scripts import ScriptFile
from tvmscript_lite.source import Span
from tvmscript_lite.syntax.outline import Line

_DECORATORS = ("prim_func", "jit", "macro", "inline", "meta_class")
_MODULE_OPTIONS = ("check_well_formed", "s_tir")


def strays(file: ScriptFile) -> Iterator[Diagnostic]:
    for line in file.outline.decorated:
        for decorator in line.decorators:
            span = Span(file.source, decorator.start, decorator.end)
            yield from _bad_decorator(file, line, decorator.code[1:].strip(), span)
    functions = {x.line for each in file.definitions for x in (each, *each.members)}
    for parent in {next(iter(line.ancestors()), file.outline.root) for line in functions}:
        for before, line in pairwise(parent.body):
            loop = before in functions and re.match(r"for\b.*?\bin\s+([\w.]+)\(", line.code)
            if loop and file.resolve(loop[1], line).startswith("T."):
                span = Span(file.source, line.start, line.end)
                yield Diagnostic("this loop is in no function", span, "indent it", "placement")


def _bad_decorator(file: ScriptFile, line: Line, code: str, span: Span) -> Iterator[Diagnostic]:
    dotted, _, arguments = code.partition("(")
    path, (head, _, rest) = file.resolve(dotted, line), dotted.partition(".")
    if path == "I.ir_module":
        for key in re.findall(r"(\w+)\s*=(?!=)", arguments):
            if key not in _MODULE_OPTIONS:
                hint = did_you_mean(key, _MODULE_OPTIONS)
                yield Diagnostic(f"`{dotted}` has no argument `{key}`", span, hint, "arguments")
    elif path.startswith("T.") and path[2:] not in _DECORATORS:
        hint = did_you_mean(path[2:], _DECORATORS) or "a kernel is a `@T.prim_func`"
        yield Diagnostic(f"`{dotted}` is not a decorator", span, hint, "name")
    elif path.startswith(("I.", "tvm.")) and closest(path.rpartition(".")[2], ["ir_module"], 0.85):
        yield Diagnostic(f"TVM has no `{dotted}`", span, "write `@I.ir_module`", "name")
    elif not path and rest in ("prim_func", "ir_module") and _is_unbound(file, head):
        yield Diagnostic(f"unknown name `{head}`", span, "check the spelling", "name")


def _is_unbound(file: ScriptFile, name: str) -> bool:
    """Whether a file that has its own imports never mentions a name but to take an attribute."""
    code = file.outline.code
    has_imports = re.search(r"(?m)^from tvm(script_lite)?\b", code) and not re.search(
        r"import\s*\*", code
    )
    binds = rf"import.*\b{name}\b|(?<![\w.]){name}\b(?!\.)"
    return bool(has_imports) and name.isidentifier() and not re.search(binds, code)
