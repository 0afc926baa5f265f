"""List every layer of a network, reached or not."""

from __future__ import annotations

from collections.abc import Iterator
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

    @property
    def outcome(self) -> LayerOutcome:
        assert self.node.outcome
        return self.node.outcome

    @property
    def state(self) -> LayerState:
        outcome, node = self.outcome, self.node
        if not node.reached:
            return "unreached"
        return "built" if outcome.built or (outcome.failure and not node.scope.region.template) else "templated"


def list_rows(run: Propagation, scope: NetScope, parent: Row | None, *, in_rec: bool) -> Iterator[Row]:
    """Every layer of a net dict, nested ones after their parent. Those not reached so far are worked out now."""
    for node in list(scope.all_nodes()):
        inferred = node.scope.region.stand_in(node)
        if not node.done:
            node = inferred or node
            _work_out(run, node)
        row = Row(node, inferred if inferred is not node else None, parent, in_rec)
        yield row
        assert node.outcome
        if node.inner:
            yield from list_rows(run, node.inner, row, in_rec=in_rec)
        for inner in node.outcome.scopes:
            yield from list_rows(run, inner, row, in_rec=in_rec or inner.region.place(node) is not None)


def _work_out(run: Propagation, node: Node) -> None:
    region = node.scope.region
    if isinstance(region, StepRegion):
        if not node.done:
            region.solve([node])
    else:
        run.resolve(node)
