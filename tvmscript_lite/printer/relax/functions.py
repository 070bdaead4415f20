"""Prints one Relax function: its decorator, its signature, its declarations and its body."""

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import error
from tvmscript_lite.dialects import Dialect, Trait
from tvmscript_lite.ir import relax as rx
from tvmscript_lite.printer.core.output import INDENT, Output
from tvmscript_lite.printer.core.text import decorator_text
from tvmscript_lite.printer.relax.expressions import RelaxPrinter
from tvmscript_lite.printer.tir.functions import PrintedFunction
from tvmscript_lite.relax import types
from tvmscript_lite.relax.conversion import computed_with

_ALIAS = "cls"


def print_function(
    function: ir.RelaxFunction,
    name: str,
    dialect: Dialect,
    module_name: str | None,
    is_loaded: bool,
) -> PrintedFunction:
    """Print a function under `name`, as a member of a module if that is named.

    `is_loaded` says that the text is for TVM to load, not only to be read.
    """
    out = Output(function, rx.Body, "", frozenset([_ALIAS, "metadata", module_name or "Module"]))
    values = RelaxPrinter(out, dialect)
    values.is_own_version = function.version == dialect.version
    printer = _FunctionPrinter(values, module_name or "Module")
    is_unchecked = not function.checked and is_loaded and dialect.has(Trait.OPTIONAL_CHECKS)
    options = {
        "private=True": function.symbol is None,
        "check_well_formed=False": is_unchecked and not module_name,
    }
    lines = printer.function(function, name, [each for each in options if options[each]])
    type_vars = sorted(printer.type_vars)
    return PrintedFunction(
        _indented(lines) if module_name else lines,
        type_vars,
        bool(type_vars) or printer.is_symbolic,
        is_unchecked,
        {},
    )


