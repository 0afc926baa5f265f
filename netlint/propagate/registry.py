"""Find the rules: those of the `netlint.layers` entry points, and those of the modules that the user names."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
import traceback
from collections import ChainMap
from collections.abc import Iterator, MutableMapping
from functools import cache
from types import ModuleType
from typing import NamedTuple

from netlint.model.findings import InputError
from netlint.propagate.interface.rules import LayerRule, LossRule, file_of
from netlint.propagate.own_rules import OWN_PACKAGE, OwnRules

ENTRY_POINT_GROUP = "netlint.layers"


class Registry(NamedTuple):
    layers: MutableMapping[str, LayerRule]
    losses: MutableMapping[str, LossRule]
    plugin_files: set[str]
    """Those that hold rules which are not netlint's own."""


@cache
def load_registry(plugins: tuple[str, ...] = ()) -> Registry:
    """All rules. A later one replaces an earlier one, so that the user's win over the built-in ones."""
    registry = Registry(ChainMap({}, OwnRules(LayerRule)), ChainMap({}, OwnRules(LossRule)), set())  # type: ignore[arg-type]
    if OWN_PACKAGE not in _entry_points():
        raise InputError("netlint's own layer rules are not registered: install it with pip")
    for target in (*installed_plugins(), *plugins):
        try:
            found = [value for module in _modules(target) for value in vars(module).values()]
        except (Exception, SystemExit) as error:
            if os.environ.get("NETLINT_TRACEBACK"):
                traceback.print_exception(error)
            raise InputError(f"{target}: cannot load this plugin: {type(error).__name__}: {error}") from error
        for value in found:
            if isinstance(value, LayerRule):
                registry.layers.update(dict.fromkeys(value.classes, value))
            elif isinstance(value, LossRule):
                registry.losses.update(dict.fromkeys(value.names, value))
            if isinstance(value, (LayerRule, LossRule)):
                registry.plugin_files.add(file_of(value))
    return registry


@cache
def plugin_modules(plugins: tuple[str, ...]) -> tuple[str, ...]:
    """The names of the user's modules with rules, which are imported on the way."""
    targets = (*installed_plugins(), *plugins)
    if targets:
        load_registry(plugins)
    return tuple(module.__name__ for target in targets for module in _modules(target))


def installed_plugins() -> tuple[str, ...]:
    """The modules that other packages register."""
    return tuple(target for target in _entry_points() if target != OWN_PACKAGE)


@cache
def _entry_points() -> list[str]:
    """The modules registered in our group. `importlib.metadata` takes 43 ms, more than linting a config does."""
    targets: dict[str, None] = {}
    for folder in sys.path:
        try:
            names = sorted(name for name in os.listdir(folder or ".") if name.endswith((".dist-info", ".egg-info")))
        except OSError:
            continue
        for name in names:
            targets.update(dict.fromkeys(_registered_in(os.path.join(folder, name, "entry_points.txt"))))
    return list(targets)


def _registered_in(path: str) -> Iterator[str]:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            section = file.read().partition(f"[{ENTRY_POINT_GROUP}]")[2].partition("\n[")[0]
    except OSError:
        return
    for line in section.splitlines():
        if "=" in line:
            yield line.partition("=")[2].partition(":")[0].strip()


def _modules(target: str) -> Iterator[ModuleType]:
    """A module by name or path; for a package, also each public module in it."""
    if target.endswith(".py"):
        name = "_netlint_plugin_" + os.path.basename(target)[:-3]
        spec = importlib.util.spec_from_file_location(name, target)
        assert spec and spec.loader
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    else:
        module = importlib.import_module(target)
    yield module
    for folder in getattr(module, "__path__", ()):
        for file in sorted(os.listdir(folder)):
            if file.endswith(".py") and not file.startswith(("_", ".")):
                yield importlib.import_module(f"{module.__name__}.{file[:-3]}")
