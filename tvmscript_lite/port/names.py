"""Ports the dotted names that come from TVM's modules, and with them the imports."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from tvmscript_lite.dialects import host_api
from tvmscript_lite.dialects.names import releases_by_name
from tvmscript_lite.port.context import Context
from tvmscript_lite.port.fixtures import joint_fixtures, port_fixtures
from tvmscript_lite.port.handlers import shadowed_class
from tvmscript_lite.port.imports import Imports
from tvmscript_lite.port.successors import Successor
from tvmscript_lite.source import Edit, Span

_SCRIPT_MODULE = re.compile(
    r"tvm\.(script\.((parser|ir_builder)\.)?(tirx?|relax|ir)|(tirx|relax)\.script(\.builder)?)(?=\.)"
)


class _Use(NamedTuple):
    """`nodes` are a name and the attributes after it. `path` is what the last of them means."""

    nodes: list[ast.expr]
    path: str
    alias: ast.alias | None

    @property
    def words(self) -> list[str]:
        return [getattr(node, "attr", None) or getattr(node, "id", "") for node in self.nodes]

    def up_to(self, path: str) -> "_Use":
        """This use without the attributes after a prefix of its path."""
        dropped = min(self.path.count(".") - path.count("."), len(self.nodes) - 1)
        nodes = self.nodes[: len(self.nodes) - dropped]
        return _Use(nodes, self.path.rsplit(".", dropped)[0], self.alias)


def port_names(context: Context) -> None:
    uses = {use.nodes[0]: (use, _successor(context, use)) for use in _uses(context)}
    # An import that names a problem itself is left, with all of its uses.
    held = {
        use.alias: new.problem
        for use, new in uses.values()
        if use.alias and new.problem and len(use.up_to(new.culprit).nodes) == 1
        if not _is_variable(context, use)
    }
    imports = Imports(context, held)
    for use, new in uses.values():
        culprit = use.up_to(new.culprit)
        # What a variable stands for is reported where it is assigned.
        if new.problem and (len(culprit.nodes) > 1 or not _is_variable(context, use)):
            context.report(context.span(culprit.nodes[-1]), ".".join(culprit.words), new.problem)
        if new.problem or use.alias in held or context.is_exempt(context.span(use.nodes[0])):
            _respell(context, use, [imports.local_name(use.nodes[0]), *use.words[1:]])
        elif not _port_type_test(context, imports, use):
            words = imports.spell(new.path, use.nodes[0], len(use.nodes))
            if words:
                _respell(context, use, words)
                _name_arguments(context, use)
                port_fixtures(context, use.nodes[-1])
            else:
                context.report(context.span(use.nodes[-1]), use.path, f"it is `{new.path}`")
    is_edited = context.edits or imports.has_moved or context.file is not context.original
    for use, new in uses.values() if is_edited else ():
        if not new.problem and not context.is_exempt(context.span(use.nodes[0])):
            imports.load(new.path, use.nodes[0])
    imports.rewrite()


def report_module_attributes(context: Context) -> None:
    """List the stale names after one that a module of the user's has, as in `compat.tir.Block`."""
    resolver, successor = context.resolver, context.successors.of
    for node in context.program.all(ast.Attribute):
        if (head := resolver.path(node)) and not resolver.named(node.value):
            while isinstance(outer := context.program.parent[node], ast.Attribute):
                node = outer
            path, span = resolver.path(node), context.span(node)
            new, kept = successor(path), successor(head).path + path.removeprefix(head)
            if (new.problem or new.path != kept) and not is_scripts_own(context, node):
                context.report(span, span.text, new.problem or f"it is `{new.path}`")


def _uses(context: Context) -> Iterator[_Use]:
    for name in context.program.all(ast.Name):
        if named := context.resolver.named(name):
            nodes: list[ast.expr] = [name]
            while isinstance(outer := context.program.parent[nodes[-1]], ast.Attribute):
                nodes.append(outer)
            use = _Use(nodes, context.resolver.path(nodes[-1]), named.alias)
            # What follows `T.` or `R.` in a script is for the script's own rules.
            module = _SCRIPT_MODULE.match(use.path)
            yield use.up_to(module[0]) if module and context.is_in_script(name) else use


