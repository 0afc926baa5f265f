"""The comments that belong to a layer: the one after its dict, and the one above its name."""

from __future__ import annotations

import re
from typing import NamedTuple

from netlint.model.findings import InputError
from netlint.model.spans import Location, Span
from netlint.source.syntax.text import read_text

_REST_OF_LINE = re.compile(r"(?P<comma>\s*,?)\s*(?P<comment>#.*)?")


class Comment(NamedTuple):
    """A comment, "#" included. Its text is empty where there is none but there is room for one."""

    text: str
    location: Location


class Comments:
    """Finds comments by position, which needs no second pass over a file."""

    def __init__(self, path: str = "", text: str = "") -> None:
        self._lines = {path: text.split("\n")}

    def after(self, span: Span | None) -> Comment | None:
        """What follows a value on its last line. None if more code does."""
        if span is None:
            return None
        place = span.locate()
        line = self._line(place.path, place.end_line)
        rest = _REST_OF_LINE.fullmatch(line, place.end_column - 1)
        if rest is None or not line:
            return None
        start = rest.start("comment") if rest["comment"] else len(line.rstrip())
        where = Location(place.path, place.end_line, start + 1, place.end_line, len(line.rstrip()) + 1, line)
        return Comment(line[start:].rstrip(), where)

    def above(self, span: Span | None) -> Comment | None:
        """The comment that fills the line before a value."""
        if span is None:
            return None
        place = span.locate()
        line = self._line(place.path, place.line - 1).rstrip()
        text = line.lstrip()
        where = Location(place.path, place.line - 1, len(line) - len(text) + 1, place.line - 1, len(line) + 1, line)
        return Comment(text, where) if text.startswith("#") else None

    def _line(self, path: str, number: int) -> str:
        if path not in self._lines:
            try:
                self._lines[path] = read_text(path).split("\n")
            except InputError:
                self._lines[path] = []
        lines = self._lines[path]
        return lines[number - 1] if 0 < number <= len(lines) else ""
