"""The interpreter and its library put together, to run a config as RETURNN does."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from netlint.model.callables import ConfigError, ConfigFunction, ExternalHandler
from netlint.model.dialect import Dialect
from netlint.model.spans import Location, Span
from netlint.model.values import TracedDict, Unknown, value_span
from netlint.source.config import Config
from netlint.source.interpreter import copying, files, imports
from netlint.source.interpreter.core import Interpreter
from netlint.source.interpreter.flow import Site
from netlint.source.interpreter.machine import Machine, Shared
from netlint.source.interpreter.objects import CONFIG_MODULE, Frame, Instance, Namespace
from netlint.source.library import dynamic
from netlint.source.library.catalogue import Catalogue
from netlint.source.library.config_object import ConfigObject
from netlint.source.other_formats import Text, read_json, read_lines
from netlint.source.syntax.parsing import FixedSpan, Source


def new_machine(config: Config, shared: Shared, dialect: Dialect, env: Iterable[tuple[str, str]] = ()) -> Machine:
    return Interpreter(config, shared, Catalogue(), dialect, env)


def run_config(
    vm: Machine, values: Namespace, code: Source | str, task: str | None, overrides: list[Any], as_script: bool
) -> None:
    """`code` is the text itself, if the config is not Python."""
    settings = ConfigObject(values, vm.config.untyped)
    vm.push(Frame("outside", values, values, Source.__new__(Source)))
    overrides = [(key, text[1:] if text.startswith("+-") else text) for key, text in overrides]
    if task is not None and not as_script:
        values["task"] = task
    for key, text in overrides:
        settings.add_line(vm, key, text)
    if isinstance(code, str):
        _read_data(Text(vm.config.path, code), settings, values)
    elif as_script:
        values.update(__file__=vm.config.path, __name__="__main__")
        _run_script(vm, code, values)
    else:
        vm.singletons["config"] = settings
        _run_python(vm, code, settings, values)
    for key, text in overrides:
        vm.site = Site(FixedSpan(Location(vm.config.path, text=f"++{key} {text}")))
        settings.add_line(vm, key, text)
    if task is not None and not as_script:
        values["task"] = task
    if not as_script and (callback := values.get("startup_callback")):
        vm.call(callback, [], TracedDict(config=settings), Site(value_span(values, "startup_callback")))


def _run_python(vm: Machine, source: Source, settings: ConfigObject, values: Namespace) -> None:
    """RETURNN imports a config that lies in a package, and then copies its names."""
    package, path = _package(vm), vm.config.path
    if not (package and vm.dialect.has("configs_in_packages_are_imported")):
        values.update(config=settings, __file__=path, __name__=CONFIG_MODULE, __package__=package or "returnn")
        imports.run_source(vm, source, values)
        return
    module = Namespace()
    module.update(__file__=path, __name__=f"{package}.{os.path.basename(path)[:-3]}", __package__=package)
    try:
        imports.run_source(vm, source, module)
    finally:
        values.update(module)
        values.key_spans.update(module.key_spans)
        values.value_spans.update(module.value_spans)
        values.open_ended = values.open_ended or module.open_ended


def _run_script(vm: Machine, source: Source, values: Namespace) -> None:
    try:
        imports.run_source(vm, source, values)
    except ConfigError as error:
        value = getattr(error, "value", None)
        if not (isinstance(value, Instance) and value.cls.name == "SystemExit"):
            raise


def _package(vm: Machine) -> str:
    """The package that RETURNN imports the config from, if it is a module of one."""
    folder, parts = os.path.dirname(os.path.abspath(vm.config.path)), []
    while vm.config.path.endswith(".py") and files.exists(vm, os.path.join(folder, "__init__.py")):
        folder, name = os.path.split(folder)
        if not name:
            break
        parts.append(name)
    if parts:
        imports.search_path(vm).insert(0, folder)
    return ".".join(reversed(parts))


def _read_data(text: Text, settings: ConfigObject, values: Namespace) -> None:
    if text.text.lstrip().startswith("{"):
        found = read_json(text)
        values.update(found)
        values.span, values.key_spans, values.value_spans = found.span, found.key_spans, found.value_spans
        return
    for key, line, span in read_lines(text):
        if key == "include":
            values.open_ended = Unknown("it includes another config", span)
        settings.untyped[key] = line.split(",") if line.find(",") > 0 else [line]
        values.key_spans[key] = values.value_spans[key] = span


class Expression(ConfigFunction):
    """Python source in a string, such as an `eval` layer's."""

    def __init__(self, text: str, span: Span | None, vm: Machine) -> None:
        self.name, self.span = "<expression>", span
        self._text, self._vm = text, vm

    def call(
        self,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
        externals: ExternalHandler | None = None,
    ) -> Any:
        vm = self._vm

        def work() -> Any:
            source = dynamic.parse_string(vm, self._text, "eval").at(self.span)
            vm.knots.append(source)
            names: TracedDict = copying.copy(vm, dict(kwargs or {}))
            return imports.run_source(vm, source, names)

        return vm.enter(work, externals)
