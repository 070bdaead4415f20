"""The values that an expression in a script can have.

Each `as_*` function converts a value to what a construct needs, or raises an error.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, TypeAlias, TypeGuard

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import ScriptError, error
from tvmscript_lite.records import record
from tvmscript_lite.source import Source, Span
from tvmscript_lite.syntax import tree

if TYPE_CHECKING:
    from tvmscript_lite.frontend.core.evaluator import Evaluator
    from tvmscript_lite.frontend.core.scope import Namespace

SCALARS = (bool, int, float, str, type(None))
_TVM_MODULES = ("T.", "I.", "R.", "tvm.")


class Construct:
    """A value that exists only while a script is read. A language may add kinds of its own."""

    description: ClassVar[str]  # As an error message names it.


Scalar: TypeAlias = bool | int | float | str | None
Container: TypeAlias = (
    tuple["ScriptValue", ...]
    | list["ScriptValue"]
    | dict["ScriptValue", "ScriptValue"]
    | set["ScriptValue"]
)
ScriptValue: TypeAlias = Scalar | Container | range | slice | ir.Node | ir.DType | Construct


@dataclass
class Member(Construct):
    """An imported module or something in it, by its canonical path, such as `T.axis.spatial`.

    A module whose file was read has `attribute`, which gives what a name in it is known to be.
    """

    path: str
    attribute: Callable[[str], ScriptValue] | None = field(default=None, compare=False, repr=False)

    def __bool__(self) -> bool:
        return known(self) is self


class OneShot(list[ScriptValue]):
    """The items of an iterator, such as a generator. In Python, a second use finds it spent."""

    is_spent = False


class View(list[ScriptValue]):
    """The keys, values or items of a dict. In Python, they change when it does."""


@record
class PythonFunction(Construct):
    """One of Python's builtins or methods, or a version of it that respects our limits."""

    description = "a function"
    function: Callable[..., ScriptValue]
    name: str = ""


@record
class Closure(Construct):
    """A lambda, a helper function or a macro. Without a `scope`, it sees its caller's names."""

    description = "a function"
    name: str
    parameters: Sequence[tree.Parameter]
    defaults: Mapping[str, ScriptValue]
    body: tree.Expr | tree.Suite
    source: Source
    scope: "Namespace | None"
    is_macro: bool = False
    is_python: bool = False  # Whether Python would run it, and not the reader of scripts.


@record
class MetaVar(Construct):
    """The result of `meta_var`: assigning it names the value itself, and emits no binding."""

    description = "a `meta_var`"
    value: ScriptValue


@record
class SizeName(Construct):
    """A `TypeVar`, which becomes a size variable in each function that uses it."""

    description = "a `TypeVar`"
    name: str


@record
class FunctionRef(Construct):
    """A function of the module being read: `cls.f`. `span` is that of its name in its `def`."""

    description = "a function"
    name: str
    span: Span
    returns: ScriptValue


@record
class ModuleRef(Construct):
    """The module being read."""

    description = "a module"
    functions: dict[str, FunctionRef]


@record
class HostObject(Construct):
    """An object of the host program, with the attributes that were given: `-D config.heads=8`."""

    description = "an object"
    name: str
    fields: dict[str, ScriptValue]


class LiveValue(Construct):
    """An object of a running program. Only its decorators make one: no file that is read does."""

    original: object

    def plain(self) -> ScriptValue:
        """The number, string, container or node that it is for a construct; else itself."""
        raise NotImplementedError

    def items(self) -> Sequence[ScriptValue]:
        raise NotImplementedError

    def apply(
        self,
        evaluator: "Evaluator",
        function: object,
        args: Sequence[ScriptValue],
        keywords: Mapping[str, ScriptValue],
        span: Span | None,
    ) -> ScriptValue:
        """Have the program call a function: this object, or an operator on it."""
        raise NotImplementedError


def plain(value: ScriptValue) -> ScriptValue:
    """A value with each `LiveValue` in it as a construct takes it."""
    if isinstance(value, LiveValue):
        return value.plain()
    if type(value) is tuple or type(value) is list:
        return type(value)([plain(each) for each in value])
    if type(value) is dict:
        return {plain(key): plain(item) for key, item in value.items()}
    if type(value) is slice:
        return slice(plain(value.start), plain(value.stop), plain(value.step))
    return MetaVar(plain(value.value)) if type(value) is MetaVar else value


