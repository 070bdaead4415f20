"""What TVM refuses to load, although our reader, which takes every version's forms, accepts it."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from tvmscript_lite import ir
from tvmscript_lite.check.calls import Arguments, refusal, wrong_dtype
from tvmscript_lite.check.codes import ERRORS
from tvmscript_lite.diagnostics import Diagnostic, ScriptError, counted, did_you_mean
from tvmscript_lite.dialects import Dialect, Trait, writable
from tvmscript_lite.dialects.names import releases_by_name, signatures
from tvmscript_lite.dialects.respellings import TAKE_REGIONS
from tvmscript_lite.dialects.tables import SPELLINGS
from tvmscript_lite.frontend.core.evaluator import Evaluator
from tvmscript_lite.frontend.core.language import Listener
from tvmscript_lite.frontend.core.values import Member, ScriptValue, describe
from tvmscript_lite.frontend.tir.library import function_for, is_modelled
from tvmscript_lite.frontend.vocabulary import may_have
from tvmscript_lite.ir import views
from tvmscript_lite.ir.threads import ID_CALLS
from tvmscript_lite.source import Source, Span
from tvmscript_lite.syntax import tree

UNCHECKED = re.compile(r"check_well_formed\s*=\s*False")


class RefusalFinder(Listener):
    """Adds to `problems` what all of `versions` refuse. The script is read as `dialect`."""

    def __init__(
        self, dialect: Dialect, versions: Sequence[Dialect], problems: list[Diagnostic]
    ) -> None:
        self._dialect, self._versions, self._problems = dialect, versions, problems
        self._is_strict = not any(each.has(Trait.LAX_FORMS) for each in versions)
        self._accepted: set[str] = set()  # The paths that have been looked up, and exist.
        self._slices: set[tree.Node] = set()  # The subscripts that gave a region.
        self._values: dict[tree.Node, ScriptValue] = {}  # Host values and calls, but no names.
        self._pending: list[Diagnostic] = []  # Those of the statement that is being read.
        self._undeclared: set[ir.Buffer] = set()  # The views that `T.Buffer` made.

    def _refuse(self, message: str, span: Span | None, hint: str, code: str) -> None:
        self.on_tolerated(Diagnostic(message, span, hint, code), Trait.LAX_FORMS)

    def on_tolerated(self, problem: Diagnostic, unless: Trait) -> None:
        span = problem.span
        if problem.code == "inferred-region" and span and UNCHECKED.search(span.source.text):
            return  # The module around the function may say so.
        if not any(each.has(unless) for each in self._versions):
            self._problems.append(problem)

    def on_value(self, evaluator: Evaluator, node: tree.Expr, value: ScriptValue) -> None:
        if type(node) is tree.Name:
            if type(value) is not Member or value.path in self._accepted:
                return
            if prefix := _script_prefix(evaluator, node, value.path):
                self._check_name(prefix, value.path[2:], evaluator.span(node))
            elif value.path in ("I", "R"):
                message = f"`{node.text}` is a module, not a value"
                self._refuse(message, evaluator.span(node), "check the spelling", "name")
            return
        if type(value) in (int, float, str, ir.Call):
            self._values[node] = value
        if type(node) is tree.Subscript:
            if type(value) is ir.Load:
                self._check_access(value, evaluator.span(node))
            if tree.Slice in map(type, node.items):
                if type(value) is ir.Region:
                    self._slices.add(node)
                elif type(value) is ir.Load:  # It has a step.
                    self._slice_as_value(evaluator.span(node), Trait.SLICE_LOADS)
        elif type(node) is tree.Conditional:
            self._check_test(evaluator, node.test)
        elif type(value) is ir.Buffer and value.data is not None and type(node) is tree.Call:
            is_type = self._dialect.meaning(evaluator.path_of(node.callee)[2:]) == "Buffer"
            if is_type and self._is_strict and not UNCHECKED.search(evaluator.source.text):
                self._undeclared.add(value)

    def on_store(
        self, store: ScriptValue, value: ScriptValue, span: Span | None, is_named: bool
    ) -> None:
        if type(store) is ir.Store:
            self._check_access(store, span)

    def _check_access(self, access: ir.Load | ir.Store, span: Span | None) -> None:
        if access.buffer in self._undeclared:
            self._undeclared.remove(access.buffer)
            message = f"in TVM {self._dialect.version}, `T.Buffer` does not declare a view"
            hint = "write `T.decl_buffer`"
            self._pending.append(Diagnostic(message, access.buffer.span, hint, "version"))
        for index in access.indices[:-1]:
            if index.dtype.is_vector:
                self._refuse("only the last index may be a vector", span, "loop over it", "lanes")

    def _check_test(self, evaluator: Evaluator, test: tree.Expr) -> None:
        """A plain name is passed over, since we may have chosen its value."""
        value = self._values.get(test, True)
        if type(value) in (int, float, str):
            message = f"a condition must be a bool, not {describe(value)}"
            self._refuse(message, evaluator.span(test), "compare it, or use `bool(...)`", "type")

    def on_operator(
        self, symbol: str, operands: Sequence[ScriptValue], result: ScriptValue, span: Span
    ) -> None:
        if symbol in ("//", "%") and ir.BOOL in [getattr(each, "dtype", None) for each in operands]:
            self._refuse(f"`{symbol}` takes integers, not a bool", span, "", "dtype")
        if ir.Region in map(type, operands):
            has_expression = any(isinstance(each, ir.Expr) for each in operands)
            trait = Trait.SLICE_LOADS if has_expression else Trait.SLICE_OPERANDS
            self._slice_as_value(span, trait)

    def on_call(
        self,
        evaluator: Evaluator,
        node: tree.Call,
        args: list[ScriptValue],
        keywords: dict[str, ScriptValue],
    ) -> None:
        callee = node.callee.text if type(node.callee) is tree.Name else ""
        if "predicate" in keywords and callee.endswith((".vload", ".vstore")):
            message = f"in TVM {self._dialect.version}, `{callee}` takes no predicate"
            hint = "`tvms migrate` rewrites it"
            problem = Diagnostic(message, evaluator.span(node), hint, "version")
            self.on_tolerated(problem, Trait.PREDICATED_ACCESS)
        if "allocated_addr" in keywords:  # TVM does not look for undeclared views in there.
            self._pending = [each for each in self._pending if each.code != "version"]
        if self._is_strict:
            self._check_call(evaluator, node, args, keywords)
        if self._slices and (slices := [each for each in node.items if each in self._slices]):
            meaning = self._dialect.meaning(evaluator.path_of(node.callee).removeprefix("T."))
            if is_modelled(meaning) and meaning not in TAKE_REGIONS and meaning != "attr":
                self._slice_as_value(evaluator.span(slices[0]), Trait.SLICE_LOADS)

    def _check_call(
        self, evaluator: Evaluator, node: tree.Call, args: list[ScriptValue], keywords: Arguments
    ) -> None:
        callee, path = node.callee, evaluator.path_of(node.callee)
        problems: Sequence[Diagnostic | None] = ()
        if type(callee) is tree.Name and _script_prefix(evaluator, callee, path):
            if first := refusal(self._dialect, path[2:], args, keywords):
                problems = [first, *[refusal(x, path[2:], args, keywords) for x in self._versions]]
        elif type(callee) is tree.Attribute and callee.name == "astype" and args:
            problems = [*wrong_dtype(args[0])]
        if problems and all(problems) and (problem := problems[0]):
            self._pending.append(problem._replace(span=evaluator.span(node)))

    def on_statement(self, evaluator: Evaluator, node: tree.Stmt) -> None:
        # Where the reader has refused a call itself, its reason is the better one.
        while self._pending:
            call = self._pending.pop()
            if not any(p.code in ERRORS and _overlap(call.span, p.span) for p in self._problems):
                self._problems.append(call)
        match node:
            case tree.If(test=test) | tree.Assert(test=test):
                self._check_test(evaluator, test)
            case tree.Assign(targets=[tree.Subscript(items=items)]) if any(map(_is_open, items)):
                hint = "write both, as in `A[0:4]`"
                self._refuse("this slice needs both bounds", evaluator.span(node), hint, "type")
            case tree.Assign(targets=[target], value=value) if value in self._values:
                self._check_ids(tree.unwrap(target), self._values[value], evaluator.span(node))
        match node:
            case tree.Assign(targets=[tree.Subscript()], value=value) if value in self._slices:
                self._slice_as_value(evaluator.span(value), Trait.SLICE_LOADS)
            case tree.AnnAssign(value=tree.Expr() as value) if value in self._slices:
                self._slice_as_value(evaluator.span(value), Trait.SLICE_OPERANDS)

    def _check_ids(self, target: tree.Expr, call: ScriptValue, span: Span) -> None:
        if type(call) is ir.Call and call.op in ID_CALLS and call.args:
            names = len(target.items) if type(target) is tree.Display else 1
            if type(sizes := call.args[0]) is tuple and names != len(sizes):
                message = f"{counted(names, 'name')} for {counted(len(sizes), 'id')}"
                self._refuse(message, span, "there is an id for each size", "arguments")

    def _slice_as_value(self, span: Span, unless: Trait) -> None:
        message = f"in TVM {self._dialect.version}, a slice here is a region, not a vector"
        hint = "load the vector with `T.Ramp(start, 1, lanes)` as the index"
        self.on_tolerated(Diagnostic(message, span, hint, "version"), unless)

    def _check_name(self, prefix: str, name: str, span: Span) -> None:
        head, dot, _ = name.partition(".")
        is_in_function = bool(dot) and is_modelled(self._dialect.meaning(head))
        if not is_in_function and any(may_have(each, name) for each in self._versions):
            self._accepted.add(f"T.{name}")
            return
        try:
            function_for(name, self._dialect)
        except ScriptError:  # A misspelling, which the reader reports with the right name.
            return
        if self._dialect.meaning(name) in SPELLINGS:  # So is a renamed function.
            return
        if dot and not is_in_function and self._dialect.has_name(head):
            message = f"TVM {self._dialect.version} has no `{prefix}.{name}`"
            hint = did_you_mean(name, signatures(self._dialect.minor))
            self._problems.append(Diagnostic(message, span, hint, "name"))
        elif releases := [] if is_in_function else releases_by_name().get(head):
            message = f"TVM {self._dialect.version} has no `{prefix}.{head}`"
            hint = f"it is in 0.{min(releases)} to 0.{max(releases)}"
            self._problems.append(Diagnostic(message, span, hint, "version"))
        else:
            message = f"TVM has no `{prefix}.{name}`"
            hint = "write it with the functions that TVM has, or call it with `T.call_extern`"
            self._problems.append(Diagnostic(message, span, hint, "name"))


def _overlap(a: Span | None, b: Span | None) -> bool:
    return a is not None and b is not None and a.start < b.end and b.start < a.end


def _is_open(item: tree.Expr) -> bool:
    return type(item) is tree.Slice and not (item.lower and item.upper)


def _script_prefix(evaluator: Evaluator, name: tree.Name, path: str) -> str:
    """The `T` of a name, if that is taken from the script module; otherwise empty."""
    if path[:2] != "T.":
        return ""
    prefix = name.text.removesuffix(path[1:])
    return prefix if prefix in _script_modules(evaluator.source) else ""


@lru_cache(maxsize=4)
def _script_modules(source: Source) -> frozenset[str]:
    """A file's names for the script module. `tvm.tir` reads as `T` too, but has other names."""
    return frozenset(re.findall(r"@([\w.]+)\.(?:prim_func|jit|macro|inline)\b", source.text))


