"""netlint's own rules, each imported when a network first needs it. Importing all would add 2% to a cold run."""

from __future__ import annotations

import importlib
import os
import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Generic, TypeVar

from netlint.propagate.interface.rules import LayerRule, LossRule

OWN_PACKAGE = "netlint_plugins"
Rule = TypeVar("Rule", LayerRule, LossRule)

_DECLARATION = re.compile(rb'\n@(layer|loss)_rule\(((?:\s*"[^"]+",?)+)')


class OwnRules(Mapping[str, Rule], Generic[Rule]):
    """By the name of the layer class or loss."""

    def __init__(self, kind: type[Rule]) -> None:
        self._kind: type[Rule] = kind
        self._homes = _homes()["layer" if kind is LayerRule else "loss"]
        self._found: dict[str, Rule] = {}

    def __getitem__(self, name: str) -> Rule:
        if name not in self._found:
            for value in vars(importlib.import_module(self._homes[name])).values():
                if isinstance(value, self._kind):
                    self._found.update(
                        dict.fromkeys(value.classes if isinstance(value, LayerRule) else value.names, value)
                    )
        return self._found[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._homes)

    def __len__(self) -> int:
        return len(self._homes)


@cache
def _homes() -> dict[str, dict[str, str]]:
    """The module that declares each "layer" and "loss". A test holds this against importing them all."""
    homes: dict[str, dict[str, str]] = {"layer": {}, "loss": {}}
    for folder in importlib.import_module(OWN_PACKAGE).__path__:
        for file in sorted(os.listdir(folder)):
            if file.endswith(".py") and not file.startswith(("_", ".")):
                with open(os.path.join(folder, file), "rb") as source:
                    for kind, names in _DECLARATION.findall(source.read()):
                        homes[kind.decode()] |= dict.fromkeys(
                            names.decode().split('"')[1::2], f"{OWN_PACKAGE}.{file[:-3]}"
                        )
    return homes
