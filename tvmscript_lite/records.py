"""Data classes that cost little until they are used.

`dataclass` compiles methods for each class as it is declared. With a hundred kinds of node, that
would be the largest part of starting the command, though a script has few of them.
"""

from collections.abc import Callable, Mapping
from dataclasses import MISSING, dataclass, field, fields
from typing import Any, TypeVar, dataclass_transform

_T = TypeVar("_T")


@dataclass_transform(eq_default=False, field_specifiers=(field,))
def record(cls: type[_T]) -> type[_T]:
    """A slotted data class whose `==` is identity. With a `__setattr__`, it can be immutable."""
    cls.__doc__ = cls.__doc__ or cls.__name__  # Or `dataclass` makes one up, slowly.
    cls = dataclass(init=False, repr=False, eq=False, slots=True)(cls)
    cls.__init__ = _InitOnFirstUse(cls)  # type: ignore
    return cls


def compiled(header: str, body: list[str], names: Mapping[str, object]) -> Callable[..., Any]:
    """A function that is written out for the fields of one class. `names` are its globals."""
    made: dict[str, Callable[..., Any]] = {}
    exec("\n    ".join([f"def {header}:", *body]), {**names}, made)
    return made.popitem()[1]


class _InitOnFirstUse:
    def __init__(self, cls: type) -> None:
        self._cls = cls

    def __get__(self, instance: object, owner: type) -> Any:
        self._cls.__init__ = init = _init_of(self._cls)  # type: ignore[misc]
        return init.__get__(instance, owner)


def _init_of(cls: Any) -> Callable[..., None]:
    names: dict[str, object] = {"MISSING": MISSING, "__name__": cls.__module__}
    positional, keywords, body = ["self"], list[str](), []
    for each in fields(cls):
        name = parameter = value = each.name
        if each.default is not MISSING:
            names[f"default_{name}"], parameter = each.default, f"{name}=default_{name}"
        elif each.default_factory is not MISSING:
            names[f"new_{name}"], parameter = each.default_factory, f"{name}=MISSING"
            value = f"new_{name}() if {name} is MISSING else {name}"
        (keywords if each.kw_only else positional).append(parameter)
        if cls.__setattr__ is object.__setattr__:
            body.append(f"self.{name} = {value}")
        else:
            names[f"set_{name}"] = getattr(cls, name).__set__
            body.append(f"set_{name}(self, {value})")
    parameters = ", ".join([*positional, "*", *keywords] if keywords else positional)
    init = compiled(f"__init__({parameters})", body or ["pass"], names)
    init.__qualname__ = f"{cls.__qualname__}.__init__"
    init.__annotations__ = {each.name: each.type for each in fields(cls)} | {"return": None}
    return init
