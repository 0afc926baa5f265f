"""One version of a file, and the ways to count in it: netlint's characters, and the units that the editor chose."""

from __future__ import annotations

import re
from bisect import bisect
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from lsprotocol import types as lsp

from netlint.model.spans import Location
from netlint.source.syntax.text import normalise

_UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


@dataclass(frozen=True, eq=False)
class Text:
    path: str
    uri: str
    raw: str
    encoding: str = "utf-16"
    version: int | None = None
    """None for a file that is not open."""

    @cached_property
    def content(self) -> str:
        """What offsets count in. Its lines end in a plain line feed."""
        return normalise(self.raw).text

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer("\n", self.content)), len(self.content) + 1]

    def line(self, number: int) -> Place:
        """Counted from 0, and without its line feed."""
        if number >= len(self._starts) - 1:
            return Place(self, len(self.content), len(self.content))
        return Place(self, self._starts[number], self._starts[number + 1] - 1)

    def place(self, location: Location) -> Place:
        first, last = self.line(location.line - 1), self.line(location.end_line - 1)
        start = min(first.start + location.column - 1, first.end)
        return Place(self, start, max(start, min(last.start + location.end_column - 1, last.end)))

    def offset(self, position: lsp.Position) -> int:
        line, (codec, size) = self.line(position.line), _UNITS[self.encoding]
        before = line.written.encode(codec, "replace")[: position.character * size]
        return line.start + len(before.decode(codec, "ignore"))

    def position(self, offset: int) -> lsp.Position:
        number, (codec, size) = bisect(self._starts, offset) - 1, _UNITS[self.encoding]
        return lsp.Position(number, len(self.content[self._starts[number] : offset].encode(codec, "replace")) // size)

    def between(self, wanted: lsp.Range) -> Place:
        return Place(self, self.offset(wanted.start), self.offset(wanted.end))


class Place(NamedTuple):
    text: Text
    start: int
    end: int

    @property
    def written(self) -> str:
        return self.text.content[self.start : self.end]

    @property
    def range(self) -> lsp.Range:
        return lsp.Range(self.text.position(self.start), self.text.position(self.end))

    @property
    def link(self) -> lsp.Location:
        return lsp.Location(self.text.uri, self.range)

    def touches(self, other: Place) -> bool:
        return self.text is other.text and self.start <= other.end and other.start <= self.end

    def edit(self, new: str) -> lsp.TextEdit:
        return lsp.TextEdit(self.range, new.replace("\n", "\r\n") if "\r\n" in self.text.raw else new)
