"""`migrate --host` on the Python around scripts."""

import ast
import json
import re
from textwrap import dedent

import pytest

import tvmscript_lite as tvms
from tvmscript_lite.documents import source_for
from tvmscript_lite.frontend.scripts import ScriptFile
from tvmscript_lite.migrate import migrate_file


def port(text, to="0.27", version=None, name="k.py", **options):
    """The new text, and the notes. A second run must change nothing."""
    text = dedent(text).lstrip("\n")
    first = migrate_file(ScriptFile(source_for(text, name), version), to, host=True, **options)
    again = ScriptFile(source_for(first.text, name), version)
    assert migrate_file(again, to, host=True, **options).text == first.text
    if name.endswith(".py"):
        ast.parse(first.text.removeprefix("\ufeff"))
    return first.text, first.notes


def cases(table):
    """Paragraphs whose lines start with `-` for the old text, `+` for the new, or a space."""
    for paragraph in table.strip("\n").split("\n\n"):
        lines = paragraph.split("\n")
        yield tuple("".join(x[1:] + "\n" for x in lines if x[0] in f" {sign}") for sign in "-+")


FORWARDS = """
 import tvm
-tvm.device("llvm", 0), tvm.device("cuda -arch=sm_80"), tvm.device("cuda:1"), tvm.device(name)
+tvm.device("cpu", 0), tvm.device("cuda"), tvm.device("cuda:1"), tvm.device(name)
-tvm.target.Target("llvm -num-cores 2 -mcpu=x")
+tvm.target.Target({"kind": "llvm", "num-cores": 2, "mcpu": "x"})

 import tvm
 class Record:
     def __init__(self, s):
         self.struct_info = s
 def f(x: tvm.relax.Var, y: tvm.relax.Var):
-    x = Record(x.struct_info)
+    x = Record(x.ty)
     while y:
-        y = y.sinfo_args[0]
+        y = y.ty_args[0]
     a, b = tvm.cpu(), Record(1)
-    return x.struct_info, a.device_id, b.device_id
+    return x.struct_info, a.index, b.device_id

 import tvm
 class Mine(Exception): ...
 try:
     f()
 except NotImplementedError:
     pass
-except tvm.TVMError:
+except RuntimeError:
     pass
 except (ValueError, Mine, Exception):
     pass

-from tvm import te, tir  # why
+from tvm import te, tirx  # why
-x = tir.const(2)
+x = tirx.const(2)

-from tvm import tir
+from tvm import s_tir, tirx
-def f(g: tir.PrimFunc) -> "tir.Schedule":
+def f(g: tirx.PrimFunc) -> "s_tir.Schedule":
-    return tir.Schedule(tir.transform.LoopPartition()(tir.transform.Simplify()(g)))
+    return s_tir.Schedule(s_tir.transform.LoopPartition()(tirx.transform.StmtSimplify()(g)))

-from tvm import tir
+from tvm import s_tir
-tir.Schedule(m)
+s_tir.Schedule(m)

-from tvm import tir as t, dlight as dl, relax
+from tvm import tirx as t, relax
+from tvm.s_tir import dlight as dl
 t.Var, dl.gpu, relax

-from tvm.tir import (  # the nodes
+from tvm.tirx import (  # the nodes
     IntImm,  # a constant
-    Schedule,
     Var,
 )
+from tvm.s_tir import Schedule
 IntImm, Schedule, Var

 import tvm
-import tvm.tir.tensor_intrin.x86, os
+import tvm.s_tir.tensor_intrin.x86, os
-import tvm.meta_schedule as ms
+import tvm.s_tir.meta_schedule as ms
-tvm.nd.array(tvm.nd.empty([1]).numpy()), tvm.arith.Analyzer(), ms
+tvm.runtime.tensor(tvm.runtime.empty([1]).numpy()), tvm.sym.Analyzer(), ms

 import tvm
-import tvm._ffi
-@tvm._ffi.register_func("f")
-def f(x: tvm.runtime.ShapeTuple):
+import tvm_ffi
+@tvm_ffi.register_global_func("f")
+def f(x: tvm.runtime.ShapeTuple):
-    return tvm.ir.structural_equal(x, x)
+    return tvm_ffi.structural_equal(x, x)

 def f():
-    from tvm import TVMError  # noqa
-    raise TVMError("é" + "x")
+    # noqa
+    raise RuntimeError("é" + "x")

-if fast: from tvm import te, dlight; dlight.gpu
+if fast: from tvm import te; from tvm.s_tir import dlight; dlight.gpu

-from tvm import tir
+from tvm import s_tir as tvm_s_tir, tirx as tir
 tirx = s_tir = 0
-print("é", f"{tir.const(1)} {tir.Schedule}")
+print("é", f"{tir.const(1)} {tvm_s_tir.Schedule}")

-from tvm import tir
+from tvm import tirx
-tir.Var
+tirx.Var
 def f(tir): return tir.Schedule
 g = [tir.Block for tir in ()]

-from tvm.runtime import NDArray
+from tvm.runtime import Tensor as NDArray
 __all__ = ["NDArray"]

-from tvm.tir import *
+from tvm.tirx import *
+from tvm.s_tir import Schedule
 Schedule(Var)

 import tvm
 ROOT = tvm.te.schedule  # tvms: ignore
-ROOT, tvm.tir.Var
+ROOT, tvm.tirx.Var

-from tvm import relax, tir
+from tvm import relax, ir, tirx
-relax.DynTensorType(2, "int8"), tir.Call("int32", op, [tir.Var])
+relax.TensorType(ndim=2, dtype="int8"), ir.Call(ret_ty="int32", op=op, args=[tirx.Var])

-from tvm import relax, tir
+from tvm import relax, topi
-relax.Constant(x), tir.multiply(a, tir.generic.cast(b, "int8"))
+relax.const(x), topi.multiply(a, topi.cast(b, "int8"))

 import tvm
 def f(t: tvm.target.Target, other):
-    return t.arch[3:], t.max_num_threads, tvm.cpu().device_id, other.arch, other.device_id
+    return t.attrs.get("arch", "")[3:], t.attrs["max_num_threads"], tvm.cpu().index, other.arch, other.device_id
-tvm.te.var("n").dtype, tvm.te.placeholder([1]).dtype
+tvm.te.var("n").ty.dtype, tvm.te.placeholder([1]).dtype

 import tvm
 def uses(block: tvm.s_tir.SBlock, f: tvm.relax.Function):
-    return block.reads[0].buffer, [r.buffer for r in block.writes], f.params[0].name_hint
+    return block.reads[0].source, [r.source for r in block.writes], f.params[0].name
 def visit(x, y):
     if isinstance(x, tvm.tirx.BufferStore):
-        return x.buffer, isinstance(x.value, tvm.tirx.BufferLoad) and x.value.buffer
+        return x.buffer, isinstance(x.value, tvm.ir.TensorLoad) and x.value.source
     if not isinstance(x, tvm.relax.Var) or not isinstance(y, tvm.ir.GlobalVar):
         return None
-    return x.name_hint, y.name_hint
+    return x.name, y.name_hint

 import tvm
 def unsure(x: tvm.ir.BaseFunc, y):
     a, b = x.body
     isinstance(a, tvm.ir.TensorLoad) or a.buffer
     if isinstance(a, (tvm.ir.TensorLoad, Mine)):
         a.buffer
     if isinstance(b, tvm.ir.TensorLoad):
         b = y
         b.buffer

 import tvm
-tvm.ir.register_op_attr("mine", "FInferStructInfo", infer)
+tvm.ir.register_op_attr("mine", "FInferType", infer)

 from tvm import relax
 class Pass(relax.PyExprMutator):
     def run(self, a, b):
-        self.set_var_remap(a.vid, self.builder_.emit(b).struct_info)
+        self.set_var_remap(a, self.builder_.emit(b).ty)

 import tvm
 def shapes(f: tvm.ir.BaseFunc, mine):
-    return [f.buffer_map[p].shape for p in f.params], mine.buffer_map[p]
+    return [p.shape for p in f.params], mine.buffer_map[p]

 import pytest, tvm.testing
-(size, dtype) = tvm.testing.parameters((1, "int8"), (2, "bool"))  # why
+size_case = tvm.testing.parameter((1, "int8"), (2, "bool"))  # why
+size = pytest.fixture(lambda size_case: size_case[0])
+dtype = pytest.fixture(lambda size_case: size_case[1])

-from tvm import relax as rx
+from tvm.script import relax
-rx.DataTypeImm("int8")
+relax.dtype("int8")

 import tvm
-isinstance(x, tvm.tir.Buffer), isinstance(tvm.tir.BufferLoad(b, i), tvm.tir.BufferLoad)
+tvm.tirx.is_buffer_var(x), isinstance(tvm.tirx.BufferLoad(b, i), tvm.ir.TensorLoad)

 import tvm
-ns = tvm.tir
+ns = tvm.tirx
-ns.Schedule, ns.Var
+tvm.s_tir.Schedule, ns.Var

 import tvm
-from tvm import tirx
-tirx.Schedule, tirx.Block
+from tvm import s_tir
+s_tir.Schedule, s_tir.SBlock

 import tvm
-assert isinstance(x, tvm.ir.PrimExpr), tvm.relax.PrimValue(1)
+assert tvm.ir.is_prim_expr(x), tvm.relax.prim_value(1)

 from tvm import relax
 def f(bb: relax.BlockBuilder, op):
-    v = relax.Var("v", struct_info=relax.TensorStructInfo([1]))
+    v = relax.Var("v", ty=relax.TensorType([1]))
-    for each in bb.emit(relax.Call(op, [v], sinfo_args=[v.struct_info])).fields:
+    for each in bb.emit(relax.Call(op, [v], ty_args=[v.ty])).fields:
-        yield relax.call_tir(op, each, out_sinfo=each.struct_info)
+        yield relax.call_tir(op, each, out_ty=each.ty)

 import tvm
 class Tuner:
     def __init__(self, m):
-        self.sch = tvm.tir.Schedule(m)
+        self.sch = tvm.s_tir.Schedule(m)
     def run(self):
-        return tile(self.sch), self.sch.get_block("b")
+        return tile(self.sch), self.sch.get_sblock("b")
 def tile(s):
-    return s.get_block("a")
+    return s.get_sblock("a")

 import tvm
 class Chain:
     def get_block(self, n): ...
 Chain().get_block(1)
-tvm.tir.Schedule(m).get_block("a")
+tvm.s_tir.Schedule(m).get_sblock("a")

 import tvm
-tvm.build(m).get_source(), np.save, tvm.build(m).save("a.o")
+tvm.build(m).inspect_source(), np.save, tvm.build(m).write_to_file("a.o")

 import tvm
 "tir.noalias"
-f.with_attr("tir.noalias", True).attrs["tir.is_scheduled"], "tir.mine"
+f.with_attr("tirx.noalias", True).attrs["tirx.is_scheduled"], "tir.mine"
-tvm.transform.PassContext(config={"tir.disable_vectorize": True})
+tvm.transform.PassContext(config={"tirx.disable_vectorize": True})

 import importlib, tvm
-importlib.import_module("tvm.meta_schedule")
+importlib.import_module("tvm.s_tir.meta_schedule")
-cpu = "llvm -mcpu=x -num-cores=4"
+cpu = {"kind": "llvm", "mcpu": "x", "num-cores": 4}
-tvm.build(m, target=cpu), tvm.target.Target("cuda -arch=sm_80", "llvm")
+tvm.build(m, target=cpu), tvm.target.Target({"kind": "cuda", "arch": "sm_80"}, "llvm")

-from tvm.script.ir_builder import tir as T
+from tvm.script.ir_builder import tirx as T
-with T.block("b"):
+with T.sblock("b"):
-    T.alloc_buffer([1])
+    T.sblock_alloc_buffer([1])

 try:
     from tvm import tirx as tir
 except ImportError:
     from tvm import tir
 import tvm
 array = tvm.nd.array if hasattr(tvm, "nd") else tvm.runtime.tensor
 tvm.nd.array  # tvms: ignore[stale]

 try:
-    from tvm import tir
+    from tvm import tirx as tir
 except ImportError:
     tir = None
 tir.Var
"""

