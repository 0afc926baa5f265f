"""A dataset as the config describes it, and the streams of data that it provides."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from netlint.job.faults import SettingError
from netlint.model.callables import ConfigError
from netlint.model.spans import Span
from netlint.model.values import TracedDict, value_span


class Stream(NamedTuple):
    """What a dataset provides under one key. None stands for what is not known."""

    dim: int | None = None
    """The number of classes, or the size of the last axis."""
    shape: tuple[int | None, ...] | None = None
    """Of one frame. Here, None within the tuple is a dynamic axis."""
    sparse: bool | None = None
    dtype: str | None = None
    lengths: Mapping[str, int] = {}
    """Of a few sequences, by their tags."""
    origin: str = ""
    """What decides the dim: a file, an option or a class."""
    span: Span | None = None


def labels(dim: int | None, origin: str, span: Span | None, dtype: str | None = "int32") -> Stream:
    return Stream(dim, (), True, dtype, origin=origin, span=span)


def features(dim: int | None, origin: str, span: Span | None) -> Stream:
    return Stream(dim, None if dim is None else (dim,), False, "float32", origin=origin, span=span)


@dataclass(eq=False)
class Dataset:
    what: str
    """How to name it to the user: `train`, or `train["datasets"]["audio"]`."""
    span: Span | None
    class_name: str | None = None
    """None unless it is written as one of RETURNN's classes. It may be misspelt."""
    options: TracedDict = field(default_factory=TracedDict)
    """Without "class", and with what RETURNN adds from the settings."""
    class_span: Span | None = None
    inherited: dict[str, str] = field(default_factory=dict)
    """For each option that RETURNN added, the setting that it comes from; empty for RETURNN's own default."""
    parts: dict[Any, Dataset] = field(default_factory=dict)
    """The nested datasets that RETURNN makes, by their key or index."""
    streams: dict[str, Stream] = field(default_factory=dict)
    has_only_these: bool = False
    """`streams` has every key."""
    targets: frozenset[str] | None = None
    """The keys that inference does not get, if they are not simply all but "data"."""
    fault: SettingError | ConfigError | None = None
    """Why RETURNN cannot even get to its class."""

    def span_of(self, option: str) -> Span | None:
        return value_span(self.options, option) or self.span

    def with_parts(self) -> Iterator[Dataset]:
        yield self
        for part in self.parts.values():
            yield from part.with_parts()
