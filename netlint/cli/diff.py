"""Say whether checkpoints of an old config will load into a new one. No checkpoint is needed.

  netlint diff OLD NEW
  netlint diff --against REV [PATH ...]     REV with the work tree
  netlint diff --against A...B [PATH ...]   B with the commit where it left A; A..B is A with B

exit status: 0 they load (or netlint says why it cannot tell), 1 they do not, 2 netlint could not compare
"""

from __future__ import annotations

import argparse
import os

from netlint.analysis.diff import ConfigDiff
from netlint.cli.arguments import add_network_options, run_for
from netlint.cli.output import add_color_option, complain, style_for
from netlint.model.findings import InputError
from netlint.report.json_output import dump
from netlint.report.style import Style, line_start, printable
from netlint.run.diff import diff_against, diff_configs
from netlint.system import git


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", metavar="PATH", help="OLD and NEW; with --against, any configs or directories"
    )
    parser.add_argument("--against", metavar="REV", help="compare with this git revision; by default, all that changed")
    parser.add_argument(
        "--skip-other-files",
        action="store_true",
        help="pass over named files that are excluded or are no RETURNN configs",
    )
    parser.add_argument("--format", choices=["text", "json"], default="text", help="default: text")
    add_color_option(parser)
    add_network_options(parser)


def run(args: argparse.Namespace) -> int:
    problems: list[str] = []
    try:
        diffs = _compare(args, problems)
    except InputError as error:
        diffs, problems = [], [str(error)]
    problems += [f"{diff.new}: not compared: {diff.skipped}" for diff in diffs if diff.skipped]
    problems = list(dict.fromkeys([*problems, *(problem for diff in diffs for problem in diff.problems)]))
    compared = [diff for diff in diffs if not diff.skipped and not diff.problems]
    for problem in problems:
        complain(problem)
    if args.format == "json":
        print(dump({"diffs": [_record(diff) for diff in compared], "problems": problems}))
    elif compared or not problems:
        print("\n\n".join(_describe(diff, style_for(args)) for diff in compared) or "No config to compare.")
    return 2 if problems else int(any(diff.loads is False for diff in compared))


def _compare(args: argparse.Namespace, problems: list[str]) -> list[ConfigDiff]:
    if args.against:
        against = _base_in_hook() if args.against == "HEAD" else args.against
        return diff_against(args.paths, against, run_for(args), problems, skip_other_files=args.skip_other_files)
    if len(args.paths) != 2:
        raise InputError("diff needs two configs, OLD and NEW, or --against REV")
    return [diff_configs(args.paths[0], args.paths[1], run_for(args))]


def _base_in_hook() -> str:
    """Before a push and in CI, pre-commit runs its hooks on committed work, which does not differ from HEAD."""
    if first := os.environ.get("PRE_COMMIT_FROM_REF"):
        return f"{first}...{os.environ.get('PRE_COMMIT_TO_REF', '')}"
    if os.environ.get("PRE_COMMIT") and os.environ.get("CI") and git.is_committed(os.curdir):
        return os.environ.get("CI_MERGE_REQUEST_DIFF_BASE_SHA") or git.parent_commit(os.curdir) or "HEAD"
    return "HEAD"


def _describe(diff: ConfigDiff, style: Style) -> str:
    lines = [style(line_start(f"{diff.old} -> {diff.new}"), bold=True)]
    for change in diff.changes:
        lines.append(f"  {style(f'{change.kind:9}', 'red' if change.breaks else None)}  {printable(change.message)}")
    if diff.loads is None:
        lines.append(style(printable(f"Not compared in full: {diff.unchecked}."), "yellow"))
    elif diff.loads:
        lines.append(
            style("Old checkpoints load." if diff.changes else "Same parameters: old checkpoints load.", "green")
        )
    else:
        lines.append(style("Old checkpoints do not fit the new config.", "red", bold=True))
        if diff.unchecked:
            lines.append(printable(f"There may be more: {diff.unchecked}."))
    return "\n".join(lines)


def _record(diff: ConfigDiff) -> dict[str, object]:
    keys = ("kind", "name", "layer", "old_names", "old_shape", "new_shape", "breaks", "message")
    changes = [{key: getattr(change, key) for key in keys} for change in diff.changes]
    return {"old": diff.old, "new": diff.new, "loads": diff.loads, "unchecked": diff.unchecked, "changes": changes}
