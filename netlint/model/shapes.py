"""What propagation found, as plain data: layers, their axes, and parameters."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple

from netlint.model.spans import Location, Span

Size = int | Literal["?"] | None
"""A static size, None for a dynamic axis, or "?" where netlint does not know."""


class Origin(NamedTuple):
    """The option or input entry that decided a size."""

    layer: str | None
    """The layer's path; None for `extern_data` and dim tags declared outside the network."""
    what: str
    """For example "n_out", "dims" or 'extern_data["data"]'."""
    span: Span | None = None


@dataclass(frozen=True)
class Shape:
    """A layer's output."""

    sizes: tuple[Size, ...]
    names: tuple[str, ...]
    """The dim tag of each axis."""
    batch_axis: int | None
    time_axis: int | None
    feature_axis: int | None
    sparse: bool
    sparse_dim: Size
    dtype: str | None

    def __str__(self) -> str:
        axes = ",".join(self._axis(axis) for axis in range(len(self.sizes)))
        return f"[{axes}]" + (f" sparse({self.sparse_dim or '?'})" if self.sparse else "")

    def _axis(self, axis: int) -> str:
        size = self.sizes[axis]
        if axis == self.batch_axis:
            return "B"
        mark = "F" if axis == self.feature_axis else "T" if axis == self.time_axis else None
        if mark:
            return mark if size is None else f"{mark}({size})"
        return "dyn" if size is None else str(size)


@dataclass(frozen=True)
class ParameterAxis:
    """One axis of a parameter, and why it has its size."""

    size: int | None
    """None if unknown."""
    role: str
    """For example "input channels" or "filter size"."""
    origins: tuple[Origin, ...] = ()
    from_input: bool = False
    """The size is that of an axis of the layer's input."""
    order: tuple[str, ...] = ()
    """If merging or concatenating made it, its parts from first to last."""


@dataclass(frozen=True)
class Parameter:
    """A variable that RETURNN saves."""

    name: str
    """Its name in a checkpoint."""
    axes: tuple[ParameterAxis, ...] | None
    """None if even the rank is unknown."""
    dtype: str | None
    layer: str
    optional: bool = False
    """A checkpoint may lack it (`non_critical_for_restore`)."""
    auxiliary: bool = False
    """Saved, but not a parameter of the model: random-generator state."""

    @property
    def shape(self) -> tuple[int | None, ...] | None:
        return None if self.axes is None else tuple([axis.size for axis in self.axes])


LayerState = Literal["built", "templated", "unreached"]


@dataclass(frozen=True)
class LayerShape:
    """One row of `netlint shapes`."""

    name: str
    """The path: "output/att" for a layer in the unit of "output"."""
    layer_class: str | None
    state: LayerState
    output: Shape | None
    unchecked: str | None = None
    """Why the output or parameters are unknown, if they are."""
    parent: str | None = None
    """The path of the layer whose unit or subnetwork holds this one."""
    in_rec: bool = False
    sources: tuple[str, ...] = ()
    """Every layer that it reads, by path. Inputs are "data:KEY"; a read of the last step starts with "prev:"."""
    location: Location | None = None
    """From its name to the end of its dict. Filled only where positions are asked for."""
