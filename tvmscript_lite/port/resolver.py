"""Tells which of TVM's names an expression is, and whose object a value is."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tvmscript_lite.dialects.host_api import (
    INHERITED_FIELDS,
    ITEM_CLASSES,
    MEMBER_CLASSES,
    RESULT_CLASSES,
    SCALAR_LISTS,
    TELLING_METHODS,
)
from tvmscript_lite.dialects.moves import ANY_OWNER, is_listed
from tvmscript_lite.port.forwarding import TVM, Forwarding, joined
from tvmscript_lite.port.narrowing import tested_classes
from tvmscript_lite.port.program import Function, Program, bound_name, last_name
from tvmscript_lite.port.reaching import reaching_bindings

USERS = "user's"  # The owner of what the file defines itself.
_PASS_THROUGH = {"list", "tuple", "sorted", "reversed", "enumerate", "zip", "next", "iter", "cast"}
_DEPTH = 40
Owners = frozenset[str]


class Named(NamedTuple):
    """A dotted `path` of TVM's, and the import through which the file reaches it."""

    path: str
    alias: ast.alias | None


def is_tvm(owners: Owners) -> bool:
    return bool(owners) and USERS not in owners


def _has_scalars(owner: ast.expr, field: str) -> bool:
    return field in SCALAR_LISTS or getattr(owner, "attr", "") == "attrs"


def _is_empty(value: ast.AST | None) -> bool:
    """Whether a value is `None` or an empty collection, which says nothing of a later one."""
    match value:
        case None | ast.Constant(None) | ast.List([]) | ast.Tuple([]) | ast.Dict([]):
            return True
    return False


