"""Findings for people: each with its source lines, or one to a line."""

from __future__ import annotations

import textwrap
from collections import Counter

from netlint.model.findings import Finding
from netlint.model.result import ConfigResult
from netlint.model.spans import Location
from netlint.report.fixable import fixable, is_safe
from netlint.report.gathered import Gathered, count_layers
from netlint.report.style import PLAIN, SEVERITY_COLOURS, Style, line_start, printable, width

_PAGE_WIDTH = 120
_SOURCE_WIDTH = 110
_CONTEXT = 30
"""Characters kept before the culprit when a long line is cut at its start."""


def render_text(report: Gathered, style: Style = PLAIN, *, notes: bool = False) -> str:
    blocks = [render_finding(finding, style) for finding in shown_findings(report, notes)]
    return "\n\n".join([*blocks, render_summary(report, style, notes=notes)])


def render_concise(report: Gathered, style: Style = PLAIN, *, notes: bool = False) -> str:
    lines = []
    for finding in shown_findings(report, notes):
        when = occasion(finding)
        lines.append(headline(finding, style) + (f" ({printable(when)})" if when else ""))
    return "\n".join([*lines, render_summary(report, style, notes=notes)])


def shown_findings(report: Gathered, notes: bool) -> list[Finding]:
    return [finding for finding in report.findings if notes or finding.severity != "note"]


def render_finding(finding: Finding, style: Style = PLAIN) -> str:
    main = finding.location or Location(finding.config)
    places = [main, *(label.location for label in finding.labels if label.location)]
    gutter = max(5, *(len(str(place.line)) + 1 for place in places))
    lines = [headline(finding, style)]
    lines += _excerpt(main, "^", "", SEVERITY_COLOURS[finding.severity], gutter, style)
    previous = main
    for label in finding.labels:
        place = label.location
        if place is None or not place.text:
            lines.append(f"{'':{gutter}} = {printable(label.text)}")
            continue
        if place.path != previous.path:
            lines.append(f"{'':{gutter - 1}}--> {printable(place.path)}:{place.line}:{place.column}")
        excerpt = _excerpt(place, "-", label.text, "blue", gutter, style)
        repeats_line = previous.text and (place.path, *_window(place)) == (previous.path, *_window(previous))
        lines += excerpt[1:] if repeats_line and place.line == previous.line else excerpt
        previous = place
    for title, text in remarks(finding):
        lines += _paragraph(title, text, style)
    return "\n".join(lines)


def headline(finding: Finding, style: Style = PLAIN) -> str:
    place = finding.location or Location(finding.config)
    where = style(line_start(f"{place.path}:{place.line}:{place.column}:"), bold=True)
    what = style(printable(f"{finding.severity}[{finding.code}]"), SEVERITY_COLOURS[finding.severity], bold=True)
    return f"{where} {what} {printable(finding.message)}"


def occasion(finding: Finding) -> str | None:
    """The config, tasks and epochs that a finding is about, where its place does not tell."""
    parts = []
    if finding.location and finding.config and finding.location.path != finding.config:
        parts.append(f"read by {finding.config}")
    if finding.tasks == ("search",):  # the one task that is checked besides the selected one
        parts.append("task search")
    if finding.epochs:
        parts.append(f"{'epoch' if finding.epochs.isdecimal() else 'epochs'} {finding.epochs}")
    return "; ".join(parts) or None


def remarks(finding: Finding) -> list[tuple[str, str]]:
    titled = [("when", occasion(finding)), ("cause", finding.cause), ("note", finding.note), ("help", finding.help)]
    return [(title, text) for title, text in titled if text]


