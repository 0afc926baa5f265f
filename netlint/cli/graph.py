"""Draw the network: shapes on the edges, the feature axis in blue, errors red and warnings yellow."""

from __future__ import annotations

import argparse
import os
from dataclasses import replace

from netlint.cli.arguments import add_network_options, run_for
from netlint.model.findings import InputError
from netlint.report.graph.dot import draw, render
from netlint.report.graph.page import page
from netlint.report.graph.picture import Picture, View
from netlint.system.files import write_atomically

_KINDS = ("html", "svg", "png", "pdf", "dot", "gv")
_ENDINGS = ".html, .svg, .png, .pdf or .dot"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", metavar="CONFIG")
    parser.add_argument("-o", "--output", metavar="FILE", help=f"{_ENDINGS}; default: DOT on standard output")
    parser.add_argument("--around", metavar="LAYER", help="draw only what is near this layer, such as output/att")
    parser.add_argument("--radius", type=int, default=3, metavar="N", help="links to follow from it; default: 3")
    parser.add_argument("--unfold", action="append", default=[], metavar="NAME", help="open this layer, unit or block")
    parser.add_argument("--no-fold", dest="fold", action="store_false", help="draw every layer")
    add_network_options(parser, load=True)


def run(args: argparse.Namespace) -> int:
    kind = os.path.splitext(args.output or "net.dot")[1][1:].lower()
    if kind not in _KINDS:
        raise InputError(f"{args.output}: the name must end in {_ENDINGS}")
    picture = _picture(args)
    text = page(picture) if kind == "html" else draw(picture).source
    if args.output is None:
        print(text, end="")
        return 0
    content = text.encode() if kind in ("html", "dot", "gv") else render(text, kind)
    try:
        write_atomically(args.output, content)
    except OSError as error:
        raise InputError(f"{args.output}: cannot be written: {error.strerror}") from error
    return 0


def _picture(args: argparse.Namespace) -> Picture:
    if os.path.isdir(args.config):
        raise InputError(f"{args.config}: is a directory; name one config to draw")
    asked = run_for(args)
    asked.options = replace(asked.options, locate_layers=True, map_source=True)
    report = asked.lint_files([args.config])
    if report.problems:
        raise InputError(report.problems[0])
    [result] = report.results
    if not (result.layers and result.source_map):
        raise InputError(f"{args.config}: {result.unchecked or 'it has no layers to draw'}")
    return Picture(result, result.source_map.inputs, View(args.around, max(args.radius, 0), args.unfold, args.fold))
