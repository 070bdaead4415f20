"""The language-neutral half of the migrator: names, scopes and edits for one definition.

A language supplies its rules, what a scope records about a name, and any state of its own.
"""

from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Generic, NamedTuple, TypeVar

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import ScriptError, error
from tvmscript_lite.dialects import Dialect, Trait
from tvmscript_lite.edit.names import NameResolver, elif_of
from tvmscript_lite.edit.rules import Rule, RuleSet
from tvmscript_lite.edit.splice import Splicer, without_deleted
from tvmscript_lite.frontend.core.values import PythonFunction
from tvmscript_lite.frontend.scripts import ScriptDefinition, ScriptFile
from tvmscript_lite.source import Span
from tvmscript_lite.syntax import tree

_Binding = TypeVar("_Binding")
_State = TypeVar("_State", covariant=True)
_N = TypeVar("_N", bound=ir.Node)

NEEDS_REPRINT = "reprint"  # The code of an error that reprinting the definition may get around.
_REMEDIES = {
    Trait.SIZE_VARIABLES: "it only says that a size is not negative; `--drop-size-hints` drops it"
}


def require(target: Dialect, trait: Trait, span: Span | None) -> None:
    """`Dialect.require`, with the migrator's remedy for the trait if it has one."""
    try:
        target.require(trait, span)
    except ScriptError as failure:
        cause = failure.diagnostics[0]
        raise ScriptError(cause._replace(hint=_REMEDIES.get(trait, cause.hint))) from None


class Task(NamedTuple):
    """A definition to rewrite for a `target`, in which `T` is called `prefix`.

    `scripts` are its IR under each outcome of its host conditions, as far as that can be built.
    Some rules need types from them. They rest on the `defaults` of some parameters. `is_exact` if
    they cover all of the definition, and rest on no default and no made-up size.
    """

    file: ScriptFile
    definition: ScriptDefinition
    scripts: tuple[ir.Script, ...]
    target: Dialect
    prefix: str
    defaults: Sequence[str] = ()
    is_exact: bool = False
    rules: Sequence[Rule[Any]] = ()  # Another language's, which come before the editor's own.


class Editor(Generic[_Binding, _State]):
    """The context in which the migrator's rules run. `old` and `new` are the two versions."""

    def __init__(self, task: Task, rules: Iterable[Rule[Any]], state: _State) -> None:
        self.file, self.definition, scripts, self.new, self.prefix, *_ = task
        self.defaults, self.is_exact = task.defaults, task.is_exact
        self.old = self.file.dialect_of(self.definition, scripts[0] if scripts else None)
        self.source, self.state = self.file.source, state
        self.names = NameResolver(self.file, self.definition)
        self.scope: ChainMap[str, _Binding] = ChainMap()
        self.suites: list[tree.Suite] = []  # Those around the current node, innermost last.
        self.scripts, self.has_ir = scripts, bool(scripts)
        self._ir_nodes: dict[tuple[type, int, int], Any] = {}
        for node in ir.walk(scripts):
            if node.span and node.span.source is self.source:
                self._ir_nodes.setdefault((type(node), node.span.start, node.span.end), node)
        self.splicer = Splicer(
            self.source, RuleSet([*task.rules, *rules, _SUITE_SCOPE], self).apply
        )
        self.text, self.splice = self.splicer.text, self.splicer.splice

    def run(self) -> str:
        """The definition's new text, from its first decorator to its last statement."""
        return without_deleted(self.text(self.definition.syntax))

    @contextmanager
    def nested_scope(self) -> Iterator[None]:
        self.scope = self.scope.new_child()
        yield
        self.scope = self.scope.parents

    def ir_of(self, node: tree.Node, kind: type[_N]) -> _N | None:
        """The IR node of a kind that a syntax node was read as."""
        return self._ir_nodes.get((kind, node.start, node.end))

    def defaults_behind(self, name: str) -> Sequence[str]:
        """The parameters whose defaults a host name's value may come from."""
        host = self.file.host.with_values({})
        with suppress(ScriptError):
            if isinstance(host.at(self.definition.line).lookup(name), PythonFunction):
                return self.defaults  # It looks its names up only when it is called.
        return [*host.defaults]

    def allows(self, node: tree.Node) -> bool:
        """Always true: the edits are needed, and the result is verified as a whole."""
        return True

    # ---- Versions

    def gains(self, trait: Trait) -> bool:
        return self.new.has(trait) and not self.old.has(trait)

    def loses(self, trait: Trait) -> bool:
        return self.old.has(trait) and not self.new.has(trait)

    def spell(self, meaning: str, node: tree.Node) -> str:
        """The target's name for a meaning, with its prefix."""
        return f"{self.prefix}.{self.new.spell(meaning, self.span(node))}"

    # ---- Errors

    def span(self, node: tree.Node) -> Span:
        return Span(self.source, node.start, node.end)

    def require(self, trait: Trait, node: tree.Node) -> None:
        """Refuse a node if the target lacks a trait."""
        require(self.new, trait, self.span(node))

    def cannot_edit(self, what: str, node: tree.Node) -> ScriptError:
        """The error for something that the target can express, but not by a local edit."""
        return error(f"cannot rewrite {what} in place", self.span(node), code=NEEDS_REPRINT)


def _suite_scope(editor: Editor[Any, Any], suite: tree.Suite) -> str | None:
    if elif_of(suite):  # It binds nothing, and without a rule a long chain needs no recursion.
        return None
    editor.suites.append(suite)
    with editor.nested_scope():
        text = editor.splice(suite)
    editor.suites.pop()
    return text


_SUITE_SCOPE: Rule[Any] = Rule("suite-scope", tree.Suite, _suite_scope)

# ---- Conditions for `Rule.when`

Condition = Callable[[Editor[Any, Any]], bool]


def gains(trait: Trait) -> Condition:
    return lambda editor: editor.gains(trait)


def loses(trait: Trait) -> Condition:
    return lambda editor: editor.loses(trait)


def crosses(trait: Trait) -> Condition:
    return lambda editor: editor.gains(trait) or editor.loses(trait)


def target_has(trait: Trait) -> Condition:
    return lambda editor: editor.new.has(trait)


def target_lacks(trait: Trait) -> Condition:
    return lambda editor: not editor.new.has(trait)
