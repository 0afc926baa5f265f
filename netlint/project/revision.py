"""The files of a git revision, copied to a scratch folder as they are asked for."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import PurePath

from netlint.model.findings import InputError
from netlint.system import git

_MAX_FILE_SIZE = 16 << 20
_LINK, _FOLDER = "120000", "040000"


class Revision:
    """One commit of one repository. Names are relative to its top and use slashes."""

    def __init__(self, root: str, name: str, scratch: str) -> None:
        self.root, self.name = root, name
        self.scratch = os.path.realpath(scratch)
        self._copied: set[str] = set()
        try:
            self.tree = (
                git.run(root, "rev-parse", "--verify", "-q", "--end-of-options", f"{name}^{{tree}}").decode().strip()
            )
        except InputError:
            if name != "HEAD":
                raise InputError(f"{name}: no such revision in {root}; a shallow clone may lack it") from None
            # Before the first commit, every file is new.
            self.tree = git.run(root, "hash-object", "-t", "tree", "--stdin").decode().strip()

    def copy_of(self, name: str) -> str | None:
        """The path of the file as it was; None if there was none of that name."""
        path = os.path.join(self.scratch, name)
        self.supply([path])
        return path if os.path.lexists(path) else None

    def supply(self, paths: Iterable[str]) -> bool:
        """Copies those paths in the scratch folder that the revision has. Says whether any was not there yet."""
        before = len(self._copied)
        for path in paths:
            while self._copy_next_part(path):
                pass
        return len(self._copied) > before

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
            os.symlink(os.fsdecode(git.run(self.root, "cat-file", "blob", object_id)), target)
        else:
            with open(target, "xb") as file:
                file.write(git.run(self.root, "cat-file", "blob", object_id))
        return True

    @cached_property
    def _entries(self) -> dict[str, tuple[str, str]]:
        entries = {}
        for line in git.fields(git.run(self.root, "ls-tree", "-r", "-t", "-l", "-z", self.tree)):
            facts, _, name = line.partition("\t")
            mode, kind, object_id, size = facts.split()
            if kind == "tree" or (kind == "blob" and size.isdigit() and int(size) <= _MAX_FILE_SIZE):
                entries[name] = mode, object_id
        return entries
