"""What `--behavior-version` changes, compared with the version that the config sets."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from netlint.checkpoint.store import CheckpointStore
from netlint.job.faults import SettingError, Undecided
from netlint.job.scenario import Scenario
from netlint.job.versions import dialect_of
from netlint.loading.check import check_loading, predict_checkpoint
from netlint.loading.plan import LoadPlan
from netlint.loading.sources import Source
from netlint.model import codes
from netlint.model.findings import Finding
from netlint.model.network import Network
from netlint.model.options import Options


def at_own_version(scenario: Scenario, options: Options) -> Scenario | None:
    """The same scenario without the preview; None if that makes no difference or is unknown."""
    try:
        dialect = dialect_of(scenario.settings, replace(options, behavior_version=None))
    except (SettingError, Undecided):
        return None
    return None if dialect == scenario.dialect else scenario._replace(dialect=dialect)


def mark_new(findings: list[Finding], scenario: Scenario, own: Scenario, own_findings: list[Finding]) -> list[Finding]:
    """Says of each finding that only the previewed version has that it is new."""
    old = {(finding.code, finding.layer, finding.severity) for finding in own_findings}
    remark = (
        f"New at behavior_version {scenario.dialect.behavior_version}; "
        f"the config's own is {own.dialect.behavior_version}."
    )
    return [
        finding
        if (finding.code, finding.layer, finding.severity) in old
        else replace(finding, note=f"{remark} {finding.note}" if finding.note else remark)
        for finding in findings
    ]


def check_parameters_fit(scenario: Scenario, network: Network, own: Scenario, before: Network) -> Iterator[Finding]:
    """Loads what the config saves today into the previewed network, by RETURNN's rules and conversions."""
    name = f"a model of behavior_version {own.dialect.behavior_version}"
    saved = predict_checkpoint(before, name)
    plan = LoadPlan(CheckpointStore(), scenario.task, main=saved, main_source=Source("--behavior-version", name))
    for finding in check_loading(plan, scenario, network):
        # An edit that makes today's model fit again only spells out today's defaults.
        edits = tuple(replace(edit, safe=True) for edit in finding.edits)
        yield replace(
            finding,
            code=codes.UPGRADE_CHANGES_PARAMETERS,
            severity="note" if finding.severity == "note" else "warning",
            edits=edits,
        )
