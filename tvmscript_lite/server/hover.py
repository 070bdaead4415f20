"""What to say, in Markdown, of the name or the block under a cursor."""

import re
from collections.abc import Iterator
from math import isfinite
from typing import NamedTuple

from tvmscript_lite import ir
from tvmscript_lite.analysis.formula import total
from tvmscript_lite.analysis.ranges import Ranges
from tvmscript_lite.analysis.stages import StageTable
from tvmscript_lite.analysis.work import count_work
from tvmscript_lite.check.files import has_hole
from tvmscript_lite.diagnostics import ScriptError, inert
from tvmscript_lite.frontend import trials
from tvmscript_lite.frontend.core.references import Reference
from tvmscript_lite.frontend.core.values import FunctionRef, Member, is_constant, unwrapped
from tvmscript_lite.ir import ops
from tvmscript_lite.ir import relax as rx
from tvmscript_lite.printer.definitions import expression_text
from tvmscript_lite.query.regions import infer_regions
from tvmscript_lite.server.completion import documentation
from tvmscript_lite.server.names import Names, Reading
from tvmscript_lite.server.symbols import BLOCK
from tvmscript_lite.server.unread import dotted_at, name_at
from tvmscript_lite.source import Span
from tvmscript_lite.syntax.outline import Line, line_at

_LONGEST = 600  # Characters in a line of code.


class Hover(NamedTuple):
    span: Span
    text: str


def hover(names: Names, offset: int) -> Hover | None:
    if not (part := names.part_at(offset)):
        return None
    line, span = line_at([part.line], offset), None
    paragraphs: list[str] = []
    if found := name_at(names, offset):
        span, paragraphs = found[0].span, [*_name(names, *found)]
    elif span := dotted_at(names.file, part, offset):  # Such as a decorator, which is not read.
        paragraphs = [documentation(names.file.resolve(span.text, line))]
    is_on_header = BLOCK.match(line.code) and line.start <= offset <= line.end
    if is_on_header and (not found or type(found[0].value) is Member):
        span = Span(names.file.source, line.start, line.end)
        blocks = ([*_block(each, line)] for each in names.readings(part))
        paragraphs = [*next(filter(None, blocks), []), *paragraphs]
    text = inert("\n\n".join(filter(None, paragraphs)))
    return Hover(span, text) if span and text else None


def _name(names: Names, reference: Reference, reading: Reading | None) -> Iterator[str]:
    name, value = reference.span.text, unwrapped(reference.value)
    function = reading and reading.function
    match value:
        case Member(path):
            yield documentation(path)
            return
        case FunctionRef(span=span):
            is_elsewhere = span.source is names.file.source and span != reference.span
            if is_elsewhere and (callee := names.part_at(span.start)):
                yield _code(span.source.text[callee.line.start : callee.line.end])
            return
        case ir.Buffer():
            shape = f"({_listed(value.shape)}{',' * (len(value.shape) == 1)})"
            yield _code(f'{name}: T.Buffer({shape}, "{value.dtype}", scope="{value.scope}")')
        case rx.Var(type=type_):
            yield _code(f"{name}: {_text(type_)}") if type_ else "Its type is not known."
        case ir.Var():
            yield _code(f"{name}: {value.dtype}")
            yield _range(value, function) if isinstance(function, ir.PrimFunc) else ""
        case ir.Load(buffer) if buffer.name == name:
            yield _code(f"{name}: {value.dtype}")
            yield "A mutable scalar."
        case ir.Expr() if value.dtype is not ir.UNKNOWN:
            yield _code(f"{name}: {value.dtype} = {_text(value)}")
        case _ if is_constant(value) and reference.definition:
            yield _code(f"{name} = {value!r}")
        case _:
            return
    yield _assumptions(reading)


def _range(var: ir.Var, function: ir.PrimFunc) -> str:
    """Numbers where they are known, and else the function's sizes."""
    ranges = Ranges(function)
    if var not in ranges.known:
        return ""
    bounds, domain = ranges.known[var], ranges.domains[var] or (None, None)
    low, high = (
        str(int(bound)) if isfinite(bound) else end and _text(end)
        for bound, end in zip(bounds, domain, strict=True)
    )
    if bounds[0] > bounds[1]:
        return "Range: empty."
    return f"Range: `{low}` to `{high}`." if low and high else ""


def _block(reading: Reading, line: Line) -> Iterator[str]:
    if not isinstance(function := reading.function, ir.PrimFunc):
        return
    if not any(_is_at(each, line) for each in ir.find(function, ir.Block)):
        return
    if has_hole(function):
        yield "No regions or FLOPs, since a part of this function could not be read."
        return
    try:
        table = StageTable(function)
        work = count_work(table, Ranges(table.func), "executed")
    except ScriptError as failure:
        yield f"No regions or FLOPs: {failure.diagnostics[0].message}"
        return
    blocks = [each for each in ir.find(table.func, ir.Block) if _is_at(each, line)]
    reads, writes = infer_regions(blocks[0].replace(reads=(), writes=()))
    yield _code(f"T.reads({_regions(reads)})", f"T.writes({_regions(writes)})")
    stages = [x.name for x in table.stages if {x.block, *x.around}.intersection(blocks)]
    count = total(work.by_stage[name] for name in stages)
    bound = "At most " if work.upper_bounds.intersection(stages) else ""
    shown = f"{count:,}" if isinstance(count, int) else f"`{count}`"
    yield f"Regions as inferred. {bound}{shown} FLOPs in all its runs."
    yield _assumptions(reading)


def _is_at(block: ir.Block, line: Line) -> bool:
    return bool(block.span and line.start <= block.span.start < line.end)


def _assumptions(reading: Reading | None) -> str:
    if not reading or not reading.assumed:
        return ""
    return f"With these values assumed:\n{_code(trials.describe(reading.assumed))}"


def _regions(regions: tuple[ir.Region, ...]) -> str:
    """A single element is written as one, as in a block."""

    def shortest(region: ir.Region) -> ir.Node:
        is_element = all(ops.int_value(each.extent) == 1 for each in region.ranges)
        return ops.load(region.buffer, [x.min for x in region.ranges]) if is_element else region

    return _listed(tuple(map(shortest, regions)))


def _listed(nodes: tuple[ir.Node, ...]) -> str:
    return ", ".join(map(_text, nodes))


def _text(node: ir.Node) -> str:
    return re.sub(r"T\.int64\((-?\d+)\)", r"\1", expression_text(node))


def _code(*lines: str) -> str:
    """A fence that no text of the user's can close."""
    text = "\n".join(x if len(x) <= _LONGEST else x[: _LONGEST - 3] + "..." for x in lines)
    fence = "```" + max(re.findall("`+", text), key=len, default="")
    return f"{fence}python\n{text}\n{fence}"
