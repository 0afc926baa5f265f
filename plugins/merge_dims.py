"""Several axes into one."""

from __future__ import annotations

import json
from functools import reduce
from itertools import accumulate
from operator import mul
from typing import Any

from netlint.plugin import Context, Dim, Fault, TensorType, codes, describe_axis, find_axes, layer_rule
from netlint_plugins._axes import identify, renamed
from netlint_plugins._sliding import was_slid


@layer_rule("merge_dims")
def merge_dims(ctx: Context) -> TensorType:
    x, by_default = ctx.input(), ctx.dialect.has("merge_dims_keeps_order")
    ordered = ctx.option("keep_order", by_default)
    if by_default and (not ordered or (not ctx.has("keep_order") and not _names_each_axis(ctx, x))):
        return _merge(ctx, x, _refuse_unordered(ctx, x))
    axes = _listed_axes(ctx, x) if ordered else _in_input_order(x, ctx.axes(x))
    if by_default and not ctx.has("keep_order") and ctx.dialect.gains("merge_dims_keeps_order"):
        _warn_of_new_order(ctx, x, axes)
    return _merge(ctx, x, axes)


@layer_rule("combine_dims")
def combine_dims(ctx: Context) -> TensorType:
    x = ctx.input()
    if ctx.has("keep_order"):
        raise Fault(
            codes.UNKNOWN_OPTION, "always keeps the order of its axes, and takes no keep_order", at="keep_order"
        )
    if not ctx.dialect.has("combine_dims_keeps_order"):
        return _merge(ctx, x, _in_input_order(x, ctx.axes(x)))
    return _merge(ctx, x, _listed_axes(ctx, x))


def _find(x: TensorType, description: object) -> list[int]:
    try:
        return find_axes(x, description, lambda *_: None)
    except Fault as fault:
        fault.at = "axes"
        raise


def _names_each_axis(ctx: Context, x: TensorType) -> bool:
    names = ctx.option("axes")
    return isinstance(names, (list, tuple)) and all(
        isinstance(name, (str, Dim)) and len(_find(x, name)) <= 1 for name in names
    )


def _listed_axes(ctx: Context, x: TensorType) -> list[int]:
    if not _names_each_axis(ctx, x):
        raise ctx.bad_value("axes", "a list with a name or dim tag for each axis, so that their order is clear")
    axes = [axis for index in range(len(ctx.option("axes"))) for axis in ctx.axes(x, ("axes", index))]
    if len(set(axes)) < len(axes):
        raise Fault(codes.UNKNOWN_AXIS, f"names one axis of {x} twice", at="axes")
    return axes


def _refuse_unordered(ctx: Context, x: TensorType) -> list[int]:
    """Merge as older behavior versions do, and offer the list of axes that says the same."""
    axes = _in_input_order(x, _find(x, ctx.option("axes")))
    advice, edits = _spelt_out(ctx, x, axes)
    if ctx.has("keep_order"):
        advice += ', with "keep_order": True'
        edits += ctx.edit("keep_order", True, safe=True) if edits else ()
    message = "merges axes in the order that its input happens to have"
    ctx.refuse("merge_dims_keeps_order", message, at="axes", help=advice, edits=edits)
    return axes


def _warn_of_new_order(ctx: Context, x: TensorType, listed: list[int]) -> None:
    long = [axis for axis in listed if x.dims[axis].size_or_unknown != 1]
    if long != _in_input_order(x, long):
        advice, edits = _spelt_out(ctx, x, _in_input_order(x, listed))
        message = "would merge its axes in the order listed, and so far merges them in the order of its input"
        ctx.report(Fault(codes.UPGRADE_CHANGES_PARAMETERS, message, at="axes", help=advice, edits=edits), "warning")


def _in_input_order(x: TensorType, axes: list[int]) -> list[int]:
    return sorted(axes, key=lambda axis: (axis != x.batch_axis, axis))


def _spelt_out(ctx: Context, x: TensorType, axes: list[int]) -> tuple[str, tuple[Any, ...]]:
    """The advice and the edit that list these axes by name."""
    names = [describe_axis(x, axis) for axis in axes]
    if None in names:
        return "list the axes by their dim tags, in the order of the input", ()
    return f'use "axes": {json.dumps(names)}', ctx.edit("axes", names, safe=True)


