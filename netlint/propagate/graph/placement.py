"""Which layers of a rec unit RETURNN computes before the loop, in it, and after it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal

from netlint.propagate.graph.nodes import Node

Place = Literal["before", "inside", "after"]


def unit_reads(node: Node) -> list[Node]:
    """The layers of the same unit that a layer depends on, in this step or the last."""
    region, found = node.scope.region, []
    for source, _ in node.reads:
        if source.scope.region is region:
            found.append(source)
    return found if len(found) < 2 else list(dict.fromkeys(found))


def closure(roots: Iterable[Node]) -> list[Node]:
    """These layers and all that they depend on."""
    found = list(dict.fromkeys(roots))
    seen = set(found)
    for node in found:
        for source in unit_reads(node):
            if source not in seen:
                seen.add(source)
                found.append(source)
    return found


def place_layers(needed: list[Node], by_path: dict[str, Node], *, optimize: bool) -> dict[Node, Place]:
    """First all that nothing in the loop reads moves after it; then all that reads nothing in it moves before it."""
    places: dict[Node, Place] = dict.fromkeys(needed, "inside")
    if not optimize:
        return places
    reads = {node: unit_reads(node) for node in needed}
    partners = {node: [*filter(places.__contains__, _collocated(node, by_path))] for node in needed}
    tied = [node for node in needed if partners[node]]
    fixed = {node for node in needed if node.path.endswith("/end") or (node.outcome and node.outcome.chooses_beam)}
    while True:
        _peel(places, "after", fixed, reads)
        # Collocated layers leave the loop together or not at all.
        torn = {x for a in tied for b in partners[a] if places[a] != places[b] for x in (a, b)} - fixed
        if not torn:
            break
        fixed |= torn
        places = dict.fromkeys(needed, "inside")
    fixed = {node for node in needed if node.name in (":i", "end") or (node.outcome and node.outcome.chooses_beam)}
    frees: dict[Node, list[Node]] = {node: [] for node in needed}
    for node in needed:
        for source in reads[node] + partners[node]:
            frees[source].append(node)
    _peel(places, "before", fixed, frees)
    return places


def _collocated(node: Node, by_path: dict[str, Node]) -> list[Node]:
    names = node.option("collocate_with") or ()
    if not (names or (node.outcome and node.outcome.collocated)):
        return []
    paths = [
        node.scope.path + name
        for name in (names if isinstance(names, (list, tuple)) else [names])
        if isinstance(name, str)
    ]
    owner = node.scope.region.owner
    paths += [f"{owner.path}/{name}" for name in node.outcome.collocated] if owner and node.outcome else []
    return [by_path[path] for path in paths if path in by_path]


def _peel(places: dict[Node, Place], to: Place, fixed: set[Node], holds: dict[Node, list[Node]]) -> None:
    """Move out every layer that no layer in the loop holds, again and again."""
    inside = [node for node, place in places.items() if place == "inside"]
    count = dict.fromkeys(places, 0)
    for node in inside:
        for other in holds[node]:
            count[other] += 1
    free = [node for node in inside if not count[node] and node not in fixed]
    for node in free:
        places[node] = to
        for other in holds[node]:
            count[other] -= 1
            if not count[other] and places[other] == "inside" and other not in fixed:
                free.append(other)
