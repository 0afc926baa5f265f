"""Imports. Modules beside the config or on its `sys.path` are read; all others stay unknown."""

from __future__ import annotations

import os
import sys
from functools import lru_cache
from typing import Any

import libcst as cst

from netlint.model.callables import ConfigError
from netlint.model.findings import InputError
from netlint.model.spans import Span
from netlint.model.values import Unknown
from netlint.source import limits
from netlint.source.interpreter import attributes, branches, containers, files, names
from netlint.source.interpreter.machine import Machine
from netlint.source.interpreter.objects import CONFIG_MODULE, Frame, Module, Namespace
from netlint.source.interpreter.origins import canonical, is_never_read, is_well_known
from netlint.source.interpreter.returnn_imports import check_module, check_name
from netlint.source.interpreter.unknowns import ABSENT, External, Opaque, OutOfBudget, present
from netlint.source.syntax.parsing import NodeSpan, Source
from netlint.source.syntax.scopes import dotted_name
from netlint.source.syntax.text import decode, read_text

_MODULES_KEPT = 64
_ALWAYS_INSTALLED = ("numpy", "returnn", "tensorflow")


def run_source(vm: Machine, source: Source, module: dict[Any, Any], own: dict[Any, Any] | None = None) -> Any:
    """The value of a parsed expression, or None after running parsed statements, with these globals and locals."""
    if source.limit:
        vm.hit_limit(source.limit)
    if source.error:
        raise vm.fail(source.error.kind, source.error.message, source.place or source.error.span)
    if source.tree is None:
        raise Opaque(source.unreadable or "")
    frame = Frame("module", module if own is None else own, module, source)
    vm.push(frame)
    try:
        if isinstance(source.tree, cst.Module):
            return branches.finish(vm.run_block(source.tree, frame))
        return vm.evaluate(source.tree, frame)
    finally:
        vm.stack.pop()


def search_path(vm: Machine) -> Any:
    return vm.singleton("sys.path", lambda: vm.new_list([Unknown("it depends on where Python is installed")]))


def note_unread(vm: Machine, why: Unknown) -> None:
    if all(why.cause != other.cause for other in vm.config.unread_imports[:100]):
        vm.config.unread_imports.append(why)


def import_module(vm: Machine, name: str, span: Span | None) -> Any:
    """A `Module`, or an unknown that has the module's path."""
    if (known := containers.look_up(vm, vm.modules, name)) is not ABSENT and (
        name in vm.modules or not is_well_known(name)
    ):
        return present(known)
    if name == CONFIG_MODULE and isinstance(vm.config.values, Namespace):
        return Module(name, vm.config.values)
    if is_well_known(name):
        if (
            name.partition(".")[0] not in (*sys.stdlib_module_names, *_ALWAYS_INSTALLED)
            and vm.in_try()
            and not _is_backend(vm, name)
        ):
            vm.may_raise(Unknown(f"{name} may not be installed", span))
        check_module(vm, name, span)
        return External(canonical(name), span)
    package, _, last = name.rpartition(".")
    parent = import_module(vm, package, span) if package else None
    if name in vm.modules:  # its package has imported it
        return present(vm.modules[name])
    is_sought = isinstance(parent, Module) or (not package and not is_never_read(name) and name.isidentifier())
    path, folders = files.find_module(vm, last, folders_searched(vm, parent)) if is_sought else (None, [])
    if is_sought and not (package or path):
        installed = files.find_installed(vm, name)
        path, folders = installed if installed[0] else (None, [*folders, *installed[1]])
    source = parse_file(vm, path, span) if path else None
    if (source is None or source.unreadable) if path else not folders:
        why = Unknown(f"it imports {name}, which netlint has not read", span, path=name)
        if not isinstance(parent, Unknown):
            note_unread(vm, why)
        vm.may_raise(why)
        return why
    module = load_module(vm, name, path, source, folders, span)
    if isinstance(parent, Module):
        parent.names[last] = module
    return present(vm.modules.get(name, module))


def load_module(
    vm: Machine, name: str, path: str | None, source: Source | None, folders: list[str], span: Span | None
) -> Module:
    """Enters a module that has been found into `sys.modules`, and runs it."""
    # A module that one undecidable path has loaded is the one that any other would load, so none of this is undone.
    mark = vm.journal.mark()
    module = vm.modules[name] = Module(name, vm.fresh(Namespace()), source, folders)
    module.names.update(__name__=name, __file__=path, __package__=name if folders else name.rpartition(".")[0])
    module.names.update({"__path__": vm.new_list(folders)} if folders else {})
    try:
        run_module(vm, module, span)
    except ConfigError:
        vm.modules.pop(name, None)
        raise
    vm.journal.settle(mark)
    return module


def _is_backend(vm: Machine, name: str) -> bool:
    return vm.framework is not None and name in ("torch", "torch.nn", "torch.nn.functional")