def _merge(ctx: Context, x: TensorType, axes: list[int]) -> TensorType:
    if ctx.option("out_type", None):
        raise Fault(codes.BAD_VALUE, "takes no out_type", at="out_type")
    out = _merged_type(ctx, x, axes) if len(axes) > 1 else x
    ctx.waive("out_dim")
    if x.sparse or ctx.raw("n_out", 0) is None or (out.feature_dim and out.feature_dim.is_dynamic):
        ctx.waive("n_out")
    ctx.building(out)
    if not axes:
        raise Fault(codes.UNKNOWN_AXIS, f"has nothing to merge: {ctx.option('axes')!r} names no axis of {x}", at="axes")
    if x.batch_axis in axes:
        _check_old_batch_merge(ctx, [x.dims[axis] for axis in axes if axis in x.dynamic_axes])
    return out


def _check_old_batch_merge(ctx: Context, dynamic: list[Dim]) -> None:
    slid, change = [*filter(was_slid, dynamic)], "merging_slid_time_broken"
    if slid and ctx.dialect.has(change):
        message = f"merges the axis {slid[0]} into the batch, which this release cannot after a conv or pool"
        raise Fault(codes.UNSUITABLE_INPUT, message, at="axes", dims=slid, note=ctx.dialect.history(change))


def _merged_type(ctx: Context, x: TensorType, axes: list[int]) -> TensorType:
    feature, time = x.feature_axis, x.time_axis
    target = feature - sum(axis < feature for axis in axes) if feature is not None and feature in axes else min(axes)
    dims = [dim for axis, dim in enumerate(x.dims) if axis not in axes]
    parts = [x.dims[axis] for axis in axes]
    dims.insert(target, _product(ctx, parts).made_of([part for part in parts if part.size_or_unknown != 1]))
    out = x.with_dims(dims)

    def place(axis: int | None) -> int | None:
        if axis is None or axis in axes:
            return None if axis is None else target
        # RETURNN stops counting the merged axes too early, so a mark that follows several of them can go astray.
        shifts = accumulate((index == target) - (index in axes) for index in range(x.rank))
        new = next((axis + shift for index, shift in enumerate(shifts) if index >= axis + shift), axis)
        if new == target or new >= out.rank:
            message = f"cannot merge these axes of {x}: RETURNN loses track of the axis {x.dims[axis]}"
            raise Fault(codes.UNSUITABLE_INPUT, message, at="axes", help="merge them in two steps")
        return new

    new_feature, new_time = place(feature), place(time)
    lands_on_old_batch = feature in axes and target == x.batch_axis != feature and x.feature_mark != "default"
    if lands_on_old_batch and x.batch_axis not in axes and ctx.dialect.lacks("merge_dims_marks_feature"):
        return out.replace(time=new_time, feature=None)  # RETURNN takes that for a merge into the batch.
    if time in axes and ctx.dialect.lacks("merged_time_is_forgotten"):
        out = out.replace(feature=new_feature) if x.feature_mark != "default" else out
        others = out.replace(time=None).spatial_axes
        return out.replace(time=new_time if new_time != out.batch_axis else next(iter(others), None))
    unmarked = out.replace(time=None if new_time == out.batch_axis else new_time)
    differs = unmarked.feature_axis not in (None, new_feature)
    if x.feature_mark == "default" and differs and ctx.dialect.lacks("merge_dims_marks_feature"):
        return unmarked
    new_feature = None if new_feature == out.batch_axis else new_feature
    out = out.replace(time=None if time != feature and new_time in (out.batch_axis, new_feature) else new_time)
    return out if out.feature_axis == new_feature and x.feature_mark == "default" else out.replace(feature=new_feature)


def _product(ctx: Context, parts: list[Dim]) -> Dim:
    if any(part.is_batch for part in parts):
        merged = ctx.new_dim("*".join(part.name for part in parts), None, "batch", at="axes")
        merged.operands = tuple(parts)
        return merged
    merged = reduce(mul, parts)
    identify(merged, ctx.dim("out_dim"), "out_dim")
    if merged not in parts:
        merged.root.derives_since = "products_derive"
    return merged if ctx.dialect.has("merged_axes_are_terms") else renamed(ctx, merged, f"{ctx.name}_merge_dims")
