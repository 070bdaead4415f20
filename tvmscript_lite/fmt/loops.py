"""Rules that respell loops as the printer writes them, and merge loop nests and block axes."""

from itertools import groupby

from tvmscript_lite.dialects import Trait
from tvmscript_lite.dialects.respellings import LOOP_KINDS, REMAP_LETTERS
from tvmscript_lite.edit.names import head_of, names_in
from tvmscript_lite.edit.rules import (
    as_keyword,
    code,
    edit_call,
    member,
    named_items,
    positional_items,
    value_of,
)
from tvmscript_lite.fmt.calls import with_items
from tvmscript_lite.fmt.speller import Speller
from tvmscript_lite.syntax import tree
from tvmscript_lite.syntax.calls import arguments, keyword, string, string_value
from tvmscript_lite.syntax.names import target_names
from tvmscript_lite.syntax.text import flat

_Pairs = list[tuple[tree.Expr, tree.Expr]]


def _is_range(speller: Speller, call: tree.Call) -> bool:
    is_named_range = type(call.callee) is tree.Name and call.callee.text == "range"
    return is_named_range and speller.has_range


def _kind(speller: Speller, call: tree.Call) -> str:
    return "serial" if _is_range(speller, call) else speller.names.meaning(call)


def _unpacked(target: tree.Expr) -> list[tree.Expr]:
    target = tree.unwrap(target)
    return target.items if type(target) is tree.Display else [target]


# ---- The call in a `for`


def has_plain_bounds(speller: Speller, call: tree.Call) -> bool:
    """True for a loop of a known kind, whose arguments are the same in every version."""
    if (kind := _kind(speller, call)) not in LOOP_KINDS:
        return False
    has_thread = kind == "thread_binding" and not keyword(call, "thread")
    return 0 < len(positional_items(call)) <= (3 if has_thread or _is_range(speller, call) else 2)


def single_grid(speller: Speller, loop: tree.For) -> tree.For | None:
    """`T.grid(n)` becomes `range(n)`."""
    match loop:
        case tree.For(target=tree.Name(), iterable=tree.Call(items=[extent]) as call):
            is_single = _kind(speller, call) == "grid" and _is_counted(speller, loop)
            is_free = speller.has_range and not speller.has_comment(call)
            if is_single and is_free and speller.allows(call):
                new = tree.Call(call.start, call.end, code("range", call.callee), [extent])
                return tree.replace(loop, iterable=new)
    return None


def loop_keywords(speller: Speller, call: tree.Call) -> tree.Call:
    """The thread is passed by keyword and comes first among them. The step comes last."""
    bounds = positional_items(call)
    keywords = [item for item in call.items if type(item) is tree.Keyword]
    if _kind(speller, call) == "thread_binding" and bounds[1:] and not keyword(call, "thread"):
        keywords.append(as_keyword("thread", bounds.pop()))
    keywords.sort(key=lambda item: (item.name != "thread", item.name == "step"))
    return with_items(call, [*bounds, *keywords])


def _step(speller: Speller, call: tree.Call) -> tree.Expr | None:
    parameters = ["start", "stop", "step"] if _is_range(speller, call) else []
    return named_items(call, parameters).get("step")


def unit_step(speller: Speller, call: tree.Call) -> tree.Call | None:
    """A step of 1 is dropped."""
    step = _step(speller, call)
    return edit_call(call, {step: None}) if step and flat(value_of(step)) == "1" else None


def serial_as_range(speller: Speller, call: tree.Call) -> tree.Call | None:
    """`T.serial` becomes `range`, unless it has annotations."""
    if speller.names.meaning(call) != "serial" or not speller.has_range:
        return None
    bounds, step = positional_items(call), keyword(call, "step")
    items = [*bounds, step.value] if step and len(bounds) == 2 else bounds
    if len(items) != len(call.items):
        return None
    return tree.Call(call.start, call.end, code("range", call.callee), items)


def zero_start(speller: Speller, call: tree.Call) -> tree.Call | None:
    """A start of 0 is dropped."""
    bounds = positional_items(call)
    has_two_bounds = len(bounds) == 2 and (
        _kind(speller, call) != "thread_binding" or keyword(call, "thread")
    )
    trait = Trait.SHORT_RANGE if _is_range(speller, call) else Trait.SHORT_LOOPS
    if not has_two_bounds or _step(speller, call) or not speller.has(trait):
        return None
    start = bounds[0]
    is_typed = speller.names.meaning(start) in ("int32", "int64") and flat(start).endswith("(0)")
    is_zero = flat(start) == "0" or (is_typed and speller.allows(start))
    return edit_call(call, {start: None}) if is_zero else None


