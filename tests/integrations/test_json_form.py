import json

import pytest
from scripts import EXAMPLES, ROOT, example, read

import tvmscript_lite as tvms


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


def assert_survives(node):
    again = tvms.from_json(strict_json(tvms.to_json(node)))
    tvms.assert_structural_equal(node, again, compare_names=True)
    assert again.script() == node.script()


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_examples_survive(path):
    assert_survives(example(path.stem))


@pytest.mark.parametrize(
    "body",
    [
        'A[0] = T.float32("nan")\nA[1] = T.float32("-inf")\nA[2] = T.float32(-0.0)',
        'T.func_attr({"a": [1, 1.0, True, "ref"], "b": {"ref": 0}})\nT.evaluate(0)',
        'q: T.let[T.handle("float16", "shared")] = T.call_extern("handle", "f")\nT.evaluate(q)',
        "B[0, 0] = " + " + ".join(["i"] * 3000),
    ],
    ids=["floats", "attributes", "pointers", "long-sum"],
)
def test_what_json_lacks_survives(body):
    assert_survives(read(body))


def test_the_format(golden_text):
    func = read("A[i] = A[i] + 1.0", 'A: T.Buffer((4,), "float32"), i: T.int32')
    assert tvms.to_json(func) == golden_text


def test_fields_with_defaults_and_the_point_of_a_float_may_be_left_out():
    nodes = [
        {"node": "Var", "name": "x", "dtype": "float32"},
        {"node": "FloatImm", "value": 2, "dtype": "float32"},
        {"node": "Binary", "op": "Mul", "a": {"ref": 0}, "b": {"ref": 1}, "dtype": "float32"},
    ]
    product = tvms.from_json(json.dumps({"format_version": 1, "nodes": nodes}))
    assert repr(product) == "<Binary x * T.float32(2.0)>"


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ("{", "cannot read the document"),
        ("[]", "cannot read the document"),
        ({"format_version": 2, "nodes": []}, "version 2, not 1"),
        ({"format_version": 1}, "it has no 'nodes'"),
        ([], "it has no nodes"),
        ([{"node": "Loop"}], "node 0 as IR: there is no node `Loop`"),
        ([{"node": "Jump"}], "'kind'"),
        ([{"node": "Jump", "kind": "goto"}], "`Jump.kind` cannot hold this str"),
        ([{"node": "Jump", "kind": "break", "to": 1}], "no field `to`"),
        ([{"node": "Return", "value": {"ref": 0}}], "no earlier node"),
        ([{"node": "Var", "name": "x", "dtype": "flaot32"}], "unknown dtype"),
    ],
)
def test_a_faulty_document_is_a_script_error(document, message):
    if isinstance(document, list):
        document = {"format_version": 1, "nodes": document}
    with pytest.raises(tvms.ScriptError, match=message):
        tvms.from_json(document)


def test_the_command_prints_one_document_for_each_script(tvms_cli, tmp_path):
    names = ["matmul", "conv2d"]
    text = "".join((ROOT / "examples" / f"{name}.py").read_text() for name in names)
    (tmp_path / "two.py").write_text(text)
    status, out, _ = tvms_cli("print", "two.py", "--json")
    assert status == 0
    for name, document in zip(names, strict_json(out), strict=True):
        assert document["file"] == "two.py"
        tvms.assert_structural_equal(tvms.from_json(document), example(name))
