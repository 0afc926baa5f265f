"""A picture as one HTML file. Graphviz lays out each group's inside once; the page's script does the unfolding."""

from __future__ import annotations

import html
import json
from collections import defaultdict
from functools import cache
from importlib.resources import files
from string import Template
from typing import Any

from netlint.model.findings import Finding
from netlint.model.spans import Location
from netlint.report.graph.dot import render
from netlint.report.graph.folding import Group, layers_in, name_of
from netlint.report.graph.picture import Picture
from netlint.report.style import printable, width
from netlint.report.tables import format_sizes
from netlint.source.syntax.text import decode
from netlint.system.files import read_small_file

Json = dict[str, Any]
_PIXELS_PER_INCH = 72
_TITLE_CELL, _DETAIL_CELL = 7.9, 6.7
"""The width of a character in page.css's two monospace fonts."""
_LONGEST_TITLE = 60
_MOST_PORTS = 3
"""More layers than this, read from one box, share a port."""
_SOURCE_LINES, _SOURCE_WIDTH = 25, 400


def page(picture: Picture) -> str:
    assets = {name: (files(__package__) / f"page.{name}").read_text("utf-8") for name in ("html", "css", "js")}
    # With "<" escaped, no name can end the script element.
    data = json.dumps(_Page(picture).boxes(), separators=(",", ":")).replace("<", "\\u003c")
    title = html.escape(printable(picture.result.config))
    return Template(assets["html"]).substitute(title=title, style=assets["css"], script=assets["js"], boxes=data)


