"""Cutting an axis into windows, and adding windows up again."""

from __future__ import annotations

from typing import Any

from netlint.plugin import Context, Dim, TensorType, layer_rule
from netlint_plugins._axes import identify
from netlint_plugins._faults import broken_loop, empty_axis, invalid, missing, unsuitable, wrong_axis
from netlint_plugins._options import is_over_steps, only_source, word
from netlint_plugins._sliding import Slide
from netlint_plugins._sliding_checks import note_shortest_input


@layer_rule("window")
def window(ctx: Context) -> TensorType:
    x, declared = ctx.input().batch_major(), ctx.dim("window_dim")
    size = ctx.integer("window_size", least=1) if ctx.option("window_size", None) else declared.size if declared else 0
    if not size:
        raise missing("has no window size", help='give it "window_size" or a static "window_dim"')
    frames = ctx.new_dim(f"{ctx.name}:window", size, at="window_size" if ctx.has("window_size") else "window_dim")
    identify(frames, declared, "window_dim")
    if is_over_steps(ctx, x):
        return _window_of_steps(ctx, x, frames, size)
    axis, stride = ctx.axis(x, "axis", "T"), ctx.integer("stride", 1, least=1)
    slide = Slide(size, stride, padding=ctx.one_of("padding", ("same", "valid"), "same"))
    old, place = x.dims[axis], axis + 1
    window_first = ctx.option("_use_opt_dim_order", None)
    if ctx.dialect.has("window_axis_first") if window_first is None else window_first:
        x, axis, place = x.move_axis(axis, 0), 0, int(stride > 1)
    positions = slide.over(old)
    if old.is_batch and positions is not old:
        raise wrong_axis("cannot shorten the batch axis", at="axis")
    if isinstance(count := positions.size_or_unknown, int) and count < 0:
        raise empty_axis(f"slides a window of {size} over an axis of size {old.size}", at="window_size", dims=[old])
    identify(positions, ctx.dim("out_spatial_dim"), "out_spatial_dim")
    out = x.replace_dim(axis, positions).insert_dim(frames, place)
    ctx.building(out)
    left, right = ctx.integer("window_left", None), ctx.integer("window_right", None)
    at = "window_right" if left is None else "window_left"
    if not slide.same and (left, right) != (None, None):
        raise invalid(f'has {at}, which only "same" padding takes', at=at)
    uneven = invalid(f"needs window_left + 1 + window_right to be its window size, {size}", at=at)
    if left is not None and right is not None and left + right + 1 != size:
        raise uneven
    if any(side is not None and not 0 <= side < size for side in (left, right)):
        ctx.report(uneven, "warning")  # The graph builds.
    if old.is_dynamic:
        note_shortest_input(ctx, old, slide, "window_size")
    return out


def _window_of_steps(ctx: Context, x: TensorType, frames: Dim, size: int) -> TensorType:
    """Inside a loop, the window holds the latest steps."""
    if ctx.dim("out_spatial_dim"):
        raise invalid("runs over the steps of its loop, so it has no out_spatial_dim", at="out_spatial_dim")
    out = x.insert_dim(frames, 1)
    ctx.building(out)
    sides = (ctx.integer("window_left", None), ctx.integer("window_right", None))
    if sides not in ((size - 1, 0), (size - 1, None), (None, 0)):
        message = "runs inside a loop, so its window cannot reach into later steps"
        raise broken_loop(message, at="window_right", help=f'use "window_left": {size - 1}, "window_right": 0')
    for at, only in (("padding", "same"), ("stride", 1)):
        if ctx.option(at, only) != only:
            raise ctx.bad_value(at, f"{only!r} inside a loop")
    return out


@layer_rule("fold")
def fold(ctx: Context) -> TensorType:
    x = only_source(ctx).output
    axis, window_axis = ctx.axis(x, "in_spatial_dim"), ctx.axis(x, "window_dim")
    if axis == window_axis:
        raise wrong_axis("has one axis as both in_spatial_dim and window_dim", at="window_dim")
    stride, same = ctx.integer("stride", 1, least=1), word(ctx, "padding", ("same", "valid"), "same") == "same"
    length = ctx.dim("out_spatial_dim")
    if length is None or length.varies_over is None:
        computed = x.dims[axis] * stride
        if not same:
            left, right = _sides(ctx, x.dims[window_axis])
            computed = left + computed + right
        length = identify(computed, length, "out_spatial_dim")
    out = x.remove_axes(axis, window_axis).insert_dim(length, 0)
    out = out.replace(time=0) if axis == x.time_axis else out
    ctx.building(out)
    ctx.one_of("mode", ("sum", "mean"))
    for at in ("in_spatial_dim", "window_dim"):
        ctx.dim(at)
    if length.size is not None:
        _check_static_fold(ctx, x.dims[axis], x.dims[window_axis], length, stride, same=same)
    return out


def _check_static_fold(ctx: Context, positions: Dim, frames: Dim, length: Dim, stride: int, *, same: bool) -> None:
    """The windows must cover a static output."""
    if positions.size is None or frames.size is None:
        raise unsuitable(f"cannot fold dynamic axes into the static axis {length}", dims=[positions, frames])
    before = _sides(ctx, frames)[0] if same else 0
    covered = (positions.size - 1) * stride + frames.size - (before if isinstance(before, int) else before.size)
    if covered < (length.size or 0):
        raise unsuitable(f"must give {length.size} positions, but its windows cover {covered}", at="stride")


def _sides(ctx: Context, frames: Dim) -> tuple[Any, Any]:
    """How far a window reaches before and after its position."""
    left, right = ctx.option("window_left", None), ctx.option("window_right", None)
    for at, side in (("window_left", left), ("window_right", right)):
        if side is not None and not isinstance(side, (int, Dim)):
            raise ctx.bad_value(at, "an integer or a dim tag")
    if left is None:
        left = (frames - 1) // 2 if right is None else frames - 1 - right
    return left, frames - 1 - left if right is None else right
