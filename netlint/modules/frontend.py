"""Reads RETURNN's frontend from the source that the user has, one definition at a time."""

from __future__ import annotations

import os
import re
from functools import lru_cache
from typing import Any

from netlint.model.values import Unknown
from netlint.modules.registry import Rules
from netlint.source.interpreter import files, imports
from netlint.source.interpreter.machine import Machine
from netlint.source.interpreter.unknowns import ABSENT, External
from netlint.source.library.definitions import outline_of, read_definition
from netlint.system.files import read_small_file

PACKAGE = "returnn.frontend"
_READ = (PACKAGE, "returnn.util.math")
_PASSED_OVER = re.compile(r"returnn\.frontend\.(init|_\w*backend|_native|_cache|hooks|parametrize)\b")
"""These decide values and never a shape, or work on RETURNN's live state."""
_STARRED = re.compile(r"^from \.(\w+) import \*", re.MULTILINE)
_DEFINED = re.compile(r"^(?:(?:def|class) ([A-Za-z]\w*)|([A-Za-z]\w*) = )", re.MULTILINE)


class Frontend:
    def __init__(self, vm: Machine, rules: Rules) -> None:
        self._vm, self._rules = vm, rules
        self._files: dict[str, str | None] = {}
        self.folder: str | None = None
        """RETURNN's package, once it has been found."""

    def canonical(self, path: str) -> str:
        """Without the submodule, where its package exports the name."""
        module, _, name = path.rpartition(".")
        package, _, last = module.rpartition(".")
        if package.startswith(PACKAGE) and self._exports(package).get(name) == last:
            return f"{package}.{name}"
        return path

    def value(self, path: str) -> Any:
        module, _, name = path.rpartition(".")
        if not module.startswith(_READ) or _PASSED_OVER.match(path) or not (file := self._file(module)):
            return ABSENT
        if home := self._exports(module).get(name):
            return self.value(f"{module}.{home}.{name}")
        if self._file(path):
            return External(path)
        names = outline_of(file).binding
        if name not in names:
            return ABSENT
        modelled = (self.canonical(f"{module}.{each}") for each in names)
        given = {path.rpartition(".")[2]: External(path) for path in modelled if path in self._rules}
        return read_definition(self._vm, file, module, name, given)

    def holds(self, file: str) -> bool:
        return self.folder is not None and file.startswith(os.path.join(self.folder, ""))

    def _exports(self, package: str) -> dict[str, str]:
        file = self._file(package)
        if file is None or not file.endswith("__init__.py"):
            return {}
        return _exported_by(file, os.stat(file).st_mtime_ns)

    def _file(self, module: str) -> str | None:
        if module not in self._files:
            parent, _, name = module.rpartition(".")
            above = self._file(parent) if parent else None
            folders = [os.path.dirname(above)] if above and above.endswith("__init__.py") else []
            self._files[module] = files.find_module(self._vm, name, folders)[0] if parent else self._find_returnn()
        return self._files[module]

    def _find_returnn(self) -> str | None:
        vm = self._vm
        file = files.find_module(vm, "returnn", [*imports.folders_searched(vm, None), *vm.shared.packages])[0]
        self.folder = file and os.path.dirname(file)
        if file is None:
            imports.note_unread(vm, Unknown(f"it uses {PACKAGE}, which netlint has not read", vm.site.span))
        return file


@lru_cache(maxsize=16)
def _exported_by(init_file: str, _changed: int) -> dict[str, str]:
    """The submodule of each name. Searching the text is a hundred times faster than parsing these 40 files."""

    def text(path: str) -> str:
        return (read_small_file(path) or b"").decode(errors="replace")

    return {
        function or value: submodule
        for submodule in _STARRED.findall(text(init_file))
        for function, value in _DEFINED.findall(text(os.path.join(os.path.dirname(init_file), f"{submodule}.py")))
    }
