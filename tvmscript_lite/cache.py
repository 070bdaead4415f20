"""Where results that are slow to make are kept between runs."""

import os
import sys
from contextlib import suppress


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


def trim(folder: os.PathLike[str], most_bytes: int) -> None:
    """Remove a folder's files, oldest first, until the rest fit. Others may be at it too."""
    files = []
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(OSError):
                if entry.is_file():
                    files.append((entry.stat().st_mtime_ns, entry.stat().st_size, entry.path))
    for _, size, path in sorted(files, reverse=True):
        if (most_bytes := most_bytes - size) < 0:
            with suppress(OSError):
                os.remove(path)
