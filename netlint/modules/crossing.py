"""Values as they cross between the model's code, which the evaluator runs, and the rules."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from netlint.model.declared import BATCH_DIM, DeclaredDim, DeclaredTensor
from netlint.model.faults import Undecidable
from netlint.model.shapes import Origin
from netlint.model.values import NumpyArray, TracedDict, Unknown
from netlint.modules.dims import Dim, FrontendTensor
from netlint.modules.session import Axis, Object
from netlint.modules.sizes import Size, arithmetic, ceil_div, shown, unknown_size, varying_size
from netlint.source.interpreter import classes
from netlint.source.interpreter.flow import Item, new_tuple
from netlint.source.interpreter.machine import Machine
from netlint.source.interpreter.objects import Array, Class, Instance, Lazy
from netlint.source.interpreter.unknowns import Opaque

_SYMBOLS = {"add": "+", "sub": "-", "mul": "*", "floordiv": "//", "truediv": "//"}


class Crossing:
    def __init__(self, vm: Machine, rule_class_of: Callable[[Class], type[Object]]) -> None:
        self._vm, self._rule_class_of = vm, rule_class_of
        self._meanings: dict[DeclaredDim, Dim] = {}
        self._declarations: dict[Dim, DeclaredDim] = {}

    def inward(self, value: Any) -> Any:
        """The value as a rule sees it. A container's items cross when they are asked for."""
        if isinstance(value, Instance) and not isinstance(value, (dict, list, int, float, str)):
            seen = object.__new__(self._rule_class_of(value.cls))
            object.__setattr__(seen, "_instance", value)
            return seen
        if isinstance(value, DeclaredDim):
            return self.dim(value)
        if isinstance(value, DeclaredTensor):
            return self.tensor(value)
        return value

    def outward(self, value: Any) -> Any:
        """The value as the model's code sees it."""
        vm, kind = self._vm, type(value)
        if isinstance(value, Object):
            return value._instance
        if isinstance(value, Dim):
            return self._declaration(value)
        if kind is tuple:
            return new_tuple(map(self.outward, value), span=vm.site.span)
        if kind is list:
            return vm.new_list(map(self.outward, value))
        if kind is dict:
            made = vm.new_dict(vm.site.span)
            made.update({key: self.outward(item) for key, item in value.items()})
            return made
        if kind is NumpyArray:
            return vm.fresh(Array(value.shape, value.dtype, Unknown("netlint does not work out its values")))
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return self._record(value)
        return vm.fresh(Lazy(self._items(value))) if isinstance(value, Iterator) else value

    def _items(self, iterator: Iterator[Any]) -> Iterator[Item]:
        try:
            for item in iterator:
                yield self.outward(item), None
        except Undecidable as gap:
            raise Opaque(Unknown(gap.reason, gap.span)) from None

    def _record(self, value: Any) -> Any:
        cls = Class(self._vm, type(value).__name__, TracedDict())
        cls.stored_as, cls.fields = tuple, dict.fromkeys(value._fields)
        return classes.new_record(cls, self.outward(value._asdict()))

    def mean(self, declared: DeclaredDim, dim: Dim) -> Dim:
        """From now on, the declaration means this dim."""
        if (earlier := self._meanings.get(declared)) and earlier.root is not dim:
            earlier.root.same_as = dim
        self._meanings[declared], self._declarations[dim] = dim, declared
        return dim

    def dim(self, declared: DeclaredDim, depth: int = 0) -> Dim:
        self._vm.allow_depth(depth)
        dim = self._meanings.get(declared) or self.mean(declared, self._new_dim(declared, depth))
        if declared.same_as is not None:
            other = self.dim(declared.same_as, depth + 1).root
            dim.root.same_as = None if other is dim.root else other
        dim.root.may_be_any |= isinstance(declared.size, Unknown)
        return dim

    def _new_dim(self, declared: DeclaredDim, depth: int) -> Dim:
        if declared is BATCH_DIM:
            return Dim(Axis(varying_size("batch")), "batch")
        if declared.operator is None:
            size = declared.size
            made: Size = varying_size() if size is None else unknown_size() if isinstance(size, Unknown) else size
            origin = Origin(None, f"the dim {declared.name!r}" if declared.name else "this dim", declared.span)
            return Dim(Axis(made, way=(origin,), origins=(origin,)), declared.name)
        parts = [self.dim(x, depth + 1) if isinstance(x, DeclaredDim) else x for x in declared.operands]
        left, right = (part.size if isinstance(part, Dim) else part for part in parts)
        operator = declared.operator.removesuffix("_left")
        made = ceil_div(left, right) if operator == "ceildiv" and right != 0 else unknown_size()
        made = arithmetic(left, _SYMBOLS[operator], right) if operator in _SYMBOLS else made
        dims = [part for part in parts if isinstance(part, Dim)]
        origins = tuple(dict.fromkeys(origin for dim in dims for origin in dim.axis.origins))[:4]
        return Dim(Axis(made, way=origins[:1], origins=origins), dims[0].name, (declared.operator, *parts))

    def _declaration(self, dim: Dim) -> DeclaredDim:
        if dim not in self._declarations:
            size = shown(dim.size)
            declared = DeclaredDim(dim.name, None, None, self._vm.site.span)
            declared.size = Unknown("its size is not known") if size == "?" else size
            self.mean(declared, dim)
        return self._declarations[dim]

    def tensor(self, declared: DeclaredTensor) -> FrontendTensor:
        options = {key: self.inward(value) for key, value in declared.options.items()}
        written, dtype = options.get("dims"), options.get("dtype")
        dims: list[Any] = [self.inward(dim) for dim in written] if isinstance(written, (list, tuple)) else [None]
        why = Unknown("the dims of a Tensor are not known", declared.span)
        if declared.options.doubt or getattr(written, "doubt", None) or not all(isinstance(x, Dim) for x in dims):
            return FrontendTensor(why, None, why, why)
        made = FrontendTensor(dims, dtype if isinstance(dtype, str) else None)
        made.sparse_dim = options.get("sparse_dim") or (why if options.get("sparse") else None)
        made.feature_dim, made.in_order = options.get("feature_dim"), True
        made.set_attr("raw_tensor", options.get("raw_tensor"))
        return made
