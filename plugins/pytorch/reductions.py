"""Reductions and sorting."""

from __future__ import annotations

from typing import Any, NamedTuple

from netlint.modules.plugin import Ints, Rejected, Size, Tensor, convert, function_rule, known, sizes
from netlint_plugins.pytorch._shared import (
    broadcast,
    dtype_or,
    functional,
    functions,
    kind_of,
    need_floats,
    ops,
    promoted,
)


class Ranked(NamedTuple):
    values: Tensor
    indices: Tensor


def _reduced(input: Tensor, dim: Ints | None, keepdim: bool, dtype: str | None) -> Tensor:
    if not dim and not keepdim:
        return Tensor([], dtype)
    chosen = [input.index(each) for each in dim] if dim else range(input.rank)
    return Tensor((1 if i in chosen else x for i, x in enumerate(input.axes) if keepdim or i not in chosen), dtype)


def _summed_dtype(input: Tensor, dtype: Any) -> str | None:
    return dtype_or(dtype, "int64" if kind_of(input.dtype) in ("int", "bool") else input.dtype)


@function_rule(*ops("sum nansum prod count_nonzero"))
def total(input: Tensor, dim: Ints | None = None, keepdim: bool = False, dtype: Any = None) -> Tensor:
    return _reduced(input, dim, keepdim, _summed_dtype(input, dtype))


@function_rule(*ops("mean nanmean"))
def mean(input: Tensor, dim: Ints | None = None, keepdim: bool = False, dtype: Any = None) -> Tensor:
    need_floats(result := _reduced(input, dim, keepdim, dtype_or(dtype, input.dtype)))
    return result


@function_rule(*ops("amax amin logsumexp"))
def over(input: Tensor, dim: Ints | None = None, keepdim: bool = False) -> Tensor:
    return _reduced(input, dim, keepdim, input.dtype)


@function_rule(*ops("all any"))
def logical(input: Tensor, dim: Ints | None = None, keepdim: bool = False) -> Tensor:
    return _reduced(input, dim, keepdim, "bool")


@function_rule(*ops("argmax argmin"))
def position(input: Tensor, dim: Ints | None = None, keepdim: bool = False) -> Tensor:
    return _reduced(input, dim, keepdim, "int64")


@function_rule(*ops("std var"))
def spread(input: Tensor, dim: Any = None, unbiased: Any = True, keepdim: bool = False, correction: Any = 1) -> Tensor:
    return over(input, None if isinstance(dim, bool) else dim, keepdim)


@function_rule(*functions("std_mean var_mean"))
def moments(input: Tensor, dim: Any = None, unbiased: Any = True, keepdim: bool = False, correction: Any = 1) -> Any:
    return spread(input, dim, keepdim=keepdim), spread(input, dim, keepdim=keepdim)


@function_rule(*ops("norm"), *functions("linalg.norm linalg.vector_norm"))
def norm(
    input: Tensor, p: Any = 2, dim: Ints | None = None, keepdim: bool = False, ord: Any = 2, dtype: Any = None
) -> Tensor:
    return _reduced(input, dim, keepdim, "float32")


@function_rule(*functional("cosine_similarity"), "torch.cosine_similarity")
def cosine_similarity(x1: Tensor, x2: Tensor, dim: int = 1, eps: Any = 0) -> Tensor:
    return over(x1.like(broadcast(x1.axes, x2.axes)), dim)


@function_rule(*ops("min median"))
def smallest(input: Tensor, dim: Any = None, keepdim: bool = False, other: Any = None) -> Any:
    other = dim if isinstance(known(dim), Tensor) else other
    if other is not None:
        other = convert(other, "Tensor")
        return Tensor(input.why or other.why or broadcast(input.axes, other.axes), promoted(input, other))
    values = over(input, dim, keepdim)
    return values if dim is None else Ranked(values, values.typed("int64"))


@function_rule(*ops("max"))
def largest(input: Tensor, dim: Any = None, keepdim: bool = False, other: Any = None) -> Any:
    result = smallest(input, dim, keepdim, other)
    if dim is None and other is None:
        result.top = input.top
    return result


@function_rule(*ops("cumsum cumprod logcumsumexp"))
def running(input: Tensor, dim: int, dtype: Any = None) -> Tensor:
    input.index(dim)
    return input.typed(_summed_dtype(input, dtype))


@function_rule(*ops("sort"))
def sort(input: Tensor, dim: Any = -1, descending: Any = False, stable: Any = False) -> Any:
    return Ranked(input.rearranged(), input.typed("int64"))


@function_rule(*ops("argsort"))
def argsort(input: Tensor, dim: Any = -1, descending: Any = False, stable: Any = False) -> Tensor:
    return input.typed("int64")


@function_rule(*ops("topk"))
def topk(input: Tensor, k: Size, dim: int = -1, largest: Any = True, sorted: Any = True) -> Any:
    axes, index = list(input.axes), input.index(dim)
    if axes and isinstance(axes[index].size, int) and sizes.compare(k, ">", axes[index].size):
        raise Rejected(f"cannot take {k} from axis {dim} of {input}", axes[index])
    values = input.like(k if i == index else axis for i, axis in enumerate(axes))
    return Ranked(values, values.typed("int64"))
