"""Findings about variables that the network needs and a checkpoint lacks."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from netlint.checkpoint.saved import STEP_COUNTER
from netlint.job.scenario import Scenario
from netlint.loading.matching import Wanted
from netlint.loading.renames import Rename, guess_renames
from netlint.loading.sequence import Step, unknown_scopes
from netlint.loading.wording import layer_location, listing
from netlint.model import codes
from netlint.model.edits import set_option
from netlint.model.findings import Edit, Finding, Label, Severity, did_you_mean
from netlint.model.network import Network
from netlint.model.spans import locate


@dataclass
class _Gap:
    """Variables that are missing for one reason."""

    items: list[Wanted] = field(default_factory=list)
    cause: str | None = None
    help: str | None = None
    edits: tuple[Edit, ...] = ()
    looks_unintended: bool = False


def missing_findings(
    step: Step, filled_later: set[str], scenario: Scenario, network: Network
) -> tuple[list[Finding], set[str]]:
    """The findings, and the unused saved variables that they account for."""
    matching, source = step.matching, step.source
    findings = list(_always_fatal(step, network))
    if source.ignore_missing is False:
        missing = matching.missing
    elif (
        matching.missing
        and not any(x.parameter.name != STEP_COUNTER for x in matching.found)
        and _all_known(step, network)
    ):
        return [*findings, _nothing_found(step, network)], set(matching.spare)
    else:
        missing = [x for x in matching.missing if x.parameter.name not in filled_later and not x.parameter.auxiliary]
    if not missing:
        return findings, set()
    unknown = unknown_scopes(network) if step.is_main else ()
    renames = guess_renames(missing, {k: v for k, v in matching.spare.items() if not k.startswith(unknown)}, network)
    explained = {name for rename in renames for name in rename.old_names.values()}
    gaps = [_renamed(step, renames, missing, network)] if renames else []
    renamed = {rename.layer for rename in renames}
    by_reason: dict[tuple[str | None, str | None], _Gap] = {}
    spare_in: dict[str, list[str]] = {}
    for name in matching.spare:
        spare_in.setdefault(_owner_scope(name), []).append(name)
    for item in missing:
        if item.parameter.layer not in renamed:
            gap = _explain(item, spare_in.get(_owner_scope(item.key), []), step, scenario, network, explained)
            group = by_reason.setdefault((gap.cause, gap.help), replace(gap, items=[], edits=()))
            group.items.append(item)
            group.edits += gap.edits
    return [*findings, *(_finding(step, gap, network) for gap in (*gaps, *by_reason.values()))], explained


def _all_known(step: Step, network: Network) -> bool:
    return not step.matching.undecided and not step.imports and not unknown_scopes(network)


def _finding(step: Step, gap: _Gap, network: Network) -> Finding:
    source = step.source
    severity: Severity = "error"
    if source.ignore_missing is False:
        note = "RETURNN exits with status 1 while loading." if step.is_main else "RETURNN stops with a NotFoundError."
    else:
        # Loading a part of a model is what a preload's ignore_missing is for.
        severity = "warning" if step.is_main or gap.looks_unintended or source.ignore_missing is None else "note"
        setting = "load_ignore_missing_vars" if step.is_main else "ignore_missing"
        note = f"{'with' if source.ignore_missing else 'if it has'} {setting}, RETURNN keeps the initial values."
    layers = list(dict.fromkeys(x.parameter.layer for x in gap.items if x.parameter.layer))
    subject = listing((f"'{layer}'" for layer in layers), 3) or "RETURNN"
    return Finding(
        codes.MISSING_VARIABLE,
        severity,
        f"{subject} need{'' if len(layers) > 1 else 's'} {listing(x.key for x in gap.items)}, "
        f"which {step.checkpoint.name} lacks",
        layer_location(network, layers[0] if layers else None, source),
        layers[0] if layers else None,
        tuple(Label(layer_location(network, x, source), "is not in the checkpoint either", x) for x in layers[1:3]),
        gap.cause,
        note,
        gap.help,
        tuple(dict.fromkeys(gap.edits)),  # layers from one loop share their dict
    )


def _always_fatal(step: Step, network: Network) -> Iterator[Finding]:
    matching = step.matching
    strict = replace(step, source=replace(step.source, ignore_missing=False))
    if items := matching.mapped_to_nothing:
        meant = did_you_mean(items[0].key, matching.spare)
        cause = f"var_name_mapping gives that name for {items[0].parameter.name}; ignore_missing does not excuse it."
        yield _finding(strict, _Gap(items, cause, meant and f"did you mean '{meant}'?"), network)
    if matching.absent_optional and step.trips_on_optional and not matching.missing:
        cause = "non_critical_for_restore has no effect once RETURNN converts or imports another variable."
        finding = _finding(strict, _Gap(matching.absent_optional, cause), network)
        yield replace(finding, note="RETURNN stops with a KeyError.")


def _nothing_found(step: Step, network: Network) -> Finding:
    source, checkpoint = step.source, step.checkpoint
    carries_on = bool(step.matching.found)
    return Finding(
        codes.LOADS_NOTHING,
        "warning" if carries_on else "error",
        f"{source.what} loads no parameter: {checkpoint.name} holds none of those it is for",
        locate(source.span) or layer_location(network, step.matching.missing[0].parameter.layer, source),
        source.layer,
        cause=f"RETURNN looks for {listing((x.key for x in step.matching.missing), 3)}, and the checkpoint holds "
        f"{listing((x for x in checkpoint.variables if x != STEP_COUNTER), 3) or 'no parameters'}.",
        note="with load_ignore_missing_vars, RETURNN loads only the step counter and carries on with random weights."
        if carries_on
        else 'RETURNN stops with an AssertionError ("no vars to load").',
    )


def _renamed(step: Step, renames: list[Rename], missing: list[Wanted], network: Network) -> _Gap:
    layers = {rename.layer for rename in renames}
    pairs = listing((f"'{x.old_scope}' to '{x.new_scope}'" for x in renames), 3)
    gap = _Gap([x for x in missing if x.parameter.layer in layers], looks_unintended=True)
    gap.cause = f"the checkpoint has unused variables of the same shapes, so you probably renamed {pairs}."
    if any(_prefix_cut_inside(x, step) for x in gap.items):
        gap.cause = _prefix_cause(step)
    options = step.source.options
    if step.is_main or options is None:
        scopes = _name_scopes(renames, network) if step.is_main else {}
        edits = tuple(
            x for name in scopes for x in set_option(network.layers[name].options, "name_scope", scopes[name])
        )
        gap.help = "go back to the old name."
        if edits and len({edit.location for edit in edits}) == len(scopes):
            advice = listing((f'\'{layer}\' the option "name_scope": "{scope}"' for layer, scope in scopes.items()), 3)
            gap.help, gap.edits = f"go back to the old name, or give {advice}.", edits
        return gap
    mapping = {new: old for rename in renames for new, old in rename.old_names.items()}
    gap.help = f"add {listing((f'{new!r}: {old!r}' for new, old in mapping.items()), 3)} to var_name_mapping."
    gap.edits = () if "var_name_mapping" in options else set_option(options, "var_name_mapping", mapping)
    return gap


def _name_scopes(renames: list[Rename], network: Network) -> dict[str, str]:
    """The `name_scope` that gives each renamed layer its old variable names; nothing unless all can have one."""
    by_scope = {layer.scope: name for name, layer in network.layers.items() if layer.scope}
    scopes: dict[str, str] = {}
    for rename in renames:
        old, new = rename.old_scope.split("/"), rename.new_scope.split("/")
        changed = [i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b]
        same_rest = all(
            v.removeprefix(rename.old_scope) == k.removeprefix(rename.new_scope) for k, v in rename.old_names.items()
        )
        if len(old) != len(new) or len(changed) != 1 or not same_rest:
            return {}
        layer = by_scope.get("/".join(new[: changed[0] + 1]) + "/")
        options = network.layers[layer].options if layer else None
        if not layer or not isinstance(options, dict) or "name_scope" in options:
            return {}
        if scopes.setdefault(layer, old[changed[0]]) != old[changed[0]]:
            return {}
    return scopes


def _owner_scope(name: str) -> str:
    """The scope of a variable's layer, without what an LSTM cell or a batch norm adds to it."""
    return re.split(r"/(?:rnn/)?(?:batch_norm|\w*lstm_cell)/|/[^/]*\Z", name, maxsplit=1)[0]


