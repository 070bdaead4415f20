"""Old lets, pointers and views migrate to text that TVM reads as it reads our print."""

from textwrap import indent

import pytest

import tvmscript_lite as tvms

MATCH = "A = T.match_buffer(a, (8,), 'int32')\n"
BODIES = [
    MATCH + "A[0] = T.let(y, A[1] + 1, T.let(z, y * y, z + y))\nA[1] = T.let(y, 2, y)",
    MATCH + "p: T.handle('int32') = T.address_of(A[4])\nT.evaluate(p)",
    "T.func_attr({'inputs': [a]})\n" + MATCH + "A[0] = 1",
    "p = T.allocate([8], 'int32')\nV = T.Buffer((4,), 'int32', data=p)\n" + MATCH + "A[0] = V[0]",
    MATCH + "T.evaluate(T.Call('int32', 'tir.prefetch', [T.address_of(A[0]), 0, 3, 1]))",
]


def script(body):
    header = "from tvm.script import tir as T\n@T.prim_func\ndef f(a: T.handle):\n"
    return header + indent(body, "    ") + "\n"


@pytest.mark.parametrize("body", BODIES)
def test_tvm_reads_the_migrated_text_as_our_print(body):
    tvm = pytest.importorskip("tvm")
    migrated = tvms.migrate_source(script(body), to="0.27", dialect="0.12")
    printed = tvms.parse(script(body), dialect="0.12").script("0.27")
    theirs = tvm.script.from_source(migrated.partition("\n")[2])
    # TVM compares the attributes before the parameters, so a parameter in them counts as free.
    tvm.ir.assert_structural_equal(theirs, tvm.script.from_source(printed), map_free_vars=True)


def test_an_undeclared_let_variable_lasts_for_its_body():
    np = pytest.importorskip("numpy")
    values = np.arange(8, dtype="int32")
    tvms.interpret(tvms.parse(script(BODIES[0]), dialect="0.10"))(values)
    assert [*values[:2]] == [(1 + 1) ** 2 + (1 + 1), 2]
    with pytest.raises(tvms.ScriptError, match="`y`"):
        tvms.parse(script(MATCH + "A[0] = T.let(y, 1, y) + y"), dialect="0.10")


def test_a_view_that_a_block_s_regions_use_is_printed_once():
    view = "V = T.Buffer((4,), 'int32', data=A.data)\n  T.reads(V[0])\n  A[7] = V[0]"
    function = tvms.parse(script(f"{MATCH}for i in range(2):\n with T.block('b'):\n  {view}"))
    assert function.script().count("data=A.data") == 1
    assert tvms.structural_equal(function, tvms.parse(function.script()))


def test_a_pointer_keeps_its_type():
    let = "p: T.handle('int32') = A.access_ptr('r')"
    new = tvms.migrate_source(script(MATCH + let), to="0.27", dialect="0.19")
    assert "= A.access_ptr('r', ptr_type=A.dtype)" in new
    assert "ptr_type" not in tvms.migrate_source(new, to="0.19")
    other = script(MATCH + let.replace("int32", "int8"))
    assert "T.reinterpret(" in tvms.migrate_source(other, to="0.27", dialect="0.19")


def test_a_let_expression_of_a_pointer_is_refused():
    text = script(MATCH + "T.evaluate(T.let(p, A.data, T.isnullptr(p)))")
    with pytest.raises(tvms.ScriptError, match="binds a pointer"):
        tvms.migrate_source(text, to="0.27", dialect="0.10")
