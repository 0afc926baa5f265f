"""The unit that is cached and handed to workers: one config with its options, and what became of it."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from netlint.model.options import Options
from netlint.model.result import ConfigResult

if TYPE_CHECKING:
    from netlint.analysis.pipeline import Content


class Request(NamedTuple):
    path: str
    options: Options
    content: Content = None


class Outcome(NamedTuple):
    result: ConfigResult
    suppressed: int = 0
    keeps: bool = True
    """It depends on nothing but the request and the files that it names."""


def failed(request: Request, how: str) -> Outcome:
    """The outcome of a request that netlint broke down on."""
    problem = f"{request.path}: not linted: {how}. This is netlint's or a plugin's fault, not the config's."
    return Outcome(ConfigResult(request.path, problems=[problem]))
