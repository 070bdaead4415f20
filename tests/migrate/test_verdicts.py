"""`migrate` calls verified only what it has compared, on both sides of a host condition."""

from textwrap import indent

import pytest

import tvmscript_lite as tvms
from tvmscript_lite.cli.main import main
from tvmscript_lite.frontend.scripts import ScriptFile
from tvmscript_lite.migrate.migrator import IN_PART, LEFT, UNVERIFIED, VERIFIED, migrate_file
from tvmscript_lite.source import Source


def factory(parameters, body):
    return (
        f"from tvm.script import tir as T\ndef make({parameters}):\n    @T.prim_func\n"
        f"    def f(A: T.Buffer((8,), 'int32')):\n{indent(body, ' ' * 8)}\n    return f\n"
    )


def migrated(parameters, body, to="0.27", **values):
    result = migrate_file(ScriptFile(Source(factory(parameters, body)), values=values), to)
    (outcome,) = result.tally
    return outcome, result.text


@pytest.mark.parametrize("parameters", ["a=False, b=False", "a, b"])
@pytest.mark.parametrize(
    "body",
    [
        "if a:\n A[0] = A[0] / 2",
        "if not a:\n A[0] = 1\nelif b:\n A[0] = A[0] / 2",
        "if a:\n if b:\n  A[0] = 1\n else:\n  A[0] = A[0] / 2",
        "A[0] = A[0] / 2 if a else 0",
        "if a and A[0] / 2 > 0:\n A[0] = 1",
    ],
)
def test_the_dead_side_is_migrated_too(parameters, body):
    _, text = migrated(parameters, body)
    assert "T.truncdiv(A[0], 2)" in text


@pytest.mark.parametrize(
    ("parameters", "body", "values", "outcome"),
    [
        ("n=4", "A[0] = n", {}, IN_PART),
        ("n=4", "A[0] = n", {"n": 5}, VERIFIED),
        ("n=4", "A[0] = 1", {}, VERIFIED),
        ("n", "A[0] = n", {}, UNVERIFIED),
        ("n", "for i in range(n):\n A[i] = 0", {}, IN_PART),
        ("flag", "if flag:\n A[0] = 1\nelse:\n A[0] = 2", {}, VERIFIED),
        ("flag, n", "A[0] = 0\nif flag:\n A[0] = n", {"flag": False}, IN_PART),
        ("n", "m = T.meta_var(n)\nA[0] = 0\nif m > 4:\n A[0] = 1", {"n": 1}, IN_PART),
        ("flag=False", "A[0] = 0\nif flag:\n A[0] = T.relu(A[0])", {}, LEFT),
    ],
)
def test_the_outcome_says_what_was_compared(parameters, body, values, outcome):
    assert migrated(parameters, body, **values)[0] == outcome


def test_a_name_that_the_target_lacks_leaves_the_definition():
    with pytest.raises(tvms.ScriptError, match=r"6:16: .* TVM 0.27 has no `T.sparse`"):
        tvms.migrate_source(factory("n", "A[0] = n\nA[1] = T.sparse(n)"), to="0.27")


def test_regions_under_an_if_are_moved_out():
    body = "with T.block('b'):\n if A[1] > 0:\n  T.reads(A[1])\n  A[0] = 1"
    outcome, text = migrated("", body)
    assert outcome == VERIFIED
    assert text.index("T.reads") < text.index("if A[1]")


def test_strict_fails_on_what_was_verified_in_part(tmp_path, capsys):
    path = tmp_path / "k.py"
    for options, status in ([], 0), (["--strict", "-D", "n=2"], 0), (["--strict"], 1):
        path.write_text(factory("n=4", "A[0] = n"))
        assert main(["migrate", "--to", "0.27", str(path), *options]) == status
    assert "0 definitions verified whole, 1 in part, 0 not at all" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("body", "is_left"),
    [
        ("X = T.alloc_buffer((n,), dtype)\nX[0] = X[1] / X[2]", True),
        ("X = T.alloc_buffer((n,), dtype)\nX[0] /= X[2]", True),
        ("x = T.cast(A[0], dtype)\nA[0] = x / x", True),
        ("A[0] = A[1] / n", True),
        ("X = T.alloc_buffer((n,), dtype)\nA[0] = A[1] / n", False),
        ("X = T.alloc_buffer((n,), 'int32')\nX[0] = X[1] / X[2]", False),
    ],
)
def test_no_edit_rests_on_a_default(body, is_left):
    text = factory("n=4, dtype='int32'", body)
    result = migrate_file(ScriptFile(Source(text), "0.10"), "0.27")
    assert (result.text == text, "T.truncdiv" in result.text) == (is_left, not is_left)
    assert ["only the default" in each.message for each in result.errors] == [True] * is_left


