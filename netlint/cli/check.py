"""Lint RETURNN network configs, without running them."""

from __future__ import annotations

import argparse

from netlint.api import lint
from netlint.cli.arguments import add_file_options, add_network_options, lint_arguments
from netlint.cli.output import add_color_option, complain
from netlint.model.findings import InputError
from netlint.report.json_output import render_findings
from netlint.report.report import Report


def configure(parser: argparse.ArgumentParser) -> None:
    add_network_options(parser, load=True)
    add_file_options(parser)
    parser.add_argument("--format", choices=["text", "json"], default="text")
    add_color_option(parser)


def run(args: argparse.Namespace) -> int:
    try:
        paths, keywords = lint_arguments(args)
        report = lint(*paths, **keywords)
    except InputError as error:
        report = Report(run_problems=[str(error)])
    print(render_findings(report))
    for problem in report.problems:
        complain(problem)
    return report.exit_status
