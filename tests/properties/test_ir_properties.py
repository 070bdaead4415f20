import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from random_ir import functions, scripts

import tvmscript_lite as tvms
from tvmscript_lite import ir

VERSIONS = [f"0.{minor}" for minor in range(12, 28)]


@pytest.mark.parametrize("version", VERSIONS)
@settings(max_examples=settings().max_examples // 5)
@given(data=st.data())
def test_ir_survives_print_and_parse(version, data):
    script = data.draw(scripts(version))
    text = script.script()
    compile(text, "<printed>", "exec")
    again = tvms.parse(text, dialect=version)
    tvms.assert_structural_equal(script, again)
    assert again.script() == text


@given(scripts())
def test_equal_ir_hashes_equally(script):
    def renamed(node):
        return node.replace(name="other") if isinstance(node, ir.Symbol | ir.Block) else None

    for twin in pickle.loads(pickle.dumps(script)), ir.rewrite(script, renamed):
        assert tvms.structural_equal(script, twin)
        assert tvms.structural_hash(script) == tvms.structural_hash(twin)


def changed(value):
    match value:
        case bool():
            return not value
        case float():
            return 1.0 if value != value else -value
        case int():
            return value + 1
        case str():
            return value + "x"
        case ir.DType():
            return ir.INT64 if value is ir.INT32 else ir.INT32
        case tuple() if value:
            return (*value[:-1], changed(value[-1]))
        case tuple() | None:
            return (0,)
    return ir.Opaque("name", "other")


@given(functions(), st.randoms())
def test_changing_any_compared_field_breaks_equality(function, rng):
    """One node of each class, and each of its fields."""
    nodes = [*ir.walk(function)]
    rng.shuffle(nodes)
    for node in {type(node): node for node in nodes}.values():
        for field in node.marks.data + node.marks.children:
            other = node.replace(**{field: changed(getattr(node, field))})
            whole = ir.rewrite(function, {node: other}.get)
            assert not tvms.structural_equal(function, whole, compare_names=True), (
                type(node),
                field,
            )
