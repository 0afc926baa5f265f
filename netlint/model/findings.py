"""What netlint says. These are plain data, so that they can be cached and passed between processes."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from netlint.model.spans import Location

Severity = Literal["error", "warning", "note"]


@dataclass(frozen=True)
class Label:
    """Another place that explains a finding, such as the layer that sized an axis."""

    location: Location | None
    text: str
    layer: str | None = None


@dataclass(frozen=True)
class Edit:
    """A change to the config that removes a finding."""

    action: Literal["replace", "add_option", "rename_option", "remove_option"]
    """"replace" puts `code` in place of the expression at `location`. The others concern `option` in the dict there."""
    location: Location
    code: str
    """Python source of the new value, or of the new key."""
    option: str | None = None
    safe: bool = False
    """The network and its parameters stay as they are."""


@dataclass(frozen=True)
class Finding:
    """One statement about a config."""

    code: str
    severity: Severity
    message: str
    location: Location | None = None
    """None only until the finding is attached to its config."""
    layer: str | None = None
    """The layer's path, such as "output/att"."""
    labels: tuple[Label, ...] = ()
    cause: str | None = None
    note: str | None = None
    help: str | None = None
    edits: tuple[Edit, ...] = ()
    config: str = ""
    """The config's path as given."""
    tasks: tuple[str, ...] = ()
    epochs: str | None = None
    """The epochs affected, such as "1-5, 11", if the config builds several networks and not all are."""

    @property
    def related_layers(self) -> list[str]:
        """The layers shown as the cause, nearest first."""
        return list(dict.fromkeys(x.layer for x in self.labels if x.layer and x.layer != self.layer))


class InputError(Exception):
    """netlint could not do what was asked. The message names the file and the cause."""


def did_you_mean(word: str, candidates: Iterable[str], cutoff: float = 0.7) -> str | None:
    """The candidate that `word` is most likely a misspelling of."""
    import difflib

    close = difflib.get_close_matches(word, [c for c in candidates if c != word], n=1, cutoff=cutoff)
    return close[0] if close else None
