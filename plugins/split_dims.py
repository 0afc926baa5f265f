"""One axis into several."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Any

from netlint.plugin import Context, Dim, Fault, TensorType, codes, layer_rule
from netlint_plugins._axes import identify
from netlint_plugins._faults import unsuitable
from netlint_plugins._sliding import refuse_numpy


@layer_rule("split_dims")
def split_dims(ctx: Context) -> TensorType:
    """One axis becomes the pieces in "dims". One of them may be left open, and takes the rest."""
    x, given = ctx.input(), _read_dims(ctx)
    x = x.batch_major() if isinstance(ctx.option("axis"), int) else x
    axis, padded = ctx.axis(x), ctx.option("pad_to_multiples", None)
    old = x.dims[axis]
    padded = old.is_dynamic if padded is None else bool(padded)

    pieces, rest = (_into_tags if isinstance(given[0], Dim) else _into_sizes)(ctx, old, given, padded)
    out = _with_pieces(ctx, x, axis, pieces, rest)
    ctx.building(out)

    if old.is_dynamic and not old.is_batch and rest is not None and pieces[rest] != old:
        _check_old_lengths(ctx, x, axis, rest)
    if not old.is_batch or ctx.dialect.has("split_dims_keeps_kind"):
        _check_padding(old, given, pieces, padded)
    return out


def _check_old_lengths(ctx: Context, x: TensorType, axis: int, rest: int) -> None:
    """Old releases look for the lengths in the input, at the place that the rest has in the output."""
    misplaced = rest > 0 and axis + rest not in x.dynamic_axes
    for change in ("split_dims_pads", *["split_dims_moves_lengths"] * misplaced):
        if ctx.dialect.lacks(change):
            message = f"cannot split the dynamic axis {x.dims[axis]} into {ctx.option('dims')} in this release"
            raise unsuitable(message, at="dims", note=ctx.dialect.history(change))


def _with_pieces(ctx: Context, x: TensorType, axis: int, pieces: list[Dim], rest: int | None) -> TensorType:
    """`x` with the pieces in place of an axis. Of these, the rest is time, and the last one holds the features."""
    out, time, feature = x.with_dims([*x.dims[:axis], *pieces, *x.dims[axis + 1 :]]), x.time_axis, x.feature_axis
    if (batches := sum(dim.is_batch for dim in out.dims)) > 1 or (x.dims[axis].is_batch and not batches):
        raise unsuitable("must leave exactly one batch axis", at="dims")

    def place(mark: int, within: int) -> int:
        return mark + (within if mark == axis else len(pieces) - 1 if mark > axis else 0)

    in_time = _of_kind(pieces, "spatial")[0] if rest is None else rest
    in_feature = _of_kind(pieces, "feature")[-1] if ctx.dialect.has("split_dims_keeps_kind") else len(pieces) - 1
    if (
        feature == axis
        and rest is not None
        and rest != in_feature
        and ctx.dialect.has("split_dims_marks_wrong_feature")
    ):
        in_feature = rest
        _warn_of_wrong_mark(ctx, pieces, rest)
    is_static = time is not None and time != axis and not x.dims[time].is_dynamic
    keeps_time = is_static and ctx.dialect.lacks("split_dims_resets_feature")
    if time is None or keeps_time or ctx.dialect.has("split_dims_marks_time"):
        out = out.replace(time=None if time is None else place(time, in_time))
    if feature is not None and ctx.dialect.has("split_dims_marks_feature"):
        out = out.with_marks(out.time_axis, place(feature, in_feature))
    elif isinstance(x.feature_mark, int) and ctx.dialect.lacks("split_dims_resets_feature"):
        out = out.replace(feature=feature)  # the number stays, whichever axis has it now
    return out


def _read_dims(ctx: Context) -> Sequence[Any]:
    given = ctx.option("dims")
    if isinstance(given, (list, tuple)) and given:
        if all(isinstance(size, Dim) for size in given):
            return given
        if all(isinstance(size, int) and (size > 0 or size == -1) for size in given) and given.count(-1) <= 1:
            refuse_numpy(ctx, [size for size in given if size > 0], "dims", "sizes_are_plain_integers")
            return given
    raise ctx.bad_value("dims", "dim tags, or positive sizes with one -1 at most")


def _of_kind(pieces: Sequence[Dim], kind: str) -> list[int]:
    return [index for index, piece in enumerate(pieces) if piece.kind == kind] or [*range(len(pieces))]


def _remainder(old: Dim, sizes: Sequence[int], padded: bool) -> Any:
    """The size that -1 stands for. Without a -1, the sizes must multiply to that of the axis."""
    total, fixed = old.size_or_unknown, prod(size for size in sizes if size > 0)
    if not isinstance(total, int):
        return total
    if -1 not in sizes and fixed != total:
        message = f"splits an axis of size {total} into {' x '.join(map(str, sizes))}, which is {fixed}"
        raise unsuitable(message, at="dims", dims=[old])
    if sizes.count(-1) > 1:
        raise unsuitable(f"splits the static axis {old} into several dynamic ones", at="dims", dims=[old])
    if total % fixed and not padded:
        raise unsuitable(f"splits an axis of size {total}, which {fixed} does not divide", at="dims", dims=[old])
    return -(-total // fixed)


def _rest_tag(ctx: Context, old: Dim, index: int, size: Any, others: int) -> Dim:
    if others == 1:
        return old
    name = f"{ctx.name}_split_dims{index}_rem"
    rest = ctx.new_dim(
        name,
        size,
        old.kind,
        at="dims",
        base=old,
        varies_over=old.varies_over,
    )
    rest.loopable, rest.derives_since = False, "split_dims_moves_lengths"
    return rest


def _into_sizes(ctx: Context, old: Dim, sizes: Sequence[int], padded: bool) -> tuple[list[Dim], int | None]:
    """The new tags, and which of them takes what is left of the axis."""
    left, rest = _remainder(old, sizes, padded), sizes.index(-1) if -1 in sizes else None
    keeps_kind = ctx.dialect.has("split_dims_keeps_kind")
    kind = old.kind if keeps_kind and not old.is_batch else "spatial"
    pieces = [ctx.new_dim(f"{ctx.name}_split_dims{index}", size, kind, at="dims") for index, size in enumerate(sizes)]
    if rest is not None:
        pieces[rest] = _rest_tag(ctx, old, rest, left, -prod(sizes))
    elif not keeps_kind and (old.is_batch or not old.is_dynamic):
        pieces[-1] = _rest_tag(ctx, old, len(sizes) - 1, None if old.is_batch else sizes[-1], prod(sizes[:-1]))
    return pieces, rest


def _into_tags(ctx: Context, old: Dim, tags: Sequence[Dim], padded: bool) -> tuple[list[Dim], int | None]:
    sizes = [tag.size or -1 for tag in tags]
    left = _remainder(old, sizes, padded)
    open_ended = [index for index, tag in enumerate(tags) if tag == old]
    open_ended = open_ended or [index for index, size in enumerate(sizes) if size == -1]
    if len(open_ended) != 1:
        return list(tags), None
    rest = open_ended[0]
    others = prod(size for index, size in enumerate(sizes) if size > 0 and index != rest)
    size = sizes[rest] if sizes[rest] > 0 else left
    if isinstance(size, int) and size * others != old.size:
        raise unsuitable(f"splits the axis {old}, which {others} does not divide", at="dims", dims=[old])
    identify(_rest_tag(ctx, old, rest, size, others), tags[rest], ("dims", rest))
    return list(tags), rest


def _check_padding(old: Dim, given: Sequence[Any], pieces: Sequence[Dim], padded: bool) -> None:
    """An axis of unknown length is padded to a multiple of the fixed sizes, for which one piece must be left open."""
    if isinstance(given[0], int):
        fixed, open_ended = [size for size in given if size > 0], given.count(-1)
    else:
        fixed = [piece.size for piece in pieces if piece.size]
        open_ended = sum(piece.is_batch or piece.varies_over is None for piece in pieces)
    if open_ended > 1:
        raise unsuitable("has several dims whose lengths nothing defines", at="dims")
    if old.is_dynamic and not padded and (len(fixed) != len(pieces) - 1 or prod(fixed) != 1):
        raise unsuitable(f"cannot split the dynamic axis {old} without padding it", at="pad_to_multiples")
    if isinstance(size := old.size_or_unknown, int) and size % prod(fixed):
        message = f"splits an axis of size {size}, which {prod(fixed)} does not divide"
        raise unsuitable(message, at="dims", dims=[old], note="pad_to_multiples works on dynamic axes only.")
    if padded and len(fixed) == len(pieces):
        if old.is_dynamic:
            message = f"splits the dynamic axis {old} into fixed sizes"
            raise unsuitable(message, at="dims", dims=[old], help="let one of them be -1")
        raise unsuitable("pads to a multiple, but has no -1 in its dims", at="pad_to_multiples")


def _warn_of_wrong_mark(ctx: Context, pieces: Sequence[Dim], rest: int) -> None:
    sizes = tuple(piece.size_or_unknown for piece in pieces)
    message = f"marks the axis of size {sizes[rest]} as the feature axis in this release, not the last one"
    note = (
        "RETURNN 1.20210922.145802 to 1.20211001.101325 have this bug. A conv after it takes that axis for its"
        " channels, and its checkpoints fit no other release."
    )
    plain = all(isinstance(size, int) for size in sizes)
    advice = f'use another release, or write "dims": {sizes}' if plain else "use another release"
    edits = ctx.edit("dims", sizes) if plain else ()
    ctx.report(Fault(codes.SPLIT_DIMS_FEATURE_BUG, message, at="dims", note=note, help=advice, edits=edits), "warning")
