"""Format the scripts in files. Comments, names and the code around the scripts stay.

examples:
  tvms fmt                     every .py, .md, .rst and .ipynb file below this folder
  tvms fmt --diff kernels/
  tvms fmt --no-layout --keep return-none,default-dtype
  tvms fmt --canonical --line-length 0 - < dump.py
"""

import argparse
from functools import partial
from typing import TYPE_CHECKING

from tvmscript_lite.cli import results, rewrite
from tvmscript_lite.cli.config import config_for
from tvmscript_lite.diagnostics import ScriptError

if TYPE_CHECKING:
    from tvmscript_lite.frontend.scripts import ScriptFile


class _RuleNames:
    """The list for `--help`. A run whose results are cached does not load the formatter."""

    def __str__(self) -> str:
        from tvmscript_lite.fmt.spelling import RULE_NAMES

        return ", ".join(RULE_NAMES)


def configure(parser: argparse.ArgumentParser) -> None:
    rewrite.add_options(parser)
    results.add_option(parser)
    switch = argparse.BooleanOptionalAction
    parser.add_argument(
        "--line-length", type=_length, metavar="N", help="default 100; 0 wraps nothing"
    )
    parser.add_argument("--canonical", action="store_true", help="reprint scripts from their IR")
    parser.add_argument("--layout", action=switch, help="--no-layout only respells")
    parser.add_argument(
        "--format-fenced", action=switch, help="also format definitions under `# fmt: off`"
    )
    keep = parser.add_argument(
        "--keep",
        action="extend",
        type=_rules,
        metavar="RULES",
        help="respellings to leave off: all, or any of %(rules)s",
    )
    vars(keep)["rules"] = _RuleNames()


def run(args: argparse.Namespace) -> int:
    return rewrite.rewrite_files(args, partial(_format, args=args), "reformatted")[0]


def _length(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number, not {text!r}")
    return int(text)


def _rules(text: str) -> list[str]:
    from tvmscript_lite.fmt.spelling import rule_names

    try:
        return sorted(rule_names([text]))
    except ScriptError as failure:
        cause = failure.diagnostics[0]
        raise argparse.ArgumentTypeError(f"{cause.message}; {cause.hint}") from None


def _format(file: "ScriptFile", args: argparse.Namespace) -> rewrite.Rewritten:
    from tvmscript_lite.fmt import Style, format_file, would_change
    from tvmscript_lite.fmt.spelling import rule_names

    settings = config_for(file.source.name)._asdict()
    settings |= {name: value for name, value in vars(args).items() if value is not None}
    settings["keep"] = rule_names(settings["keep"])
    style = Style(*[settings[name] for name in Style._fields])
    if args.check and not args.diff:
        is_changed, notes = would_change(file, style)
        return rewrite.Rewritten(file.source.original, notes, would_change=is_changed)
    return rewrite.Rewritten(*format_file(file, style))
