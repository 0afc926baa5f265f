"""The way into this package: parse a config once, and evaluate it for each task."""

from __future__ import annotations

import os
from collections.abc import Iterable

from netlint.model.callables import ConfigError, ConfigFunction, ExternalHandler
from netlint.model.dialect import Dialect
from netlint.model.release import NEWEST, Release
from netlint.model.spans import Location, Span
from netlint.model.values import Unknown
from netlint.source.config import Config
from netlint.source.interpreter.machine import Shared
from netlint.source.interpreter.objects import Namespace
from netlint.source.syntax.parsing import FixedSpan, Source
from netlint.source.syntax.text import Decoded, check_size, decode, is_python, read_bytes, read_text

__all__ = ["ParsedConfig", "compile_expression", "parse_config", "read_text"]


def parse_config(
    path: str | os.PathLike[str], text: str | bytes | None = None, shared: Shared | None = None
) -> ParsedConfig:
    """Parse the file, or `text` as if it stood there. Raises `InputError` if the file cannot be read."""
    path = os.fspath(path)
    if text is not None:
        check_size(path, len(text))
    return ParsedConfig(path, decode(read_bytes(path) if text is None else text), shared or Shared())


class ParsedConfig:
    """A config's text and syntax tree."""

    def __init__(self, path: str, decoded: Decoded, shared: Shared) -> None:
        self.path = path
        self.text = decoded.text
        start = self.text.lstrip()
        self.format = "python" if is_python(path, start) else "json" if start.startswith("{") else "lines"
        """How RETURNN reads it."""
        self.source = Source(path, self.text, indent=len(self.text) - len(start)) if self.format == "python" else None
        self._decoded = decoded
        self._shared = shared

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
        from netlint.source import running  # imports libcst, which a live config may never need

        values = Namespace()
        config = Config(self.path, values, files_used={self.path})
        vm = config.evaluator = running.new_machine(config, self._shared, Dialect(dialect_release), env)
        code = self.source or self.text
        vm.knots += filter(None, [self.source])
        try:
            stopped = vm.enter(
                lambda: running.run_config(vm, values, code, task, list(overrides), as_script), externals
            )
        except ConfigError as error:
            stopped, config.failure = None, error
        if stopped is not None:
            values.doubt = Unknown(stopped.cause, stopped.span)
        config.open_ended = values.open_ended
        if not as_script:
            config.failure = config.failure or self._encoding_failure()
        return config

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


def compile_expression(text: str, span: Span | None, config: Config) -> ConfigFunction:
    """A function that evaluates `text`. Its keyword arguments are the names in scope, besides the builtins.

    A syntax error is raised by the call, as a `ConfigError`.
    """
    from netlint.source import running

    if config.evaluator is None:
        config.evaluator = running.new_machine(config, Shared(), Dialect())
    return running.Expression(text, span, config.evaluator)
