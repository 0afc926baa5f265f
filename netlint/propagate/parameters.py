"""Settle which variables exist, once sharing by name and by `reuse_params` is taken into account."""

from __future__ import annotations

from typing import TYPE_CHECKING

from netlint.model import codes
from netlint.model.shapes import Parameter
from netlint.model.values import value_span
from netlint.propagate.graph import Node, Pointer, Remark, Request
from netlint.propagate.reuse import Verdict

if TYPE_CHECKING:
    from netlint.propagate.collect import Entry


def collect_parameters(entries: list[Entry]) -> tuple[dict[str, Parameter], set[Node], list[Remark]]:
    """The variables, the layers that may have more, and the faults in sharing."""
    built = [entry for entry in entries if entry.state == "built" and entry.outcome.requests]
    requested: dict[str, tuple[Request, Node]] = {}
    for entry in sorted(built, key=lambda entry: entry.outcome.reuse is not None):
        for request in entry.outcome.requests:
            requested.setdefault(request.name, (request, entry.node))
    parameters: dict[str, Parameter] = {}
    unknown: set[Node] = set()
    remarks: dict[Node, Remark] = {}
    for entry in built:
        node = entry.node
        for request in entry.outcome.requests:
            verdict, other = _fate(entry, request, requested)
            if verdict == "unknown":
                unknown.add(node)
            elif verdict == "absent":
                message = f"has reuse_params that give it no {request.name[len(entry.outcome.prefix) :]!r}"
                remarks.setdefault(node, _remark(node, message, 'add it to the map, or set "auto_create_missing"'))
            elif clash := _clash(node, request, requested[other or request.name], borrowed=other is not None):
                remarks.setdefault(node, clash)
            if verdict == "own" and request.name not in parameters:
                parameters[request.name] = Parameter(*request[:3], node.path, request.optional, request.auxiliary)
    return parameters, unknown, list(remarks.values())


def _fate(entry: Entry, request: Request, requested: dict[str, tuple[Request, Node]]) -> tuple[Verdict, str | None]:
    outcome = entry.outcome
    if outcome.reuse is None or request.auxiliary or not request.name.startswith(outcome.prefix):
        return "own", None
    verdict, other = outcome.reuse.decide(request.name[len(outcome.prefix) :], requested)
    return ("own", None) if other == request.name else (verdict, other)


def _clash(node: Node, request: Request, first: tuple[Request, Node], *, borrowed: bool) -> Remark | None:
    lent, lender = first
    if request.axes is None or lent.axes is None:
        return None
    needed, actual = [axis.size for axis in request.axes], [axis.size for axis in lent.axes]
    if None in needed or None in actual or needed == actual:
        return None
    remark = _remark(node, f"needs {needed} for {lent.name!r}, which it shares, but {lender.path!r} makes it {actual}")
    # RETURNN does not compare a borrowed variable. A lookup table or a filter of another size may well work.
    free = ("classes", "filter size")
    harmless = borrowed and len(needed) == len(actual)
    harmless = harmless and all(
        a == b or axis.role.endswith(free) for a, b, axis in zip(needed, actual, request.axes, strict=True)
    )
    pointers = [Pointer(lender.name_span, f"makes it {actual}", lender.path)]
    for pair in zip(request.axes, lent.axes, strict=False):
        for axis in pair if pair[0].size != pair[1].size else ():
            pointers += [Pointer(x.span, f"{x.what} gives {axis.size} {axis.role}", x.layer) for x in axis.origins[:1]]
    return remark._replace(severity="warning" if harmless else "error", pointers=tuple(pointers))


def _remark(node: Node, message: str, advice: str | None = None) -> Remark:
    span = value_span(node.options, "reuse_params") or value_span(node.options, "name_scope") or node.name_span
    return Remark(codes.BAD_SHARING, "error", f"{node.path!r} {message}", span, node.path, help=advice)
