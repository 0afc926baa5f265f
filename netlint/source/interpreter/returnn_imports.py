"""Imports from RETURNN that fail in the release at hand."""

from __future__ import annotations

from typing import Any

from netlint.model import modules
from netlint.model.published import history_of_error
from netlint.model.spans import Span
from netlint.source.interpreter.machine import Machine
from netlint.source.interpreter.unknowns import External


def _is_in_returnn(vm: Machine) -> bool:
    """What is read of RETURNN itself is the installed source, which suits its own release."""
    importer = vm.stack[-1].module.get("__name__") if vm.stack else None
    return isinstance(importer, str) and importer.startswith("returnn.")


def check_module(vm: Machine, name: str, span: Span | None) -> None:
    if (
        name.startswith("returnn.")
        and not _is_in_returnn(vm)
        and (lifetime := modules.missing_module(name, vm.dialect.release))
    ):
        history = history_of_error(lifetime, vm.dialect.release)
        raise vm.fail("ModuleNotFoundError", f"No module named '{name}'", span, note=history)


def check_name(vm: Machine, module: Any, name: str, span: Span | None) -> None:
    if not (isinstance(module, External) and module.path and module.path.startswith("returnn.")) or _is_in_returnn(vm):
        return
    release = vm.dialect.release
    if lifetime := modules.missing_name(module.path, name, release):
        home = modules.home_of(name, release)
        message, advice = f"cannot import name '{name}' from '{module.path}'", home and f"import it from {home}"
        raise vm.fail("ImportError", message, span, note=history_of_error(lifetime, release), help=advice)
