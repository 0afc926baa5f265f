"""Follows RETURNN through its checkpoints in order: `load_on_init`, `preload_from_files`, then the main one."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Any

from netlint.checkpoint.saved import STEP_COUNTER, Checkpoint
from netlint.job.scenario import Scenario
from netlint.loading.matching import Match, Matching, Wanted, match_parameters
from netlint.loading.plan import LoadPlan, ignores_missing_variables, open_source
from netlint.loading.preloads import selects_nothing, shadowed
from netlint.loading.sources import Source, read_load_on_init
from netlint.model.dialect import Dialect
from netlint.model.findings import Finding, Severity
from netlint.model.network import LayerResult, Network
from netlint.model.shapes import Parameter, ParameterAxis

_STEP_COUNTER = Parameter(STEP_COUNTER, (), "int64", "", auxiliary=True)
RANDOM_STATE = Parameter(
    "global_random_generator/random_generator/StateVar", (ParameterAxis(3, "state"),), "int64", "", auxiliary=True
)


@dataclass
class Import:
    """A layer with `custom_param_importer`, which takes its variables from the main checkpoint in its own way."""

    layer: str
    mode: Any
    found: list[Match]
    missing: list[Wanted]
    surplus: list[str]
    """Saved under the layer's scope, but not among its parameters."""


@dataclass
class Step:
    """One checkpoint, loaded."""

    source: Source
    checkpoint: Checkpoint
    matching: Matching
    is_main: bool = False
    own_loader: bool | None = True
    """RETURNN's own loader checks shapes and casts dtypes; TensorFlow's restore does neither. None if unknown."""
    imports: list[Import] = field(default_factory=list)

    @property
    def trips_on_optional(self) -> bool:
        """Once RETURNN's loader looks for substitutes, it forgets that a variable may be absent."""
        return bool(self.matching.searched or self.imports) and self.source.ignore_missing is False


@dataclass
class Loading:
    """All that happens to one network's parameters at the start."""

    steps: list[Step] = field(default_factory=list)
    taken: dict[str, Source] = field(default_factory=dict)
    """The preload that fills each parameter. The first to do so wins."""
    undecided: set[str] = field(default_factory=set)
    """Parameters that a preload may have filled."""
    findings: list[Finding] = field(default_factory=list)
    dialect: Dialect = field(default_factory=Dialect)


def unknown_scopes(network: Network) -> tuple[str, ...]:
    """The network may have variables, under these prefixes, that netlint does not know."""
    if network.unchecked:
        return ("",)
    unknown = [x for x in network.layers.values() if not x.parameters_known and x.shape.state != "unreached"]
    return tuple(dict.fromkeys([*(layer.scope for layer in unknown), *network.open_scopes]))


def follow_loading(plan: LoadPlan, scenario: Scenario, network: Network) -> Loading:
    """What each checkpoint gives to the parameters that those before it left."""
    loading = Loading(dialect=scenario.dialect)
    for name, layer in reversed(_built_layers(network).items()):  # inner layers are finished first
        if source := read_load_on_init(name, layer.scope, layer.options, loading.findings):
            _preload(loading, source, plan, network)
    for source in plan.preloads:
        applies = plan.applies(source)
        if applies is None:
            source = replace(source, doubt=source.doubt or "it is not known whether it applies")
        if applies is not False:
            _preload(loading, source.as_read_by(scenario.dialect), plan, network)
    if plan.main and plan.main_source:
        source = replace(plan.main_source, ignore_missing=ignores_missing_variables(scenario.settings))
        state = [_STEP_COUNTER, *[RANDOM_STATE] * (scenario.task == "train" and has_weight_noise(scenario, network))]
        loading.steps.append(_load_main(loading, source, plan.main, state, network))
    return loading


def has_weight_noise(scenario: Scenario, network: Network) -> bool:
    """Whether training certainly perturbs a parameter, for which it keeps `RANDOM_STATE` in its checkpoints."""
    if not scenario.dialect.has("weight_noise_saves_state"):
        return False

    def amount(options: dict[Any, Any], key: str) -> float:
        value = scenario.settings.get(key) if options.get(key) is None else options[key]
        return value if isinstance(value, (int, float)) else 0 if value is None else math.nan

    for parameter in network.parameters.values():
        options = network.layers[parameter.layer].options if parameter.layer in network.layers else None
        if isinstance(options, dict) and parameter.dtype == "float32" and parameter.axes is not None:
            dropped = amount(options, "param_dropout") > 0
            if amount(options, "param_variational_noise") > 0 or (
                dropped and len(parameter.axes) >= amount(options, "param_dropout_min_ndim")
            ):
                return True
    return False


def _built_layers(network: Network) -> dict[str, LayerResult]:
    return {name: layer for name, layer in network.layers.items() if layer.shape.state == "built"}


