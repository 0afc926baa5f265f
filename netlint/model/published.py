"""The releases that pip can install. scripts/generate_table.py writes `published.txt`."""

from __future__ import annotations

from bisect import bisect_left
from functools import cache
from pathlib import Path

from netlint.model.lifetime import Lifetime, includes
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
    """Which published releases lack an error that this one gives because of a fact with that lifetime."""
    here, said = includes(lifetime, release), []
    older = (last_before(edge) for edge in reversed(lifetime) if edge <= release)
    if before := next((x for x in older if x and includes(lifetime, x) != here), None):
        since = min(first_from(Release(before.date, before.time + 1)) or release, release)
        said.append(f"This fails since RETURNN {since}; {before} is the last release before that.")
    newer = (first_from(edge) for edge in lifetime if edge > release)
    if after := next((x for x in newer if x and includes(lifetime, x) != here), None):
        said.append(f"RETURNN accepts this from {after} on, and you lint for {release}.")
    return " ".join(said) or None
