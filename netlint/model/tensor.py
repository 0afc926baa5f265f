"""Tensor types: ordered dim tags, with the marks that say which is time and which holds the features."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Any, Literal, NoReturn

from netlint.model import codes
from netlint.model.dims import Dim, resizings
from netlint.model.faults import Fault, Undecidable
from netlint.model.shapes import Shape

Mark = int | Literal["default"] | None
"""An axis, None for "there is none", or "default" to let the tags decide."""

_KEEP: Any = object()
_SIZE, _NAME = attrgetter("size_or_unknown"), attrgetter("name")
_shape = lru_cache(maxsize=1024)(Shape)  # Layers and stages mostly have the same few.


def _default_time(dims: tuple[Dim, ...]) -> int | None:
    fallback = None
    for axis, dim in enumerate(dims):
        if dim.is_dynamic and not dim.is_batch:
            if dim.kind == "spatial":
                return axis
            fallback = axis if fallback is None else fallback
    return fallback


def _default_feature(dims: tuple[Dim, ...], time: int | None) -> int | None:
    axis, fallback = len(dims), None
    while axis:
        axis -= 1
        if axis != time and not dims[axis].is_batch:
            if not dims[axis].is_dynamic:
                return axis
            fallback = axis if fallback is None else fallback
    return fallback


class TensorType:
    """The type of a layer's output. It never changes: the methods give new ones."""

    __slots__ = (
        *("bare", "dims", "dtype", "feature_mark", "rank", "sparse", "sparse_dim", "time_mark"),
        *("_batch_axis", "_feature_axis", "_resizings", "_time_axis"),
    )

    known = True
    """False if its axes are not known. Asking such a type for them raises `Undecidable`."""

    def __init__(
        self,
        dims: Sequence[Dim],
        dtype: str | None = "float32",
        *,
        sparse_dim: Dim | None = None,
        time: Mark = "default",
        feature: Mark = "default",
        bare: bool = False,
    ) -> None:
        self.dims = tuple(dims)
        self.rank = len(self.dims)
        self.dtype = dtype
        """None if netlint does not know it."""
        self.sparse_dim = sparse_dim
        self.sparse = sparse_dim is not None
        self.bare = bare
        """Declared with `dims=` (RETURNN's tensor version 2): it has no time axis, and no default feature axis."""
        self.time_mark: Mark = "default" if bare else time
        self.feature_mark: Mark = None if bare and feature == "default" else feature
        self._resizings = -1

    @property
    def sizes(self) -> tuple[int | None, ...]:
        return tuple(dim.size for dim in self.dims)

    @property
    def batch_axis(self) -> int | None:
        if self._resizings != resizings[0]:
            self._find_axes()
        return self._batch_axis

    @property
    def time_axis(self) -> int | None:
        """By default the first dynamic axis, a spatial one if possible."""
        if self._resizings != resizings[0]:
            self._find_axes()
        return self._time_axis

    @property
    def feature_axis(self) -> int | None:
        """By default the last axis that is neither batch nor time, a static one if possible."""
        if self._resizings != resizings[0]:
            self._find_axes()
        return self._feature_axis

    def _find_axes(self) -> None:
        """Rules ask for these again and again."""
        dims, time, feature = self.dims, self.time_mark, self.feature_mark
        batch = None
        for axis, dim in enumerate(dims):
            if dim.is_batch:
                batch = axis
                break
        self._batch_axis: int | None = batch
        self._time_axis: int | None = None if self.bare else _default_time(dims) if time == "default" else time
        if feature == "default":
            feature = None if self.sparse_dim is not None else _default_feature(dims, self._time_axis)
        self._feature_axis: int | None = feature
        self._resizings = resizings[0]

    @property
    def time_dim(self) -> Dim | None:
        axis = self.time_axis
        return None if axis is None else self.dims[axis]

    @property
    def feature_dim(self) -> Dim | None:
        """The sparse dim, or else the tag of the feature axis."""
        if self.sparse_dim is not None:
            return self.sparse_dim
        if self._resizings != resizings[0]:
            self._find_axes()
        return None if self._feature_axis is None else self.dims[self._feature_axis]

    @property
    def spatial_axes(self) -> list[int]:
        """All but the batch axis and a static feature axis."""
        feature, time = self.feature_axis, self.time_axis
        return [
            axis
            for axis, dim in enumerate(self.dims)
            if not dim.is_batch and (axis != feature or axis == time or dim.is_dynamic)
        ]

    @property
    def dynamic_axes(self) -> list[int]:
        return [axis for axis, dim in enumerate(self.dims) if dim.is_dynamic and not dim.is_batch]

    @property
    def static_axes(self) -> list[int]:
        return [axis for axis, dim in enumerate(self.dims) if not dim.is_dynamic and not dim.is_batch]

    def replace(
        self,
        *,
        dims: Sequence[Dim] = _KEEP,
        dtype: str | None = _KEEP,
        sparse_dim: Dim | None = _KEEP,
        time: Mark = _KEEP,
        feature: Mark = _KEEP,
        bare: bool = _KEEP,
    ) -> TensorType:
        """A copy with some parts changed. Marks stay as they are, even if `dims` changes."""
        return TensorType(
            self.dims if dims is _KEEP else dims,
            self.dtype if dtype is _KEEP else dtype,
            sparse_dim=self.sparse_dim if sparse_dim is _KEEP else sparse_dim,
            time=self.time_mark if time is _KEEP else time,
            feature=self.feature_mark if feature is _KEEP else feature,
            bare=self.bare if bare is _KEEP else bare,
        )

    def with_dims(self, dims: Sequence[Dim]) -> TensorType:
        """Other axes, with default marks."""
        return self.replace(dims=dims, time="default", feature="default")

    def with_marks(self, time: int | None, feature: int | None) -> TensorType:
        """These time and feature axes. A mark is set only where it does not fall there already."""
        tensor = self if self.time_axis == time else self.replace(time=time)
        return tensor if tensor.feature_axis == feature else tensor.replace(feature=feature)

    def with_feature(self, dim: Dim) -> TensorType:
        """Dense, with `dim` in place of the feature axis, or as a new last axis if there is none."""
        axis = self.feature_axis
        if axis is not None:
            return self.replace_dim(axis, dim)
        dense = self.replace(dims=(*self.dims, dim), sparse_dim=None, feature=self.rank if self.bare else "default")
        return dense.replace(dtype="float32") if self.sparse else dense

    def replace_dim(self, axis: int, dim: Dim) -> TensorType:
        """Another tag on one axis."""
        dims = list(self.dims)
        axis %= len(dims)
        old, dims[axis] = dims[axis], dim
        time, feature = self.time_mark, self.feature_mark
        if dim.is_batch and time == axis:
            time = "default"
        if feature == axis and old.kind == "feature" and dim.kind != "feature":
            feature = None
        elif feature == axis and dim.is_batch:
            feature = "default"
        return self.replace(dims=dims, time=time, feature=feature)

    def insert_dim(self, dim: Dim, axis: int | None = None) -> TensorType:
        """One more axis, by default next to those of its kind. A negative `axis` counts from after the end."""
        axis = self.default_position(dim) if axis is None else axis + self.rank + 1 if axis < 0 else axis
        if self.sparse and dim.kind == "feature":
            dim = dim.alias(kind="spatial")
        time: Mark = self.time_axis
        if isinstance(time, int):
            time += time >= axis
        elif dim.kind in ("spatial", "batch") or self.time_mark == "default":
            time = "default"
        feature = self.feature_mark
        if isinstance(feature, int):
            feature += feature >= axis
        elif dim.kind in ("feature", "batch"):
            feature = "default"
        return self.replace(dims=(*self.dims[:axis], dim, *self.dims[axis:]), time=time, feature=feature)

    def default_position(self, dim: Dim) -> int:
        """Where RETURNN puts a new axis."""
        feature = self.feature_axis
        if dim.is_batch:
            return 0
        if dim.kind == "feature" and not self.sparse:
            return self.rank if feature is None else feature + 1
        peers = (dim.is_dynamic and self.dynamic_axes) or (dim.kind == "spatial" and self.spatial_axes)
        if peers:
            return peers[-1] + 1
        return feature if dim.kind == "spatial" and feature is not None else self.rank

    def remove_axes(self, *axes: int) -> TensorType:
        """Without these axes. A mark that loses its axis goes back to the default."""
        gone = {axis % self.rank for axis in axes}
        kept = [axis for axis in range(self.rank) if axis not in gone]
        time, feature = self.time_axis, self.feature_mark
        return self.replace(
            dims=[self.dims[axis] for axis in kept],
            time=kept.index(time) if isinstance(time, int) and time in kept else "default",
            feature=kept.index(feature) if isinstance(feature, int) and feature in kept else "default",
        )

    def transpose(self, order: Sequence[int]) -> TensorType:
        """The axes in another order. The marks follow their axes."""
        time, feature = self.time_axis, self.feature_axis
        return self.with_dims([self.dims[axis] for axis in order]).with_marks(
            None if time is None else order.index(time), None if feature is None else order.index(feature)
        )

    def move_axis(self, axis: int, to: int) -> TensorType:
        order = list(range(self.rank))
        axis, to = order[axis], order[to]
        order.insert(to, order.pop(axis))
        return self if axis == to else self.transpose(order)

    def batch_major(self) -> TensorType:
        return self.move_axis(self.require_axis("batch"), 0)

    def time_major(self) -> TensorType:
        return self.move_axis(self.require_axis("time"), 0)

    def feature_last(self) -> TensorType:
        return self.move_axis(self.require_axis("feature"), -1)

    def require_axis(self, mark: Literal["batch", "time", "feature"]) -> int:
        """The marked axis. It is a fault if there is none."""
        axis: int | None = getattr(self, mark + "_axis")
        if axis is None:
            raise Fault(
                codes.NO_FEATURE_AXIS if mark == "feature" else codes.UNSUITABLE_INPUT,
                f"needs a {mark} axis, but {self} has none",
            )
        return axis

    def as_options(self) -> dict[str, Any]:
        """The `out_type` dict that declares this type."""
        options: dict[str, Any] = {"dims": self.dims, "dtype": self.dtype, "version": 2 if self.bare else 1}
        if self.time_mark != "default":
            options["time_dim_axis"] = self.time_mark
        if self.feature_mark != "default":
            options["feature_dim_axis"] = self.feature_mark
        if self.sparse:
            options["sparse_dim"] = self.sparse_dim
        return options

    def shape(self) -> Shape | None:
        """A plain description, or None if the axes are not known."""
        if self._resizings != resizings[0]:
            self._find_axes()
        return _shape(
            tuple(map(_SIZE, self.dims)),
            tuple(map(_NAME, self.dims)),
            self._batch_axis,
            self._time_axis,
            self._feature_axis,
            self.sparse,
            self.sparse_dim.size_or_unknown if self.sparse_dim else None,
            self.dtype,
        )

    def __repr__(self) -> str:
        return str(self.shape())


class OpaqueTensor(TensorType):
    """A tensor whose axes are unknown. The size of its features may still be known."""

    __slots__ = ("_feature_dim",)

    known = False

    def __init__(self, feature_dim: Dim | None = None) -> None:
        self.dtype, self.sparse_dim, self.bare = None, None, False
        self.time_mark = self.feature_mark = "default"
        self._resizings = -1
        self._feature_dim = feature_dim or Dim("unknown", "?", "feature", generated=False)

    @property
    def dims(self) -> NoReturn:  # type: ignore[override]
        raise Undecidable("its input is not known", inherited=True)

    @property
    def rank(self) -> int:  # type: ignore[override]
        return len(self.dims)

    @property
    def sparse(self) -> bool:  # type: ignore[override]
        """Features of a known size come from a dense layer."""
        return self._feature_dim.size is None

    @property
    def feature_dim(self) -> Dim:
        return self._feature_dim

    def with_feature(self, dim: Dim) -> TensorType:
        return OpaqueTensor(dim)

    def shape(self) -> None:
        return None

    def __repr__(self) -> str:
        size = self._feature_dim.size_or_unknown
        return "[?]" if size == "?" else f"[...,F({size})]"
