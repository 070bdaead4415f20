"""A small text classifier: two kernels, and a Relax function that joins them with operators."""

from typing import TypeVar

from tvm.script import ir as I
from tvm.script import relax as R
from tvm.script import tirx as T

seq_len = TypeVar("seq_len")


@I.ir_module
class Classifier:
    @T.prim_func(private=True, s_tir=True)
    def embed(tokens: T.handle, Table: T.Buffer((100, 32), "float32"), out: T.handle):
        T.func_attr({"tirx.noalias": True})
        n = T.int64()
        Tokens = T.match_buffer(tokens, (n,), "int32")
        Out = T.match_buffer(out, (n, 32))
        for i, j in T.grid(n, 32):
            with T.sblock("embed"):
                vi, vj = T.axis.remap("SS", [i, j])
                Out[vi, vj] = Table[Tokens[vi], vj]

    @T.prim_func(private=True, s_tir=True)
    def dense(x: T.handle, w: T.handle, out: T.handle):
        T.func_attr({"tirx.noalias": True})
        rows, inputs, outputs = T.int64(), T.int64(), T.int64()
        X = T.match_buffer(x, (rows, inputs))
        W = T.match_buffer(w, (inputs, outputs))
        Out = T.match_buffer(out, (rows, outputs))
        for i, j, k in T.grid(rows, outputs, inputs):
            with T.sblock("dense"):
                vi, vj, vk = T.axis.remap("SSR", [i, j, k])
                with T.init():
                    Out[vi, vj] = T.float32(0)
                Out[vi, vj] += X[vi, vk] * W[vk, vj]

    @R.function
    def forward(
        tokens: R.Tensor((seq_len,), dtype="int32"),
        table: R.Tensor((100, 32), dtype="float32"),
        up: R.Tensor((32, 64), dtype="float32"),
        head: R.Tensor((64, 4), dtype="float32"),
    ) -> R.Tensor((1, 4), dtype="float32"):
        cls = Classifier
        with R.dataflow():
            words = R.call_tir(cls.embed, (tokens, table), R.Tensor((seq_len, 32), dtype="float32"))
            hidden = R.call_tir(cls.dense, (words, up), R.Tensor((seq_len, 64), dtype="float32"))
            pooled = R.mean(R.nn.relu(hidden), axis=[0], keepdims=True)
            logits = R.call_tir(cls.dense, (pooled, head), R.Tensor((1, 4), dtype="float32"))
            scores = R.nn.softmax(logits)
            R.output(scores)
        return scores
