"""Layers that read or write at given positions."""

from __future__ import annotations

from netlint.plugin import BATCH, Context, Dim, TensorType, distinct_dims, layer_rule, map_axes
from netlint_plugins._axes import checked, marked
from netlint_plugins._faults import invalid, mismatch, missing, unsuitable
from netlint_plugins._options import is_int, keeps_features, named_axis, optional_layer
from netlint_plugins._results import require_indices


@layer_rule("gather")
def gather(ctx: Context) -> TensorType:
    index = ctx.option("position")
    position = TensorType([], "int32") if is_int(index) else ctx.layer("position").output
    x = ctx.input()
    if is_int(index) and keeps_features(ctx, x):
        return x
    axis = named_axis(ctx, x)
    require_indices(position, "position")
    out = gathered(ctx, x, axis, position)
    ctx.building(out)
    for own, other in _shared_axes(ctx, x, axis, position).items():
        dims = [x.dims[own], position.dims[other]]
        if None not in (dims[0].size, dims[1].size) and dims[0].size != dims[1].size:
            message = f"pairs the axis {dims[0]} of its input with {dims[1]} of its positions"
            raise mismatch(message, at="position", dims=dims)
    return out


@layer_rule("gather_nd")
def gather_nd(ctx: Context) -> TensorType:
    position = ctx.layer("position").output
    x = ctx.input().batch_major()
    position = position.insert_dim(BATCH, 0) if position.batch_axis is None else position.batch_major()
    out = TensorType([*position.dims, *x.dims[2:]], x.dtype, sparse_dim=x.sparse_dim, bare=position.bare)
    if position.time_axis is None and x.time_axis is not None and x.time_axis > 1:
        out = checked(out.replace(time=out.rank + x.time_axis - 3))
    ctx.building(out)
    require_indices(position, "position")
    if x.rank < 2:
        raise unsuitable(f"needs an axis to gather from, but its input is {x}", at="from")
    return out


@layer_rule("scatter_nd")
def scatter_nd(ctx: Context) -> TensorType:
    position = ctx.layer("position").output
    like = optional_layer(ctx, "output_dim_via_time_from")
    x, dim = ctx.input(), ctx.dim("out_spatial_dim")
    if dim is None:
        if like is None:
            raise missing('needs "out_spatial_dim" or "output_dim_via_time_from"')
        dim = marked(like.output, "time")
    common = checked(position.replace(dtype=x.dtype, sparse_dim=x.sparse_dim))
    distinct, _ = distinct_dims([position, x], ctx.leniency(by_size=True, any_kind=True))
    for extra in distinct:
        common = common if extra in common.dims else common.insert_dim(extra, -1)
    axis = ctx.axis(position, "position_axis")
    if axis == position.batch_axis:
        raise invalid("cannot scatter along the batch axis", at="position_axis")
    if common.time_axis is None and common.bare:
        raise unsuitable(f'needs a time mark, which {position}, declared by "dims", cannot have', at="position")
    out = (common.replace(time=axis) if common.time_axis is None else common).replace_dim(axis, dim)
    ctx.building(out)
    if like and ctx.dim("out_spatial_dim"):
        raise invalid('has both "out_spatial_dim" and "output_dim_via_time_from"', at="out_spatial_dim")
    require_indices(position, "position")
    return out


def gathered(ctx: Context, x: TensorType, axis: int, position: TensorType) -> TensorType:
    """The shared axes come first; the other axes of `position` take the place of `axis`."""
    shared = _shared_axes(ctx, x, axis, position)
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


def _shared_axes(ctx: Context, x: TensorType, axis: int, position: TensorType) -> dict[int, int]:
    """For each axis of `x` along which the positions vary too, its axis in `position`."""
    shared = sorted(set(_paired(ctx, x, position).values()) - {axis})
    return map_axes(x, shared, position, ctx.leniency(by_size=True, any_kind=True))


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
