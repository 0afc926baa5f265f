"""Propagate one scenario."""

from __future__ import annotations

from netlint.job.faults import SettingError, Undecided
from netlint.job.job import SET_UP_TASKS
from netlint.job.scenario import Scenario
from netlint.job.settings import flag_setting
from netlint.model import codes, dims
from netlint.model.network import Network
from netlint.model.values import doubt_of, span_of
from netlint.propagate.engine.collect import collect
from netlint.propagate.engine.driver import Driver
from netlint.propagate.engine.rows import list_rows
from netlint.propagate.graph.nodes import Precedents, Propagation, Region
from netlint.propagate.graph.scopes import RootScope
from netlint.propagate.interface.claims import Flags, Remark
from netlint.propagate.limits import LimitReached
from netlint.propagate.registry import load_registry
from netlint.propagate.shared.inputs import read_inputs
from netlint.source.syntax.comments import Comments


def propagate(
    scenario: Scenario,
    plugins: tuple[str, ...] = (),
    comments: Comments | None = None,
    precedents: Precedents | None = None,
) -> Network:
    """Every layer's type and parameters, and the findings on the way, in the order that RETURNN would meet them."""
    if doubt := doubt_of(scenario.network):
        return Network(unchecked=doubt.cause)
    if not isinstance(scenario.network, dict):
        return Network(unchecked="the network is not a dict")
    run = Driver(scenario, load_registry(tuple(plugins)), comments or Comments(), precedents or Precedents())
    try:
        with dims.short_lived():
            return _propagate(run)
    except LimitReached as limit:
        return Network(unchecked=str(limit))
    finally:
        run.discard()


def _propagate(run: Propagation) -> Network:
    scenario, region = run.scenario, Region(run)
    inputs = read_inputs(run)
    root = RootScope(scenario.network, region, _flags(scenario), inputs)
    region.pending.extend(root.roots())
    if not (region.pending or run.incomplete):
        message = 'the network has no "output" layer and no loss, so RETURNN builds none of it'
        run.remarks.append(Remark(codes.NEVER_BUILT, "warning", message, span_of(scenario.network), None))
    run.drain(region)
    _search_in_training(run, root)
    run.reaching = False
    return collect(run, root, list_rows(run, root), inputs or {})


def _search_in_training(run: Propagation, root: RootScope) -> None:
    """`search_train_network_layers` builds these layers, and all that they read, a second time with search on."""
    names = run.scenario.settings.get("search_train_network_layers")
    if not names or run.scenario.task not in SET_UP_TASKS:
        return
    run.incomplete |= doubt_of(names) is not None
    extra = root.extra_net("extra.search")
    extra.builds_all = True
    for name in names if isinstance(names, (list, tuple)) else [names]:
        if isinstance(name, str) and (node := extra.node(name)):
            root.region.pending.append(node)
    run.drain(root.region)
    run.searched_in_training = set(extra.nodes)


def _flags(scenario: Scenario) -> Flags:
    def flag(key: str, default: bool) -> bool:
        try:
            return flag_setting(scenario.settings, key, default)
        except (SettingError, Undecided):
            return default

    if scenario.task == "search":
        return Flags(False, flag("search_do_eval", True), True)
    if scenario.task == "forward":
        return Flags(False, False, flag("forward_use_search", False))
    return Flags(scenario.task in SET_UP_TASKS, True, False)  # eval too is built with a dynamic train flag
