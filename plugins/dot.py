"""`dot`: a batched matrix product."""

from __future__ import annotations

from typing import Any, NamedTuple

from netlint.plugin import Context, Dim, Fault, TensorType, describe_axis, layer_rule, map_axes
from netlint_plugins._axes import checked
from netlint_plugins._faults import invalid, mismatch, pointing_at, unsuitable, wrong_axis
from netlint_plugins._options import holds_integer, numbered_axes, two_sources
from netlint_plugins._results import INDEX_DTYPES

_OLD_DEFAULTS = {"red1": -1, "red2": -2, "var1": -2, "var2": -1}
_NEVER_MASKED = ("source", "linear", "conv", "pool", "combine", "rec", "dot", "split_dims", "concat")


class _Side(NamedTuple):
    """One factor. Its axes are summed over, its own, or else shared with the other factor."""

    x: TensorType
    summed: list[int]
    own: list[int]

    @property
    def shared(self) -> list[int]:
        return [axis for axis in range(self.x.rank) if axis not in self.summed + self.own]

    def dims(self, axes: list[int]) -> list[Dim]:
        return [self.x.dims[axis] for axis in axes]


@layer_rule("dot")
def dot(ctx: Context) -> TensorType:
    x, y = two_sources(ctx)
    if ctx.has("reduce") and (ctx.has("red1") or ctx.has("red2")):
        raise invalid('has "reduce" as well as "red1" or "red2"', at="reduce")
    keys = ("reduce", "reduce") if ctx.has("reduce") else ("red1", "red2")
    old = _is_old_style(ctx, keys)
    a, b = _Side(x, _axes(ctx, x, keys[0], old), []), _Side(y, _axes(ctx, y, keys[1], old), [])
    _check_counts(ctx, a, b, keys)
    a, b = _with_own_axes(ctx, a, b, old)
    pairs = _pair_shared(ctx, a, b)
    dims = a.dims(a.shared + a.own) + b.dims(b.own)
    if old and not b.own and ctx.option("add_var2_if_empty", True):
        dims.append(ctx.new_dim(f"{ctx.name}:dot:dummy-var2", 1, at="var2"))
    out = TensorType(dims, y.dtype if x.sparse else x.dtype)
    from_x, from_y = a.shared + a.own, [*pairs.values(), *[-1] * len(a.own), *b.own]
    if x.time_axis in from_x:
        out = out.replace(time=from_x.index(x.time_axis))
    elif y.time_axis in from_y:
        out = out.replace(time=from_y.index(y.time_axis))
    elif x.time_axis is None and y.time_axis is None:
        out = out.replace(time=None)
    ctx.building(checked(out))
    _check_same(ctx, a.dims(a.shared), b.dims(list(pairs.values())), "pairs", a, b, "from")
    _check_same(ctx, a.dims(a.summed), b.dims(b.summed), "sums over", a, b, keys[0])
    _check_product(ctx, a, b)
    dynamic = [[dim for dim in side.dims(side.summed) if dim.is_dynamic] for side in (a, b)]
    fault = all(dynamic) and ctx.option("use_mask", True) and _masking_fault(ctx, a, b, dynamic, keys[0])
    if fault and ctx.dialect.has("dot_masks_its_sources"):
        fault.note = ctx.dialect.history("dot_masks_its_sources")
        raise fault
    return out


def _masking_fault(ctx: Context, a: _Side, b: _Side, dynamic: list[list[Dim]], at: str) -> Fault | None:
    """To sum over a dynamic axis, RETURNN zeroes the padding of one factor, unless it knows that to be zero."""
    advice = 'set "use_mask": False'
    if any(dim.is_batch for dim in dynamic[0]):
        return unsuitable("sums over the batch, which it cannot mask", at=at, help=advice)
    maskable = [
        all(over in side.x.dims for dim in dims for over in dim.varies_over or ())
        for side, dims in zip((a, b), dynamic, strict=True)
    ]
    second = ctx.sources()[1]
    unmasked = second.facts.get("computed_by", second.layer_class) in _NEVER_MASKED
    if not maskable[0] and (not maskable[1] or (a.x.rank < b.x.rank and unmasked)):
        message = f"must mask the axis {dynamic[0][0]} of {a.x}, which lacks the batch axis that its lengths need"
        return unsuitable(message, at=at, help=advice)
    return None


def _is_old_style(ctx: Context, keys: tuple[str, str]) -> bool:
    """Whether axes may be numbered and have defaults. What newer versions refuse is read as older ones would."""
    refused = False
    if not all(map(ctx.has, keys)):
        ctx.refuse("dot_named_axes", "does not say which axes to reduce", help='add "reduce"')
        refused = True
    if ctx.option("add_var2_if_empty", False):
        ctx.refuse("dot_named_axes", "sets add_var2_if_empty", at="add_var2_if_empty", help="use an expand_dims layer")
    if "auto" in (ctx.option("var1", None), ctx.option("var2", None)):
        if ctx.dialect.lacks("dot_takes_auto"):
            at = "var1" if ctx.option("var1", None) == "auto" else "var2"
            raise wrong_axis(
                f'has {at} = "auto", which names no axis', at=at, note=ctx.dialect.history("dot_takes_auto")
            )
        return False
    return refused or not ctx.dialect.has("dot_named_axes")


