"""The base of every IR node, and the marks from which all traversals derive.

Each field of a node is declared with one of five marks:

- `child()`: nodes, tuples of them, or attribute values. Walked, rewritten and compared.
- `binder()`: a child that defines the symbols it holds.
- `derived()`: a child that follows from the others, so that equality passes over it.
- `data()`: a plain value, compared with `==`.
- `ignored()`: names and positions, which equality passes over.

A new field goes last and has a default, so that stored JSON and pickles still open.
"""

from collections.abc import Callable, Iterable
from dataclasses import MISSING, FrozenInstanceError, field, fields
from operator import attrgetter
from typing import Any, ClassVar, NamedTuple, Self, TypeVar, dataclass_transform

from tvmscript_lite.records import record
from tvmscript_lite.source import Span

_T = TypeVar("_T")
_N = TypeVar("_N", bound="Node")


def child(*, default: Any = MISSING) -> Any:
    return field(default=default, metadata={"mark": "child"})


def binder(*, default: Any = MISSING) -> Any:
    return field(default=default, metadata={"mark": "binder"})


def derived(*, default: Any = MISSING) -> Any:
    return field(default=default, metadata={"mark": "derived"})


def data(*, default: Any = MISSING) -> Any:
    return field(default=default, metadata={"mark": "data"})


def ignored(*, default: Any = MISSING) -> Any:
    return field(default=default, metadata={"mark": "ignored"})


class Marks(NamedTuple):
    """A node class's field names by mark. `children` has the `compared` and the derived ones."""

    all: tuple[str, ...]
    children: tuple[str, ...]
    binders: tuple[str, ...]
    data: tuple[str, ...]
    get_children: Callable[[Any], tuple[Any, ...]]
    compared: tuple[str, ...]


def getter(names: tuple[str, ...]) -> Callable[[Any], tuple[Any, ...]]:
    """Like `attrgetter`, but it gives a tuple for any number of names."""
    if len(names) > 1:
        return attrgetter(*names)
    if names:
        get = attrgetter(names[0])
        return lambda node: (get(node),)
    return lambda node: ()


@dataclass_transform(eq_default=False, frozen_default=True, field_specifiers=(field,))
def _immutable(cls: type[_T]) -> type[_T]:
    def refuse(self: object, name: str, *value: object) -> None:
        raise FrozenInstanceError(f"cannot change the field {name!r}")

    cls.__setattr__ = cls.__delattr__ = refuse  # type: ignore[method-assign]
    return record(cls)


@_immutable
class Node:
    """An immutable part of a script. `==` is identity; `structural_equal` compares contents."""

    marks: ClassVar[Marks]
    is_relax: ClassVar[bool] = False  # It tells the parts of Relax without importing them.

    span: Span | None = field(default=None, kw_only=True, metadata={"mark": "ignored"})

    def replace(self, **changes: Any) -> Self:
        """A copy with some fields changed."""
        return type(self)(**{name: getattr(self, name) for name in self.marks.all} | changes)

    def __getstate__(self) -> list[object]:
        return [getattr(self, name) for name in self.marks.all]

    def __setstate__(self, state: list[object]) -> None:
        complete = from_fields(type(self), state)
        for name in self.marks.all:
            set_field_in_place(self, name, getattr(complete, name))

    def __repr__(self) -> str:
        from tvmscript_lite.printer.display import representation

        return representation(self)

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        from tvmscript_lite.printer.display import notebook_forms

        return notebook_forms(self)


@dataclass_transform(
    eq_default=False, frozen_default=True, field_specifiers=(child, binder, derived, data, ignored)
)
def node(cls: type[_N]) -> type[_N]:
    """Make a node class. Each of its fields must have a mark."""
    cls = record(cls)
    mark_of = {each.name: each.metadata["mark"] for each in fields(cls)}

    def marked(*marks: str) -> tuple[str, ...]:
        return tuple(name for name, mark in mark_of.items() if mark in marks)

    children, compared = marked("child", "binder", "derived"), marked("child", "binder")
    cls.marks = Marks(
        tuple(mark_of), children, marked("binder"), marked("data"), getter(children), compared
    )
    return cls


# Sets a field, such as the span, of a frozen node that is still being built.
set_field_in_place: Callable[[Node, str, object], None] = object.__setattr__


def from_fields(cls: type[_N], values: Iterable[Any]) -> _N:
    """A node from stored field values. Fields that were added since then take their defaults."""
    return cls(**dict(zip(cls.marks.all, values, strict=False)))
