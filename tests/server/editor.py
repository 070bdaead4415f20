"""The little that an editor does: it holds texts, finds positions in them and applies edits."""

import asyncio
import re

from lsprotocol import types

_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


def lines_of(text):
    return re.split(r"(?<=\n)|(?<=\r)(?!\n)", text)


class Buffer:
    """An open text, or a cell. In what is searched for, `|` marks the cursor."""

    def __init__(self, client, uri, text):
        self.client, self.uri, self.text, self.version = client, uri, text, 1
        self.id = types.TextDocumentIdentifier(uri)
        self._codec, self._width = _CODECS[client.encoding]

    def position(self, offset):
        *before, line = lines_of(self.text[:offset])
        return types.Position(len(before), len(line.encode(self._codec)) // self._width)

    def offset(self, position):
        lines = lines_of(self.text)
        start = lines[position.line].encode(self._codec)[: position.character * self._width]
        return sum(map(len, lines[: position.line])) + len(start.decode(self._codec))

    def at(self, marked):
        return self.position(self.text.index(marked.replace("|", "")) + max(marked.find("|"), 0))

    def under(self, range_):
        return self.text[self.offset(range_.start) : self.offset(range_.end)]

    def with_edits(self, edits):
        text = self.text
        for edit in sorted(edits or (), key=lambda each: each.range.start)[::-1]:
            start, end = self.offset(edit.range.start), self.offset(edit.range.end)
            text = text[:start] + edit.new_text + text[end:]
        return text

    def change(self, old, new):
        """The arguments that tell of a replacement."""
        start = self.text.index(old)
        range_ = types.Range(self.position(start), self.position(start + len(old)))
        self.text, self.version = self.text.replace(old, new, 1), self.version + 1
        document = types.VersionedTextDocumentIdentifier(self.version, self.uri)
        return document, [types.TextDocumentContentChangePartial(range_, new)]

    def replace(self, old, new):
        params = types.DidChangeTextDocumentParams(*self.change(old, new))
        self.client.text_document_did_change(params)

    async def findings(self, until=lambda found: True):
        """The code and the text of each finding, once they are for the latest version."""
        async with asyncio.timeout(30):
            while True:
                latest = self.client.published.get(self.uri)
                if latest and latest.version == self.version:
                    found = [(each.code, self.under(each.range)) for each in latest.diagnostics]
                    if until(found):
                        return found
                await asyncio.sleep(0.01)

    async def ask(self, method, marked=None, **more):
        params = types.METHOD_TO_TYPES[method := f"textDocument/{method}"][2]
        more |= {"position": self.at(marked)} if marked else {}
        return await self.client.protocol.send_request_async(
            method, params(text_document=self.id, **more)
        )

    async def hover(self, marked):
        return (found := await self.ask("hover", marked)) and found.contents.value

    async def actions(self, marked, only=None):
        """The text after each action that is offered, by its title."""
        range_, context = (
            types.Range(self.at(marked), self.at(marked)),
            types.CodeActionContext([], only),
        )
        found = await self.ask("codeAction", range=range_, context=context)
        return {each.title: self.with_edits(each.edit.changes.get(self.uri)) for each in found}

    async def formatted(self):
        return self.with_edits(
            await self.ask("formatting", options=types.FormattingOptions(4, True))
        )

    async def renamed(self, marked, name):
        return self.with_edits((await self.ask("rename", marked, new_name=name)).changes[self.uri])
