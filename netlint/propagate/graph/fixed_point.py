"""Infer one step of a rec unit, as the fixed point over its "prev:" edges."""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict
from functools import cache
from typing import Any

from netlint.model import codes
from netlint.model.dims import Dim
from netlint.model.faults import Fault, Undecidable
from netlint.model.tensor import TensorType
from netlint.propagate.graph import lookup
from netlint.propagate.graph.nodes import LayerOutcome, NetScope, Node, Propagation, Region
from netlint.propagate.interface.claims import UNKNOWN_OUTPUT, Flags, Layer, LoopPlace

_NOTHING_YET = TensorType(())
"""Stands for a layer that has no output so far. A scalar broadcasts with anything, and so adds nothing."""
_MOST_ROUNDS = 25


@cache
def step_flags(flags: Flags) -> Flags:
    """Inside the loop, RETURNN has losses only in training."""
    return Flags(flags.train, flags.train, flags.search)


class StepRegion(Region):
    """Runs each layer again whenever something it reads has changed, until nothing does."""

    def __init__(self, run: Propagation, owner: Node, axis: Dim) -> None:
        super().__init__(run, owner, template=True)
        self._place = LoopPlace(axis, True)
        self.by_path: dict[str, Node] = {}
        self.targets: dict[str, bool] = {}
        """The keys of the data used as targets, and whether the loop is sure to be fed each."""
        self._readers: defaultdict[Node, dict[Node, None]] = defaultdict(dict)
        self._stale: list[tuple[int, Node]] = []
        self._queued: set[Node] = set()
        self._settled: set[Node] = set()
        """Layers whose fault or gap is final."""
        self._rounds: Counter[Node] = Counter()
        self._blind: Node | None = None

    def place(self, node: Node) -> LoopPlace:
        return self._place

    def flags(self, node: Node) -> Flags:
        return step_flags(node.scope.flags)

    def opened(self, scope: NetScope, owner: Node) -> None:
        """Inside a unit, RETURNN takes from a subnetwork only what is read."""

    def note_target(self, key: str, *, surely_fed: bool) -> None:
        self.targets[key] = surely_fed or self.targets.get(key, False)

    def previous_step(self, reader: Node, node: Node) -> Layer | Node:
        if node.outcome is not None and node is not self._blind:
            if node.outcome.failure is None or node in self._settled:
                return node
        elif node.outcome is None:
            self.pending.append(node)
        return Layer(node.path, self._initial_guess(node))

    def _initial_guess(self, node: Node) -> TensorType:
        initial = node.option("initial_output")
        if isinstance(initial, str) and initial.startswith("base:"):
            try:
                return lookup.fetch(node, LayerOutcome("", ""), lookup.locate(node, initial), None).output
            except (Fault, lookup.Cycle):
                pass  # The layer itself reports it.
        return _NOTHING_YET

    def finished(self, node: Node, previous: LayerOutcome | None) -> None:
        outcome = node.outcome
        assert outcome
        self.by_path[node.path] = node
        is_a_guess = False
        for source, kind in outcome.reads:
            is_a_guess = is_a_guess or _lacks_batch(source)
            if source.scope.region is self and kind != "parameters":
                self._readers[source][node] = None
        if outcome.failure and outcome.failure.code in (codes.UNKNOWN_CLASS, codes.CYCLE):
            self._settled.add(node)
        elif outcome.failure and node not in self._settled:
            outcome.output = _NOTHING_YET  # The fault may only be that a "prev:" is not known yet.
        elif outcome.output.known and is_a_guess:
            outcome.output = _without_invented_axes(outcome.output, node)
        if previous is None or _key(previous) != _key(outcome):
            self._touch_readers(node, itself=previous is None)

    def _touch_readers(self, node: Node, *, itself: bool = False) -> None:
        for reader in self._readers[node]:
            if (itself or reader is not node) and reader not in self._queued and reader not in self._settled:
                self._queued.add(reader)
                heapq.heappush(self._stale, (reader.order, reader))

    def solve(self, roots: list[Node]) -> None:
        """Infer these layers and all that they read."""
        self.pending.extend(roots)
        self._converge()
        while culprit := self._first_culprit():
            assert culprit.outcome
            self._settled.add(culprit)
            culprit.outcome.output = UNKNOWN_OUTPUT
            self._touch_readers(culprit)
            self._converge()

    def _converge(self) -> None:
        self.run.drain(self)
        while self._stale:
            node = heapq.heappop(self._stale)[1]
            self._queued.discard(node)
            if node not in self._settled:
                self._run_again(node)
            self.run.drain(self)

    def _run_again(self, node: Node) -> None:
        self._rounds[node] += 1
        if self._rounds[node] > _MOST_ROUNDS and node.outcome:
            self._settled.add(node)
            node.outcome.output, node.outcome.failure = UNKNOWN_OUTPUT, None
            node.outcome.unchecked = Undecidable("its shape changes from one step to the next")
            self._touch_readers(node)
            return
        # An accumulator starts afresh, or it would keep axes that an earlier guess gave it.
        for blind in (node, None) if node in self._readers[node] else (None,):
            self._blind, node.done = blind, False
            self.run.resolve(node)

    def _first_culprit(self) -> Node | None:
        """Of the layers that fail, one that does not merely suffer from another."""
        failing = {node for node in self.by_path.values() if node.outcome and node.outcome.failure} - self._settled
        if not failing:
            return None
        suffering: dict[Node, int] = {}
        for node in sorted(self.by_path.values(), key=lambda node: node.order):
            reads = node.reads
            now = any(kind == "now" and (source in failing or suffering.get(source) == 2) for source, kind in reads)
            late = any((source in failing and source is not node) or suffering.get(source) for source, _ in reads)
            suffering[node] = 2 if now else int(late)
        return min(failing, key=lambda node: (suffering[node], node.order))


def _lacks_batch(node: Node) -> bool:
    return node.outcome is None or (node.outcome.output.known and node.outcome.output.batch_axis is None)


def _without_invented_axes(output: TensorType, node: Node) -> TensorType:
    """A layer may make up the axes that a first guess lacks. Broadcasting would keep those in the loop for good."""
    invented = [
        axis
        for axis, dim in enumerate(output.dims)
        if dim.varies_over is None and dim.origin is not None and dim.origin.layer == node.path
    ]
    return output.remove_axes(*invented) if invented else output


def _key(outcome: LayerOutcome) -> Any:
    subs = [(name, _type_key(sub.output)) for name, sub in outcome.sub_outputs.items() if isinstance(sub, Layer)]
    return _type_key(outcome.output), outcome.beam_size, outcome.available, subs, bool(outcome.failure)


def _type_key(tensor: TensorType) -> Any:
    if not tensor.known:
        return tensor.feature_dim and tensor.feature_dim.size_or_unknown
    return tensor.dims, tensor.dtype, tensor.sparse_dim, tensor.time_axis, tensor.feature_axis
