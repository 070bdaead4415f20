from tvm.script import tirx as T


@T.prim_func(s_tir=True)
def dot_4xint8(A: T.Buffer((4,), "int8"), B: T.Buffer((4,), "int8"), C: T.Buffer((1,), "int32")):
    """Four products of bytes, added to one 32-bit sum."""
    for lane in range(4):
        with T.sblock("update"):
            k = T.axis.reduce(4, lane)
            C[0] += T.Cast("int32", A[k]) * T.Cast("int32", B[k])
