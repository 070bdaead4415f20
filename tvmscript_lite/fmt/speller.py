"""The context in which the formatter's rules run."""

from bisect import bisect_right
from collections.abc import Callable

from tvmscript_lite.dialects import Trait
from tvmscript_lite.edit.names import NameResolver, statements_in
from tvmscript_lite.fmt.comments import Comments
from tvmscript_lite.frontend.scripts import ScriptDefinition, ScriptFile
from tvmscript_lite.syntax import tree


class Speller:
    """What the rules know about one definition.

    A rule whose result may have different IR asks `allows` first. The formatter replaces that
    function to try such respellings, and keeps those that leave the IR equal.
    """

    def __init__(
        self, file: ScriptFile, definition: ScriptDefinition, comments: Comments, may_merge: bool
    ) -> None:
        self.names, self.comments = NameResolver(file, definition), comments
        self.prefix = self.names.prefix
        self.relax_starts = definition.relax_starts
        self.has_range = self.names.is_builtin("range")
        self.allows: Callable[[tree.Node], bool] = lambda node: False
        self._traits = frozenset.intersection(*[d.traits for d in file.dialects_of(definition)])
        self.may_merge = may_merge and bool(self.prefix) and self.has(Trait.SHORT_RANGE)
        # For the enclosing loops, innermost last: the extent of each variable that counts from 0.
        self.extents: list[dict[str, str]] = [{}]
        functions = [s for s in statements_in(definition.syntax) if type(s) is tree.FunctionDef]
        self._signature_bounds = [at for each in functions for at in (each.start, each.suite.start)]

    def has(self, trait: Trait) -> bool:
        """True if a trait holds in every version that the definition may be for."""
        return trait in self._traits

    def has_comment(self, node: tree.Node) -> bool:
        return bool(self.comments.between(node.start, node.end))

    def is_in_signature(self, node: tree.Node) -> bool:
        return bisect_right(self._signature_bounds, node.start) % 2 == 1
