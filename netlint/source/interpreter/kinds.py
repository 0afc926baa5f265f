"""`isinstance` and `issubclass`."""

from __future__ import annotations

from typing import Any

from netlint.model.callables import ConfigFunction, HostObject, TypedValue
from netlint.model.declared import DeclaredDim, DeclaredTensor, EpochValue
from netlint.model.values import NumpyInt, Unknown
from netlint.source.interpreter import members, operators
from netlint.source.interpreter.machine import Machine, Modelled
from netlint.source.interpreter.objects import Class, Function, Instance, Lazy, Partial, Record, SpecialDict, View
from netlint.source.interpreter.unknowns import ABSENT, SCALARS, External, Verdict, bare

PLAIN_TYPES: dict[str, type] = {
    f"builtins.{cls.__name__}": cls
    for cls in (bool, int, float, complex, str, bytes, list, tuple, dict, set, frozenset, range, slice, type(None))
}
_ABSTRACT_TYPES: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("Mapping", "MutableMapping", "Dict"), (dict,)),
    "Sequence": (list, tuple, str, bytes, range),
    "Iterable": (list, tuple, str, bytes, range, dict, set, frozenset, Lazy, View),
    "List": (list,),
    "Tuple": (tuple,),
    "Number": (int, float, complex),
    "Real": (int, float),
    "Integral": (int,),
    "Callable": (ConfigFunction,),
}
_RETURNN_TYPES = {
    **dict.fromkeys(("Dim", "DimensionTag"), DeclaredDim),
    **dict.fromkeys(("Data", "Tensor"), DeclaredTensor),
    "WrapEpochValue": EpochValue,
}
_DATA = (*SCALARS, list, tuple, dict, set, frozenset, range, slice)
_BY_METHOD = {"Iterable": "__iter__", "Sized": "__len__", "Callable": "__call__", "Container": "__contains__"}
_UNREAD = "it tests for a class that netlint has not read"


def is_subclass(cls: Class, wanted: Any) -> Verdict:
    path = wanted.path if isinstance(wanted, Unknown) else None
    if path == "builtins.object" or any(base is wanted or (path and base.path == path) for base in cls.mro):
        return True
    if isinstance(wanted, Class):
        may_adopt = wanted.is_abstract_base and members.find(wanted, "__subclasshook__") is not ABSENT
        is_unsure = may_adopt or "_registered" in wanted.attrs or (cls.unread_base and wanted.path)
        return Unknown(_UNREAD) if is_unsure else False
    if cls.unread_base or path is None:
        return Unknown(_UNREAD)
    root, name = path.partition(".")[0], path.rpartition(".")[2]
    if root not in ("collections", "typing", "numbers", "os"):
        is_another_name = any(base.path and base.path.split(".")[::-1][0] == name for base in cls.mro)
        return Unknown(_UNREAD) if is_another_name else bool(cls.stored_as and PLAIN_TYPES.get(path) is cls.stored_as)
    if cls.stored_as and issubclass(cls.stored_as, _ABSTRACT_TYPES.get(name, ())):
        return True
    if name in _BY_METHOD and not cls.stored_as:
        return members.find(cls, _BY_METHOD[name]) is not ABSENT
    is_apart = (name in _ABSTRACT_TYPES or name.lower().endswith("dict")) and not cls.is_abstract_base
    return False if is_apart and name not in _BY_METHOD else Unknown(_UNREAD)


