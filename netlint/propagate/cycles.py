"""Spell out a cycle of layers, starting at the link most likely to be the mistake."""

from __future__ import annotations

from typing import Any

from netlint.propagate.graph import Node, Pointer, Remark

_LONGEST = 14


def explain(stack: list[Node], target: Node) -> Remark:
    """`target` is waiting, through the active layers of `stack`, for the last of them, which reads it."""
    active = list(dict.fromkeys(node for node in reversed(stack) if node.active))[::-1]
    members = active[active.index(target) :]
    links = list(zip(members, [*members[1:], target], strict=True))
    orders: dict[int, dict[str, int]] = {}
    delayed = {name for scope in {node.scope for node in members} for name in _read_with_prev(scope.layers)}
    suspects = sorted(links, key=lambda link: _suspicion(link[0], link[1], orders, delayed), reverse=True)
    reader, read = suspects[0]
    start = members.index(reader)
    names = [repr(node.path) for node in (*members[start:], *members[: start + 1])]
    if len(names) > _LONGEST:
        names[_LONGEST - 4 : -3] = [f"({len(names) - _LONGEST + 1} more)"]
    in_loop = reader.scope.frame is read.scope.frame and reader.scope.frame.place(reader) is not None
    return Remark(
        "NL107",
        "error",
        f"{reader.path!r} depends on itself: {' -> '.join(names)}",
        reader.awaits.get(read) or reader.name_span,
        reader.path,
        tuple(
            Pointer(a.awaits.get(b) or a.name_span, f"{a.path!r} reads {b.path!r}", a.path) for a, b in suspects[1:4]
        ),
        f'to read the last step, write "prev:{read.name}"' if in_loop else None,
    )


def _names_in_from(options: Any) -> list[str]:
    names = options.get("from") if isinstance(options, dict) else None
    return [name for name in (names if isinstance(names, (list, tuple)) else [names]) if isinstance(name, str)]


def _read_with_prev(layers: Any) -> list[str]:
    return [name[5:] for options in layers.values() for name in _names_in_from(options) if name.startswith("prev:")]


def _suspicion(reader: Node, read: Node, orders: dict[int, dict[str, int]], delayed: set[str]) -> tuple[int, int]:
    """In a loop, a link that looks as if it lost its "prev:"; otherwise the one that reaches furthest down the dict."""
    signs = 0
    if reader.scope.frame.place(reader) is not None and reader.scope is read.scope:
        signs += 2 * (read.name in delayed) + 2 * (read.option("initial_output") is not None)
        signs += any(name.startswith("prev:") for name in _names_in_from(reader.options))
        signs += reader.option("unit") is not None
    if reader.scope is not read.scope:
        return signs, 0
    if id(reader.scope) not in orders:
        orders[id(reader.scope)] = {name: index for index, name in enumerate(reader.scope.names())}
    order = orders[id(reader.scope)]
    return signs, order.get(read.name, 0) - order.get(reader.name, 0)
