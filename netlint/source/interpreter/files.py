"""The file system as a config sees it. Each path that is looked at is recorded, so that a cache can watch it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from itertools import accumulate
from pathlib import Path

from netlint.source import limits
from netlint.source.interpreter.machine import Machine


def exists(vm: Machine, path: str, test: Callable[[str], bool] = os.path.isfile) -> bool:
    vm.spend(20)
    vm.config.files_used.add(path)
    unsaved = vm.shared.unsaved
    return test(path) or (bool(unsaved) and test is os.path.isfile and os.path.abspath(path) in unsaved)


def meanings(vm: Machine, path: str) -> list[str]:
    """The paths that this one may stand for. There are none after a change to an unknown directory."""
    known = isinstance(vm.directories, tuple) and all(isinstance(folder, str) for folder in vm.directories)
    return [path] if os.path.isabs(path) else [os.path.join(folder, path) for folder in vm.directories] if known else []


def find(vm: Machine, path: str) -> str | None:
    return next((meant for meant in meanings(vm, path) if exists(vm, meant)), None)


def find_module(vm: Machine, name: str, folders: Iterable[str]) -> tuple[str | None, list[str]]:
    """The module's file and, if it is a package, its folders. Without `__init__.py` it may have several."""
    bases = [os.path.join(folder, name) for folder in folders]
    for base in bases:
        if exists(vm, os.path.join(base, "__init__.py")):
            return os.path.join(base, "__init__.py"), [base]
        if exists(vm, base + ".py"):
            return base + ".py", []
    return None, [base for base in bases if exists(vm, base, os.path.isdir)]


def find_installed(vm: Machine, name: str) -> tuple[str | None, list[str]]:
    """Like `find_module`. A large package is a library such as fairseq, which would use up the limits."""
    path, folders = find_module(vm, name, vm.shared.packages)
    sizes = (os.path.getsize(file) for folder in folders for file in Path(folder).rglob("*.py") if file.is_file())
    return (None, []) if any(total > limits.INSTALLED_BYTES for total in accumulate(sizes)) else (path, folders)
