"""Will checkpoints of one config load into another? No checkpoint is needed to tell."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from netlint.analysis.pipeline import Analysis
from netlint.checkpoint.store import CheckpointStore
from netlint.job.recognise import peek
from netlint.job.scenario import Scenario
from netlint.loading.changes import ChangeKind, ParameterChange, parameter_changes, undecided_parameters
from netlint.loading.check import predict_checkpoint
from netlint.loading.plan import plan_loading
from netlint.loading.sequence import follow_loading
from netlint.loading.wording import listing
from netlint.model.findings import InputError
from netlint.model.network import Network
from netlint.model.options import Options
from netlint.model.result import ConfigResult
from netlint.project.revision import Revision, repository_root

__all__ = ["ChangeKind", "ConfigDiff", "ParameterChange", "diff_against", "diff_configs"]

_SUFFIXES = (".config", ".py")
_OLD_MODEL = "<old model>"


@dataclass
class ConfigDiff:
    """How the parameters of two configs differ."""

    old: str
    """The old config's path, or "REV:path"."""
    new: str
    changes: list[ParameterChange] = field(default_factory=list)
    loads: bool | None = None
    """Whether old checkpoints load into the new config; None if netlint cannot tell, or there is no old config."""
    unchecked: str | None = None
    """Why `loads` is None, or which layers could not be compared."""
    skipped: str | None = None
    """Why the file is not a RETURNN net-dict config."""
    problems: list[str] = field(default_factory=list)
    """What netlint could not do. Any of these means exit status 2."""


@dataclass(frozen=True)
class _Side:
    result: ConfigResult
    built: tuple[Scenario, Network] | None


def diff_configs(old: str, new: str, options: Options) -> ConfigDiff:
    """Compares two config files. Never raises for bad input."""
    before, after = _build(old, options), _build(new, options)
    diff = ConfigDiff(old, new, problems=list(dict.fromkeys(before.result.problems + after.result.problems)))
    diff.skipped = after.result.skipped
    if before.result.skipped and not diff.skipped:
        diff.problems.append(f"{old}: {before.result.skipped}")
    if not diff.skipped:
        _compare(diff, before, after, options)
    return diff


def diff_against(paths: list[str], revision: str, options: Options) -> list[ConfigDiff]:
    """Compares each config with itself at a git revision; with no paths, the configs changed since then.

    A module among the paths stands for the configs beside it that import it.
    Raises `InputError` only where there are no paths and git cannot list the changes.
    """
    with tempfile.TemporaryDirectory(prefix="netlint") as scratch:
        history = _History(revision, scratch, options)
        if paths:
            return list(history.compare_all(paths))
        here = history.revision_for(os.curdir)
        changed = (os.path.relpath(os.path.join(here.root, name)) for name in here.changed if name.endswith(_SUFFIXES))
        return [diff for diff in history.compare_all(list(filter(os.path.isfile, changed))) if not diff.skipped]


