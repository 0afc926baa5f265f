"""Notices changes on disk by looking, which works with every editor, outside its folders and on network drives."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping

from netlint.run.cache.stamps import changed_since

State = tuple[int, ...] | None
States = Mapping[str, State]
_CLOCK_TICK_NS = 20_000_000
_NEVER: State = ()


def states_of(paths: Iterable[str]) -> States:
    return {path: _state(path) for path in paths}


def states_when_read(paths: Iterable[str], before: States, started_ns: int) -> States:
    """A file that was first met during the work, and may have changed meanwhile, will count as changed."""

    def first_seen(path: str) -> State:
        state = _state(path)
        return _NEVER if changed_since(path, started_ns - _CLOCK_TICK_NS) else state

    return {path: before[path] if path in before else first_seen(path) for path in paths}


def _state(path: str) -> State:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
