"""Pairs each config with another, or with its former self in git, and compares the two."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from netlint.analysis.diff import ConfigDiff, compare
from netlint.analysis.pipeline import Content, Examined, examine
from netlint.job.recognise import peek
from netlint.live.opening import live_config
from netlint.loading.wording import listing
from netlint.model.findings import InputError
from netlint.model.options import Options
from netlint.project.discovery import SUFFIXES, Discovery
from netlint.project.revision import Revision
from netlint.run.linting import Run
from netlint.system import git


def diff_configs(old: Any, new: Any, run: Run) -> ConfigDiff:
    """Each is a path or a live config. Both are read with the settings of the new one."""
    sides = [_side(old), _side(new)]
    options = run.options_for(sides[1][0])
    before, after = (examine(path, options, content, whole_job=False) for path, content in sides)
    return compare(before, after, options)


def _side(config: Any) -> tuple[str, Content]:
    if isinstance(config, (str, os.PathLike)):
        return os.fspath(config), None
    live = live_config(config)
    return live.path, live.open


def diff_against(
    paths: list[str], revisions: str, run: Run, problems: list[str], *, skip_other_files: bool = False
) -> list[ConfigDiff]:
    """Compares each config with itself at a git revision; with no paths, the configs changed since then.

    A module among the paths stands for the configs beside it that import it.
    """
    discovery = Discovery(run.finder)
    candidates = discovery.candidates(paths, skip_other_files=skip_other_files)
    claimed = {candidate.path for candidate in candidates if candidate.claimed}
    with tempfile.TemporaryDirectory(prefix="netlint") as scratch:
        history = _History(revisions, scratch, run)
        files = [candidate.path for candidate in candidates] if paths else history.of(os.curdir).changed_files()
        diffs = list(history.compare_all(files))
    wanted = [diff for diff in diffs if diff.new in claimed or not (diff.skipped or discovery.is_excluded(diff.new))]
    problems += discovery.problems
    return wanted


class _Range:
    """What `REV`, `A..B` or `A...B` means in one repository, as `git diff` takes them."""

    def __init__(self, root: str, revisions: str, scratch: str) -> None:
        def revision(name: str) -> Revision:
            return Revision(root, name, tempfile.mkdtemp(dir=scratch))

        first, dots, second = (*re.split(r"(\.\.\.?)", revisions, maxsplit=1), "", "")[:3]
        self.old = revision(first or "HEAD")
        self.new = revision(second or "HEAD") if dots else None
        """None for the work tree."""
        if self.new and dots == "...":
            try:
                base = git.run(root, "merge-base", "--end-of-options", self.old.name, self.new.name)
            except InputError:
                raise InputError(f"{revisions}: they have no common commit here; a shallow clone may lack it") from None
            self.old = revision(base.decode()[:12])
        self.root = root
        self.changed = git.changes(root, *(side.tree for side in (self.old, self.new) if side))

    def changed_files(self) -> list[str]:
        names = (name for name in self.changed if name.endswith(SUFFIXES))
        paths = {name: os.path.relpath(os.path.join(self.root, name)) for name in names}
        return [path for name, path in paths.items() if (self.new.copy_of(name) if self.new else os.path.isfile(path))]


class _History:
    """Compares files with their former selves, in whichever repository they are."""

    def __init__(self, revisions: str, scratch: str, run: Run) -> None:
        self._revisions, self._scratch, self._run = revisions, scratch, run
        self._ranges: dict[str, _Range] = {}

    def of(self, folder: str) -> _Range:
        root = git.top_above(os.path.realpath(folder))
        if root is None:
            raise InputError(f"{folder}: --against needs a git repository")
        if root not in self._ranges:
            self._ranges[root] = _Range(root, self._revisions, self._scratch)
        return self._ranges[root]

    def compare_all(self, paths: list[str]) -> Iterator[ConfigDiff]:
        unique = {os.path.abspath(path): path for path in paths}
        modules = []
        for path in unique.values():
            diff, _ = self._compare(path)
            modules += [path] if diff.skipped and path.endswith(".py") else []
            yield diff
        changed = {os.path.realpath(module) for module in modules}
        for path in dict.fromkeys(path for module in modules for path in _likely_importers(module)):
            if os.path.abspath(path) not in unique:
                diff, files_used = self._compare(path)
                if not changed.isdisjoint(map(os.path.realpath, files_used)):
                    yield diff

    def _compare(self, path: str) -> tuple[ConfigDiff, list[str]]:
        """Also gives the files that the new config reads, by their paths in the work tree."""
        try:
            span, options = self.of(os.path.dirname(path) or os.curdir), self._run.options_for(path)
            name = git.name_in(span.root, path)
            after = _former(span.new, name, options) if span.new else examine(path, options, whole_job=False)
            if after is None:
                return ConfigDiff(path, path, skipped=f"it is not in {self._revisions}"), []
            diff = _against_former(span, name, after, options)
        except (InputError, OSError) as error:
            return ConfigDiff(path, path, problems=[str(error)]), []
        for side in filter(None, (span.old, span.new)):
            copies, label = side.scratch + os.sep, f"{side.name}:"
            diff.problems = [problem.replace(copies, label) for problem in diff.problems]
            diff.unchecked = diff.unchecked and diff.unchecked.replace(copies, label)
        used = [x.replace(span.new.scratch, span.root) if span.new else x for x in after.result.files_used]
        return replace(diff, old=f"{span.old.name}:{path}", new=path), used


def _against_former(span: _Range, name: str, after: Examined, options: Options) -> ConfigDiff:
    diff = ConfigDiff(name, name, skipped=after.result.skipped, problems=after.result.problems)
    if diff.skipped or diff.problems:
        return diff
    before = _former(span.old, span.changed.get(name, name), options)
    if before is None or before.result.skipped:
        return replace(diff, unchecked=f"it is new since {span.old.name}, so it has no old checkpoints")
    read_today = [git.name_in(span.root, path) for path in before.result.files_used if os.path.isfile(path)]
    if stale := [name for name in read_today if name in span.changed]:
        why = f"it names {listing(stale)} by a path that leads to today's file, not that of {span.old.name}"
        return replace(diff, unchecked=why)
    return compare(before, after, options)


def _former(revision: Revision, name: str, options: Options) -> Examined | None:
    """Reading a config shows which files it looks for; once the revision has no more of those, it is complete."""
    copy = revision.copy_of(name)
    if copy is None:
        return None
    examined = examine(copy, options, whole_job=False)
    while revision.supply(examined.result.files_used):
        examined = examine(copy, options, whole_job=False)
    return examined


def _likely_importers(module: str) -> list[str]:
    """The files beside a module, or beside its package, that mention it."""
    folder, name = os.path.split(os.path.abspath(module).removesuffix(".py"))
    while os.path.isfile(os.path.join(folder, "__init__.py")) and folder != os.path.dirname(folder):
        folder, name = os.path.split(folder)
    try:
        beside = [os.path.relpath(os.path.join(folder, x)) for x in sorted(os.listdir(folder)) if x.endswith(SUFFIXES)]
    except OSError:
        return []
    return [path for path in beside if name in (peek(path) or "")]
