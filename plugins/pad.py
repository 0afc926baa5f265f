"""Making an axis longer or shorter: padding and resizing."""

from __future__ import annotations

from typing import Any

from netlint.plugin import Context, Dim, TensorType, Undecidable, layer_rule
from netlint_plugins._axes import identify, renamed
from netlint_plugins._faults import invalid, unsuitable, wrong_axis
from netlint_plugins._options import is_list_of, layer_if_named, word
from netlint_plugins._results import require_dtype

_MODES = ("constant", "reflect", "symmetric", "replication")


@layer_rule("pad")
def pad(ctx: Context) -> TensorType:
    x = ctx.input()
    value = layer_if_named(ctx, "value")
    axes = _padded_axes(ctx, x)
    amounts, declared = _amounts(ctx, len(axes)), _declared(ctx, len(axes))
    dims = list(x.dims)
    for index, (axis, (left, right)) in enumerate(zip(axes, amounts, strict=True)):
        if dims[axis].is_batch and (left, right) != (0, 0):
            if ctx.dialect.has("padded_axes_are_terms"):
                raise wrong_axis(
                    "cannot pad the batch axis", at="axes", note=ctx.dialect.history("padded_axes_are_terms")
                )
            raise Undecidable("it pads the batch axis")
        dims[axis] = padded = left + dims[axis] + right
        identify(padded, declared[index], "out_dims")
        if not ctx.dialect.has("padded_axes_are_terms") and not padded.is_batch:
            dims[axis] = renamed(ctx, padded, f"{ctx.name}_pad{index}", "padding")
    out = x.replace(dims=dims)
    ctx.building(out)
    if not axes and ctx.dialect.has("pad_names_each_axis"):
        raise wrong_axis("names no axis to pad", at="axes", note=ctx.dialect.history("pad_names_each_axis"))
    if value and value.output.known and value.output.rank:
        raise unsuitable(f"needs a scalar to pad with, but gets {value.output}", at="value")
    sizes = [[side.size if isinstance(side, Dim) else side for side in pair] for pair in amounts]
    if any(size is None or size < 0 for pair in sizes for size in pair):
        fault = ctx.bad_value("padding", "static, and not negative")
        if ctx.raw("mode") != "replication" or not x.dims[axes[0]].is_dynamic:
            raise fault
        ctx.report(fault, "warning")  # The graph builds.
    for index, axis in enumerate(axes):
        if axis in axes[index + 1 :] and any(sizes[index]) and not x.dims[axis].is_dynamic:
            raise wrong_axis(f"names the axis {x.dims[axis]} twice", at="axes")
    if any(size for pair in sizes for size in pair):
        _check_mode(ctx, x, axes, at_end=any(right for _, right in sizes))
    return out


def _padded_axes(ctx: Context, x: TensorType) -> list[int]:
    names = ctx.option("axes")
    if not ctx.dialect.has("pad_names_each_axis"):
        return ctx.axes(x)
    if not isinstance(names, (list, tuple)):
        return [ctx.axis(x, "axes")]
    return [ctx.axis(x, ("axes", index)) for index in range(len(names))]


def _amounts(ctx: Context, count: int) -> list[Any]:
    """What is added before and after each axis."""
    padding = ctx.option("padding")
    if not isinstance(padding, (list, tuple)):
        padding = (padding, padding)
    pairs = list(padding) if padding and isinstance(padding[0], (list, tuple)) else [padding] * count
    for pair in pairs:
        if not is_list_of(pair, int, Dim) or len(pair) != 2:
            raise ctx.bad_value("padding", "an amount, a pair (before, after), or one pair for each axis")
    if len(pairs) != count:
        raise invalid(f"has {len(pairs)} pairs in padding for {count} axes", at="padding")
    return pairs


def _declared(ctx: Context, count: int) -> list[Dim | None]:
    tags = ctx.option("out_dims", None)
    if not tags:
        return [None] * count
    tags = tags if isinstance(tags, (list, tuple)) else [tags]
    if len(tags) != count or not all(isinstance(tag, Dim) for tag in tags):
        raise ctx.bad_value("out_dims", "one dim tag for each padded axis")
    return list(tags)


def _check_mode(ctx: Context, x: TensorType, axes: list[int], *, at_end: bool) -> None:
    mode = word(ctx, "mode", _MODES, "constant")
    if mode == "constant":
        value = ctx.raw("value")
        if isinstance(value, float) and value and (x.dtype or "").startswith(("int", "uint")):
            raise ctx.bad_value("value", f"an integer, as its input is {x.dtype}")
        return
    if mode == "replication" and len(axes) > 1:
        raise invalid("can replicate along one axis only", at="mode")
    if at_end and any(x.dims[axis].varies_over for axis in axes):
        message = f"pads the end of a dynamic axis in the mode {ctx.option('mode')!r}"
        masked = ctx.option("handle_dynamic_dims", None)
        if masked:
            raise invalid(f"{message}, which cannot handle dynamic dims", at="handle_dynamic_dims")
        if masked is None:
            edits = ctx.edit("handle_dynamic_dims", False, safe=True)
            ctx.refuse("pad_masks_sequences", message, at="mode", help='add "handle_dynamic_dims": False', edits=edits)


@layer_rule("resize")
def resize(ctx: Context) -> TensorType:
    x, factor = ctx.input().batch_major(), ctx.option("factor")
    scalar = ctx.layer("factor").output if isinstance(factor, str) else None
    if scalar is None and (not isinstance(factor, (int, float)) or factor <= 0):
        raise ctx.bad_value("factor", "a positive number or the name of a layer")
    axis = ctx.axis(x)
    if axis == 0:
        raise wrong_axis("cannot resize the batch axis", at="axis")
    old, thinned = x.dims[axis], ctx.option("fill_dropout", None)
    if isinstance(factor, int) and not thinned:
        new = old * factor
    else:
        new = ctx.new_dim(f"{ctx.name}_resize", None, old.kind, at="factor", varies_over=old.varies_over or None)
    identify(new, ctx.dim("out_dim"), "out_dim")
    out = x.move_axis(axis, 1).replace_dim(1, new)
    ctx.waive("out_dim")
    ctx.building(out)
    if scalar and scalar.known and (scalar.rank or scalar.dtype not in (None, "int32", "float32")):
        raise unsuitable(f"needs an int32 or float32 scalar as its factor, but gets {scalar}", at="factor")
    if new.varies_over is None:
        message = f"cannot resize the static axis {old} except by a whole factor and without fill_dropout"
        raise unsuitable(message, at="fill_dropout" if thinned else "factor", dims=[old])
    kind = ctx.one_of("kind", ("nn", "nearest_neighbor", "linear", "cubic", "fill"), "nn")
    if (thinned and not isinstance(factor, int)) or (kind == "fill" and not (isinstance(factor, int) and factor > 1)):
        raise ctx.bad_value("factor", "an integer above 1 to fill")
    if kind == "fill" and not isinstance(ctx.option("fill_value"), int if x.sparse else (int, float)):
        raise ctx.bad_value("fill_value", "an integer" if x.sparse else "a number")
    if kind in ("linear", "cubic"):
        require_dtype(x, "float32", at="kind")
    return out