BACKWARDS = """
 import tvm
 lib = tvm.build(m)
-lib.imports[0].inspect_source(), lib.kind, lib.write_to_file("a.o"), tvm.cpu().index, [1].index
+lib.imported_modules[0].get_source(), lib.type_key, lib.save("a.o"), tvm.cpu().device_id, [1].index

 import tvm
 def f(block: tvm.tir.Block):
-    return block.reads[0].source, block.match_buffers[0].source, tvm.te.var("n").name
+    return block.reads[0].buffer, block.match_buffers[0].source, tvm.te.var("n").name

-from tvm import s_tir, tirx
+from tvm import tir
-s_tir.Schedule(tirx.const(1)).get_sblock("a")
+tir.Schedule(tir.const(1)).get_block("a")

 import tvm
-from tvm.s_tir import dlight
+from tvm import dlight
-tvm.runtime.tensor(x), tvm.sym.Analyzer, dlight, {"tirx.noalias": 1}
+tvm.runtime.ndarray.array(x), tvm.arith.Analyzer, dlight, {"tir.noalias": 1}

 from tvm import relax
-relax.call_tir(f, x, out_ty=relax.ShapeType([1])), relax.Var("v", relax.TensorType([1])).ty
+relax.call_tir(f, x, out_sinfo=relax.ShapeStructInfo([1])), relax.Var("v", relax.TensorStructInfo([1])).struct_info
"""


