"""How `tvms analyze` writes counts and costs, and a model's ranking of its kernels."""

from typing import TYPE_CHECKING

from tvmscript_lite.analysis.formula import Count
from tvmscript_lite.analysis.summary import Cost
from tvmscript_lite.cli.table import format_table
from tvmscript_lite.diagnostics import inert

if TYPE_CHECKING:
    from tvmscript_lite.analysis.models import ModelSummary

_HEADER = ("kernel", "calls", "FLOPs", "read", "written", "FLOP/byte", "of FLOPs")
_LONGEST_FORMULA = 80
# By whether the FLOPs, and whether the bytes, are upper bounds.
_INTENSITY_SIGNS = {
    (False, False): "",
    (True, False): "<= ",
    (False, True): ">= ",
    (True, True): "~",
}


def model_text(name: str, summary: "ModelSummary") -> str:
    counts = summary.total.flops, summary.total.bytes_read, summary.total.bytes_written
    sizes = f"each size were {summary.RANKING_SIZE}; NAME=VALUE gives one"
    note = "" if all(isinstance(each, int) for each in counts) else f"ranked as if {sizes}"
    if max(len(str(each)) for each in counts) > _LONGEST_FORMULA:
        summary, note = summary.evaluated(), f"counted as if {sizes}, and `--json` the formulas"
    whole = summary.total.flops
    rows: list[tuple[str, ...]] = [_HEADER]
    for kernel, cost in summary.costs.items():
        share = "-"
        if isinstance(whole, int) and isinstance(cost.flops, int) and whole:
            share = f"{cost.flops / whole:.1%}"
        rows.append((kernel, f"{summary.calls[kernel]:,}", *cost_cells(cost), share))
    rows.append(("(total)", f"{sum(summary.calls.values()):,}", *cost_cells(summary.total), ""))
    lines = [inert(name), format_table(rows, right=range(1, 7))]
    if listed := ", ".join([f"{what} ({n})" for what, n in summary.not_counted.items()]):
        lines.append(inert(f"not counted: {listed}"))
    return "\n".join([*lines, note] if note else lines)


def model_json(name: str, summary: "ModelSummary") -> dict[str, object]:
    kernels = [
        {"name": kernel, "calls": summary.calls[kernel], **cost_json(cost)}
        for kernel, cost in summary.costs.items()
    ]
    total = cost_json(summary.total)
    return {"function": name, **total, "kernels": kernels, "not_counted": summary.not_counted}


def cost_cells(cost: Cost) -> tuple[str, ...]:
    flops, read, written = (
        name in cost.upper_bounds for name in ("flops", "bytes_read", "bytes_written")
    )
    sign = _INTENSITY_SIGNS[flops, read or written] if cost.flops != 0 else ""
    return (
        bounded(number(cost.flops), flops),
        bounded(_size(cost.bytes_read), read),
        bounded(_size(cost.bytes_written), written),
        "-" if cost.intensity is None else f"{sign}{cost.intensity:,.2f}",
    )


def bounded(text: str, is_upper_bound: bool) -> str:
    return f"<= {text}" if is_upper_bound else text


def number(count: Count) -> str:
    return f"{count:,}" if isinstance(count, int) else str(count)


def _size(count: Count) -> str:
    if not isinstance(count, int):
        return str(count)
    units = ("B", "KiB", "MiB", "GiB", "TiB")
    power = max(count.bit_length() - 1, 0) // 10
    if not 0 < power < len(units):
        return f"{count:,} B"
    return f"{count / 1024**power:.1f} {units[power]}"


def cost_json(cost: Cost) -> dict[str, object]:
    return {
        "flops": plain(cost.flops),
        "bytes_read": plain(cost.bytes_read),
        "bytes_written": plain(cost.bytes_written),
        "intensity": cost.intensity,
        "upper_bounds": cost.upper_bounds,
    }


def plain(count: Count) -> int | str:
    return count if isinstance(count, int) else str(count)
