"""Layers that regroup the entries of some axes, the batch axis among them."""

from __future__ import annotations

from math import prod

from netlint.plugin import Context, Dim, TensorType, Undecidable, layer_rule
from netlint_plugins._axes import checked, define, marked
from netlint_plugins._faults import invalid, mismatch, unsuitable
from netlint_plugins._options import described_axis, dim_list, is_list_of, keeps_features, named_axis, only_source
from netlint_plugins._results import require_dtype


@layer_rule("reshape")
def reshape(ctx: Context) -> TensorType:
    ctx.layers("extra_deps")
    x, before, after = only_source(ctx).output, ctx.option("in_dims"), ctx.option("out_dims")
    if not isinstance(before, (list, tuple)) or not before:
        raise ctx.bad_value("in_dims", "a list of axes")
    if not is_list_of(after, str, Dim):
        raise ctx.bad_value("out_dims", "a list of dim tags")
    axes = [described_axis(ctx, x, description, "in_dims") for description in before]
    new = [dim if isinstance(dim, Dim) else x.dims[described_axis(ctx, x, dim, "out_dims")] for dim in after]
    kept = [dim for axis, dim in enumerate(x.dims) if axis not in axes]
    out = checked(x.with_dims([*kept[: min(axes)], *new, *kept[min(axes) :]]), "out_dims")
    ctx.building(out)
    if len(set(axes)) < len(axes):
        raise invalid(f"names an axis of {x} twice", at="in_dims")
    old = [x.dims[axis] for axis in axes]
    if not any(dim.is_dynamic for dim in old + new) and _entries(old) != _entries(new):
        fault = mismatch(f"cannot reshape {old} into {new}", at="out_dims", dims=old + new)
        if not any(dim.is_dynamic for dim in kept):
            raise fault
        fault.note = "RETURNN builds this, and TensorFlow fails on the first batch."
        ctx.report(fault, "warning")
    return out


def _entries(dims: list[Dim]) -> int:
    return prod(dim.size or 0 for dim in dims)


@layer_rule("split_batch_time")
def split_batch_time(ctx: Context) -> TensorType:
    base = ctx.named(ctx.option("base", "data"), "base").output
    x = ctx.input().batch_major()
    x = x.replace_dim(0, marked(base, "batch"))
    return x.insert_dim(marked(base, "time"), 1)


@layer_rule("flatten_batch")
def flatten_batch(ctx: Context) -> TensorType:
    x = ctx.input()
    if keeps_features(ctx, x, "T"):
        return x
    x = x.batch_major()
    axis = named_axis(ctx, x, "axis", "T")
    if axis == 0:
        raise invalid("cannot flatten the batch axis into itself", at="axis")
    batch, packed = x.dims[0], x.dims[axis]
    # `base` tells the axis packed without padding from those that merge_dims folds into a batch.
    flat = ctx.new_dim(f"packed:{packed.name}", None, "batch", at="axis", base=packed)
    flat.operands = (batch, packed) if ctx.option("batch_major", True) else (packed, batch)
    out = x.remove_axes(axis).replace_dim(0, flat)
    ctx.building(out)
    if not packed.is_dynamic:
        message = f"cannot flatten the static axis {packed} into the batch"
        raise unsuitable(message, at="axis", dims=[packed], help="use a merge_dims layer")
    return out


@layer_rule("unflatten_batch")
def unflatten_batch(ctx: Context) -> TensorType:
    x = ctx.input().batch_major()
    flat = x.dims[0]
    if flat.base is None:
        if ctx.sources()[0].layer_class in (None, "source"):
            raise unsuitable(f"needs a batch that flatten_batch has packed, but gets {x}", at="from")
        raise Undecidable("netlint has lost track of what its batch axis packs", ctx.span("from"))
    out = x.with_dims([*flat.operands, *x.dims[1:]])
    ctx.building(out)
    if any(dim.is_batch and dim.base for dim in flat.operands):
        raise unsuitable("cannot unpack a batch that was flattened twice", at="from")
    return out


