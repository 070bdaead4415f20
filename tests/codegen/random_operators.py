"""Random chains of tensor operators, large enough to be tiled, packed, transposed and fused."""

from math import prod
from random import Random
from typing import NamedTuple

import numpy as np
from random_kernels import block_of

EXTENTS = [1, 3, 8, 9, 16, 23, 33, 64, 70, 130, 200, 515, 1100, 9000]
TYPES = [  # Of the operands, and of what is computed from them.
    *[("float32", "float32")] * 8,
    *[("float16", "float16"), ("float16", "float32"), ("float64", "float64")],
    *[("int8", "int32"), ("int32", "int32"), ("uint8", "uint8"), ("int64", "int64")],
]
TERMS = ["{a} * {b}", "{a} * {b}", "{a} * {b}", "{a}", "{a} - {b}", "T.max({a}, {b}) * {a} + {b}"]
TERMS += ["T.if_then_else({a} < {b}, {a}, {b} + {b})"]
FOLDS = ["{out} + {term}"] * 4 + ["T.max({out}, {term})", "T.min({term}, {out})", "{term} - {out}"]
SPECIALS = [np.nan, np.inf, -np.inf, -0.0]


class Tensor(NamedTuple):
    """Each of its `indices` is a sum of axes, such as `i * 2 + r`."""

    name: str
    indices: list[str]
    dtype: str

    def __str__(self):
        return f"{self.name}[{', '.join(self.indices) or '()'}]"


class OperatorKernel:
    """Each stage combines the last result with an operand, and may reduce some axes."""

    def __init__(self, seed, work=2_000_000, types=TYPES):
        self.seed, self.random = seed, (random := Random(seed))
        self.narrow, self.wide = random.choice(types)
        self.axes = random.choice(["ij", "ijk", "ijk", "hijk", "ijkr", "hijkr"])
        self.extents = dict.fromkeys(self.axes, work)
        while not work / 30 < prod(self.extents.values()) <= work:
            self.extents = {x: random.choice(EXTENTS[: 3 if x == "r" else None]) for x in self.axes}
        self.symbolic = [x for x in self.axes if random.random() < 0.5] * (random.random() < 0.3)
        self.params, self.temporaries, self.results = [], [], []
        body, count = [], random.choice([1, 1, 2, 3, 4])
        self.keeps_rows = count > 1 and random.random() < 0.7
        for left in reversed(range(count)):
            body += self.stage(is_output=not left or random.random() < 0.15)
        head = [f"{x.name} = T.match_buffer(p{x.name}, {self.layout(x)})" for x in self.params]
        head += [f"{x.name} = T.sblock_alloc_buffer({self.layout(x)})" for x in self.temporaries]
        params = [f"p{x.name}: T.handle" for x in self.params]
        params += [f"n{x}: T.int32" for x in self.symbolic]
        lines = block_of(f"def f({', '.join(params)}):", head + body)
        self.text = "\n".join(["@T.prim_func(s_tir=True)", *lines, ""])

    def extent(self, axis):
        return f"n{axis}" if axis in self.symbolic else str(self.extents[axis])

    def sizes(self, tensor, extent):
        return [" ".join([extent(x) if x in self.axes else x for x in index.split()]) for index in tensor.indices]  # fmt: skip

    def layout(self, tensor):
        return f"({''.join([f'{x}, ' for x in self.sizes(tensor, self.extent)])}), '{tensor.dtype}'"

    def some_axes(self, axes, chance):
        chosen = [x for x in axes if self.random.random() < chance or (self.keeps_rows and x == self.axes[0])]  # fmt: skip
        return self.random.sample(chosen, len(chosen)) if self.random.random() < 0.3 else chosen

    def operand(self):
        indices = self.some_axes(self.axes, 0.75) or [self.axes[-1]]
        if self.keeps_rows and indices[1:] and self.random.random() < 0.4:
            indices.remove(self.axes[0])
        if {"j", "r"} <= set(indices):
            indices[indices.index("j")] = self.random.choice(["j + r", "j * 2 + r"])
            indices.remove("r")
        self.params.append(Tensor(f"A{len(self.params)}", indices, self.narrow))
        return self.params[-1]

    def stage(self, is_output):
        random = self.random
        a = self.results[-1] if self.results else self.operand()
        b = random.choice([*self.results, *self.params, None, None, None]) or self.operand()
        values = [f"T.Cast('{self.wide}', {x})" for x in (a, b)]
        term = random.choice(TERMS).format(a=values[0], b=values[1])
        axes = [x for x in self.axes if x in " ".join(a.indices + b.indices).split()]
        kept = self.some_axes(axes, random.choice([0.5, 0.7, 1]))
        out = Tensor(f"R{len(self.results)}", kept, self.wide)
        (self.params if is_output else self.temporaries).append(out)
        self.results.append(out)
        loops = [x for x in axes if x in kept] + [x for x in axes if x not in kept]
        body = [f"{out} = {term}"]
        if len(kept) < len(axes):
            body = [f"{out} = {random.choice(FOLDS).format(out=out, term=f'({term})')}"]
            if not is_output or random.random() < 0.7:
                start = f"{out} = T.{self.wide}({random.choice([0, 1])})"
                body = block_of("with T.init():", [start]) + body
        kinds = ["spatial" if x in kept else "reduce" for x in loops]
        heads = [f"{x} = T.axis.{k}({self.extent(x)}, v{x})" for x, k in zip(loops, kinds, strict=True)]  # fmt: skip
        body = block_of("with T.sblock('b'):", heads + body)
        for axis in loops[::-1]:
            body = block_of(f"for v{axis} in range({self.extent(axis)}):", body)
        return body

    def arguments(self, values):
        """Numbers that are `plain`, `special` in places, `zeros` of both signs, or `whole`."""
        generator, arrays = np.random.default_rng(self.seed), []
        for tensor in self.params:
            shape = [*map(eval, self.sizes(tensor, lambda x: str(self.extents[x])))]
            if values == "whole":
                array = generator.integers(-1, 2, shape)
            elif "int" in tensor.dtype:
                array = generator.integers(-(2**62), 2**62, shape)
            elif values == "zeros":
                array = generator.choice([0.0, -0.0], shape)
            else:
                array = generator.uniform(-1, 1, shape)
                if values == "special":
                    array.flat[generator.integers(0, array.size, 4)] = SPECIALS
            arrays.append(np.asarray(array).astype(tensor.dtype))
        return arrays + [self.extents[x] for x in self.symbolic]
