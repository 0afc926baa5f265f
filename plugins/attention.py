"""Attention over another sequence."""

from __future__ import annotations

from netlint.plugin import Context, OpaqueTensor, TensorType, layer_rule, map_axes
from netlint_plugins._axes import marked
from netlint_plugins._faults import invalid, mismatch, missing, unsuitable
from netlint_plugins._options import named_axis, refuse_sources
from netlint_plugins._results import dtypes_differ, require_dtype


@layer_rule("softmax_over_spatial")
def softmax_over_spatial(ctx: Context) -> TensorType:
    limits = {at: ctx.layer(at) for at in ("start", "window_start") if ctx.option(at, None)}
    if isinstance(ctx.option("window_size", None), str):
        limits["window_size"] = ctx.layer("window_size")
    x = ctx.input()
    axis = x.require_axis("time") if ctx.raw("axis") is None else named_axis(ctx, x)
    out = x.move_axis(axis, -1)
    ctx.building(out)
    require_dtype(x, "float16", "float32", "float64")
    dim, masked = x.dims[axis], ctx.option("use_time_mask", None)
    windowed = bool(limits) or any(ctx.raw(at) is not None for at in ("window_start", "window_size"))
    if (masked or windowed) and isinstance(dim.size_or_unknown, int):
        raise unsuitable(f"should mask the axis {dim}, which is static", at="axis", dims=[dim])
    if windowed and masked is not None and not masked:
        raise ctx.bad_value("use_time_mask", "on for a start or a window")
    if ctx.raw("window_start") is not None and not ctx.raw("window_size"):
        raise missing('has a window_start, so it needs a "window_size"', at="window_start")
    for at, layer in limits.items():
        if layer.output.known and (at == "start" or ctx.raw("window_start") is not None):
            ctx.align(layer.output, out)
    return out


@layer_rule("generic_attention", sources="optional")
def generic_attention(ctx: Context) -> TensorType:
    base, weights = ctx.layer("base").output, ctx.layer("weights").output
    if not (base.known and weights.known):
        return OpaqueTensor(base.feature_dim)
    time, feature = base.require_axis("time"), base.require_axis("feature")
    weights = weights.batch_major()
    free, squeezed = _free_axes(ctx, weights, base)
    if squeezed:
        weights = weights.remove_axes(*squeezed)
        free, _ = _free_axes(ctx, weights, base)
    summed = _summed_axis(weights, base)
    shared = [axis for axis in range(weights.rank) if axis != summed and axis not in free]
    if base.batch_axis is None:
        raise unsuitable(f"needs a batch axis in its base {base}", at="base")
    rest = base.remove_axes(time, feature)
    map_axes(weights, shared, rest, ctx.leniency(by_size=True, any_kind=True))
    order = shared + free
    out = TensorType(
        [*(weights.dims[axis] for axis in order), base.dims[feature]],
        weights.dtype,
        time=order.index(weights.time_axis) if weights.time_axis in order else "default",
    )
    ctx.building(out)
    over, wanted = weights.dims[summed], base.dims[time]
    if over != wanted and over.is_dynamic and not (over.root.placeholder or wanted.root.placeholder):
        raise mismatch(f"has weights over {over}, but its base runs over {wanted}", at="base", dims=[over, wanted])
    if dtypes_differ(weights, base):
        raise unsuitable(f"cannot weigh {base.dtype} with {weights.dtype}", at="weights")
    refuse_sources(ctx, 'reads "weights" and "base"')
    return out