class _History:
    """Compares files with their former selves, in whichever repository they are."""

    def __init__(self, name: str, scratch: str, options: Options) -> None:
        self.name, self.scratch, self.options = name, scratch, options
        self._roots: dict[str, str] = {}
        self._revisions: dict[str, Revision] = {}

    def revision_for(self, folder: str) -> Revision:
        root = self._roots[folder] = self._roots.get(folder) or repository_root(folder)
        if root not in self._revisions:
            self._revisions[root] = Revision(root, self.name, tempfile.mkdtemp(dir=self.scratch))
        return self._revisions[root]

    def compare_all(self, paths: list[str]) -> Iterator[ConfigDiff]:
        unique = {os.path.abspath(path): path for path in paths}
        modules = []
        for path in unique.values():
            diff = self._compare(path, _build(path, self.options))
            modules += [path] if diff.skipped and path.endswith(".py") else []
            yield diff
        changed = {os.path.realpath(module) for module in modules}
        for path in dict.fromkeys(path for module in modules for path in _likely_importers(module)):
            if os.path.abspath(path) not in unique:
                after = _build(path, self.options)
                if not after.result.skipped and not changed.isdisjoint(map(os.path.realpath, after.result.files_used)):
                    yield self._compare(path, after)

    def _compare(self, path: str, after: _Side) -> ConfigDiff:
        diff = ConfigDiff(f"{self.name}:{path}", path, skipped=after.result.skipped, problems=after.result.problems)
        if diff.skipped or diff.problems:
            return diff
        try:
            revision = self.revision_for(os.path.dirname(path) or os.curdir)
            before = self._build_former(revision, path)
        except (InputError, OSError) as error:
            diff.problems.append(str(error))
            return diff
        if before is None or before.result.skipped:
            diff.unchecked = f"it is new since {self.name}, so it has no old checkpoints"
            return diff
        read_today = [revision.name_of(x) for x in before.result.files_used if os.path.isfile(x)]
        if stale := [name for name in read_today if name in revision.changed]:
            diff.unchecked = f"it names {listing(stale)} by a path that leads to today's file, not that of {self.name}"
            return diff
        _compare(diff, before, after, self.options)
        copies = revision.scratch + os.sep
        diff.problems += [problem.replace(copies, f"{self.name}:") for problem in before.result.problems]
        diff.unchecked = diff.unchecked and diff.unchecked.replace(copies, f"{self.name}:")
        return diff

    def _build_former(self, revision: Revision, path: str) -> _Side | None:
        """Reading a config shows which files it looks for; once the revision has no more of those, it is complete."""
        copy = revision.copy_of(revision.name_of(path))
        if copy is None:
            return None
        before = _build(copy, self.options)
        while revision.supply(before.result.files_used):
            before = _build(copy, self.options)
        return before


def _likely_importers(module: str) -> list[str]:
    """The files beside a module, or beside its package, that mention it."""
    folder, name = os.path.split(os.path.abspath(module).removesuffix(".py"))
    while os.path.isfile(os.path.join(folder, "__init__.py")) and folder != os.path.dirname(folder):
        folder, name = os.path.split(folder)
    try:
        beside = [os.path.relpath(os.path.join(folder, x)) for x in sorted(os.listdir(folder)) if x.endswith(_SUFFIXES)]
    except OSError:
        return []
    return [path for path in beside if name in (peek(path) or "")]


def _build(path: str, options: Options) -> _Side:
    analysis = Analysis(path, replace(options, load=None))
    with analysis.contained():
        if (opened := analysis.open(None)) and (selector := analysis.selector_for(opened[0])):
            analysis.select(selector.at(options.epoch or "last").scenario)
    return _Side(analysis.finish(), analysis.selected)


def _compare(diff: ConfigDiff, before: _Side, after: _Side, options: Options) -> None:
    doubts = [*_doubts("the old", before), *_doubts("the new", after)]
    if before.built and after.built:
        (old_scenario, old), (scenario, new) = before.built, after.built
        store = CheckpointStore(diff.new, {_OLD_MODEL: predict_checkpoint(old, _OLD_MODEL, old_scenario)})
        plan = plan_loading(scenario.config, scenario.task, replace(options, load=_OLD_MODEL), store)
        step = follow_loading(plan, scenario, new).steps[-1]
        diff.changes = parameter_changes(old, new, step)
        if not doubts and (undecided := undecided_parameters(step)):
            doubts.append(f"{listing(undecided)} could not be compared")
    diff.unchecked = "; ".join(doubts) or None
    diff.loads = False if any(change.breaks for change in diff.changes) else None if doubts else True


def _doubts(which: str, side: _Side) -> Iterator[str]:
    errors = [finding for finding in side.result.findings if finding.severity == "error"]
    if errors:
        yield f"{which} config has an error: {errors[0].message}"
    elif side.built is None or side.result.unchecked:
        yield f"{which} network was not checked, because {side.result.unchecked or side.result.skipped}"
    else:
        layers = side.built[1].layers
        unknown = [f"'{name}'" for name, x in layers.items() if not x.parameters_known and x.shape.state != "unreached"]
        if unknown:
            yield f"the parameters of {listing(unknown)} in {which} config are not known"
