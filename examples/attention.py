import math

from tvm.script import tirx as T

HEADS, LENGTH, WIDTH = 2, 16, 32
SCALE = 1 / math.sqrt(WIDTH)


@T.prim_func(s_tir=True)
def attention(
    Q: T.Buffer((HEADS, LENGTH, WIDTH), "float32"),
    K: T.Buffer((HEADS, LENGTH, WIDTH), "float32"),
    V: T.Buffer((HEADS, LENGTH, WIDTH), "float32"),
    Out: T.Buffer((HEADS, LENGTH, WIDTH), "float32"),
):
    """Causal attention in one pass over the keys, with a running softmax."""
    for h, q in T.grid(HEADS, LENGTH):
        with T.sblock("row"):
            vh, vq = T.axis.remap("SS", [h, q])
            peak: T.float32 = T.min_value("float32")
            total: T.float32 = 0.0
            for d in range(WIDTH):
                Out[vh, vq, d] = 0.0
            for k in range(vq + 1):
                score: T.float32 = 0.0
                for d in range(WIDTH):
                    score += Q[vh, vq, d] * K[vh, k, d] * SCALE
                shrink: T.let = T.exp(peak - T.max(peak, score))
                peak = T.max(peak, score)
                weight: T.let = T.exp(score - peak)
                total = total * shrink + weight
                for d in range(WIDTH):
                    Out[vh, vq, d] = Out[vh, vq, d] * shrink + weight * V[vh, k, d]
            for d in range(WIDTH):
                Out[vh, vq, d] /= total
