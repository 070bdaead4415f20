"""Prints whole functions and modules, with their header."""

import keyword
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import ScriptError
from tvmscript_lite.dialects import NEWEST, Dialect, Trait, writable
from tvmscript_lite.dialects.dialect import WRITABLE_VERSIONS
from tvmscript_lite.printer.core.output import INDENT, Output, identifier
from tvmscript_lite.printer.core.text import decorator_text
from tvmscript_lite.printer.tir.expressions import ExpressionPrinter
from tvmscript_lite.printer.tir.functions import print_function
from tvmscript_lite.printer.tir.signature import type_variables
from tvmscript_lite.recursion import with_recursion_limit
from tvmscript_lite.syntax.text import reindented

_DESCRIPTION_WIDTH = 80


@with_recursion_limit
def script(node: ir.Node, dialect: str | None = None, imports: bool = False) -> str:
    """The canonical text of a function or a module. See `PrimFunc.script`."""
    assert isinstance(node, ir.Script)
    printer = DefinitionPrinter(writable(dialect, node.version), is_loaded=imports)
    definition = printer.definition(node)
    return "\n".join([*printer.header(imports), *definition])


@with_recursion_limit
def python_file(
    scripts: Sequence[ir.Script],
    dialect: str | None = None,
    orders: Mapping[ir.Script, Sequence[str]] | None = None,
) -> str:
    """One importable file that defines these scripts.

    If there are several, each keeps its name, and `orders` may order the members of each module.
    """
    keep_names = len(scripts) > 1
    printer = DefinitionPrinter(writable(dialect, scripts[0].version), keep_names)
    printer.note_type_variables(scripts)
    orders = orders if orders and keep_names else {}
    definitions = ["\n".join(printer.definition(each, orders.get(each, ()))) for each in scripts]
    return "\n".join([*printer.header(importable=True), "\n\n\n".join(definitions)])


@with_recursion_limit
def describe(node: ir.Node) -> str:
    """An expression's text, cut short enough for a message."""
    text = expression_text(node)
    return text if len(text) <= _DESCRIPTION_WIDTH else text[: _DESCRIPTION_WIDTH - 3] + "..."


@with_recursion_limit
def expression_text(value: ir.Value) -> str:
    """An expression or an attribute value on its own, with each symbol under its own name."""
    if any(each.is_relax for each in ir.walk(value)):
        from tvmscript_lite.printer.relax.expressions import summary

        return summary(value)
    names = {each: each.name or "_" for each in ir.find(value, ir.Symbol)}

    def text_in(dialect: Dialect) -> str:
        printer = ExpressionPrinter(Output(ir.NO_ATTRS, ir.Stmt), dialect)
        printer.out.names.update(names)
        return printer.expr(value) if isinstance(value, ir.Expr) else printer.value(value)

    try:
        return text_in(NEWEST)
    except ScriptError:  # It holds something that was retired: use the last version that has it.
        for version in reversed(WRITABLE_VERSIONS):
            with suppress(ScriptError):
                return text_in(writable(version))
        raise


def for_version(node: ir.Script, dialect: Dialect) -> ir.Script:
    """A script in the form that a version reads. Only Relax has more than one."""
    functions = node.functions if isinstance(node, ir.IRModule) else [node]
    if node.version == dialect.version or ir.RelaxFunction not in map(type, functions):
        return node
    from tvmscript_lite.relax.conversion import converted

    return converted(node, dialect)


