import pytest
from scripts import assert_round_trip, read

from tvmscript_lite.printer import expression_text

# What is written, and what it reads as.
EXPRESSIONS = {
    # Python's arithmetic, until a value of the kernel takes part
    "2 ** 3 + -7 // 2 + i": "4 + i",
    "f * (7 / 2)": "f * T.float32(3.5)",
    "i + len([1, 2]) + max(*(1, 5))": "i + 2 + 5",
    "i + 2**40": 'T.Cast("int64", i) + T.int64(1099511627776)',
    # Promotion
    "h * 0.5": 'T.Cast("float32", h) * T.float32(0.5)',
    "h + 1": "h + T.float16(1.0)",
    "b + 1": 'T.Cast("int32", b) + 1',
    "u + 1": "u + T.uint32(1)",
    "u + l": 'T.Cast("int64", u) + l',
    "b & 3": "b & T.int8(3)",
    "T.Ramp(i, 1, 4) + 1": "T.Ramp(i, 1, 4) + T.Broadcast(1, 4)",
    "T.if_then_else(p, 1, f)": "T.if_then_else(p, T.float32(1.0), f)",
    # Folding
    "(i + 0) * 1 // 1": "i",
    "i + 1 + 2": "i + 1 + 2",
    "f * 0 + f": "f",
    "T.int8(100) + T.int8(100)": "T.int8(-56)",
    "T.float32(0.1) + T.float32(0.2)": "T.float32(0.30000001192092896)",
    "T.float16(1) + T.float16(2)": "T.float16(1.0) + T.float16(2.0)",
    'T.max(T.float32(5), T.float32("nan"))': 'T.float32("nan")',
    "T.truncdiv(T.int32(-7), 2) * i": "-3 * i",
    "T.round(T.float32(2.5))": "T.float32(2.0)",
    "T.int32(3.7)": "3",
    "T.Add(4, 5)": "T.Add(4, 5)",
    "T.Min(1, 2)": "T.Min(1, 2)",
    "T.FloorDiv(i, 0)": "T.FloorDiv(i, 0)",
    # Operators
    "-i": "i * -1",
    "T.ceildiv(i, 4)": "(i + 4 - 1) // 4",
    "T.abs(i)": "T.Select(i >= 0, i, 0 - i)",
    "0 <= i < j": "0 <= i and i < j",
    "(i < j) == p": "(i < j) == p",
    "1.5 < h": "T.float16(1.5) < h",
    "l == 1": "l == T.int64(1)",
    "p and True": "T.And(p, T.bool(True))",
    "i if p else 0": "T.if_then_else(p, i, 0)",
    "i if 2 > 1 else j": "i",
    "i - (j - 1) + (i + j << 2)": "i - (j - 1) + (i + j << 2)",
    "not i < 3": "not i < 3",
    # Vectors, calls and buffers
    "T.float32x4(1)": "T.Broadcast(T.float32(1.0), 4)",
    "T.Broadcast(f, 4 * T.vscale())": "T.Broadcast(f, T.vscale() * 4)",
    "T.Shuffle([i, j], [1, 0])": "T.Shuffle([i, j], [1, 0])",
    "A[0:8:2]": "A[T.Ramp(0, 2, 4)]",
    'A.vload([i], "float32x4")': "A[T.Ramp(i, 1, 4)]",
    'T.exp(f, dtype="float32")': "T.exp(f)",
    'T.call_extern("g", 2.0, dtype="int32")': 'T.call_extern("int32", "g", T.float32(2.0))',
    'T.tvm_storage_sync("shared")': 'T.tvm_storage_sync("shared", T.bool(False), -1)',
    'B.access_ptr("w", offset=6)': 'T.tvm_access_ptr(T.type_annotation("int32"), B.data, 6, 250, 2)',
    "T.cuda.anything(A, 1.5, [i], flag=True)": "T.cuda.anything(A, 1.5, [i], flag=True)",
    "B.shape[0] * i": "16 * i",
    # Constants that TVM cannot read back
    "T.uint64(2**64 - 1)": "T.uint64(18446744073709551615)",
    "T.float64(5e-324)": "T.float64(4.9406564584124654e-324)",
    "T.float32(-0.0)": "T.float32(-0.0)",
}


@pytest.mark.parametrize(("text", "expected"), EXPRESSIONS.items())
def test_expression(text, expected):
    node = read(f"T.evaluate({text})")
    assert expression_text(node.body.value) == expected
    assert_round_trip(node)
