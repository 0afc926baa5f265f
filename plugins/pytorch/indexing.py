"""Indexing, and operations that pick elements."""

from __future__ import annotations

from typing import Any

from netlint.modules.plugin import (
    Axis,
    Rejected,
    Size,
    Symbolic,
    Tensor,
    Undecidable,
    convert,
    function_rule,
    known,
    session,
    sizes,
)
from netlint_plugins.pytorch._shared import broadcast, kind_of, methods, ops, same_axis, wrong_type
from netlint_plugins.pytorch.creation import from_data

_TABLE_ROWS = 100
"""A constant axis this long that is cut to a length is a table of positions, made longer than any sequence."""


def _bound(written: Any, length: Size, default: Size, is_start: bool) -> Size:
    if written is None:
        return default
    bound: Size = convert(written, "Size")
    sign = (1 if bound >= 0 else -1) if isinstance(bound, int) else sizes.sign(bound)
    if sign is None:
        return (
            sizes.varying_size(sizes.role_of(bound))
            if sizes.varies(bound) and sizes.varies(length)
            else sizes.unknown_size()
        )
    if isinstance(bound, int) and isinstance(length, int):
        return min(bound, length) if sign > 0 else max(length + bound, 0)
    if isinstance(length, int):
        if length < _TABLE_ROWS or sign < 0:
            return sizes.unknown_size()
        return sizes.varying_size(sizes.role_of(bound))
    if isinstance(bound, int):  # a few frames cut off a sequence leave some; how many are kept of it is not known
        is_trim = (sign > 0) == is_start and sizes.varies(length)
        return (
            bound + (0 if sign > 0 else length)
            if is_trim or bound == 0
            else sizes.extreme(bound, length, largest=False)
            if sign > 0
            else length - sizes.extreme(-bound, length, largest=False)
        )
    return sizes.extreme(bound, length, largest=False) if sign > 0 else length + bound


def sliced(axis: Axis, part: slice) -> Axis:
    step = 1 if part.step is None else convert(part.step, "Size")
    if isinstance(step, int) and step < 1:
        raise Rejected(f"cannot have the step {step}", help="use torch.flip", kind="ValueError")
    start, stop = _bound(part.start, axis.size, 0, True), _bound(part.stop, axis.size, axis.size, False)
    size = sizes.ceil_div(stop - start, step)
    size = max(size, 0) if isinstance(size, int) else size if sizes.sign(size) != -1 else sizes.unknown_size()
    return axis if size == axis.size else axis.after(f"makes it {size}", size)


def _index_item(item: Any) -> Any:
    if isinstance(item, (list, tuple, range)):
        return from_data(item)
    if isinstance(item, Tensor):
        if item.dtype is None and not item.rank:
            raise Undecidable("it indexes with a tensor of unknown dtype")
        if item.is_float:
            raise wrong_type("needs integers or bools, but gets floats")
        return sizes.unknown_size() if not item.rank and item.dtype != "bool" else item
    if isinstance(known(item), bool) or not (item is None or item is ... or isinstance(item, (int, Symbolic, slice))):
        raise Undecidable("it uses an index that netlint does not model")
    return item


def _is_mask(item: Any) -> bool:
    if isinstance(item, Tensor) and item.dtype is None and not (item.labels or item.top is not None):
        raise Undecidable("it indexes with a tensor of unknown dtype")
    return isinstance(item, Tensor) and item.dtype in ("bool", "uint8")


@function_rule(*methods("__getitem__"))
def get_item(input: Tensor, key: Any) -> Tensor:
    items = [_index_item(item) for item in (session().items(key) if isinstance(key, tuple) else [key])]
    used = sum(item.rank if _is_mask(item) else item is not None and item is not ... for item in items)
    if used > input.rank:
        raise Rejected(f"has {used} indices for {input}", kind="IndexError")
    rest, axes = list(input.axes), list[Axis]()
    picked: list[tuple[int, tuple[Axis, ...]]] = []
    for item in items:
        if item is ...:
            axes += (rest.pop(0) for _ in range(input.rank - used))
            used = input.rank
        elif item is None or isinstance(item, slice):
            axes.append(Axis(1) if item is None else sliced(rest.pop(0), item))
        elif _is_mask(item):
            for axis in item.axes:
                same_axis(rest.pop(0), axis, f"cannot apply the mask {item} to {input}")
            picked.append((len(axes), (Axis(sizes.unknown_size()),)))
        elif isinstance(item, Tensor):
            rest.pop(0)
            picked.append((len(axes), item.axes))
        else:
            axis = rest.pop(0)
            if isinstance(item, int) and isinstance(axis.size, int) and not -axis.size <= item < axis.size:
                raise Rejected(
                    f"has the index {item} for an axis of size {axis.size} in {input}", axis, kind="IndexError"
                )
    if picked:
        places = {place for place, _ in picked}
        at = places.pop() if len(places) == 1 else 0
        axes[at:at] = broadcast(*(shape for _, shape in picked))
    result = input.rearranged([*axes, *rest])
    keeps_all = all(item is None or item is ... or item == slice(None) for item in items)
    result.top = input.top if keeps_all else None
    return result


@function_rule(*methods("__setitem__"))
def set_item(input: Tensor, key: Any, value: Any) -> Any:
    input.top = input.labels = input.normalised = None
    target = get_item(input, key)
    if isinstance(value, Tensor):
        for found, axis in zip(reversed(value.axes), reversed(target.axes), strict=False):
            if sizes.differ(found.size, 1):
                same_axis(found, axis, f"cannot put {value} into a place of the shape {target}")
    return None


def _need_indices(index: Tensor) -> None:
    if kind_of(index.dtype) in ("float", "bool"):
        raise wrong_type(f"needs integers as indices, but gets {index.dtype}")


@function_rule(*ops("gather"))
def gather(input: Tensor, dim: Any, index: Tensor, sparse_grad: Any = False) -> Tensor:
    _need_indices(index)
    if not input.why and max(input.rank, 1) != max(index.rank, 1):
        raise Rejected(f"needs as many axes in the indices {index} as in {input}")
    return index.typed(input.dtype)


@function_rule(*ops("scatter scatter_add scatter_reduce index_add index_copy index_fill index_put masked_scatter"))
def scatter(input: Tensor, *options: Any, **more: Any) -> Tensor:
    return input.like()


@function_rule(*ops("index_select"))
def index_select(input: Tensor, dim: int, index: Tensor) -> Tensor:
    _need_indices(index)
    return input.like(
        Axis(sizes.product(index.shape)) if i == input.index(dim) else x for i, x in enumerate(input.axes)
    )


@function_rule(*ops("select"))
def select(input: Tensor, dim: int, index: Size) -> Tensor:
    return get_item(input, (*[slice(None)] * input.index(dim), index))


@function_rule(*ops("narrow"))
def narrow(input: Tensor, dim: int, start: Any, length: Size) -> Tensor:
    return input.like(
        x.after(f"makes it {length}", length) if i == input.index(dim) else x for i, x in enumerate(input.axes)
    )


@function_rule(*ops("masked_select"))
def masked_select(input: Tensor, mask: Any) -> Tensor:
    return input.like([sizes.unknown_size()])
