"""`diff` on scripts whose host leaves something open."""

import json
from pathlib import Path

import pytest

FACTORY = """\
from tvm.script import tirx as T

TILE = 8


def scaled(x):
    return x * 2


def make(m, n, dtype, negate=False, offset=0):
    width = n * TILE
    unused = 1
    if m > 4:
        lanes = 2
    else:
        lanes = 1

    @T.prim_func(s_tir=True)
    def f(A: T.Buffer((m, width), dtype), B: T.Buffer((m, width), dtype)):
        for i, j in T.grid(m, width):
            with T.sblock("b"):
                vi, vj = T.axis.remap("SS", [i, j])
                if negate:
                    B[vi, vj] = -A[vi, vj]
                else:
                    B[vi, vj] += scaled(A[vi, vj // lanes + offset])

    return f
"""
# Nothing says what `fetch` returns, so this one has no IR.
UNREADABLE = FACTORY.replace("scaled(A", "fetch(scaled, A").replace(
    "TILE =", "from lib import fetch\nTILE ="
)
BOTH = pytest.mark.parametrize("text", [FACTORY, UNREADABLE], ids=["IR", "syntax"])


@pytest.fixture
def diff(tvms_cli):
    def run(old, edits, *options):
        new = old
        for before, after in edits.items():
            assert before in new
            new = new.replace(before, after)
        Path("old.py").write_text(old)
        Path("new.py").write_text(new)
        status, out, err = tvms_cli("diff", "--json", "old.py", "new.py", *options)
        return status, [each["message"] for each in json.loads(out)], err

    return run


@BOTH
@pytest.mark.parametrize(
    "edits",
    [
        {"T.grid(m, width):": "T.grid(  # all\n m,\n width,\n):", '"SS"': "'SS'", "vj": "column"},
        {"B[vi, vj] += ": "B[vi, vj] = B[vi, vj] + ", '"b"': '"other"', "unused = 1": "unused = 2"},
        {
            "        for i, j in T.grid(m, width):": "        for i in T.serial(0, m):\n          for j in range(width):"
        },
        {
            'vi, vj = T.axis.remap("SS", [i, j])': "vi = T.axis.S(m, i); vj = T.axis.spatial(width, j)"
        },
        {"tirx as": "tir as", "(s_tir=True)": "", "sblock": "block"},
        {"dtype": "element", "width": "columns", "scaled": "doubled", "TILE = 8": "TILE = 2 * 4"},
    ],
)
def test_what_makes_no_difference(diff, text, edits):
    assert diff(text, edits)[:2] == (0, [])


@BOTH
@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ({"= -A[vi, vj]": "= -A[vi, 0]"}, "`vj` became `0`"),
        ({"= -A[vi, vj]": "= -A[vi, vj] + 1"}, "+ "),
        ({"+ offset": "+ n"}, "`offset` became `n`"),
        ({"TILE = 8": "TILE = 16"}, "host value `TILE`: `8` became `16`"),
        ({"x * 2": "x * 3"}, "helper `scaled`: `2` became `3`"),
        ({"m > 4": "m > 5"}, "host value `lanes`: `4` became `5`"),
        ({"offset=0": "offset=1"}, "default of `offset`: `0` became `1`"),
        ({"    unused = 1": "    n += 1", "n * TILE": "TILE", "+ offset": "+ n"}, None),
        ({"B: T.Buffer((m, width), dtype)": 'B: T.Buffer((m, width), "float32")'}, None),
        ({"if negate": "if not negate"}, None),
        ({"+ offset": ""}, None),
        (
            {"for i, j in": "for i, r, j in", "grid(m, width)": "grid(m, m, width)"},
            "enclosing loop `r`",
        ),
    ],
)
def test_what_makes_one(diff, text, edits, expected):
    status, found, _ = diff(text, edits)
    assert status == 1
    assert expected is None or (len(found) == 1 and expected in found[0])


def test_a_difference_names_the_side_of_the_condition_that_shows_it(diff):
    assert diff(FACTORY, {"= -A[vi, vj]": "= -A[vi, 0]"})[1][0].endswith("(with negate = True)")
    assert diff(FACTORY, {"= -A[vi, vj]": "= -A[vi, 0]"}, "-D", "negate=False")[0] == 0


def test_symbols_see_through_what_syntax_cannot(diff):
    edits = {"T.grid(m, width)": "T.grid(m, n * TILE)"}
    assert diff(FACTORY, edits, "--strict") == (
        0,
        [],
        "no structural difference; 1 function compared whole\n",
    )
    assert diff(UNREADABLE, edits)[0] == 1


def test_a_comparison_of_syntax_says_so_and_fails_strictly(diff):
    status, _, err = diff(UNREADABLE, {})
    assert status == 0 and "`make.f` is compared only by its syntax" in err
    assert err.endswith("0 functions compared whole, 1 in part, 0 not at all\n")
    assert diff(UNREADABLE, {}, "--strict")[0] == 1


def test_a_list_that_is_changed_through_an_alias(diff):
    text = FACTORY.replace(
        "width = n * TILE", "sizes = [n]\n    alias = sizes\n    alias[0] = 3\n    width = sizes[0]"
    )
    assert diff(text, {"alias[0] = 3": "alias[0] = 4"})[0] == 1


