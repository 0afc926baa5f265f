"""Layers that turn axes into numbers, and numbers into axes."""

from __future__ import annotations

from netlint.plugin import BATCH, Context, Dim, Fault, TensorType, layer_rule
from netlint_plugins._axes import dtype_option, only_source


def _subject(ctx: Context, *default: str) -> Dim:
    """The tag that "axis" is, or names in the one source."""
    description = ctx.option("axis", *default)
    if isinstance(description, Dim):
        own = [dim for source in ctx.sources() if source.output.known for dim in source.output.dims]
        return next((dim for dim in own if dim == description), description)
    x = only_source(ctx)
    if description != "sparse_dim":
        return x.dims[ctx.axis(x, "axis", *default)]
    if not x.sparse or x.sparse_dim is None:
        raise Fault("NL201", f"asks for the sparse dim, but {x} is not sparse", at="axis")
    return x.sparse_dim


@layer_rule("length")
def length(ctx: Context) -> TensorType:
    dim, dtype = _subject(ctx, "T"), dtype_option(ctx, "int32")
    over = dim.varies_over
    name = f"{ctx.name}_{'batch_dim' if dim.is_batch else 'length' if dim.is_dynamic else 'static_dim'}"
    classes = Dim(f"{name}:sparse-dim", None, "feature", varies_over=None) if ctx.option("sparse", False) else None
    if ctx.option("add_time_axis", False):
        if over != (BATCH,):
            message = f"can add a time axis only to one length per sequence, which the axis {dim} does not have"
            raise Fault("NL205", message, at="add_time_axis", dims=[dim])
        time = ctx.new_dim(f"time:var-unk:{name}", 1, at="add_time_axis")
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
        raise Fault("NL104", f"declares {out.dtype}, but lengths are int32", at="dtype", help="cast its output")
    return out


@layer_rule("range_in_axis")
def range_in_axis(ctx: Context) -> TensorType:
    dim = _subject(ctx)
    sparse = ctx.option("sparse", False)
    out = TensorType([dim], dtype_option(ctx, "int32"), sparse_dim=dim if sparse else None)
    ctx.building(out)
    for option in ("unbroadcast", "keepdims"):
        if ctx.option(option, False):
            raise Fault("NL104", f"sets {option}, which RETURNN no longer supports", at=option, help="leave it out")
    return out
