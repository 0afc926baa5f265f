"""What the user asks for. Every way in builds one of these."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Options:
    """Everything besides the files that a result depends on."""

    load: str | None = None
    task: str | None = None
    epoch: int | Literal["last"] | None = None
    device: Literal["cpu", "gpu"] | None = None
    returnn_version: str | None = None
    behavior_version: int | None = None
    overrides: tuple[tuple[str, str], ...] = ()
    """RETURNN's `++key value` pairs."""
    env: tuple[tuple[str, str], ...] = ()
    plugins: tuple[str, ...] = ()
    """Modules with more layer rules, by name or by the path of a `.py` file."""
    locate_layers: bool = False
    """Fill in `LayerShape.location`."""