def _summed_axis(weights: TensorType, base: TensorType) -> int:
    """The weights' time axis, unless they have several dynamic axes: then the one that is the base's."""
    time, wanted = weights.time_axis, marked(base, "time")
    if time is None:
        raise unsuitable(f"needs weights over a time axis, but gets {weights}", at="weights")
    if time in weights.dynamic_axes and len(weights.dynamic_axes) > 1:
        fitting = [axis for axis in weights.dynamic_axes if weights.dims[axis] == wanted]
        if not fitting:
            message = f"needs weights over the axis {wanted} of its base, but gets {list(weights.dims)}"
            raise mismatch(message, at="weights", dims=[wanted, weights.dims[time]])
        time = time if time in fitting else fitting[-1]
    if weights.dims[time].size != wanted.size:
        message = f"has weights over {weights.dims[time]} for a base over {wanted}"
        raise mismatch(message, at="weights", dims=[weights.dims[time], wanted])
    return time


def _free_axes(ctx: Context, weights: TensorType, base: TensorType) -> tuple[list[int], list[int]]:
    """The axes of the weights that the base does not share, such as heads: those kept, and those squeezed away."""
    marked = (base.batch_axis, base.time_axis, base.feature_axis)
    unmatched = [dim for axis, dim in enumerate(base.dims) if axis not in marked]
    summed, kept, squeezed = _summed_axis(weights, base), list[int](), []
    for axis in range(weights.rank - 1, 0, -1):
        if axis == summed:
            continue
        size = weights.dims[axis].size
        if unmatched and size == unmatched[-1].size:
            unmatched.pop()
        elif size == 1 and ctx.option("auto_squeeze", True):
            squeezed.append(axis)
        else:
            kept.insert(0, axis)
    if unmatched:
        message = f"has weights {weights} that lack the axis {unmatched[-1]} of its base {base}"
        dims = [unmatched[-1], *(weights.dims[axis] for axis in kept + squeezed)]
        raise mismatch(message, at="weights", dims=dims)
    return kept, squeezed


def _one_frame_of_base(ctx: Context) -> tuple[TensorType, TensorType]:
    base = ctx.layer("base").output
    out = base.remove_axes(base.require_axis("time"))
    if out.batch_axis != 0:
        raise unsuitable(f"needs a base [B,T,F], but gets {base}", at="base")
    return base, out


@layer_rule("dot_attention", "concat_attention")
def global_attention(ctx: Context) -> TensorType:
    keys = ctx.layer("base_ctx").output
    base, out = _one_frame_of_base(ctx)
    ctx.building(out)
    query = ctx.input()
    features = query.feature_dim
    if features is None or (query.known and (query.rank != 2 or query.time_axis is not None)):
        raise unsuitable(f"needs one query [B,F] at a time, but gets {query}", at="from")
    if ctx.option("class") == "concat_attention":
        ctx.parameter("v", ctx.sized(features, "input features"))
    for at, tensor in (("base", base), ("base_ctx", keys)):
        if tensor.known and tensor.rank != 3:
            raise unsuitable(f"needs a {at} [B,T,F], but gets {tensor}", at=at)
    if keys.feature_dim and keys.feature_dim.size != features.size:
        message = f"compares a query of {features.size} features with a base_ctx of {keys.feature_dim.size}"
        raise mismatch(message, at="base_ctx", dims=[features, keys.feature_dim])
    return out


@layer_rule("gauss_window_attention")
def gauss_window_attention(ctx: Context) -> TensorType:
    base, out = _one_frame_of_base(ctx)
    if ctx.option("inner_size", None):
        if ctx.dialect.has("tensor_shape_is_read_only"):
            raise invalid(
                "has an inner_size, on which this RETURNN fails",
                at="inner_size",
                note=ctx.dialect.history("tensor_shape_is_read_only"),
            )
        out = out.insert_dim(ctx.new_dim(f"{ctx.name}:inner", ctx.integer("inner_size"), at="inner_size"), -2)
    ctx.building(out)
    ctx.integer("window_size")
    if base.rank != 3:
        raise unsuitable(f"needs a base [B,T,F], but gets {base}", at="base")
    position = ctx.input()
    if [dim.size for dim in position.dims if not dim.is_batch] not in ([], [1]):
        message = f"needs one position for each sequence, but gets {position}"
        raise unsuitable(message, at="from", dims=position.dims[1:])
    return out
