"""What one release of TVM exports, found by parsing its Python. Nothing is run."""

# ruff: noqa: B019 (every release is kept until the table is written)
import ast
import io
import re
import subprocess
import tarfile
import warnings
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property
from importlib.util import resolve_name
from pathlib import Path

Function = ast.FunctionDef
# Packages that went as a whole, or that nobody imports: their insides are not listed.
_CLOSED = re.compile(
    r"tvm\.(relay|autotvm|auto_scheduler|micro|driver\.tvmc|contrib\.(msc|ethosu|hexagon|torch)"
    r"|topi\.(hexagon|adreno|arm_cpu|x86|cuda|mali|bifrost|intel_graphics|rocm|hls)"
    r"|script\.parser_v1|script\.parser\.core\.doc_core|3rdparty|web|backend\.\w+\.\w+|\w+\.\w+\.3rdparty)\."
)
# Operators and most attribute keys are in lower case. Of the other strings, those of passes count.
_KEY = (
    r'"(tirx?|s_tir)\.[a-z_0-9]+"'
    r'|(CONFIG_OPTION\(|GetAttr<[A-Za-z_0-9]+>\(|, [0-9], )"(tirx?|s_tir)\.[A-Za-z_0-9]+"'
)
_ALIAS = re.compile(r"tvm(\.(relax|script))?\.[a-z]\w*")
_FIELD = r'(def_r[ow]|Visit)\("[a-z_0-9]+"'


def from_clone(clone: Path, minor: int, ffi: Path) -> "Release":
    def git(*args: str) -> bytes:
        return subprocess.check_output(["git", "-C", clone, *args])

    tag = f"refs/tags/v0.{minor}.0"
    with tarfile.open(fileobj=io.BytesIO(git("archive", f"{tag}:python", "tvm"))) as archive:
        files = {each.name: archive.extractfile(each) for each in archive if each.isfile()}
        texts = {name: file.read() for name, file in files.items() if file}
    native = git("grep", "-ohE", f"{_KEY}|{_FIELD}", tag, "--", "src", "include").decode()
    return Release(minor, texts | (_files(ffi, "*.py*") if minor >= 22 else {}), native)


def from_package(package: Path, minor: int, ffi: Path) -> "Release":
    native = b"".join([*_files(package, "*.h").values(), *_files(package, "*.cc").values()])
    return Release(minor, _files(package, "*.py") | _files(ffi, "*.py*"), native.decode())


def _files(folder: Path, pattern: str) -> dict[str, bytes]:
    paths = folder.rglob(pattern)
    return {path.relative_to(folder.parent).as_posix(): path.read_bytes() for path in paths}


@cache
def _statements(text: bytes) -> list[ast.AST]:
    """A module's statements, without the bodies of its functions."""
    with warnings.catch_warnings(action="ignore"):
        statements = [*_flat(ast.parse(text))]
    for stmt in statements:
        for node in stmt.body if isinstance(stmt, ast.ClassDef) else [stmt]:
            if isinstance(node, Function) and node.name != "__init__":
                del node.body[1:]
    return statements


def _flat(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.ExceptHandler):  # What stands in for a failed import.
            continue
        if not isinstance(child, ast.If | ast.Try):
            yield child
        elif isinstance(child, ast.If) and ast.unparse(child.test).endswith("TYPE_CHECKING"):
            yield from child.orelse
        else:
            yield from _flat(child)


