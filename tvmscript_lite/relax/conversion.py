"""Converts a script between the TVM versions that need different IR to say the same thing."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import TypeVar

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import error
from tvmscript_lite.dialects import NEWEST, Dialect, Trait, dialect
from tvmscript_lite.ir import relax as rx
from tvmscript_lite.relax import types
from tvmscript_lite.relax.operators import OPERATORS, is_pure

_T = TypeVar("_T")
_Statement = rx.Binding | rx.Dataflow

TRAILING = "tir_vars"
KERNEL_CALLS = frozenset(name for name, row in OPERATORS.items() if row.family == "kernel")


def converted(script: ir.Script, target: Dialect) -> ir.Script:
    """A script in the form that `target` reads. Converting it again changes nothing."""
    old = dialect(script.version) if script.version else NEWEST
    if old.has(Trait.EARLY_RELAX):
        script = _with_purity_stated(script)
    if Trait.PRIM_TYPE_VALUES in old.traits - target.traits:
        _require_known_results(script, target)
    if not target.has(Trait.TRAILING_SIZES):
        script = _with_sizes_as_arguments(script, target)
    elif isinstance(script, ir.IRModule) and not old.has(Trait.TRAILING_SIZES):
        script = _with_trailing_sizes(script)
    if isinstance(script, ir.RelaxFunction):
        return _function(script, old, target)
    if isinstance(script, ir.IRModule):
        functions = [_function(x, old, target) if _is_relax(x) else x for x in script.functions]
        return script.replace(functions=tuple(functions))
    return script


def _is_relax(function: ir.Function) -> bool:
    return type(function) is ir.RelaxFunction


def _function(function: _T, old: Dialect, target: Dialect) -> _T:
    gained, lost = target.traits - old.traits, old.traits - target.traits
    steps = [
        (Trait.PRIM_TYPE_VALUES in lost, _with_values_checked),
        (Trait.PRIM_TYPE_VALUES in lost, _without_scalar_values),
        (Trait.PRIM_EXPRESSIONS in lost, _with_sizes_inlined),
        (Trait.RELAX_TYPES in gained, _with_null_dtypes),
        (Trait.RELAX_TYPES in lost, _without_null_dtypes),
        (Trait.STRING_TYPE in lost, _without_string_types),
    ]
    for is_needed, change in steps:
        function = ir.rewrite(function, change) if is_needed else function
    return function


# ---- Side effects, of which a function said nothing in 2022


def _with_purity_stated(script: ir.Script) -> ir.Script:
    """A packed call in a dataflow block is taken as pure. Elsewhere it makes its callers impure."""
    impure: set[str] = set()

    def has_effect(node: ir.Node) -> bool:
        if type(node) is rx.FunctionCall:
            return type(node.callee) is rx.GlobalRef and node.callee.name in impure
        return type(node) is rx.Call and not is_pure(node)

    def as_pure(node: ir.Node) -> ir.Node | None:
        if type(node) is rx.Call and node.op == "call_packed" and node.types and not node.attrs:
            return node.replace(op="call_pure_packed")
        if has_effect(node):
            message = "a dataflow block may no longer hold a call with side effects"
            raise error(message, node.span, code="inexpressible")
        return None

    def stated(node: ir.Node) -> ir.Node | None:
        if type(node) is rx.Dataflow:
            return ir.rewrite(node, as_pure)
        if type(node) is ir.RelaxFunction and node.is_pure and any(map(has_effect, ir.walk(node))):
            impure.add(node.name)
            return node.replace(is_pure=False)
        return None

    while (changed := ir.rewrite(script, stated)) is not script:
        script = changed
    return script


# ---- The sizes that a kernel is given


def sizes_before_outputs(params: Sequence[_T], inputs: int, sizes: int) -> list[_T]:
    """A kernel's parameters, with the last `sizes` of them moved to just after its `inputs`."""
    cut = len(params) - sizes
    return [*params[:inputs], *params[cut:], *params[inputs:cut]]


