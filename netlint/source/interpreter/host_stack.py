"""Keeps the cost of the evaluator's own calls the same at every depth.

From 3.11 on, CPython keeps frames in chunks of 16 kB, and unmaps a chunk as soon as it is empty. A loop that happens to
run at the end of one maps and unmaps memory for each call, and is up to ten times slower. A chunk's size is doubled
until its first frame fits, so a frame of just over 1 MB leaves almost as much for the frames above it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

_T = TypeVar("_T")
_SLOTS = 1 << 17


def in_one_chunk(work: Callable[[], _T]) -> _T:
    return work()


in_one_chunk.__code__ = in_one_chunk.__code__.replace(co_stacksize=_SLOTS)
