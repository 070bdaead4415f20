import copy
import dataclasses
import pickle

import pytest
from scripts import EXAMPLES, example, read

import tvmscript_lite as tvms
from tvmscript_lite import ir
from tvmscript_lite.ir import ops
from tvmscript_lite.printer.tir import expressions, statements

NODE_CLASSES = [
    cls
    for cls in vars(ir).values()
    if isinstance(cls, type) and "marks" in vars(cls) and cls is not ir.Node
]


def test_nodes_are_immutable_and_slotted():
    one = ops.const(1)
    with pytest.raises(dataclasses.FrozenInstanceError):
        one.value = 2
    assert [cls for cls in NODE_CLASSES if cls.__dictoffset__] == []


def test_the_printer_knows_every_node():
    elsewhere = {
        ir.Seq,
        ir.Allocate,
        ir.Axis,
        ir.Match,
        ir.PrimFunc,
        ir.RelaxFunction,
        ir.IRModule,
        ir.OpaqueFunction,
    }
    assert {*expressions._HANDLERS, *statements._HANDLERS, *elsewhere} == set(NODE_CLASSES)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_scripts_survive_pickling(path):
    for node in tvms.load(path).values():
        again = pickle.loads(pickle.dumps(node))
        assert tvms.structural_equal(node, again, compare_names=True)
        assert again.script() == node.script()
        assert str(again.span) == str(node.span)


def test_a_long_sum_can_be_copied():
    node = read("B[0, 0] = " + " + ".join(["i"] * 3000))
    assert tvms.structural_equal(copy.deepcopy(node), node)


def test_rewriting_shares_what_did_not_change():
    func = example("matmul")
    assert ir.rewrite(func, lambda node: None) is func
    m = func.params[0].shape[0]
    changed = ir.substitute(func, {m: ops.const(4)})
    assert changed.params[1] is func.params[1]
    assert {load.buffer for load in ir.find(changed, ir.Load)} == set(changed.params)


def test_free_symbols_are_those_that_nothing_binds():
    assert [each.name for each in ir.free_symbols(example("matmul"))] == ["m", "k", "n"]


def test_a_module_is_a_mapping():
    module = example("module")
    assert list(module) == ["bucket", "main"]
    assert isinstance(module["main"], tvms.PrimFunc)
    assert "other" not in module


def test_types_are_interned():
    assert ir.dtype("float32x4") is ir.FLOAT32.with_lanes(4)
    assert ir.dtype("e4m3_float8") is ir.dtype("float8_e4m3fn")
    assert ir.dtype("int8xvscalex4").element is ir.dtype("int8")
    assert ir.dtype("uint8").wrap(300) == 44
