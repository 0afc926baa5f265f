"""`reinterpret_data`: the same values under other marks and tags."""

from __future__ import annotations

from typing import Any

from netlint.plugin import Context, Dim, Layer, OptionPath, TensorType, layer_rule
from netlint_plugins._axes import checked, define, measured_axes
from netlint_plugins._faults import contradiction, invalid, mismatch, unsuitable
from netlint_plugins._options import described_axis, is_int, optional_layer

_MARKS = {"B": "batch", "T": "time", "F": "feature"}


@layer_rule("reinterpret_data")
def reinterpret_data(ctx: Context) -> TensorType:
    size_base, batch_base = optional_layer(ctx, "size_base"), optional_layer(ctx, "batch_dim_base")
    x = ctx.input()
    if not x.known and not any(map(ctx.has, ("switch_axes", "set_axes", "set_dim_tags", "set_sparse"))):
        return x
    batch_major, time_major = ctx.option("enforce_batch_major", False), ctx.option("enforce_time_major", False)
    if batch_major and time_major:
        raise invalid("cannot be both batch-major and time-major", at="enforce_time_major")
    x = x.batch_major() if batch_major else x.time_major() if time_major else x
    out = _set_axes(ctx, _switch_axes(ctx, x), numbered=bool(batch_major or time_major))
    out = _take_lengths(out, size_base)
    tags = _new_tags(ctx)
    for description, tag in tags:
        axis = described_axis(ctx, out, description, "set_dim_tags")
        out = out.replace_dim(axis, define(tag, out.dims[axis]))
    out = checked(_set_sparse(ctx, out))
    if batch_base:
        ctx.set_beam(batch_base.beam_size)
    ctx.building(out)
    if size_base and measured_axes(x) and len(measured_axes(x)) != len(measured_axes(size_base.output)):
        message = f"cannot take the lengths of {size_base.output} for {x}: they differ in how many axes are dynamic"
        raise mismatch(message, at="size_base")
    for description, tag in tags:
        old = x.dims[described_axis(ctx, x, description, "set_dim_tags")]
        if tag.size != old.size:
            message = f"relabels the axis {old} as {tag}, which has another size"
            raise contradiction(message, at="set_dim_tags", dims=[old, tag])
    return out


def _mark(ctx: Context, name: Any, at: OptionPath) -> str:
    if isinstance(name, str) and name.upper() in _MARKS:
        return _MARKS[name.upper()]
    if name not in [f"{mark}_dim_axis" for mark in _MARKS.values()]:
        raise invalid(f'has {name!r} where "B", "T" or "F" belongs', at=at)
    return str(name).partition("_")[0]


def _put_mark(x: TensorType, mark: str, axis: int | None, at: str) -> TensorType:
    if mark == "feature":
        return x.replace(feature=axis)
    if mark == "time":
        return x if x.bare and axis is None else x.replace(time=axis, bare=False)
    if axis != x.batch_axis:
        raise invalid(f"cannot move the batch mark of {x}", at=at, help='use "set_dim_tags"')
    return x


def _switch_axes(ctx: Context, x: TensorType) -> TensorType:
    names = ctx.option("switch_axes", None)
    if not names:
        return x
    if not isinstance(names, (str, list, tuple)) or len(names) != 2:
        raise ctx.bad_value("switch_axes", 'two marks, such as "TF"')
    marks = [_mark(ctx, name, "switch_axes") for name in names]
    for mark, axis in zip(marks, [getattr(x, f"{mark}_axis") for mark in reversed(marks)], strict=True):
        if x.bare and mark == "time" and axis is not None:
            raise unsuitable(f'cannot switch a time mark onto {x}, which "dims" declared', at="switch_axes")
        x = _put_mark(x, mark, axis, "switch_axes")
    return x


def _set_axes(ctx: Context, x: TensorType, *, numbered: bool) -> TensorType:
    wanted = ctx.option("set_axes", None) or {}
    if not isinstance(wanted, dict):
        raise ctx.bad_value("set_axes", 'a dict such as {"T": "stag:time"}')
    for name in sorted(wanted, key=str):
        at = ("set_axes", name)
        mark = _mark(ctx, name, at)
        if isinstance(wanted[name], int) and not numbered:
            message = "numbers an axis without fixing their order"
            raise invalid(message, at=at, help='name the axis, or set "enforce_batch_major"')
        axis = None if wanted[name] is None else ctx.axis(x, at)
        x = _put_mark(x.replace(bare=False) if mark == "time" else x, mark, axis, "set_axes")
    return x


def _take_lengths(x: TensorType, base: Layer | None) -> TensorType:
    if base is None or not (own := measured_axes(x)):
        return x
    theirs, dims = measured_axes(base.output), list(x.dims)
    for axis, other in zip(own, theirs, strict=False):
        dims[axis] = base.output.dims[other]
    return x.replace(dims=dims)


def _new_tags(ctx: Context) -> list[tuple[Any, Dim]]:
    try:
        tags = dict(ctx.option("set_dim_tags", None) or {})
    except (TypeError, ValueError):
        raise ctx.bad_value("set_dim_tags", "a dict from axes to dim tags") from None
    if not all(isinstance(tag, Dim) for tag in tags.values()):
        raise ctx.bad_value("set_dim_tags", "a dict from axes to dim tags")
    return list(tags.items())


def _set_sparse(ctx: Context, x: TensorType) -> TensorType:
    sparse = ctx.option("set_sparse", None)
    if sparse is not None and not isinstance(sparse, bool):
        raise ctx.bad_value("set_sparse", "True or False")
    classes = ctx.option("set_sparse_dim", x.feature_dim.size_or_unknown if x.feature_dim else None)
    if ctx.has("set_sparse_dim") and not (classes is None or is_int(classes) or isinstance(classes, Dim)):
        raise ctx.bad_value("set_sparse_dim", "an integer, a dim tag or None")
    at = "set_sparse_dim" if ctx.has("set_sparse_dim") else "set_sparse"
    if sparse and not x.sparse:
        size = None if isinstance(classes, Dim) else classes
        x = x.replace(
            sparse_dim=ctx.new_dim(f"{ctx.name}_output:sparse-dim", size, "feature", at=at), feature="default"
        )
    elif sparse is False:
        x = x.replace(sparse_dim=None)
    more = ctx.option("increase_sparse_dim", None)
    if x.sparse_dim is None:
        if ctx.has("set_sparse_dim") or more:
            at = "increase_sparse_dim" if more else at
            raise unsuitable(f"has {at}, but {x} is not sparse", at=at, help='add "set_sparse": True')
        return x
    dim = classes if isinstance(classes, Dim) else x.sparse_dim
    if not isinstance(classes, Dim) and classes != dim.size_or_unknown:
        dim = ctx.new_dim(f"{ctx.name}:set-sparse-dim", classes, "feature", at=at)
    if more:
        dim += more if isinstance(more, Dim) else ctx.integer("increase_sparse_dim")
    return x.replace(sparse_dim=dim)
