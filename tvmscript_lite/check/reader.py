"""The mistakes that show only while reading, since the IR keeps no trace of them."""

from collections.abc import Sequence

from tvmscript_lite import ir
from tvmscript_lite.check.blocks import loads_own_element
from tvmscript_lite.check.refusals import RefusalFinder
from tvmscript_lite.diagnostics import Diagnostic, Fix, closest
from tvmscript_lite.dialects import Dialect, Trait
from tvmscript_lite.dialects.tables import SPELLINGS
from tvmscript_lite.frontend.core.evaluator import Evaluator
from tvmscript_lite.frontend.core.language import Listener, ReadContext
from tvmscript_lite.frontend.core.values import ScriptValue
from tvmscript_lite.ir.intrinsics import ROUNDINGS
from tvmscript_lite.source import Span
from tvmscript_lite.syntax import calls, tree
from tvmscript_lite.syntax.positions import word_span

_ALWAYS_ACCEPTED = frozenset(["Buffer"])  # Meanings whose spellings overlap for many versions.
_OTHER_SYNTAX = frozenset(["bind"])  # Meanings for which more than the name changed.
_TAKES_ATTRIBUTES = frozenset(["func_attr", "block_attr", "attr"])
_WELL_KNOWN_KEYS = ("global_symbol", "tirx.noalias", "tirx.is_entry_func", "tirx.is_scheduled")
_MISSPELLING_LIKENESS = 0.9


def strict_context(
    dialect: Dialect, versions: Sequence[Dialect], problems: list[Diagnostic]
) -> ReadContext:
    """The options for reading on past errors, with both errors and mistakes added to `problems`.

    `versions` are all that the file may be for. A spelling that any of them accepts is no finding.
    """
    finders = [each(dialect, versions, problems) for each in (_MistakeFinder, RefusalFinder)]
    return ReadContext(dialect, finders, problems)


