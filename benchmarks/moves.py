"""Writes `tvmscript_lite/dialects/moves.txt`: how TVM's Python API changes between releases.

    python benchmarks/moves.py TVM_CLONE --newest PACKAGE

The clone may be bare. PACKAGE is the `tvm` folder of the newest release's wheel, with `tvm_ffi`
beside it. `tvmscript_lite/dialects/moves.py` describes the format.
"""

# ruff: noqa: B019 (every release is kept until the table is written)
import argparse
import ast
import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import pairwise, zip_longest
from pathlib import Path
from typing import Any

from exports import Function, Release, from_clone, from_package
from tvmscript_lite.dialects import moves
from tvmscript_lite.dialects.tables import NEWEST, OLDEST_PRINTED

HEADER = (
    "# How TVM's Python API changes from each release to the next. Made by benchmarks/moves.py."
)
# The true renames: the release that brought each, the old word and the new one. They are tried on
# the names of modules, classes, functions, methods and keywords that have gone.
WORDS = [
    (20, "RelayExpr", "RelaxExpr"),
    (20, "DynTensorType", "TensorType"),
    (20, "relax_vm", "vm"),
    (21, "relax_vm", "vm"),
    (21, "gpu", "cuda"),
    (21, "asnumpy", "numpy"),
    (22, "NDArray", "Tensor"),
    (22, "_init_api", "init_ffi_api"),
    (22, "ndarray", "tensor"),
    (22, "register_func", "register_global_func"),
    (22, "ObjectGeneric", "ObjectConvertible"),
    (22, "ObjectPath", "AccessPath"),
    (24, "Block", "SBlock"),
    (24, "block", "sblock"),
    (24, "tir", "tirx"),
    (24, "CommonSubexprElimTIR", "CommonSubexprElim"),
    (25, "Simplify", "StmtSimplify"),
    (26, "StructInfo", "Type"),
    (26, "struct_info", "ty"),
    (26, "struct_info", "type"),
    (26, "struct_info_", "ty"),
    (26, "sinfo", "ty"),
    (26, "name_hint", "name"),
    (27, "name_hint", "name"),
    (27, "arith", "sym"),
]
# Renamed members and keywords, whose words are too common to be tried everywhere.
MEMBERS = [
    (20, "build", "pipeline=", "relax_pipeline="),
    (22, "Module", "get_source", "inspect_source"),
    (22, "Module", "imported_modules", "imports"),
    (22, "Module", "save", "write_to_file"),
    (22, "Module", "type_key", "kind"),
    (22, "device", "dev_type=", "device_type="),
    (22, "device", "dev_id=", "index="),
    (26, "Var", "dtype=", "ty="),
    (26, "SizeVar", "dtype=", "ty="),
    (26, "Call", "dtype=", "ret_ty="),
]
# Renames of one name, and names that only seem to have a successor.
PATHS: list[tuple[Any, ...]] = [
    (20, "tvm.relax.Executable", "tvm.relax.VMExecutable"),
    (20, "tvm.ir.TensorType", None),
    (24, "tvm.script.tir", "tvm.script.tirx"),
    (24, "tvm.script.parser.tir", "tvm.script.parser.tirx"),
    (24, "tvm.tir.pipeline.default_tir_pipeline", "tvm.s_tir.pipeline.default_s_tir_pipeline"),
    (21, "tvm._ffi", "tvm.ffi"),
    (22, "tvm.runtime.ndarray.array", "tvm.runtime.tensor"),
    (25, "tvm.s_tir.Layout", "tvm.s_tir.SLayout"),
    (25, "tvm.s_tir.layout", "tvm.s_tir.slayout"),
    (25, "tvm.s_tir.BijectiveLayout", "tvm.s_tir.SBijectiveLayout"),
    (25, "tvm.s_tir.bijective_layout", "tvm.s_tir.sbijective_layout"),
]
# Names that gave way to one that was there already, and so have no way back.
MERGED: list[tuple[Any, ...]] = [
    (22, "tvm.runtime.ndarray", "tvm.runtime"),
    (24, "tvm.runtime.ShapeTuple", "tvm_ffi.Shape"),
    (24, "tvm.runtime.PackedFunc", "tvm_ffi.Function"),
    (26, "tvm.relax.PrimStructInfo", "tvm.ir.PrimType"),
    (26, "tvm.tirx.SizeVar", "tvm.tirx.Var"),
    (26, "tvm.te.size_var", "tvm.te.var"),
    (25, "tvm.ffi", "tvm_ffi"),
    (25, "tvm.base.TVMError", "builtins.RuntimeError"),
    (25, "tvm.error.TVMError", "builtins.RuntimeError"),
    (26, "tvm.ir.BaseExpr", "tvm.ir.Expr"),
    (26, "tvm.ir.PrimExpr", "tvm.ir.Expr"),
    (26, "tvm.ir.RelaxExpr", "tvm.ir.Expr"),
    (26, "tvm.relax.PrimValue", "tvm.relax.prim_value"),
    *[
        (26, f"tvm.tirx.generic.{name}", f"tvm.topi.{name}")
        for name in ("add", "subtract", "multiply", "divide", "cast")
    ],
    (26, "tvm.tirx.generic.floordiv", "tvm.tirx.floordiv"),
    (27, "tvm.relax.Constant", "tvm.relax.const"),
    (27, "tvm.relax.DataTypeImm", "tvm.script.relax.dtype"),
]
# Names under `tvm.relax` that two releases have, with different meanings.
REUSED = {
    (24, 25): {"well_formed": "check_well_formed"},
    (26, 25): {
        f"{kind}Type": f"{kind}StructInfo"
        for kind in ("Tensor", "Shape", "Object", "Tuple", "Func")
    },
}
# The methods and keywords of these are left out, to keep the table small.
_MINOR = re.compile(
    r"tvm_ffi|.*\.(contrib|backend|exec|testing|_?ffi|core|printer|frontend\.(?!nn))"
)
# What is inside `T` is in `names.txt`; and nothing outside TVM has moved.
_UNLISTED = re.compile(
    r"tvm\.(script\.((parser|ir_builder)\.)?tirx?|tirx\.script)\.|tvm_ffi\.(testing|stub|cpp|utils|config)|tvm\.topi\.\w+\.\w+\.\w+\."
)