class Resolver:
    """It follows imports, assignments, annotations and the file's own calls, in any order."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.imports = {
            alias: path for alias in program.all(ast.alias) if (path := self._imported(alias))
        }
        self._forwarding = Forwarding()
        self._named: dict[ast.AST, Named | None] = {}
        self._owners: dict[ast.AST, Owners] = {}
        self._pending: set[ast.AST] = set()
        tests = (x for x in program.all(ast.Call) if getattr(x.func, "id", "") == "isinstance")
        self._tested = {last_name(subject) for each in tests for subject in each.args[:1]}
        self._loads: dict[str, list[ast.expr]] = defaultdict(list)
        self.attributes: dict[str, list[ast.AST]] = defaultdict(list)  # Those that it defines.
        for name in program.all(ast.Name):
            self._loads[name.id].append(name)
        for node in program.all(ast.Attribute):
            is_own = isinstance(node.ctx, ast.Store) and getattr(node.value, "id", "") == "self"
            (self.attributes if is_own else self._loads)[node.attr].append(node)
        for cls in program.all(ast.ClassDef):
            for stmt in cls.body:
                for each in getattr(stmt, "targets", [getattr(stmt, "target", stmt)]):
                    self.attributes[bound_name(each) or ""].append(each)

    # ---- Names

    def _imported(self, alias: ast.alias) -> str | None:
        """The path that an import's item names, if it is TVM's."""
        stmt, path = self.program.parent[alias], alias.name
        if isinstance(stmt, ast.ImportFrom):
            path = f"{'.' * stmt.level}{stmt.module}.{path}".removesuffix(".*")
        return path if TVM.match(path) else None

    def _origin(self, alias: ast.alias, name: str) -> str:
        """The dotted name, perhaps a relative one, that an import binds to `name`."""
        stmt = self.program.parent[alias]
        if not isinstance(stmt, ast.ImportFrom):
            return alias.name if alias.asname else name
        module = "." * stmt.level + (stmt.module or "")
        return joined(module, name if alias.name == "*" else alias.name)

    def _forwarded(self, dotted: str) -> Named | None:
        """A name of TVM's that comes through one of the user's own modules."""
        path = self._forwarding.path(self.program.source.name, dotted)
        return Named(path, None) if path else None

    def _in_module(self, node: ast.Attribute) -> Named | None:
        """The same, for the attribute of a module, as in `compat.tir`."""
        head, words = node.value, [node.attr]
        while isinstance(head, ast.Attribute):
            words.insert(0, head.attr)
            head = head.value
        if isinstance(head, ast.Name) and isinstance(x := self.program.reaching(head), ast.alias):
            return self._forwarded(".".join([self._origin(x, head.id), *words]))
        return None

    def bound_path(self, alias: ast.alias) -> str:
        """What an import's name stands for: after `import tvm.tir`, it is only `tvm`."""
        is_plain = isinstance(self.program.parent[alias], ast.Import) and not alias.asname
        return alias.name.partition(".")[0] if is_plain else self.imports[alias]

    def named(self, node: ast.AST) -> Named | None:
        attributes: list[ast.Attribute] = []
        while isinstance(node, ast.Attribute) and node not in self._named:
            attributes.append(node)
            node = node.value
        if isinstance(node, ast.Name) and node not in self._named:
            self._named[node] = None
            self._named[node] = self._name(node)
        found = self._named.get(node)
        for each in reversed(attributes):
            found = Named(f"{found.path}.{each.attr}", found.alias) if found else None
            found = self._named[each] = found or self._in_module(each)
        return found

    def _name(self, name: ast.Name) -> Named | None:
        binding = self.program.reaching(name) if isinstance(name.ctx, ast.Load) else name
        if binding is None:
            stars = [Named(f"{p}.{name.id}", a) for a, p in self.imports.items() if a.name == "*"]
            found: list[Named | None] = [each for each in stars if is_listed(each.path)]
            found = found or [
                self._forwarded(self._origin(each, name.id))
                for each in self.program.globals.bindings.get("*", ())
                if isinstance(each, ast.alias) and each not in self.imports
            ]
            snippet = Named("tvm", None) if name.id == "tvm" else None
            return next(filter(None, reversed(found)), snippet)
        if isinstance(binding, ast.alias):
            if binding in self.imports:
                return Named(self.bound_path(binding), binding)
            return self._forwarded(self._origin(binding, name.id))
        stmt = self.program.parent[binding]
        is_constant = len(self.program.bindings(name.id, name)) == 1 and binding is not name
        return self.named(stmt.value) if is_constant and isinstance(stmt, ast.Assign) else None

    def path(self, node: ast.AST) -> str:
        return named.path if (named := self.named(node)) else ""

    # ---- Values

    def owners(self, node: ast.AST | None) -> Owners:
        """What a value may be: TVM's classes, `ANY_OWNER`, or `USERS`. Empty if unknown."""
        if node is None or len(self._pending) > _DEPTH:
            return frozenset()
        if node not in self._owners:
            self._owners[node] = frozenset()  # For values that depend on themselves.
            self._pending.add(node)
            self._owners[node] = frozenset(self._narrowed(node) or self._value(node))
            self._pending.remove(node)
        return self._owners[node]

    def _union(self, nodes: Iterable[ast.AST | None]) -> set[str]:
        return {owner for node in nodes for owner in self.owners(node)}

    def _either(self, nodes: Iterable[ast.AST | None], into: ast.AST | None = None) -> set[str]:
        """A value that is one of several. If any of them is unknown, it may be the user's."""
        found, is_unsure = set[str](), False
        for node in nodes:
            stmt = self.program.parent.get(node) if node else None
            is_target = isinstance(getattr(node, "ctx", None), ast.Store)
            if is_target and isinstance(stmt, ast.AugAssign):
                continue
            found |= (owners := self.owners(node))
            value = getattr(stmt, "value", node) if is_target else node
            is_unsure |= not (owners or node in self._pending or _is_empty(value))
            if into:  # For `x = x.body` in a loop.
                self._owners[into] = frozenset(found)
        return found | {USERS} if found and is_unsure else found

    def _variable(self, use: ast.Name) -> set[str]:
        reaching = reaching_bindings(self.program, use)
        found = self._either(reaching, use)
        if not is_tvm(frozenset(found)) and found != {USERS}:
            found = {*self._by_use(use.id, reaching)} or found
        if found:
            return found
        # What it holds elsewhere is only a reason to list the place.
        others = self._union(self.program.bindings(use.id, use))
        return others | {USERS} if others - {USERS} else set()

    def _own_field(self, node: ast.Attribute) -> set[str]:
        """What the file assigns to a field; for `self`, within the same class if it does there."""
        targets = self.attributes[node.attr]
        return self._either(self.definitions_for_self(node) or targets, node)

    def definitions_for_self(self, node: ast.Attribute) -> list[ast.AST]:
        """Where the class around `self.name` defines that name."""
        classes = (x for x in self.program.ancestors(node) if isinstance(x, ast.ClassDef))
        cls = next(classes, None) if getattr(node.value, "id", "") == "self" else None
        return self.definitions_in(cls, node.attr) if cls else []

    def definitions_in(self, cls: ast.ClassDef, name: str) -> list[ast.AST]:
        return [x for x in self.attributes.get(name, ()) if cls in self.program.ancestors(x)]

    def _parts(self, nodes: Iterable[ast.AST | None]) -> set[str]:
        """An item or a field of one of TVM's objects is TVM's too, of a class that is not known."""
        return {owner if owner == USERS else ANY_OWNER for owner in self._union(nodes)}

    def _items(self, values: ast.expr) -> set[str]:
        """What an index or a loop takes out of a list."""
        if isinstance(values, ast.Attribute) and not self.attributes.get(values.attr):
            cls, owners = ITEM_CLASSES.get(values.attr), self.owners(values.value)
            if cls and USERS not in owners:
                return {cls} if owners else {cls, USERS}
        return self._parts([values])

    def _narrowed(self, node: ast.AST) -> set[str]:
        """The classes that an `isinstance` has just confirmed, if all of them are known."""
        if not isinstance(node, ast.expr) or last_name(node) not in self._tested:
            return set()
        classes = [self._declared(each) for each in tested_classes(self.program, node)]
        return {owner for each in classes for owner in each} if all(classes) else set()

    def _value(self, node: ast.AST) -> Iterable[str]:
        if self.named(node):
            return [ANY_OWNER]
        match node:
            case ast.Name(_, ast.Load()):
                return self._variable(node)
            case ast.Name() | ast.Attribute(ctx=ast.Store()):
                return self._assigned(node)
            case ast.Attribute(value, name):
                is_own = self.attributes.get(name) and USERS in (self.owners(value) or [USERS])
                if getattr(value, "id", "") == "self":  # Another file may define it.
                    is_own = name not in INHERITED_FIELDS or self.attributes.get(name)
                return self._own_field(node) if is_own else self._member(value, name)
            case ast.arg():
                return self._parameter(node)
            case ast.Call(callee, arguments):
                return self._result(callee, arguments)
            case ast.FunctionDef() | ast.ClassDef() if self._is_wrapped(node):
                return [ANY_OWNER]
            case ast.FunctionDef() if node.decorator_list:  # Such as a property.
                return self._returned(node)
            case ast.ClassDef():
                return [USERS]
            case ast.IfExp(_, a, b) | ast.BoolOp(_, [a, b]):
                return self._either([a, b])
            case ast.NamedExpr(_, value) | ast.Await(value):
                return self.owners(value)
            case ast.Subscript(ast.Attribute(value, name) as a) if _has_scalars(value, name):
                return ["tvm.ir.Expr"] if self._of_tvm([a]) else self._parts([a])
            case ast.Subscript(a, index) if not isinstance(index, ast.Slice):
                return self._items(a)
            case ast.Subscript(a) | ast.Starred(a) | ast.ListComp(a) | ast.GeneratorExp(a):
                return self._parts([a])
            case ast.List(items) | ast.Tuple(items) | ast.Dict(_, items):
                return self._parts(items)
        return ()

    def _of_tvm(self, nodes: list[ast.expr]) -> list[str]:
        return [ANY_OWNER] * is_tvm(frozenset(self._union(nodes)))

    def _member(self, value: ast.expr, name: str) -> list[str]:
        return [MEMBER_CLASSES.get(name, ANY_OWNER)] if self._of_tvm([value]) else []

    def _is_wrapped(self, definition: Function | ast.ClassDef) -> bool:
        """Whether one of TVM's decorators takes a definition over."""
        decorators = [getattr(each, "func", each) for each in definition.decorator_list]
        return any(path and ".testing." not in path for path in map(self.path, decorators))

    def _declared(self, annotation: ast.AST | None) -> set[str]:
        """The classes in an annotation, with those in `Optional[...]` and its kind."""
        annotation = self.program.quoted.get(annotation, annotation) if annotation else None
        match annotation:
            case ast.Subscript(outer, inner):
                found = self._declared(inner)
                is_optional = ast.unparse(outer).endswith(("Optional", "Union"))
                return found if is_optional else {USERS if x == USERS else ANY_OWNER for x in found}
            case ast.Tuple(items):
                return {owner for item in items for owner in self._declared(item)}
            case ast.BinOp(left, _, right):
                return self._declared(left) | self._declared(right)
            case ast.Name() | ast.Attribute() if path := self.path(annotation):
                return {path}
            case ast.Name() if isinstance(cls := self.program.reaching(annotation), ast.ClassDef):
                return self.instances(cls)
        return set()

    def instances(self, cls: ast.ClassDef) -> set[str]:
        """The classes of TVM's that a class extends. Any other base may define any member."""
        return {self.path(base) or USERS for base in cls.bases} or {USERS}

    def _assigned(self, target: ast.AST) -> Iterable[str]:
        stmt, is_whole = self.program.parent[target], True
        match stmt, self.program.parent[stmt] if isinstance(stmt, ast.Tuple) else None:
            case ast.Tuple(names), ast.Assign(_, ast.Tuple(items)) if len(names) == len(items):
                return self.owners(dict[ast.AST, ast.expr](zip(names, items, strict=True))[target])
        while isinstance(stmt, ast.Tuple | ast.List | ast.Starred):
            stmt, is_whole = self.program.parent[stmt], False
        match stmt:
            case ast.AnnAssign(_, annotation, value):
                return self._declared(annotation) or self.owners(value)
            case ast.Assign(_, value) | ast.NamedExpr(_, value) | ast.withitem(value):
                return self.owners(value) if is_whole else self._parts([value])
            case ast.For(_, values) | ast.comprehension(_, values):
                return self._items(values) if is_whole else self._parts([values])
        return ()

    def _result(self, callee: ast.expr, arguments: list[ast.expr]) -> Iterable[str]:
        if path := self.path(callee):
            is_class = path.rpartition(".")[2][:1].isupper()
            return [RESULT_CLASSES.get(path, path if is_class else ANY_OWNER)]
        match callee:
            case ast.Name(name) if definitions := self.program.bindings(name, callee):
                pass
            case ast.Name(name) if name in _PASS_THROUGH:
                return self._parts(arguments)
            case ast.Attribute(value, name) if not (definitions := self.attributes.get(name, [])):
                return self._member(value, name)
            case ast.Attribute():
                pass
            case _:
                return self._of_tvm([callee])
        return {owner for each in definitions for owner in self._returned(each)}

    def _returned(self, definition: ast.AST) -> Iterable[str]:
        if isinstance(definition, ast.ClassDef) and not self._is_wrapped(definition):
            return self.instances(definition)
        if not isinstance(definition, Function) or self._is_wrapped(definition):
            return [ANY_OWNER] * is_tvm(self.owners(definition))
        returns = [
            each for each in self.program.all(ast.Return) if self._function(each) is definition
        ]
        return self._declared(definition.returns) or self._union(each.value for each in returns)

    def _function(self, node: ast.AST) -> Function | ast.Lambda | None:
        functions = (
            n for n in self.program.ancestors(node) if isinstance(n, Function | ast.Lambda)
        )
        return next(functions, None)

    def _parameter(self, parameter: ast.arg) -> Iterable[str]:
        function = self._function(parameter)
        assert function is not None
        if declared := self._declared(parameter.annotation):
            return declared
        around = self.program.parent[function]
        if isinstance(function, ast.Lambda):
            return self._of_tvm([around.func]) if isinstance(around, ast.Call) else ()
        if isinstance(around, ast.ClassDef):
            if parameter.arg == "self":
                return self.instances(around)
            is_ours = self._is_wrapped(around) or USERS not in self.instances(around)
            if is_ours and function.name.startswith(("visit_", "transform_")):
                return [ANY_OWNER]
        return [ANY_OWNER] if self._is_wrapped(function) else self._passed(parameter, function)

    def _passed(self, parameter: ast.arg, function: Function) -> Iterator[str]:
        """What the file passes for a parameter. TVM passes its own objects to a callback."""
        is_method = isinstance(self.program.parent[function], ast.ClassDef)
        parameters = [*function.args.posonlyargs, *function.args.args]
        parameters = [each for each in parameters if each.arg not in ("self", "cls")]
        for use in self._loads[function.name]:
            call = self.program.parent[use]
            is_this = isinstance(use, ast.Attribute) if is_method else self._reaches(function, use)
            if is_this and isinstance(call, ast.Call):
                given = dict(zip(parameters, call.args, strict=False))
                by_name = [each.value for each in call.keywords if each.arg == parameter.arg]
                is_called = call.func is use
                found = self._union([given.get(parameter), *by_name]) if is_called else None
                yield from self._of_tvm([call.func]) if found is None else found

    def _reaches(self, binding: ast.AST, use: ast.AST) -> bool:
        return isinstance(use, ast.Name) and binding in self.program.bindings(use.id, use)

    def _by_use(self, name: str, bindings: list[ast.AST]) -> Iterator[str]:
        """The owner that the uses of a variable give away, if its bindings do not."""
        for use in self._loads[name] if bindings else ():
            match self.program.parent[use]:
                case ast.Call(ast.Name("isinstance"), [subject, classes]) if subject is use:
                    found = self._declared(classes)
                case ast.Attribute(_, method) if method in TELLING_METHODS:
                    found = set() if self.attributes.get(method) else {ANY_OWNER}
                case _:
                    continue
            if isinstance(use, ast.Name) and {*bindings} <= {*reaching_bindings(self.program, use)}:
                yield from found
