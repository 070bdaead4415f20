"""Reads the Relax members of a module: its functions, and `I.module_global_infos`."""

from collections.abc import Callable, Mapping
from contextlib import suppress

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import ScriptError
from tvmscript_lite.frontend.core.language import ReadContext
from tvmscript_lite.frontend.core.scope import Scope
from tvmscript_lite.frontend.core.values import FunctionRef
from tvmscript_lite.frontend.relax.functions import RelaxReader, Surroundings
from tvmscript_lite.frontend.relax.language import Relax
from tvmscript_lite.ir import relax as rx
from tvmscript_lite.source import Source
from tvmscript_lite.syntax import tree


def read_global_infos(
    source: Source, scope: Scope, context: ReadContext, node: tree.Expr
) -> ir.Attrs:
    language = Relax(source, scope, context)
    return language.evaluator.convert(node, language.builder.annotations)


class RelaxMembers:
    """The Relax functions of one module. `scope_of` gives the names that each of `nodes` sees."""

    def __init__(
        self,
        source: Source,
        context: ReadContext,
        nodes: Mapping[str, tree.FunctionDef],
        scope_of: Callable[[tree.FunctionDef], Scope],
        functions: Mapping[str, FunctionRef],
        global_infos: ir.Attrs,
    ) -> None:
        self._source, self._context, self._nodes, self._scope_of = source, context, nodes, scope_of
        self._functions, self._global_infos = functions, global_infos
        self._types: dict[str, rx.Type | None] = {}

    def read(self, node: tree.FunctionDef) -> ir.RelaxFunction:
        reader = self._reader(node, self._context)
        function = reader.read(node)
        self._types[node.name] = reader.type
        return function

    def _reader(self, node: tree.FunctionDef, context: ReadContext) -> RelaxReader:
        module = Surroundings(self._functions, self._signature_of, self._global_infos)
        return RelaxReader(self._source, self._scope_of(node), context, module)

    def _signature_of(self, name: str) -> rx.Type | None:
        """As in TVM, a function that has not been read yet has the type that it declares."""
        if name not in self._types:
            self._types[name], returns = None, self._functions[name].returns
            if node := self._nodes.get(name):
                with suppress(ScriptError):  # It is reported when the function is read.
                    silent = ReadContext(self._context.dialect, unnamed=self._context.unnamed)
                    silent.live = self._context.live
                    self._types[name] = self._reader(node, silent).declared_type(node)
            elif isinstance(returns, ir.DType):  # A kernel, whose arguments `check` looks at.
                result = rx.VOID if returns is ir.VOID else rx.PrimType(returns)
                self._types[name] = rx.CallableType(None, result, True)
        return self._types[name]
