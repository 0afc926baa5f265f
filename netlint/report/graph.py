"""A network as a Graphviz graph."""

from __future__ import annotations

import html
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from graphviz import Digraph

from netlint.model.findings import Finding, InputError, did_you_mean
from netlint.model.shapes import LayerShape, Shape
from netlint.report.style import printable

_FILL = {"error": "#f8b4b4", "warning": "#fde68a"}
_FONT = "Helvetica,Arial,sans-serif"
_FEATURE_COLOUR = "#1d4ed8"


class _Edge(NamedTuple):
    source: str
    reader: str
    previous_step: bool = False


def draw(
    layers: Mapping[str, LayerShape],
    inputs: Mapping[str, Shape | None],
    findings: Iterable[Finding],
    around: str | None = None,
    radius: int = 3,
) -> Digraph:
    """With `around`, only the layers within `radius` links of that one, and a stub for each that was cut off."""
    edges = _edges(layers)
    names = list(dict.fromkeys([*layers, *(edge.source for edge in edges)]))
    if around is not None and around not in names:
        guess = did_you_mean(around, names)
        raise InputError(f"there is no layer {around!r}" + (f"; did you mean {guess!r}?" if guess else ""))
    shown = set(names) if around is None else _near(around, edges, radius)
    edges = [edge for edge in edges if edge.source in shown or edge.reader in shown]
    picture = _Picture(layers, findings, {name: f"n{index}" for index, name in enumerate(names)}, shown, around)
    graph = Digraph(
        graph_attr={"fontname": _FONT, "fontsize": "11", "nodesep": "0.3", "ranksep": "0.3", "newrank": "true"},
        node_attr={
            "fontname": _FONT,
            "fontsize": "11",
            "shape": "box",
            "style": "rounded,filled",
            "fillcolor": "white",
        },
        edge_attr={"fontname": _FONT, "fontsize": "9", "color": "#6b7280", "arrowsize": "0.7"},
    )
    touched = shown | {name for edge in edges for name in edge[:2]}
    picture.place(graph, [name for name in names if name in touched])
    for source, reader, previous_step in edges:
        shape = layers[source].output if source in layers else inputs.get(_input_name(source))
        look = {"style": "dashed", "constraint": "false"} if previous_step else {}
        label = "" if source.endswith("/data:source") else _shape_label(shape, previous_step)
        graph.edge(picture.ids[source], picture.ids[reader], label=label, **look)
    return graph


def _input_name(name: str) -> str:
    return name.rpartition("/")[2]


def _edges(layers: Mapping[str, LayerShape]) -> list[_Edge]:
    """Data flows into a unit through "data:source", and from its "output" to the layer that holds it."""
    edges = []
    for name, layer in layers.items():
        unit_output = f"{name}/output"
        holds_unit = unit_output in layers and unit_output not in layer.sources
        feeds_unit = holds_unit and any(x.parent == name and "data:source" in x.sources for x in layers.values())
        for index, written in enumerate(layer.sources):
            source = written.removeprefix("prev:")
            while source not in layers and "/" in source:
                source = source.rpartition("/")[0]
            if source == "data:source" and layer.parent:
                source = f"{layer.parent}/{source}"
            reader = f"{name}/data:source" if feeds_unit and index == 0 else name
            edges.append(_Edge(source, reader, written.startswith("prev:")))
        edges += [_Edge(unit_output, name)] * holds_unit
    return list(dict.fromkeys(edges))


def _near(centre: str, edges: list[_Edge], radius: int) -> set[str]:
    """What leads to the layer and what follows from it; not their other branches, which soon take in everything."""
    near = {centre}
    for links in ([edge[:2] for edge in edges], [edge[1::-1] for edge in edges]):
        front = {centre}
        for _ in range(min(radius, len(edges))):
            front = {end for start, end in links if start in front}
            near |= front
    return near


class _Picture:
    def __init__(
        self,
        layers: Mapping[str, LayerShape],
        findings: Iterable[Finding],
        ids: dict[str, str],
        shown: set[str],
        centre: str | None,
    ) -> None:
        self._layers, self.ids, self._shown, self._centre = layers, ids, shown, centre
        self._findings: defaultdict[str | None, list[Finding]] = defaultdict(list)
        for finding in findings:
            if finding.severity in _FILL:
                self._findings[finding.layer].append(finding)
        self._causes = {name for found in self._findings.values() for x in found for name in x.related_layers[:1]}

    def _parent(self, name: str) -> str | None:
        return self._layers[name].parent if name in self._layers else name.rpartition("/")[0] or None

    def place(self, graph: Digraph, names: list[str]) -> None:
        members: defaultdict[str | None, list[str]] = defaultdict(list)
        clusters: defaultdict[str | None, dict[str, None]] = defaultdict(dict)
        for name in names:
            holder = self._parent(name)
            members[holder].append(name)
            while holder is not None and holder in self._layers:
                clusters[self._parent(holder)][holder] = None
                holder = self._parent(holder)
        self._fill(graph, None, members, clusters)

    def _fill(self, graph: Digraph, holder: str | None, members: Any, clusters: Any) -> None:
        for name in members[holder]:
            graph.node(self.ids[name], **self._look(name, holder))
        for name in clusters[holder]:
            title = f"<<b>{_text(name)}</b> ({_text(self._layers[name].layer_class or '?')})>"
            frame = {"label": title, "labeljust": "l", "style": "rounded,filled", "color": "#9ca3af"}
            with graph.subgraph(
                name=f"cluster_{self.ids[name]}", graph_attr={**frame, "fillcolor": "#0000000a"}
            ) as box:
                self._fill(box, name, members, clusters)

    def _look(self, name: str, holder: str | None) -> dict[str, str]:
        short, layer = _text(name.removeprefix(f"{holder}/") if holder else name), self._layers.get(name)
        if name not in self._shown:
            return {"label": f"<{short} ...>", "shape": "plaintext", "style": "", "fontcolor": "#6b7280"}
        if layer is None:
            return {"label": f"<{short}>", "shape": "ellipse", "style": "filled", "fillcolor": "#dbeafe"}
        found = sorted(self._findings[name], key=lambda finding: finding.severity != "error")
        state = "not built" if layer.state != "built" else "not checked" if layer.unchecked and not found else None
        details = [_text(layer.layer_class or "?"), *filter(None, [state]), *dict.fromkeys(x.code for x in found)]
        look = {"label": f'<<b>{short}</b><br/><font point-size="9">{", ".join(details)}</font>>'}
        look["tooltip"] = _text(" | ".join([f"{name}: {layer.output or '?'}", *(x.message for x in found)]))
        if state:
            look |= {"style": "rounded,filled,dashed", "fontcolor": "#6b7280", "color": "#9ca3af"}
        if found:
            look["fillcolor"] = _FILL[found[0].severity]
        elif name in self._causes:
            look |= {"color": "#dc2626", "penwidth": "2"}
        return look | ({"peripheries": "2"} if name == self._centre else {})


def _text(text: str) -> str:
    """Text from a config. Graphviz gives the backslash a meaning even in an HTML label."""
    return html.escape(printable(text)).replace("\\", "&#92;&#92;")


def _shape_label(shape: Shape | None, previous_step: bool) -> str:
    text = re.sub(r"F(\([^)]*\))?", rf'<font color="{_FEATURE_COLOUR}"><b>\g<0></b></font>', str(shape or "?"))
    # Graphviz drops a "]" that stands alone after a tag.
    return f"< {'prev: ' * previous_step}{text} >"
