"""Times how soon the language server's findings follow an edit, beside a whole `tvms check`.

    python benchmarks/editing.py CORPUS/dumps/models/decoder_20_gpu.py

Each edit types one character in a function, or deletes it again. The time runs from sending the
edit over stdio until the findings arrive, which must show the slip, if it is one.
"""

import argparse
import asyncio
import re
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path
from statistics import median

from lsprotocol import types
from pygls.lsp.client import LanguageClient

from tvmscript_lite.frontend.scripts import ScriptDefinition, ScriptFile
from tvmscript_lite.source import Source

_TVMS = [sys.executable, "-m", "tvmscript_lite"]
_ROUNDS = 3
_EDITS = 10  # Of each kind, spread over the file's functions.


def whole_check(path: Path, by_cpu: bool) -> float:
    def now() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime if by_cpu else time.perf_counter()

    start = now()
    subprocess.run([*_TVMS, "check", "--no-cache", path], capture_output=True)
    return now() - start


def last_name(part: ScriptDefinition) -> int:
    """Where the last name that a function reads begins."""
    code = "\n".join([part.line.code, *[each.code for each in part.line.walk()]])
    *_, name = re.findall(r"(?:[(\[] *|, |return )([^\W\d]\w*)(?=[,)\]]|$)", code)
    *_, match = re.finditer(rf"\b{name}\b", part.span.text)
    return part.span.start + match.start()


def last_line(part: ScriptDefinition) -> int:
    *_, line = part.line.walk()
    return part.span.source.line_around(line.start)[0]


def first_dtype(part: ScriptDefinition) -> int:
    """Where the dtype of a function's first parameter begins."""
    return part.span.source.text.index('"', part.line.start) + 1


_KINDS: list[tuple[str, Callable[[ScriptDefinition], int], str]] = [
    ("a misspelt name", last_name, "q"),
    ("an open bracket", last_name, "("),
    ("an empty line", last_line, "\n"),
    ("a parameter's dtype", first_dtype, "q"),
]


async def edit_times(path: Path, by_cpu: bool) -> dict[str, list[float]]:
    client, uri, text = LanguageClient("benchmark", "1"), path.resolve().as_uri(), path.read_text()
    published: asyncio.Queue[Sequence[types.Diagnostic]] = asyncio.Queue()
    client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(
        lambda params: published.put_nowait(params.diagnostics)
    )
    await client.start_io(*_TVMS, "server")
    await client.initialize_async(types.InitializeParams(types.ClientCapabilities()))

    def now() -> float:
        if not by_cpu or not client._server:
            return time.perf_counter()
        threads = Path(f"/proc/{client._server.pid}/task").glob("*/schedstat")
        return sum(int(each.read_text().split()[0]) for each in threads) / 1e9

    start, version = now(), 0
    item = types.TextDocumentItem(uri, "python", version, text)
    client.text_document_did_open(types.DidOpenTextDocumentParams(item))
    before = await published.get()
    times = {"opening the file": [now() - start]}
    parts = [x for each in ScriptFile(Source(text)).definitions for x in each.parts]
    for is_relax, (kind, place, slip) in product([False, True], _KINDS):
        kind = f"{'Relax' if is_relax else 'kernel'}: {kind}"
        chosen = [each for each in parts if each.is_relax == is_relax]
        for i in range(_EDITS if chosen else 0):
            part = chosen[i * len(chosen) // _EDITS]
            line, column = part.span.source.position(place(part))
            at = types.Position(line - 1, column - 1)
            after = types.Position(line, 0) if slip == "\n" else types.Position(line - 1, column)
            for end, typed in (at, slip), (after, ""):
                start, version = now(), version + 1
                change = types.TextDocumentContentChangePartial(types.Range(at, end), typed)
                document = types.VersionedTextDocumentIdentifier(version, uri)
                client.text_document_did_change(
                    types.DidChangeTextDocumentParams(document, [change])
                )
                assert (len(await published.get()) != len(before)) == bool(typed.strip())
                times.setdefault(kind, []).append(now() - start)
    await client.shutdown_async(None)
    client.exit(None)
    await client.stop()  # type: ignore[no-untyped-call]
    return times


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("file", type=Path)
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy Linux machine")
    args = parser.parse_args()
    whole = min(whole_check(args.file, args.cpu) for _ in range(_ROUNDS))
    print(f"{'tvms check --no-cache':30}{whole:6.2f} s")
    for kind, times in asyncio.run(edit_times(args.file, args.cpu)).items():
        typical, worst = median(times), max(times)
        print(f"{kind:30}{typical:6.2f} s {typical / whole:6.1%}   at worst {worst / whole:.1%}")


if __name__ == "__main__":
    main()