def sizes_after_outputs(params: Sequence[_T], inputs: int, sizes: int) -> list[_T]:
    """The inverse of `sizes_before_outputs`."""
    return [*params[:inputs], *params[inputs + sizes :], *params[inputs : inputs + sizes]]


def _kernel_calls(script: ir.Script) -> dict[str, list[rx.Call | None]]:
    """The uses of each function of a module. None stands for a use other than `R.call_tir`."""
    uses: dict[str, list[rx.Call | None]] = defaultdict(list)
    for node in ir.walk(script):
        for place, part in enumerate(ir.children(node)):
            if type(part) is rx.GlobalRef:
                is_kernel_call = type(node) is rx.Call and node.op in KERNEL_CALLS and not place
                uses[part.name].append(node if is_kernel_call else None)  # type: ignore[arg-type]
        if type(node) is ir.FunctionCall:
            uses[node.function].append(None)
    return uses


def _inputs(call: rx.Call) -> tuple[rx.Expr, ...] | None:
    return call.args[1].fields if type(call.args[1]) is rx.Tuple else None


def _sizes(call: rx.Call) -> rx.Sizes | None:
    given = call.attrs.get(TRAILING)
    return types.sizes_of(types.type_of(given)) if isinstance(given, rx.Expr) else ()


def _with_sizes_as_arguments(script: ir.Script, target: Dialect) -> ir.Script:
    functions = script.functions if isinstance(script, ir.IRModule) else [script]
    calls = [x for x in ir.find((*filter(_is_relax, functions),), rx.Call) if TRAILING in x.attrs]
    if not calls:
        return script
    uses, changes = _kernel_calls(script), dict[ir.Node, ir.Node]()
    for call in calls:
        name = call.args[0].name if type(call.args[0]) is rx.GlobalRef else ""
        kernel = script.get(name) if isinstance(script, ir.IRModule) else None
        inputs, sizes = _inputs(call), _sizes(call)
        if not isinstance(kernel, ir.PrimFunc) or inputs is None or sizes is None:
            target.require(Trait.TRAILING_SIZES, call.span)
            continue
        if not all(x and len(_sizes(x) or ()) == len(sizes) for x in uses[name]):
            message = f"the parameters of `{name}` cannot move, since it is used in several ways"
            raise error(message, call.span, code="inexpressible")
        attrs = ir.Attrs.of({key: value for key, value in call.attrs.items() if key != TRAILING})
        args = call.args[0], rx.Tuple((*inputs, *map(rx.PrimValue, sizes)))
        changes[call] = call.replace(args=args, attrs=attrs)
        params = sizes_before_outputs(kernel.params, len(inputs), len(sizes))
        changes[kernel] = kernel.replace(params=tuple(params))
    return ir.rewrite(script, changes.get)


def movable_sizes(module: ir.IRModule) -> dict[str, tuple[int, int]]:
    """For each kernel whose calls all end their arguments with sizes: (other inputs, sizes).

    Versions with `tir_vars` accept scalars among the arguments too, so any others may stay there.
    """
    results = {
        types.scalar_of(each.var)
        for each in ir.find(module, rx.Binding)
        if type(each.value) is not rx.PrimValue
    }

    def split(call: rx.Call | None) -> tuple[int, int]:
        inputs = (_inputs(call) if call else None) or ()
        count = len(inputs)
        while count and type(last := inputs[count - 1]) is rx.PrimValue:
            if last.value.dtype is not ir.INT64 or ir.mentions(last, results):
                break
            count -= 1
        return count, len(inputs) - count

    opaque = {w.rpartition(".")[2] for x in ir.find(module, ir.OpaqueFunction) for w in x.tokens}
    found = {}
    for name, calls in _kernel_calls(module).items():
        (inputs, sizes), *others = {split(each) for each in calls}
        kernel = module.get(name)
        if sizes and not others and name not in opaque and isinstance(kernel, ir.PrimFunc):
            params = kernel.params[inputs : inputs + sizes]
            if [getattr(x, "dtype", None) for x in params if type(x) is ir.Var] == [
                ir.INT64
            ] * sizes:
                found[name] = inputs, sizes
    return found


