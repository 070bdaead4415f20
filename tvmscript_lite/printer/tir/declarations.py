"""Prints the declarations of buffers, and of symbols that nothing else defines."""

from collections import Counter

from tvmscript_lite import ir
from tvmscript_lite.dialects import Trait
from tvmscript_lite.ir import ops, views
from tvmscript_lite.lazy import lazy_property
from tvmscript_lite.printer.core.text import tuple_text
from tvmscript_lite.printer.tir.expressions import ExpressionPrinter, has_constructor
from tvmscript_lite.syntax.literals import quote


def variables_in(value: object) -> list[ir.Var]:
    """Every use of a variable in some expressions, without looking into buffers."""
    found, stack = [], [value]
    while stack:
        item = stack.pop()
        if type(item) is ir.Var:
            found.append(item)
        elif type(item) is tuple:
            stack += item[::-1]
        elif isinstance(item, ir.Node) and type(item) is not ir.Buffer:
            stack += item.marks.get_children(item)[::-1]
    return found


def implicit_variables(buffer: ir.Buffer, stride_type: ir.DType) -> dict[ir.Expr, str]:
    """The stride and offset variables that declaring a buffer could create, and their fields."""
    candidates = {
        **{each: (f"strides[{i}]", stride_type) for i, each in enumerate(buffer.strides)},
        buffer.elem_offset: ("elem_offset", ops.index_type(buffer.shape)),
    }
    if not any(type(each) is ir.Var for each in candidates):
        return {}
    uses = Counter(variables_in((buffer.shape, buffer.strides, buffer.elem_offset)))
    return {
        var: field
        for var, (field, dtype) in candidates.items()
        if type(var) is ir.Var and uses[var] == 1 and var.dtype is dtype and not var.is_size
    }


