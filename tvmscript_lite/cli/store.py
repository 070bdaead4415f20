"""Keys and values in an SQLite file of bounded size. Whatever goes wrong only loses entries."""

import os
import time
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from zlib import crc32

_MOST_BYTES = 64 * 2**20
_SECONDS_TO_WAIT = 2  # For another process that is writing.
_SECONDS_PER_TICK = 3600  # The time of use is coarse, so that a run of hits rarely writes.
_NO_DAMAGE = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_READONLY", "SQLITE_FULL")
_SETUP = """
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, used, checksum, value);
"""
_KEEP_NEWEST = """
    DELETE FROM entries WHERE rowid IN (
        SELECT id FROM (
            SELECT rowid AS id,
                SUM(2 * LENGTH(key) + LENGTH(value)) OVER (ORDER BY used DESC, rowid DESC) AS size
            FROM entries
        ) WHERE size > ?
    )
"""


def exchange(path: str, wanted: Iterable[str], new: Mapping[str, bytes]) -> dict[str, bytes]:
    """Store the `new` entries, and return those of the `wanted` ones that are there and intact."""
    try:
        import sqlite3
    except ImportError:  # Python can be built without it.
        return {}
    found: dict[str, bytes] = {}
    now, aged = int(time.time()) // _SECONDS_PER_TICK, []
    try:
        with closing(sqlite3.connect(path, _SECONDS_TO_WAIT)) as database:
            database.executescript(_SETUP)
            for key in wanted:
                query = "SELECT used, checksum, value FROM entries WHERE key = ?"
                for used, checksum, value in database.execute(query, [key]).fetchall():
                    if type(value) is bytes and checksum == _checksum(key, value):
                        found[key] = value
                        aged += [(now, key)] if used != now else []
            rows = [(key, now, _checksum(key, value), value) for key, value in new.items()]
            with database:
                database.executemany("UPDATE entries SET used = ? WHERE key = ?", aged)
                database.executemany("REPLACE INTO entries VALUES (?, ?, ?, ?)", rows)
            if rows and os.path.getsize(path) > _MOST_BYTES:
                with database:
                    database.execute(_KEEP_NEWEST, [_MOST_BYTES // 2])
                database.execute("VACUUM")
    except (sqlite3.Error, OSError, ValueError, MemoryError) as failure:
        if not getattr(failure, "sqlite_errorname", "").startswith(_NO_DAMAGE):
            with suppress(OSError):
                os.remove(path)
    return found


def _checksum(key: str, value: bytes) -> int:
    """SQLite notices damage to its own structures, but not to a value."""
    return crc32(value, crc32(key.encode()))
