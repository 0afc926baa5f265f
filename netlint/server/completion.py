"""Names to offer at the cursor: layers, classes, options and settings, as the chosen release has them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from lsprotocol import types as lsp

from netlint.job.facts import Facts
from netlint.model import table
from netlint.model.shapes import LayerShape
from netlint.propagate.naming import NAMING_OPTIONS, NAMING_SETTINGS
from netlint.report.style import printable
from netlint.server.cursor import Braces, Cursor, Entry, cursor_at
from netlint.server.meanings import meaning_of
from netlint.server.text import Place
from netlint.server.view import View

Kind = lsp.CompletionItemKind
Items = Iterable[lsp.CompletionItem]
_DATASET_SETTINGS = ("train", "dev", "eval", "eval_datasets", "search_data", "forward_data")
_NOT_FOR_CONFIGS = ("sources", "output", "rec_previous_layer")
"""RETURNN passes these to a layer itself."""


def completions(view: View, at: Place) -> list[lsp.CompletionItem]:
    cursor = cursor_at(at)
    if cursor is None:
        return []
    needs_quotes = cursor.entry is not None and not cursor.in_string
    items = list(_offers(view, cursor))
    for item in items:
        item.text_edit = cursor.word.edit(f'"{item.label}"' if needs_quotes else item.label)
        item.filter_text = item.label
    return items


def _offers(view: View, cursor: Cursor) -> Items:
    release, entry, word = view.map.release, cursor.entry, cursor.word
    if entry is None:
        if cursor.in_string:
            return _layers(view, None, "") if cursor.statement in NAMING_SETTINGS else ()
        starts_line = word.range.start.character == 0 and not cursor.in_brackets and word.text is view.config
        return _named(Facts(release).settings(view.result.backend), Kind.Variable) if starts_line else ()
    if entry.key is None:
        return _options(view, entry.holder, word.written)
    if not cursor.in_string:
        return ()
    if entry.key == "class" and (cursor.statement in _DATASET_SETTINGS or cursor.typed[:1].isupper()):
        return _named(Facts(release).suggestions("dataset classes"), Kind.Class)
    if cursor.statement == "optimizer" or view.result.backend != "tensorflow":
        return ()
    if entry.key == "class":
        return _named(table.layer_class_names(release), Kind.Class)
    return _values(view, cursor, entry)


def _values(view: View, cursor: Cursor, entry: Entry) -> Items:
    release = view.map.release
    if entry.key in ("activation", "gate_activation"):
        return _named(table.activation_names(release), Kind.Function)
    if entry.key == "loss":
        return _named(table.loss_names(release), Kind.Class)
    if entry.key == "unit":
        return _named(table.unit_names(release), Kind.Class)
    if entry.key == "target":
        return _named((name.removeprefix("data:") for name in view.map.inputs), Kind.Variable)
    if entry.key not in NAMING_OPTIONS:
        return ()
    layer = entry.holder
    offered = {item.label: item for item in _layers(view, _holder_of(view, cursor.word, layer), cursor.typed)}
    if layer.outer:  # those written since the last result
        offered = {item.label: item for item in _named(layer.outer.holder.dicts, Kind.Variable)} | offered
        offered.pop(layer.outer.key or "", None)
    return offered.values()


def _named(names: Iterable[str], kind: Kind) -> Items:
    return [lsp.CompletionItem(name, kind=kind) for name in names]


def known_class(view: View, holder: Braces) -> table.LayerClass | None:
    """The layer class or the loss whose options this dict holds."""
    if holder.outer and holder.outer.key == "loss_opts":
        return table.loss_class(holder.outer.holder.strings.get("loss") or "", view.map.release)
    name = holder.strings.get("class") if view.result.backend == "tensorflow" else None
    return table.layer_class(name or "", view.map.release)


def _options(view: View, holder: Braces, own: str) -> Iterator[lsp.CompletionItem]:
    known = known_class(view, holder)
    if known is None:
        return
    for name in sorted(known.options.difference(_NOT_FOR_CONFIGS, holder.strings.keys() - {own})):
        is_required = name in known.required
        yield lsp.CompletionItem(
            name,
            kind=Kind.Property,
            detail="required" if is_required else None,
            documentation=meaning_of(name, known.name),
            sort_text=f"{int(not is_required)}{name.lower()}",
        )


def _holder_of(view: View, at: Place, layer: Braces) -> LayerShape | None:
    """The unit or subnetwork that the layer at the cursor is in, whether that layer is known yet or not."""
    layers, values = view.result.layers, view.values_in(at.text)
    for place in sorted(values, key=lambda place: -place.start):
        if place.start <= layer.start < place.end and (found := layers.get(values[place][0])):
            is_holder = place.start < layer.start and any(other.parent == found.name for other in layers.values())
            return found if is_holder else layers.get(found.parent or "")
    return None


def _layers(view: View, holder: LayerShape | None, typed: str) -> Iterator[lsp.CompletionItem]:
    """The layers inside another are offered once its name and a slash are typed."""
    layers, prefix, depth = view.result.layers, "", typed.count("/")
    while True:
        path = f"{holder.name}/" if holder else ""
        for layer in layers.values():
            name = layer.name.removeprefix(path)
            if layer.name.startswith(path) and name.count("/") == depth and not re.match("data:|:i", name):
                detail = printable(f"{layer.layer_class or '?'} {layer.output or '?'}")
                for label in [prefix + name, *[f"{prefix}prev:{name}"] * (layer.in_rec and holder is not None)]:
                    yield lsp.CompletionItem(label, kind=Kind.Variable, detail=detail)
        if holder is None:
            break
        if not prefix:
            yield lsp.CompletionItem("data:source" if holder.layer_class == "rec" else "data", kind=Kind.Constant)
        holder, prefix = layers.get(holder.parent or ""), f"{prefix}base:"
    for name, shape in view.map.inputs.items():
        yield lsp.CompletionItem(prefix + name, kind=Kind.Constant, detail=str(shape or "?"))
