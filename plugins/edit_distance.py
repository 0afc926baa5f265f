"""Edit distances between label sequences, and n-gram scores of labels."""

from __future__ import annotations

from netlint.plugin import BATCH, SINGLE_STEP, Context, Dim, TensorType, layer_rule
from netlint_plugins._axes import identify, marked
from netlint_plugins._faults import broken_loop, loss_mismatch, missing, unsuitable
from netlint_plugins._options import is_stepwise, only_source
from netlint_plugins._results import require_dtype


@layer_rule("edit_distance", sources="optional")
def edit_distance(ctx: Context) -> TensorType:
    sides = {at: ctx.layer(at).output for at in "ab"}
    axes = {at: ctx.axis(x, f"{at}_spatial_dim", "T") for at, x in sides.items()}
    out = ctx.common([x.remove_axes(axes[at]) for at, x in sides.items()], allow_broadcast=False)
    out = out.replace(sparse_dim=None)
    ctx.building(out)
    for at, x in sides.items():
        require_dtype(x, "int32", at=at)
        if not (dim := x.dims[axes[at]]).is_dynamic:
            raise unsuitable(f"needs sequences, but the axis {dim} of {at!r} is static", at=at, dims=[dim])
    return out


def _source_and_target(ctx: Context) -> tuple[TensorType, TensorType]:
    ctx.waive("target")
    source, target = only_source(ctx), ctx.target()
    if target is None:
        raise missing("lacks the option 'target'")
    if target.output.time_axis is None:
        message = f"needs a whole target sequence, but gets {target.output}"
        raise loss_mismatch(message, at="target", help='inside a loop, write "layer:base:data:KEY"')
    return source.output, target.output


def _count_labels(ctx: Context, target: TensorType) -> int:
    """The target's classes, and the blank if that lies beyond them."""
    if target.sparse_dim is None or target.rank != 2 or target.dtype not in (None, "int32"):
        raise loss_mismatch(f"needs a sparse int32 target [B,T], but gets {target}", at="target")
    blank: int | None = ctx.integer("blank_idx", None)
    return max(target.sparse_dim.size or 0, 0 if blank is None else blank + 1)


def _require_loop(ctx: Context, source: TensorType) -> None:
    if not is_stepwise(ctx):
        raise broken_loop(f"works only step by step inside a loop, but gets the whole of {source}", at="from")


@layer_rule("edit_distance_table")
def edit_distance_table(ctx: Context) -> TensorType:
    source, target = _source_and_target(ctx)
    row = identify(marked(target, "time") + 1, ctx.dim("out_dim"), "out_dim")
    leading = [dim for dim in source.dims if dim.is_batch]
    out = TensorType(
        [*leading, *filter(None, [source.time_dim]), identify(row, ctx.dim("out_dim"), "out_dim")], "int32"
    )
    ctx.waive("initial_output")
    ctx.building(out)
    _require_loop(ctx, source)
    if source.sparse_dim is None or source.rank != 1 or source.dtype not in (None, "int32"):
        raise unsuitable(f"needs one sparse int32 label at a time, but gets {source}", at="from")
    if source.sparse_dim.size != (labels := _count_labels(ctx, target)):
        message = f"compares {source.sparse_dim.size} classes with the {labels} of its target"
        raise loss_mismatch(message, at="target", dims=[source.sparse_dim])
    return out


@layer_rule("optimal_completions")
def optimal_completions(ctx: Context) -> TensorType:
    source, target = _source_and_target(ctx)
    labels = ctx.new_dim(f"feature:{ctx.name}_output", _count_labels(ctx, target), "feature", at="target")
    out = TensorType([BATCH, labels], "int32", time=None)
    if ctx.raw("blank_idx") is not None:
        ctx.waive("n_out")
    ctx.building(out)
    _require_loop(ctx, source)
    if source.sizes != (None, None) or source.dtype not in (None, "int32"):
        raise unsuitable(f"needs a row of an edit_distance_table, but gets {source}", at="from")
    return out


@layer_rule("kenlm")
def kenlm(ctx: Context) -> TensorType:
    x = ctx.input()
    if not x.sparse and x.dtype not in (None, "string"):
        raise unsuitable(f"needs labels or strings, but gets {x} of {x.dtype}", at="from")
    out, dense = x.replace(dtype="float32", sparse_dim=None), ctx.option("dense_output", False)
    if dense:
        # RETURNN insists that the vocabulary has as many entries as the input has classes.
        size = x.sparse_dim.size_or_unknown if x.sparse_dim else "?"
        vocabulary: Dim = ctx.new_dim(f"{ctx.name}_ken_lm_vocab", size, "feature", at="vocab_file")
        out = out.insert_dim(vocabulary, -1)
    ctx.building(out)
    _require_loop(ctx, x)
    if x.time_axis is not None or ctx.option("axis", SINGLE_STEP) is not SINGLE_STEP:
        raise unsuitable(f"needs one label at a time, but gets {x}", at="from")
    if (x.sparse or dense) and not ctx.raw("vocab_file"):
        raise missing('needs a "vocab_file" to spell its labels')
    if ctx.raw("vocab_file") and not x.sparse:
        raise unsuitable("has a vocab_file, so it needs sparse input", at="from")
    return out
