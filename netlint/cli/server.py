"""Be a language server on standard input and output. An editor starts this."""

from __future__ import annotations

import argparse
import os

from netlint.cli.arguments import add_network_options, run_for
from netlint.server.linting import Setup


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--trust",
        action="append",
        default=[],
        metavar="FOLDER",
        help="EXECUTE the plugins that settings in or below this folder name",
    )
    parser.add_argument("--notes", action="store_true", help="show notes too, such as why a layer was not checked")
    parser.add_argument("--stdio", action="store_true", help=argparse.SUPPRESS)  # some editors always add it
    add_network_options(parser, load=True)


def run(args: argparse.Namespace) -> int:
    from netlint.server.protocol import serve  # --help does without pygls

    trusted = tuple(os.path.realpath(os.path.expanduser(folder)) for folder in args.trust if folder)
    return serve(Setup(run_for(args), os.getcwd(), trusted, args.notes))
