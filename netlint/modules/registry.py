"""The rules for PyTorch and the frontend, by the dotted name that each models."""

from __future__ import annotations

import importlib
from functools import cache
from typing import Any

from netlint.modules.rules import DECLARED, Rule
from netlint.modules.session import Object

Rules = dict[str, Rule[Any] | type[Object]]
_OWN_PACKAGE = "netlint_plugins.pytorch"


@cache
def load_rules(plugin_modules: tuple[str, ...] = ()) -> Rules:
    """The user's modules, which have been imported, win over the built-in ones."""
    importlib.import_module(_OWN_PACKAGE)
    own = [name for name in DECLARED if name.startswith(_OWN_PACKAGE)]
    return {path: rule for name in (*own, *plugin_modules) for path, rule in DECLARED.get(name, {}).items()}
