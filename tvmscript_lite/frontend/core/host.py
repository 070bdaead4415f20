"""The names that a script takes from the Python around it, found without running that Python.

A name is known if one binding certainly reaches the script (`bindings`), that binding can be
evaluated, and nothing can have changed its value since (`changes`).
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, suppress
from copy import copy
from functools import cache, partial
from typing import TYPE_CHECKING, NamedTuple

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import ScriptError, error
from tvmscript_lite.dialects import NEWEST, Dialect
from tvmscript_lite.frontend.core import python
from tvmscript_lite.frontend.core.bindings import (
    ANY_NAME,
    Bindings,
    owner_of,
    owners,
    stored_into,
    unknown,
    word,
)
from tvmscript_lite.frontend.core.evaluator import Evaluator
from tvmscript_lite.frontend.core.imports import CONVENTIONAL, imported, member, module_source
from tvmscript_lite.frontend.core.language import ReadContext
from tvmscript_lite.frontend.core.scope import MISSING, Missing, Scope
from tvmscript_lite.frontend.core.values import (
    SCALARS,
    HostObject,
    Member,
    PythonFunction,
    ScriptValue,
    SizeName,
    as_lasting,
    changing_parts,
    mutable_depths,
    unwrapped,
)
from tvmscript_lite.source import Source, Span
from tvmscript_lite.syntax import tree
from tvmscript_lite.syntax.host_lines import keyword
from tvmscript_lite.syntax.names import head
from tvmscript_lite.syntax.outline import Line, Outline
from tvmscript_lite.syntax.parser import parse_statements
from tvmscript_lite.syntax.positions import name_span

if TYPE_CHECKING:
    from tvmscript_lite.frontend.core.changes import Holder

# The builtins of which numeric libraries have their own. A star import is trusted with the rest.
_OFTEN_REDEFINED = ("abs", "all", "any", "divmod", "max", "min", "pow", "round", "sum")
_REFLECTION = ("globals", "locals", "vars(", "exec", "eval(", "modules", "import __main__")


class _HostValue(NamedTuple):
    """`holders` are the names through which the value, or a part of it, could be changed."""

    value: ScriptValue | Missing
    definition: Span | None = None
    holders: tuple["Holder", ...] = ()


class Host:
    """The Python of one file. `values` come from the caller, and override the file's.

    `new_evaluator` gives the evaluator for a host statement, which may use the script language.
    `defaults` gains each parameter whose default is taken, with that value.
    """

    def __init__(
        self,
        outline: Outline,
        new_evaluator: Callable[[Source, Scope, ReadContext], Evaluator],
        values: Mapping[str, object] | None = None,
    ) -> None:
        self.outline = outline
        self.dialect: Dialect = NEWEST
        self.values: Mapping[str, ScriptValue | Missing] = _nested(values or {})
        self.defaults: dict[str, ScriptValue] = {}
        self.unnamed: set[ir.Symbol] = set()  # As in `ReadContext`.
        self.flow = Bindings(outline)
        self.may_reflect = any(word in outline.code for word in _REFLECTION)
        self._new_evaluator = new_evaluator
        self._parsed = cache(parse_statements)  # The copies that `with_values` makes share it.
        self._patched = cache(partial(_patches, self.flow))
        self._unfollowed: dict[tuple[Line, str], _HostValue] = {}
        self._changed_modules: dict[str, Line | None] = {}
        self._evaluated: dict[tuple[Line, str, bool], _HostValue | ScriptError] = {}
        self._modules: dict[tuple[str, str], Host | None] = {}
        self._revise: Callable[[Source], Source] | None = None
        self._imported_at: Span | None = None  # In the file whose scripts are being read.

    def with_values(self, more: Mapping[str, object]) -> "Host":
        """This host with more values, and as yet no `defaults`."""
        host = copy(self)
        host.values, host._evaluated, host.defaults = {**_nested(more), **self.values}, {}, {}
        return host

    def revise_imports(self, revise: Callable[[Source], Source]) -> None:
        """From now on, see each imported file as `revise` gives it."""
        self._revise, self._evaluated, self._modules = revise, {}, {}

    def at(self, line: Line, deferred: bool = False) -> "HostNames":
        """The names as a statement sees them; if `deferred`, at some later time."""
        return HostNames(self, line, deferred)

    def bindings(self, owner: Line) -> dict[str, list[Line]]:
        """For each name, the statements of one function, class or file that bind it."""
        return self.flow.all(owner)

    def decide(self, clause: Line) -> bool:
        """The truth of the condition of an `if` or `elif`."""
        return bool(self._once((clause, "if", False), lambda: self._condition(clause)).value)

    def evaluate(self, line: Line, name: str, is_parameter: bool = False) -> _HostValue:
        """What a statement binds a name to."""

        def read() -> _HostValue:
            try:
                return self._default(line, name) if is_parameter else self._read(line, name)
            except ScriptError as failure:
                cause = failure.diagnostics[0]
                if cause.code == "limit" or (cause.code == "host" and not cause.span):
                    raise
                raise unknown(name, f"on line {self.flow.number(line)}, {cause.message}") from None

        return self._once((line, name, is_parameter), read)

    def _once(self, key: tuple[Line, str, bool], read: Callable[[], _HostValue]) -> _HostValue:
        """A result from the cache, which holds errors too."""
        if key not in self._evaluated:
            self._evaluated[key] = unknown(key[1], "it depends on itself")
            try:
                self._evaluated[key] = read()
            except ScriptError as failure:
                self._evaluated[key] = copy(failure)  # Its traceback would keep all frames alive.
            except BaseException:  # After a `RecursionError`, the next attempt starts afresh.
                del self._evaluated[key]
                raise
        if isinstance(result := self._evaluated[key], ScriptError):
            raise copy(result)
        return result

    # ---- Evaluating one statement

    def _evaluator(self, names: "HostNames") -> Evaluator:
        context = ReadContext(self.dialect, unnamed=self.unnamed)
        evaluator = self._new_evaluator(self.outline.source, Scope(names), context)
        evaluator.call_site, evaluator.is_python = self._imported_at, True
        return evaluator

    def _condition(self, clause: Line) -> _HostValue:
        with closing(self._evaluator(self.at(clause))) as evaluator:
            return _HostValue(evaluator.convert(self.flow.test(clause), evaluator.as_truth))

    def _default(self, function: Line, name: str) -> _HostValue:
        parameter, default = self.flow.parameters(function).get(name, (None, None))
        if parameter is None or default is None:
            raise unknown(name, f"it is a parameter of `{(function.defines() or ('', ''))[1]}`")
        with closing(self._evaluator(names := self.at(function))) as evaluator:
            value = evaluator.convert(self.flow.expression(function, default), as_lasting)
        evaluator.scope.outer = self.at(function, deferred=True)
        self.defaults[name] = value
        start, _ = self.flow.statement(function).extent(parameter)
        span = Span(self.outline.source, start, start + len(name))
        return _HostValue(value, span, _holders(function, function, {name: value}, name, names))

    def _read(self, line: Line, name: str) -> _HostValue:
        if name in imported(line.code):
            return self._import(line, name)
        number = self.flow.number(line)
        is_function = line.defines() == ("def", name)
        if keyword(line) and not is_function and (line.body or ":" in line.code[1:]):
            raise unknown(name, f"it is set by the statement on line {number}")
        if line in self.flow.of(owner_of(line), ANY_NAME):
            raise unknown(name, f"the import on line {number} may set it")
        if hidden := self.flow.hidden_from_comprehensions(line):
            raise error(f"a comprehension does not see the `{hidden}` of its class")
        with closing(self._evaluator(names := self.at(line))) as evaluator:
            values, spans = self._execute(line, is_function, evaluator, names)
        if name not in values:
            raise unknown(name, f"it is set or changed by the statement on line {number}")
        # The functions that were made here look their names up when they are called.
        evaluator.scope.outer = self.at(line, deferred=True)
        holders = _holders(owner_of(line), line, values, name, names)
        return _HostValue(values[name], spans[name], holders)

    def _execute(
        self, line: Line, is_function: bool, evaluator: Evaluator, names: "HostNames"
    ) -> tuple[dict[str, ScriptValue], dict[str, Span]]:
        """The values that a statement binds, and where."""
        source = self.outline.source
        values: dict[str, ScriptValue] = {}
        spans: dict[str, Span] = {}

        def bind(target: tree.Name, value: ScriptValue) -> None:
            evaluator.language.assign_name(value := as_lasting(unwrapped(value)), target.text)
            values[target.text], spans[target.text] = value, evaluator.span(target)

        span = self.outline.span(line) if is_function else Span(source, line.start, line.end)
        match self._parsed(span, (*_raises(line),)).statements:
            case [tree.FunctionDef() as node]:
                values[node.name] = evaluator.function(node)
                spans[node.name] = name_span(source, node)
            case [tree.Assign(targets=targets, value=expression)]:
                value = evaluator.value(expression)
                for target in targets:
                    evaluator.unpack(target, value, bind)
            case [tree.AnnAssign(target=target, value=tree.Expr() as expression)]:
                evaluator.unpack(target, evaluator.value(expression), bind)
            case [tree.AugAssign(start, end, target, op, operand)]:
                names.exempt = frozenset([line])
                value = evaluator.value(tree.Infix(start, end, operand, op, target))
                evaluator.unpack(target, value, bind)
        return values, spans

    # ---- Imports

    def unfollowed(self, line: Line, name: str) -> _HostValue:
        """An imported name, by its path."""
        if (key := (line, name)) not in self._unfollowed:
            *_, match = re.finditer(rf"{word(name)}|\A", line.code)
            span = Span(self.outline.source, line.start + match.start(), line.start + match.end())
            self._unfollowed[key] = _HostValue(self.member(name, imported(line.code)[name]), span)
        return self._unfollowed[key]

    def member(self, name: str, path: str) -> ScriptValue:
        """What a name for a path of another module stands for, less what this file sets there."""
        value = member(path)
        if head(path) == "math":
            self.require_intact("math", name)
        elif type(value) is Member and (patched := self._patched(name)):

            def attribute(part: str) -> ScriptValue:
                if line := patched.get(part):
                    raise unknown(f"{name}.{part}", f"line {self.flow.number(line)} sets it")
                return member(f"{value.path}.{part}")

            return Member(value.path, attribute)
        return value

    def require_intact(self, module: str, name: str) -> None:
        """Refuse a name from a module whose values we know, if the file may change the module."""
        if module not in self._changed_modules:
            code, root = self.outline.code, self.outline.root
            aliases = [module, *re.findall(rf"{module} +as +(\w+)", code)] * (module in code)
            lines = [self.flow.module_change(root, each) for each in aliases]
            self._changed_modules[module] = next(filter(None, lines), None)
        if line := self._changed_modules[module]:
            raise unknown(name, f"line {self.flow.number(line)} may change `{module}`")

    def _import(self, line: Line, name: str) -> _HostValue:
        """An imported name, with its value if the import is relative and its file gives one."""
        found, path = self.unfollowed(line, name), imported(line.code)[name]
        module, _, original = path.rpartition(".")
        if not module.startswith("."):
            # Which file this names is a guess, so it is trusted only to pass on `T` and its kind.
            is_own = module and head(module) not in ("tvm", "tvmscript_lite", "typing", "math")
            value = self._exported(module, original, found.definition) if is_own else MISSING
            is_script = type(value) is Member and head(value.path) in ("T", "I", "R")
            return found._replace(value=value) if is_script else found
        if (value := self._exported(module, original, found.definition)) is not MISSING:
            holders = _holders(owner_of(line), line, {name: value}, name, self.at(line))
            return _HostValue(value, found.definition, holders)
        inner = module + original if module.endswith(".") else path
        if not self._module(inner) or self.flow.module_change(owner_of(line), name):
            return found

        def attribute(part: str) -> ScriptValue:
            value = self._exported(inner, part, found.definition)
            return member(f"{path}.{part}") if value is MISSING or mutable_depths(value) else value

        return found._replace(value=Member(path, attribute))

    def _exported(self, module: str, name: str, at: Span | None) -> ScriptValue | Missing:
        """The value that a name has at the end of another file, if that is known."""
        host = self._module(module)
        if host is None or not host.flow.of(root := host.outline.root, name):
            return MISSING
        host.dialect, host._imported_at = self.dialect, self._imported_at or at
        end = len(host.outline.code) + 1
        with suppress(ScriptError):
            value = host.at(Line(end, end, 0, "", root, [], [])).lookup(name)
            if type(value) is not Member or not value.path.startswith("."):
                return value
        return MISSING

    def _module(self, module: str) -> "Host | None":
        path = self.outline.source.name
        if (key := (os.path.dirname(path), module)) not in self._modules:
            self._modules[key] = None
            if source := module_source(path, module):
                source = self._revise(source) if self._revise else source
                self._modules[key] = host = Host(Outline(source), self._new_evaluator)
                host._modules, host.unnamed = self._modules, self.unnamed
                host._revise = self._revise
        return self._modules[key]


class HostNames:
    """The host's names as one statement sees them, by Python's rules of scope."""

    def __init__(self, host: Host, line: Line, deferred: bool) -> None:
        self._host, self._line, self._deferred = host, line, deferred
        self._found: dict[str, _HostValue] = {}
        self.exempt: frozenset[Line] = frozenset()  # As in `Holder`.

    def lookup(self, name: str) -> ScriptValue | Missing:
        if (binding := self._found.get(name)) is None:
            binding = self._found[name] = self._search(name)
        return binding.value

    def definition(self, name: str) -> Span | None:
        return self._found[name].definition if name in self._found else None

    def is_value(self, name: str) -> bool:
        """Whether a name is one of the host program's values, not a module, a type or a builtin."""
        try:
            value = self.lookup(name)
        except ScriptError:
            return True
        is_builtin = value is python.BUILTINS.get(name, MISSING)
        return not is_builtin and not isinstance(value, Member | SizeName | PythonFunction)

    def is_size(self, name: str) -> bool:
        """Whether a name is that of a `TypeVar`."""
        with suppress(ScriptError):
            return type(self.lookup(name)) is SizeName
        return False

    def visible(self) -> Iterable[str]:
        found = [self._host.bindings(owner) for owner, _ in owners(self._line, self._deferred)]
        return [*self._host.values, *[name for each in found for name in each if name != ANY_NAME]]

    def holders(self, parts: list[ScriptValue]) -> list["Holder"]:
        """Those of the values that were looked up, and that may share something with `parts`."""
        own = {*map(id, parts)}
        is_opaque = self.exempt or any(type(each) not in (list, dict, set) for each in parts)
        return [
            holder._replace(exempt=holder.exempt | self.exempt)
            for value, _, holders in self._found.values()
            if holders and value is not MISSING
            if is_opaque or any(id(each) in own for _, each in changing_parts(value))
            for holder in holders
        ]

    def _search(self, name: str) -> _HostValue:
        host = self._host
        if name in host.values:
            return _HostValue(host.values[name])
        for owner, deferred in owners(self._line, self._deferred):
            try:
                if binding := host.flow.reaching(owner, name, self._line, deferred, host.decide):
                    return self._unchanged(
                        name, owner, host.evaluate(binding, name, binding is owner)
                    )
            except ScriptError:
                # An import in doubt, as under `try`, still says what the name is meant to be.
                if line := self._last_import(owner, name, deferred):
                    return host.unfollowed(line, name)
                raise
            if keyword(owner) == "def" and host.flow.of(owner, name):
                break  # It is local, and has no value yet.
        if name in CONVENTIONAL:
            return _HostValue(host.member(name, CONVENTIONAL[name]))
        if name in _OFTEN_REDEFINED:
            for line in host.flow.of(host.outline.root, ANY_NAME):
                raise unknown(name, f"the import on line {host.flow.number(line)} may set it")
        if type(python.BUILTINS.get(name)) is PythonFunction:
            host.require_intact("builtins", name)
        return _HostValue(python.BUILTINS.get(name, MISSING))

    def _last_import(self, owner: Line, name: str, deferred: bool) -> Line | None:
        """The last binding before the statement, fallbacks aside, if it imports no constant."""
        lines = self._host.flow.of(owner, name)
        lines = [
            each for each in lines if "except" not in map(keyword, [*each.ancestors()][:1])
        ] or lines
        before = [each for each in lines if each.start < self._line.start]
        for line in before[-1:] or (lines[:1] if deferred else []):
            if (path := imported(line.code).get(name)) and type(member(path)) is Member:
                return line
        return None

    def _unchanged(self, name: str, owner: Line, found: _HostValue) -> _HostValue:
        host = self._host
        may_be_set = (
            host.may_reflect and keyword(owner) != "def" and type(found.value) is not Member
        )
        if found.holders or may_be_set:
            from tvmscript_lite.frontend.core.changes import Changes

            changes = Changes(host.flow, self._resolve, self._line, self._deferred)
            lines = [changes.to_value(holder) for holder in found.holders]
            if may_be_set:
                lines.append(changes.to_names(owner, deeply=bool(found.holders)))
            if line := next(filter(None, lines), None):
                raise unknown(name, f"line {host.flow.number(line)} may change it")
        return found

    def _resolve(self, dotted: str, line: Line) -> str | Line:
        """As `changes.Resolve`. Nothing is evaluated, since that may need the value in question."""
        flow, (first, dot, rest) = self._host.flow, dotted.partition(".")
        for owner, _ in owners(line):
            if lines := flow.of(owner, first):
                paths = {imported(each.code).get(first, "") for each in lines}
                if len(lines) == 1 and lines[0].defines() == ("def", dotted):
                    decorators = [each.code[1:].partition("(")[0] for each in lines[0].decorators]
                    is_plain = all(re.fullmatch(r"\w+\.(macro|inline)", d) for d in decorators)
                    return lines[0] if is_plain else ""
                path = paths.pop() if len(paths) == 1 else ""
                break
        else:
            path = CONVENTIONAL.get(first, f"builtins.{first}")
        value = member(path + dot + rest) if path else None
        return value.path if type(value) is Member else path and path + dot + rest


