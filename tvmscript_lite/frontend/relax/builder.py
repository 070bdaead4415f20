"""Puts the values of a Relax function into normal form, and works out the type of each binding."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import field

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import ScriptError, error
from tvmscript_lite.ir import relax as rx
from tvmscript_lite.ir.node import set_field_in_place
from tvmscript_lite.records import record
from tvmscript_lite.relax import types
from tvmscript_lite.relax.inference import infer
from tvmscript_lite.relax.operators import is_packed
from tvmscript_lite.source import Span

Bound = rx.Expr | ir.RelaxFunction

_COMPOUND = (rx.Call, rx.FunctionCall, rx.TupleItem, rx.MatchCast)
_STATES_ITS_TYPE = frozenset(["call_tir", "dist.call_tir", "call_dps_packed"])


@record
class BodyDraft:
    """A body that is being read. `sizes` are the size variables that have a value in it.

    `flow` has the bindings of the open dataflow block, and `outputs` what `R.output` has listed.
    """

    sizes: set[ir.Symbol]
    statements: list[rx.Binding | rx.Dataflow] = field(default_factory=list)
    flow: list[rx.Binding] | None = None
    outputs: list[rx.Var] | None = None
    bound: dict[rx.Expr, rx.Var] = field(default_factory=dict)  # A value that a macro uses twice.


class BodyBuilder:
    """The bodies of one function. The last of `drafts` receives the bindings."""

    def __init__(self) -> None:
        self.drafts = [BodyDraft(set())]
        self._written: set[ir.Expr] = set()
        self._counts: Counter[str] = Counter()

    # ---- Normal form

    def leaf(self, value: rx.Expr) -> rx.Expr:
        """A value as an operand: a variable that is bound to it, unless it is a leaf or a tuple."""
        if not isinstance(value, _COMPOUND):
            return self.with_leaves(value)
        bound = self.drafts[-1].bound
        if value not in bound:
            bound[value] = self.emit(value, span=value.span)
        return self.with_leaves(bound[value])

    def with_leaves(self, value: rx.Expr) -> rx.Expr:
        """A value whose operands are all leaves."""
        if type(value) is rx.Var:
            if isinstance(value.type, rx.PrimType) and type(value.type.value) is ir.Var:
                return rx.PrimValue(value.type.value)
            return rx.Tuple() if types.is_void(value.type) else value
        if type(value) is rx.MatchCast:  # As in TVM, it may hold a call.
            return value.replace(value=self.with_leaves(value.value))
        if not isinstance(value, (rx.Tuple, *_COMPOUND)):
            return value
        return ir.map_children(value, lambda x: self.leaf(x) if isinstance(x, rx.Expr) else x)

    def emit(
        self, value: Bound, stated: rx.Type | None = None, name: str = "", span: Span | None = None
    ) -> rx.Var:
        """Bind a value to a new variable, whose annotation is `stated`."""
        if isinstance(value, rx.Expr):
            value = self.with_leaves(value)
        self.note_written(stated)
        known, is_annotated = self._typed(value, stated)
        if type(known) is rx.PrimType:  # A scalar is used through a size that stands for it.
            known = rx.PrimType(known.dtype, ir.Var(name or "v", known.dtype, span=span))
        is_declared = type(value) is rx.Call and (is_packed(value) or _adds_shape(stated, value))
        fresh = self._fresh_name()
        var = rx.Var(name or fresh, known, known if is_declared else None, span=span)
        self.append(rx.Binding(value, var, is_annotated, span=span))
        return var

    def append(self, binding: rx.Binding) -> None:
        draft = self.drafts[-1]
        if draft.outputs is not None:
            raise error("`R.output` must come last in its block", binding.span, code="placement")
        (draft.statements if draft.flow is None else draft.flow).append(binding)
        if type(binding.value) is rx.MatchCast:
            draft.sizes.update(types.defined_sizes(binding.value.type))

    def _fresh_name(self) -> str:
        """The name that TVM would make up. It counts the named bindings too."""
        stem = "gv" if self.drafts[-1].flow is None else "lv"
        self._counts[stem] += 1
        return f"{stem}{self._counts[stem] - 1 or ''}"

    # ---- Types

    def _typed(self, value: Bound, stated: rx.Type | None) -> tuple[rx.Type | None, bool]:
        """The type of a variable, and whether to print it.

        As in TVM, a call has the type that is stated, and any other value its own.
        """
        inferred = inferred_type(value)
        is_call = isinstance(value, rx.Call | rx.FunctionCall)
        if stated and inferred and not is_call and not types.contradicts(stated, inferred):
            stated = stated if types.is_base_of(inferred, stated) else None
        known = stated or inferred
        if types.is_void(known) and (inferred is None or types.is_void(inferred)):
            return known, False
        if stated is None:
            self.note_written(*_written_types(value))
        if type(value) is rx.Call and value.op in _STATES_ITS_TYPE:
            return known, stated is not None and not ir.identical(stated, inferred)
        return known, stated is not None or self.is_as_in_tvm(known)

    def note_written(self, *written: rx.Type | None) -> None:
        for each in written:
            self._written.update([size for size, _ in types.size_pairs(each, each)])

    def is_as_in_tvm(self, inferred: rx.Type | None) -> bool:
        """Whether TVM would infer this very type, and so may be told it.

        A size that we computed may have another form there, and TVM believes an annotation.
        """
        if isinstance(inferred, rx.TupleType):
            return all(map(self.is_as_in_tvm, inferred.fields))
        if isinstance(inferred, rx.CallableType):  # Without parameters, it may be a kernel.
            is_whole = inferred.params is not None or inferred is types.PACKED
            return is_whole and self.is_as_in_tvm(inferred.result)
        sizes = types.sizes_of(inferred) or ()
        is_plain = all(type(x) in (ir.IntImm, ir.Var) or x in self._written for x in sizes)
        return is_plain and inferred is not None

    # ---- Blocks and bodies

    def open_dataflow(self) -> None:
        draft = self.drafts[-1]
        if draft.flow is not None:
            raise error("dataflow blocks cannot be nested", code="placement")
        draft.flow, draft.bound = [], {}

    def output(self, variables: Sequence[rx.Var]) -> None:
        draft = self.drafts[-1]
        if draft.flow is None or draft.outputs is not None:
            raise error("`R.output` belongs at the end of a dataflow block", code="placement")
        own = {each.var for each in draft.flow}
        for var in variables:
            if var not in own:
                raise error(f"`{var.name}` is not bound in this dataflow block", code="scope")
        draft.outputs = [*variables]

    def close_dataflow(self, span: Span, result: rx.Expr | None) -> list[rx.Var]:
        """End the block, and give its outputs. `result` is what a `return` in it returned."""
        draft = self.drafts[-1]
        listed = {*(draft.outputs or ()), *ir.find(result, rx.Var)}
        bindings, draft.flow, draft.outputs, draft.bound = draft.flow or [], None, None, {}
        outputs = [each.var for each in bindings if each.var in listed]
        block = rx.Dataflow(tuple(bindings), tuple(outputs), span=span)
        if bindings and draft.statements and type(last := draft.statements[-1]) is rx.Dataflow:
            joined = last.bindings + block.bindings, last.outputs + block.outputs
            draft.statements[-1] = rx.Dataflow(*joined, span=last.span)
        elif bindings:
            draft.statements.append(block)
        return outputs

    def open_branch(self) -> None:
        if self.drafts[-1].flow is not None:
            raise error("an `if` cannot be inside a dataflow block", code="placement")
        self.drafts.append(BodyDraft({*self.drafts[-1].sizes}))

    def close_branch(self, suffix: str) -> tuple[rx.Body, rx.Var]:
        """End a branch. Its last binding is its result, and gives the variable to copy."""
        body = rx.Body(tuple(self.drafts.pop().statements), rx.Tuple())
        if not body.statements:
            raise error("a branch must end by binding its result", code="placement")
        last = body.bindings[-1]
        is_leaf = not isinstance(last.value, (rx.If, ir.RelaxFunction, *_COMPOUND))
        if is_leaf and body.statements[-1] is last and isinstance(last.value, rx.Expr):
            return rx.Body(body.statements[:-1], last.value), last.var
        outer = last.var.replace()
        set_field_in_place(last.var, "name", outer.name + suffix)
        return body.replace(result=self.with_leaves(last.var)), outer


def inferred_type(value: Bound) -> rx.Type | None:
    with suppress(ScriptError):  # Operands that do not fit are for `check` to report.
        return infer(value) if isinstance(value, rx.Expr) else types.type_of(value)
    return None


def _adds_shape(stated: rx.Type | None, call: rx.Call) -> bool:
    """Whether an annotation is all that gives a call its shape, as for `R.unique`."""
    if types.sizes_of(stated) is None:
        return False
    inferred = inferred_type(call)
    return type(inferred) is type(stated) and types.sizes_of(inferred) is None


def _written_types(value: Bound) -> list[rx.Type | None]:
    """The types that a value states, and those of the shapes that it writes out."""
    operands, stated = (value.args, value.types) if isinstance(value, rx.Call) else ([value], ())
    shapes = [each for each in operands if isinstance(each, rx.Shape | rx.MatchCast)]
    return [*stated, *map(types.type_of, shapes)]
