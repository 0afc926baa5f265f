"""The unit that is cached and handed to workers: one config, analysed, less what its comments hide."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from netlint.model.options import Options
from netlint.model.result import ConfigResult
from netlint.system.files import read_small_file


class Job(NamedTuple):
    path: str
    options: Options
    source: str | bytes | None = None
    """Stands in for the file's content."""


class Outcome(NamedTuple):
    result: ConfigResult
    suppressed: int = 0


def perform(job: Job) -> Outcome:
    from netlint.analysis.pipeline import analyse
    from netlint.source.syntax.text import decode

    given = None if job.source is None else decode(job.source)

    def with_comments(paths: set[str]) -> dict[str, str]:
        texts = {
            path: (given if given and path == job.path else decode(read_small_file(path) or b"")).text
            for path in sorted(paths)
        }
        return {path: text for path, text in texts.items() if "netlint:" in text}

    texts = with_comments({job.path})
    options = replace(job.options, locate_layers=True) if texts else job.options
    result = analyse(job.path, options, job.source)
    texts |= with_comments({finding.location.path for finding in result.findings if finding.location} - {job.path})
    if result.skipped or not texts:
        return Outcome(result)
    from netlint.project.suppression import suppress

    return Outcome(result, suppress(result, texts, job.options))


def failed(job: Job, how: str) -> Outcome:
    """The outcome of a job that netlint broke down on."""
    problem = f"{job.path}: not linted: {how}. This is netlint's or a plugin's fault, not the config's."
    return Outcome(ConfigResult(job.path, problems=[problem]))
