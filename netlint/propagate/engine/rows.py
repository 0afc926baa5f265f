"""List every layer of a network, reached or not."""

from __future__ import annotations

from typing import NamedTuple

from netlint.model.shapes import LayerState
from netlint.propagate.graph.fixed_point import StepRegion
from netlint.propagate.graph.nodes import LayerOutcome, NetScope, Node, Propagation


class Row(NamedTuple):
    """A layer, with all that is known of it."""

    node: Node
    inferred: Node | None
    """Its twin from inferring one step, if it is a built layer of a rec unit."""
    parent: Row | None
    in_rec: bool
    outcome: LayerOutcome
    state: LayerState


_Entry = tuple[Node, Node | None, int | None, bool]
"""The first fields of a `Row`, with its parent by index."""


def list_rows(run: Propagation, root: NetScope) -> list[Row]:
    """Every layer, nested ones after their parent. Those not reached so far are worked out now."""
    entries: list[_Entry] = []
    _work_out_all(run, root, None, entries, in_rec=False)
    rows: list[Row] = []
    for node, inferred, parent, in_rec in entries:  # Only now, since working out one layer may infer others again.
        outcome = node.outcome
        assert outcome
        state: LayerState = "unreached"
        if node.reached:
            state = "built" if outcome.built or (outcome.failure and not node.scope.region.template) else "templated"
        rows.append(Row(node, inferred, None if parent is None else rows[parent], in_rec, outcome, state))
    return rows


def _work_out_all(run: Propagation, scope: NetScope, parent: int | None, found: list[_Entry], *, in_rec: bool) -> None:
    for node in list(scope.all_nodes()):
        inferred = node.scope.region.stand_in(node)
        if not node.done:
            node = inferred or node
            _work_out(run, node)
        index = len(found)
        found.append((node, inferred if inferred is not node else None, parent, in_rec))
        assert node.outcome
        if node.inner:
            _work_out_all(run, node.inner, index, found, in_rec=in_rec)
        for inner in node.outcome.scopes:
            _work_out_all(run, inner, index, found, in_rec=in_rec or inner.region.place(node) is not None)


def _work_out(run: Propagation, node: Node) -> None:
    region = node.scope.region
    if isinstance(region, StepRegion):
        if not node.done:
            region.solve([node])
    else:
        run.resolve(node)
