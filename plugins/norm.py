"""Normalisation."""

from __future__ import annotations

from netlint.plugin import Context, Dim, TensorType, Undecidable, layer_rule
from netlint_plugins._axes import features_of
from netlint_plugins._copying import build_copy
from netlint_plugins._faults import contradiction, invalid, missing, unsuitable, wrong_axis
from netlint_plugins._options import holds_integer, named_axis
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
        raise contradiction(message, at="out_dim", dims=[out_dim, in_dim])
    features = in_dim or out_dim
    if features and x.known:
        ctx.axis(x, "in_dim" if in_dim else "out_dim")
    size = ctx.sized(features or features_of(x), "features")
    ctx.parameter("scale", size)
    ctx.parameter("bias", size)
    return x


def _axes_option(ctx: Context) -> str:
    if ctx.has("axis") and ctx.has("axes"):
        raise invalid('has both "axis" and "axes"', at="axes")
    if not ctx.has("axis") and not ctx.has("axes"):
        raise missing('lacks the option "axes"')
    return "axis" if ctx.has("axis") else "axes"


@layer_rule("norm")
def norm(ctx: Context) -> TensorType:
    x = ctx.input(in_dim=None)
    ctx.building(x)
    require_dense(x)
    require_float(x)
    names = [name for name in ("scale", "bias") if ctx.option(name, True)]
    if not names and ctx.option("param_shape", None):
        raise invalid("has a param_shape, but neither a scale nor a bias", at="param_shape")
    sizes = [ctx.sized(dim, "features") for dim in _parameter_dims(ctx, x)] if names else []
    for name in names:
        ctx.parameter(name, *sizes)
    at = _axes_option(ctx)
    if x.known:
        ctx.axes(x, at)
    return x


def _parameter_dims(ctx: Context, x: TensorType) -> list[Dim]:
    if not ctx.has("param_shape"):
        return [features_of(x)]
    shape = ctx.option("param_shape")
    listed = isinstance(shape, (list, tuple))
    axes = [named_axis(ctx, x, ("param_shape", index)) for index in range(len(shape))] if listed else []
    if len(set(axes)) < len(axes):
        raise wrong_axis("names an axis twice in its param_shape", at="param_shape")
    return [x.dims[axis] for axis in (axes if listed else [named_axis(ctx, x, "param_shape")])]


@layer_rule("math_norm")
def math_norm(ctx: Context) -> TensorType:
    x, at = ctx.input(in_dim=None), _axes_option(ctx)
    out = _reduced(ctx, x, at, ctx.option(at), keep=ctx.option("keep_dims", False))
    ctx.building(out)
    require_float(x)
    return out


@layer_rule("accumulate_mean")
def accumulate_mean(ctx: Context) -> TensorType:
    x = ctx.input(in_dim=None)
    at = "axis" if ctx.raw("axis") is not None else "axes"
    out = _reduced(ctx, x, at, ctx.option(at, "bt"), keep=False)
    ctx.building(out)
    require_float(x)
    if at == "axis" and ctx.option("axes", "bt") is not None:
        raise invalid('has an "axis" besides its "axes", which default to "bt"', at="axis", help='use "axes"')
    if dynamic := [dim for dim in out.dims if dim.is_dynamic]:
        raise unsuitable(f"keeps a running mean of {out}, which needs static axes", at=at, dims=dynamic)
    if ctx.option("is_prob_distribution", None) and out.rank != 1:
        raise unsuitable(f"needs one axis for a distribution, but has {out}", at="is_prob_distribution")
    if ctx.loop:
        raise Undecidable("the name of its variable depends on TensorFlow's name scopes")
    # The name "mean" has gone to the op that reduces.
    ctx.parameter("mean_1", *(ctx.sized(dim, "features") for dim in out.dims))
    return out


def _reduced(ctx: Context, x: TensorType, at: str, description: object, *, keep: bool) -> TensorType:
    require_dense(x)
    if holds_integer(description):
        x = x.batch_major()
    axes = ctx.axes(x, at, description)
    if not axes:
        raise wrong_axis(f"has no axis to reduce: {description!r} names none of {x}", at=at)
    x = x.replace(bare=False, time=x.time_axis, feature=x.feature_mark)
    if not keep:
        return x.remove_axes(*axes) if x.time_axis is not None else x.remove_axes(*axes).replace(time=None)
    dims = list(x.dims)
    for axis in set(axes) - {x.batch_axis}:
        dims[axis] = ctx.new_dim(f"{ctx.name}:keep-dim-{axis}", 1, dims[axis].kind, at="keep_dims")
    return x.replace(dims=dims)


@layer_rule("batch_softmax")
def batch_softmax(ctx: Context) -> TensorType:
    x = ctx.input(in_dim=None).batch_major()
    ctx.building(x)
    require_float(x)
    x.require_axis("time")
    return x
