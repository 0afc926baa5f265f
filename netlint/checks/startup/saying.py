"""Findings about settings and their options."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from netlint.job.job import Job
from netlint.model.edits import set_value
from netlint.model.findings import Finding, Severity, did_you_mean
from netlint.model.spans import Span, locate
from netlint.model.values import key_span, value_span


def about(job: Job, key: str, code: str, message: str, severity: Severity = "error", **more: Any) -> Finding:
    """At the setting's value, if the config has it."""
    span = value_span(job.settings, key) or key_span(job.settings, key)
    return Finding(code, severity, message, locate(span), **more)


def misspelt(
    code: str,
    message: str,
    span: Span | None,
    word: Any,
    known: Iterable[str],
    severity: Severity = "error",
    *,
    history: str | None = None,
) -> Finding:
    """With the name that was probably meant, and the edit if `word` is written at `span` in quotes.

    A word with a `history` in other releases is no slip.
    """
    if history:
        return Finding(code, severity, message, locate(span), note=history)
    choices = sorted(known)
    same = [name for name in choices if name.lower() == str(word).lower()]
    close = same[0] if same else did_you_mean(str(word), choices)
    place = locate(span)
    if close is None:
        help = f"use one of {', '.join(map(repr, choices))}" if 0 < len(choices) <= 8 else None
        return Finding(code, severity, message, place, help=help)
    is_quoted = place is not None and place.text[place.column : place.end_column - 2] == word
    edits = set_value(span, close) if is_quoted else ()
    return Finding(code, severity, message, place, help=f"did you mean {close!r}?", edits=edits)