@pytest.mark.parametrize(("old", "new"), [*cases(FORWARDS)])
def test_forwards(old, new):
    assert port(old) == (new, [])


@pytest.mark.parametrize(("old", "new"), [*cases(BACKWARDS)])
def test_backwards(old, new):
    assert port(old, "0.19", "0.27") == (new, [])


@pytest.mark.parametrize(
    ("code", "place", "advice"),
    [
        ("from tvm import relay", "relay", "Relax"),
        ("tvm.te.create_schedule(op)", "tvm.te.create_schedule", "create_prim_func"),
        ("tvm.autotvm.task.create()", "tvm.autotvm", "MetaSchedule"),
        ("def f(s): s.get_block('a')", "get_block", "if this is one of TVM's"),
        ("tvm.tir.SizeVar('n', 'int64')", "tvm.tir.SizeVar", "--drop-size-hints"),
        ("tvm.tir.Call(('int32'), op, [])", "tvm.tir.Call", "parameters differ"),
        ("isinstance(x, tvm.relax.Constant)", "tvm.relax.Constant", "GenericConst"),
        ("def f(x: tvm.ir.Expr): x.dtype", "dtype", ".ty.dtype"),
        ("tvm.relax.Constant(data, ty)", "tvm.relax.Constant", "parameters differ"),
        ("tvm.te.placeholder([1]).shape[0].dtype", "dtype", ".ty.dtype"),
        ("isinstance(x, (int, tvm.ir.PrimExpr))", "tvm.ir.PrimExpr", "is_prim_expr"),
        ("tvm.script.tirx.int32(is_size_var=True)", "is_size_var=True", "remove it"),
        ("isinstance(x, int | tvm.tirx.Buffer)", "tvm.tirx.Buffer", "is_buffer_var"),
        ("def f(block): block.reads[0].buffer", "buffer", "write `source`"),
        ("tvm.te.var('n').type_annotation", "type_annotation", "`.ty`"),
        ("def callback(source, target): target.libs", "libs", 'attrs.get("libs", [])'),
        ("tvm.relax.Var('v').vid", "vid", "identity"),
        ("isinstance(x, (int, tvm.relax.PrimValue))", "tvm.relax.PrimValue", "is_prim_expr"),
        ("tvm.relax.call_tir(f, x, y, tir_vars=n)", "tir_vars", "among the arguments"),
        ("tvm.target.Target('cuda').model", "model", "attrs"),
        ("print('llvm -mcpu=x')", "'llvm -mcpu=x'", '"mcpu": "x"'),
        (
            "def f(target): tvm.device(target.kind.name, 0)",
            "target.kind.name",
            "device_from_target",
        ),
        ("kind = 'llvm'; tvm.device(kind)", "kind", "device_from_target"),
        ("def f(t='llvm -num-cores 2'): ...", "'llvm -num-cores 2'", '"num-cores": 2}'),
        ("T = 'llvm -mcpu=x'; tvm.target.Target(T)", "'llvm -mcpu=x'", "dict"),
        ("t = 'llvm -mcpu=x'; t += ' -g'; tvm.target.Target(t)", "'llvm -mcpu=x'", "dict"),
        ("t = 'llvm -mcpu=x'; f = lambda: tvm.target.Target(t)", "'llvm -mcpu=x'", "dict"),
        ("class C: t = 'llvm -mcpu=x'; tvm.target.Target(t)", "'llvm -mcpu=x'", "dict"),
        ("hasattr(x, 'struct_info')", "struct_info", '"ty"'),
        ("tvm.relax.Var('v').checked_type", "checked_type", "`.ty`"),
        ("tvm.runtime.tensor(x).to_dlpack()", "to_dlpack", "from_dlpack"),
        ("tvm.relax.const(x, tvm.relax.TensorType([1]))", "tvm.relax.const", "dtype"),
        ("KEY = 'tir.noalias'", "tir.noalias", "tirx.noalias"),
        ("tvm.relax.analysis.well_formed(m)", "tvm.relax.analysis.well_formed", "--tvm"),
    ],
)
def test_what_is_not_certain_is_listed_at_its_line(code, place, advice):
    text = f"import tvm\n{code}\n"
    new, [note] = port(text)
    assert (new, note.span.line, note.span.text) == (text, 2, place)
    assert advice in note.hint


