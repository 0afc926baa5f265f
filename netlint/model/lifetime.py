"""When a fact about RETURNN holds, and which such facts a piece of work depends on.

Whatever differs between releases is asked through `holds`. So a result stands for every release up to the next at
which one of the facts that were asked for changes, and need not be worked out again for those.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import NamedTuple

from netlint.model.release import Release

Lifetime = tuple[Release, ...]
"""The first release with the fact, the first without it again, and so on."""

BEGINNING = Release(0, 0)
"""Starts the lifetime of what is older than the first published release."""


class Fact(NamedTuple):
    """What was asked. `Fact("option", "out_dim", "linear")` is that linear layers take `out_dim`."""

    kind: str
    name: str
    owner: str = ""


_asked: ContextVar[dict[Fact, Lifetime] | None] = ContextVar("asked", default=None)


@cache
def parse_lifetime(text: str) -> Lifetime:
    """Reads what `format_lifetime` writes."""
    return tuple(Release(*map(int, word.split("."))) for word in text.split())


def format_lifetime(lifetime: Lifetime) -> str:
    return " ".join(f"{release.date}.{release.time}" for release in lifetime)


def includes(lifetime: Lifetime, release: Release) -> bool:
    """`holds`, for an answer that decides no verdict and no shape, such as which names to suggest."""
    return bisect_right(lifetime, release) % 2 == 1


def both(first: Lifetime, second: Lifetime) -> Lifetime:
    """When two facts hold together."""
    edges: list[Release] = []
    for release in sorted({*first, *second}):
        if (includes(first, release) and includes(second, release)) != len(edges) % 2:
            edges.append(release)
    return tuple(edges)


def holds(lifetime: Lifetime, release: Release, kind: str, name: str, owner: str = "") -> bool:
    """Whether the release has the `Fact` that the last three arguments make."""
    if (asked := _asked.get()) is not None:
        asked[Fact(kind, name, owner)] = lifetime
    return includes(lifetime, release)


def is_watched() -> bool:
    return _asked.get() is not None


@contextmanager
def watching() -> Iterator[dict[Fact, Lifetime]]:
    """Collects the facts that are asked for inside."""
    asked: dict[Fact, Lifetime] = {}
    token = _asked.set(asked)
    try:
        yield asked
    finally:
        _asked.reset(token)


def lifetimes_in(groups: dict[str, str], usual: Lifetime = (BEGINNING,)) -> dict[str, Lifetime]:
    """Reads the form that generated tables have: names joined by spaces, under their lifetime or "*" for `usual`."""
    return {
        name: usual if text == "*" else parse_lifetime(text) for text, names in groups.items() for name in names.split()
    }
