"""The public functions. Each puts its keywords into a `Run`, as the commands do with their flags."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

from netlint.model.findings import InputError
from netlint.model.options import Options
from netlint.report.report import Report
from netlint.rules import selectors
from netlint.run.linting import Run

if TYPE_CHECKING:
    from netlint.analysis.diff import ConfigDiff

StrPath = str | os.PathLike[str]
Pairs = Mapping[str, object] | Iterable[tuple[str, object]]


class GuardError(Exception):
    """Raised by `guard`. Its text is netlint's report."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report

    def __str__(self) -> str:
        return f"netlint stopped this config before RETURNN built it.\n\n{self.report}"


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
    path: StrPath | Iterable[StrPath] = (),
    python: StrPath | None = None,
) -> Report:
    """Lint configs, and those found in directories, without running any of them.

    The keywords are the command line's options. `overrides` holds RETURNN's `++key value` pairs. `source` stands in
    for the content of the one path. `settings` and `baseline` are a file, True to look for one, or False for none.
    `path` holds folders to import modules from.
    `jobs` is 1 to work in this process, or 0 for a worker process per core.

    Raises `InputError` for a bad keyword or baseline. Trouble with one config goes into `Report.problems`.
    """
    if not paths or (source is not None and len(paths) > 1):
        raise InputError("lint() needs a path" if not paths else "`source` can stand in for only one path")
    if not isinstance(jobs, int) or jobs < 0:
        raise InputError(f"jobs: expected a whole number, not {jobs!r}")
    options = Options(
        _text(load), task, epoch, device, returnn_version, behavior_version, _pairs(overrides), _pairs(env)
    )
    roots = [path] if isinstance(path, (str, os.PathLike)) else path
    options = replace(options, path=tuple(os.fspath(root) for root in roots), python=_text(python))
    selected = None if select is None else selectors(select, "select")
    run = Run(options, selected, selectors(ignore, "ignore"), strict, settings, baseline, jobs, cache, progress)
    return run.lint_files([os.fspath(each) for each in paths], source, skip_other_files=skip_other_files)


def lint_config(
    config: Any,
    *,
    load: StrPath | None = None,
    task: str | None = None,
    epoch: int | Literal["last"] | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    returnn_version: str | None = None,
    behavior_version: int | None = None,
    ignore: str | Iterable[str] = (),
    strict: bool = False,
    settings: StrPath | bool = True,
) -> Report:
    """Lint a `returnn.config.Config`, an i6_core `ReturnnConfig` or a dict of settings. It is left unchanged.

    Its functions are evaluated from their source, not called. The keywords are those of `lint`.
    """
    options = Options(_text(load), task, epoch, device, returnn_version, behavior_version)
    return Run(options, ignore=selectors(ignore, "ignore"), strict=strict, settings=settings).lint_object(config)


def lint_network(
    network: Mapping[str, Any],
    extern_data: Any,
    settings: Mapping[str, Any] | None = None,
    *,
    load: StrPath | None = None,
    task: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    returnn_version: str | None = None,
    behavior_version: int | None = None,
    ignore: str | Iterable[str] = (),
    strict: bool = False,
) -> Report:
    """Lint a net dict with its `extern_data`. `settings` holds any others, such as "behavior_version"."""
    others = {key: value for key, value in (settings or {}).items() if key != "get_network"}
    options = Options(_text(load), task, None, device, returnn_version, behavior_version)
    run = Run(options, ignore=selectors(ignore, "ignore"), strict=strict)
    return run.lint_object({**others, "network": network, "extern_data": extern_data})


def lint_jobs(
    jobs: Any = None,
    *,
    returnn_version: str | None = None,
    ignore: str | Iterable[str] = (),
    strict: bool = False,
    settings: StrPath | bool = True,
) -> Report:
    """Lint the unfinished RETURNN jobs among some Sisyphus jobs, or of a graph; by default of the one being built.

    A job that loads a checkpoint which does not exist yet is held against the training that will write it.
    """
    options = Options(returnn_version=returnn_version)
    return Run(options, ignore=selectors(ignore, "ignore"), strict=strict, settings=settings).lint_jobs(jobs)


def diff(
    old: Any,
    new: Any,
    *,
    task: str | None = None,
    epoch: int | Literal["last"] | None = None,
    returnn_version: str | None = None,
    settings: StrPath | bool = True,
) -> ConfigDiff:
    """Whether checkpoints of `old` load into `new`. Each is a path, or anything that `lint_config` takes.

    Raises `InputError` if either cannot be read, or is no config.
    """
    from netlint.run.diff import diff_configs  # loads every stage, which a cached `lint` does without

    options = Options(task=task, epoch=epoch, returnn_version=returnn_version)
    result = diff_configs(old, new, Run(options, settings=settings))
    if result.problems or result.skipped:
        raise InputError(result.problems[0] if result.problems else f"{result.new}: {result.skipped}")
    return result


def guard(
    config: Any = None, *, ignore: str | Iterable[str] = (), strict: bool = False, settings: StrPath | bool = True
) -> Report:
    """Raise `GuardError` if RETURNN would fail on the config, or load weights that do not fit it.

    Call it as the last line of a config, or in a script before the Engine is initialised. `config` is anything that
    `lint_config` takes; by default the calling config, else the caller's `config`, else RETURNN's global one.
    Where netlint cannot check, it warns and lets the job go on.
    """
    run = Run(ignore=selectors(ignore, "ignore"), strict=strict, settings=settings)
    report = run.lint_object(config, caller=sys._getframe(1))
    if any(report.fails(finding) for finding in report.findings):
        raise GuardError(report)
    if report.problems or report.warnings:
        warnings.warn(f"netlint:\n{report}", stacklevel=2)
    return report


def _text(path: StrPath | None) -> str | None:
    return None if path is None else os.fspath(path)


def _pairs(pairs: Pairs) -> tuple[tuple[str, str], ...]:
    return tuple((str(key), str(value)) for key, value in (pairs.items() if isinstance(pairs, Mapping) else pairs))
