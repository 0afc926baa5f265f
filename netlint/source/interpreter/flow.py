"""How control and values move: exits, paths, and the places of calls."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Sequence
from typing import Any, NamedTuple

from netlint.model.spans import Span
from netlint.model.values import TracedTuple, Unknown

Item = tuple[Any, Span | None]
"""A value and where it was written."""


class Exit(NamedTuple):
    """A "break", "continue" or "return" on its way out."""

    kind: str
    value: Any = None


BREAK, CONTINUE = Exit("break"), Exit("continue")
Run = Generator[Item, Any, Exit | None]
"""Statements being evaluated. It yields what the config's `yield` does, so that config generators can be suspended."""


class Path(NamedTuple):
    """One way through the code, as far as it has got."""

    exit: Exit | None
    mark: int
    fork: int
    why: Unknown


class Guard:
    """A `try` block, and the states in which something unknown may have raised inside it."""

    def __init__(self) -> None:
        self.marks: list[int] = []
        self.why = Unknown("")


class Site(NamedTuple):
    """Where a call stands."""

    span: Span | None = None
    name: str | None = None
    argument_spans: Sequence[Span | None] = ()
    more: Unknown | None = None
    """Set if `*unknown` may add positional arguments."""

    def span_of(self, index: int) -> Span | None:
        return self.argument_spans[index] if index < len(self.argument_spans) else self.span

    def shifted(self, by: int = 1) -> Site:
        """The site with arguments put in front."""
        return Site(self.span, self.name, [*[self.span] * by, *self.argument_spans], self.more)


def new_tuple(
    items: Iterable[Any], spans: Iterable[Span | None] | None = None, span: Span | None = None
) -> TracedTuple:
    result = TracedTuple(items)
    result.span = span
    result.item_spans = (span,) * len(result) if spans is None else tuple(spans)
    return result