def _patches(flow: Bindings, name: str) -> dict[str, Line]:
    """The attributes of a name that the file sets, as in `T.relu = relu`."""
    # The name comes first, which makes the search fast. `x: T.int32 = 0` sets nothing.
    pattern = rf"{name}(?:(?<!: {name})\.\w++ *=[^=]|(?<=attr\({name}),)"
    return {
        path.split(".")[1]: statement.line
        for statement in flow.mentions(flow.outline.root, pattern)
        for path in stored_into(statement)
        if path.startswith(f"{name}.")
    }


def _raises(function: Line) -> Iterator[tuple[int, int]]:
    """The offsets of a function's `raise` statements, which need not be parsed."""
    for line in function.body:
        yield from [(line.start, line.end)] if re.match(r"raise\b", line.code) else _raises(line)


def _holders(
    owner: Line, line: Line, values: Mapping[str, ScriptValue], name: str, used: HostNames
) -> tuple["Holder", ...]:
    """The holders of one of the values that a statement binds, given the names that it `used`."""
    if not (parts := [each for _, each in changing_parts(values[name])]):
        return ()
    from tvmscript_lite.frontend.core.changes import MAX_NAMES, Holder

    shared = used.holders(parts)
    known = [(each.name, each.depths) for each in shared if used.exempt and each.owner is owner]
    own = [Holder(owner, each, line, mutable_depths(values[each]), used.exempt) for each in values]
    # `+=` leaves the same list in a name, which needs no second holder.
    own = [each for each in own if each.depths and (each.name, each.depths) not in known]
    if len(found := tuple(dict.fromkeys([*own, *shared]))) > MAX_NAMES:
        raise unknown(name, "too many names share its value")
    return found


def _nested(values: Mapping[str, object]) -> dict[str, ScriptValue]:
    """The caller's values, with dotted names gathered into objects."""
    top: dict[str, ScriptValue] = {}
    for path, value in values.items():
        *owners, name = str(path).split(".")
        fields = top
        for i, owner in enumerate(owners):
            if type(holder := fields.get(owner)) is not HostObject:
                holder = fields[owner] = HostObject(".".join(owners[: i + 1]), {})
            fields = holder.fields
        fields[name] = _script_value(path, value)
    return top


def _script_value(name: str, value: object) -> ScriptValue:
    if type(value).__module__ == "numpy":
        converted: ScriptValue = value.tolist() if hasattr(value, "tolist") else str(value)
        return converted
    if isinstance(value, ir.Node) or (isinstance(value, SCALARS) and type(value) in SCALARS):
        return value
    if isinstance(value, tuple | list):
        items = [_script_value(name, item) for item in value]
        return tuple(items) if isinstance(value, tuple) else items
    if isinstance(value, dict):
        return {key: _script_value(name, item) for key, item in value.items()}
    raise error(f"the value of `{name}` is a {type(value).__name__}, which scripts cannot use")
