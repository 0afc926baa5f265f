"""A `torch.Tensor` without its values."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from netlint.model.callables import Counting
from netlint.model.faults import Undecidable
from netlint.model.shapes import Origin
from netlint.model.values import Unknown
from netlint.modules.session import Axis, Primitive, Rejected, session
from netlint.modules.sizes import Size, either, unknown_size

_MOST_AXES = 64


class Labels(NamedTuple):
    """The values of a sparse input run from 0 to below `size`."""

    size: int
    origin: Origin

    @property
    def axis(self) -> Axis:
        return Axis(self.size, origins=(self.origin,))


class Normalised(NamedTuple):
    """The values are a softmax along the batch or the time."""

    axis: Axis
    origin: Origin


class Traced(Primitive):
    """A tensor of either kind, which knows the modules that it comes from."""

    sources: tuple[str, ...] = ()
    """The paths of modules, and "data:KEY"."""
    why: Unknown | None = None
    """Set if not even its rank is known."""

    def undecidable(self) -> Undecidable:
        assert self.why
        return Undecidable(self.why.cause, self.why.span)


class Tensor(Traced):
    """Axes and a dtype, which is None if unknown. Reading the axes of an unknown shape raises `Undecidable`."""

    class_paths: tuple[str, ...] = ("torch.Tensor",)
    top: Size | None = None
    """The largest element, where that is known: the value of a scalar, or the longest of some lengths."""
    labels: Labels | None = None
    normalised: Normalised | None = None
    saved_as: Literal["parameter", "buffer"] | None = None
    is_number = False
    """It stands for a Python number, which has little say in the dtype of a result."""

    def __init__(self, axes: Iterable[Axis | Size] | Unknown, dtype: str | None = "float32") -> None:
        self._axes: tuple[Axis, ...] = ()
        if isinstance(axes, Unknown):
            self.why = axes
        else:
            self._axes = tuple(axis if isinstance(axis, Axis) else Axis(axis) for axis in axes)
        if len(self._axes) > _MOST_AXES:
            raise Undecidable(f"a tensor has more than {_MOST_AXES} axes")
        self.dtype = dtype

    @property
    def axes(self) -> tuple[Axis, ...]:
        if self.why:
            raise self.undecidable()
        return self._axes

    @property
    def shape(self) -> tuple[Size, ...]:
        return tuple(axis.size for axis in self.axes)

    @property
    def rank(self) -> int:
        return len(self.axes)

    @property
    def is_float(self) -> bool | None:
        return None if self.dtype is None else "float" in self.dtype

    def index(self, dim: int, extra: int = 0) -> int:
        """The position that `dim` names, among its axes and `extra` new ones."""
        count = max(self.rank + extra, 1)
        if not -count <= dim < count:
            raise Rejected(f"has no axis {dim} to work on in {self}", kind="IndexError")
        return dim % count

    def like(self, axes: Iterable[Axis | Size] | None = None) -> Tensor:
        """Other values of the same dtype, by default in the same shape."""
        return Tensor((self.why or self._axes) if axes is None else axes, self.dtype)

    def typed(self, dtype: str | None) -> Tensor:
        """Other values in the same shape."""
        return Tensor(self.why or self._axes, dtype)

    def rearranged(self, axes: Iterable[Axis | Size] | None = None) -> Tensor:
        """The same values, by default in the same shape."""
        result = self.like(axes)
        result.top, result.labels, result.normalised = self.top, self.labels, self.normalised
        return result

    def saved(self, kind: Literal["parameter", "buffer"]) -> Tensor:
        """A tensor that a module saves if it is made an attribute."""
        result = self.like()
        result.saved_as = kind
        if kind == "parameter":
            result.class_paths = ("torch.nn.Parameter", "torch.Tensor")
        else:
            result.top = self.top
        return result

    def become(self, other: Tensor) -> Tensor:
        """Change in place. That is never undone, so on an undecidable path it stands for both."""
        if not session().is_certain:
            other = self.rearranged().joined(other.rearranged()) or other
        self._axes, self.why, self.dtype, self.top = other._axes, other.why, other.dtype, other.top
        self.labels = self.normalised = None
        return self

    def __str__(self) -> str:
        return "a tensor" if self.why else f"[{','.join(map(str, self._axes))}]"

    def set_attr(self, name: str, value: Any) -> None:
        if name == "data" and isinstance(value, Tensor):
            self.become(value)
        elif name == "data" and isinstance(value, Unknown):
            self.become(Tensor(value, None))

    def special(self, name: str, *args: Any) -> Any:
        return Counting(unknown_size) if name == "__range__" else super().special(name, *args)

    def escaped(self) -> None:
        self.top = None

    def truth(self) -> bool | None:
        return bool(self.top) if isinstance(self.top, int) and not self.why and not self._axes else None

    def copied(self) -> Tensor:
        return copy.copy(self)

    def joined(self, other: Any) -> Tensor | None:
        if not isinstance(other, Tensor) or self.saved_as != other.saved_as:
            return None
        both = copy.copy(self)
        if not self.why and (other.why or len(self._axes) != len(other._axes)):
            both.why, both._axes = other.why or Unknown("its rank depends on an undecidable branch"), ()
        pairs = zip(both._axes, other._axes, strict=False)
        both._axes = tuple(a if (size := either(a.size, b.size)) == a.size else Axis(size) for a, b in pairs)
        both.top = None if self.top is None or other.top is None else either(self.top, other.top)
        for fact in ("dtype", "labels", "normalised"):
            if getattr(self, fact) != getattr(other, fact):
                setattr(both, fact, None)
        facts = ("why", "_axes", "top", "dtype", "labels", "normalised")
        both.sources = tuple(dict.fromkeys((*self.sources, *other.sources)))
        return self if all(getattr(both, fact) == getattr(self, fact) for fact in facts) else both


class DType(Primitive):
    """`torch.float32` and the like. The name is None if unknown."""

    class_paths = ("torch.dtype",)

    def __init__(self, name: str | None) -> None:
        self.name = name

    def binary(self, operator: str, other: Any, reflected: bool) -> Any:
        if operator not in ("==", "!=") or not (isinstance(other, DType) and self.name and other.name):
            return NotImplemented
        if "float" in self.name and "float" in other.name:  # autocast and `torch_amp` choose among these
            return NotImplemented
        return (self.name == other.name) == (operator == "==")
