"""The comments of a file, and those that belong to a layer: the one after its dict, and the one above its name."""

from __future__ import annotations

import re
from typing import NamedTuple

from netlint.model.spans import Location, Span
from netlint.source import limits
from netlint.source.syntax.text import decode
from netlint.system.files import read_small_file

_COMMENT_OR_STRING = re.compile(
    r"""#[^\n]*|("{3}|'{3})(?:[^\\]|\\.?)*?(?:\1|\Z)|(["'])(?:[^\\\n]|\\.?)*?(?:\2|$)""", re.S | re.M
)


class Comment(NamedTuple):
    """A comment, "#" included. Its text is empty where there is none but there is room for one."""

    text: str
    location: Location

    @property
    def code_before(self) -> str:
        return self.location.text[: self.location.column - 1]


def comments_in(path: str, text: str) -> dict[int, Comment]:
    """By line. The text need not be valid Python."""
    found, lines = {}, text.split("\n")
    line, position = 1, 0
    for match in _COMMENT_OR_STRING.finditer(text):
        if match[0][0] == "#":
            line, position = line + text.count("\n", position, match.start()), match.start()
            comment, column = match[0].rstrip(), len(lines[line - 1]) - len(match[0]) + 1
            found[line] = Comment(comment, Location(path, line, column, line, column + len(comment), lines[line - 1]))
    return found


class Comments:
    """Reads each file that a value comes from once."""

    def __init__(self, path: str = "", text: str = "") -> None:
        self._path, self._text = path, text
        self._files: dict[str, tuple[list[str], dict[int, Comment]]] = {}

    def after(self, span: Span | None) -> Comment | None:
        """What follows a value on its last line. None if more code does."""
        if span is None:
            return None
        place = span.locate()
        lines, comments = self._file(place.path)
        number = place.end_line
        line = lines[number - 1] if number <= len(lines) else ""
        end = len(line.rstrip()) + 1
        comment = comments.get(number) or Comment("", Location(place.path, number, end, number, end, line))
        return comment if line and comment.code_before[place.end_column - 1 :].strip() in ("", ",") else None

    def above(self, span: Span | None) -> Comment | None:
        """The comment that fills the line before a value."""
        place = span.locate() if span else None
        comment = place and self._file(place.path)[1].get(place.line - 1)
        return comment if comment and not comment.code_before.strip() else None

    def _file(self, path: str) -> tuple[list[str], dict[int, Comment]]:
        if path not in self._files:
            text = self._text if path == self._path else decode(read_small_file(path, limits.FILE_BYTES) or b"").text
            self._files[path] = text.split("\n"), comments_in(path, text)
        return self._files[path]
