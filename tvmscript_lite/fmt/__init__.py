"""The formatter: gives scripts the printer's spelling and spacing, and keeps all else."""

from tvmscript_lite.fmt.formatter import Style, format_file, format_source, would_change

__all__ = ["Style", "format_file", "format_source", "would_change"]
