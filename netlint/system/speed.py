"""Tuning of Python itself. Each trick is here because it was measured to earn its place, and says by how much."""

from __future__ import annotations

import atexit
import contextlib
import gc
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from functools import cache
from typing import NoReturn, TypeVar

T = TypeVar("T")
_OBJECTS_PER_WORKER = 700_000
_has_chunk = ContextVar("has a chunk", default=False)


def collect_rarely() -> None:
    """For a process that is ours. Parsing makes many objects and next to no garbage: this saves 6% of a cold run."""
    gc.set_threshold(2_000_000, 10, 10)


def exit_untidily(status: int) -> NoReturn:
    """Ends as `sys.exit` does, up to where Python would take every object apart. That adds 14% to a cold run."""

    def leave() -> None:
        atexit.unregister(leave)
        atexit._run_exitfuncs()
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(OSError, ValueError):
                stream.flush()
        os._exit(status)

    atexit.register(leave)  # the last to be registered runs first, once all threads have ended
    sys.exit(status)


def untie(knots: Iterable[object]) -> None:
    """Empties objects that are done with and stand in cycles, so that what they hold is freed without the collector.

    On the published configs, collecting it all cost a fifth of the run.
    """
    for knot in knots:
        vars(knot).clear()


def never_collect() -> None:
    """For a forked worker, which is replaced when it `is_worn_out`. That is cheaper than collecting its trees."""
    gc.freeze()
    gc.set_threshold(2 * _OBJECTS_PER_WORKER)


def is_worn_out() -> bool:
    """Whether this worker holds about 100 MB."""
    return gc.get_count()[0] > _OBJECTS_PER_WORKER


def in_one_chunk(work: Callable[[], T]) -> T:
    """Keeps the cost of a call the same at every depth. Without it, a config's loop is 6 times slower at some depths.

    From 3.11 on, CPython keeps frames in chunks of 16 kB, and unmaps a chunk as soon as it is empty. So a loop at the
    end of one maps and unmaps memory for each call. A chunk's size is doubled until its first frame fits, and a frame
    of just over 1 MB leaves almost as much for those above it.
    """
    if _has_chunk.get():
        return work()
    token = _has_chunk.set(True)
    try:
        return _with_large_frame(work)
    finally:
        _has_chunk.reset(token)


def _with_large_frame(work: Callable[[], T]) -> T:
    return work()


_with_large_frame.__code__ = _with_large_frame.__code__.replace(co_stacksize=1 << 17)


_is_parsing_valid_python = False


@cache
def _make_libcst_checks_optional() -> None:
    from libcst import CSTNode

    check = CSTNode.__post_init__

    def check_unless_parsed(node: CSTNode) -> None:
        if not _is_parsing_valid_python:
            check(node)

    CSTNode.__post_init__ = check_unless_parsed  # type: ignore[method-assign, assignment]


@contextlib.contextmanager
def parsing_valid_python() -> Iterator[None]:
    """libcst checks each node as it is made, even in its own parser. That is 23% of parsing, and CPython has judged."""
    global _is_parsing_valid_python
    _make_libcst_checks_optional()
    _is_parsing_valid_python = True
    try:
        yield
    finally:
        _is_parsing_valid_python = False
