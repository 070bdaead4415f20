"""Compares the IR of two scripts. No name and no span decides what is paired."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from copy import copy
from functools import cache
from typing import Any, NamedTuple

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import excerpt, inert
from tvmscript_lite.dialects import Trait, dialect
from tvmscript_lite.diff.alignment import Unwrapper, align
from tvmscript_lite.ir import ops
from tvmscript_lite.ir.equality import anonymous
from tvmscript_lite.printer import expression_text
from tvmscript_lite.query.regions import has_inferred_regions
from tvmscript_lite.recursion import with_recursion_limit
from tvmscript_lite.source import Span

_SHOWN_WIDTH = 60
_LONGEST_CHAIN = 32

_Partners = dict[ir.Node, ir.Node]


class Difference(NamedTuple):
    """One difference. A side's span is that of what surrounds it, if the side has nothing there."""

    message: str
    old: Span | None
    new: Span | None

    def __str__(self) -> str:
        where = self.new or self.old
        lines = [f"{where}: {self.message}" if where else self.message]
        for mark, span in ("-", self.old), ("+", self.new):
            if span:
                text, carets = excerpt(span)
                lines += [f"  {mark} {span}", f"  {mark}   {text}", f"      {carets}"]
        return inert("\n".join(lines))


class StructuralMismatch(AssertionError):
    """Raised by `assert_structural_equal`; `differences` lists them all."""

    def __init__(self, *differences: Difference) -> None:
        super().__init__(*differences)
        self.differences = differences

    def __str__(self) -> str:
        return "\n".join(["the scripts differ", *map(str, self.differences)])


def assert_structural_equal(a: ir.Node, b: ir.Node, *, compare_names: bool = False) -> None:
    """Raise an `AssertionError` that shows where two nodes differ, if they do."""
    __tracebackhide__ = True
    if not ir.structural_equal(a, b, compare_names=compare_names):
        raise StructuralMismatch(*_Comparison().run(a, b, compare_names))


def differences(
    old: ir.Node,
    new: ir.Node,
    *,
    ignore_attrs: bool = False,
    ignore_index_width: bool = False,
    compare_names: bool = False,
    shared: Iterable[ir.Symbol] = (),
) -> list[Difference]:
    """How two scripts differ, up to renaming and whatever TVM versions they are written for.

    Each of the `shared` symbols, which neither script defines, is equal only to itself.
    """
    versions = [getattr(node, "version", None) for node in (old, new)]
    wraps = any(each and dialect(each).has(Trait.WRAPPED_ATTRIBUTES) for each in versions)
    return _Comparison(ignore_attrs, ignore_index_width, wraps).run(old, new, compare_names, shared)


class _Subject(NamedTuple):
    """What is being compared, in words, and the nearest spans on each side."""

    what: str
    old: Span | None
    new: Span | None

    def within(self, what: str, a: object, b: object) -> "_Subject":
        """A symbol's span is that of its definition, so a use of one keeps the span around it."""
        old, new = (None if isinstance(x, ir.Symbol) else getattr(x, "span", None) for x in (a, b))
        return _Subject(what, old or self.old, new or self.new)


_NOUNS: dict[type, str] = {
    ir.PrimFunc: "function",
    ir.RelaxFunction: "function",
    ir.IRModule: "module",
    ir.OpaqueFunction: "function",
    ir.For: "loop",
    ir.If: "branch",
    ir.While: "while loop",
    ir.Bind: "let",
    ir.Allocate: "allocation",
    ir.Declare: "view",
    ir.Assert: "assertion",
    ir.Attr: "attribute",
    ir.Launch: "thread launch",
    ir.Evaluate: "statement",
    ir.Var: "variable",
}
_RELAX_NOUNS = {"var": "variable", "dataflow": "dataflow block", "if": "branch"}
_FIELD_WORDS = {
    "attrs": "attributes",
    "declared": "type",
    "elem_offset": "offset",
    "global_infos": "global infos",
    "is_pure": "purity",
    "min": "start",
    "params": "parameters",
    "predicate": "`T.where`",
    "schedulable": "`s_tir`",
    "symbol": "exported name",
    "tokens": "text",
}
_REGIONS = ("reads", "writes")
_BODIES = frozenset(["body", "then", "otherwise", "init"])
_WRAPPERS: dict[type, str] = {ir.For: "body", ir.While: "body", ir.Launch: "body", ir.If: "then"}
_ATTRIBUTES = frozenset(["attrs", "annotations", "symbol", "schedulable"])


