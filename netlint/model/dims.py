"""Dim tags: the identity, kind and size of an axis."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Literal

from netlint.model import codes
from netlint.model.declared import DimKind
from netlint.model.faults import Fault, Undecidable
from netlint.model.shapes import Origin, Size

Operator = Literal["constant", "add", "mul", "floordiv", "truediv", "truediv_left", "ceildiv", "ceildiv_left"]


class Dim:
    """A dim tag. Two axes are the same axis if their tags are equal, whatever their sizes."""

    __slots__ = (
        "_derivations",
        "_name",
        "_same",
        "_size",
        "_varies_over",
        "base",
        "generated",
        "kind",
        "loopable",
        "match_priority",
        "operands",
        "operator",
        "origin",
        "placeholder",
    )

    def __init__(
        self,
        name: str,
        size: Size = None,
        kind: DimKind | None = "spatial",
        *,
        generated: bool = True,
        base: Dim | None = None,
        varies_over: tuple[Dim, ...] | Literal["batch"] | None = "batch",
        origin: Origin | None = None,
    ) -> None:
        self._name = name
        self._size = size
        self.kind = kind
        self.generated = generated
        """RETURNN made it, not the user. Generated tags with one name are equal."""
        self.base = base
        """The tag that it derives from. Broadcasting pairs up dynamic axes that share a base."""
        self._varies_over = varies_over
        self.origin = origin
        self.operator: Operator | None = None
        self.operands: tuple[Dim, ...] = ()
        """What `operator` combines; for a batch dim, the axes merged into it."""
        self.match_priority = 0
        self.placeholder = False
        """A bare `None` in a declared shape. It stands for whichever dynamic axis fits."""
        self.loopable = True
        """False where RETURNN forgets to tie the lengths to the tag, so that no rec unit can run over it."""
        self._same: Dim | None = None
        self._derivations: dict[Any, tuple[Dim, Dim, Dim]] | None = None

    @property
    def root(self) -> Dim:
        """The representative of all tags declared the same as this one."""
        dim = self
        while dim._same is not None:
            dim = dim._same
        return dim

    @property
    def name(self) -> str:
        return self.root._name

    @property
    def names(self) -> tuple[str, str]:
        """Its own name and its representative's: "stag:" looks at both."""
        return self._name, self.name

    @property
    def size_or_unknown(self) -> Size:
        """The static size, None if dynamic, or "?"."""
        return self._size if self._same is None else self.root._size

    @property
    def size(self) -> int | None:
        """The static size, or None if dynamic. Raises `Undecidable` if netlint does not know it."""
        size = self.size_or_unknown
        if isinstance(size, str):
            raise Undecidable(f"the size of axis {self.name!r} is not known", inherited=True)
        return size

    @property
    def is_batch(self) -> bool:
        return self.kind == "batch"

    @property
    def is_dynamic(self) -> bool:
        """Also true of the batch dim."""
        return self.size_or_unknown is None

    @property
    def varies_over(self) -> tuple[Dim, ...] | None:
        """The axes of a dynamic dim's lengths, usually the batch. None while nothing has defined its lengths."""
        root = self.root
        if root._size is not None or root.is_batch:
            return ()
        if root.operator:
            parts = [dim.varies_over for dim in root.ancestors(terms_only=True) if not dim.operator]
            return None if None in parts else tuple(dict.fromkeys(dim for part in parts for dim in part or ()))
        return (BATCH,) if isinstance(root._varies_over, str) else root._varies_over

    def define_lengths(self, varies_over: tuple[Dim, ...]) -> None:
        """Say over which axes the lengths of this dynamic dim vary."""
        self.root._varies_over = varies_over

    def alias(self, *, origin: Origin | None = None, kind: DimKind | None = None, match_priority: int = 0) -> Dim:
        """An equal tag with its own origin, kind or match priority."""
        twin = Dim(self._name, self._size, kind or self.kind, generated=self.generated, origin=origin or self.origin)
        # An alias of an alias skips it, or a deep stack of equal layers would make a long chain.
        twin._same = self._same if self._same is not None and self._same._name == self._name else self
        twin.match_priority = match_priority
        return twin

    def declare_same_as(self, other: Dim) -> None:
        """Make two tags one. The one that knows its size, or how it derives, represents both."""
        mine, theirs = self.root, other.root
        if mine is theirs or mine.is_batch or theirs.is_batch:
            return
        if mine.varies_over is not None and theirs.varies_over is not None:
            sizes = (mine._size, theirs._size)
            if "?" not in sizes and sizes[0] != sizes[1]:
                raise Fault(
                    codes.AXES_MISMATCH,
                    f"declares {self} and {other} the same, but their sizes differ",
                    dims=(self, other),
                )
        keep_mine = (
            any(dim is mine for dim in theirs.ancestors())
            or (theirs.varies_over is None and mine.varies_over is not None)
            or (mine.operator is not None and theirs.operator is None)
            or (theirs.placeholder and not mine.placeholder)
            or (theirs._size == "?" and mine._size is not None)
        ) and not any(dim is theirs for dim in mine.ancestors())
        kept, merged = (mine, theirs) if keep_mine else (theirs, mine)
        merged._same = kept
        if merged._derivations:
            kept._derivations = {**merged._derivations, **(kept._derivations or {})}

    def ancestors(self, *, terms_only: bool = False) -> Iterator[Dim]:
        """The representatives of all tags that it derives from."""
        seen, todo = {id(self.root)}, [self.root]
        while todo:
            dim = todo.pop()
            for parent in dim.operands or ([dim.base] if dim.base and not terms_only else []):
                if id(parent.root) not in seen:
                    seen.add(id(parent.root))
                    todo.append(parent.root)
                    yield parent.root

    def origins(self) -> tuple[Origin, ...]:
        """What decided its size, nearest first. For concatenated features, that is each part."""
        found: dict[int, Origin] = {}
        seen, todo = set(), [self]
        for dim in todo:
            if id(dim) in seen or len(found) >= 8:
                continue
            seen.add(id(dim))
            if dim.origin and not (dim.operator == "add" and not dim.is_dynamic and dim.kind == "feature"):
                found.setdefault(id(dim.origin), dim.origin)
            # An alias with an origin of its own hides the tag it equals; a tag declared the same as a term does not.
            behind = dim._same and (not dim.origin or (dim.root.operands and dim._name != dim._same._name))
            todo.extend(dim.operands or ([dim._same] if dim._same and behind else []))
        return tuple(found.values()) or ((self.origin,) if self.origin else ())

    def __eq__(self, other: object) -> bool:
        if self is other:
            return True
        if not isinstance(other, Dim):
            return False
        a, b = self.root, other.root
        if a is b or a.kind == b.kind == "batch":
            return True
        return a.generated and b.generated and a._name == b._name and a._size == b._size and a.kind == b.kind

    def __hash__(self) -> int:
        # Tags can become equal later, so nothing about them is fit to hash. Sets of tags are tiny.
        return 0

    def __repr__(self) -> str:
        size = self.size_or_unknown
        return "B" if self.is_batch else repr(self.name) + ("" if size is None else f"({size})")

    def __add__(self, other: Dim | int) -> Dim:
        return dim_algebra.add(self, other)

    def __radd__(self, other: int) -> Dim:
        return dim_algebra.add(other, self)

    def __sub__(self, other: Dim | int) -> Dim:
        return dim_algebra.subtract(self, other)

    def __mul__(self, other: Dim | int) -> Dim:
        return dim_algebra.multiply(self, other)

    def __rmul__(self, other: int) -> Dim:
        return dim_algebra.multiply(other, self)

    def __floordiv__(self, other: Dim | int) -> Dim:
        return dim_algebra.divide(self, other, "floordiv")

    def sub_left(self, other: Dim | int) -> Dim:
        """Take `other` off the start, where `-` takes it off the end."""
        return dim_algebra.subtract(self, other, left=True)

    def divide(self, other: Dim | int, operator: Operator) -> Dim:
        """Divide by one of the division operators, such as "ceildiv"."""
        return dim_algebra.divide(self, other, operator)


BATCH = Dim("batch", None, "batch", generated=False)
SINGLE_STEP = Dim("single-step", 1, generated=False)

from netlint.model import dim_algebra  # noqa: E402
