"""The Relax half of the migrator. Only a definition with Relax loads it."""

from typing import Any

from tvmscript_lite.edit.rules import Rule
from tvmscript_lite.migrate import tir
from tvmscript_lite.migrate.editor import Editor, Task
from tvmscript_lite.migrate.relax import calls, early, kernels, scalars, signatures
from tvmscript_lite.migrate.relax.state import RelaxEditor, RelaxState
from tvmscript_lite.migrate.tir.state import State
from tvmscript_lite.syntax import tree

# The rules of TensorIR that also hold for the sizes and the attributes of a Relax function.
_SHARED = {"library-name", "string", "drop-size-hint", "require-keywords", "typed-variable"}
_SHARED |= {"float-constant", "target-options", "chained-comparison", "conditional"}

# They are applied to a node in this order. One that gives text ends the sequence.
RULES: list[Rule[Any]] = [
    *early.RULES,
    *kernels.RULES,
    *scalars.RULES,
    *calls.RULES,
    *signatures.RULES,
    *[rule for rule in tir.RULES if rule.name in _SHARED],
]


def with_relax_edited(task: Task, state: State) -> Task:
    """A task whose first rules put in the new text of its Relax, and adapt the rest to that."""
    definition, root = task.definition, task.definition.syntax
    own = RelaxState(state.drop_size_hints, False, False, callees={definition.name})
    editor: RelaxEditor = Editor(task, RULES, own)
    own.moves = kernels.planned_moves(editor)
    starts, texts = {each.line.first for each in definition.relax_parts}, {}
    for node in (root, *root.suite.body):
        if type(node) is tree.FunctionDef and node.start in starts:
            own.prefix = _prefix(editor, node)
            texts[node] = editor.text(node)
    functions: Rule[Any] = Rule("relax-function", tree.FunctionDef, lambda _, node: texts.get(node))
    return task._replace(rules=[functions, kernels.parameter_rule(editor), calls.DEVICE_TARGET])


def _prefix(editor: RelaxEditor, function: tree.FunctionDef) -> str:
    """What a function's decorator calls `R`."""
    heads = [each.callee if type(each) is tree.Call else each for each in function.decorators]
    names = [x.text for x in heads if type(x) is tree.Name and editor.names.path(x)[:2] == "R."]
    return names[0].rpartition(".")[0] or "R"
