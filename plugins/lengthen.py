"""Layers that make an axis longer."""

from __future__ import annotations

from netlint.plugin import BATCH, Context, Fault, TensorType, layer_rule
from netlint_plugins._axes import declared, keeps_features, named_axis, require_indices


@layer_rule("postfix_in_time")
def postfix_in_time(ctx: Context) -> TensorType:
    postfix = ctx.layer("postfix") if isinstance(ctx.raw("postfix"), str) else None
    x = ctx.input()
    if keeps_features(ctx, x, "T"):
        return x
    axis = named_axis(ctx, x, "axis", "T")
    out = x.replace_dim(axis, declared(ctx, x.dims[axis] + ctx.integer("repeat", 1)))
    ctx.building(out)
    if postfix:
        if x.dims[axis] in postfix.output.dims:
            raise Fault("NL205", f"needs one frame as its postfix, but gets {postfix.output}", at="postfix")
        ctx.align(postfix.output, out)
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
        raise Fault("NL104", "cannot repeat along the batch axis", at="axis")
    if counts is None:
        new = old * ctx.integer("repetitions")
    else:
        new = ctx.new_dim(f"repeated:{ctx.name}", None, old.kind, at="repetitions", base=old)
    out = x.move_axis(axis, place).replace_dim(place, declared(ctx, new))
    ctx.building(out)
    if counts:
        require_indices(counts, "repetitions")
    return out
