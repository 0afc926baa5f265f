"""The type of a lookup along one axis."""

from __future__ import annotations

from netlint.plugin import Context, Dim, TensorType, map_axes
from netlint_plugins._axes import checked


def _paired(ctx: Context, x: TensorType, position: TensorType) -> dict[int, int]:
    """For each axis of `position` that `x` has too, that axis of `x`. Only spatial axes match by size."""
    leniency = ctx.leniency(by_size=True, broadcast=not ctx.dialect.has("size_one_axes_do_not_match"))
    pairs: dict[int, int] = {}
    for axis, dim in enumerate(position.dims):
        free = [
            index
            for index, other in enumerate(x.dims)
            if index not in pairs.values() and (other == dim or other.kind == dim.kind == "spatial")
        ]
        found = leniency.find(dim, [x.dims[index] for index in free])
        if found is not None:
            pairs[axis] = free[found]
    return pairs


def shared_axes(ctx: Context, x: TensorType, axis: int, position: TensorType) -> dict[int, int]:
    """For each axis of `x` along which the positions vary too, its axis in `position`."""
    shared = sorted(set(_paired(ctx, x, position).values()) - {axis})
    return map_axes(x, shared, position, ctx.leniency(by_size=True, any_kind=True))


def gathered(ctx: Context, x: TensorType, axis: int, position: TensorType) -> TensorType:
    """The shared axes come first; the other axes of `position` take the place of `axis`."""
    shared = shared_axes(ctx, x, axis, position)
    rest = [index for index in range(x.rank) if index != axis and index not in shared]
    new = [index for index in range(position.rank) if index not in shared.values()]
    before = max(axis - len(shared), 0)
    dims: list[Dim] = [x.dims[index] for index in (*shared, *rest[:before])]
    dims += [position.dims[index] for index in new] + [x.dims[index] for index in rest[before:]]
    out = x.with_dims(dims)
    own = None if x.feature_mark == "default" else x.feature_axis
    other = None if position.feature_mark == "default" else position.feature_axis
    if own is not None and own != axis:
        place = [*shared, *rest].index(own) + len(new) * (own > axis and own not in shared)
    elif other is not None:
        place = [*shared.values(), *new].index(other) + before * (other in new)
    elif own is not None or "default" not in (x.feature_mark, position.feature_mark):
        place = None
    else:
        return checked(out)
    return checked(out.replace(feature=place))
