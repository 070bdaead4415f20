"""The decorators give the reader's IR, with the running program's values."""

import pickle
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from programs import IMPORTS, assert_reads_as, faults, line_of, run
from scripts import EXAMPLES

import tvmscript_lite as tvms

pytestmark = pytest.mark.usefixtures("tvms_cli")  # For its empty folder.

FILL = """
@T.prim_func
def fill(A: T.Buffer(({},), "{}")):
    A[0] = {}
"""


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_runs_to_the_ir_that_is_read(path):
    program = run(path.read_text().replace("from tvm.script", "from tvmscript_lite.script"), "")
    for name, expected in tvms.load(path).items():
        made = getattr(program, name, None) or program.make_gemv()
        tvms.assert_structural_equal(made, expected)


@pytest.mark.parametrize(
    "imports",
    [
        "from tvmscript_lite.script import tirx as T",
        "import tvmscript_lite.script.tirx as T",
        "import tvmscript_lite as tvms; T = tvms.script.tirx",
    ],
)
def test_any_form_of_import(imports):
    assert_reads_as(run(FILL.format(4, "int32", 1), imports).fill, FILL.format(4, "int32", 1))


@pytest.mark.parametrize(("module", "block"), [("tir", "T.block("), ("tirx", "T.sblock(")])
def test_the_module_tells_the_version(module, block):
    text = f"""
    @T.prim_func{"(s_tir=True)" if module == "tirx" else ""}
    def f(A: T.Buffer((4,), "int32")):
        with {block}"b"):
            A[0] = 1
    """
    assert block in run(text, f"from tvmscript_lite.script import {module} as T").f.script()


def test_a_factory_has_its_closure_and_the_names_of_its_annotations():
    make = run("""
    import math, os
    n = 99
    def make(n, dtype, value):
        @T.prim_func
        def fill(A: T.Buffer((n,), dtype)):
            A[0] = value + len(os.sep) + math.isqrt(4)
        return fill
    """).make
    assert_reads_as(make(4, "int32", 1), FILL.format(4, "int32", 4))
    assert_reads_as(make(np.int64(8), np.dtype("int8"), np.int32(2)), FILL.format(8, "int8", 5))


def test_postponed_annotations_have_the_factorys_names():
    text = """
    def make(rows):
        @T.prim_func
        def fill(A: T.Buffer((rows, n), "int32")):
            A[0, 0] = 1
        return fill
    n = 3
    """
    made = run(text, "from __future__ import annotations\n" + IMPORTS).make(2)
    assert [int(size) for size in made.params[0].shape] == [2, 3]


def test_a_global_never_stands_in_for_a_local_that_python_has_dropped():
    (fault,) = faults("""
    n = 99
    def outer(n):
        def inner():
            @T.prim_func
            def fill(A: T.Buffer((n,), "int32")):
                A[0] = 1
        return inner
    outer(4)()
    """, "from __future__ import annotations\n" + IMPORTS)  # fmt: skip
    assert fault.message == "`n` of `outer` has no value here"


def test_values_are_those_at_the_time_of_decoration():
    program = run("""
    made = []
    for size in (2, 3):
        @T.prim_func
        def fill(A: T.Buffer((size,), "int32")):
            A[0] = size
        made.append(fill)
    """)
    for size, made in zip((2, 3), program.made, strict=True):
        assert_reads_as(made, FILL.format(size, "int32", size))


def test_objects_of_the_program():
    program = run("""
    import dataclasses, enum
    import numpy as np
    class Mode(enum.IntEnum):
        ADD = 1
    @dataclasses.dataclass
    class Config:
        shape: list
        mode: Mode
        @property
        def dtype(self):
            return "int32"
        def build(self):
            table = np.arange(5) * 2
            @T.prim_func
            def fill(A: T.Buffer(self.shape, self.dtype)):
                if self.mode == Mode.ADD:
                    A[0] = table[3] + self.mode
                else:
                    A[0] = 0
            return fill
    """)
    assert_reads_as(program.Config([4], program.Mode.ADD).build(), FILL.format(4, "int32", 7))


MODULE = """
@I.ir_module
class Module:
    I.module_attrs({"tag": 1})

    @T.prim_func(s_tir=True, private=True)
    def double(A: T.Buffer((n,), "float32"), B: T.Buffer((n,), "float32")):
        for i in range(n):
            B[i] = A[i] * 2.0

    @R.function
    def main(x: R.Tensor((n,), "float32")):
        cls = Module
        y = R.call_tir(cls.double, (x,), R.Tensor((n,), "float32"))
        return R.add(y, x)
"""


def test_a_module_from_a_factory_runs():
    body = MODULE.replace("\n", "\n    ")
    module = run(f"def make(n):{body}return Module\n").make(3)
    assert_reads_as(module, MODULE, values={"n": 3})
    assert module.double is module["double"]
    assert tvms.build(module, "main")(x=np.ones(3, "float32")).tolist() == [3, 3, 3]
    tvms.assert_structural_equal(pickle.loads(pickle.dumps(module)), module)


