"""Turn a config's values into those that rules work with."""

from __future__ import annotations

from typing import Any

from netlint.model import codes
from netlint.model.declared import BATCH_DIM, SINGLE_STEP_DIM, DeclaredDim, MarkedDim
from netlint.model.dims import BATCH, SINGLE_STEP, Dim
from netlint.model.faults import Fault, Undecidable, certain
from netlint.model.shapes import Origin, Size
from netlint.model.values import TracedList, TracedTuple, Unknown
from netlint.propagate import limits

PLAIN = frozenset({str, int, float, bool, type(None)})
"""Values of these types need no lifting."""
_SEQUENCES = frozenset({list, tuple, TracedList, TracedTuple})
_SHORT = 20
_DEEPEST = 50


class Lifter:
    """Gives each declared dim a tag of this run's own, since building a network merges tags."""

    def __init__(self) -> None:
        self._dims: dict[DeclaredDim, Dim] = {BATCH_DIM: BATCH, SINGLE_STEP_DIM: SINGLE_STEP}
        self._items = 0
        self._open: set[DeclaredDim] = set()

    def lift(self, value: Any, depth: int = 0) -> Any:
        """The value with tags for its declared dims. Raises `Undecidable` if any part of it is unknown."""
        self._items = self._items + 1 if depth else 0
        if self._items > limits.OPTION_ITEMS:
            raise Undecidable(f"an option holds more items than the limit of {limits.OPTION_ITEMS:,}")
        if type(value) in PLAIN:
            return value
        certain(value)
        if type(value) in _SEQUENCES and len(value) < _SHORT and PLAIN.issuperset(map(type, value)):
            self._items += len(value)
            return list(value) if isinstance(value, list) else tuple(value)
        if depth > _DEEPEST:
            raise Undecidable(f"a value is nested more than {_DEEPEST} deep")
        if isinstance(value, DeclaredDim):
            return self._dim(value)
        if isinstance(value, MarkedDim):
            return MarkedDim(value.mark, self.lift(value.dim, depth + 1))
        if isinstance(value, dict):
            return {self.lift(key, depth + 1): self.lift(item, depth + 1) for key, item in value.items()}
        for container in (list, tuple, set, frozenset):
            if isinstance(value, container):
                return container([self.lift(item, depth + 1) for item in value])
        return value

    def declared(self, dim: Dim) -> DeclaredDim:
        """The way back, for a tag that the config's code is given: the config's own object, if it has one."""
        for declared, tag in self._dims.items():
            if tag is dim or (tag.root is dim.root and tag.kind == dim.kind):
                return declared
        size = dim.size_or_unknown
        stated = Unknown(f"the size of axis {dim.name!r} is not known") if isinstance(size, str) else size
        declared = DeclaredDim(dim.name, dim.kind, stated)
        self._dims[declared] = dim
        return declared

    def _dim(self, declared: DeclaredDim) -> Dim:
        if declared not in self._dims:
            if declared in self._open:
                raise Undecidable("a dim tag is declared the same as one derived from it", declared.span)
            self._open.add(declared)
            try:
                self._dims[declared] = self._compute(declared) if declared.operator else self._create(declared)
            finally:
                self._open.discard(declared)
        return self._dims[declared]

    def _create(self, declared: DeclaredDim) -> Dim:
        name = declared.name if isinstance(declared.name, str) else "unnamed"
        origin = Origin(None, f"the dim tag {name!r}", declared.span)
        if declared.same_as is not None:
            return self._dim(declared.same_as).alias(kind=declared.kind, match_priority=declared.match_priority)
        if declared.kind == "batch":
            return BATCH
        size: Size = "?" if isinstance(declared.size, Unknown) else declared.size
        dim = Dim(name, size, declared.kind, generated=declared.auto_generated, varies_over=None, origin=origin)
        dim.match_priority = declared.match_priority
        return dim

    def _compute(self, declared: DeclaredDim) -> Dim:
        left, right = (self.lift(operand) for operand in declared.operands)
        if not all(isinstance(operand, (Dim, int)) for operand in (left, right)):
            raise Fault(codes.BAD_VALUE, "does arithmetic on a dim tag with something that is no integer or tag")
        operator = declared.operator
        assert operator
        if operator == "add":
            result = left + right
        elif operator == "mul":
            result = left * right
        elif operator == "sub":
            result = left + -1 * right if isinstance(left, int) else left - right
        elif operator == "sub_left":
            result = left.sub_left(right)
        else:
            result = left.divide(right, "floordiv" if operator == "floordiv_left" else operator)
        assert isinstance(result, Dim)
        if declared.same_as is not None:
            result.declare_same_as(self._dim(declared.same_as))
        return result
