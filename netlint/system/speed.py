"""Tuning of Python itself. Each trick is here because it was measured to earn its place, and says by how much."""

from __future__ import annotations

import gc
from collections.abc import Callable
from typing import Any


def collect_rarely() -> None:
    """For a process that is ours. Importing libcst and parsing make many objects and next to no garbage."""
    gc.set_threshold(500_000, 10, 10)


def skip_last_collection() -> None:
    """Just before the process ends, when walking every syntax tree would free only what the system takes anyway."""
    gc.freeze()


def in_one_chunk(work: Callable[[], Any]) -> Any:
    """Keeps the cost of a call the same at every depth. Without it, a config's loop is 6 times slower at some depths.

    From 3.11 on, CPython keeps frames in chunks of 16 kB, and unmaps a chunk as soon as it is empty. So a loop at the
    end of one maps and unmaps memory for each call. A chunk's size is doubled until its first frame fits, and this
    frame of just over 1 MB leaves almost as much for those above it.
    """
    return work()


in_one_chunk.__code__ = in_one_chunk.__code__.replace(co_stacksize=1 << 17)
