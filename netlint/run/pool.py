"""Forked workers that take one item at a time.

`ProcessPoolExecutor` gives up when a worker dies, and took 17% more CPU time on 68 published configs.
"""

from __future__ import annotations

import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any, NamedTuple, TypeVar

from netlint.system import speed

Answer = TypeVar("Answer")


class Lost(NamedTuple):
    """Stands for the answer of a worker that died."""

    how: str


def in_workers(
    work: Callable[[int], Answer], items: Sequence[int], processes: int
) -> Iterator[tuple[int, Answer | Lost]]:
    """Each item with its answer, as they are finished."""
    waiting = deque(items)
    busy: dict[Any, _Worker] = {}
    try:
        while waiting or busy:
            while waiting and len(busy) < processes:
                try:
                    worker = _Worker(work, list(busy))
                except OSError:  # no more processes to be had
                    if busy:
                        break
                    yield waiting[0], work(waiting.popleft())
                else:
                    busy[worker.connection] = worker
                    worker.give(waiting.popleft())
            for connection in wait(list(busy)) if busy else ():
                worker = busy[connection]
                item = worker.item
                try:
                    answer, worn_out = worker.connection.recv()
                except (EOFError, OSError):
                    answer = Lost(busy.pop(connection).stop())
                else:
                    if waiting and not worn_out:
                        worker.give(waiting.popleft())
                    else:
                        busy.pop(connection).stop()
                yield item, answer
    finally:
        for worker in busy.values():
            worker.stop()


class _Worker:
    def __init__(self, work: Callable[[int], object], others: list[Connection]) -> None:
        self.connection, theirs = Pipe()
        self.item = -1
        sys.stdout.flush()
        sys.stderr.flush()
        # Ctrl-C reaches the whole process group. Workers never see it; the parent stops them.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            self.pid = os.fork()
            if not self.pid:
                _serve(work, theirs, [self.connection, *others])
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            theirs.close()

    def give(self, item: int) -> None:
        self.item = item
        try:
            self.connection.send(item)
        except OSError:
            return  # it is dead, which reading its answer will show

    def stop(self) -> str:
        """Ends the process if it still runs, and says how it ended."""
        self.connection.close()
        os.kill(self.pid, signal.SIGKILL)
        status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        if status >= 0:
            return f"its worker process ended with status {status}"
        return f"its worker process was stopped by signal {-status} ({signal.strsignal(-status)})"


def _serve(work: Callable[[int], object], connection: Connection, parents: list[Connection]) -> None:
    """Never returns. With the parent's ends closed here, a worker notices when the parent is gone."""
    try:
        for end in parents:
            end.close()
        speed.never_collect()
        while True:
            answer = work(connection.recv())
            sys.stdout.flush()
            connection.send((answer, speed.is_worn_out()))
    except EOFError:
        pass
    except BaseException:
        if os.environ.get("NETLINT_TRACEBACK"):
            sys.excepthook(*sys.exc_info())
    finally:
        os._exit(1)
