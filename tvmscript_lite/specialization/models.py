"""Fixes sizes in a Relax function, and in the kernels and the functions that it calls."""

from collections import Counter
from collections.abc import Mapping
from itertools import compress, count
from typing import Any

from tvmscript_lite import ir
from tvmscript_lite.arith.simplify import simplify as simplify_expr
from tvmscript_lite.diagnostics import ScriptError, error
from tvmscript_lite.ir import ops
from tvmscript_lite.ir import relax as rx
from tvmscript_lite.relax import calls, types
from tvmscript_lite.relax.inference import infer
from tvmscript_lite.specialization.apply import specialize, with_values
from tvmscript_lite.specialization.solve import Solution

Sizes = dict[ir.Var, ir.Expr]
_BOUNDS = ("tir_var_upper_bound", "tir_var_lower_bound")


def stand_in(function: ir.RelaxFunction) -> ir.PrimFunc:
    """A kernel with a function's sizes, so that keys and values mean what they do for kernels."""

    def params(name: str, type_: rx.Type | None) -> list[ir.Var | ir.Buffer]:
        if isinstance(type_, rx.TupleType):
            return [p for i, each in enumerate(type_.fields) for p in params(f"{name}[{i}]", each)]
        if isinstance(type_, rx.PrimType):
            return [type_.value] if type(type_.value) is ir.Var else []
        if (shape := types.sizes_of(type_)) is None:
            return []
        dtype = getattr(type_, "dtype", None) or ir.VOID
        return [ir.Buffer(name, shape, dtype, (), types.size(0), span=function.span)]

    matched = [x.var for x in ir.find(function.body, rx.Binding) if type(x.value) is rx.MatchCast]
    found = [p for var in function.params for p in params(var.name, var.type)]
    found += [p for var in matched for p in params(var.name, var.type) if type(p) is ir.Buffer]
    return ir.PrimFunc(function.name, tuple(found), ir.NO_ATTRS, ir.Seq(()), span=function.span)


def specialize_model(
    script: ir.IRModule | ir.RelaxFunction,
    name: str,
    values: Mapping[Any, Any],
    simplify: bool = False,
    every_constant: bool = False,
) -> Any:
    """A script whose Relax function `name` has values for some sizes or parameters.

    With `every_constant`, callees also get the sizes that were constants already.
    """
    module = calls.functions_of(script)
    function = module[name]
    assert isinstance(function, ir.RelaxFunction)
    given = {key.name if type(key) is rx.Var else key: value for key, value in values.items()}
    try:
        sizes = Solution(stand_in(function), given).values
    except ScriptError as failure:
        raise failure.at(function.span) from None
    variants = _Variants(module, simplify, every_constant)
    entry = variants.of(name, sizes)
    _check_sizes(function, variants.made[entry], sizes)
    if isinstance(script, ir.RelaxFunction):
        return variants.merged(name)[name]
    merged = ir.IRModule.of(variants.merged(name))
    return script.replace(names=merged.names, functions=merged.functions)


def _check_sizes(before: ir.RelaxFunction, after: Any, sizes: Sizes) -> None:
    known = _definitions(after)
    for var, value in sizes.items():
        if undefined := [each.name for each in ir.find(value, ir.Var) if each not in known]:
            message = f"no parameter would give `{undefined[0]}` its value"
            hint = f"Relax takes a size only from a whole dimension; give `{var.name}` a number"
            raise error(message, before.span, hint=hint, code="mismatch")
    for type_ in ir.find(after, rx.TensorType):
        if negative := [x for x in types.sizes_of(type_) or () if (ops.int_value(x) or 0) < 0]:
            message = f"a dimension would be negative: {ops.int_value(negative[0])}"
            raise error(message, type_.span or before.span, code="range")
    already_wrong = {each.span for each in ir.find(before, rx.Binding) if _fault(each)}
    for new in ir.find(after, rx.Binding):
        if (fault := _fault(new)) and new.span not in already_wrong:
            raise error(f"with these sizes, {fault}", new.span, code="mismatch")


