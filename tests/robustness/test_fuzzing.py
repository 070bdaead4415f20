"""Whatever the text, the only exception is `ScriptError`, and it says where."""

import random

import mutations
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tvmscript_lite as tvms

pytestmark = pytest.mark.filterwarnings("ignore::tvmscript_lite.ScriptWarning")

VERSIONS = [None, "0.27", "0.19", "0.8"]


def survives(text, version=None):
    findings = tvms.check_source(text, dialect=version)
    assert all(each.span and each.hint and str(each) for each in findings), text
    try:
        script = tvms.parse(text, dialect=version)
    except tvms.ScriptError as failure:
        assert all(each.span for each in failure.diagnostics), text
        return
    try:
        printed = script.script()
    except tvms.ScriptError as failure:
        assert failure.diagnostics[0].code == "inexpressible", text
    else:
        assert "def " in printed


@given(st.integers())
def test_damaged_examples(seed):
    rng = random.Random(seed)
    for example in rng.sample(mutations.EXAMPLES, 2):
        survives(mutations.mutated(rng, example))


@given(st.integers())
def test_calls_with_arguments_of_every_kind(seed):
    rng = random.Random(seed)
    for _ in range(5):
        survives(mutations.invented(rng), rng.choice(VERSIONS))


@pytest.mark.parametrize(
    "statement",
    [
        "T.evaluate(T.int32(0, b=1))",
        "T.func_attr({'k': T.evaluate(1)})",
        "T.cuda.f(T.reduce_axis(0, 4))",
    ],
)
def test_what_once_crashed_is_refused(statement):
    with pytest.raises(tvms.ScriptError):
        tvms.parse(f"@T.prim_func\ndef f(A: T.Buffer((8,))):\n    {statement}\n")
