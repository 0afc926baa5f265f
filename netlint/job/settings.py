"""Reads settings with the conversions of RETURNN's `Config`. An unknown value raises `Undecided`."""

from __future__ import annotations

from typing import Any, TypeVar

from netlint.job.faults import SettingError, Undecided
from netlint.model.values import NumpyInt, TracedDict, Unknown, doubt_of, value_span

T = TypeVar("T")

FLAG_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def known(value: T | Unknown) -> T:
    """The value itself, provided that it can be trusted."""
    if doubt := doubt_of(value):
        raise Undecided(doubt)
    assert not isinstance(value, Unknown)
    return value


def setting(settings: TracedDict, key: str, default: Any = None) -> Any:
    """The value as written. An absent key is taken to be absent even if unread code might have set it."""
    value = settings.get(key, default)
    if isinstance(value, Unknown):
        raise Undecided(Unknown(f"`{key}` is unknown: {value.cause}", value.span or value_span(settings, key)))
    return value


def text_setting(settings: TracedDict, key: str, default: T) -> str | T:
    value = setting(settings, key)
    if value is None:
        return default
    if isinstance(value, (list, tuple)):
        return ",".join(str(known(item)) for item in value)
    return str(value)


def int_setting(settings: TracedDict, key: str, default: T) -> int | T:
    value = _first(setting(settings, key))
    if value is None:
        return default
    if not is_int(value):
        raise SettingError(f"`{key}` must be an int, not {describe(value)}", value_span(settings, key))
    return int(value)


def flag_setting(settings: TracedDict, key: str, default: bool = False) -> bool:
    value = as_flag(_first(setting(settings, key, default)))
    if value is not None and not is_int(value):
        raise SettingError(f"`{key}` must be True or False, not {describe(value)}", value_span(settings, key))
    return bool(value)


def as_flag(value: Any) -> Any:
    """On the command line and in line-based configs, a flag can be a word."""
    return FLAG_WORDS.get(value.lower(), value) if isinstance(value, str) else value


def is_int(value: object) -> bool:
    return isinstance(value, int) and not isinstance(value, NumpyInt)


def describe(value: object) -> str:
    """A value in a message: short ones as written, others by their kind."""
    if isinstance(value, NumpyInt):
        return "a NumPy integer"
    if value is None or isinstance(value, (str, float)) or (isinstance(value, int) and abs(value) < 10**30):
        text = repr(value)
        return text if len(text) <= 60 else f"{text[:57]}..."
    for kind in (dict, list, tuple, set):
        if isinstance(value, kind):
            return f"a {kind.__name__}" if value else f"an empty {kind.__name__}"
    return "a function" if hasattr(value, "call") else "an object of another kind"


def _first(value: Any) -> Any:
    return known(value[0]) if isinstance(value, (list, tuple)) and value else value
