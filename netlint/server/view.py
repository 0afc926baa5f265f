"""A config's result, with its places moved to where they are in the editor now."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from pygls.uris import from_fs_path

from netlint.model.result import ConfigResult
from netlint.model.source_map import SourceMap
from netlint.model.spans import Location
from netlint.server.changes import Changes
from netlint.server.text import Place, Text
from netlint.source.syntax.text import decode
from netlint.system.files import read_small_file


class Linted(NamedTuple):
    result: ConfigResult
    texts: Mapping[str, Text]
    """The open files, as they were then."""
    folder: str


class View:
    """Good for one request."""

    def __init__(self, linted: Linted, documents: Mapping[str, Text]) -> None:
        self.result, self._then, self._folder = linted
        self.map = self.result.source_map or SourceMap()
        self._documents = dict(documents)
        self.config = documents[self.result.config]
        self._files: dict[str, tuple[Text, Text, Changes | None]] = {}

    def place(self, location: Location) -> Place | None:
        """None if an edit has since removed its start or its end."""
        then, now, changes = self._file(location.path)
        _, start, end = then.place(location)
        if changes is None:
            return Place(now, start, end)
        new_start, new_end = changes.start(start), changes.end(end)
        return None if new_start is None or new_end is None else Place(now, new_start, max(new_start, new_end))

    def places(self, locations: Iterable[Location]) -> list[Place]:
        return list(dict.fromkeys(filter(None, map(self.place, locations))))

    def values_in(self, text: Text) -> dict[Place, list[str]]:
        """Each dict or call in this file, with the layers that it makes, in the order of the shown network."""
        made: dict[Place, dict[str, None]] = {}
        for layer, _, value in sorted(self.map.definitions, key=lambda x: self._order.get(x.layer, len(self._order))):
            if self._absolute(value.path) == text.path and (place := self.place(value)):
                made.setdefault(place, {})[layer] = None
        return {place: list(layers) for place, layers in made.items()}

    def layers_at(self, cursor: Place) -> dict[str, Place]:
        """The layers whose name is under the cursor, with the place of that name. The innermost name wins."""
        found = [(layer, place) for layer, place in self._names_in(cursor.text) if place.touches(cursor)]
        shortest = min((place.end - place.start for _, place in found), default=0)
        found.sort(key=lambda each: self._order.get(each[0], len(self._order)))
        return {layer: place for layer, place in found if place.end - place.start == shortest}

    def _names_in(self, text: Text) -> Iterator[tuple[str, Place]]:
        for layer, name, _ in self.map.definitions:
            if self._absolute(name.path) == text.path and (place := self.place(name)):
                own = layer.rpartition("/")[2]
                yield layer, (in_string(place, own) or place)
                if attribute := _assigned_to(place, layer.rpartition(".")[2]):
                    yield layer, attribute
        for naming, location, _ in self.map.mentions:
            if self._absolute(location.path) == text.path and (place := self.place(location)):
                if body := in_string(place, naming.written):  # with any "base:" or "prev:" before the first part
                    start = naming.start if "/" in naming.written[: naming.start] else 0
                    place = Place(text, body.start + start, body.start + naming.end)
                yield naming.layer, place

    @cached_property
    def _order(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.result.layers)}

    def _absolute(self, path: str) -> str:
        return path if path == self.config.path else os.path.normpath(os.path.join(self._folder, path))

    def _file(self, written: str) -> tuple[Text, Text, Changes | None]:
        if (path := self._absolute(written)) not in self._files:
            then, now = self._then.get(path), self._documents.get(path)
            if then is None or now is None:
                content = decode(read_small_file(path) or b"").text
                on_disk = Text(path, from_fs_path(path) or path, content, self.config.encoding)
                then, now = then or on_disk, now or on_disk
            self._files[path] = then, now, None if then.content == now.content else Changes(then.content, now.content)
        return self._files[path]


def in_string(place: Place, value: str) -> Place | None:
    """What is between the quotes, if the place is a string that spells out this value."""
    for quote in "\"'":
        if place.written.lstrip("uUrRfF") == f"{quote}{value}{quote}":
            return Place(place.text, place.end - 1 - len(value), place.end - 1)
    return None


def _assigned_to(value: Place, name: str) -> Place | None:
    """The name in `self.name = value`. A module is placed at the call that makes it."""
    content = value.text.content
    line = content.rfind("\n", 0, value.start) + 1
    target = content[line : value.start].rstrip()
    if not target.endswith("=") or not (target := target[:-1].rstrip()).endswith(f".{name}"):
        return None
    return Place(value.text, line + len(target) - len(name), line + len(target))
