"""Follows a script that makes its own `Config` and `Engine`, and notes what each Engine is asked to do."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from netlint.job.netdicts import deep_copy
from netlint.job.select import skip_own_calls
from netlint.model.callables import ExternalCall, HostObject
from netlint.model.spans import Span
from netlint.model.values import TracedDict, Unknown, doubt_of, key_span, value_span

CONFIG_CLASS = "returnn.config.Config"
ENGINE_CLASS = "returnn.tf.engine.Engine"
GLOBAL_CONFIG_SETTERS = ("returnn.config.set_global_config", "returnn.config.global_config_ctx")
READERS = frozenset({"value", "typed_value", "opt_typed_value", "int", "float", "bool", "list", "has", "is_true"})
METHOD_PREFIX = "<script>."
MAX_STEPS = 200


@dataclass
class Start:
    """An Engine builds a network."""

    settings: TracedDict
    """As they are at that moment."""
    span: Span | None
    certain: bool
    trains: bool = False
    """It goes on to train, and so meets every later stage."""


@dataclass(frozen=True)
class Transfer:
    """An Engine saves the network of `start`, or loads into it."""

    action: Literal["save", "load"]
    start: Start
    filename: str | None
    """None if it follows from the `model` setting."""
    span: Span | None


class ScriptFollower:
    """Give it to the reader as the handler of external calls; afterwards `steps` holds the script's story."""

    def __init__(self) -> None:
        self.steps: list[Start | Transfer] = []
        self._objects: list[_Object] = []
        self._global_config: _Config | None = None

    def __call__(self, call: ExternalCall) -> Any:
        path = call.path or ""
        if path == CONFIG_CLASS:
            config = _Config(self)
            config.update(_argument(call, "items"), True)
            return config
        if path == ENGINE_CLASS:
            return _Engine(self, _argument(call, "config") or self._global_config)
        if path in GLOBAL_CONFIG_SETTERS:
            given = _argument(call, "config")
            self._global_config = given if isinstance(given, _Config) and call.certain else None
            return Unknown(f"it calls {path}", call.span)
        if path.startswith(METHOD_PREFIX):
            number, _, method = path.removeprefix(METHOD_PREFIX).partition(".")
            return self._objects[int(number)].run(method, call)
        return skip_own_calls(call)

    def register(self, made: _Object) -> int:
        self._objects.append(made)
        return len(self._objects) - 1

    def note(self, step: Start | Transfer) -> None:
        if len(self.steps) < MAX_STEPS:
            self.steps.append(step)


class _Object(HostObject):
    """Its methods are given out as external names, so that their calls come back with a place and a certainty."""

    def __init__(self, script: ScriptFollower) -> None:
        self.script = script
        self._prefix = f"{METHOD_PREFIX}{script.register(self)}."

    def get_attr(self, name: str) -> Any:
        if name.startswith("__"):
            return NotImplemented
        return Unknown(f"it uses the running {type(self).__name__[1:]}'s {name}", path=self._prefix + name)

    def run(self, method: str, call: ExternalCall) -> Any:
        return Unknown(f"it calls the running {type(self).__name__[1:]}'s {method}", call.span)


class _Config(_Object):
    def __init__(self, script: ScriptFollower) -> None:
        super().__init__(script)
        self.values = TracedDict()

    def get_attr(self, name: str) -> Any:
        return self.values if name == "typed_dict" else super().get_attr(name)

    def set_attr(self, name: str, value: Any) -> None:
        if name == "typed_dict":
            self.values = value if isinstance(value, TracedDict) else self.values
            self.values.doubt = doubt_of(value)

    def escaped(self) -> None:
        self.values.doubt = Unknown("the script hands its Config to code that netlint has not read")

    def update(self, items: Any, certain: bool) -> None:
        if items is None:
            return
        self.values.doubt = self.values.doubt or doubt_of(items)
        for key, value in items.items() if isinstance(items, dict) else ():
            self._set(key, value, certain, key_span(items, key), value_span(items, key))

    def run(self, method: str, call: ExternalCall) -> Any:
        key = _argument(call, "key")
        if method == "update":
            self.update(_argument(call, "dikt"), call.certain)
        elif method == "set" and isinstance(key, str):
            self._set(key, _argument(call, "value", 1), call.certain, call.span, call.span)
        elif method == "typed_value" and isinstance(key, str) and not self.values.doubt:
            return self.values.get(key, _argument(call, "default", 1))
        elif method in READERS:
            return super().run(method, call)
        else:
            self.values.doubt = Unknown(f"the script changes its Config with {method}()", call.span)
        return None

    def _set(self, key: Any, value: Any, certain: bool, at: Span | None, span: Span | None) -> None:
        self.values[key] = value if certain else Unknown("the script sets it only under an unknown condition", span)
        if at and span:
            self.values.key_spans[key], self.values.value_spans[key] = at, span


class _Engine(_Object):
    def __init__(self, script: ScriptFollower, config: Any) -> None:
        super().__init__(script)
        self.config = config
        self.start: Start | None = None
        self.flags: dict[str, Any] = {}

    def get_attr(self, name: str) -> Any:
        return self.config if name == "config" and self.config is not None else super().get_attr(name)

    def set_attr(self, name: str, value: Any) -> None:
        self.flags[name] = value

    def run(self, method: str, call: ExternalCall) -> Any:
        if method in ("init_train_from_config", "init_network_from_config"):
            self.start = Start(self._settings(call), call.span, call.certain)
            self.script.note(self.start)
        elif method == "train" and self.start and call.certain:
            self.start.trains = True
            self.script.note(Transfer("save", self.start, None, call.span))
        elif method in ("save_model", "load_model") and self.start and call.certain:
            filename = _argument(call, "filename", 0 if method == "save_model" else 1)
            if isinstance(filename, str):
                self.script.note(
                    Transfer("save" if method == "save_model" else "load", self.start, filename, call.span)
                )
        return super().run(method, call)

    def _settings(self, call: ExternalCall) -> TracedDict:
        config = _argument(call, "config") or self.config
        settings: TracedDict = deep_copy(config.values) if isinstance(config, _Config) else TracedDict()
        if not isinstance(config, _Config):
            settings.doubt = Unknown("the Engine's config is made by code that netlint has not read", call.span)
        if self.flags.get("use_search_flag") is True:
            settings["task"] = "search"
        if any(name.endswith("_data") and value for name, value in call.kwargs.items()) or len(call.args) > 1:
            settings.setdefault("train", {"class": Unknown("the script makes the dataset", call.span)})
        if call.kwargs.get("net_dict_post_proc"):
            settings.doubt = Unknown("the script passes a net_dict_post_proc", call.span)
        return settings


def _argument(call: ExternalCall, name: str, position: int = 0) -> Any:
    return call.args[position] if position < len(call.args) else call.kwargs.get(name)
