"""`os`, `sys` and `pathlib`, as far as they work on strings. Nothing here touches the file system."""

from __future__ import annotations

import os
import posixpath
from typing import Any

from netlint.model.values import Unknown
from netlint.source.interpreter import attributes, formatting, imports
from netlint.source.interpreter.machine import Machine, Model, Modelled
from netlint.source.interpreter.objects import Class, Method, Module, Namespace, SpecialDict
from netlint.source.library import builtin_functions, dynamic, methods


class PurePath(Modelled):
    """A `pathlib.Path`."""

    def __init__(self, text: str) -> None:
        self.text = posixpath.normpath(text)

    def attribute(self, vm: Machine, name: str) -> Any:
        folder, file = posixpath.split(self.text)
        if name == "parent":
            return PurePath(folder)
        if name in ("name", "stem", "suffix"):
            return file if name == "name" else posixpath.splitext(file)[name == "suffix"]
        if name in ("resolve", "absolute"):
            return Method(lambda vm, path: PurePath(_absolute(vm, path)), self)
        if name in ("__str__", "__fspath__", "as_posix"):
            return Method(lambda vm, path: path.text, self)
        if name in ("__truediv__", "joinpath"):
            return Method(_path, self)
        if name == "read_text":
            return Method(lambda vm, path, *args, **kwargs: dynamic.FileText(path.text), self)
        return Unknown(f"it asks the file system about {self.text}")


class LoadedModules(Modelled):
    """`sys.modules`, which is how a module gets hold of itself."""

    def attribute(self, vm: Machine, name: str) -> Any:
        return Method(_loaded_module, self) if name in ("__getitem__", "get") else Unknown(_UNLISTED)


_UNLISTED = "it depends on which modules are loaded"


def _loaded_module(vm: Machine, _: LoadedModules, name: Any, default: Any = None) -> Any:
    if not isinstance(name, str):
        return Unknown(_UNLISTED)
    if name == vm.config.values.get("__name__") and isinstance(vm.config.values, Namespace):
        return Module(name, vm.config.values, None)
    return vm.modules.get(name, Unknown(_UNLISTED))


def _on_paths(function: Any) -> Model:
    model = methods.pure(function)
    return lambda vm, *args: model(vm, *(arg.text if isinstance(arg, PurePath) else arg for arg in args))


def _path(vm: Machine, /, *parts: Any) -> Any:
    return PurePath(formatting.to_text(vm, _on_paths(posixpath.join)(vm, ".", *parts)))


_absolute = _on_paths(os.path.abspath)


def _environment(vm: Machine) -> SpecialDict:
    def make() -> SpecialDict:
        variables = SpecialDict("os.environ")
        variables.update(vm.env)
        return variables

    return vm.singleton("os.environ", make)


def _getenv(vm: Machine, key: Any, default: Any = None) -> Any:
    return vm.call(attributes.get_attr(vm, _environment(vm), "get"), [key, default])


def _version_info(vm: Machine) -> Any:
    cls = Class(vm, "version_info", vm.new_dict())
    rest = dict.fromkeys(("minor", "micro", "releaselevel", "serial"), Unknown("it depends on the version of Python"))
    cls.is_tuple, cls.fields = True, {"major": 3, **rest}
    return vm.call(cls, [])


_STRING_FUNCTIONS = ("join", "dirname", "basename", "split", "splitext", "normpath", "isabs")
FUNCTIONS: dict[str, Model] = {
    **{f"os.path.{name}": _on_paths(getattr(posixpath, name)) for name in _STRING_FUNCTIONS},
    **dict.fromkeys(("os.path.abspath", "os.path.realpath"), _absolute),
    "pathlib.Path": _path,
    "pathlib.PurePath": _path,
    "sys.exit": builtin_functions.exit_process,
    "os._exit": builtin_functions.exit_process,
    "os.fspath": _on_paths(os.fspath),
    "os.getenv": _getenv,
    "importlib.import_module": dynamic.import_by_name,
}
VALUES: dict[str, Model] = {
    **dict.fromkeys(("os.sep", "os.path.sep"), lambda vm: "/"),
    **dict.fromkeys(("os.pardir", "os.path.pardir"), lambda vm: ".."),
    "os.curdir": lambda vm: ".",
    "os.pathsep": lambda vm: ":",
    "os.linesep": lambda vm: "\n",
    "os.environ": _environment,
    "sys.modules": lambda vm: LoadedModules(),
    "sys.path": imports.search_path,
    "sys.maxsize": lambda vm: 2**63 - 1,
    "sys.version_info": _version_info,
    "sys.float_info.max": lambda vm: 1.7976931348623157e308,
}
