"""A whole C file: a script's entry function, those that it calls, and their helpers."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from tvmscript_lite import ir
from tvmscript_lite.codegen.call_order import check_call_order
from tvmscript_lite.codegen.calls import Callee
from tvmscript_lite.codegen.helpers import FAULT, NO_DOMINATOR_PASS, Helpers
from tvmscript_lite.codegen.host import HOST, PRINTF, HostServices
from tvmscript_lite.codegen.names import CNames, function_identifier
from tvmscript_lite.codegen.statements import Statements
from tvmscript_lite.codegen.types import parameter_type, storage_type, value_type
from tvmscript_lite.codegen.writer import Fault, Writer, words_of
from tvmscript_lite.diagnostics import ScriptError
from tvmscript_lite.ir import ops
from tvmscript_lite.ir.intrinsics import LIBM
from tvmscript_lite.optimize import Target, Vectors, optimize_loops
from tvmscript_lite.printer import describe
from tvmscript_lite.query.accesses import AccessInfo
from tvmscript_lite.query.functions import (
    is_noalias,
    reachable_functions,
    return_type,
    select_entry,
    size_variables,
    written_memory,
)
from tvmscript_lite.query.paths import Guard
from tvmscript_lite.recursion import with_recursion_limit
from tvmscript_lite.transform.lower import COptions, lower_function, prepare_for_c

_BASIC_INCLUDES = ["#include <stdbool.h>", "#include <stdint.h>"]
_NEEDS_MATH = re.compile(rf"\b(NAN|INFINITY|isnan|{'|'.join(LIBM)})f?\b")
_MOST_UNROLLED = 16  # gcc may unroll such a loop whole, and vectorize the one around it.
_BANNER = "/* Made by tvms. For exact results: -ffp-contract=off -fno-strict-aliasing. */"


class Options(NamedTuple):
    """Those of `build`, and the registers that tiles are sized for."""

    checked: bool
    optimize: bool
    fast_math: bool
    vectors: Vectors = Vectors()


class Program(NamedTuple):
    """Generated C, and what a caller needs to know of its entry function, `symbol`.

    That takes the parameters of `function`, then its size variables, then a pointer for the value
    that it `returns` if any, then a `tvms_fault *`. `faults` explains each `what` of a fault.
    """

    source: str
    header: str
    symbol: str
    function: ir.PrimFunc
    written: frozenset[ir.Buffer]
    returns: ir.DType | None
    faults: Mapping[bytes, Fault]
    host: HostServices | None = None


@with_recursion_limit
def generate_c(
    script: ir.Script,
    func: str | None = None,
    *,
    checked: bool = True,
    optimize: bool = True,
    fast_math: bool = False,
    disjoint: bool | None = None,
    prefix: str = "",
    positions: bool = False,
    hosted: bool = False,
) -> Program:
    """The C for a function, or for a module's `main` or `func` and all that it calls.

    `fast_math` lets the optimizer fuse multiply-adds and reorder float sums.
    `disjoint` says that its arguments do not overlap; by default the `noalias` attribute decides
    that. `prefix` starts each function's name. With `positions`, the text of a fault has its line
    and column in the script, and not a number. `hosted` is for `build`; see `codegen.host`.
    """
    unit = lower_entry(script, func, Options(checked, optimize, fast_math), disjoint)
    return link([unit], prefix=prefix, positions=positions, hosted=hosted)[0]


class Unit(NamedTuple):
    """An entry function and those that it calls, lowered. `apart` says whose arguments are."""

    entry: str
    functions: dict[str, ir.PrimFunc]
    apart: dict[str, bool]


@with_recursion_limit
def lower_entry(
    script: ir.Script, func: str | None, options: Options, disjoint: bool | None
) -> Unit:
    """The first half of `generate_c`."""
    top, entry, module = select_entry(script, func)
    functions = reachable_functions(top, entry, module)
    apart = {name: is_noalias(each) for name, each in functions.items()}
    calls = ir.find(tuple(functions.values()), ir.FunctionCall)
    if disjoint is not None and all(call.function != top for call in calls):
        apart[top] = disjoint
    check_call_order(functions, apart)
    prepared = {name: prepare_for_c(each, apart[name]) for name, each in functions.items()}
    optimize = partial(optimize_loops, target=Target(options.vectors, options.fast_math))
    for_c = COptions(prepared, options.checked, optimize if options.optimize else None)
    lowered = {name: lower_function(each, apart[name], for_c) for name, each in prepared.items()}
    return Unit(top, lowered, apart)


@with_recursion_limit
def link(
    units: Sequence[Unit], *, prefix: str = "", positions: bool = False, hosted: bool = False
) -> list[Program]:
    """One C file for several entries. Their programs share its `source` and its `header`."""
    file = _File(positions, HostServices() if hosted else None)
    names = CNames(set())

    def callee(name: str, unit: Unit) -> Callee:
        symbol = names.fresh(function_identifier(prefix + name))
        file.symbols.add(symbol)
        return Callee(symbol, return_type(unit.functions[name]))

    entries = [callee(unit.entry, unit) for unit in units]
    # Each entry has its own copy of what it calls, since that is lowered for its caller.
    scopes = [
        {name: entry if name == unit.entry else callee(name, unit) for name in unit.functions}
        for unit, entry in zip(units, entries, strict=True)
    ]
    written = [file.add(unit, callees) for unit, callees in zip(units, scopes, strict=True)]
    source, header = file.source(), file.header(units, entries)
    return [
        Program(
            source, header, symbol, unit.functions[unit.entry], own, returns, file.faults, file.host
        )
        for unit, (symbol, returns), own in zip(units, entries, written, strict=True)
    ]


class _File:
    def __init__(self, positions: bool, host: HostServices | None) -> None:
        self._positions, self.host = positions, host
        self._functions: list[ir.PrimFunc] = []
        self._helpers = Helpers()
        self._prototypes: dict[str, str] = {}
        self._definitions: list[str] = []
        self._arguments: dict[str, list[str]] = {}
        self.faults: dict[bytes, Fault] = {}
        self.symbols: set[str] = set()

    def add(self, unit: Unit, callees: Mapping[str, Callee]) -> frozenset[ir.Buffer]:
        """Write a unit's functions. The result has the buffers that its entry stores to."""
        written = {
            name: {each for each in owners if type(each) is ir.Buffer}
            for name, owners in written_memory(unit.functions).items()
        }
        for name in [*unit.functions][::-1]:
            self._define(unit, name, callees, written[name])
        return frozenset(written[unit.entry])

    def _define(
        self, unit: Unit, name: str, callees: Mapping[str, Callee], written: set[ir.Buffer]
    ) -> None:
        func, callee = unit.functions[name], callees[name]
        out = Writer(self._helpers, CNames(self.symbols), self.faults, self._positions)
        body = Statements(func, out, callees, written, callee.returns, self.host)
        body.values.span = func.span
        declared: dict[str, str] = {}
        with out.capture() as lines:
            for param in (*func.params, *size_variables(func)):
                try:
                    type_ = _type_of(param, param in written, unit.apart[name])
                    declared[out.names.define(param)] = type_
                except ScriptError as failure:
                    raise failure.at(param.span or func.span) from None
                if type(param) is ir.Var and param.dtype is ir.INT32:
                    body.values.wide.add(param)
            if callee.returns is not None:
                body.result = out.names.fresh("result")
                declared[body.result] = f"{value_type(callee.returns)} *"
            body.write(func.body)
        declared["fault"] = "tvms_fault *"
        used = {word for line in lines for word in words_of(line)}
        unused = [f"(void){each};" for each in declared if each not in used]
        if unused:
            lines.insert(0, "    " + " ".join(unused))
        if type(ir.statements(func.body)[-1]) is not ir.Return:
            lines.append("    return 0;")
        start = f"{'' if name == unit.entry else 'static '}int {callee.name}("
        prototype = _wrapped(start, [t + each for each, t in declared.items()])
        self._prototypes[callee.name], self._arguments[callee.name] = prototype, [*declared]
        self._definitions.append("\n".join([f"{prototype} {{", *lines, "}"]))
        self._functions.append(func)

    def source(self) -> str:
        parts = self._definitions
        if len(parts) > 1:
            parts = ["\n".join([f"{each};" for each in self._prototypes.values()]), *parts]
        parts = [*self._helpers.definitions("".join(parts)), *parts]
        code = "\n\n".join(parts)
        includes = [
            *(["#include <math.h>"] if _NEEDS_MATH.search(code) else []),
            *_BASIC_INCLUDES,
            *(["#include <stdlib.h>"] if "tvms_allocate" in code else []),
        ]
        needs = {
            NO_DOMINATOR_PASS: any(map(_stores_conditionally, self._functions)),
            FAULT: True,
            HOST: bool(self.host and self.host.prints),
            PRINTF: "printf" in words_of(code),
        }
        declarations = [text for text, is_needed in needs.items() if is_needed]
        return "\n\n".join(["\n".join([_BANNER, *includes]), *declarations, code]) + "\n"

    def header(self, units: Sequence[Unit], entries: Sequence[Callee]) -> str:
        more = f"_AND_{len(entries) - 1}" if entries[1:] else ""
        guard = f"TVMS_{entries[0].name.upper()}{more}_H"
        lines = [f"#ifndef {guard}", f"#define {guard}", *_BASIC_INCLUDES, "", FAULT, ""]
        lines += ["#ifdef __cplusplus", 'extern "C" {', "#endif", ""]
        for unit, (symbol, _) in zip(units, entries, strict=True):
            lines += _layouts(unit.functions[unit.entry], self._arguments[symbol])
            lines += [self._prototypes[symbol].replace("*restrict ", "*") + ";", ""]
        return "\n".join([*lines, "#ifdef __cplusplus", "}", "#endif", "", "#endif"]) + "\n"


