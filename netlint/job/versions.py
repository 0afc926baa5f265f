"""Which RETURNN a config is checked against."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from functools import cache

from netlint.job.faults import SettingError
from netlint.job.settings import int_setting
from netlint.model.dialect import Dialect
from netlint.model.findings import InputError
from netlint.model.options import Options
from netlint.model.release import NEWEST, Release
from netlint.model.values import TracedDict, value_span

# The day on which each behavior_version appeared, from 1 up to the last one that concerns net dicts.
INTRODUCED = (
    *(20210818, 20210827, 20211108, 20211123, 20211126, 20211127, 20211129, 20211201, 20211203, 20211207, 20211217),
    *(20220106, 20221013, 20221019, 20221116, 20230203, 20230419, 20230902, 20231113, 20240105, 20240425, 20250122),
)


def release_of(options: Options) -> Release:
    """The release asked for, else the installed one, else the newest. Raises `InputError`."""
    if options.returnn_version:
        return Release.parse(options.returnn_version)
    return installed_release() or NEWEST


@cache
def installed_release() -> Release | None:
    """Read from the name of RETURNN's metadata folder: `importlib.metadata` takes longer to import than we to lint."""
    for folder in sys.path:
        with suppress(OSError):
            for name in os.listdir(folder or "."):
                if name.startswith("returnn-1.") and name.endswith((".dist-info", ".egg-info", ".egg")):
                    with suppress(InputError):
                        return Release.parse(name.rpartition(".")[0].split("-")[1])
    return None


def dialect_of(settings: TracedDict, options: Options) -> Dialect:
    """A release treats a `behavior_version` that is newer than itself as the newest that it knows."""
    release, version = release_of(options), options.behavior_version
    if version is None:
        version = int_setting(settings, "behavior_version", 0)
        if version < 0:
            raise SettingError("`behavior_version` cannot be negative", value_span(settings, "behavior_version"))
    if release.date < INTRODUCED[-1]:
        version = min(version, sum(day <= release.date for day in INTRODUCED))
    return Dialect(release, version)
