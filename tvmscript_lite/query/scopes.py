"""Variables and buffers that are used where nothing defines them."""

from collections.abc import Sequence

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import Diagnostic
from tvmscript_lite.ir.threads import as_loop
from tvmscript_lite.lazy import lazy_property
from tvmscript_lite.query.regions import has_inferred_regions
from tvmscript_lite.source import Span

# What these define lasts to the end of the node around them.
_WITHOUT_BODY = (ir.Bind, ir.Allocate, ir.Declare, ir.OpaqueBind, ir.Axis, ir.Match)
# The commonest of the nodes that define nothing and have no rule of their own.
_PLAIN = frozenset([ir.Load, ir.Store, ir.Range, ir.Cast])


def scope_errors(function: ir.PrimFunc, outer: Sequence[ir.Symbol] = ()) -> list[Diagnostic]:
    """`outer` are symbols that count as defined around the function."""
    checker = _ScopeChecker(function, outer)
    checker.visit(function.body, function.span)
    return checker.findings


class _ScopeChecker:
    def __init__(self, function: ir.PrimFunc, outer: Sequence[ir.Symbol]) -> None:
        self.findings: list[Diagnostic] = []
        self._function = function
        # A dict keeps the order of definition, so a scope ends by dropping the last entries.
        self._visible: dict[ir.Symbol, None] = dict.fromkeys(ir.find(function.params, ir.Symbol))
        self._outer = {*outer}
        self._reported: dict[object, None] = {}
        self._blocks: list[ir.Block] = []  # Those with axes.
        self._loop_depths: dict[ir.Symbol, int] = {}

    @lazy_property
    def _bound_somewhere(self) -> set[ir.Symbol]:
        return ir.defined_in(self._function)

    def visit(self, node: object, span: Span | None) -> None:
        if type(node) is tuple:
            for item in node:
                if type(item) is not ir.IntImm:
                    self.visit(item, span)
        elif type(node) is ir.IntImm or not isinstance(node, ir.Node):
            pass
        elif type(node) in _PLAIN:
            self.visit(node.marks.get_children(node), node.span or span)
        elif isinstance(node, ir.Symbol):
            self._use(node, span)
        elif node.marks.children:
            count = len(self._visible)
            self._visit_fields(node, node.span or span)
            while len(self._visible) > count and not isinstance(node, _WITHOUT_BODY):
                self._visible.popitem()

    def _visit_fields(self, node: ir.Node, span: Span | None) -> None:
        match node:
            case ir.Binary() | ir.If():  # Their chains may be too long for recursion.
                pending: list[tuple[ir.Node, Span | None]] = [(node, span)]
                while pending:
                    part, span = pending.pop()
                    if type(part) is type(node):
                        pending += [(each, part.span or span) for each in ir.children(part)[::-1]]
                    else:
                        self.visit(part, span)
                return None
            case ir.For(var=var):
                self._loop_depths[var] = len(self._blocks)
            case ir.Match(buffer=buffer):  # Matching gives values to the variables that are new.
                fields = buffer.shape, buffer.strides, buffer.elem_offset
                self._visible.update(dict.fromkeys(ir.find(fields, ir.Var)))
            case ir.Attr(value=value, body=body):
                if launch := as_loop(node):
                    self._visible[launch.var] = None
                elif node.key == "buffer_bind_scope":  # The `T.match_buffer` of lowered code.
                    for buffer in [*ir.find(node.subject, ir.Buffer)][:1]:
                        fields = buffer.shape, buffer.strides, buffer.elem_offset
                        self._visible.update(dict.fromkeys([buffer, *ir.find(fields, ir.Var)]))
                return self.visit((value, body), span)
            case ir.Region(buffer, ranges) if buffer.data is not None:
                return self.visit(ranges, span)  # A block may list a view that its body declares.
            case ir.Realize(region):
                self._visible[region.buffer] = None
        marks, depth = node.marks, len(self._blocks)
        for name, value in zip(marks.children, marks.get_children(node), strict=True):
            if name in marks.binders:
                for symbol in value if type(value) is tuple else [value]:
                    self._define(symbol, span)
            elif type(node) is ir.Block and name in ("reads", "writes"):
                self._visit_regions(node, name, span)
            elif name != "annotations":
                self.visit(value, span)
            if name == "buffers" and type(node) is ir.Block and node.axes:
                self._blocks.append(node)  # The bindings and the predicate were still outside.
        del self._blocks[depth:]
        return None

    def _visit_regions(self, block: ir.Block, part: str, span: Span | None) -> None:
        """Inferred regions can only repeat the faults of the body, which has the better lines."""
        count, reported = len(self.findings), len(self._reported)
        self.visit(getattr(block, part), span)
        if self.findings[count:] and has_inferred_regions(block, part):
            del self.findings[count:]
            while len(self._reported) > reported:
                self._reported.popitem()

    def _define(self, symbol: ir.Symbol, span: Span | None) -> None:
        if type(symbol) is ir.Buffer:
            # A declaration defines a stride or an offset that is a variable bound nowhere else.
            for value in (*symbol.strides, symbol.elem_offset):
                if type(value) is ir.Var and value not in self._bound_somewhere:
                    self._visible[value] = None
            self.visit(symbol.marks.get_children(symbol), symbol.span or span)
        self._visible[symbol] = None

    def _use(self, symbol: ir.Symbol, span: Span | None) -> None:
        name = symbol.name or "_"
        if type(symbol) is ir.Var and symbol.dtype is ir.UNKNOWN:  # It may be a host's value.
            return
        if symbol not in self._visible:
            if symbol in self._bound_somewhere:
                hint = "use it only within the statement that defines it"
                self._report(symbol, "scope", f"`{name}` is used outside its scope", span, hint)
            elif symbol in self._outer:
                return
            elif type(symbol) is ir.Buffer:
                hint = "make it a parameter, allocate it, or give it `data=`"
                self._report(symbol, "undefined", f"the buffer `{name}` has no memory", span, hint)
            else:
                hint = "make it a parameter, or use it in the shape of one"
                self._report(symbol, "undefined", f"nothing gives `{name}` a value", span, hint)
        elif self._loop_depths.get(symbol, len(self._blocks)) < len(self._blocks):
            block = self._blocks[-1]
            message = f"the loop variable `{name}` is used inside block `{block.name}`"
            axes = [axis.var.name for axis in block.axes if ir.identical(axis.value, symbol)]
            hint = f"use its axis `{axes[0]}`" if axes else "bind it to an axis, and use that"
            self._report((symbol, block), "outer-loop-variable", message, span, hint)

    def _report(self, key: object, code: str, message: str, span: Span | None, hint: str) -> None:
        if key not in self._reported:
            self._reported[key] = None
            self.findings.append(Diagnostic(message, span, hint, code))
