"""Settings whose type RETURNN's getters refuse."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from netlint.checks.startup.saying import about
from netlint.job.facts import is_setting
from netlint.job.job import RUNNING_TASKS, SET_UP_TASKS, Job
from netlint.job.settings import FLAG_WORDS, describe, is_int
from netlint.model import codes
from netlint.model.callables import ConfigFunction
from netlint.model.edits import set_value
from netlint.model.findings import Finding
from netlint.model.values import NumpyInt, doubt_of, value_span

_NEEDS = {
    "int": "an int",
    "bool": "True or False",
    "float": "a number",
    "int_list": "an int or a list of ints",
    "float_list": "a number or a list of numbers",
}
_READ_BEFORE_THE_NETWORK = ("num_epochs", "behavior_version", "num_inputs", "use_tensorflow")
"""Choosing the network reports these."""


def check_types(job: Job) -> Iterator[Finding]:
    """An error where RETURNN certainly reads the setting in this task, and a warning where it may."""
    for key, value in job.settings.items():
        if not isinstance(key, str) or not is_setting(key) or key in _READ_BEFORE_THE_NETWORK:
            continue
        is_text = key not in job.config.values
        refusing = {getter for getter in _NEEDS if _refuses(getter, value, is_text)}
        getters = job.facts.getters(job.backend, key) - {"has"} if refusing else set()
        if not getters & refusing:
            continue
        certain = [x for x in sorted(refusing) for when in _occasions(job) if job.facts.has(f"{when} needs {x}", key)]
        if certain or getters <= refusing:
            getter = (certain or sorted(getters))[0]
            meant = _meant(getter, value)
            yield about(
                job,
                key,
                codes.WRONG_SETTING_TYPE,
                f"`{key}` must be {_NEEDS[getter]}, not {describe(value)}",
                "error" if certain else "warning",
                note=None if certain else "RETURNN stops as soon as it reads this setting.",
                help=None if meant is None else f"write {meant}",
                edits=() if meant is None else set_value(value_span(job.settings, key), meant),
            )


def _occasions(job: Job) -> Iterator[str]:
    """Those of `OCCASIONS` in scripts/job_source.py that this job comes to."""
    yield "start"
    if job.makes_data and any(isinstance(job.settings.get(role), dict) for role in ("train", "dev", "eval")):
        yield "dataset"
    if job.task in (*RUNNING_TASKS, *SET_UP_TASKS):
        yield from ("model", f"{job.backend} model", f"{job.backend} {job.task}")
    if job.task in SET_UP_TASKS:
        control = job.settings.get("learning_rate_control") or "constant"
        yield from ("set-up", f"{job.backend} set-up", f"control {control}")


def _refuses(getter: str, value: Any, is_text: bool) -> bool:
    if doubt_of(value) or value is None:
        return False
    if isinstance(value, (list, tuple)):
        items = value if getter.endswith("_list") else value[:1]
        return any(_refuses(getter.removesuffix("_list"), item, is_text) for item in items)
    if isinstance(value, str) and getter == "bool" and is_text:
        return value.lower() not in FLAG_WORDS and value != ""
    if isinstance(value, str):
        return getter != "float" or _number(value) is None
    if isinstance(value, float):
        return not getter.startswith("float")
    return isinstance(value, (dict, set, ConfigFunction, NumpyInt))


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def _meant(getter: str, value: Any) -> int | bool | None:
    if isinstance(value, str):
        value = FLAG_WORDS.get(value.lower()) if getter == "bool" else _number(value)
    if getter == "int" and isinstance(value, float) and value.is_integer():
        return int(value)
    return value if is_int(value) else None
