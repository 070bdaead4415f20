"""Where results that are slow to make are kept between runs."""

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from zlib import crc32

_SECONDS_TO_ABANDON = 24 * 3600


def cache_directory() -> str | None:
    """The user's cache for this package, made if need be; None if there can be none."""
    path = os.environ.get("TVMS_CACHE_DIR") or os.path.join(_platform_cache(), "tvmscript-lite")
    try:
        os.makedirs(path, mode=0o700, exist_ok=True)
    except OSError:
        return None
    return path


def _platform_cache() -> str:
    variable, fallback = {
        "win32": ("LOCALAPPDATA", "~/AppData/Local"),
        "darwin": ("XDG_CACHE_HOME", "~/Library/Caches"),
    }.get(sys.platform, ("XDG_CACHE_HOME", "~/.cache"))
    return os.environ.get(variable) or os.path.expanduser(fallback)


def kept(name: str, inputs: bytes, make: Callable[[], bytes]) -> bytes:
    """What `make` gives for some inputs, from a file of the cache if that has it whole.

    One checksum covers the inputs and the content, so it also tells a file that is half written.
    """
    if not (folder := cache_directory()):
        return make()
    path, seed = os.path.join(folder, name), crc32(inputs)
    with suppress(OSError), open(path, "rb") as stream:
        if stream.read(4) == crc32(content := stream.read(), seed).to_bytes(4):
            return content
    content = make()
    with suppress(OSError), open(path, "wb") as output:
        output.write(crc32(content, seed).to_bytes(4) + content)
    return content


def trim(folder: os.PathLike[str], most_bytes: int) -> None:
    """Remove a folder's files, oldest first, until the rest fit. Others may be at it too.

    A subfolder is some process's scratch space, which a kill has left behind if it is old.
    """
    files = []
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(OSError):
                if entry.is_file():
                    files.append((entry.stat().st_mtime_ns, entry.stat().st_size, entry.path))
                elif entry.stat().st_mtime < time.time() - _SECONDS_TO_ABANDON:
                    from shutil import rmtree

                    rmtree(entry.path)
    for _, size, path in sorted(files, reverse=True):
        if (most_bytes := most_bytes - size) < 0:
            with suppress(OSError):
                os.remove(path)
