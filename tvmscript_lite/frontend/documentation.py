"""What each name after `T.`, `R.` and `I.` does: the text for hover, stubs and `help`."""

import inspect
import os
import re
from collections.abc import Callable
from functools import cache
from typing import Literal, NamedTuple

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import ScriptError
from tvmscript_lite.dialects import NEWEST, tables
from tvmscript_lite.dialects.names import releases_by_name
from tvmscript_lite.frontend.relax.library import FUNCTIONS
from tvmscript_lite.frontend.tir.library import scalars
from tvmscript_lite.frontend.tir.library.registry import LIBRARY
from tvmscript_lite.ir.intrinsics import INTRINSICS, Intrinsic
from tvmscript_lite.relax.table import OPERATORS, REQUIRED, SYNONYMS, Operator

Namespace = Literal["T", "R", "I"]

_ENTRY = re.compile(r"([\w.# ]+)(?:\((.*?)\))?: (.*)")
_BUFFER = (
    'dtype="float32", data=None, strides=None, elem_offset=None, scope="global", align=0, '
    "offset_factor=0"
)


class Entry(NamedTuple):
    """`parameters` are written as in a `def`. They are None for a name that is not called."""

    parameters: str | None
    text: str


def describe(namespace: Namespace, name: str) -> str | None:
    """A name such as `axis.remap` in Markdown: its signature, then what it does."""
    if (found := entry(namespace, name)) is None:
        return None
    brackets = "" if found.parameters is None else f"({found.parameters})"
    return f"```python\n{namespace}.{name}{brackets}\n```\n{found.text}"


def entry(namespace: Namespace, name: str) -> Entry | None:
    """What is known of a name, in any version's spelling."""
    key = {"T": NEWEST.meaning(name), "R": SYNONYMS.get(name, name), "I": name}[namespace]
    if found := entries(namespace).get(key):
        return found._replace(parameters=found.parameters or _parameters(namespace, key))
    if namespace == "T" and _is_dtype(key):
        text = f"The type `{key}`. As a call, `expr` converted to it, or else a new variable."
        return Entry(_of_function(scalars.construct), text)
    return None


def spellings(namespace: Namespace) -> list[str]:
    """Every name that has an entry, as some version spells it."""
    renamed = [name for row in tables.SPELLINGS.values() for name in row.values() if name]
    of_tir = [*releases_by_name(), *tables.SYNONYMS, *renamed]
    others = {"T": of_tir, "R": [*SYNONYMS], "I": []}[namespace]
    return sorted({name for name in (*entries(namespace), *others) if entry(namespace, name)})


@cache
def entries(namespace: Namespace) -> dict[str, Entry]:
    """The table of `documentation.txt`, with only the parameters that it states."""
    with open(
        os.path.join(os.path.dirname(__file__), "documentation.txt"), encoding="utf-8"
    ) as file:
        section = file.read().partition(f"\n[{namespace}]\n")[2].partition("\n[")[0]
    table = {}
    for names, parameters, text in _ENTRY.findall(re.sub(r"\n +", " ", section)):
        for name in names.split():
            for count in "123" if "#" in name else "1":
                stated = parameters.replace("BUFFER", _BUFFER) or None
                table[name.replace("#", count)] = Entry(stated, text.replace("#", count))
    return table


def _is_dtype(name: str) -> bool:
    try:
        return name not in ("", "int", "uint", "float") and ir.dtype(name) is not ir.UNKNOWN
    except ScriptError:
        return False


def _parameters(namespace: Namespace, key: str) -> str | None:
    if function := LIBRARY.get(key) if namespace == "T" else FUNCTIONS.get(f"{namespace}.{key}"):
        return _of_function(function)
    if namespace == "T":
        return _of_intrinsic(INTRINSICS[key]) if key in INTRINSICS else None
    return _of_operator(OPERATORS[key])


def _of_function(function: Callable[..., object]) -> str:
    """Its positional-only parameters are the reader's."""
    given = inspect.signature(function).parameters.values()
    own = [x.replace(annotation=x.empty) for x in given if x.kind is not x.POSITIONAL_ONLY]
    return str(inspect.Signature(own))[1:-1].replace("'", '"')


def _of_intrinsic(row: Intrinsic) -> str:
    words = ["*args" if word == "*" else word for word in row.parameters.split()]
    return ", ".join(
        ["dtype"] * (row.result == "first") + words + ["dtype"] * (row.result == "last")
    )


def _of_operator(operator: Operator) -> str:
    words: list[str] = []
    for each in operator.parameters.values():
        if not (each.is_positional or each.stars or any(word[0] == "*" for word in words)):
            words.append("*")
        default = "" if each.default is REQUIRED else f"={each.default!r}".replace("'", '"')
        if not each.is_removed:
            words.append(each.stars + each.name + default)
    return ", ".join(words)
