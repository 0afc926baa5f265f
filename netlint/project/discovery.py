"""Turns the paths that were given into the files to look at."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from netlint.model.findings import InputError
from netlint.project.settings import SettingsFinder, compile_patterns, is_repository_root

SUFFIXES = (".config", ".py")
_NEVER_SEARCHED = ("__pycache__", "node_modules", "site-packages")

_IgnoreFile = tuple[str, tuple[str, ...]]
"""The folder that it speaks for, and its patterns."""


class Candidate(NamedTuple):
    path: str
    claimed: bool
    """The user named it as a config, and so is told if it is none."""


class Discovery:
    """Searches directories as git would list them. What cannot be searched is added to `problems`."""

    def __init__(self, settings: SettingsFinder) -> None:
        self._settings = settings
        self._ignores: dict[str, list[_IgnoreFile]] = {}
        self.problems: list[str] = []

    def candidates(
        self, paths: Iterable[str], *, skip_other_files: bool = False, search: bool = True
    ) -> list[Candidate]:
        """In the order given, each file once. `skip_other_files` treats named files like those found."""
        found: dict[str, Candidate] = {}
        for path in paths:
            if search and os.path.isdir(path):
                for file in self._search(path):
                    found.setdefault(os.path.abspath(file), Candidate(file, claimed=False))
            elif not skip_other_files:
                found[os.path.abspath(path)] = Candidate(path, claimed=True)
            elif not self.is_excluded(path):
                found.setdefault(os.path.abspath(path), Candidate(path, claimed=False))
        return list(found.values())

    def wants(self, path: str) -> bool:
        """Whether a search that reached this file's folder would take it."""
        try:
            named_like_one = path.endswith(SUFFIXES) or self._settings.find(path).includes(path)
        except InputError as error:
            self.problems.append(str(error))
            return False
        return named_like_one and os.path.isfile(path) and not self.is_excluded(path) and not self._git_ignores(path)

    def is_excluded(self, path: str, *, is_directory: bool = False) -> bool:
        try:
            return self._settings.find(path).excludes(path, is_directory=is_directory)
        except InputError as error:
            self.problems.append(str(error))
            return True

    def _search(self, top: str) -> Iterator[str]:
        def unreadable(error: OSError) -> None:
            self.problems.append(f"{error.filename}: cannot search the directory: {error.strerror}")

        if self._git_ignores(top, "/"):  # it was asked for by name, so only its own .gitignore files count
            self._ignores[os.path.abspath(top)] = _read_ignore_file(os.path.abspath(top), ".gitignore")
        for folder, folders, files in os.walk(top, onerror=unreadable):
            folders[:] = sorted(name for name in folders if self._enters(os.path.join(folder, name)))
            for name in sorted(files):
                path = os.path.join(folder, name).removeprefix(os.path.join(os.curdir, ""))
                if self.wants(path):
                    yield path

    def _enters(self, folder: str) -> bool:
        name = os.path.basename(folder)
        return not (
            name.startswith(".")
            or name in _NEVER_SEARCHED
            or any(os.path.exists(os.path.join(folder, sign)) for sign in ("pyvenv.cfg", "conda-meta"))
            or self.is_excluded(folder, is_directory=True)
            or self._git_ignores(folder, "/")
        )

    def _git_ignores(self, path: str, suffix: str = "") -> bool:
        """As in git, the nearest file with a matching pattern decides."""
        path = os.path.abspath(path)
        for folder, patterns in self._ignore_files(os.path.dirname(path)):
            verdict = compile_patterns(patterns).check_file(os.path.relpath(path, folder) + suffix).include
            if verdict is not None:
                return verdict
        return False

    def _ignore_files(self, folder: str) -> list[_IgnoreFile]:
        if folder not in self._ignores:
            parent = os.path.dirname(folder)
            if is_repository_root(folder):
                above = _read_ignore_file(folder, os.path.join(".git", "info", "exclude"))
            else:
                above = [] if parent == folder else self._ignore_files(parent)
            self._ignores[folder] = _read_ignore_file(folder, ".gitignore") + above
        return self._ignores[folder]


def _read_ignore_file(folder: str, name: str) -> list[_IgnoreFile]:
    """Like git, passes over a file that it cannot read and a pattern that means nothing."""
    path = os.path.join(folder, name)
    patterns = []
    if os.path.isfile(path):
        with contextlib.suppress(OSError), open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
            for line in file.read().splitlines():
                with contextlib.suppress(ValueError):
                    compile_patterns((line,))
                    patterns.append(line)
    return [(folder, tuple(patterns))] if patterns else []
