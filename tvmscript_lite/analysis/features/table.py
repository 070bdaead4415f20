"""The features of one function, as an array or as a table with names."""

from dataclasses import dataclass
from math import log2
from typing import TYPE_CHECKING, Any, TypeAlias

from tvmscript_lite import ir
from tvmscript_lite.analysis.features.columns import feature_names
from tvmscript_lite.analysis.features.extractor import extract_rows
from tvmscript_lite.analysis.features.lowering import lower
from tvmscript_lite.analysis.features.options import FeatureOptions
from tvmscript_lite.diagnostics import ScriptError
from tvmscript_lite.query.functions import select_function
from tvmscript_lite.recursion import with_recursion_limit

if TYPE_CHECKING:
    from numpy.typing import NDArray

Array: TypeAlias = "NDArray[Any]"


@dataclass(frozen=True)
class FeatureTable:
    """One row for each written buffer, whose name is its label.

    `slots` has, for each row, the names of the buffers that the columns `B0.`, `B1.`... describe.
    """

    options: FeatureOptions
    labels: tuple[str, ...]
    slots: tuple[tuple[str, ...], ...]
    rows: tuple[tuple[float, ...], ...]

    @property
    def names(self) -> tuple[str, ...]:
        return self.options.names

    def row(self, label: str) -> dict[str, float]:
        """The first row with a label, by the names of its columns."""
        if label not in self.labels:
            raise KeyError(label)
        return dict(zip(self.names, self.rows[self.labels.index(label)], strict=True))

    def to_numpy(self) -> Array:
        """In the tuner's own precision. A count too large for it becomes its largest number."""
        import numpy as np

        dtype = np.dtype(self.options.rules.dtype)
        values = np.array(self.rows, np.float64).reshape(len(self.rows), len(self.names))
        return np.asarray(values.clip(max=np.finfo(dtype).max), dtype)


@with_recursion_limit
def feature_table(
    script: ir.Script, options: FeatureOptions | None = None, *, func: str | None = None
) -> FeatureTable:
    """The features of a function, or of a module's `main` or `func`."""
    options, function = options or FeatureOptions(), select_function(script, func)
    try:
        rows = extract_rows(lower(function, options), options)
    except ScriptError as failure:
        cause = failure.at(function.span).diagnostics[0]
        if cause.code == "symbolic" and not cause.hint:
            cause = cause._replace(hint=_how_to_specialize(function))
        raise ScriptError(cause) from None
    names = options.names
    # A flag is the same on both scales, since `log2(1 + 1)` is 1.
    scale = float if options.is_raw else lambda value: log2(value + 1)
    return FeatureTable(
        options,
        tuple([row.label for row in rows]),
        tuple([tuple(row.slots) for row in rows]),
        tuple([tuple([scale(row.columns.get(name, 0)) for name in names]) for row in rows]),
    )


def _how_to_specialize(func: ir.PrimFunc) -> str:
    sizes = [var.name for var in ir.find(func.params, ir.Var) if var.dtype.is_integer]
    given = " ".join(f"{name}=..." for name in sizes) or "NAME=..."
    return f"give the sizes values: add `{given}`, or use `func.specialize`"


def per_store_features(
    script: ir.Script,
    *,
    gpu: bool = False,
    slots: int = 5,
    curve_samples: int = 10,
    cache_line_bytes: int = 64,
    raw: bool = False,
    keep_select: bool = False,
    func: str | None = None,
) -> Array:
    """meta_schedule's features: float64, one row for each written buffer. See `FeatureOptions`."""
    options = FeatureOptions(
        gpu=gpu,
        slots=slots,
        curve_samples=curve_samples,
        cache_line_bytes=cache_line_bytes,
        raw=raw,
        keep_select=keep_select,
    )
    return feature_table(script, options, func=func).to_numpy()


def primfunc_features(
    script: ir.Script,
    *,
    slots: int = 5,
    cache_line_bytes: int = 64,
    log_scale: bool = False,
    func: str | None = None,
) -> Array:
    """auto_scheduler's features: float32, one row for each piece of memory."""
    options = FeatureOptions(
        convention="auto_scheduler",
        slots=slots,
        cache_line_bytes=cache_line_bytes,
        raw=not log_scale,
    )
    return feature_table(script, options, func=func).to_numpy()


def named_primfunc_features(
    script: ir.Script,
    *,
    slots: int = 5,
    cache_line_bytes: int = 64,
    log_scale: bool = False,
    func: str | None = None,
) -> "dict[str, Array] | None":
    """The columns of `primfunc_features` by name, or None if there are no rows."""
    rows = primfunc_features(
        script, slots=slots, cache_line_bytes=cache_line_bytes, log_scale=log_scale, func=func
    )
    return dict(zip(feature_names(slots), rows.T, strict=True)) if len(rows) else None
