"""TVM 0.27 as the reference for parsing, equality, numbers and features.

TVM executes the text that it parses, so give it only scripts that you trust.
"""

import re
import runpy
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import tvm
import tvm_ffi
from numpy.typing import NDArray
from tvm import relax, s_tir
from tvm.s_tir import meta_schedule

Node: TypeAlias = tvm.tirx.PrimFunc | relax.Function | tvm.IRModule
Array: TypeAlias = NDArray[Any]

_RESPELLINGS = [
    (r"\bT\.block\(", "T.sblock("),
    (r"\bT\.block_attr\(", "T.sblock_attr("),
    (r"\bT\.alloc_buffer\(", "T.sblock_alloc_buffer("),
    (r"@T\.prim_func\(private=True\)", "@T.prim_func(private=True, s_tir=True)"),
    (r"@T\.prim_func(\(\))?\n", "@T.prim_func(s_tir=True)\n"),
    (r'"tir\.', '"tirx.'),
]
# Constructs that mean something else since 0.19, so that renaming alone gives no reference.
_CHANGED_MEANING = re.compile(
    r"T\.(allocate|decl_buffer|realize|let|Let|attr|Assert|size_var)|\bassert\b|is_size_var"
    r"|^\s+\w+: T\.[^\n]*[^,)] = |^\s+\w+ = T\.Buffer\("
    r"|^\s+\w+ = (?!T\.(axis\.|match_buffer|alloc_buffer|u?int\d+\(\)))",
    re.MULTILINE,
)


def parse(text: str) -> Node:
    """TVM's parser of text refuses imports, and supplies the names itself."""
    return tvm.script.from_source(re.sub(r"^(from|import) .*$", "", text, flags=re.MULTILINE))


def import_file(text: str) -> Node:
    """Runs the text as a Python file, imports and all, and gives its last script."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "script.py")
        path.write_text(text, encoding="utf-8")
        names = runpy.run_path(str(path))
    return [value for value in names.values() if isinstance(value, Node)][-1]


def equal(a: Node, b: Node) -> bool:
    return bool(tvm_ffi.structural_equal(a, b))


def respell_from_0_19(text: str) -> str | None:
    """A 0.19 script in 0.27's spelling by renaming alone; None where that would not do."""
    if _CHANGED_MEANING.search(text):
        return None
    for old, new in _RESPELLINGS:
        text = re.sub(old, new, text)
    return text


def random_arguments(func: tvm.tirx.PrimFunc) -> list[Array]:
    rng = np.random.default_rng(0)
    arrays = []
    for buffer in func.params:
        shape, dtype = [int(extent) for extent in buffer.shape], str(buffer.dtype)
        values = rng.uniform(-1, 1, shape) if "float" in dtype else rng.integers(-50, 50, shape)
        arrays.append(values.astype(dtype))
    return arrays


def build(func: tvm.tirx.PrimFunc) -> Callable[..., None]:
    """Compiles with LLVM for this processor. The kernel takes `tensors`."""
    target = {"kind": "llvm", "mcpu": tvm.target.codegen.llvm_get_system_cpu()}
    kernel: Callable[..., None] = tvm.compile(func, target).jit()[func.attrs["global_symbol"]]
    return kernel


def tensors(arrays: list[Array]) -> list[tvm.runtime.Tensor]:
    return [tvm.runtime.tensor(array) for array in arrays]


def run(func: tvm.tirx.PrimFunc, arrays: list[Array]) -> list[Array]:
    """Runs a function on copies of the arrays, and gives the copies."""
    copies = tensors(arrays)
    build(func)(*copies)
    return [copy.numpy() for copy in copies]


def features(text: str, *, gpu: bool = False) -> Array:
    """meta_schedule's per-store features. A GPU target needs no device."""
    schedule = s_tir.Schedule(tvm.IRModule({"main": parse(text)}))
    candidate = meta_schedule.MeasureCandidate(schedule, args_info=[])
    # The constructor in Python first parses every bundled tensor intrinsic, which takes 20 s.
    new_context = tvm.get_global_func("s_tir.meta_schedule.TuneContext")
    target, threads, seed = tvm.target.Target("vulkan" if gpu else "llvm"), 1, 1
    context = new_context(None, target, None, None, "main", threads, seed, None)
    (table,) = meta_schedule.feature_extractor.PerStoreFeature().extract_from(context, [candidate])
    return np.array(table.numpy())
