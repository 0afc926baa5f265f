"""The names that RETURNN knows: layer classes and their options, losses, rec units and activations.

scripts/generate_table.py writes `table.json` from RETURNN's history. Each name stands under its lifetime. What decides
a verdict is asked through `holds`; the lists of names are for suggestions.
"""

from __future__ import annotations

import ast
import builtins
import json
import os
from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

from netlint.model.lifetime import Lifetime, holds, includes, is_watched, lifetimes_in, parse_lifetime
from netlint.model.published import history_of_error
from netlint.model.release import NEWEST, OLDEST, Release


class LayerClass(NamedTuple):
    """What a layer dict of one class may and must hold, in one release."""

    name: str
    """RETURNN's `layer_class`: "linear" for the alias "forward"."""
    release: Release
    options: frozenset[str]
    required: frozenset[str]
    """Keys without which the layer cannot be built. One that is only templated may do without some of them."""
    bases: tuple[str, ...]
    """The Python class and its ancestors, nearest first."""
    lifetimes: dict[str, dict[str, Lifetime]]
    """Of each name under "options", "required" and "flags"."""

    @property
    def open(self) -> bool:
        """It takes any other key too."""
        return self.release < OLDEST or self._has("flags", "open", "any option")

    @property
    def recurrent(self) -> bool:
        """The class attribute. Some layers change it on the instance."""
        return self._has("flags", "recurrent", "flag")

    def takes(self, key: Any) -> bool:
        return self._has("options", key, "option")

    def refused(self, keys: Iterable[Any]) -> list[Any]:
        if not is_watched() and self.options.issuperset(keys):
            return []
        others = [key for key in keys if not self.takes(key)]
        return others if others and not self.open else []

    def missing(self, keys: Iterable[Any]) -> list[str]:
        if not is_watched() and self.required.issubset(keys):
            return []
        absent = (key for key in self.lifetimes["required"] if key not in keys)
        return sorted(key for key in absent if self._has("required", key, "required") and self.release >= OLDEST)

    def history(self, part: str, key: Any) -> str | None:
        """The note for an error about a key of "options" or "required"."""
        return history_of_error(self.lifetimes[part].get(key, ()), self.release)

    def _has(self, part: str, name: Any, kind: str) -> bool:
        lifetime = self.lifetimes[part].get(name)
        return lifetime is not None and holds(lifetime, self.release, kind, name, self.name)


def covers(release: Release) -> bool:
    """Whether the release lies within the published ones. Outside them, a name that the table lacks may still exist."""
    return OLDEST <= release <= NEWEST


def layer_class_names(release: Release = NEWEST) -> tuple[str, ...]:
    """Every value that "class" may have, aliases included."""
    return _names("layers", release)


def layer_class(name: str, release: Release = NEWEST) -> LayerClass | None:
    """Case matters, as it does to RETURNN."""
    return _class("layers", name, release) if _has("layers", name, release, "class") else None


def layer_class_called(python_class: str, release: Release) -> LayerClass | None:
    names = (name for name, row in _table()["layers"]["classes"].items() if row["bases"].split()[0] == python_class)
    return next(filter(None, (layer_class(name, release) for name in names)), None)


def loss_names(release: Release = NEWEST) -> tuple[str, ...]:
    return _names("losses", release)


def loss_class(name: str, release: Release = NEWEST) -> LayerClass | None:
    """A loss, whose `options` are the keys of `loss_opts`."""
    return _class("losses", name, release) if _has("losses", name, release, "loss") else None


def unit_names(release: Release = NEWEST) -> tuple[str, ...]:
    """Rec cells, with those that need TensorFlow 1 or a GPU. RETURNN puts a unit's name in lower case first."""
    return _names("units", release)


def is_unit(name: str, release: Release = NEWEST) -> bool:
    return _has("units", name, release, "unit")


def activation_names(release: Release = NEWEST) -> tuple[str, ...]:
    """The activations worth suggesting. `is_activation` accepts far more."""
    ordinary = _table()["ordinary_activations"].split()
    return tuple(name for name in ordinary if includes(lifetimes("activations").get(name, ()), release))


def is_activation(text: str, release: Release = NEWEST) -> bool:
    """Whether RETURNN finds a function for the text: a name, arithmetic such as "2 * sigmoid", or code in `x`."""
    if "(" in text:
        return _is_activation_code(text)
    pending = [text]
    while pending:
        term = pending.pop()
        if operator := next((sign for sign in "+-*/" if sign in term), None):
            operands = [operand.strip() for operand in term.split(operator)]
            if len(operands) > 2:  # RETURNN unpacks the pieces into two names.
                return False
            pending += [operand for operand in operands if not _is_number(operand)]
        elif term and not _has("activations", term, release, "activation"):
            return False
    return True


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def _is_activation_code(text: str) -> bool:
    """The text is the body of a lambda that sees only `x`, `tf` and the builtins."""
    try:
        nodes = list(ast.walk(ast.parse(f"lambda x: {text}", mode="eval").body))[1:]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    if any(isinstance(node, (ast.Lambda, ast.comprehension, ast.NamedExpr, ast.IfExp, ast.BoolOp)) for node in nodes):
        return True  # These bind more names, or may skip one.
    return all(node.id in ("x", "tf") or hasattr(builtins, node.id) for node in nodes if isinstance(node, ast.Name))


@cache
def _table() -> dict[str, Any]:
    with open(os.path.join(os.path.dirname(__file__), "table.json"), "rb") as file:
        table: dict[str, Any] = json.load(file)
    return table


@cache
def lifetimes(family: str) -> dict[str, Lifetime]:
    """Of all "layers", "losses", "units" or "activations" that there ever were."""
    if family in ("units", "activations"):
        return lifetimes_in(_table()[family])
    return {name: parse_lifetime(row["in"]) for name, row in _table()[family]["classes"].items()}


def history(family: str, name: Any, release: Release) -> str | None:
    """The note for an error about a name that other releases may have."""
    return history_of_error(lifetimes(family).get(name, ()), release)


def _has(family: str, name: str, release: Release, kind: str) -> bool:
    lifetime = lifetimes(family).get(name)
    return lifetime is not None and holds(lifetime, release, kind, name)


@cache
def _names(family: str, release: Release) -> tuple[str, ...]:
    return tuple(sorted(name for name, lifetime in lifetimes(family).items() if includes(lifetime, release)))


@cache
def _lifetimes_of_class(family: str, name: str) -> dict[str, dict[str, Lifetime]]:
    row, exists = _table()[family]["classes"][name], lifetimes(family)[name]
    parts = {part: lifetimes_in(row.get(part, {}), exists) for part in ("options", "required", "flags")}
    return parts | {"options": lifetimes_in(_table()[family]["common"]) | parts["options"]}


@cache
def _class(family: str, name: str, release: Release) -> LayerClass:
    row, parts = _table()[family]["classes"][name], _lifetimes_of_class(family, name)
    options, required = (
        frozenset(key for key, lifetime in parts[part].items() if includes(lifetime, release))
        for part in ("options", "required")
    )
    return LayerClass(row.get("name", name), release, options, required, tuple(row["bases"].split()), parts)