def test_a_name_that_changed_its_meaning_goes_by_the_other_names_of_the_file():
    text = "import tvm\nassert tvm.relax.analysis.well_formed(tvm.nd.array(x))\n"
    assert "check_well_formed(tvm.runtime.tensor(x))" in port(text)[0]


def test_a_name_without_a_successor_is_still_found_after_its_module_is_renamed():
    new, [note] = port("from tvm import tir\ntir.Allocate, tir.Var\n")
    assert new == "from tvm import tirx\ntirx.Allocate, tirx.Var\n"
    assert [each.span.text for each in tvms.check_source(new, dialect="0.27")] == [note.span.text]


def test_host_names_within_a_script_are_ported_with_it():
    new, notes = port("""
        from tvm import tir
        from tvm.script import tir as T

        @T.prim_func
        def f(A: T.Buffer((4,), "int32")):
            with T.block("b"):
                A[0] = tir.floordiv(A[1], 2)
        """)
    assert "from tvm import tirx\n" in new and "tirx.floordiv" in new and not notes


def test_cells_and_blocks_share_their_imports():
    cells = [
        "!pip install apache-tvm\nfrom tvm import tir",
        "s = tir.Schedule(m)",
        "s.get_block('a')",
    ]
    notebook = json.dumps({"cells": [{"cell_type": "code", "source": each} for each in cells]})
    new = [each["source"] for each in json.loads(port(notebook, name="k.ipynb")[0])["cells"]]
    assert new[0].endswith("import s_tir") and new[1:] == [
        "s = s_tir.Schedule(m)",
        "s.get_sblock('a')",
    ]
    page = "Call tvm.nd.array:\n\n```python\ntvm.nd.array(x)\n```\n"
    assert port(page, name="k.md")[0] == page.replace("tvm.nd.array(", "tvm.runtime.tensor(")