class _Comparison(Unwrapper[ir.Stmt]):
    def __init__(
        self, ignore_attrs: bool = False, ignore_width: bool = False, unwrap_attrs: bool = False
    ) -> None:
        self._ignored = _ATTRIBUTES if ignore_attrs else frozenset()
        self._ignore_width = ignore_width
        self._unwrap_attrs = unwrap_attrs
        self._found: list[Difference] = []
        self._partners: tuple[_Partners, _Partners] = {}, {}
        self._agreed = 0
        self._is_trial = False

    @with_recursion_limit
    def run(
        self, a: ir.Node, b: ir.Node, compare_names: bool, shared: Iterable[ir.Symbol] = ()
    ) -> list[Difference]:
        for symbol in shared:
            self._partners[0][symbol] = self._partners[1][symbol] = symbol
        if not compare_names:
            a, b = anonymous(a), anonymous(b)
        self._keys = _Keys((a, b), self._partners)
        self._value(a, b, _Subject("script", a.span, b.span))
        return self._found

    def _report(self, subject: _Subject, a: object, b: object) -> None:
        message = f"{subject.what}: {became(_text(a), _text(b))}"
        self._found.append(Difference(message, subject.old, subject.new))

    def _report_lone(self, subject: _Subject, a: object, b: object, noun: str = "") -> None:
        """Something that only one side has."""
        verb, item = ("added", b) if a is None else ("removed", a)
        span = getattr(item, "span", None) or (subject.new if a is None else subject.old)
        message = f"{subject.what}: {verb} {noun or _shown(item)}"
        self._found.append(Difference(message, *((None, span) if a is None else (span, None))))

    def _value(self, a: Any, b: Any, subject: _Subject) -> None:
        if self._ignore_width:
            a, b = _without_index_cast(a), _without_index_cast(b)
        subject = subject.within(subject.what, a, b)
        reported = len(self._found)
        if isinstance(a, ir.Stmt) and isinstance(b, ir.Stmt) and ir.Seq in (type(a), type(b)):
            self._bodies(a, b, subject)
        elif type(a) is not type(b) or _gains_term(a, b) or _gains_term(b, a):
            self._report(subject, a, b)
        elif type(a) is tuple:
            self._tuple(a, b, subject)
        elif not isinstance(a, ir.Node):
            if not self._same_data(a, b):
                self._report(subject, a, b)
        elif isinstance(a, ir.Symbol):
            self._symbol(a, b, subject)
        elif type(a) is ir.Attrs:
            self._keyed(dict(a), dict(b), subject, self._attribute)
        else:
            self._fields(a, b, subject)
        self._agreed += isinstance(a, ir.Expr | ir.Buffer) and len(self._found) == reported

    def _same_data(self, a: object, b: object) -> bool:
        if self._ignore_width and a in (ir.INT32, ir.INT64) and b in (ir.INT32, ir.INT64):
            return True
        return ir.identical(a, b)

    def _symbol(self, a: ir.Symbol, b: ir.Symbol, subject: _Subject) -> None:
        forward, backward = self._partners
        if a not in forward and b not in backward:
            forward[a], backward[b] = b, a
            self._fields(a, b, _Subject(subject.what, a.span or subject.old, b.span or subject.new))
        elif forward.get(a) is not b and a.name == b.name:
            message = f"{subject.what}: `{a.name}` now stands for something else"
            self._found.append(Difference(message, subject.old, subject.new))
        elif forward.get(a) is not b:
            self._report(subject, a, b)

    def _fields(self, a: ir.Node, b: ir.Node, subject: _Subject) -> None:
        """Within an expression the subject keeps its name, and a change is shown as a whole."""
        is_part = _is_part(a)
        marks = a.marks
        if is_part and not all(self._same_data(getattr(a, f), getattr(b, f)) for f in marks.data):
            self._report(subject, a, b)
            if type(a) is not ir.Binary:
                return
        elif is_part and _lengths(a) != _lengths(b):
            return self._report(subject, a, b)
        reported = len(self._found)
        for name in _order(a, is_part):
            x, y = getattr(a, name), getattr(b, name)
            what = subject.what if is_part else f"{_noun(b)}, {_FIELD_WORDS.get(name, name)}"
            inner = subject._replace(what=what)
            if name in self._ignored or (type(a) is ir.IRModule and name == "names"):
                continue
            if name == "functions" and isinstance(a, ir.IRModule) and isinstance(b, ir.IRModule):
                self._keyed(dict(a), dict(b), inner, self._value)
            elif name in _REGIONS and self._found[reported:] and _are_inferred(name, a, b):
                continue  # They only repeat what has changed in the body.
            elif name in _BODIES and isinstance(x or y, ir.Stmt):
                if (x is None or y is None) and not self._statements(x or y):
                    self._report(inner, x, y)
                self._bodies(x, y, inner)
            elif name in marks.data and (name != "dtype" or type(a) is ir.Buffer):
                if x != y:
                    self._report(inner, x, y)
            else:
                self._value(x, y, inner)
        if self._found[reported:] and a.is_relax and _is_relax_type(a):
            del self._found[reported:]
            self._report(subject, a, b)
        return None

    def _statements(self, body: ir.Stmt | None) -> list[ir.Stmt]:
        found = []
        for stmt in () if body is None else ir.statements(body):
            if self._ignored and type(stmt) is ir.Attr:
                found += self._statements(stmt.body)
            elif not ir.is_nothing(stmt):
                found.append(stmt)
        return found

    def _bodies(self, old: ir.Stmt | None, new: ir.Stmt | None, subject: _Subject) -> None:
        a, b = self._statements(old), self._statements(new)
        if not self._is_trial:
            a, b, wrappers = self.unwrapped(a, b)
            for x, y in wrappers:
                self._report_lone(subject, x, y, f"enclosing {_shown(x or y)}")
        self._aligned(a, b, subject)

    def _tuple(self, a: tuple[Any, ...], b: tuple[Any, ...], subject: _Subject) -> None:
        if len(a) == len(b) and not (a and _is_relax_statement(a[0])):
            for x, y in zip(a, b, strict=True):
                self._value(x, y, subject)
        elif all(isinstance(x, ir.Node) and not isinstance(x, ir.Expr) for x in a + b):
            self._aligned(a, b, subject)
        else:
            self._report(subject, a, b)

    def _aligned(self, a: Sequence[ir.Node], b: Sequence[ir.Node], subject: _Subject) -> None:
        for x, y in align(a, b, [self._keys.skeleton, self._keys.label, type]):
            if x is None or y is None:
                self._report_lone(subject, x, y)
            else:
                self._value(x, y, subject)

    def _keyed(
        self, a: dict[str, Any], b: dict[str, Any], subject: _Subject, compare: Callable[..., None]
    ) -> None:
        for key in sorted(a.keys() | b.keys()):
            if key in a and key in b:
                compare(a[key], b[key], subject._replace(what=f"{subject.what}, `{key}`"))
            else:
                item = a.get(key, b.get(key))
                located = item if isinstance(item, ir.Node) and item.span else ()
                old, new = (located, None) if key in a else (None, located)
                self._report_lone(subject, old, new, f"`{key}`")

    def _attribute(self, a: Any, b: Any, subject: _Subject) -> None:
        if self._unwrap_attrs:
            a, b = _unwrapped(a), _unwrapped(b)
        self._value(a, b, subject)

    # ---- For `Unwrapper`

    def inside(self, stmt: ir.Stmt) -> list[ir.Stmt] | None:
        if type(stmt) not in _WRAPPERS or getattr(stmt, "otherwise", None):
            return None
        return self._statements(getattr(stmt, _WRAPPERS[type(stmt)]))

    def around(self, wrapper: ir.Stmt, body: list[ir.Stmt]) -> ir.Stmt:
        return wrapper.replace(**{_WRAPPERS[type(wrapper)]: ir.sequence(body)})

    def outline(self, stmt: ir.Stmt) -> Hashable:
        return tuple([type(each).__name__ for each in ir.walk_statements(stmt)])

    def agreement(self, a: list[ir.Stmt], b: list[ir.Stmt]) -> int:
        trial = copy(self)
        trial._found, trial._agreed, trial._is_trial = [], 0, True
        trial._partners = self._partners[0].copy(), self._partners[1].copy()
        trial._aligned(a, b, _Subject("", None, None))
        return trial._agreed - len(trial._found)


