"""The features of many files or scripts, on any executor."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor, Future
from functools import partial
from typing import Any, NamedTuple

from tvmscript_lite import ir
from tvmscript_lite.analysis.features.options import FeatureOptions
from tvmscript_lite.analysis.features.table import FeatureTable, feature_table
from tvmscript_lite.api import by_name, require_scripts
from tvmscript_lite.diagnostics import Diagnostic, ScriptError
from tvmscript_lite.files import decode
from tvmscript_lite.frontend.scripts import ScriptFile
from tvmscript_lite.query.functions import functions_in


class Extracted(NamedTuple):
    """One function's `table`, or the `errors` that stood in its way.

    `function` is empty if the whole file failed, and `path` if the script came from no file.
    """

    path: str
    function: str
    table: FeatureTable | None
    errors: tuple[Diagnostic, ...] = ()


def batch_features(
    inputs: Iterable[str | os.PathLike[str] | ir.Script],
    options: FeatureOptions | None = None,
    *,
    executor: Executor | None = None,
    in_flight: int = 256,
    dialect: str | None = None,
    values: Mapping[str, Any] | None = None,
) -> Iterator[Extracted]:
    """Each function of each path or script, in order. A faulty one does not stop the rest.

    Files are read here and parsed by the workers, which therefore need no shared disk. At most
    `in_flight` inputs are under way at once, so `inputs` may be longer than fits in memory.
    """
    if isinstance(inputs, str | os.PathLike | ir.Node):
        raise TypeError("inputs must be a list of paths or scripts, not a single one")
    chosen = options or FeatureOptions()
    pending: deque[Future[list[Extracted]]] = deque()
    try:
        for each in inputs:
            task = _task(each, chosen, dialect, values)
            if executor is None:
                yield from task()
                continue
            pending.append(executor.submit(task))
            if len(pending) >= in_flight:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def script_features(
    path: str, name: str, read: Callable[[], ir.Script], options: FeatureOptions
) -> list[Extracted]:
    """The functions of one script. A module's are called `Module.function`."""
    try:
        functions = functions_in(read(), name)
    except ScriptError as failure:
        return [Extracted(path, name, None, failure.diagnostics)]
    found = []
    for member, func in functions.items():
        try:
            found.append(Extracted(path, member, feature_table(func, options)))
        except ScriptError as failure:
            found.append(Extracted(path, member, None, failure.diagnostics))
    return found


def _task(
    given: str | os.PathLike[str] | ir.Script,
    options: FeatureOptions,
    dialect: str | None,
    values: Mapping[str, Any] | None,
) -> Callable[[], list[Extracted]]:
    if isinstance(given, ir.Script):
        return partial(_from_script, given, options)
    path = os.fspath(given)
    try:
        with open(path, "rb") as stream:
            return partial(_from_file, path, stream.read(), options, dialect, values)
    except OSError as failure:
        cause = Diagnostic(f"{path}: {(failure.strerror or str(failure)).lower()}", code="io")
        return partial(list, [Extracted(path, "", None, (cause,))])


def _from_script(script: ir.Script, options: FeatureOptions) -> list[Extracted]:
    return script_features("", script.name, lambda: script, options)


def _from_file(
    path: str,
    content: bytes,
    options: FeatureOptions,
    dialect: str | None,
    values: Mapping[str, Any] | None,
) -> list[Extracted]:
    try:
        file = ScriptFile(decode(content, path).source, dialect, values)
        scripts = by_name(require_scripts(file))
    except ScriptError as failure:
        return [Extracted(path, "", None, failure.diagnostics)]
    return [
        each
        for name, found in scripts.items()
        for each in script_features(path, name, partial(file.read, found), options)
    ]
