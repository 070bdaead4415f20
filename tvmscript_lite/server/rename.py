"""Renames a variable, a buffer or a module's function: everywhere, or not at all."""

import keyword
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import Diagnostic, ScriptError, error
from tvmscript_lite.frontend.scripts import ScriptDefinition
from tvmscript_lite.server.names import Names, Reading, may_call
from tvmscript_lite.source import Edit, Span
from tvmscript_lite.syntax import tree
from tvmscript_lite.syntax.host_lines import keyword as clause_keyword
from tvmscript_lite.syntax.names import head, walk_with_fields
from tvmscript_lite.syntax.outline import Line, line_at

# Before a string that only looks like a function's name.
_LABEL = re.compile(r"""(?:block\(\s*|["']global_symbol["']\s*:\s*)$""")
_BOUNDS = re.compile(r"""["']tir_\w*var\w*["']\s*[:,]\s*([{\[][^}\]]*)""")  # Of Relax's sizes.


def rename(names: Names, offset: int, new: str) -> list[Edit]:
    """The edits for the name at an offset. A `ScriptError` says why there can be none."""
    target, home = renamable(names, offset)
    is_name = new.isidentifier() and unicodedata.normalize("NFKC", new) == new
    if not is_name or keyword.iskeyword(new) or new == "__debug__":
        raise error(f"`{new}` is not a valid name")
    if new == target.text:
        return []
    if target == names.name_of(home):
        parts, spans = _function_uses(names, home, new)
        return _verified(names, parts, spans, new, compares_ir=False)
    narrow, wide = _variable_uses(names, home, target, new)
    try:
        return _verified(names, [home], narrow, new)
    except ScriptError:  # Such as a size that is declared in several places.
        return _verified(names, [home], wide, new)


def renamable(names: Names, offset: int) -> tuple[Span, ScriptDefinition]:
    """The definition of the name at an offset, and the function or macro that it is in."""
    if not (found := names.at(offset)):
        raise error("there is no name here that could be read")
    target, word = names.definition(offset), found[0].span.text
    home = target and names.part_at(target.start)
    is_hosts = home and target == names.name_of(home) and home not in _functions(names.owners[home])
    if not target or not home or is_hosts or target.text != word:
        raise error(f"`{word}` is not defined by a script; if it is Python's, rename it as that")
    return target, home


def _functions(module: ScriptDefinition) -> list[ScriptDefinition]:
    return [each for each in module.members if each.kind == "function"]


def _refusal(names: Names, offset: int, reason: str) -> ScriptError:
    return error(f"on line {names.file.source.position(offset)[0]}, {reason}")


def _word(name: str, before: str = r"(?<![\w.])") -> re.Pattern[str]:
    return re.compile(rf"{before}({re.escape(name)})(?!\w)")


def _occurrences(names: Names, part: ScriptDefinition, word: re.Pattern[str]) -> list[int]:
    """Where the code of a part has a word, other than as the keyword of an argument."""
    errors: list[Diagnostic] = []
    node = names.file.parse_leniently(part, errors)
    if errors or not node:
        at = errors[0].span if errors else None
        raise _refusal(names, (at or part.span).start, "there is a syntax error")
    source, code = names.file.source, names.file.outline.code
    found = {match.start(1) for match in word.finditer(code, *part.span[1:])}
    for each in walk_with_fields(source, node):
        if type(each) is tree.Keyword:
            found.discard(each.start)
        elif type(each) is tree.Name and not code.startswith(head(each.text), each.start):
            found |= {match.start(1) for match in word.finditer(source.text, each.start, each.end)}
    return sorted(found)


def _require_read(names: Names, offsets: Iterable[int], read: list[Span], name: str) -> None:
    covered = {offset for span in read for offset in range(span.start, span.end)}
    for offset in sorted({*offsets} - covered):
        reason = f"`{name}` is in code that was not evaluated, so it may or may not be the same"
        raise _refusal(names, offset, reason)


# ---- Variables and buffers


def _variable_uses(
    names: Names, home: ScriptDefinition, target: Span, new: str
) -> tuple[list[Span], list[Span]]:
    """The uses of a variable; and those of all that a function defines under its name."""
    old = target.text
    for offset in _occurrences(names, home, _word(new)):
        raise _refusal(names, offset, f"the name `{new}` is taken")
    for macro in (each for each in names.owners if each.kind == "macro" and each is not home):
        sees_caller = any("hygienic" in each.code for each in macro.line.decorators)
        for word in (old, new) if sees_caller else ():
            if match := _word(word).search(macro.span.source.text, *macro.span[1:]):
                raise _refusal(names, match.start(), f"a macro may take `{word}` from its caller")
    _require_no_keyword(names, home, target)
    _require_no_host_key(names, home, target)
    for match in _BOUNDS.finditer(names.file.source.text, *home.span[1:]):
        if _word(old).search(match[1]):
            raise _refusal(names, match.start(), f"an attribute gives `{old}` by its name")
    own = [x for x in names.references(home) if x.span.text == old and x.definition]
    _require_read(names, _occurrences(names, home, _word(old)), [x.span for x in own], old)

    local = {x.definition for x in own if x.definition and _holds(home.span, x.definition)}
    suite = _suite_of(home.line, target.start)
    same = {each for each in local if _suite_of(home.line, each.start) is suite}
    narrow, wide = ([x.span for x in own if x.definition in each] for each in (same, local))
    return narrow, wide


