"""Spell out a cycle of layers, starting at the link most likely to be the mistake."""

from __future__ import annotations

from netlint.model import codes
from netlint.model.spans import Span
from netlint.propagate.graph.nodes import Node, names_in_from
from netlint.propagate.interface.claims import Pointer, Remark
from netlint.propagate.interface.options import option_span

_LONGEST = 14


def explain(stack: list[Node], target: Node) -> Remark:
    """`target` is waiting, through the active layers of `stack`, for the last of them, which reads it."""
    active = list(dict.fromkeys(node for node in reversed(stack) if node.active))[::-1]
    members = active[active.index(target) :]
    links = list(zip(members, [*members[1:], target], strict=True))
    suspects = sorted(links, key=_suspicion, reverse=True)
    reader, read = suspects[0]
    start = members.index(reader)
    names = [repr(node.path) for node in (*members[start:], *members[: start + 1])]
    if len(names) > _LONGEST:
        names[_LONGEST - 4 : -3] = [f"({len(names) - _LONGEST + 1} more)"]
    in_loop = reader.scope.region is read.scope.region and reader.scope.region.place(reader) is not None
    return Remark(
        codes.CYCLE,
        "error",
        f"{reader.path!r} depends on itself: {' -> '.join(names)}",
        _place_of(reader, read),
        reader.path,
        tuple(Pointer(_place_of(a, b), f"{a.path!r} reads {b.path!r}", a.path) for a, b in suspects[1:4]),
        f'to read the last step, write "prev:{read.name}"' if in_loop else None,
    )


def _place_of(reader: Node, read: Node) -> Span | None:
    return option_span(reader.options, reader.awaits.get(read), reader.name_span)


def _suspicion(link: tuple[Node, Node]) -> tuple[int, int]:
    """In a loop, a link that looks as if it lost its "prev:"; otherwise the one that reaches furthest down the dict."""
    reader, read = link
    scope, signs = reader.scope, 0
    if scope is not read.scope:
        return 0, 0
    if scope.region.place(reader) is not None:
        signs += 2 * (read.name in scope.delayed) + 2 * (read.option("initial_output") is not None)
        signs += any(name.startswith("prev:") for name in names_in_from(reader.options))
        signs += reader.option("unit") is not None
    return signs, scope.positions.get(read.name, 0) - scope.positions.get(reader.name, 0)
