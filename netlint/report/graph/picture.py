"""What a picture of a network shows, whichever way it is drawn."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

from netlint.model.findings import Finding, InputError, Severity, did_you_mean
from netlint.model.result import ConfigResult
from netlint.model.shapes import Shape
from netlint.report.graph.folding import SCREENFUL, Group, fold, layers_in, name_of
from netlint.report.graph.links import Link, links_of, mere_holders, near

_MOST_OPENED = 5
"""Findings whose boxes are opened. Those with more are still coloured."""


class View(NamedTuple):
    """Which part of the network is wanted."""

    around: str | None = None
    """Only the layers within `radius` links of this one, and a stub for each that was cut off."""
    radius: int = 3
    unfold: Collection[str] = ()
    """Layers, units and blocks to show in full."""
    fold: bool = True


class Picture:
    """A network's layers in boxes, and which boxes are open."""

    def __init__(self, result: ConfigResult, inputs: Mapping[str, Shape | None], view: View) -> None:
        self.result, self.layers, self._inputs, self.centre = result, result.layers, inputs, view.around
        links = links_of(self.layers)
        frames = mere_holders(self.layers, links) - {view.around, *(finding.layer for finding in result.findings)}
        self.links = [link for link in links if link.reader not in frames]
        names = [x for x in dict.fromkeys([*self.layers, *(link.source for link in self.links)]) if x not in frames]
        self.stubs: set[str] = set()
        if view.around is not None:
            shown = near(_known(view.around, names), self.links, view.radius)
            self.links = [link for link in self.links if link.source in shown or link.reader in shown]
            self.stubs = {name for link in self.links for name in link[:2]} - shown
            names = [name for name in names if name in shown or name in self.stubs]

        self._findings: defaultdict[str | None, list[Finding]] = defaultdict(list)
        loud = [finding for finding in result.findings if finding.severity != "note"]
        for finding in loud:
            self._findings[finding.layer].append(finding)
        self.causes = {name for finding in loud for name in finding.related_layers[:1]}
        self._weights: defaultdict[str, float] = defaultdict(float)
        for parameter in result.params.values():
            sizes = [size for size in parameter.shape or () if isinstance(size, int)]
            known = parameter.shape is not None and len(sizes) == len(parameter.shape)
            self._weights[parameter.layer] += math.prod(sizes) if known else math.nan

        wanted = {*_worth_a_look(loud), *filter(None, [view.around])}
        for name in view.unfold:
            inside = [other for other in names if _starts_with(other, name)]
            wanted.update(inside or [_known(name, names)])
        if not view.fold or len(names) <= SCREENFUL:
            wanted.update(set(names) - self.stubs)
        self.root = fold(names, self.layers, self.links, wanted)
        self.open = {x for x in self.root.groups() if x is self.root or not wanted.isdisjoint(x.layers)}
        if view.around is None:  # A network that is all in one unit, such as a language model, would be one box.
            holders = (group for group in self.root.groups() if group.kind in ("unit", "block"))
            self.open |= {group for group in holders if 2 * len(group.layers) > len(names)}

    def boxes(self, within: Group | None = None) -> list[Group | str]:
        """The layers and the folded groups that can be seen."""
        return [
            box
            for member in (within or self.root).members
            for box in (self.boxes(member) if isinstance(member, Group) and member in self.open else [member])
        ]

    def links_between(self, boxes: list[Group | str]) -> dict[tuple[Group | str, Group | str, bool], list[Link]]:
        """By source, reader and whether it is the previous step, the links that one arrow stands for."""
        box_of = {name: box for box in boxes for name in layers_in(box)}
        arrows = defaultdict(list)
        for link in self.links:
            source, reader = box_of.get(link.source), box_of.get(link.reader)
            if source is not None and reader is not None and (source != reader or isinstance(source, str)):
                arrows[source, reader, link.previous_step].append(link)
        return arrows

    def shape_of(self, name: str) -> Shape | None:
        return self.layers[name].output if name in self.layers else self._inputs.get(name.rpartition("/")[2])

    def findings_in(self, box: Group | str) -> list[Finding]:
        """Its errors, then its warnings."""
        found = [finding for name in layers_in(box) for finding in self._findings.get(name, ())]
        return sorted(found, key=lambda finding: finding.severity != "error")

    def severity_of(self, box: Group | str) -> Severity | None:
        return next((finding.severity for finding in self.findings_in(box)), None)

    def gap_in(self, box: Group | str) -> str | None:
        """What RETURNN or netlint left out. A group has it only if all its layers do."""
        layers = [self.layers[name] for name in layers_in(box) if name in self.layers]
        if layers and all(layer.state != "built" for layer in layers):
            return "not built"
        return "not checked" if layers and all(x.unchecked for x in layers) and not self.findings_in(box) else None

    def title_of(self, box: Group | str, within: Group) -> str:
        """Without the part of its name that the frame around it shows."""
        if isinstance(box, Group) and box.kind == "stretch":
            return f"{_last_part(box.layers[0])} ... {_last_part(box.layers[-1])}"
        name = name_of(box)
        rest = name[len(within.name) :].lstrip("_.-/ ") if _starts_with(name, within.name) else ""
        short = rest if rest and within.kind in ("unit", "block") else _last_part(name)
        if isinstance(box, Group) and box.kind == "repeat":
            words, first = short.replace("_", " ").strip(".-/ "), self.layers.get(name_of(box.members[0]))
            if len(words) < 2 or (first and first.parent == name.rstrip("./")):  # they have only numbers for names
                words = first.layer_class or "layer" if first else "block"
            return f"{len(box.members)} x {words}"
        return short

    def summary_of(self, group: Group) -> str:
        """Such as "01 to 12, 420 layers, 73.0M parameters"."""
        parts = []
        if group.kind == "unit":
            parts.append(self.layers[group.name].layer_class or "?")
        elif group.kind == "repeat":
            first, last = (name_of(group.members[end]).removeprefix(group.name) for end in (0, -1))
            parts.append(f"{first} to {last}")
        names = {*group.layers, *(inner.name for inner in group.groups() if inner.kind == "unit")}
        parts.append(f"{len(names & self.layers.keys())} layers")
        weights = sum(self._weights[name] for name in names)
        return ", ".join(parts + [f"{_rounded(weights)} parameters"] * (weights > 0))


def _rounded(count: float) -> str:
    return f"{count / 1e6:.1f}M" if count >= 10**6 else f"{count / 1e3:.0f}k" if count >= 10**4 else f"{count:.0f}"


def _last_part(path: str) -> str:
    return path.rpartition("/")[2]


def _starts_with(name: str, start: str) -> bool:
    return name.startswith(start) and not name[len(start) : len(start) + 1].isalnum()


def _known(name: str, names: list[str]) -> str:
    if name not in names:
        guess = did_you_mean(name, names)
        raise InputError(f"there is no layer {name!r}" + (f"; did you mean {guess!r}?" if guess else ""))
    return name


def _worth_a_look(findings: list[Finding]) -> list[str]:
    """The first layer with each kind of finding, and its cause. A slip in every block need not open them all."""
    firsts: dict[tuple[str, str], Finding] = {}
    for finding in findings:
        if finding.layer:
            unnumbered = "".join(char for char in finding.layer if not char.isdigit())
            firsts.setdefault((finding.code, finding.layer if finding.severity == "error" else unnumbered), finding)
    most = sorted(firsts.values(), key=lambda finding: finding.severity != "error")[:_MOST_OPENED]
    return [name for finding in most for name in (finding.layer or "", *finding.related_layers[:1])]