def folders_searched(vm: Machine, package: Module | None) -> list[str]:
    listed = package.names.get("__path__") if package else search_path(vm)
    entries = [entry for entry in listed if isinstance(entry, str)] if isinstance(listed, list) else []
    if package:
        return list(dict.fromkeys([*entries, *package.folders]))
    found = [meant for entry in entries for meant in files.meanings(vm, entry)]
    return list(dict.fromkeys([*found, os.path.dirname(vm.config.path), *vm.shared.roots]))


def run_module(vm: Machine, module: Module, span: Span | None) -> None:
    try:
        if module.source:
            run_source(vm, module.source, module.names)
    except ConfigError as error:
        error.calls = (*error.calls, span) if span else error.calls
        raise


def parse_file(vm: Machine, path: str, span: Span | None) -> Source | None:
    key = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
    if key not in vm.shared.sources:
        try:
            text = vm.shared.unsaved.get(os.path.abspath(path))
            text = read_text(path) if text is None else decode(text).text
        except InputError as error:
            if "limit" in str(error):
                vm.hit_limit(Unknown(str(error), span))
            return None
        if len(text) + sum(len(other.text) for other in vm.shared.sources.values()) > limits.FILE_BYTES:
            raise OutOfBudget(f"its modules together pass the file size limit of {limits.FILE_BYTES:,} bytes")
        vm.shared.sources[key] = _parsed(path, text)
    source = vm.shared.sources[key]
    if source.limit:
        vm.hit_limit(source.limit)
    return source


@lru_cache(maxsize=_MODULES_KEPT)
def _parsed(path: str, text: str) -> Source:
    """A lab's configs share dozens of modules."""
    return Source(path, text)


def run_import(vm: Machine, node: cst.Import, frame: Frame) -> None:
    span = NodeSpan(frame.source, node)
    for alias in node.names:
        name = dotted_name(alias.name)
        module = import_module(vm, name, span)
        if alias.asname:
            names.bind(vm, dotted_name(alias.asname.name), module, span, frame)
        else:
            root = name.partition(".")[0]
            names.bind(vm, root, module if root == name else import_module(vm, root, span), span, frame)


def _absolute_name(node: cst.ImportFrom, frame: Frame) -> str | None:
    name = dotted_name(node.module) if node.module else ""
    if not node.relative:
        return name
    package = frame.module.get("__package__")
    parts = package.split(".") if isinstance(package, str) and package else []
    if len(node.relative) > len(parts):
        return None
    return ".".join([*parts[: len(parts) - len(node.relative) + 1], *filter(None, [name])])


def run_import_from(vm: Machine, node: cst.ImportFrom, frame: Frame) -> None:
    span: Span = NodeSpan(frame.source, node)
    name = _absolute_name(node, frame)
    if name is None:
        module = Unknown("it imports from a package that netlint has not found", span)
        note_unread(vm, module)
    else:
        module = import_module(vm, name, span)
    if isinstance(node.names, cst.ImportStar):
        return _import_all(vm, module, span, frame)
    for alias in node.names:
        wanted, place = dotted_name(alias.name), span
        if not isinstance(module, Module):
            check_name(vm, module, wanted, span)
            value = attributes.get_attr(vm, module, wanted)
            if isinstance(value, Unknown):
                value.span = span
                if not vm.library.certainly_has(module.path or "", wanted):
                    vm.may_raise(value)
        elif wanted not in module.names and module.folders and _may_have(vm, module, wanted):
            value = import_module(vm, f"{module.name}.{wanted}", span)
        else:
            try:
                value, place = attributes.module_attr(vm, module, wanted), module.names.value_spans.get(wanted, span)
            except ConfigError:
                hint = containers.suggestion(vm, wanted, module.names)
                raise vm.fail("ImportError", f"cannot import name '{wanted}' from '{name}'{hint}") from None
        names.bind(vm, dotted_name(alias.asname.name) if alias.asname else wanted, value, place, frame, span)
    return None


def _may_have(vm: Machine, package: Module, submodule: str) -> bool:
    """A package without `__init__.py` may go on elsewhere, so it may have any submodule."""
    return package.source is None or any(files.find_module(vm, submodule, folders_searched(vm, package)))


def _import_all(vm: Machine, module: Any, span: Span, frame: Frame) -> None:
    target = frame.names
    if isinstance(module, Module):
        if module.names.open_ended:
            vm.doubt(target, module.names.open_ended)
        if isinstance(target, Namespace):
            target.libraries += [other for other in module.names.libraries if other not in target.libraries]
        listed = module.names.get("__all__")
        public = [name for name in module.names if isinstance(name, str) and not name.startswith("_")]
        for name in listed if isinstance(listed, (list, tuple)) else public:
            vm.spend(1)
            if isinstance(name, str):
                value = module.names[name] if name in module.names else import_module(vm, f"{module.name}.{name}", span)
                names.bind(vm, name, value, module.names.value_spans.get(name, span), frame, span)
    elif isinstance(module, External):
        # A library brings functions and classes, never settings.
        if isinstance(target, Namespace):
            target.libraries.append(module)
    else:
        vm.doubt(target, Unknown(f"it imports * from {module.path or 'a module'}, which netlint has not read", span))