def _is_variable(context: Context, use: _Use) -> bool:
    """Whether a use starts at a variable that holds one of TVM's names."""
    name = use.nodes[0]
    return isinstance(name, ast.Name) and isinstance(context.program.reaching(name), ast.Name)


def is_scripts_own(context: Context, node: ast.expr) -> bool:
    """Whether a name is one of those after `T.` or `R.`, within a script."""
    return bool(_SCRIPT_MODULE.match(context.resolver.path(node))) and context.is_in_script(node)


def _successor(context: Context, use: _Use) -> Successor:
    if joint_fixtures(context, use.nodes[-1]):
        return Successor(use.path.removesuffix("s"))
    new = context.successors.of(use.path)
    module = _SCRIPT_MODULE.match(use.path)
    if module and "tir" in module[0] and not new.problem and not context.is_in_script(use.nodes[0]):
        return _after_t(context, use.path, module[0])
    arguments = _arguments(context, use)
    keywords = context.successors.keywords(use.path, len(arguments)) if arguments else []
    name = use.path.rpartition(".")[2]
    is_renamed, problem = not new.path.endswith(f".{name}"), ""
    wider = new.path.removeprefix("builtins.") if new.path.startswith("builtins.") else ""
    if is_renamed and name in host_api.SIZE_VARIABLES and not context.drop_size_hints:
        problem = "it only says that a size is not negative; `--drop-size-hints` drops that"
    elif is_renamed and name in host_api.ONLY_CALLED and arguments is None:
        problem = "" if _type_test(context, use) else host_api.ONLY_CALLED[name]
    elif (test := _predicate(context, use)) and _is_tested(context, use):
        problem = "" if _type_test(context, use) else f"its class is wider now; test with `{test}`"
    elif arguments is None and (cls := _since(context, host_api.ONLY_CONSTRUCTORS, new.path)):
        return Successor(cls)
    # Under a name that both versions have, the call may be right as it is.
    elif keywords and (new.path == use.path or None in keywords or not _can_be_named(context, use)):
        first = keywords.count("") + 1
        problem = f"it is `{new.path}`, whose parameters differ from number {first} on"
    elif wider and (caught := shadowed_class(context, use.nodes[-1], wider)):
        problem = f"it is `{wider}`, which may also catch `{caught}`; handle that one first"
    elif lost := _lost_keyword(context, use, new.path):
        problem = f"it is `{new.path}`, which has no `{lost}`"
    return Successor(use.path, problem, use.path) if problem and not new.problem else new


def _lost_keyword(context: Context, use: _Use, new: str) -> str:
    """A keyword that is gone, and that nothing would find any more under the callee's new name."""
    call, successor = context.program.parent[use.nodes[-1]], context.successors.of_member
    is_moved = new != use.path and _arguments(context, use) is not None
    names = [f"{each.arg}=" for each in getattr(call, "keywords", ()) if each.arg and is_moved]
    lost = (x for x in names if successor(use.path, x).problem and not successor(new, x).problem)
    return next(lost, "")


def _arguments(context: Context, use: _Use) -> list[ast.expr] | None:
    """The positional arguments, if the name is called."""
    call = context.program.parent[use.nodes[-1]]
    return call.args if isinstance(call, ast.Call) and call.func is use.nodes[-1] else None


def _can_be_named(context: Context, use: _Use) -> bool:
    """Whether a keyword may be written right before each argument of a call."""
    end = context.span(use.nodes[-1]).end
    for index, each in enumerate(_arguments(context, use) or ()):
        span = context.span(each)
        gap = "".join(context.file.outline.code[end : span.start].split())
        if gap != ("," if index else "(") or isinstance(each, ast.Starred | ast.NamedExpr):
            return False
        end = span.end
    return not _is_variable(context, use) or len(use.nodes) > 1


