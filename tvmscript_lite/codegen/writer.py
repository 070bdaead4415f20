"""The lines of one C function, and the ways out of it when something fails."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from tvmscript_lite.codegen.helpers import Helpers
from tvmscript_lite.codegen.names import CNames, string_literal
from tvmscript_lite.source import Span

_INDENT = "    "
_DEEPEST_INDENT = 24
_LONGEST_MESSAGE = 400


def words_of(line: str) -> list[str]:
    """The identifiers in a line of C, and not those in its strings, which hold no quotes."""
    return re.findall(r"\w+", re.sub(r'"[^"]*"', "", line))


class Fault(NamedTuple):
    """Something that can go wrong in a run. `error` is the name of a Python exception."""

    error: str
    message: str
    span: Span | None
    is_access: bool = False  # The message names a dimension, and the run tells the index.


@dataclass(eq=False)
class CScope:
    """A C block, with the heap memory to free on leaving it."""

    kind: Literal["block", "loop", "parallel"] = "block"
    heap: list[str] = field(default_factory=list)
    exit_label: str = ""  # Where an iteration of a parallel loop goes when it fails.


class Writer:
    def __init__(
        self, helpers: Helpers, names: CNames, faults: dict[bytes, Fault], positions: bool
    ) -> None:
        self.helpers, self.names = helpers, names
        self.lines: list[str] = []
        self.scopes: list[CScope] = []
        self.exits = 0  # How many failures and jumps have been written.
        self._faults, self._positions = faults, positions
        self._labels = 0

    def line(self, text: str) -> None:
        self.lines.append(_INDENT * min(len(self.scopes), _DEEPEST_INDENT) + text)

    @contextmanager
    def capture(self, scope: CScope | None = None) -> Iterator[list[str]]:
        """Gives the lines of a block, one level in, to be placed once it is known what they are."""
        outer, self.lines = self.lines, []
        self.scopes.append(scope := scope or CScope())
        with self.names.scope():
            yield self.lines
        for pointer in scope.heap[::-1]:
            self.line(f"{self.helpers.use('free')}({pointer});")
        if scope.exit_label:
            self.line(f"{scope.exit_label}:;")
        self.scopes.pop()
        self.lines = outer

    def block(self, header: str, lines: list[str], footer: str = "}") -> None:
        self.line(f"{header} {{" if header else "{")
        self.lines += lines
        if footer:
            self.line(footer)

    def mark_unused(self, declared: list[tuple[int, str]]) -> None:
        """Keep compilers quiet about the variables, declared in these lines, that nothing uses."""
        used: set[str] = set()
        end = len(self.lines)
        for position, name in declared[::-1]:
            used.update(*map(words_of, self.lines[position + 1 : end]))
            end = position + 1
            if name not in used:
                self.lines[position] += f" (void){name};"

    @property
    def in_parallel(self) -> bool:
        return any(scope.kind == "parallel" for scope in self.scopes)

    def frees(self, *kinds: str) -> list[str]:
        """What to do before leaving the innermost block of some kinds, or else the function."""
        steps = []
        for scope in self.scopes[::-1]:
            steps += [f"{self.helpers.use('free')}({pointer});" for pointer in scope.heap[::-1]]
            if scope.kind in kinds:
                break
        self.exits += 1
        return steps

    def leave_if(self, condition: str) -> None:
        """Fail if a condition holds. It must have filled in the fault by then."""
        steps = [*self.frees("parallel"), "return 1;"]
        for scope in self.scopes:
            if scope.kind == "parallel":
                if not scope.exit_label:
                    self._labels += 1
                    scope.exit_label = f"next_{self._labels}"
                steps[-1:] = ["failed = true;", f"goto {scope.exit_label};"]
        action = steps[0] if len(steps) == 1 else f"{{ {' '.join(steps)} }}"
        self.line(f"if ({condition}) {action}")

    def fail_if(self, condition: str, fault: Fault) -> None:
        self.leave_if(self.failure(condition, fault))

    def failure(self, condition: str, fault: Fault) -> str:
        """A condition that fills in the fault. It must bind at least as tightly as `&&`."""
        return f"{condition} && {self.helpers.use('fail')}(fault, {self.text(fault)}, 0, 0)"

    def text(self, fault: Fault) -> str:
        """The string by which a fault is known, as a C literal."""
        span = fault.span if self._positions else None
        where = f"{span.line}:{span.column}: " if span else f"[{len(self._faults) + 1}] "
        text = (where + fault.message[:_LONGEST_MESSAGE]).replace("\0", " ")
        self._faults[text.encode(errors="replace")] = fault
        return string_literal(text)
