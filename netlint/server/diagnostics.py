"""Findings as the protocol's diagnostics."""

from __future__ import annotations

import os
from collections.abc import Iterator

from lsprotocol import types as lsp

from netlint.model import codes
from netlint.model.findings import Finding
from netlint.report.style import printable
from netlint.report.text import remarks
from netlint.server.text import Place, Text
from netlint.server.view import View

SOURCE = "netlint"
_SEVERITIES = {
    "error": lsp.DiagnosticSeverity.Error,
    "warning": lsp.DiagnosticSeverity.Warning,
    "note": lsp.DiagnosticSeverity.Hint,
}


def placed_findings(view: View, *, notes: bool) -> Iterator[tuple[Finding, Place]]:
    for finding in view.result.findings:
        if (notes or finding.severity != "note") and finding.location and (place := view.place(finding.location)):
            yield finding, place


def diagnostics_in(text: Text, view: View, *, notes: bool) -> Iterator[lsp.Diagnostic]:
    """A finding in a module is shown there, and in the config too, since the module may not be open."""
    if text is view.config:
        for problem in view.result.problems:
            message = printable(problem.removeprefix(f"{text.path}: "))
            yield lsp.Diagnostic(text.line(0).range, message, lsp.DiagnosticSeverity.Warning, source=SOURCE)
    for finding, place in placed_findings(view, notes=notes):
        if place.text is text or text is view.config:
            yield diagnostic(finding, place, text, view)


def diagnostic(finding: Finding, place: Place, shown_in: Text, view: View) -> lsp.Diagnostic:
    labels = [(at, x.text) for x in finding.labels if x.location and (at := view.place(x.location))]
    lines = [finding.message, *(f"{kind}: {words}" for kind, words in remarks(finding))]
    if place.text is not shown_in:
        lines[0] = f"{os.path.basename(place.text.path)}:{place.range.start.line + 1}: {lines[0]}"
        labels.insert(0, (place, finding.message))
        place = next((at for at, _ in labels if at.text is shown_in), shown_in.line(0))
    return lsp.Diagnostic(
        place.range,
        "\n".join(map(printable, lines)),
        _SEVERITIES[finding.severity],
        finding.code,
        source=SOURCE,
        tags=[lsp.DiagnosticTag.Unnecessary] if finding.code == codes.NEVER_BUILT else None,
        related_information=[lsp.DiagnosticRelatedInformation(at.link, printable(words)) for at, words in labels],
    )