def _require_no_keyword(names: Names, home: ScriptDefinition, target: Span) -> None:
    """Refuse a parameter that a call may give by its name."""
    line, code = line_at([home.line], target.start), names.file.outline.code
    if not (defined := line.defines()):
        return
    for call in re.finditer(rf"\b{re.escape(defined[1])}\b[\w.]*\s*\(", code):
        statement = line_at(names.file.outline.root.body, call.start())
        given = re.compile(rf"(?<![\w.]){re.escape(target.text)}\s*=(?!=)|\*\*\s*[\w{{]")
        if statement is not line and given.search(code, call.end(), statement.end):
            raise _refusal(names, call.start(), f"a call may give `{target.text}` by its name")


def _require_no_host_key(names: Names, home: ScriptDefinition, target: Span) -> None:
    """Refuse what the host may give by name, as in `build(f)(A=a)` or `f.specialize({"n": 4})`."""
    if home.kind != "function":
        return
    word, file = re.escape(target.text), names.file
    found = [*re.finditer(rf"""(["']){word}\1\s*:""", file.source.text)]
    if line_at([home.line], target.start) is home.line:
        found += re.finditer(rf"[(,]\s*{word}\s*=(?!=)", file.outline.code)
    for match in found:
        if not names.part_at(match.start()):
            raise _refusal(names, match.end(), f"the host may give `{target.text}` by its name")


def _holds(outer: Span, inner: Span) -> bool:
    return outer.source is inner.source and outer.start <= inner.start < outer.end


def _suite_of(function: Line, offset: int) -> Line:
    """The statement to whose end a definition lasts. An `if` may be the host's, which is none."""
    line = line_at([function], offset)
    lines = [line, *line.ancestors()]
    return next(x for x in lines if x is function or clause_keyword(x) in ("for", "with", "def"))


# ---- Functions


def _function_uses(
    names: Names, function: ScriptDefinition, new: str
) -> tuple[list[ScriptDefinition], list[Span]]:
    """The parts that use a function of a module, and all the places where it is named."""
    module, old, target = names.owners[function], function.name, names.name_of(function)
    for line in module.line.body:
        if _word(new).match((line.defines() or ("", line.code))[1]):
            raise _refusal(names, line.start, f"the name `{new}` is taken")
    parts = [x for x in names.owners if x in module.members or x.kind == "macro"]
    parts = [x for x in parts if may_call(x, old)]
    for part in parts:
        word = _word(old, r"(?<!\w)" if part.is_relax else r"\.\s*")
        read = [x.span for x in names.references(part) if type(x.value) is not ir.Opaque]
        _require_read(names, _occurrences(names, part, word), [target, *read], old)
    for offset in _other_mentions(names, module, parts, old):
        raise _refusal(names, offset, f"`{old}` may be named in a way that cannot be followed")
    uses = [x.span for part in parts for x in names.references(part) if x.definition == target]
    return parts, [target, *uses]


def _other_mentions(
    names: Names, module: ScriptDefinition, parts: list[ScriptDefinition], name: str
) -> Iterator[int]:
    """Where the host may take a function from its module, as in `mod["f"]` or `self.f`."""
    file, word = names.file, re.escape(name)
    text, code = file.source.text, file.outline.code
    for match in re.finditer(rf"""(["']){word}\1""", text):
        start = match.start()
        is_comment = "#" in text[len(code[:start].rstrip(" ")) : start] and code[start] == " "
        if not is_comment and not _LABEL.search(text, max(start - 40, 0), start):
            yield start
    for match in re.finditer(rf"\.\s*{word}(?!\w)", code):
        part, line = names.part_at(match.start()), line_at(file.outline.root.body, match.start())
        owner = re.split(r"[^\w.]", code[line.first : match.start()])[-1]
        is_another_modules = part and owner != module.name
        if part not in parts and not is_another_modules and not file.resolve(owner, line):
            yield match.start()


# ---- Verifying


def _verified(
    names: Names,
    parts: list[ScriptDefinition],
    spans: list[Span],
    new: str,
    compares_ir: bool = True,
) -> list[Edit]:
    """The edits, if each name then refers to what it did before."""
    edits = sorted({Edit(span.start, span.end, new) for span in spans})
    starts, growth = [each.start for each in edits], len(new) - len(spans[0].text)
    after = Names(names.file.edited(edits))

    def moved(offset: int) -> int:
        return offset + growth * bisect_left(starts, offset)

    def is_kept(a: Reading, b: Reading) -> bool:
        if _links(a, moved) != _links(b, int):
            return False
        if a.function is None or b.function is None:
            return a.function is b.function
        return not compares_ir or ir.structural_equal(a.function, b.function)

    for part in parts:
        twin = after.part_at(moved(part.line.start))
        old, fresh = names.readings(part), after.readings(twin) if twin else []
        if len(old) != len(fresh) or not all(map(is_kept, old, fresh)):
            hint = "is it also named in quotes, or given a value from outside?"
            raise error(f"`{part.name}` would mean something else with this name", hint=hint)
    return edits


def _links(reading: Reading, moved: Callable[[int], int]) -> object:
    links = [
        (moved(x.span.start), x.definition and moved(x.definition.start))
        for x in reading.references
    ]
    return links, [each.code for each in reading.problems]
