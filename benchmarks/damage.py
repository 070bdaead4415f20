"""Damages a script as a person might. Each kind gives all the edits that it could make."""

import ast
import random
import re
from collections.abc import Callable, Iterator
from itertools import accumulate, pairwise
from typing import TypeVar

Edit = tuple[int, int, str]  # The start and the end of some text, and what replaces it.
_N = TypeVar("_N", bound=ast.AST)

_DTYPES = ("float32", "float16", "int32", "int64", "uint8", "bool", "float32x4", "handle")
_NOT_DTYPES = ("float", "int", "fp16", "f32", "double", "half", "flaot32", "Float32")
_CONSTANTS = ("0", "-1", "1.5", "True", "None", '"4"', "T.int64(4)", "T.float32(1)", "(4,)")
_OPERATORS = ("+", "*", "/", "//", "%", "**", "&", "<<", "<", "==", "and")
_FUNCTIONS = """exp max abs cast Cast Select if_then_else floordiv Ramp Broadcast int32 float32 axis
    axis.spatial axis.remap grid serial thread_binding reads where init Buffer alloc_buffer
    decl_buffer match_buffer evaluate relu sum""".split()  # noqa: SIM905
_KEYWORDS = ('dtype="float32"', 'name="x"', 'scope="shared"', "step=2", "extent=4", "axis=0")
_OLD_SPELLINGS = {
    r"T\.sblock\b": "T.block",
    r"T\.sblock_attr\b": "T.block_attr",
    r"T\.sblock_alloc_buffer\b": "T.alloc_buffer",
    r"T\.alloc_buffer\b": "T.allocate",
    r"s_tir=True": "",
    r"T\.(u?int\d+|float\d+)\(\)": r'T.var("\1")',
    r"T\.(int\d+)\(\)": r"T.\1(is_size_var=True)",
    r"T\.Buffer\((\([^()]*\), \"\w+\")\)": r"T.Buffer[\1]",
    r"T\.handle\((\"\w+\")\)": r"T.Ptr[\1]",
    r"T\.(decl_buffer|Buffer)\b": "T.buffer_decl",
    r"T\.bind\b": "T.LetStmt",
    r": T\.let\[(T\.\w+)\]": r": \1",
    r"\b(\w+)\[(\w+)\]": r"\1.data[\2]",
    r"= (\w+)\[(\w+)\]": r'= T.load("float32", \1.data, \2)',
    r"return (\w+)": r"T.ret(\1)",
}


