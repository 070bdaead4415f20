"""The `repr` of IR nodes, and their display in a notebook."""

import re
import sys

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import ScriptError, inert
from tvmscript_lite.printer.definitions import expression_text

_WIDTH = 100


def representation(node: ir.Node) -> str:
    """One line that shows which node this is."""
    try:
        text = _summary(node)
    except ScriptError:  # It mixes constructs that no single TVM version has.
        text = " ".join(node.span.text.split()) if node.span else ""
    if len(text) > _WIDTH:
        text = text[: _WIDTH - 3] + "..."
    place = f"at {node.span}" if isinstance(node, ir.Stmt) and node.span else ""
    return f"<{' '.join(filter(None, [type(node).__name__, text, place]))}>"


def show(node: ir.Definition, style: str | None, dialect: str | None) -> None:
    """See `Definition.show`."""
    ipython = sys.modules.get("IPython")
    if ipython and hasattr(ipython.get_ipython(), "kernel"):
        ipython.display.display(notebook_forms(node, dialect), raw=True)
    elif sys.stdout.isatty():
        from rich.console import Console
        from rich.syntax import Syntax

        theme = {None: "ansi_dark", "dark": "ansi_dark", "light": "ansi_light"}.get(style)
        text = inert(node.script(dialect))
        Console().print(
            Syntax("", "python", theme=theme or str(style)).highlight(text), end="", soft_wrap=True
        )
    else:
        print(node.script(dialect))


def notebook_forms(node: ir.Node, dialect: str | None = None) -> dict[str, str]:
    """A node by MIME type. The notebook highlights a code block itself, in its own theme."""
    if not isinstance(node, ir.Definition):
        return {"text/plain": representation(node)}
    script = node.script(dialect)
    fence = "```" + max(re.findall("`+", script), key=len, default="")
    return {"text/plain": script, "text/markdown": f"{fence}python\n{script}\n{fence}"}


def _summary(node: ir.Node) -> str:
    match node:
        case ir.PrimFunc() | ir.RelaxFunction():
            return f"{node.name}({', '.join(map(_summary, node.params))})"
        case ir.IRModule():
            return f"{node.name}: {', '.join(node)}" if node.names else node.name
        case ir.OpaqueFunction() | ir.Block():
            return node.name
        case ir.Buffer():
            return f"{node.name}: {node.dtype}[{', '.join(map(expression_text, node.shape))}]"
        case ir.Var():
            return f"{node.name}: {node.dtype}"
        case ir.For() | ir.Launch() | ir.Bind() | ir.Axis():
            return node.var.name
        case ir.Store() | ir.Allocate() | ir.Declare() | ir.Match():
            return node.buffer.name
        case ir.Stmt():
            return ""
    return expression_text(node)
