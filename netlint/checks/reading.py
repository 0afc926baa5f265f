"""Findings about reading a config: Python failures, refused settings, limits, and what stayed unknown."""

from __future__ import annotations

from netlint.job.faults import Refused, SettingError
from netlint.model import codes
from netlint.model.callables import ConfigError
from netlint.model.findings import Finding, Label
from netlint.model.spans import locate
from netlint.model.values import Unknown
from netlint.source.config import Config

SYNTAX_ERRORS = frozenset({"SyntaxError", "IndentationError", "TabError", "UnicodeDecodeError", "JSONDecodeError"})
MAX_CALLS_SHOWN = 3


def refusal(error: ConfigError | SettingError) -> Finding:
    """The error at which RETURNN stops before it builds anything."""
    if isinstance(error, SettingError):
        return Finding(error.code, "error", error.message, locate(error.span), note=error.note, help=error.help)
    if error.kind in SYNTAX_ERRORS:
        return Finding(codes.SYNTAX_ERROR, "error", f"{error.kind}: {error.message}", locate(error.span))
    calls = tuple(Label(span.locate(), "called from here") for span in error.calls[:MAX_CALLS_SHOWN])
    message = f"{error.kind}: {error.message}" if error.message else error.kind
    return Finding(
        codes.PYTHON_FAILURE, "error", message, locate(error.span), labels=calls, note=error.note, help=error.help
    )


def not_checked(what: str, why: Unknown) -> Finding:
    return Finding(codes.NOT_CHECKED, "warning", f"{what} not checked, because {why.cause}", locate(why.span))


def no_network(what: str, why: Unknown) -> Finding:
    return refusal(why.error) if isinstance(why, Refused) else not_checked(what, why)


def limits_reached(config: Config) -> list[Finding]:
    first_by_cause = {limit.cause: limit for limit in reversed(config.limits_hit)}
    return [
        Finding(
            codes.LIMIT_REACHED,
            "warning",
            f"part of the config was not followed, because {limit.cause}",
            locate(limit.span),
            note="Whatever depends on that part is unknown to netlint.",
        )
        for limit in reversed(first_by_cause.values())
    ]
