"""Normalisation."""

from __future__ import annotations

from netlint.plugin import Context, Fault, TensorType, layer_rule
from netlint_plugins._copying import build_copy
from netlint_plugins._results import require_dense, require_float


@layer_rule("batch_norm")
def batch_norm(ctx: Context) -> TensorType:
    x = build_copy(ctx)
    ctx.batch_norm(x)
    return x


@layer_rule("layer_norm")
def layer_norm(ctx: Context) -> TensorType:
    ctx.waive("in_dim", "out_dim")
    x = ctx.input(in_dim=None)
    ctx.building(x)
    require_dense(x)
    require_float(x)
    in_dim, out_dim = ctx.dim("in_dim"), ctx.dim("out_dim")
    if in_dim and out_dim and in_dim != out_dim:
        message = f"keeps its axes, so its out_dim {out_dim} must be its in_dim {in_dim}"
        raise Fault("NL203", message, at="out_dim", dims=[out_dim, in_dim])
    features = in_dim or out_dim
    if features and x.known:
        ctx.axis(x, "in_dim" if in_dim else "out_dim")
    size = ctx.sized(features or x.feature_dim or x.dims[x.require_axis("feature")], "features")
    ctx.parameter("scale", size)
    ctx.parameter("bias", size)
    return x
