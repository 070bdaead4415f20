"""Puts the values into a function, and keeps the calls to it valid."""

import warnings
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, TypeVar

from tvmscript_lite import ir
from tvmscript_lite.arith.simplify import simplify as simplify_expr
from tvmscript_lite.arith.solve import Equation, are_equal, bare_variables, layout_equations
from tvmscript_lite.diagnostics import Diagnostic, ScriptError, ScriptWarning, error
from tvmscript_lite.ir import intrinsics, ops, views
from tvmscript_lite.ir.dtype import rounded
from tvmscript_lite.printer import describe
from tvmscript_lite.query.functions import (
    chosen_name,
    prim_funcs,
    relax_functions,
    select_model,
    select_name,
)
from tvmscript_lite.query.overflow import first_overflow, sizes_of
from tvmscript_lite.recursion import ran_before, with_recursion_limit
from tvmscript_lite.specialization.arguments import Arguments
from tvmscript_lite.specialization.solve import Solution
from tvmscript_lite.transform.simplify import prune

_S = TypeVar("_S", ir.PrimFunc, ir.RelaxFunction, ir.IRModule)
_N = TypeVar("_N", bound=ir.Node)
_FOLDING_CALLS = frozenset(["if_then_else", "likely", "isnan", "fabs", *intrinsics.ROUNDINGS])


@with_recursion_limit
def specialize(
    node: _S, values: Mapping[Any, Any], *, func: str | None = None, simplify: bool = False
) -> _S:
    """A function with values in place of some parameters or sizes.

    A key is a parameter, a buffer's handle or a size variable, by name or as the object. A value
    is a number, an expression such as `"x * 8"`, a shape whose items are either, a numpy array, or
    a buffer such as `"T.Buffer((16, 16), strides=(8, 1))"`.

    In a module, `func` names the function if several have the keys. `simplify` also removes the
    branches and loops that cannot run. A Relax function passes its sizes on to all that it calls.
    """
    if not values and not simplify:
        return node
    if isinstance(node, ir.PrimFunc):
        return _specialized(node, values, simplify)[0]
    if model := _model_with_keys(node, values, func):
        from tvmscript_lite.specialization.models import specialize_model

        result: _S = specialize_model(node, model, values, simplify)
        return result
    assert isinstance(node, ir.IRModule)
    name = select_name(node, func, () if func else _with_keys(node, values))
    original = prim_funcs(node)[name]
    function, solution = _specialized(original, values, simplify)
    changes_signature = function.params != original.params
    functions = [
        _with_valid_calls(
            function if each is original else each, name, original, function, solution
        )
        if changes_signature
        else (function if each is original else each)
        for each in node.functions
    ]
    return node.replace(functions=tuple(functions))


def _model_with_keys(
    script: ir.IRModule | ir.RelaxFunction, values: Mapping[Any, Any], func: str | None
) -> str | None:
    """The Relax function that is meant. Only a kernel that none of them calls comes before it."""
    if func or isinstance(script, ir.RelaxFunction):
        return select_model(script, func)
    if not (models := relax_functions(script)):
        return None
    from tvmscript_lite.relax.calls import reached
    from tvmscript_lite.specialization.models import stand_in

    named = {getattr(key, "name", key): value for key, value in values.items()}
    fitting = {name: each for name, each in models.items() if _has_keys(stand_in(each), named)}
    kernels = _with_keys(script, values)
    with suppress(ScriptError):
        if kernels and select_name(script, None, kernels) not in reached(models, script):
            return None
    return chosen_name(script, fitting or models, None, "Relax function")


def _with_keys(module: ir.IRModule, values: Mapping[Any, Any]) -> list[str]:
    """The names of the kernels that have all the keys."""
    return [name for name, each in prim_funcs(module).items() if _has_keys(each, values)]


def _has_keys(function: ir.PrimFunc, values: Mapping[Any, Any]) -> bool:
    arguments, symbols = Arguments(function), set(ir.walk(function.params))
    return all(arguments.named(k) if isinstance(k, str) else k in symbols for k in values)


def _specialized(
    function: ir.PrimFunc, values: Mapping[Any, Any], simplify: bool
) -> tuple[ir.PrimFunc, Solution]:
    try:
        solution = Solution(function, values)
        _check_overflow(function, solution)
        result = _substituted(function, solution)
    except ScriptError as failure:
        raise failure.at(function.span) from None
    return prune(result) if simplify else result, solution


def _check_overflow(function: ir.PrimFunc, solution: Solution) -> None:
    """Arithmetic on symbolic sizes is exact, but on constants it wraps. See `query.overflow`."""
    sizes = sizes_of(function)
    given = {
        var: (n, n)
        for var in sizes
        if (n := ops.int_value(solution.values.get(var, var))) is not None
    }
    if (node := first_overflow(function, given)) is None:
        return
    certain = first_overflow(function, dict.fromkeys(sizes, (1, 1)) | given)
    node, verb = (certain, "overflows") if certain else (node, "may overflow")
    what = f"`{describe(node)}`" if isinstance(node, ir.Expr) else "the end of this loop"
    message = f"{what} {verb} once these sizes are constants"
    found = Diagnostic(message, node.span or function.span, "make the sizes int64", "overflow")
    if certain:
        raise ScriptError(found)
    if not ran_before("overflow warning"):
        warnings.warn(ScriptWarning(found), stacklevel=2)