class _Page:
    def __init__(self, picture: Picture) -> None:
        self._picture = picture
        self._boxes: list[Json] = []
        self._numbers: dict[Group | str, int] = {}
        self._lines = cache(lambda path: decode(read_small_file(path) or b"").text.split("\n"))
        self._sources: defaultdict[str, list[tuple[str, bool]]] = defaultdict(list)
        for source, reader, previous_step in picture.links:
            self._sources[reader].append((source, previous_step))
        self._parameters = defaultdict(list)
        for name, parameter in picture.result.params.items():
            sizes = format_sizes(parameter.shape)
            self._parameters[parameter.layer].append([printable(name), sizes, parameter.dtype or "?"])

    def boxes(self) -> list[Json]:
        """The whole network comes first. Boxes name each other by their place in this list."""
        picture, root = self._picture, self._picture.root
        self._add(root, None, root)
        for name in root.layers:
            self._boxes[self._numbers[name]] |= self._facts(name)
        homeless = [x for x in picture.result.findings if x.layer not in picture.layers and x.severity != "note"]
        self._boxes[0]["findings"] = [self._finding(finding) for finding in homeless]
        groups = list(root.groups())
        layouts = render("".join(self._graph(group) for group in groups), "plain").decode().split("stop\n")
        for group, layout in zip(groups, layouts, strict=False):
            self._place(self._boxes[self._numbers[group]], layout)
        return self._boxes

    def _add(self, box: Group | str, parent: int | None, frame: Group) -> None:
        picture, shape = self._picture, self._picture.shape_of(name_of(box))
        if isinstance(box, Group):
            kind, detail = "group", picture.summary_of(box)
        elif box in picture.layers:
            kind, detail = "layer", f"{picture.layers[box].layer_class or '?'} {shape or '?'}"
        else:
            kind, detail = "input", str(shape or "")
        marks = {
            kind: True,
            picture.severity_of(box) or "": True,
            "cause": not picture.causes.isdisjoint(layers_in(box)),
            "faint": picture.gap_in(box) or picture.stubs.issuperset(layers_in(box)),
        }
        number = self._numbers[box] = len(self._boxes)
        self._boxes.append(_box(picture.title_of(box, frame), detail, [x for x in marks if x and marks[x]], parent))
        if isinstance(box, Group):
            self._boxes[number]["open"] = box in picture.open
            for member in box.members:
                self._add(member, number, frame if box.kind in ("repeat", "stretch") else box)

    def _graph(self, group: Group) -> str:
        """Its members, folded, below a port for each thing outside that they read."""
        numbers, own = self._numbers, self._numbers[group]
        member_of = {name: numbers[member] for member in group.members for name in layers_in(member)}
        arrows: dict[tuple[int, int, bool], None] = {}
        outside: defaultdict[int, list[tuple[str, int, bool]]] = defaultdict(list)
        for reader, member in member_of.items():
            for source, previous_step in self._sources[reader]:
                if source not in member_of:
                    outside[self._seen_from(own, numbers[source])].append((source, member, previous_step))
                elif member_of[source] != member or member == numbers[source]:
                    arrows[member_of[source], member, previous_step] = None
        nodes = [numbers[member] for member in group.members]
        for origin, reads in outside.items():
            few = len({source for source, _, _ in reads}) <= _MOST_PORTS
            ports: dict[int, int] = {}
            for source, member, previous_step in reads:
                target, title = (numbers[source], source) if few else (origin, self._boxes[origin]["title"])
                if target not in ports:
                    ports[target] = len(self._boxes)
                    self._boxes.append({**_box(title, "", ["port"], own), "target": target})
                arrows[ports[target], member, previous_step] = None
            nodes += ports.values()
        lines = ["digraph { nodesep=0.3 ranksep=0.35 node [shape=box fixedsize=true label=x] edge [arrowhead=none]"]
        for node in nodes:
            wide, high = (self._boxes[node][side] / _PIXELS_PER_INCH for side in "wh")
            lines.append(f"{node} [width={wide:.3f} height={high:.3f}]")
        lines += [f"{a} -> {b}" + " [style=dashed constraint=false]" * back for a, b, back in arrows]
        return "\n".join([*lines, "}\n"])

    def _seen_from(self, group: int, layer: int) -> int:
        """The outermost box that holds the layer but not the group."""
        around, outer = set(), self._boxes[group]["parent"]
        while outer is not None:
            around.add(outer)
            outer = self._boxes[outer]["parent"]
        while self._boxes[layer]["parent"] not in around:
            layer = self._boxes[layer]["parent"]
        return layer

    def _place(self, group: Json, layout: str) -> None:
        """Reads Graphviz's "plain" format, which counts inches from the bottom left."""
        header, *rows = [line.split() for line in layout.replace("\\\n", "").splitlines()]
        wide, high = (float(word) * _PIXELS_PER_INCH for word in header[2:4])

        def point(x: str, y: str) -> list[int]:
            return [round(float(x) * _PIXELS_PER_INCH), round(high - float(y) * _PIXELS_PER_INCH)]

        group |= {"inside": [round(wide), round(high)], "members": [], "arrows": []}
        for what, *words in rows:
            if what == "node":
                group["members"].append(int(words[0]))
                self._boxes[int(words[0])]["centre"] = point(*words[1:3])
            else:
                points = [point(*words[at : at + 2]) for at in range(3, 3 + 2 * int(words[2]), 2)]
                arrow = {"from": int(words[0]), "to": int(words[1]), "points": points, "prev": "dashed" in words}
                group["arrows"].append(arrow)

    def _facts(self, name: str) -> Json:
        layer, shape = self._picture.layers.get(name), self._picture.shape_of(name)
        facts = {
            "name": printable(name),
            "axes": [printable(tag) for tag in shape.names] if shape else [],
            "dtype": shape and shape.dtype,
            "reads": [[self._numbers[source], back] for source, back in self._sources[name]],
        }
        if layer is None:
            return facts
        remark = "RETURNN does not build it." if layer.state != "built" else None
        return facts | {
            "remark": printable(f"Not fully checked, because {layer.unchecked}.") if layer.unchecked else remark,
            "parameters": self._parameters[name],
            "findings": [self._finding(finding) for finding in self._picture.findings_in(name)],
            "source": layer.location and self._source(layer.location),
        }

    def _finding(self, finding: Finding) -> Json:
        more = {"cause": finding.cause, "note": finding.note, "help": finding.help}
        return {
            "severity": finding.severity,
            "text": printable(f"{finding.code} {finding.message}"),
            "more": [printable(f"{label}: {text}") for label, text in more.items() if text],
        }

    def _source(self, place: Location) -> Json:
        lines = self._lines(place.path)[place.line - 1 : place.end_line][:_SOURCE_LINES] or [place.text]
        indent = min(len(line) - len(line.lstrip()) for line in lines if line.strip() or line is lines[0])
        text = "\n".join(printable(line[indent:].expandtabs(4)[:_SOURCE_WIDTH]) for line in lines)
        return {"place": printable(f"{place.path}:{place.line}"), "text": text}


def _box(title: str, detail: str, marks: list[str], parent: int | None) -> Json:
    title, detail = printable(title), printable(detail)
    if len(title) > _LONGEST_TITLE:
        title = f"...{title[-_LONGEST_TITLE:]}"
    wide = max((width(title) + 2 * ("group" in marks)) * _TITLE_CELL, width(detail) * _DETAIL_CELL) + 20
    return {
        "title": title,
        "detail": detail,
        "marks": marks,
        "parent": parent,
        "w": round(wide),
        "h": 40 if detail else 22,
    }
