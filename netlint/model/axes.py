"""RETURNN's ways of naming axes: "T", "spatial:1", "dim:40", "stag:time", a dim tag, an integer, or a list of these."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, Literal

from netlint.model import codes
from netlint.model.dims import Dim
from netlint.model.faults import Fault
from netlint.model.findings import did_you_mean
from netlint.model.tensor import TensorType

Positional = Callable[[Literal["integer", "order"], Any], None]
"""Told of each description that depends on the order of the axes, which newer behavior versions refuse."""


def _except(tensor: TensorType, *axes: int | None) -> list[int]:
    return [axis for axis in range(tensor.rank) if axis not in axes]


def _optional(axis: int | None) -> list[int]:
    return [] if axis is None else [axis]


def _marked(tensor: TensorType, mark: Literal["batch", "time"]) -> int:
    axis = tensor.batch_axis if mark == "batch" else tensor.time_axis
    if axis is None:
        raise Fault(codes.UNKNOWN_AXIS, f"asks for the {mark} axis, but {tensor} has none")
    return axis


_GROUPS: dict[str, Callable[[TensorType], list[int]]] = {
    **dict.fromkeys(("b", "batch"), lambda x: [_marked(x, "batch")]),
    **dict.fromkeys(("t", "time"), lambda x: [_marked(x, "time")]),
    **dict.fromkeys(("f", "feature", "non_spatial"), lambda x: _optional(x.feature_axis)),
    **dict.fromkeys(("dyn", "dynamic"), lambda x: x.dynamic_axes),
    "t?": lambda x: _optional(x.time_axis),
    "spatial": lambda x: x.spatial_axes,
    "static": lambda x: x.static_axes,
    "spatial_except_time": lambda x: [axis for axis in x.spatial_axes if axis != _marked(x, "time")],
    "except_time": lambda x: _except(x, _marked(x, "batch"), x.time_axis),
    "except_batch": lambda x: _except(x, _marked(x, "batch")),
    "*": _except,
}
_INDEXED: dict[str, Callable[[TensorType], list[int]]] = {
    **dict.fromkeys(("s", "spatial"), _GROUPS["spatial"]),
    **dict.fromkeys(("d", "dyn", "dynamic"), _GROUPS["dyn"]),
    "static": _GROUPS["static"],
    "except_batch": lambda x: _except(x, x.batch_axis),
}


def find_axes(tensor: TensorType, description: Any, positional: Positional) -> list[int]:
    """The axes that a description names, in its order. A tag that the tensor lacks names none."""
    if description is None or description == "":
        return []
    if isinstance(description, Dim):
        return _by_tag(tensor, description)
    if isinstance(description, int):
        if not -tensor.rank <= description < tensor.rank:
            raise Fault(codes.UNKNOWN_AXIS, f"asks for axis {description}, but {tensor} has only {tensor.rank}")
        positional("integer", description)
        return [description % tensor.rank]
    if isinstance(description, str):
        return _by_name(tensor, description, positional)
    if isinstance(description, (list, tuple, range)):
        return list(dict.fromkeys(axis for part in description for axis in find_axes(tensor, part, positional)))
    raise Fault(codes.UNKNOWN_AXIS, f"has {description!r} where an axis belongs")


def find_axis(tensor: TensorType, description: Any, positional: Positional) -> int:
    """The one axis that a description names."""
    axes = find_axes(tensor, description, positional)
    if len(axes) == 1:
        return axes[0]
    if isinstance(description, Dim):
        rivals = [dim for dim in tensor.dims if not dim.is_batch and dim.is_dynamic == description.is_dynamic]
        message = f"asks for the axis {description}, but its input {tensor} has {list(tensor.dims)}"
        raise Fault(codes.UNKNOWN_AXIS, message, dims=[*rivals, description])
    message = f"needs one axis, but {description!r} names {len(axes) or 'none'} in {tensor}"
    raise Fault(codes.UNKNOWN_AXIS, message, dims=[tensor.dims[axis] for axis in axes])


def describe_axis(tensor: TensorType, axis: int) -> str | None:
    """A name for the axis that does not depend on the order of the axes, if there is one."""
    dim = tensor.dims[axis]
    names = ["B", "T", "F", f"dim:{dim.size_or_unknown}"]
    # A generated tag's name holds those it derives from, so it is tried only where it is plain.
    names += [f"stag:{dim.name}"] if dim.operator is None else []
    for name in names:
        try:
            if find_axes(tensor, name, lambda *_: None) == [axis]:
                return name
        except Fault:
            continue
    return None


def _by_tag(tensor: TensorType, dim: Dim) -> list[int]:
    axes = [axis for axis, own in enumerate(tensor.dims) if own == dim]
    if len(axes) > 1:
        top = max(tensor.dims[axis].match_priority for axis in axes)
        axes = [axis for axis in axes if tensor.dims[axis].match_priority == top]
    if len(axes) > 1:
        advice = "give one of them a higher priority with .copy(match_priority=1)"
        raise Fault(codes.UNKNOWN_AXIS, f"asks for the axis {dim}, which {tensor} has twice", dims=[dim], help=advice)
    return axes


def _by_name(tensor: TensorType, written: str, positional: Positional) -> list[int]:
    name = written.lower()
    if name in _GROUPS:
        return _GROUPS[name](tensor)
    group, _, rest = name.partition(":")
    if group in _INDEXED and re.fullmatch(r"-?\d{1,9}", rest):
        axes = _INDEXED[group](tensor)
        # RETURNN wraps a negative spatial index twice.
        index = int(rest) + len(axes) if int(rest) < 0 and group in ("s", "spatial") else int(rest)
        if not -len(axes) <= index < len(axes):
            raise Fault(codes.UNKNOWN_AXIS, f"asks for axis {written!r}, but {tensor} has {len(axes)} of that kind")
        positional("order", written)
        return [axes[index]]
    if group == "dim" and re.fullmatch(r"\d{1,18}", rest):
        return _only([axis for axis, size in enumerate(tensor.sizes) if size == int(rest)], tensor, written)
    if not name.strip("btf"):
        return find_axes(tensor, list(name), positional)
    if group in ("tag", "stag") and ":" in name:
        return _only(_named(tensor, rest, spatial=group == "stag"), tensor, written)
    if group == "stag-single" and (parts := re.fullmatch(r"(-?\d{1,9}):(.*)", rest)):
        axes, index = _named(tensor, parts[2], spatial=True), int(parts[1])
        return _only([axes[index]] if -len(axes) <= index < len(axes) else [], tensor, written)
    guess = did_you_mean(group, [*_GROUPS, "dim", "stag", "tag"])
    advice = f"did you mean {guess + name[len(group) :]!r}?" if guess else None
    raise Fault(codes.UNKNOWN_AXIS, f"has {written!r}, which is no way to name an axis", help=advice)


def _named(tensor: TensorType, part: str, *, spatial: bool) -> list[int]:
    allowed = tensor.spatial_axes if spatial else range(tensor.rank)
    return [
        axis
        for axis, dim in enumerate(tensor.dims)
        if (axis in allowed or dim.kind == "spatial") and any(part in name.lower() for name in dim.names)
    ]


def _only(axes: list[int], tensor: TensorType, written: str) -> list[int]:
    if len(axes) != 1:
        message = f"asks for axis {written!r}, which names {len(axes) or 'none'} of {list(tensor.dims)}"
        raise Fault(codes.UNKNOWN_AXIS, message, dims=[tensor.dims[axis] for axis in axes or tensor.static_axes])
    return axes
