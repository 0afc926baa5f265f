"""The findings that a repository has accepted, by config, layer and code, so that only new ones fail."""

from __future__ import annotations

import json
import os
from collections import Counter
from typing import Any, NamedTuple

from netlint.model.findings import InputError
from netlint.model.result import ConfigResult
from netlint.project.settings import Selection
from netlint.system.files import write_atomically

FORMAT_VERSION = 1


class _Entry(NamedTuple):
    layer: str | None
    code: str
    severity: str


class Baseline:
    """One baseline file. It names configs relative to itself."""

    def __init__(self, path: str, *, may_be_new: bool = False) -> None:
        self._path = path
        self._folder = os.path.dirname(os.path.abspath(path))
        is_new = may_be_new and (not os.path.exists(path) or os.path.getsize(path) == 0)
        self._accepted = {} if is_new else self._read()

    def hide_accepted(self, result: ConfigResult) -> int:
        """Drop the accepted findings, and count them.

        A warning that has become an error is new, and so is one more finding of an accepted kind.
        """
        room = self._accepted.get(self._name(result.config), Counter()).copy()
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
        accepted = {
            name: entries
            for name, entries in self._accepted.items()
            if os.path.lexists(os.path.join(self._folder, name))
        }
        for result in results:
            if not result.problems:
                entries = [_Entry(f.layer, f.code, f.severity) for f in result.findings if f.severity != "note"]
                name = self._name(result.config)
                entries += [entry for entry in accepted.get(name, Counter()).elements() if entry.code not in codes]
                accepted[name] = Counter(entries)
        configs = {
            name: [{**entry._asdict(), "count": entries[entry]} for entry in sorted(entries, key=str)]
            for name, entries in sorted(accepted.items())
            if entries
        }
        text = json.dumps({"format_version": FORMAT_VERSION, "configs": configs}, indent=2) + "\n"
        try:
            write_atomically(self._path, text.encode())
        except OSError as error:
            raise InputError(f"{self._path}: cannot write the baseline: {error.strerror}") from None
        self._accepted = accepted

    def _name(self, config: str) -> str:
        folder, name = os.path.split(os.path.abspath(config))
        path = os.path.join(os.path.realpath(folder), name)
        return os.path.relpath(path, os.path.realpath(self._folder)).replace(os.sep, "/")

    def _read(self) -> dict[str, Counter[_Entry]]:
        try:
            with open(self._path, "rb") as file:
                document = json.load(file)
            version = document["format_version"]
            if version != FORMAT_VERSION:
                raise InputError(
                    f"{self._path}: the baseline has format_version {version}, "
                    f"but this netlint reads only {FORMAT_VERSION}; upgrade it"
                )
            return {name: _counted(entries) for name, entries in document["configs"].items()}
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
