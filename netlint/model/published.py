"""The releases that pip can install. scripts/generate_table.py writes `published.txt`."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from functools import cache
from pathlib import Path

from netlint.model.lifetime import Lifetime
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


def history_of_error(lifetime: Lifetime, release: Release) -> str | None:
    """Which releases lack an error that this one gives because of a fact with that lifetime."""
    index, said = bisect_right(lifetime, release), []
    if index and (before := last_before(lifetime[index - 1])):
        since = min(first_from(lifetime[index - 1]) or release, release)
        said.append(f"This fails since RETURNN {since}; {before} is the last release before that.")
    if index < len(lifetime) and (after := first_from(lifetime[index])):
        said.append(f"RETURNN accepts this from {after} on, and you lint for {release}.")
    return " ".join(said) or None
