"""Values and calls between a running program and the reader, in both directions.

The reader sees an object of the program as a `HostValue`, and has Python apply it. The program sees
a value that only the reader understands as a `Handle`, and has the reader apply that.
"""

import inspect
import math
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from types import FunctionType, ModuleType
from typing import Any, TypeVar, cast

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import Diagnostic, ScriptError, error, misspelt
from tvmscript_lite.dialects import NEWEST
from tvmscript_lite.frontend.constants import BuiltinNames
from tvmscript_lite.frontend.core import python
from tvmscript_lite.frontend.core.evaluator import Evaluator
from tvmscript_lite.frontend.core.imports import member
from tvmscript_lite.frontend.core.language import Binder, ReadContext
from tvmscript_lite.frontend.core.scope import Scope
from tvmscript_lite.frontend.core.values import (
    SCALARS,
    Closure,
    Construct,
    LiveValue,
    Member,
    MetaVar,
    OneShot,
    PythonFunction,
    ScriptValue,
    SizeName,
    describe,
    plain,
)
from tvmscript_lite.frontend.tir.language import TensorIR
from tvmscript_lite.frontend.tir.values import Loops, WithFrame
from tvmscript_lite.ir.node import set_field_in_place
from tvmscript_lite.ir.overloads import Indexed, Operand
from tvmscript_lite.script import guards
from tvmscript_lite.script.places import calling_span, origin
from tvmscript_lite.source import Source, Span
from tvmscript_lite.syntax import tree

# The reader has its own versions of some of Python's functions, which also take IR constants.
_TWINS = {
    id(getattr(module, name)): twin
    for module, table in [(sys.modules["builtins"], python.BUILTINS), (math, python.MATH)]
    for name, twin in table.items()
    if type(twin) is PythonFunction
}
_PYTHONS_DTYPES = ("bool", "int32", "int64", "float32", "float64")
_MACRO_HINT = "to emit statements, make it a macro with `@T.inline` or `@T.macro`"


# ---- The program's values, for the reader


def to_script(value: Any) -> ScriptValue:
    kind = type(value)
    if issubclass(kind, Handle):
        held: ScriptValue = value._value
        return held
    if kind is tuple:
        return tuple([to_script(each) for each in value])
    if kind is slice:
        return slice(to_script(value.start), to_script(value.stop), to_script(value.step))
    if kind in (*SCALARS, range) or issubclass(kind, ir.DType | Construct | ir.Node):
        if not issubclass(kind, ir.Definition | ir.Attrs):
            same: ScriptValue = value
            return same
    elif kind is TypeVar:
        return SizeName(value.__name__)
    elif kind is ModuleType and value.__name__.startswith("tvmscript_lite.script."):
        return member(value.__name__)
    elif _is_numpy(value, "generic") and value.dtype.name in _PYTHONS_DTYPES:
        return to_script(value.item())
    return HostValue(value)


def _is_numpy(value: object, *kinds: str) -> bool:
    numpy = sys.modules.get("numpy")  # If it is not loaded, no value is one of its own.
    return numpy is not None and isinstance(value, tuple([getattr(numpy, x) for x in kinds]))


class HostValue(LiveValue):
    """An object of the program. It stays itself until a construct needs a number or the like."""

    def __init__(self, original: Any) -> None:
        self.original: Any = original

    @property
    def description(self) -> str:  # type: ignore[override]
        return f"a Python `{type(self.original).__name__}`"

    def __bool__(self) -> bool:
        return bool(self._asked(bool))

    def __hash__(self) -> int:
        return hash(self.original)

    def __eq__(self, other: object) -> bool:
        return bool(self.original == (other.original if type(other) is HostValue else other))

    def items(self) -> Sequence[ScriptValue]:
        return [to_script(each) for each in self._asked(list)]

    def _asked(self, question: Callable[[Any], Any]) -> Any:
        try:
            return question(self.original)
        except (TypeError, ValueError) as failure:
            raise error(f"{self.description} cannot be used here: {failure}", code="type") from None

    def plain(self) -> ScriptValue:
        value = self.original
        if isinstance(value, ir.Node):
            return value
        if _is_numpy(value, "ndarray", "generic"):
            return plain(to_script(value.tolist()))
        if _is_numpy(value, "dtype"):
            return str(value)
        if isinstance(value, type) and value.__module__ in ("numpy", "ml_dtypes"):
            return value.__name__
        if isinstance(value, str):
            return "".join(value)  # An enum's own `str` is its name.
        if isinstance(value, int | float):
            return int(value) if isinstance(value, int) else float(value)
        if isinstance(value, Mapping):
            return plain({to_script(key): to_script(item) for key, item in value.items()})
        if isinstance(value, tuple | list | Iterator):
            return plain((tuple if isinstance(value, tuple) else list)(self.items()))
        return _HostFunction(value) if type(value) is FunctionType else self

    def apply(
        self,
        evaluator: Evaluator,
        function: Any,
        args: Sequence[ScriptValue],
        keywords: Mapping[str, ScriptValue],
        span: Span | None,
    ) -> ScriptValue:
        if isinstance(function, ir.Definition):
            hint = "put both in an `@I.ir_module`, or make it a macro"
            message = "a script can call only the functions of its own module"
            raise error(message, span, hint=hint, code="placement")
        if id(function) in _TWINS and not _contains([*args, *keywords.values()], LiveValue):
            try:
                return evaluator.call(_TWINS[id(function)], args, {**keywords})
            except ScriptError:
                pass  # Python's own may take more, such as a `key`.
        language = evaluator.language
        assert isinstance(language, TensorIR)
        return HostCall(language, span or language.builder.span).run(function, args, keywords)