def is_instance(vm: Machine, value: Any, wanted: Any, depth: int = 0) -> Verdict:
    vm.allow_depth(depth)
    if isinstance(wanted, tuple):
        return operators.any_of(is_instance(vm, value, part, depth + 1) for part in wanted)
    if isinstance(wanted, _DATA):
        raise vm.fail("TypeError", "isinstance() arg 2 must be a type, a tuple of types, or a union")
    if isinstance(wanted, Class) and wanted.meta and members.find(wanted.meta, "__instancecheck__") is not ABSENT:
        return operators.truth(vm, members.call_special(vm, wanted, "__instancecheck__", value))
    path = wanted.path if isinstance(wanted, Unknown) else None
    if path == "builtins.object":
        return True
    if isinstance(value, External) and path == "builtins.type" and value.path in PLAIN_TYPES:
        return True
    if isinstance(value, External) and _is_backend_function(vm, value.path):
        return _function_is(value.path, wanted)
    if isinstance(value, TypedValue) and isinstance(wanted, Class) and not wanted.is_abstract_base:
        return False
    if isinstance(value, Unknown):
        return False if isinstance(value, External) and path in PLAIN_TYPES else bare(value)
    if isinstance(value, (HostObject, Modelled)):
        # A stand-in for a layer may stand for an object of the config's own layer class.
        is_apart = isinstance(wanted, Class) and not wanted.path and not wanted.unread_base
        answer = value.is_instance(path) if path else False if is_apart else None
        answer = False if answer is None and path in PLAIN_TYPES and isinstance(value, Modelled) else answer
        return Unknown(_UNREAD) if answer is None else answer
    if isinstance(value, Instance) or (isinstance(value, Record) and isinstance(wanted, Class)):
        return is_subclass(value.cls, wanted)
    if isinstance(value, Class) and value.meta:
        return is_subclass(value.meta, wanted)
    if isinstance(value, (Class, Function, Partial)) and path in (*PLAIN_TYPES, "types.BuiltinFunctionType"):
        return False
    if path is None:
        is_plain = isinstance(wanted, Class) and not (wanted.is_abstract_base and _may_adopt(wanted))
        return False if is_plain else Unknown(_UNREAD)
    return _is_of_library_class(value, path)


def _is_backend_function(vm: Machine, path: str) -> bool:
    return bool(vm.framework and path.rpartition(".")[2].islower() and vm.framework.function(path))


def _function_is(function: str, wanted: Any) -> Verdict:
    path = wanted.path or "" if isinstance(wanted, Unknown) else ""
    if path.endswith(".Callable") or (path == "types.FunctionType" and function.startswith("returnn.")):
        return True
    is_other = path.startswith(("builtins.", "returnn.", "torch.")) or isinstance(wanted, Class)
    return False if is_other else Unknown(_UNREAD)


def _may_adopt(cls: Class) -> bool:
    return bool(cls.path) or "_registered" in cls.attrs or members.find(cls, "__subclasshook__") is not ABSENT


def _is_of_library_class(value: Any, path: str) -> Verdict:
    root, name, undecided = path.partition(".")[0], path.rpartition(".")[2], Unknown(_UNREAD)
    if path in PLAIN_TYPES:
        return isinstance(value, PLAIN_TYPES[path]) and not isinstance(value, NumpyInt)
    if root in ("typing", "collections", "numbers") and name in _ABSTRACT_TYPES:
        return isinstance(value, _ABSTRACT_TYPES[name]) or (not isinstance(value, _DATA) and undecided)
    if root == "returnn" and name in _RETURNN_TYPES:
        return isinstance(value, _RETURNN_TYPES[name])
    if path in ("builtins.type", "types.FunctionType"):
        return isinstance(value, Class if name == "type" else Function)
    if root == "collections" and isinstance(value, _DATA):
        return (
            isinstance(value, SpecialDict) and value.class_path == path if name.lower().endswith("dict") else undecided
        )
    if path == "torch.Size" and isinstance(value, tuple):
        return undecided
    is_numpy = type(value).__name__.startswith("Numpy")
    if (
        isinstance(value, (*_DATA, Function, Partial, Class, DeclaredDim))
        and root in ("returnn", "tensorflow", "numpy", "torch", "pathlib")
        and not is_numpy
    ):
        return False
    return True if path == "numpy.integer" and isinstance(value, NumpyInt) else undecided
