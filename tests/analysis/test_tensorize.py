import json

import pytest
from analysis_kernels import EXAMPLES, block, example, kernel, matmul, source

import tvmscript_lite as tvms
from tvmscript_lite.analysis import (
    loop_mapping,
    match_blocks,
    tensorize_mapping,
    tensorize_mismatch,
)
from tvmscript_lite.printer import expression_text

MMA = example("intrinsics/matmul_16x16x16")
DOT = example("intrinsics/dot_4xint8")


def groups(func, description=MMA, name="update", **options):
    mapping = tensorize_mapping(func, name, description, **options)
    return mapping and mapping.groups


def tiled(value="C[m, n] + A[m, k] * B[k, n]", inner="range(16)", where="", a="A:64,64"):
    body = f"""
    for mo, no, ko, mi, ni in T.grid(4, 4, 4, 16, 16):
        for ki in {inner}:
            with T.sblock("update"):
                m = T.axis.spatial(64, mo * 16 + mi)
                n = T.axis.spatial(64, no * 16 + ni)
                k = T.axis.reduce(64, ko * 16 + ki)
                {where}
                C[m, n] = {value}
    """
    return kernel(f"{a} B:64,64 C:64,64", body)


# ---- The strict comparator


def test_inner_tiles_fit_as_they_stand():
    assert tensorize_mismatch(tiled(), "update", MMA) is None
    assert tensorize_mismatch(MMA, "update", MMA) is None
    assert tensorize_mismatch(DOT, "update", DOT) is None


def test_leading_dimensions_and_index_width_do_not_matter():
    sizes = [f"T.int64({n})" for n in (4, 16, 16, 16)]
    axes = f"b:{sizes[0]} m:{sizes[1]} n:{sizes[2]} k:{sizes[3]}:R"
    body = block("update", axes, "C[b, m, n] += A[b, m + 3, k] * B[k, n]")
    assert tensorize_mismatch(kernel("A:4,32,16 B:16,16 C:4,16,16", body), "update", MMA) is None


@pytest.mark.parametrize(
    ("options", "line", "reason"),
    [
        ({"value": "C[m, n] - A[m, k] * B[k, n]"}, 10, "found `-` where the description has `+`"),
        ({"value": "A[m, k] * B[k, n] + C[m, n]"}, 10, "where the description has a load of `C`"),
        ({"value": "C[m, n] + A[m, k] * B[n, k]"}, 10, "dimension 0 of the access to `B`"),
        ({"inner": "range(8)"}, 4, "the extent of loop `ki` is 8"),
        ({"inner": "T.unroll(16)"}, 4, "loop `ki` is unroll"),
        ({"inner": 'T.serial(16, annotations={"x": 1})'}, 4, "annotations x"),
        ({"where": "T.where(ki < 9)"}, 9, "runs only where `ki < 9`"),
        ({"value": "C[m, n] + A[m, k] * A[k, n]"}, 10, "`A` would have to be both"),
        ({"where": "T.reads(C[m, n], B[k, n], A[m, k])"}, 5, "in another order"),
        ({"a": "A:64,64:float16"}, 10, "found a cast to float32"),
    ],
)
def test_a_mismatch_has_a_reason_and_a_line(options, line, reason):
    mismatch = tensorize_mismatch(tiled(**options), "update", MMA)
    assert reason in mismatch.reason
    assert mismatch.span.line == line


@pytest.mark.parametrize(("rows", "fits"), [(16, True), (32, False)])
def test_an_outer_block_is_compared_with_its_regions(rows, fits):
    inner = block("update", "m:16 n:16 k:16:R", "C[t * 16 + m, n] += A[t * 16 + m, k] * B[k, n]")
    regions = f"T.reads(C[t * 16 : t * 16 + 16, 0:16], A[t * 16 : t * 16 + {rows}, 0:16], B[0:16, 0:16])\n"
    func = kernel("A:80,16 B:16,16 C:64,16", block("tile", "t:4", regions + inner))
    assert (tensorize_mismatch(func, "tile", MMA) is None) == fits


