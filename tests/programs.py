"""Runs a program that uses the live decorators, from a file, as its author would."""

import runpy
import textwrap
from pathlib import Path
from types import SimpleNamespace

import pytest

import tvmscript_lite as tvms

IMPORTS = "from tvmscript_lite.script import ir as I, relax as R, tirx as T\n"


def run(text, imports=IMPORTS):
    """The program's globals. Its file is `program.py`, in the current folder."""
    path = Path("program.py").absolute()
    path.write_text(imports + textwrap.dedent(text), encoding="utf-8")
    return SimpleNamespace(**runpy.run_path(str(path)))


def faults(text, imports=IMPORTS):
    with pytest.raises(tvms.ScriptError) as caught:
        run(text, imports)
    return caught.value.diagnostics


def line_of(diagnostic):
    """The line that a diagnostic names, as the file on disk has it."""
    lines = Path(diagnostic.span.source.name).read_text(encoding="utf-8").splitlines()
    return lines[diagnostic.span.line - 1].strip()


def assert_reads_as(made, text, **options):
    tvms.assert_structural_equal(made, tvms.parse(IMPORTS + textwrap.dedent(text), **options))
