"""Tables for people, and the one that `netlint shapes` prints."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

from netlint.model.findings import Finding
from netlint.model.result import ConfigResult, ParameterShape
from netlint.model.shapes import LayerShape, Size
from netlint.report.gathered import count_layers
from netlint.report.report import Report
from netlint.report.style import PLAIN, Style, line_start, width
from netlint.report.text import counted, headline, render_summary

_WIDEST_PARAMETER = 40
"""A longer one gets a line of its own, where it widens no column."""
_WIDEST_COLUMN = 200
"""Past any real name. A longer cell pushes its own row along, rather than every row."""


def render_table(header: Sequence[str], rows: Sequence[Sequence[str]], style: Style = PLAIN) -> str:
    """Aligned columns. Cells may hold any text."""
    table = [[line_start(cell) for cell in row] for row in (header, *rows)]
    widths = [max(_room_for(row, column) for row in table) for column in range(len(header))]
    lines = [
        "  ".join(cell + " " * (most - width(cell)) for cell, most in zip(row, widths, strict=True)).rstrip()
        for row in table
    ]
    return "\n".join([style(lines[0], bold=True), *lines[1:]])


def _room_for(row: Sequence[str], column: int) -> int:
    """A long cell with nothing after it can run on."""
    needed = width(row[column])
    return needed if needed <= (_WIDEST_COLUMN if any(row[column + 1 :]) else _WIDEST_PARAMETER) else 0


def format_sizes(sizes: Sequence[Size] | None) -> str:
    return "?" if sizes is None else f"[{','.join(map(str, sizes))}]"


def render_shapes_report(report: Report, style: Style = PLAIN) -> str:
    """A table for each config, then the errors, and the warnings that are why some shapes are missing."""
    blocks = [_shapes_table(result, style) for result in report.results if result.layers or not result.problems]
    shown = [
        x for result in report.results for x in result.findings if x.severity == "error" or _costs_shape(x, result)
    ]
    if shown:
        blocks.append("\n".join(headline(finding, style) for finding in shown))
    return "\n\n".join(blocks) or render_summary(report, style)


def _shapes_table(result: ConfigResult, style: Style) -> str:
    """Each layer's output, dim tags, feature axis and parameters, then the totals."""
    owned: dict[str, list[str]] = {}
    for name, parameter in result.params.items():
        scope = "".join(f"{re.escape(part)}/(?:rec/)??" for part in parameter.layer.split("/"))
        short_name = re.sub(f"^{scope}", "", name)
        owned.setdefault(parameter.layer, []).append(f"{short_name} {format_sizes(parameter.shape)}")
    faults = {x.layer: f"see {x.severity}[{x.code}]" for x in reversed(result.findings) if _costs_shape(x, result)}
    rows = []
    for name, layer in result.layers.items():
        first, *more = owned.pop(name, [""])
        if width(line_start(first)) > _WIDEST_PARAMETER:
            first, more = "", [first, *more]
        tags = [", ".join(layer.output.names)] if layer.output else []
        last = " ".join(tags + _remarks(layer, faults.get(name)))
        rows.append([name, layer.layer_class or "?", *_output_cells(layer), first, last])
        rows += [["", "", "", "", text, ""] for text in more]
    rows += [[layer, "", "", "", text, ""] for layer, texts in owned.items() for text in texts]

    lines = [style(line_start(result.config), bold=True)]
    if rows:
        lines.append(render_table(["layer", "class", "output", "feature axis", "parameters", "dim tags"], rows, style))
        lines.append(_totals(result))
    if reason := result.unchecked or result.skipped:
        lines.append(line_start(f"not checked: {reason}"))
    return "\n".join(lines)


def _output_cells(layer: LayerShape) -> list[str]:
    output = layer.output
    if output is None:
        return ["?", "?"]
    feature_axis = "none" if output.feature_axis is None else str(output.feature_axis)
    return [str(output), feature_axis]


def _costs_shape(finding: Finding, result: ConfigResult) -> bool:
    """Whether it is a fault in the structure or axes of a layer whose output is unknown."""
    layer = result.layers.get(finding.layer or "")
    is_fault = finding.severity != "note" and finding.code.startswith(("NL1", "NL2", "NL4"))
    return is_fault and layer is not None and layer.output is None


def _remarks(layer: LayerShape, fault: str | None) -> list[str]:
    remarks = [] if layer.state == "built" else ["(not built)"]
    return remarks + ([f"(not checked: {fault or layer.unchecked})"] if layer.unchecked else [])


def _totals(result: ConfigResult) -> str:
    _, unchecked = count_layers(result)
    counts = [_values_in(parameter) for parameter in result.params.values()]
    complete = None not in counts and not unchecked and not result.unchecked
    layers = counted(len(result.layers), "layer") + (f" ({unchecked} not checked)" if unchecked else "")
    parameters = counted(sum(filter(None, counts)), "parameter")
    return f"{layers}; {'' if complete else 'at least '}{parameters} in {counted(len(counts), 'variable')}."


def _values_in(parameter: ParameterShape) -> int | None:
    if parameter.shape is None:
        return None
    sizes = [size for size in parameter.shape if isinstance(size, int)]
    return math.prod(sizes) if len(sizes) == len(parameter.shape) else None
