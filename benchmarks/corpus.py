"""The corpus: a folder of TVM's own scripts, built from a clone of TVM and kept outside this one.

A *set* is a folder of scripts within it:

    closed/REF      functions and modules from TVM's tests that need no code around them
    native/REF      the same, if they use the tile and device constructs that came with 0.25
    relax/REF       the same, if they hold Relax
    files/REF       whole Python files that hold scripts
    dumps/KIND      what TVM 0.27 prints for operators and models; see `dumps.py`
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import harvest

REPOSITORY = Path(__file__).resolve().parent.parent
DEFAULT = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "tvmscript-lite-corpus")

# Git references in TVM, and the version that each is read as. The commit is of July 2021.
VERSIONS = {
    "29e958d": "0.7",
    "v0.8.0": "0.8",
    "v0.10.0": "0.10",
    "v0.12.0": "0.12",
    "v0.19.0": "0.19",
    "v0.24.0": "0.24",
    "v0.26.0": "0.26",
}
KERNELS = ["dumps/gpu", "dumps/plain", "dumps/scheduled"]
RELAX = ["relax/v0.19.0", "relax/v0.24.0", "relax/v0.26.0"]
SETS = [
    *[f"{kind}/{ref}" for kind in ("closed", "files") for ref in VERSIONS],
    *["native/v0.26.0", *RELAX, *KERNELS, "dumps/lowered", "dumps/models"],
]


class CorpusError(Exception):
    """The corpus cannot be built or used. The message says what to do."""


class Script(NamedTuple):
    """One file of a corpus, such as `closed/v0.19.0/schedule_tensorize__matmul_L12.py`."""

    corpus: Path
    name: str

    @property
    def path(self) -> Path:
        return self.corpus / self.name

    @property
    def set(self) -> str:
        return self.name.rpartition("/")[0]

    @property
    def version(self) -> str:
        return VERSIONS.get(self.path.parent.name, "0.27")

    @property
    def text(self) -> str:
        return self.path.read_text(encoding="utf-8")


def scripts(corpus: Path, patterns: Iterable[str]) -> list[Script]:
    """The scripts in the sets that match these glob patterns, sorted by name."""
    paths = sorted(path for pattern in patterns for path in corpus.glob(f"{pattern}/*.py"))
    return [Script(corpus, path.relative_to(corpus).as_posix()) for path in paths]


def ensure(corpus: Path, clone: Path) -> None:
    """Builds the corpus from a clone of TVM, unless it is there."""
    if corpus.resolve().is_relative_to(REPOSITORY):
        raise CorpusError(f"{corpus} is in this repository, and TVM's scripts must stay outside it")
    if not corpus.exists() or (corpus.is_dir() and not any(corpus.iterdir())):
        _build(corpus.resolve(), clone)
    elif missing := [name for name in SETS if not (corpus / name).is_dir()]:
        raise CorpusError(f"{corpus} lacks {missing[0]}; name a new folder with --corpus")


def _build(corpus: Path, clone: Path) -> None:
    """The folder appears in one step, so that an interrupted build leaves no partial corpus."""
    if missing := [ref for ref in VERSIONS if not harvest.has_commit(clone, ref)]:
        raise CorpusError(
            f"{clone} lacks {', '.join(missing)}; "
            "it must be a clone of apache/tvm with the whole history and the tags"
        )
    corpus.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=corpus.parent) as scratch:
        partial = Path(scratch, corpus.name)
        for ref in VERSIONS:
            print(f"corpus: reading {ref}", file=sys.stderr)
            write(partial, harvest.harvest(clone, ref))
        print("corpus: having TVM print its operators", file=sys.stderr)
        # Compiling starts threads in TVM, and this process is going to fork.
        command = [sys.executable, str(Path(__file__).with_name("dumps.py")), str(partial)]
        if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
            raise CorpusError(f"TVM could not print its operators:\n{done.stderr}")
        partial.rename(corpus)


def write(corpus: Path, files: Iterable[tuple[str, str]]) -> None:
    for name, text in files:
        (corpus / name).parent.mkdir(parents=True, exist_ok=True)
        (corpus / name).write_text(text, encoding="utf-8")
