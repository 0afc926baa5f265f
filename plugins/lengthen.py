"""Layers that make an axis longer."""

from __future__ import annotations

from netlint.plugin import BATCH, Context, Dim, Layer, TensorType, layer_rule
from netlint_plugins._axes import declared, fit, marked, measured_axes, renamed, same_as, sequences_first
from netlint_plugins._faults import invalid, mismatch, unsuitable
from netlint_plugins._options import (
    described_axis,
    keeps_features,
    layer_if_named,
    layer_or_value,
    named_axis,
    optional_layer,
)
from netlint_plugins._results import require_fill_value, require_indices, require_lengths, require_maskable


def _lengthened(ctx: Context, dim: Dim, side: str) -> Dim:
    dim = declared(ctx, dim)
    if dim.operator is None or ctx.dialect.has("lengthened_axes_are_terms"):
        return dim
    return renamed(ctx, dim, f"time-with-{side}:{ctx.path}")


@layer_rule("postfix_in_time")
def postfix_in_time(ctx: Context) -> TensorType:
    postfix = layer_if_named(ctx, "postfix")
    x = ctx.input()
    if keeps_features(ctx, x, "T"):
        return x
    axis = named_axis(ctx, x, "axis", "T")
    out = x.replace_dim(axis, _lengthened(ctx, x.dims[axis] + ctx.integer("repeat", 1), "postfix"))
    ctx.building(out)
    if postfix:
        if x.dims[axis] in postfix.output.dims:
            raise unsuitable(f"needs one frame as its postfix, but gets {postfix.output}", at="postfix")
        fit(ctx, postfix.output, out, "postfix")
    else:
        require_fill_value(ctx, "postfix", x.dtype, 0.0)
    require_maskable(x, [axis], "axis")
    return out


@layer_rule("prefix_in_time")
def prefix_in_time(ctx: Context) -> TensorType:
    count, base = layer_or_value(ctx, "repeat", 1), optional_layer(ctx, "size_base")
    x = ctx.input()
    if keeps_features(ctx, x, "T"):
        return x
    axis = named_axis(ctx, x, "axis", "T")
    old = x.dims[axis]
    if base and ctx.dim("out_dim"):
        raise invalid('has both "size_base" and "out_dim"', at="out_dim")
    if base:
        new = marked(base.output, "time")
    elif isinstance(count, Layer):
        new = ctx.new_dim(f"{count.name.rpartition('/')[2]}:repeat", None, at="repeat") + old
    else:
        new = ctx.integer("repeat", 1) + old
    out = x.replace_dim(axis, _lengthened(ctx, new, "prefix"))
    if isinstance(count, Layer):
        out = sequences_first(out, measured_axes)
    ctx.building(out)
    require_fill_value(ctx, "prefix", x.dtype, 0.0)
    if isinstance(count, Layer):
        fit(ctx, count.output, TensorType(old.varies_over or [BATCH], "int32"), "repeat")
        if not base and not ctx.dim("out_dim"):
            require_lengths(ctx, new, 'name a layer with the new lengths in "size_base"')
    else:
        ctx.integer("repeat", 1, least=0)
    return out


@layer_rule("repeat")
def repeat(ctx: Context) -> TensorType:
    counts = ctx.layer("repetitions").output if isinstance(ctx.option("repetitions"), str) else None
    x = ctx.input()
    if keeps_features(ctx, x):
        return x
    if x.batch_axis is not None:
        x = x.batch_major()
    elif counts and counts.batch_axis is not None:
        x = x.insert_dim(BATCH, 0)
    axis, place = named_axis(ctx, x), int(x.batch_axis is not None)
    old = x.dims[axis]
    if old.is_batch:
        raise invalid("cannot repeat along the batch axis", at="axis")
    if counts is None:
        new = old * ctx.integer("repetitions")
    else:
        new = ctx.new_dim(f"repeated:{ctx.name}", None, old.kind, at="repetitions", base=old, varies_over=None)
    declared(ctx, new)
    if counts and new.varies_over is None:
        new.define_lengths(old.varies_over or x.dims[:place])
    out = x.move_axis(axis, place).replace_dim(place, new)
    ctx.building(out)
    if counts:
        _check_counts(ctx, counts, old)
        if not old.is_dynamic and not ctx.dim("out_dim"):
            require_lengths(ctx, new, "repeat a static axis a fixed number of times")
    return out


def _check_counts(ctx: Context, counts: TensorType, repeated: Dim) -> None:
    require_indices(counts, "repetitions")
    dims = [dim for dim in counts.dims if not dim.is_batch]
    if len(dims) > 1 or (dims and counts.dims[ctx.axis(counts)].size != repeated.size):
        message = f"needs one count for each entry of the axis {repeated}, but gets {counts}"
        raise mismatch(message, at="repetitions", dims=[repeated, *dims])


@layer_rule("tile")
def tile(ctx: Context) -> TensorType:
    x, multiples, tags = ctx.input(), ctx.option("multiples"), ctx.option("out_dims", None) or {}
    if not isinstance(multiples, dict) or not all(isinstance(n, int) and n >= 0 for n in multiples.values()):
        raise ctx.bad_value("multiples", "a dict from axes to counts")
    if not isinstance(tags, dict) or not all(isinstance(tag, Dim) for tag in tags.values()):
        raise ctx.bad_value("out_dims", "a dict from axes to dim tags")
    dims, tiled = list(x.dims), []
    for description, count in multiples.items():
        axis = described_axis(ctx, x, description, "multiples")
        dims[axis] = same_as(count * dims[axis], tags.get(description), "out_dims")
        tiled += [x.dims[axis]] * (count != 1)
    out = x.replace(dims=dims)
    ctx.building(out)
    if dynamic := [dim for dim in tiled if dim.is_dynamic]:
        raise unsuitable(f"cannot tile the axis {dynamic[0]}, which is dynamic", at="multiples", dims=dynamic)
    return out
