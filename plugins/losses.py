"""The values of "loss": what each needs of the layer's output and of its target."""

from __future__ import annotations

from typing import Any

from netlint.plugin import BATCH, Context, Fault, TensorType, loss_rule
from netlint_plugins._faults import invalid, loss_mismatch
from netlint_plugins._results import is_discrete

_ACTIVATED_CLASSES = ("linear", "softmax", "activation", "conv", "transposed_conv", "combine", "eval")


def _at(ctx: Context, *keys: str) -> str:
    """The first of these options that the layer has. In a `loss` layer their names end in "_"."""
    suffix = ctx.loss_options.removeprefix("loss_opts")
    return next((key + suffix for key in keys if ctx.has(key + suffix)), "loss" + suffix)


def _option(ctx: Context, key: str, default: Any = None) -> Any:
    return ctx.option((ctx.loss_options, key), default)


def _misfit(ctx: Context, problem: str, *tensors: TensorType, help: str | None = None, since: str = "") -> Fault:
    """The fault of an output or target. `problem` follows "which"."""
    dims = [tensor.feature_dim for tensor in tensors if tensor.feature_dim]
    message = f"has the loss {ctx.raw(_at(ctx))!r}, which {problem}"
    return loss_mismatch(
        message, at=_at(ctx, "target"), dims=dims, help=help, note=ctx.dialect.history(since) if since else None
    )


def _ends_in_softmax(ctx: Context) -> bool | None:
    """None where the activation is another layer's."""
    if ctx.loss_options != "loss_opts" or ctx.raw("class") not in _ACTIVATED_CLASSES:
        return None
    return bool(ctx.option("activation", "softmax" if ctx.raw("class") == "softmax" else None) == "softmax")


def _dense_rank(tensor: TensorType) -> int:
    return tensor.rank + tensor.sparse - (tensor.batch_axis is not None)


def _flat_rank(tensor: TensorType) -> int:
    """Its rank once batch and time are one axis."""
    return tensor.rank - (tensor.batch_axis is not None and tensor.time_axis is not None)


def _check_layout(ctx: Context, output: TensorType, target: TensorType | None) -> None:
    """Every loss first makes one axis of batch and time."""
    if not output.known:
        return
    moved = output if output.feature_axis is None else output.feature_last()
    paired = target is not None and target.known
    if moved.time_axis is not None and moved.batch_axis is not None:
        if {moved.time_axis, moved.batch_axis} != {0, 1}:
            fault = _misfit(ctx, f"needs batch and time as the first axes, but the output is {output}")
            fault.dims = tuple(dim for dim in moved.dims[:2] if dim not in (BATCH, moved.time_dim))
            raise fault
        if target and paired and target.time_axis is None:
            raise _misfit(ctx, f"cannot compare the sequence {output} with {target}, which has no time axis")
    elif moved.dynamic_axes:
        several = len(moved.dynamic_axes) + (moved.batch_axis is not None) > 1
        if several and ctx.dialect.has("loss_needs_marked_time"):
            raise _misfit(ctx, f"needs a time axis among the dynamic axes of {output}", since="loss_needs_marked_time")
    elif target and paired and target.time_axis is not None:
        raise _misfit(ctx, f"cannot compare {output}, which has no time axis, with the sequence {target}")


def _check_classes(ctx: Context, output: TensorType, target: TensorType, extra: int = 0) -> None:
    if output.known and target.known and _dense_rank(output) != _dense_rank(target):
        raise _misfit(ctx, f"cannot compare {output} with the target {target}: their ranks differ", output)
    have, want = output.feature_dim, target.feature_dim
    if want is None and ctx.dialect.has("loss_needs_target_features"):
        raise _misfit(
            ctx, f"needs a target with features or classes, but that is {target}", since="loss_needs_target_features"
        )
    if want is None or want.size_or_unknown == "?" or (have and have.size_or_unknown == "?"):
        return
    needed = None if want.size is None else want.size + extra
    if (have.size if have else None) != needed:
        why = f"the target's {want.size} and a blank" if extra else "as many as its target"
        fault = _misfit(ctx, f"needs {needed} features ({why}), but the output is {output}", output, target)
        fault.at = "n_out" if ctx.has("n_out") else fault.at
        raise fault


