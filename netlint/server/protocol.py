"""Binds the protocol's messages to the session and the features."""

from __future__ import annotations

import asyncio
import contextlib
import os
import sys
from collections.abc import Callable
from operator import attrgetter
from typing import Any, TypeVar

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from netlint import __version__
from netlint.model.findings import InputError
from netlint.report.style import printable
from netlint.server import navigation, rename
from netlint.server.actions import quick_fixes
from netlint.server.completion import completions
from netlint.server.hints import inlay_hints
from netlint.server.hover import hover
from netlint.server.linting import Setup
from netlint.server.session import Session
from netlint.server.text import Place, Text
from netlint.server.view import View

Handler = TypeVar("Handler", bound=Callable[..., Any])
_PATIENCE = 2
"""Seconds that a request waits for the result of the last edit, before the one before that serves."""
_LONG_PATIENCE = 30
"""For what an older result cannot serve, or the editor would not ask for again."""
_FEATURES: list[tuple[str, Any, Callable[..., Any]]] = []


class Server(LanguageServer):
    def __init__(self, setup: Setup) -> None:
        # Whole texts are small, and pygls would apply a part to lines that it also splits at form feeds.
        super().__init__("netlint", __version__, text_document_sync_kind=lsp.TextDocumentSyncKind.Full)
        self.session = Session(setup, self)
        self.working: asyncio.Task[None] | None = None
        self.was_shut_down = False
        for method, options, handler in _FEATURES:
            self.feature(method, options)(handler)

    def publish(self, text: Text, diagnostics: list[lsp.Diagnostic]) -> None:
        self.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(text.uri, diagnostics, text.version))

    def warn(self, message: str) -> None:
        self.window_show_message(lsp.ShowMessageParams(lsp.MessageType.Warning, printable(message)))

    def shapes_changed(self) -> None:
        if self.client_can("workspace.inlay_hint.refresh_support"):
            self.workspace_inlay_hint_refresh(None)

    def client_can(self, capability: str) -> Any:
        with contextlib.suppress(AttributeError):  # a whole group may be None
            return attrgetter(capability)(self.client_capabilities)

    def take(self, uri: str) -> None:
        if path := _path_of(uri):
            document = self.workspace.get_text_document(uri)
            encoding = lsp.PositionEncodingKind(self.workspace.position_encoding or "utf-16").value
            self.session.put(Text(path, uri, document.source, encoding, document.version))

    async def look(
        self, params: Any, seconds: float = _PATIENCE, *, fresh: bool = False, whole: bool = False
    ) -> tuple[list[View], Place]:
        """The results that concern the request's file, and its position or range. With `fresh`, no older ones."""
        path = _path_of(params.text_document.uri) or ""
        asked_of = self.session.documents.get(path)
        is_settled = await self.session.settled(path, seconds, whole=whole)
        text = self.session.documents.get(path)
        if text is None:
            return [], Text(path, params.text_document.uri, "").line(0)
        if text is not asked_of:
            raise JsonRpcException("the text has changed", lsp.LSPErrorCodes.ContentModified.value)
        at = getattr(params, "position", lsp.Position(0, 0))
        place = text.between(getattr(params, "range", lsp.Range(at, at)))
        return self.session.views(path, latest=fresh) if is_settled or not fresh else [], place

    def report_server_error(self, error: Exception, source: Any) -> None:
        """The editor shows a request's failure itself, and pygls would show it a second time."""
        if not isinstance(error, JsonRpcException):
            super().report_server_error(error, source)


def serve(setup: Setup) -> int:
    """Speaks on standard input and output until the editor ends it, and gives the exit status."""
    channel = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a plugin prints must not get into the protocol
    # Python starts a helper process with its working directory on sys.path, which would run a repository's random.py.
    os.chdir(os.path.dirname(sys.executable))
    server = Server(setup)
    server.start_io(sys.stdin.buffer, channel)
    return 0 if server.was_shut_down else 1


def _path_of(uri: str) -> str | None:
    """None for what is no file, such as an old revision of one."""
    path = to_fs_path(uri) if uri.startswith("file:") else None
    return path and os.path.normpath(path)


def _on(method: str, options: Any = None) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        _FEATURES.append((method, options, handler))
        return handler

    return register


@_on(lsp.INITIALIZE)
def _start(ls: Server, _: lsp.InitializeParams) -> None:
    ls.working = ls.working or asyncio.create_task(ls.session.work())


@_on(lsp.SHUTDOWN)
def _shut_down(ls: Server, _: None) -> None:
    ls.was_shut_down = True
    if ls.working:
        ls.working.cancel()


