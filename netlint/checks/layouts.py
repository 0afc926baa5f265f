"""Axes that a newer `behavior_version` puts in another order, where a layer minds that."""

from __future__ import annotations

from collections.abc import Iterator

from netlint.model import codes
from netlint.model.edits import set_option
from netlint.model.findings import Finding, Label
from netlint.model.network import LayerResult, Network
from netlint.model.shapes import Shape
from netlint.model.spans import locate

_KEEPS_OLD_ORDER = {"conv": "auto_use_channel_first", "pool": "use_channel_first", "window": "_use_opt_dim_order"}
_FIND_AXES_BY_NAME = (
    *("activation", "batch_norm", "combine", "conv", "copy", "dropout", "layer_norm", "linear", "merge_dims"),
    *("pool", "reduce", "softmax", "split_dims"),
)


def check_layouts(before: Network, after: Network, device: str) -> Iterator[Finding]:
    """Each layer that has to keep its old order, for the sake of itself or of one that comes after it."""
    old = {name: layer.shape.output for name, layer in before.layers.items() if layer.shape.state == "built"}
    moved = {name for name, layer in after.layers.items() if old.get(name) not in (None, layer.shape.output)}
    reshaped = {x.layer for name, x in after.parameters.items() if x.shape != before.parameters.get(name, x).shape}
    todo = [(name, name) for name, x in after.layers.items() if name in reshaped or _minds_the_order(x, old.get(name))]
    for name, reader in todo:
        layer = after.layers[name]
        option = _KEEPS_OLD_ORDER.get(layer.shape.layer_class or "")
        if option and option not in layer.options and old.get(name) not in (None, layer.shape.output):
            yield Finding(
                codes.UPGRADE_CHANGES_PARAMETERS,
                "warning",
                f"{name!r} would give {layer.shape.output or 'another shape'} on a {device.upper()}, not {old[name]}",
                locate(layer.name_span),
                name,
                (Label(locate(after.layers[reader].name_span), "may depend on the order of the axes", reader),),
                help=f'to keep the order, add "{option}": False',
                edits=set_option(layer.options, option, False, safe=True),
            )
        sources = [source for source in layer.shape.sources if source in moved]
        moved.difference_update(sources)
        todo += [(source, reader) for source in sources]


def _minds_the_order(layer: LayerResult, old: Shape | None) -> bool:
    """So does every layer that is not known to find its axes by their names."""
    if layer.shape.state != "built" or not isinstance(layer.options, dict):
        return False
    by_name = layer.shape.layer_class in _FIND_AXES_BY_NAME or isinstance(layer.options.get("unit"), str)
    return not by_name or "softmax" in str(layer.options.get("activation")) or _axes(layer.shape.output) != _axes(old)


def _axes(shape: Shape | None) -> object:
    """Which axes it has, and which of them are marked, in no order."""
    marks = {shape.feature_axis: "F", shape.time_axis: "T"} if shape else {}
    return shape and sorted((str(size), marks.get(axis, "")) for axis, size in enumerate(shape.sizes))
