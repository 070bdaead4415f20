"""The names of the columns, in TVM's order."""

from functools import cache

_OPERATIONS = ("mad", "addsub", "mul", "divmod", "cmp", "mathfunc", "otherfunc")
_POSITIONS = [
    side + kind for kind in ("Spatial", "Reduce") for side in ("Inner", "Middle", "Outer")
]

# By the prefix of their columns.
LOOP_KINDS = {"vec": "vectorized", "unroll": "unroll", "parallel": "parallel"}
THREADS = {
    **{f"{tag}_{axis}": f"{tag}.{axis}" for tag in ("blockIdx", "threadIdx") for axis in "xyz"},
    "vthread": "vthread",
}
AMOUNTS = ("bytes", "unique_bytes", "lines", "unique_lines")

_SLOT = (
    *[f"acc_type.k{each}" for each in ("Read", "Write", "ReadWrite")],
    *AMOUNTS,
    *[f"reuse_type.k{each}" for each in ("LoopMultipleRead", "SerialMultipleReadWrite", "NoReuse")],
    *("reuse_dis_iter", "reuse_dis_bytes", "reuse_ct"),
    *[f"{each}_d_reuse_ct" for each in AMOUNTS],
    "stride",
)


@cache
def feature_names(slots: int = 5, curve_samples: int = 10) -> tuple[str, ...]:
    """The names of the 164 columns; of more or fewer, for other numbers of slots and samples."""
    loop_columns = [
        "num",
        "prod",
        "len",
        *[f"type.kPos{p}" for p in ("None", *_POSITIONS, "Mixed")],
    ]
    return (
        *[f"{kind}_{each}" for kind in ("float", "int") for each in _OPERATIONS],
        *("bool_op", "select_op"),
        *[f"{kind}_{each}" for kind in LOOP_KINDS for each in loop_columns],
        "is_gpu",
        *[f"{each}_len" for each in THREADS],
        *[f"B{slot}.{each}" for slot in range(slots) for each in _SLOT],
        *[f"arith_intensity_curve_{sample}" for sample in range(curve_samples)],
        *("alloc_size", "alloc_prod", "alloc_outer_prod", "alloc_inner_prod"),
        *("outer_prod", "num_loops", "auto_unroll_max_step"),
    )
