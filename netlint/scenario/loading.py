"""Which checkpoints RETURNN would load when it starts, and into the network of which epoch."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from netlint.checkpoint.saved import Checkpoint
from netlint.checkpoint.store import CheckpointStore
from netlint.model.findings import Finding
from netlint.model.options import Options
from netlint.source.config import Config


@dataclass
class LoadPlan:
    """What RETURNN loads at the start of one task."""

    store: CheckpointStore
    task: str
    epoch: int | Literal["last"] = "last"
    """The epoch whose network is loaded into. Give that stage, and no other, to `check_loading`."""
    main: Checkpoint | None = None
    """The main checkpoint, if there is one and it could be read."""
    findings: list[Finding] = field(default_factory=list)
    """What is wrong with the settings. `check_loading` returns these too."""


def plan_loading(config: Config, task: str, options: Options, store: CheckpointStore) -> LoadPlan:
    """Reads `options.load` and `options.epoch`. Never raises: afterwards see `store.problems` and `.files_used`."""
    return LoadPlan(store, task, main=store.open_given(options.load) if options.load else None)
