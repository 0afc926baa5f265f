"""The open files and their results: what to lint next, and when to tell the editor."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Protocol

from lsprotocol import types as lsp

from netlint.server.diagnostics import diagnostics_in
from netlint.server.linting import Answer, Job, Setup
from netlint.server.previews import Previews
from netlint.server.text import Text
from netlint.server.view import Linted, View
from netlint.server.watching import States, states_of, states_when_read
from netlint.server.worker import Worker

_SECONDS_BETWEEN_LOOKS = 1


class Listener(Protocol):
    def publish(self, text: Text, diagnostics: list[lsp.Diagnostic]) -> None: ...

    def warn(self, message: str) -> None: ...

    def shapes_changed(self) -> None: ...


@dataclass
class _Known:
    """What is known of one open file."""

    latest: Linted | None = None
    """None if it is no config."""
    good: Linted | None = None
    """The last result that had layers."""
    files: States = field(default_factory=dict)
    previews: Previews = field(default_factory=Previews)


class Session:
    def __init__(self, setup: Setup, listener: Listener) -> None:
        self.setup, self._listener = setup, listener
        self.documents: dict[str, Text] = {}
        self._known: dict[str, _Known] = {}
        self._stale: dict[str, None] = {}
        """To be linted, the last one first."""
        self._in_work: str | None = None
        """Stale, and being linted."""
        self._previewed: dict[str, None] = {}
        """Those whose earlier stages are yet to be checked."""
        self._unpublished: set[str] = set()
        self._warned: set[str] = set()
        self._worker, self._turn = Worker(setup), asyncio.Lock()
        self._has_work, self._progress = asyncio.Event(), asyncio.Condition()
        self._has_ended = False

    def put(self, text: Text) -> None:
        self.documents[text.path] = text
        self._known.setdefault(text.path, _Known())
        self._lint_again([*self._users_of(text.path), text.path])

    def close(self, path: str) -> None:
        if (text := self.documents.pop(path, None)) is not None:
            self._unpublished.update(self._known.pop(path).files)
            self._stale.pop(path, None)
            self._previewed.pop(path, None)
            self._listener.publish(text, [])
            self._lint_again(self._users_of(path))
            self._publish()

    def views(self, path: str, *, latest: bool = False) -> list[View]:
        """Of the file itself if it is a config, then of the open configs that use it."""
        known = [self._known[each] for each in (path, *self._users_of(path)) if each in self._known]
        results = (each.latest if latest else each.good or each.latest for each in known)
        return [View(linted, self.documents) for linted in results if linted]

    async def settled(self, path: str, seconds: float, *, whole: bool = False) -> bool:
        """Waits for the results that concern a file, but no longer than that. Without `whole`, a preview will do."""

        def is_settled() -> bool:
            in_part = whole and not self._previewed.keys().isdisjoint((path, *self._users_of(path)))
            return not (in_part or self._is_pending(path))

        with contextlib.suppress(asyncio.TimeoutError):
            async with self._progress:
                await asyncio.wait_for(self._progress.wait_for(is_settled), seconds)
        return is_settled()

    async def try_out(self, path: str, changed: dict[str, str]) -> Answer | None:
        """What linting would give if these files had these texts."""
        return await self._ask(Job(path, {x: text.raw for x, text in self.documents.items()} | changed), lambda: True)

    async def work(self) -> None:
        """Runs until it is cancelled."""
        watching = asyncio.create_task(self._watch())
        try:
            async with self._turn:
                with contextlib.suppress(EOFError, OSError):  # the first job will say so
                    await asyncio.to_thread(self._worker.start)
            while await self._has_work.wait():
                while self._stale or self._previewed:
                    try:
                        await self._lint_next()
                        self._publish()
                    except Exception as error:  # or no later edit would be linted
                        self._in_work, self._previewed = None, {}
                        self._listener.warn(f"netlint crashed, which is its own fault: {error!r}")
                    async with self._progress:
                        self._progress.notify_all()
                self._has_work.clear()
        finally:
            self._has_ended = True
            watching.cancel()

    async def _lint_next(self) -> None:
        if self._stale:
            path = self._in_work = self._stale.popitem()[0]
            self._previewed.pop(path, None)
        else:
            path = next(reversed(self._previewed))
        known, texts = self._known[path], dict(self.documents)
        started, before = time.time_ns(), states_of(known.files)
        preview = known.latest.result if known.latest and path in self._previewed else None
        is_preview = known.previews.are_wanted and path not in self._previewed
        job = Job(path, {each: text.raw for each, text in texts.items()}, is_preview)
        answer = await self._ask(job, lambda: path in self.documents and path not in self._stale)
        self._in_work = None
        self._previewed.pop(path, None)
        if answer is None or path not in self.documents or path in self._stale:
            return
        if any(texts.get(file) is not self.documents.get(file) for file in answer.files):
            self._lint_again([path])
            return
        if is_preview:
            self._previewed[path] = None
        elif answer.result:
            known.previews.learn(answer.result, preview)
        self._unpublished.update([path], known.files, answer.files)
        # A preview reads fewer files than the whole job, and a job that was lost names none.
        files = answer.files if answer.files and not is_preview else answer.files | before.keys()
        known.files = states_when_read(files - {path}, before, started)
        self._keep(path, answer, texts)

    def _keep(self, path: str, answer: Answer, texts: dict[str, Text]) -> None:
        known = self._known[path]
        used = {each: text for each, text in texts.items() if each == path or each in answer.files}
        known.latest = Linted(answer.result, used, self.setup.folder) if answer.result else None
        if known.latest is None or known.latest.result.layers:
            if known.good or known.latest:
                self._listener.shapes_changed()
            known.good = known.latest
        if answer.untrusted and answer.untrusted not in self._warned:
            self._warned.add(answer.untrusted)
            self._listener.warn(
                f"The settings in {answer.untrusted} name plugins, which are code, so netlint has left them out. "
                f"To run them, start the server with --trust {answer.untrusted}"
            )

    async def _ask(self, job: Job, is_wanted: Callable[[], bool]) -> Answer | None:
        async with self._turn:
            return await asyncio.to_thread(self._worker.lint, job, lambda: is_wanted() and not self._has_ended)

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
            for path, known in list(self._known.items()):
                files = known.files
                changed = await asyncio.to_thread(states_of, files) != files
                if changed and files is known.files and path in self.documents and not self._is_pending(path):
                    self._lint_again([path])

    def _lint_again(self, paths: Iterable[str]) -> None:
        for path in paths:
            self._stale.pop(path, None)
            self._stale[path] = None
            self._has_work.set()

    def _users_of(self, path: str) -> list[str]:
        return [user for user, known in self._known.items() if path in known.files]

    def _is_pending(self, path: str) -> bool:
        return any(each in self._stale or each == self._in_work for each in (path, *self._users_of(path)))

    def _publish(self) -> None:
        """A version's findings are sent once all that bears on them is known."""
        self._unpublished &= self.documents.keys()
        for path in [path for path in self._unpublished if not self._is_pending(path)]:
            self._unpublished.remove(path)
            text, views = self.documents[path], self.views(path, latest=True)
            found = [each for view in views for each in diagnostics_in(text, view, notes=self.setup.notes)]
            self._listener.publish(text, found)
