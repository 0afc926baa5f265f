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
    release, version = release_of(options), options.behavior_version
    if version is None:
        version = int_setting(settings, "behavior_version", 0)
        if version < 0:
            raise SettingError("`behavior_version` cannot be negative", value_span(settings, "behavior_version"))
    return Dialect(release, version)
