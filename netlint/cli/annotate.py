"""Write each layer's shape into a comment after it, and refresh such comments."""

from __future__ import annotations

import argparse

from netlint.api import lint
from netlint.cli.arguments import add_network_options, options_for
from netlint.cli.output import complain
from netlint.cli.rewriting import print_diff, save, tell
from netlint.model.findings import InputError
from netlint.rewrite.annotate import annotate
from netlint.source.syntax.text import read_bytes


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="configs or directories")
    parser.add_argument(
        "--diff", action="store_true", help="show the changes and write nothing; exit 1 if there are any"
    )
    add_network_options(parser)


def run(args: argparse.Namespace) -> int:
    found = lint(*args.paths, settings=args.settings, epoch="last", task="train", baseline=False, jobs=0)
    problems, total = list(found.run_problems), 0
    for path in (result.config for result in found.results):
        try:
            old = read_bytes(path)
            new, count = annotate(path, old, options_for(path, args))
            if count:
                (print_diff if args.diff else save)(path, old, new)
            total += count
        except InputError as error:
            problems.append(str(error))
    for problem in problems:
        complain(problem)
    tell(f"{total} shape comment{'s' * (total != 1)} {'would be ' * args.diff}written.")
    return 2 if problems else int(args.diff and total > 0)
