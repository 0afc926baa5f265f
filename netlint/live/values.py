"""Turns live objects into the values that reading a config gives."""

from __future__ import annotations

import functools
import os
import types
from collections.abc import Callable, Mapping
from typing import Any

from netlint.job.netdicts import MAX_DEPTH
from netlint.model.declared import BATCH_DIM, SINGLE_STEP_DIM, DeclaredDim, DeclaredTensor, EpochValue, MarkedDim
from netlint.model.values import NumpyArray, NumpyInt, TracedDict, TracedList, TracedTuple, Unknown

MAX_ITEMS = 100_000
"""Longer containers are data, such as a vocabulary, and stay unknown."""

MARKS: dict[str, Any] = {
    "ImplicitDynSizeDim": "implicit_dyn_size",
    "ImplicitSparseDim": "implicit_sparse",
    "OptionalDim": "optional",
}
OPERATORS: dict[str, Any] = {
    **{name: name for name in ("add", "sub", "mul", "floordiv_left", "ceildiv_left", "truediv_left")},
    **{name + side: name for name in ("floordiv", "ceildiv", "truediv") for side in ("", "_right")},
}


def class_names(value: object) -> set[str]:
    return {cls.__name__ for cls in type(value).__mro__}


def has_home(value: object, *packages: str) -> bool:
    """Whether its class, or a base, comes from one of these packages."""
    return any(str(cls.__module__).partition(".")[0] in packages for cls in type(value).__mro__)


