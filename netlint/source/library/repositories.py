"""`returnn.import_`, for the repositories that RETURNN has already checked out on this machine."""

from __future__ import annotations

import os
import re
from glob import escape, glob
from typing import Any

from netlint.source.interpreter import files, imports
from netlint.source.interpreter.machine import Machine


def import_from_repository(vm: Machine, repo: Any, path: Any, version: Any = None) -> Any:
    if not (isinstance(repo, str) and isinstance(path, str) and isinstance(version, (str, type(None)))) or vm.holds:
        return NotImplemented
    parts = [part for part in path.removesuffix(".py").split("/") if part not in ("", ".")]
    folder = None if ".." in repo or any("." in part for part in parts) else _checkout(vm, repo, version)
    if folder is None:
        return NotImplemented
    label = "v" + folder.rpartition("@v")[2] if version else "dev"
    name = ".".join(["returnn_import", *(re.sub("[.-]", "_", part) for part in (*repo.split("/"), label))])
    if name not in vm.modules:
        _open_root(vm, name, folder)
    return imports.import_module(vm, ".".join([name, *parts]), vm.site.span)


def _checkout(vm: Machine, repo: str, version: str | None) -> str | None:
    """A version may give fewer digits of its commit than the folder's name has."""
    main = os.path.join(vm.env.get("RETURNN_PKG_PATH") or os.path.expanduser("~/returnn/pkg"), repo)
    if not version:
        return main if files.exists(vm, main, os.path.isdir) else None
    files.exists(vm, os.path.dirname(main), os.path.isdir)  # so that the cache notices a new checkout
    return min(glob(escape(f"{main}@v{version}") + "*"), default=None)


def _open_root(vm: Machine, name: str, folder: str) -> None:
    start = os.path.join(folder, "__init__.py")
    source = imports.parse_file(vm, start, vm.site.span) if files.exists(vm, start) else None
    imports.load_module(vm, name, start, source, [folder], vm.site.span)
