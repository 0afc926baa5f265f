"""Where a config's layers are written and named, as plain data. An editor needs this beside the findings."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from netlint.model.release import NEWEST, Release
from netlint.model.shapes import LayerState, Shape
from netlint.model.spans import Location


class Definition(NamedTuple):
    """A place that makes a layer. In a loop or a function, it makes many."""

    layer: str
    name: Location
    value: Location
    """Its dict, or the call that makes it."""


class Naming(NamedTuple):
    """The part of a string that stands for a layer, such as "att" in "base:prev:att/out"."""

    layer: str
    written: str
    start: int
    end: int


class Mention(NamedTuple):
    """An expression that names a layer."""

    naming: Naming
    location: Location
    reader: str | None
    """None for a setting."""


class Saved(NamedTuple):
    """What a checkpoint holds for a parameter."""

    checkpoint: str
    shape: tuple[int | None, ...] | None


class Wiring(NamedTuple):
    """A layer's place in one network."""

    layer: str
    state: LayerState
    sources: tuple[str, ...]


@dataclass
class SourceMap:
    """Of every network that was checked, but for `inputs`, which are those of the one that is shown."""

    release: Release = NEWEST
    inputs: dict[str, Shape | None] = field(default_factory=dict)
    definitions: list[Definition] = field(default_factory=list)
    mentions: list[Mention] = field(default_factory=list)
    wiring: set[Wiring] = field(default_factory=set)
    saved: dict[str, Saved] = field(default_factory=dict)
    """By the parameter's name."""