def _is_part(node: ir.Node) -> bool:
    """Whether a node is an expression or a type, and no symbol."""
    if node.is_relax and not isinstance(node, ir.Symbol):
        from tvmscript_lite.ir import relax as rx

        return not isinstance(node, rx.Binding | rx.Dataflow | rx.Body | rx.If)
    return isinstance(node, ir.Expr | ir.Range | ir.Region) and not isinstance(node, ir.Symbol)


def _is_relax_type(node: ir.Node) -> bool:
    from tvmscript_lite.ir import relax as rx

    return isinstance(node, rx.Type)


def _is_relax_statement(value: object) -> bool:
    if not isinstance(value, ir.Node) or isinstance(value, ir.Symbol):
        return False
    return value.is_relax and not _is_part(value)


def _order(node: ir.Node, is_part: bool) -> list[str]:
    """The compared fields, with a block's regions after the body that they may come from."""
    names = [*(() if is_part else node.marks.data), *node.marks.compared]
    return sorted(names, key=lambda name: name in _REGIONS)


def _are_inferred(part: str, *blocks: ir.Node) -> bool:
    return all(type(each) is ir.Block and has_inferred_regions(each, part) for each in blocks)


def _gains_term(part: object, whole: object) -> bool:
    """Whether `whole` is like `part` with one more operator after it, as `a + b + c` is."""
    if type(part) is not ir.Binary or type(whole) is not ir.Binary:
        return False
    chains = _operators(part), _operators(whole)
    return len(chains[1]) < _LONGEST_CHAIN and chains[0] == chains[1][1:]