class _FunctionPrinter:
    """Each method gives lines, without a margin."""

    def __init__(self, values: RelaxPrinter, module_name: str) -> None:
        self._module_name = module_name
        self.type_vars: set[str] = set()
        self._values, self._out, self._has = values, values.out, values.has
        self._prelude: list[str] = []  # The declarations that open the innermost function.
        self._in_signature = False
        self._signature_sizes: set[ir.Symbol] = set()
        self._parameter_sizes: set[ir.Symbol] = set()
        self.is_symbolic = False  # A signature uses a parameter, which Python cannot evaluate.
        self._needed: set[ir.Node] = set()
        values.tir.declare, values.module_alias = self._declare, self._module_alias
        values.is_quoted = self._is_quoted

    def function(self, node: ir.RelaxFunction, name: str, options: list[str]) -> list[str]:
        values, outer = self._values, self._prelude
        self._prelude = prelude = []
        if not self._has(Trait.PRIM_EXPRESSIONS):
            self._needed |= computed_with(node)
        self._in_signature, self._signature_sizes = True, set()
        params = ", ".join([self._parameter(each) for each in node.params])
        returns = f" -> {values.type_text(_plain(node.returns))}" if node.returns else ""
        self._in_signature = False
        attrs = dict(node.attrs)
        if node.symbol is not None and node.symbol != name:
            attrs["global_symbol"] = node.symbol
        if attrs:
            prelude.append(f"R.func_attr({values.annotations(ir.Attrs.of(attrs))})")
        body = self._statements(node.body)
        body.append(f"return {values.expr(node.body.result)}")
        self._prelude = outer
        decorator = decorator_text("R.function", ["pure=False"] * (not node.is_pure) + options)
        return [decorator, f"def {name}({params}){returns}:", *_indented([*prelude, *body])]

    # ---- Names

    def _parameter(self, var: rx.Var) -> str:
        stated = self._printed_type(var)
        name = self._define(var)
        return f"{name}: {self._values.type_text(stated)}" if stated else name

    def _printed_type(self, var: rx.Var) -> rx.Type | None:
        """A scalar's type names the size that stands for it only if the two need a name each."""
        size = var.type.value if isinstance(var.type, rx.PrimType) else None
        is_own = type(size) is ir.Var and size not in self._out.names and size not in self._needed
        return var.type and _plain(var.type) if is_own else var.type

    def _define(self, var: rx.Var) -> str:
        size = var.type.value if isinstance(var.type, rx.PrimType) else None
        if type(size) is ir.Var and self._has(Trait.PRIM_EXPRESSIONS):
            if size not in self._out.names:
                self._parameter_sizes.update([size] * self._in_signature)
                return self._out.alias(size, self._out.define(var))
        elif type(size) is ir.Var:
            self._values.scalars[size] = var
            if size in self._needed:  # The size keeps the name, since quoted shapes say it.
                self._values.tir.name(size)
        return self._out.define(var)

    def _declare(self, symbol: ir.Symbol) -> str:
        """Name a size at its first use. It lasts to the end of the function."""
        name = self._out.names[symbol] = self._out.reserve(symbol.name or "v")
        if self._in_signature:
            self._signature_sizes.add(symbol)
        if self._in_signature and self._has(Trait.TYPE_VARIABLES):
            self.type_vars.add(name)
        elif isinstance(symbol, ir.Var):
            self._prelude.append(f"{name} = {self._values.tir.new_variable(symbol)}")
        return name

    def _is_quoted(self, size: ir.Expr) -> bool:
        """Python evaluates a signature, so there a size is a string unless it is a `TypeVar`."""
        if (
            self._in_signature
            and self._parameter_sizes
            and ir.mentions(size, self._parameter_sizes)
        ):
            if not self._has(Trait.ANY_BUFFER_IN_SIGNATURE):
                return True
            self.is_symbolic = True
        if not self._in_signature or (type(size) is ir.Var and self._has(Trait.TYPE_VARIABLES)):
            return False
        return ir.mentions(size, self._signature_sizes)

    def _module_alias(self) -> str:
        line = f"{_ALIAS} = {self._module_name}"
        if line not in self._prelude:
            self._prelude.append(line)
        return _ALIAS

    # ---- Statements

    def _statements(self, body: rx.Body) -> list[str]:
        lines = []
        for each in body.statements:
            if isinstance(each, rx.Binding):
                lines += self._binding(each)
                continue
            inner = [
                line
                for binding in each.bindings
                for line in self._binding(binding, binding.var in each.outputs)
            ]
            outputs = [self._out.names[var] for var in each.outputs]
            lines += ["with R.dataflow():", *_indented([*inner, f"R.output({', '.join(outputs)})"])]
        return lines

    def _binding(self, node: rx.Binding, is_output: bool = False) -> list[str]:
        value, var = node.value, node.var
        if isinstance(value, ir.RelaxFunction):
            name = self._define(var)
            self._out.open(value)
            lines = self.function(value, name, [])
            self._out.close_inline()
            return lines
        if isinstance(value, rx.If):
            return self._if(value, self._target(node))
        text = self._assigned(value, node.is_annotated)
        if types.is_void(var.type) and not node.is_annotated and not is_output:
            return [text]
        return [f"{self._target(node)} = {text}"]

    def _assigned(self, value: rx.Expr, is_annotated: bool) -> str:
        """A value as the right side of `=`, where a bare number would be a tensor."""
        text = self._values.expr(value)
        if isinstance(value, rx.Tuple) and len(value.fields) > 1:
            return text[1:-1]
        match value:
            case rx.PrimValue(ir.IntImm(number, dtype)) if self._has(Trait.PRIM_EXPRESSIONS):
                literal = bool(number) if dtype is ir.BOOL else number
                return str(literal) if is_annotated else f"T.{dtype}({literal})"
        return text

    def _target(self, node: rx.Binding) -> str:
        var = node.var
        size = var.type.value if isinstance(var.type, rx.PrimType) else None
        if size in self._needed:
            message = f"TVM {self._values.dialect.version} cannot compute a size from `{var.name}`"
            raise error(message, node.span, code="inexpressible")
        if var.type is None or not (node.is_annotated or types.is_void(var.type)):
            return self._define(var)
        annotation = self._values.type_text(_plain(var.type))
        return f"{self._define(var)}: {annotation}"

    def _if(self, node: rx.If, target: str) -> list[str]:
        lines = []
        condition = self._values.expr(node.condition)
        for header, body in (f"if {condition}:", node.then), ("else:", node.otherwise):
            self._out.open(body)
            inner = self._statements(body)
            inner.append(f"{target} = {self._assigned(body.result, ':' in target)}")
            self._out.close_inline()
            lines += [header, *_indented(inner)]
        return lines


def _indented(lines: list[str]) -> list[str]:
    return [INDENT + line for line in lines]


def _plain(type_: rx.Type) -> rx.Type:
    """A type without the size that stands for a scalar."""
    return rx.PrimType(type_.dtype) if isinstance(type_, rx.PrimType) else type_
