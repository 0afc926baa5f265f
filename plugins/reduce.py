"""Layers that reduce over axes."""

from __future__ import annotations

from math import prod

from netlint.plugin import Context, Dim, Layer, TensorType, layer_rule
from netlint_plugins._axes import axis_of_lengths, define, measured_axes, same_as, with_batch_at
from netlint_plugins._faults import broken_loop, contradiction, invalid, missing, unsuitable, wrong_axis
from netlint_plugins._options import (
    described_axis,
    holds_integer,
    is_int,
    is_over_steps,
    layer_or_value,
    named_axis,
    only_source,
)
from netlint_plugins._results import require_dense, require_indices, require_maskable

_MODES = ("max", "min", "sum", "mean", "avg", "logsumexp", "any", "all", "argmax", "argmin")


@layer_rule("reduce")
def reduce(ctx: Context) -> TensorType:
    x, mode = ctx.input(), ctx.option("mode", "")
    at = "axes" if ctx.option("axis", None) is None else "axis"
    description = ctx.option(at, None)
    if description is None:
        raise missing('lacks the option "axis"')
    if not isinstance(mode, str):
        raise ctx.unknown_name("mode", mode, _MODES)
    mode = mode.lower()
    if not x.known and description in ("T", "t", "time") and not mode.startswith("arg"):
        return x
    require_dense(x)
    place = ctx.integer("enforce_batch_dim_axis", None)
    x = with_batch_at(ctx, x, 0 if place is None and holds_integer(description) else place)
    axes = ctx.axes(x, at)
    if not axes:
        tags = [description] if isinstance(description, Dim) else []
        raise wrong_axis(f"has nothing to reduce: {description!r} names no axis of {x}", at=at, dims=tags)
    out = _reduced(ctx, x, axes)
    if mode.startswith("arg"):
        if len(axes) > 1:
            raise wrong_axis(f"needs one axis for {mode}, but {description!r} names {len(axes)} of {x}", at=at)
        out = out.replace(dtype="int32", sparse_dim=x.dims[axes[0]], feature=None)
    ctx.building(out)
    if at == "axis" and ctx.option("axes", None) is not None:
        raise invalid('has both "axis" and "axes"', at="axes")
    if mode not in _MODES:
        raise ctx.unknown_name("mode", ctx.option("mode"), _MODES)
    _check_dtype(x, mode)
    _check_masking(ctx, x, axes, mode, at)
    return out


def _reduced(ctx: Context, x: TensorType, axes: list[int]) -> TensorType:
    x = x.replace(time=x.time_axis, bare=False)
    if ctx.option("keep_dims", False):
        ones: dict[int | None, Dim] = {
            i: ctx.new_dim(f"{ctx.name}:keep-dim-{i}", 1, x.dims[i].kind, at="keep_dims") for i in axes
        }
        ones.pop(x.batch_axis, None)  # RETURNN puts the batch's own tag back on that axis.
        return x.replace(dims=[ones.get(axis, dim) for axis, dim in enumerate(x.dims)])
    # Unlike elsewhere, "there is none" survives the loss of an axis.
    out = x.remove_axes(*axes)
    out = out.replace(time=None) if x.time_mark is None else out
    out = out.replace(feature=None) if x.feature_mark is None else out
    features = None if out.sparse else out.feature_dim
    if features and features.kind == "spatial" and not features.is_dynamic and ctx.dialect.lacks("reduce_keeps_tags"):
        return out.with_feature(ctx.new_dim(f"feature:{ctx.name}_output", features.size_or_unknown, "feature"))
    return out


def _check_dtype(x: TensorType, mode: str) -> None:
    if x.dtype is None:
        return
    if mode in ("any", "all"):
        fits = x.dtype == "bool"
    elif mode == "logsumexp":
        fits = "int" not in x.dtype and x.dtype != "bool"
    else:
        fits = x.dtype != "bool" or mode.startswith("arg")
    if not fits:
        raise unsuitable(f"cannot take the {mode} of {x.dtype} input", at="mode", help="cast it first")


