"""Draw the network: shapes on the edges, the feature axis in blue, errors red and warnings yellow."""

from __future__ import annotations

import argparse
import os

from graphviz import CalledProcessError, Digraph, ExecutableNotFound

from netlint.analysis.pipeline import select_network
from netlint.cli.arguments import add_network_options, options_for
from netlint.model.findings import InputError
from netlint.report.graph import draw
from netlint.run.perform import perform
from netlint.run.request import Request
from netlint.system.files import write_atomically

_PICTURES = ("svg", "png", "pdf")
_SOURCE = ("dot", "gv")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", metavar="CONFIG")
    parser.add_argument(
        "-o", "--output", metavar="FILE", help=".svg, .png, .pdf or .dot; default: DOT on standard output"
    )
    parser.add_argument("--around", metavar="LAYER", help="draw only what is near this layer, such as output/att")
    parser.add_argument("--radius", type=int, default=3, metavar="N", help="links to follow from it; default: 3")
    add_network_options(parser, load=True)


def run(args: argparse.Namespace) -> int:
    kind = os.path.splitext(args.output or "net.dot")[1][1:].lower()
    if kind not in (*_PICTURES, *_SOURCE):
        raise InputError(f"{args.output}: the name must end in .svg, .png, .pdf or .dot")
    options = options_for(args.config, args)
    _, network = select_network(args.config, options)
    result = perform(Request(args.config, options)).result
    if result.problems:
        raise InputError(result.problems[0])
    graph = draw(result.layers, network.inputs, result.findings, args.around, max(args.radius, 0))
    if args.output is None:
        print(graph.source, end="")
        return 0
    content = graph.source.encode() if kind in _SOURCE else _render(graph, kind)
    try:
        write_atomically(args.output, content)
    except OSError as error:
        raise InputError(f"{args.output}: cannot be written: {error.strerror}") from error
    return 0


def _render(graph: Digraph, kind: str) -> bytes:
    try:
        return bytes(graph.pipe(format=kind, quiet=True))
    except ExecutableNotFound:
        raise InputError(
            "drawing needs Graphviz's `dot`, which is not installed: `apt install graphviz`, `brew install graphviz` "
            "or `conda install graphviz`. Writing a .dot file needs nothing."
        ) from None
    except CalledProcessError as error:
        raise InputError(f"Graphviz failed: {error.stderr.decode(errors='replace').strip()[-300:]}") from None
