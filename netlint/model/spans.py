"""Places in source files."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class Location:
    """A range of text. Lines and columns count from 1, in characters; the end column is exclusive."""

    path: str
    line: int = 1
    column: int = 1
    end_line: int = 1
    end_column: int = 1
    text: str = ""
    """The whole first line, so that a report needs no second look at the file."""


class Span(Protocol):
    """Where a value was written. Positions cost time, so they are computed only on request."""

    def locate(self) -> Location: ...


def locate(span: Span | None) -> Location | None:
    """The place of a span that may be absent."""
    return span.locate() if span is not None else None