def _preload(loading: Loading, source: Source, plan: LoadPlan, network: Network) -> None:
    keys = ((parameter, source.key_of(name)) for name, parameter in network.parameters.items())
    selected = [Wanted(p, key) for p, key in keys if key is not None and p.name != RANDOM_STATE.name]
    wanted = [x for x in selected if x.parameter.name not in loading.taken]
    names = {x.parameter.name for x in wanted}
    if source.doubt:
        loading.findings.append(source.not_compared(source.doubt))
        loading.undecided |= names
        return
    if source.options is not None and ("filename" not in source.options or source.path == ""):
        # An empty name is a blank that someone has yet to fill in.
        severity: Severity = "warning" if source.path == "" else "error"
        message = f"{source.what} has {'an empty' if source.path == '' else 'no'} filename"
        loading.findings.append(source.misuse(message, severity=severity))
        loading.undecided |= names
        return
    checkpoint = open_source(source, plan.store, loading.findings)
    if not wanted and not unknown_scopes(network):
        if selected:
            loading.findings.append(shadowed(source, loading.taken[selected[0].parameter.name]))
            return
        loading.findings.append(selects_nothing(source, network, checkpoint))
        if plan.main:  # it was meant to fill something, so what the main checkpoint lacks is no second mistake
            loading.undecided |= network.parameters.keys() - plan.main.variables.keys()
        return
    if checkpoint:
        matching = match_parameters(wanted, checkpoint, source.mapping, dialect=loading.dialect)
        _set_aside(matching, loading.undecided)
        if source.has_fallback:
            matching.undecided += matching.missing
            matching.missing = []
        loading.steps.append(Step(source, checkpoint, matching))
    if source.ignore_missing is False:
        loading.taken.update(dict.fromkeys(names, source))
    elif checkpoint:
        loading.taken.update((match.parameter.name, source) for match in matching.found)
        loading.undecided.update(x.parameter.name for x in matching.undecided)
    else:
        loading.undecided |= names


def _load_main(
    loading: Loading, source: Source, checkpoint: Checkpoint, state: list[Parameter], network: Network
) -> Step:
    built = _built_layers(network)
    parameters = network.parameters | {p.name: p for p in state}
    matching = match_parameters(
        [Wanted(p, x) for x, p in parameters.items() if x not in loading.taken], checkpoint, dialect=loading.dialect
    )
    for name in loading.taken:
        matching.spare.pop(name, None)
    step = Step(source, checkpoint, matching, is_main=True)
    importers = {
        name: layer
        for name, layer in built.items()
        if isinstance(layer.options, dict) and layer.options.get("custom_param_importer")
    }
    if not (importers or loading.taken or source.ignore_missing or matching.searched or matching.absent_optional):
        unsure = loading.undecided or source.ignore_missing is None or unknown_scopes(network) or matching.undecided
        step.own_loader = None if unsure else False
    _set_aside(matching, loading.undecided)
    for name, layer in reversed(importers.items()):
        # RETURNN asks the importers of the layers that its root network lists. Those of a rec unit are not among them.
        if _within_subnetworks_only(layer, network):
            step.imports.append(_take_for_importer(matching, name, layer, network))
        elif not layer.shape.in_rec or any(name in x.shape.sources for x in built.values() if not x.shape.in_rec):
            _set_aside(matching, {x for x in network.parameters if x.startswith(layer.scope)})
    return step


def _within_subnetworks_only(layer: LayerResult, network: Network) -> bool:
    parent = network.layers.get(layer.shape.parent or "")
    if parent is None:
        return True
    inline = isinstance(parent.options, dict) and "subnetwork" in parent.options
    return inline and _within_subnetworks_only(parent, network)


def _take_for_importer(matching: Matching, name: str, layer: LayerResult, network: Network) -> Import:
    """Moves the layer's variables out of `matching`. They get no automatic conversion."""
    scope, unknown = layer.scope, unknown_scopes(network)
    found = [x for x in matching.found if x.parameter.name.startswith(scope)]
    missing = [x for x in matching.missing + matching.absent_optional if x.key.startswith(scope)]
    missing += [Wanted(x.parameter, x.parameter.name) for x in found if x.conversion]
    surplus = [key for key in matching.spare if key.startswith(scope) and not key.startswith(unknown)]
    surplus += dict.fromkeys(key for x in found if x.conversion for key in x.sources)
    matching.found = [x for x in matching.found if not x.parameter.name.startswith(scope)]
    matching.missing = [x for x in matching.missing if not x.key.startswith(scope)]
    matching.absent_optional = [x for x in matching.absent_optional if not x.key.startswith(scope)]
    matching.spare = {key: x for key, x in matching.spare.items() if not key.startswith(scope)}
    mode = layer.options["custom_param_importer"]
    return Import(name, mode, [x for x in found if not x.conversion], missing, surplus if found or missing else [])


def _set_aside(matching: Matching, names: set[str]) -> None:
    """Says nothing about these parameters, because they may get their values elsewhere."""
    if not names:
        return
    matching.undecided += [Wanted(x.parameter, x.sources[0]) for x in matching.found if x.parameter.name in names]
    matching.found = [x for x in matching.found if x.parameter.name not in names]
    for group in (matching.missing, matching.mapped_to_nothing, matching.absent_optional):
        matching.undecided += [x for x in group if x.parameter.name in names]
        group[:] = [x for x in group if x.parameter.name not in names]