def _axes(ctx: Context, x: TensorType, at: str, old: bool) -> list[int]:
    description = ctx.option(at, _OLD_DEFAULTS[at]) if old and at in _OLD_DEFAULTS else ctx.option(at)
    if not holds_integer(description):
        return ctx.axes(x, at)
    with pointing_at(at):
        axes = numbered_axes(x, description)
    if ctx.has(at) and ctx.dialect.has("dot_named_axes"):
        names: Any = [describe_axis(x, axis) for axis in axes]
        better = None if None in names or at == "reduce" else names[0] if isinstance(description, int) else names
        advice = f"use {better!r}" if better else "name it by a dim tag"
        edits = ctx.edit(at, better, safe=True) if better else ()
        ctx.refuse("dot_named_axes", f"numbers an axis in {at}", at=at, help=advice, edits=edits)
    elif ctx.has(at) and not old:
        raise ctx.bad_value(at, 'a name or a dim tag, not a number, since var1 or var2 is "auto"')
    return axes


def _check_counts(ctx: Context, a: _Side, b: _Side, keys: tuple[str, str]) -> None:
    """Reducing over a sparse dim is a lookup: it has no axis on that side, and one on the other."""
    for side, other, at in ((a, b, keys[0]), (b, a, keys[1])):
        if ctx.has(at) and ctx.option(at) == side.x.sparse_dim and not side.summed and len(other.summed) == 1:
            return
    for side, at in ((a, keys[0]), (b, keys[1])):
        if not side.summed:
            wanted = ctx.option(at)
            dims = [wanted, *filter(None, [side.x.feature_dim])] if isinstance(wanted, Dim) else []
            raise wrong_axis(f"reduces over {wanted!r}, which names no axis of {side.x}", at=at, dims=dims)
    if len(a.summed) != len(b.summed):
        raise mismatch(f"reduces over {a.dims(a.summed)} of {a.x}, but over {b.dims(b.summed)} of {b.x}", at=keys[1])


def _with_own_axes(ctx: Context, a: _Side, b: _Side, old: bool) -> tuple[_Side, _Side]:
    automatic = [not old and ctx.option(at, "auto") == "auto" for at in ("var1", "var2")]
    if all(automatic):
        return a._replace(own=_unmatched(ctx, a, b)), b._replace(own=_unmatched(ctx, b, a))
    if any(automatic):
        raise invalid('needs both "var1" and "var2", or neither', at="var2" if automatic[0] else "var1")
    a, b = a._replace(own=_axes(ctx, a.x, "var1", old)), b._replace(own=_axes(ctx, b.x, "var2", old))
    if ctx.loop and ctx.has("var1") and ctx.has("var2"):
        # Options written for one step say nothing of the loop's axis. It is a factor's own if only that one has it.
        left = [
            [axis for axis, dim in enumerate(side.x.dims) if dim == ctx.loop.axis and axis not in side.own]
            for side in (a, b)
        ]
        if not all(left):
            a, b = a._replace(own=a.own + left[0]), b._replace(own=b.own + left[1])
    for side, at in ((a, "var1"), (b, "var2")):
        if both := side.dims([axis for axis in side.own if axis in side.summed]):
            raise invalid(f"both keeps and reduces the axis {both[0]} of {side.x}", at=at, dims=both)
    return a, b


def _unmatched(ctx: Context, side: _Side, other: _Side) -> list[int]:
    loose = not ctx.dialect.has("dot_strict_matching")
    leniency = ctx.leniency(by_size=loose, any_kind=loose, placeholders=loose)
    if loose and ctx.dialect.lacks("derived_axes_need_one_size"):
        stretch = ctx.dialect.lacks("size_one_axes_do_not_match") and ctx.dialect.lacks("dot_never_broadcasts")
        leniency = leniency._replace(derived=True, broadcast=stretch)
    candidates = other.dims(other.shared)
    return [axis for axis in side.shared if not any(leniency.match(side.x.dims[axis], dim) for dim in candidates)]


def _pair_shared(ctx: Context, a: _Side, b: _Side) -> dict[int, int]:
    if len(a.shared) == len(b.shared):
        pairs = map_axes(a.x, a.shared, b.x, ctx.leniency(by_size=True, any_kind=True))
        if sorted(pairs.values()) == b.shared:
            return pairs
    left, right = a.dims(a.shared), b.dims(b.shared)
    lone = [dim for dim in left + right if dim not in left or dim not in right]
    message = f"cannot pair the remaining axes {left} of {a.x} with {right} of {b.x}"
    advice = 'name each axis that only one source has in "var1" or "var2"'
    raise mismatch(message, at="var1" if len(left) > len(right) else "var2", dims=lone, help=advice)


def _check_same(ctx: Context, left: list[Dim], right: list[Dim], verb: str, a: _Side, b: _Side, at: str) -> None:
    for one, other in zip(left, right, strict=False):
        if one != other and (one.size is None or one.size != other.size):
            if None in (one.size, other.size) and ctx.dialect.lacks("dot_compares_dynamic_axes"):
                continue
            message = f"{verb} the axes {one} of {a.x} and {other} of {b.x}, which differ"
            raise mismatch(message, at=at, dims=[one, other])


def _check_product(ctx: Context, a: _Side, b: _Side) -> None:
    if not a.summed or not b.summed:
        indices = (b if a.summed else a).x
        if indices.dtype not in (None, *INDEX_DTYPES):
            raise unsuitable(f"reduces over no axis of {indices}, which holds no indices either", at="from")
        return
    if None not in (a.x.dtype, b.x.dtype) and (a.x.dtype != b.x.dtype or a.x.dtype == "bool"):
        raise unsuitable(f"cannot multiply {a.x.dtype} by {b.x.dtype}", at="from", help="cast the sources")
