"""Measures whether `check --tvm 0.27` reports an error just where TVM 0.27 refuses a script.

    python benchmarks/refusals.py CORPUS [--seed N] [--scripts N]

Scripts that TVM loads are each damaged in a few ways. Each disagreement is listed.
"""

import argparse
import difflib
import gc
import inspect
import os
import random
import re
import signal
import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import corpus
import oracle
from damage import KINDS, Damage
from tvmscript_lite.check import check_source

_SETS = ["closed/v0.26.0", "native/v0.26.0", *corpus.KERNELS, "dumps/lowered"]
_LONGEST_SCRIPT = 4000
_KINDS_PER_SCRIPT = 6
_SECONDS_PER_SCRIPT = 20


class Trial(NamedTuple):
    """`refusal` is TVM's message, and is empty if it loads the text."""

    name: str
    kind: str
    original: str
    text: str
    refusal: str


def refusal(text: str) -> str:
    """What TVM says of a text. It is asked in a child process, and a crash is a refusal."""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        signal.alarm(_SECONDS_PER_SCRIPT)
        gc.disable()  # A collection would copy all of the parent's memory.
        inspect.getmodule = _module_of  # type: ignore[assignment]
        try:
            (oracle.import_file if re.search(r"(?m)^from tvm", text) else oracle.parse)(text)
        except BaseException as error:
            os.write(writer, " ".join(f"{type(error).__name__}: {error}".split())[:300].encode())
        os._exit(0)
    os.close(writer)
    with os.fdopen(reader, errors="replace") as pipe:
        message = pipe.read()
    return "crashed" if os.waitpid(child, 0)[1] else message


def _module_of(value: object, filename: str | None = None) -> ModuleType | None:
    """TVM's decorators inspect the stack, and Python then searches all modules for each frame."""
    return sys.modules.get(getattr(value, "__module__", ""))


def trials(folder: Path, seed: int, count: int) -> Iterator[Trial]:
    """Some scripts as they are, and those that TVM loads also damaged."""
    oracle.parse("@T.prim_func\ndef main():\n    T.evaluate(0)\n")  # So that no child imports.
    rng = random.Random(seed)
    scripts = [each for each in corpus.scripts(folder, _SETS) if _is_suitable(each.text)]
    for script in rng.sample(scripts, min(count, len(scripts))):
        text = script.text
        yield Trial(script.name, "none", text, text, message := refusal(text))
        if not message:
            damage, kinds = Damage(text, rng), rng.sample([*KINDS], len(KINDS))
            damaged = [(kind, new) for kind in kinds if (new := damage.apply(kind))]
            for kind, new in damaged[:_KINDS_PER_SCRIPT]:
                yield Trial(script.name, kind, text, new, refusal(new))


def _is_suitable(text: str) -> bool:
    return len(text) <= _LONGEST_SCRIPT and text.isascii() and "@R." not in text


def report(results: Iterator[Trial]) -> None:
    refused, caught, loaded, accused = (Counter[str]() for _ in range(4))
    for trial in results:
        errors = check_source(trial.text, dialect="0.27", select=["errors"])
        (refused if trial.refusal else loaded).update([trial.kind, "all"])
        if errors:
            (caught if trial.refusal else accused).update([trial.kind, "all"])
        if bool(errors) != bool(trial.refusal):
            changes = difflib.ndiff(trial.original.splitlines(), trial.text.splitlines())
            lines = [" ".join(each.split()) for each in changes if each[0] in "+-"]
            verdict = f"false: {errors[0].message}" if errors else f"missed: {trial.refusal}"
            print(trial.name, trial.kind, verdict, " ".join(lines)[:300], sep="\t")
    print("\n| Damage | Reported, of refused | Reported, of loaded |\n|---|--:|--:|")
    for kind in ["none", *KINDS, "all"]:
        print(f"| {kind} | {caught[kind]} / {refused[kind]} | {accused[kind]} / {loaded[kind]} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path, help="the folder that figures.py builds")
    parser.add_argument("--seed", type=int, default=3)
    parser.add_argument("--scripts", type=int, default=150, help="how many scripts to damage")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    report(trials(args.corpus, args.seed, args.scripts))


if __name__ == "__main__":
    main()
