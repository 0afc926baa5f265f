"""Losses."""

from __future__ import annotations

from typing import Any

from netlint.modules.plugin import Rejected, Tensor, class_rule, codes, convert, function_rule, known, session, sizes
from netlint_plugins.pytorch._shared import (
    bad_argument,
    broadcast,
    functional,
    kind_of,
    need_floats,
    need_rank,
    same_axis,
    wrong_type,
)
from netlint_plugins.pytorch.module import Layer, variants

_REDUCTIONS = ("none", "mean", "sum", "batchmean", "elementwise_mean")


def _is_reduced(reduction: Any, reduce: Any = None, size_average: Any = None) -> bool:
    if known(reduce) is not None or known(size_average) is not None:
        return reduce is not False
    if convert(reduction, "str") not in _REDUCTIONS:
        raise bad_argument(f"has no reduction {reduction!r}")
    return bool(reduction != "none")


def _warn_of_softmax(scores: Tensor, classes: int) -> None:
    if (normalised := scores.normalised) and scores.axes[classes].role != normalised.axis.role:
        message = (
            f"the softmax is over the {normalised.axis.role} axis, but its result goes into a loss as class scores"
        )
        help = "normalise the classes: mostly dim=-1"
        session().warn(codes.WRONG_AXIS_ROLE, message, normalised.axis, help=help, at=normalised.origin)


@function_rule(*functional("cross_entropy nll_loss"))
def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Any = None,
    size_average: Any = None,
    ignore_index: Any = -100,
    reduce: Any = None,
    reduction: Any = "mean",
    label_smoothing: Any = 0.0,
) -> Tensor:
    is_reduced = _is_reduced(reduction, reduce, size_average)
    if kind_of(target.dtype) == "int" and target.dtype not in ("int64", "uint8"):
        raise wrong_type(f"needs its targets as int64, but gets {target.dtype}", "convert them with .long()")
    if is_reduced and (input.why or target.why):
        return Tensor([])
    need_floats(input)
    index = input.index(min(1, input.rank - 1))
    classes, frames = input.axes[index], [axis for i, axis in enumerate(input.axes) if i != index]
    wanted = list(input.axes) if target.rank == input.rank and target.is_float is not False else frames
    refusal = f"takes axis {index} of {input} for the classes, so it needs targets {Tensor(wanted)}, but gets {target}"
    help = "move the classes to axis 1" if input.rank > 2 and input.axes[-1].role == "feature" else None
    is_one = not wanted and target.shape == (1,)
    if not is_one and (
        len(wanted) != target.rank or any(sizes.differ(a.size, b) for a, b in zip(wanted, target.shape, strict=True))
    ):
        raise Rejected(refusal, classes, help=help)
    labels = target.labels
    if (
        labels
        and isinstance(classes.size, int)
        and classes.size < labels.size
        and ignore_index != labels.size - 1
        and isinstance(ignore_index, int)
    ):
        message = f"has scores for {classes.size} classes, but gets the {labels.size} labels of {labels.origin.what}"
        raise Rejected(message, classes, labels.axis, kind="IndexError")
    _warn_of_softmax(input, index)
    return input.like([] if is_reduced else frames)


@function_rule(*functional("ctc_loss"))
def ctc_loss(
    log_probs: Tensor,
    targets: Any,
    input_lengths: Any,
    target_lengths: Any,
    blank: Any = 0,
    reduction: Any = "mean",
    zero_infinity: Any = False,
) -> Tensor:
    is_reduced = _is_reduced(reduction)
    if is_reduced and log_probs.why:
        return Tensor([])
    need_rank(log_probs, (2, 3))
    time, *batch, classes = log_probs.axes
    if isinstance(blank, int) and isinstance(classes.size, int) and not 0 <= blank < classes.size:
        raise Rejected(
            f"has blank={blank}, but scores for only {classes.size} classes in {log_probs}",
            classes,
            help="the output needs one class more than there are labels",
        )
    for lengths in (x for x in (input_lengths, target_lengths) if isinstance(x, Tensor) and batch and not x.why):
        if sizes.differ(sizes.product(lengths.shape), batch[0].size):
            help = "transpose it to time-major" if time.role == "batch" else None
            raise Rejected(
                f"needs scores as [T,B,classes], but gets {log_probs} and the lengths {lengths}", *batch, help=help
            )
    longest = getattr(input_lengths, "top", None)
    if longest is not None and sizes.differ(time.size, longest) and sizes.sign(time.size - longest) == -1:
        message = f"gets input lengths of up to {longest}, but only {time.size} frames"
        raise Rejected(message, time, help="shorten the lengths as the model shortens the time axis")
    _warn_of_softmax(log_probs, -1)
    return log_probs.like([] if is_reduced else batch)


