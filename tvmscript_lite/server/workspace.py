"""The open files: their texts in the editor's units, and keeping their findings up to date."""

import asyncio
import gc
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple
from urllib.parse import unquote

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path
from pygls.workspace import PositionCodec, TextDocument

from tvmscript_lite import __version__
from tvmscript_lite.diagnostics import Diagnostic, ScriptError, inert
from tvmscript_lite.lazy import lazy_property
from tvmscript_lite.server.findings import UNCHECKED, Findings, Settings
from tvmscript_lite.server.names import Names
from tvmscript_lite.server.text import NOTEBOOK, Position, Text, lines_of
from tvmscript_lite.source import Edit, Span

_POLL_SECONDS = 1.0  # Not every editor can watch files, so we look at them ourselves.
_LONG_CHECK_SECONDS = 1.0
_SEVERITIES = {
    "error": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
    "note": types.DiagnosticSeverity.Information,
}

# pygls also ends a line at a form feed or U+2028. Editors do not, so it would misplace their edits.
TextDocument.lines = property(lambda self: lines_of(self.source))  # type: ignore[method-assign, assignment]


class _Cell(NamedTuple):
    uri: str
    version: int | None


class Snapshot:
    """An open file at one moment."""

    def __init__(
        self, uri: str, text: Text, cells: list[_Cell], settings: Settings, codec: PositionCodec
    ) -> None:
        self.uri, self.text, self.cells, self.settings = uri, text, cells, settings
        self._codec = codec
        self.findings: asyncio.Future[list[Diagnostic]] = asyncio.Future()

    @lazy_property
    def names(self) -> Names:
        return Names(self.settings.open(self.text.source))

    def cell(self, uri: str) -> int:
        return [unquote(each.uri) for each in self.cells].index(unquote(uri))

    def offset(self, uri: str, position: types.Position) -> int | None:
        lines = self.text.lines[cell := self.cell(uri)]
        if position.line >= len(lines):
            return None
        at = self._codec.position_from_client_units(lines, position)
        column = min(at.character, len(lines[at.line].rstrip("\r\n")))
        return self.text.offset(Position(cell, at.line, column))

    def location(self, span: Span) -> types.Location:
        start, end = self.text.position(span.start), self.text.position(span.end)
        end = end if end.cell == start.cell else start
        return types.Location(self.cells[start.cell].uri, self._range(start, end))

    def _range(self, start: Position, end: Position) -> types.Range:
        whole = types.Range(types.Position(*start[1:]), types.Position(*end[1:]))
        return self._codec.range_to_client_units(self.text.lines[start.cell], whole)

    def changes(self, edited: str) -> dict[str, list[types.TextEdit]]:
        found: dict[str, list[types.TextEdit]] = {}
        for start, end, text in self.text.changes(edited):
            edit = types.TextEdit(self._range(start, end), text)
            found.setdefault(self.cells[start.cell].uri, []).append(edit)
        return found

    def edit(self, edits: Iterable[Edit]) -> types.WorkspaceEdit:
        return types.WorkspaceEdit(self.changes(self.text.source.edited(edits)))

    def shown(self, finding: Diagnostic) -> tuple[str, types.Diagnostic]:
        """A finding as the editor takes it, and the cell that it is in."""
        span, source = finding.span, self.text.source
        at = self.location(span if span and span.source is source else Span(source, 0, 0))
        message = inert(finding.message + (f"\nhint: {finding.hint}" if finding.hint else ""))
        severity = _SEVERITIES[finding.severity]
        return at.uri, types.Diagnostic(at.range, message, severity, finding.code, source="tvms")