class Converter:
    """One object always gives the same value, so that dim tags and shared dicts keep their identity."""

    def __init__(self, function: Callable[[Any], Any], code: Callable[[str], Any]) -> None:
        """`function` converts a callable, and `code` the text of an i6_core `CodeWrapper`."""
        self._function = function
        self._code = code
        self._done: dict[int, tuple[object, Any]] = {}

    def convert(self, value: Any, depth: int = 0) -> Any:
        if value is None or type(value) in (str, int, float, bool, bytes, Unknown):
            return value
        if depth > MAX_DEPTH:
            return Unknown(f"it is nested more than {MAX_DEPTH} levels deep")
        if id(value) not in self._done:
            self._done[id(value)] = value, self._convert(value, depth + 1)
        return self._done[id(value)][1]

    def _convert(self, value: Any, depth: int) -> Any:
        names = class_names(value)
        if has_home(value, "numpy"):
            return self._from_numpy(value, names)
        for plain in (str, int, float):
            if isinstance(value, plain):
                return str.__str__(value) if plain is str else plain(value)
        if isinstance(value, (dict, list, tuple, set, frozenset, types.MappingProxyType)):
            if len(value) > MAX_ITEMS:
                return Unknown(f"it has more than {MAX_ITEMS} items")
            return self._container(value, depth)
        if has_home(value, "returnn") and (converted := self._from_returnn(value, names, depth)) is not None:
            return converted
        if "CodeWrapper" in names:
            code = self.convert(value.code, depth)
            return self._code(code) if isinstance(code, str) else code
        if "DelayedBase" in names or "AbstractPath" in names:
            return self._from_sisyphus(value, names, depth)
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if isinstance(value, (types.FunctionType, types.BuiltinFunctionType, type, functools.partial)):
            return self._function(value)
        if isinstance(value, types.ModuleType):
            return Unknown(f"it uses {value.__name__}", path=value.__name__)
        return Unknown(f"it is a {type(value).__name__} object")

    def _container(self, value: Any, depth: int) -> Any:
        if isinstance(value, Mapping):
            mapping = TracedDict()
            self._done[id(value)] = value, mapping
            for key, item in list(value.items()):
                name = self.convert(key, depth)
                if isinstance(name, Unknown):
                    mapping.doubt = name
                else:
                    mapping[name] = self.convert(item, depth)
            return mapping
        if isinstance(value, list):
            items = TracedList(value)
            self._done[id(value)] = value, items
            items[:] = [self.convert(item, depth) for item in value]
            return items
        converted = [self.convert(item, depth) for item in value]
        return TracedTuple(converted) if isinstance(value, tuple) else set(converted)

    def _from_numpy(self, value: Any, names: set[str]) -> Any:
        if "integer" in names:
            return NumpyInt(value)
        if "floating" in names or "str_" in names:
            return value.item()
        if "ndarray" in names:
            return NumpyArray(tuple(value.shape), str(value.dtype) if value.dtype.kind in "biuf" else None)
        return Unknown("it is a NumPy value")

    def _from_returnn(self, value: Any, names: set[str], depth: int) -> Any:
        if names & {"Dim", "DimensionTag"}:
            return self._dim(value, depth)
        if mark := next((MARKS[name] for name in names if name in MARKS), None):
            return MarkedDim(mark, self.convert(value.tag, depth))
        if names & {"Tensor", "Data"}:
            return DeclaredTensor(self.convert(value.get_kwargs(), depth))
        if names & {"TensorDict", "ExternData"}:
            entries = {key: tensor.get_kwargs() for key, tensor in value.data.items()}
            for options in entries.values():
                for key in ("name", "batch", "beam", "control_flow_ctx"):  # these only tie it to a graph
                    options.pop(key, None)
            return self.convert(entries, depth)
        if "WrapEpochValue" in names:
            return EpochValue(self.convert(value.func, depth))
        return None

    def _dim(self, dim: Any, depth: int) -> DeclaredDim | Unknown:
        kind = getattr(dim.kind, "name", dim.kind)
        operation = getattr(dim, "derived_from_op", None)
        if kind == "batch" and not operation:
            return BATCH_DIM
        if getattr(dim, "special", False):
            return SINGLE_STEP_DIM
        declared = DeclaredDim(dim.description, kind, None if dim.dimension is None else int(dim.dimension))
        self._done[id(dim)] = dim, declared
        declared.match_priority = getattr(dim, "match_priority", 0)
        declared.auto_generated = getattr(dim, "auto_generated", False)
        if operation and operation.kind != "constant":
            return self._derived(declared, operation, depth)
        # A graph that was built earlier has tied the config's tags to its own; the next graph will do that afresh.
        if dim.same_as is not None and not getattr(dim.same_as, "auto_generated", False):
            same = self.convert(dim.same_as, depth)
            declared.same_as = same if isinstance(same, DeclaredDim) else None
        return declared

    def _derived(self, declared: DeclaredDim, operation: Any, depth: int) -> DeclaredDim | Unknown:
        operands = [self._operand(dim, depth) for dim in operation.inputs]
        operator: Any = OPERATORS.get(operation.kind)
        if operator is None or len(operands) < 2 or any(isinstance(operand, Unknown) for operand in operands):
            return Unknown(f"its dim tag derives from others by {operation.kind!r}, which netlint does not follow")
        left = operands[0]
        for operand in operands[1:-1]:
            left = DeclaredDim(operator=operator, operands=(left, operand))
        right = operands[-1]
        if operator == "add" and isinstance(right, int) and right < 0:
            operator, right = "sub", -right
        elif operator == "add" and isinstance(left, int) and left < 0:
            operator, left, right = "sub_left", right, -left
        declared.name = declared.kind = declared.size = None
        declared.operator, declared.operands = operator, (left, right)
        return declared

    def _operand(self, dim: Any, depth: int) -> Any:
        operation = dim.derived_from_op
        return int(dim.dimension) if operation and operation.kind == "constant" else self.convert(dim, depth)

    def _from_sisyphus(self, value: Any, names: set[str], depth: int) -> Any:
        try:
            if "Variable" not in names and "AbstractPath" in names:
                return value.get_path()  # a path is known before its file exists
            if value.is_set():
                return self.convert(value.get(), depth)
        except Exception as error:  # Sisyphus has its own for values that are not there yet
            return Unknown(f"Sisyphus cannot give its value yet ({type(error).__name__})")
        return Unknown("it is the output of a Sisyphus job that has not run yet")