def _name_arguments(context: Context, use: _Use) -> None:
    """Give their keywords to the arguments whose positions mean something else now."""
    arguments = _arguments(context, use) or []
    keywords = context.successors.keywords(use.path, len(arguments))
    for keyword, argument in zip(keywords, arguments, strict=False):
        if keyword:
            at = context.span(argument).start
            context.edits.append(Edit(at, at, keyword))


def _after_t(context: Context, path: str, module: str) -> Successor:
    """The successor of a `T.` name that host code uses, as the builder's callers do."""
    old, target = context.old, context.target
    name, dot, rest = path.removeprefix(f"{module}.").partition(".")
    spelled = target.spelling(old.meaning(name))
    is_missing = name in releases_by_name() and not target.has_name(name)
    is_reused = old.minor < target.minor and name in host_api.REUSED_AFTER_T and spelled != name
    if is_missing and (spelled in (None, name) or name in host_api.RESHAPED_AFTER_T):
        advice = host_api.RESHAPED_AFTER_T.get(name, "nothing has taken its place")
        return Successor(path, advice, f"{module}.{name}")
    name = spelled if spelled and (is_missing or is_reused) else name
    return Successor(f"{context.successors.of(module).path}.{name}{dot}{rest}")


def _predicate(context: Context, use: _Use) -> str:
    """What tests for a class that has merged into a wider one. Empty for any other name."""
    name, new = use.path.rpartition(".")[2], context.successors.of(use.path).path
    if not new.endswith(f".{name}"):
        return host_api.PREDICATES.get(name, "")
    return _since(context, host_api.WIDENED, new)


def _since(context: Context, table: dict[str, tuple[int, str]], path: str) -> str:
    """A table's entry for one of TensorIR's classes, if it holds in the target."""
    first, entry = table.get(path.rpartition(".")[2], (0, ""))
    is_node = re.fullmatch(r"tvm\.tirx\.((expr|stmt|buffer)\.)?\w+", path)
    return entry if is_node and context.target.minor >= first else ""


def _type_test(context: Context, use: _Use) -> ast.Call | None:
    """The `isinstance` that tests for such a class alone, if its text is simple to edit."""
    match call := context.program.parent[use.nodes[-1]]:
        case ast.Call(ast.Name("isinstance"), [_, tested], []) if tested is use.nodes[-1]:
            is_simple = re.fullmatch(r",[\s\w.]+", _tested_class(context, call).text)
            return call if is_simple and _predicate(context, use) else None
    return None


def _tested_class(context: Context, call: ast.Call) -> Span:
    subject, tested = map(context.span, call.args)
    return tested._replace(start=subject.end)


def _is_tested(context: Context, use: _Use) -> bool:
    """Whether a name is among the classes of an `isinstance`."""
    around = context.program.ancestors(use.nodes[-1])
    match next(each for each in around if not isinstance(each, ast.Tuple | ast.BinOp)):
        case ast.Call(ast.Name("isinstance"), [subject, _]):
            return subject is not use.nodes[-1]
    return False


def _port_type_test(context: Context, imports: Imports, use: _Use) -> bool:
    if not (call := _type_test(context, use)):
        return False
    if words := imports.spell(_predicate(context, use), use.nodes[0], 3):
        context.replace(context.span(call.func), "isinstance", ".".join(words), ".".join(use.words))
        context.remove(_tested_class(context, call))
    return bool(words)


def _respell(context: Context, use: _Use, new: list[str]) -> None:
    """Edit a dotted name up to the word that has moved, which is then named in the note."""
    old, path = use.words, use.path
    while len(old) > 1 and len(new) > 1 and old[-1] == new[-1]:
        parent = path.rpartition(".")[0]
        if (
            context.successors.of(path).path.rpartition(".")[0]
            != context.successors.of(parent).path
        ):
            break
        old, new, path = old[:-1], new[:-1], parent
    if old != new:
        context.replace(context.span(use.nodes[len(old) - 1]), ".".join(old), ".".join(new))
