"""For each class, a function that compares two values. A node's is written from its marks.

It takes the values, the symbols of the first tree with their `partners` in the second, and the
set of those partners. That of `Cast` is:

    def compare(a, b, partners, taken):
        if type(b) is not cls: return False
        if a.dtype is not b.dtype: return False
        x = a.value
        if not COMPARERS[type(x)](x, b.value, partners, taken): return False
        return True
"""

from collections.abc import Callable
from dataclasses import fields
from typing import Any

from tvmscript_lite.ir.dtype import DType
from tvmscript_lite.ir.expr import Symbol
from tvmscript_lite.ir.node import Node
from tvmscript_lite.records import compiled

_Partners = dict[Symbol, Symbol]
_Comparer = Callable[[Any, Any, _Partners, set[Symbol]], bool]


def float_fields(cls: type[Node]) -> tuple[str, ...]:
    """The data that `==` cannot compare: it joins the two zeros, and parts a NaN from itself."""
    return tuple(each.name for each in fields(cls) if each.type is float)


def _same_items(a: tuple[Any, ...], b: Any, partners: _Partners, taken: set[Symbol]) -> bool:
    if type(b) is not tuple or len(a) != len(b):
        return False
    i = 0
    for x in a:  # For a few items, this is quicker than `zip` or `enumerate`.
        if not COMPARERS[type(x)](x, b[i], partners, taken):
            return False
        i += 1  # noqa: SIM113
    return True


def _same_value(a: Any, b: Any, partners: _Partners, taken: set[Symbol]) -> bool:
    return type(a) is type(b) and (a is b or (a.hex() == b.hex() if type(a) is float else a == b))


def _node_comparer(cls: type[Node]) -> _Comparer:
    body = ["if type(b) is not cls: return False"]
    if issubclass(cls, Symbol):
        body.insert(0, "if a in partners: return partners[a] is b")
        body += ["if b in taken: return False", "partners[a] = b", "taken.add(b)"]
    types, floats = {each.name: each.type for each in fields(cls)}, float_fields(cls)
    for name in [each for each in cls.marks.data if each not in floats]:
        differs = "is not" if types[name] is DType else "!="
        body.append(f"if a.{name} {differs} b.{name}: return False")
    for name in cls.marks.compared + floats:
        # Many a field holds None or an empty tuple, for which the call is spared.
        guard = "" if isinstance(types[name], type) else f"(x is not b.{name} or x) and "
        call = f"COMPARERS[type(x)](x, b.{name}, partners, taken)"
        body += [f"x = a.{name}", f"if {guard}not {call}: return False"]
    names = {"cls": cls, "COMPARERS": COMPARERS}
    return compiled("compare(a, b, partners, taken)", [*body, "return True"], names)


class _Comparers(dict[type, _Comparer]):
    def __missing__(self, cls: type) -> _Comparer:
        self[cls] = _node_comparer(cls) if issubclass(cls, Node) else _same_value
        return self[cls]


COMPARERS = _Comparers({tuple: _same_items})
