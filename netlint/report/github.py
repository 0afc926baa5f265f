"""Workflow commands, which GitHub Actions turns into annotations."""

from __future__ import annotations

import os

from netlint.model.findings import Finding
from netlint.model.spans import Location
from netlint.report.report import Report
from netlint.report.style import printable
from netlint.report.text import plain_details, render_summary, shown_findings

_COMMANDS = {"error": "error", "warning": "warning", "note": "notice"}


def render(report: Report, *, notes: bool = False) -> str:
    lines = [_annotation(finding) for finding in shown_findings(report, notes)]
    lines += [f"::error title=netlint::{_data(printable(problem))}" for problem in report.problems]
    return "\n".join([*lines, render_summary(report, notes=notes)])


def _annotation(finding: Finding) -> str:
    place = finding.location or Location(finding.config)
    properties: dict[str, object] = {
        "title": f"netlint {finding.code}",
        # GitHub wants a path from the repository's root, wherever the step runs.
        "file": os.path.relpath(place.path, os.environ.get("GITHUB_WORKSPACE") or None).replace(os.sep, "/"),
        "line": place.line,
        "endLine": max(place.line, place.end_line),
    }
    if place.end_line == place.line:  # it refuses columns on a range of lines
        properties |= {"col": place.column, "endColumn": max(place.column, place.end_column)}
    listed = ",".join(f"{name}={_property(str(value))}" for name, value in properties.items())
    return f"::{_COMMANDS[finding.severity]} {listed}::{'%0A'.join(map(_data, plain_details(finding)))}"


def _data(text: str) -> str:
    return text.replace("%", "%25")


def _property(text: str) -> str:
    return _data(printable(text)).replace(":", "%3A").replace(",", "%2C")
