"""Removes the host's `TypeVar`s, whose names a version without them cannot declare as sizes."""

import re
from collections.abc import Iterator

from tvmscript_lite.frontend.scripts import ScriptFile
from tvmscript_lite.source import Edit

_DECLARATION = re.compile(r'(?m)^(\w+) *= *(?:\w+\.)?TypeVar\("[^"]*"\)$\n')
_IMPORT = re.compile(r"(?m)^from typing import TypeVar$\n")


def type_variable_edits(file: ScriptFile, new_text: str) -> Iterator[Edit]:
    """Only those go that the definitions now declare themselves, and that nothing else uses."""
    code, host = file.outline.code, file.outline.code
    for each in reversed(file.definitions):
        host = host[: each.span.start] + host[each.span.end :]
    declarations = [*_DECLARATION.finditer(code)]
    unused = [
        each
        for each in declarations
        if len(re.findall(rf"(?<![\w.]){each[1]}\b", host)) == 1
        and re.search(rf'\b{each[1]} = [\w.]+\(\)|"{each[1]}"', new_text)
    ]
    if unused and host.count("TypeVar") == len(unused) + 1:
        unused += _IMPORT.finditer(code)
    return (Edit(*each.span(), "") for each in unused)
