"""What can follow a dot: the names that the file's TVM version has, or a module's functions."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple, cast

from tvmscript_lite.dialects import Dialect
from tvmscript_lite.frontend.documentation import Namespace, describe, entries
from tvmscript_lite.frontend.relax.spellings import has_name
from tvmscript_lite.frontend.scripts import ScriptFile
from tvmscript_lite.relax.table import OPERATORS
from tvmscript_lite.server.unread import is_module_name

_NAMESPACES = ("T", "R", "I")


class Completion(NamedTuple):
    name: str
    documentation: str = ""
    is_namespace: bool = False


def completions(file: ScriptFile, offset: int) -> list[Completion]:
    definition = next((x for x in file.definitions if x.span.start <= offset <= x.span.end), None)
    typed = file.outline.code[file.source.line_around(offset)[0] : offset]
    owner = re.split(r"[^\w.]", typed)[-1].rpartition(".")[0]
    # Until its decorator is complete, a function is no script.
    decorated = [
        line
        for line in file.outline.decorated
        if any(each.start < offset <= each.end for each in line.decorators)
    ]
    if not owner or not (definition or decorated):
        return []
    if definition and is_module_name(file, definition, owner, offset):
        return [Completion(name) for name in definition.member_names]
    path = file.resolve(owner, definition.line if definition else decorated[0])
    if (namespace := path.partition(".")[0]) not in _NAMESPACES:
        return []
    version = (file.dialects_of(definition) if definition else file.dialects)[0]
    paths = _paths(cast(Namespace, namespace), path, version)
    rests = [each[len(path) + 1 :].partition(".") for each in paths if each.startswith(f"{path}.")]
    namespaces = {name for name, dot, _ in rests if dot}
    names = sorted({name for name, _, _ in rests if name.isidentifier()})
    return [Completion(x, documentation(f"{path}.{x}"), x in namespaces) for x in names]


def _paths(namespace: Namespace, owner: str, version: Dialect) -> Iterable[str]:
    documented = [f"{namespace}.{name}" for name in entries(namespace)]
    if namespace != "T":
        operators = [f"R.{name}" for name in OPERATORS]
        return [each for each in (*documented, *operators) if has_name(version, each)]
    listed = [f"T.{name}" for name in version.names()]
    if any(each.startswith(f"{owner}.") for each in listed):
        return listed
    return [each for each in documented if version.has_name(each[2:])]


@lru_cache(maxsize=4096)
def documentation(path: str) -> str:
    """What a name such as `T.axis.remap` does, if we know."""
    namespace, _, name = path.partition(".")
    is_ours = namespace in _NAMESPACES and name
    return (describe(cast(Namespace, namespace), name) or "") if is_ours else ""
