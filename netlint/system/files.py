"""Reading and writing files with care."""

from __future__ import annotations

import contextlib
import errno
import os
from collections.abc import Iterator
from operator import attrgetter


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
    with _draft_beside(path, content) as draft:
        os.replace(draft, os.path.realpath(path))


def rewrite_file(path: str, old: bytes, new: bytes) -> None:
    """Like `write_atomically`, but the file also keeps its owner, its group and its hard links."""
    status, traits = os.stat(path), attrgetter("st_uid", "st_gid", "st_mode", "st_nlink")
    with _draft_beside(path, new) as draft:
        with contextlib.suppress(OSError):  # Only root may give a file away.
            os.chown(draft, status.st_uid, status.st_gid)
        if traits(os.stat(draft)) == traits(status):
            return os.replace(draft, os.path.realpath(path))
    with _draft_beside(path, old) as backup:
        try:
            _overwrite(path, new)
        except BaseException:
            # From here on the copy outlives us, unless the file can be put back.
            os.rename(backup, kept := f"{backup}.orig")
            try:
                _overwrite(path, old)
            except OSError as error:
                raise OSError(error.errno, f"{error.strerror}; its old content is in {kept}") from error
            os.unlink(kept)
            raise


def _overwrite(path: str, content: bytes) -> None:
    with open(path, "r+b") as file:
        file.write(content)
        file.truncate()


@contextlib.contextmanager
def _draft_beside(path: str, content: bytes) -> Iterator[str]:
    """A temporary file in the same folder, with the same permissions."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise OSError(errno.EINVAL, "it is not a regular file", path)
    folder, name = os.path.split(os.path.realpath(path))
    draft = os.path.join(folder, f".{name[:40]}.{os.urandom(6).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            with contextlib.suppress(FileNotFoundError):
                os.chmod(draft, os.stat(path).st_mode & 0o7777)
            file.write(content)
        yield draft
    finally:
        with contextlib.suppress(OSError):
            os.unlink(draft)
