"""Will checkpoints of one config load into another? No checkpoint is needed to tell."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from netlint.model.options import Options

ChangeKind = Literal["added", "removed", "reshaped", "retyped", "renamed", "converted"]


@dataclass(frozen=True)
class ParameterChange:
    """One parameter that differs."""

    kind: ChangeKind
    """"renamed" is a guess and needs the user's action; "converted" is done by RETURNN as it loads."""
    name: str
    """Its name in the new config; in the old one if it is removed."""
    layer: str | None
    old_names: tuple[str, ...]
    """The old variables that it is renamed or converted from."""
    old_shape: tuple[int | None, ...] | None
    """None if absent or of unknown rank; a size of None is unknown."""
    new_shape: tuple[int | None, ...] | None
    breaks: bool
    """Old checkpoints do not load because of this, or load weights that do not fit."""
    message: str
    """All of the above as one line, without the kind: "conv0/W [3,3,40,32] -> [3,3,1,32]"."""


@dataclass
class ConfigDiff:
    """How the parameters of two configs differ."""

    old: str
    """The old config's path, or "REV:path"."""
    new: str
    changes: list[ParameterChange] = field(default_factory=list)
    loads: bool | None = None
    """Whether old checkpoints load into the new config; None if netlint cannot tell, or there is no old config."""
    unchecked: str | None = None
    """Why `loads` is None, or which layers could not be compared."""
    skipped: str | None = None
    """Why the file is not a RETURNN net-dict config."""
    problems: list[str] = field(default_factory=list)
    """What netlint could not do. Any of these means exit status 2."""


def diff_configs(old: str, new: str, options: Options) -> ConfigDiff:
    """Compares two config files. Never raises for bad input."""
    raise NotImplementedError


def diff_against(paths: list[str], revision: str, options: Options) -> list[ConfigDiff]:
    """Compares each config with itself at a git revision; with no paths, the configs changed since then.

    Raises `InputError` only where there are no paths and git cannot list the changes.
    """
    raise NotImplementedError
