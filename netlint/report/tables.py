"""Tables for people, and the one that `netlint shapes` prints."""

from __future__ import annotations

import math
from collections.abc import Sequence

from netlint.model.result import ConfigResult, ParameterShape
from netlint.model.shapes import LayerShape, Size
from netlint.report.report import Report, count_layers
from netlint.report.style import PLAIN, Style, line_start, width
from netlint.report.text import counted, headline, render_summary

_WIDEST_COLUMN = 48
"""A longer cell pushes its own row along, rather than every row."""


def render_table(header: Sequence[str], rows: Sequence[Sequence[str]], style: Style = PLAIN) -> str:
    """Aligned columns. Cells may hold any text."""
    table = [[line_start(cell) for cell in row] for row in (header, *rows)]
    widths = [max(w for w in map(width, column) if w <= _WIDEST_COLUMN) for column in zip(*table, strict=True)]
    lines = [
        "  ".join(cell + " " * (most - width(cell)) for cell, most in zip(row, widths, strict=True)).rstrip()
        for row in table
    ]
    return "\n".join([style(lines[0], bold=True), *lines[1:]])


def _format_sizes(sizes: Sequence[Size] | None) -> str:
    return "?" if sizes is None else f"[{','.join(map(str, sizes))}]"


def render_shapes_report(report: Report, style: Style = PLAIN) -> str:
    """A table for each config, then the errors, which are why some shapes are missing."""
    blocks = [_shapes_table(result, style) for result in report.results if result.layers or not result.problems]
    if report.errors:
        blocks.append("\n".join(headline(error, style) for error in report.errors))
    return "\n\n".join(blocks) or render_summary(report, style)


def _shapes_table(result: ConfigResult, style: Style) -> str:
    """Each layer's output, dim tags, feature axis and parameters, then the totals."""
    owned: dict[str, list[str]] = {}
    for name, parameter in result.params.items():
        short_name = name.removeprefix(f"{parameter.layer}/")
        owned.setdefault(parameter.layer, []).append(f"{short_name} {_format_sizes(parameter.shape)}")
    rows = []
    for name, layer in result.layers.items():
        first, *more = owned.pop(name, [""])
        tags = [", ".join(layer.output.names)] if layer.output else []
        rows.append([name, layer.layer_class or "?", *_output_cells(layer), first, " ".join(tags + _remarks(layer))])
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


def _remarks(layer: LayerShape) -> list[str]:
    remarks = [] if layer.state == "built" else ["(never built)"]
    return remarks + ([f"(not checked: {layer.unchecked})"] if layer.unchecked else [])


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
