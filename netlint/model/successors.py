"""What replaces the options that RETURNN has dropped."""

from __future__ import annotations

from typing import Any, NamedTuple

from netlint.model.edits import remove_option, rename_option
from netlint.model.findings import Edit

_RENAMED_OPTIONS = {
    ("cum_concat", "new_dim"): "out_spatial_dim",
    **{
        (name, "extra_deps"): "control_dependencies_on_output"
        for name in ("activation", "prefix_in_time", "postfix_in_time")
    },
}
_DROPPED_OPTIONS = {("softmax", "activation"): "softmax", ("ctc", "focal_loss_factor"): 0}
"""With the value that does what the class now always does."""


class Successor(NamedTuple):
    help: str | None = None
    edits: tuple[Edit, ...] = ()
    """They keep the network as the last release with the old form built it."""


def successor_of_option(owner: str, options: dict[Any, Any], key: Any) -> Successor:
    """`owner` is a layer class or a loss."""
    if (new := _RENAMED_OPTIONS.get((owner, key))) and new not in options:
        return Successor(f"it is now called {new!r}", rename_option(options, key, new))
    if (owner, key) not in _DROPPED_OPTIONS:
        return Successor()
    idle = _DROPPED_OPTIONS[owner, key]
    if isinstance(options[key], (str, int, float)) and options[key] == idle:
        return Successor("remove it, which changes nothing", remove_option(options, key))
    return Successor('use a linear layer with that "activation"' if owner == "softmax" else "nothing replaces it")