def render_summary(report: Gathered, style: Style = PLAIN, *, notes: bool = False) -> str:
    """What was found, and how much was looked at. A config that was not looked at is named, with the reason."""
    lines = [
        line_start(f"{result.config}: not checked: {result.unchecked}")
        for result in report.results
        if result.unchecked and not _is_stopped(result)
    ]
    counts = Counter(finding.severity for finding in report.findings)
    layers = [count_layers(result) for result in report.results]
    checked, unchecked = sum(pair[0] for pair in layers), sum(pair[1] for pair in layers)
    unseen = sum(bool(r.unchecked or r.problems or r.skipped) and not r.layers for r in report.results)
    seen = len(report.results) - unseen

    if counts["error"] or counts["warning"]:
        verdict = style(
            f"{counted(counts['error'], 'error')}, {counted(counts['warning'], 'warning')}.",
            SEVERITY_COLOURS["error" if counts["error"] else "warning"],
            bold=True,
        )
    elif not report.results and not report.problems:
        verdict = "Found no RETURNN config."
    elif not seen:
        verdict = style("Nothing was checked.", "yellow", bold=True)
    elif unseen or unchecked or lines or report.problems:
        verdict = style("No errors or warnings in what was checked.", bold=True)
    else:
        verdict = style("No errors or warnings.", "green", bold=True)

    sentences = [verdict]
    if seen:
        networks = sum(result.networks for result in report.results)
        scope = counted(seen, "config") + (f" ({networks} networks)" if networks > seen else "")
        sentences.append(f"{counted(checked, 'layer')} checked and {unchecked} not, in {scope}.")
    if unseen and (seen or counts["error"] or counts["warning"]):
        sentences.append(f"{counted(unseen, 'config')} could not be checked.")
    if report.passed_over:
        sentences.append(f"{counted(len(report.passed_over), 'other file')} passed over.")
    hidden = [
        f"{counted(counts['note'], 'note')} (--notes)" if counts["note"] and not notes else "",
        f"{report.suppressed} by comments" if report.suppressed else "",
        f"{report.baselined} by the baseline" if report.baselined else "",
    ]
    if any(hidden):
        sentences.append(f"Hidden: {', '.join(filter(None, hidden))}.")
    return "\n".join([*lines, " ".join(sentences), *_fixes_on_offer(report)])


def _fixes_on_offer(report: Gathered) -> list[str]:
    offers = Counter(is_safe(finding) for result in report.results for finding in fixable(result))
    safe = 0 if report.fixes_tried else offers[True]
    unsafe = 0 if report.fixes_tried == "all" else offers[False]
    parts = [f"{safe} with --fix"] if safe else []
    if unsafe:
        parts.append(f"{unsafe}{' more' if safe else ''} with --fix --unsafe-fixes")
    return [f"Fixable: {', '.join(parts)}."] if parts else []


def _is_stopped(result: ConfigResult) -> bool:
    """Whether a problem or an error already says why there is no network."""
    return bool(result.problems) or (not result.layers and any(x.severity == "error" for x in result.findings))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _window(place: Location) -> tuple[int, int]:
    """The part of the line that is shown: its start, unless the culprit would then be cut off."""
    length = len(place.text.rstrip())
    start = 0
    if length > _SOURCE_WIDTH and _culprit(place)[1] > _SOURCE_WIDTH:
        start = max(0, min(place.column - 1 - _CONTEXT, length - _SOURCE_WIDTH))
    return start, min(length, start + _SOURCE_WIDTH)


def _culprit(place: Location) -> tuple[int, int]:
    end = place.end_column - 1 if place.end_line == place.line else len(place.text.rstrip())
    return place.column - 1, max(end, place.column)


def _excerpt(place: Location, mark: str, label: str, colour: str, gutter: int, style: Style) -> list[str]:
    if not place.text:
        return []
    start, end = _window(place)
    first, last = _culprit(place)

    def shown(until: int) -> str:
        return ("..." if start else "") + printable(place.text[start:until].replace("\t", "    "))

    indent = width(shown(first))
    marks = mark * max(1, width(shown(min(last, end))) - indent)
    source = shown(end) + (" ..." if end < len(place.text.rstrip()) else "")
    return [
        f"{style(f'{place.line:{gutter}} |', 'blue')} {source}",
        f"{'':{gutter}} {style('|', 'blue')} {'':{indent}}{style(f'{marks} {printable(label)}'.rstrip(), colour)}",
    ]


def _paragraph(title: str, text: str, style: Style) -> list[str]:
    indent = len("  cause: ")
    first, *rest = textwrap.wrap(
        printable(text), _PAGE_WIDTH - indent, break_long_words=False, break_on_hyphens=False
    ) or [""]
    heading = style(f"{title}:", bold=True) + " " * (len("cause") - len(title))
    return [f"  {heading} {first}", *(" " * indent + line_start(line) for line in rest)]


def plain_details(finding: Finding) -> list[str]:
    """The message and all that explains it, as printable lines, for formats that show the source themselves."""
    lines = [finding.message]
    for label in finding.labels:
        lines.append(f"{label.location.path}:{label.location.line}: {label.text}" if label.location else label.text)
    lines += [f"{title}: {text}" for title, text in remarks(finding)]
    return [printable(line) for line in lines]
