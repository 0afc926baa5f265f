"""Layers that join their sources along an axis."""

from __future__ import annotations

from functools import reduce
from operator import add

from netlint.plugin import Context, Dim, OpaqueTensor, TensorType, Undecidable, layer_rule
from netlint_plugins._axes import declared, fit
from netlint_plugins._faults import contradiction, mismatch, wrong_axis
from netlint_plugins._options import described_axis, some_sources


@layer_rule("concat", sources="on demand")
def concat(ctx: Context) -> TensorType:
    pairs = ctx.option("from")
    is_list = isinstance(pairs, (list, tuple)) and pairs
    if not is_list or not all(isinstance(pair, (list, tuple)) and len(pair) == 2 for pair in pairs):
        raise ctx.bad_value("from", 'a list of pairs such as ("layer", "F")')
    ctx.use_as_sources([ctx.layer(("from", index, 0)) for index in range(len(pairs))])
    parts = [source.output for source in ctx.sources()]
    if not all(x.known for x in parts) and all(pair[1] in ("F", "f", "feature") for pair in pairs):
        return OpaqueTensor(_joined(ctx, [x.feature_dim for x in parts if x.feature_dim]))
    axes = [ctx.axis(x, ("from", index, 1)) for index, x in enumerate(parts)]
    joined = _joined(ctx, [x.dims[axis] for x, axis in zip(parts, axes, strict=True)])
    out = ctx.common([x.replace_dim(axis, joined) for x, axis in zip(parts, axes, strict=True)], allow_broadcast=True)
    ctx.building(out)
    place = described_axis(ctx, out, joined, "from")
    for index, (x, axis) in enumerate(zip(parts, axes, strict=True)):
        wanted = out.replace_dim(place, x.dims[axis])
        _check_part(ctx, x, wanted, ("from", index), stretches=bool(ctx.option("allow_broadcast", False)))
    return out


def _joined(ctx: Context, dims: list[Dim]) -> Dim:
    total: Dim = reduce(add, dims)
    given = ctx.dim("out_dim")
    if given is None:
        return total
    if given.is_dynamic and given.root.operator and not total.is_dynamic:
        raise Undecidable("its out_dim is a dynamic term, which RETURNN may take for undefined", ctx.span("out_dim"))
    if given.varies_over is None:
        declared(ctx, total)
    sizes = {given.size_or_unknown, total.size_or_unknown}
    if len(sizes) > 1 and "?" not in sizes:
        raise contradiction(f"declares the out_dim {given}, but joins {dims}", at="out_dim", dims=[given, *dims])
    return given


def _check_part(ctx: Context, x: TensorType, wanted: TensorType, at: tuple[str, int], *, stretches: bool) -> None:
    aligned = fit(ctx, x, wanted, at)
    if x.rank < wanted.rank and not stretches:
        lacking = [dim for dim in wanted.dims if dim not in aligned.dims]
        message = f"cannot join {x}, which lacks the axes {lacking}"
        raise mismatch(message, at=at, dims=lacking, help='set "allow_broadcast" if this is meant')
    for own, other in zip(aligned.dims, wanted.dims, strict=True):
        sizes = {own.size_or_unknown, other.size_or_unknown} - {None, "?"} - ({1} if stretches else set())
        if len(sizes) > 1:
            raise mismatch(f"cannot join {x}: its axis {own} is not {other}", at=at, dims=[own, other])


@layer_rule("stack")
def stack(ctx: Context) -> TensorType:
    parts = [source.output for source in some_sources(ctx)]
    common = ctx.common(parts)
    dim = declared(ctx, ctx.new_dim(f"{ctx.name}:stack", len(parts), at="from"), "out_spatial_dim")
    axis = ctx.integer("axis", None)
    if axis is not None and not -common.rank - 1 <= axis <= common.rank:
        raise wrong_axis(f"cannot put a new axis at {axis} in {common}", at="axis")
    out = common.insert_dim(dim, axis)
    ctx.building(out)
    for index, x in enumerate(parts):
        _check_part(ctx, x, common, ("from", index), stretches=True)
    return out
