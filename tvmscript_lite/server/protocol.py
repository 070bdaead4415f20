"""The requests and notifications of the Language Server Protocol."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from tvmscript_lite.check.fixes import fixed
from tvmscript_lite.check.suppressions import silencing
from tvmscript_lite.diagnostics import Diagnostic, ScriptError, inert
from tvmscript_lite.fmt import format_file
from tvmscript_lite.server.completion import completions
from tvmscript_lite.server.findings import Settings
from tvmscript_lite.server.hover import hover
from tvmscript_lite.server.rename import renamable, rename
from tvmscript_lite.server.symbols import Symbol, symbols
from tvmscript_lite.server.unread import name_at
from tvmscript_lite.server.workspace import Server, Snapshot

_R = TypeVar("_R")

FIX_ALL = "source.fixAll.tvms"
_SYMBOL_KINDS = {
    "module": types.SymbolKind.Class,
    "function": types.SymbolKind.Function,
    "macro": types.SymbolKind.Function,
    "block": types.SymbolKind.Namespace,
}


def new_server(settings_for: Callable[[str], Settings]) -> Server:
    server = Server(settings_for)
    tasks: list[asyncio.Task[None]] = []  # The loop keeps none alive.

    @server.feature(types.INITIALIZE)
    def start(params: Any) -> None:
        tasks.extend(map(asyncio.create_task, [server.check_forever(), server.watch_forever()]))

    for event in "didOpen", "didChange", "didClose":
        server.feature(f"textDocument/{event}")(lambda x: server.update(x.text_document.uri))
        server.feature(f"notebookDocument/{event}")(
            lambda x: server.update(x.notebook_document.uri)
        )

    def at_cursor(answer: Callable[[Snapshot, int, Any], _R]) -> Callable[[Any], _R | None]:
        def handle(params: Any) -> _R | None:
            snapshot = server.snapshot(uri := params.text_document.uri)
            offset = snapshot.offset(uri, params.position) if snapshot else None
            return answer(snapshot, offset, params) if snapshot and offset is not None else None

        return handle

    for method, answer, options in [
        (types.TEXT_DOCUMENT_HOVER, _hover, None),
        (types.TEXT_DOCUMENT_DEFINITION, _definition, None),
        (types.TEXT_DOCUMENT_REFERENCES, _references, None),
        (types.TEXT_DOCUMENT_PREPARE_RENAME, _prepare_rename, None),
        (types.TEXT_DOCUMENT_RENAME, _rename, types.RenameOptions(prepare_provider=True)),
        (types.TEXT_DOCUMENT_COMPLETION, _completion, types.CompletionOptions(["."])),
    ]:
        server.feature(method, options)(at_cursor(answer))
    server.feature(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL)(_outline)
    server.feature(types.TEXT_DOCUMENT_FORMATTING)(_format)
    kinds = types.CodeActionOptions([types.CodeActionKind.QuickFix, FIX_ALL])
    server.feature(types.TEXT_DOCUMENT_CODE_ACTION, kinds)(_actions)
    return server


def _markdown(text: str) -> types.MarkupContent:
    return types.MarkupContent(types.MarkupKind.Markdown, text)


def _hover(snapshot: Snapshot, offset: int, params: Any) -> types.Hover | None:
    found = hover(snapshot.names, offset)
    return found and types.Hover(_markdown(found.text), snapshot.location(found.span).range)


def _definition(snapshot: Snapshot, offset: int, params: Any) -> types.Location | None:
    span = (found := name_at(snapshot.names, offset)) and found[0].definition
    return snapshot.location(span) if span and span.source is snapshot.names.file.source else None


def _references(
    snapshot: Snapshot, offset: int, params: types.ReferenceParams
) -> list[types.Location] | None:
    if not (target := snapshot.names.definition(offset)):
        return None
    uses = snapshot.names.uses(target)
    return [snapshot.location(x) for x in uses if x != target or params.context.include_declaration]


def _prepare_rename(snapshot: Snapshot, offset: int, params: Any) -> types.Range | None:
    with suppress(ScriptError):  # The editor may then ask its Python server.
        if (found := snapshot.names.at(offset)) and renamable(snapshot.names, offset):
            return snapshot.location(found[0].span).range
    return None


def _rename(
    snapshot: Snapshot, offset: int, params: types.RenameParams
) -> types.WorkspaceEdit | None:
    if not snapshot.names.part_at(offset):
        return None
    try:
        return snapshot.edit(rename(snapshot.names, offset, params.new_name))
    except ScriptError as failure:
        code = types.LSPErrorCodes.RequestFailed.value
        raise JsonRpcException(_reason("not renamed", failure), code) from None


def _reason(outcome: str, failure: ScriptError) -> str:
    cause = failure.diagnostics[0]
    where = f"on line {cause.span.line}, " if cause.span else ""
    return inert(f"{outcome}: {where}{cause.message}" + (f"; {cause.hint}" if cause.hint else ""))


def _completion(snapshot: Snapshot, offset: int, params: Any) -> list[types.CompletionItem]:
    kinds = types.CompletionItemKind
    return [
        types.CompletionItem(
            each.name,
            kind=kinds.Module if each.is_namespace else kinds.Function,
            documentation=_markdown(each.documentation) if each.documentation else None,
        )
        for each in completions(snapshot.names.file, offset)
    ]


def _outline(ls: Server, params: types.DocumentSymbolParams) -> list[types.DocumentSymbol]:
    if not (snapshot := ls.snapshot(params.text_document.uri)):
        return []

    def converted(symbol: Symbol) -> types.DocumentSymbol:
        whole, name = (snapshot.location(each).range for each in (symbol.span, symbol.name_span))
        kind, children = _SYMBOL_KINDS[symbol.kind], [*map(converted, symbol.children)]
        return types.DocumentSymbol(inert(symbol.name), kind, whole, name, children=children)

    cell, found = snapshot.cell(params.text_document.uri), symbols(snapshot.names.file)
    return [converted(x) for x in found if snapshot.text.position(x.span.start).cell == cell]


def _format(ls: Server, params: types.DocumentFormattingParams) -> list[types.TextEdit] | None:
    snapshot = ls.snapshot(params.text_document.uri)
    if not snapshot or not snapshot.names.file.definitions:
        return None
    try:
        if snapshot.settings.fault:
            raise ScriptError(snapshot.settings.fault)
        text = format_file(snapshot.names.file, snapshot.settings.style).text
    except ScriptError as failure:
        message = _reason("not formatted", failure)
        ls.window_show_message(types.ShowMessageParams(types.MessageType.Warning, message))
        return None
    return snapshot.changes(text).get(snapshot.cells[snapshot.cell(params.text_document.uri)].uri)


async def _actions(ls: Server, params: types.CodeActionParams) -> list[types.CodeAction]:
    if not (snapshot := ls.snapshot(params.text_document.uri)):
        return []
    # An editor cancels a request when the cursor moves on, which must not cancel the check.
    findings, only = await asyncio.shield(snapshot.findings), params.context.only
    actions = []
    if not only or types.CodeActionKind.QuickFix in only:
        cell = snapshot.cell(params.text_document.uri)
        first, last = (cell, params.range.start.line), (cell, params.range.end.line)
        for finding in findings:
            span = finding.span if finding.code in snapshot.settings.enabled else None
            start, end = [snapshot.text.position(x)[:2] for x in span[1:]] if span else ((), ())
            if span and start <= last and first <= end:
                actions += _quick_fixes(snapshot, finding)
    is_wanted = any(f"{FIX_ALL}.".startswith(f"{kind}.") for kind in only or ())
    if is_wanted and any(each.fix and each.fix.is_safe for each in findings):
        file, count = fixed(snapshot.names.file, snapshot.settings.enabled)
        edit = types.WorkspaceEdit(snapshot.changes(file.source.original))
        if count:
            actions.append(types.CodeAction("tvms: apply the certain fixes", FIX_ALL, edit=edit))
    return actions


def _quick_fixes(snapshot: Snapshot, finding: Diagnostic) -> list[types.CodeAction]:
    return [
        types.CodeAction(
            inert(fix.title[:1].upper() + fix.title[1:]),
            types.CodeActionKind.QuickFix,
            [snapshot.shown(finding)[1]],
            is_preferred=fix.is_safe,
            edit=snapshot.edit(fix.edits),
        )
        for fix in (finding.fix, silencing(snapshot.names.file.outline, finding))
        if fix
    ]
