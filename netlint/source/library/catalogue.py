"""The allow-list: all that a config can reach outside its own code. What is not listed here is unknown."""

from __future__ import annotations

import builtins
import importlib
import sys
from functools import cache, lru_cache
from types import ModuleType
from typing import Any, cast

from netlint.model.callables import ExternalCall
from netlint.model.declared import DeclaredDim, DeclaredTensor, EpochValue, MarkedDim
from netlint.model.spans import Span
from netlint.model.values import NumpyInt, Unknown
from netlint.source.interpreter import classes
from netlint.source.interpreter.machine import Library, Machine, Model
from netlint.source.interpreter.objects import Array, Class, Descriptor, Function, Instance, Lazy, NumpyFloat, Super
from netlint.source.interpreter.origins import canonical
from netlint.source.interpreter.unknowns import ABSENT, External

_PART_BY_ROOT = {
    "numpy": "numpy",
    **dict.fromkeys(("os", "sys", "importlib", "pathlib"), "system"),
    **dict.fromkeys(("copy", "json", "math", "re", "ast", "string", "textwrap", "typing", "abc"), "data"),
    **dict.fromkeys(("pickle", "statistics"), "data"),
    **dict.fromkeys(("collections", "contextlib", "functools", "itertools", "operator", "reprlib"), "tools"),
    **{name: name for name in ("dataclasses", "fractions", "random")},
    "string.Template": "natives",
    "builtins": "builtin_functions",
    "returnn": "returnn",
}
_PARTLY_READ = ("bisect", "collections", "contextlib", "enum", "functools", "heapq", "itertools", "operator", "types")
_LOOKED_INTO = (
    *("__future__", "abc", "argparse", "ast", "bisect", "builtins", "collections", "collections.abc", "contextlib"),
    *("copy", "dataclasses", "decimal", "difflib", "enum", "errno", "fnmatch", "fractions", "functools", "hashlib"),
    *("heapq", "importlib", "importlib.util", "inspect", "io", "itertools", "json", "math", "numbers", "operator"),
    *("os", "os.path", "pathlib", "re", "shutil", "string", "sys", "textwrap", "time", "traceback", "types", "typing"),
    *("urllib.parse", "warnings", "weakref"),
)
_MODULE_NAMES = ("__builtins__", "__cached__", "__annotations__")
_NUMPY = (Array, NumpyInt, NumpyFloat)
_DECLARED = (DeclaredDim, DeclaredTensor, EpochValue, MarkedDim)
_MEMBERS = [
    (_DECLARED, "returnn"),
    (_NUMPY, "numpy"),
    ((Instance, Class, Super, Lazy, Function, Descriptor), "objects"),
]


@cache
def part(name: str) -> ModuleType:
    """One of this package's modules. They are imported on first use, because most configs need few."""
    return importlib.import_module(f"{__package__}.{name}")


@lru_cache(maxsize=4096)
def _entry(path: str, table: str, default: Any) -> Any:
    root = path if path == "string.Template" else path.partition(".")[0]
    if root not in _PART_BY_ROOT:
        return default
    home = part(_PART_BY_ROOT[root])
    # RETURNN's names have moved between modules many times, and most are still importable from several.
    return getattr(home, table, {}).get(home.short_name(path) if root == "returnn" else path, default)


class Catalogue(Library):
    """Finds each model in the file that holds it."""

    builtin_names = frozenset(
        {*dir(builtins), "exit", "quit", "help", "ExceptionGroup", "BaseExceptionGroup", *_MODULE_NAMES} - {"_"}
    )

    def builtin(self, vm: Machine, name: str) -> Any:
        if name not in self.builtin_names:
            return vm.singletons.get(f"added builtin {name}", ABSENT)
        real = getattr(builtins, name, None)
        if isinstance(real, type) and issubclass(real, BaseException):
            return classes.builtin_exception(vm, real)
        if name in ("__debug__", "__doc__", "Ellipsis"):
            return {"__debug__": True, "__doc__": "", "Ellipsis": ...}[name]
        return External(f"builtins.{name}")

    def function(self, vm: Machine, path: str) -> Model | None:
        if vm.framework and (model := vm.framework.function(path)):
            return model
        return cast("Model | None", _entry(path, "FUNCTIONS", None))

    def base_class(self, vm: Machine, path: str) -> Class | None:
        if path.startswith(("collections.abc.", "typing.")):
            reader = part("standard").READERS.get(f"collections.abc.{path.rpartition('.')[2]}")
            return found if reader and isinstance(found := reader(vm), Class) else None
        return cast("Class | None", part("objects").builtin_base(vm, path))

    def certainly_has(self, module: str, name: str) -> bool:
        """Of the standard library, only what netlint's own Python has, in the modules that netlint may import."""
        if module.partition(".")[0] not in sys.stdlib_module_names:
            return True
        return module in _LOOKED_INTO and hasattr(importlib.import_module(module), name)

    def attribute(self, vm: Machine, owner: Unknown, name: str) -> Any:
        path = f"{owner.path}.{name}"
        if len(path) > 500:
            return Unknown(owner.cause, owner.span)
        if name == "__name__" and path.count(".") == 2 and path.startswith("builtins."):
            return path.split(".")[1]
        path = canonical(path)
        if vm.framework and (value := vm.framework.value(path)) is not ABSENT:
            return value
        if owner.path in _PARTLY_READ and (value := part("standard").value_of(vm, path)) is not None:
            return value
        if (value := _entry(path, "VALUES", ABSENT)) is not ABSENT:
            return value(vm) if callable(value) else value
        if (
            self.function(vm, path)
            or path in ("tensorflow", "os.path")
            or owner.path == "tensorflow.nn"
            or name == "NotSpecified"
        ):
            return External(path)
        if isinstance(owner, External):
            return Unknown(f"it uses {path.removeprefix('builtins.')}", path=path)
        return Unknown(owner.cause, owner.span, path=path)

    def member(self, vm: Machine, owner: Any, name: str) -> Any:
        if vm.framework and (found := vm.framework.extra_member(owner, name)) is not ABSENT:
            return found
        home = next((home for kinds, home in _MEMBERS if isinstance(owner, kinds)), "methods")
        return part(home).member(vm, owner, name)

    def set_member(self, vm: Machine, owner: Any, name: Any, value: Any, span: Span | None) -> None:
        if isinstance(owner, _DECLARED) or (isinstance(owner, Unknown) and (owner.path or "").startswith("returnn.")):
            part("returnn").set_member(vm, owner, name, value, span)
        elif isinstance(owner, Unknown) and (owner.path or "").startswith("builtins") and isinstance(name, str):
            vm.singletons[f"added builtin {name}"] = Unknown(f"it adds {name} to the builtins", span)
        elif isinstance(owner, Unknown) and owner.path == "sys" and name == "path":
            vm.singletons["sys.path"] = value if isinstance(value, list) else vm.new_list()
        else:
            vm.escape([owner], Unknown("a part of it is set", span))

    def binary(self, vm: Machine, symbol: str, left: Any, right: Any, span: Span | None) -> Any:
        return part("returnn").dim_arithmetic(vm, symbol, left, right, span)

    def note_call(self, vm: Machine, call: ExternalCall) -> None:
        if f"{__package__}.random" in sys.modules:
            part("random").forget_seed(vm)
        if any(isinstance(arg, Class) for arg in call.args) or (call.path or "").startswith("returnn."):
            part("returnn").note_call(vm, call)
