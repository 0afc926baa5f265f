"""What the user asks for. Every way in builds one of these."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Literal

from netlint.model.findings import InputError
from netlint.model.release import Release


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
    path: tuple[str, ...] = ()
    """Folders to import modules from, after those that the config puts on `sys.path`."""
    unsaved: tuple[tuple[str, str], ...] = ()
    """Texts that stand in for modules, by absolute path. The files need not exist."""

    python: str | None = None
    """The interpreter or environment whose installed packages are read; by default, netlint's own."""

    def __post_init__(self) -> None:
        """Refuses a bad value once, rather than once for each config."""
        if not (self.epoch in (None, "last") or (isinstance(self.epoch, int) and self.epoch >= 1)):
            raise InputError(f"epoch: expected a number from 1, or 'last', not {self.epoch!r}")
        if self.device not in (None, "cpu", "gpu"):
            raise InputError(f"device: expected 'cpu' or 'gpu', not {self.device!r}")
        if not ((version := self.behavior_version) is None or (isinstance(version, int) and version >= 0)):
            raise InputError(f"behavior_version: expected a whole number, not {version!r}")
        for folder in self.path:
            if not os.path.isdir(folder):
                raise InputError(f"path: {folder} is not a directory")
        if self.load == "":
            raise InputError("load: the checkpoint's path is empty")
        if self.returnn_version is not None:
            Release.parse(self.returnn_version)