def _check_masking(ctx: Context, x: TensorType, axes: list[int], mode: str, at: str) -> None:
    wanted = ctx.option("use_time_mask", None)
    if wanted is not None and not isinstance(wanted, bool):
        raise ctx.bad_value("use_time_mask", "True, False or None")
    masked = [axis for axis in measured_axes(x) if axis in axes]
    if wanted is False or not masked:
        return
    if set(axes) == {x.batch_axis, x.time_axis}:
        change = "reduce_flattens_batch_and_time"
        if ctx.option("keep_dims", False) and (mode in ("mean", "avg") or ctx.dialect.has(change)):
            history = None if mode in ("mean", "avg") else ctx.dialect.history(change)
            message = "cannot keep its dims when it reduces over batch and time at once"
            raise invalid(message, at="keep_dims", note=history)
        return
    if x.time_axis in axes and len(axes) > 1:
        _check_old_masking(ctx, x, axes, mode, at)
    require_maskable(x, masked, at)
    if x.dtype and ((mode in ("mean", "avg") and x.dtype != "float32") or (x.dtype == "bool" and "arg" in mode)):
        raise unsuitable(f"cannot take the {mode} of {x.dtype} over a dynamic axis", at="mode", help="cast it")


def _check_old_masking(ctx: Context, x: TensorType, axes: list[int], mode: str, at: str) -> None:
    """For time together with other axes."""
    if mode in ("mean", "avg"):
        change, fails = "mean_masks_any_axes", x.batch_axis not in axes or ctx.option("keep_dims", False)
    else:
        change, fails = "reduce_masks_every_axis", any(axis != x.time_axis for axis in measured_axes(x) if axis in axes)
    if fails and ctx.dialect.lacks(change):
        message = f"takes the {mode} over time and other axes of {x} at once, which this release cannot"
        raise unsuitable(message, at=at, help="reduce in two steps", note=ctx.dialect.history(change))


@layer_rule("cumsum")
def cumsum(ctx: Context) -> TensorType:
    x = ctx.input()
    ctx.building(x)
    if x.dtype == "bool":
        raise unsuitable("cannot sum bool input", at="from", help="cast it first")
    if not is_over_steps(ctx, x):
        ctx.axis(x, "axis", "T")
    elif ctx.option("reverse", False):
        raise broken_loop("cannot sum in reverse while it sees one step at a time", at="reverse")
    return x


@layer_rule("top_k")
def top_k(ctx: Context) -> TensorType:
    k, x, description = layer_or_value(ctx, "k"), only_source(ctx).output, ctx.option("axis")
    several = isinstance(description, (list, tuple))
    axes = [described_axis(ctx, x, part, "axis") for part in description] if several else [named_axis(ctx, x)]
    searched = [x.dims[axis] for axis in axes]
    dims = [*(dim for dim in x.dims if dim not in searched), _k_dim(ctx, k)]
    out = x.with_dims(dims).replace(feature=None)
    for index, dim in enumerate(searched):
        ctx.sub_output(f"indices{index}" if several else "indices", out.replace(dtype="int32", sparse_dim=dim))
    ctx.building(out)
    if not searched or (several and any(dim.is_dynamic for dim in searched)):
        raise ctx.bad_value("axis", "one axis, or a list of static ones")
    require_maskable(x, axes, "axis")
    if searched[0].varies_over and x.rank > len(searched[0].varies_over) + 1 and ctx.dialect.has("top_k_mask_broken"):
        message = f"cannot mask the dynamic axis {searched[0]} of {x}, as RETURNN does so only without further axes"
        raise unsuitable(message, at="axis", dims=searched, note=ctx.dialect.history("top_k_mask_broken"))
    if is_int(k) and dims[-1].size not in (k, None):
        raise contradiction(f"takes {k} entries, but its k_dim is {dims[-1]}", at="k_dim", dims=dims[-1:])
    if is_int(k) and not any(dim.is_dynamic for dim in searched) and k > prod(dim.size or 0 for dim in searched):
        raise unsuitable(f"takes {k} entries, which is more than {searched} has", at="k", dims=searched)
    return out


def _k_dim(ctx: Context, k: Layer | int) -> Dim:
    given, name = ctx.dim("k_dim"), f"{ctx.name}:topk"
    if isinstance(k, Layer):
        require_indices(k.output, "k")
        if given and given.varies_over is not None:
            return given
        own = same_as(axis_of_lengths(ctx, k, name, "k"), given, "k_dim")
        return given or own
    # In a loop the rule runs more than once, and only generated tags are equal by name.
    dim = ctx.new_dim(name, ctx.integer("k", least=0), at="k", generated=ctx.loop is not None)
    return define(given, dim)
