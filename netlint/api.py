"""`lint`, the one function behind the command line, the hook and the pytest plugin."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Literal

from netlint.model.findings import InputError
from netlint.model.options import Options
from netlint.model.release import Release
from netlint.project.discovery import Candidate, Discovery
from netlint.project.settings import Settings, SettingsFinder, shortest_path
from netlint.report.report import Report
from netlint.rules import checked_selectors
from netlint.run.outcomes import run_jobs
from netlint.run.request import Job

if TYPE_CHECKING:
    from netlint.project.baseline import Baseline

StrPath = str | os.PathLike[str]
Pairs = Mapping[str, object] | Iterable[tuple[str, object]]


def lint(
    *paths: StrPath,
    load: StrPath | None = None,
    task: str | None = None,
    epoch: int | Literal["last"] | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    returnn_version: str | None = None,
    behavior_version: int | None = None,
    overrides: Pairs = (),
    env: Pairs = (),
    source: str | bytes | None = None,
    select: str | Iterable[str] | None = None,
    ignore: str | Iterable[str] = (),
    strict: bool = False,
    settings: StrPath | bool = True,
    baseline: StrPath | bool = True,
    skip_other_files: bool = False,
    jobs: int = 1,
    cache: bool = True,
    progress: bool = False,
) -> Report:
    """Lint configs, and those found in directories, without running any of them.

    The keywords are the command line's options. `overrides` holds RETURNN's `++key value` pairs. `source` stands in
    for the content of the one path. `settings` and `baseline` are a file, True to look for one, or False for none.
    `jobs` is 1 to work in this process, or 0 for a worker process per core.

    Raises `InputError` for a bad keyword or baseline. Trouble with one config goes into `Report.problems`.
    """
    if not paths or (source is not None and len(paths) > 1):
        raise InputError("lint() needs a path" if not paths else "`source` can stand in for only one path")
    if not isinstance(jobs, int) or jobs < 0:
        raise InputError(f"jobs: expected a whole number, not {jobs!r}")
    options = checked_options(load, task, epoch, device, returnn_version, behavior_version, overrides, env)
    selected = None if select is None else selectors(select, "select")
    ignored = selectors(ignore, "ignore")
    finder = SettingsFinder(settings)
    baselines = _Baselines(baseline)

    discovery = Discovery(finder)
    named = [os.fspath(path) for path in paths]
    candidates = discovery.candidates(named, skip_other_files=skip_other_files, search=source is None)
    report = Report(run_problems=discovery.problems, strict=strict)
    planned: list[tuple[Candidate, Settings]] = []
    for candidate in candidates:
        try:
            found = finder.find(candidate.path)
            baselines.find(found)
            planned.append((candidate, found))
        except InputError as error:
            report.run_problems.append(str(error))

    work = [Job(path, found.complete(options, path), source) for (path, _), found in planned]
    outcomes = run_jobs(work, processes=jobs, cache=cache, progress=progress)
    for ((path, claimed), found), (result, suppressed) in zip(planned, outcomes, strict=True):
        if result.skipped and not claimed:
            report.passed_over.append(result)
            continue
        if result.skipped:
            result.problems.append(f"{path}: not linted: {result.skipped}")
        selection = found.selection_for(path, selected, ignored)
        result.findings = [finding for finding in result.findings if finding.code in selection]
        if accepted := baselines.find(found):
            report.baselined += accepted.hide_accepted(result)
        report.suppressed += suppressed
        report.results.append(result)
    return report


def checked_options(
    load: StrPath | None,
    task: str | None,
    epoch: int | Literal["last"] | None,
    device: Literal["cpu", "gpu"] | None,
    returnn_version: str | None,
    behavior_version: int | None,
    overrides: Pairs,
    env: Pairs,
) -> Options:
    """Refuses a bad value once, rather than once for each config."""
    if not (epoch in (None, "last") or (isinstance(epoch, int) and epoch >= 1)):
        raise InputError(f"epoch: expected a number from 1, or 'last', not {epoch!r}")
    if device not in (None, "cpu", "gpu"):
        raise InputError(f"device: expected 'cpu' or 'gpu', not {device!r}")
    if not (behavior_version is None or (isinstance(behavior_version, int) and behavior_version >= 0)):
        raise InputError(f"behavior_version: expected a whole number, not {behavior_version!r}")
    if load is not None and not os.fspath(load):
        raise InputError("load: the checkpoint's path is empty")
    if returnn_version is not None:
        Release.parse(returnn_version)
    return Options(
        load=None if load is None else os.fspath(load),
        task=task,
        epoch=epoch,
        device=device,
        returnn_version=returnn_version,
        behavior_version=behavior_version,
        overrides=_text_pairs(overrides),
        env=_text_pairs(env),
    )


def _text_pairs(pairs: Pairs) -> tuple[tuple[str, str], ...]:
    return tuple((str(key), str(value)) for key, value in (pairs.items() if isinstance(pairs, Mapping) else pairs))


def selectors(words: str | Iterable[str], where: str) -> tuple[str, ...]:
    text = words if isinstance(words, str) else " ".join(words)
    return checked_selectors(tuple(text.replace(",", " ").split()), where)


class _Baselines:
    """The baseline for each config: the one chosen, else that of its settings."""

    def __init__(self, choice: StrPath | bool) -> None:
        self._choice = choice
        self._by_path: dict[str, Baseline] = {}
        self.find(Settings())

    def find(self, settings: Settings) -> Baseline | None:
        if not isinstance(self._choice, bool):
            path = os.fspath(self._choice)
        elif self._choice and settings.baseline:
            path = shortest_path(settings.baseline)
        else:
            return None
        if path not in self._by_path:
            from netlint.project.baseline import Baseline

            self._by_path[path] = Baseline(path)
        return self._by_path[path]