def test_init_must_agree():
    zeroing = matmul(16, 16, 16)
    assert "decompose_reduction" in tensorize_mismatch(zeroing, "update", MMA).reason
    assert tensorize_mismatch(zeroing, "update", zeroing) is None
    assert (
        "1.0"
        in tensorize_mismatch(matmul(16, 16, 16, init="C[m, n] = 1.0"), "update", zeroing).reason
    )
    assert tensorize_mismatch(tiled(), "update", zeroing) is not None


# ---- The mapping extractor


def test_a_convolution_maps_onto_a_matmul():
    mapping = tensorize_mapping(example("conv2d"), "conv", MMA)
    assert mapping.groups == [["vn", "vy", "vx"], ["vf"], ["ry", "rx", "rc"]]
    results = [*map(expression_text, mapping.index_map.results)]
    assert results == ["vn * 196 + vy * 14 + vx", "vf", "ry * 24 + rx * 8 + rc"]
    assert {a.name: b.name for a, b in mapping.buffer_map.items()} == {
        "Out": "C",
        "Padded": "A",
        "Weight": "B",
    }
    indices = {b.name: [i.name for i in each] for b, each in mapping.description_indices.items()}
    assert indices == {"C": ["i", "j"], "A": ["i", "k"], "B": ["k", "j"]}
    assert (len(mapping.workload_axes), len(mapping.description_axes)) == (7, 3)


def test_a_batch_axis_stays_outside():
    body = block("update", "m:8 b:4 n:8 k:8:R", "C[b, m, n] += A[b, m, k] * B[b, k, n]")
    assert groups(kernel("A:4,8,8 B:4,8,8 C:4,8,8", body)) == [["b"], ["m"], ["n"], ["k"]]


@pytest.mark.parametrize(
    ("value", "as_written", "commuted"),
    [
        ("C[m, n] + A[m, k] * B[n, k]", "mnk", "mnk"),
        ("C[m, n] + B[k, n] * A[m, k]", "nmk", "nmk"),
        ("C[m, n] + A[m, n // 8 * 8 + k] * B[k, n]", "mnk", "mnk"),
        ("A[m, k] * B[k, n] + C[m, n]", None, "mnk"),
        ("C[m, n] - A[m, k] * B[k, n]", None, None),
        ("C[n, m] + A[m, k] * B[k, n]", None, None),
        ("C[m, n] + A[m, k] * A[k, n]", None, None),
        ("C[m, n] + A[m, n] * B[k, n]", None, None),
    ],
)
def test_orders_of_operands(value, as_written, commuted):
    func = matmul(8, 8, 8, value)
    for expected, commute in (as_written, False), (commuted, True):
        assert groups(func, commute=commute) == (expected and [[name] for name in expected])


def test_dtypes_choose_the_order_of_operands():
    def mixed(product):
        body = block("update", "m:8 k:8:R", f"C[m] += {product}")
        return kernel("U:8,8:uint8 S:8:int8 C:8:int32", body)

    u, s = 'T.Cast("int32", U[m, k])', 'T.Cast("int32", S[k])'
    mapping = tensorize_mapping(mixed(f"{s} * {u}"), "update", mixed(f"{u} * {s}"))
    assert mapping.is_commuted
    assert all(ours.name == theirs.name for ours, theirs in mapping.buffer_map.items())


def test_a_description_may_index_with_a_constant():
    update = 'C[m, n] += T.Cast("int32", A[m, k]) * T.Cast("int32", B[n, k])'
    func = kernel("A:8,8:int8 B:8,8:int8 C:8,8:int32", block("update", "m:8 n:8 k:8:R", update))
    assert groups(func, DOT) == [["m"], ["n"], ["k"]]


def test_two_candidates_give_no_mapping():
    add = kernel("A:4,4 B:4,4", block("update", "i:4 j:4", "B[i, j] = A[i, j] + 1.0"))
    (fit,) = match_blocks(add, add)
    assert "could be the description's `i` or `j`" in fit.mapping_mismatch.reason
    assert fit.verdict == "exact"


