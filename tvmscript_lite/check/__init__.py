"""Errors and likely mistakes in scripts. A mistake is reported only where it can be shown."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tvmscript_lite.check.files import Report, check_file, check_source

__all__ = ["Report", "check_file", "check_source"]


def __getattr__(name: str) -> Any:
    """The rules load on first use, since a run whose results are cached needs only `codes`."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from tvmscript_lite.check import files

    return getattr(files, name)
