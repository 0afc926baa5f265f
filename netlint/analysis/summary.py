"""Turns networks and findings into the plain data of a result."""

from __future__ import annotations

from dataclasses import replace

from netlint.analysis.opening import Opened
from netlint.model.findings import Finding
from netlint.model.network import LayerResult, Network
from netlint.model.result import ConfigResult, ParameterShape
from netlint.model.shapes import LayerShape
from netlint.model.values import key_span, span_of
from netlint.source.config import Config


def describe_network(result: ConfigResult, network: Network, locate_layers: bool) -> None:
    result.unchecked = network.unchecked
    result.layers = {name: _located(layer) if locate_layers else layer.shape for name, layer in network.layers.items()}
    result.params = {
        name: ParameterShape(
            None if parameter.shape is None else tuple("?" if size is None else size for size in parameter.shape),
            parameter.dtype,
            parameter.layer,
        )
        for name, parameter in network.parameters.items()
        if not parameter.auxiliary
    }


def attach(finding: Finding, opened: Opened, configs: list[Config], network: Network | None) -> Finding:
    """A finding with no place of its own points at its layer, else at the network, else at the top of the file."""
    location = finding.location
    if location is None:
        layer = network.layers.get(finding.layer or "") if network else None
        span = layer.name_span if layer else None
        for config in configs[:1]:
            span = span or key_span(config.values, "get_network") or key_span(config.values, "network")
        location = span.locate() if span else opened.top
    edits = finding.edits if opened.is_python else ()  # they hold Python source
    return replace(finding, config=opened.path, location=location, edits=edits)


def _located(layer: LayerResult) -> LayerShape:
    """The layer's row with its place: from its name to the end of its dict, where the two are written together."""
    places = [span.locate() for span in (layer.name_span, span_of(layer.options)) if span is not None]
    if layer.shape.location is not None or not places:
        return layer.shape
    start, end = places[0], places[-1]
    if start.path != end.path or not start.line <= end.line <= start.end_line + 1:
        end = start
    return replace(layer.shape, location=replace(start, end_line=end.end_line, end_column=end.end_column))
