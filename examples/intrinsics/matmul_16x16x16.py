from tvm.script import tirx as T


@T.prim_func(s_tir=True)
def matmul_16x16x16(
    A: T.Buffer((16, 16), "float32"),
    B: T.Buffer((16, 16), "float32"),
    C: T.Buffer((16, 16), "float32"),
):
    """A matrix unit that adds the product of two tiles to a third."""
    for row, column, step in T.grid(16, 16, 16):
        with T.sblock("update"):
            i, j, k = T.axis.remap("SSR", [row, column, step])
            C[i, j] += A[i, k] * B[k, j]
