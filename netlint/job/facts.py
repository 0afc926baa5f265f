"""What RETURNN knows around the network: settings, datasets, optimizers and learning-rate controls, by release.

scripts/generate_job_facts.py writes `facts.json`. Each heading there, such as "dataset classes" or "HDFDataset takes",
holds names with their lifetimes.
"""

from __future__ import annotations

import json
import os
from functools import cache
from typing import NamedTuple

from netlint.model.lifetime import Lifetime, holds, includes, lifetimes_in
from netlint.model.published import history_of_error
from netlint.model.release import Release


class Facts(NamedTuple):
    """The table, as one release sees it."""

    release: Release

    @property
    def are_known(self) -> bool:
        """False for the flat modules from before August 2020, which the table does not cover."""
        return self.has("tasks", "train")

    def has(self, heading: str, name: object) -> bool:
        lifetime = ever(heading).get(name) if isinstance(name, str) else None
        return lifetime is not None and holds(lifetime, self.release, "job", str(name), heading)

    def ever_had(self, heading: str, name: str) -> bool:
        return name in ever(heading)

    def history(self, name: object, *headings: str) -> str | None:
        """The note for an error that is one because the name stands under one of the headings, or does not."""
        lifetimes = (ever(heading).get(name, ()) for heading in headings if isinstance(name, str))
        return next(filter(None, (history_of_error(lifetime, self.release) for lifetime in lifetimes)), None)

    def each(self, heading: str) -> list[str]:
        return [name for name in ever(heading) if self.has(heading, name)]

    def suggestions(self, *headings: str) -> list[str]:
        """Like `each`, for names on which no verdict depends."""
        found = (name for heading in headings for name, life in ever(heading).items() if includes(life, self.release))
        return sorted(name for name in set(found) if name[0].isalpha())

    def refuses(self, what: str) -> bool:
        """`what` is a key of `REFUSALS` in scripts/job_source.py."""
        ever("refusals")[what]  # A slip in the name must not pass for "no".
        return self.has("refusals", what)

    def getters(self, backend: str, setting: str) -> set[str]:
        """The methods of `Config` with which a backend, or the code that all share, reads a setting."""
        headings = _readings().get(setting, ())
        return {x.split()[-1] for x in headings if x.startswith(("any ", f"{backend} ")) and self.has(x, setting)}

    def settings(self, backend: str) -> list[str]:
        return self.suggestions(*(x for x in _table() if x.startswith(("any reads ", f"{backend} reads "))))


@cache
def ever(heading: str) -> dict[str, Lifetime]:
    return lifetimes_in(_table().get(heading, {}))


def is_setting(name: str) -> bool:
    """Whether any backend of any release reads it."""
    return name in _readings()


@cache
def _readings() -> dict[str, list[str]]:
    """The headings under which each setting stands."""
    readings: dict[str, list[str]] = {}
    for heading, groups in _table().items():
        for name in " ".join(groups.values()).split() if " reads as " in heading else ():
            readings.setdefault(name, []).append(heading)
    return readings


@cache
def _table() -> dict[str, dict[str, str]]:
    with open(os.path.join(os.path.dirname(__file__), "facts.json"), "rb") as file:
        table: dict[str, dict[str, str]] = json.load(file)
    return table