class _MistakeFinder(Listener):
    def __init__(
        self, dialect: Dialect, versions: Sequence[Dialect], problems: list[Diagnostic]
    ) -> None:
        self._dialect, self._versions, self._problems = dialect, versions, problems

    def _report(self, code: str, message: str, span: Span, hint: str, fix: Fix | None) -> None:
        self._problems.append(Diagnostic(message, span, hint, code, fix=fix))

    def on_statement(self, evaluator: Evaluator, node: tree.Stmt) -> None:
        value = tree.unwrap(node.value) if type(node) is tree.ExprStmt else None
        if tree.is_comparison(value) and evaluator.recovery:
            hint = "to assign, write `=`" if value.op == "==" else "to require it, use `assert`"
            fix = _as_assignment(evaluator, value) if value.start == node.start else None
            message = "this comparison has no effect"
            self._report("unused-comparison", message, evaluator.span(node), hint, fix)
            evaluator.recovery.holes.leave_hole("")  # It may have been meant to write.

    def on_operator(
        self, symbol: str, operands: Sequence[ScriptValue], result: ScriptValue, span: Span
    ) -> None:
        if symbol == "*" and type(result) is ir.FloatImm and any(map(_varies, operands)):
            message = "this product is folded to 0, even where the other side is NaN or infinite"
            hint = "write the zero itself, or keep the product with `T.Mul`"
            self._report("times-zero", message, span, hint, None)

    def on_store(
        self, store: ScriptValue, value: ScriptValue, span: Span | None, is_named: bool
    ) -> None:
        if type(store) is not ir.Store or not store.buffer.dtype.is_integer or span is None:
            return
        if _may_have_fraction(value) and (is_named or loads_own_element(store, value)):
            name, dtype = store.buffer.name, store.buffer.dtype.element
            message = f"`{name}` is {dtype}, so the float that is stored to it loses its fraction"
            start = (
                f"start it from a float, as in `{name} = 0.0`" if is_named else "make it a float"
            )
            hint = f'{start}, or convert on purpose with `T.Cast("{dtype}", ...)`'
            self._report("truncated-float", message, span, hint, None)

    def on_call(
        self,
        evaluator: Evaluator,
        node: tree.Call,
        args: list[ScriptValue],
        keywords: dict[str, ScriptValue],
    ) -> None:
        prefix, _, name = (node.callee.text if type(node.callee) is tree.Name else "").partition(
            "."
        )
        meaning = self._dialect.meaning(name)
        if not (meaning in SPELLINGS or meaning in _TAKES_ATTRIBUTES or "annotations" in keywords):
            return
        if not name or evaluator.path_of(tree.Name(node.start, node.start, prefix)) != "T":
            return
        self._check_spelling(prefix, name, meaning, evaluator.span(node.callee))
        given = [*args, *keywords.values()] if meaning in _TAKES_ATTRIBUTES else []
        dicts = [each for each in (*given, keywords.get("annotations")) if type(each) is dict]
        keys = [key for each in dicts for key in each] + (args[1:2] if meaning == "attr" else [])
        for key in keys:
            if type(key) is str and (right := self._intended_key(key)):
                self._report_key(key, right, evaluator, node)

    def _check_spelling(self, prefix: str, name: str, meaning: str, span: Span) -> None:
        if meaning not in SPELLINGS or meaning in _ALWAYS_ACCEPTED:
            return
        if any(each.spelling(each.meaning(name)) == name for each in self._versions):
            return
        if name in SPELLINGS[meaning].values():  # Any other name for it is a synonym.
            right = self._dialect.spelling(meaning)
            hint = f"did you mean `{prefix}.{right}`?" if right else "`tvms migrate` rewrites it"
            is_renamed = right and meaning not in _OTHER_SYNTAX
            fix = Fix.replacing(span, f"{prefix}.{right}") if is_renamed else None
            message = f"`{prefix}.{name}` is from another version than TVM {self._dialect.version}"
            self._report("version", message, span, hint, fix)

    def _intended_key(self, key: str) -> str | None:
        """The attribute key that was probably meant, if TVM would ignore this one."""
        namespace, dot, name = key.partition(".")
        meant = key
        if dot and namespace in ("tir", "tirx"):
            meant = f"tirx.{name}"
        match = closest(meant, _WELL_KNOWN_KEYS, _MISSPELLING_LIKENESS)
        is_of_other_version = meant.startswith("tirx.") and all(
            each.has(Trait.TIRX_KEYS) != (namespace == "tirx") for each in self._versions
        )
        if is_of_other_version or (match and match != meant):
            return self._dialect.spell_key(match or meant)
        return None

    def _report_key(self, key: str, right: str, evaluator: Evaluator, call: tree.Call) -> None:
        literal = next((each for each in tree.walk(call) if calls.string_value(each) == key), None)
        word = word_span(evaluator.source, literal, key) if literal else None
        message = f"TVM {self._dialect.version} ignores the attribute `{key}`"
        hint = f"did you mean `{right}`?"
        fix = Fix.replacing(word, right, is_safe=False) if word else None
        self._report("ignored-attribute", message, word or evaluator.span(call), hint, fix)


def _as_assignment(evaluator: Evaluator, comparison: tree.Infix) -> Fix | None:
    """`=` in place of `==`, if the left side is an element or a mutable scalar."""
    left, source = comparison.left, evaluator.source
    is_scalar = type(left) is tree.Name and type(evaluator.scope.names.get(left.text)) is ir.Load
    if comparison.op != "==" or not (is_scalar or type(left) is tree.Subscript):
        return None
    start = source.text.index("==", left.end)
    return Fix.replacing(Span(source, start, start + len("==")), "=", is_safe=False)


def _varies(value: ScriptValue) -> bool:
    """Whether a value is a float that is only known when the kernel runs."""
    return isinstance(value, ir.Expr) and value.dtype.is_float and type(value) is not ir.FloatImm


def _may_have_fraction(value: ScriptValue) -> bool:
    """Whether a value is a float that is not evidently a whole number."""
    pending = [value]
    while pending:
        match pending.pop():
            case ir.Expr() as whole if not whole.dtype.is_float:
                pass
            case ir.FloatImm(number):
                if not number.is_integer():
                    return True
            case ir.Cast(_, inner) | ir.Broadcast(inner):
                pending.append(inner)
            case ir.Binary("Add" | "Sub" | "Mul" | "Min" | "Max", a, b) | ir.Select(_, a, b):
                pending += [a, b]
            case ir.Call("if_then_else", (_, a, b)):
                pending += [a, b]
            case ir.Call(op) if op in ROUNDINGS:
                pass
            case ir.Expr():
                return True
    return False
