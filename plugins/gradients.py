"""Layers that compute gradients, or change those that flow through them."""

from __future__ import annotations

from netlint.plugin import Context, TensorType, layer_rule
from netlint_plugins._axes import fit
from netlint_plugins._copying import build_copy
from netlint_plugins._faults import unsuitable
from netlint_plugins._options import named_axis
from netlint_plugins._results import require_float


@layer_rule("scaled_grad")
def scaled_grad(ctx: Context) -> TensorType:
    layers = {at: ctx.layer(at) for at in ("scale", "shift") if isinstance(ctx.raw(at), str)}
    x = build_copy(ctx)
    if x.known and (ctx.raw("scale") != 0 or ctx.raw("shift") is not None):
        for at, layer in layers.items():
            if layer.output.known:
                fit(ctx, layer.output, x, at)
        for at in ("scale_shift_by_sum_over_axis", "clip_max_axis"):
            if ctx.raw(at) is not None:
                named_axis(ctx, x, at)
    return x


@layer_rule("gradient", sources="optional")
def gradient(ctx: Context) -> TensorType:
    y, x = ctx.layer("y").output, ctx.layer("x").output
    if y.known and y.rank:
        raise unsuitable(f"needs a scalar to differentiate, but gets {y}", at="y", help="reduce it first")
    return x


@layer_rule("synthetic_gradient")
def synthetic_gradient(ctx: Context) -> TensorType:
    predicted = ctx.layer("gradient").output
    x = ctx.input(in_dim=None)
    ctx.building(x)
    if predicted.known and x.known:
        fit(ctx, predicted, x, "gradient")
    return x


@layer_rule("tikhonov_regularization")
def tikhonov_regularization(ctx: Context) -> TensorType:
    x = build_copy(ctx)
    require_float(x)
    ctx.parameter("dummy")
    return x
