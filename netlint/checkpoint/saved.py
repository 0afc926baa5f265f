"""What a saved model holds, as plain data."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from typing import NamedTuple

STEP_COUNTER = "global_step"
"""RETURNN saves this with every model."""


class SavedVariable(NamedTuple):
    """A variable's shape and dtype. Both are exact when read from a file; in a predicted model None is unknown."""

    shape: tuple[int | None, ...] | None
    dtype: str | None
    slices: int = 0
    """How many pieces a partitioned variable is stored in; 0 for an ordinary one."""

    @property
    def size(self) -> int | None:
        """How many numbers it holds."""
        sizes = [size for size in self.shape or () if size is not None]
        return math.prod(sizes) if self.shape is not None and len(sizes) == len(self.shape) else None


class TorchFile(NamedTuple):
    """What a PyTorch file holds besides the model."""

    sections: Mapping[str, Mapping[str, SavedVariable]] = {}
    """The tensors of each dict in it, by its key."""
    top: Mapping[str, SavedVariable] = {}
    """Those that are in no inner dict."""
    epoch: int | None = None
    foreign: tuple[str, ...] = ()
    """The classes that it names and that `torch.load` refuses."""
    versioned: frozenset[str] = frozenset()
    """The modules that were saved in their second version."""


class Checkpoint(NamedTuple):
    """The variables of a saved model, read from its index or predicted from a network."""

    prefix: str
    """The path, without `.index`."""
    variables: Mapping[str, SavedVariable]
    shards: int = 1
    unknown_scopes: tuple[str, ...] = ()
    """A predicted model may hold more variables whose names start with one of these."""
    torch: TorchFile | None = None

    @property
    def name(self) -> str:
        """What messages call it."""
        return os.path.basename(self.prefix) or self.prefix


def format_shape(shape: tuple[int | None, ...] | None) -> str:
    """For example "[3,3,?,32]"."""
    return "[...]" if shape is None else "[" + ",".join("?" if size is None else str(size) for size in shape) + "]"


def shapes_differ(one: tuple[int | None, ...] | None, other: tuple[int | None, ...] | None) -> bool:
    """Whether they certainly do."""
    if one is None or other is None or one == other:
        return False
    return len(one) != len(other) or bool(differing_axes(one, other))


def differing_axes(one: tuple[int | None, ...] | None, other: tuple[int | None, ...] | None) -> list[int]:
    """The axes whose sizes are both known, and unequal. There are none if the ranks differ."""
    if one is None or other is None or len(one) != len(other):
        return []
    return [
        axis for axis, sizes in enumerate(zip(one, other, strict=True)) if None not in sizes and len(set(sizes)) > 1
    ]


def is_bookkeeping(name: str) -> bool:
    """Whether a saved variable is the step counter, random-generator state or optimizer state."""
    return name == STEP_COUNTER or name.endswith("random_generator/StateVar") or name.startswith("optimize/")
