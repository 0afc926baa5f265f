"""What can be done with a checkpoint that does not fit: the network that it does fit, or loading a part of it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from netlint.checkpoint.saved import Checkpoint
from netlint.job.scenario import Scenario
from netlint.job.select import Selector
from netlint.loading.matching import Matching, Wanted, match_parameters
from netlint.loading.plan import LoadPlan
from netlint.loading.renames import guess_renames
from netlint.model import codes
from netlint.model.dialect import CHANGES
from netlint.model.edits import as_source
from netlint.model.findings import Finding
from netlint.model.network import Network

_MOST_STAGES = 40
_MOST_NAMES = 24


def with_advice(
    findings: list[Finding],
    plan: LoadPlan,
    scenario: Scenario,
    selector: Selector,
    network_of: Callable[[Scenario], Network],
) -> list[Finding]:
    """Adds it to the first error about the main checkpoint."""
    misfits, saved = (codes.SHAPE_DRIFT, codes.MISSING_VARIABLE), plan.main
    first = next((x for x in findings if x.severity == "error" and x.code in misfits), None)
    if saved is None or first is None or saved.name not in first.message or _fits(network_of(scenario), saved):
        return findings
    fitting = (advice for advice, other in _others(scenario, selector) if _fits(network_of(other), saved))
    advice = next(fitting, None) or _partial_load(network_of(scenario), saved)
    advised = replace(first, help=" ".join(filter(None, [first.help, advice])) or None)
    return [advised if finding is first else finding for finding in findings]


def _match(network: Network, saved: Checkpoint) -> Matching:
    return match_parameters([Wanted(p, name) for name, p in network.parameters.items() if not p.auxiliary], saved)


def _fits(network: Network, saved: Checkpoint) -> bool:
    matching = _match(network, saved)
    is_exact = all(None not in (x.parameter.shape or ()) and not x.shape_differs for x in matching.found)
    return network.is_complete and is_exact and bool(matching.found) and not matching.missing


def _others(scenario: Scenario, selector: Selector) -> Iterator[tuple[str, Scenario]]:
    """Networks of the same config, each with what to say if the checkpoint fits it."""
    stages = {id(stage.scenario): stage for stage in selector.stages() if stage.period.epochs}
    for stage in list(stages.values())[::-1][:_MOST_STAGES]:
        if stage.scenario is not scenario:
            first, last = stage.period.epochs[0], stage.period.epochs[-1]
            epochs = f"epoch {first}" if first == last else f"epochs {first}-{last}"
            yield f"It fits the network of {epochs}, which load_epoch = {last} would build.", stage.scenario
    own = scenario.dialect.behavior_version
    steps = {change.behavior_version for change in CHANGES.values()} - {0}
    for version in sorted((step - (step <= own) for step in steps), key=lambda version: abs(version - own)):
        dialect = replace(scenario.dialect, behavior_version=version)
        yield f"It fits this network under behavior_version = {version}.", scenario._replace(dialect=dialect)


def _partial_load(network: Network, saved: Checkpoint) -> str | None:
    matching = _match(network, saved)
    renames = guess_renames(matching.missing, matching.spare, network)
    mapping = {new: old for rename in renames for new, old in rename.old_names.items()}
    drifted = [x.parameter.name for x in matching.found if x.shape_differs]
    count, left_out = len(matching.found) - len(drifted) + len(mapping), _covering(drifted, network)
    if not count or len(mapping) + len(left_out) > _MOST_NAMES:
        return None
    entry: dict[str, Any] = {
        "filename": saved.prefix,
        "init_for_train": True,
        "ignore_missing": bool(drifted) or len(matching.missing) > len(mapping),
        "ignore_params": [name for name in left_out if name in drifted],
        "ignore_params_prefixes": [name for name in left_out if name not in drifted],
        "var_name_mapping": mapping,
    }
    written = as_source({"base": {key: value for key, value in entry.items() if value}})
    share = f"{count} of {len(matching.found) + len(matching.missing)} variables"
    return f"To start a new training from the {share} that fit, load it only through preload_from_files = {written}"


def _covering(names: list[str], network: Network) -> list[str]:
    """These names, with the shortest scope in place of those that are all that it holds."""
    others = network.parameters.keys() - set(names)
    taken = {other[: cut + 1] for other in others for cut, letter in enumerate(other) if letter in "/."}

    def widest(name: str) -> str:
        scopes = (name[: cut + 1] for cut, letter in enumerate(name) if letter in "/.")
        return next((scope for scope in scopes if scope not in taken), name)

    return list(dict.fromkeys(map(widest, names)))
