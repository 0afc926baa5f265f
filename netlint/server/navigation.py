"""From a name to its layer, from a layer to its readers, and the outline."""

from __future__ import annotations

from collections.abc import Iterator

from lsprotocol import types as lsp

from netlint.model.spans import Location
from netlint.report.style import printable
from netlint.server.text import Place, Text
from netlint.server.view import View


def definitions(views: list[View], cursor: Place) -> list[lsp.Location]:
    """None that the cursor is in already: there the editor would offer it beside the class of a module."""
    places = [place for view in views for place in view.places(_names(view, set(view.layers_at(cursor))))]
    return _links([place for place in places if not place.touches(cursor)])


def readers(views: list[View], cursor: Place, *, with_definition: bool) -> list[lsp.Location]:
    """Where the layer is named. A reader that does not name it, as a module does not, is given by its own place."""
    places = []
    for view in views:
        layers = set(view.layers_at(cursor))
        mentions = [mention for mention in view.map.mentions if mention.naming.layer in layers]
        reading = {x.layer for x in view.map.wiring if any(name.removeprefix("prev:") in layers for name in x.sources)}
        unnamed = reading - {mention.reader for mention in mentions}
        places += view.places([*_names(view, layers if with_definition else set()), *(x.location for x in mentions)])
        places += view.places(_names(view, unnamed))
    return _links(places)


def _names(view: View, layers: set[str]) -> list[Location]:
    return [definition.name for definition in view.map.definitions if definition.layer in layers]


def _links(places: list[Place]) -> list[lsp.Location]:
    distinct = {(place.text.path, place.start, place.end): place for place in places}
    return [distinct[key].link for key in sorted(distinct)]


def outline(view: View, text: Text) -> list[lsp.DocumentSymbol]:
    """One entry for each dict or call, nested as they are written."""
    top: list[lsp.DocumentSymbol] = []
    around: list[tuple[int, list[lsp.DocumentSymbol]]] = [(len(text.content), top)]
    names = {(x.layer, view.place(x.value)): view.place(x.name) for x in view.map.definitions}
    for value, layers in sorted(view.values_in(text).items(), key=lambda each: (each[0].start, -each[0].end)):
        while value.end > around[-1][0]:
            around.pop()
        name = names[layers[0], value]
        if not (name and name.text is text and text.content[name.end : value.start].strip(" \n]") in (":", "=")):
            name = value
        shown = view.result.layers.get(layers[0])
        title = layers[0][len(shown.parent) + 1 :] if shown and shown.parent and len(around) > 1 else layers[0]
        children: list[lsp.DocumentSymbol] = []
        symbol = lsp.DocumentSymbol(
            (printable(title).strip() or repr(title)) + f" and {len(layers) - 1} more" * (len(layers) > 1),
            lsp.SymbolKind.Object,
            Place(text, name.start, value.end).range,
            name.range,
            printable(f"{shown.layer_class or '?'} {shown.output or '?'}") if shown else None,
            children=children,
        )
        around[-1][1].append(symbol)
        around.append((value.end, children))
    return top


def flattened(symbols: list[lsp.DocumentSymbol], text: Text, holder: str | None) -> Iterator[lsp.SymbolInformation]:
    """For an editor that takes no tree."""
    for symbol in symbols:
        place = lsp.Location(text.uri, symbol.range)
        yield lsp.SymbolInformation(location=place, name=symbol.name, kind=symbol.kind, container_name=holder)
        yield from flattened(list(symbol.children or ()), text, symbol.name)
