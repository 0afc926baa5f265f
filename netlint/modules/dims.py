"""The `Dim` and `Tensor` of RETURNN's frontend, where axes match by identity and their order means nothing."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from netlint.model.values import Unknown
from netlint.modules.session import Axis, Primitive, Rejected, session
from netlint.modules.sizes import Size, shown
from netlint.modules.tensors import Tensor, Traced

_DEEPEST_TERM = 40


class Dim(Primitive):
    """What a dim tag means: one that was declared, or a term over such. The model's code sees its declaration."""

    class_paths = ("returnn.tensor.Dim",)

    def __init__(self, axis: Axis, name: str | None = None, term: tuple[Any, ...] = ()) -> None:
        self.axis, self.name = axis, name
        self.term = term
        """An operator and its operands, which are dims or integers."""
        self.same_as: Dim | None = None
        self.depth: int = 1 + max((part.depth for part in term if isinstance(part, Dim)), default=0)
        self.bases: frozenset[Dim] = frozenset().union(*(p.bases for p in term if isinstance(p, Dim))) or frozenset(
            [self]
        )
        self.may_be_any = False
        """It was merged with a dim that netlint does not know."""

    @property
    def root(self) -> Dim:
        return self.same_as.root if self.same_as else self

    @property
    def size(self) -> Size:
        return self.root.axis.size

    def equals(self, other: Dim) -> bool | None:
        """Whether RETURNN takes them for the same. It simplifies some terms, so unlike terms may be undecided."""
        a, b = self.root, other.root
        if a is b:
            return True
        if a.term and len(a.term) == len(b.term) and a.depth < _DEEPEST_TERM:
            pairs = zip(a.term, b.term, strict=True)
            if all(x.equals(y) if isinstance(x, Dim) and isinstance(y, Dim) else x == y for x, y in pairs):
                return True
        sizes = shown(a.size), shown(b.size)
        if a.may_be_any or b.may_be_any:
            return None
        if "?" not in sizes and sizes[0] != sizes[1]:
            return False
        related = {base.root for base in a.bases} & {base.root for base in b.bases}
        return None if related else False

    def __str__(self) -> str:
        size = shown(self.size)
        return "B" if self.axis.role == "batch" else f"{self.name or 'dim'!r}" + ("" if size is None else f"({size})")

    def derived(self, operator: str, other: Dim | int, size: Size) -> Dim:
        return Dim(replace(self.root.axis, size=size), self.name, (operator, self, other))


class DimSet(Primitive):
    """The dims of a tensor, in an order that means nothing."""

    class_paths = ("returnn.tensor.DimSet",)
    is_ordered = False

    def __init__(self, dims: Iterable[Dim]) -> None:
        self.dims = tuple(dims)

    def is_instance(self, class_path: str) -> bool | None:
        return None if class_path.startswith(("builtins.", "collections.", "typing.")) else False

    def truth(self) -> bool:
        return bool(self.dims)


class FrontendTensor(Traced):
    """`returnn.tensor.Tensor`, or `rf.Parameter`. Reading the dims of an unknown shape raises `Undecidable`."""

    class_paths: tuple[str, ...] = ("returnn.tensor.Tensor",)

    def __init__(
        self,
        dims: Iterable[Dim] | Unknown,
        dtype: str | None = "float32",
        sparse_dim: Dim | Unknown | None = None,
        feature_dim: Dim | Unknown | None = None,
    ) -> None:
        self._dims = () if isinstance(dims, Unknown) else tuple(dims)
        self.why = dims if isinstance(dims, Unknown) else None
        self.dtype, self.sparse_dim = dtype, sparse_dim
        self.feature_dim = feature_dim
        """None also where RETURNN might choose one by itself."""
        self.raw: Tensor | None = None
        self.in_order = len(self._dims) < 2
        """Whether the dims stand as those of the raw tensor do, which otherwise is the backend's choice."""
        self.options: dict[str, Any] = {}
        """Other attributes that were set."""

    @property
    def dims(self) -> tuple[Dim, ...]:
        if self.why:
            raise self.undecidable()
        return self._dims

    @property
    def is_parameter(self) -> bool:
        return len(self.class_paths) > 1

    def index(self, dim: Dim) -> int:
        verdicts = [own.equals(dim) for own in self.dims]
        for wanted in (True, None):
            if verdicts.count(wanted) == 1 or (wanted and wanted in verdicts):
                return verdicts.index(wanted)
        if None in verdicts:
            raise FrontendTensor(Unknown("several of its dims may be the one that is meant")).undecidable()
        twins = [own for own in self.dims if own.size == dim.size]
        hint = "dims match by identity, not by name or size: pass the same Dim object" if twins else None
        raise Rejected(f"needs the dim {dim}, which {self} lacks", dim.axis, *(t.axis for t in twins), help=hint)

    def without(self, *dims: Dim) -> list[Dim]:
        rest = FrontendTensor(self.dims)
        for dim in dims:
            position = rest.index(dim)
            rest._dims = rest._dims[:position] + rest._dims[position + 1 :]
        return list(rest._dims)

    def like(self, dims: Iterable[Dim] | None = None) -> FrontendTensor:
        """Other values of the same kind, by default with the same dims."""
        result = FrontendTensor((self.why or self._dims) if dims is None else dims, self.dtype, self.sparse_dim)
        if isinstance(self.feature_dim, Dim) and any(self.feature_dim.equals(dim) for dim in result._dims):
            result.feature_dim = self.feature_dim
        return result

    def __str__(self) -> str:
        return "a tensor" if self.why else f"[{','.join(map(str, self._dims))}]"

    def get_attr(self, name: str) -> Any:
        return self.options[name] if name in self.options else super().get_attr(name)

    def set_attr(self, name: str, value: Any) -> None:
        if name in ("sparse_dim", "feature_dim"):
            setattr(self, name, session().meaning(value))
        elif name == "dtype":
            self.dtype = value if isinstance(value, str) else None
        elif name == "raw_tensor":
            self.raw = value if isinstance(value, Tensor) else None
        else:
            self.options[name] = value

    def truth(self) -> None:
        return None

    def copied(self) -> FrontendTensor:
        twin = copy.copy(self)
        twin.options = dict(self.options)
        return twin

    def joined(self, other: Any) -> FrontendTensor | None:
        if not isinstance(other, FrontendTensor) or self.is_parameter or other.is_parameter:
            return None
        if self.why:
            return self
        same_dims = len(self._dims) == len(other._dims) and all(any(map(d.equals, other._dims)) for d in self._dims)
        if other.why or not same_dims:
            return FrontendTensor(other.why or Unknown("its dims depend on an undecidable branch"), None)
        is_alike = self.dtype in (None, other.dtype) and self.sparse_dim is other.sparse_dim
        if is_alike and self.raw is None and (not self.in_order or len(self._dims) < 2):
            return self
        both = self.like()
        if not is_alike:
            both.dtype = None
            both.sparse_dim = self.sparse_dim and Unknown("its sparse dim depends on an undecidable branch")
        return both
