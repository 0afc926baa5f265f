"""Each layer's shape, after the dict or call that makes it."""

from __future__ import annotations

from lsprotocol import types as lsp

from netlint.server.text import Place
from netlint.server.view import View

_MOST_SHAPES = 3


def inlay_hints(views: list[View], wanted: Place) -> list[lsp.InlayHint]:
    """Code that makes layers of several shapes shows the first few."""
    shapes: dict[int, dict[str, None]] = {}
    for view in views:
        for place, names in view.values_in(wanted.text).items():
            known = [layer.output for name in names if (layer := view.result.layers.get(name)) and layer.output]
            if known and wanted.start <= place.end <= wanted.end:
                shapes.setdefault(place.end, {}).update(dict.fromkeys(map(str, known)))
    return [
        lsp.InlayHint(wanted.text.position(end), _label([*found]), lsp.InlayHintKind.Type, padding_left=True)
        for end, found in sorted(shapes.items())
    ]


def _label(shapes: list[str]) -> str:
    return " | ".join(shapes[:_MOST_SHAPES] + ["..."] * (len(shapes) > _MOST_SHAPES))
