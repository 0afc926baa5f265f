"""The process that lints. It is killed when its job is out of date, and whatever happens to it costs only that job."""

from __future__ import annotations

import multiprocessing
import os
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from netlint.model.result import ConfigResult
from netlint.server.linting import Answer, Job, Setup, serve

if TYPE_CHECKING:
    from multiprocessing.connection import Connection
    from multiprocessing.process import BaseProcess

MOST_SECONDS = 60
"""The evaluator ends an endless config long before. This is for a plugin that hangs."""
_GLANCE = 0.02
_MANY_MODULES, _GRACE_WITH_MODULES = 10, 2
"""A worker keeps the modules that it has parsed. With many, waiting some seconds for it beats starting anew."""


class Worker:
    """Its methods block, and are for one thread at a time."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._running: tuple[BaseProcess, Connection] | None = None
        self._grace = 0
        # The server has threads, and so must not fork. A fork server starts a warm worker in milliseconds.
        can_fork = "forkserver" in multiprocessing.get_all_start_methods()
        self._context: Any = multiprocessing.get_context("forkserver" if can_fork else "spawn")
        if can_fork:
            self._context.set_forkserver_preload(["netlint.server.linting", "netlint.server.warm_up"])

    def lint(self, job: Job, is_wanted: Callable[[], bool]) -> Answer | None:
        """None once the answer is no longer wanted."""
        try:
            connection, started = self.start(), time.monotonic()
            connection.send(job)
            while not connection.poll(_GLANCE):
                if time.monotonic() - started > (MOST_SECONDS if is_wanted() else self._grace):
                    self.stop()
                    return _lost(job, f"it took more than {MOST_SECONDS} seconds") if is_wanted() else None
            answer: Answer = connection.recv()
        except (EOFError, OSError):
            self.stop()
            return _lost(job, "its worker process died")
        if sum(path.endswith(".py") and os.path.isfile(path) for path in answer.files) >= _MANY_MODULES:
            self._grace = _GRACE_WITH_MODULES
        if answer.ran_plugins:  # Python imports a module once, and a plugin may be edited
            self.stop()
        return answer

    def start(self) -> Connection:
        if self._running and not self._running[0].is_alive():
            self.stop()
        if self._running is None:
            ours, theirs = self._context.Pipe()
            with theirs:
                process = self._context.Process(target=serve, args=(self._setup, theirs), daemon=True)
                process.start()
            self._running = process, ours
        return self._running[1]

    def stop(self) -> None:
        if self._running:
            (process, connection), self._running, self._grace = self._running, None, 0
            connection.close()
            process.kill()
            process.join()


def _lost(job: Job, how: str) -> Answer:
    problem = f"not linted: {how}. This is netlint's or a plugin's fault, not the config's."
    return Answer(ConfigResult(job.path, problems=[problem]))