class DefinitionPrinter:
    """Prints functions and modules, and collects the imports and `TypeVar`s that they need.

    With `keep_names` they keep their own names, in place of `main` and `Module`. Without
    `is_loaded`, the text is only to be read, and a needless `check_well_formed=False` is left out.
    """

    def __init__(self, dialect: Dialect, keep_names: bool = False, is_loaded: bool = True) -> None:
        self.type_vars: set[str] = set()
        self._declared: list[str] = []  # The `type_vars` in TVM's order, which is by function.
        self.is_ill_formed = False  # Of the last definition.
        self._dialect = dialect
        self._keep_names, self._is_loaded = keep_names, is_loaded
        self.helper_imports: set[str] = set()
        self._module_type_vars: frozenset[str] = frozenset()
        self._uses_ir = self._uses_tir = self._is_symbolic = False
        self._other_text = ""  # All but TensorIR. The imports that it needs are found in it.

    def definition(self, node: ir.Script, order: Sequence[str] = ()) -> list[str]:
        """The lines of a definition. `order` lists a module's members, to override TVM's order."""
        self.is_ill_formed = False
        node = for_version(node, self._dialect)
        if isinstance(node, ir.IRModule):
            return self._module(node, order)
        name = identifier(node.name if self._keep_names else node.symbol or "main", "main")
        return self._function(node, f"{name}_" if keyword.iskeyword(name) else name, None)

    def note_type_variables(self, scripts: Sequence[ir.Script]) -> None:
        """Keep other sizes from taking a name that any of these scripts gives a `TypeVar`."""
        for each in scripts:
            self._module_type_vars |= set(getattr(each, "type_vars", ()))
            for function in each.functions if isinstance(each, ir.IRModule) else [each]:
                if isinstance(function, ir.PrimFunc):
                    self._module_type_vars |= {var.name for var in type_variables(function)}
                elif isinstance(function, ir.RelaxFunction):
                    sizes = ir.find(tuple([each.declared for each in function.params]), ir.Var)
                    self._module_type_vars |= {var.name for var in sizes}

    def header(self, importable: bool) -> list[str]:
        """The imports, which are comments unless `importable`, and the declarations of sizes."""
        uses_tir = self._uses_tir or re.search(r"\bT\.", self._other_text)
        wanted = {
            # Python would otherwise evaluate the annotations, and fail on their sizes.
            "from __future__ import annotations": importable
            and (self._is_symbolic or bool(self.type_vars)),
            "from typing import TypeVar": self.type_vars,
            "from tvm.script import ir as I": self._uses_ir
            or re.search(r"\bI\.", self._other_text),
            f"from tvm.script import {self._dialect.module} as T": uses_tir,
            "from tvm.tirx.layout import Axis": uses_tir and self._dialect.has(Trait.TILES),
            "from tvm.script import relax as R": re.search(r"\bR\.", self._other_text),
        }
        imports = [
            line if importable else f"# {line}" for line, is_used in wanted.items() if is_used
        ]
        imports += sorted(self.helper_imports)  # No reader could guess these, so they are real.
        names = dict.fromkeys([*self._declared, *sorted(self.type_vars)])
        return [*imports, "", *[f'{name} = TypeVar("{name}")' for name in names]]

    def _module(self, module: ir.IRModule, order: Sequence[str]) -> list[str]:
        self._uses_ir = True
        opaque = [each for each in module.functions if type(each) is ir.OpaqueFunction]
        self._other_text += (text := "\n".join(each.text for each in (*module.preamble, *opaque)))
        keeps_name = self._keep_names or re.search(rf"\b{re.escape(module.name)}\b", text)
        module_name = module.name if keeps_name else "Module"
        self.type_vars.update(module.type_vars)
        self.note_type_variables([module])

        lines = []
        if module.attrs:
            printer = ExpressionPrinter(Output(module, ir.Stmt), self._dialect)
            lines.append(f"{INDENT}I.module_attrs({printer.annotations(module.attrs)})")
            plain = ir.Attrs | ir.StringImm  # Any other node is written with `T.`.
            self._uses_tir |= not all(isinstance(each, plain) for each in ir.walk(module.attrs))
        if module.global_infos:
            from tvmscript_lite.printer.relax.expressions import RelaxPrinter

            infos = RelaxPrinter(Output(module, ir.Stmt), self._dialect).value(module.global_infos)
            lines.append(f"{INDENT}I.module_global_infos({infos})")
            self._other_text += lines[-1]
        lines += [_indented(each.text) for each in module.preamble]
        ranks = {name: rank for rank, name in enumerate(order)}
        names = sorted(
            module, key=lambda n: (ranks.get(n, 0), n == "main", type(module[n]) is not ir.PrimFunc)
        )
        for position, name in enumerate(names):
            if position:
                lines.append("")
            if isinstance(function := module[name], ir.OpaqueFunction):
                lines.append(_indented(function.text))
            else:
                lines += self._function(function, name, module_name)
        is_unchecked = self.is_ill_formed and self._dialect.has(Trait.OPTIONAL_CHECKS)
        decorator = decorator_text(
            "I.ir_module", ["check_well_formed=False"] if is_unchecked else []
        )
        return [decorator, f"class {module_name}:", *(lines or [f"{INDENT}pass"])]

    def _function(
        self, function: ir.PrimFunc | ir.RelaxFunction, name: str, module_name: str | None
    ) -> list[str]:
        if isinstance(function, ir.PrimFunc):
            printed = print_function(
                function, name, self._dialect, module_name, self._module_type_vars, self._is_loaded
            )
            self._uses_tir = True
        else:
            from tvmscript_lite.printer.relax import functions

            printed = functions.print_function(
                function, name, self._dialect, module_name, self._is_loaded
            )
            self._other_text += "\n".join(printed.lines)
        for path, alias in printed.imports.items():
            module, _, member = path.rpartition(".")
            renaming = "" if alias == member else f" as {alias}"
            self.helper_imports.add(f"from {module} import {member}{renaming}")
        self.is_ill_formed |= printed.is_ill_formed
        self._is_symbolic |= printed.has_symbolic_signature
        self.type_vars.update(printed.type_vars)
        self._declared += sorted(printed.type_vars)
        return printed.lines


def _indented(text: str) -> str:
    return INDENT + reindented(text, "", INDENT)
