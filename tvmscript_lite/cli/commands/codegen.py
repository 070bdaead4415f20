"""Write a kernel, or all the kernels of a module, as standalone C11.

The function takes the script's parameters, then its symbolic sizes, then a `tvms_fault *`. It
returns 0, or 1 if it failed and filled in the fault.

examples:
  tvms codegen matmul.py
  tvms codegen matmul.py -o matmul.c --header matmul.h
  tvms codegen model.py -o model.c --header model.h
  tvms codegen model.py --func dense --unchecked --prefix model_
"""

import argparse
from typing import Any

from tvmscript_lite import ir
from tvmscript_lite.cli import inputs, report
from tvmscript_lite.codegen import generate_c, generate_library
from tvmscript_lite.diagnostics import ScriptError
from tvmscript_lite.query.functions import relax_functions, select_model, select_name


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a .py, .md, .rst or .ipynb, or - for stdin")
    parser.add_argument("-o", "--output", metavar="OUT", help="write to a file")
    parser.add_argument("--header", metavar="OUT", help="also write a header; - for it alone")
    parser.add_argument("--prefix", default="", help="start each function's name with this")
    parser.add_argument("--all", action="store_true", help="all kernels, even beside a `main`")
    add_build_options(parser)


def add_build_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--unchecked", action="store_true", help="leave out the bounds checks")
    parser.add_argument("--no-optimize", action="store_true", help="keep the loops as written")
    parser.add_argument(
        "--fast-math", action="store_true", help="fuse multiply-adds and reorder float sums"
    )
    inputs.add_reading_options(parser)


def run(args: argparse.Namespace) -> int:
    file = inputs.open_scripts(args.file, args)
    selected = inputs.select_one(file, args.func)
    (script,) = inputs.read(file, [selected.definition])
    options: dict[str, Any] = {"checked": not args.unchecked, "optimize": not args.no_optimize}
    options |= {"fast_math": args.fast_math, "prefix": args.prefix, "positions": True}
    if _is_one_kernel(script, selected.member, args.all):
        program = generate_c(script, selected.member, **options)
    else:
        program = generate_library(script, selected.member, **options)[0]
    if args.header:
        report.code(program.header, args.header, language="c")
    if args.output or args.header != "-":
        report.code(program.source, args.output, language="c")
    return report.OK


def _is_one_kernel(script: Any, member: str | None, wants_all: bool) -> bool:
    if isinstance(script, ir.PrimFunc):
        return True
    if member or not isinstance(script, ir.IRModule):
        return not select_model(script, member)
    try:
        select_name(script)
    except ScriptError:
        return False
    return not (wants_all or relax_functions(script))