@layer_rule("unflatten_nd")
def unflatten_nd(ctx: Context) -> TensorType:
    sizes, like = ctx.layer("sizes").output, ctx.option("declare_same_sizes_as", None) or {}
    if not isinstance(like, dict):
        raise ctx.bad_value("declare_same_sizes_as", "a dict from the numbers of new axes to layers")
    like = {index: ctx.layer(("declare_same_sizes_as", index)).output for index in like}
    if not isinstance(ctx.option("in_dim", None), Dim):
        ctx.waive("in_dim")
    x = ctx.input(in_dim=None).batch_major()
    out = x.move_axis(named_axis(ctx, x, "in_dim", "T"), 1).remove_axes(1)
    dims = _unflattened(ctx, like)
    for place, dim in enumerate(dims, 1):
        out = out.insert_dim(dim, place)
    ctx.building(out)
    sizes = sizes.batch_major()
    if sizes.rank != 2 or sizes.sizes[1] not in (None, len(dims)):
        raise unsuitable(f"needs [B,{len(dims)}] as its sizes, but gets {sizes}", at="sizes")
    return out


def _unflattened(ctx: Context, like: dict[int, TensorType]) -> list[Dim]:
    count = ctx.integer("num_axes", least=1)
    if count > 254:
        raise ctx.bad_value("num_axes", "within TensorFlow's limit of 254 axes")
    dims = [ctx.new_dim(f"{ctx.name}:unflatten-nd:{index}", None, at="sizes") for index in range(count)]
    if ctx.option("out_dims", None):
        given = dim_list(ctx, "out_dims")
        if like or len(given) != count:
            raise ctx.bad_value("out_dims", f'{count} dim tags, given without "declare_same_sizes_as"')
        return [define(tag, dim) for tag, dim in zip(given, dims, strict=True)]
    for index, other in like.items():
        if index not in range(count):
            raise ctx.bad_value("declare_same_sizes_as", f"keyed by numbers below {count}")
        dims[index] = marked(other, "time")
    return dims


def _time_then_batch(x: TensorType, axis: int) -> TensorType:
    if x.dims[axis].is_batch:
        raise invalid("cannot chunk the batch axis", at="axis")
    x = x.move_axis(axis, 0)
    return x.move_axis(x.require_axis("batch"), 1)


@layer_rule("time_chunking")
def time_chunking(ctx: Context) -> TensorType:
    x = ctx.input()
    if keeps_features(ctx, x, "T"):
        return x
    if x.bare:
        raise unsuitable(f'needs a time mark, which {x}, declared by "dims", cannot have', at="from")
    x = _time_then_batch(x, named_axis(ctx, x, "axis", "T"))
    dim = ctx.new_dim(f"{ctx.name}:chunking", None, x.dims[0].kind, at="chunk_size")
    given = ctx.dim("out_dim")
    out = x.replace_dim(0, define(given, dim)).replace(time=0)
    ctx.publish(chunked_axis=x.dims[0])
    ctx.building(out)
    require_dtype(x, "float32", help="cast it")
    if x.rank < 3:
        raise unsuitable(f"needs a feature axis beside batch and time, but gets {x}", at="from")
    ctx.integer("chunk_size")
    ctx.integer("chunk_step")
    return out


@layer_rule("time_unchunking")
def time_unchunking(ctx: Context) -> TensorType:
    chunks, x = ctx.layer("chunking_layer"), ctx.input()
    dim = chunks.output.time_dim
    if "chunked_axis" not in chunks.facts:
        raise unsuitable(f"needs a time_chunking layer, but {chunks.name!r} is none", at="chunking_layer")
    out = _time_then_batch(x, described_axis(ctx, x, dim, "from")).replace_dim(0, chunks.facts["chunked_axis"])
    ctx.building(out)
    require_dtype(x, "float32", help="cast it")
    return out
