"""List the variables of a TensorFlow or PyTorch checkpoint. Their values are not read."""

from __future__ import annotations

import argparse

from netlint.checkpoint.saved import Checkpoint, format_shape, is_bookkeeping
from netlint.checkpoint.state_dict import read_any
from netlint.cli.output import add_color_option, style_for
from netlint.model.findings import InputError
from netlint.report.json_output import dump
from netlint.report.tables import render_table
from netlint.report.text import counted


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("checkpoint", metavar="CHECKPOINT", help="its prefix, or one of its files")
    parser.add_argument("--format", choices=["text", "json"], default="text", help="default: text")
    add_color_option(parser)


def run(args: argparse.Namespace) -> int:
    try:
        checkpoint = read_any(args.checkpoint)
    except InputError as error:
        if args.format == "json":
            print(dump({"checkpoint": args.checkpoint, "variables": {}, "problems": [str(error)]}))
        raise
    if args.format == "json":
        variables = {name: {"shape": x.shape, "dtype": x.dtype} for name, x in checkpoint.variables.items()}
        print(dump({"checkpoint": checkpoint.prefix, "variables": variables, "problems": []}))
    else:
        rows = [
            [
                name,
                format_shape(x.shape),
                x.dtype or "?",
                f"{x.size or 0:,}" + f" in {x.slices} slices" * bool(x.slices),
            ]
            for name, x in checkpoint.variables.items()
        ]
        print(render_table(["variable", "shape", "dtype", "values"], rows, style_for(args)))
        print(_totals(checkpoint))
    return 0


def _totals(checkpoint: Checkpoint) -> str:
    sizes = [variable.size or 0 for name, variable in checkpoint.variables.items() if not is_bookkeeping(name)]
    others = len(checkpoint.variables) - len(sizes)
    totals = f"{counted(sum(sizes), 'parameter')} in {counted(len(sizes), 'variable')}"
    return totals + (f", and {counted(others, 'variable')} of training state." if others else ".")
