"""Normalisation."""

from __future__ import annotations

from typing import Any

from netlint.modules.plugin import Axis, Rejected, Size, Sizes, Tensor, class_rule, function_rule, sizes
from netlint_plugins.pytorch._shared import bad_argument, functional, need_features, need_rank, parameter, sized
from netlint_plugins.pytorch.module import Layer, variants


def _over_last(input: Tensor, wanted: tuple[Axis, ...]) -> Tensor:
    if input.rank < len(wanted):
        raise Rejected(f"normalises {len(wanted)} axes, but gets {input}")
    for index, axis in enumerate(wanted, -len(wanted)):
        need_features(input, index, axis, "features")
    return input.like()


@function_rule(*functional("layer_norm rms_norm"), "torch.layer_norm")
def layer_norm(input: Tensor, normalized_shape: Sizes, *options: Any, **more: Any) -> Tensor:
    return _over_last(input, tuple(map(Axis, normalized_shape)))


@class_rule("torch.nn.LayerNorm")
class LayerNorm(Layer):
    def __init__(
        self, normalized_shape: Sizes, eps: Any = 1e-5, elementwise_affine: bool = True, bias: bool = True
    ) -> None:
        axes = [sized(size, "features", "normalized_shape") for size in normalized_shape]
        self._keep(normalized_shape=normalized_shape, eps=eps, elementwise_affine=elementwise_affine)
        self.weight = parameter(*axes) if elementwise_affine else None
        self.bias = parameter(*axes) if elementwise_affine and bias else None

    def forward(self, input: Tensor) -> Tensor:
        weight = self._optional("weight")
        return _over_last(input, weight.axes) if weight else layer_norm(input, self.normalized_shape)


@class_rule("torch.nn.RMSNorm")
class RMSNorm(Layer):
    def __init__(self, normalized_shape: Sizes, eps: Any = None, elementwise_affine: bool = True) -> None:
        axes = [sized(size, "features", "normalized_shape") for size in normalized_shape]
        self._keep(normalized_shape=normalized_shape, eps=eps, weight=parameter(*axes) if elementwise_affine else None)

    def forward(self, x: Tensor) -> Tensor:
        return layer_norm(x, self.normalized_shape)


@class_rule("torch.nn.GroupNorm")
class GroupNorm(Layer):
    def __init__(
        self, num_groups: Size, num_channels: Size, eps: Any = 1e-5, affine: bool = True, *, bias: bool = True
    ) -> None:
        if num_groups != 0 and sizes.differ(num_channels % num_groups, 0):
            raise bad_argument(f"cannot divide {num_channels} channels into {num_groups} groups")
        channels = sized(num_channels, "channels", "num_channels")
        self._keep(num_groups=num_groups, num_channels=num_channels, eps=eps, affine=affine)
        self.weight = parameter(channels) if affine else None
        self.bias = parameter(channels) if affine and bias else None

    def forward(self, input: Tensor) -> Tensor:
        if weight := self._optional("weight"):
            need_features(input, 1, weight.axes[0], "channels")
        elif isinstance(count := input.shape[input.index(1)], int) and sizes.differ(count % self.num_groups, 0):
            raise Rejected(f"cannot divide axis 1 of {input} into {self.num_groups} groups", input.axes[1])
        return input.like()


@class_rule("torch.nn._NormBase")
class _NormBase(Layer):
    RANKS: tuple[int, ...] = ()
    PRIVATE = ("_check_input_dim",)

    def _check_input_dim(self, input: Tensor) -> None:
        if self.RANKS:
            need_rank(input, self.RANKS)

    def _set_up(self, count: Size, affine: bool, is_tracking: bool, bias: bool, **options: Any) -> None:
        channels = sized(count, "channels", "num_features")
        self._keep(num_features=count, affine=affine, track_running_stats=is_tracking, **options)
        self.weight = parameter(channels) if affine else None
        self.bias = parameter(channels) if affine and bias else None
        for name in ("running_mean", "running_var"):
            self.register_buffer(name, Tensor([channels]) if is_tracking else None)
        self.register_buffer("num_batches_tracked", Tensor([], "int64") if is_tracking else None)

    def _normalise(self, input: Tensor, index: int) -> Tensor:
        self._check_input_dim(input)
        if statistic := self._optional("weight") or self._optional("running_mean"):
            need_features(input, index, statistic.axes[0], "channels")
        return input.like()


@class_rule("torch.nn._BatchNorm")
class _BatchNorm(_NormBase):
    def __init__(
        self,
        num_features: Size,
        eps: Any = 1e-5,
        momentum: Any = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        *,
        bias: bool = True,
    ) -> None:
        self._set_up(num_features, affine, track_running_stats, bias, eps=eps, momentum=momentum)

    def forward(self, input: Tensor) -> Tensor:
        return self._normalise(input, 1)


@class_rule("torch.nn.SyncBatchNorm")
class SyncBatchNorm(_BatchNorm):
    RANKS = (2, 3, 4, 5, 6)

    def __init__(
        self,
        num_features: Size,
        eps: Any = 1e-5,
        momentum: Any = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        process_group: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(num_features, eps, momentum, affine, track_running_stats, bias=bias)


@class_rule("torch.nn._InstanceNorm")
class _InstanceNorm(_NormBase):
    def __init__(
        self,
        num_features: Size,
        eps: Any = 1e-5,
        momentum: Any = 0.1,
        affine: bool = False,
        track_running_stats: bool = False,
        *,
        bias: bool = True,
    ) -> None:
        self._set_up(num_features, affine, track_running_stats, bias, eps=eps, momentum=momentum)

    def forward(self, input: Tensor) -> Tensor:
        return self._normalise(input, int(input.rank == self.RANKS[-1]))


for _count, _ranks in ((1, (2, 3)), (2, (4,)), (3, (5,))):
    variants(_BatchNorm, f"BatchNorm{_count}d", RANKS=_ranks)
    variants(_InstanceNorm, f"InstanceNorm{_count}d", RANKS=(_count + 1, _count + 2))
