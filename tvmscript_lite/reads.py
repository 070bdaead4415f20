"""Records which files some work reads, so that its result can be kept until one of them changes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from tvmscript_lite import limits

# A path and the digest of its content, which is empty if there was no file to read.
Read = tuple[str, str]

_reads: ContextVar[set[Read] | None] = ContextVar("reads", default=None)


@contextmanager
def recording() -> Iterator[set[Read]]:
    token = _reads.set(reads := set[Read]())
    try:
        yield reads
    finally:
        _reads.reset(token)


def record(path: str, content: bytes | None) -> None:
    """Say that a file had this content or, with None, that it was looked for in vain."""
    if (reads := _reads.get()) is not None:
        reads.add((path, "" if content is None else digest(content)))


def include(others: set[Read]) -> None:
    """Add what another process has read on our behalf."""
    if (reads := _reads.get()) is not None:
        reads |= others


def read_bytes(path: str) -> bytes:
    """A file's content, cut off just past the size limit."""
    with open(path, "rb") as stream:
        record(path, content := stream.read(limits.FILE_BYTES + 1))
    return content


def is_file(path: str) -> bool:
    """Like `os.path.isfile`, for work whose result depends on the answer."""
    if (reads := _reads.get()) is not None:
        reads.add((path, current_digest(path)))
    return os.path.isfile(path)


def current_digest(path: str) -> str:
    """What would be recorded for a path now. A pipe is not opened, as that would drain it."""
    try:
        return digest(read_bytes(path)) if os.path.isfile(path) else ""
    except OSError:
        return ""


def digest(content: bytes) -> str:
    from hashlib import sha256

    return sha256(content).hexdigest()
