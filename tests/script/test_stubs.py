"""What an editor knows of `T.`, `R.` and `I.`."""

import jedi
import pytest
from programs import IMPORTS
from scripts import ROOT

from stubs import FOLDER, stubs
from tvmscript_lite.frontend.documentation import entry
from tvmscript_lite.script import tir as T


def test_the_stubs_are_up_to_date():
    stale = [name for name, text in stubs().items() if (FOLDER / name).read_text("utf-8") != text]
    assert not stale, "run `python benchmarks/stubs.py`"


@pytest.mark.parametrize(
    ("typed", "name", "parameter"),
    [
        ("T.gri", "grid", "extents"),
        ("Old.bloc", "block", "name"),
        ("T.axis.rem", "axis.remap", "kinds"),
        ("T.Buf", "Buffer", "shape"),
        ("R.nn.softm", "nn.softmax", "axis"),
        ("I.module_a", "module_attrs", "attrs"),
    ],
)
def test_jedi_completes_a_name_and_describes_it(
    typed, name, parameter, tmp_path_factory, monkeypatch
):
    monkeypatch.setattr(jedi.settings, "cache_directory", str(tmp_path_factory.getbasetemp()))
    code = f"{IMPORTS}from tvmscript_lite.script import tir as Old\n{typed}"
    script = jedi.Script(
        code, project=jedi.Project(ROOT), environment=jedi.InterpreterEnvironment()
    )
    (found,) = [each for each in script.complete() if each.name == name.rpartition(".")[2]]
    described = entry(typed[0].replace("O", "T"), name)
    assert found.docstring(raw=True).split() == described.text.split()
    assert parameter in [each.name for each in found.get_signatures()[0].params]


def test_a_running_program_has_the_names_and_their_descriptions():
    assert {"grid", "axis", "prim_func"} <= set(dir(T))
    assert "Nested serial loops" in T.grid.__doc__ and "kinds" in T.axis.remap.__doc__
    assert "remap" in dir(T.axis)
