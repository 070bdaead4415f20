"""Work that is put off until its result is needed."""

import sys
from collections.abc import Callable
from typing import Any, Generic, TypeVar

_T = TypeVar("_T")


class lazy_property(Generic[_T]):
    """Like `functools.cached_property`, whose lock in Python 3.11 can deadlock a forked child."""

    def __init__(self, compute: Callable[[Any], _T]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> _T:
        if instance is None:
            return self  # type: ignore[return-value]
        value = vars(instance)[self._compute.__name__] = self._compute(instance)
        return value


def defer_package(name: str) -> None:
    """Let a package's modules be imported without its `__init__`, until a name of that is used."""
    from importlib.machinery import PathFinder

    spec = None if name in sys.modules else PathFinder.find_spec(name)
    if spec is None or (loader := spec.loader) is None:
        return

    def complete(attribute: str) -> object:
        del package.__getattr__
        loader.exec_module(package)
        return getattr(package, attribute)

    sys.modules[name] = package = type(sys)(name)
    vars(package).update(
        __spec__=spec,
        __file__=spec.origin,
        __package__=name,
        __path__=spec.submodule_search_locations,
        __getattr__=complete,
    )
