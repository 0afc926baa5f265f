"""Will checkpoints of one config load into another? No checkpoint is needed to tell."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from netlint.analysis.pipeline import Examined
from netlint.checkpoint.store import CheckpointStore
from netlint.loading.changes import ParameterChange, parameter_changes, undecided_parameters
from netlint.loading.check import predict_checkpoint
from netlint.loading.plan import plan_loading
from netlint.loading.sequence import follow_loading
from netlint.loading.sources import Source
from netlint.loading.state_dicts import load_state_dict
from netlint.loading.wording import listing
from netlint.model.options import Options

_OLD_MODEL = "<old model>"


@dataclass
class ConfigDiff:
    """How the parameters of two configs differ."""

    old: str
    """The old config's path, or "REV:path"."""
    new: str
    changes: list[ParameterChange] = field(default_factory=list)
    loads: bool | None = None
    """Whether old checkpoints load into the new config; None if netlint cannot tell, or there is no old config."""
    unchecked: str | None = None
    """Why `loads` is None, or which layers could not be compared."""
    skipped: str | None = None
    """Why the file is not a RETURNN config."""
    problems: list[str] = field(default_factory=list)
    """What netlint could not do. Any of these means exit status 2."""


def compare(before: Examined, after: Examined, options: Options) -> ConfigDiff:
    """Loads what the old network would save into the new one, by RETURNN's rules."""
    problems = list(dict.fromkeys(before.result.problems + after.result.problems))
    diff = ConfigDiff(before.result.config, after.result.config, skipped=after.result.skipped, problems=problems)
    if diff.skipped:
        return diff
    if before.result.skipped:
        diff.problems.append(f"{diff.old}: {before.result.skipped}")
    doubts = [*_doubts("the old", before), *_doubts("the new", after)]
    if before.network and after.network and (scenario := after.scenario):
        saved = predict_checkpoint(before.network, _OLD_MODEL, before.scenario)
        if after.result.backend == "torch":
            step = load_state_dict(Source("--load", _OLD_MODEL), saved, after.network)
        else:
            store = CheckpointStore(diff.new, {_OLD_MODEL: saved})
            plan = plan_loading(scenario.config, scenario.task, replace(options, load=_OLD_MODEL), store)
            step = follow_loading(plan, scenario, after.network).steps[-1]
        diff.changes = parameter_changes(before.network, after.network, step)
        if not doubts and (undecided := undecided_parameters(step)):
            doubts.append(f"{listing(undecided)} could not be compared")
    diff.unchecked = "; ".join(doubts) or None
    diff.loads = False if any(change.breaks for change in diff.changes) else None if doubts else True
    return diff


def _doubts(which: str, side: Examined) -> Iterator[str]:
    errors = [finding for finding in side.result.findings if finding.severity == "error"]
    if errors:
        yield f"{which} config has an error: {errors[0].message}"
    elif side.network is None or side.result.unchecked:
        yield f"{which} network was not checked, because {side.result.unchecked or side.result.skipped}"
    else:
        layers = side.network.layers
        unknown = [f"'{name}'" for name, x in layers.items() if not x.parameters_known and x.shape.state != "unreached"]
        unknown += (f"'{scope.rstrip('.') or 'the model'}'" for scope in side.network.open_scopes)
        if unknown:
            yield f"the parameters of {listing(unknown)} in {which} config are not known"
