"""Analyses one config, and takes away what its comments hide."""

from __future__ import annotations

import os
from dataclasses import replace

from netlint.analysis.pipeline import analyse
from netlint.model import codes
from netlint.propagate.registry import installed_plugins
from netlint.run.request import Outcome, Request
from netlint.source.syntax.text import decode
from netlint.system.files import read_small_file


def perform(request: Request) -> Outcome:
    path, options, content = request
    texts = _with_comments({path: None if callable(content) else content})
    result = analyse(path, replace(options, locate_layers=True) if texts else options, content)
    modules = {x.location.path for x in result.findings if x.location} - {path}
    texts |= _with_comments({module: dict(options.unsaved).get(os.path.abspath(module)) for module in modules})
    suppressed = 0
    if texts and not result.skipped:
        from netlint.project.suppression import suppress

        suppressed = suppress(result, texts, options)
    if callable(content):  # a live config shows one task only, so a comment may be there for another
        result.findings = [finding for finding in result.findings if finding.code != codes.STALE_SUPPRESSION]
    # A plugin is executed, so its answer may depend on any file, variable or module.
    return Outcome(result, suppressed, keeps=not (options.plugins or installed_plugins()))


def has_comments(path: str, content: str | bytes | None) -> bool:
    return bool(_with_comments({path: content}))


def _with_comments(contents: dict[str, str | bytes | None]) -> dict[str, str]:
    """The texts that may hold a comment for netlint. None stands for what is in the file."""
    texts = {
        path: decode(read_small_file(path) or b"" if content is None else content).text
        for path, content in sorted(contents.items())
    }
    return {path: text for path, text in texts.items() if "netlint:" in text}
