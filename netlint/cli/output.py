"""Where the commands write."""

from __future__ import annotations

import argparse
import os
import sys

from netlint.report.style import Style, printable


def complain(message: str) -> None:
    """Say on standard error what netlint could not do."""
    sys.stdout.flush()
    print(f"netlint: {printable(message)}", file=sys.stderr)


def add_color_option(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--color", choices=["auto", "always", "never"], default="auto", help="default: on a terminal")


def style_for(args: argparse.Namespace) -> Style:
    """Colour or none, by `--color`, then NO_COLOR, FORCE_COLOR and the kind of output."""
    if args.color != "auto":
        return Style(args.color == "always")
    if os.environ.get("NO_COLOR"):
        return Style(False)
    forced = os.environ.get("FORCE_COLOR", "") not in ("", "0")
    return Style(forced or (sys.stdout.isatty() and os.environ.get("TERM") != "dumb"))
