"""Layers that add, drop and reorder axes."""

from __future__ import annotations

from netlint.plugin import Context, Dim, TensorType, layer_rule
from netlint_plugins._axes import checked, keep_tensor_name, with_batch_at
from netlint_plugins._faults import invalid, unsuitable, wrong_axis
from netlint_plugins._options import described_axis, is_int

_NEW_SPATIAL = ("spatial", "time", "t")


@layer_rule("squeeze")
def squeeze(ctx: Context) -> TensorType:
    x = with_batch_at(ctx, ctx.input(), ctx.integer("enforce_batch_dim_axis", None))
    if ctx.option("axis") == "auto":
        axes = [axis for axis, size in enumerate(x.sizes) if size == 1]
    else:
        axes = ctx.axes(x, "axis")
    out = x
    for axis in sorted(axes, reverse=True):
        out = out.remove_axes(axis)
    if axes or not ctx.option("allow_no_op", False):
        keep_tensor_name(ctx)
    ctx.building(out)
    for dim in (x.dims[axis] for axis in axes):
        if dim.size not in (1, None):
            raise unsuitable(f"cannot squeeze the axis {dim} of {x}: its size is not 1", at="axis", dims=[dim])
    return out


@layer_rule("expand_dims")
def expand_dims(ctx: Context) -> TensorType:
    x, where, dim = ctx.input(), ctx.option("axis"), ctx.option("dim", 1)
    if is_int(where):
        x = x.batch_major()
        axis, is_feature = where, x.feature_axis == where
        if not -x.rank - 1 <= axis <= x.rank:
            raise wrong_axis(f"cannot put a new axis at {axis} in {x}", at="axis")
    elif isinstance(where, str):
        where = where.lower()
        axis, is_feature = _new_place(ctx, x, where), where == "f"
    else:
        raise ctx.bad_value("axis", 'a number, "spatial" or "feature"')
    if not isinstance(dim, Dim):
        size = ctx.integer("dim", 1, least=0)
        dim = ctx.new_dim(f"{ctx.name}_expand_dims", size, "feature" if is_feature else "spatial", at="dim")
    out = x.insert_dim(dim, axis)
    if where in _NEW_SPATIAL and out.time_axis is None and axis not in (out.batch_axis, out.feature_axis):
        if out.bare:
            message = f'would mark the new axis as time, but {x} was declared by "dims" and has no time mark'
            raise unsuitable(message, at="axis")
        out = out.replace(time=axis)
    return checked(out, "dim")


def _new_place(ctx: Context, x: TensorType, where: str) -> int:
    if not x.rank:
        return 0
    if where in _NEW_SPATIAL:
        return x.rank - (not x.sparse)
    if where not in ("f", "feature"):
        raise ctx.unknown_name("axis", ctx.option("axis"), (*_NEW_SPATIAL, "feature", "f"))
    if x.sparse:
        raise unsuitable(f"cannot add a feature axis to the sparse input {x}", at="axis")
    return x.rank if x.feature_axis is None else x.feature_axis + 1


@layer_rule("swap_axes")
def swap_axes(ctx: Context) -> TensorType:
    x = ctx.input()
    first, second = ctx.axis(x, "axis1"), ctx.axis(x, "axis2")
    if first == second:
        raise invalid(f"swaps the axis {x.dims[first]} with itself", at="axis2")
    order = list(range(x.rank))
    order[first], order[second] = second, first
    time, feature = (order[mark] if isinstance(mark, int) else mark for mark in (x.time_axis, x.feature_mark))
    return x.replace(dims=[x.dims[axis] for axis in order], time=time, feature=feature)


@layer_rule("transpose")
def transpose(ctx: Context) -> TensorType:
    x, perm = ctx.input(), ctx.option("perm")
    if not isinstance(perm, dict) and not (isinstance(perm, (list, tuple)) and len(perm) == x.rank):
        raise ctx.bad_value("perm", f"a dict, or a list of all the axes of {x}")
    placed = {
        described_axis(ctx, x, place, "perm", numbered=True): described_axis(ctx, x, axis, "perm")
        for place, axis in (perm.items() if isinstance(perm, dict) else enumerate(perm))
    }
    if len(set(placed.values())) != len(perm):
        raise invalid(f"names an axis of {x} twice", at="perm")
    rest = (axis for axis in range(x.rank) if axis not in placed.values())
    return x.transpose([placed[place] if place in placed else next(rest) for place in range(x.rank)])
