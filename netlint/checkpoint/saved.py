"""What a saved model holds, as plain data."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass

STEP_COUNTER = "global_step"
"""RETURNN saves this with every model."""


@dataclass(frozen=True)
class SavedVariable:
    """A variable's shape and dtype. Both are exact when read from a file; in a predicted model None is unknown."""

    shape: tuple[int | None, ...] | None
    dtype: str | None
    slices: int = 0
    """How many pieces a partitioned variable is stored in; 0 for an ordinary one."""


@dataclass(frozen=True)
class Checkpoint:
    """The variables of a saved model, read from its index or predicted from a network."""

    prefix: str
    """The path without `.index`."""
    variables: Mapping[str, SavedVariable]
    shards: int = 1
    unknown_scopes: tuple[str, ...] = ()
    """A predicted model may hold more variables whose names start with one of these."""

    @property
    def name(self) -> str:
        """What messages call it."""
        return os.path.basename(self.prefix) or self.prefix


def format_shape(shape: tuple[int | None, ...] | None) -> str:
    """For example "[3,3,?,32]"."""
    return "[...]" if shape is None else "[" + ",".join("?" if size is None else str(size) for size in shape) + "]"