def test_line_ends_and_a_byte_order_mark_stay():
    text = "\ufefffrom tvm import te, dlight\r\ndlight.gpu\r\n"
    new = tvms.migrate_source(text, to="0.27", host=True)
    assert new == "\ufefffrom tvm import te\r\nfrom tvm.s_tir import dlight\r\ndlight.gpu\r\n"


def test_a_statement_that_is_not_python_is_named_and_the_rest_is_ported():
    file = ScriptFile(source_for("import tvm\nprint tvm.nd\ntvm.nd.array(x)\n", "k.py"))
    result = migrate_file(file, "0.27", host=True)
    assert result.text.endswith("\ntvm.runtime.tensor(x)\n")
    assert [(note.span.line, "not valid Python" in note.message) for note in result.notes] == [
        (2, True)
    ]


def test_the_commands_list_what_host_would_port(tvms_cli, tmp_path):
    text = "from tvm import relay, tir\ntir.Var, tir.Add\n"
    (path := tmp_path / "k.py").write_text(text)
    status, _, err = tvms_cli("migrate", "--to", "0.27")
    assert (status, path.read_text()) == (0, text)
    assert "4 stale names listed, of which `--host` would port 3" in err
    assert tvms_cli("check")[0] == 0
    assert tvms_cli("check", "--tvm", "0.27")[1].count("[stale]") == 4
    assert "3 names ported, 1 stale name left" in tvms_cli("migrate", "--to", "0.27", "--host")[2]
    assert tvms_cli("check", "--tvm", "0.27")[1].count("[stale]") == 1