def _type_of(param: ir.Var | ir.Buffer, is_written: bool, is_disjoint: bool) -> str:
    if isinstance(param, ir.Var):
        return parameter_type(param.dtype) + " "
    constant = "" if is_written else "const "
    return f"{constant}{storage_type(param.dtype)} *{'restrict ' if is_disjoint else ''}"


def _layouts(func: ir.PrimFunc, arguments: list[str]) -> list[str]:
    """A comment with the dtype and the shape of each buffer, in the names that C has."""
    symbols = *func.params, *size_variables(func)
    names = dict(zip(symbols, arguments, strict=False))
    renamed: dict[ir.Node, ir.Node] = {x: x.replace(name=name) for x, name in names.items()}

    def listed(sizes: tuple[ir.Expr, ...]) -> str:
        text = ", ".join([describe(each) for each in ir.rewrite(sizes, renamed.get)])
        return re.sub(r"T\.u?int\d+\((-?\d+)\)", r"\1", text).replace("*/", "* /")

    lines = [
        f"{names[each]}: {each.dtype}[{listed(each.shape)}]"
        + (f", strides ({listed(each.strides)})" if each.strides else "")
        for each in func.params
        if type(each) is ir.Buffer
    ]
    return ["/* " + "\n   ".join(lines) + " */"] if lines else []


def _stores_conditionally(func: ir.PrimFunc) -> bool:
    """Whether a loop has an `if` with a store that a compiler could turn into a masked one."""
    for stmt, path in AccessInfo(func.body).statements:
        for step in path.outwards() if type(stmt) is ir.Store else ():
            if type(step.step) is Guard and step.step.kind == "branch" and step.loop:
                return True
            if (
                type(step.step) is ir.For
                and not 0 < (ops.int_value(step.step.extent) or 0) <= _MOST_UNROLLED
            ):
                break
    return False


def _wrapped(start: str, parameters: list[str], width: int = 100) -> str:
    lines = [start + parameters[0]]
    for parameter in parameters[1:]:
        if len(lines[-1]) + len(parameter) + 5 > width:
            lines[-1] += ","
            lines.append(" " * 8 + parameter)
        else:
            lines[-1] += f", {parameter}"
    return "\n".join(lines) + ")"
