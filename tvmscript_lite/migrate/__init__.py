"""Rewrites the scripts of a file for another TVM version, by small edits of their text."""

from tvmscript_lite.migrate.migrator import Migration, migrate_file, migrate_source

__all__ = ["Migration", "migrate_file", "migrate_source"]