def test_the_summary_names_the_option_for_size_hints(tvms_cli, tmp_path):
    body = "n = T.int32(is_size_var=True)\n    A = T.match_buffer(a, (n,))\n    A[0] = 0"
    (tmp_path / "k.py").write_text(f"@T.prim_func\ndef f(a: T.handle):\n    {body}\n")
    assert "`--drop-size-hints` would migrate 1 " in tvms_cli("migrate", "--to", "0.27")[2]


KERNEL = """def f(A: T.Buffer((4,), "int32")):
    with T.block("b"):  # why
        x = A[1]
        A[0] = x
"""
PORTED_KERNEL = KERNEL.replace("T.block", "T.sblock").replace("x =", "x: T.let =")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("T.prim_func(f)", "T.prim_func(f, s_tir=True)"),
        ("T.prim_func(private=True)(f)", "T.prim_func(private=True, s_tir=True)(f)"),
    ],
)
def test_a_decorator_that_is_called(old, new):
    text = "from tvm.script import {} as T\n{}g = {}\n".format
    assert port(text("tir", KERNEL, old)) == (text("tirx", PORTED_KERNEL, new), [])


def test_a_script_in_a_string():
    text = 'import tvm\ncode = """\n@T.prim_func{}\n{}"""\ntvm.script.from_source(code)\n'.format
    assert port(text("", KERNEL)) == (text("(s_tir=True)", PORTED_KERNEL), [])
    computed = text("", KERNEL).replace('= """', '= f"""').replace("4", "{n}")
    new, [note] = port(computed)
    assert (new, note.span.line) == (computed, 2)
    for use in "code % 4", "code.format(4)", "head + code":
        template = text("", KERNEL).replace("(code)", f"({use})")
        new, [note] = port(template)
        assert (new, note.span.line) == (template, 2)
        assert [each.span.line for each in tvms.check_source(new, dialect="0.27")] == [2]
    assert tvms.check_source(text("(s_tir=True)", PORTED_KERNEL), dialect="0.27") == []


def test_a_function_that_the_builder_makes_is_marked():
    text = "from tvm.script.ir_builder import {} as T\nwith T.prim_func({}):\n    pass\n".format
    assert port(text("tir", "")) == (text("tirx", "s_tir=True"), [])


def test_the_builders_t_cannot_decorate_so_the_parsers_is_imported():
    new, notes = port(f"from tvm.script.ir_builder import tir as T\n@T.prim_func\n{KERNEL}")
    assert new.startswith("from tvm.script import tirx as T\n") and not notes
    new, [note] = port(
        f"from tvm.script.ir_builder import tir as T\n@T.prim_func\n{KERNEL}T.prim_func()\n"
    )
    assert "ir_builder" in new and "no decorator" in note.hint


def test_a_member_that_another_base_may_define_is_not_edited():
    text = "import tvm\nclass S(tvm.s_tir.Schedule, Mine):\n    def f(self): self.get_block()\n"
    new, [note] = port(text)
    assert (new, note.span.text) == (text, "get_block")


def test_a_field_that_relax_read_at_run_time_is_listed():
    _, notes = port("""
        from tvm.script import relax as R
        @R.function
        def main(x: R.Tensor):
            return x.ndim
        """)
    assert [note.span.text for note in notes if "R.shape_of" in (note.hint or "")] == ["ndim"]


def test_the_number_in_a_wrapped_scalar_is_listed():
    _, [note] = port("from tvm import relax\nx = relax.PrimValue(1)\nx.value.value\n")
    assert note.span.line == 3


