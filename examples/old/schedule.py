"""Written for TVM 0.19. `tvms migrate --to 0.27 --host` ports all of it."""

import numpy as np
import tvm
from tvm import tir
from tvm.script import tir as T


@T.prim_func
def double(A: T.Buffer((128,), "float32")):
    for i in range(128):
        with T.block("double"):
            vi = T.axis.spatial(128, i)
            A[vi] = A[vi] * tir.const(2, "float32")


schedule = tir.Schedule(double)
schedule.unroll(*schedule.get_loops(schedule.get_block("double")))
array = tvm.nd.array(np.ones(128, "float32"))
tvm.build(schedule.mod, target="llvm -opt-level=2")(array)
print(array.numpy().sum())