@pytest.mark.parametrize(
    ("parameters", "line", "values", "expected"),
    [
        ("shape", "s = shape", {}, None),
        ("shape=(2, 2)", "s = shape", {}, None),
        ("shape", "s = shape * 2", {}, None),
        ("shape", "s = shape[0]", {}, None),
        ("shape", "s = shape()", {}, None),
        ("shape", "s, t = shape, 1", {}, None),
        ("shape", "s = shape", {"shape": (2, 2)}, "s = shape"),
        ("c", "s = c.shape", {"c.shape": (2, 2), "n": 1}, "s = c.shape"),
        ("c", "s = c.size", {"c.size": 2, "n": 1}, "s: T.let = c.size"),
        ("shape", "s = shape", {"shape": 2}, "s: T.let = shape"),
        ("zero", "s = zero\nA[1] = s", {}, "s: T.let = zero"),
        ("", "s = A.shape", {}, "s = A.shape"),
        ("", "s = A.dtype", {}, "s = A.dtype"),
        ("", "t = (1, 2)\ns = t", {}, "s = t"),
        ("", "s = A.shape[0]", {}, "s: T.let = A.shape[0]"),
        ("", "s = n * 2", {}, "s: T.let = n * 2"),
    ],
)
def test_only_a_scalar_becomes_a_let(parameters, line, values, expected):
    outcome, text = migrated(f"n, {parameters}", f"{line}\nA[0] = n", **values)
    assert outcome == LEFT if expected is None else f" {expected}\n" in text and outcome != LEFT


@pytest.mark.parametrize("library", ["a", "z"])
def test_one_run_migrates_a_macro_and_its_importer(library, tvms_cli, tmp_path):
    head = "from tvm.script import tir as T\n"
    macro = "@T.macro\ndef double(A, i):\n    y = A[i]\n    A[i] = y + y\n"
    kernel = "@T.prim_func\ndef f(A: T.Buffer((4,))):\n    double(A, 0)\n"
    (tmp_path / f"{library}.py").write_text(head + macro)
    (tmp_path / "k.py").write_text(f"{head}from .{library} import double\n{kernel}")
    assert tvms_cli("migrate", "--to", "0.27", "k.py")[0] == 2  # The macro would stay old.
    assert tvms_cli("migrate", "--to", "0.27", "--check")[0] == 1
    status, _, err = tvms_cli("migrate", "--to", "0.27")
    assert status == 0 and "1 verified, 1 rewritten unverified, 0 left" in err
    assert "y: T.let = A[i]" in (tmp_path / f"{library}.py").read_text()
    assert "s_tir=True" in (tmp_path / "k.py").read_text()


@pytest.mark.parametrize(
    ("line", "is_left"),
    [
        ("A[0] = A[1] / scale", True),
        ("A[0] /= scale", True),
        ("A[0] = A[1] * (3 / scale)", True),
        ("A[0] = (A[1] + 0.5) / scale", False),
        ("A[0] = T.cast(A[1], 'float32') / scale", False),
    ],
)
def test_a_float_default_does_not_make_a_division_one_of_floats(line, is_left):
    result = migrate_file(ScriptFile(Source(factory("scale=2.0", line)), "0.10"), "0.27")
    assert [*result.tally] == [LEFT if is_left else IN_PART]


@pytest.mark.parametrize(
    ("body", "is_left"),
    [
        ("x = A[i]\nhelper(x)", True),  # `A` may be a tuple of buffers.
        ("x = tvm.runtime.DataType(i)\nhelper(x)", True),
        ("x = A[i]\nA[0] = x", False),
        ("for j in range(4):\n x = A[j]\n helper(x)", False),
    ],
)
def test_a_macro_s_value_is_not_assumed_to_be_a_scalar(body, is_left):
    header = "import tvm\nfrom tvm.script import tir as T\n@T.macro\ndef m(A, i):\n"
    result = migrate_file(ScriptFile(Source(f"{header}{indent(body, '    ')}\n"), "0.19"), "0.27")
    assert [*result.tally] == [LEFT if is_left else UNVERIFIED]
    assert ("x: T.let" in result.text) != is_left