def test_a_member_that_is_gone_is_listed_although_its_class_is_renamed():
    new, [note] = port("import tvm\ndef f(x: tvm.runtime.ObjectPath):\n    return x.map_value(1)\n")
    assert "AccessPath" in new and (note.span.line, note.span.text) == (4, "map_value")


def test_a_callee_stays_if_its_successor_would_hide_a_keyword_that_is_gone():
    text = "import tvm\ntvm.relax.PrimStructInfo(value=n)\n"
    new, notes = port(text)
    assert new == text and "no `value=`" in notes[0].hint


def test_the_scripts_show_which_meaning_a_name_has():
    text = f"import tvm\nfrom tvm.script import tirx as T\n@T.prim_func\n{KERNEL}"
    text = text.replace("T.block", "T.sblock") + "tvm.relax.analysis.well_formed(m)\n"
    assert "check_well_formed(m)" in port(text)[0]


@pytest.mark.parametrize("kernel", ["fill", "g if c else fill", 'Schedule(fill).mod["main"]'])
def test_a_kernel_with_scalars_after_its_outputs_is_listed_where_nn_calls_it(kernel):
    text = """
        from tvm.s_tir import Schedule
        from tvm.relax.frontend import nn
        from tvm.script import tirx as T
        def make():
            @T.prim_func(s_tir=True)
            def fill({}):
                B[0] = n
            return KERNEL
        nn.op.tensor_ir_op(make(), "fill", [n], out)
        """.replace("KERNEL", kernel).format
    for scalar in "T.int64", "T.int64()":
        _, [note] = port(text(f'B: T.Buffer((1,), "int64"), n: {scalar}'))
        assert note.span.line == 9 and "before its outputs" in note.hint
    assert port(text('n: T.int64, B: T.Buffer((1,), "int64")'))[1] == []


def test_names_that_come_through_a_module_of_the_users(tvms_cli, tmp_path):
    (package := tmp_path / "pkg").mkdir()
    (package / "__init__.py").write_text("")
    (package / "compat.py").write_text(
        "from tvm import tir\nfrom tvm.script import tir as T\ntir.Var\n"
    )
    (package / "k.py").write_text(
        f"from pkg.compat import T, tir\n@T.prim_func\n{KERNEL}tir.SizeVar('n')\n"
    )
    assert tvms_cli("migrate", "--to", "0.27", "--host", "--drop-size-hints")[0] == 0
    assert (package / "compat.py").read_text().startswith("from tvm import tirx as tir\n")
    assert (package / "k.py").read_text().endswith(f"(s_tir=True)\n{PORTED_KERNEL}tir.Var('n')\n")


def test_a_module_that_tvm_no_longer_loads_is_imported():
    new, _ = port("import tvm\ntvm.testing.main(tvm.nd.array)\n")
    assert new.startswith("import tvm\nimport tvm.testing\n")


@pytest.mark.filterwarnings("error")
def test_text_that_python_warns_of_is_edited_in_the_right_place():
    text = 'import tvm\nx = "é\\d", 1if a else 2or tvm.tir.Var, 3in tvm.tir.Schedule\n'
    expected = text.replace("tir.Var", "tirx.Var").replace(".tir.Sch", ".s_tir.Sch")
    assert tvms.migrate_source(text, to="0.27", host=True) == expected


@pytest.mark.parametrize(
    "rest",
    [
        "    except NotImplementedError: ...\nfinally: ...",
        "    except (KeyError, mine.Error): ...\nfinally: ...",
        "except RuntimeError: ...",
    ],
)
def test_a_handler_stays_if_its_successor_would_take_over_a_later_one(rest):
    text = f"from tvm import TVMError\ntry:\n    try: f()\n    except TVMError: ...\n{rest}\n"
    new, notes = port(text)
    assert new == text and [note.span.line for note in notes] == [1, 4]


@pytest.mark.parametrize(
    "body",
    [
        "for dev in mine: dev.device_id",
        "dev = mine; dev.device_id",
        "if mine: dev = mine\n    dev.device_id",
        "while mine: dev.device_id; dev = mine",
        "with mine as dev: dev.device_id",
        "(dev if mine else mine).device_id",
        "def g(): return dev.device_id\n    dev = mine",
    ],
)
def test_a_variable_that_may_be_rebound_is_listed_and_not_edited(body):
    text = f"import tvm\ndef f(mine):\n    dev = tvm.cpu()\n    dev.{{}}\n    {body}\n".format
    new, [note] = port(text("device_id"))
    assert new == text("index") and note.span.line > 4


