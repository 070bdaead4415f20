"""Changes the items of an import statement, and keeps its layout and its comments."""

import ast
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from tvmscript_lite.port.program import Program
from tvmscript_lite.source import Edit

# How an item that is taken out, marked by a null character, takes its comma with it.
_REMOVALS = (
    r"(?m)^[ \t]*\0[ \t]*,?[ \t]*\n",
    r"[ \t]*\0[ \t]*,(?=[ \t]*[\n#])",
    r"\0[ \t]*,[ \t]*",
    r",[\s\\]*\0|\0",
)


class Item(NamedTuple):
    """One import of `path` as `name`. A plain one, `import a.b`, binds only its first word."""

    path: str
    name: str
    is_from: bool
    is_plain: bool = False

    @property
    def meaning(self) -> str:
        return self.name if self.is_plain else self.path

    @property
    def opening(self) -> str:
        module = self.path if self.name == "*" else self.path.rpartition(".")[0]
        return f"from {module} import" if self.is_from else "import"

    @property
    def text(self) -> str:
        written = self.path.rpartition(".")[2] if self.is_from else self.path
        if self.name == "*":
            return "*"
        return written if self.is_plain or written == self.name else f"{written} as {self.name}"


def statement_edits(
    program: Program, stmt: ast.Import | ast.ImportFrom, changes: Mapping[ast.alias, list[Item]]
) -> Iterator[Edit]:
    """Put some items in place of others. Those of another module get statements of their own."""
    source, start, end = program.span(stmt)
    opening = old_opening = (
        f"from {stmt.module} import" if type(stmt) is ast.ImportFrom else "import"
    )
    items = [item for alias in stmt.names for item in changes.get(alias, ())]
    openings = [each.opening for each in items if each.is_from == (opening != "import")]
    if len(changes) == len(stmt.names) and opening not in openings:
        opening = openings[-1] if openings else ""
    # Only `from` takes more items than it had, and not beside a star.
    is_list = opening != "import" and all(each.name != "*" for each in items)
    offered = items if is_list else [item for each in changes.values() for item in each[-1:]]
    staying = [each for each in offered if each.opening == opening]
    lines = _statements([each for each in items if each not in staying])

    text = source.text[start:end]
    line_start, line_end = source.line_around(start)[0], source.line_around(end)[1]
    margin, after = source.text[line_start:start], source.text[end:line_end]
    is_alone = not margin.strip() and not after.lstrip().startswith(";")
    separator = f"\n{source.margin_at(start)}" if is_alone else "; "
    if not opening:
        comments = re.findall("#.*", text) if is_alone else []
        is_only = not lines and not (is_alone and _has_other_statements(program, stmt))
        text = separator.join([*comments, *lines, *["pass"] * is_only])
        if text or after.strip():
            yield Edit(start, end + (0 if text else len(after) - len(after.lstrip())), text)
        else:
            yield Edit(line_start, min(line_end + 1, len(source.text)), "")
        return
    for alias in reversed([each for each in stmt.names if each in changes]):
        _, first, last = program.span(alias)
        new = ", ".join(each.text for each in changes[alias] if each in staying) or "\0"
        text = text[: first - start] + new + text[last - start :]
    for pattern in _REMOVALS:
        text = re.sub(pattern, "", text)
    if opening != old_opening:
        text = re.sub(r"\Afrom[\s\\]+[\w.]+", opening.removesuffix(" import"), text)
    yield Edit(start, end, text)
    if lines:
        at = line_end if is_alone else end
        yield Edit(at, at, "".join(separator + line for line in lines))


def _statements(items: list[Item]) -> list[str]:
    lists: dict[str, list[str]] = {}
    for item in (each for each in items if each.is_from):
        lists.setdefault(item.opening, []).append(item.text)
    plain = [f"import {each.text}" for each in items if not each.is_from]
    return [*[f"{opening} {', '.join(texts)}" for opening, texts in lists.items()], *plain]


def _has_other_statements(program: Program, stmt: ast.stmt) -> bool:
    """Whether a suite stays valid without an import, even if the others of TVM go as well."""
    around = program.parent[stmt]
    suite = program.suite(stmt)
    is_sure = [
        not isinstance(s, ast.Import | ast.ImportFrom) or "tvm" not in ast.unparse(s) for s in suite
    ]
    return isinstance(around, ast.Module) or any(is_sure) or stmt is not suite[0]
