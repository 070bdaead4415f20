"""The formatter's rules, and the search for those respellings that leave the IR equal."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import did_you_mean, error
from tvmscript_lite.dialects import NEWEST, Trait
from tvmscript_lite.dialects.respellings import ALIASES, BUFFER_CONSTRUCTORS, OPERATORS
from tvmscript_lite.edit import deprecated
from tvmscript_lite.edit.definitions import try_reading
from tvmscript_lite.edit.rules import Rule, RuleSet, rewrite_tree
from tvmscript_lite.fmt import calls, loops
from tvmscript_lite.fmt.comments import Comments
from tvmscript_lite.fmt.speller import Speller
from tvmscript_lite.frontend.scripts import ScriptDefinition, ScriptFile
from tvmscript_lite.source import Edit
from tvmscript_lite.syntax import tree
from tvmscript_lite.syntax.text import flat

_CallRewrite = Callable[[Speller, tree.Call], tree.Expr | None]
_Site = tuple[int, type]  # The start and the kind of a node, which stay the same between trials.


def _needs(*traits: Trait) -> Callable[[Speller], bool]:
    """The condition that a definition has a name for `T`, and is for a version with the traits."""
    return lambda speller: bool(speller.prefix) and all(map(speller.has, traits))


def _on_call(
    name: str, rewrite: _CallRewrite, meanings: Collection[str], *traits: Trait
) -> Rule[Speller]:
    return Rule(name, tree.Call, rewrite, meanings, _needs(*traits)).only_if(
        calls.can_move_arguments
    )


def _on_loop(name: str, rewrite: _CallRewrite) -> Rule[Speller]:
    """A rule for the call in a `for`."""

    def rewrite_loop(speller: Speller, loop: tree.For) -> tree.For | None:
        call = loop.iterable
        if type(call) is not tree.Call or not loops.has_plain_bounds(speller, call):
            return None
        new = rewrite(speller, call) if calls.can_move_arguments(speller, call) else None
        return None if new in (None, call) else tree.replace(loop, iterable=new)

    return Rule(name, tree.For, rewrite_loop)


def _return_none(speller: Speller, function: tree.FunctionDef) -> tree.Stmt | None:
    """`-> None` is dropped."""
    is_none = type(function.returns) is tree.Name and function.returns.text == "None"
    return tree.replace(function, returns=None) if is_none else None


def _may_merge(speller: Speller) -> bool:
    return speller.may_merge


_MODERN = _needs(Trait.CALL_SPELLINGS)
# They are applied to a node in this order, before its children.
RULES: list[Rule[Speller]] = [
    deprecated.BUFFER_TYPE._replace(when=_MODERN),
    deprecated.POINTER_TYPE._replace(when=_MODERN),
    deprecated.TYPED_VARIABLE._replace(when=_MODERN).only_if(calls.can_move_arguments),
    deprecated.RESULT_DTYPE._replace(when=_MODERN).only_if(calls.can_move_arguments),
    Rule("usual-name", tree.Call, calls.usual_name, [*map(NEWEST.meaning, ALIASES)], _needs()),
    _on_call("operator", calls.operator, OPERATORS),
    _on_call("cast", calls.cast, ["cast"], Trait.CALL_SPELLINGS),
    _on_call("region-list", calls.region_list, ["reads", "writes"], Trait.SHORT_LOOPS),
    _on_call("decorator-options", calls.decorator_options, ["prim_func"]),
    _on_call("buffer-defaults", calls.buffer_defaults, BUFFER_CONSTRUCTORS),
    _on_call("default-dtype", calls.default_dtype, BUFFER_CONSTRUCTORS),
    _on_call("tuple-shape", calls.tuple_shape, BUFFER_CONSTRUCTORS),
    _on_call("buffer-argument-order", calls.buffer_argument_order, BUFFER_CONSTRUCTORS),
    Rule("bare-call", tree.ExprStmt, calls.bare_call, ["evaluate"], _MODERN),
    Rule("return-none", tree.FunctionDef, _return_none, when=lambda s: s.has(Trait.CALL_SPELLINGS)),
    Rule("single-grid", tree.For, loops.single_grid, when=_may_merge),
    _on_loop("loop-keywords", loops.loop_keywords),
    _on_loop("unit-step", loops.unit_step),
    _on_loop("serial-as-range", loops.serial_as_range),
    _on_loop("zero-start", loops.zero_start),
]
# They join statements, and are applied in a second pass, innermost first.
MERGING_RULES: list[Rule[Speller]] = [
    Rule("grid", tree.For, loops.grid, when=_may_merge),
    Rule("remap", tree.Suite, loops.remap, when=_may_merge),
]
RELAX_RULE_NAMES = ["relax-options", "shape-brackets", "tensor-arguments"]  # See `fmt.relax`.
RULE_NAMES = [*[rule.name for rule in RULES + MERGING_RULES], *RELAX_RULE_NAMES]


def rule_names(lists: Iterable[str]) -> frozenset[str]:
    """The rules that some comma-separated lists name. `all` stands for every rule."""
    lists = [lists] if isinstance(lists, str) else lists
    names = [name for each in lists for name in each.replace(",", " ").split()]
    for name in names:
        if name not in (*RULE_NAMES, "all"):
            hint = did_you_mean(name, RULE_NAMES) or f"there are {', '.join(RULE_NAMES)} and all"
            raise error(f"no respelling is called `{name}`", hint=hint, code="config")
    return frozenset(RULE_NAMES if "all" in names else names)


def respelled(
    file: ScriptFile,
    definition: ScriptDefinition,
    comments: Comments,
    may_merge: bool,
    keep: Collection[str] = (),
) -> tree.Definition:
    """A definition with every safe respelling, and each risky one that leaves its IR equal.

    The rules that `keep` names are off.
    """
    speller = Speller(file, definition, comments, may_merge)
    risky: dict[_Site, None] = {}

    def attempt(allowed: Collection[_Site] | None) -> tree.Definition:
        def allows(node: tree.Node) -> bool:
            risky.setdefault(site := (node.start, type(node)))
            return allowed is None or site in allowed

        speller.allows = allows
        return _apply_rules(speller, definition.syntax, keep)

    with_all = attempt(None)
    if not risky:
        return with_all
    read = partial(try_reading, file, definition)
    if (original := read()) is None:
        return attempt(())

    def keeps_ir(syntax: tree.Definition) -> bool:
        return (result := read(syntax)) is not None and ir.structural_equal(original, result)

    if keeps_ir(with_all):
        return with_all
    accepted: set[_Site] = set()
    pending = _halves([*risky])
    while pending:
        trial = accepted.union(group := pending.pop())
        if keeps_ir(attempt(trial)):
            accepted = trial
        else:
            pending += _halves(group)
    return attempt(accepted)


def _halves(sites: Sequence[_Site]) -> list[Sequence[_Site]]:
    middle = len(sites) // 2
    return [sites[middle:], sites[:middle]] if middle else []


def _apply_rules(speller: Speller, root: tree.Definition, keep: Collection[str]) -> tree.Definition:
    rules, merging_rules = (
        RuleSet([rule for rule in table if rule.name not in keep], speller)
        for table in (RULES, MERGING_RULES)
    )
    suppressed, extents = speller.comments.suppressed, speller.extents

    def is_suppressed(node: tree.Node) -> bool:
        return node.start in suppressed and isinstance(node, tree.Stmt)

    def is_relax(node: tree.Node) -> bool:
        return type(node) is tree.FunctionDef and node.start in speller.relax_starts

    def enter(node: tree.Node) -> tree.Node | None:
        if isinstance(node, tree.Expr) or is_suppressed(node) or is_relax(node):
            return None
        if type(node) is tree.For:
            extents.append(extents[-1] | loops.extents_of(speller, node))
        return node

    def leave(node: tree.Node) -> tree.Node:
        if type(node) is tree.For:
            extents.pop()
        return merging_rules.apply(node)

    def respell(node: tree.Node) -> tree.Node | None:
        return None if is_suppressed(node) or is_relax(node) else rules.apply(node)

    root = rewrite_tree(root, respell if suppressed or speller.relax_starts else rules.apply)
    if speller.relax_starts:
        from tvmscript_lite.fmt.relax import respelled_relax

        root = respelled_relax(speller, root, keep)
    return rewrite_tree(root, enter, leave) if speller.may_merge else root


def respelling_edits(old: tree.Definition, new: tree.Definition) -> Iterator[Edit]:
    """Edits of only the expressions that differ between two trees with the same statements."""
    pending: list[tuple[tree.Node, tree.Node, bool]] = [(old, new, False)]
    while pending:
        before, after, is_operand = pending.pop()
        if before is after:
            continue
        if type(before) is tree.FunctionDef and before.returns and not getattr(after, "returns", 1):
            yield Edit(before.parameters.end, before.returns.end, "")
            before = tree.replace(before, returns=None)
        if not isinstance(before, tree.Expr) or _has_same_form(before, after):
            has_operands = isinstance(before, tree.Operation | tree.Attribute)
            pairs = zip(tree.children(before), tree.children(after), strict=True)
            pending += [(a, b, has_operands) for a, b in pairs]
        else:
            needs_parentheses = is_operand and type(after) is tree.Infix
            text = f"({flat(after)})" if needs_parentheses else flat(after)
            yield Edit(before.start, before.end, text)


def _has_same_form(old: tree.Node, new: tree.Node) -> bool:
    """True if two nodes differ only within their children."""

    def form(node: tree.Node) -> list[object]:
        parts = [*tree.children(node), *getattr(node, "items", ())]  # The latter in their order.
        places = [(part.start, part.end) for part in parts]
        return [type(node), getattr(node, "bracket", None), getattr(node, "name", None), places]

    return bool(tree.children(old)) and form(old) == form(new)
