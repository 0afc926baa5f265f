"""List the layers of a config, with their shapes, dim tags, feature axes and parameters."""

from __future__ import annotations

import argparse

from netlint.api import lint
from netlint.cli.arguments import add_file_options, add_network_options, lint_arguments
from netlint.cli.output import add_color_option, complain, style_for
from netlint.model.findings import InputError
from netlint.report.json_output import render_shapes
from netlint.report.report import Report
from netlint.report.tables import render_shapes_report


def configure(parser: argparse.ArgumentParser) -> None:
    add_network_options(parser, load=True)
    add_file_options(parser)
    group = parser.add_argument_group("output")
    group.add_argument("--format", choices=["text", "json"], default="text", help="default: text")
    add_color_option(group)


def run(args: argparse.Namespace) -> int:
    try:
        paths, keywords = lint_arguments(args)
        report = lint(*paths, **keywords)
    except InputError as error:
        if args.format == "text":
            raise
        report = Report(run_problems=[str(error)])
    for problem in report.problems:
        complain(problem)
    print(render_shapes(report) if args.format == "json" else render_shapes_report(report, style_for(args)))
    return report.exit_status