class _HostFunction(Closure, HostValue):
    """A function of the program, where a construct takes a lambda and reads its parameters."""

    def __init__(self, original: Any) -> None:
        self.original, self.name = original, original.__name__
        names = inspect.signature(original).parameters
        self.parameters = [tree.Parameter(0, 0, "", name, None, None) for name in names]


def _contains(value: object, kinds: type | tuple[type, ...]) -> bool:
    if type(value) is HostValue and kinds is not LiveValue and type(value.original) is list:
        value = value.items()
    if isinstance(value, tuple | list | dict):
        items = value.values() if isinstance(value, dict) else value
        return any(_contains(each, kinds) for each in items)
    return isinstance(value, kinds)


# ---- Calling the program


class HelperError(ScriptError):
    """A function of the program has raised `cause`."""

    cause: BaseException


def as_the_program(function: Callable[..., Any], args: list[Any], keywords: dict[str, Any]) -> Any:
    """What happens in a frame of this name counts as the user's code, as in `max(a, b)`."""
    return function(*args, **keywords)


class HostCall:
    """One call from a script into the program. What that does with `T.` acts on the script."""

    def __init__(self, language: TensorIR, span: Span | None) -> None:
        self.language, self.span = language, span
        self.unused: dict[object, Span] = {}  # What was made only for its effect, and where.
        self._handles: dict[ir.Buffer, Handle] = {}

    def run(
        self, function: Any, args: Sequence[ScriptValue], keywords: Mapping[str, ScriptValue]
    ) -> ScriptValue:
        given = [*map(self.to_python, args)], {k: self.to_python(x) for k, x in keywords.items()}
        token = _current.set(self)
        try:
            with guards.within_helper():
                result = to_script(as_the_program(function, *given))
                guards.refuse_identities([result])
        except Exception as failure:
            raise self._error(function, args, failure) from None
        finally:
            _current.reset(token)
        self.note_used(result)
        for made in self.unused.values():
            note = Diagnostic("it is made here", made, severity="note")
            message = "this call makes a statement, and does not return it"
            raise ScriptError(Diagnostic(message, self.span, _MACRO_HINT, "placement"), note)
        for node in ir.walk(result) if isinstance(result, ir.Expr) else ():
            if node.span is None and not isinstance(node, ir.Symbol | ir.Attrs):
                set_field_in_place(node, "span", self.span)
        return result

    def note_used(self, value: ScriptValue) -> None:
        if self.unused:
            if isinstance(value := plain(value), tuple | list):
                for each in value:
                    self.note_used(each)
            elif isinstance(value, ir.Node | WithFrame):
                self.unused.pop(value, None)

    def to_python(self, value: ScriptValue) -> Any:
        match value:
            case LiveValue():
                return value.original
            case MetaVar(inner):
                return self.to_python(inner)
            case ir.Buffer():  # Its `data`, `dtype` and methods are then those of a script.
                return self._handles.setdefault(value, Handle(value))
        return _to_python(value, self.to_python)

    def _error(self, function: Any, args: Sequence[ScriptValue], cause: Exception) -> ScriptError:
        name = getattr(function, "__name__", type(function).__name__)
        module = {"builtins": ""}.get(home := getattr(function, "__module__", "numpy"), f"{home}.")
        if refusal := self.language.refusal(module + name, args):
            return refusal
        where = origin(cause)
        if isinstance(cause, ScriptError):
            first, *others = cause.diagnostics
            if first.span and first.span != self.span and type(first.span.source) is Source:
                return cause  # It is in a macro, or in another script.
            where, first = where or first.span, first._replace(span=self.span)
        else:
            is_operator = function is getattr or home in ("_operator", python.__name__)
            text = f"{type(cause).__name__}: {cause}".removesuffix(": ")
            message = text if is_operator else f"`{name}` raised {text}"
            first, others = Diagnostic(message, self.span, code="host"), []
        if where and where != self.span:
            others.insert(0, Diagnostic("it happened here", where, severity="note"))
        failure = HelperError(first, *others)
        failure.cause = cause
        return failure


