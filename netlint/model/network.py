"""What propagating one scenario gives."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from netlint.model.findings import Finding
from netlint.model.lengths import Length
from netlint.model.shapes import LayerShape, Origin, Parameter, Shape
from netlint.model.spans import Span


class LayerResult(NamedTuple):
    """One layer: its plain row, and the ties to the source that checks need."""

    shape: LayerShape
    options: Any
    """The layer's dict, as the config wrote it."""
    name_span: Span | None
    input: Shape | None
    """Its sources, concatenated; None if its rule never asked for that."""
    feature_origin: Origin | None
    """What decided which axis of `input` is the feature axis."""
    parameters_known: bool
    """False if it may own variables that `Network.parameters` lacks."""
    scope: str
    """The prefix of its variables' names, ending in "/" unless empty."""
    value_span: Span | None = None
    """Its dict, or the call that makes it."""


class Loss(NamedTuple):
    """A loss that RETURNN computes."""

    layer: str
    name: str
    frames: tuple[Length, Length] | None = None
    """The lengths of the output and of the target, if they are known and the loss pairs them frame by frame."""
    resized_by: Origin | None = None
    """What last changed the output's length."""


@dataclass
class Network:
    """The layers and parameters of one scenario."""

    layers: dict[str, LayerResult] = field(default_factory=dict)
    """By path, in the order of the net dict, with nested layers after their parent."""
    parameters: dict[str, Parameter] = field(default_factory=dict)
    """By checkpoint name. Only those that RETURNN certainly creates and saves."""
    inputs: dict[str, Shape | None] = field(default_factory=dict)
    """By "data:KEY"."""
    findings: list[Finding] = field(default_factory=list)
    unchecked: str | None = None
    """Why the network as a whole could not be looked at, or may have more layers."""
    crashes: list[str] = field(default_factory=list)
    """Layer rules that failed. These are netlint's or a plugin's fault, not the config's."""
    losses: list[Loss] = field(default_factory=list)
    is_complete: bool = False
    """Every layer that RETURNN builds is known to be built, so none is missing from `losses` or `used_data`."""

    separator: str = "/"
    """Between the parts of a path: "." for modules."""
    open_scopes: list[str] = field(default_factory=list)
    """It may have more parameters whose names start with one of these, besides those of its layers."""

    @property
    def used_data(self) -> set[str]:
        """The keys of the inputs that built layers read."""
        read = {name for layer in self.layers.values() if layer.shape.state == "built" for name in layer.shape.sources}
        return {name.removeprefix("data:") for name in read & self.inputs.keys()}
