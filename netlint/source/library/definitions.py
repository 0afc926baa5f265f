"""Reads single definitions of a Python module, with those that they use, and nothing else of it.

This is how the evaluator gets the pure-Python parts of the standard library: a whole module would take long to parse.
"""

from __future__ import annotations

import ast
from collections.abc import Container, Mapping
from functools import lru_cache
from typing import Any

from netlint.model.values import Unknown
from netlint.source.interpreter import imports
from netlint.source.interpreter.machine import Machine
from netlint.source.interpreter.objects import Class, Namespace
from netlint.source.interpreter.unknowns import ABSENT
from netlint.source.syntax.parsing import Source
from netlint.system.files import read_small_file


class Outline:
    """Which top-level statements bind each name. Conditional ones, such as a faster version in C, are passed over."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.lines = (read_small_file(path) or b"").decode(errors="replace").splitlines()
        self.binding: dict[str, list[ast.stmt]] = {}
        self._sources: dict[tuple[int, ...], Source] = {}
        try:
            statements = ast.parse("\n".join(self.lines)).body
        except (SyntaxError, ValueError):
            statements = []
        for statement in statements:
            for name in _bound_by(statement):
                self.binding.setdefault(name, []).append(statement)

    def needed_for(self, name: str, done: set[int], given: Container[str]) -> list[ast.stmt]:
        needed, todo = {}, [name]
        while todo:
            for statement in () if (name := todo.pop()) in given else self.binding.get(name, ()):
                if statement.lineno not in needed and statement.lineno not in done:
                    needed[statement.lineno] = statement
                    todo += (node.id for node in ast.walk(statement) if isinstance(node, ast.Name))
        return [needed[line] for line in sorted(needed)]

    def source_of(self, statements: list[ast.stmt]) -> Source:
        """These statements on their own lines, with all others blank."""
        key = tuple(statement.lineno for statement in statements)
        if key not in self._sources:
            kept = [""] * len(self.lines)
            for statement in statements:
                first = min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))
                kept[first - 1 : statement.end_lineno] = self.lines[first - 1 : statement.end_lineno]
            self._sources[key] = Source(self.path, "\n".join(kept))
        return self._sources[key]


def _bound_by(statement: ast.stmt) -> list[str]:
    if isinstance(statement, (ast.FunctionDef, ast.ClassDef)):
        return [statement.name]
    if isinstance(statement, (ast.Import, ast.ImportFrom)):
        return [(alias.asname or alias.name).partition(".")[0] for alias in statement.names]
    targets = getattr(statement, "targets", [getattr(statement, "target", None)])
    is_assignment = isinstance(statement, (ast.Assign, ast.AnnAssign))
    return [target.id for target in targets if isinstance(target, ast.Name)] if is_assignment else []


@lru_cache(maxsize=64)
def outline_of(path: str) -> Outline:
    return Outline(path)


def read_definition(vm: Machine, path: str, module: str, name: str, given: Mapping[str, Any] | None = None) -> Any:
    """The value of `name` in the file, which is the module of that name. `given` replaces some definitions."""
    names, done = vm.singleton(f"definitions of {path}", lambda: (Namespace(), set[int]()))
    if name not in names and (statements := outline_of(path).needed_for(name, done, given or ())):
        done.update(statement.lineno for statement in statements)
        names.update(given or {}, __name__=module, __package__=module.rpartition(".")[0])
        names.open_ended = Unknown(f"netlint reads only a part of {module}")
        # A library is the same on every path through the config, so reading it is never undone.
        holds, vm.holds, guards = vm.holds, 0, [(frame, frame.guards) for frame in vm.stack]
        entries, births = vm.journal.entries, vm.journal.births
        vm.journal.clear()
        for frame, _ in guards:
            frame.guards = []
        try:
            imports.run_source(vm, outline_of(path).source_of(statements), names)
        finally:
            vm.journal.clear()
            vm.holds, vm.journal.entries, vm.journal.births = holds, entries, births
            for frame, kept in guards:
                frame.guards = kept
        for key, value in names.items():
            if isinstance(value, Class) and value.path is None:
                value.path = f"{module}.{key}"
    value = names.get(name, ABSENT)
    return Unknown(f"netlint cannot read {module}.{name}") if value is ABSENT else value
