"""Options whose default has changed, so that a layer which leaves them out would compute something else."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from netlint.model import codes
from netlint.model.dialect import CHANGES, Dialect
from netlint.model.edits import as_source, set_option
from netlint.model.findings import Finding
from netlint.model.network import LayerResult, Network
from netlint.model.spans import locate


class _Default(NamedTuple):
    change: str
    classes: tuple[str, ...]
    option: str
    old: Any
    matters: Callable[[LayerResult], bool] = lambda layer: True
    inside: str | None = None
    """The option whose dict holds it."""


def _is_zoneout(layer: LayerResult) -> bool:
    unit = layer.options.get("unit")
    return isinstance(unit, str) and unit.lower() == "zoneoutlstm"


def _pads_after_a_sequence(layer: LayerResult) -> bool:
    """The lengths matter only where something is put after the end. If netlint cannot tell, they may."""
    before, after, padding = layer.input, layer.shape.output, layer.options.get("padding")
    if isinstance(padding, (list, tuple)) and padding:
        pairs = padding if isinstance(padding[0], (list, tuple)) else [padding]
        if all(isinstance(pair, (list, tuple)) and len(pair) == 2 and pair[1] == 0 for pair in pairs):
            return False
    if before is None or after is None or len(before.sizes) != len(after.sizes):
        return True
    return any(
        size is None and old != new for size, old, new in zip(after.sizes, before.names, after.names, strict=True)
    )


_DEFAULTS = (
    _Default("variable_has_no_batch_axis", ("variable",), "add_batch_axis", True),
    _Default("range_in_axis_drops_axes", ("range_in_axis",), "keepdims", True),
    _Default("zoneout_gives_its_output", ("rec", "rnn_cell"), "use_zoneout_output", False, _is_zoneout, "unit_opts"),
    _Default("pad_masks_sequences", ("pad",), "handle_dynamic_dims", False, _pads_after_a_sequence),
)


def check_defaults(network: Network, old: Dialect, new: Dialect) -> Iterator[Finding]:
    """Each with the edit that writes out the old default."""
    changed = [default for default in _DEFAULTS if new.has(default.change) and not old.has(default.change)]
    for name, layer in network.layers.items():
        for change, classes, option, value, matters, inside in changed if isinstance(layer.options, dict) else ():
            if layer.shape.layer_class not in classes or layer.shape.state == "unreached" or not matters(layer):
                continue
            holder = layer.options.get(inside) if inside else layer.options
            if holder is None:
                edits = set_option(layer.options, inside, {option: value}, safe=True)
            elif not isinstance(holder, dict):
                edits = ()
            elif option in holder:
                continue
            else:
                edits = set_option(holder, option, value, safe=True)
            yield Finding(
                codes.UPGRADE_CHANGES_PARAMETERS,
                "warning",
                f"{name!r} would compute something else, because {CHANGES[change].what}",
                locate(layer.name_span),
                name,
                help=f"to keep what it does, add {as_source(option)}: {value}"
                + (f' to its "{inside}"' if inside else ""),
                edits=edits,
            )
