"""Layers that cut parts out of an axis."""

from __future__ import annotations

from typing import Any

from netlint.plugin import BATCH, Context, Dim, Layer, OpaqueTensor, TensorType, Undecidable, layer_rule
from netlint_plugins._axes import declared, keep_tensor_name
from netlint_plugins._faults import contradiction, invalid, missing, no_features, unsuitable
from netlint_plugins._options import dim_list, is_int, keeps_features, layer_or_value, named_axis
from netlint_plugins._results import require_dtype, require_indices, require_lengths
from netlint_plugins.gather import gathered

_MOST_SPLITS = 10_000


@layer_rule("slice", limit="A slice of the batch axis is unknown: RETURNN gives it a tag that is only half a batch.")
def slice_(ctx: Context) -> TensorType:
    x = ctx.input()
    if keeps_features(ctx, x):
        return x
    axis = ctx.axis(x)
    old = x.dims[axis]
    start, end, step = (ctx.integer(f"slice_{part}", None) for part in ("start", "end", "step"))
    if old.is_batch and (start or end is not None or step not in (None, 1)):
        raise Undecidable("it slices the batch axis", ctx.span("axis"))
    if ctx.dialect.has("slice_is_a_term"):
        new = _sliced_term(ctx, old, start or 0, end, step)
    else:
        size = None if old.size is None else len(range(old.size)[start : end : step or None])
        new = ctx.new_dim(f"{ctx.name}:slice", size, old.kind, at="axis", varies_over=old.varies_over)
    out = x.replace_dim(axis, declared(ctx, new))
    ctx.building(out)
    if step == 0:
        raise ctx.bad_value("slice_step", "other than zero")
    size = new.size
    real = size if old.size is None else len(range(old.size)[start:end:step])
    if size is not None and (size != real or size < 0):
        cut = ":".join("" if part is None else str(part) for part in (start, end, step)).removesuffix(":")
        at = "slice_start" if end is None else "slice_end"
        raise unsuitable(f"takes [{cut}] of the axis {old}, which does not give {size} entries", at=at, dims=[old])
    return out


def _sliced_term(ctx: Context, dim: Dim, start: int, end: int | None, step: int | None) -> Dim:
    """RETURNN trusts the options: an end that is not negative gives a static axis, whatever the input has."""
    if start < 0:
        raise ctx.bad_value("slice_start", "zero or more")
    if end is not None and end >= 0:
        dim = ctx.new_dim(f"{ctx.name}:slice-end", end - start, dim.kind, at="slice_end")
    else:
        dim = dim.sub_left(start) if start else dim
        dim = dim - -end if end else dim
    return dim.divide(abs(step), "ceildiv") if step else dim


@layer_rule("slice_nd")
def slice_nd(ctx: Context) -> TensorType:
    start, size = layer_or_value(ctx, "start"), layer_or_value(ctx, "size")
    x = ctx.input()
    if keeps_features(ctx, x, "T"):
        return x
    axis = named_axis(ctx, x, "axis", "T")
    if not (start is None or is_int(start) or isinstance(start, Layer)):
        raise ctx.bad_value("start", "an integer or the name of a layer")
    starts = start.output if isinstance(start, Layer) else TensorType([], "int32")
    require_indices(starts, "start")
    window = _window(ctx, x.dims[axis], starts, size)
    out = gathered(ctx, x, axis, starts.insert_dim(window, starts.rank))
    ctx.name_tensor(f"{ctx.name}_gather_output")
    ctx.building(out)
    if size is None and not (start and x.dims[axis].is_dynamic) and not ctx.dim("out_spatial_dim"):
        require_lengths(ctx, window, 'give a "size", or use a slice layer')
    if isinstance(start, Layer):
        _check_starts(ctx, x, x.dims[axis], starts)
    else:
        _check_fixed_start(ctx, x.dims[axis], start or 0, window)
    return out


def _window(ctx: Context, cut: Dim, starts: TensorType, size: Any) -> Dim:
    given, name = ctx.dim("out_spatial_dim"), f"sliced-time:{ctx.name}"
    if isinstance(size, Dim):
        if given and given.varies_over is None:
            given.declare_same_as(size)
        if given and given != size:
            message = f"declares the out_spatial_dim {given}, but its size is {size}"
            raise contradiction(message, at="out_spatial_dim", dims=[given, size])
        return given or size
    if isinstance(size, Layer):
        dim = size.facts.get("length_of") or ctx.new_dim(name, None, at="size", varies_over=size.output.dims)
    elif size is None or is_int(size):
        over = ctx.common([starts, TensorType(cut.varies_over or ())], allow_broadcast=True).dims
        dim = ctx.new_dim(name, size, at="size", base=cut, varies_over=over)
    else:
        raise ctx.bad_value("size", "an integer, a dim tag, the name of a layer or None")
    declared(ctx, dim, "out_spatial_dim")
    return given or dim


