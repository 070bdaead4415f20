"""Lays out the statements of a definition, with their comments and blank lines."""

import re
from collections.abc import Container

from tvmscript_lite.edit.names import elif_of
from tvmscript_lite.fmt.comments import Comments
from tvmscript_lite.fmt.wrapping import INDENT, Wrapper
from tvmscript_lite.source import Source
from tvmscript_lite.syntax import text, tree
from tvmscript_lite.syntax.text import bare, flat

_BLANK_LINE = re.compile(r"\n[ \t\f]*\n[ \t\f]*\Z")


def lay_out(
    node: tree.Definition,
    source: Source,
    comments: Comments,
    line_length: int,
    relax_starts: Container[int] = (),
) -> str:
    """The formatted text for the whole lines of a definition, given where its Relax starts."""
    layout = _Layout(source, comments, line_length, relax_starts)
    layout.statement(node, source.margin_at(node.start))
    return "\n".join(layout.lines)


class _Layout:
    def __init__(
        self, source: Source, comments: Comments, line_length: int, relax_starts: Container[int]
    ) -> None:
        self._relax_starts, self._relax_end = relax_starts, 0
        self._source, self._text, self._comments = source, source.text, comments
        self._wrapper = Wrapper(comments, line_length)
        self.lines = self._wrapper.lines

    # ---- Blank lines and comments between statements

    def _blank_line(self, offset: int) -> None:
        """Add one blank line if the source has any before an offset."""
        has_blank = _BLANK_LINE.search(self._text, max(0, offset - 400), offset)
        if has_blank and self.lines and self.lines[-1]:
            self.lines.append("")

    def _leading_comments(self, offset: int, margin: str, is_first: bool) -> None:
        for comment in self._comments.take(offset):
            if not is_first:
                self._blank_line(comment.start)
            self.lines.append(margin + comment.text)
            is_first = False
        if not is_first:
            self._blank_line(offset)

    def _suite(self, suite: tree.Suite, margin: str) -> None:
        own, inner = self._source.margin_at(suite.body[0].start), margin + INDENT
        is_indented = "\n" in self._text[suite.start : suite.body[0].start]
        if is_indented:
            self.lines[-1] += self._comments.trailing(self._text.index(":", suite.start))
        done = 0
        for stmt in suite.body:
            if stmt.end > done:  # Otherwise it shares a line with a suppressed statement.
                self._leading_comments(stmt.start, inner, is_first=stmt is suite.body[0])
                done = self.statement(stmt, inner)
        # Comments that are indented like the suite still belong to it.
        while is_indented and (comment := self._comments.pending(len(self._text))):
            before = self._text[done : comment.start]
            if before.strip(" \t\f\n;") or len(self._source.margin_at(comment.start)) < len(own):
                break
            self._blank_line(comment.start)
            self.lines.append(inner + self._comments.take(comment.end)[0].text)
            done = comment.end

    # ---- Statements

    def statement(self, stmt: tree.Stmt, margin: str) -> int:
        """Lay out one statement, and return the offset at which it and its comments end."""
        is_suppressed = stmt.start in self._comments.suppressed
        end = self._source.line_around(stmt.end)[1] if is_suppressed else stmt.end
        if is_suppressed or type(stmt) is tree.Verbatim:
            self._comments.take(end)
            own = self._source.margin_at(stmt.start)
            self.lines.append(margin + text.reindented(self._text[stmt.start : end], own, margin))
            self.lines[-1] += self._comments.trailing(end)
        elif type(stmt) is tree.If:
            self._if(stmt, margin)
        elif suite := getattr(stmt, "suite", None):
            self._compound(stmt, suite, margin)
        else:
            first = len(self.lines)
            self._simple(stmt, margin)
            self._hoist_comments(first, end, margin)
            self.lines[-1] += self._comments.trailing(end)
        return max(end, self._comments.taken_to)

    def _hoist_comments(self, index: int, end: int, margin: str) -> None:
        """Put the comments that could not stay within a statement above it, at line `index`."""
        self.lines[index:index] = [margin + each.text for each in self._comments.take(end)]

    def _simple(self, stmt: tree.Stmt, margin: str) -> None:
        # Relax's printer puts parentheses around a tuple after `return`, and TensorIR's after `=`.
        value, is_relax = self._wrapper.value, stmt.start < self._relax_end
        match stmt:
            case tree.ExprStmt():
                value(stmt.value, margin, "", margin)
            case tree.Assign(targets=targets):
                head = "".join(f"{bare(target)} = " for target in targets)
                is_tuple = is_relax or text.is_long_tuple(tree.unwrap(targets[-1]))
                value(stmt.value, margin + head, "", margin, bare=is_tuple)
            case tree.AugAssign():
                value(stmt.value, f"{margin}{flat(stmt.target)} {stmt.op}= ", "", margin)
            case tree.AnnAssign(target=target, annotation=annotation, value=tree.Expr() as given):
                head = f"{margin}{flat(target)}: "
                head = self._annotation(annotation, head, " = ", margin, is_relax)
                value(given, head, "", margin, bare=is_relax)
            case tree.AnnAssign():
                value(stmt.annotation, f"{margin}{flat(stmt.target)}: ", "", margin)
            case tree.Return(value=tree.Expr() as given):
                value(given, f"{margin}return ", "", margin, bare=not is_relax)
            case tree.Assert(test=test, message=tree.Expr() as message):
                head = f"{margin}assert {flat(test)}, "
                if self._wrapper.fits(f"{head}(") and not self._comments.pending(test.end):
                    value(message, head, "", margin)
                else:
                    value(test, f"{margin}assert ", f", {flat(message)}", margin)
            case tree.Assert():
                value(stmt.test, f"{margin}assert ", "", margin)
            case _:
                self.lines.append(margin + self._text[stmt.start : stmt.end])

    def _annotation(
        self, node: tree.Expr, head: str, tail: str, margin: str, may_break: bool
    ) -> str:
        """Write all lines of a type but the last, which is returned for the rest to follow it."""
        line = head + self._wrapper.flat(node) + tail
        if not may_break or (
            self._wrapper.fits(f"{line}(") and not self._comments.pending(node.end)
        ):
            return line
        self._wrapper.item(node, head, f"{tail}(", margin)
        return self.lines.pop()[:-1]

    def _compound(self, stmt: tree.Stmt, suite: tree.Suite, margin: str) -> None:
        if isinstance(stmt, tree.Definition):
            if stmt.start in self._relax_starts:
                self._relax_end = stmt.end
            for decorator in stmt.decorators:
                self._leading_comments(decorator.start, margin, is_first=True)
                self._wrapper.value(decorator, f"{margin}@", "", margin)
                self._hoist_comments(len(self.lines), decorator.end, margin)
                self.lines[-1] += self._comments.trailing(decorator.end)
            self._leading_comments(stmt.keyword, margin, is_first=True)
        first = len(self.lines)
        self._header(stmt, margin)
        self._hoist_comments(first, suite.start, margin)
        self._suite(suite, margin)

    def _if(self, stmt: tree.If, margin: str) -> None:
        self._compound(stmt, stmt.suite, margin)
        while otherwise := stmt.otherwise:
            self._leading_comments(otherwise.start, margin, is_first=True)
            if (arm := elif_of(otherwise)) is None:
                self.lines.append(f"{margin}else:")
                self._suite(otherwise, margin)
                return
            if arm.start in self._comments.suppressed:
                self.statement(arm, margin)
                return
            self._compound(stmt := arm, arm.suite, margin)

    def _header(self, stmt: tree.Stmt, margin: str) -> None:
        wrapper = self._wrapper
        match stmt:
            case tree.If():
                wrapper.value(
                    stmt.test, f"{margin}{'elif' if stmt.is_elif else 'if'} ", ":", margin
                )
            case tree.While():
                wrapper.value(stmt.test, f"{margin}while ", ":", margin)
            case tree.For():
                self._for(stmt, margin)
            case tree.With(items=[*others, last]):
                head = "".join(f"{flat(item)}, " for item in others)
                wrapper.item(last, f"{margin}with {head}", ":", margin)
            case tree.ClassDef():
                bases = f"({text.joined(stmt.bases)})" if stmt.bases else ""
                self.lines.append(f"{margin}class {stmt.name}{bases}:")
            case tree.FunctionDef(parameters=parameters):
                generics = f"[{text.joined(stmt.generics.items)}]" if stmt.generics else ""
                head = f"{margin}def {stmt.name}{generics}("
                tail = f") -> {flat(stmt.returns)}:" if stmt.returns else "):"
                line = head + ", ".join(map(wrapper.flat, parameters.items)) + tail
                is_short = wrapper.fits(line) or not parameters.items
                if is_short and not self._comments.pending(parameters.end):
                    self.lines.append(line)
                else:
                    wrapper.brackets(parameters.items, head, tail, margin, parameters.end)
                if stmt.returns and stmt.start < self._relax_end:
                    start = self.lines.pop().removesuffix(tail)
                    wrapper.item(stmt.returns, f"{start}) -> ", ":", margin)

    def _for(self, stmt: tree.For, margin: str) -> None:
        head, call = f"{margin}for {bare(stmt.target)} in ", tree.unwrap(stmt.iterable)
        # Parentheses around the call would hide that this is a loop over a grid or a range.
        place = self._wrapper.item if type(call) is tree.Call else self._wrapper.value
        place(call, head, ":", margin)
