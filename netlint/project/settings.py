"""A project's settings, and what they mean for one config."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Literal, NamedTuple

from netlint.model.options import Options

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


class Settings(NamedTuple):
    """One file's settings. Patterns are written as in .gitignore, relative to `root`; paths here are absolute."""

    root: str = ""
    select: tuple[str, ...] | None = None
    ignore: tuple[str, ...] = ()
    per_file_ignores: tuple[tuple[str, tuple[str, ...]], ...] = ()
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    returnn_version: str | None = None
    device: Literal["cpu", "gpu"] | None = None
    checkpoints: tuple[tuple[str, str], ...] = ()
    plugins: tuple[str, ...] = ()
    baseline: str | None = None
    path: tuple[str, ...] = ()

    def complete(self, options: Options, config: str) -> Options:
        """`options`, with what they leave open filled in for this config."""
        return replace(
            options,
            load=options.load or self.checkpoint_for(config),
            device=options.device or self.device,
            returnn_version=options.returnn_version or self.returnn_version,
            plugins=(*self.plugins, *options.plugins),
            path=(*options.path, *map(shortest_path, self.path)),
        )

    def checkpoint_for(self, config: str) -> str | None:
        """The last entry that matches wins."""
        for pattern, checkpoint in reversed(self.checkpoints):
            if self._matches((pattern,), config):
                return shortest_path(checkpoint)
        return None

    def selection_for(self, config: str, select: tuple[str, ...] | None, ignore: tuple[str, ...]) -> Selection:
        """A `select` from the caller replaces the file's `select` and `ignore`; an `ignore` adds to them."""
        for pattern, selectors in self.per_file_ignores:
            if self._matches((pattern,), config):
                ignore += selectors
        return Selection(self.select, self.ignore, ignore) if select is None else Selection(select, (), ignore)

    def includes(self, path: str) -> bool:
        return self._matches(self.include, path)

    def excludes(self, path: str, *, is_directory: bool = False) -> bool:
        return self._matches(self.exclude, path, "/" if is_directory else "")

    def _matches(self, patterns: tuple[str, ...], path: str, suffix: str = "") -> bool:
        if not patterns:
            return False
        relative = os.path.relpath(path, self.root)
        return relative != "." and compile_patterns(patterns).match_file(relative + suffix)


@dataclass(frozen=True)
class Selection:
    """Which codes are reported. Between `select` and `ignore`, the longer match decides."""

    select: tuple[str, ...] | None
    ignore: tuple[str, ...]
    always_ignore: tuple[str, ...]

    def __contains__(self, code: str) -> bool:
        def longest(selectors: tuple[str, ...]) -> int:
            return max((len(selector) for selector in selectors if code.startswith(selector)), default=-1)

        selected = 0 if self.select is None else longest(self.select)
        return selected > longest(self.ignore) and not code.startswith(self.always_ignore)


def shortest_path(path: str) -> str:
    """An absolute path as a message should show it: relative, if it is under the working directory."""
    return path.removeprefix(os.path.join(os.getcwd(), ""))


@cache
def compile_patterns(patterns: tuple[str, ...]) -> GitIgnoreSpec:
    """Raises `ValueError` for a pattern that means nothing."""
    from pathspec import GitIgnoreSpec  # most projects have no pattern

    try:
        return GitIgnoreSpec.from_lines(patterns)
    except re.error as error:
        raise ValueError(str(error)) from error