def test_a_member_that_the_file_defines_too_is_listed_where_its_owner_is_unknown():
    new, notes = port("""
        import tvm
        class Chain:
            def get_block(self): return self.get_block()
        class Tuner:
            def __init__(self): self.sch = tvm.tir.Schedule(m)
            def run(self): return self.sch.get_block("a")
        class Mine(tvm.tir.Schedule):
            def run(self): return self.get_block("b")
        def untyped(sch): return sch.get_block("c")
        """)
    assert new.count("get_sblock") == 2 and [note.span.line for note in notes] == [9]


def test_a_file_that_imports_nothing_is_listed_if_it_evidently_uses_tvm():
    assert len(port("def f(sch, x): return sch.get_block('a'), x.struct_info\n")[1]) == 2
    assert port("import os\ndef f(chain): return chain.get_block(1)\n")[1] == []


def test_a_timed_statement_of_a_notebook_is_ported():
    cell = {"cell_type": "code", "source": "import tvm\n%timeit -n 3 tvm.nd.array(x)"}
    new, notes = port(json.dumps({"cells": [cell]}), name="k.ipynb")
    assert "%timeit -n 3 tvm.runtime.tensor(x)" in new and not notes


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@pytest.mark.parametrize("use", ["from cfg import cpu", "import cfg as c\nc.cpu.split()"])
def test_a_target_that_another_file_takes_stays_a_string(tvms_cli, tmp_path, use):
    text = 'import tvm\ncpu = "llvm -mcpu=x"\ntvm.target.Target(cpu)\n'
    write(tmp_path, {"cfg.py": text, "main.py": use})
    assert "cfg.py:2:" in tvms_cli("migrate", "--to", "0.27", "--host")[2]
    assert (tmp_path / "cfg.py").read_text() == text


@pytest.mark.parametrize("root", ["", "src/"])
def test_a_project_with_a_module_that_passes_tvm_on(tvms_cli, tmp_path, root):
    files = {
        f"{root}pkg/__init__.py": "from .compat import *\n",
        f"{root}pkg/compat.py": (
            "from tvm import nd, tir\nfrom tvm.tir import Schedule\n"
            "from tvm.script import tir as T\ntir.Var, tir.Add\n"
        ),
        f"{root}pkg/a.py": "from . import compat\ncompat.tir.Var\ncompat.tir.Block\n",
        "tests/unit/b.py": "from pkg import Schedule as S\nS(m).get_block('a')\n",
        "tests/c.py": f"from pkg.compat import T, nd\n@T.prim_func\n{KERNEL}nd.array(x)\n",
    }
    write(tmp_path, files)
    forecast = tvms_cli("migrate", "--to", "0.27", "--check")[2]
    status, _, err = tvms_cli("migrate", "--to", "0.27", "--host")
    new = {name: (tmp_path / name).read_text() for name in files}
    assert status == 0 and "tirx as tir" in new[f"{root}pkg/compat.py"]
    assert "get_sblock" in new["tests/unit/b.py"] and PORTED_KERNEL in new["tests/c.py"]
    assert "nd.tensor(x)" in new["tests/c.py"]
    assert re.search(r"would port (\d+)", forecast)[1] == re.search(r"(\d+) names ported", err)[1]
    for report in err, tvms_cli("check", "--tvm", "0.27")[1]:
        assert re.findall(r"\w+\.py:\d+", report) == ["a.py:3"]
    assert tvms_cli("migrate", "--to", "0.27", "--host", "--check")[0] == 0


def test_check_reports_what_a_port_has_left():
    text = "from tvm import relax\nrelax.PrimValue(1).value.value\n!echo tvm.nd\n"
    result = migrate_file(ScriptFile(source_for(text, "k.py")), "0.27", host=True)
    found = tvms.check_source(result.text, dialect="0.27")
    assert [each.span.line for each in found] == [each.span.line for each in result.notes] == [2, 3]
