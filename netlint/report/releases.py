"""The output of `netlint releases`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from netlint.model.ranges import ReleaseRange, Survey
from netlint.report.json_output import dump, finding_record
from netlint.report.style import Style, line_start, printable

_MOST_SHOWN = 3


def render_json(surveys: list[Survey], problems: list[str]) -> str:
    configs = [
        {
            "config": survey.config,
            "releases": [_record(span) for span in survey.ranges],
            "newest_working": survey.newest_working and str(survey.newest_working),
            "evaluations": survey.evaluations,
        }
        for survey in surveys
    ]
    return dump({"configs": configs, "problems": problems})


def _record(span: ReleaseRange) -> dict[str, Any]:
    plain = ("builds", "job_fails", "loads", "changes", "parameter_changes", "unchecked")
    return {
        "first": str(span.first),
        "last": str(span.last),
        **{key: getattr(span, key) for key in plain},
        "error": span.error and finding_record(span.error),
    }


def render_text(survey: Survey, style: Style) -> str:
    lines = [style(line_start(survey.config), bold=True)]
    for span in survey.ranges:
        lines += _some("change", span.changes, style)
        lines += _some("parameter", span.parameter_changes, style)
        verdict = style(_verdict(span), "green" if span.works else "yellow" if span.builds is None else "red")
        lines.append(f"  {span.first!s:17} to {span.last!s:17}  {verdict}")
        if error := span.error:
            place = f"{error.location.path}:{error.location.line}: " if error.location else ""
            lines.append(f"      {line_start(f'{place}{error.code} {error.message}')}")
        elif span.unchecked:
            lines.append(f"      {line_start(span.unchecked)}")
    if newest := survey.newest_working:
        return "\n".join([*lines, f"pip install returnn=={newest}"])
    is_open = any(span.builds is None for span in survey.ranges)
    return "\n".join([*lines, "No release is known to work." if is_open else "No release works."])


def _verdict(span: ReleaseRange) -> str:
    if not span.builds:
        return "unknown" if span.builds is None else "does not build"
    loading = {None: "", True: ", checkpoint fits", False: ", checkpoint does not fit"}[span.loads]
    return f"builds{loading}{', but the job does not start' * span.job_fails}"


def _some(kind: str, texts: tuple[str, ...], style: Style) -> Iterator[str]:
    more = [f"and {len(texts) - _MOST_SHOWN} more"] * (len(texts) > _MOST_SHOWN)
    for text in (*texts[:_MOST_SHOWN], *more):
        yield f"    {style(f'{kind}:', 'cyan')} {printable(text)}"
