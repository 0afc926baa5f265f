"""Layers with one learned weight for each entry of some axes."""

from __future__ import annotations

from typing import Any

from netlint.plugin import Context, TensorType, layer_rule
from netlint_plugins._faults import contradiction, invalid, unsuitable, wrong_axis
from netlint_plugins._results import require_dense, require_dtype, require_lengths


@layer_rule("elemwise_prod")
def elemwise_prod(ctx: Context) -> TensorType:
    x = ctx.input()
    ctx.building(x)
    dims = [x.dims[axis] for axis in sorted(ctx.axes(x))]
    ctx.parameter("W", *(ctx.sized(dim, "weighted axis") for dim in dims))
    size = ctx.option("size", None)
    if size is not None and (not isinstance(size, (list, tuple)) or list(size) != [dim.size for dim in dims]):
        raise contradiction(f"declares the size {size!r}, but weights {dims}", at="size", dims=dims)
    require_dtype(x, "float32", help="cast it")
    return x


@layer_rule("weighted_sum")
def weighted_sum(ctx: Context) -> TensorType:
    x = ctx.input()
    require_dense(x)
    axes, sliding = ctx.axes(x), ctx.option("size", None) is not None
    if sliding:
        weights = [ctx.sized(size, "filter size", ("size", index)) for index, size in enumerate(_sizes(ctx, axes))]
    else:
        weights = [ctx.sized(x.dims[axis], "summed axis") for axis in axes]
    padding = ctx.option("padding") if sliding else ctx.option("padding", None) or "valid"
    if str(padding).lower() not in ("valid", "same"):
        raise ctx.unknown_name("padding", padding, ("valid", "same"))
    dims = list(x.dims)
    for index, (axis, weight) in enumerate(zip(axes, weights, strict=True)):
        if (size := dims[axis].size) is not None:
            size -= (weight.size or 1) - 1 if padding.lower() == "valid" else 0
            if size < 1:
                message = f"has a filter of {weight.size}, which is longer than the axis {dims[axis]}"
                raise unsuitable(message, at="size", dims=[dims[axis]])
            dims[axis] = ctx.new_dim(f"{ctx.name}:weighted-sum:{index}", size, dims[axis].kind, at="size")
    keeps = ctx.option("keep_dims", None)
    if sliding if keeps is None else keeps:
        out = x.replace(dims=dims)
    elif wide := [dims[axis] for axis in axes if dims[axis].size != 1]:
        raise unsuitable(f"cannot drop the axis {wide[0]}, which the sum leaves longer than 1", at="keep_dims")
    else:
        out = x.with_dims([dim for axis, dim in enumerate(dims) if axis not in axes])
    ctx.building(out)
    if not 1 <= len(axes) <= 3:
        raise wrong_axis(f"sums over one to three axes, but names {len(axes)} of {x}", at="axes")
    if dynamic := [dims[axis] for axis in axes if dims[axis].is_dynamic]:
        require_lengths(ctx, dynamic[0], "use a conv layer")
    if padding == "valid" and x.time_axis in axes and out.rank == x.rank:
        raise invalid('cannot slide over time with "valid" padding', at="padding")
    # RETURNN sorts the axes, but not the sizes of its filter.
    for axis, weight in zip(sorted(axes), weights, strict=True):
        size = (x.dims[axis].size or 0) - (weight.size or 1) + 1
        if padding.lower() == "valid" and size != dims[axis].size and (size < 0 or out.rank == x.rank) and not dynamic:
            raise invalid(f"must name its axes in the order in which {x} has them", at="axes")
    require_dtype(x, "float32", help="cast it")
    ctx.parameter("W", *weights)
    return out


def _sizes(ctx: Context, axes: list[int]) -> Any:
    sizes = ctx.option("size")
    if not isinstance(sizes, (list, tuple)) or len(sizes) != len(axes):
        raise ctx.bad_value("size", f"a list of {len(axes)} sizes, one for each axis")
    return [ctx.integer(("size", index), least=1) for index in range(len(sizes))]
