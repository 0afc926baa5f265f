"""What the worker process does. Nothing here needs the protocol's libraries."""

from __future__ import annotations

import contextlib
import gc
import os
import signal
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from netlint.model.findings import InputError
from netlint.model.result import ConfigResult
from netlint.project.settings import Settings
from netlint.project.settings_file import places_for_settings
from netlint.run.linting import Run
from netlint.system import speed

if TYPE_CHECKING:
    from multiprocessing.connection import Connection


class Setup(NamedTuple):
    """How the server was started."""

    run: Run
    folder: str
    """What relative paths start from."""
    trusted: tuple[str, ...] = ()
    """Folders whose settings may have code executed."""
    notes: bool = False


class Job(NamedTuple):
    path: str
    texts: dict[str, str]
    """Those of all open files, by path."""
    is_preview: bool = False
    """Only the final network is checked."""


class Answer(NamedTuple):
    result: ConfigResult | None
    """None if the file is no config, or is excluded."""
    files: frozenset[str] = frozenset()
    """All that the answer depends on, by absolute path."""
    untrusted: str | None = None
    """The folder of settings whose plugins were left out."""
    ran_plugins: bool = False


def serve(setup: Setup, connection: Connection) -> None:
    """Answers jobs until the server is gone."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.chdir(setup.folder)
    speed.never_collect()
    with contextlib.suppress(EOFError, OSError):
        while True:
            connection.send(lint(setup, connection.recv()))
            gc.collect()  # now, while nobody waits


def lint(setup: Setup, job: Job) -> Answer:
    modules = tuple((path, text) for path, text in job.texts.items() if path != job.path)
    options = replace(setup.run.options, unsaved=modules, map_source=True)
    run = replace(setup.run, options=replace(options, epoch="last") if job.is_preview else options)
    try:
        settings = run.finder.find(job.path)
    except InputError:  # linting says so
        settings = Settings()
    run.trusts_settings = any(_is_within(settings.root, folder) for folder in setup.trusted)
    result, used = _result(run, job)
    named = [] if isinstance(run.settings, bool) else [os.fspath(run.settings)]
    used += [*named, *places_for_settings(job.path), *settings.plugins, *filter(None, [settings.baseline])]
    has_plugins = bool(result and settings.plugins)
    untrusted = settings.root if has_plugins and not run.trusts_settings else None
    return Answer(result, frozenset(map(os.path.abspath, used)), untrusted, has_plugins and run.trusts_settings)


def _result(run: Run, job: Job) -> tuple[ConfigResult | None, list[str]]:
    try:
        report = run.lint_files([job.path], job.texts[job.path], skip_other_files=True)
        problems = report.run_problems
    except InputError as error:
        problems = [str(error)]
    if problems:  # Bad settings are said only in a config, and must not cost it its shapes.
        report = Run(run.options, settings=False).lint_files([job.path], job.texts[job.path], skip_other_files=True)
    for result in report.results:
        if problems:
            result.findings, result.problems = [], list(dict.fromkeys(problems))
        return result, list(result.files_used)
    return None, [path for result in report.passed_over for path in result.files_used]


def _is_within(path: str, folder: str) -> bool:
    return bool(path) and os.path.join(os.path.realpath(path), "").startswith(os.path.join(folder, ""))