class Damage:
    """The edits of one script, which must be ASCII. `KINDS` lists the methods that make them."""

    def __init__(self, text: str, rng: random.Random) -> None:
        self._text, self._rng = text, rng
        self._starts = [0, 0, *accumulate(map(len, text.splitlines(keepends=True)))]
        definitions = [n for n in ast.parse(text).body if hasattr(n, "decorator_list")]
        self._nodes = [node for each in definitions for node in ast.walk(each)]

    def apply(self, kind: str) -> str | None:
        """The script with one edit of a kind; None if there is none, or it is no longer Python."""
        if not (edits := [*KINDS[kind](self)]):
            return None
        start, end, new = self._rng.choice(edits)
        damaged = self._text[:start] + new + self._text[end:]
        try:
            compile(damaged, "<damaged>", "exec")
        except SyntaxError:
            return None
        return None if damaged == self._text else damaged

    # ---- Names

    def misspelt_name(self) -> Iterator[Edit]:
        for node in self._all(ast.Name):
            yield *self._range(node), self._typo(node.id)

    def misspelt_attribute(self) -> Iterator[Edit]:
        for node in self._all(ast.Attribute):
            end = self._range(node)[1]
            yield end - len(node.attr), end, self._typo(node.attr)

    def other_name(self) -> Iterator[Edit]:
        names = [node for node in self._all(ast.Name) if node.id not in ("T", "I", "range")]
        for node in names:
            yield *self._range(node), self._rng.choice(names).id

    def other_function(self) -> Iterator[Edit]:
        for call in self._all(ast.Call):
            yield *self._range(call.func), f"T.{self._rng.choice(_FUNCTIONS)}"

    def old_spelling(self) -> Iterator[Edit]:
        for old, new in _OLD_SPELLINGS.items():
            if matches := [*re.finditer(old, self._text)]:
                match = self._rng.choice(matches)
                yield *match.span(), match.expand(new)

    # ---- Arguments and indices

    def wrong_keyword(self) -> Iterator[Edit]:
        keywords = [node for node in self._all(ast.keyword) if node.arg]
        for node in keywords:
            start, name = self._range(node)[0], str(node.arg)
            other = self._rng.choice([self._typo(name), str(self._rng.choice(keywords).arg)])
            yield start, start + len(name), other

    def extra_keyword(self) -> Iterator[Edit]:
        for call in self._all(ast.Call):
            end, comma = self._range(call)[1] - 1, ", " * bool(call.args or call.keywords)
            yield end, end, comma + self._rng.choice(_KEYWORDS)

    def dropped_argument(self) -> Iterator[Edit]:
        for call in self._all(ast.Call):
            yield from self._drops([*call.args, *call.keywords])

    def extra_argument(self) -> Iterator[Edit]:
        for call in self._all(ast.Call):
            for node in call.args[-1:]:
                end = self._range(node)[1]
                yield end, end, ", " + self._rng.choice([self._code(node), "1", '"float32"'])

    def swapped_arguments(self) -> Iterator[Edit]:
        for call in self._all(ast.Call):
            for a, b in pairwise(call.args):
                yield self._range(a)[0], self._range(b)[1], f"{self._code(b)}, {self._code(a)}"

    def wrong_count(self) -> Iterator[Edit]:
        """An item more or less in a shape, a list or the names of an assignment or a loop."""
        for node in [each for each in self._nodes if isinstance(each, ast.Tuple | ast.List)]:
            yield from self._drops([*node.elts])
            for item in node.elts:
                yield *self._range(item), f"{self._code(item)}, {self._code(item)}"

    def wrong_index(self) -> Iterator[Edit]:
        for node in self._all(ast.Subscript):
            items = getattr(node.slice, "elts", [node.slice])
            yield *self._range(node), self._code(node.value)
            yield from self._drops([*items])
            for item in items:
                forms = "{0}, 0", "{0}:{0} + 4", "T.Ramp({0}, 1, 4)", "{0} / 2", "{0} * 0.5", ":"
                yield *self._range(item), self._rng.choice(forms).format(self._code(item))

    # ---- Values

    def wrong_dtype(self) -> Iterator[Edit]:
        for match in re.finditer(r'(?<=[".])((u?int|float)\d+(x\d+)?|handle|bool)\b', self._text):
            yield *match.span(), self._rng.choice(self._rng.choice([_DTYPES] * 2 + [_NOT_DTYPES]))

    def wrong_constant(self) -> Iterator[Edit]:
        for node in self._all(ast.Constant):
            yield *self._range(node), self._rng.choice(_CONSTANTS)

    def misspelt_string(self) -> Iterator[Edit]:
        for node in self._all(ast.Constant):
            if isinstance(node.value, str) and node.value:
                yield *self._range(node), repr(self._typo(node.value))

    def other_operator(self) -> Iterator[Edit]:
        pairs = [(node.left, node.right) for node in self._all(ast.BinOp)]
        for a, b in pairs + [(n.left, n.comparators[0]) for n in self._all(ast.Compare)]:
            start, end = self._range(a)[1], self._range(b)[0]
            new = self._rng.choice(_OPERATORS)
            yield start, end, re.sub(r"[^\s()]+", new, self._text[start:end])

    # ---- Statements

    def deleted_statement(self) -> Iterator[Edit]:
        for node in self._statements():
            yield *self._lines(node), ""

    def repeated_statement(self) -> Iterator[Edit]:
        for node in self._statements():
            yield *self._lines(node), self._indented(node, node.col_offset) * 2

    def moved_statement(self) -> Iterator[Edit]:
        statements = self._statements()
        for node in statements:
            (start, end), other = self._lines(node), self._rng.choice(statements)
            moved, place = self._indented(node, other.col_offset), self._lines(other)[0]
            if place < start:
                yield place, end, moved + self._text[place:start]
            elif place >= end:
                yield start, place, self._text[end:place] + moved

    def reindented_statement(self) -> Iterator[Edit]:
        for node in self._statements():
            step = self._rng.choice([-4, -4, 4])
            yield *self._lines(node), self._indented(node, node.col_offset + step)

    def enclosed_statement(self) -> Iterator[Edit]:
        headers = "for extra in range(2):", 'with T.sblock("extra"):', "if T.int32(0) == 0:"
        for node in self._statements():
            header = f"{' ' * node.col_offset}{self._rng.choice(headers)}\n"
            yield *self._lines(node), header + self._indented(node, node.col_offset + 4)

    # ---- Pieces of the text

    def _all(self, kind: type[_N]) -> list[_N]:
        return [node for node in self._nodes if isinstance(node, kind)]

    def _statements(self) -> list[ast.stmt]:
        nodes = [node for each in self._all(ast.FunctionDef) for node in [*ast.walk(each)][1:]]
        return [node for node in nodes if isinstance(node, ast.stmt)]

    def _range(self, node: ast.expr | ast.keyword) -> tuple[int, int]:
        end = self._starts[node.end_lineno or 0] + (node.end_col_offset or 0)
        return self._starts[node.lineno] + node.col_offset, end

    def _code(self, node: ast.expr) -> str:
        return self._text[slice(*self._range(node))]

    def _lines(self, node: ast.stmt) -> tuple[int, int]:
        return self._starts[node.lineno], self._starts[(node.end_lineno or 0) + 1]

    def _indented(self, node: ast.stmt, column: int) -> str:
        lines = self._text[slice(*self._lines(node))]
        return re.sub(rf"(?m)^ {{{node.col_offset}}}", " " * column, lines)

    def _drops(self, items: list[ast.expr | ast.keyword]) -> Iterator[Edit]:
        ranges = [*map(self._range, items)]
        yield from ((a[0], b[0], "") for a, b in pairwise(ranges))
        if ranges:
            yield ranges[-2][1] if ranges[1:] else ranges[0][0], ranges[-1][1], ""

    def _typo(self, word: str) -> str:
        i = self._rng.randrange(len(word))
        before, letter, after = word[:i], word[i], word[i + 1 :]
        slips = after, letter * 2 + after, after[:1] + letter + after[1:], letter.swapcase() + after
        return before + self._rng.choice(slips)


KINDS: dict[str, Callable[[Damage], Iterator[Edit]]] = {
    name.replace("_", " "): method
    for name, method in vars(Damage).items()
    if name[0] != "_" and name != "apply"
}