class Step:
    """The changes from release `old` to the neighbouring release `new`, which may be earlier."""

    def __init__(self, old: Release, new: Release) -> None:
        self.old, self.new = old, new
        later, is_forward = max(old.minor, new.minor), old.minor < new.minor
        order = slice(None, None, 1 if is_forward else -1)
        self._words = [tuple(row[1:])[order] for row in WORDS if row[0] == later]
        pairs = [row[1:][order] for row in PATHS + MERGED * is_forward if row[0] == later]
        self._stated = {old.paths[a]: new.paths.get(b, b) for a, b in pairs if a}
        self._stated_paths = {old.paths[a]: b for a, b in pairs if a and b in new.paths}
        self._members = [(row[1], *row[2:][order]) for row in MEMBERS if row[0] == later]
        self._old_paths, self._new_paths = _paths_by_origin(old), _paths_by_origin(new)
        self._by_name: dict[str, set[str]] = defaultdict(set)
        for origin in self._new_paths:
            self._by_name[_last(origin)].add(origin)

    def _respelled(self, name: str, owner: str = "") -> list[str]:
        """A name, and what the renamed words would make of it."""
        edge = r"(?<![a-zA-Z]){0}(?![a-z])"
        patterns = [
            (edge.format(a) if a[0].islower() else f"{a}(?![a-z])", b) for a, b in self._words
        ]
        stated = [row[2] for row in self._members if row[:2] == (owner, name)]
        return [*dict.fromkeys([name, *stated, *[re.sub(a, b, name) for a, b in patterns]])]

    # ---- Which object an object becomes

    @cache
    def successor(self, origin: str) -> str | None:
        if origin in self._stated:
            return self._stated[origin]
        names = self._respelled(_last(origin))
        if origin in self._new_paths:
            return origin
        if origin in self.old.modules:
            return self._module_successor(origin)
        paths = self._old_paths[origin]
        if kept := [self.new.paths[path] for path in paths if path in self.new.paths]:
            return Counter(kept).most_common(1)[0][0]
        for path in paths:  # It may have moved with a module that exports it.
            module = self.successor(self.old.paths[path.rpartition(".")[0]])
            there = self.new.names(module) if module else {}
            if found := next((there[name] for name in names if name in there), None):
                return found
        for name in names:
            others = [each for each in self._by_name[name] if self._may_be(origin, each)]
            if len(others) == 1:
                return others[0]
        return None

    def _may_be(self, origin: str, other: str) -> bool:
        """Whether a definition elsewhere is the same one, and not just a namesake."""
        if other.startswith("tvm_ffi"):
            return ":" in other and origin.split(".")[1].split(":")[0] in _CORE
        a, b = self.old.definitions.get(origin), self.new.definitions.get(other)
        if other in self._old_paths or type(a) is not type(b) or a is None or b is None:
            return False
        is_compound = re.search("[a-z][_A-Z]", _last(origin)) and _last(origin) == _last(other)
        is_same_call = is_compound and isinstance(a, Function) and _names(a) == _names(b)
        return is_same_call or _likeness(_words_of(a), _words_of(b)) > 0.5

    def _module_successor(self, module: str) -> str | None:
        """The new module that has most of a module's own names."""
        names = {self._respelled(name)[-1] for name in _own_names(self.old, module)}
        names |= _own_names(self.old, module)
        parent = self.successor(module.rpartition(".")[0]) if "." in module else None
        spellings = self._respelled(_last(module))
        nearby = {f"{parent}.{name}" for name in spellings}
        scores = [
            (len(names & _own_names(self.new, other)) + len(names) * (other in nearby), other)
            for other in self.new.modules.keys() - self.old.modules.keys()
            if (_last(other) in spellings or names) and not other.startswith("tvm_ffi.")
            if other in nearby
            or _likeness(names, _own_names(self.new, other))
            > (0.25 if _last(other) in spellings else 0.6)
        ]
        return max(scores)[1] if scores else None

    # ---- Rows

    def rows(self, is_listed: set[str]) -> dict[str, str]:
        """The successor of each name that does not follow from that of its parent."""
        rows, inner = dict[str, str](), dict[str, str]()
        moved: dict[str, str | None] = {"": ""}
        for path, origin in sorted(self.old.paths.items()):
            parent, _, name = path.rpartition(".")
            if parent not in moved or path not in is_listed:
                continue
            implied = moved[parent] and f"{moved[parent]}.{name}" if parent else name
            new = moved[path] = self._new_path(path, moved[parent])
            if new != implied:
                is_sibling = new and new.rpartition(".")[0] == moved[parent]
                mark = "!" * (path in self.new.paths and new != path)
                rows[path] = mark + (f".{_last(new)}" if new and is_sibling else new or "")
            if new in self.new.paths and ":" in origin and not _MINOR.match(path):
                found = self._inner_rows(origin, self.new.paths[new], _is_relax_class(path))
                inner |= {f"{path}.{name}": row for name, row in found}
        general = dict(self._vanished(inner))
        special = {
            path: row for path, row in inner.items() if general.get(f"*.{_last(path)}") != row
        }
        return rows | special | general | dict(self._keys())

    def _new_path(self, path: str, parent: str | None) -> str | None:
        reused = REUSED.get((self.old.minor, self.new.minor), {}).get(_last(path))
        if reused and path.startswith("tvm.relax.") and f"{parent}.{reused}" in self.new.paths:
            return f"{parent}.{reused}"
        if path in self.new.paths:
            return path
        origin = self.old.paths[path]
        successor = self.successor(origin)
        names = [*self._respelled(_last(path)), _last(successor or "")]
        for sibling in (f"{parent}.{name}" for name in names):
            if successor and self.new.paths.get(sibling) == successor and "._t" not in sibling:
                return sibling
        is_lazy = self.new.is_lazy(self.new.paths.get(parent or "", ""))
        if origin not in self._stated and (
            f"{parent}.{names[0]}" in self.new.paths or (is_lazy and not successor)
        ):
            return f"{parent}.{names[0]}"
        if successor and successor.startswith("builtins."):
            return successor
        best = min(self._new_paths.get(successor or "", ()), key=self._rank, default=None)
        return self._stated_paths.get(origin, best)

    def _rank(self, path: str) -> tuple[object, ...]:
        """Of an object's names, the best is one that its own package exports."""
        parent = path.rpartition(".")[0]
        return (
            self.new.paths.get(parent, "") != parent,
            not self.new.paths[path].startswith(parent),
            "._" in path,
            parent not in self.new.packages,
            path.count("."),
            path,
        )

    @cache
    def _inner_rows(self, origin: str, successor: str, inherits: bool) -> list[tuple[str, str]]:
        """The methods of a class and the parameters of a call that are renamed or gone."""
        rows = [*self._parameters(origin, successor)]
        members, definition = self.new.members(successor), self.old.definitions.get(origin)
        for name, node in self.old.members(origin).items() if members else ():
            names, is_own = (
                self._respelled(name, _last(origin)),
                node in getattr(definition, "body", ()),
            )
            found = [
                each for known in (members, self.new.fields) for each in names if each in known
            ]
            is_kept = name in members or (name in found and names[1:2] != found[:1])
            new = name if is_kept else found[0] if found else None
            is_gone = not new and is_own and (isinstance(node, Function) or name.isupper())
            is_gone = is_gone and _last(successor) in self._respelled(_last(origin))
            if name[0] != "_" and new != name and (is_gone or (new and (is_own or inherits))):
                rows.append((name, f".{new}" if new else ""))
            if name[0] != "_" and is_own:
                parameters = self._parameters(f"{origin}:{name}", f"{successor}:{new}")
                rows += [(f"{name}.{each}", row) for each, row in parameters]
        return rows

    def _parameters(self, origin: str, successor: str) -> Iterator[tuple[str, str]]:
        """Keywords that are renamed or gone, and the keywords of the positions that have moved."""
        old, new = self.old.signature(origin), self.new.signature(successor)
        if not old or not new or new.kwarg:
            return
        before, after = (
            [p.arg for p in each.args if p.arg not in ("self", "cls")] for each in (old, new)
        )
        known, renamed = after + [each.arg for each in new.kwonlyargs], {}
        for name in before + [each.arg for each in old.kwonlyargs]:
            names = [each[:-1] for each in self._respelled(f"{name}=", _last(origin))]
            renamed[name] = next((each for each in names if each in known), None)
            if renamed[name] != name:
                yield f"{name}=", f".{renamed[name]}=" if renamed[name] else ""
        # A function that stands in for a class shares only the first parameter with it.
        is_stand_in = self.old.members(origin) and not self.new.members(successor)
        is_shifted = False
        for index, (name, other) in enumerate(zip_longest(before, after)):
            if name and name != "span" and renamed[name] != other:
                is_taken = other in renamed.values() if other else not new.vararg
                is_shifted |= bool(is_taken or renamed[name] in after or (is_stand_in and index))
            if name and is_shifted:
                yield f"{index}=", f"!.{renamed[name]}=" if renamed[name] else "!"

    def _vanished(self, rows: dict[str, str]) -> Iterator[tuple[str, str]]:
        """Renamed members and keywords whose old name nothing has any longer, whoever owns them."""
        remaining = {name for each in self.new.definitions for name in self.new.members(each)}
        for path, origin in self.new.paths.items():
            callables = [origin, *[f"{origin}:{name}" for name in self.new.members(origin)]]
            for signature in filter(None, map(self.new.signature, callables)):
                remaining |= {f"{each.arg}=" for each in signature.args if not _MINOR.match(path)}
        votes: dict[str, Counter[str]] = defaultdict(Counter)
        for path, row in rows.items():
            votes[_last(path)][row] += 1
        for name, counts in votes.items():
            row = counts.most_common(1)[0][0]
            if row.startswith(".") and name not in remaining | self.new.fields:
                yield f"*.{name}", row

    def _keys(self) -> Iterator[tuple[str, str]]:
        """Attribute keys, pass options and the names of operators and global functions."""
        for key in self.old.keys - self.new.keys:
            rests = self._respelled(key.partition(".")[2])
            keys = [f"{prefix}.{rest}" for prefix in ("tirx", "s_tir", "tir") for rest in rests]
            if found := [each for each in keys if each in self.new.keys - self.old.keys]:
                yield f'".{key}', f'".{found[0]}'


