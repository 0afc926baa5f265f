"""Which axes of different tensors RETURNN takes for one and the same."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from netlint.model import codes
from netlint.model.dialect import Dialect
from netlint.model.dims import Dim
from netlint.model.faults import Fault
from netlint.model.lifetime import is_watched
from netlint.model.release import NEWEST, Release
from netlint.model.tensor import TensorType

_dialect_of = cache(Dialect)


class Leniency(NamedTuple):
    """Ways in which unequal tags may still match. With none of them, matching is equality."""

    strict: bool = False
    """From `behavior_version` 16: a tag that the user made never matches by size."""
    by_size: bool = False
    """Static axes of one size match."""
    any_kind: bool = False
    """Feature and spatial tags are alike."""
    any_features: bool = False
    """Two feature tags match, whatever their sizes."""
    broadcast: bool = False
    """A generated axis of size 1 matches any."""
    placeholders: bool = False
    """A declared `None` matches any dynamic axis."""
    unmeasured: bool = False
    """A dynamic axis whose lengths nothing has defined matches any dynamic axis."""
    any_lengths: bool = False
    """Two dynamic axes match."""
    derived: bool = False
    """Axes of one size (or both dynamic) match if they derive from one tag."""
    release: Release = NEWEST

    def in_old_release(self, change: str) -> bool:
        """Whether the release is older than a change of these rules."""
        return _dialect_of(self.release).lacks(change)

    def match(self, a: Dim, b: Dim) -> bool:
        if a == b:
            return True
        if self.derived and self._derive_from_one(a, b):
            return True
        if self.any_features and a.kind == b.kind == "feature":
            return True
        if a.is_batch or b.is_batch or (a.kind != b.kind and not self.any_kind):
            return False
        stretches = self.broadcast and any(dim.root.generated and dim.size == 1 for dim in (a, b))
        if a.is_dynamic != b.is_dynamic or a.size != b.size:
            return stretches and self.by_size
        if self.strict and not stretches and not (a.root.generated and b.root.generated):
            return False
        if not a.is_dynamic:
            return self.by_size or self.unmeasured
        if self.any_lengths:
            return True
        if self.placeholders and (_is_placeholder(a) or _is_placeholder(b)):
            return True
        return self.unmeasured and any(dim.varies_over is None or _is_placeholder(dim) for dim in (a, b))

    def _derive_from_one(self, a: Dim, b: Dim) -> bool:
        if a.root.base is None and b.root.base is None:
            return False
        first, second = _ancestry(a), _ancestry(b)
        if first.keys().isdisjoint(second):
            return False
        alike = a.size_or_unknown == b.size_or_unknown and _earliest_of_its_size(a) is _earliest_of_its_size(b)
        if not alike and not self.in_old_release("derived_axes_need_one_size"):
            return False
        steps = (dim for key, dim in (first | second).items() if (key in first) != (key in second))
        return not any(dim.derives_since and self.in_old_release(dim.derives_since) for dim in steps)

    def find(self, dim: Dim, among: Sequence[Dim]) -> int | None:
        """The index of the closest match."""
        for index, other in enumerate(among):
            if other is dim or other == dim:
                return index
        for attempt in _stretching_last(self) if among else ():
            for index, other in enumerate(among):
                if attempt.match(other, dim):
                    return index
        return None


@cache
def _stretching_last(leniency: Leniency) -> tuple[Leniency, ...]:
    return (leniency._replace(broadcast=False), leniency) if leniency.broadcast else (leniency,)


@cache
def _for_aligning(leniency: Leniency) -> Leniency:
    return leniency._replace(by_size=True, any_kind=True, any_features=True)


@cache
def _ever_looser(leniency: Leniency) -> tuple[Leniency, ...]:
    usual = leniency._replace(any_lengths=False)
    return Leniency(), usual, usual._replace(broadcast=True), leniency._replace(broadcast=True, unmeasured=True)


def _ancestry(dim: Dim) -> dict[int, Dim]:
    """By id, from its representative on."""
    current = dim.root
    found = {id(current): current}
    while current.base is not None and id(current := current.base.root) not in found:
        found[id(current)] = current
    return found


def _earliest_of_its_size(dim: Dim) -> Dim:
    earliest = dim.root
    for ancestor in _ancestry(dim).values() if earliest.base else ():
        earliest = ancestor if ancestor.size_or_unknown == dim.size_or_unknown else earliest
    return earliest


def _is_placeholder(dim: Dim) -> bool:
    return dim.root.placeholder or (dim.is_dynamic and _earliest_of_its_size(dim).placeholder)


def distinct_dims(tensors: Sequence[TensorType], leniency: Leniency) -> tuple[list[Dim], list[list[int]]]:
    """The distinct axes of some tensors, and for each axis of each tensor its index among those."""
    distinct = list(tensors[0].dims) if tensors else []
    places = [list(range(len(distinct)))] if tensors else []
    for tensor in tensors[1:]:
        free, own, earlier = list(range(len(distinct))), [], distinct[:]
        for dim in tensor.dims:
            found = leniency.find(dim, [distinct[index] for index in free])
            taken = leniency.find(dim, earlier) if found is None and len(free) < len(earlier) else None
            if taken is not None and leniency.in_old_release("each_axis_matches_once"):
                own.append(taken)
                continue
            if found is None:
                own.append(len(distinct))
                distinct.append(dim)
                continue
            index = free.pop(found)
            own.append(index)
            if dim.is_dynamic and distinct[index].is_dynamic and _is_placeholder(distinct[index]):
                distinct[index] = distinct[index] if _is_placeholder(dim) else dim
        places.append(own)
    return distinct, places


def covering_type(tensors: Sequence[TensorType], *, any_features: bool) -> TensorType | None:
    """What `common_type` gives if sizes may match, in the usual case that one tensor has the axes of all."""
    widest = tensors[0]
    for tensor in tensors:
        widest = tensor if tensor.rank > widest.rank else widest
    fit = any_features and differ_in_width(tensors)
    for tensor in tensors:
        for dim in tensor.dims:
            if dim.is_batch and dim.operands:
                return None
            is_covered = fit or tensor is widest or dim in widest.dims
            if not (is_covered or (widest is tensors[0] and _is_retagged(dim, tensor, widest))):
                return None
    return widest


def _is_retagged(dim: Dim, tensor: TensorType, other: TensorType) -> bool:
    """Whether it is the tensor's last axis, and that of `other` under another of RETURNN's own tags."""
    twin = other.dims[-1]
    is_as_long = type(dim.size_or_unknown) is int and dim.size_or_unknown == twin.size_or_unknown
    is_free = tensor.dims.index(dim) == tensor.rank - 1 and twin not in tensor.dims
    return is_as_long and is_free and dim.root.generated and twin.root.generated


def differ_in_width(tensors: Sequence[TensorType]) -> bool:
    """Whether they are alike but for their static features, which come last."""
    others = tensors[0].dims[:-1]
    for tensor in tensors:
        dims = tensor.dims
        if not dims or dims[-1].is_dynamic or dims[-1].kind != "feature" or dims[:-1] != others:
            return False
    return True


def common_type(tensors: Sequence[TensorType], leniency: Leniency) -> TensorType:
    """The type that all the tensors broadcast to. The first of the highest rank decides the order of the axes."""
    common = max(tensors, key=lambda tensor: tensor.rank)
    merged = [dim for tensor in tensors for dim in tensor.dims if dim.is_batch and dim.operands]
    if merged and common.batch_axis is not None:
        common = common.replace_dim(common.batch_axis, merged[0])
    if all(tensor.dims == common.dims for tensor in tensors):
        return common
    for dim in distinct_dims(tensors, leniency)[0]:
        axis = leniency.find(dim, common.dims)
        if axis is None:
            common = common.insert_dim(dim)
        elif common.dims[axis] != dim and (
            _is_placeholder(common.dims[axis]) or not leniency.in_old_release("first_source_names_each_axis")
        ):
            common = common.replace_dim(axis, dim)
    return common


def map_axes(tensor: TensorType, axes: Sequence[int], onto: TensorType, leniency: Leniency) -> dict[int, int]:
    """For each of these axes of `tensor`, its own axis of `onto`. It is a fault if one has none."""
    mapping: dict[int, int] = {}
    attempts, free = _ever_looser(leniency), list(range(onto.rank))
    for axis in axes:
        dim = tensor.dims[axis]
        if is_watched() or leniency.in_old_release("equal_axes_match_first"):
            first = next((index for index in free if attempts[1].match(onto.dims[index], dim)), None)
            if first is not None and onto.dims[first] != dim and leniency.in_old_release("equal_axes_match_first"):
                mapping[axis] = first
                free.remove(first)
                continue
        for attempt in attempts:
            fitting = [index for index in free if attempt.match(onto.dims[index], dim)]
            if fitting:
                break
        else:
            rivals = [onto.dims[index] for index in free if onto.dims[index] not in tensor.dims]
            rivals.sort(key=lambda rival: rival.is_dynamic != dim.is_dynamic)
            among = f"is not the axis {rivals[0]} of {onto}" if rivals else f"has no place in {onto}"
            raise Fault(
                codes.AXES_MISMATCH,
                f"cannot match its inputs: the axis {dim} of {tensor} {among}",
                dims=[dim, *rivals[:1]],
            )
        mapping[axis] = max(fitting, key=lambda index: (onto.dims[index] is dim, onto.dims[index].match_priority))
        free.remove(mapping[axis])
    return mapping


def align(tensor: TensorType, to: TensorType, leniency: Leniency) -> TensorType:
    """`tensor` with its axes in the order of `to`, and axes of size 1 where it lacks one."""
    if tensor.dims == to.dims:
        return tensor.with_marks(to.time_axis, None if tensor.sparse else to.feature_axis)
    if tensor.rank > to.rank or (tensor.batch_axis is not None and to.batch_axis is None):
        extra = [dim for dim in tensor.dims if dim not in to.dims]
        raise Fault(
            codes.AXES_MISMATCH, f"cannot fit its input {tensor} into {to}, which lacks some of its axes", dims=extra
        )
    leniency = _for_aligning(leniency)
    source_of = {place: axis for axis, place in map_axes(tensor, range(tensor.rank), to, leniency).items()}
    dims = [
        tensor.dims[source_of[place]] if place in source_of else Dim(f"{dim.name}_dummy_dim1", 1, dim.kind)
        for place, dim in enumerate(to.dims)
    ]
    return tensor.with_dims(dims).with_marks(to.time_axis, None if tensor.sparse else to.feature_axis)
