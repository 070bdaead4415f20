"""Evaluates the body of a plain Python function that a script or the host calls.

Only statements without effects are evaluated, so a call changes nothing that the caller holds.
"""

import re
from collections.abc import Sequence
from functools import reduce
from typing import TYPE_CHECKING, NamedTuple

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import ScriptError, error
from tvmscript_lite.frontend.core.imports import imported, member
from tvmscript_lite.frontend.core.values import (
    Closure,
    PythonFunction,
    ScriptValue,
    as_iterable,
    as_lasting,
    unwrapped,
)
from tvmscript_lite.syntax import tree

if TYPE_CHECKING:
    from tvmscript_lite.frontend.core.evaluator import Evaluator

# Python's functions that only apply an operator, so that they take a kernel's values too.
FOLDS = {"sum": ("+", 0), "math.prod": ("*", 1)}


class _Jump(NamedTuple):
    word: str  # `return`, `break` or `continue`.
    value: ScriptValue = None


def result_of(evaluator: "Evaluator", body: tree.Suite) -> ScriptValue:
    """What a function returns, once its parameters are in the evaluator's scope."""
    jump = _run(evaluator, body.body)
    return jump.value if jump else None


def fold(
    evaluator: "Evaluator",
    function: PythonFunction,
    args: list[ScriptValue],
    keywords: dict[str, ScriptValue],
    call: tree.Call,
) -> ScriptValue:
    """A call of one of the `FOLDS`."""
    symbol, identity = FOLDS[function.name]
    starts = [*args[1:], *keywords.values()]
    items = args[0] if args and isinstance(args[0], tuple | list) else ()
    operands = [unwrapped(each) for each in (*(starts or [identity]), *items)]
    is_valid = items and len(starts) <= 1 and keywords.keys() <= {"start"}
    if not is_valid or not any(isinstance(each, ir.Node) for each in operands):
        return evaluator.call(function, args, keywords)
    return reduce(lambda a, b: evaluator.operate(symbol, a, b, call), operands)


def _run(evaluator: "Evaluator", statements: Sequence[tree.Stmt]) -> _Jump | None:
    for node in statements:
        try:
            evaluator.budget.spend(8)
            if jump := _statement(evaluator, node):
                return jump
        except ScriptError as failure:
            raise evaluator.error_at(node, failure) from None
    return None


def _statement(evaluator: "Evaluator", node: tree.Stmt) -> _Jump | None:
    def bind(target: tree.Name, value: ScriptValue) -> None:
        evaluator.define(target, as_lasting(value))

    def holds(test: tree.Expr) -> bool:
        return evaluator.convert(test, evaluator.as_truth)

    match node:
        case tree.Return(value=value):
            return _Jump("return", evaluator.value(value) if value else None)
        case tree.KeywordStmt(word=word):
            return None if word == "pass" else _Jump(word)
        case tree.Assign(targets=targets, value=value):
            result = evaluator.value(value)
            for target in targets:
                evaluator.unpack(target, result, bind)
        case tree.AnnAssign(target=target, value=value):
            if value:
                evaluator.unpack(target, evaluator.value(value), bind)
        case tree.AugAssign(target=target, op=op, value=value):
            if isinstance(old := evaluator.value(target), list | dict | set):
                raise error(f"`{op}=` changes its target in place")
            evaluator.unpack(target, evaluator.operate(op, old, evaluator.value(value), node), bind)
        case tree.If(test=test, suite=suite, otherwise=otherwise):
            taken = suite if holds(test) else otherwise
            return _run(evaluator, taken.body) if taken else None
        case tree.For(target=target, iterable=iterable, suite=suite):
            for item in evaluator.convert(iterable, as_iterable):
                evaluator.unpack(target, item, bind)
                if (jump := _run(evaluator, suite.body)) and jump.word != "continue":
                    return jump if jump.word == "return" else None
        case tree.While(test=test, suite=suite):
            while holds(test):
                if (jump := _run(evaluator, suite.body)) and jump.word != "continue":
                    return jump if jump.word == "return" else None
        case tree.Assert(test=test):
            if not holds(test):
                raise error("an assertion fails")
        case tree.FunctionDef():
            evaluator.define(node, evaluator.function(node))
        case tree.Verbatim(text=text) if names := imported(re.sub("#.*", "", text)):
            for name, path in names.items():
                evaluator.scope.define(name, member(path))
        case tree.ExprStmt(value=tree.Call(callee=callee) as call) if _is_plain(evaluator, callee):
            evaluator.value(call)
        case _ if not tree.is_docstring(node):
            raise error("this statement may have an effect")
    return None


def _is_plain(evaluator: "Evaluator", callee: tree.Expr) -> bool:
    return type(function := evaluator.value(callee)) is Closure and not function.is_macro
