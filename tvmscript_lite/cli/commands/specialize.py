"""Print a function with values in place of some of its parameters or sizes.

A value is a number, an expression, a shape, a `T.Buffer(...)`, or a .npy file to take the shape of.
A Relax function passes its sizes on to every kernel that it calls.

examples:
  tvms specialize matmul.py n=128 A=128,64
  tvms specialize model.py seq_len=16
  tvms specialize matmul.py 'n=x * 8' --simplify -o tiled.py
  tvms specialize copy.py 'A=T.Buffer((16, 16), strides=(8, 1), elem_offset=4)'
"""

import argparse
from collections.abc import Sequence
from typing import Any

from tvmscript_lite import ir
from tvmscript_lite.cli import inputs, report
from tvmscript_lite.diagnostics import error
from tvmscript_lite.printer import python_file


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a .py, .md, .rst or .ipynb, or - for stdin")
    parser.add_argument("values", nargs="*", type=inputs.assignment, metavar="NAME=VALUE")
    parser.add_argument("--simplify", action="store_true", help="remove dead branches and loops")
    parser.add_argument("--to", type=inputs.version, metavar="VERSION", help="the TVM to print for")
    parser.add_argument("-o", "--output", metavar="OUT", help="write to a file")
    inputs.add_reading_options(parser)


def run(args: argparse.Namespace) -> int:
    file = inputs.open_scripts(args.file, args)
    selected = inputs.select_one(file, args.func)
    (script,) = inputs.read(file, [selected.definition])
    functions: Sequence[ir.Function]
    functions = script.functions if isinstance(script, ir.IRModule) else [script]
    if selected.member:
        functions = [each for each in functions if each.name == selected.member]
    buffers = [p for f in functions for p in getattr(f, "params", ()) if type(p) is ir.Buffer]
    buffers += [b for f in functions if type(f) is ir.RelaxFunction for b in _tensors(f)]
    values: dict[str, Any] = {}
    for name, text in args.values:
        value = given_value(text, any(name in (each.name, each.handle) for each in buffers))
        if name in values and dict(args.values[::-1])[name] != text:
            raise error(f"`{name}` is given two values", script.span, code="mismatch")
        values[name] = value
    result: ir.Script
    if isinstance(script, ir.IRModule):
        result = script.specialize(values, func=selected.member, simplify=args.simplify)
    else:
        result = script.specialize(values, simplify=args.simplify)
    report.code(python_file([result], args.to), args.output)
    return report.OK


def _tensors(function: ir.RelaxFunction) -> list[ir.Buffer]:
    from tvmscript_lite.specialization.models import stand_in

    return [each for each in stand_in(function).params if type(each) is ir.Buffer]


def given_value(text: str, is_buffer: bool) -> Any:
    """What `specialize` takes for the text after `NAME=`."""
    if text.endswith(".npy"):
        import numpy

        try:
            return numpy.load(text, mmap_mode="r")
        except (ValueError, EOFError):
            raise error(f"{text}: this is not a numpy array") from None
    is_one_size = is_buffer and not any(mark in text for mark in ",(")
    return [text] if is_one_size and type(inputs.host_value(text)) is int else text