_CORE = ("_ffi", "ffi", "runtime", "ir", "base")


def _last(name: str) -> str:
    return re.split("[.:]", name)[-1]


def _likeness(a: set[str], b: set[str]) -> float:
    return len(a & b) / (len(a | b) or 1)


def _words_of(node: ast.AST) -> set[str]:
    return set(re.findall(r"\w+", ast.unparse(node)))


def _names(function: Any) -> list[str]:
    return [each.arg for each in function.args.args]


@cache
def _own_names(release: Release, module: str) -> set[str]:
    names = release.names(module).items()
    return {name for name, origin in names if origin.startswith(module) and name[0] != "_"}


@cache
def _paths_by_origin(release: Release) -> dict[str, list[str]]:
    paths = defaultdict(list)
    for path, origin in sorted(release.paths.items()):
        paths[origin].append(path)
    return dict(paths)


def _is_relax_class(path: str) -> bool:
    return re.fullmatch(r"tvm\.relax\.(expr\.)?\w+", path) is not None


def listed(release: Release) -> Iterator[str]:
    """The names that people use: not those that a module merely imports for itself."""
    for path, origin in release.paths.items():
        parent, _, name = path.rpartition(".")
        module = release.paths.get(parent, "")
        is_own = origin in (f"{module}:{name}", f"{module}.{name}") or not parent
        is_exported = module in release.packages or _last(module) in ("expr", "base")
        if origin in release.modules:
            is_wanted = is_own or (parent.count(".") < 2 and is_exported and "." in origin)
            is_wanted = is_wanted or path in release.redirected
        else:
            is_wanted = (name[0] != "_" or name == "_init_api") and (is_own or is_exported)
        if is_wanted and not _UNLISTED.match(path):
            yield path


