"""A trick for speed: a top-level statement that has just been checked and parsed is not checked and parsed again.

A config is mostly a copy of its neighbour, or of itself before an edit. Over the published folders, this spares libcst
55% of the code. Its nodes hold no positions, so files can share them.
"""

from __future__ import annotations

import ast
import re
from collections import Counter, deque
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import libcst as cst

_FILES_KEPT = 4
_LONGEST_FILE_KEPT = 200_000
_TIES_STATEMENTS = re.compile(r"__future__|global\b|\r")
"""With the first two, whether a statement is valid depends on the others. The last ends a line for CPython alone."""

_Piece = tuple[str, int]
"""A statement's text, and how often its file has had that before. Places go by the node, so each needs its own."""
_recent: deque[dict[_Piece, cst.BaseStatement]] = deque(maxlen=_FILES_KEPT)


class Statements:
    """The top level of `code`, which CPython has read as `reference`."""

    def __init__(self, code: str, reference: ast.Module) -> None:
        self._code = code
        self._is_shared = len(code) <= _LONGEST_FILE_KEPT and not _TIES_STATEMENTS.search(code)
        self._pieces = dict(_pieces(code, reference)) if self._is_shared else {}
        self._known = {piece: node for earlier in tuple(_recent) for piece, node in earlier.items()}
        self._new = [piece for piece in self._pieces if piece not in self._known]
        unseen = [statement for piece in self._new for statement in self._pieces[piece]]
        self.unchecked = ast.Module(unseen, []) if self._is_shared else reference
        """To be found valid before `parse`."""

    def parse(self) -> cst.Module:
        """Comments between the statements may be left out."""
        import libcst

        if not self._is_shared:
            return libcst.parse_module(self._code)
        try:
            parsed = libcst.parse_module("".join(text for text, _ in self._new))
            self._known.update(zip(self._new, parsed.body, strict=True))
        except (libcst.ParserSyntaxError, ValueError):  # An error needs its line, and a backslash can join two pieces.
            return libcst.parse_module(self._code)
        _recent.append(own := {piece: self._known[piece] for piece in self._pieces})
        return libcst.Module(tuple(own.values()))  # type: ignore[arg-type]


def _pieces(code: str, reference: ast.Module) -> Iterator[tuple[_Piece, list[ast.stmt]]]:
    lines, start = code.split("\n"), 0
    group, seen = list[ast.stmt](), Counter[str]()
    for statement, following in zip(reference.body, [*reference.body[1:], None], strict=False):
        assert statement.end_lineno
        group.append(statement)
        if following and following.lineno == statement.end_lineno:  # after a semicolon
            continue
        while lines[start].lstrip()[:1] in ("", "#"):
            start += 1
        text = "\n".join([*lines[start : statement.end_lineno], ""])
        yield (text, seen[text]), group
        seen[text] += 1
        start, group = statement.end_lineno, []
