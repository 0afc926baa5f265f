"""Lint RETURNN network configs, without running them."""

from __future__ import annotations

import argparse
from importlib import import_module

from netlint.api import lint
from netlint.cli.arguments import add_file_options, add_network_options, lint_arguments
from netlint.cli.output import add_color_option, complain, style_for
from netlint.model.findings import InputError
from netlint.project.baseline import Baseline
from netlint.project.settings import Selection
from netlint.report.json_output import render_findings
from netlint.report.report import Report
from netlint.report.text import render_concise, render_text
from netlint.rules import selectors

FORMATS = ("text", "concise", "json", "github", "sarif", "junit")


def configure(parser: argparse.ArgumentParser) -> None:
    add_network_options(parser, load=True)
    add_file_options(parser)
    group = parser.add_argument_group("findings")
    group.add_argument("--select", action="append", metavar="CODES", help="report only these, such as NL1,NL301")
    group.add_argument("--ignore", action="append", default=[], metavar="CODES", help="do not report these")
    group.add_argument("--strict", action="store_true", help="exit with 1 for warnings too")
    baseline = group.add_mutually_exclusive_group()
    baseline.add_argument("--baseline", metavar="FILE", help="report only findings that are not in this file")
    baseline.add_argument("--no-baseline", dest="baseline", action="store_false", help="ignore the settings' baseline")
    baseline.add_argument("--write-baseline", metavar="FILE", help="accept the present errors and warnings")
    parser.set_defaults(baseline=True)
    group = parser.add_argument_group("fixes")
    group.add_argument("--fix", action="store_true", help="make the edits that keep the network as it is")
    group.add_argument("--diff", action="store_true", help="show the edits and write nothing; exit 1 if there are any")
    group.add_argument("--unsafe-fixes", action="store_true", help="also make edits that guess, such as for typos")
    group.add_argument(
        "--upgrade-to", metavar="VERSION", help="bring configs from --returnn-version to this, or to 'newest'"
    )
    group = parser.add_argument_group("output")
    group.add_argument("--format", choices=FORMATS, default="text", help="default: text")
    group.add_argument("--notes", action="store_true", help="show notes too, such as why a layer was not checked")
    add_color_option(group)


def run(args: argparse.Namespace) -> int:
    if args.upgrade_to is not None:
        from netlint.cli.upgrading import upgrade_files

        return upgrade_files(args)
    if not (args.fix or args.diff):
        if args.unsafe_fixes:
            raise InputError("--unsafe-fixes goes with --fix or --diff")
        return _report(args)
    from netlint.cli.rewriting import fix_files

    paths, keywords = lint_arguments(args)
    keywords |= {"select": args.select, "ignore": args.ignore, "baseline": args.baseline}
    count, failed = fix_files(args, paths, keywords)
    # With standard input, standard output carries the fixed config.
    status = int(args.diff and count > 0) if args.diff or keywords["source"] is not None else _report(args)
    return 2 if failed else status


def _report(args: argparse.Namespace) -> int:
    try:
        report = _write_baseline(args) if args.write_baseline else lint_as_asked(args, args.baseline)
    except InputError as error:
        if args.format in ("text", "concise"):
            raise
        report = Report(run_problems=[str(error)])  # whoever reads a machine format gets a document in any case
    if args.fix:
        report.fixes_tried = "all" if args.unsafe_fixes else "safe"
    for problem in report.problems:
        complain(problem)
    print(render(report, args))
    return report.exit_status


def lint_as_asked(args: argparse.Namespace, baseline: str | bool) -> Report:
    paths, keywords = lint_arguments(args)
    return lint(*paths, **keywords, select=args.select, ignore=args.ignore, strict=args.strict, baseline=baseline)


def _write_baseline(args: argparse.Namespace) -> Report:
    baseline = Baseline(args.write_baseline, may_be_new=True)
    report = lint_as_asked(args, baseline=False)
    asked = Selection(args.select and selectors(args.select, "select"), (), selectors(args.ignore, "ignore"))
    baseline.accept(report.results, asked)
    for result in report.results:
        report.baselined += baseline.hide_accepted(result)
    return report


def render(report: Report, args: argparse.Namespace) -> str:
    if args.format == "json":
        return render_findings(report)
    if args.format in ("text", "concise"):
        return (render_concise if args.format == "concise" else render_text)(report, style_for(args), notes=args.notes)
    rendered: str = import_module(f"netlint.report.{args.format}").render(report, notes=args.notes)  # rarely used
    return rendered
