"""RETURNN objects as a config declares them. They are inert descriptions; propagation gives them meaning."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal
from weakref import WeakSet

from netlint.model.spans import Span
from netlint.model.values import TracedDict, Unknown

DimKind = Literal["batch", "spatial", "feature"]
DimOperator = Literal[
    "add", "sub", "sub_left", "mul", "floordiv", "floordiv_left", "ceildiv", "ceildiv_left", "truediv", "truediv_left"
]


@dataclass(eq=False)
class DeclaredDim:
    """`Dim(...)`, `SpatialDim(...)`, `FeatureDim(...)`, `DimensionTag(...)`, or arithmetic on those."""

    name: str | None = None
    kind: DimKind | None = None
    size: int | Unknown | None = None
    """None for a dynamic dim. Not computed for arithmetic."""
    span: Span | None = None
    operator: DimOperator | None = None
    operands: tuple[DeclaredDim | int, ...] = ()
    """In Python's order: `2 * d` is "mul" of (2, d); `d.sub_left(2)` is "sub_left" of (d, 2); `-d` is (-1, d)."""
    same_as: DeclaredDim | None = None
    """Set by `copy()` and `declare_same_as()`."""
    match_priority: int = 0
    auto_generated: bool = False


BATCH_DIM = DeclaredDim("batch", "batch")
SINGLE_STEP_DIM = DeclaredDim("single-step", "spatial", 1)


@dataclass(frozen=True)
class MarkedDim:
    """`ImplicitDynSizeDim(d)`, `ImplicitSparseDim(d)` or `OptionalDim(d)`, as used in `out_shape`."""

    mark: Literal["implicit_dyn_size", "implicit_sparse", "optional"]
    dim: Any


@dataclass(eq=False)
class DeclaredTensor:
    """`Data(...)` or `Tensor(...)`, with its arguments by keyword."""

    options: TracedDict = field(default_factory=TracedDict)
    span: Span | None = None


@dataclass(eq=False)
class EpochValue:
    """`WrapEpochValue(func)`: pretraining replaces it with `func(epoch=...)`."""

    function: Any
    span: Span | None = None
    alive: ClassVar[WeakSet[EpochValue]] = WeakSet()
    """Hardly any config makes one, and then no net dict need be searched for them."""

    def __post_init__(self) -> None:
        self.alive.add(self)
