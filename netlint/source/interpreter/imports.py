"""Imports. Modules beside the config or on its `sys.path` are read; all others stay unknown."""

from __future__ import annotations

import os
from typing import Any

import libcst as cst

from netlint.model.callables import ConfigError
from netlint.model.findings import InputError
from netlint.model.spans import Span
from netlint.model.values import Unknown
from netlint.source import limits
from netlint.source.interpreter import attributes, branches, containers, names
from netlint.source.interpreter.machine import Machine
from netlint.source.interpreter.objects import External, Frame, Module, Namespace, Opaque, OutOfBudget
from netlint.source.interpreter.origins import canonical, is_never_read, is_well_known
from netlint.source.syntax.parsing import NodeSpan, Source
from netlint.source.syntax.scopes import dotted_name
from netlint.source.syntax.text import read_text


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


def exists(vm: Machine, path: str) -> bool:
    vm.spend(20)
    vm.config.files_used.add(path)
    return os.path.isfile(path)


def _find(vm: Machine, name: str, folders: list[str]) -> tuple[str | None, str | None] | None:
    """The module's file, and its folder if it is a package."""
    for folder in folders:
        base = os.path.join(folder, name)
        if exists(vm, os.path.join(base, "__init__.py")):
            return os.path.join(base, "__init__.py"), base
        if exists(vm, base + ".py"):
            return base + ".py", None
    return next(((None, base) for folder in folders if os.path.isdir(base := os.path.join(folder, name))), None)


def _folders(vm: Machine) -> list[str]:
    home = os.path.dirname(vm.config.path)
    added = [entry for entry in search_path(vm) if isinstance(entry, str)]
    return list(dict.fromkeys([*added, home, *(os.path.join(home, entry) for entry in added)]))


def note_unread(vm: Machine, why: Unknown) -> None:
    if all(why.cause != other.cause for other in vm.config.unread_imports[:100]):
        vm.config.unread_imports.append(why)


def import_module(vm: Machine, name: str, span: Span | None) -> Any:
    """A `Module`, or an unknown that has the module's path."""
    if isinstance(vm.modules.get(name), Module):
        return vm.modules[name]
    package, _, last = name.rpartition(".")
    if is_well_known(name):
        return External(canonical(name), span)
    parent = import_module(vm, package, span) if package else None
    found = None
    if isinstance(parent, Module):
        found = _find(vm, last, [parent.folder]) if parent.folder else None
    elif not package and not is_never_read(name) and name.isidentifier():
        found = _find(vm, name, _folders(vm))
    module = _load(vm, name, *found, span) if found else None
    if module is None:
        why = Unknown(f"it imports {name}, which netlint has not read", span, path=name)
        if not isinstance(parent, Unknown):
            note_unread(vm, why)
        vm.may_raise(why)
        return why
    if isinstance(parent, Module):
        containers.put(vm, parent.names, last, module)
    return module


def _load(vm: Machine, name: str, path: str | None, folder: str | None, span: Span | None) -> Module | None:
    module = Module(name, vm.fresh(Namespace()), folder)
    module.names.update(__name__=name, __file__=path, __package__=name if folder else name.rpartition(".")[0])
    source = parse_file(vm, path, span) if path else None
    if path and (source is None or source.unreadable):
        return None
    containers.put(vm, vm.modules, name, module)
    try:
        if source:
            run_source(vm, source, module.names)
    except ConfigError as error:
        containers.remove(vm, vm.modules, name)
        error.calls = (*error.calls, span) if span else error.calls
        raise
    return module


def parse_file(vm: Machine, path: str, span: Span | None) -> Source | None:
    key = os.path.abspath(path)
    if key not in vm.shared.sources:
        try:
            text = read_text(path)
        except InputError as error:
            if "limit" in str(error):
                vm.hit_limit(Unknown(str(error), span))
            return None
        if len(text) + sum(len(other.text) for other in vm.shared.sources.values()) > limits.FILE_BYTES:
            raise OutOfBudget(f"its modules together pass the file size limit of {limits.FILE_BYTES:,} bytes")
        vm.shared.sources[key] = Source(path, text)
    source = vm.shared.sources[key]
    if source.limit:
        vm.hit_limit(source.limit)
    return source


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
            value = attributes.get_attr(vm, module, wanted)
            if isinstance(value, Unknown):
                value.span = span
        elif wanted not in module.names and module.folder and _has_submodule(vm, module, wanted):
            value = import_module(vm, f"{module.name}.{wanted}", span)
        else:
            try:
                value, place = attributes.module_attr(vm, module, wanted), module.names.value_spans.get(wanted, span)
            except ConfigError:
                hint = containers.suggestion(vm, wanted, module.names)
                raise vm.fail("ImportError", f"cannot import name '{wanted}' from '{name}'{hint}") from None
        names.bind(vm, dotted_name(alias.asname.name) if alias.asname else wanted, value, place, frame, span)
    return None


def _has_submodule(vm: Machine, package: Module, name: str) -> bool:
    """A package without `__init__.py` may go on elsewhere, so it may have any submodule."""
    return package.names.get("__file__") is None or _find(vm, name, [package.folder or ""]) is not None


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
