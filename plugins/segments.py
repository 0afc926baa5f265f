"""The layers of segmental models. Most of them write to a tensor's shape, which newer releases forbid."""

from __future__ import annotations

from typing import Any

from netlint.plugin import BATCH, Context, Dim, TensorType, layer_rule
from netlint_plugins._axes import marked
from netlint_plugins._faults import invalid, mismatch, unsuitable
from netlint_plugins._results import require_dtype


def _input(ctx: Context, *, labels: bool = False) -> TensorType:
    """The input of a class that only old releases can build."""
    x = ctx.input()
    _refuse_if(ctx, "segment_layers_broken")
    if labels and not x.sparse:
        raise unsuitable(f"needs sparse input, but gets {x}", at="from")
    return x


def _refuse_if(ctx: Context, change: str) -> None:
    if ctx.dialect.has(change):
        message = f"is of the class {ctx.option('class')!r}, which this release of RETURNN has but cannot build"
        advice = "set --returnn-version if the config is for an older release"
        raise unsuitable(message, at="class", help=advice, note=ctx.dialect.history(change))


def _sized(ctx: Context, at: str, kind: str) -> Dim:
    return ctx.new_dim(f"{ctx.name}:{at}", ctx.integer(at, least=1), kind, at=at)


def _one(ctx: Context, kind: str) -> Dim:
    return ctx.new_dim(f"{ctx.name}:one", 1, kind)


def _marked(x: TensorType, marks: Any) -> list[Dim]:
    return [marked(x, mark) for mark in marks]


def _new_time(ctx: Context, x: TensorType) -> TensorType:
    return x.replace_dim(x.require_axis("time"), ctx.new_dim(f"{ctx.name}:segment", None))


@layer_rule("segment_input")
def segment_input(ctx: Context) -> TensorType:
    return _new_time(ctx, _input(ctx))


@layer_rule("unsegment_input")
def unsegment_input(ctx: Context) -> TensorType:
    return _new_time(ctx, _input(ctx).batch_major())


@layer_rule("classes_to_segments")
def classes_to_segments(ctx: Context) -> TensorType:
    x = _input(ctx, labels=True).batch_major()
    return _new_time(ctx, x).with_feature(_sized(ctx, "num_classes", "feature"))


@layer_rule("classes_to_length_distribution", "classes_to_length_distribution_global")
def length_distribution(ctx: Context) -> TensorType:
    _input(ctx, labels=True)
    if ctx.one_of("broadcast_axis", ("time", "feature"), "time") == "time":
        return TensorType([BATCH, _one(ctx, "spatial"), _sized(ctx, "window", "feature")], time=1)
    return TensorType([BATCH, _sized(ctx, "window", "spatial"), _one(ctx, "feature")], time=1)


@layer_rule("segment_alignment")
def segment_alignment(ctx: Context) -> TensorType:
    _input(ctx, labels=True)
    return TensorType([BATCH, _sized(ctx, "window", "spatial"), _sized(ctx, "num_classes", "feature")], time=1)


@layer_rule("flatten_time")
def flatten_time(ctx: Context) -> TensorType:
    dtype = _input(ctx).dtype
    frames = ctx.new_dim(f"{ctx.name}:frames", None, "feature")
    return TensorType([BATCH, _one(ctx, "spatial"), frames], dtype, time=1, feature=2)


@layer_rule("swap_time_feature")
def swap_time_feature(ctx: Context) -> TensorType:
    x = _input(ctx)
    return TensorType(_marked(x, ("batch", "feature", "time")), x.dtype, time=1, feature=2)


@layer_rule("fill_unused")
def fill_unused(ctx: Context) -> TensorType:
    x = ctx.input()
    ctx.building(x)
    _refuse_if(ctx, "fill_unused_broken")
    _require_sequence_of_vectors(x)
    return x


def _require_sequence_of_vectors(x: TensorType) -> None:
    if x.rank != 3:
        raise unsuitable(f"needs a batch, a time and a feature axis, but gets {x}", at="from")


def _scores(ctx: Context, sources: int) -> TensorType:
    if len(ctx.sources()) < sources:
        raise invalid(f"needs {sources} in its sources, but has {len(ctx.sources())}", at="from")
    first = ctx.sources()[0]
    ctx.name_tensor(first.tensor_name)
    ctx.building(first.output)
    require_dtype(first.output, "float32")
    return first.output


@layer_rule("apply_length_distribution")
def apply_length_distribution(ctx: Context) -> TensorType:
    x = _scores(ctx, 2)
    lengths = ctx.sources()[1].output
    _require_sequence_of_vectors(lengths)
    marks = ("batch", "feature", "time") if x.batch_axis == 0 else ("feature", "batch", "time")
    for own, dim in zip(reversed(x.dims), reversed(_marked(lengths, marks)), strict=False):
        if len({own.size, dim.size} - {None, 1}) > 1:
            raise mismatch(f"cannot scale the axis {own} of its scores by {dim}", at="from", dims=[own, dim])
    return x


@layer_rule("normalize_length_scores")
def normalize_length_scores(ctx: Context) -> TensorType:
    x = _scores(ctx, 1)
    if x.rank < 3:
        _require_sequence_of_vectors(x)
    return x