def test_faulty_requests():
    with pytest.raises(tvms.ScriptError, match="did you mean `update`"):
        groups(matmul(), name="updat")
    with pytest.raises(tvms.ScriptError, match="does not describe an intrinsic"):
        groups(matmul(), example("softmax"))
    with pytest.raises(tvms.ScriptError, match="an axis or a constant"):
        groups(matmul(), matmul(value="C[m, n] + A[m, k + 1] * B[k, n]"))


# ---- The loop mapping


def test_loops_pair_from_the_right_and_may_be_permuted():
    body = """
    for r, y, b, x in T.grid(32, 48, 2, 16):
        with T.sblock("update"):
            vb, m, n, k = T.axis.remap("SSSR", [b, x, y, r])
            C[vb, m, n] += A[m, k] * B[k, n]
    """
    found = loop_mapping(kernel("A:16,32 B:32,48 C:2,16,48", body), "update", MMA)
    assert (found.names, found.depths, found.padding) == (["x", "y", "r"], (3, 1, 0), None)


def test_padding():
    assert loop_mapping(matmul(30, 32, 20), "update", MMA) is None
    assert loop_mapping(matmul(30, 32, 20), "update", MMA, allow_padding=True).padding == (
        16,
        1,
        16,
    )


def test_a_tiled_nest_pairs_its_inner_tiles_and_cannot_be_padded():
    assert loop_mapping(tiled(), "update", MMA).names == ["mi", "ni", "ki"]
    assert loop_mapping(tiled(inner="range(8)"), "update", MMA, allow_padding=True) is None


def test_axes_may_not_be_permuted():
    body = block("update", "m:16 k:16:R n:16", "C[m, n] += A[m, k] * B[k, n]")
    assert loop_mapping(kernel("A:16,16 B:16,16 C:16,16", body), "update", MMA) is None


def test_the_descriptions_loops_may_be_permuted():
    body = """
    for z, x, y in T.grid(4, 8, 16):
        with T.sblock("update"):
            i, j, k = T.axis.remap("SSR", [x, y, z])
            C[i, j] += A[i, k] * B[k, j]
    """
    description = kernel("A:8,4 B:4,16 C:8,16", body)
    assert loop_mapping(matmul(), "update", description).names == ["k0", "m0", "n0"]


# ---- The command


@pytest.mark.parametrize(
    ("name", "func"),
    [
        ("conv", example("conv2d")),
        ("exact", tiled()),
        ("transposed", matmul(32, 32, 32, "A[m, k] * B[n, k] + C[m, n]")),
    ],
    ids=["conv", "exact", "transposed"],
)
def test_match(tvms_cli, tmp_path, golden_text, name, func):
    (tmp_path / f"{name}.py").write_text(func.script())
    (tmp_path / "mma.py").write_text(MMA.script())
    assert tvms_cli("match", f"{name}.py", "mma.py")[:2] == (0, golden_text)


def test_no_fit_is_status_one(tvms_cli):
    status, out, _ = tvms_cli(
        "match",
        EXAMPLES / "conv2d.py",
        EXAMPLES / "intrinsics/dot_4xint8.py",
        "--block",
        "conv",
        "--json",
    )
    (fit,) = json.loads(out)
    assert (status, fit["verdict"], fit["mapping"]) == (1, "no", None)
    assert "dtype of `Out`" in fit["mapping_mismatch"]["reason"]


def test_a_file_of_several_descriptions(tvms_cli, tmp_path):
    (tmp_path / "all.py").write_text(MMA.script() + "\n" + source("A:1", "A[0] = 1.0", "other"))
    words = ["match", EXAMPLES / "conv2d.py", "all.py"]
    assert "--intrinsic NAME" in tvms_cli(*words)[2]
    assert tvms_cli(*words, "--intrinsic", "matmul_16x16x16")[0] == 0
