import subprocess
import sys

import pytest
from scripts import ROOT, example, read, text_of

import tvmscript_lite as tvms

LOOP = 'for x in range(4):\n    with T.sblock("b"):\n        v = T.axis.spatial(4, x)\n        A[v] = f'


@pytest.mark.parametrize(
    ("left", "right", "equal"),
    [
        (LOOP, LOOP.replace(" x", " y").replace('"b"', '"c"').replace("v", "w"), True),
        ('T.func_attr({"a": 1, "b": [2]})', 'T.func_attr({"b": (2,), "a": 1})', True),
        ('A[0] = T.float32("nan")', 'A[0] = T.float32("nan")', True),
        ("n = T.int32()\nB[0, 0] = n", "m = T.int32()\nB[0, 0] = m", True),
        ("A[0] = T.float32(0.0)", "A[0] = T.float32(-0.0)", False),
        ("A[0] = T.float32(1e-12)", "A[0] = T.float32(5e-10)", False),
        ("A[0] = f", "A[T.int64(0)] = f", False),
        ("B[i, j] = 0", "B[j, i] = 0", False),
        ("B[0, 0] = i + j", "B[0, 0] = j + i", False),
        ('T.func_attr({"a": True})', 'T.func_attr({"a": 1})', False),
        ('T.func_attr({"a": True})', 'T.func_attr({"a": T.bool(True)})', False),
        (LOOP, LOOP.replace("range", "T.parallel"), False),
        ("m, n = T.int32(), T.int32()\nB[m, n] = 0", "m = T.int32()\nB[m, m] = 0", False),
    ],
)
def test_equality_hash_and_diff_agree(left, right, equal):
    a, b = read(left), read(right)
    assert tvms.structural_equal(a, b) is equal
    assert (tvms.structural_hash(a) == tvms.structural_hash(b)) is equal
    assert (tvms.differences(a, b) == []) is equal


def test_a_lone_name_counts_only_on_request():
    a = read("A[0] = f")
    b = tvms.parse(text_of("A[0] = f").replace("def main", "def other"))
    assert tvms.structural_equal(a, b)
    assert not tvms.structural_equal(a, b, compare_names=True)


def test_names_within_a_module_always_count():
    text = (ROOT / "examples" / "module.py").read_text()
    assert tvms.structural_equal(tvms.parse(text), tvms.parse(text.replace("Histogram", "Other")))
    assert not tvms.structural_equal(tvms.parse(text), tvms.parse(text.replace("bucket", "bin")))


def test_the_hash_is_the_same_in_another_process():
    code = "import tvmscript_lite as t; print(t.structural_hash(*t.load('examples/conv2d.py').values()))"
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, check=True)
    assert int(done.stdout) == tvms.structural_hash(example("conv2d"))


def test_the_assertion_shows_both_sides():
    with pytest.raises(AssertionError) as raised:
        tvms.assert_structural_equal(read("A[0] = f + 1"), read("\nA[0] = f - 1"))
    assert "`f + T.float32(1.0)` became `f - T.float32(1.0)`" in str(raised.value)
    assert "<script>:6:12" in str(raised.value)
