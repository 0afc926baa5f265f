"""The files of a git revision, copied to a scratch folder as they are asked for."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterable
from functools import cached_property
from pathlib import PurePath

from netlint.model.findings import InputError

_MAX_FILE_SIZE = 16 << 20
_LINK, _FOLDER = "120000", "040000"


def repository_root(folder: str) -> str:
    """The top of the git work tree that holds `folder`."""
    try:
        return os.path.realpath(os.fsdecode(_git(folder, "rev-parse", "--show-toplevel").rstrip(b"\n")))
    except InputError as error:
        raise InputError(f"{folder}: --against needs a git repository ({error})") from None


class Revision:
    """One commit of one repository. Names are relative to its top and use slashes."""

    def __init__(self, root: str, name: str, scratch: str) -> None:
        self.root = root
        self.scratch = os.path.realpath(scratch)
        self._copied: set[str] = set()
        try:
            self._tree = (
                _git(root, "rev-parse", "--verify", "-q", "--end-of-options", f"{name}^{{tree}}").decode().strip()
            )
        except InputError:
            if name != "HEAD":
                raise InputError(f"{name}: no such revision in {root}") from None
            # Before the first commit, every file is new.
            self._tree = _git(root, "hash-object", "-t", "tree", "--stdin").decode().strip()

    @cached_property
    def changed(self) -> dict[str, str]:
        """The former name of each file of the work tree that differs from the revision."""
        fields = iter(_names(_git(self.root, "diff", "--name-status", "-z", "-M", self._tree, "--")))
        changed = {}
        for status in fields:
            former = next(fields)
            changed[next(fields) if status[0] in "RC" else former] = former
        return changed

    def copy_of(self, name: str) -> str | None:
        """The path of the file as it was, under any former name; None if it is new."""
        former = self.changed.get(name, name)
        path = os.path.join(self.scratch, former)
        self.supply([path])
        return path if os.path.lexists(path) else None

    def supply(self, paths: Iterable[str]) -> bool:
        """Copies those paths in the scratch folder that the revision has. Says whether any was not there yet."""
        before = len(self._copied)
        for path in paths:
            while self._copy_next_part(path):
                pass
        return len(self._copied) > before

    def name_of(self, path: str) -> str:
        """The name of a path in the work tree. A last part that is a link is not followed."""
        folder, base = os.path.split(os.path.abspath(path))
        return PurePath(os.path.relpath(os.path.join(os.path.realpath(folder), base), self.root)).as_posix()

    def _copy_next_part(self, path: str) -> bool:
        """Links are resolved again after each part, so nothing is ever written outside the scratch folder."""
        parts = PurePath(os.path.relpath(os.path.realpath(path), self.scratch)).parts
        if not parts or parts[0] == os.pardir:
            return False
        names = ("/".join(parts[:count]) for count in range(1, len(parts) + 1))
        name = next((name for name in names if name not in self._copied), None)
        if name not in self._entries:
            return False
        self._copied.add(name)
        (mode, object_id), target = self._entries[name], os.path.join(self.scratch, name)
        if mode == _FOLDER:
            os.mkdir(target)
        elif mode == _LINK:
            os.symlink(os.fsdecode(_git(self.root, "cat-file", "blob", object_id)), target)
        else:
            with open(target, "xb") as file:
                file.write(_git(self.root, "cat-file", "blob", object_id))
        return True

    @cached_property
    def _entries(self) -> dict[str, tuple[str, str]]:
        entries = {}
        for line in _names(_git(self.root, "ls-tree", "-r", "-t", "-l", "-z", self._tree)):
            facts, _, name = line.partition("\t")
            mode, kind, object_id, size = facts.split()
            if kind == "tree" or (kind == "blob" and size.isdigit() and int(size) <= _MAX_FILE_SIZE):
                entries[name] = mode, object_id
        return entries


def _names(output: bytes) -> list[str]:
    return [os.fsdecode(name) for name in output.split(b"\0") if name]


def _git(folder: str, *arguments: str) -> bytes:
    # Inside a hook git sets GIT_DIR, and would then take any folder for the top of the work tree.
    environment = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}
    if index := environment.get("GIT_INDEX_FILE"):
        environment["GIT_INDEX_FILE"] = os.path.abspath(index)
    try:
        done = subprocess.run(["git", "-C", folder, *arguments], input=b"", capture_output=True, env=environment)
    except OSError as error:
        raise InputError(f"git cannot be run: {error.strerror}") from None
    if done.returncode:
        raise InputError(
            "git: " + done.stderr.decode(errors="replace").strip().partition("\n")[0].removeprefix("fatal: ")
        )
    return done.stdout
