"""The allow-list: all that a config can reach outside its own code. What is not listed here is unknown.

A model is a function of the machine and the call's arguments. It may give `NotImplemented`, which makes the call
external, or raise `Opaque`, which makes its result unknown.
"""

from __future__ import annotations

import builtins
import importlib
from collections.abc import Callable
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING, Any

from netlint.model.declared import DeclaredDim, DeclaredTensor, EpochValue, MarkedDim
from netlint.model.spans import Span
from netlint.model.values import Unknown
from netlint.source.interpreter.objects import ABSENT, Array, External
from netlint.source.library.origins import canonical

if TYPE_CHECKING:
    from netlint.source.interpreter.machine import Machine

Model = Callable[..., Any]

BUILTIN_NAMES = frozenset(
    {*dir(builtins), "exit", "quit", "help", "ExceptionGroup", "BaseExceptionGroup", "__builtins__"} - {"_"}
)
_PART_BY_ROOT = {
    **dict.fromkeys(("math", "numpy"), "numeric"),
    **dict.fromkeys(("os", "sys", "importlib", "pathlib"), "system"),
    **dict.fromkeys(("copy", "json", "re", "ast", "string", "textwrap", "types", "typing", "abc"), "data"),
    **dict.fromkeys(("collections", "dataclasses", "contextlib", "functools", "itertools", "operator"), "tools"),
    "builtins": "builtin_functions",
    "returnn": "returnn",
}
_DECLARED = (DeclaredDim, DeclaredTensor, EpochValue, MarkedDim)


@cache
def part(name: str) -> ModuleType:
    """One of this package's modules. They are imported on first use, because most configs need few."""
    return importlib.import_module(f"{__name__}.{name}")


def reads_keywords(model: Model) -> Model:
    """Marks a model that takes its keyword arguments, with their spans and doubts, from `vm.kwargs`."""
    model.reads_keywords = True  # type: ignore[attr-defined]
    return model


def _entry(path: str, table: str) -> Model | None:
    root = path.partition(".")[0]
    if root not in _PART_BY_ROOT:
        return None
    home = part(_PART_BY_ROOT[root])
    # RETURNN's names have moved between modules many times, and most are still importable from several.
    found: Model | None = getattr(home, table, {}).get(home.short_name(path) if root == "returnn" else path)
    return found


def function(path: str) -> Model | None:
    return _entry(path, "FUNCTIONS")


def builtin(vm: Machine, name: str) -> Any:
    if name not in BUILTIN_NAMES:
        return vm.singletons.get(f"added builtin {name}", ABSENT)
    real = getattr(builtins, name, None)
    if isinstance(real, type) and issubclass(real, BaseException):
        from netlint.source.interpreter.classes import builtin_exception

        return builtin_exception(vm, real)
    if name in ("__debug__", "__doc__", "Ellipsis"):
        return {"__debug__": True, "__doc__": "", "Ellipsis": ...}[name]
    return External(f"builtins.{name}")


def attribute(vm: Machine, owner: Unknown, name: str) -> Any:
    """An attribute of something that has a path."""
    path = f"{owner.path}.{name}"
    if len(path) > 500:
        return Unknown(owner.cause, owner.span)
    if name == "__name__" and path.count(".") == 2 and path.startswith("builtins."):
        return path.split(".")[1]
    path = canonical(path)
    if value := _entry(path, "VALUES"):
        return value(vm)
    if function(path) or path in ("tensorflow", "os.path") or owner.path == "tensorflow.nn" or name == "NotSpecified":
        return External(path)
    if isinstance(owner, External):
        return Unknown(f"it uses {path.removeprefix('builtins.')}", path=path)
    return Unknown(owner.cause, owner.span, path=path)


def star_imported(vm: Machine, libraries: list[External], name: str) -> Any:
    """A name that the config has not set, but that one of these modules may have brought."""
    for module in reversed(libraries):
        path = f"{module.path}.{name}"
        if len(libraries) == 1 or function(path) or _entry(path, "VALUES"):
            return attribute(vm, module, name)
    return Unknown(f"{name} may come from an import of *", libraries[-1].span)


def member(vm: Machine, owner: Any, name: str) -> Any:
    """A modelled method or attribute of a value, or `ABSENT`."""
    home = "returnn" if isinstance(owner, _DECLARED) else "numeric" if isinstance(owner, Array) else "methods"
    return part(home).member(vm, owner, name)


def set_member(vm: Machine, owner: Any, name: Any, value: Any, span: Span | None) -> None:
    """Set an attribute or item of an object that is not the config's own."""
    if isinstance(owner, _DECLARED) or (isinstance(owner, Unknown) and (owner.path or "").startswith("returnn.")):
        part("returnn").set_member(vm, owner, name, value, span)
    elif isinstance(owner, Unknown) and (owner.path or "").startswith("builtins") and isinstance(name, str):
        vm.singletons[f"added builtin {name}"] = Unknown(f"it adds {name} to the builtins", span)
    elif isinstance(owner, Unknown) and owner.path == "sys" and name == "path":
        vm.singletons["sys.path"] = value if isinstance(value, list) else vm.new_list()
    else:
        vm.escape([owner], Unknown("a part of it is set", span))
