"""One file for each config and set of options. Whatever goes wrong here is a miss, never an error."""

from __future__ import annotations

import contextlib
import os
import re
import time

from netlint.model.result import ConfigResult
from netlint.run.cache import plain, stamps
from netlint.run.request import Outcome, Request
from netlint.system.files import read_small_file, write_atomically

FORMAT_VERSION = 2
_DAY = 24 * 3600
_DAYS_KEPT = 30


def cache_folder() -> str:
    """Outside any repository, so that nobody can hand over a config together with its verdict."""
    base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser(os.path.join("~", ".cache"))
    return os.environ.get("NETLINT_CACHE_DIR") or os.path.join(base, "netlint")


class Entry:
    """The place for one request's outcome. Make it before the work: it notes the time and the config's state."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._started = time.time_ns()
        self._source = read_small_file(request.path)
        name = stamps.digest(ascii((os.getcwd(), request.path, request.options, stamps.__file__)).encode())
        self._folder = os.path.join(cache_folder(), f"v{FORMAT_VERSION}")
        self._path = os.path.join(self._folder, f"{name[:40]}.json")
        self._key = stamps.digest(f"{name} {stamps.installation_stamp()} ".encode() + (self._source or b""))

    def load(self) -> Outcome | None:
        try:
            header, _, body = (read_small_file(self._path, most=1 << 28) or b"").partition(b"\n")
            if self._source is None or header != self._header(body):
                return None
            files, result, suppressed = plain.loads(body)
            if any(stamps.stamp(path) != then for path, then in files):
                return None
        except (ValueError, TypeError, KeyError, RecursionError):
            return None
        return Outcome(result, suppressed) if isinstance(result, ConfigResult) else None

    def save(self, outcome: Outcome) -> None:
        """Keeps nothing that may be passing trouble, or whose files changed while it was worked out."""
        result = outcome.result
        if (
            not outcome.keeps
            or result.problems
            or self._source is None
            or read_small_file(self._request.path) != self._source
        ):
            return
        files = [(path, stamps.stamp(path)) for path in result.files_used]
        if any(stamps.changed_since(path, self._started) for path in result.files_used):
            return
        with contextlib.suppress(OSError, TypeError, ValueError):
            body = plain.dumps((files, result, outcome.suppressed))
            os.makedirs(self._folder, mode=0o700, exist_ok=True)
            write_atomically(self._path, self._header(body) + b"\n" + body)
            _prune(self._folder)

    def _header(self, body: bytes) -> bytes:
        return f'{{"format_version":{FORMAT_VERSION},"key":"{self._key}","sha256":"{stamps.digest(body)}"}}'.encode()


def _prune(folder: str) -> None:
    """Once a day, remove our entries that have not been written for a month."""
    marker, now = os.path.join(folder, "pruned"), time.time()
    if os.path.exists(marker) and now - os.path.getmtime(marker) < _DAY:
        return
    write_atomically(marker, b"")
    for name in os.listdir(folder):
        path = os.path.join(folder, name)
        if re.fullmatch(r"\.?[0-9a-f]{40}\.(json|\w+\.tmp)", name) and now - os.path.getmtime(path) > _DAYS_KEPT * _DAY:
            os.unlink(path)