def _check_pair(ctx: Context, output: TensorType, target: TensorType | None, extra: int = 0) -> None:
    """What most losses check before they compute anything."""
    _check_layout(ctx, output, target)
    if target is not None:
        _check_classes(ctx, output, target, extra)


def _require_target(ctx: Context, target: TensorType | None, *, sparse: bool) -> None:
    if target is not None and target.known and target.sparse != sparse:
        raise _misfit(ctx, f"needs a {'sparse' if sparse else 'dense'} target, but that is {target}")


def _require_scores(ctx: Context, output: TensorType, *, per_frame: bool = True) -> None:
    """With `per_frame`, the output is one vector of scores for each frame or sequence."""
    if not output.known:
        return
    if is_discrete(output.dtype):
        raise _misfit(ctx, f"needs scores, but the output is {output} of {output.dtype}")
    if per_frame:
        _require_vectors(ctx, output)


def _require_vectors(ctx: Context, output: TensorType) -> None:
    if output.known and _flat_rank(output) != 2:
        raise _misfit(ctx, f"needs one vector for each frame, but the output is {output}", output)


def _require_sequence(ctx: Context, output: TensorType) -> None:
    if output.known and (output.time_axis is None or output.batch_axis is None):
        raise _misfit(ctx, f"needs whole sequences, but the output is {output}")


def _require_softmax(ctx: Context) -> None:
    if _ends_in_softmax(ctx) is False:
        raise _misfit(ctx, "needs a softmax as the layer's activation")


@loss_rule("ce")
def cross_entropy(ctx: Context, output: TensorType, target: TensorType | None) -> None:
    _check_pair(ctx, output, target)
    _require_scores(ctx, output)
    ctx.one_of((ctx.loss_options, "input_type"), ("prob", "logits"), "prob")
    if any(ctx.raw((ctx.loss_options, key)) and _option(ctx, key) for key in ("focal_loss_factor", "label_smoothing")):
        _require_target(ctx, target, sparse=True)


@loss_rule("bin_ce")
def binary_cross_entropy(ctx: Context, output: TensorType, target: TensorType | None) -> None:
    _check_layout(ctx, output, target)
    _require_scores(ctx, output, per_frame=False)
    if target is None or not (output.known and target.known):
        return
    sizes = [
        [dim.size_or_unknown for axis, dim in enumerate(x.dims) if axis not in (x.batch_axis, x.time_axis)]
        for x in (output if output.feature_axis is None else output.feature_last(), target)
    ]
    clash = any(isinstance(a, int) and isinstance(b, int) and a != b for a, b in zip(*sizes, strict=False))
    if output.rank != target.rank or clash:
        raise _misfit(ctx, f"needs a target shaped like the output {output}, but that is {target}", output, target)


@loss_rule("generic_ce")
def generic_cross_entropy(ctx: Context, output: TensorType, target: TensorType | None) -> None:
    _check_pair(ctx, output, target)
    _require_scores(ctx, output)
    _require_sequence(ctx, output)
    _require_target(ctx, target, sparse=True)


@loss_rule("ctc", extra_classes=1)
def ctc(ctx: Context, output: TensorType, target: TensorType | None) -> None:
    _check_pair(ctx, output, target, 1)
    _require_target(ctx, target, sparse=True)
    _require_scores(ctx, output)
    _require_sequence(ctx, output)
    if target is not None and target.known and target.batch_axis != 0:
        raise _misfit(ctx, f"needs a batch-major target, but that is {target}")
    if _option(ctx, "use_native") and ctx.integer((ctx.loss_options, "beam_width"), 100) > 1:
        message = "has a native CTC loss, which can only decode greedily"
        raise invalid(message, at=(ctx.loss_options, "use_native"), help='add "beam_width": 1')
    if _option(ctx, "use_viterbi") and ctx.raw((ctx.loss_options, "ctc_opts")):
        raise invalid("has ctc_opts, which use_viterbi does not take", at=(ctx.loss_options, "ctc_opts"))


@loss_rule("edit_distance", "bleu")
def sequence_error(ctx: Context, output: TensorType, target: TensorType | None) -> None:
    decodes = bool(_option(ctx, "ctc_decode"))
    _check_pair(ctx, output, target, int(decodes))
    _require_target(ctx, target, sparse=True)
    _require_sequence(ctx, output)
    if output.known and output.sparse == decodes:
        raise _misfit(ctx, f"needs {'scores to decode' if decodes else 'sparse labels'}, but the output is {output}")


