"""What is in the modules `tir`, `tirx`, `relax` and `ir`: decorators, and the reader's names."""

from collections.abc import Callable
from typing import Literal

from tvmscript_lite.diagnostics import ScriptError
from tvmscript_lite.dialects import NEWEST
from tvmscript_lite.frontend.core.imports import member
from tvmscript_lite.frontend.tir.library import function_for
from tvmscript_lite.script import decorators
from tvmscript_lite.script.bridge import Handle, names_after
from tvmscript_lite.script.places import calling_span


class UnknownNameError(ScriptError, AttributeError):
    """A misspelling of a name after `T.`."""


def module_hooks(
    namespace: Literal["T", "R", "I"], module: str
) -> tuple[Callable[[str], object], Callable[[], list[str]]]:
    """A module's `__getattr__` and `__dir__`."""

    def attribute(name: str) -> object:
        if name == "__all__":
            return names_after(namespace)
        if name.startswith("_"):
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        if decorator := decorators.named(f"{namespace}.{name}", module):
            return decorator
        if namespace == "T" and not NEWEST.has_name(name):
            try:
                function_for(name, NEWEST)
            except ScriptError as failure:
                raise UnknownNameError(*failure.at(calling_span()).diagnostics) from None
        return Handle(member(f"{namespace}.{name}"))

    return attribute, lambda: names_after(namespace)
