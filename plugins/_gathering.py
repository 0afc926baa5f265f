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

    def place(own: int | None, other: int | None) -> int | None:
        """Where a mark goes: with its axis of `x` if that stays, or else with its axis of `position`."""
        if own is not None and own != axis:
            return [*shared, *rest].index(own) + len(new) * (own > axis and own not in shared)
        return None if other is None else [*shared.values(), *new].index(other) + before * (other in new)

    if not ctx.dialect.has("gather_forgets_time"):
        out = out.replace(time=place(x.time_axis, position.time_axis))
    own, other = (None if part.feature_mark == "default" else part.feature_axis for part in (x, position))
    if own is None and other is None and "default" in (x.feature_mark, position.feature_mark):
        return checked(out)
    return checked(out.replace(feature=place(own, other)))
