"""The findings that a repository has accepted, by config, layer and code, so that only new ones fail."""

from __future__ import annotations

import contextlib
import json
import os
from collections import Counter
from functools import cached_property
from typing import Any, NamedTuple

from netlint.model.findings import InputError
from netlint.model.result import ConfigResult
from netlint.project.settings import Selection
from netlint.system import git
from netlint.system.files import read_small_file, write_atomically

FORMAT_VERSION = 1
_SECONDS_TO_WAIT = 30


class _Entry(NamedTuple):
    layer: str | None
    code: str
    severity: str


class Baseline:
    """One baseline file. It names configs relative to itself."""

    def __init__(self, path: str, *, may_be_new: bool = False) -> None:
        self._path = path
        self._folder = os.path.dirname(os.path.abspath(path))
        self._may_be_new = may_be_new
        self._accepted, self._digests = self._read()

    def hide_accepted(self, result: ConfigResult) -> int:
        """Drop the accepted findings, and count them.

        A warning that has become an error is new, and so is one more finding of an accepted kind.
        """
        room = self._accepted.get(self._known_as(self._name(result.config)), Counter()).copy()
        hidden = set()
        for severity, accepted_as in (("error", "error"), ("warning", "warning"), ("warning", "error")):
            for position, finding in enumerate(result.findings):
                entry = _Entry(finding.layer, finding.code, accepted_as)
                if finding.severity == severity and position not in hidden and room[entry]:
                    room[entry] -= 1
                    hidden.add(position)
        result.findings = [finding for position, finding in enumerate(result.findings) if position not in hidden]
        return len(hidden)

    def accept(self, results: list[ConfigResult], codes: Selection) -> None:
        """Write these configs' errors and warnings. Entries of other `codes`, or of other existing configs, stay."""
        from filelock import SoftFileLock, Timeout  # slow to import, and only a writer needs it

        lock = os.path.realpath(self._path) + ".lock"
        try:
            os.stat(self._folder)  # the lock would make the folder
            with SoftFileLock(lock, timeout=_SECONDS_TO_WAIT):
                self._accepted, self._digests = self._read()  # another run may have written since
                self._take(results, codes)
                write_atomically(self._path, self._text().encode())
        except Timeout:
            raise InputError(f"{self._path}: another run is writing it; if none is, remove {lock}") from None
        except OSError as error:
            raise InputError(f"{self._path}: cannot write the baseline: {error.strerror}") from None

    def _take(self, results: list[ConfigResult], codes: Selection) -> None:
        accepted = {self._renamed.get(name, name): entries for name, entries in self._accepted.items()}
        for result in results:
            if not result.problems:
                entries = [_Entry(f.layer, f.code, f.severity) for f in result.findings if f.severity != "note"]
                name = self._name(result.config)
                earlier = self._accepted.get(self._known_as(name), Counter())
                accepted[name] = Counter([*entries, *(x for x in earlier.elements() if x.code not in codes)])
        linted = {self._name(result.config) for result in results}  # standard input has no file
        self._accepted = {x: accepted[x] for x in sorted(accepted) if accepted[x] and (x in linted or self._exists(x))}

    def _text(self) -> str:
        configs = {
            name: [
                {**entry._asdict(), "count": entries[entry], "sha256": self._digest(name)}
                for entry in sorted(entries, key=str)
            ]
            for name, entries in self._accepted.items()
        }
        return json.dumps({"format_version": FORMAT_VERSION, "configs": configs}, indent=2) + "\n"

    def _known_as(self, name: str) -> str:
        """A config keeps the entries of one that is gone, if it has that one's content or git calls it a rename."""
        gone = [] if name in self._accepted else self._gone
        digest = self._digest(name) if gone else None
        same = (old for old in gone if (digest and self._digests.get(old) == digest) or self._renamed.get(old) == name)
        return next(same, name)

    @cached_property
    def _gone(self) -> list[str]:
        return [name for name in self._accepted if not self._exists(name)]

    @cached_property
    def _renamed(self) -> dict[str, str]:
        """The present name of each config that git saw renamed since the baseline was last committed."""
        with contextlib.suppress(InputError):
            if self._gone and (root := git.top_above(os.path.realpath(self._folder))):
                commit = git.run(root, "rev-list", "-1", "HEAD", "--", os.path.realpath(self._path)).decode().strip()
                moves = git.changes(root, commit or "HEAD").items()
                return {self._name(os.path.join(root, old)): self._name(os.path.join(root, new)) for new, old in moves}
        return {}

    def _exists(self, name: str) -> bool:
        return os.path.lexists(os.path.join(self._folder, name))

    def _digest(self, name: str) -> str | None:
        import hashlib  # loads OpenSSL, and most runs have no baseline

        content = read_small_file(os.path.join(self._folder, name))
        return hashlib.sha256(content).hexdigest() if content else None

    def _name(self, config: str) -> str:
        return git.name_in(os.path.realpath(self._folder), config)

    def _read(self) -> tuple[dict[str, Counter[_Entry]], dict[str, str]]:
        if self._may_be_new and (not os.path.exists(self._path) or os.path.getsize(self._path) == 0):
            return {}, {}
        try:
            with open(self._path, "rb") as file:
                document = json.load(file)
            version = document["format_version"]
            if version != FORMAT_VERSION:
                raise InputError(
                    f"{self._path}: the baseline has format_version {version}, "
                    f"but this netlint reads only {FORMAT_VERSION}; upgrade it"
                )
            accepted = {name: _counted(entries) for name, entries in document["configs"].items()}
            return accepted, {name: x.get("sha256") for name, entries in document["configs"].items() for x in entries}
        except FileNotFoundError:
            raise InputError(f"{self._path}: no such baseline; --write-baseline makes one") from None
        except OSError as error:
            raise InputError(f"{self._path}: cannot read the baseline: {error.strerror}") from None
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise InputError(f"{self._path}: is not a netlint baseline, or is damaged") from None


def _counted(entries: list[dict[str, Any]]) -> Counter[_Entry]:
    counts: Counter[_Entry] = Counter()
    for entry in entries:
        if not isinstance(entry["count"], int) or entry["count"] < 0:
            raise ValueError(entry)
        counts[_Entry(entry["layer"], entry["code"], entry["severity"])] += entry["count"]
    return counts
