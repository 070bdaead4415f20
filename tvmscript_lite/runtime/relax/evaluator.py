"""Evaluates the bindings of Relax functions, one after another."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import Diagnostic, ScriptError
from tvmscript_lite.faults import FAILURES, SanitizerError, run_error
from tvmscript_lite.ir import relax as rx
from tvmscript_lite.numpy_types import numpy_type
from tvmscript_lite.query.functions import is_noalias
from tvmscript_lite.relax import calls, types
from tvmscript_lite.runtime.arguments import numpy_dtype
from tvmscript_lite.runtime.relax.values import Frame, ShapeValue, bind_arguments
from tvmscript_lite.runtime.signature import Kernel
from tvmscript_lite.source import Span

MOST_CALLS = 10_000  # Within each other. Relax has no loops, so models recurse.
_PACKED = ("call_packed", "call_pure_packed", "call_inplace_packed")
_WITH_A_TUPLE = ("call_builtin_with_ctx", "invoke_closure", "invoke_pure_closure")
# The operators that call a function, and so have no expression.
CALLS = {*calls.DESTINATION_PASSING, *_PACKED, *_WITH_A_TUPLE}
CALLS |= {"call_py_func", "make_closure", "vm.call_tir_dyn"}

# It is told of each binding: the values that it used, its value, and the arrays that it overwrote.
Observer = Callable[[rx.Binding, list[Any], Any, list[Any]], None]


@dataclass
class Plan:
    """What all runs of a model share: the meanings of its operators and of its global names."""

    operators: dict[rx.Call, Callable[..., Any]] = field(default_factory=dict)
    globals: dict[rx.Expr, Any] = field(default_factory=dict)
    _steps: dict[rx.Body, list[tuple[rx.Binding, list[rx.Var]]]] = field(default_factory=dict)

    def steps(self, body: rx.Body) -> list[tuple[rx.Binding, list[rx.Var]]]:
        """Each binding, with the variables that are not needed after it."""
        if body not in self._steps:
            needed, steps = set(ir.find(body.result, rx.Var)), []
            for binding in body.bindings[::-1]:
                steps.append((binding, [x for x in ir.find(binding, rx.Var) if x not in needed]))
                needed.update(steps[-1][1])
            self._steps[body] = steps[::-1]
        return self._steps[body]


class Closure(NamedTuple):
    """A function with the variables around it, and with values for its last parameters."""

    run: "Run"
    function: Any
    frame: Frame | None = None
    captured: tuple[Any, ...] = ()

    def __call__(self, *args: Any) -> Any:
        return self.run.call(self, args)


class Run:
    """One run of a model. `reports` has what the sanitizer found in its kernels."""

    def __init__(self, plan: Plan, observer: Observer | None) -> None:
        self._plan, self._observer = plan, observer
        self._depth = 0
        self._overwritten: list[Any] = []
        self.reports: dict[Diagnostic, None] = {}

    def call(self, callee: Any, args: Sequence[Any], outer: Frame | None = None) -> Any:
        if isinstance(callee, Closure):
            return self.call(callee.function, [*args, *callee.captured], callee.frame)
        if isinstance(callee, Kernel):
            return self._launch(callee, args)
        if not isinstance(callee, ir.RelaxFunction):
            result = callee(*args)
            self._overwritten += args  # For all that we know.
            return result
        if self._depth >= MOST_CALLS:
            raise RuntimeError(f"more than {MOST_CALLS:,} calls are within each other")
        frame = Frame(outer)
        bind_arguments(callee, args, frame)
        self._depth += 1
        result = self._body(callee.body, frame)
        self._depth -= 1
        if callee.declared is None:
            return result
        with _faults_at(callee.span):
            return frame.match([(f"{callee.name}()", callee.declared, result)])[0]

    def _launch(self, kernel: Kernel, args: Sequence[Any]) -> Any:
        given, params = list(args), kernel.signature.params
        written = [i for i, param in enumerate(params[: len(args)]) if param in kernel.written]
        self._overwritten += [args[i] for i in written]
        for i, arg in enumerate(args):
            if isinstance(arg, np.ndarray) and i not in written:
                # TVM makes `x + x` an in-place call, though its kernel is `noalias`.
                is_output = any(arg is args[k] for k in written) and is_noalias(kernel.entry)
                given[i] = arg.copy() if is_output or not arg.flags.c_contiguous else arg
        try:
            result = kernel(*given)
        except SanitizerError as found:
            self.reports |= dict.fromkeys(found.diagnostics)
            if found.diagnostics[-1].code == "run" and found.diagnostics[-1].severity == "error":
                raise SanitizerError(*self.reports) from None
            result = None
        return () if result is None else result

    def _body(self, body: rx.Body, frame: Frame) -> Any:
        for binding, unneeded in self._plan.steps(body):
            var, self._overwritten = binding.var, []
            with _faults_at(binding.span):
                value = self._value(binding.value, frame, var.name)
                if type(value) is Closure and value.function is binding.value and value.frame:
                    value.frame.values[var] = value  # It may call itself.
                elif types.is_void(var.type):
                    value = ()
                else:
                    (value,) = frame.match([(var.name, var.type, value)])
            frame.values[var] = value
            if self._observer:
                used = [frame.values.get(each) for each in ir.find(binding.value, rx.Var)]
                self._observer(binding, used, value, self._overwritten)
            for each in unneeded:
                frame.values.pop(each, None)
        return self._value(body.result, frame)

    def _value(self, node: ir.Node, frame: Frame, name: str = "") -> Any:
        match node:
            case rx.Var():
                if node not in frame.values:
                    raise ValueError(f"`{node.name}` has no value here")
                return frame.values[node]
            case rx.Tuple(fields):
                return tuple([self._value(each, frame) for each in fields])
            case rx.Call(op, args):
                operands = [self._value(each, frame) for each in args]
                if op in CALLS:
                    return self._call_by_operator(node, operands, frame)
                for i, each in enumerate(args):
                    if type(each) is rx.PrimValue:  # A result may take its dtype.
                        operands[i] = numpy_type(each.value.dtype)(operands[i])
                with np.errstate(all="ignore"):
                    return self._plan.operators[node](*operands)
            case rx.GlobalRef() | rx.ExternFunc():
                found = self._plan.globals[node]
                return Closure(self, found) if type(found) is ir.RelaxFunction else found
            case rx.MetadataRef():
                return self._plan.globals[node].copy()
            case rx.Constant(values, rx.TensorType(dtype=ir.DType() as dtype) as type_):
                numbers = [getattr(each, "value", each) for each in values]
                return np.array(numbers).astype(numpy_dtype(dtype)).reshape(frame.shape(type_))
            case rx.PrimValue(value):
                return frame.scalar(value)
            case rx.Shape(sizes):
                return ShapeValue([frame.scalar(each) for each in sizes])
            case rx.String(text):
                return text
            case rx.DTypeValue(dtype):
                return dtype.name
            case rx.TupleItem(value, index):
                return self._value(value, frame)[index]
            case rx.MatchCast(value, type_):
                name = value.name if type(value) is rx.Var else name
                return frame.match([(name, type_, self._value(value, frame))])[0]
            case rx.FunctionCall(callee, args):
                return self.call(self._value(callee, frame), [self._value(x, frame) for x in args])
            case rx.If(condition, then, otherwise):
                if (count := np.size(test := self._value(condition, frame))) != 1:
                    raise ValueError(f"the condition has {count} elements, and must have one")
                return self._body(then if test else otherwise, Frame(frame))
            case ir.RelaxFunction():
                return Closure(self, node, Frame(frame))
        raise NotImplementedError(f"a {type(node).__name__} cannot run")

    def _call_by_operator(self, call: rx.Call, operands: list[Any], frame: Frame) -> Any:
        callee, *args = operands
        callee = self._plan.globals.get(call.args[0], callee) if type(callee) is str else callee
        if call.op in _PACKED:
            return self.call(callee, args)
        if call.op == "call_py_func":
            is_wrapped = len(args) == 1 and type(args[0]) is tuple
            return self.call(callee, args[0] if is_wrapped else args)
        if call.op == "make_closure":
            return Closure(self, callee, None, args[0])
        if call.op == "vm.call_tir_dyn":
            return self.call(callee, [*args[0][:-1], *args[0][-1]])
        if call.op in _WITH_A_TUPLE:
            return self.call(callee, args[0])
        places = calls.outputs(call)
        results = [args[0][i] if i >= 0 else _allocated(each, frame) for each, i in places]
        new = [each for each, (_, i) in zip(results, places, strict=True) if i < 0]
        sizes: Any = call.attrs.get("tir_vars")
        self.call(callee, [*args[0], *new, *(self._value(sizes, frame) if sizes else ())])
        return tuple(results) if type(call.types[0]) is rx.TupleType else results[0]


@contextmanager
def _faults_at(span: Span | None) -> Iterator[None]:
    """Give a place to the faults that have none."""
    try:
        yield
    except ScriptError as failure:
        raise failure.at(span) from None
    except FAILURES as failure:
        if hasattr(failure, "diagnostic"):
            raise
        kind = next(each.__name__ for each in FAILURES if isinstance(failure, each))
        raise run_error(kind, str(failure), span) from failure


def _allocated(type_: rx.Type, frame: Frame) -> Any:
    if type(type_) is not rx.TensorType or type_.dtype is None or type_.shape is None:
        raise ValueError("an output must be a tensor with a shape and a dtype")
    return np.zeros(frame.shape(type_), numpy_dtype(type_.dtype))
