"""The names that a Relax function sees without a definition, and the devices of its module."""

from collections.abc import Iterable, Mapping

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import ScriptError
from tvmscript_lite.frontend.core.scope import MISSING, Missing, Namespace
from tvmscript_lite.frontend.core.values import Member, ScriptValue
from tvmscript_lite.frontend.relax.values import Metadata
from tvmscript_lite.ir import relax as rx
from tvmscript_lite.source import Span

# In 2022, TVM's parser knew these itself. It also found a module's functions without `cls.`.
BARE_TYPES = ("Tensor", "Shape", "Tuple", "Callable", "Object")
_IMPLIED: dict[str, ScriptValue] = {
    **{name: Member(f"R.{name}") for name in BARE_TYPES},
    "relax": Member("R"),
    "_": None,
}


class ImpliedNames:
    """Implements `Namespace`: the host's names, and then those that need no definition."""

    def __init__(self, outer: Namespace, functions: Mapping[str, ScriptValue]) -> None:
        self._outer, self._implied = outer, {**_IMPLIED, **functions}

    def lookup(self, name: str) -> ScriptValue | Missing:
        if name == "metadata":  # A dump loads it from JSON, which we leave alone.
            return Metadata()
        try:
            value = self._outer.lookup(name)
        except ScriptError:
            if name not in self._implied:
                raise
            value = MISSING
        is_foreign_type = name in BARE_TYPES and type(value) is Member and value.path[:2] != "R."
        return self._implied.get(name, MISSING) if value is MISSING or is_foreign_type else value

    def definition(self, name: str) -> Span | None:
        return self._outer.definition(name)

    def visible(self) -> Iterable[str]:
        return self._outer.visible()


def device_name(written: str, global_infos: ir.Attrs) -> str:
    """The full name of a device: `cuda:0:global` for `cuda`. An unknown one stays as written."""
    kind, _, rest = written.partition(":")
    index, listed = rest.partition(":")[0] or "0", global_infos.get("vdevice")
    infos = [each for each in ir.find(listed, rx.GlobalInfo) if each.maker == "I.vdevice"]
    kinds = [next(ir.find(each, ir.Target)).kind for each in infos]
    places = [i for i, each in enumerate(kinds) if kind in (each, "vdevice")]
    if not index.isdecimal() or int(index) >= len(places):
        return written
    place = places[int(index)]
    return f"{kinds[place]}:{kinds[:place].count(kinds[place])}:{infos[place].args[2]}"
