"""Surveys the releases for each config that the user names, under its settings and ignore comments."""

from __future__ import annotations

from dataclasses import replace

from netlint.analysis.opening import file_opener
from netlint.analysis.releases import survey
from netlint.model.findings import InputError
from netlint.model.ranges import Survey
from netlint.model.release import Release
from netlint.model.result import ConfigResult
from netlint.project.discovery import Discovery
from netlint.run.linting import Run
from netlint.run.outcomes import worker_count
from netlint.run.perform import has_comments, perform
from netlint.run.pool import Lost, in_workers
from netlint.run.request import Request


def survey_files(
    run: Run, paths: list[str], text: bytes | None = None, *, skip_other_files: bool = False
) -> tuple[list[Survey], list[str]]:
    """The surveys, and what netlint could not do. `text` stands in for the content of the one path."""
    discovery = Discovery(run.finder)
    candidates = list(discovery.candidates(paths, skip_other_files=skip_other_files, search=text is None))

    def work(number: int) -> Survey:
        path = candidates[number].path
        try:
            return _survey_file(run, path, text)
        except InputError as error:
            return Survey(path, problems=[str(error)])

    numbers, workers = range(len(candidates)), worker_count(run.processes)
    answers = dict(
        in_workers(work, numbers, workers) if min(workers, len(numbers)) > 1 else ((n, work(n)) for n in numbers)
    )
    surveys, problems = [], list(discovery.problems)
    for number, (path, claimed) in enumerate(candidates):
        answer = answers[number]
        if isinstance(answer, Lost):
            problems.append(f"{path}: not linted: {answer.how}")
        elif answer.skipped:
            problems += [f"{path}: not linted: {answer.skipped}"] * claimed
        else:
            surveys.append(answer)
            problems += answer.problems
    return surveys, problems


def _survey_file(run: Run, path: str, text: bytes | None) -> Survey:
    options = run.options_for(path)
    options = replace(options, epoch=options.epoch or "last")
    content = text if has_comments(path, text) else file_opener(path, options, text)

    def check(release: Release) -> ConfigResult:
        return perform(Request(path, replace(options, returnn_version=str(release)), content)).result

    return survey(path, check, has_checkpoint=options.load is not None)