class Server(LanguageServer):
    """Findings are made in a thread of their own, so that a long check holds up no request.

    A file is known by the URI of its text, or of its notebook.
    """

    def __init__(self, settings_for: Callable[[str], Settings]) -> None:
        cells = [types.NotebookCellLanguage("python")]
        notebooks = types.NotebookDocumentSyncOptions(
            [types.NotebookDocumentFilterWithCells(cells)]
        )
        super().__init__("tvms", __version__, notebook_document_sync=notebooks)
        self._settings_for = settings_for
        self._snapshots: dict[str, Snapshot] = {}
        self._findings: dict[str, Findings] = {}
        self._marked: dict[str, set[str]] = {}  # The cells of each file that show findings.
        self._queue: dict[str, None] = {}
        self._has_work = asyncio.Event()
        self._worker = ThreadPoolExecutor(1)

    def _key(self, uri: str) -> str:
        notebook = self.workspace.get_notebook_document(cell_uri=uri)
        return unquote(notebook.uri if notebook else uri)

    def snapshot(self, uri: str) -> Snapshot | None:
        """The open file that has this text or cell."""
        found = self._snapshots.get(self._key(uri))
        return found if found and unquote(uri) in [unquote(x.uri) for x in found.cells] else None

    def update(self, uri: str) -> None:
        """Take note that a file was opened, changed or closed."""
        if (old := self._snapshots.pop(key := self._key(uri), None)) and not old.findings.done():
            old.findings.set_result([])
        if notebook := self.workspace.get_notebook_document(notebook_uri=uri):
            uris = [x.document for x in notebook.cells if x.kind == types.NotebookCellKind.Code]
            documents = [self.workspace.text_documents.get(unquote(each)) for each in uris]
            cells = [each for each in documents if each and each.language_id == "python"]
            language = NOTEBOOK
        elif notebook := self.workspace.get_notebook_document(cell_uri=uri):
            return self.update(notebook.uri)
        elif document := self.workspace.text_documents.get(key):
            cells, language = [document], document.language_id or ""
        else:
            self._findings.pop(key, None)
            return self._publish(key, None, [])
        text = Text(to_fs_path(uri) or "untitled", language, [each.source for each in cells])
        settings = self._settings_for(text.path)
        if key not in self._findings or not self._findings[key].is_current(settings):
            self._findings[key] = Findings(settings)
        versions = [_Cell(each.uri, each.version) for each in cells]
        self._snapshots[key] = Snapshot(
            uri, text, versions, settings, self.workspace.position_codec
        )
        self._queue[key] = None
        return self._has_work.set()

    async def check_forever(self) -> None:
        """Check the latest text of each file that has changed. Those in between are passed over."""
        while await self._has_work.wait():
            self._has_work.clear()
            while self._queue:
                del self._queue[key := next(iter(self._queue))]
                if snapshot := self._snapshots.get(key):
                    work = self._worker.submit(_check, self._findings[key], snapshot.text)
                    findings = await asyncio.wrap_future(work)
                    if snapshot is self._snapshots.get(key):
                        snapshot.findings.set_result(findings)
                        with _surviving():
                            self._publish(key, snapshot, findings)

    async def watch_forever(self) -> None:
        """Check a file again when its settings change, or a file that it takes values from."""
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            for key, snapshot in [*self._snapshots.items()]:
                with _surviving():
                    if not self._findings[key].is_current(self._settings_for(snapshot.text.path)):
                        self.update(snapshot.uri)

    def _publish(self, key: str, snapshot: Snapshot | None, findings: list[Diagnostic]) -> None:
        versions = dict(snapshot.cells if snapshot else [])
        cells: dict[str, list[types.Diagnostic]] = {
            uri: [] for uri in [*self._marked.pop(key, ()), *versions]
        }
        for uri, shown in map(snapshot.shown, findings) if snapshot and versions else ():
            cells[uri].append(shown)
            self._marked.setdefault(key, set()).add(uri)
        for uri, listed in cells.items():
            params = types.PublishDiagnosticsParams(uri, listed, versions.get(uri))
            self.text_document_publish_diagnostics(params)


@contextmanager
def _surviving() -> Iterator[None]:
    """A fault with one file must not end the task that serves them all."""
    try:
        yield
    except Exception:
        traceback.print_exc()


def _check(findings: Findings, text: Text) -> list[Diagnostic]:
    start = time.thread_time()
    try:
        found = findings.of(text.source)
        if time.thread_time() - start > _LONG_CHECK_SECONDS:
            gc.collect()  # Or else its garbage would hold up the findings of some later edit.
        return found
    except ScriptError as failure:
        return [*failure.diagnostics]
    except Exception as failure:  # Silence would pass for "no findings".
        traceback.print_exc()
        message = f"nothing is checked: internal error: {type(failure).__name__}: {failure}"
        return [Diagnostic(message, None, "this is a fault in tvms", UNCHECKED)]
