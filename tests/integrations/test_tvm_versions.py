"""Which spelling the conversions choose, against a stand-in. `with_tvm/` has the real TVM."""

import sys
from types import SimpleNamespace

import pytest
from scripts import example

import tvmscript_lite as tvms


@pytest.fixture
def install(monkeypatch):
    """A TVM whose objects only hold their text."""

    def from_source(text):
        return SimpleNamespace(script=lambda: text)

    def install(version):
        monkeypatch.setitem(sys.modules, "tvm", SimpleNamespace(__version__=version))
        monkeypatch.setitem(sys.modules, "tvm.script", SimpleNamespace(from_source=from_source))

    return install


@pytest.mark.parametrize(
    ("stated", "version"),
    [("0.19.0", "0.19"), ("0.24.dev12+g1a2b", "0.24"), ("0.27.0.post1", "0.27")],
)
def test_text_is_in_the_spelling_of_the_installed_tvm(stated, version, install):
    install(stated)
    func = example("conv2d")
    theirs = tvms.to_tvm(func)
    assert theirs.script() == func.script(version)
    assert tvms.from_tvm(theirs).version == version
    tvms.assert_structural_equal(tvms.from_tvm(theirs), func)


def test_an_unknown_tvm_needs_a_dialect(install):
    install("1.0.0")
    func = example("conv2d")
    with pytest.raises(tvms.ScriptError, match=r"(?s)1\.0\.0, is not known.*dialect="):
        tvms.to_tvm(func)
    assert tvms.to_tvm(func, dialect="0.27").script() == func.script()


def test_an_object_of_the_wrong_side_is_refused(install):
    install("0.27.0")
    with pytest.raises(TypeError, match="of TVM's"):
        tvms.from_tvm(example("conv2d"))
    with pytest.raises(TypeError, match=r"not builtins\.str"):
        tvms.to_tvm("text")


@pytest.mark.parametrize("name", ["from_tvm", "to_tvm"])
def test_without_tvm_the_error_says_what_to_install(name, monkeypatch):
    monkeypatch.setitem(sys.modules, "tvm", None)
    with pytest.raises(ModuleNotFoundError, match=r"tvmscript-lite\[tvm\]"):
        getattr(tvms, name)(example("conv2d"))