def test_a_variable_that_is_no_longer_the_one_assigned(diff):
    body = "        x = 0\n        for k in range(4):\n            {} = k\n        B[0, 0] = {}\n        for i, j in"
    text = UNREADABLE.replace("        for i, j in", body.format("x", "x"))
    assert diff(text, {"x = k": "y = k", "0] = x": "0] = y"})[0] == 1


MODULE = """\
@I.ir_module
class Module:
    @T.prim_func
    def good(A: T.Buffer((4,), "float32")):
        A[0] = 1.0

    @T.prim_func
    def odd(A: T.Buffer((4,), "float32")):
        A[0] = mystery(2.0)

    @R.function
    def main(x: R.Tensor((4,), "float32")):
        y = R.add(x, x)
        return y
"""


def test_a_module_is_compared_function_by_function(diff):
    assert diff(MODULE, {"y = ": "z = ", "return y": "return z", "Module": "Other"})[0] == 0
    status, found, err = diff(MODULE, {"1.0": "3.0", "2.0": "4.0", "R.add": "R.multiply"})
    assert (status, len(found)) == (1, 3)
    assert err.endswith("2 functions compared whole, 1 in part, 0 not at all\n")
    assert len(diff(MODULE, {"1.0": "3.0", "2.0": "4.0"}, "--func", "good")[1]) == 1


@pytest.mark.parametrize("test", ["m in (3, 4)", '"3" in dtype or "4" in dtype', "self.size > 0"])
def test_a_condition_that_no_tried_value_tells_from_the_old(diff, test):
    text = f"""
class Maker:
    def __init__(self):
        self.size = 4 * other()

    def make(self, m, dtype):
        @T.prim_func
        def f(A: T.Buffer((8,), dtype)):
            A[0] = 1 if {test} else 2
"""
    assert diff(text, {"4": "5"})[0] == 1


def test_other_functions_are_no_part_of_a_host_value(diff):
    other = "async def other(TILE):\n    for k in range(TILE):\n        await k\n\n\ndef scaled"
    assert diff(FACTORY.replace("def scaled", other), {"await k": "await 2"})[0] == 0


CHOICE = """\
LEVEL = 1
def make(fast):
    if fast:
        pass
    elif LEVEL > 2:
        pass
    else:
        @T.prim_func
        def f(A: T.Buffer((1,), "int32")):
            A[0] = 0
"""
MATCH = CHOICE.replace("    if fast:", "  match fast:\n    case 'a':")
MATCH = MATCH.replace("elif LEVEL > 2", "case _, 2").replace("else", "case _")


@pytest.mark.parametrize(
    ("text", "edits", "expected"),
    [
        (CHOICE, {"if fast": "if not fast"}, "host condition: `fast` became `not fast`"),
        (CHOICE, {"> 2": "> 3"}, "host condition: `2` became `3`"),
        (CHOICE, {"LEVEL = 1": "LEVEL = 3"}, "host value `LEVEL`: `1` became `3`"),
        (CHOICE, {"(fast)": "(fast=True)"}, "default of `fast`"),
        (CHOICE, {"        pass\n    else:\n": ""}, "`else:` became `elif LEVEL > 2:`"),
        (CHOICE, {"else": "elif LEVEL"}, "host condition: added `elif LEVEL:`"),
        (MATCH, {"'a'": "'b'"}, "host condition: `'a'` became `'b'`"),
        (MATCH, {"match fast": "match not fast"}, "`fast` became `not fast`"),
    ],
)
def test_a_condition_around_the_definition(diff, text, edits, expected):
    status, (found,), _ = diff(text, edits)
    assert status == 1 and expected in found
    assert diff(text, edits, "--func", "f")[0] == 1
    assert diff(text, {"fast": "quick", " = 1": " = 2 - 1"}, "--strict")[:2] == (0, [])


@BOTH
def test_the_order_of_the_parameters(diff, text):
    status, (found,), _ = diff(text, {"make(m, n,": "make(n, m,"})
    assert status == 1 and "order of the factory's parameters" in found
    assert diff(text, {"offset=0": "offset=0, spare=1"})[0] == 0
    by_name = text.replace("make(m, n,", "make(*, m, n,")
    assert diff(by_name, {"*, m, n,": "*, n, m,"})[0] == 0


EXITS = """\
def make(n, fast):
    if n > 100:
        raise ValueError(n)
    if n < 4:
        return None
    for size in (1, 2):
        if size == n: continue

        @T.prim_func
        def f(A: T.Buffer((1,), "int32")):
            A[0] = 0

    if fast:
        return other
    return f
"""


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ({"n < 4": "n < 8"}, "host condition: `4` became `8`"),
        ({"    if n < 4:\n        return None\n": ""}, "removed `return None`"),
        ({"size == n": "size > n"}, "`size == n` became `size > n`"),
        ({"if fast": "if not fast"}, "`fast` became `not fast`"),
        ({"other\n    return f": "f\n    return other"}, "return"),
    ],
)
def test_an_early_exit(diff, edits, expected):
    status, found, _ = diff(EXITS, edits)
    assert status == 1 and expected in found[0]
    assert diff(EXITS, {"100": "200", "fast": "quick"})[0] == 0


def test_the_summary_as_json(diff, tvms_cli):
    diff(UNREADABLE, {"TILE = 8": "TILE = 16"})
    summary = json.loads(tvms_cli("diff", "--json", "--stat", "old.py", "new.py")[1])
    assert summary["compared"] == {"whole": 0, "in_part": 1, "not_at_all": 0}
    assert (summary["count"], summary["differences"][0]["script"]) == (1, "make.f")