def describe(value: object) -> str:
    """A value as an error message names it."""
    kind = type(value).__name__.lower()
    match value:
        case Member(path):
            return f"`{path}`"
        case OneShot():
            return "an iterator"
        case Construct():
            return value.description
        case ir.Expr():
            return f"an expression of type {value.dtype}"
        case ir.Symbol() if value.name:
            kind = "variable" if kind == "var" else kind
            return f"the {kind} `{value.name}`"
        case bool() | float() | None:
            return f"`{value}`"
        case int() | str():
            return f"`{value!r}`" if len(repr(value)) < 40 else f"a long {kind}"
    return f"a {kind}"


def expected(what: str, value: object, hint: str = "") -> ScriptError:
    if type(value) is Member and value.path.startswith("."):
        message = f"`{value.path}` is unknown: its file is unreadable or gives no certain value"
        return error(message, hint="give its value with `-D NAME=VALUE`", code="type")
    if type(value) is Member and not value.path.startswith(_TVM_MODULES):
        hint = hint or "only relative imports are followed; give its value with `-D NAME=VALUE`"
    return error(f"expected {what}, not {describe(value)}", hint=hint, code="type")


def unwrapped(value: ScriptValue) -> ScriptValue:
    """A value without any `meta_var` around it."""
    while type(value) is MetaVar:
        value = value.value
    return value


def changing_parts(value: ScriptValue) -> list[tuple[int, ScriptValue]]:
    """The lists, dicts and sets in a value, and the functions that may hold some, with depths."""
    found: list[tuple[int, ScriptValue]] = []
    depth, level = 0, [unwrapped(value)]
    while level:
        found += [
            (depth, each)
            for each in level
            if isinstance(each, list | dict | set | Closure | PythonFunction)
        ]
        parts = [[*each.values()] if isinstance(each, dict) else each for each in level]
        items = [item for each in parts if isinstance(each, tuple | list) for item in each]
        depth, level = depth + 1, [*{id(each): unwrapped(each) for each in items}.values()]
    return found


def mutable_depths(value: ScriptValue) -> frozenset[int]:
    parts = changing_parts(value)
    return frozenset(depth for depth, each in parts if isinstance(each, list | dict | set))


def known(value: ScriptValue) -> ScriptValue:
    """A value that may be tested or compared, as what another module holds may not."""
    if type(value) is Member and value.path.partition(".")[0] not in ("T", "I", "R", "Axis"):
        name = value.path.rpartition(".")[2]
        hint = "only relative imports are followed; give its value with `-D NAME=VALUE`"
        raise error(f"`{name}` cannot be known: it is imported", hint=hint, code="host")
    return value


def as_lasting(value: ScriptValue) -> ScriptValue:
    """A value to keep in a name or a collection, where its uses can no longer be counted."""
    if type(value) is OneShot:
        raise error("an iterator may be spent by the time it is used", code="host")
    return value


def as_iterable(value: ScriptValue) -> Sequence[ScriptValue]:
    value = unwrapped(value)
    if isinstance(value, LiveValue):
        return value.items()
    if isinstance(value, set) and len(value) > 1:
        raise error("the order of a set cannot be known", hint="sort it first", code="host")
    return [*value] if isinstance(value, dict | str | set) else as_items(value)


def as_int(value: ScriptValue) -> int:
    if type(value) is ir.IntImm:
        return value.value
    if not isinstance(value, int):
        raise expected("an integer constant", value)
    return int(value)


def as_text(value: ScriptValue) -> str:
    if type(value) is ir.StringImm:
        return value.value
    if not isinstance(value, str):
        raise expected("a string", value)
    return value


def as_items(value: ScriptValue) -> Sequence[ScriptValue]:
    if not isinstance(value, tuple | list | range):
        raise expected("a tuple or a list", value)
    return value


def as_dict(value: ScriptValue) -> dict[ScriptValue, ScriptValue]:
    if isinstance(value, LiveValue):
        value = value.plain()
    if not isinstance(value, dict):
        raise expected("a dict", value)
    return value


def is_constant(value: object) -> TypeGuard[ScriptValue]:
    """Whether a value is plain data, which could be given with `-D`."""
    if isinstance(value, tuple | list | dict):
        items = value.items() if isinstance(value, dict) else value
        return type(value) in (tuple, list, dict) and all(map(is_constant, items))
    return type(value) in SCALARS
