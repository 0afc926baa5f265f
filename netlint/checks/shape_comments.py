"""Hold comments such as `# (T,40,1)` against the inferred shapes."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from typing import NamedTuple

from netlint.model import codes
from netlint.model.findings import Finding
from netlint.model.network import LayerResult, Network
from netlint.model.shapes import Shape, Size
from netlint.model.spans import Location
from netlint.source.syntax.comments import Comment, Comments

MAY_HAVE_ANY = r"#\s*[(\[][^#\n]*\d"
"""A file that does not match this has no shape comment with a size in it."""
_BRACKETS = r"\((?P<round>[^()]*)\)|\[(?P<square>[^\[\]]*)\]"
_GROUP = rf"#\s*(?P<shape>(?:{_BRACKETS})(?: sparse\((?:\d+|\?)\))?)(?P<rest>[^#]*)"
_OWN_AXIS = r"B|T|F|dyn|\d+|[TF]\(\d+\)"


class ShapeComment(NamedTuple):
    """A comment that opens with the shape of its layer's output."""

    axes: list[str]
    start: int
    end: int
    """The shape's place within the comment."""
    is_own: bool
    """It is in the form that netlint prints."""

    def fits(self, shape: Shape) -> bool:
        """People leave axes out and give them in any order, so only the sizes that they state are compared."""
        stated = [re.fullmatch(r"(?:(\w*)[=:] ?|(\w)\()?(\d{1,18})\)?", axis) for axis in self.axes]
        # A plain 1 is how people write a broadcast axis, which the tensor need not have. `F(1)` is meant as it stands.
        stated = [axis for axis in stated if axis and (axis[2] or int(axis[3]) != 1)]
        actual = [*shape.sizes, shape.sparse_dim]
        if "?" in actual:
            return True
        feature = None if shape.feature_axis is None else shape.sizes[shape.feature_axis]
        if any(axis and axis[2] == "F" and int(axis[3]) != feature for axis in stated):
            return False
        return not Counter[Size](int(axis[3]) for axis in stated if axis) - Counter(actual)


def read_shape_comment(text: str) -> ShapeComment | None:
    """None unless it plainly gives one shape: `(B,T) -> (B,)` and `[0, 1]` do not."""
    found = re.match(_GROUP, text)
    if not found or re.search(r"[(\[]|->|=>|\b(or|if|in|input|before|from|was)\b", found["rest"]):
        return None
    inside = found["round"] if found["round"] is not None else found["square"]
    axes = [axis.strip() for axis in inside.split(",") if axis.strip()]
    is_own = found["square"] is not None and " " not in inside and all(re.fullmatch(_OWN_AXIS, axis) for axis in axes)
    names_an_axis = any(re.fullmatch(r"(?i)(\w+[-_])?(b|t|batch|time|none|\?)'?", axis) for axis in axes)
    if not names_an_axis and not (is_own and (not axes or "(" in inside)):
        return None
    return ShapeComment(axes, found.start("shape"), found.end("shape"), is_own)


def commented_layers(network: Network, comments: Comments) -> list[tuple[LayerResult, Shape, Comment]]:
    """Each place for a comment that speaks of one known shape. A dict that serves layers of several shapes has none."""
    by_place: defaultdict[Location, list[tuple[LayerResult, Comment]]] = defaultdict(list)
    for layer in network.layers.values():
        if layer.shape.state != "unreached" and (comment := comments.after(layer.value_span)):
            by_place[comment.location].append((layer, comment))
    return [
        (layer, layer.shape.output, comment)
        for (layer, comment), *others in by_place.values()
        if layer.shape.output and all(str(other.shape.output) == str(layer.shape.output) for other, _ in others)
    ]


def check_shape_comments(network: Network, comments: Comments) -> list[Finding]:
    findings = []
    for layer, shape, comment in commented_layers(network, comments):
        stated = read_shape_comment(comment.text)
        if stated and not stated.fits(shape):
            name = layer.shape.name
            message = (
                f"the comment says that {name!r} gives {comment.text[stated.start : stated.end]}, but it gives {shape}"
            )
            advice = "if the network is right, `netlint annotate` refreshes the comment"
            findings.append(Finding(codes.STALE_SHAPE_COMMENT, "warning", message, comment.location, name, help=advice))
    return findings
