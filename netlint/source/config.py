"""What reading a config gives."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from netlint.model.callables import ConfigError
from netlint.model.spans import Span
from netlint.model.values import TracedDict, Unknown, shallow_copy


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
    layer_classes: dict[str, Any] = field(default_factory=dict)
    """The layer classes whose code was read, by name; None where it is unsure which is registered."""
    unread_imports: list[Unknown] = field(default_factory=list)
    """Imports of unread, non-standard modules (and like code), which might register anything."""
    limits_hit: list[Unknown] = field(default_factory=list)
    """Budgets that ran out; each cause names its limit."""
    files_used: set[str] = field(default_factory=set)
    """Every path read or looked for, whether or not it exists."""
    open_ended: Unknown | None = None
    """Why settings that `values` lacks may be set all the same, as after `from unread import *`."""
    untyped: dict[str, list[str]] = field(default_factory=dict)
    """Words from the command line or a line-based config. They are settings, but no globals."""
    missed: dict[str, Span | None] = field(default_factory=dict)
    """Where the config asked for one of `untyped` in a way that cannot see it."""
    own_dataclasses: list[Span | None] = field(default_factory=list)
    """Those with fields that the config file itself defines, which rnn.py cannot run."""
    evaluator: Any = field(default=None, repr=False, compare=False)
    """The state that the config's functions run in. Only this package looks inside."""

    def discard(self) -> None:
        """Frees it at once. Afterwards none of its values can be used, nor can its text be evaluated again."""
        if self.evaluator is not None:
            self.evaluator.discard()

    def settings(self) -> TracedDict:
        """A copy of `values`, with the untyped ones as RETURNN's getters would read them."""
        settings = shallow_copy(self.values)
        for key, words in self.untyped.items():
            settings.setdefault(key, as_setting(words))
        return settings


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
