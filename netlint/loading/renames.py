"""Guesses which unused saved variables are the missing ones under another layer name."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from netlint.checkpoint.saved import SavedVariable, shapes_differ
from netlint.loading.matching import Wanted
from netlint.model.network import Network

_MAX_COMPARISONS = 30_000


@dataclass(frozen=True)
class Rename:
    """One layer whose variables all have a twin of the same shape under another scope."""

    layer: str
    old_scope: str
    new_scope: str
    """Both scopes are as in the checkpoint, without the last slash."""
    old_names: Mapping[str, str]
    """For each key that is looked for."""


def guess_renames(missing: Sequence[Wanted], spare: Mapping[str, SavedVariable], network: Network) -> list[Rename]:
    """The likely renames, in the order of `missing`. Where two are equally likely, neither is given."""
    by_layer: dict[str, list[Wanted]] = {}
    for item in missing:
        by_layer.setdefault(item.parameter.layer, []).append(item)
    by_shape: dict[object, list[str]] = {}
    for name, variable in spare.items():
        by_shape.setdefault(variable.shape, []).append(name)
        by_shape.setdefault((variable.shape, _numbers(name)), []).append(name)
    candidates, budget = [], _MAX_COMPARISONS
    for layer, items in by_layer.items():
        shape = items[0].parameter.shape
        twins = by_shape.get((shape, _numbers(items[0].key))) or by_shape.get(shape, [])
        budget -= len(twins)
        if budget < 0:
            return []  # a guess from a part of the candidates could be a poor one
        if layer in network.layers:
            depth = items[0].parameter.name.removeprefix(network.layers[layer].scope).count(network.separator) + 1
            candidates += [
                x for twin in twins if (x := _as_rename(layer, items, twin, depth, spare, network.separator))
            ]
    chosen = _best_pairs(candidates)
    return [chosen[layer] for layer in by_layer if layer in chosen]


def _as_rename(
    layer: str, items: list[Wanted], twin: str, depth: int, spare: Mapping[str, SavedVariable], separator: str
) -> Rename | None:
    new_scope, old_scope = (separator.join(name.split(separator)[:-depth]) for name in (items[0].key, twin))
    if not old_scope or not new_scope or old_scope == new_scope:
        return None
    new_base, old_base = new_scope.rpartition(separator)[2], old_scope.rpartition(separator)[2]
    old_names = {}
    for item in items:
        rest = item.key.removeprefix(new_scope)
        # Some variables repeat their layer's name.
        options = (
            old_scope + rest,
            old_scope + re.sub(rf"(?<=[/_]){re.escape(new_base)}(?=_|\Z)", lambda _: old_base, rest),
        )
        name = next((x for x in options if x in spare), None)
        if name is None or shapes_differ(spare[name].shape, item.parameter.shape):
            return None
        old_names[item.key] = name
    return Rename(layer, old_scope, new_scope, old_names) if old_names[items[0].key] == twin else None


def _best_pairs(candidates: list[Rename]) -> dict[str, Rename]:
    by_likeness: dict[tuple[bool, float], list[Rename]] = {}
    for rename in candidates:
        by_likeness.setdefault(_likeness(rename.old_scope, rename.new_scope), []).append(rename)
    chosen: dict[str, Rename] = {}
    settled_layers: set[str] = set()
    settled_scopes: set[str] = set()
    for likeness in sorted(by_likeness, reverse=True):
        rivals = [
            x for x in by_likeness[likeness] if x.layer not in settled_layers and x.old_scope not in settled_scopes
        ]
        layers, scopes = Counter(x.layer for x in rivals), Counter(x.old_scope for x in rivals)
        chosen.update((x.layer, x) for x in rivals if layers[x.layer] == scopes[x.old_scope] == 1)
        settled_layers.update(layers)
        settled_scopes.update(scopes)
    return chosen


def _likeness(old: str, new: str) -> tuple[bool, float]:
    """Layers keep their numbers when renamed; after that, what counts is how much of the name stays."""
    kept = _common_start(old, new) + _common_start(old[::-1], new[::-1])
    return _numbers(old) == _numbers(new), kept / max(len(old), len(new))


def _numbers(name: str) -> tuple[str, ...]:
    return tuple(re.findall(r"0*(\d+)", name))


def _common_start(one: str, other: str) -> int:
    return next((i for i, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))
