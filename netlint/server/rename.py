"""Renames a layer. Names may be computed, so the edit is offered only if linting it gives the same networks."""

from __future__ import annotations

import ast
import os
import re
import warnings
from collections.abc import Awaitable, Callable, Iterator
from typing import NamedTuple

from netlint.model.findings import InputError
from netlint.model.result import ConfigResult
from netlint.model.source_map import SourceMap
from netlint.server.linting import Answer
from netlint.server.text import Place, Text
from netlint.server.view import View, in_string

TryOut = Callable[[str, dict[str, str]], Awaitable[Answer | None]]
_ABOUT_CHECKPOINTS = "NL3"


class Renamed(NamedTuple):
    places: list[Place]
    warning: str


def name_at(view: View, cursor: Place) -> Place | None:
    """The layer's own name, without any "base:" or "prev:". A module's name is Python's to change."""
    for layer, place in view.layers_at(cursor).items() if view.result.backend == "tensorflow" else ():
        own = layer.rpartition("/")[2]
        if place.written.endswith(own):
            return Place(place.text, place.end - len(own), place.end)
    return None


async def rename(view: View, cursor: Place, new: str, try_out: TryOut) -> Renamed:
    """Raises `InputError` with the reason if it cannot be done."""
    name = name_at(view, cursor)
    if name is None:
        raise InputError("there is no layer's name here")
    old, layers = name.written, set(view.layers_at(cursor))
    _check_name(view, layers, old, new)
    known, looked_up, loose = _places(view, layers, old)
    tried = []
    for places in (known, known + looked_up, known + looked_up + loose):
        if places in tried:
            continue
        tried.append(places)
        answer = await try_out(view.config.path, _edited(places, new))
        if answer and answer.result and _is_same(view.result, answer.result, _renamer(layers, new)):
            left = [place for place in looked_up + loose if place not in places]
            return Renamed(places, _warning(view, answer.result, old, places, left))
    raise InputError(
        f"renaming {old!r} would change the network: its name is computed somewhere, or means something to RETURNN"
    )


def _check_name(view: View, layers: set[str], old: str, new: str) -> None:
    if not re.fullmatch(r"""[^#"'\\/:{}\s][^"'\\/:{}\s]*""", new) or new in ("data", "none"):
        raise InputError(f"{new!r} cannot be the name of a layer")
    taken = {wiring.layer for wiring in view.map.wiring}
    if new == old or any(layer.removesuffix(old) + new in taken for layer in layers):
        raise InputError(f"there is a layer {new!r} already")


def _places(view: View, layers: set[str], old: str) -> tuple[list[Place], list[Place], list[Place]]:
    """Where the name stands for these layers; where code looks it up; and where else a string spells it."""
    spelt = [(x.layer, x.name, x.layer.rpartition("/")[2], 0) for x in view.map.definitions]
    spelt += [(x.naming.layer, x.location, x.naming.written, x.naming.start) for x in view.map.mentions]
    names: dict[Place, set[str]] = {}
    for layer, location, written, start in spelt:
        if layer.rpartition("/")[2] == old and (place := view.place(location)):
            body = place if place.written == written else in_string(place, written)  # dict(name=...) has no quotes
            if body:
                names.setdefault(Place(body.text, body.start + start, body.start + start + len(old)), set()).add(layer)
    known = [place for place, meant in names.items() if meant & layers]
    layers.update(*(names[place] for place in known))  # a function that makes it may make namesakes in other units
    known = [place for place, meant in names.items() if meant & layers]
    texts = dict.fromkeys([view.config, *(place.text for place in known)])
    others = [found for text in texts for found in _strings(text, old) if found[0] not in names]
    return known, [place for place, is_key in others if is_key], [place for place, is_key in others if not is_key]


def _strings(text: Text, name: str) -> Iterator[tuple[Place, bool]]:
    """Those outside the keys and values of dicts, with whether they look something up, as in `net["name"]`."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(text.content)
    except (SyntaxError, ValueError, RecursionError):
        return
    for parent in ast.walk(tree):
        is_key = isinstance(parent, ast.Subscript) or (
            isinstance(parent, ast.Compare) and isinstance(parent.ops[0], (ast.In, ast.NotIn))
        )
        for node in () if isinstance(parent, ast.Dict) else ast.iter_child_nodes(parent):
            if isinstance(node, ast.Constant) and node.value == name:
                line = text.line(node.lineno - 1)
                start = line.start + len(line.written.encode()[: node.col_offset].decode())
                if body := in_string(Place(text, start, start + len(name) + 2), name):
                    yield body, is_key


def _edited(places: list[Place], new: str) -> dict[str, str]:
    texts = {place.text.path: place.text.content for place in places}
    for text, start, end in sorted(places, key=lambda place: -place.start):
        texts[text.path] = texts[text.path][:start] + new + texts[text.path][end:]
    return texts


def _renamer(layers: set[str], new: str) -> Callable[[str], str]:
    def renamed(name: str) -> str:
        parts = name.removeprefix("prev:").split("/")
        parts = [new if "/".join(parts[: index + 1]) in layers else part for index, part in enumerate(parts)]
        return "prev:" * name.startswith("prev:") + "/".join(parts)

    return renamed


def _is_same(before: ConfigResult, after: ConfigResult, renamed: Callable[[str], str]) -> bool:
    def networks(result: ConfigResult, name: Callable[[str], str]) -> object:
        wiring = (result.source_map or SourceMap()).wiring
        shapes = {name(layer.name): str(layer.output) for layer in result.layers.values()}
        return shapes, {(name(layer), state, frozenset(map(name, sources))) for layer, state, sources in wiring}

    def said(result: ConfigResult, name: Callable[[str], str]) -> set[tuple[str, str]]:
        loud = (x for x in result.findings if x.severity != "note" and not x.code.startswith(_ABOUT_CHECKPOINTS))
        return {(finding.code, name(finding.layer or "")) for finding in loud}

    return networks(before, renamed) == networks(after, str) and said(after, str) <= said(before, renamed)


def _warning(view: View, after: ConfigResult, old: str, places: list[Place], left: list[Place]) -> str:
    sentences = []
    if lost := [name for name in view.result.params if name not in after.params]:
        more = f" and {len(lost) - 1} more" * (len(lost) > 1)
        sentences.append(
            f"Checkpoints follow layer names: one that holds {lost[0]}{more} will not load into the renamed layer. "
            f'To keep it, give the layer "name_scope": "{old}".'
        )
    if modules := sorted({os.path.basename(x.text.path) for x in places if x.text is not view.config}):
        sentences.append(f"Other configs that use {', '.join(modules)} were not looked at.")
    if left:
        lines = dict.fromkeys(f"{os.path.basename(x.text.path)}:{x.range.start.line + 1}" for x in left)
        sentences.append(f"{old!r} was left as it is at {', '.join(lines)}.")
    return " ".join(sentences)
