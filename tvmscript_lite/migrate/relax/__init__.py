"""The Relax half of the migrator. Only a definition with Relax loads it."""

from typing import Any

from tvmscript_lite.dialects import Trait
from tvmscript_lite.edit.names import relax_prefix
from tvmscript_lite.edit.rules import Rule
from tvmscript_lite.migrate import tir
from tvmscript_lite.migrate.editor import Editor, Task
from tvmscript_lite.migrate.relax import calls, early, kernels, scalars, signatures
from tvmscript_lite.migrate.relax.state import RelaxEditor, RelaxState
from tvmscript_lite.migrate.tir.state import State
from tvmscript_lite.relax.conversion import converted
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
    own.prefix, own.moves = relax_prefix(task.file, definition), kernels.planned_moves(editor)
    if editor.loses(Trait.PRIM_EXPRESSIONS) or editor.loses(Trait.EARLY_RELAX):
        own.converted = tuple([converted(each, task.target) for each in task.scripts])
    starts, texts = definition.relax_starts, {}
    for node in (root, *root.suite.body):
        if type(node) is tree.FunctionDef and node.start in starts:
            texts[node] = editor.text(node)
    functions: Rule[Any] = Rule("relax-function", tree.FunctionDef, lambda _, node: texts.get(node))
    return task._replace(rules=[functions, kernels.parameter_rule(editor), calls.DEVICE_TARGET])
