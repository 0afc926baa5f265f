"""An editor for the tests: pytest-lsp's client, with documents and places that are named by their text."""

import asyncio
import contextlib
import os
import sys
from pathlib import Path

from lsprotocol import types as lsp
from pytest_lsp import ClientServerConfig, client_capabilities

EVERYTHING = lsp.Range(lsp.Position(0, 0), lsp.Position(10**6, 0))
CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


@contextlib.asynccontextmanager
async def started(folder, *options, capabilities=None):
    client = ClientServerConfig([]).client_factory()
    await client.start_io(sys.executable, "-I", "-m", "netlint", "server", *options, cwd=folder)
    editor = Editor(client)
    try:
        able = capabilities or client_capabilities("visual-studio-code")
        answer = await client.initialize_session(lsp.InitializeParams(able, root_uri=folder.as_uri()))
        editor.encoding = answer.capabilities.position_encoding
        yield editor
        await asyncio.wait_for(client.shutdown_session(), 60)
        assert client._server.returncode == 0
    finally:
        if client._server.returncode is None:
            client._server.kill()
        await client.stop()


class Editor:
    def __init__(self, client):
        self.client, self.documents, self.published, self.encoding = client, {}, {}, None
        client.protocol.fm.features[lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS] = self._note

    def _note(self, params):
        self.published.setdefault(params.uri, []).append(params)

    @property
    def pid(self):
        return self.client._server.pid

    @property
    def messages(self):
        return [shown.message for shown in self.client.messages]

    async def open(self, path, text):
        document = self.documents[path.as_uri()] = Document(self, path.as_uri(), text)
        self.client.text_document_did_open(
            lsp.DidOpenTextDocumentParams(lsp.TextDocumentItem(document.uri, "python", 1, text))
        )
        await document.codes()
        return document

    def reset(self):
        for document in list(self.documents.values()):
            document.close()
        self.client.messages.clear()

    async def apply(self, edit):
        for uri, edits in edit.changes.items():
            document = self.documents[uri]
            text = document.text
            for each in sorted(edits, key=lambda each: -document.offset(each.range.start)):
                start, end = document.offset(each.range.start), document.offset(each.range.end)
                text = text[:start] + each.new_text + text[end:]
            await document.type(text)


def megabytes(pid):
    """Of a process and all below it."""
    children = [int(x) for task in Path(f"/proc/{pid}/task").iterdir() for x in (task / "children").read_text().split()]
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6 + sum(map(megabytes, children))


async def until(condition, seconds=30):
    for _ in range(seconds * 500):
        if found := condition():
            return found
        await asyncio.sleep(0.002)
    raise AssertionError("the server never got there")


class Document:
    """A place is given by the text around it, with "|" for the cursor."""

    def __init__(self, editor, uri, text):
        self.editor, self.uri, self.text, self.version = editor, uri, text, 1
        self.id = lsp.TextDocumentIdentifier(uri)
        editor.published.pop(uri, None)

    def send(self, text):
        self.text, self.version = text, self.version + 1
        version = lsp.VersionedTextDocumentIdentifier(self.version, self.uri)
        change = lsp.TextDocumentContentChangeWholeDocument(text)
        self.editor.client.text_document_did_change(lsp.DidChangeTextDocumentParams(version, [change]))

    async def type(self, text):
        self.send(text)
        return await self.codes()

    def close(self):
        self.editor.client.text_document_did_close(lsp.DidCloseTextDocumentParams(self.id))
        del self.editor.documents[self.uri]

    @property
    def diagnostics(self):
        return list(self.editor.published[self.uri][-1].diagnostics)

    async def codes(self):
        await until(lambda: any(x.version == self.version for x in self.editor.published.get(self.uri, ())))
        return [diagnostic.code for diagnostic in self.diagnostics]

    async def comes_to(self, *codes):
        await until(lambda: tuple(diagnostic.code for diagnostic in self.diagnostics) == codes)

    def at(self, marked):
        lines = self.text[: self.text.index(marked.replace("|", "")) + marked.index("|")].split("\n")
        codec, size = CODECS[self.editor.encoding]
        return lsp.Position(len(lines) - 1, len(lines[-1].encode(codec)) // size)

    def offset(self, position):
        lines, (codec, size) = self.text.split("\n"), CODECS[self.editor.encoding]
        before = lines[position.line].encode(codec)[: position.character * size].decode(codec)
        return sum(len(line) + 1 for line in lines[: position.line]) + len(before)

    def within(self, place):
        return self.text[self.offset(place.start) : self.offset(place.end)]

    async def ask(self, method, params):
        return await asyncio.wait_for(getattr(self.editor.client, f"text_document_{method}_async")(params), 60)

    async def hints(self):
        """By line, counted from 1."""
        hints = await self.ask("inlay_hint", lsp.InlayHintParams(self.id, EVERYTHING))
        assert all(self.text[self.offset(hint.position) - 1] in "})" for hint in hints)
        return {hint.position.line + 1: hint.label for hint in hints}

    async def hover(self, marked):
        found = await self.ask("hover", lsp.HoverParams(self.id, self.at(marked)))
        return found and found.contents.value

    async def definitions(self, marked):
        return _lines(await self.ask("definition", lsp.DefinitionParams(self.id, self.at(marked))))

    async def readers(self, marked, declaration=False):
        params = lsp.ReferenceParams(lsp.ReferenceContext(declaration), self.id, self.at(marked))
        return _lines(await self.ask("references", params))

    async def outline(self):
        return await self.ask("document_symbol", lsp.DocumentSymbolParams(self.id))

    async def completions(self, marked):
        return {x.label: x for x in await self.ask("completion", lsp.CompletionParams(self.id, self.at(marked)))}

    async def actions(self, marked):
        place = lsp.Range(self.at(marked), self.at(marked))
        params = lsp.CodeActionParams(self.id, place, lsp.CodeActionContext(self.diagnostics))
        return {action.title: action for action in await self.ask("code_action", params)}

    async def rename(self, marked, name):
        edit = await self.ask("rename", lsp.RenameParams(self.id, self.at(marked), name))
        if edit:
            await self.editor.apply(edit)
        return edit


def _lines(locations):
    return [f"{place.uri.rpartition('/')[2]}:{place.range.start.line + 1}" for place in locations or ()]
