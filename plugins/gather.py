"""Layers that read or write at given positions."""

from __future__ import annotations

from netlint.plugin import BATCH, Context, Fault, TensorType, codes, distinct_dims, layer_rule
from netlint_plugins._axes import checked, is_int, keeps_features, named_axis, optional_layer, require_indices
from netlint_plugins._gathering import gathered, shared_axes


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
    for own, other in shared_axes(ctx, x, axis, position).items():
        dims = [x.dims[own], position.dims[other]]
        if None not in (dims[0].size, dims[1].size) and dims[0].size != dims[1].size:
            message = f"pairs the axis {dims[0]} of its input with {dims[1]} of its positions"
            raise Fault(codes.AXES_MISMATCH, message, at="position", dims=dims)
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
        raise Fault(codes.UNSUITABLE_INPUT, f"needs an axis to gather from, but its input is {x}", at="from")
    return out


@layer_rule("scatter_nd")
def scatter_nd(ctx: Context) -> TensorType:
    position = ctx.layer("position").output
    like = optional_layer(ctx, "output_dim_via_time_from")
    x, dim = ctx.input(), ctx.dim("out_spatial_dim")
    if dim is None:
        if like is None:
            raise Fault(codes.MISSING_OPTION, 'needs "out_spatial_dim" or "output_dim_via_time_from"')
        dim = like.output.dims[like.output.require_axis("time")]
    common = checked(position.replace(dtype=x.dtype, sparse_dim=x.sparse_dim))
    distinct, _ = distinct_dims([position, x], ctx.leniency(by_size=True, any_kind=True))
    for extra in distinct:
        common = common if extra in common.dims else common.insert_dim(extra, -1)
    axis = ctx.axis(position, "position_axis")
    if axis == position.batch_axis:
        raise Fault(codes.BAD_VALUE, "cannot scatter along the batch axis", at="position_axis")
    if common.time_axis is None and common.bare:
        raise Fault(
            codes.UNSUITABLE_INPUT,
            f'needs a time mark, which {position}, declared by "dims", cannot have',
            at="position",
        )
    out = (common.replace(time=axis) if common.time_axis is None else common).replace_dim(axis, dim)
    ctx.building(out)
    if like and ctx.dim("out_spatial_dim"):
        raise Fault(codes.BAD_VALUE, 'has both "out_spatial_dim" and "output_dim_via_time_from"', at="out_spatial_dim")
    require_indices(position, "position")
    return out
