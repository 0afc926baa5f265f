"""What a layer gives and holds, and what an option means."""

from __future__ import annotations

import re
from collections.abc import Iterator

from lsprotocol import types as lsp

from netlint.model.shapes import LayerShape
from netlint.report.style import printable
from netlint.report.tables import format_sizes
from netlint.server.completion import known_class
from netlint.server.cursor import cursor_at
from netlint.server.meanings import meaning_of
from netlint.server.text import Place
from netlint.server.view import View

_MOST_LAYERS, _MOST_PARAMETERS = 3, 12


def hover(views: list[View], at: Place, *, markdown: bool) -> lsp.Hover | None:
    for view in views:
        if found := _of_layers(view, at) or _of_option(view, at):
            lines, place = found
            text = "\n".join(map(printable, lines))
            if not markdown:
                return lsp.Hover(lsp.MarkupContent(lsp.MarkupKind.PlainText, text), place.range)
            fence = "```" + max(re.findall("`+", text), key=len, default="")  # so that no name can end the block
            return lsp.Hover(lsp.MarkupContent(lsp.MarkupKind.Markdown, f"{fence}text\n{text}\n{fence}"), place.range)
    return None


def _of_layers(view: View, at: Place) -> tuple[list[str], Place] | None:
    found = view.layers_at(at)
    if not found:
        return None
    lines = []
    for name in list(found)[:_MOST_LAYERS]:
        layer = view.result.layers.get(name)
        lines += [*(_about(view, layer) if layer else [f"{name}: only in another stage or task"]), ""]
    more = len(found) - _MOST_LAYERS
    return [*lines, f"and {more} more"] if more > 0 else lines[:-1], next(iter(found.values()))


def _about(view: View, layer: LayerShape) -> Iterator[str]:
    shape = layer.output
    yield f"{layer.name}: {layer.layer_class or '?'} {shape or '?'} {(shape and shape.dtype) or ''}".rstrip()
    if shape and any(shape.names):
        yield f"dim tags: {', '.join(shape.names)}"
    if layer.unchecked:
        yield f"not fully checked, because {layer.unchecked}"
    elif layer.state != "built":
        yield "RETURNN does not build it in this network"
    own = [(name, parameter) for name, parameter in view.result.params.items() if parameter.layer == layer.name]
    for name, parameter in own[:_MOST_PARAMETERS]:
        saved = view.map.saved.get(name)
        held = f"; {saved.checkpoint} holds {format_sizes(saved.shape)}" if saved else ""
        yield f"{name} {format_sizes(parameter.shape)}{held}"
    if len(own) > _MOST_PARAMETERS:
        yield f"and {len(own) - _MOST_PARAMETERS} more parameters"


def _of_option(view: View, at: Place) -> tuple[list[str], Place] | None:
    cursor = cursor_at(at)
    if not (cursor and cursor.in_string and cursor.entry and cursor.entry.key is None):
        return None
    name, known = cursor.word.written, known_class(view, cursor.entry.holder)
    if known is None or name not in known.options:
        return None
    heading = f"{name}: {'a required' if name in known.required else 'an'} option of {known.name}"
    return [heading, *filter(None, [meaning_of(name, known.name)])], cursor.word