def _paired(input: Tensor, target: Tensor, is_reduced: bool, is_strict: bool) -> Tensor:
    if is_reduced and (input.why or target.why):
        return Tensor([])
    if is_strict:
        refusal = f"needs targets of the shape of {input}, but gets {target}"
        if input.rank != target.rank:
            raise Rejected(refusal, kind="ValueError")
        for first, second in zip(input.axes, target.axes, strict=True):
            same_axis(first, second, refusal)
    axes = broadcast(input.axes, target.axes)
    return Tensor([] if is_reduced else axes)


@function_rule(*functional("mse_loss l1_loss smooth_l1_loss kl_div"))
def distance(
    input: Tensor,
    target: Tensor,
    size_average: Any = None,
    reduce: Any = None,
    reduction: Any = "mean",
    beta: Any = 1,
    log_target: Any = False,
    weight: Any = None,
) -> Tensor:
    return _paired(input, target, _is_reduced(reduction, reduce, size_average), is_strict=False)


@function_rule(*functional("binary_cross_entropy binary_cross_entropy_with_logits"))
def binary(
    input: Tensor,
    target: Tensor,
    weight: Any = None,
    size_average: Any = None,
    reduce: Any = None,
    reduction: Any = "mean",
    pos_weight: Any = None,
) -> Tensor:
    return _paired(input, target, _is_reduced(reduction, reduce, size_average), is_strict=True)


class _Loss(Layer):
    def _set_up(self, reduction: Any, reduce: Any, size_average: Any, **weights: Any) -> None:
        if reduce is not None or size_average is not None:
            reduction = "mean" if _is_reduced(reduction, reduce, size_average) else "none"
        self._keep(reduction=reduction)
        for name, weight in weights.items():
            self.register_buffer(name, weight)


class _OfClasses(_Loss):
    def __init__(
        self,
        weight: Any = None,
        size_average: Any = None,
        ignore_index: Any = -100,
        reduce: Any = None,
        reduction: Any = "mean",
        label_smoothing: Any = 0.0,
    ) -> None:
        self._set_up(reduction, reduce, size_average, weight=weight)
        self.ignore_index = ignore_index

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return cross_entropy(input, target, ignore_index=self.ignore_index, reduction=self.reduction)


class _Distance(_Loss):
    def __init__(
        self,
        size_average: Any = None,
        reduce: Any = None,
        reduction: Any = "mean",
        beta: Any = 1,
        log_target: Any = False,
    ) -> None:
        self._set_up(reduction, reduce, size_average)

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return distance(input, target, reduction=self.reduction)


class _Binary(_Loss):
    def __init__(
        self,
        weight: Any = None,
        size_average: Any = None,
        reduce: Any = None,
        reduction: Any = "mean",
        pos_weight: Any = None,
    ) -> None:
        self._set_up(reduction, reduce, size_average, weight=weight, pos_weight=pos_weight)

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return binary(input, target, reduction=self.reduction)


variants(_OfClasses, "CrossEntropyLoss", "NLLLoss")
variants(_Distance, "MSELoss", "L1Loss", "SmoothL1Loss", "KLDivLoss")
variants(_Binary, "BCELoss", "BCEWithLogitsLoss")


@class_rule("torch.nn.CTCLoss")
class CTCLoss(Layer):
    def __init__(self, blank: Any = 0, reduction: Any = "mean", zero_infinity: Any = False) -> None:
        self._keep(blank=blank, reduction=reduction)

    def forward(self, log_probs: Tensor, targets: Any, input_lengths: Any, target_lengths: Any) -> Tensor:
        return ctc_loss(log_probs, targets, input_lengths, target_lengths, self.blank, self.reduction)
