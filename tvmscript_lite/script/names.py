"""The names that a decorated definition takes from the running program."""

import builtins
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from inspect import CO_OPTIMIZED
from types import CellType, CodeType, FrameType, FunctionType
from typing import Any, cast

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import error
from tvmscript_lite.frontend.core.bindings import Bindings, owners
from tvmscript_lite.frontend.core.scope import MISSING, Missing
from tvmscript_lite.frontend.core.values import ScriptValue
from tvmscript_lite.ir.node import set_field_in_place
from tvmscript_lite.script.bridge import to_script
from tvmscript_lite.syntax.outline import Line


class ClassMember:
    """What a decorator leaves in a module's class. As in Python, its name hides no other."""


class LiveNames:
    """Implements `Namespace`, by Python's rules of scope.

    A closure has only the names that the body uses. Those of the annotations are in the frames of
    the functions around the definition, which `frame` or its callers are still running.
    """

    def __init__(
        self, flow: Bindings, line: Line, owner: FunctionType | None, frame: FrameType
    ) -> None:
        self._flow, self._line = flow, line
        code = owner.__code__ if owner else None
        self._cells = (
            dict(zip(code.co_freevars, owner.__closure__ or (), strict=True))
            if owner and code
            else {}
        )
        self._globals: Mapping[str, Any] = owner.__globals__ if owner else frame.f_globals
        self._class: dict[str, Any] = {}
        self._locals: ChainMap[str, Any] = ChainMap()
        for each in _enclosing(code, frame):
            if each.f_locals is each.f_globals:
                continue
            if each.f_code.co_flags & CO_OPTIMIZED or each.f_code.co_name == "<module>":
                self._locals.maps.append(dict(each.f_locals))
            elif not self._class:
                self._class = each.f_locals

    def freeze(self) -> None:
        """Keep the values of this moment, for a definition that is read later.

        A name that has none yet, such as a macro's own, still gets the one that it is given.
        """
        self._globals = ChainMap(dict(self._globals), cast(dict[str, Any], self._globals))
        for name, cell in self._cells.items():
            with suppress(ValueError):
                self._cells[name] = CellType(cell.cell_contents)

    def find(self, name: str) -> Any:
        """The program's own value, or `MISSING`."""
        if name in self._class and not isinstance(self._class[name], _MEMBERS):
            return self._class[name]
        if name in self._cells:
            with suppress(ValueError):  # It has no value yet.
                return self._cells[name].cell_contents
            return MISSING
        if name in self._locals:
            return self._locals[name]
        for owner, _ in owners(self._line):
            kind, function = owner.defines() or ("", "")
            if (
                kind == "def"
                and self._flow.of(owner, name)
                and not self._flow.is_shared(owner, name)
            ):
                hint = "Python keeps it only if the body of the inner function uses it"
                raise error(f"`{name}` of `{function}` has no value here", hint=hint, code="name")
        # In a kernel, `print` is a statement of its own.
        return self._globals.get(
            name, MISSING if name == "print" else vars(builtins).get(name, MISSING)
        )

    def lookup(self, name: str) -> ScriptValue | Missing:
        found: object = self.find(name)
        if found is MISSING:
            return MISSING
        value: ScriptValue = to_script(found)
        if isinstance(value, ir.Symbol) and not value.name:
            set_field_in_place(value, "name", name)
        return value

    def definition(self, name: str) -> None:
        return None

    def visible(self) -> Iterable[str]:
        return [*self._class, *self._cells, *self._locals, *self._globals]


_MEMBERS = (ClassMember, FunctionType, ir.Definition)


def _enclosing(code: CodeType | None, frame: FrameType | None) -> Iterator[FrameType]:
    """The running frames whose text is around `code`, or else `frame` and those around that."""
    while frame:
        if code is None or _holds(frame.f_code, code):
            yield frame
            code = frame.f_code
        frame = frame.f_back


def _holds(outer: CodeType, inner: CodeType) -> bool:
    if outer.co_filename != inner.co_filename:
        return False
    parts = [each for each in outer.co_consts if type(each) is CodeType]
    return any(each is inner for each in parts) or any(_holds(each, inner) for each in parts)