def _operators(node: ir.Expr) -> list[tuple[str, type]]:
    """The operators down to the first operand, each with the class of its right one."""
    found: list[tuple[str, type]] = []
    while type(node) is ir.Binary and len(found) < _LONGEST_CHAIN:
        found.append((node.op, type(node.b)))
        node = node.a
    return found


def _lengths(node: ir.Node) -> list[int]:
    return [len(field) for field in node.marks.get_children(node) if type(field) is tuple]


def _unwrapped(value: Any) -> Any:
    """An attribute's value, with the constants that older TVM made of plain numbers undone."""
    match value:
        case tuple():
            return tuple([_unwrapped(item) for item in value])
        case ir.IntImm(number, ir.BOOL):
            return bool(number)
        case ir.IntImm(number, ir.INT32) | ir.FloatImm(number, ir.FLOAT32):
            return number
    return value


def _without_index_cast(value: Any) -> Any:
    while type(value) is ir.Cast and {value.dtype, value.value.dtype} <= {ir.INT32, ir.INT64}:
        value = value.value
    return value


# ---- Pairing the items of two sequences


class _Keys:
    """Keys by which items pair up. They use no name, since names make no difference."""

    def __init__(self, roots: tuple[ir.Node, ...], partners: tuple[_Partners, _Partners]) -> None:
        self._forward, self._backward = partners
        self._accesses = cache(lambda: _first_accesses(roots))

    def skeleton(self, node: ir.Node) -> Hashable:
        """The label, and the statements and operators in a node or in a buffer's first access."""
        if node.is_relax:
            return self.label(node), ir.structural_hash(node)
        defined = node.buffer if type(node) is ir.Allocate else node
        shown = self._accesses().get(defined, node)
        parts = [
            x for x in ir.walk(shown) if isinstance(x, ir.Stmt | ir.Binary | ir.Call | ir.Load)
        ]
        return self.label(node), *[
            (type(x), getattr(x, "op", ""), getattr(x, "buffer", None) is defined) for x in parts
        ]

    def label(self, node: ir.Node) -> tuple[object, ...]:
        """A node's class, and the buffer that it is, names or first stores to."""
        if node.is_relax:
            value = getattr(node, "value", node)
            return type(node), type(value), getattr(value, "op", "")
        owner = node if hasattr(node, "buffer") else next(ir.find(node, ir.Store), node)
        buffer = getattr(owner, "buffer", owner)
        if buffer in self._forward or buffer in self._backward:
            return type(node), self._forward.get(buffer, buffer)
        sizes = map(ops.int_value, getattr(buffer, "shape", ()))
        return type(node), getattr(buffer, "dtype", None), getattr(buffer, "scope", None), *sizes


