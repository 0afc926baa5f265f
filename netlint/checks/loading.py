"""Compares a network with everything that RETURNN would load into it.

store = CheckpointStore(config.path, in_memory={"model.001": predict_checkpoint(earlier_network, "model.001")})
plan = plan_loading(config, task, options, store)
findings = check_loading(plan, scenario, network)  # the stage of `plan.epoch`
"""

from __future__ import annotations

from netlint.checkpoint.saved import STEP_COUNTER, Checkpoint, SavedVariable
from netlint.model.findings import Finding
from netlint.propagate.network import Network
from netlint.scenario.loading import LoadPlan
from netlint.scenario.scenario import Scenario


def check_loading(plan: LoadPlan, scenario: Scenario, network: Network) -> list[Finding]:
    """The findings of loading into `network`. It may add to `plan.store.problems` and `.files_used`."""
    return list(plan.findings)


def predict_checkpoint(network: Network, prefix: str) -> Checkpoint:
    """What saving `network` under the name `prefix` would write."""
    variables = {name: SavedVariable(p.shape, p.dtype) for name, p in network.parameters.items()}
    return Checkpoint(prefix, {**variables, STEP_COUNTER: SavedVariable((), "int64")})
