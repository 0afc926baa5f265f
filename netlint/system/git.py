"""Questions that only git can answer."""

from __future__ import annotations

import os
from pathlib import PurePath

from netlint.model.findings import InputError


def is_top(folder: str) -> bool:
    return os.path.exists(os.path.join(folder, ".git"))


def top_above(folder: str) -> str | None:
    """The top of the work tree that holds an absolute `folder`."""
    return next(filter(is_top, (folder, *map(str, PurePath(folder).parents))), None)


def name_in(top: str, path: str) -> str:
    """A path as git names it. A last part that is a link is not followed."""
    folder, base = os.path.split(os.path.abspath(path))
    return PurePath(os.path.relpath(os.path.join(os.path.realpath(folder), base), top)).as_posix()


def ignored_paths(top: str) -> set[str]:
    """The untracked files and folders that git ignores. Where git will not say, nothing is ignored."""
    try:
        listed = run(top, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    except InputError:
        return set()
    return {os.path.normpath(os.path.join(top, name)) for name in fields(listed)}


def changes(top: str, *revisions: str) -> dict[str, str]:
    """The former name of each file that differs between two revisions, or between one and the work tree."""
    listed = iter(fields(run(top, "diff", "--name-status", "-z", "-M", "--no-relative", *revisions, "--")))
    changed = {}
    for status in listed:
        former = next(listed)
        changed[next(listed) if status[0] in "RC" else former] = former
    return changed


def is_committed(folder: str) -> bool:
    return not run(folder, "status", "--porcelain", "--untracked-files=no")


def parent_commit(folder: str) -> str | None:
    """As the commit itself names it, so also where a shallow clone lacks it."""
    second_line = run(folder, "cat-file", "commit", "HEAD").split(b"\n")[1]
    return second_line.removeprefix(b"parent ").decode() if second_line.startswith(b"parent ") else None


def fields(output: bytes) -> list[str]:
    return [os.fsdecode(name) for name in output.split(b"\0") if name]


def run(folder: str, *arguments: str) -> bytes:
    """Raises `InputError` with git's own words."""
    import subprocess  # slow to import, and linting a named file asks git nothing

    # Inside a hook git sets GIT_DIR, and would then take any folder for the top of the work tree.
    environment = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}
    if index := environment.get("GIT_INDEX_FILE"):
        environment["GIT_INDEX_FILE"] = os.path.abspath(index)
    command = ["git", "-c", "core.fsmonitor=false", "-C", folder, *arguments]  # a monitor is a program to execute
    try:
        done = subprocess.run(command, input=b"", capture_output=True, env=environment)
    except OSError as error:
        raise InputError(f"git cannot be run: {error.strerror}") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise InputError(f"git: {said.removeprefix('fatal: ')}")
    return done.stdout
