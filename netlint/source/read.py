"""The way into this package: parse a config once, and evaluate it for each task."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from netlint.model.callables import ConfigError, ConfigFunction, ExternalHandler
from netlint.model.dialect import Dialect
from netlint.model.release import NEWEST, Release
from netlint.model.spans import Location, Span
from netlint.model.values import TracedDict, Unknown
from netlint.source import library
from netlint.source.config import Config
from netlint.source.interpreter import copying, expressions, imports
from netlint.source.interpreter.machine import Machine, Shared
from netlint.source.interpreter.objects import Frame, Instance, Namespace, Site
from netlint.source.library.config_object import ConfigObject, as_setting
from netlint.source.syntax.parsing import FixedSpan, Source
from netlint.source.syntax.text import Decoded, check_size, decode, read_bytes, read_text

__all__ = ["ParsedConfig", "compile_expression", "parse_config", "read_text"]


def parse_config(path: str | os.PathLike[str], text: str | bytes | None = None) -> ParsedConfig:
    """Parse the file, or `text` as if it stood there. Raises `InputError` if the file cannot be read."""
    path = os.fspath(path)
    if text is not None:
        check_size(path, len(text))
    return ParsedConfig(path, decode(read_bytes(path) if text is None else text))


class ParsedConfig:
    """A config's text and syntax tree."""

    def __init__(self, path: str, decoded: Decoded) -> None:
        self.path = path
        self.text = decoded.text
        start = self.text.lstrip()
        self.format: Literal["python", "json", "lines"] = (
            "python" if start.startswith("#!") or path.endswith(".py") else "json" if start.startswith("{") else "lines"
        )
        """How RETURNN reads it."""
        self.source = Source(path, self.text, indent=len(self.text) - len(start)) if self.format == "python" else None
        self._decoded = decoded
        self._shared = Shared()

    def evaluate(
        self,
        task: str | None = None,
        overrides: Iterable[tuple[str, str]] = (),
        env: Iterable[tuple[str, str]] = (),
        dialect_release: Release = NEWEST,
        externals: ExternalHandler | None = None,
        as_script: bool = False,
    ) -> Config:
        """The config's values under `++task task`, or under its own task.

        `externals` sees the top-level code's external calls. With `as_script`, the file is `__main__` and has no
        `config`, as when Python runs it.
        """
        values = Namespace()
        config = Config(self.path, values, files_used={self.path})
        vm = config.evaluator = Machine(config, self._shared, Dialect(dialect_release), env)
        try:
            stopped = vm.enter(lambda: self._run(vm, values, task, list(overrides), as_script), externals)
        except ConfigError as error:
            stopped, config.failure = None, error
        if stopped is not None:
            values.doubt = Unknown(stopped.cause, stopped.span)
        config.open_ended = values.open_ended
        if not as_script:
            config.failure = config.failure or self._encoding_failure()
        return config

    def _run(self, vm: Machine, values: Namespace, task: str | None, overrides: list[Any], as_script: bool) -> None:
        settings = ConfigObject(values)
        vm.push(Frame("outside", values, values, Source.__new__(Source)))
        overrides = [(key, text[1:] if text.startswith("+-") else text) for key, text in overrides]
        if task is not None and not as_script:
            values["task"] = task
        for key, text in overrides:
            settings.add_line(vm, key, text)
        if self.source is None:
            self._read_data(settings, values)
        elif as_script:
            values.update(__file__=self.path, __name__="__main__")
            self._run_script(vm, self.source, values)
        else:
            vm.singletons["config"] = settings
            values.update(config=settings, __file__=self.path, __name__="__returnn_config__")
            values["__package__"] = self._package(vm) or "returnn"
            imports.run_module(vm, self.source, values)
        for key, text in overrides:
            vm.site = Site(FixedSpan(Location(self.path, text=f"++{key} {text}")))
            settings.add_line(vm, key, text)
        for key, words in settings.untyped.items():
            values.setdefault(key, as_setting(words))
        if task is not None and not as_script:
            values["task"] = task

    @staticmethod
    def _run_script(vm: Machine, source: Source, values: Namespace) -> None:
        try:
            imports.run_module(vm, source, values)
        except ConfigError as error:
            value = getattr(error, "value", None)
            if not (isinstance(value, Instance) and value.cls.name == "SystemExit"):
                raise

    def _package(self, vm: Machine) -> str:
        """The package that RETURNN imports the config from, if it is a module of one."""
        folder, parts = os.path.dirname(os.path.abspath(self.path)), []
        while self.path.endswith(".py") and imports.exists(vm, os.path.join(folder, "__init__.py")):
            folder, name = os.path.split(folder)
            if not name:
                break
            parts.append(name)
        if parts:
            imports.search_path(vm).insert(0, folder)
        return ".".join(reversed(parts))

    def _read_data(self, settings: ConfigObject, values: Namespace) -> None:
        from netlint.source.other_formats import Text, read_json, read_lines

        text = Text(self.path, self.text)
        if self.format == "json":
            found = read_json(text)
            values.update(found)
            values.span, values.key_spans, values.value_spans = found.span, found.key_spans, found.value_spans
            return
        for key, line, span in read_lines(text):
            if key == "include":
                values.open_ended = Unknown("it includes another config", span)
            settings.untyped[key] = line.split(",") if line.find(",") > 0 else [line]
            values.key_spans[key] = values.value_spans[key] = span

    def _encoding_failure(self) -> ConfigError | None:
        """RETURNN opens a config as text in the locale's encoding, and heeds no byte order mark or coding line."""
        line = self._decoded.first_non_utf8_line
        if self._decoded.has_byte_order_mark:
            message = "the file starts with a byte order mark, which RETURNN refuses; save it as plain UTF-8"
        elif line:
            message = "this line is not UTF-8, so RETURNN refuses the file unless the locale has its encoding"
        else:
            return None
        text = self.text.split("\n")[(line or 1) - 1]
        span = FixedSpan(Location(self.path, line or 1, 1, line or 1, len(text) + 1, text))
        return ConfigError("SyntaxError", message, span)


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
            source = library.part("dynamic").parse_string(vm, self._text, "eval").at(self.span)
            names: TracedDict = copying.copy(vm, dict(kwargs or {}))
            frame = Frame("module", names, names, source)
            vm.push(frame)
            return expressions.evaluate(vm, imports.checked_tree(vm, source), frame)

        return vm.enter(work, externals)


def compile_expression(text: str, span: Span | None, config: Config) -> ConfigFunction:
    """A function that evaluates `text`. Its keyword arguments are the names in scope, besides the builtins.

    A syntax error is raised by the call, as a `ConfigError`.
    """
    if config.evaluator is None:
        config.evaluator = Machine(config, Shared(), Dialect())
    return Expression(text, span, config.evaluator)