def section(step: Step, is_listed: set[str]) -> str:
    """Owners whose names change alike share a paragraph."""
    owners = defaultdict(list)
    for path, row in sorted(step.rows(is_listed).items()):
        owner, _, name = path.rpartition(".")
        row = row.removesuffix(name) if row.endswith(f".{name}") else row
        owners[name, row].append(owner or "^")
    groups = defaultdict(list)
    for (name, row), names in owners.items():
        groups[" ".join(names), row].append(name)
    lines = [
        f"{names} : {' '.join(items)} > {row}".removesuffix(" > ")
        for (names, row), items in groups.items()
    ]
    wrapped = [
        textwrap.fill(line, 100, subsequent_indent=" ", break_long_words=False) for line in lines
    ]
    return "\n".join([f"{step.old.minor} {step.new.minor}", *wrapped])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("clone", type=Path, help="a clone of TVM, with its tags")
    parser.add_argument("--newest", type=Path, metavar="PACKAGE", required=True)
    args = parser.parse_args()
    ffi = args.newest.with_name("tvm_ffi")
    releases = [from_clone(args.clone, minor, ffi) for minor in range(OLDEST_PRINTED, NEWEST)]
    releases.append(from_package(args.newest, NEWEST, ffi))
    Path(moves.__file__).with_suffix(".txt").write_text(table(releases))


def table(releases: list[Release]) -> str:
    is_listed = set().union(*map(listed, releases))
    sections = []
    for old, new in pairwise(releases):
        sections += [section(Step(old, new), is_listed), section(Step(new, old), is_listed)]
    return "\n\n".join([HEADER, *sections]) + "\n"


if __name__ == "__main__":
    main()
