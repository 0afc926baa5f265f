"""Which releases have a module of RETURNN's, or a name in it. scripts/generate_modules.py writes `modules.json`.

Only what some release has is ever found missing: any other name may come from a fork.
"""

from __future__ import annotations

import json
import os
from functools import cache
from typing import Any

from netlint.model.lifetime import Lifetime, holds, includes, lifetimes_in, parse_lifetime
from netlint.model.release import NEWEST, Release

_ANY_NAME = "*"


def missing_module(module: str, release: Release) -> Lifetime | None:
    """The module's lifetime, if the release lies outside it."""
    lifetime = _modules().get(module)
    return None if lifetime is None or release > NEWEST or holds(lifetime, release, "module", module) else lifetime


def missing_name(module: str, name: str, release: Release) -> Lifetime | None:
    """Likewise, for a name in a module."""
    lifetime = _names(module).get(name)
    if lifetime is None or release > NEWEST or holds(lifetime, release, "name", name, module):
        return None
    is_read = holds(parse_lifetime(_table()[module]["read"]), release, "module", module)
    is_open = holds(_names(module).get(_ANY_NAME, ()), release, "name", _ANY_NAME, module)
    return lifetime if is_read and not is_open else None


def home_of(name: str, release: Release) -> str | None:
    """The module that defines a name which has left another."""
    homes = [module for module, row in _table().items() if name in row.get("home", "").split()]
    homes = [x for x in homes if includes(_names(x).get(name) or parse_lifetime(_table()[x]["read"]), release)]
    return homes[0] if len(homes) == 1 else None


@cache
def _modules() -> dict[str, Lifetime]:
    return lifetimes_in(_table()["modules"])


@cache
def _names(module: str) -> dict[str, Lifetime]:
    return lifetimes_in(_table().get(module, {}).get("names", {}))


@cache
def _table() -> dict[str, Any]:
    with open(os.path.join(os.path.dirname(__file__), "modules.json"), "rb") as file:
        table: dict[str, Any] = json.load(file)
    return table
