"""Finds, reads and checks `[tool.netlint]` in pyproject.toml, or `[netlint]` in setup.cfg."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable
from typing import Any

from netlint.model.findings import InputError, did_you_mean
from netlint.model.release import Release
from netlint.project.settings import Settings, compile_patterns, shortest_path
from netlint.rules import selectors
from netlint.system.git import is_top

FORMAT_VERSION = 1
FILE_NAMES = ("pyproject.toml", "setup.cfg")


class SettingsFinder:
    """Finds the settings for each path, and reads each file once."""

    def __init__(self, choice: str | os.PathLike[str] | bool = True) -> None:
        """`choice` is True to search, False for no settings, or the file to use for every path."""
        self._by_folder: dict[str, Settings] = {}
        self._fixed = None if choice else Settings()
        if not isinstance(choice, bool):
            self._fixed = read_settings(os.fspath(choice))
            if self._fixed is None:
                raise InputError(f"{os.fspath(choice)}: has no [tool.netlint] table or [netlint] section")

    def find(self, path: str) -> Settings:
        """Looks from the file's folder up to the root of its repository. Raises `InputError` for bad settings."""
        return self._fixed or self._in_or_above(os.path.dirname(os.path.abspath(path)))

    def _in_or_above(self, folder: str) -> Settings:
        if folder not in self._by_folder:
            parent = os.path.dirname(folder)
            at_top = parent == folder or is_top(folder)
            self._by_folder[folder] = _settings_in(folder) or (Settings() if at_top else self._in_or_above(parent))
        return self._by_folder[folder]


def _settings_in(folder: str) -> Settings | None:
    for name in FILE_NAMES:
        path = os.path.join(folder, name)
        if os.path.isfile(path) and (settings := read_settings(shortest_path(path))):
            return settings
    return None


def read_settings(path: str) -> Settings | None:
    """None if the file has nothing for netlint."""
    try:
        with open(path, "rb") as file:
            text = file.read().decode("utf-8-sig", "surrogateescape")
    except OSError as error:
        raise InputError(f"{path}: cannot read the settings: {error.strerror}") from None
    if "netlint" not in text:
        return None
    table = _toml_table(path, text) if path.endswith(".toml") else _ini_section(path, text)
    return None if table is None else _Reader(path).settings(table)


def _toml_table(path: str, text: str) -> dict[str, Any] | None:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib

    try:
        document = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: is not valid TOML: {error}") from None
    tools = document.get("tool")
    table = tools.get("netlint") if isinstance(tools, dict) else None
    if "netlint" in document or not isinstance(table, dict | None):
        raise InputError(f"{path}: netlint's settings go in a table named [tool.netlint]")
    return table


def _ini_section(path: str, text: str) -> dict[str, Any] | None:
    import configparser

    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=("#", ";"), default_section="")
    try:
        parser.read_string(text, path)
    except configparser.Error as error:
        raise InputError(f"{path}: is not a valid INI file: {' '.join(str(error).split())}") from None
    for section in parser:
        if re.fullmatch(r"tool[.:]netlint.*|netlint[.:].*", section):
            raise InputError(f"{path}: netlint's settings go in one section named [netlint], not in [{section}]")
    return dict(parser["netlint"]) if parser.has_section("netlint") else None