def uninferable_regions(function: ir.PrimFunc) -> Iterator[Diagnostic]:
    """The blocks whose text omits regions that we can infer and TVM cannot.

    This is a fault of the text, so it needs the spans of the text: an omitted region has none.
    """
    if not function.checked or not writable(None, function.version).has(Trait.MUTABLE_SCALARS):
        return
    for block in ir.walk_statements(function.body):
        if type(block) is ir.Block and block is not function.body:
            reads, writes = (
                {each.buffer for each in regions if each.span is None}
                for regions in (block.reads, block.writes)
            )
            if reads or writes:
                yield from _bare_pointers(block, reads | writes)
                yield from _early_uses(block, reads, writes)


def _bare_pointers(block: ir.Block, inferred: set[ir.Buffer]) -> Iterator[Diagnostic]:
    """`T.tvm_access_ptr` says what is done through a pointer, which `A.data` alone does not."""
    pending: list[ir.Node] = [block.body]
    while pending:
        node = pending.pop()
        if type(node) is ir.Call and node.op != "tvm_access_ptr":
            for arg in node.args:
                if type(arg) is ir.BufferData and arg.buffer in inferred:
                    name = arg.buffer.name
                    message = f"TVM cannot infer what block `{block.name}` does with `{name}.data`"
                    hint = f"state `T.reads` and `T.writes`, or pass `{name}.access_ptr(...)`"
                    yield Diagnostic(message, node.span, hint, "inferred-region")
        if not isinstance(node, ir.Block | ir.Symbol):
            pending += ir.children(node)


def _early_uses(
    block: ir.Block, reads: set[ir.Buffer], writes: set[ir.Buffer]
) -> Iterator[Diagnostic]:
    """TVM makes a region from an access as it is, even with a view of the body in it."""
    own = {each.buffer for each in ir.walk_statements(block.body) if type(each) is ir.Declare}
    for access in ir.walk(block.body) if own else ():
        if not isinstance(access, ir.Load | ir.Store):
            continue
        buffer = access.buffer
        if (views.viewed(buffer) or buffer) in (writes if type(access) is ir.Store else reads):
            used = [buffer, *[load.buffer for load in ir.find(access.indices, ir.Load)]]
            if early := next((each for each in used if each in own), None):
                message = (
                    f"the regions that TVM infers for block `{block.name}` "
                    f"would use `{early.name}` before it is defined"
                )
                yield Diagnostic(message, access.span, code="inferred-region")
