"""The unit that is cached and handed to workers: one config, analysed, less what its comments hide."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from netlint.files import decode_source, read_small_file
from netlint.model.options import Options
from netlint.model.result import ConfigResult

_MARK = "netlint:"


class Job(NamedTuple):
    path: str
    options: Options
    source: str | bytes | None = None
    """Stands in for the file's content."""


class Outcome(NamedTuple):
    result: ConfigResult
    suppressed: int = 0


def perform(job: Job) -> Outcome:
    from netlint.pipeline import analyse

    text = decode_source(job.source) if isinstance(job.source, bytes) else job.source

    def with_comments(paths: set[str]) -> dict[str, str]:
        texts = {
            path: text if path == job.path and text is not None else _text_if_marked(path) for path in sorted(paths)
        }
        return {path: found for path, found in texts.items() if _MARK in found}

    texts = with_comments({job.path})
    result = analyse(job.path, replace(job.options, locate_layers=True) if texts else job.options, text)
    texts |= with_comments({finding.location.path for finding in result.findings if finding.location} - {job.path})
    if result.skipped or not texts:
        return Outcome(result)
    from netlint.suppression import suppress

    return Outcome(result, suppress(result, texts, job.options))


def _text_if_marked(path: str) -> str:
    content = read_small_file(path) or b""
    return decode_source(content) if _MARK.encode() in content else ""


def failed(job: Job, how: str) -> Outcome:
    """The outcome of a job that netlint broke down on."""
    problem = f"{job.path}: not linted: {how}. This is netlint's or a plugin's fault, not the config's."
    return Outcome(ConfigResult(job.path, problems=[problem]))
