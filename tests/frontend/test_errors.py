import pytest
from scripts import read

from tvmscript_lite import ScriptError

FAULTS = {
    "unknown_name": "for row in range(4):\n    A[rwo] = f",
    "unknown_host_value": "A[0] = SCALE",
    "misspelt_intrinsic": "A[0] = T.sqr(f)",
    "misspelt_dtype": 'X = T.alloc_buffer((4,), "flaot32")',
    "misspelt_keyword": 'X = T.alloc_buffer((4,), scop="local")',
    "too_many_indices": "A[i, j] = f",
    "too_few_indices": "A[0] = B[i] + 1",
    "integer_slash": "B[0, 0] = i / 2",
    "float_floor_division": "A[0] = f // 2",
    "out_of_range": "B[0, 0] = T.int8(300)",
    "division_by_zero": "B[0, 0] = i // 0",
    "lanes": "A[0:4] = f",
    "let_of_another_type": "x: T.let[T.int64] = i",
    "let_bound_twice": "x: T.let = i\nx = j",
    "grid_arity": "for x, y in T.grid(4, 4, 4):\n    A[x] = f",
    "remap_arity": 'for x in range(4):\n    with T.sblock():\n        v, w = T.axis.remap("SS", [x])',
    "axis_outside_block": "v = T.axis.spatial(4, i)",
    "missing_argument": "A[0] = T.pow(f)",
    "missing_colon": "for x in range(4)\n    A[x] = f",
    "not_a_loop": "for x in [1, 2]:\n    A[x] = f",
}


@pytest.mark.parametrize("name", FAULTS)
def test_message(name, golden_text):
    with pytest.raises(ScriptError) as raised:
        read(FAULTS[name])
    assert raised.value.diagnostics[0].span.line >= 6
    assert f"{raised.value}\n" == golden_text
