"""The first and last release of anything that can be read from RETURNN's source.

A release is named after the time of its commit, so a clone's history dates each change. Releases that are newer than
the clone are downloaded with pip. Nothing of RETURNN is run.
"""

from __future__ import annotations

import ast
import re
import subprocess
import sys
import tarfile
import warnings
import zipfile
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple, TypeVar

from netlint.model.lifetime import BEGINNING, Lifetime, format_lifetime
from netlint.model.release import Release

T = TypeVar("T", bound=Hashable)
Files = dict[str, bytes]
"""By path in the repository: "returnn/tf/engine.py", or "TFEngine.py" until mid-2020."""


class Commit(NamedTuple):
    id: str
    release: Release
    """The oldest version that a checkout or a release with this commit can have."""
    changes: dict[str, str | None]
    """The new blob of each path; None if it was deleted."""


def published_releases() -> list[Release]:
    """Oldest first, as pip lists them."""
    listing = subprocess.check_output([sys.executable, "-m", "pip", "index", "versions", "returnn"], text=True)
    return sorted({Release.parse(version) for version in re.findall(r"1\.\d{8}\.\d+", listing)})


class History:
    def __init__(self, clone: Path, archives: Path, published: Sequence[Release]) -> None:
        self.clone, self.archives, self.published = clone, archives, published

    def lifetimes(self, paths: str, read: Callable[[Files], Iterable[T]], *, content: bool = True) -> dict[T, Lifetime]:
        """When each fact holds that `read` finds in the files whose whole path matches `paths`.

        `read` is called whenever one of these files changes. The others keep their `bytes` object, so a cache on a
        file's content costs nothing to ask. Without `content`, the files are empty.
        """
        lifetimes: dict[T, Lifetime] = {}
        before: frozenset[T] = frozenset()
        for release, facts in self._states(re.compile(paths), lambda files: frozenset(read(files)), content):
            for fact in facts ^ before:
                lifetimes[fact] = (*lifetimes.get(fact, ()), release)
            before = facts
        return lifetimes

    @cached_property
    def commits(self) -> list[Commit]:
        """From the first published release on. The first holds the whole tree."""
        log = [
            line.split()
            for line in self._git("log", "--first-parent", "--format=%H %cd", "--date=format:%Y%m%d %H%M%S")
        ]
        stamps = {commit: Release(int(day), int(time)) for commit, day, time in reversed(log)}
        start = [commit for commit, stamp in stamps.items() if stamp <= self.published[0]][-1]
        tree = (line.split(None, 3) for line in self._git("ls-tree", "-r", start))
        commits = [Commit(start, BEGINNING, {path: blob for _, _, blob, path in tree})]
        options = ("--first-parent", "--reverse", "--raw", "--no-abbrev", "--no-renames", "--format=%H")
        for line in self._git("log", *options, f"{start}..HEAD"):
            if line.startswith(":"):
                *_, blob, status, path = line.split(None, 5)
                commits[-1].changes[path] = None if status == "D" else blob
            elif line:
                commits.append(Commit(line, stamps[line], {}))
        return self._in_order(commits)

    def _in_order(self, commits: list[Commit]) -> list[Commit]:
        """A version is in its committer's time zone, so it may go back. Published versions stay as they are."""
        published, ordered = set(self.published), list(commits)
        ceiling = Release(99999999, 0)
        for index in reversed(range(len(commits))):
            ordered[index] = commits[index]._replace(release=min(commits[index].release, ceiling))
            ceiling = ordered[index].release if commits[index].release in published else ceiling
        for index in range(1, len(ordered)):
            floor = ordered[index - 1].release
            if ordered[index].release < floor:
                ordered[index] = ordered[index]._replace(release=Release(floor.date, floor.time + 1))
        return ordered

    def _states(
        self, paths: re.Pattern[str], read: Callable[[Files], frozenset[T]], content: bool
    ) -> Iterator[tuple[Release, frozenset[T]]]:
        by_release: dict[Release, dict[str, str | None]] = {}
        for commit in self.commits:
            if changes := {path: blob for path, blob in commit.changes.items() if paths.fullmatch(path)}:
                by_release.setdefault(commit.release, {}).update(changes)
        files: Files = {}
        facts: frozenset[T] = frozenset()
        with Blobs(self.clone) as blobs:
            for release, changes in by_release.items():
                for path, blob in changes.items():
                    if blob is None:
                        files.pop(path, None)
                    else:
                        files[path] = blobs.read(blob) if content else b""
                try:
                    facts = read(files)
                except SyntaxError:  # Nobody ran such a commit.
                    continue
                yield release, facts
        if later := [release for release in self.published if release > self.commits[-1].release]:
            yield from _bisect(later, facts, lambda release: read(self._archive(release, paths)))

    def _archive(self, release: Release, paths: re.Pattern[str]) -> Files:
        folder = self.archives / str(release)
        if not any(folder.glob("returnn-*")):
            command = ["pip", "download", "--quiet", "--no-deps", "--dest", str(folder), f"returnn=={release}"]
            subprocess.run([sys.executable, "-m", *command], check=True)
        archive = next(folder.glob("returnn-*"))
        if archive.suffix == ".whl":
            with zipfile.ZipFile(archive) as wheel:
                return {name: wheel.read(name) for name in wheel.namelist() if paths.fullmatch(name)}
        with tarfile.open(archive) as tar:
            members = ((member.name.partition("/")[2], member) for member in tar)
            return {path: file.read() for path, m in members if paths.fullmatch(path) and (file := tar.extractfile(m))}

    def _git(self, *words: str) -> list[str]:
        return subprocess.check_output(["git", "-C", self.clone, *words], text=True).splitlines()


