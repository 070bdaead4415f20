"""A notebook, through a real kernel."""

import nbformat
from nbclient import NotebookClient
from scripts import ROOT


def test_a_notebook_runs(tmp_path, monkeypatch):
    for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    notebook = nbformat.read(ROOT / "tests" / "script" / "kernels.ipynb", as_version=4)
    faulty = "@T.prim_func\ndef f(A: T.Buffer((4,))):\n    A[0] = missing"
    notebook.cells.append(
        nbformat.v4.new_code_cell(faulty, metadata={"tags": ["raises-exception"]})
    )
    NotebookClient(notebook, timeout=300, startup_timeout=300).execute(cwd=ROOT)

    outputs = [each for cell in notebook.cells for each in cell.get("outputs", [])]
    shown, module, failure = outputs
    assert shown.output_type == "display_data"
    assert shown.data["text/markdown"].startswith("```python\n")
    assert "T.exp(" in shown.data["text/plain"] and "T.Buffer((8,)" in shown.data["text/plain"]
    assert "R.call_tir(cls.gate" in module.data["text/markdown"]
    assert failure.ename == "ScriptError"
    assert failure.evalue.startswith("In[6]:3:12: unknown name `missing`")
