"""`eval`, `exec` and `__import__`: text that becomes code is read like the config itself."""

from __future__ import annotations

import ast
from functools import lru_cache
from typing import Any, Literal

from netlint.model.values import TracedDict, Unknown
from netlint.source import limits
from netlint.source.interpreter import copying, files, imports, names
from netlint.source.interpreter.machine import Machine, Model, Modelled
from netlint.source.interpreter.unknowns import ABSENT, Method, Opaque, bare
from netlint.source.syntax.parsing import Source


class OpenFile(Modelled):
    """`open(path)`. The file is read only if its text is given to `exec`."""

    def __init__(self, text: FileText) -> None:
        self.text = text

    def attribute(self, vm: Machine, name: str) -> Any:
        return Method(lambda vm, file: file.text, self) if name == "read" else Unknown(self.text.cause)


class FileText(Unknown):
    """What a file holds."""

    __slots__ = ("found",)

    def __init__(self, vm: Machine, file: str) -> None:
        super().__init__(f"it reads the file {file}")
        self.found = files.find(vm, file)


@lru_cache(maxsize=256)
def _parse_short(text: str, mode: Literal["exec", "eval"]) -> Source:
    return Source("<string>", text, mode)


def parse_string(vm: Machine, text: str, mode: Literal["exec", "eval"]) -> Source:
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = text.lstrip(" \t") if mode == "eval" else text
    vm.spend(100 + len(text) * limits.STEPS_PER_PARSED_CHARACTER)
    return _parse_short(text, mode) if len(text) < 2000 else Source("<string>", text, mode)


def evaluate_text(vm: Machine, text: Any, module: dict[Any, Any], own: dict[Any, Any]) -> Any:
    if id(text) in vm.reprs:
        return copying.copy(vm, vm.reprs[id(text)][1], {})
    if not isinstance(text, str):
        return bare(text) if isinstance(text, Unknown) else Unknown("it evaluates a code object")
    return imports.run_source(vm, parse_string(vm, text, "eval").at(vm.site.span_of(0)), module, own)


def _scopes(vm: Machine, module: Any, own: Any) -> tuple[Any, Any]:
    if module is None:
        module, own = vm.stack[-1].module, names.local_names(vm, vm.stack[-1]) if own is None else own
    return module, module if own is None else own


def _eval(vm: Machine, text: Any, globals: Any = None, locals: Any = None, /) -> Any:
    scopes = _scopes(vm, globals, locals)
    return evaluate_text(vm, text, *scopes) if all(isinstance(scope, dict) for scope in scopes) else NotImplemented


def execute(vm: Machine, text: Any, globals: Any = None, locals: Any = None, /) -> Any:
    module, own = _scopes(vm, globals, locals)
    if not isinstance(module, dict) or not isinstance(own, dict):
        return NotImplemented
    source = None
    if isinstance(text, FileText) and (path := text.found):
        source = imports.parse_file(vm, path, vm.site.span)
    elif isinstance(text, str):
        source = parse_string(vm, text, "exec").at(vm.site.span_of(0))
    if source is not None and (source.limit or not source.unreadable):
        try:
            return imports.run_source(vm, source, module, own)
        except Opaque as opaque:
            text = opaque.unknown
    why = Unknown(f"it executes unread code{f': {text.cause}' if isinstance(text, Unknown) else ''}", vm.site.span)
    imports.note_unread(vm, why)
    vm.may_raise(why)
    vm.escape([own], why)
    return None


def literal_eval(vm: Machine, text: Any, /) -> Any:
    if isinstance(text, str) and parse_string(vm, text, "eval").tree:
        vm.native(ast.literal_eval, text.strip())  # it refuses what is no literal
    return evaluate_text(vm, text, TracedDict(), TracedDict())


def import_by_name(vm: Machine, name: Any, package: Any = ABSENT) -> Any:
    if isinstance(name, str) and name.startswith(".") and isinstance(package, str):
        name = package + name
    if not isinstance(name, str) or not all(part.isidentifier() for part in name.split(".")) or len(name) > 500:
        imports.note_unread(vm, Unknown("it imports a module whose name is unknown", vm.site.span))
        return NotImplemented
    return imports.import_module(vm, name, vm.site.span)


def _import(vm: Machine, name: Any, globals: Any = None, locals: Any = None, fromlist: Any = ()) -> Any:
    module = import_by_name(vm, name)
    return module if fromlist or module is NotImplemented else import_by_name(vm, name.partition(".")[0])


def _open(vm: Machine, file: Any, mode: Any = "r", **options: Any) -> Any:
    if not isinstance(file, str) or mode not in ("r", "rt", "rb"):
        return NotImplemented
    vm.may_raise(text := FileText(vm, file))
    return OpenFile(text)


MODELS: dict[str, Model] = {
    "eval": _eval,
    "exec": execute,
    "compile": lambda vm, source, filename, mode: source,
    "open": _open,
    "__import__": _import,
}