@loss_rule("expected_loss")
def expected_loss(ctx: Context, output: TensorType, target: TensorType | None) -> None:
    inner = (ctx.loss_options, "loss")
    if not isinstance(ctx.option(inner), dict) or not ctx.has((*inner, "class")):
        raise ctx.bad_value(inner, 'a dict with a "class"')
    _check_pair(ctx, output, target)
    ctx.one_of((ctx.loss_options, "loss_kind"), ("value", "error"))


@loss_rule("deep_clustering")
def deep_clustering(ctx: Context, output: TensorType, target: TensorType | None) -> None:
    _check_pair(ctx, output, target)
    _require_target(ctx, target, sparse=False)
    _require_sequence(ctx, output)
    width, speakers = (
        ctx.integer((ctx.loss_options, key), least=1) for key in ("embedding_dimension", "nr_of_sources")
    )
    size = output.feature_dim.size if output.feature_dim else None
    if size is not None and width * (size // speakers) != size:
        raise _misfit(ctx, f"needs {width * (size // speakers)} features, but the output is {output}", output)


@loss_rule("l1", "mean_l1")
def absolute_error(ctx: Context, output: TensorType, target: TensorType | None) -> None:
    _check_pair(ctx, output, target)
    _require_target(ctx, target, sparse=False)
    _require_vectors(ctx, output)


@loss_rule("mse")
def squared_error(ctx: Context, output: TensorType, target: TensorType | None) -> None:
    _check_pair(ctx, output, target)
    _require_scores(ctx, output)


@loss_rule("sprint", "fast_bw", needs_target=False)
def sprint(ctx: Context, output: TensorType, target: TensorType | None) -> None:
    _check_pair(ctx, output, target)
    _require_sequence(ctx, output)
    _require_softmax(ctx)


@loss_rule("via_layer", needs_target=False, layer_options=("error_signal_layer", "align_layer"))
def via_layer(ctx: Context, output: TensorType, target: TensorType | None) -> None:
    given = [key for key in ("error_signal_layer", "align_layer") if _option(ctx, key)]
    if len(given) != 1:
        raise invalid('needs either "error_signal_layer" or "align_layer" for its loss', at=_at(ctx, "loss_opts"))
    _check_pair(ctx, output, target)
    ctx.align(ctx.layer((ctx.loss_options, given[0])).output, output)


@loss_rule("as_is", "search_score", needs_target=False)
def as_is(ctx: Context, output: TensorType, target: TensorType | None) -> None:
    _check_pair(ctx, output, target)


@loss_rule("sampling_loss")
def sampling_loss(ctx: Context, output: TensorType, target: TensorType | None) -> None:
    ctx.integer((ctx.loss_options, "num_sampled"), 128, least=1)
    samplers = ("uniform", "log_uniform", "learned_unigram", "fixed_unigram")
    ctx.one_of((ctx.loss_options, "sampler"), samplers, "log_uniform")
    _check_pair(ctx, output, target)
    _require_target(ctx, target, sparse=True)
    own = ctx.loss_options == "loss_opts"
    if own and ctx.raw("class") not in ("linear", "softmax", "forward", "hidden"):
        raise _misfit(ctx, "samples from the weights of a linear or softmax layer")
    if _option(ctx, "use_full_softmax"):
        _require_softmax(ctx)
    elif own and not ctx.option("use_transposed_weights", False):
        features, classes = ctx.input().feature_dim, output.feature_dim
        if features and classes and features.size != classes.size:
            raise _misfit(ctx, "needs one row of weights for each class", help='add "use_transposed_weights": True')


@loss_rule("triplet_loss")
def triplet_loss(ctx: Context, output: TensorType, target: TensorType | None) -> None:
    _check_layout(ctx, output, target)
    _require_target(ctx, target, sparse=True)
    if target is not None and target.known and _flat_rank(target) < 2:
        raise _misfit(ctx, f"needs three labels for each frame, but its target is {target}")
    parts = 6 if _option(ctx, "multi_view_training") else 3
    size = output.feature_dim.size if output.feature_dim else None
    if size is None or size % parts:
        raise _misfit(ctx, f"needs {parts} embeddings of one size as features, but the output is {output}", output)
