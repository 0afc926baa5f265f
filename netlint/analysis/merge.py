"""Reports each fault once, with the epochs and tasks that it affects."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from netlint.job.select import join_epochs
from netlint.model.findings import Finding, Label
from netlint.model.network import Network

RANK = {"note": 0, "warning": 1, "error": 2}
MAX_OTHER_PLACES = 8


class Occasion(NamedTuple):
    """The place in a script that leads to an error."""

    label: Label
    certain: bool = True


class Batch(NamedTuple):
    """The findings of one step."""

    findings: list[Finding]
    task: str | None = None
    """None for those about the config as a whole."""
    epochs: tuple[range, ...] = ()
    network: Network | None = None
    """The one that was built in this step."""
    is_extra: bool = False
    """It is about a task besides the selected one."""

    def within(self, task: str, occasion: Occasion | None) -> Batch:
        """As part of a run of `task`. An error is only a warning if that run may never meet it."""
        is_extra, findings = self.task not in (None, task), self.findings
        if occasion:
            findings = [
                replace(x, labels=(*x.labels, occasion.label)) if x.severity == "error" else x for x in findings
            ]
        if is_extra or (occasion and not occasion.certain):
            findings = [as_warning(finding) for finding in findings]
        return self._replace(findings=findings, is_extra=is_extra)


def as_warning(finding: Finding, note: str | None = None) -> Finding:
    return replace(finding, severity="warning", note=note or finding.note) if finding.severity == "error" else finding


def format_epochs(runs: Iterable[range]) -> str:
    return ", ".join(str(run.start) if run.stop == run.start + 1 else f"{run.start}-{run.stop - 1}" for run in runs)


@dataclass(eq=False)
class _Merged:
    finding: Finding
    tasks: dict[str, None] = field(default_factory=dict)
    epochs: tuple[range, ...] = ()
    in_all_epochs: bool = False
    other_places: list[Label] = field(default_factory=list)


def merge(batches: list[Batch], all_epochs: tuple[range, ...] = ()) -> list[Finding]:
    """The findings in the order in which RETURNN meets them."""
    faults: list[_Merged] = []
    by_key: dict[Hashable, _Merged] = {}
    for batch in _without_idle_layers(batches):
        claimed: set[int] = set()
        for finding in batch.findings:
            keys = _keys(finding)
            matches = (by_key[key] for key in keys if key in by_key)
            fault = next((f for f in matches if id(f) not in claimed or f.finding == finding), None)
            if fault is None:
                faults.append(fault := _Merged(finding))
            elif RANK[finding.severity] > RANK[fault.finding.severity]:
                vars(fault).update(vars(_Merged(finding)))
                faults.append(faults.pop(faults.index(fault)))
            claimed.add(id(fault))
            for key in keys:
                by_key.setdefault(key, fault)
            if finding.severity == fault.finding.severity or batch.is_extra:
                _extend(fault, finding, batch)
    return [_finished(fault, all_epochs) for fault in faults]


def _without_idle_layers(batches: list[Batch]) -> Iterator[Batch]:
    """What is said of a layer that one network leaves unused comes last, and only if all others do so too."""
    used: set[str] = set()
    set_aside: list[Batch] = []
    for batch in batches:
        layers = batch.network.layers if batch.network else {}
        unused = {name for name, layer in layers.items() if layer.shape.state == "unreached"}
        used |= layers.keys() - unused
        aside = {id(x): x for x in batch.findings if x.layer in unused and x.severity != "error"}
        set_aside.append(batch._replace(findings=list(aside.values())))
        yield batch._replace(findings=[x for x in batch.findings if id(x) not in aside])
    for batch in set_aside:
        yield batch._replace(findings=[x for x in batch.findings if x.layer not in used])


def _keys(finding: Finding) -> list[Hashable]:
    """Between stages, one mistake may change its wording (other sizes) or its place (a file for each stage)."""
    same = (finding.code, finding.layer)
    keys: list[Hashable] = [(*same, finding.message, finding.location)]
    if finding.location is not None:
        keys.append((*same, finding.location))
    if finding.layer is not None:
        keys.append((*same, finding.message))
    return keys


def _extend(fault: _Merged, finding: Finding, batch: Batch) -> None:
    places = [fault.finding.location, *(label.location for label in fault.other_places)]
    if finding.location not in places and len(places) <= MAX_OTHER_PLACES:
        when = f"epochs {format_epochs(batch.epochs)}" if batch.epochs else f"task {batch.task}"
        fault.other_places.append(Label(finding.location, f"the same in {when}"))
    if batch.task:
        fault.tasks[batch.task] = None
    if batch.task and not batch.is_extra:
        fault.epochs = join_epochs(fault.epochs, *batch.epochs)
        fault.in_all_epochs |= not batch.epochs


def _finished(fault: _Merged, all_epochs: tuple[range, ...]) -> Finding:
    some = fault.epochs and not fault.in_all_epochs and fault.epochs != all_epochs
    return replace(
        fault.finding,
        labels=(*fault.finding.labels, *fault.other_places),
        tasks=tuple(fault.tasks),
        epochs=format_epochs(fault.epochs) if some else None,
    )