def _explain(
    item: Wanted, neighbours: list[str], step: Step, scenario: Scenario, network: Network, explained: set[str]
) -> _Gap:
    """Why a variable may be missing. The unused `neighbours` that stand in its place go to `explained`."""
    key, layer = item.key, network.layers.get(item.parameter.layer)
    if key == STEP_COUNTER:
        return _Gap(
            cause="RETURNN saves its step counter with every model, so this one was written by something else.",
            help="load it through preload_from_files, or set load_ignore_missing_vars.",
        )
    if item.parameter.auxiliary:
        user = "a random layer" if item.parameter.layer else "param_variational_noise or param_dropout"
        return _Gap(
            cause=f"this is the random generator's state for {user}, which the saved model did not have.",
            help="set load_ignore_missing_vars." if step.is_main else "add it to ignore_params.",
        )
    if _prefix_cut_inside(item, step):
        return _Gap(cause=_prefix_cause(step), looks_unintended=True)
    options = layer.options if layer and isinstance(layer.options, dict) else {}
    if any("lstm_cell/" in name for name in neighbours) and key.endswith(("/W", "/W_re", "/b", "/kernel", "/bias")):
        explained.update(neighbours)
        cell = "basic_lstm_cell" if any("basic_lstm_cell/" in name for name in neighbours) else "lstm_cell"
        return _Gap(
            cause=f"the checkpoint holds the weights of another LSTM unit ({cell}), which RETURNN does not convert "
            "to this one.",
            help="use the unit that the model was trained with.",
            looks_unintended=True,
        )
    if "/batch_norm/" in key and (statistics := [name for name in neighbours if "/batch_norm/" in name]):
        leaf = statistics[0].rpartition("/")[2]
        version = 2 if leaf.startswith("v2_") else 0 if "_" in leaf else 1
        if version and "_" in key.rpartition("/")[2] and "/v2_" not in key:
            explained.update(statistics)
            return _Gap(
                cause=f"the checkpoint has batch norm parameters of version {version}, and RETURNN converts only to "
                "newer versions.",
                help=f'set the batch norm\'s "param_version" to {version}.',
                looks_unintended=True,
            )
    implied_bias = key.endswith("/bias") and "filter_size" in options and "with_bias" not in options
    has_kernel = f"{_owner_scope(key)}/W" in step.checkpoint.variables
    if implied_bias and has_kernel and scenario.dialect.has("conv_bias_by_default"):
        return _Gap(
            cause="a convolution has a bias by default from behavior_version 10 on, and the saved one has none.",
            help='to keep this checkpoint, add "with_bias": False.',
            edits=set_option(options, "with_bias", False),
            looks_unintended=True,
        )
    return _Gap()


def _prefix_cut_inside(item: Wanted, step: Step) -> bool:
    source = step.source
    return item.key != item.parameter.name.removeprefix(source.scope).removeprefix(source.prefix) and (
        item.parameter.name.count(source.prefix) > 1 or f"/{source.prefix}" not in item.parameter.name
    )


def _prefix_cause(step: Step) -> str:
    return f"RETURNN selects every name that contains the prefix '{step.source.prefix}', and deletes each occurrence."
