"""Propagate one scenario."""

from __future__ import annotations

from collections.abc import Iterator

from netlint.job.scenario import Scenario
from netlint.model import codes
from netlint.model.network import Network
from netlint.model.values import doubt_of, span_of
from netlint.propagate.collect import Entry, collect
from netlint.propagate.driver import Driver
from netlint.propagate.fixed_point import StepFrame
from netlint.propagate.graph import Flags, Node, Remark, Run
from netlint.propagate.inputs import read_inputs
from netlint.propagate.limits import LimitReached
from netlint.propagate.registry import load_registry
from netlint.propagate.scope import Frame, RootScope, Scope
from netlint.source.syntax.comments import Comments


def propagate(scenario: Scenario, plugins: tuple[str, ...] = (), comments: Comments | None = None) -> Network:
    """Every layer's type and parameters, and the findings on the way, in the order that RETURNN would meet them."""
    if doubt := doubt_of(scenario.network):
        return Network(unchecked=doubt.cause)
    if not isinstance(scenario.network, dict):
        return Network(unchecked="the network is not a dict")
    run = Driver(scenario, load_registry(tuple(plugins)), comments or Comments())
    try:
        return _propagate(run)
    except LimitReached as limit:
        return Network(unchecked=str(limit))


def _propagate(run: Run) -> Network:
    scenario, frame = run.scenario, Frame(run)
    inputs = read_inputs(run)
    root = RootScope(scenario.network, frame, _flags(scenario), inputs)
    frame.pending.extend(root.roots())
    if not (frame.pending or run.incomplete):
        message = 'the network has no "output" layer and no loss, so RETURNN builds none of it'
        run.remarks.append(Remark(codes.NEVER_BUILT, "warning", message, span_of(scenario.network), None))
    run.drain(frame)
    run.reaching = False
    network = collect(run, root, list(_entries(run, root, None, in_rec=False)))
    network.inputs = {layer.name: layer.output.shape() for layer in (inputs or {}).values()}
    return network


def _flags(scenario: Scenario) -> Flags:
    task, settings = scenario.task, scenario.settings
    if task == "search":
        return Flags(False, settings.get("search_do_eval", True) not in (False, 0, "0", "false", "False"), True)
    if task == "forward":
        return Flags(False, False, settings.get("forward_use_search") is True)
    return Flags(task == "train", True, False)


def _entries(run: Run, scope: Scope, parent: Entry | None, *, in_rec: bool) -> Iterator[Entry]:
    """Every layer of a net dict, nested ones after their parent. Those not reached so far are worked out now."""
    for node in list(scope.all_nodes()):
        inferred = node.scope.frame.stand_in(node)
        if not node.done:
            node = inferred or node
            _work_out(run, node)
        entry = Entry(node, inferred if inferred is not node else None, parent, in_rec)
        yield entry
        assert node.outcome
        if node.inner:
            yield from _entries(run, node.inner, entry, in_rec=in_rec)
        for inner in node.outcome.scopes:
            yield from _entries(run, inner, entry, in_rec=in_rec or inner.frame.place(node) is not None)


def _work_out(run: Run, node: Node) -> None:
    frame = node.scope.frame
    if isinstance(frame, StepFrame):
        if not node.done:
            frame.solve([node])
    else:
        run.resolve(node)
