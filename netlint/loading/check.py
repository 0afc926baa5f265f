"""Compares a network with everything that RETURNN would load into it.

store = CheckpointStore(config.path, in_memory={"model.001": predict_checkpoint(earlier_network, "model.001")})
plan = plan_loading(config, task, options, store)
findings = check_loading(plan, scenario, network)  # the stage of `plan.epoch`
"""

from __future__ import annotations

from dataclasses import replace

from netlint.checkpoint.saved import STEP_COUNTER, Checkpoint, SavedVariable
from netlint.job.scenario import Scenario
from netlint.loading.plan import LoadPlan
from netlint.loading.preloads import never_applied
from netlint.model.findings import Finding
from netlint.model.network import Network


def check_loading(plan: LoadPlan, scenario: Scenario, network: Network) -> list[Finding]:
    """The findings of loading into `network`. It may add to `plan.store.problems` and `.files_used`."""
    if plan.store.is_for_torch:
        from netlint.loading.state_dicts import check_state_dicts

        findings = check_state_dicts(plan, scenario, network)
    else:
        findings = _check_variables(plan, scenario, network)
    if scenario.settings.doubt:  # code that netlint has not read may have changed how RETURNN loads
        return [replace(x, severity="warning") if x.severity == "error" else x for x in findings]
    return findings


def _check_variables(plan: LoadPlan, scenario: Scenario, network: Network) -> list[Finding]:
    layers = (layer.options for layer in network.layers.values() if isinstance(layer.options, dict))
    if not (plan.main or plan.preloads or any("load_on_init" in options for options in layers)):
        return list(plan.findings)
    from netlint.loading.sequence import follow_loading  # most runs have no checkpoint

    loading = follow_loading(plan, scenario, network)
    findings = [*plan.findings, *loading.findings]
    findings += filter(None, (never_applied(plan, source, network) for source in plan.preloads))
    if loading.steps:
        from netlint.loading.variables import variable_findings

        findings += variable_findings(loading, scenario, network)
    return findings


def predict_checkpoint(network: Network, prefix: str, scenario: Scenario | None = None) -> Checkpoint:
    """What training `network` would save under the name `prefix`. Without its scenario, random state is left open."""
    from netlint.loading.sequence import RANDOM_STATE, has_weight_noise, unknown_scopes

    variables = {name: SavedVariable(p.shape, p.dtype) for name, p in network.parameters.items()}
    variables[STEP_COUNTER] = SavedVariable((), "int64")
    unknown = unknown_scopes(network)
    if scenario and has_weight_noise(scenario, network):
        variables[RANDOM_STATE.name] = SavedVariable(RANDOM_STATE.shape, RANDOM_STATE.dtype)
    elif scenario is None or unknown:
        unknown += (RANDOM_STATE.name,)
    return Checkpoint(prefix, variables, unknown_scopes=unknown)