_current: ContextVar[HostCall | None] = ContextVar("current", default=None)


def _to_python(value: ScriptValue, convert: Callable[[ScriptValue], Any] | None = None) -> Any:
    convert = convert or _to_python
    if isinstance(value, tuple | list):
        items = [convert(each) for each in value]
        if type(value) is list and all(a is b for a, b in zip(items, value, strict=True)):
            return value  # The callee may change it.
        if type(value) is OneShot:
            return iter(items)
        return tuple(items) if isinstance(value, tuple) else items
    if isinstance(value, dict):
        return {convert(key): convert(item) for key, item in value.items()}
    if isinstance(value, set):
        return {convert(each) for each in value}
    if isinstance(value, slice):
        return slice(convert(value.start), convert(value.stop), convert(value.step))
    if isinstance(value, LiveValue):
        return value.original
    return Handle(value) if isinstance(value, Construct) else value


# ---- Calling the reader


class Handle(Operand, Indexed):
    """A value of the reader in the program: `T.exp`, a macro, or a buffer within a helper."""

    __slots__ = ("_value",)

    def __init__(self, value: ScriptValue) -> None:
        self._value = value

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return ir.Buffer if type(self._value) is ir.Buffer else type(self)

    @property
    def __doc__(self) -> str | None:  # type: ignore[override]
        from tvmscript_lite.frontend.documentation import describe

        namespace, _, name = repr(self).partition(".")
        return describe(cast(Any, namespace), name) if namespace in ("T", "R", "I") else None

    def __repr__(self) -> str:
        if type(value := self._value) is Member:
            return value.path
        return repr(value) if type(value) is ir.Buffer else f"<{describe(value)}>"

    def __eq__(self, other: object) -> bool:
        return self._value == (other._value if isinstance(other, Handle) else other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __bool__(self) -> bool:
        return True

    def __hash__(self) -> int:
        return hash(self._value.path if type(self._value) is Member else self._value)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if type(self._value) is Member:
            return Handle(member(f"{self._value.path}.{name}"))
        return attribute(self, name)

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        is_applied = len(args) == 1 and isinstance(args[0], FunctionType | type)
        if is_applied and (span := calling_span()).source.text[span.start - 1 :].startswith("@"):
            known = ["T.prim_func", "T.macro", "T.inline", "I.ir_module", "R.function"]
            raise misspelt(f"`{self!r}` is not a decorator", repr(self), known).at(span)
        return call(self, args, keywords)

    def __dir__(self) -> list[str]:
        return names_after(repr(self))

    def __setitem__(self, key: object, value: object) -> None:
        raise error(
            "a Python function cannot store to a buffer", hint=_MACRO_HINT, code="placement"
        )

    def __enter__(self) -> None:
        raise error("a Python function cannot open a suite", hint=_MACRO_HINT, code="placement")

    __exit__ = __iter__ = __enter__  # type: ignore[assignment]


def names_after(path: str) -> list[str]:
    """The names that can follow a path such as `T` or `R.nn`."""
    from tvmscript_lite.frontend.documentation import spellings

    namespace = path.partition(".")[0]
    known = spellings(cast(Any, namespace)) if namespace in ("T", "R", "I") else []
    paths = [f"{namespace}.{name}" for name in known]
    return sorted({x[len(path) + 1 :].partition(".")[0] for x in paths if x.startswith(f"{path}.")})


def infix(symbol: str, a: Any, b: Any) -> Any:
    for each in a, b:
        if type(each) is not Handle and not isinstance(plain(to_script(each)), _OPERANDS):
            return NotImplemented
    return _evaluate(
        symbol, lambda e, node, x, y: e.operate(symbol, plain(x), plain(y), node), a, b
    )


_OPERANDS = (int, float, ir.Node)


def prefix(symbol: str, operand: Any) -> Any:
    return _evaluate(symbol, lambda e, node, x: e.language.prefix(symbol, x), operand)


def subscript(value: Any, key: Any) -> Any:
    def act(evaluator: Evaluator, node: tree.Call, owner: ScriptValue, *items: ScriptValue) -> Any:
        where = tree.Subscript(node.start, node.end, node.callee, [], type(key) is tuple)
        result = evaluator.language.subscript(owner, [*map(plain, items)], where)
        return python.subscript(owner, items) if result is None else result

    return _evaluate("[]", act, value, *(key if type(key) is tuple else [key]))


def attribute(owner: Any, name: str) -> Any:
    return _evaluate(name, lambda e, node, x: e.attributes(x, name), owner)


def type_of(owner: Any) -> Handle:
    return Handle(to_script(attribute(owner, "ty")))


def method(owner: Any, name: str, *args: Any) -> Any:
    return call(attribute(owner, name), args, {}, owner)


def call(callee: Handle, args: Sequence[Any], keywords: Mapping[str, Any], *uses: Any) -> Any:
    def act(evaluator: Evaluator, node: tree.Call, target: ScriptValue, *all: ScriptValue) -> Any:
        given = [*all[: len(args)]], dict(zip(keywords, all[len(args) :], strict=False))
        function = evaluator.language.function(target)
        if isinstance(function, Binder):
            raise error(f"`{callee!r}` must be written in the script itself", code="placement")
        if function is not None:
            return evaluator.language.call(function, *given, node)
        evaluator.call_site = None  # A macro has places of its own.
        return evaluator.call(target, *given)

    return _evaluate(repr(callee), act, callee, *args, *keywords.values(), *uses)


def _evaluate(name: str, act: Callable[..., ScriptValue], *values: Any) -> Any:
    """Have the reader act on the program's values: in the script that is being read, if any."""
    given, host_call = [to_script(each) for each in values], _current.get()
    guards.refuse_identities(given)
    if host_call is None and _contains(given, (SizeName, _OpenType)):
        return Handle(_OpenType())
    language = host_call.language if host_call else None
    is_relax = any(map(_is_relax, given))
    if is_outside := language is None or (is_relax and type(language) is TensorIR):
        language = _scriptless(is_relax, given)
    assert language is not None
    evaluator, span = language.evaluator, (host_call and host_call.span) or calling_span()
    node = tree.Call(0, len(name), tree.Name(0, len(name), name), [])
    outer = evaluator.call_site
    try:
        with evaluator.detached(Source(name)):
            evaluator.call_site = span
            result = act(evaluator, node, *given)
            evaluator.call_site = span
            result = evaluator.located(result, node)
        if is_outside:
            result = _without_script(name, result, language)
    except ScriptError as failure:
        raise failure.at(span).with_traceback(None) from None
    finally:
        evaluator.call_site = outer
    if host_call is None:
        return _to_python(result)
    host_call.note_used(given)
    if isinstance(result, ir.Stmt):  # As in TVM, `T.evaluate(x)` takes effect where it is called.
        return language.builder.emit(result)
    has_no_value = type(result) is ir.Call and result.dtype is ir.VOID
    if has_no_value or (type(result) is WithFrame and result.wrap):
        host_call.unused[result] = calling_span()
    elif type(result) is WithFrame:
        result = result.result
    return Handle(result) if type(result) is MetaVar else host_call.to_python(result)


def _is_relax(value: ScriptValue) -> bool:
    if type(value) is Member:
        return value.path.startswith(("R.", "I."))
    return isinstance(value, ir.Node) and value.is_relax


# ---- Outside any script


class _OpenType(Construct):
    description = "a type with a quoted size or a `TypeVar`, which must stand in the signature"


class NoDecorators:
    """Implements `Decorated`, where there are live values but no decorator has run."""

    options: Mapping[int, dict[str, ScriptValue]] = {}
    functions: Mapping[str, ir.Node] = {}


def _scriptless(is_relax: bool, given: list[ScriptValue]) -> TensorIR:
    nameless: set[ir.Symbol] = {x for x in given if type(x) is ir.Var and not x.name}
    where = (
        Source(""),
        Scope(BuiltinNames()),
        ReadContext(NEWEST, unnamed=nameless, live=NoDecorators()),
    )
    if is_relax:
        from tvmscript_lite.frontend.relax.language import Relax

        return Relax(*where)
    language = TensorIR(*where)
    language.builder.read_size = lambda text: _QUOTED
    return language


_QUOTED = ir.Var("quoted", ir.INT32)


def _without_script(name: str, result: ScriptValue, language: TensorIR) -> ScriptValue:
    """Python evaluates annotations too, so any type can be made. A statement has nowhere to go."""
    builder = language.builder
    has_effect = builder.suites != [([], None)] or builder.attrs or builder.blocks[0].buffers
    if has_effect or isinstance(result, ir.Stmt | WithFrame | Loops):
        raise error(f"`{name}` can only be used inside a script", code="placement")
    return _OpenType() if type(result) is ir.Buffer and _QUOTED in result.shape else result
