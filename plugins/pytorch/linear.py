"""Linear maps and embeddings."""

from __future__ import annotations

from typing import Any

from netlint.modules.plugin import Rejected, Size, Tensor, class_rule, convert, function_rule, sizes
from netlint_plugins.pytorch._shared import (
    bad_argument,
    features_of,
    functional,
    kind_of,
    need_features,
    need_floats,
    need_rank,
    new_axis,
    parameter,
    sized,
    wrong_type,
)
from netlint_plugins.pytorch.module import Layer


@function_rule(*functional("linear"))
def linear(input: Tensor, weight: Tensor, bias: Any = None) -> Tensor:
    need_rank(weight, (1, 2))
    need_features(input, -1, weight.axes[-1], "features")
    if weight.is_float:
        need_floats(input)
    return Tensor([*input.axes[:-1], *map(features_of, weight.axes[:-1])], weight.dtype)


@class_rule("torch.nn.Linear")
class Linear(Layer):
    def __init__(self, in_features: Size, out_features: Size, bias: bool = True) -> None:
        inputs = sized(in_features, "input features", "in_features")
        outputs = sized(out_features, "output features", "out_features")
        self._keep(in_features=in_features, out_features=out_features, weight=parameter(outputs, inputs))
        self.bias = parameter(outputs) if bias else None

    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight)


@class_rule("torch.nn.Bilinear")
class Bilinear(Layer):
    def __init__(self, in1_features: Size, in2_features: Size, out_features: Size, bias: bool = True) -> None:
        first = sized(in1_features, "input features", "in1_features")
        second = sized(in2_features, "input features", "in2_features")
        outputs = sized(out_features, "output features", "out_features")
        self._keep(weight=parameter(outputs, first, second), bias=parameter(outputs) if bias else None)

    def forward(self, input1: Tensor, input2: Tensor) -> Tensor:
        outputs, first, second = self.weight.axes
        need_features(input1, -1, first, "features")
        need_features(input2, -1, second, "features")
        return input1.like([*input1.axes[:-1], features_of(outputs)])


@function_rule(*functional("embedding"))
def embedding(input: Tensor, weight: Tensor, *options: Any, **more: Any) -> Tensor:
    need_rank(weight, (2,))
    if kind_of(input.dtype) in ("float", "bool"):
        raise wrong_type(f"needs labels as integers, but gets {input.dtype}")
    rows, labels = weight.axes[0], input.labels
    if labels and isinstance(rows.size, int) and rows.size < labels.size:
        message = f"has {rows.size} rows, but gets the {labels.size} labels of {labels.origin.what}"
        raise Rejected(message, rows, labels.axis, kind="IndexError")
    return weight.like([*input.axes, features_of(weight.axes[1])])


@class_rule("torch.nn.Embedding")
class Embedding(Layer):
    def __init__(
        self,
        num_embeddings: Size,
        embedding_dim: Size,
        padding_idx: Any = None,
        max_norm: Any = None,
        norm_type: Any = 2.0,
        scale_grad_by_freq: Any = False,
        sparse: Any = False,
        _weight: Any = None,
        _freeze: Any = False,
    ) -> None:
        if isinstance(padding_idx, int) and sizes.compare(num_embeddings, "<=", max(padding_idx, ~padding_idx)):
            raise bad_argument(f"has {num_embeddings} rows, so padding_idx cannot be {padding_idx}", "AssertionError")
        axes = sized(num_embeddings, "rows", "num_embeddings"), sized(embedding_dim, "features", "embedding_dim")
        self._keep(num_embeddings=num_embeddings, embedding_dim=embedding_dim, weight=parameter(*axes))

    def forward(self, input: Tensor) -> Tensor:
        return embedding(input, self.weight)


@function_rule(*functional("one_hot"))
def one_hot(input: Tensor, num_classes: Any = -1) -> Tensor:
    if input.dtype not in (None, "int64"):
        raise wrong_type(f"needs int64, but gets {input.dtype}", "convert it with .long()")
    count = convert(num_classes, "Size")
    return Tensor([*input.axes, new_axis(sizes.unknown_size() if count == -1 else count)], "int64")
