"""What `--behavior-version` changes, compared with the version that the config sets."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

from netlint.checkpoint.store import CheckpointStore
from netlint.checks.defaults import check_defaults
from netlint.checks.layouts import check_layouts
from netlint.job.faults import SettingError, Undecided
from netlint.job.scenario import Device, Scenario
from netlint.job.versions import dialect_of
from netlint.loading.check import check_loading, predict_checkpoint
from netlint.loading.plan import LoadPlan
from netlint.loading.sources import Source
from netlint.model import codes
from netlint.model.dialect import CHANGES
from netlint.model.findings import Finding
from netlint.model.network import Network
from netlint.model.options import Options

_LAST_WITH_OLD_LAYOUTS = CHANGES["channels_first_by_default"].behavior_version - 1
"""This version already refuses every way to name an axis by its place, and has not moved any axis yet."""


def preview(
    scenario: Scenario, findings: list[Finding], options: Options, build: Callable[[Scenario], Network]
) -> list[Finding]:
    """The findings of the previewed version, with edits that keep what the config computes at its own."""
    try:
        own = scenario._replace(dialect=dialect_of(scenario.settings, replace(options, behavior_version=None)))
    except (SettingError, Undecided):
        return findings
    if own.dialect == scenario.dialect:
        return findings
    before, version = build(own), own.dialect.behavior_version
    devices: list[Device] = [scenario.device] if scenario.device else ["cpu", "gpu"]
    last = min(scenario.dialect.behavior_version, _LAST_WITH_OLD_LAYOUTS)
    on_the_way = scenario._replace(dialect=replace(scenario.dialect, behavior_version=last, upgraded_from=version))
    unspelt = _unspelt([build(on_the_way._replace(device=x)).findings for x in devices if version < last])
    findings = list(({(x.layer, x.location, x.message): x for x in (*findings, *unspelt)}).values())
    old = {(x.code, x.layer) for x in before.findings}
    remark = f"New at behavior_version {scenario.dialect.behavior_version}; the config's own is {version}."
    findings = [
        replace(x, note=f"{remark} {x.note or ''}".strip()) if x.layer and (x.code, x.layer) not in old else x
        for x in findings
    ]
    findings += check_defaults(build(scenario), own.dialect, scenario.dialect)
    if options.load is None:
        findings += _check_parameters_fit(scenario, build(scenario), before, version)
    for device in () if unspelt else devices:
        findings += check_layouts(build(own._replace(device=device)), build(scenario._replace(device=device)), device)
    return findings


def _unspelt(by_device: list[list[Finding]]) -> list[Finding]:
    """What has to be spelt out. Where that differs with the device, only the user knows what was meant."""
    spelling = (codes.REFUSED_BY_BEHAVIOR_VERSION, codes.UPGRADE_CHANGES_PARAMETERS)
    found = {(x.layer, x.location, x.message): x for findings in by_device for x in findings if x.code in spelling}
    advice = "the order of its input's axes depends on the device: give --device, as the model was trained"
    return [x if all(x in each for each in by_device) else replace(x, help=advice, edits=()) for x in found.values()]


def _check_parameters_fit(scenario: Scenario, network: Network, before: Network, version: int) -> Iterator[Finding]:
    """Loads what the config saves today into the previewed network, by RETURNN's rules and conversions."""
    name = f"a model of behavior_version {version}"
    saved = predict_checkpoint(before, name)
    plan = LoadPlan(CheckpointStore(), scenario.task, main=saved, main_source=Source("--behavior-version", name))
    for finding in check_loading(plan, scenario, network):
        yield replace(
            finding,
            code=codes.UPGRADE_CHANGES_PARAMETERS,
            severity="note" if finding.severity == "note" else "warning",
            # To add an option only spells out today's default. Another size would hide an axis that has moved.
            edits=tuple(replace(edit, safe=True) for edit in finding.edits if edit.action == "add_option"),
        )
