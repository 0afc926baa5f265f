"""Settle which variables exist, once sharing by name and by `reuse_params` is taken into account."""

from __future__ import annotations

from netlint.model import codes
from netlint.model.shapes import Parameter
from netlint.model.values import value_span
from netlint.propagate.engine.rows import Row
from netlint.propagate.graph.nodes import Node, Sharing
from netlint.propagate.interface.claims import Pointer, Remark


def collect_parameters(rows: list[Row]) -> tuple[dict[str, Parameter], set[Node], list[Remark]]:
    """The variables, the layers that may have more, and the faults in sharing."""
    built = [row for row in rows if row.state == "built" and row.outcome.requests]
    requested: dict[str, tuple[Parameter, Node]] = {}
    for row in sorted(built, key=lambda row: row.outcome.reuse is not None):
        for request in row.outcome.requests:
            requested.setdefault(request.name, (request, row.node))
    parameters: dict[str, Parameter] = {}
    unknown: set[Node] = set()
    remarks: dict[Node, Remark] = {}
    for row in built:
        node = row.node
        for request in row.outcome.requests:
            verdict, other = _fate(row, request, requested)
            if verdict == "unknown":
                unknown.add(node)
            elif verdict == "absent":
                message = f"has reuse_params that give it no {request.name[len(row.outcome.prefix) :]!r}"
                remarks.setdefault(node, _remark(node, message, 'add it to the map, or set "auto_create_missing"'))
            elif clash := _clash(node, request, requested[other or request.name], borrowed=other is not None):
                remarks.setdefault(node, clash)
            if verdict == "own" and request.name not in parameters:
                parameters[request.name] = request
    return parameters, unknown, list(remarks.values())


def _fate(row: Row, request: Parameter, requested: dict[str, tuple[Parameter, Node]]) -> tuple[Sharing, str | None]:
    outcome = row.outcome
    if outcome.reuse is None or request.auxiliary or not request.name.startswith(outcome.prefix):
        return "own", None
    verdict, other = outcome.reuse(request.name[len(outcome.prefix) :], requested)
    return ("own", None) if other == request.name else (verdict, other)


def _clash(node: Node, request: Parameter, first: tuple[Parameter, Node], *, borrowed: bool) -> Remark | None:
    lent, lender = first
    if lent is request or request.axes is None or lent.axes is None:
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
