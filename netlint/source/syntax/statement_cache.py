"""A trick for speed: libcst is given only the top-level statements that it has not just parsed.

A config is mostly a copy of its neighbour, or of itself before an edit. Over the published folders, this spares
libcst 55% of the code. The nodes hold no positions, so files can share them.
"""

from __future__ import annotations

import ast
from collections import Counter, deque

import libcst as cst

_FILES_KEPT = 4
_LONGEST_FILE_KEPT = 200_000

_Piece = tuple[str, int]
"""A statement's text, and how often its file has had that before. Places go by the node, so each needs its own."""
_recent: deque[dict[_Piece, cst.BaseStatement]] = deque(maxlen=_FILES_KEPT)


def parse_module(code: str, reference: ast.Module) -> cst.Module:
    """The statements of `code`, which CPython has read as `reference`. Comments between them may be left out."""
    if len(code) > _LONGEST_FILE_KEPT or "\r" in code:
        return cst.parse_module(code)
    pieces = _pieces(code, reference)
    known = {piece: node for earlier in tuple(_recent) for piece, node in earlier.items()}
    new = [piece for piece in pieces if piece not in known]
    try:
        known.update(zip(new, cst.parse_module("".join(text for text, _ in new)).body, strict=True))
    except (cst.ParserSyntaxError, ValueError):  # An error needs its line, and a backslash can blur where one ends.
        return cst.parse_module(code)
    _recent.append(own := {piece: known[piece] for piece in pieces})
    return cst.Module(tuple(own.values()))  # type: ignore[arg-type]


def _pieces(code: str, reference: ast.Module) -> list[_Piece]:
    lines, start = code.split("\n"), 0
    pieces, seen = list[_Piece](), Counter[str]()
    for statement, following in zip(reference.body, [*reference.body[1:], None], strict=False):
        assert statement.end_lineno
        if following and following.lineno == statement.end_lineno:  # after a semicolon
            continue
        while lines[start].lstrip()[:1] in ("", "#"):
            start += 1
        text, start = "\n".join([*lines[start : statement.end_lineno], ""]), statement.end_lineno
        pieces.append((text, seen[text]))
        seen[text] += 1
    return pieces