class Release:
    """An object is known by its origin: a module's name, or `module:name` where it is defined."""

    def __init__(self, minor: int, files: dict[str, bytes], native: str) -> None:
        self.minor = minor
        self.keys = {match[0].split('"')[1] for match in re.finditer(_KEY, native)}
        self.fields = {match[0].split('"')[1] for match in re.finditer(_FIELD, native)}
        self.packages: set[str] = set()
        self.modules: dict[str, list[ast.AST]] = {}
        for path, text in files.items():
            name = re.sub(r"(/__init__)?\.pyi?$", "", path).replace("/", ".")
            if path.endswith((".py", ".pyi")) and not _CLOSED.match(name):
                self.modules[name] = [] if _CLOSED.match(f"{name}.") else _statements(text)
                self.packages |= {name} if "__init__" in path else set()
        if minor >= 20:  # It was left behind, and cannot be imported.
            self.modules.pop("tvm.ir.type_relation", None)
        for name in [*self.modules]:  # A folder needs no `__init__.py`.
            while (name := name.rpartition(".")[0]) and name not in self.modules:
                self.modules[name] = []
        self.definitions: dict[str, ast.AST] = {}
        self._bound: dict[str, dict[str, str]] = {}
        self._children: dict[str, dict[str, str]] = defaultdict(dict)
        for name in self.modules:
            parent, _, last = name.rpartition(".")
            self._children[parent][last] = name
        self.redirected = self._redirected() if "tvm.tirx.script" in self.modules else {}
        for name, module in self.redirected.items():
            parent, _, last = name.rpartition(".")
            self._children[parent][last] = module

    def _redirected(self) -> dict[str, str]:
        """The modules that `tvm.script` makes up when they are asked for."""
        places = {"": "", ".parser": ".parser", ".ir_builder": ".builder"}
        return {"tvm.script.ir": "tvm.script.parser.ir"} | {
            f"tvm.script{place}.{language}": f"tvm.{language}.script{module}"
            for language in ("tirx", "relax")
            for place, module in places.items()
        }

    def _source(self, module: str, stmt: ast.ImportFrom) -> str:
        package = module if module in self.packages else module.rpartition(".")[0]
        source = resolve_name("." * stmt.level + (stmt.module or ""), package)
        for name, real in self.redirected.items():
            source = re.sub(rf"^{name}\b", real, source) if source.startswith(name) else source
        return source

    def bound(self, module: str) -> dict[str, str]:
        """The origin of each name that a module's statements bind, if it is TVM's."""
        if module in self._bound or module not in self.modules:
            return self._bound.get(module, {})
        names = self._bound[module] = {}
        for stmt in self.modules[module]:
            match stmt:
                case ast.ImportFrom(names=[ast.alias("*")]):
                    names |= self._starred(self._source(module, stmt))
                case ast.ImportFrom(names=aliases):
                    source = self._source(module, stmt)
                    for each in aliases if source.startswith("tvm") else ():
                        origin = self._children[source].get(each.name) if source == module else None
                        names[each.asname or each.name] = origin or f"{source}:{each.name}"
                case ast.Import(names=aliases):
                    for each in (each for each in aliases if each.name.startswith("tvm")):
                        top = each.name.partition(".")[0]
                        names[each.asname or top] = each.name if each.asname else top
                case ast.Assign([ast.Name(name)], ast.Name(other)) if other in names:
                    names[name] = names[other]
                case ast.Assign([ast.Name(name)], ast.Attribute() as value) if (
                    parts := ast.unparse(value).split(".")
                )[0] in names:
                    names[name] = ":".join([names[parts[0]], *parts[1:]])
                case Function(name) | ast.ClassDef(name) | ast.AnnAssign(ast.Name(name)):
                    names[name] = f"{module}:{name}"
                    self.definitions[names[name]] = stmt
                case ast.Assign(targets):
                    for node in (node for each in targets for node in ast.walk(each)):
                        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                            names[node.id] = f"{module}:{node.id}"
                            self.definitions[names[node.id]] = stmt
        return names

    def _starred(self, module: str) -> dict[str, str]:
        listed = [
            node
            for stmt in self.modules.get(module, ())
            if isinstance(stmt, ast.Assign | ast.AugAssign)
            if ast.unparse(stmt).startswith("__all__")
            for node in ast.walk(stmt.value)
        ]
        names = {name: f"{module}:{name}" for name in self.bound(module) if name[0] != "_"}
        if listed and not any(isinstance(node, ast.Name) for node in listed):
            wanted = [str(node.value) for node in listed if isinstance(node, ast.Constant)]
            return {name: f"{module}:{name}" for name in wanted}
        loaded = self.loaded_by(module)
        return {name: m for name, m in self._children[module].items() if m in loaded} | names

    @cache
    def origin(self, reference: str) -> str:
        """Follow a reference such as `tvm.tir:Var` to where the object is defined."""
        seen = set()
        while reference not in seen and ":" in reference:
            seen.add(reference)
            owner, _, name = reference.rpartition(":")
            owner = self.origin(owner)
            found = self.bound(owner).get(name) or self._children[owner].get(name)
            reference = found or f"{owner}:{name}"
        owner, _, name = reference.rpartition(":")
        is_defined = reference in self.definitions
        return reference if is_defined else self._children[owner].get(name, reference)

    @cache
    def names(self, module: str) -> dict[str, str]:
        """The origin of each attribute of a module."""
        names = [*self._children[module], *self.bound(module)]
        found = {name: f"{module}:{name}" for name in names if name[:2] != "__"}
        if module == "tvm.script" and self.redirected:
            found |= dict.fromkeys(["from_source", "parse"], "tvm.script.parser:parse")
            found["ir_module"] = "tvm.script.parser.ir:ir_module"
        return {name: self.origin(reference) for name, reference in found.items()}

    def is_lazy(self, module: str) -> bool:
        """Whether a module makes up attributes, so that none is known to be missing."""
        return "__getattr__" in self.bound(module)

    @cache
    def _imported(self, module: str) -> set[str]:
        found = {module.rpartition(".")[0]}
        for stmt in self.modules[module]:
            if isinstance(stmt, ast.Import):
                found |= {each.name for each in stmt.names}
            elif isinstance(stmt, ast.ImportFrom):
                source = self._source(module, stmt)
                found |= {source, *[f"{source}.{each.name}" for each in stmt.names]}
        return found & self.modules.keys()

    @cache
    def loaded_by(self, module: str) -> set[str]:
        """The modules that importing one loads."""
        loaded, pending = set(), {module} & self.modules.keys()
        while pending:
            loaded |= pending
            pending = {each for name in pending for each in self._imported(name)} - loaded
        return loaded

    @cached_property
    def paths(self) -> dict[str, str]:
        """The origin of each dotted name, down to the attributes of modules."""
        paths = dict(self._children[""])
        pending = [(name, False) for name in paths]
        while pending:
            path, is_aliased = pending.pop()
            for name, origin in self.names(module := paths[path]).items():
                paths[child := f"{path}.{name}"] = origin
                if origin == f"{module}.{name}" or child in self.redirected:
                    pending.append((child, is_aliased))
                # A package's short name for a module, such as `tvm.nd`, is followed once.
                elif _ALIAS.fullmatch(child) and origin in self.modules and not is_aliased:
                    pending += [(child, True)] * (origin.count(".") > 1)
        return paths

    @cache
    def members(self, origin: str) -> dict[str, ast.AST]:
        """The attributes of a class, with those that it inherits."""
        node, found = self.definitions.get(origin), dict[str, ast.AST]()
        if not isinstance(node, ast.ClassDef):
            return found
        for base in reversed(node.bases):
            reference = ":".join([origin.partition(":")[0], *ast.unparse(base).split(".")])
            found |= self.members(self.origin(reference)) if reference != origin else {}
        for stmt in node.body:
            match stmt:
                case Function(name) | ast.AnnAssign(ast.Name(name)) | ast.Assign([ast.Name(name)]):
                    found[name] = stmt
            for each in ast.walk(stmt):
                if isinstance(each, ast.Attribute) and isinstance(each.ctx, ast.Store):
                    found.setdefault(each.attr, each)
        if origin in ("tvm.tir.expr:Var", "tvm.tirx.expr:Var"):
            found.pop("name_hint", None)  # It was declared, but the field was always `name`.
        return found

    def signature(self, origin: str) -> ast.arguments | None:
        """The parameters of a function, of a class, or of a method named `module:class:method`."""
        owner, _, name = origin.rpartition(":")
        node = self.members(origin).get("__init__") or self.definitions.get(origin)
        node = node or self.members(owner).get(name)
        return node.args if isinstance(node, Function) else None