@_on(lsp.TEXT_DOCUMENT_DID_OPEN)
def _opened(ls: Server, params: lsp.DidOpenTextDocumentParams) -> None:
    ls.take(params.text_document.uri)


@_on(lsp.TEXT_DOCUMENT_DID_CHANGE)
def _changed(ls: Server, params: lsp.DidChangeTextDocumentParams) -> None:
    ls.take(params.text_document.uri)


@_on(lsp.TEXT_DOCUMENT_DID_CLOSE)
def _closed(ls: Server, params: lsp.DidCloseTextDocumentParams) -> None:
    ls.session.close(_path_of(params.text_document.uri) or "")


@_on(lsp.TEXT_DOCUMENT_INLAY_HINT)
async def _hints(ls: Server, params: lsp.InlayHintParams) -> list[lsp.InlayHint]:
    will_ask_again = ls.client_can("workspace.inlay_hint.refresh_support")
    return inlay_hints(*await ls.look(params, _PATIENCE if will_ask_again else _LONG_PATIENCE))


@_on(lsp.TEXT_DOCUMENT_HOVER)
async def _hover(ls: Server, params: lsp.HoverParams) -> lsp.Hover | None:
    markdown = lsp.MarkupKind.Markdown in (ls.client_can("text_document.hover.content_format") or ())
    return hover(*await ls.look(params), markdown=markdown)


@_on(lsp.TEXT_DOCUMENT_DEFINITION)
async def _definition(ls: Server, params: lsp.DefinitionParams) -> list[lsp.Location] | None:
    return navigation.definitions(*await ls.look(params)) or None


@_on(lsp.TEXT_DOCUMENT_REFERENCES)
async def _references(ls: Server, params: lsp.ReferenceParams) -> list[lsp.Location] | None:
    return navigation.readers(*await ls.look(params), with_definition=params.context.include_declaration) or None


@_on(lsp.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
async def _outline(
    ls: Server, params: lsp.DocumentSymbolParams
) -> list[lsp.DocumentSymbol] | list[lsp.SymbolInformation]:
    views, at = await ls.look(params, _LONG_PATIENCE)
    symbols = navigation.outline(views[0], at.text) if views else []
    if ls.client_can("text_document.document_symbol.hierarchical_document_symbol_support"):
        return symbols
    return list(navigation.flattened(symbols, at.text, None))


@_on(lsp.TEXT_DOCUMENT_COMPLETION, lsp.CompletionOptions(trigger_characters=['"', "'", "/"]))
async def _complete(ls: Server, params: lsp.CompletionParams) -> list[lsp.CompletionItem]:
    has_result = bool(ls.session.views(_path_of(params.text_document.uri) or ""))
    views, at = await ls.look(params, 0 if has_result else _PATIENCE)
    return completions(views[0], at) if views else []


@_on(lsp.TEXT_DOCUMENT_CODE_ACTION, lsp.CodeActionOptions([lsp.CodeActionKind.QuickFix]))
async def _actions(ls: Server, params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
    if params.context.only and lsp.CodeActionKind.QuickFix not in params.context.only:
        return []
    views, at = await ls.look(params, fresh=True)
    notes = ls.session.setup.notes
    return await asyncio.to_thread(lambda: [x for view in views for x in quick_fixes(view, at, notes=notes)])


@_on(lsp.TEXT_DOCUMENT_PREPARE_RENAME)
async def _prepare_rename(ls: Server, params: lsp.PrepareRenameParams) -> lsp.Range | None:
    views, at = await ls.look(params)
    return next((name.range for view in views if (name := rename.name_at(view, at))), None)


@_on(lsp.TEXT_DOCUMENT_RENAME)
async def _rename(ls: Server, params: lsp.RenameParams) -> lsp.WorkspaceEdit | None:
    views, at = await ls.look(params, _LONG_PATIENCE, fresh=True, whole=True)
    view = next((view for view in views if rename.name_at(view, at)), None)
    documents = dict(ls.session.documents)
    try:
        if view is None:
            if any(rename.name_at(older, at) for older in ls.session.views(at.text.path)):
                raise InputError("the config must be readable as it stands before a layer can be renamed")
            return None
        places, warning = await rename.rename(view, at, params.new_name, ls.session.try_out)
        if documents != ls.session.documents:
            raise InputError("the text has changed meanwhile")
    except InputError as error:
        raise JsonRpcException(printable(str(error)), lsp.LSPErrorCodes.RequestFailed.value) from None
    if warning:
        ls.warn(warning)
    changes: dict[str, list[lsp.TextEdit]] = {}
    for place in places:
        changes.setdefault(place.text.uri, []).append(place.edit(params.new_name))
    return lsp.WorkspaceEdit(changes)
