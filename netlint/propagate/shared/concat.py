"""A layer's input: its sources, concatenated on their feature axes."""

from __future__ import annotations

from functools import reduce
from operator import add
from typing import Any

from netlint.model import codes, matching
from netlint.model.dims import Dim
from netlint.model.faults import Fault
from netlint.model.tensor import OpaqueTensor, TensorType
from netlint.propagate.graph.reading import Reader


def concatenated(ctx: Reader, in_dim: Dim | None) -> TensorType:
    """The type that RETURNN expects. Whether the sources can really be joined shows only in `verify`."""
    sources = ctx.sources()
    if not sources:
        raise Fault(codes.MISSING_OPTION, 'needs a source, but its "from" is empty', at="from")
    if len(sources) == 1:
        return _with_in_dim(sources[0].output, in_dim) if in_dim else sources[0].output
    tensors = [source.output for source in sources]
    if not all(tensor.known for tensor in tensors):
        features = [tensor.feature_dim for tensor in tensors]
        sizes_known = all(dim is not None and isinstance(dim.size_or_unknown, int) for dim in features)
        return OpaqueTensor(in_dim or (reduce(add, features) if sizes_known else None))
    common = ctx.common(tensors, any_features=True, allow_broadcast=True if ctx.raw("out_shape") else None)
    axis = common.feature_axis
    if axis is None:
        return common
    features = [tensor.dims[tensor.feature_axis] for tensor in tensors if tensor.feature_axis is not None]
    static = [dim for dim in features if dim and not dim.is_dynamic]
    if not static:
        raise Fault(codes.NO_FEATURE_AXIS, "joins sources whose feature axes have no static size", at="from")
    joined: Dim = reduce(add, static)
    if len(static) > 1:
        joined.root.derives_since = "merged_axes_are_terms"
    if in_dim and in_dim.size != joined.size:
        raise Fault(
            codes.CONTRADICTED_DECLARATION,
            f"expects the features {in_dim}, but its sources have {joined.size}",
            dims=[in_dim, joined],
        )
    return common.replace_dim(axis, (in_dim or joined).made_of(static, [x.name for x in ctx.sources()]))


def _with_in_dim(tensor: TensorType, in_dim: Dim) -> TensorType:
    if tensor.feature_dim == in_dim:
        return tensor
    if not tensor.known:
        return OpaqueTensor(in_dim)
    places = [axis for axis, dim in enumerate(tensor.dims) if dim == in_dim]
    if not places or tensor.sparse:
        dims = [in_dim, *filter(None, [tensor.feature_dim])]
        raise Fault(
            codes.CONTRADICTED_DECLARATION,
            f"expects the features {in_dim}, but its input is {tensor}",
            at="in_dim",
            dims=dims,
        )
    return tensor.replace(feature=max(places, key=lambda axis: tensor.dims[axis].match_priority))


def verify(ctx: Reader, joined: TensorType) -> None:
    """What RETURNN finds out when it really concatenates, and applies dropout."""
    if not joined.known:
        return
    sources = ctx.sources()
    if len(sources) > 1:
        for index, source in enumerate(sources):
            at = ("from", index)
            if source.output.sparse:
                raise Fault(codes.UNSUITABLE_INPUT, f"cannot concatenate {source.name!r}, which is sparse", at=at)
            if None not in (source.output.dtype, joined.dtype) and source.output.dtype != joined.dtype:
                raise Fault(
                    codes.UNSUITABLE_INPUT, f"cannot concatenate {source.output.dtype} with {joined.dtype}", at=at
                )
        if not _line_up([source.output for source in sources], joined):
            _verify_sizes(ctx, joined, [ctx.align(source.output, joined) for source in sources])
    dropout = ctx.raw("dropout")
    if isinstance(dropout, (int, float)) and dropout and (ctx.flags.train or ctx.raw("dropout_on_forward") is True):
        if joined.sparse or not (joined.dtype or "float").startswith(("float", "bfloat")):
            kind = "sparse" if joined.sparse else joined.dtype
            raise Fault(codes.UNSUITABLE_INPUT, f"applies dropout to {kind} input", at="dropout")
        if not 0 < dropout < 1:
            raise ctx.bad_value("dropout", "below 1 and not negative")
        if ctx.raw("dropout_axis") is not None:
            ctx.axes(joined, "dropout_axis")


def _line_up(parts: list[TensorType], joined: TensorType) -> bool:
    """The usual case, which needs no aligning: all have the same axes, and then their features."""
    if joined.feature_axis != joined.rank - 1 or not matching.differ_in_width([joined, *parts]):
        return False
    sizes: list[Any] = [part.dims[-1].size_or_unknown for part in parts]
    return "?" not in sizes and sum(sizes) == joined.dims[-1].size_or_unknown


def _verify_sizes(ctx: Reader, joined: TensorType, parts: list[TensorType]) -> None:
    axis = joined.feature_axis
    if axis is None:
        raise Fault(codes.NO_FEATURE_AXIS, f"cannot concatenate its sources: {joined} has no feature axis", at="from")
    known = [part.dims[axis].size_or_unknown for part in parts]
    expected = joined.dims[axis].size_or_unknown
    fits = "?" in (*known, expected) or (None not in known and sum(known) == expected)  # type: ignore[arg-type]
    for place, dim in enumerate(joined.dims):
        # An axis that a source lacks is stretched to fit. One that it has is not, even if its size is 1.
        own = [
            part.dims[place] for part, x in zip(parts, ctx.sources(), strict=True) if part.dims[place] in x.output.dims
        ]
        fits &= place == axis or len({each.size_or_unknown for each in (dim, *own)} - {None, "?"}) <= 1
    if not fits:
        shapes = " and ".join(str(source.output) for source in ctx.sources()[:4])
        dims = [part.dims[axis] for part in parts]
        raise Fault(
            codes.AXES_MISMATCH, f"cannot concatenate {shapes}: their axes do not line up", at="from", dims=dims
        )
