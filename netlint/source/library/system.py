"""`os`, `sys` and `pathlib`: paths, the environment and the loaded modules."""

from __future__ import annotations

import os
import posixpath
import sys
from collections.abc import Callable
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from netlint.model.values import Unknown
from netlint.source.interpreter import attributes, containers, files, formatting, imports
from netlint.source.interpreter.flow import new_tuple
from netlint.source.interpreter.machine import Machine, Model, Modelled
from netlint.source.interpreter.objects import Class, Module, Namespace, SpecialDict
from netlint.source.interpreter.unknowns import ABSENT, Method, Opaque, present
from netlint.source.library import builtin_functions, dynamic, methods
from netlint.source.library.natives import Wrapped


class PurePath(Wrapped):
    """A `pathlib.Path`."""

    @property
    def text(self) -> str:
        return str(self.real)

    def attribute(self, vm: Machine, name: str) -> Any:
        if name in ("resolve", "absolute"):
            resolve = os.path.realpath if name == "resolve" else os.path.abspath
            return Method(lambda vm, path: _path(vm, _absolute(resolve, vm, path)), self)
        if name == "read_text":
            return Method(lambda vm, path, *args, **kwargs: dynamic.FileText(vm, path.text), self)
        if name == "parents":
            return new_tuple(map(PurePath, self.real.parents))
        found = super().attribute(vm, name)
        return Unknown(f"it asks the file system about {self.text}") if type(found) is Unknown else found

    def is_instance(self, path: str) -> bool | None:
        return path in ("pathlib.Path", "pathlib.PosixPath") or super().is_instance(path)


class LoadedModules(Modelled):
    """`sys.modules`, of which only the modules that netlint has read are known."""

    def attribute(self, vm: Machine, name: str) -> Any:
        if name in ("__getitem__", "get"):
            return Method(_loaded_module, self)
        if name in ("__delitem__", "pop"):
            return Method(lambda vm, _, key, default=None: _unload(vm, key), self)
        if name == "__setitem__":
            return Method(lambda vm, _, key, module: containers.store(vm, vm.modules, key, module), self)
        return attributes.get_attr(vm, vm.modules, name) if name in ("update", "clear") else Unknown(_UNLISTED)


_UNLISTED = "it depends on which modules are loaded"


def _loaded_module(vm: Machine, _: LoadedModules | None, name: Any, default: Any = None) -> Any:
    if isinstance(name, str) and name == vm.config.values.get("__name__") and isinstance(vm.config.values, Namespace):
        return Module(name, vm.config.values)
    module = containers.look_up(vm, vm.modules, name)
    return Unknown(_UNLISTED) if module is ABSENT else present(module)


def _unload(vm: Machine, name: Any) -> Any:
    module = _loaded_module(vm, None, name)
    containers.remove(vm, vm.modules, name)
    return module


def _reload(vm: Machine, module: Any) -> Any:
    if not isinstance(module, Module):
        for target in getattr(module, "targets", ()):
            vm.doubt(getattr(target, "names", None), Unknown("its module may be reloaded", vm.site.span))
        return module
    imports.run_module(vm, module, vm.site.span)
    return module


def _change_directory(vm: Machine, path: Any) -> None:
    path = path.text if isinstance(path, PurePath) else path
    unknown = Unknown("it changes to an unknown directory", vm.site.span)
    vm.may_raise(unknown)
    vm.journal.set_field(vm, "directories", tuple(files.meanings(vm, path)) if isinstance(path, str) else unknown)


def _absolute(resolve: Callable[[str], str], vm: Machine, path: Any, /) -> Any:
    if not (meant := files.meanings(vm, formatting.to_text(vm, _on_paths(os.fspath)(vm, path)))):
        raise Opaque("it depends on an unknown working directory")
    if resolve is os.path.realpath:
        files.exists(vm, meant[0])  # a link may be made to lead elsewhere
    return vm.native(resolve, meant[0])


def _on_paths(function: Any) -> Model:
    model = methods.pure(function)
    return lambda vm, *args: model(vm, *(str(arg.real) if isinstance(arg, Wrapped) else arg for arg in args))


def _path(vm: Machine, /, *parts: Any) -> Any:
    return PurePath(vm.native(PurePosixPath, *formatting.plain(vm, parts)))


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
    cls.stored_as, cls.fields = tuple, {"major": 3, **rest}
    return vm.call(cls, [])


_STRING_FUNCTIONS = ("join", "dirname", "basename", "split", "splitext", "normpath", "isabs")
FUNCTIONS: dict[str, Model] = {
    **{f"os.path.{name}": _on_paths(getattr(posixpath, name)) for name in _STRING_FUNCTIONS},
    **{f"os.path.{name}": partial(_absolute, getattr(os.path, name)) for name in ("abspath", "realpath")},
    **dict.fromkeys(("importlib.reload", "imp.reload"), _reload),
    "os.chdir": _change_directory,
    "os.fchdir": lambda vm, fd: _change_directory(vm, None),
    "pathlib.Path": _path,
    **dict.fromkeys(("pathlib.PurePath", "pathlib.PurePosixPath"), lambda vm, *parts: Wrapped(_path(vm, *parts).real)),
    "sys.exit": builtin_functions.exit_process,
    "os._exit": builtin_functions.exit_process,
    "os.fspath": _on_paths(os.fspath),
    "os.getenv": _getenv,
    "importlib.import_module": dynamic.import_by_name,
}
VALUES: dict[str, Any] = {
    **dict.fromkeys(("os.sep", "os.path.sep"), "/"),
    **dict.fromkeys(("os.pardir", "os.path.pardir"), ".."),
    "os.curdir": ".",
    "os.pathsep": ":",
    "os.linesep": "\n",
    "os.environ": _environment,
    "sys.modules": LoadedModules(),
    "sys.path": imports.search_path,
    "sys.maxsize": 2**63 - 1,
    "sys.version_info": _version_info,
    "sys.float_info.max": sys.float_info.max,
}
