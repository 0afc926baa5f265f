"""Short texts that change whenever a file, or the installed code, does."""

from __future__ import annotations

import hashlib
import os
import stat
import sys
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec

_READ_SUFFIXES = (".config", ".index", ".json", ".py")
_LARGEST_READ = 16 << 20


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def stamp(path: str) -> str:
    """Of a source's or an index's content, or a directory's listing. Other files, such as weights, are not opened."""
    try:
        status = os.stat(path)
        if stat.S_ISDIR(status.st_mode):
            state = digest(ascii(sorted(os.listdir(path))).encode())
        elif stat.S_ISREG(status.st_mode) and path.endswith(_READ_SUFFIXES) and status.st_size <= _LARGEST_READ:
            with open(path, "rb") as file:
                state = digest(file.read())
        else:
            state = _status_stamp(status)
        return f"{state} at {os.path.realpath(path)}"  # a checkpoint's epoch is in the name that a link leads to
    except OSError as error:
        return f"errno {error.errno}"
    except ValueError:
        return "no possible path"


def changed_since(path: str, time_ns: int) -> bool:
    """For a path that is absent, whether it may have been removed since."""
    try:
        return os.stat(path if os.path.lexists(path) else os.path.dirname(os.path.abspath(path))).st_ctime_ns >= time_ns
    except (OSError, ValueError):
        return False


@cache
def installation_stamp() -> str:
    """Of Python, netlint's own files, and which distributions are installed: RETURNN, libcst and plugins."""
    specs = filter(None, map(find_spec, ("netlint", "netlint_plugins")))
    folders = [folder for spec in specs for folder in spec.submodule_search_locations or ()]
    paths = sorted([*(path for folder in folders for path in _files_under(folder)), *_distributions()])
    return digest(ascii([sys.version, [(path, _status_stamp(os.lstat(path))) for path in paths]]).encode())


def _distributions() -> Iterator[str]:
    for folder in sys.path:
        try:
            names = os.listdir(folder or os.curdir)
        except OSError:
            continue
        yield from (os.path.join(folder, name) for name in names if name.endswith((".dist-info", ".egg-info")))


def _files_under(top: str) -> Iterator[str]:
    for folder, folders, files in os.walk(top):
        folders[:] = [name for name in folders if name != "__pycache__"]
        yield from (os.path.join(folder, name) for name in files)


def _status_stamp(status: os.stat_result) -> str:
    return f"{status.st_mode:o} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
