"""A picture as a Graphviz graph."""

from __future__ import annotations

import html
import re

from graphviz import CalledProcessError, Digraph, ExecutableNotFound, pipe

from netlint.model.findings import InputError
from netlint.model.shapes import Shape
from netlint.report.graph.folding import Group, layers_in
from netlint.report.graph.picture import Picture
from netlint.report.style import printable

_FILL = {"error": "#f8b4b4", "warning": "#fde68a"}
_FONT = "Helvetica,Arial,sans-serif"
_FEATURE_COLOUR = "#1d4ed8"


def draw(picture: Picture) -> Digraph:
    """Each open group is a frame, and each folded one a box."""
    graph = Digraph(
        graph_attr={"fontname": _FONT, "fontsize": "11", "nodesep": "0.2", "ranksep": "0.12", "newrank": "true"},
        node_attr={
            "fontname": _FONT,
            "fontsize": "11",
            "shape": "box",
            "style": "rounded,filled",
            "fillcolor": "white",
            "height": "0.3",
            "margin": "0.1,0.01",
        },
        edge_attr={"fontname": _FONT, "fontsize": "9", "color": "#6b7280", "arrowsize": "0.6"},
    )
    boxes = picture.boxes()
    ids = {box: f"n{number}" for number, box in enumerate(boxes)}
    _fill(graph, picture, picture.root, picture.root, ids)
    labelled = set()
    for (source, reader, previous_step), links in picture.links_between(boxes).items():
        shapes = {str(shape): shape for link in links for shape in [picture.shape_of(link.source)]}
        label = _shape_label(next(iter(shapes.values())), previous_step) if len(shapes) == 1 else f" {len(links)} links"
        if links[0].source.endswith("/data:source") or (source, label) in labelled:
            label = ""
        labelled.add((source, label))
        look = {"style": "dashed", "constraint": "false"} if previous_step else {}
        graph.edge(ids[source], ids[reader], label=label, **look)
    return graph


def render(source: str, kind: str) -> bytes:
    """What Graphviz makes of DOT text."""
    try:
        return bytes(pipe("dot", kind, source.encode(), quiet=True))
    except ExecutableNotFound:
        raise InputError(
            "drawing needs Graphviz's `dot`, which is not installed: `apt install graphviz`, `brew install graphviz` "
            "or `conda install graphviz`. Writing a .dot file needs nothing."
        ) from None
    except CalledProcessError as error:
        raise InputError(f"Graphviz failed: {error.stderr.decode(errors='replace').strip()[-300:]}") from None


def _fill(graph: Digraph, picture: Picture, group: Group, frame: Group, ids: dict[Group | str, str]) -> None:
    for member in group.members:
        if isinstance(member, str) or member not in picture.open:
            graph.node(ids[member], **_look(picture, member, frame))
        elif member.kind in ("repeat", "stretch"):
            _fill(graph, picture, member, frame, ids)
        else:
            title = f"<b>{_text(picture.title_of(member, frame))}</b>"
            if member.kind == "unit":
                title += f" ({_text(picture.layers[member.name].layer_class or '?')})"
            look = {"label": f"<{title}>", "labeljust": "l", "style": "rounded,filled", "color": "#9ca3af"}
            name = f"cluster_{ids.setdefault(member, f'n{len(ids)}')}"
            with graph.subgraph(name=name, graph_attr={**look, "fillcolor": "#0000000a"}) as inner:
                _fill(inner, picture, member, member, ids)


def _look(picture: Picture, box: Group | str, frame: Group) -> dict[str, str]:
    title = _text(picture.title_of(box, frame))
    if picture.stubs.issuperset(layers_in(box)):
        return {"label": f"<{title} ...>", "shape": "plaintext", "style": "", "fontcolor": "#6b7280"}
    if isinstance(box, Group):
        what = about = picture.summary_of(box)
        look = {"shape": "box3d", "style": "filled", "fillcolor": "#e5e7eb", "margin": "0.15,0.06"}
    elif box in picture.layers:
        what, about = picture.layers[box].layer_class or "?", f"{box}: {picture.shape_of(box) or '?'}"
        look = {"style": "rounded,filled"}
    else:
        return {"label": f"<{title}>", "shape": "ellipse", "style": "filled", "fillcolor": "#dbeafe"}
    found, gap = picture.findings_in(box), picture.gap_in(box)
    details = [_text(what), *filter(None, [gap]), *dict.fromkeys(finding.code for finding in found)]
    rows = f'<tr><td><b>{title}</b></td></tr><tr><td><font point-size="9">{", ".join(details)}</font></td></tr>'
    look["label"] = f'<<table border="0" cellpadding="1" cellspacing="0">{rows}</table>>'
    look["tooltip"] = _text(" | ".join([about, *(finding.message for finding in found[:5])]))
    if gap:
        look |= {"style": f"{look['style']},dashed", "fontcolor": "#6b7280", "color": "#9ca3af"}
    if found:
        look["fillcolor"] = _FILL[found[0].severity]
    elif not picture.causes.isdisjoint(layers_in(box)):
        look |= {"color": "#dc2626", "penwidth": "2"}
    return look | ({"peripheries": "2"} if box == picture.centre else {})


def _text(text: str) -> str:
    """Text from a config. Graphviz gives the backslash a meaning even in an HTML label."""
    return html.escape(printable(text)).replace("\\", "&#92;&#92;")


def _shape_label(shape: Shape | None, previous_step: bool) -> str:
    text = re.sub(r"F(\([^)]*\))?", rf'<font color="{_FEATURE_COLOUR}"><b>\g<0></b></font>', str(shape or "?"))
    # Graphviz drops a "]" that stands alone after a tag.
    return f"< {'prev: ' * previous_step}{text} >"
