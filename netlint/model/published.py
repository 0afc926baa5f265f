"""The releases that pip can install. scripts/generate_table.py writes `published.txt`."""

from __future__ import annotations

from bisect import bisect_left
from functools import cache
from pathlib import Path

from netlint.model.release import Release


@cache
def published() -> list[Release]:
    """Oldest first."""
    return [Release.parse(line) for line in Path(__file__).with_suffix(".txt").read_text().split()]


def first_from(release: Release) -> Release | None:
    """The oldest that has what was committed as this version."""
    index = bisect_left(published(), release)
    return published()[index] if index < len(published()) else None


def last_before(release: Release) -> Release | None:
    index = bisect_left(published(), release)
    return published()[index - 1] if index else None