class _Reader:
    """Checks each value. INI gives only strings, so a string may stand for a list or a table."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.root = os.path.dirname(os.path.abspath(path))
        self.readers: dict[str, Callable[[Any], Any]] = {
            "select": self.selectors,
            "ignore": self.selectors,
            "per-file-ignores": lambda value: self.by_pattern(value, self.selectors),
            "include": self.patterns,
            "exclude": self.patterns,
            "returnn-version": self.release,
            "device": self.device,
            "checkpoints": lambda value: self.by_pattern(value, self.file),
            "plugins": lambda value: tuple(map(self.plugin, self.words(value))),
            "baseline": self.file,
            "path": lambda value: tuple(map(self.file, self.words(value))),
        }
        self.where = path

    def settings(self, table: dict[str, Any]) -> Settings:
        written = {key.replace("_", "-"): key for key in table}
        if len(written) < len(table):
            twice = next(key for key in table if written[key.replace("_", "-")] != key)
            raise InputError(f"{self.path}: {twice!r} is set twice, once with - and once with _")
        version = table.get(written.pop("format-version", ""), FORMAT_VERSION)
        if str(version) != str(FORMAT_VERSION):
            raise InputError(
                f"{self.path}: format-version is {version}, but this netlint reads only {FORMAT_VERSION}; upgrade it"
            )
        values = {}
        for name, key in written.items():
            if name not in self.readers:
                known = [*self.readers, "format-version"]
                close = did_you_mean(name.lower(), known) or (name.lower() in known and name.lower())
                advice = f"did you mean {close!r}?" if close else f"the settings are {', '.join(sorted(known))}"
                raise InputError(f"{self.path}: unknown setting {key!r}; {advice}")
            self.where = f"{self.path}: {key}"
            values[name.replace("-", "_")] = self.readers[name](table[key])
        return Settings(root=self.root, **values)

    def wrong(self, value: object, expected: str) -> InputError:
        return InputError(f"{self.where}: expected {expected}, not {value!r}")

    def words(self, value: Any) -> tuple[str, ...]:
        if isinstance(value, str):
            return tuple(word.strip() for word in re.split("[,\n]", value) if word.strip())
        if not isinstance(value, list) or not all(isinstance(word, str) for word in value):
            raise self.wrong(value, "a list of strings")
        return tuple(value)

    def selectors(self, value: Any) -> tuple[str, ...]:
        return selectors(self.words(value), self.where)

    def patterns(self, value: Any) -> tuple[str, ...]:
        patterns = tuple(re.sub(r"^\./", "/", pattern) for pattern in self.words(value))
        for pattern in patterns:
            try:
                compile_patterns((pattern,))
            except ValueError:
                raise self.wrong(pattern, "a pattern as in .gitignore") from None
        return patterns

    def by_pattern(self, value: Any, read: Callable[[Any], Any]) -> tuple[tuple[str, Any], ...]:
        if isinstance(value, str):
            lines = [line.strip() for line in value.splitlines() if line.strip()]
            entries = [re.split(r"\s*[:=]\s*", line, maxsplit=1) for line in lines]
            if any(len(entry) != 2 for entry in entries):
                raise self.wrong(value.strip(), "one `pattern: value` on each line")
            value = dict(entries)
        if not isinstance(value, dict):
            raise self.wrong(value, "a table with a pattern for each key")
        for pattern, item in value.items():
            if isinstance(item, dict):
                raise InputError(
                    f"{self.where}: the pattern that starts with {pattern!r} has a dot, so it needs quotes"
                )
        return tuple((self.patterns([pattern])[0], read(item)) for pattern, item in value.items())

    def file(self, value: Any) -> str:
        if not isinstance(value, str) or not value or "\0" in value:
            raise self.wrong(value, "a path")
        return os.path.normpath(os.path.join(self.root, os.path.expanduser(value)))

    def plugin(self, name: str) -> str:
        """A module beside the settings needs no installing."""
        if name.endswith(".py"):
            return self.file(name)
        stem = os.path.join(self.root, *name.split("."))
        return next(filter(os.path.isfile, (f"{stem}.py", os.path.join(stem, "__init__.py"))), name)

    def release(self, value: Any) -> str:
        try:
            Release.parse(str(value))  # TOML has dates of its own
        except InputError as error:
            raise InputError(f"{self.where}: {error}") from None
        return str(value)

    def device(self, value: Any) -> Any:
        if value not in ("cpu", "gpu"):
            raise self.wrong(value, '"cpu" or "gpu"')
        return value