class DeclarationPrinter:
    """Prints what defines the buffers and the free variables of one function."""

    def __init__(self, function: ir.PrimFunc, values: ExpressionPrinter) -> None:
        self.function, self.values = function, values
        self.out, self.dialect, self.has = values.out, values.dialect, values.has
        self.is_ill_formed = False  # Whether it uses a symbol that nothing defines.
        self._early: set[ir.Buffer] = set()  # Those that were needed before any declaration.
        values.declare = self._declare

    # ---- Symbols without a definition

    def _declare(self, symbol: ir.Symbol) -> str:
        with self.out.around_uses(symbol):
            if isinstance(symbol, ir.Var):
                self.declare_variables([symbol])
            else:
                assert isinstance(symbol, ir.Buffer)
                self.is_ill_formed = True
                self.write_buffer(symbol, "Buffer")
                self._early.add(symbol)
        return self.out.names[symbol]

    def declare_variables(self, variables: list[ir.Var]) -> None:
        if variables:
            self.is_ill_formed |= not self._bound.issuperset(variables)
            names = [self.out.names.get(var) or self.out.define(var) for var in variables]
            self.out.write(f"{', '.join(names)} = {', '.join(map(self.new_variable, variables))}")

    def new_variable(self, var: ir.Var) -> str:
        """The call that makes a variable, or a thread."""
        if var not in self._threads:
            return self.values.new_variable(var)
        dtype = "" if var.dtype is ir.INT32 else f', dtype="{var.dtype}"'
        return f"T.env_thread({quote(self._threads[var])}{dtype})"

    @lazy_property
    def _threads(self) -> dict[ir.Var, str]:
        stmts = ir.walk_statements(self.function.body)
        return {each.var: each.thread for each in stmts if type(each) is ir.Launch}

    @lazy_property
    def _bound(self) -> set[ir.Symbol]:
        """The symbols that something defines. Matching a buffer defines the sizes in it."""
        matched = [match.buffer for match in ir.find(self.function, ir.Match)]
        params = self.function.params
        threads = [each.var for each in ir.find(self.function, ir.IterVar) if each.thread]
        return ir.defined_in(self.function).union(ir.find((*params, *matched, *threads), ir.Var))

    # ---- Buffers

    def buffer_arguments(
        self, buffer: ir.Buffer, name: str, stride_type: ir.DType, shape: str = ""
    ) -> list[str]:
        """The arguments that describe a buffer. A `shape` is given only in a signature."""
        out, is_parameter = self.out, bool(shape)
        implicit = {
            var: field
            for var, field in implicit_variables(buffer, stride_type).items()
            if type(var) is ir.Var and out.is_local(var)
        }
        fields = (*buffer.shape, buffer.data, *buffer.strides, buffer.elem_offset)
        bare = [each for each in fields if type(each) is ir.Var and each not in implicit]
        new = [var for var in dict.fromkeys(bare) if out.is_local(var)]
        for var in new:
            out.define(var)

        items = [shape or tuple_text([self.values.expr(size) for size in buffer.shape])]
        if is_parameter or buffer.dtype is not ir.FLOAT32:
            items.append(f'"{self.values.dtype_name(buffer.dtype)}"')
        if buffer.data is not None:
            items.append(f"data={self.values.expr(buffer.data)}")
        if buffer.strides:
            strides = [
                quote(each.name or "s")
                if type(each) is ir.Var and each in implicit
                else self.values.expr(each)
                for each in buffer.strides
            ]
            items.append(f"strides={tuple_text(strides)}")
        offset = buffer.elem_offset
        is_default = ir.identical(offset, ops.zero_offset(buffer.shape))
        # A factor without an offset would make the offset a variable.
        if offset not in implicit and (not is_default or buffer.offset_factor != 1):
            items.append(f"elem_offset={self.values.expr(offset)}")
        items += self._placement(buffer, states_factor=offset in implicit)

        self.declare_variables(new)
        for var, field in implicit.items():
            out.alias(var, f"{name}.{field}")
        return items

    def _placement(self, buffer: ir.Buffer, states_factor: bool) -> list[str]:
        items = []
        if buffer.scope != "global":
            items.append(f"scope={quote(buffer.scope)}")
        if buffer.align != ir.DEFAULT_ALIGNMENT:
            items.append(f"align={buffer.align}")
        if states_factor or buffer.offset_factor != 1:
            items.append(f"offset_factor={buffer.offset_factor}")
        if buffer.broadcasts:
            self.dialect.require(Trait.BUFFER_TYPES, buffer.span)
            items.append('buffer_type="auto"')
        if buffer.axis_separators:
            self.dialect.require(Trait.AXIS_SEPARATORS, buffer.span)
            items.append(f"axis_separators={list(buffer.axis_separators)}")
        if buffer.layout is not None:
            self.dialect.require(Trait.TILES, buffer.span)
            items.append(f"layout={self.values.value(buffer.layout)}")
        elif not self.function.schedulable and not buffer.tiled and self.has(Trait.TILES):
            items.append("layout=None")
        if buffer.address is not None:
            self.dialect.require(Trait.TILES, buffer.span)
            items.append(f"allocated_addr={self.values.value(buffer.address)}")
        return items

    def write_buffer(self, buffer: ir.Buffer, meaning: str, source: str = "") -> None:
        """Write `A = T.meaning(source, shape, ...)`."""
        name = self.out.define(buffer)
        stride_type = ops.index_type(buffer.shape) if source else ir.INT32
        items = self.buffer_arguments(buffer, name, stride_type)
        items = [source, *items] if source else items
        self.out.write(f"{name} = T.{self.dialect.spell(meaning)}({', '.join(items)})")

    # ---- Statements that define buffers

    def block_buffers(self, node: ir.Block) -> None:
        for buffer in node.buffers:
            self.write_buffer(buffer, "block_buffer")
        for match in node.matches:
            self.write_buffer(match.buffer, "match_buffer", self.values.region(match.source))

    def declaration(self, node: ir.Declare) -> None:
        buffer, owner = node.buffer, views.viewed(node.buffer)
        if buffer in self._early and buffer.data is not None:
            return  # A block's regions use it, and the `T.Buffer` before them reads as this view.
        if owner and self.has(Trait.BUFFER_SHORTHANDS) and (view := self._view(buffer, owner)):
            source = self.values.buffer(owner)
            self.out.write(f"{self.out.define(buffer)} = {source}.view({view})")
        else:
            self.write_buffer(buffer, "decl_buffer")

    def _view(self, buffer: ir.Buffer, owner: ir.Buffer) -> str:
        """The arguments with which `owner.view` gives this buffer, if there are any."""
        if owner.layout is not None or buffer.tiled != owner.tiled or owner in self.values.scalars:
            return ""
        if buffer.dtype is owner.dtype:
            is_new_shape = not ir.identical(buffer.shape, owner.shape)
            is_view = is_new_shape and views.is_alike(views.reshaped(owner, buffer.shape), buffer)
            return self.values.exprs(buffer.shape) if is_view else ""
        last = ops.int_value(owner.shape[-1]) if owner.shape else None
        if last is None or not buffer.dtype.is_number or not owner.tiled:
            return ""
        fills = last * owner.dtype.bits % buffer.dtype.bits == 0
        is_view = fills and views.is_alike(views.retyped(owner, buffer.dtype), buffer)
        return f'"{self.values.dtype_name(buffer.dtype)}"' if is_view else ""

    def is_scalar(self, node: ir.Allocate) -> bool:
        """Whether an allocation is spelled as a mutable scalar."""
        buffer = node.buffer
        if not buffer.tiled or node.annotations or not self.has(Trait.MUTABLE_SCALARS):
            return False
        plain = ops.new_buffer("", [ops.const(1)], buffer.dtype, scope=buffer.scope)
        is_plain = buffer.dtype.is_number and buffer.data is None and views.is_alike(buffer, plain)
        is_plain = is_plain and has_constructor(buffer.dtype, self.dialect)
        return is_plain and (buffer.scope == "local" or self.function.schedulable)

    def scalar(self, buffer: ir.Buffer, value: ir.Expr | None) -> None:
        initial = "" if value is None else f" = {self.values.expr(value)}"
        self.values.scalars.add(buffer)
        name = self.out.define(buffer)
        if buffer.scope == "local":
            self.out.write(f"{name}: {self.values.type_text(buffer.dtype)}{initial}")
        else:
            self.out.write(f'{name} = T.alloc_scalar("{buffer.dtype}", {quote(buffer.scope)})')

    def allocation(self, node: ir.Allocate, following: ir.Stmt | None) -> None:
        if node.contents is not None:
            self.dialect.require(Trait.CONSTANT_ALLOCATIONS, node.span)
        if node.condition is not None:
            self.dialect.require(Trait.CONDITIONAL_ALLOCATIONS, node.span)
        buffer = node.buffer
        if not self.has(Trait.BUFFER_ALLOCATIONS):
            return self._pointer_allocation(node, following)
        name = self.out.define(buffer)
        items = self.buffer_arguments(buffer, name, ir.INT32) + self._extras(node)
        function = self.dialect.spell("allocate_buffer")
        if self.has(Trait.BUFFER_SHORTHANDS) and buffer.scope in ("local", "shared"):
            items.remove(f'scope="{buffer.scope}"')
            function = f"alloc_{buffer.scope}"
        return self.out.write(f"{name} = T.{function}({', '.join(items)})")

    def _extras(self, node: ir.Allocate) -> list[str]:
        # The reader turns plain numbers here into constants, so an int32 needs no wrapper.
        entries = [
            each.value if type(each) is ir.IntImm and each.dtype is ir.INT32 else each
            for each in node.annotations.entries
        ]
        annotations = node.annotations.replace(entries=tuple(entries))
        return [
            *([self.values.expr(node.condition)] if node.condition else []),
            *([f"annotations={self.values.annotations(annotations)}"] if annotations else []),
        ]

    def _pointer_allocation(self, node: ir.Allocate, following: ir.Stmt | None) -> None:
        """Before 0.24, memory is a pointer, and `T.decl_buffer` without one allocates its own."""
        buffer, out = node.buffer, self.out
        plain = ops.new_buffer("", buffer.shape, buffer.dtype, scope=buffer.scope)
        # The reader would merge an allocation with a view of all of it that comes right after.
        would_merge = type(following) is ir.Declare and views.is_whole_view(
            following.buffer, buffer
        )
        is_pointer = (
            buffer not in self._accessed and not would_merge and views.is_alike(buffer, plain)
        )
        extras = self._extras(node)
        if node.contents is None and not extras and not is_pointer:
            return self.write_buffer(buffer, "decl_buffer")
        shape, dtype = (
            f"[{self.values.exprs(buffer.shape)}]",
            f'"{self.values.dtype_name(buffer.dtype)}"',
        )
        call = f"T.allocate({', '.join([shape, dtype, quote(buffer.scope), *extras])})"
        if node.contents is not None:
            items = [self.values.value(node.contents), dtype, shape, *extras]
            call = f"T.allocate_const({', '.join(items)})"
        if is_pointer:
            self.values.pointers.add(buffer)
            return out.write(f"{out.define(buffer)} = {call}")
        pointer = ir.Var(f"{buffer.name}_data", ir.BufferData(buffer).dtype)
        out.write(f"{out.define(pointer)} = {call}")
        name = out.define(buffer)
        items = self.buffer_arguments(buffer.replace(data=pointer), name, ir.INT32)
        return out.write(f"{name} = T.decl_buffer({', '.join(items)})")

    @lazy_property
    def _accessed(self) -> set[ir.Node]:
        """The buffers that are used as buffers, not only for their pointer."""
        users = (
            n for n in ir.walk(self.function) if not isinstance(n, ir.BufferData | ir.Allocate)
        )
        return {child for node in users for child in ir.children(node) if type(child) is ir.Buffer}
