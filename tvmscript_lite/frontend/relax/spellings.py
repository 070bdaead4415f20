"""Finds the spellings of Relax that are from another TVM version than the file's."""

from collections.abc import Callable, Sequence

from tvmscript_lite.diagnostics import Diagnostic, Fix
from tvmscript_lite.dialects import Dialect, Trait
from tvmscript_lite.frontend.core.evaluator import Evaluator
from tvmscript_lite.frontend.core.language import Listener
from tvmscript_lite.frontend.core.values import FunctionRef, Member, ScriptValue
from tvmscript_lite.frontend.relax.names import BARE_TYPES
from tvmscript_lite.relax.table import OPERATORS, TYPE_KEYWORDS, Operator
from tvmscript_lite.source import Span
from tvmscript_lite.syntax import calls, tree

_MIGRATE = "`tvms migrate` rewrites it"
# What a name needs, apart from the operators, whose table has their versions.
_TRAITS = {
    "R.Any": Trait.RELAX_TYPES,
    "I.StringType": Trait.STRING_TYPE,
    "R.match_shape": Trait.EARLY_RELAX,
}


def has_name(dialect: Dialect, path: str) -> bool:
    """Whether a version has one of the names after `R.` or `I.` that we know."""
    row = OPERATORS.get(path.removeprefix("R."))
    has_trait = path not in _TRAITS or dialect.has(_TRAITS[path])
    return has_trait and (not row or dialect.minor >= row.first)


class SpellingFinder(Listener):
    """`versions` are all that the file may be for. What any of them accepts is no finding."""

    def __init__(
        self, dialect: Dialect, versions: Sequence[Dialect], problems: list[Diagnostic]
    ) -> None:
        self._dialect, self._versions, self._problems = dialect, versions, problems

    def _require(
        self, accepts: Callable[[Dialect], object], what: str, span: Span, right: str | None = None
    ) -> None:
        if not any(map(accepts, self._versions)):
            message = f"{what} is from another version than TVM {self._dialect.version}"
            hint = f"write `{right}`" if right else _MIGRATE
            fix = Fix.replacing(span, right) if right else None
            self._problems.append(Diagnostic(message, span, hint, "version", fix=fix))

    def on_value(self, evaluator: Evaluator, node: tree.Expr, value: ScriptValue) -> None:
        if type(node) is not tree.Name:
            return
        trait = _TRAITS.get(value.path) if type(value) is Member else None
        is_bare = type(value) is FunctionRef and node.text == value.name
        if is_bare or (type(value) is Member and node.text in BARE_TYPES):
            is_defined = evaluator.scope.definition(node.text) is not None and not is_bare
            trait = None if is_defined else Trait.EARLY_RELAX
        if trait:
            self._require(lambda each: each.has(trait), f"`{node.text}`", evaluator.span(node))

    def on_call(
        self,
        evaluator: Evaluator,
        node: tree.Call,
        args: list[ScriptValue],
        keywords: dict[str, ScriptValue],
    ) -> None:
        path, callee = evaluator.path_of(node.callee), evaluator.span(node.callee)
        if path == "R.Prim" and (len(args) > 1 or "value" in keywords):
            self._require(lambda x: x.has(Trait.PRIM_TYPE_VALUES), "`R.Prim(value=...)`", callee)
        if not path.startswith("R.") or not (row := OPERATORS.get(path[2:])):
            return
        self._require(lambda each: each.minor >= row.first, f"`{callee.text}`", callee)
        for item in node.items:
            if type(item) is tree.Keyword:
                self._keyword(row, item, evaluator.span(item))
            value = item.value if type(item) is tree.Keyword else item
            if calls.string_value(value) == "void":
                span = evaluator.span(value)
                self._require(lambda x: not x.has(Trait.RELAX_TYPES), '`"void"`', span, "None")

    def _keyword(self, row: Operator, item: tree.Keyword, span: Span) -> None:
        names = TYPE_KEYWORDS if item.name in TYPE_KEYWORDS else [item.name]
        word = span._replace(end=span.start + len(item.name))
        if parameter := next((x for x in row.parameters.values() if x.name in names), None):
            spelled, what = parameter.spelling, f"`{item.name}`"
            self._require(lambda x: spelled(x) == item.name, what, word, spelled(self._dialect))
