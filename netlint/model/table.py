"""The names that RETURNN knows: layer classes and their options, losses, rec units and activations.

`table.json` is written by scripts/generate_table.py from a sample of releases. Each name stands under a mask whose
bit i says that sample i has it. A release between two samples accepts what either accepts, and requires only what both
require. A `release` of None means the newest.
"""

from __future__ import annotations

import ast
import builtins
import json
import os
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from netlint.model.release import Release


class LayerClass(NamedTuple):
    """What a layer dict of one class may and must hold."""

    name: str
    """RETURNN's `layer_class`: "linear" for the alias "forward"."""
    options: frozenset[str]
    required: frozenset[str]
    """Keys without which the layer cannot be built. One that is only templated may do without some of them."""
    open: bool
    """It takes any other key too."""
    bases: tuple[str, ...]
    """The Python class and its ancestors, nearest first."""
    recurrent: bool
    """The class attribute. Some layers change it on the instance."""


def covers(release: Release | None) -> bool:
    """Whether the release lies within the sampled ones. Outside them, a name that the table lacks may still exist."""
    return release is None or _samples()[0] <= release <= _samples()[-1]


@cache
def layer_class_names(release: Release | None = None) -> tuple[str, ...]:
    """Every value that "class" may have, aliases included."""
    return _class_names("layers", release)


@cache
def layer_class(name: str, release: Release | None = None) -> LayerClass | None:
    """Case matters, as it does to RETURNN."""
    return _look_up("layers", name, release)


@cache
def loss_names(release: Release | None = None) -> tuple[str, ...]:
    return _class_names("losses", release)


@cache
def loss_class(name: str, release: Release | None = None) -> LayerClass | None:
    """A loss, whose `options` are the keys of `loss_opts`."""
    return _look_up("losses", name, release)


@cache
def unit_names(release: Release | None = None) -> tuple[str, ...]:
    """Rec cells, with those that need TensorFlow 1 or a GPU. RETURNN puts a unit's name in lower case first."""
    return tuple(sorted(_present(_table()["units"], _nearest(release))))


@cache
def activation_names(release: Release | None = None) -> tuple[str, ...]:
    """The activations worth suggesting. `is_activation` accepts far more."""
    return tuple(name for name in _table()["ordinary_activations"].split() if is_activation(name, release))


def is_activation(text: str, release: Release | None = None) -> bool:
    """Whether RETURNN finds a function for the text: a name, arithmetic such as "2 * sigmoid", or code in `x`."""
    if "(" in text:
        return _is_activation_code(text)
    known = _activations(release)
    pending = [text]
    while pending:
        term = pending.pop()
        if operator := next((sign for sign in "+-*/" if sign in term), None):
            operands = [operand.strip() for operand in term.split(operator)]
            if len(operands) > 2:  # RETURNN unpacks the pieces into two names.
                return False
            pending += [operand for operand in operands if not _is_number(operand)]
        elif term and term not in known:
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
def _samples() -> list[Release]:
    return [Release(*map(int, version.split(".")[1:])) for version in _table()["releases"]]


def _nearest(release: Release | None) -> int:
    """The mask of the release's own sample, or of the samples on either side of it."""
    samples = _samples()
    if release is None or release >= samples[-1]:
        return 1 << len(samples) - 1
    index = bisect_left(samples, release)
    return 1 << index if index == 0 or samples[index] == release else 3 << index - 1


def _masks(groups: dict[str, str], usual: int = -1) -> Iterator[tuple[str, int]]:
    for key, names in groups.items():
        mask = usual if key == "*" else int(key, 16)
        for name in names.split():
            yield name, mask


def _present(groups: dict[str, str], samples: int) -> frozenset[str]:
    return frozenset(name for name, mask in _masks(groups) if mask & samples)


@cache
def _activations(release: Release | None) -> frozenset[str]:
    return _present(_table()["activations"], _nearest(release))


def _class_names(family: str, release: Release | None) -> tuple[str, ...]:
    samples = _nearest(release)
    return tuple(name for name, row in _table()[family]["classes"].items() if int(row["in"], 16) & samples)


def _look_up(family: str, name: str, release: Release | None) -> LayerClass | None:
    row = _table()[family]["classes"].get(name)
    if row is None or not (exists := int(row["in"], 16)) & _nearest(release):
        return None
    samples = _nearest(release) & exists
    options = dict(_masks(_table()[family]["common"])) | dict(_masks(row.get("options", {})))
    required = frozenset(key for key, mask in _masks(row.get("required", {})) if mask & samples == samples)
    flags = _present(row.get("flags", {}), samples)
    before_all_samples = release is not None and release < _samples()[0]
    return LayerClass(
        name=row.get("name", name),
        options=frozenset(key for key, mask in options.items() if mask & _nearest(release)),
        required=frozenset() if before_all_samples else required,
        open=before_all_samples or "open" in flags,
        bases=tuple(row["bases"].split()),
        recurrent="recurrent" in flags,
    )