def _fault(binding: rx.Binding) -> str | None:
    """Why a binding could never run."""
    value = binding.value
    if not isinstance(value, rx.Call | rx.MatchCast):
        return None
    try:
        found = types.type_of(value.value) if isinstance(value, rx.MatchCast) else infer(value)
    except ScriptError as failure:
        return failure.diagnostics[0].message
    is_wrong = found and binding.var.type and types.contradicts(binding.var.type, found)
    return f"`{binding.var.name}` cannot have its type" if is_wrong else None


class _Variants:
    """Copies of a module's functions, one for each set of sizes that they are called with."""

    def __init__(self, module: calls.Functions, simplify: bool, every_constant: bool) -> None:
        self._module, self._simplify, self._every_constant = module, simplify, every_constant
        self._names: dict[tuple[str, frozenset[Any]], str] = {}
        self._active: list[str] = []
        self.made: dict[str, ir.Function] = {}

    def of(self, name: str, sizes: Sizes) -> str:
        """The name of a function's copy for some sizes, or its own if it gets none."""
        key = name, frozenset([(var, getattr(x, "value", x)) for var, x in sizes.items()])
        if key not in self._names:
            if name in self._active:  # A recursion with other sizes would never end.
                return name
            self._names[key] = copy = f"{name} {len(self._names)}"
            self._active.append(name)
            self.made[copy] = self._specialized(self._module[name], sizes)
            self._active.pop()
        return self._names[key]

    def _specialized(self, function: Any, sizes: Sizes) -> ir.Function:
        if isinstance(function, ir.PrimFunc):
            return specialize(function, sizes, simplify=self._simplify)
        sizes = _with_matched_sizes(function, sizes)
        function = ir.rewrite(function, lambda node: _with_branches_taken(node, sizes))
        function = ir.rewrite(function, lambda node: self._redirected(node, sizes))
        kept = [not _is_fixed(each, sizes) for each in function.params]
        attrs = dict(function.attrs)
        if (inputs := _number(attrs.get("num_input"))) is not None and not all(kept[:inputs]):
            attrs["num_input"] = sum(kept[:inputs])
        fixed = {var.name for var in sizes}
        for key in [each for each in _BOUNDS if isinstance(attrs.get(each), ir.Attrs)]:
            if left := {name: x for name, x in attrs.pop(key).items() if name not in fixed}:
                attrs[key] = ir.Attrs.of(left)
        params = tuple(compress(function.params, kept))
        function = function.replace(params=params, attrs=ir.Attrs.of(attrs))
        result: ir.Function = with_values(function, sizes, set(ir.walk(function)))
        return result

    def _redirected(self, call: Any, sizes: Sizes) -> ir.Node | None:
        """A call of the copy that fits the sizes, without the scalars that it no longer takes."""
        if not (site := calls.call_site(call, self._module)):
            return None
        passed = {
            var: ops.cast(var.dtype, value)
            for var, given in site.size_pairs()
            if (self._every_constant or ir.mentions(given, sizes))
            and (value := _constant(given, sizes)) is not None
        }
        if not passed and not self._simplify:
            return None
        if (name := self.of(site.name, passed)) == site.name:
            return None
        is_dropped = [_is_fixed(each, passed) for each in site.callee.params]
        return _without(call, rx.GlobalRef(name), is_dropped)

    def merged(self, entry: str) -> dict[str, ir.Function]:
        """All functions. A copy takes the place of its original, unless that is still called."""
        module = {**self._module, **self.made}
        originals = {copy: name for (name, _), copy in self._names.items()}
        roots = [name for name in module if name not in originals.values()]
        live = calls.reached(roots, module)
        names: dict[str, str] = {}
        if entry in live:  # Its other callers go on calling it as it was.
            self._refuse_text(entry)
            originals[entry] = entry
        for copy, name in originals.items():
            is_taken = name in live and name != entry
            candidates = (f"{name}_{i}" if i else name for i in count(is_taken))
            taken = ({*self._module} - {name}) | {*names.values()}
            names[copy] = next(each for each in candidates if each not in taken)

        def renamed(node: ir.Node) -> ir.Node | None:
            if type(node) is not rx.GlobalRef or node.name not in module:
                return None
            type_ = types.type_of(module[node.name]) or node.type
            return node.replace(name=names.get(node.name, node.name), type=type_)

        merged = {}
        for key, function in live.items():
            name = names.get(key, key)
            if isinstance(function, ir.RelaxFunction):
                function = ir.rewrite(function, renamed)
            if name != originals.get(key, key):
                function = ir.rewrite(function.replace(name=name, symbol=None), _renewed)
            merged[name] = function
        return merged

    def _refuse_text(self, name: str) -> None:
        for other in self._module.values():
            if type(other) is ir.OpaqueFunction and name in calls.mentioned(other, self._module):
                message = f"`{other.name}` uses `{name}`, and cannot be changed to fit it"
                raise error(message, other.span, hint=other.reason, code="caller")


