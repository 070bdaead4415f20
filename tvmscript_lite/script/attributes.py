"""`with_attr` and its kind."""

from collections.abc import Mapping
from typing import Any, TypeVar, cast

from tvmscript_lite import ir
from tvmscript_lite.dialects import NEWEST, dialect
from tvmscript_lite.frontend.constants import BuiltinNames
from tvmscript_lite.frontend.core.language import ReadContext
from tvmscript_lite.frontend.core.scope import Scope
from tvmscript_lite.frontend.core.values import as_text, plain
from tvmscript_lite.frontend.tir.language import TensorIR
from tvmscript_lite.script.bridge import to_script
from tvmscript_lite.source import Source

_D = TypeVar("_D", bound=ir.Definition)


def with_attrs(definition: _D, attrs: Mapping[str, Any]) -> _D:
    """The keys and values mean what they would in the definition's own `T.func_attr`."""
    script = cast(ir.Script, definition)
    context = ReadContext(dialect(script.version) if script.version else NEWEST)
    builder = TensorIR(Source(""), Scope(BuiltinNames()), context).builder
    added, changes = dict(builder.annotations(plain(to_script(attrs)))), {}
    if "global_symbol" in added and type(script) is not ir.IRModule:
        symbol = added.pop("global_symbol")
        changes["symbol"] = None if symbol is None else as_text(symbol)
    kept = {key: value for key, value in {**script.attrs, **added}.items() if value is not None}
    return definition.replace(attrs=ir.Attrs.of(kept), **changes)