def _first_accesses(roots: tuple[ir.Node, ...]) -> dict[Any, ir.Store]:
    """For each buffer the first store to it, or else the first store that loads it."""
    stores = [*ir.find(roots, ir.Store)][::-1]
    readers = {load.buffer: store for store in stores for load in ir.find(store, ir.Load)}
    return {**readers, **{store.buffer: store for store in stores}}


# ---- Wording


def _noun(node: ir.Node) -> str:
    noun = _NOUNS.get(type(node), type(node).__name__.lower())
    noun = _RELAX_NOUNS.get(noun, noun) if node.is_relax else noun
    named = getattr(node, "var", None) or getattr(node, "buffer", node)
    name = getattr(named, "name", "")
    return f"{noun} {'to ' if type(node) is ir.Store else ''}`{name}`" if name else noun


def _shown(value: Any) -> str:
    return shortened(_text(value))


def _text(value: Any) -> str:
    if value is None:
        return "none"
    named = ir.Stmt | ir.Axis | ir.Match | ir.Definition | ir.OpaqueFunction
    if isinstance(value, named) or _is_relax_statement(value):
        return _noun(value)
    if isinstance(value, ir.DType):
        return f"`{repr(value) if value.kind == 'handle' else value.name}`"
    if type(value) is tuple and all(isinstance(item, ir.Expr) for item in value):
        return f"`({', '.join(map(expression_text, value))})`"
    return f"`{expression_text(value)}`"


def shortened(text: str) -> str:
    """Code in backquotes, cut to a readable width. Other text stays."""
    is_long = text.startswith("`") and len(text) > _SHOWN_WIDTH + 2
    return f"{text[: _SHOWN_WIDTH - 2]}...`" if is_long else text


def became(old: str, new: str) -> str:
    """A change. Long code that starts alike is shown from where it differs."""
    alike = next((i for i, x in enumerate(old) if x != new[i : i + 1]), 0)
    if alike > _SHOWN_WIDTH - 10 and old.startswith("`"):
        old, new = [f"`...{text[alike - _SHOWN_WIDTH // 3 :]}" for text in (old, new)]
    return f"{shortened(old)} became {shortened(new)}"
