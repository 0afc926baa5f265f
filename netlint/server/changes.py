"""What two versions of a text have in common, so that a place in one can be found in the other."""

from __future__ import annotations

import re
from bisect import bisect, bisect_left
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import accumulate
from typing import NamedTuple

_WORD = re.compile(r"\w+|\s+|.")
_MOST_PAIRS = 1_000_000
"""Comparing words takes quadratic time, and so much new text has little of the old in it."""


class Kept(NamedTuple):
    """Characters that both versions have."""

    old: int
    new: int
    length: int


class Changes:
    def __init__(self, old: str, new: str) -> None:
        self._kept = [part for part in _kept(old, new) if part.length]
        self._starts = [part.old for part in self._kept]

    def start(self, offset: int) -> int | None:
        """Where what started there starts now. None if its first character is gone."""
        index = bisect(self._starts, offset) - 1
        return self._moved(index, offset) if index >= 0 and offset < self._end_of(index) else None

    def end(self, offset: int) -> int | None:
        """Likewise for its end and its last character."""
        index = bisect_left(self._starts, offset) - 1
        return self._moved(index, offset) if index >= 0 and offset <= self._end_of(index) else None

    def _end_of(self, index: int) -> int:
        return self._kept[index].old + self._kept[index].length

    def _moved(self, index: int, offset: int) -> int:
        return offset + self._kept[index].new - self._kept[index].old


def _kept(old: str, new: str) -> Iterator[Kept]:
    """Whole lines first, then the words of each stretch that differs."""
    for is_equal, before, after in _stretches(
        old.splitlines(keepends=True), new.splitlines(keepends=True), thorough=False
    ):
        if is_equal:
            yield Kept(before.start, after.start, before.stop - before.start)
            continue
        old_words, new_words = _WORD.findall(old[before]), _WORD.findall(new[after])
        if len(old_words) * len(new_words) <= _MOST_PAIRS:
            for is_same, here, there in _stretches(old_words, new_words, thorough=True):
                yield Kept(before.start + here.start, after.start + there.start, (here.stop - here.start) * is_same)


def _stretches(old: list[str], new: list[str], *, thorough: bool) -> Iterator[tuple[bool, slice, slice]]:
    """Whether each is the same in both, and its characters in each."""
    old_at, new_at = ([0, *accumulate(map(len, pieces))] for pieces in (old, new))
    for action, first, last, new_first, new_last in SequenceMatcher(None, old, new, not thorough).get_opcodes():
        yield action == "equal", slice(old_at[first], old_at[last]), slice(new_at[new_first], new_at[new_last])
