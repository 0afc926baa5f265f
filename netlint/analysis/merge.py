"""Reports each fault once, with the epochs and tasks that it affects."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from netlint.job.select import join_epochs
from netlint.model.findings import Finding, Label
from netlint.model.network import Network

RANK = {"note": 0, "warning": 1, "error": 2}
MAX_OTHER_PLACES = 8


def format_epochs(runs: Iterable[range]) -> str:
    return ", ".join(str(run.start) if run.stop == run.start + 1 else f"{run.start}-{run.stop - 1}" for run in runs)


@dataclass(eq=False)
class _Fault:
    finding: Finding
    tasks: dict[str, None] = field(default_factory=dict)
    epochs: tuple[range, ...] = ()
    in_all_epochs: bool = False
    other_places: list[Label] = field(default_factory=list)


class Merger:
    """Collects the findings of several networks, in the order in which RETURNN meets them."""

    def __init__(self, task: str) -> None:
        self.task = task
        self.all_epochs: tuple[range, ...] = ()
        self._faults: list[_Fault] = []
        self._by_key: dict[Hashable, _Fault] = {}
        self._occasion: tuple[Label, ...] = ()
        self._certain = True
        self._used_layers: set[str] = set()
        self._of_unused_layers: list[tuple[list[Finding], str | None, tuple[range, ...]]] = []

    @contextmanager
    def within(self, occasion: Label, *, certain: bool = True) -> Iterator[None]:
        """Errors added meanwhile also show `occasion`, and are only warnings if that may never come."""
        self._occasion, self._certain = (occasion,), certain
        try:
            yield
        finally:
            self._occasion, self._certain = (), True

    def add_network(
        self, findings: list[Finding], network: Network, task: str | None = None, epochs: tuple[range, ...] = ()
    ) -> None:
        """What is said of a layer that this network leaves unused is kept only if all others do so too."""
        unused = {name for name, layer in network.layers.items() if layer.shape.state == "unreached"}
        self._used_layers |= network.layers.keys() - unused
        aside = {id(finding) for finding in findings if finding.layer in unused and finding.severity != "error"}
        self._of_unused_layers.append(([finding for finding in findings if id(finding) in aside], task, epochs))
        self.add((finding for finding in findings if id(finding) not in aside), task, epochs)

    def add(self, findings: Iterable[Finding], task: str | None = None, epochs: tuple[range, ...] = ()) -> None:
        """The findings of one network; with no task, of the config as a whole."""
        claimed: set[int] = set()
        for finding in findings:
            if finding.severity == "error":
                finding = replace(finding, labels=(*finding.labels, *self._occasion))
                if task not in (None, self.task) or not self._certain:
                    finding = replace(finding, severity="warning")
            # Between stages, one mistake may change its wording (other sizes) or its place (a file for each stage).
            same = (finding.code, finding.layer)
            keys: list[Hashable] = [(*same, finding.message, finding.location)]
            if finding.location is not None:
                keys.append((*same, finding.location))
            if finding.layer is not None:
                keys.append((*same, finding.message))
            matches = (self._by_key[key] for key in keys if key in self._by_key)
            fault = next((f for f in matches if id(f) not in claimed or f.finding == finding), None)
            if fault is None:
                fault = _Fault(finding)
                self._faults.append(fault)
            claimed.add(id(fault))
            for key in keys:
                self._by_key.setdefault(key, fault)
            self._extend(fault, finding, task, epochs)

    def _extend(self, fault: _Fault, finding: Finding, task: str | None, epochs: tuple[range, ...]) -> None:
        rank, known_rank = RANK[finding.severity], RANK[fault.finding.severity]
        if rank > known_rank:
            fault.finding, fault.tasks, fault.epochs, fault.in_all_epochs = finding, {}, (), False
            fault.other_places.clear()
            self._faults.remove(fault)
            self._faults.append(fault)
        elif rank < known_rank and task in (None, self.task):
            return
        places = [fault.finding.location, *(label.location for label in fault.other_places)]
        if finding.location not in places and len(places) <= MAX_OTHER_PLACES:
            when = f"epochs {format_epochs(epochs)}" if epochs else f"task {task}"
            fault.other_places.append(Label(finding.location, f"the same in {when}"))
        if task:
            fault.tasks[task] = None
        if task == self.task:
            fault.epochs = join_epochs(fault.epochs, *epochs)
            fault.in_all_epochs |= not epochs

    def findings(self) -> list[Finding]:
        while self._of_unused_layers:
            findings, task, epochs = self._of_unused_layers.pop(0)
            self.add((finding for finding in findings if finding.layer not in self._used_layers), task, epochs)
        return [self._finished(fault) for fault in self._faults]

    def _finished(self, fault: _Fault) -> Finding:
        some = fault.epochs and not fault.in_all_epochs and fault.epochs != self.all_epochs
        return replace(
            fault.finding,
            labels=(*fault.finding.labels, *fault.other_places),
            tasks=tuple(fault.tasks),
            epochs=format_epochs(fault.epochs) if some else None,
        )
