"""What `netlint releases` finds, as plain data."""

from __future__ import annotations

from dataclasses import dataclass, field

from netlint.model.findings import Finding
from netlint.model.release import Release


@dataclass(frozen=True)
class ReleaseRange:
    """Published releases that treat a config alike. A verdict of None is unknown, or was not asked for."""

    first: Release
    last: Release
    builds: bool | None
    job_fails: bool
    """It builds, but a setting or dataset is refused. Not asked of releases before the newest that works."""
    loads: bool | None
    error: Finding | None = None
    """The first that stops the job in the release `last`."""
    unchecked: str | None = None
    changes: tuple[str, ...] = ()
    """What RETURNN changed with `first`, of all that the config depends on."""
    parameter_changes: tuple[str, ...] = ()
    """How the parameters differ from those of the last range before that builds."""

    @property
    def works(self) -> bool:
        return bool(self.builds) and not self.job_fails and self.loads is not False


@dataclass
class Survey:
    """One config, over all releases."""

    config: str
    ranges: list[ReleaseRange] = field(default_factory=list)
    """Oldest first."""
    evaluations: int = 0
    skipped: str | None = None
    problems: list[str] = field(default_factory=list)

    @property
    def newest_working(self) -> Release | None:
        return next((span.last for span in reversed(self.ranges) if span.works), None)
