"""Say which releases of RETURNN build a config, and which change ends each range.

It judges the final network, or that of --epoch. With --load, it also says where the checkpoint fits.

exit status: 0 some release works (or netlint cannot tell), 1 none does, 2 netlint could not do what was asked
"""

from __future__ import annotations

import argparse
from dataclasses import replace

from netlint.cli.arguments import add_file_options, add_network_options, lint_arguments, run_for
from netlint.cli.output import add_color_option, complain, style_for
from netlint.model.findings import InputError
from netlint.report.releases import render_json, render_text
from netlint.run.releases import survey_files


def configure(parser: argparse.ArgumentParser) -> None:
    add_network_options(parser, load=True)
    add_file_options(parser)
    group = parser.add_argument_group("output")
    group.add_argument("--format", choices=["text", "json"], default="text", help="default: text")
    add_color_option(group)


def run(args: argparse.Namespace) -> int:
    try:
        paths, keywords = lint_arguments(args)
        asked = replace(run_for(args), processes=args.jobs)
        surveys, problems = survey_files(asked, paths, keywords["source"], skip_other_files=args.skip_other_files)
    except InputError as error:
        surveys, problems = [], [str(error)]
    for problem in problems:
        complain(problem)
    answered = [survey for survey in surveys if survey.ranges]
    if args.format == "json":
        print(render_json(surveys, problems))
    elif answered or not problems:
        print("\n\n".join(render_text(survey, style_for(args)) for survey in answered) or "No config was found.")
    ruled_out = (all(span.builds is not None and not span.works for span in x.ranges) for x in answered)
    return 2 if problems else int(any(ruled_out))
