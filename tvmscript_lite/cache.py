"""Where results that are slow to make are kept between runs."""

import os
import sys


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