# ---- Loop nests


def _counters(speller: Speller, loop: tree.For) -> _Pairs:
    """The variables of a loop with their extents; empty unless it counts from 0 in steps of 1."""
    variables, call = _unpacked(loop.target), loop.iterable
    if type(call) is not tree.Call or any(type(each) is not tree.Name for each in variables):
        return []
    kind, (extents, named) = _kind(speller, call), arguments(call) or ([], {})
    is_loop = kind == "grid" or (kind in LOOP_KINDS and len(variables) == 1)
    if not is_loop or len(extents) != len(variables) or named.keys() & {"step", "dtype"}:
        return []
    has_starts = any(type(tree.unwrap(extent)) is tree.Display for extent in extents)
    return [] if has_starts else list(zip(variables, extents, strict=True))


def _is_counted(speller: Speller, loop: tree.For) -> bool:
    """True for a serial loop or a grid that states only its extents."""
    call = loop.iterable
    if type(call) is not tree.Call or _kind(speller, call) not in ("serial", "grid"):
        return False
    return len(_counters(speller, loop)) == len(call.items) > 0


def extents_of(speller: Speller, loop: tree.For) -> dict[str, str]:
    """The text of each loop variable's extent; empty for one that does not count from 0."""
    known = {flat(variable): flat(extent) for variable, extent in _counters(speller, loop)}
    return dict.fromkeys(target_names(loop.target), "") | known


def grid(speller: Speller, outer: tree.For) -> tree.For | None:
    """A perfect nest of serial loops becomes one `T.grid`."""
    inner = outer.suite.body[0]
    if len(outer.suite.body) > 1 or type(inner) is not tree.For:
        return None
    if not (_is_counted(speller, outer) and _is_counted(speller, inner)):
        return None
    above, below = _counters(speller, outer), _counters(speller, inner)
    used = {head_of(name) for pair in below for part in pair for name in names_in(part)}
    if any(flat(variable) in used for variable, _ in above):
        return None
    comments = speller.comments
    if inner.start in comments.suppressed or comments.between(outer.start, inner.suite.start):
        return None
    if not speller.allows(outer):
        return None
    variables, extents = map(list, zip(*above, *below, strict=True))
    start, end = outer.target.start, inner.iterable.end
    call = tree.Call(start, end, member(speller, "grid", outer.iterable), extents)
    target = tree.Display(start, start, "", variables)
    return tree.For(outer.start, outer.end, target, call, inner.suite)


# ---- Block axes

_Axis = tuple[str, tree.Expr, tree.Expr]  # Its letter in `T.axis.remap`, its name, and its loop.


def _axes(speller: Speller, stmt: tree.Stmt) -> list[_Axis]:
    """The axes that a statement declares, if each has the domain of the loop it is bound to."""
    if type(stmt) is not tree.Assign or type(call := stmt.value) is not tree.Call:
        return []
    if len(stmt.targets) > 1 or stmt.start in speller.comments.suppressed:
        return []
    meaning, names = speller.names.meaning(call), _unpacked(stmt.targets[0])
    match call.items:
        case [domain, tree.Name() as loop] if meaning in REMAP_LETTERS and len(names) == 1:
            if speller.extents[-1].get(loop.text) == flat(domain):
                return [(REMAP_LETTERS[meaning], tree.unwrap(stmt.targets[0]), loop)]
        case [kinds, tree.Display(items=loops)] if meaning == "axis.remap":
            letters = string_value(kinds) or ""
            if len(letters) == len(loops) == len(names):
                return list(zip(letters, names, loops, strict=True))
    return []


def remap(speller: Speller, suite: tree.Suite) -> tree.Suite | None:
    """Consecutive axes that take their domains from their loops become one `T.axis.remap`."""
    if not speller.extents[-1] or len(suite.body) < 2:
        return None
    axes = {stmt: _axes(speller, stmt) for stmt in suite.body}
    body: list[tree.Stmt] = []
    for declares_axes, group in groupby(suite.body, lambda stmt: bool(axes[stmt])):
        run = list(group)
        first, start, end = run[0], run[0].start, run[-1].end
        is_mergeable = declares_axes and len(run) > 1 and not speller.comments.between(start, end)
        if is_mergeable and speller.allows(first):
            letters, names, loops = zip(*[axis for stmt in run for axis in axes[stmt]], strict=True)
            items = [string("".join(letters), first), tree.Display(start, end, "[", [*loops])]
            call = tree.Call(start, end, member(speller, "axis.remap", first), items)
            run = [tree.Assign(start, end, [tree.Display(start, start, "", [*names])], call)]
        body += run
    return None if body == suite.body else tree.replace(suite, body=body)
