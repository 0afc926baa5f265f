"""SARIF 2.1.0, for code-scanning services."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

from netlint import __version__
from netlint.model.findings import Finding
from netlint.model.spans import Location
from netlint.report.json_output import dump
from netlint.report.report import Report
from netlint.report.style import printable
from netlint.report.text import remarks, shown_findings
from netlint.rules import rule
from netlint.system import git

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"


def render(report: Report, *, notes: bool = False) -> str:
    findings = shown_findings(report, notes)
    codes = sorted({finding.code for finding in findings})
    notifications = [{"level": "error", "message": _message(problem)} for problem in report.problems]
    notifications += [
        {"level": "warning", "message": _message(f"{result.config}: not checked: {result.unchecked}")}
        for result in report.results
        if result.unchecked and not result.problems
    ]
    run = {
        "tool": {"driver": {"name": "netlint", "version": __version__, "rules": [_rule(code) for code in codes]}},
        "invocations": [{"executionSuccessful": not report.problems, "toolExecutionNotifications": notifications}],
        "columnKind": "unicodeCodePoints",
        "results": [_result(finding, codes.index(finding.code)) for finding in findings],
    }
    return dump({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _rule(code: str) -> dict[str, Any]:
    found = rule(code)
    if found is None:
        text = {"text": f"{code} is a plugin's rule."}
        return {"id": code, "shortDescription": text, "fullDescription": text, "help": text}
    return {
        "id": code,
        "name": found.name,
        "shortDescription": {"text": found.summary},
        "fullDescription": {"text": " ".join(found.text.partition("\n")[2].partition("\n## ")[0].split())},
        "help": {"text": found.text, "markdown": found.text},
    }


def _result(finding: Finding, rule_index: int) -> dict[str, Any]:
    place = finding.location or Location(finding.config)
    location = _location(place)
    if finding.layer:
        location["logicalLocations"] = [{"fullyQualifiedName": printable(finding.layer), "kind": "object"}]
    identity = ascii((_uri(finding.config), finding.layer, finding.code, finding.message))
    return {
        "ruleId": finding.code,
        "ruleIndex": rule_index,
        "level": finding.severity,
        "message": _message(finding.message, *(f"{title}: {text}" for title, text in remarks(finding))),
        "locations": [location],
        "relatedLocations": [
            {"id": number, **_location(label.location or place), "message": _message(label.text)}
            for number, label in enumerate(finding.labels)
        ],
        "partialFingerprints": {"netlint/v1": hashlib.sha256(identity.encode()).hexdigest()},
    }


def _message(*lines: str) -> dict[str, str]:
    """In a SARIF message, `[text](target)` is a link and `{0}` a placeholder."""
    text = "\n".join(map(printable, lines))
    if "](" in text:
        text = text.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")
    return {"text": text.replace("{", "{{").replace("}", "}}")}


def _location(place: Location) -> dict[str, Any]:
    region = {"startLine": place.line, "startColumn": place.column}
    if (place.end_line, place.end_column) > (place.line, place.column):
        region |= {"endLine": place.end_line, "endColumn": place.end_column}
    return {"physicalLocation": {"artifactLocation": {"uri": _uri(place.path)}, "region": region}}


def _uri(path: str) -> str:
    """Code scanning takes paths from the top of the repository."""
    relative = git.name_in(git.top_above(os.getcwd()) or os.getcwd(), path or os.curdir)
    if relative.split("/")[0] == os.pardir:
        return Path(os.path.abspath(path)).as_uri()
    return quote(os.fsencode(relative))