def _with_trailing_sizes(module: ir.IRModule) -> ir.IRModule:
    changes: dict[ir.Node, ir.Node] = {}
    uses = _kernel_calls(module)
    for name, (count, sizes) in movable_sizes(module).items():
        kernel = module[name]
        assert isinstance(kernel, ir.PrimFunc)
        params = sizes_after_outputs(kernel.params, count, sizes)
        changes[kernel] = kernel.replace(params=tuple(params))
        for call in filter(None, uses[name]):
            inputs = _inputs(call) or ()
            shape = rx.Shape(tuple(filter(None, map(types.scalar_of, inputs[count:]))))
            args = call.args[0], rx.Tuple(inputs[:count])
            attrs = ir.Attrs.of({**call.attrs, TRAILING: shape})
            changes[call] = call.replace(args=args, attrs=attrs)
    return ir.rewrite(module, changes.get) if changes else module


# ---- Scalars


def computed_with(function: ir.Node) -> set[ir.Node]:
    """The variables that are in a shape or an expression, and not just passed on as scalars."""
    holders = [x for x in ir.walk(function) if not isinstance(x, rx.PrimValue | rx.PrimType)]
    return {x for holder in holders for x in ir.children(holder) if type(x) is ir.Var}


def _require_known_results(script: ir.Script, target: Dialect) -> None:
    """TVM no longer puts a scalar argument into the type of a call's result, and so refuses it."""
    calls = {getattr(each.callee, "name", ""): each for each in ir.find(script, rx.FunctionCall)}
    for callee in [each for each in ir.find(script, ir.RelaxFunction) if each.name in calls]:
        shaped = [each.type for each in callee.params if type(each.type) is not rx.PrimType]
        scalars = {*map(types.scalar_of, callee.params)}.difference(
            *map(types.defined_sizes, shaped)
        )
        shapes = [x for x in ir.walk(callee.returns) if isinstance(x, rx.TensorType | rx.ShapeType)]
        if size := next((x for x in ir.find(tuple(shapes), ir.Var) if x in scalars), None):
            what = f"a call whose result has the scalar parameter `{size.name}` as a size"
            hint = f'make the parameter an `R.Shape(["{size.name}"])`'
            message = f"TVM {target.version} cannot express {what}"
            raise error(message, calls[callee.name].span, hint=hint, code="inexpressible")


def _with_values_checked(node: ir.Node) -> ir.Node | None:
    """A parameter that must equal what earlier ones define is checked by a `match_cast` instead."""
    if not isinstance(node, ir.RelaxFunction):
        return None
    params, checks, uses = [*node.params], [], dict[ir.Node, ir.Node]()
    defined, seen = set[ir.Node](), set[ir.Node]()
    for place, var in enumerate(params):
        value = types.scalar_of(var)
        is_repeated = value is not None and (type(value) is not ir.Var or value in seen)
        if value is not None and is_repeated and {*ir.find(value, ir.Var)} <= defined:
            own = ir.Var(var.name, value.dtype)
            stated = rx.PrimType(own.dtype, own)
            params[place], uses[var] = var.replace(type=stated, declared=stated), rx.PrimValue(own)
            expected = rx.ShapeType((value,), 1)
            check = rx.MatchCast(rx.Shape((own,)), expected)
            checks.append(rx.Binding(check, rx.Var("_", expected), True))
        elif type(value) is ir.Var and not is_repeated:
            defined.add(value)
        defined.update(types.defined_sizes(None if value is not None else var.type))
        seen.update(ir.find(var, ir.Var))
    if not checks:
        return None
    body = ir.rewrite(node.body, uses.get)
    body = body.replace(statements=(*checks, *body.statements))
    return node.replace(params=tuple(params), body=body)


