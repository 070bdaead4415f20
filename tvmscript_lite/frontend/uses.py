"""What kind of value a name holds, judged by the way it is used."""

import inspect
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cache

from tvmscript_lite.dialects import NEWEST
from tvmscript_lite.dialects.respellings import SHAPE_POSITIONS
from tvmscript_lite.frontend.tir.library.buffers import BUFFER_ARGUMENTS
from tvmscript_lite.frontend.tir.library.registry import LIBRARY
from tvmscript_lite.source import Source
from tvmscript_lite.syntax import tree
from tvmscript_lite.syntax.names import walk_with_fields


class Kind(IntEnum):
    """Where uses disagree, the greatest wins. Nothing can stand in for an `OBJECT`."""

    FLAG, TEXT, SHAPE, NUMBER, OBJECT, SCOPE, DTYPE = range(1, 8)


# By the last word of a name: the script's own, or that of the parameter that it is passed to.
_KINDS_BY_WORD = {
    "dtype": Kind.DTYPE,
    "scope": Kind.SCOPE,
    **dict.fromkeys(["shape", "strides"], Kind.SHAPE),
    **dict.fromkeys(["name", "hint", "symbol", "thread", "kinds"], Kind.TEXT),
}
_KINDS_BY_ANNOTATION = {
    "bool": Kind.FLAG,
    "str": Kind.TEXT,
    "int": Kind.NUMBER,
    **dict.fromkeys(["dict", "mapping", "callable"], Kind.OBJECT),
}
_OTHER_PARAMETERS = {
    **dict.fromkeys(["astype", "DataType", "reinterpret"], ("dtype",)),
    **dict.fromkeys(["len", "tuple", "list", "prod"], ("shape",)),
}


@dataclass
class Use:
    """`rank` is a shape's least length, and `compared` has what the name is compared with."""

    kinds: set[Kind] = field(default_factory=set)
    rank: int = 0
    compared: list[tree.Expr] = field(default_factory=list)

    def kind(self, name: str) -> Kind:
        named = _kind_by_word(name)
        is_weak = self.kinds <= {Kind.FLAG, Kind.TEXT}
        return named if named and is_weak else max(self.kinds, default=Kind.NUMBER)


def find_uses(source: Source, roots: Iterable[tree.Node]) -> defaultdict[str, Use]:
    """The uses of each dotted name in some code, whose scopes are not told apart."""
    uses: defaultdict[str, Use] = defaultdict(Use)
    aliases = []
    for node in (each for root in roots for each in walk_with_fields(source, root)):
        for operand, kind in _operand_kinds(node):
            if type(name := tree.unwrap(operand)) is tree.Name:
                uses[name.text].kinds.add(kind)
        match node:
            case tree.Parameter(name=text, annotation=tree.Expr() as annotation):
                written = source.text[annotation.start : annotation.end]
                if hinted := _KINDS_BY_ANNOTATION.get(written.partition("[")[0].lower()):
                    uses[text].kinds.add(hinted)
            case tree.Subscript(value=tree.Name(text=text), items=[tree.Number(text=index)]):
                uses[text].rank = max(uses[text].rank, int(index) + 1 if index.isdecimal() else 0)
            case tree.Assign(targets=[target], value=value):
                for part, text in _assigned_names(target, value):
                    if type(part) is tree.Name:
                        aliases.append((text, part.text))
                    elif type(part) is tree.Display:
                        uses[text].kinds.add(Kind.SHAPE)
                        uses[text].rank = len(part.items)
            case tree.Infix(left=left, right=right) if tree.is_comparison(node):
                # In `"x" in name`, the string is only a part of the value.
                for name, other in [(left, right), (right, left)][: 1 if "in" in node.op else 2]:
                    if type(name) is tree.Name:
                        uses[name.text].compared.append(other)
    for text, alias in reversed(aliases):
        uses[text].kinds |= uses[alias].kinds
        uses[text].compared += uses[alias].compared[:]
    return uses


def _assigned_names(target: tree.Expr, value: tree.Expr) -> Iterator[tuple[tree.Expr, str]]:
    """Each part of a target that is given a name's value, with that name."""
    match tree.unwrap(target), tree.unwrap(value):
        case part, tree.Name(text=name):
            yield part, name
        case tree.Display(items=parts), tree.Display(items=values):
            for part, each in zip(parts, values, strict=False):
                yield from _assigned_names(part, each)


def _operand_kinds(node: tree.Node) -> Iterable[tuple[tree.Expr, Kind]]:
    match node:
        case tree.If(test=test) | tree.Conditional(test=test) | tree.Prefix(op="not", right=test):
            return [(test, Kind.FLAG)]
        case tree.Prefix(op=op, right=operand):
            return [(operand, {"*": Kind.SHAPE, "**": Kind.OBJECT}.get(op, Kind.NUMBER))]
        case tree.Infix(op="and" | "or", left=left, right=right):
            return [(left, Kind.FLAG), (right, Kind.FLAG)]
        case tree.Infix(op=op, left=left, right=right) if op not in ("in", "is", "is not"):
            return [(left, _beside(right)), (right, _beside(left))] if op != "not in" else []
        case tree.Subscript(value=value, items=[tree.Number() | tree.Prefix() | tree.Slice()]):
            return [(value, Kind.SHAPE)]
        case tree.Subscript(value=value, items=items):
            return [(value, Kind.OBJECT), *[(item, Kind.NUMBER) for item in items]]
        case tree.Clause(iterable=value):
            return [(value, Kind.SHAPE)]
        case tree.Assign(targets=[tree.Subscript(value=value)]):
            return [(value, Kind.OBJECT)]
        case tree.Call(callee=callee):
            return [(callee, Kind.OBJECT), *_argument_kinds(node)]
    return ()


def _beside(operand: tree.Expr) -> Kind:
    """The kind of an operator's other operand."""
    kinds = {tree.String: Kind.TEXT, tree.Display: Kind.SHAPE}
    return kinds.get(type(tree.unwrap(operand)), Kind.NUMBER)


def _argument_kinds(call: tree.Call) -> Iterator[tuple[tree.Expr, Kind]]:
    callee = call.callee
    name = callee.text if type(callee) is tree.Name else getattr(callee, "name", "")
    given = [*zip(_parameters(name.rpartition(".")[2]), call.items, strict=False)]
    given += [(item.name, item.value) for item in call.items if type(item) is tree.Keyword]
    for parameter, value in given:
        kind = _kind_by_word(parameter)
        if kind is Kind.SHAPE and type(value) is tree.Display:
            yield from [(size, Kind.NUMBER) for size in value.items]
        elif kind or parameter in ("start", "stop", "extent"):
            yield value, kind or Kind.NUMBER


@cache
def _parameters(function: str) -> Sequence[str]:
    """The names of the parameters that a function of the language takes by position."""
    meaning = NEWEST.meaning("serial" if function == "range" else function)
    if meaning in SHAPE_POSITIONS:
        return [""] * SHAPE_POSITIONS[meaning] + [*BUFFER_ARGUMENTS]
    if function in _OTHER_PARAMETERS or meaning not in LIBRARY:
        return _OTHER_PARAMETERS.get(function, ())
    parameters = inspect.signature(LIBRARY[meaning]).parameters.values()
    return [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]


def _kind_by_word(name: str) -> Kind | None:
    return _KINDS_BY_WORD.get(re.split(r"[._]", name.lower())[-1])
