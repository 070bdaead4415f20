"""Writes the stubs of `tvmscript_lite.script`, from which editors complete `T.`, `R.` and `I.`.

python benchmarks/stubs.py

Run it after a change to `frontend/documentation.txt`, or to the parameters of a function there.
"""

import ast
import textwrap
from collections.abc import Iterator
from pathlib import Path

from tvmscript_lite import script
from tvmscript_lite.frontend.documentation import Namespace, entry, spellings

FOLDER = Path(script.__file__).parent
MODULES: dict[str, Namespace] = {"tirx": "T", "relax": "R", "ir": "I"}

# Names get an underscore, since scripts have their own `Any`, `Callable` and `ir`.
HEADER = """\
# Made by benchmarks/stubs.py.
import builtins as _builtins
import typing as _t

from tvmscript_lite import ir as _ir

def __getattr__(name: _builtins.str) -> _t.Any: ...
"""
# For `R` and `I`, what a script can do with a decorator's result beyond what its class declares.
PRELUDES = {
    "T": "class _Dtype:\n"
    "    def __call__(self, expr: _t.Any=None, is_size_var: _t.Any=False) -> _t.Any: ...\n",
    "R": "class _Function(_ir.RelaxFunction):\n"
    "    def __call__(self, *args: _t.Any) -> _t.Any: ...\n",
    "I": "class _Module(_ir.IRModule):\n"
    "    def __getattr__(self, name: _builtins.str) -> _t.Any: ...\n",
}
DECORATED = {"T.prim_func": "_ir.PrimFunc", "R.function": "_Function", "I.ir_module": "_Module"}


def stubs() -> dict[str, str]:
    """The text of each file, by its name."""
    texts = {
        f"{module}.pyi": "\n".join([HEADER, PRELUDES[namespace], *members(namespace, ""), ""])
        for module, namespace in MODULES.items()
    }
    return texts | {"tir.pyi": HEADER + "\nfrom tvmscript_lite.script.tirx import *\n"}


def members(namespace: Namespace, prefix: str) -> Iterator[str]:
    """The lines for the names that start with a prefix such as `axis.`, which is a class."""
    names = [each.removeprefix(prefix) for each in spellings(namespace) if each.startswith(prefix)]
    for head in dict.fromkeys(name.partition(".")[0] for name in names):
        if head in names:
            yield from declaration(namespace, prefix, head)
        else:
            yield f"class _{head}:"
            yield "    def __getattr__(self, name: _builtins.str) -> _t.Any: ..."
            yield from [f"    {line}" for line in members(namespace, f"{prefix}{head}.")]
            yield f"{head}: _{head}"


def declaration(namespace: Namespace, prefix: str, name: str) -> list[str]:
    found = entry(namespace, prefix + name)
    assert found is not None
    text = textwrap.wrap('"""' + found.text.replace('"""', '\\"""') + '"""', 88)
    body, parameters = [f"    {line}" for line in text], annotated(found.parameters or "")
    if result := DECORATED.get(f"{namespace}.{prefix}{name}"):
        options = ", ".join([each for each in parameters[1:] if each != "*"])
        forms = {
            f"target: _t.Any, /, *, {options}": result,
            f"*, {options}": f"_t.Callable[[_t.Any], {result}]",
        }
        return [
            line
            for given, made in forms.items()
            for line in ["@_t.overload", f"def {name}({given}) -> {made}:", *body]
        ]
    if found.parameters is None:
        return [f"{name}: _t.Any", *text]
    # As an annotation, Pyright rejects a function, and holds values such as 0.0 to a class.
    if found.text.startswith("The type `"):
        return [f"{name}: _Dtype", *text]
    if found.text.startswith("The type "):
        return [*callable_class(f"_{name}", parameters), f"{name}: _{name}", *text]
    own = ["self", *parameters] if prefix else parameters
    return [f"def {name}({', '.join(own)}) -> _t.Any:", *body]


def callable_class(name: str, parameters: list[str]) -> list[str]:
    return [
        f"class {name}:",
        f"    def __call__({', '.join(['self', *parameters])}) -> _t.Any: ...",
        "    def __getitem__(self, key: _t.Any) -> _t.Any: ...",
    ]


def annotated(parameters: str) -> list[str]:
    """Any argument may be an expression, so none has a narrower type."""
    function = ast.parse(f"def f({parameters}): ...").body[0]
    assert isinstance(function, ast.FunctionDef)
    for node in ast.walk(function.args):
        if isinstance(node, ast.arg):
            node.annotation = ast.Name("_t.Any")
    return ast.unparse(function.args).replace("'", '"').split(", ") if parameters else []


if __name__ == "__main__":
    for filename, content in stubs().items():
        (FOLDER / filename).write_text(content, encoding="utf-8")