def _renewed(node: ir.Node) -> ir.Node | None:
    """A copy shares no variable with its original."""
    return node.replace() if isinstance(node, ir.Symbol) else None


def _number(value: Any) -> int | None:
    return value.value if type(value) is ir.IntImm else value if isinstance(value, int) else None


def _constant(expr: ir.Expr, sizes: Sizes) -> ir.Expr | None:
    """The number that an expression becomes with some sizes, if it becomes one."""
    value = simplify_expr(ir.substitute(expr, sizes))
    return value if isinstance(value, ir.IntImm | ir.FloatImm) else None


def _with_branches_taken(body: ir.Node, sizes: Sizes) -> rx.Body | None:
    """An `if` that the sizes decide gives way to one branch, since the other may not fit them."""
    if type(body) is not rx.Body:
        return None
    statements: list[rx.Binding | rx.Dataflow] = []
    for each in body.statements:
        if type(each) is rx.Binding and type(choice := each.value) is rx.If:
            test = types.scalar_of(choice.condition)
            if test and ir.mentions(test, sizes) and (known := _constant(test, sizes)):
                taken = choice.then if ops.int_value(known) else choice.otherwise
                statements += *taken.statements, each.replace(value=taken.result)
                continue
        statements.append(each)
    return None if statements == [*body.statements] else body.replace(statements=tuple(statements))


def _is_fixed(param: Any, sizes: Sizes) -> bool:
    """Whether a parameter is a scalar that has a value, and so leaves the signature."""
    type_ = calls.parameter_type(param)
    return type(type_) is rx.PrimType and type_.value in sizes


def _definitions(function: ir.RelaxFunction) -> Counter[ir.Var]:
    """For each size, how many parameters and casts have it as a whole dimension."""
    stated = [each.type for each in function.params]
    stated += [each.type for each in ir.find(function.body, rx.MatchCast)]
    return Counter(var for each in stated for var in {*types.defined_sizes(each)})


def _with_matched_sizes(function: ir.RelaxFunction, sizes: Sizes) -> Sizes:
    """Some sizes, and those that a `match_cast` takes from them."""
    sizes, definitions = dict(sizes), _definitions(function)
    for cast in ir.find(function.body, rx.MatchCast):
        for var, given in types.size_pairs(cast.type, types.type_of(cast.value)):
            if type(var) is not ir.Var or definitions[var] > 1 or not ir.mentions(given, sizes):
                continue
            if value := _constant(given, sizes):
                sizes.setdefault(var, value)
    return sizes


def _without(call: Any, callee: rx.GlobalRef, is_dropped: list[bool]) -> rx.Expr:
    """A call of another function, without some of what it passes."""

    def kept(items: tuple[Any, ...], flags: list[bool]) -> tuple[Any, ...]:
        return tuple([each for each, flag in zip(items, flags, strict=False) if not flag])

    if isinstance(call, rx.FunctionCall):
        return call.replace(callee=callee, args=kept(call.args, is_dropped))
    operands, attrs = call.args[1], dict(call.attrs)
    if type(operands) is rx.Tuple:
        operands = operands.replace(fields=kept(operands.fields, is_dropped))
    if places := attrs.get("inplace_indices"):
        attrs["inplace_indices"] = tuple([i - sum(is_dropped[: max(i, 0)]) for i in places])
    if type(trailing := attrs.get("tir_vars")) is rx.Shape:
        del attrs["tir_vars"]
        if left := kept(trailing.sizes, is_dropped[len(is_dropped) - len(trailing.sizes) :]):
            attrs["tir_vars"] = rx.Shape(left)
    op = "call_tir" if call.op == "call_dps_packed" else call.op
    result: rx.Expr = call.replace(op=op, args=(callee, operands), attrs=ir.Attrs.of(attrs))
    return result
