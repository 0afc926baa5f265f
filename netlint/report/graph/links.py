"""Which layer feeds which."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from netlint.model.shapes import LayerShape


class Link(NamedTuple):
    source: str
    reader: str
    previous_step: bool = False


def links_of(layers: Mapping[str, LayerShape]) -> list[Link]:
    """Data flows into a unit through "data:source", and from its "output" to the layer that holds it."""
    fed = {layer.parent for layer in layers.values() if "data:source" in layer.sources}
    links = []
    for name, layer in layers.items():
        unit_output = f"{name}/output"
        holds_unit = unit_output in layers and unit_output not in layer.sources
        for index, written in enumerate(layer.sources):
            source = written.removeprefix("prev:")
            while source not in layers and "/" in source:
                source = source.rpartition("/")[0]
            if source == "data:source" and layer.parent:
                source = f"{layer.parent}/{source}"
            reader = f"{name}/data:source" if holds_unit and name in fed and index == 0 else name
            links.append(Link(source, reader, written.startswith("prev:")))
        links += [Link(unit_output, name)] * holds_unit
    return list(dict.fromkeys(links))


def mere_holders(layers: Mapping[str, LayerShape], links: list[Link]) -> set[str]:
    """Those whose inner layers link straight to the outside, as a module's do. A frame says all that a box would."""
    linked = {link.source for link in links}
    linked |= {link.reader for link in links if link.source.startswith(f"{link.reader}/")}
    return {layer.parent for layer in layers.values() if layer.parent} - linked


def near(centre: str, links: list[Link], radius: int) -> set[str]:
    """What leads to the layer and what follows from it; not their other branches, which soon take in everything."""
    found = {centre}
    for pairs in ([link[:2] for link in links], [link[1::-1] for link in links]):
        front = {centre}
        for _ in range(min(radius, len(links))):
            front = {end for start, end in pairs if start in front}
            found |= front
    return found


class Extent(NamedTuple):
    """Some layers, all that they depend on, and all that depends on them. Each is a set of bits, one per layer."""

    own: int = 0
    before: int = 0
    after: int = 0

    @classmethod
    def of(cls, parts: Iterable[Extent]) -> Extent:
        own = before = after = 0
        for part in parts:
            own, before, after = own | part.own, before | part.before, after | part.after
        return cls(own, before, after)

    @property
    def bypass(self) -> int:
        """The other layers on a way out of these and back in. With any, one box for these would show a false loop."""
        return self.before & self.after & ~self.own


def extents_of(names: list[str], links: list[Link]) -> dict[str, Extent]:
    """Within one step. A layer's bit is higher than those of its sources."""
    sources: defaultdict[str, list[str]] = defaultdict(list)
    for link in links:
        if not link.previous_step:
            sources[link.reader].append(link.source)
    order = _sources_first(names, sources)
    own = {name: 1 << number for number, name in enumerate(order)}
    before, after = dict.fromkeys(order, 0), dict.fromkeys(order, 0)
    for name in order:
        for source in sources[name]:
            before[name] |= own[source] | before[source]
    for name in reversed(order):
        for source in sources[name]:
            after[source] |= own[name] | after[name]
    return {name: Extent(own[name], before[name], after[name]) for name in order}


def _sources_first(names: list[str], sources: Mapping[str, list[str]]) -> list[str]:
    """Depth first, which keeps a branch together and, unlike `graphlib`, bears with a faulty network's cycles."""
    order, seen = [], set()
    todo = [(name, False) for name in reversed(names)]
    while todo:
        name, finished = todo.pop()
        if finished:
            order.append(name)
        elif name not in seen:
            seen.add(name)
            todo += [(name, True), *((source, False) for source in reversed(sources[name]))]
    return order