def _check_starts(ctx: Context, x: TensorType, cut: Dim, starts: TensorType) -> None:
    require_dtype(starts, "int32", at="start", help="cast it")
    size = ctx.option("size")
    is_static_tag = isinstance(size, Dim) and not size.is_dynamic and not ctx.option("min_size", None)
    if is_static_tag and ctx.dialect.has("slice_nd_static_tag_broken"):
        message = f"has the static tag {size} as its size, which RETURNN cannot combine with a start from a layer"
        raise invalid(
            message,
            at="size",
            help='give the number as "size" and the tag as "out_spatial_dim"',
            note=ctx.dialect.history("slice_nd_static_tag_broken"),
        )
    if not cut.is_dynamic and (x.rank < 2 or x.dims[1].is_dynamic):
        message = f"cannot slice the static axis {cut} of {x}: RETURNN then needs a static axis in second place"
        raise unsuitable(message, at="axis", dims=[cut], help="transpose the input")
    if BATCH in (cut.varies_over or ()) and starts.batch_axis is None:
        ctx.refuse("broadcast_needs_out_shape", f"broadcasts its start {starts} over the batch", at="start")


def _check_fixed_start(ctx: Context, cut: Dim, start: int, window: Dim) -> None:
    if start < 0:
        raise ctx.bad_value("start", "zero or more")
    if cut.size is not None and window.size is not None and len(range(cut.size)[start:][: window.size]) != window.size:
        message = f"takes {window.size} entries from {start} on, but the axis {cut} ends before that"
        raise unsuitable(message, at="size", dims=[cut])


@layer_rule("split")
def split(ctx: Context) -> TensorType:
    x = ctx.input()
    keep_tensor_name(ctx)
    if not x.known and ctx.option("axis", None) in (None, "F", "f", "feature") and x.feature_dim:
        parts: list[TensorType] = [OpaqueTensor(dim) for dim in _parts(ctx, x.feature_dim)]
    else:
        axis = x.require_axis("feature") if ctx.option("axis", None) is None else named_axis(ctx, x)
        parts = [x.replace_dim(axis, dim) for dim in _parts(ctx, x.dims[axis])]
    for index, part in enumerate(parts):
        ctx.sub_output(str(index), part)
    is_wide = (
        x.known
        and x.feature_axis == x.rank - 1
        and any(not dim.is_dynamic and axis != x.time_axis for axis, dim in enumerate(x.dims[:-1]))
    )
    if is_wide and ctx.dialect.lacks("split_takes_any_layout"):
        ctx.building(x)
        if not (ctx.has("out_type") or ctx.has("n_out")):
            note = ctx.dialect.history("split_takes_any_layout")
            raise unsuitable(f"cannot split {x}, which has more than one static axis", at="from", note=note)
    return x


def _parts(ctx: Context, whole: Dim) -> list[Dim]:
    at = next((at for at in ("num_splits", "size_splits", "out_dims") if ctx.option(at, None)), None)
    if at is None:
        raise missing('needs "num_splits", "size_splits" or "out_dims"')
    total = whole.size_or_unknown
    if total is None:
        raise no_features(f"cannot split the axis {whole}, which is dynamic", at="axis", dims=[whole])
    sizes: list[Any] = []
    if at == "num_splits":
        count = ctx.integer(at, least=1)
        if isinstance(total, int) and total % count:
            raise unsuitable(f"cannot split the axis {whole} into {count} equal parts", at=at, dims=[whole])
        if count > _MOST_SPLITS:
            raise Undecidable(f"it splits into more than {_MOST_SPLITS} parts", ctx.span(at))
        sizes = [total // count if isinstance(total, int) else "?"] * count
    elif at == "size_splits":
        sizes = ctx.option(at)
        if not isinstance(sizes, (list, tuple)) or not all(isinstance(size, int) and size >= 0 for size in sizes):
            raise ctx.bad_value(at, "a list of sizes")
        _check_sum(sizes, whole, at)
    if not ctx.option("out_dims", None):
        # Equal parts are as wide as they are because of the whole, so drift is traced through them.
        origin = next(iter(whole.origins()), None) if at == "num_splits" else None
        names = (f"{ctx.name}_split{index}" for index in range(len(sizes)))
        return [
            Dim(name, size, whole.kind, origin=origin or ctx.origin(at))
            for name, size in zip(names, sizes, strict=True)
        ]
    dims = dim_list(ctx, "out_dims")
    _check_sum([dim.size_or_unknown for dim in dims], whole, "out_dims")
    return dims


def _check_sum(sizes: Any, whole: Dim, at: str) -> None:
    if "?" not in (*sizes, whole.size_or_unknown) and (None in sizes or sum(sizes) != whole.size):
        raise unsuitable(f"splits into {list(sizes)}, which do not add up to the axis {whole}", at=at, dims=[whole])
