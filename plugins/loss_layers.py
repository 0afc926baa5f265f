"""Layers whose output is a loss or an alignment."""

from __future__ import annotations

from netlint.plugin import BATCH, Context, Dim, Layer, TensorType, layer_rule
from netlint_plugins._axes import marked
from netlint_plugins._faults import invalid, loss_mismatch, missing, unsuitable
from netlint_plugins._options import named_axis, only_source, optional_layer
from netlint_plugins._results import check_size, require_float

_WITHOUT_TARGET = ("as_is", "search_score", "sprint", "fast_bw", "via_layer")
_WITHOUT_ERROR = ("as_is", "search_score", "expected_loss", "deep_clustering", "triplet_loss")


def _loss_target(ctx: Context, name: object) -> Layer | None:
    if not ctx.has("target_"):
        return None if name in _WITHOUT_TARGET else ctx.data(ctx.setting("target", None) or "classes", "loss_")
    target = ctx.option("target_")
    if target and not isinstance(target, str):
        raise ctx.bad_value("target_", "the name of a target")
    if not target:
        return None
    return ctx.named(target[6:], "target_") if target.startswith("layer:") else ctx.data(target, "target_")


@layer_rule("loss")
def loss(ctx: Context) -> TensorType:
    name = ctx.option("loss_")
    target = _loss_target(ctx, name)
    for key in ("error_signal_layer", "align_layer", "custom_inv_norm_factor"):
        ctx.layer(("loss_opts_", key), None)
    x = only_source(ctx).output
    out = (x if x.feature_axis is None else x.remove_axes(x.feature_axis)).replace(dtype="float32")
    ctx.sub_output("loss", out)
    ctx.sub_output("error", out)
    ctx.building(out)
    ctx.check_loss("loss_", "loss_opts_", x, target.output if target else None)
    if name in ("ctc", "edit_distance"):
        raise loss_mismatch(f"needs one value for each frame, but {name!r} gives one for each sequence", at="loss_")
    error_only = name == "bleu" or ctx.option(("loss_opts_", "as_error"), False)
    if ctx.option("use_error", False) and name in _WITHOUT_ERROR and not error_only:
        raise invalid(f"asks for the error, but the loss {name!r} computes none", at="use_error")
    if error_only and not ctx.option("use_error", False):
        raise invalid(f"has the loss {name!r}, which is only an error", at="loss_", help='add "use_error": True')
    if name in ("l1", "bin_ce", "as_is") and x.feature_axis is not None and x.batch_axis is not None:
        raise loss_mismatch(f"needs one value for each frame, but {name!r} gives one for each feature", at="loss_")
    return out


def _scores(ctx: Context, x: TensorType, at: str = "from") -> Dim:
    """The classes of a sequence of scores."""
    if x.rank != 3 or x.sparse or None in (x.batch_axis, x.time_axis):
        raise unsuitable(f"needs scores with batch, time and feature axes, but gets {x}", at=at)
    require_float(x, at)
    return marked(x, "feature")


def _check_labels(labels: TensorType, classes: Dim, blanks: tuple[int, ...], at: str) -> None:
    """`blanks` says how many more classes than labels there may be."""
    if not labels.sparse_dim or labels.rank != 2 or labels.time_axis is None:
        raise loss_mismatch(f"needs a sequence of sparse labels, but gets {labels}", at=at)
    count = labels.sparse_dim.size
    if count is not None and classes.size not in [count + blank for blank in blanks]:
        needed = " or ".join(str(count + blank) for blank in blanks)
        message = f"needs scores of {needed} classes for {count} labels, but gets {classes.size}"
        raise loss_mismatch(message, at=at, dims=[classes, labels.sparse_dim])


@layer_rule("forced_align")
def forced_align(ctx: Context) -> TensorType:
    labels = ctx.layer("align_target").output
    x = ctx.input(in_dim=None).time_major()
    classes = marked(x, "feature")
    out = x.with_dims([x.dims[0], marked(x, "batch")]).replace(dtype="int32", sparse_dim=classes)
    ctx.sub_output("scores", TensorType([BATCH]))
    ctx.building(out)
    ctx.one_of("topology", ("ctc", "rna"))
    ctx.one_of("input_type", ("log_prob", "prob"))
    included, blank = ctx.option("blank_included", False), ctx.integer("blank_idx", -1)
    _check_labels(labels, _scores(ctx, x), (0 if included else 1,), "align_target")
    if blank != -1 and not (included and -(classes.size or 0) <= blank < (classes.size or 0)):
        raise ctx.bad_value("blank_idx", "one of the classes" if included else "-1 unless blank_included is set")
    return out


@layer_rule("ctc_loss", sources="optional")
def ctc_loss(ctx: Context) -> TensorType:
    logits, labels = ctx.layer("logits").output, ctx.layer("targets").output
    out = TensorType([BATCH])
    ctx.building(out)
    if logits.known and labels.known:
        classes = _scores(ctx, logits, "logits")
        if ctx.dialect.has("ctc_loss_counts_classes"):
            _check_labels(labels, classes, (1, 0), "targets")
    return out


@layer_rule("fast_bw")
def fast_baum_welch(ctx: Context) -> TensorType:
    optional_layer(ctx, "staircase_seq_len_source")
    kind = ctx.option("align_target", None)
    out = ctx.input(in_dim=None).time_major()
    ctx.building(out)
    ctx.one_of("input_type", ("log_prob", "prob"), "log_prob")
    ctx.one_of("align_target", ("ctc", "sprint", "staircase"))
    classes = _scores(ctx, out)
    if kind == "ctc":
        key = ctx.option("align_target_key", None)
        target = ctx.target_named(key, "align_target_key") if key else ctx.target()
        if target is None:
            raise missing('aligns by CTC, so it needs an "align_target_key"', at="align_target")
        _check_labels(target.output, classes, (1,), "align_target_key")
    elif kind == "staircase":
        ctx.option("staircase_seq_len_source")
    return out


@layer_rule("sparse_softmax_cross_entropy_with_logits", sources="optional")
def sparse_cross_entropy(ctx: Context) -> TensorType:
    logits, labels = ctx.layer("logits").output, ctx.layer("targets").output
    axis = logits.require_axis("feature") if ctx.option("axis", None) is None else named_axis(ctx, logits, "axis")
    out = logits.remove_axes(axis)
    ctx.building(out)
    require_float(logits, "logits")
    classes, count = logits.dims[axis], labels.sparse_dim
    if labels.dtype and "int" not in labels.dtype:
        raise loss_mismatch(f"needs integer targets, but gets {labels.dtype}", at="targets")
    by_tag = isinstance(ctx.option("axis", None), Dim)
    if labels.known and (count != classes if by_tag else count and count.size != classes.size):
        message = f"has logits over {classes}, but its targets are {labels}"
        raise loss_mismatch(message, at="targets", dims=[classes, *filter(None, [count])])
    if labels.rank != out.rank:
        raise loss_mismatch(f"needs targets with the axes of {out}, but gets {labels}", at="targets")
    for given, wanted in zip(ctx.align(labels, out).dims, out.dims, strict=True):
        if not given.is_dynamic:
            check_size(ctx, given, wanted, out)
    return out