def test_a_module_takes_a_function_that_is_already_made():
    program = run(FILL.format(4, "int32", 1) + "@I.ir_module\nclass Module:\n    main = fill\n")
    assert list(program.Module) == ["main"]
    tvms.assert_structural_equal(
        program.Module["main"], program.fill.with_attr("global_symbol", "main")
    )


def test_a_function_outside_the_module_cannot_be_called():
    (fault,) = faults(FILL.format(4, "int32", 1) + FILL.format(4, "int32", "fill(A)"))
    assert "its own module" in fault.message and line_of(fault) == "A[0] = fill(A)"


def test_macros_keep_their_own_files_names(monkeypatch):
    Path("shared_macros.py").write_text(
        IMPORTS + "step = 5\n@T.inline\ndef put(A, i=0):\n    A[i] = step\n"
    )
    monkeypatch.syspath_prepend(Path.cwd())
    program = run("""
    from shared_macros import put
    step = 1
    @T.prim_func
    def fill(A: T.Buffer((4,), "int32")):
        put(A)
    """)
    assert_reads_as(program.fill, FILL.format(4, "int32", 5))
    assert program.fill.body.span.source.name.endswith("shared_macros.py")


def test_jit_is_read_once_its_constants_are_known():
    fill = run("""
    from __future__ import annotations
    from tvmscript_lite.script import tirx as T
    @T.jit
    def fill(A: T.Buffer((n,), "int32"), *, n: T.constexpr):
        A[0] = n
    """, "").fill  # fmt: skip
    assert_reads_as(fill.specialize(n=4), FILL.format(4, "int32", 4))
    with pytest.raises(tvms.ScriptError, match="there is no parameter `m`"):
        fill.specialize(m=4)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("A[0] = missing", "unknown name `missing`"),
        ("A[0] = T.exq(1.0)", "exq"),
        ("A[0, 1] = 1", "dimension"),
        ("A[0] = object()", "a Python `object`"),
        ("import os", "import"),
    ],
)
def test_an_error_is_at_the_real_line(line, message):
    fault, *_ = faults(f"""
    note = "é☃"
    def make():
        @T.prim_func
        def f(A: T.Buffer((4,), "float32")):
            A[1] = 0
            {line}
    make()
    """)
    assert message in fault.message and "-D" not in fault.hint
    assert line_of(fault) == line


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("@T.prim_func(privat=True)\ndef f(): pass", "has no argument `privat`"),
        ("@T.prim_func\nclass C: pass", "expected a function"),
        ("@I.ir_module\ndef f(): pass", "expected a class"),
        ("T.prim_func(lambda: 0)", "cannot find the source"),
        ("@T.prim_fun\ndef f(): pass", "`T.prim_fun` is not a decorator"),
    ],
)
def test_a_misused_decorator(text, message):
    (fault,) = faults(text)
    assert message in fault.message and fault.span.line == 2


@pytest.mark.parametrize("text", [FILL.format(4, "int32", 1), "n = 3" + MODULE])
def test_code_without_source_says_so(text):
    with pytest.raises(tvms.ScriptError, match="Python has no source") as caught:
        exec(IMPORTS + text, {})
    assert "from_source" in caught.value.diagnostics[0].hint


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: b"\xef\xbb\xbf" + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("    ", "\t").rstrip().encode(),
        lambda text: f"# coding: latin-1\n# é\n\f\n{text}".encode("latin-1"),
    ],
    ids=["bom", "crlf", "tabs", "latin-1"],
)
def test_files_as_people_save_them(saved):
    path = Path("saved.py").absolute()
    path.write_bytes(saved(IMPORTS + "n = 3" + MODULE))
    assert_reads_as(runpy.run_path(str(path))["Module"], MODULE, values={"n": 3})


def test_an_edited_file_is_read_again():
    for value in (1, 22):
        assert_reads_as(run(FILL.format(4, "int32", value)).fill, FILL.format(4, "int32", value))


def test_only_a_program_that_asks_for_the_decorators_loads_them():
    code = (
        f"import sys, tvmscript_lite as tvms; tvms.parse({IMPORTS + FILL.format(4, 'int32', 1)!r})\n"
        "assert 'tvmscript_lite.script' not in sys.modules\n"
        "import tvmscript_lite.script; assert not {'numpy', 'rich'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_macro_keeps_the_values_that_it_was_decorated_with():
    program = run("""
        def make():
            for c in (2, 3):
                @T.inline
                def scale(A):
                    A[0] = A[0] * c + OFFSET
                yield scale
        OFFSET = 1
        first, second = make()
        OFFSET = 9
        @T.prim_func
        def f(A: T.Buffer((1,), "int32")):
            first(A)
            second(A)
        """)
    assert "A[0] = A[0] * 2 + 1\n    A[0] = A[0] * 3 + 1" in program.f.script()


def test_a_factory_whose_file_has_changed_does_not_give_another_kernel():
    factory = (
        "def make_{}():\n    @T.prim_func\n    def k():\n        T.evaluate({})\n    return k\n"
    )
    one, two = factory.format("one", 1), factory.format("two", 22)
    program = run(one + two)
    Path("program.py").write_text(IMPORTS + "\n" * 5 + one + two)
    with pytest.raises(tvms.ScriptError, match="cannot find the source"):
        program.make_two()
