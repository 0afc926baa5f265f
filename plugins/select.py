"""Layers that drop, shift or look for entries of an axis."""

from __future__ import annotations

from netlint.plugin import Context, TensorType, layer_rule, map_axes
from netlint_plugins._axes import declared, define
from netlint_plugins._faults import contradiction, unsuitable
from netlint_plugins._options import dim_list, keeps_features, named_axis, only_source, word
from netlint_plugins._results import dtypes_differ, require_lengths, require_maskable


@layer_rule("boolean_mask")
def boolean_mask(ctx: Context) -> TensorType:
    mask, x = ctx.layer("mask").output, only_source(ctx).output
    if not mask.rank:
        raise unsuitable("needs a mask with at least one axis", at="mask")
    dim = declared(ctx, ctx.new_dim(f"{ctx.name}:mask", None, None, at="mask", varies_over=()))
    out = x.with_dims([ctx.dim("out_dim") or dim, *(own for own in x.dims if own not in mask.dims)])
    ctx.building(out)
    dims = dim_list(ctx, "dims")
    if set(dims) != set(mask.dims):
        raise contradiction(f"declares the dims {dims}, but its mask has {list(mask.dims)}", at="dims", dims=dims)
    return out


@layer_rule("remove")
def remove(ctx: Context) -> TensorType:
    x = only_source(ctx).output
    if not x.sparse:
        raise unsuitable(f"removes a symbol, so it needs sparse input, but gets {x}", at="from")
    x = x.batch_major()
    axis = named_axis(ctx, x, "axis", "T")
    old, given = x.dims[axis], ctx.dim("out_dim")
    # RETURNN never fills in the layer's name, so the axes of all remove layers are equal.
    dim = ctx.new_dim("%s_removed_items", None, old.kind, at="symbol", base=old)
    out = x.replace_dim(axis, define(given, dim))
    ctx.building(out)
    if not given:
        require_lengths(ctx, dim, "use a masked_computation layer")
    symbol, classes = ctx.integer("symbol"), x.feature_dim.size if x.feature_dim else None
    if symbol < 0 and symbol + (classes or 0) <= 0:
        raise ctx.bad_value("symbol", "one of the classes of its input")
    if x.rank != 2 or axis != 1 or not old.is_dynamic:
        raise unsuitable(f"needs one sequence of labels for each batch entry, but gets {x}", at="from")
    return out


@layer_rule("shift_axis")
def shift_axis(ctx: Context) -> TensorType:
    x, amount = ctx.input(), ctx.integer("amount")
    if keeps_features(ctx, x):
        return x
    pads, adjusts = ctx.option("pad", True), ctx.option("adjust_size_info", True)
    out = x
    if adjusts or not pads:
        axis = ctx.axis(x)
        old = x.dims[axis]
        size = None if old.size is None else max(0, old.size - abs(amount))
        out = x.replace_dim(axis, ctx.new_dim(f"{ctx.name}_shift_axis", size, old.kind, at="amount"))
    ctx.building(out)
    if amount == 0:
        raise ctx.bad_value("amount", "other than zero")
    old = x.dims[ctx.axis(x)]
    if old.size is None:
        return out if adjusts else x
    if pads and adjusts and ctx.dialect.has("lengths_must_be_defined"):
        message = f"pads the static axis {old} back to its size, yet declares it shorter"
        raise unsuitable(
            message,
            at="axis",
            dims=[old],
            help='set "adjust_size_info": False',
            note=ctx.dialect.history("lengths_must_be_defined"),
        )
    return x if pads else out


@layer_rule("search_sorted", sources="optional")
def search_sorted(ctx: Context) -> TensorType:
    x, values = ctx.layer("sorted_sequence").output, ctx.layer("values").output
    axis = ctx.axis(x)
    others = [index for index in range(x.rank) if index != axis]
    shared = list(map_axes(x, others, values, ctx.leniency(by_size=True, any_kind=True)).values())
    own = [index for index in range(values.rank) if index not in shared]
    if len(own) != 1:
        message = f"needs values with exactly one axis that its sorted sequence {x} lacks, but gets {values}"
        raise unsuitable(message, at="values")
    out: TensorType = values.transpose(shared + own).replace(dtype="int32")
    ctx.building(out)
    word(ctx, "side", ("left", "right"), "left")
    if dtypes_differ(x, values):
        raise unsuitable(f"cannot look for {values.dtype} among {x.dtype}", at="values", help="cast one of them")
    require_maskable(x, [axis], "axis")
    return out
