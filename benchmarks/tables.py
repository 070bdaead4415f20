"""Markdown tables, as `docs/figures.md` shows them."""

from collections.abc import Iterable, Sequence


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]], *, labels: int = 1) -> str:
    """The first `labels` columns hold text. The others hold numbers, and are aligned right."""
    rule = "|" + "---|" * labels + "--:|" * (len(header) - labels)
    return "\n".join([_line(header), rule, *map(_line, rows)])


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:.3f}"


def ratio(theirs: float, ours: float) -> str:
    """The peer's time over ours, in bold if that is a loss."""
    text = f"{theirs / ours:.2f}"
    return f"**{text}**" if theirs < ours else text


def _line(cells: Sequence[str]) -> str:
    return "|" + "".join(f" {cell} |" if cell else " |" for cell in cells)
