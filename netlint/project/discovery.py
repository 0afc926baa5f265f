"""Turns the paths that were given into the files to look at."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from netlint.model.findings import InputError
from netlint.project.settings_file import SettingsFinder
from netlint.system import git

SUFFIXES = (".config", ".py")
_NEVER_SEARCHED = ("__pycache__", "node_modules", "site-packages")


class Candidate(NamedTuple):
    path: str
    claimed: bool
    """The user named it as a config, and so is told if it is none."""


class Discovery:
    """Searches directories as git would list them. What cannot be searched is added to `problems`."""

    def __init__(self, settings: SettingsFinder) -> None:
        self._settings = settings
        self._ignores: dict[str, set[str]] = {}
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

    def wants(self, path: str, top: str | None = None) -> bool:
        """Whether a search from `top` that reached this file's folder would take it."""
        try:
            named_like_one = path.endswith(SUFFIXES) or self._settings.find(path).includes(path)
        except InputError as error:
            self.problems.append(str(error))
            return False
        return named_like_one and os.path.isfile(path) and not self.is_excluded(path) and not self._hidden(path, top)

    def is_excluded(self, path: str, *, is_directory: bool = False) -> bool:
        try:
            return self._settings.find(path).excludes(path, is_directory=is_directory)
        except InputError as error:
            self.problems.append(str(error))
            return True

    def _search(self, top: str) -> Iterator[str]:
        def unreadable(error: OSError) -> None:
            self.problems.append(f"{error.filename}: cannot search the directory: {error.strerror}")

        for folder, folders, files in os.walk(top, onerror=unreadable):
            folders[:] = sorted(name for name in folders if self._enters(os.path.join(folder, name), top))
            for name in sorted(files):
                path = os.path.join(folder, name).removeprefix(os.path.join(os.curdir, ""))
                if self.wants(path, top):
                    yield path

    def _enters(self, folder: str, top: str) -> bool:
        name = os.path.basename(folder)
        return not (
            name.startswith(".")
            or name in _NEVER_SEARCHED
            or any(os.path.exists(os.path.join(folder, sign)) for sign in ("pyvenv.cfg", "conda-meta"))
            or self.is_excluded(folder, is_directory=True)
            or self._hidden(folder, top)
        )

    def _hidden(self, path: str, top: str | None) -> bool:
        """A folder that was asked for by name is searched, though git ignores it."""
        return self._git_ignores(path) and not (top and self._git_ignores(top))

    def _git_ignores(self, path: str) -> bool:
        folder, name = os.path.split(os.path.abspath(path))
        place = Path(os.path.realpath(folder), name)
        root = git.top_above(str(place.parent))
        if root and root not in self._ignores:
            self._ignores[root] = git.ignored_paths(root)
        return root is not None and not self._ignores[root].isdisjoint(map(str, (place, *place.parents)))