def _substituted(function: ir.PrimFunc, solution: Solution) -> ir.PrimFunc:
    result = function.replace(params=_remaining_parameters(function, solution))
    if solution.aliases or solution.scopes:
        rescoped = {key: key.replace(scope=scope) for key, scope in solution.scopes.items()}
        replacements: dict[Any, ir.Buffer] = solution.aliases | rescoped
        result = ir.rewrite(result, lambda node: replacements.get(node) or _follow_scope(node))
    untouched = set(ir.walk(function))
    # A parameter that stays must not take its own value.
    marked: dict[Any, Any] = {var: var.replace() for var in result.params if var in solution.values}
    result = result.replace(params=tuple([marked.get(param, param) for param in result.params]))
    values: dict[Any, ir.Expr] = solution.values | {new: var for var, new in marked.items()}
    return with_values(result, values, untouched)


def with_values(root: _N, values: Mapping[Any, ir.Expr], untouched: set[ir.Node]) -> _N:
    """Substitute, and fold the nodes that are not `untouched` as reading their text would."""
    return ir.rewrite(
        root,
        lambda node: values.get(node) or (None if node in untouched else _tidied(node, untouched)),
        fold=True,
    )


def _remaining_parameters(function: ir.PrimFunc, solution: Solution) -> tuple[Any, ...]:
    """A scalar with a value gives way to the variables in that value which no shape supplies."""
    kept = [p for p in function.params if p not in solution.values and p not in solution.aliases]
    supplied = set(ir.walk(ir.substitute(tuple(kept), solution.values)))
    params: list[Any] = []
    for param in function.params:
        if isinstance(param, ir.Var) and param in solution.values:
            needed = [*ir.find(solution.values[param], ir.Var)]
            params += [var for var in needed if var is param or var not in supplied]
            supplied.update(needed)
        elif param in kept:
            params.append(param)
    return tuple(params)


def _follow_scope(node: ir.Node) -> ir.Node | None:
    if type(node) is ir.Buffer and (owner := views.viewed(node)) and owner.scope != node.scope:
        return node.replace(scope=owner.scope)
    return None


def _tidied(node: ir.Node, untouched: set[ir.Node]) -> ir.Node:
    """A changed node in the form that reading its text would give."""
    if isinstance(node, ir.For | ir.Axis | ir.Range) and node.extent not in untouched:
        node = node.replace(extent=simplify_expr(node.extent))
    match node:
        case ir.Buffer(name, shape):
            for i, size in enumerate(shape):
                if (number := ops.int_value(simplify_expr(size)) or 0) < 0:
                    message = f"dimension {i} of `{name}` would be negative: {number}"
                    raise error(message, node.span, code="range")
        case ir.For(step=ir.IntImm(0)):
            raise error("this loop's step would be zero", node.span, code="range")
        case ir.For(step=ir.IntImm(1)):
            return node.replace(step=None)
        case ir.Block(predicate=ir.IntImm(1)):
            return node.replace(predicate=None)
        case ir.Allocate(condition=ir.IntImm(1)) | ir.Realize(condition=ir.IntImm(1)):
            return node.replace(condition=None)
        case ir.Call(op, args) if op in _FOLDING_CALLS:
            if op != "if_then_else":  # A constant keeps more digits than its type has when run.
                args = tuple(
                    [
                        x.replace(value=rounded(x.value, x.dtype)) if type(x) is ir.FloatImm else x
                        for x in args
                    ]
                )
            if type(folded := intrinsics.call(op, *args)) is not ir.Call or folded in args:
                return folded
    return node


def _with_valid_calls(
    caller: ir.Function, name: str, before: ir.PrimFunc, after: ir.PrimFunc, solution: Solution
) -> ir.Function:
    """A function whose calls to `name` fit the new signature. A call that might not is refused."""
    if isinstance(caller, ir.OpaqueFunction):
        if any(token.rpartition(".")[2].strip("\"'") == name for token in caller.tokens):
            message = f"`{caller.name}` uses `{name}`, and cannot be changed to fit it"
            raise error(message, caller.span, hint=_ALONE, code="caller")
        return caller
    if isinstance(caller, ir.RelaxFunction):
        from tvmscript_lite.relax.calls import mentioned

        if name in mentioned(caller, {name: before}):
            message = f"`{caller.name}` calls `{name}`, and might not fit it any more"
            hint = f"specialize `{caller.name}`, which fixes the sizes of its kernels too"
            raise error(message, caller.span, hint=hint, code="caller")
        return caller

    def mend(call: ir.Node) -> ir.Node | None:
        if type(call) is not ir.FunctionCall or call.function != name:
            return None
        passed = _passed(call, before)
        for var, value in solution.values.items():
            wanted = ir.substitute(value, passed)
            if var not in passed or not are_equal(passed[var], wanted):
                message = f"this call is not known to give `{var.name}` the value that it now has"
                raise error(message, call.span, hint=_ALONE, code="caller")
        pairs = zip(before.params, call.args, strict=True)
        args = tuple([arg for param, arg in pairs if param not in solution.values])
        if len(args) != len(after.params):
            raise error("this call would no longer fit", call.span, hint=_ALONE, code="caller")
        return call.replace(args=args)

    return ir.rewrite(caller, mend)


_ALONE = "take the function out of its module first: `tvms print --func NAME`, or `module[name]`"


def _passed(call: ir.FunctionCall, callee: ir.PrimFunc) -> dict[ir.Var, ir.Expr]:
    """What a call gives each scalar and each size of the function that it calls."""
    if len(call.args) != len(callee.params):
        raise error(f"`{call.function}` takes {len(callee.params)} arguments", call.span)
    scalars: list[Equation] = []
    sizes: list[Equation] = []
    for param, arg in zip(callee.params, call.args, strict=True):
        given = arg.buffer if type(arg) is ir.BufferData else arg
        if type(param) is ir.Var and isinstance(arg, ir.Expr):
            scalars.append((param, arg))
        elif isinstance(param, ir.Buffer) and isinstance(given, ir.Buffer):
            sizes += layout_equations(param, given.shape, given.strides, given.elem_offset)
    return bare_variables(scalars + sizes)
