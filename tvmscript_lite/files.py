"""Decodes a file as Python would, and rewrites it atomically."""

import codecs
import os
import stat
import tokenize
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from tvmscript_lite import limits
from tvmscript_lite.diagnostics import error
from tvmscript_lite.documents import source_for
from tvmscript_lite.reads import read_bytes
from tvmscript_lite.source import Source, Span

_WIDE_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


class TextFile(NamedTuple):
    """A file's text and what it was decoded from. A byte-order mark stays in the text."""

    source: Source
    encoding: str
    content: bytes

    def encode(self, text: str) -> bytes:
        return text.encode(self.encoding)


def decode(content: bytes, name: str) -> TextFile:
    if len(content) > limits.FILE_BYTES:
        message = f"this file is larger than {limits.FILE_BYTES // 2**20} MB"
        raise error(message, Span(Source("", name), 0, 0), code="limit")
    encoding = _WIDE_MARKS.get(content[:4]) or _WIDE_MARKS.get(content[:2], "utf-8")
    if encoding == "utf-8":
        with suppress(SyntaxError):  # Decoding names the place of the fault.
            encoding = tokenize.detect_encoding(iter(content[:4096].splitlines(True)).__next__)[0]
    encoding = encoding.removesuffix("-sig")
    try:
        return TextFile(source_for(content.decode(encoding), name), encoding, content)
    except (UnicodeError, LookupError) as failure:
        good = content[: getattr(failure, "start", 0)]
        source = Source(content.decode("utf-8", "replace"), name)
        offset = min(len(Source(good.decode("utf-8", "replace")).text), len(source.text))
        hint = "save the file as UTF-8, or declare its encoding in a `# coding:` line"
        where = Span(source, offset, offset + 1)
        raise error(f"this is not valid {encoding}", where, hint=hint, code="encoding") from None


def read_file(path: str | os.PathLike[str]) -> TextFile:
    name = os.fspath(path)
    return decode(read_bytes(name), name)


def write_atomically(path: str, content: bytes, expected: bytes | None = None) -> None:
    """Replace a file whole or not at all, keeping its mode and any link to it.

    With `expected`, refuse if the file no longer holds that.
    """
    real = os.path.realpath(path)
    before = os.stat(real) if os.path.exists(real) else None
    if before and not stat.S_ISREG(before.st_mode):  # A device or a pipe cannot be replaced.
        with open(path, "wb") as stream:
            stream.write(content)
        return
    if before and not (before.st_mode & stat.S_IWUSR and os.access(real, os.W_OK)):
        raise PermissionError(13, "the file is read-only", path)
    temporary = os.path.join(os.path.dirname(real), f".tvms-{os.urandom(6).hex()}.tmp")
    try:
        opener = partial(os.open, mode=0o600 if before else 0o666)
        with open(temporary, "xb", opener=opener) as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        if before:
            with suppress(OSError, AttributeError):  # Only root may, and only on POSIX.
                os.chown(temporary, before.st_uid, before.st_gid)
            os.chmod(temporary, stat.S_IMODE(before.st_mode))
        if expected is not None:
            with open(real, "rb") as current:
                if current.read() != expected:
                    raise OSError(0, "the file changed while it was being read", path)
        os.replace(temporary, real)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(temporary)
