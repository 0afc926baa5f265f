"""Convolutions, pooling, padding and resampling: windows that slide over the last axes."""

from __future__ import annotations

import math
from fractions import Fraction
from functools import partial
from typing import Any

from netlint.modules.plugin import (
    Axis,
    Real,
    Rejected,
    Size,
    Sizes,
    Tensor,
    Undecidable,
    class_rule,
    convert,
    function_rule,
    known,
    session,
    sizes,
)
from netlint_plugins.pytorch._shared import (
    bad_argument,
    features_of,
    functional,
    functions,
    methods,
    need_features,
    need_floats,
    need_rank,
    new_axis,
    ops,
    parameter,
    sized,
    spread,
)
from netlint_plugins.pytorch.module import Layer, variants

_COUNTS = (1, 2, 3)


def _resized(axis: Axis, size: Size) -> Axis:
    if isinstance(size, int) and size < 1:
        raise Rejected(f"leaves nothing of an axis of size {axis.size}", axis)
    return axis if size == axis.size else axis.after(f"makes it {size}", size)


def _slid(axis: Axis, kernel: Size, stride: Size, padding: Size, dilation: Size, ceil: bool = False) -> Axis:
    if isinstance(stride, int) and stride < 1:
        raise bad_argument(f"cannot have the stride {stride}", "RuntimeError")
    room = axis.size + 2 * padding - dilation * (kernel - 1) - 1
    if not ceil:
        return _resized(axis, room // stride + 1)
    # The last window must start within the input or its left padding.
    return _resized(
        axis,
        sizes.extreme(sizes.ceil_div(room, stride) + 1, sizes.ceil_div(axis.size + padding, stride), largest=False),
    )


def _each(count: int, **options: Any) -> list[tuple[Size, ...]]:
    """The options of each sliding axis."""
    return list(zip(*(spread(convert(value, "Sizes"), count, name) for name, value in options.items()), strict=True))


def _channels(input: Tensor, weight: Tensor, count: int, wanted: Axis, groups: Size) -> None:
    need_rank(weight, (count + 2,))
    need_rank(input, (count + 1, count + 2))
    whole = Axis(wanted.size * groups, origins=wanted.origins if groups == 1 else ())
    need_features(input, input.rank - count - 1, whole, "channels")
    if weight.is_float:
        need_floats(input)


def convolve(
    count: int, input: Tensor, weight: Tensor, stride: Any, padding: Any, dilation: Any, groups: Size
) -> Tensor:
    _channels(input, weight, count, weight.axes[min(1, weight.rank - 1)], groups)
    sliding = input.axes[-count:]
    if known(padding) != "same":
        options = _each(
            count,
            kernel=weight.shape[2:],
            stride=stride,
            padding=0 if padding == "valid" else padding,
            dilation=dilation,
        )
        sliding = tuple(_slid(axis, *each) for axis, each in zip(sliding, options, strict=True))  # type: ignore[arg-type]
    return weight.like([*input.axes[: -count - 1], features_of(weight.axes[0]), *sliding])


def convolve_transposed(
    count: int, input: Tensor, weight: Tensor, stride: Any, padding: Any, extra: Any, groups: Size, dilation: Any
) -> Tensor:
    _channels(input, weight, count, weight.axes[0], 1)
    options = _each(
        count, kernel=weight.shape[2:], stride=stride, padding=padding, output_padding=extra, dilation=dilation
    )
    sliding = [
        _resized(axis, (axis.size - 1) * step - 2 * pad + gap * (kernel - 1) + more + 1)
        for axis, (kernel, step, pad, more, gap) in zip(input.axes[-count:], options, strict=True)
    ]
    outputs = weight.axes[1] if groups == 1 else Axis(weight.shape[1] * groups)
    return weight.like([*input.axes[: -count - 1], features_of(outputs), *sliding])


def pool(count: int, input: Tensor, kernel: Any, stride: Any, padding: Any, dilation: Any, ceil: bool) -> Tensor:
    need_rank(input, (count + 1, count + 2))
    options = _each(count, kernel_size=kernel, stride=known(stride) or kernel, padding=padding, dilation=dilation)
    for size, _, pad, _ in options:
        if sizes.compare(pad, ">", size // 2):
            raise bad_argument(f"cannot pad by {pad}, which is more than half of its window of {size}", "RuntimeError")
    pairs = zip(input.axes[-count:], options, strict=True)
    return input.like([*input.axes[:-count], *(_slid(axis, a, b, c, d, ceil) for axis, (a, b, c, d) in pairs)])


def pool_to(count: int, input: Tensor, output_size: Any) -> Tensor:
    need_rank(input, (count + 1, count + 2))
    wanted = (
        list(session().items(output_size)) if isinstance(known(output_size), (list, tuple)) else [output_size] * count
    )
    if len(wanted) != count:
        raise bad_argument(f"needs {count} output sizes", "RuntimeError")
    pairs = zip(input.axes[-count:], wanted, strict=True)
    return input.like([*input.axes[:-count], *(x if n is None else new_axis(convert(n, "Size")) for x, n in pairs)])


def _declare_functions(count: int) -> None:
    @function_rule(*functional(f"conv{count}d"), *functions(f"conv{count}d"))
    def conv(
        input: Tensor,
        weight: Tensor,
        bias: Any = None,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: Size = 1,
    ) -> Tensor:
        return convolve(count, input, weight, stride, padding, dilation, groups)

    @function_rule(*functional(f"conv_transpose{count}d"), *functions(f"conv_transpose{count}d"))
    def conv_transpose(
        input: Tensor,
        weight: Tensor,
        bias: Any = None,
        stride: Any = 1,
        padding: Any = 0,
        output_padding: Any = 0,
        groups: Size = 1,
        dilation: Any = 1,
    ) -> Tensor:
        return convolve_transposed(count, input, weight, stride, padding, output_padding, groups, dilation)

    @function_rule(*functional(f"max_pool{count}d"))
    def max_pool(
        input: Tensor,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        dilation: Any = 1,
        ceil_mode: bool = False,
    ) -> Tensor:
        return pool(count, input, kernel_size, stride, padding, dilation, ceil_mode)

    @function_rule(*functional(f"avg_pool{count}d"))
    def avg_pool(
        input: Tensor,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        ceil_mode: bool = False,
        count_include_pad: Any = True,
    ) -> Tensor:
        return pool(count, input, kernel_size, stride, padding, 1, ceil_mode)

    @function_rule(*functional(f"adaptive_avg_pool{count}d adaptive_max_pool{count}d"))
    def adaptive_pool(input: Tensor, output_size: Any) -> Tensor:
        return pool_to(count, input, output_size)


@class_rule("torch.nn._ConvNd")
class _ConvNd(Layer):
    COUNT = 1

    def _set_up(self, inputs: Size, outputs: Size, kernel: Sizes, groups: Size, bias: bool, **options: Any) -> None:
        for name, channels in (("in_channels", inputs), ("out_channels", outputs)):
            if isinstance(groups, int) and (groups < 1 or sizes.differ(channels % groups, 0)):
                raise bad_argument(f"cannot divide {name}={channels} into {groups} groups")
        for name, value in options.items():
            options[name] = (value,) * self.COUNT if isinstance(value, int) else value
        kernel = kernel * self.COUNT if len(kernel) == 1 else kernel
        self._keep(in_channels=inputs, out_channels=outputs, kernel_size=kernel, groups=groups, **options)
        whole = sized(inputs, "input channels", "in_channels"), sized(outputs, "output channels", "out_channels")
        first, second = whole if isinstance(self, _ConvTranspose) else whole[::-1]
        if groups != 1:
            second = Axis(
                second.size // groups,
                meaning=f"{second.meaning} per group",
                origins=(*second.origins, *session().origins("groups")),
            )
        self.weight = parameter(first, second, *(sized(size, "kernel size", "kernel_size") for size in kernel))
        self.bias = parameter(whole[1]) if bias else None


class _Conv(_ConvNd):
    PRIVATE = ("_conv_forward",)

    def __init__(
        self,
        in_channels: Size,
        out_channels: Size,
        kernel_size: Sizes,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: Size = 1,
        bias: bool = True,
        padding_mode: Any = "zeros",
    ) -> None:
        if isinstance(padding, str) and padding not in ("same", "valid"):
            raise bad_argument(f'has no padding {padding!r}: it takes "same", "valid" or numbers')
        if padding == "same" and any(
            isinstance(n, int) and n != 1 for n in (stride if isinstance(stride, (list, tuple)) else [stride])
        ):
            raise bad_argument('cannot have padding="same" with a stride')
        self._set_up(
            in_channels,
            out_channels,
            kernel_size,
            groups,
            bias,
            stride=stride,
            padding=padding,
            dilation=dilation,
            padding_mode=padding_mode,
        )

    def forward(self, input: Tensor) -> Tensor:
        return self._conv_forward(input, convert(self.weight, "Tensor"), None)

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Any) -> Tensor:
        return convolve(self.COUNT, input, weight, self.stride, self.padding, self.dilation, self.groups)


class _ConvTranspose(_ConvNd):
    def __init__(
        self,
        in_channels: Size,
        out_channels: Size,
        kernel_size: Sizes,
        stride: Any = 1,
        padding: Any = 0,
        output_padding: Any = 0,
        groups: Size = 1,
        bias: bool = True,
        dilation: Any = 1,
        padding_mode: Any = "zeros",
    ) -> None:
        self._set_up(
            in_channels,
            out_channels,
            kernel_size,
            groups,
            bias,
            stride=stride,
            padding=padding,
            output_padding=output_padding,
            dilation=dilation,
        )

    def forward(self, input: Tensor, output_size: Any = None) -> Tensor:
        count, weight = self.COUNT, convert(self.weight, "Tensor")
        result = convolve_transposed(
            count, input, weight, self.stride, self.padding, self.output_padding, self.groups, self.dilation
        )
        return result if output_size is None else pool_to(count, result, convert(output_size, "Sizes")[-count:])


class _MaxPool(Layer):
    COUNT = 1

    def __init__(
        self,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        dilation: Any = 1,
        return_indices: Any = False,
        ceil_mode: Any = False,
    ) -> None:
        stride = kernel_size if stride is None else stride
        self._keep(
            kernel_size=kernel_size,
            stride=stride,
            padding=padding,
            dilation=dilation,
            ceil_mode=ceil_mode,
            return_indices=return_indices,
        )

    def forward(self, input: Tensor) -> Any:
        result = pool(self.COUNT, input, self.kernel_size, self.stride, self.padding, self.dilation, self.ceil_mode)
        return (result, result.typed("int64")) if self.return_indices else result


class _AvgPool(Layer):
    COUNT = 1

    def __init__(
        self,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        ceil_mode: Any = False,
        count_include_pad: Any = True,
        divisor_override: Any = None,
    ) -> None:
        self._keep(
            kernel_size=kernel_size,
            stride=kernel_size if stride is None else stride,
            padding=padding,
            ceil_mode=ceil_mode,
        )
        if self.COUNT == 1:  # only this one keeps them as tuples
            for name in ("kernel_size", "stride", "padding"):
                setattr(self, name, convert(getattr(self, name), "Sizes"))

    def forward(self, input: Tensor) -> Tensor:
        return pool(self.COUNT, input, self.kernel_size, self.stride, self.padding, 1, self.ceil_mode)


class _AdaptivePool(Layer):
    COUNT = 1

    def __init__(self, output_size: Any, return_indices: bool = False) -> None:
        self._keep(output_size=output_size, return_indices=return_indices)

    def forward(self, input: Tensor) -> Any:
        result = pool_to(self.COUNT, input, self.output_size)
        return (result, result.typed("int64")) if self.return_indices else result


@function_rule(*functional("pad"))
def pad(input: Tensor, pad: Sizes, mode: Any = "constant", value: Any = None) -> Tensor:
    if len(pad) % 2 or len(pad) > 2 * input.rank:
        raise Rejected(f"cannot pad {input} by {len(pad)} numbers: it takes a pair for each axis, from the last")
    axes = list(input.axes)
    for index in range(len(pad) // 2):
        axis = axes[~index]
        if (size := axis.size + pad[2 * index] + pad[2 * index + 1]) != axis.size:
            axes[~index] = axis.after(f"makes it {size}", size)
    result = input.like(axes)
    result.labels = input.labels
    return result


class _Pad(Layer):
    COUNT = 1

    def __init__(self, padding: Sizes, value: Any = 0) -> None:
        self._keep(padding=padding * 2 * self.COUNT if len(padding) == 1 else padding)

    def forward(self, input: Tensor) -> Tensor:
        return pad(input, self.padding)


@function_rule(*functional("interpolate upsample"))
def interpolate(input: Tensor, size: Any = None, scale_factor: Any = None, *options: Any, **more: Any) -> Tensor:
    need_rank(input, (3, 4, 5))
    count = input.rank - 2
    if known(size) is not None:
        wanted = spread(convert(size, "Sizes"), count, "size")
    else:
        factors = (
            list(session().items(scale_factor))
            if isinstance(known(scale_factor), (list, tuple))
            else [scale_factor] * count
        )
        if len(factors) != count:
            raise bad_argument(f"needs {count} scale factors for {input}")
        wanted = tuple(map(_scaled, input.shape[2:], map(partial(convert, annotation="float"), factors)))
    return input.like([*input.axes[:2], *map(_resized, input.axes[2:], wanted)])


def _scaled(size: Size, factor: float) -> Size:
    if isinstance(size, int):
        return math.floor(size * factor)
    return (
        Real(size, Fraction(factor)).floor()
        if Fraction(factor).denominator <= 1024
        else sizes.varying_size(sizes.role_of(size))
    )


@class_rule("torch.nn.Upsample")
class Upsample(Layer):
    def __init__(
        self,
        size: Any = None,
        scale_factor: Any = None,
        mode: Any = "nearest",
        align_corners: Any = None,
        recompute_scale_factor: Any = None,
    ) -> None:
        self._keep(size=size, scale_factor=scale_factor)

    def forward(self, input: Tensor) -> Tensor:
        return interpolate(input, self.size, self.scale_factor)


@function_rule(*methods("unfold"))
def unfold(input: Tensor, dimension: int, size: Size, step: Size) -> Tensor:
    axes = list(input.axes)
    if not axes:
        raise Undecidable("it unfolds a tensor without axes")
    axes[input.index(dimension)] = _slid(axes[input.index(dimension)], size, step, 0, 1)
    return input.like([*axes, new_axis(size)])


@function_rule(*ops("stft"))
def stft(
    input: Tensor,
    n_fft: Size,
    hop_length: Any = None,
    win_length: Any = None,
    window: Any = None,
    center: bool = True,
    pad_mode: Any = None,
    normalized: Any = False,
    onesided: Any = None,
    return_complex: Any = None,
) -> Tensor:
    need_rank(input, (1, 2))
    hop = n_fft // 4 if known(hop_length) is None else convert(hop_length, "Size")
    frames = _slid(input.axes[-1], n_fft, hop, n_fft // 2 if center else 0, 1)
    is_halved = "complex" not in (input.dtype or "") if known(onesided) is None else onesided
    bins = features_of(Axis(n_fft // 2 + 1 if is_halved else n_fft))
    is_complex = known(return_complex) is not False
    return Tensor([*input.axes[:-1], bins, frames, *[2] * (not is_complex)], "complex64" if is_complex else "float32")


@function_rule(*functions("fft.rfft"))
def rfft(input: Tensor, n: Size | None = None, dim: int = -1, norm: Any = None) -> Tensor:
    axes, index = list(input.axes), input.index(dim)
    axes[index] = features_of(Axis((axes[index].size if n is None else n) // 2 + 1))
    return Tensor(axes, "complex64")


@function_rule(*functions("fft.rfftn"))
def rfftn(input: Tensor, s: Sizes | None = None, dim: Any = None, norm: Any = None) -> Tensor:
    dims = convert(known(dim), "Ints") if dim is not None else range(-len(s or input.axes), 0)
    if len(dims) != 1:
        raise Undecidable("netlint does not model a Fourier transform along several axes")
    return rfft(input, s[0] if s else None, dims[0])


for _count in _COUNTS:
    _declare_functions(_count)
    for _base, _names in (
        (_Conv, "Conv"),
        (_ConvTranspose, "ConvTranspose"),
        (_MaxPool, "MaxPool"),
        (_AvgPool, "AvgPool"),
        (_AdaptivePool, "AdaptiveAvgPool AdaptiveMaxPool"),
        (_Pad, "ZeroPad ConstantPad ReflectionPad ReplicationPad CircularPad"),
    ):
        variants(_base, *(f"{name}{_count}d" for name in _names.split()), COUNT=_count)
