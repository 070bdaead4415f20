"""What compiled and interpreted kernels have in common: how they take their arguments."""

from itertools import combinations
from typing import Any

import numpy as np

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import counted
from tvmscript_lite.faults import run_error
from tvmscript_lite.ir.views import handle_as_buffer, with_lanes_as_dimension
from tvmscript_lite.printer import describe
from tvmscript_lite.query.accesses import AccessInfo
from tvmscript_lite.query.functions import is_noalias, size_variables
from tvmscript_lite.query.overflow import MODEST_SIZE, first_overflow, sizes_of
from tvmscript_lite.runtime.arguments import (
    Layout,
    as_array,
    as_scalar,
    in_order,
    numpy_dtype,
    validate,
)

_REMEMBERED_LAYOUTS = 256
_OVERLAP_WORK: Any = 100_000  # How hard numpy tries to show that two arrays share nothing.


class Kernel:
    """Call it with an array or a number for each parameter, by position or by name.

    Outputs are written in place.
    `signature` is the function `entry` with each parameter as a caller sees it: a scalar, or a
    buffer of scalars. `written` has those buffers that it stores to.
    """

    def __init__(self, entry: ir.PrimFunc, written: set[int]) -> None:
        self.entry = entry
        self._params = params = tuple([_as_seen(param) for param in entry.params])
        self.signature = entry.replace(params=params)
        self._bare = frozenset(
            i for i, p in enumerate(entry.params) if type(p) is not type(params[i])
        )
        buffers = [(i, each) for i, each in enumerate(params) if type(each) is ir.Buffer]
        for _, buffer in buffers:
            numpy_dtype(buffer.dtype)
        self.written = frozenset(buffer for i, buffer in buffers if i in written)
        self._conflicts = [
            (a, b) for (a, _), (b, _) in combinations(buffers, 2) if a in written or b in written
        ]
        in_sizes = {*ir.find(tuple([buffer for _, buffer in buffers]), ir.Var), *sizes_of(entry)}
        self._scalars = [(i, p, p in in_sizes) for i, p in enumerate(params) if type(p) is ir.Var]
        self._safe_size = MODEST_SIZE  # No size arithmetic exceeds int64 with sizes up to this.
        self._arrays = [i for i, _ in buffers]
        self._layouts: dict[tuple[Any, ...], Layout] = {}

    def __repr__(self) -> str:
        names = ", ".join([param.name for param in self._params])
        return f"<{type(self).__name__} {self.entry.name}({names})>"

    @property
    def only_written(self) -> frozenset[ir.Buffer]:
        """The buffers in `written` that it never reads."""
        info = AccessInfo(self.entry.body)
        return frozenset(
            seen
            for param, seen in zip(self.entry.params, self._params, strict=True)
            if type(seen) is ir.Buffer and type(param) is ir.Buffer and seen in self.written
            if param not in info.escaped and all(each.is_write for each in info.of(param))
        )

    @property
    def source(self) -> str:
        """The C that was compiled; empty if the kernel is interpreted."""
        return ""

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        raise NotImplementedError

    def _accept(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[list[Any], Layout]:
        """The arguments as arrays and Python numbers, once they are found to fit."""
        if keywords:
            args = in_order(self.entry.name, self.entry.params, args, keywords)
        if len(args) != len(self._params):
            takes = counted(len(self._params), "argument")
            names = ", ".join([param.name for param in self._params])
            raise TypeError(f"`{self.entry.name}` takes {takes} ({names}), not {len(args)}")
        # Arguments that look like earlier ones are not validated again.
        given = list(args)
        key: list[Any] = []
        for i in self._arrays:
            if type(array := given[i]) is not np.ndarray:
                given[i] = array = as_array(array, self._params[i].name)
            key += array.dtype, array.shape, array.strides, array.flags.num
        for i, param, is_size in self._scalars:
            given[i] = as_scalar(given[i], param)
            if is_size:
                key.append(given[i])
        return given, self._layouts.get(tuple(key)) or self._learn(tuple(key), given)

    def _learn(self, key: tuple[Any, ...], given: list[Any]) -> Layout:
        layout = validate(self.signature, given, self.written, self._bare)
        sizes = dict(zip(size_variables(self.signature), layout.sizes, strict=True))
        sizes.update({param: given[i] for i, param, is_size in self._scalars if is_size})
        self._check_sizes(sizes)
        if len(self._layouts) >= _REMEMBERED_LAYOUTS:
            self._layouts.clear()
        extents = {each.position: each for each in layout.extents}
        pairs = [(extents[a], extents[b]) for a, b in self._conflicts]
        self._layouts[key] = layout = layout._replace(
            clashes=tuple(
                [(a.position, b.position, b.low - a.high, b.high - a.low) for a, b in pairs]
            ),
            shifts=tuple(
                [(each.position, each.pointer) for each in layout.extents if each.pointer]
            ),
        )
        return layout

    def _check_sizes(self, sizes: dict[ir.Var, int]) -> None:
        """Size arithmetic is exact, so it must fit the 64 bits that it gets."""
        if (largest := max(map(abs, sizes.values()), default=0)) <= self._safe_size:
            return
        limit, entry = 2 ** int(largest).bit_length(), self.entry
        if not first_overflow(entry, dict.fromkeys(sizes, (-limit, limit)), ir.INT64):
            self._safe_size = limit
        elif node := first_overflow(entry, {v: (n, n) for v, n in sizes.items()}, ir.INT64):
            what = f"`{describe(node)}`" if isinstance(node, ir.Expr) else "the end of this loop"
            raise run_error("OverflowError", f"with these sizes, {what} exceeds int64", node.span)

    def _overlap(self, a: int, b: int, given: list[Any]) -> bool:
        """Whether the arguments at two positions share memory, which `noalias` forbids."""
        if not np.may_share_memory(given[a], given[b], max_work=_OVERLAP_WORK):
            return False
        if is_noalias(self.entry):
            first, second = self._params[a].name, self._params[b].name
            raise ValueError(f"`{first}` and `{second}` overlap, but the function is `noalias`")
        return True


def _as_seen(param: ir.Var | ir.Buffer) -> ir.Var | ir.Buffer:
    if isinstance(param, ir.Buffer):
        return with_lanes_as_dimension(param)
    return handle_as_buffer(param) if param.dtype.kind == "handle" else param
