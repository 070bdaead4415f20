"""Errors and likely mistakes in scripts. A mistake is reported only where it can be shown."""

from tvmscript_lite.check.files import Report, check_file, check_source

__all__ = ["Report", "check_file", "check_source"]
