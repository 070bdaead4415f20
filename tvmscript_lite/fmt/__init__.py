"""The formatter: the printer's spelling and spacing, with everything that the author wrote."""

from tvmscript_lite.fmt.formatter import Style, format_file, format_source

__all__ = ["Style", "format_file", "format_source"]
