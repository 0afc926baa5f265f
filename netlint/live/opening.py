"""Opens a live config: its settings as the values that reading a file would give."""

from __future__ import annotations

import ast
import inspect
import os
import re
import sys
from collections.abc import Mapping, Sequence
from functools import cached_property
from types import FrameType, FunctionType
from typing import Any

from netlint.analysis.opening import Opened
from netlint.job.recognise import NETWORK_KEYS, other_backend, peek
from netlint.job.select import evaluator
from netlint.live.functions import convert_callable
from netlint.live.places import borrow_places
from netlint.live.values import Converter, class_names
from netlint.model.callables import ConfigError, ConfigFunction, ExternalHandler
from netlint.model.findings import InputError
from netlint.model.options import Options
from netlint.model.values import TracedDict, Unknown
from netlint.source.config import Config, as_setting
from netlint.source.read import compile_expression, parse_config

NO_FILE = "<config>"


def live_config(config: Any, caller: FrameType | None = None) -> LiveConfig:
    """`config` is RETURNN's `Config`, i6_core's `ReturnnConfig` or a mapping. Raises `InputError` for anything else.

    The `caller` may be the config itself, which RETURNN is then still in the middle of running.
    """
    running = caller.f_globals if caller else None
    if caller and config is None:
        config = _config_near(caller.f_globals, caller.f_locals)
    if "ReturnnConfig" in class_names(config):
        return LiveConfig({**config.config, **config.post_config}, recipe=config)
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
    def __init__(
        self, settings: Mapping[str, Any], owner: Any = None, *, recipe: Any = None, still_running: bool = False
    ) -> None:
        self.settings, self.owner, self.recipe, self.still_running = settings, owner, recipe, still_running
        files = [settings.get("__file__"), *reversed(getattr(owner, "files", ()))]
        self.path = next((name for name in files if isinstance(name, str) and os.path.isfile(name)), NO_FILE)
        self.converter: Converter = Converter(
            lambda value: convert_callable(value, self.converter.convert, self._globals_of), self._code
        )

    def open(self, options: Options) -> Opened:
        config = Config(self.path, self._values())
        config.unread_imports += self._own_layers()
        if self.recipe is not None:
            config.registered_classes = self._recipe_code.registered_classes
            config.open_ended = self._recipe_code.open_ended
        if skipped := other_backend(config.values):
            return Opened(self.path, skipped=skipped)
        opened = Opened(self.path, config=config, evaluate=lambda _: config, run_by_rnn=False)
        if self.path != NO_FILE and peek(self.path) is not None:
            written = evaluator(parse_config(self.path), options)(None)
            borrow_places(config.values, written.values)
            if "task" in written.keys_read:  # these values are those of one task; another needs the config run again
                opened.evaluate = None
        return opened

    def _values(self) -> TracedDict:
        values = TracedDict()
        for key, value in self._final_settings.items():
            if key != "__builtins__":
                values[key] = self.converter.convert(value)
        if self.recipe is not None:
            self._add_recipe_parts(values)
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
        if self.recipe is not None:
            return list(self._recipe_code.unread_imports)
        base, rec = sys.modules.get("returnn.tf.layers.base"), sys.modules.get("returnn.tf.layers.rec")
        pending = [getattr(base, "LayerBase", None), getattr(base, "Loss", None), getattr(rec, "BaseRNNCell", None)]
        while pending:
            if isinstance(cls := pending.pop(), type):
                if not cls.__module__.startswith("returnn."):
                    return [Unknown(f"this process defines {cls.__name__}, and perhaps other layers")]
                pending += cls.__subclasses__()
        return []

    def _add_recipe_parts(self, values: TracedDict) -> None:
        if stages := getattr(self.recipe, "staged_network_dict", None):
            values["get_network"] = _Staged({first: self._stage(stage) for first, stage in stages.items()})
        code = self._recipe_code
        for name, value in code.values.items():
            if isinstance(value, ConfigFunction) and not isinstance(values.get(name), ConfigFunction):
                values[name] = value
        epilog = self._text(getattr(self.recipe, "python_epilog", None))
        for name in re.findall(r"^(\w+)\s*(?:[\[.]|[-+*|]?=(?!=))", epilog, re.MULTILINE):
            if name in values or name not in code.values:
                values[name] = Unknown(f"the python_epilog changes `{name}`")
            else:
                values[name] = code.values[name]
        for name, value in code.values.items():
            if name not in ("config", "__file__", "__name__"):
                values.setdefault(name, value)
        values.doubt = code.values.doubt or (Unknown(f"its code fails: {code.failure}") if code.failure else None)

    def _stage(self, stage: Any) -> Any:
        stage = self.converter.convert(stage)
        if not isinstance(stage, str):
            return stage
        module = parse_config("network.py", stage).evaluate()
        return module.values.get("network", Unknown(f"a stage's code sets no `network` ({module.failure})"))

    @cached_property
    def _recipe_code(self) -> Config:
        """The code that i6_core writes around the settings, which is where a `CodeWrapper`'s names come from."""
        parts = (getattr(self.recipe, name, None) for name in ("python_prolog", "python_epilog"))
        prolog, epilog = map(self._text, parts)
        both = parse_config(NO_FILE, f"#!\n{prolog}\n{epilog}").evaluate()
        return parse_config(NO_FILE, f"#!\n{prolog}").evaluate() if both.failure else both

    def _text(self, code: Any) -> str:
        if isinstance(code, (list, tuple, dict)):
            return "\n".join(map(self._text, code.values() if isinstance(code, dict) else code))
        try:
            text = inspect.getsource(code) if inspect.isfunction(code) or inspect.isclass(code) else None
        except (OSError, TypeError):
            text = None
        text = self.converter.convert(code or "") if text is None else text
        return text if isinstance(text, str) else "from code_that_is_not_known_yet import *"

    def _code(self, text: str) -> Any:
        if text.isidentifier() and text in self.settings:
            value = self.settings[text]
            return Unknown(f"it is the code `{text}`") if hasattr(value, "code") else self.converter.convert(value)
        try:
            return compile_expression(text, None, self._recipe_code).call(kwargs=self._recipe_code.values)
        except ConfigError:
            return Unknown(f"it is the code `{text}`, which needs the written config")


def _literal(key: str, text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return Unknown(f"++{key} is not a literal")


class _Staged(ConfigFunction):
    """The `get_network` that i6_core writes for a `staged_network_dict`."""

    name, span = "get_network", None

    def __init__(self, by_first_epoch: dict[int, Any]) -> None:
        self._stages = sorted(by_first_epoch.items(), reverse=True)

    def call(
        self,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
        externals: ExternalHandler | None = None,
    ) -> Any:
        epoch = (kwargs or {})["epoch"]
        for first, network in self._stages:
            if epoch >= first if isinstance(epoch, int) else epoch.binary(">=", first, False):
                return network
        raise ConfigError("AssertionError", "staged_network_dict has no network for this epoch")
