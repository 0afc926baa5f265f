"""Write each layer's shape into a comment after it."""

from __future__ import annotations

import os

from netlint.analysis.pipeline import select_network
from netlint.checks.shape_comments import commented_layers, read_shape_comment
from netlint.model.findings import InputError
from netlint.model.options import Options
from netlint.model.shapes import Shape
from netlint.source.syntax.comments import Comments
from netlint.source.syntax.text import decode


def annotate(path: str, content: bytes, options: Options) -> tuple[bytes, int]:
    """The content with shape comments added and refreshed, and how many changed."""
    decoded = decode(content)
    if not (path.endswith(".py") or decoded.text.lstrip().startswith("#!")):
        raise InputError(f"{path}: only Python configs can be annotated")
    if decoded.has_byte_order_mark or decoded.first_non_utf8_line:
        raise InputError(f"{path}: is not plain UTF-8, so RETURNN would refuse it")
    _, network = select_network(path, options, decoded.text)
    lines, count = content.splitlines(keepends=True), 0
    for _, shape, comment in commented_layers(network, Comments(path, decoded.text)):
        place, text = comment.location, _with_shape(comment.text, shape)
        if text != comment.text and os.path.abspath(place.path) == os.path.abspath(path):
            line = lines[place.line - 1].decode()
            gap = "" if comment.text else "  "
            lines[place.line - 1] = (line[: place.column - 1] + gap + text + line[place.end_column - 1 :]).encode()
            count += 1
    return b"".join(lines), count


def _with_shape(comment: str, shape: Shape) -> str:
    """A shape in the user's own words stays as long as it holds."""
    stated = read_shape_comment(comment)
    if "?" in str(shape) or "netlint: shape" in comment or (stated and not stated.is_own and stated.fits(shape)):
        return comment
    if stated:
        return f"{comment[: stated.start]}{shape}{comment[stated.end :]}"
    return f"# {shape}  {comment}".rstrip()
