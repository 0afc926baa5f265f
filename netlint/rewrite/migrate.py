"""Brings a config, and the modules that it imports, from one release to a later one. Its checkpoints stay usable."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from netlint.analysis.diff import compare
from netlint.analysis.pipeline import Examined, examine
from netlint.checks.defaults import check_defaults
from netlint.job.versions import release_of
from netlint.model import codes
from netlint.model.dialect import newest_behavior_version
from netlint.model.findings import Edit, Finding, InputError
from netlint.model.options import Options
from netlint.model.release import Release
from netlint.model.result import ConfigResult
from netlint.rewrite.edits import Editor
from netlint.rewrite.fix import fix
from netlint.rewrite.returnn_api import bring_forward
from netlint.rewrite.settings import with_setting
from netlint.source.syntax.text import decode, read_bytes

_MOST_ROUNDS = 10
_OPTIMIZER_SWITCHES = ("adam", "nadam", "adadelta", "adagrad")
"""Those that mean just what `optimizer` does with their name for a class."""
Files = dict[str, bytes]
"""Contents by absolute path. A file that is not there is as on the disk."""


@dataclass
class Migration:
    files: Files
    left: list[str] = field(default_factory=list)
    """What still keeps the config or its checkpoints from working with the new release."""
    unchecked: str | None = None
    """Why netlint cannot vouch for all of the checkpoint."""
    behavior_version: int | None = None
    """The one that was set."""
    version_kept_by: list[str] = field(default_factory=list)
    """Why no newer one was."""
    originals: Files = field(default_factory=dict)
    """The config and its modules, as they were on the disk."""


class NoConfig(InputError):
    """The file is something else."""


def migrate(path: str, options: Options, target: Release, edited: Files) -> Migration:
    """`options` name the old release. `edited` is what was done for other configs, which may share modules."""
    job = _Job(path, options, target)
    files = job.with_old_defaults(job.without_errors(job.with_new_api(edited)))
    migration = job.judge(files)
    migration.originals = job.originals
    job.raise_version(migration, options.behavior_version or newest_behavior_version(target))
    return migration


def recheck(path: str, options: Options, target: Release, files: Files) -> list[str]:
    """What is left to do once later configs have had their modules edited too."""
    return _Job(path, options, target).judge(files).left


class _Job:
    def __init__(self, path: str, options: Options, target: Release) -> None:
        self.path, self.own = path, os.path.abspath(path)
        self.old = replace(options, behavior_version=None)
        self.new = replace(self.old, returnn_version=str(target))
        if options.returnn_version is None:
            raise InputError(f"{path}: --upgrade-to needs the release that the config is for, as --returnn-version")
        if target < release_of(options):
            raise InputError(f"--upgrade-to {target} is older than {release_of(options)}, which the config is for")
        self._examined: dict[object, Examined] = {}
        self.before = self.examine({}, self.old)
        result = self.before.result
        if result.problems:
            raise InputError(result.problems[0])
        if result.skipped:
            raise NoConfig(f"{path}: not upgraded: {result.skipped}")
        if errors := [x for x in _errors(result) if not x.code.startswith(("NL3", "NL7"))]:
            raise InputError(
                f"{path}: not upgraded, since RETURNN {release_of(options)} does not build it: {_said(errors[0])}. "
                "`netlint releases` says which releases do."
            )
        modules = filter(self._is_module, map(os.path.abspath, result.files_used))
        self.originals = {path: read_bytes(path) for path in (self.own, *modules)}

    def _is_module(self, path: str) -> bool:
        """One of the user's own: in or below the config's folder or the working directory, and not installed."""
        near = path.startswith((os.path.dirname(self.own) + os.sep, os.getcwd() + os.sep))
        return (
            near and path != self.own and path.endswith(".py") and "site-packages" not in path and os.path.isfile(path)
        )

    def _content(self, files: Files, path: str) -> bytes:
        return files.get(path, self.originals[path])

    def examine(self, files: Files, options: Options) -> Examined:
        key = (options, *files.items())
        if key not in self._examined:
            texts = tuple((path, decode(content).text) for path, content in files.items() if path != self.own)
            self._examined[key] = examine(self.path, replace(options, unsaved=texts), files.get(self.own))
        return self._examined[key]

    def with_new_api(self, files: Files) -> Files:
        files = dict(files)
        for path in self.originals:
            content = bring_forward(self._content(files, path), release_of(self.old), release_of(self.new))
            files |= {path: content} if content != self._content(files, path) else {}
        return files

    def without_errors(self, files: Files) -> Files:
        """An error that the old release does not give is no slip, so its edit is no guess."""
        for _ in range(_MOST_ROUNDS):
            files, before = self._edited(files, self._new_errors(self.examine(files, self.new).result)), files
            if files == before:
                break
        return files

    def with_old_defaults(self, files: Files) -> Files:
        return self._edited(files, self._changed_defaults(self.examine(files, self.new)))

    def _edited(self, files: Files, findings: list[Finding]) -> Files:
        by_file: dict[str, dict[Edit, None]] = {}
        for edit in (edit for finding in findings for edit in finding.edits):
            by_file.setdefault(os.path.abspath(edit.location.path), {})[edit] = None
        editable = by_file.keys() & self.originals.keys()
        return files | {path: Editor(self._content(files, path)).apply([*by_file[path]])[0] for path in editable}

    def _new_errors(self, result: ConfigResult) -> list[Finding]:
        old = {(error.code, error.layer) for error in _errors(self.before.result)}
        return [error for error in _errors(result) if (error.code, error.layer) not in old]

    def _changed_defaults(self, after: Examined) -> list[Finding]:
        if not (after.network and after.scenario and self.before.scenario):
            return []
        return [*check_defaults(after.network, self.before.scenario.dialect, after.scenario.dialect)]

    def judge(self, files: Files) -> Migration:
        after = self.examine(files, self.new)
        if after.result.problems:
            raise InputError(after.result.problems[0])
        if errors := self._new_errors(after.result):
            return Migration(files, [*map(_said, errors)])
        diff = compare(self.before, after, self.new)
        left = [
            *map(_said, self._changed_defaults(after)),
            *(change.message for change in diff.changes if change.breaks),
        ]
        return Migration(files, left or [*_other_shapes(self.before.result, after.result)], diff.unchecked)

    def raise_version(self, migration: Migration, version: int) -> None:
        """All or nothing: the edits that the version needs are made only if it can then be set."""
        scenario = self.examine(migration.files, self.new).scenario
        if migration.left or scenario is None or scenario.dialect.behavior_version >= version:
            return
        unfollowed = [name for name, layer in self.before.result.layers.items() if layer.unchecked]
        if migration.unchecked or unfollowed:
            migration.version_kept_by = [migration.unchecked or f"netlint cannot check the layer {unfollowed[0]!r}"]
            return
        files, preview = dict(migration.files), replace(self.new, behavior_version=version)
        if not scenario.settings.get("optimizer"):
            for name in [name for name in _OPTIMIZER_SWITCHES if scenario.settings.get(name) is True][:1]:
                code = f'{{"class": "{name}"}}'
                files[self.own] = with_setting(self._content(files, self.own), "optimizer", code, instead_of=name)
        for path in self.originals:
            files = self._spelt_out(files, path, preview)
        previewed = self.examine(files, preview).result
        warnings = [
            x for x in previewed.findings if x.code == codes.UPGRADE_CHANGES_PARAMETERS and x.severity != "note"
        ]
        migration.version_kept_by = [*map(_said, self._new_errors(previewed) + warnings)]
        if migration.version_kept_by:
            return
        files[self.own] = with_setting(self._content(files, self.own), "behavior_version", str(version))
        raised, now = self.judge(files), self.examine(files, self.new).scenario
        if now is None or now.dialect.behavior_version != version:
            migration.version_kept_by = ["the config sets `behavior_version` in a way that netlint cannot edit"]
        elif raised.left or raised.unchecked:
            migration.version_kept_by = raised.left or [raised.unchecked or ""]
        else:
            migration.files, migration.behavior_version = files, version

    def _spelt_out(self, files: Files, path: str, preview: Options) -> Files:
        """With the safe fixes that one of the files has for the previewed version."""

        def lint(content: bytes, options: Options = preview) -> ConfigResult:
            return self.examine(files | {path: content} if content != old else files, options).result

        old = self._content(files, path)
        devices = [self.new] if self.new.device else [self.new, replace(self.new, device="gpu")]
        fixed = fix(old, lint, lambda new: [lint(new, x) for x in devices], unsafe=False, path=path)
        return files | {path: fixed.content} if fixed.findings else files


def _errors(result: ConfigResult) -> list[Finding]:
    return [finding for finding in result.findings if finding.severity == "error"]


def _said(finding: Finding) -> str:
    place = f"{finding.location.path}:{finding.location.line}: " if finding.location else ""
    return f"{place}{finding.code} {finding.message}"


def _other_shapes(before: ConfigResult, after: ConfigResult) -> Iterator[str]:
    """The first layer to get other sizes. The same axes in another order are what RETURNN is free to give."""
    for name, layer in after.layers.items():
        old, new = before.layers[name].output if name in before.layers else None, layer.output
        if old and new and "?" not in (*old.sizes, *new.sizes) and Counter(old.sizes) != Counter(new.sizes):
            yield f"{name!r} would give {new}, not {old}"
            return