class Blobs(subprocess.Popen[bytes]):
    """The files of a clone, by their ids."""

    def __init__(self, clone: Path) -> None:
        super().__init__(["git", "-C", clone, "cat-file", "--batch"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def read(self, blob: str) -> bytes:
        assert self.stdin and self.stdout
        self.stdin.write(f"{blob}\n".encode())
        self.stdin.flush()
        size = int(self.stdout.readline().split()[2])
        return self.stdout.read(size + 1)[:-1]


def _bisect(
    releases: list[Release], before: frozenset[T], facts_of: Callable[[Release], frozenset[T]]
) -> Iterator[tuple[Release, frozenset[T]]]:
    """The releases that change the facts. Between two that have the same facts, nothing is looked at."""
    after = facts_of(releases[-1])
    if after == before:
        return
    if len(releases) == 1:
        yield releases[0], after
        return
    middle = len(releases) // 2
    yield from _bisect(releases[:middle], before, facts_of)
    yield from _bisect(releases[middle:], facts_of(releases[middle - 1]), facts_of)


@lru_cache(maxsize=400)
def statements(content: bytes) -> list[ast.stmt]:
    """A module's statements, with no true line numbers. A class or function that did not change is not parsed again,
    and is the same object as before."""
    try:
        return [node for piece in re.split(rb"\n\n\n(?=class |def |@)", content) for node in _parse(piece)]
    except SyntaxError:  # The cut went through a string.
        return _parse(content)


@lru_cache(maxsize=3000)
def _parse(source: bytes) -> list[ast.stmt]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(source).body


def grouped(lifetimes: dict[str, Lifetime], usual: Lifetime | None = None) -> dict[str, str]:
    """For a table: names joined by spaces, under their lifetime. The key for the `usual` one is "*"."""
    groups: dict[str, list[str]] = {}
    for name, lifetime in sorted(lifetimes.items()):
        groups.setdefault("*" if lifetime == usual else format_lifetime(lifetime), []).append(name)
    return {key: " ".join(names) for key, names in sorted(groups.items())}
