"""Layers that turn axes into numbers, and numbers into axes."""

from __future__ import annotations

from collections.abc import Callable

from netlint.plugin import BATCH, Context, Dim, Layer, TensorType, layer_rule
from netlint_plugins._axes import axis_of_lengths, declared, fit
from netlint_plugins._faults import invalid, missing, unsuitable, wrong_axis
from netlint_plugins._options import dtype_option, layer_or_value, named_axis, only_source, optional_layer
from netlint_plugins._results import require_dtype, require_indices, require_maskable


def _subject(ctx: Context, find: Callable[..., int], *default: str) -> Dim:
    """The tag that "axis" is, or names in the one source."""
    description = ctx.option("axis", *default)
    if isinstance(description, Dim):
        own = [dim for source in ctx.sources() if source.output.known for dim in source.output.dims]
        return next((dim for dim in own if dim == description), description)
    x = only_source(ctx).output
    if description != "sparse_dim":
        return x.dims[find(ctx, x, "axis", *default)]
    if not x.sparse or x.sparse_dim is None:
        raise wrong_axis(f"asks for the sparse dim, but {x} is not sparse", at="axis")
    return x.sparse_dim


@layer_rule("length")
def length(ctx: Context) -> TensorType:
    dim, dtype = _subject(ctx, named_axis, "T"), dtype_option(ctx, "int32")
    over = dim.varies_over
    name = f"{ctx.name}_{'batch_dim' if dim.is_batch else 'length' if dim.is_dynamic else 'static_dim'}"
    classes = Dim(f"{name}:sparse-dim", None, "feature", varies_over=None) if ctx.option("sparse", False) else None
    if ctx.option("add_time_axis", False):
        if over != (BATCH,):
            message = f"can add a time axis only to one length per sequence, which the axis {dim} does not have"
            raise unsuitable(message, at="add_time_axis", dims=[dim])
        time = ctx.new_dim(f"time:static1:{name}", 1, at="add_time_axis")
        out = TensorType([BATCH, time], dtype, sparse_dim=classes, time=1)
    elif dim.is_batch or not dim.is_dynamic:
        out = TensorType([], dtype, sparse_dim=classes)
    elif over is None:
        out = TensorType([BATCH], dtype, sparse_dim=classes, time=None)
    else:
        out = TensorType(over, "int32")
    if dim.is_dynamic and not ctx.option("add_time_axis", False):
        ctx.publish(length_of=dim)
    ctx.name_tensor(name)
    ctx.building(out)
    if dim.is_dynamic and out.dtype not in ("int32", None):
        raise invalid(f"declares {out.dtype}, but lengths are int32", at="dtype", help="cast its output")
    return out


@layer_rule("range_in_axis")
def range_in_axis(ctx: Context) -> TensorType:
    dim = _subject(ctx, Context.axis)
    sparse = ctx.option("sparse", False)
    out = TensorType([dim], dtype_option(ctx, "int32"), sparse_dim=dim if sparse else None)
    if not ctx.dialect.has("range_in_axis_drops_axes") and ctx.option("keepdims", True):
        x, whole = only_source(ctx).output, ctx.option("unbroadcast", False)
        ones = [ctx.new_dim(f"{ctx.name}:keep-dim-{axis}", 1, own.kind) for axis, own in enumerate(x.dims)]
        dims = [own if whole or own is dim else one for own, one in zip(x.dims, ones, strict=True)]
        return out.replace(dims=dims, time=x.time_axis)
    ctx.building(out)
    for option in ("unbroadcast", "keepdims"):
        if ctx.option(option, False):
            raise invalid(f"sets {option}, which RETURNN no longer supports", at=option, help="leave it out")
    return out


@layer_rule("range", sources="optional")
def range_(ctx: Context) -> TensorType:
    start, limit, delta = ctx.integer("start", 0), ctx.integer("limit"), ctx.integer("delta", 1)
    if delta == 0:
        raise ctx.bad_value("delta", "other than zero")
    dim = ctx.new_dim(f"{ctx.name}:range", max(0, -((start - limit) // delta)), at="limit")
    classes = Dim(f"{ctx.name}:range-indices", varies_over=None) if ctx.option("sparse", False) else None
    out = TensorType([declared(ctx, dim, "out_spatial_dim")], dtype_option(ctx, None) or "int32", sparse_dim=classes)
    ctx.building(out)
    if (limit - start) * delta < 0:
        raise invalid(f"cannot count from {start} to {limit} in steps of {delta}", at="limit")
    return out


@layer_rule("range_from_length")
def range_from_length(ctx: Context) -> TensorType:
    require_indices(only_source(ctx).output, "from")
    dim = declared(ctx, axis_of_lengths(ctx, ctx.sources()[0], f"{ctx.name}_input_len", "from"), "out_spatial_dim")
    classes = Dim(f"{ctx.name}_output:sparse-dim", None, "feature", varies_over=None)
    return TensorType([dim], dtype_option(ctx, "int32"), sparse_dim=classes if ctx.option("sparse", False) else None)


@layer_rule("seq_len_mask")
def seq_len_mask(ctx: Context) -> TensorType:
    lengths = optional_layer(ctx, "seq_len_source")
    bounds = {at: optional_layer(ctx, at) for at in ("start", "window_start")}
    size = layer_or_value(ctx, "window_size")
    x = ctx.input()
    ctx.building(x)
    if not isinstance(ctx.option("axis", "T"), (str, Dim)):
        raise ctx.bad_value("axis", 'a dim tag or a name such as "T"')
    axis = ctx.axis(x, "axis", "T")
    if not x.dims[axis].is_dynamic:
        raise unsuitable(f"has no padding to mask: the axis {x.dims[axis]} is static", at="axis", dims=[x.dims[axis]])
    require_maskable(fit(ctx, lengths.output, x, "seq_len_source") if lengths else x, [axis], "axis")
    if bounds["window_start"]:
        if not size:
            raise missing('has a "window_start" but no "window_size"', at="window_start")
        bounds["window_size"] = size if isinstance(size, Layer) else None
    for at, bound in bounds.items():
        if bound:
            require_dtype(fit(ctx, bound.output, x, at, same_type=False), "int32", at=at, help="cast it")
    value = ctx.option("mask_value")
    dtype = {bool: "bool", int: "int32", float: "float32"}.get(type(value))
    if dtype and x.dtype and dtype != x.dtype:
        edits = ctx.edit("mask_value", float(value), safe=True) if x.dtype == "float32" else ()
        raise unsuitable(f"masks {x.dtype} input with {value!r}, which is {dtype}", at="mask_value", edits=edits)
    return x
