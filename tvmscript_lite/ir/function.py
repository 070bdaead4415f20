"""Functions and modules: the nodes that a script defines."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from tvmscript_lite.ir.dtype import DType
from tvmscript_lite.ir.expr import NO_ATTRS, Attrs, Buffer, Var
from tvmscript_lite.ir.node import Node, binder, child, data, derived, ignored, node
from tvmscript_lite.ir.stmt import Stmt

if TYPE_CHECKING:
    from tvmscript_lite.ir import relax

PERSISTENT = "tirx.persistent_kernel"  # The attribute that `persistent=True` sets.


class Definition(Node):
    """What functions and modules share. The methods are shortcuts to higher layers."""

    __slots__ = ()

    def script(self, dialect: str | None = None, imports: bool = False) -> str:
        """The canonical text, for the TVM version `dialect` or else the one it was read from.

        With `imports`, the text is a file that Python can import.
        """
        from tvmscript_lite.printer import script

        return script(self, dialect, imports)

    def show(
        self, style: str | None = None, *, dialect: str | None = None, black_format: bool = False
    ) -> None:
        """Display the script: highlighted in a terminal or a notebook, and else as it is.

        `style` is "light", "dark" or the name of one of Pygments' styles. `black_format` is TVM's,
        and changes nothing.
        """
        from tvmscript_lite.printer.display import show

        show(self, style, dialect)

    def with_attr(self, key: str | Mapping[str, Any], value: Any = None) -> Self:
        """A copy with one more attribute, or with all those of a dict."""
        return self.with_attrs({key: value} if isinstance(key, str) else key)

    def with_attrs(self, attrs: Mapping[str, Any]) -> Self:
        """A copy with these attributes set, and without those whose value is None."""
        from tvmscript_lite.script.attributes import with_attrs

        return with_attrs(self, attrs)

    def without_attr(self, key: str) -> Self:
        return self.with_attrs({key: None})

    def __str__(self) -> str:
        return self.script()

    def __reduce__(self) -> tuple[Any, ...]:
        from tvmscript_lite.ir.flat import reduced

        return reduced(self)


@node
class PrimFunc(Definition):
    """A TensorIR function.

    `symbol` is the name that it exports, or None if it is private. Without `schedulable`, it is
    one of the native functions of TVM 0.25 and later, which have no blocks. `version` is the TVM
    that it was written for. Without `checked`, its author said `check_well_formed=False`.
    """

    name: str = ignored()
    params: tuple[Var | Buffer, ...] = binder()
    attrs: Attrs = child()
    body: Stmt = child()
    returns: DType | None = data(default=None)
    symbol: str | None = data(default=None)
    schedulable: bool = data(default=True)
    version: str | None = ignored(default=None)
    checked: bool = ignored(default=True)

    @property
    def buffer_map(self) -> dict[Var | Buffer, Buffer]:
        """The buffer of each parameter that has one. Here that is the parameter itself."""
        return {each: each for each in self.params if type(each) is Buffer}

    def specialize(self, values: Mapping[Any, Any], *, simplify: bool = False) -> "PrimFunc":
        """This function with values for some parameters or sizes. See `tvms.specialize`."""
        from tvmscript_lite.specialization import specialize

        return specialize(self, values, simplify=simplify)


@node
class RelaxFunction(Definition):
    """A Relax function, whose parts are in `ir.relax`. The fields are as in `PrimFunc`.

    `returns` is the type of its result, if we can state it as TVM would. `declared` repeats it if
    the author's annotation says more than the body does.
    """

    name: str = ignored()
    params: "tuple[relax.Var, ...]" = binder()
    attrs: Attrs = child()
    body: "relax.Body" = child()
    returns: "relax.Type | None" = derived(default=None)
    declared: "relax.Type | None" = child(default=None)
    symbol: str | None = data(default=None)
    is_pure: bool = data(default=True)
    version: str | None = ignored(default=None)
    checked: bool = ignored(default=True)

    def specialize(self, values: Mapping[Any, Any], *, simplify: bool = False) -> "RelaxFunction":
        """This function with values for some parameters or sizes. See `tvms.specialize`."""
        from tvmscript_lite.specialization import specialize

        return specialize(self, values, simplify=simplify)


@node
class OpaqueFunction(Node):
    """A member of a module that is kept as text. `reason` says why it could not be read."""

    name: str = ignored()
    text: str = ignored()
    tokens: tuple[str, ...] = data()
    reason: str = ignored(default="")


Function: TypeAlias = PrimFunc | RelaxFunction | OpaqueFunction


@node
class IRModule(Definition, Mapping[str, Function]):
    """Functions by name, in the order of their names. Make one with `IRModule.of`.

    `preamble` holds statements that are kept as text. `type_vars` are the sizes that the opaque
    members expect to be declared outside the class.
    """

    name: str = ignored()
    names: tuple[str, ...] = data()
    functions: tuple[Function, ...] = child()
    attrs: Attrs = child(default=NO_ATTRS)
    preamble: tuple[OpaqueFunction, ...] = child(default=())
    type_vars: tuple[str, ...] = ignored(default=())
    version: str | None = ignored(default=None)
    global_infos: Attrs = child(default=NO_ATTRS)

    __hash__ = Node.__hash__
    __eq__ = Node.__eq__

    @staticmethod
    def of(functions: Mapping[str, Function], name: str = "Module", **fields: Any) -> "IRModule":
        names = tuple(sorted(functions))
        return IRModule(name, names, tuple([functions[each] for each in names]), **fields)

    def specialize(
        self, values: Mapping[Any, Any], *, func: str | None = None, simplify: bool = False
    ) -> "IRModule":
        """This module with one function specialized. See `tvms.specialize`."""
        from tvmscript_lite.specialization import specialize

        return specialize(self, values, func=func, simplify=simplify)

    def __getitem__(self, name: str) -> Function:
        index = bisect_left(self.names, name)
        if self.names[index : index + 1] != (name,):
            raise KeyError(name)
        return self.functions[index]

    if not TYPE_CHECKING:  # A type checker would accept any name.

        def __getattr__(self, name):
            """`Module.f` is `Module["f"]`, unless a module has an attribute of that name."""
            if name not in self.marks.all and name in self.names:
                return self[name]
            raise AttributeError(f"this module has no attribute or function {name!r}")

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)


Script: TypeAlias = PrimFunc | RelaxFunction | IRModule
