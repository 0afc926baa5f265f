"""The outcome for one config, as plain data."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from netlint.model.findings import Finding
from netlint.model.shapes import LayerShape, Size

if TYPE_CHECKING:
    from netlint.model.source_map import SourceMap


@dataclass(frozen=True)
class ParameterShape:
    """A saved parameter of the model."""

    shape: tuple[Size, ...] | None
    dtype: str | None
    layer: str


@dataclass
class ConfigResult:
    """Findings of every network that was checked, and the shapes of the selected one."""

    config: str
    """The path as given."""
    findings: list[Finding] = field(default_factory=list)
    layers: dict[str, LayerShape] = field(default_factory=dict)
    params: dict[str, ParameterShape] = field(default_factory=dict)
    networks: int = 0
    """How many distinct networks (stages and tasks) were checked."""
    unchecked: str | None = None
    """Why the network as a whole could not be looked at."""
    skipped: str | None = None
    """Why the file is not a config that netlint reads."""
    problems: list[str] = field(default_factory=list)
    """What netlint could not do: bad input, or its own crash. Any of these means exit status 2."""
    files_used: list[str] = field(default_factory=list)
    """Every path read or looked for, whether or not it exists. A directory stands for its listing."""
    backend: str = "tensorflow"
    """Either "tensorflow" for a net dict, or "torch"."""
    source_map: SourceMap | None = None
    """Filled only where it is asked for."""
