"""What reading a config gives."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from netlint.model.callables import ConfigError
from netlint.model.values import TracedDict, Unknown


@dataclass
class Config:
    """A config, evaluated for one task. Its sets and lists keep growing when its functions are called later."""

    path: str
    values: TracedDict
    """The config's globals, which are RETURNN's settings."""
    failure: ConfigError | None = None
    """Python would stop here. `values` then holds what was set before."""
    keys_read: set[str] = field(default_factory=set)
    """Keys that the config asked `config` for, as in `config.value("beam_size", 12)`."""
    registered_classes: set[str] = field(default_factory=set)
    """Names of the layer classes, losses and cells that the config registers."""
    unread_imports: list[Unknown] = field(default_factory=list)
    """Imports of unread, non-standard modules (and like code), which might register anything."""
    limits_hit: list[Unknown] = field(default_factory=list)
    """Budgets that ran out; each cause names its limit."""
    files_used: set[str] = field(default_factory=set)
    """Every path read or looked for, whether or not it exists."""
    open_ended: Unknown | None = None
    """Why settings that `values` lacks may be set all the same, as after `from unread import *`."""
    evaluator: Any = field(default=None, repr=False, compare=False)
    """The state that the config's functions run in. Only this package looks inside."""


def as_setting(words: list[str]) -> Any:
    """An untyped value, as RETURNN's getters would read it."""
    values: list[Any] = []
    for word in words:
        value: Any = {"true": True, "false": False}.get(word.lower(), word)
        for convert in (float, int):
            with suppress(ValueError):
                value = convert(word) if any(map(str.isdigit, word)) else value
        values.append(value)
    return values[0] if len(values) == 1 else values
