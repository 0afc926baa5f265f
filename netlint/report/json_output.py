"""The JSON formats. Keys may be added, but never renamed or removed."""

from __future__ import annotations

import json
from typing import Any

from netlint.model.findings import Finding
from netlint.model.result import ConfigResult
from netlint.model.shapes import LayerShape
from netlint.model.spans import Location
from netlint.report.gathered import count_layers
from netlint.report.report import Report


def render_findings(report: Report) -> str:
    """Findings of every severity, and how far each config was checked."""
    return dump(
        {
            "findings": [finding_record(finding) for finding in report.findings],
            "configs": [_coverage(result) for result in report.results],
            "problems": report.problems,
        }
    )


def render_shapes(report: Report) -> str:
    """The layers and parameters of each config."""
    configs = [
        {
            "config": result.config,
            "layers": {name: _layer(layer) for name, layer in result.layers.items()},
            "params": {name: parameter.shape for name, parameter in result.params.items()},
            "unchecked_layers": {name: x.unchecked for name, x in result.layers.items() if x.unchecked},
            "unchecked": result.unchecked or result.skipped,
        }
        for result in report.results
    ]
    return dump({"configs": configs, "problems": report.problems})


def dump(document: object) -> str:
    """ASCII JSON, in which no CI runner finds a command."""
    return json.dumps(document, indent=2).replace("##", "#\\u0023")


def finding_record(finding: Finding) -> dict[str, Any]:
    return {
        "config": finding.config,
        **_place(finding.location or Location(finding.config)),
        "code": finding.code,
        "severity": finding.severity,
        "layer": finding.layer,
        "related_layers": finding.related_layers,
        "message": finding.message,
        "labels": [{**_place(x.location), "layer": x.layer, "message": x.text} for x in finding.labels],
        "cause": finding.cause,
        "note": finding.note,
        "help": finding.help,
        "tasks": finding.tasks,
        "epochs": finding.epochs,
    }


def _place(location: Location | None) -> dict[str, Any]:
    return {
        "file": location and location.path,
        "line": location and location.line,
        "column": location and location.column,
        "end_line": location and location.end_line,
        "end_column": location and location.end_column,
    }


def _coverage(result: ConfigResult) -> dict[str, Any]:
    checked, unchecked = count_layers(result)
    return {
        "config": result.config,
        "networks": result.networks,
        "layers_checked": checked,
        "layers_unchecked": unchecked,
        "unchecked": result.unchecked or result.skipped,
    }


def _layer(layer: LayerShape) -> dict[str, Any] | None:
    output = layer.output
    if output is None:
        return None
    return {
        "class": layer.layer_class,
        "shape": output.sizes,
        "batch_axis": output.batch_axis,
        "time_axis": output.time_axis,
        "feature_axis": output.feature_axis,
        "sparse_dim": output.sparse_dim if output.sparse else None,
        "dim_tags": output.names,
        "dtype": output.dtype,
        "state": layer.state,
    }
