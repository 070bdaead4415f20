"""What Python users expect of a package and of a command."""

import shutil
import subprocess
from importlib import metadata, resources

import pytest
from scripts import EXAMPLES, example, read

import tvmscript_lite as tvms
from tvmscript_lite import ir
from tvmscript_lite.cli.main import COMMANDS


@pytest.mark.parametrize("package", [tvms, tvms.analysis], ids=["tvms", "analysis"])
def test_each_public_name_has_a_docstring(package):
    docs = {name: getattr(package, name).__doc__ for name in package.__all__}
    # A dataclass or a named tuple that has none is given its signature.
    assert [name for name, doc in docs.items() if not doc or doc.startswith(f"{name}(")] == []


def test_the_package_says_that_it_is_typed():
    assert resources.files(tvms).joinpath("py.typed").is_file()


def test_version(tvms_cli):
    assert tvms_cli("--version")[:2] == (0, f"tvms {metadata.version('tvmscript-lite')}\n")


def test_repr_names_a_node_in_one_line():
    func = example("matmul")
    assert repr(func) == "<PrimFunc matmul(A: float32[m, k], B: float32[k, n], C: float32[m, n])>"
    assert repr(example("module")) == "<IRModule Histogram: bucket, main>"
    assert repr(read("for k in range(4):\n    A[k] = f").body) == "<For k at <script>:6:5>"
    assert repr(next(ir.find(func, ir.Load))) == "<Load C[vi, vj]>"
    assert repr(read("A[0] = f")).endswith("...>")


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_every_node_has_a_repr(path):
    for node in ir.walk(example(path.stem)):
        assert repr(node).startswith(f"<{type(node).__name__}")
        assert "\n" not in repr(node)


def test_what_the_newest_tvm_cannot_express_is_shown_in_an_older_spelling():
    call = 'T.tvm_check_return(0, -1, i, dtype="int32")'
    node = read(f"T.evaluate({call})", version="0.10").body.value
    assert repr(node) == "<Call T.tvm_check_return(0, -1, i)>"


def test_a_notebook_gets_a_python_block_that_no_string_can_close():
    func = read('T.call_extern("int32", "````")')
    forms = func._repr_mimebundle_(include=None, exclude=None)
    assert forms["text/plain"] == func.script()
    assert forms["text/markdown"] == f"```````python\n{func.script()}\n```````"


@pytest.mark.parametrize("shell", ["bash", "zsh", "tcsh"])
def test_completion_knows_every_command(shell, tvms_cli):
    status, script, _ = tvms_cli("completion", shell)
    assert status == 0
    assert [word for word in [*COMMANDS, "line-length"] if word not in script] == []


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize(
    ("typed", "offered"),
    [("spe", "specialize"), ("fmt --can", "--canonical"), ("print ker", "kernel.py")],
)
def test_bash_completes(typed, offered, tvms_cli, tmp_path):
    (tmp_path / "kernel.py").touch()
    press_tab = f"""
        COMP_WORDS=(tvms {typed}); COMP_CWORD={len(typed.split())}
        _shtab_tvms; echo "${{COMPREPLY[@]}}"
    """
    script = tvms_cli("completion", "bash")[1] + press_tab
    done = subprocess.run(["bash"], input=script, capture_output=True, text=True, check=True)
    assert done.stdout.split() == [offered]
