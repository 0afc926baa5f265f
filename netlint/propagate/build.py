"""Propagate one scenario."""

from __future__ import annotations

from netlint.job.scenario import Scenario
from netlint.model import codes
from netlint.model.network import Network
from netlint.model.values import doubt_of, span_of
from netlint.propagate.engine.collect import collect
from netlint.propagate.engine.driver import Driver
from netlint.propagate.engine.rows import list_rows
from netlint.propagate.graph.nodes import Propagation, Region
from netlint.propagate.graph.scopes import RootScope
from netlint.propagate.interface.claims import Flags, Remark
from netlint.propagate.limits import LimitReached
from netlint.propagate.registry import load_registry
from netlint.propagate.shared.inputs import read_inputs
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


def _propagate(run: Propagation) -> Network:
    scenario, region = run.scenario, Region(run)
    inputs = read_inputs(run)
    root = RootScope(scenario.network, region, _flags(scenario), inputs)
    region.pending.extend(root.roots())
    if not (region.pending or run.incomplete):
        message = 'the network has no "output" layer and no loss, so RETURNN builds none of it'
        run.remarks.append(Remark(codes.NEVER_BUILT, "warning", message, span_of(scenario.network), None))
    run.drain(region)
    run.reaching = False
    network = collect(run, root, list(list_rows(run, root, None, in_rec=False)))
    network.inputs = {layer.name: layer.output.shape() for layer in (inputs or {}).values()}
    return network


def _flags(scenario: Scenario) -> Flags:
    task, settings = scenario.task, scenario.settings
    if task == "search":
        return Flags(False, settings.get("search_do_eval", True) not in (False, 0, "0", "false", "False"), True)
    if task == "forward":
        return Flags(False, False, settings.get("forward_use_search") is True)
    return Flags(task == "train", True, False)
