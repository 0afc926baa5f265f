"""Opens a live config: its settings as the values that reading a file would give."""

from __future__ import annotations

import ast
import os
import sys
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from types import FrameType, FunctionType
from typing import Any

from netlint.analysis.opening import Opened, open_file, shared_for
from netlint.job.recognise import NETWORK_KEYS, other_backend, peek
from netlint.job.select import evaluator
from netlint.live.functions import convert_callable
from netlint.live.places import borrow_places
from netlint.live.recipes import Recipe
from netlint.live.values import Converter, class_names
from netlint.model.callables import ConfigError
from netlint.model.findings import InputError
from netlint.model.options import Options
from netlint.model.values import TracedDict, Unknown
from netlint.source.config import Config, as_setting
from netlint.source.interpreter.objects import Namespace
from netlint.source.read import compile_expression, parse_config

NO_FILE = "<config>"


def live_config(config: Any, caller: FrameType | None = None) -> LiveConfig | Recipe:
    """`config` is RETURNN's `Config`, i6_core's `ReturnnConfig` or a mapping. Raises `InputError` for anything else.

    The `caller` may be the config itself, which RETURNN is then still in the middle of running.
    """
    running = caller.f_globals if caller else None
    if caller and config is None:
        config = _config_near(caller.f_globals, caller.f_locals)
    if "ReturnnConfig" in class_names(config):
        return Recipe(config, NO_FILE)
    if is_returnn_config(config):
        return LiveConfig(config.typed_dict, config, still_running=running is config.typed_dict)
    if isinstance(config, Mapping):
        owner: Any = config.get("config")
        owner = owner if is_returnn_config(owner) and owner.typed_dict is config else None
        return LiveConfig(config, owner, still_running=running is config)
    raise InputError(f"expected a RETURNN Config, an i6_core ReturnnConfig or a dict, not a {type(config).__name__}")


def is_returnn_config(value: Any) -> bool:
    return not isinstance(value, type) and isinstance(getattr(value, "typed_dict", None), dict)


def _config_near(module: dict[str, Any], local: Mapping[str, Any]) -> Any:
    """The config that code with these globals and locals is about."""
    if module.get("__name__") == "__returnn_config__":
        return module
    for names in (local, module):
        if is_returnn_config(names.get("config")):
            return names["config"]
    if module.keys() & NETWORK_KEYS:
        return module
    if (config := getattr(sys.modules.get("returnn.config"), "_global_config", None)) is not None:
        return config
    raise InputError("guard() finds no config here; pass one, as in netlint.guard(config)")


class LiveConfig:
    def __init__(self, settings: Mapping[str, Any], owner: Any = None, *, still_running: bool = False) -> None:
        self.settings, self.owner, self.still_running = settings, owner, still_running
        files = [settings.get("__file__"), *reversed(getattr(owner, "files", ()))]
        self.path = next((name for name in files if isinstance(name, str) and os.path.isfile(name)), NO_FILE)
        self.converter: Converter = Converter(
            lambda value: convert_callable(value, self.converter.convert, self._globals_of), self._code
        )

    def open(self, options: Options) -> Opened:
        if self._final_settings.get("backend") == "torch":
            return self._open_its_file(options)
        config = Config(self.path, self._values())
        config.unread_imports += self._own_layers()
        if skipped := other_backend(config.values):
            return Opened(self.path, skipped=skipped)
        opened = Opened(
            self.path, config=config, evaluate=lambda _: config, runner="rnn" if self.still_running else "unknown"
        )
        if self.path != NO_FILE and peek(self.path) is not None:
            written = evaluator(parse_config(self.path, None, shared_for(options)), options)(None)
            borrow_places(config.values, written.values)
            if "task" in written.keys_read:  # these values are those of one task; another needs the config run again
                opened.evaluate = None
        return opened

    def _open_its_file(self, options: Options) -> Opened:
        """A model's classes are read from source, and the config's file is what says where that is."""
        if self.path == NO_FILE:
            return Opened(self.path, skipped="netlint reads a config for the PyTorch backend only from its file")
        given = tuple((key, ",".join(words)) for key, words in getattr(self.owner, "dict", {}).items())
        return open_file(self.path, replace(options, overrides=(*given, *options.overrides)))

    def _values(self) -> TracedDict:
        values = TracedDict()
        for key, value in self._final_settings.items():
            if key != "__builtins__":
                values[key] = self.converter.convert(value)
        return values

    @cached_property
    def _final_settings(self) -> dict[str, Any]:
        """RETURNN keeps the command line apart, and writes it over the config's own values once that has run."""
        settings = dict(self.settings)
        for key, words in getattr(self.owner, "dict", {}).items():
            if key not in settings:
                settings[key] = as_setting(words)
            elif self.still_running:
                text = ",".join(words)
                settings[key] = text if isinstance(settings[key], str) else _literal(key, text)
        return settings

    def _globals_of(self, function: FunctionType) -> Mapping[str, Any]:
        return self._final_settings if function.__globals__ is self.settings else function.__globals__

    def _own_layers(self) -> list[Unknown]:
        """Layer classes, losses and cells of the user's own are opaque, not misspelt."""
        base, rec = sys.modules.get("returnn.tf.layers.base"), sys.modules.get("returnn.tf.layers.rec")
        pending = [getattr(base, "LayerBase", None), getattr(base, "Loss", None), getattr(rec, "BaseRNNCell", None)]
        while pending:
            if isinstance(cls := pending.pop(), type):
                if not cls.__module__.startswith("returnn."):
                    return [Unknown(f"this process defines {cls.__name__}, and perhaps other layers")]
                pending += cls.__subclasses__()
        return []

    def _code(self, text: str) -> Any:
        if text.isidentifier() and text in self.settings:
            value = self.settings[text]
            return Unknown(f"it is the code `{text}`") if hasattr(value, "code") else self.converter.convert(value)
        try:
            return compile_expression(text, None, Config(NO_FILE, Namespace())).call()
        except ConfigError:
            return Unknown(f"it is the code `{text}`, which needs the written config")


def _literal(key: str, text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return Unknown(f"++{key} is not a literal")
