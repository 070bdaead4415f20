"""Which files git ignores. git itself is asked, and its rules are applied where it cannot say."""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from unicodedata import normalize

# pathspec lets a pattern match all that lies below a match, too, which breaks negations such as
# `!*/`. With this after both the pattern and the path, it matches that one entry alone.
_END = "\0"
# What pathspec reads otherwise than git, in forms on which they agree.
_RESPELLED = {
    r"(^!?|/)\*\*$": r"\1**/*",
    r"^ ": "[ ]",
    r"\[:alnum:\]": "a-zA-Z0-9",
    r"\[:alpha:\]": "a-zA-Z",
    r"\[:digit:\]": "0-9",
    r"\[:lower:\]": "a-z",
    r"\[:upper:\]": "A-Z",
}
_PLAIN = re.compile(r"[\w.-]*\*?[\w.-]*")
# A hook inherits these, and they hold for the hook's own folder only.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


class Patterns:
    """The lines of a `.gitignore`. A path counts from its folder, and a folder's ends in `/`."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._rules: list[tuple[bool, re.Pattern[str], bool]] = []
        for line in lines:
            line = re.sub(r"(\\.)| +$", r"\1", line)
            glob = line.removesuffix("/")
            for form, plain in _RESPELLED.items():
                glob = re.sub(form, plain, glob)
            if glob in ("", "!") or re.sub(r"\\.", "", glob).endswith("\\"):
                continue
            if _PLAIN.fullmatch(glob):  # Such as the default exclusions. pathspec is slow to load.
                name = re.escape(glob).replace(r"\*", "[^/]*")
                self._rules.append((True, re.compile(f"(?:^|/){name}{_END}"), line.endswith("/")))
                continue
            from pathspec import GitIgnoreSpec

            with suppress(ValueError, re.error):  # As in git, a malformed pattern matches nothing.
                for pattern in GitIgnoreSpec.from_lines([glob + _END]).patterns:
                    if regex := getattr(pattern, "regex", None):
                        self._rules.append((bool(pattern.include), regex, line.endswith("/")))

    def verdict(self, path: str) -> bool | None:
        """Whether the last pattern that matches this very entry ignores it."""
        entry, is_folder = path.removesuffix("/") + _END, path.endswith("/")
        for ignores, regex, needs_folder in reversed(self._rules):
            if (is_folder or not needs_folder) and regex.search(entry):
                return ignores
        return None

    def cover(self, path: str) -> bool:
        """Whether a path is ignored, or a folder above it."""
        return any(self.verdict(path[: part.end()]) for part in re.finditer("[^/]+/?", path))


class Ignored:
    """Tells which entries to pass over in one walk from `top`, which is itself wanted."""

    def __init__(self, top: str) -> None:
        self._top = os.path.abspath(top)
        self._listing: Callable[[str], set[str]] = cache(self._find_listing)
        self._rules: Callable[[str], list[tuple[str, Patterns]]] = cache(self._find_rules)

    def __call__(self, folder: str, name: str) -> bool:
        """A folder's `name` ends in `/`."""
        folder = os.path.abspath(folder)
        path = os.path.join(folder, name.removesuffix("/"))
        if listing := self._listing(folder):
            return normalize("NFC", path) not in listing
        for root, patterns in self._rules(folder):
            verdict = patterns.verdict(relative(os.path.join(folder, name), root))
            if verdict is not None:
                return verdict
        return False

    def _find_listing(self, folder: str) -> set[str]:
        if folder == self._top or _is_repository(folder):
            return _listed_by_git(folder)
        return self._listing(os.path.dirname(folder))

    def _find_rules(self, folder: str) -> list[tuple[str, Patterns]]:
        """The patterns that hold in a folder, nearest first, with the folders they count from."""
        parent = os.path.dirname(folder)
        is_top = parent == folder or _is_repository(folder)
        found = []
        for name in (".gitignore", ".git/info/exclude"):
            with suppress(OSError), open(os.path.join(folder, name), "rb") as stream:
                text = os.fsdecode(stream.read()).removeprefix("\ufeff")
                found.append((folder, Patterns(re.split(r"\r?\n", text))))
        return found + ([] if is_top else self._rules(parent))


def relative(path: str, root: str) -> str:
    """A path as patterns see it."""
    return os.path.relpath(path, root).replace(os.sep, "/") + "/" * path.endswith("/")


def _is_repository(folder: str) -> bool:
    return os.path.exists(os.path.join(folder, ".git"))


def _listed_by_git(folder: str) -> set[str]:
    """The files below a folder that are tracked or not ignored, and the folders that lead to them.

    It is empty without git, outside a repository, and within an ignored folder.
    """
    import subprocess

    # A repository's own settings could name a program as its `fsmonitor`.
    command = [
        "git",
        "-c",
        "core.fsmonitor=",
        "-C",
        folder,
        "ls-files",
        "-coz",
        "--exclude-standard",
    ]
    environment = {name: text for name, text in os.environ.items() if name not in _HOOK_VARIABLES}
    try:
        done = subprocess.run(
            command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=True
        )
    except (OSError, subprocess.CalledProcessError):
        return set()
    entries = set()
    for name in os.fsdecode(done.stdout).split("\0"):
        while name and name not in entries:
            entries.add(name)
            name = name.rpartition("/")[0]
    return {normalize("NFC", os.path.normpath(os.path.join(folder, name))) for name in entries}
