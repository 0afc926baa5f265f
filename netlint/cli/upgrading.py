"""`--upgrade-to`: brings configs forward to another release, and says what is left to do."""

from __future__ import annotations

import argparse

from netlint.cli.arguments import run_for
from netlint.cli.output import complain
from netlint.cli.rewriting import print_diff, save, tell
from netlint.model.findings import InputError
from netlint.model.options import Options
from netlint.model.release import NEWEST, Release
from netlint.project.discovery import Discovery
from netlint.project.settings import shortest_path
from netlint.rewrite.edits import NotEditable
from netlint.rewrite.migrate import Files, Migration, NoConfig, migrate, recheck


def upgrade_files(args: argparse.Namespace) -> int:
    """The exit status. Nothing is written until every config has been seen, since they may share modules."""
    if not (args.fix or args.diff) or args.unsafe_fixes or "-" in args.paths or args.stdin_filename:
        raise InputError("--upgrade-to goes with --fix or --diff, on files, and without --unsafe-fixes")
    target, run = NEWEST if args.upgrade_to == "newest" else Release.parse(args.upgrade_to), run_for(args)
    discovery, files, done = Discovery(run.finder), Files(), dict[str, tuple[Options, Migration]]()
    candidates = discovery.candidates(args.paths or ["."], skip_other_files=args.skip_other_files, search=True)
    problems = list(discovery.problems)
    for path, claimed in candidates:
        try:
            options = run.options_for(path)
            done[path] = options, migrate(path, options, target, files)
            files = done[path][1].files
        except NoConfig as error:
            problems += [str(error)] * claimed
        except (InputError, NotEditable) as error:
            problems.append(f"{path}: cannot be edited: {error}" if isinstance(error, NotEditable) else str(error))
    for path, (options, migration) in done.items():
        if any(files.get(name) != migration.files.get(name) for name in migration.originals):
            migration.left = recheck(path, options, target, files)
    originals = {name: old for _, migration in done.values() for name, old in migration.originals.items()}
    changed = _write(originals, files, args.diff, problems)
    for path, (_, migration) in done.items():
        _tell_of(path, migration, target)
    for problem in problems:
        complain(problem)
    tell(f"{changed} file{'s' * (changed != 1)} {'would be ' * args.diff}changed.")
    return 2 if problems else int(any(x.left for _, x in done.values()) or (args.diff and changed > 0))


def _write(originals: Files, files: Files, only_show: bool, problems: list[str]) -> int:
    changed = 0
    for path, new in files.items():
        try:
            if new != originals[path]:
                (print_diff if only_show else save)(shortest_path(path), originals[path], new)
                changed += 1
        except InputError as error:
            problems.append(str(error))
    return changed


def _tell_of(path: str, migration: Migration, target: Release) -> None:
    if migration.left:
        tell(f"{path}: not ready for RETURNN {target}. Left to do:")
    else:
        version = f" at behavior_version {migration.behavior_version}" if migration.behavior_version else ""
        checkpoints = (
            f"Its checkpoints were not compared in full: {migration.unchecked}"
            if migration.unchecked
            else "Its checkpoints fit"
        )
        tell(f"{path}: ready for RETURNN {target}{version}. {checkpoints}.")
    if migration.version_kept_by:
        tell("  It keeps its behavior_version, because of:")
    for item in (*migration.left, *migration.version_kept_by):
        tell(f"  - {item}")