def _without_scalar_values(node: ir.Node) -> ir.Node | None:
    """Only a variable's own type keeps its value, which is then the variable's name in shapes."""
    if isinstance(node, rx.Var | rx.Binding):
        return None
    if isinstance(node, ir.RelaxFunction):
        return node.replace(returns=_plain(node.returns), declared=_plain(node.declared))
    return ir.map_children(node, _plain) if isinstance(node, rx.Type | rx.Call) else None


def _plain(node: _T) -> _T | rx.PrimType:
    return rx.PrimType(node.dtype) if isinstance(node, rx.PrimType) and node.value else node


def _with_sizes_inlined(node: ir.Node) -> ir.Node | None:
    """`m = n * 2` only names an expression, where a variable cannot be computed with."""
    if not isinstance(node, ir.RelaxFunction):
        return None
    while True:
        needed = computed_with(node)
        bindings = (x for x in ir.find(node, rx.Binding) if types.scalar_of(x.var) in needed)
        if (found := next((x for x in bindings if type(x.value) is rx.PrimValue), None)) is None:
            return node
        node = ir.rewrite(node, partial(_without_binding, found))
        node = ir.substitute(node, {types.scalar_of(found.var): ir.children(found.value)[0]})


def _without_binding(binding: rx.Binding, node: ir.Node) -> ir.Node | None:
    if isinstance(node, rx.Dataflow) and binding in node.bindings:
        bindings = tuple([each for each in node.bindings if each is not binding])
        outputs = tuple([each for each in node.outputs if each is not binding.var])
        return node.replace(bindings=bindings, outputs=outputs)
    if isinstance(node, rx.Body) and binding in node.statements:
        return node.replace(statements=tuple([x for x in node.statements if x is not binding]))
    return None


def _without_string_types(node: ir.Node) -> ir.Node | None:
    return rx.ANY if type(node) is rx.StringType else None


# ---- The dtype of a view that keeps it: an empty tuple, and later `R.null_value()`


def _view_dtype(statement: _Statement) -> rx.Expr | None:
    value = statement.value if isinstance(statement, rx.Binding) else None
    is_view = type(value) is rx.Call and value.op == "memory.view" and len(value.args) > 2
    return value.args[2] if is_view else None  # type: ignore[union-attr]


def _with_view_dtype(binding: _Statement, dtype: rx.Expr) -> _Statement:
    assert isinstance(binding, rx.Binding)
    call = binding.value
    assert isinstance(call, rx.Call)
    return binding.replace(value=call.replace(args=(*call.args[:2], dtype, *call.args[3:])))


def _statements(node: ir.Node) -> tuple[_Statement, ...]:
    if isinstance(node, rx.Body):
        return node.statements
    return node.bindings if isinstance(node, rx.Dataflow) else ()


def _with_statements(node: ir.Node, statements: list[_Statement]) -> ir.Node | None:
    if statements == [*_statements(node)]:
        return None
    return node.replace(**{node.marks.children[0]: tuple(statements)})


def _with_null_dtypes(node: ir.Node) -> ir.Node | None:
    statements: list[_Statement] = []
    for each in _statements(node):
        if type(dtype := _view_dtype(each)) is rx.Tuple and not dtype.fields:
            null = rx.Binding(rx.Call("null_value", ()), rx.Var("no_dtype", rx.ANY), True)
            statements += null, _with_view_dtype(each, null.var)
        else:
            statements.append(each)
    return _with_statements(node, statements)


def _without_null_dtypes(node: ir.Node) -> ir.Node | None:
    if not any(map(_view_dtype, statements := _statements(node))):
        return None
    bindings = [each for each in statements if isinstance(each, rx.Binding)]
    nulls = {x.var: x for x in bindings if getattr(x.value, "op", "") == "null_value"}
    new = [_with_view_dtype(x, rx.Tuple()) if _view_dtype(x) in nulls else x for x in statements]
    uses = (*[getattr(x, "value", x) for x in new], *ir.children(node)[len(statements) :])
    unused = [binding for var, binding in nulls.items() if not ir.mentions(uses, [var])]
    return _with_statements(node, [each for each in new if each not in unused])
