"""Reading and writing files with care."""

from __future__ import annotations

import contextlib
import errno
import os


def read_small_file(path: str, most: int = 16 << 20) -> bytes | None:
    """None unless it is a regular file, readable and of at most that size. A pipe is never opened."""
    try:
        if not os.path.isfile(path) or (size := os.path.getsize(path)) > most:
            return None
        with open(path, "rb") as file:
            return file.read() if size else b""  # The kernel's files claim to be empty, and some of them never end.
    except OSError:
        return None


def read_start(path: str, most: int) -> bytes:
    """The first bytes of a regular file. Empty if it is none, or unreadable."""
    try:
        if not os.path.isfile(path):
            return b""
        with open(path, "rb") as file:
            return file.read(min(most, os.path.getsize(path)))
    except OSError:
        return b""


def write_atomically(path: str, content: bytes) -> None:
    """Replace the file (or the one it links to) in one step, keeping its permissions. Raises `OSError`."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise OSError(errno.EINVAL, "it is not a regular file", path)
    path = os.path.realpath(path)
    folder, name = os.path.split(path)
    temporary = os.path.join(folder, f".{name[:40]}.{os.urandom(6).hex()}.tmp")
    try:
        with open(temporary, "xb") as file:
            file.write(content)
        with contextlib.suppress(FileNotFoundError):
            os.chmod(temporary, os.stat(path).st_mode & 0o7777)
        os.replace(temporary, path)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        raise
