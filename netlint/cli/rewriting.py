"""What `--fix`, `--diff` and `annotate` share: showing or saving a changed file."""

from __future__ import annotations

import argparse
import difflib
import os
import re
import sys
from io import BytesIO
from typing import Any

from netlint.api import lint
from netlint.cli.output import complain
from netlint.model.findings import InputError
from netlint.model.result import ConfigResult
from netlint.report.fixable import fixable
from netlint.report.style import line_start, printable
from netlint.source.syntax.text import read_bytes
from netlint.system.files import read_small_file, rewrite_file


def print_diff(path: str, old: bytes, new: bytes) -> None:
    """Into a file or pipe goes the exact patch. On a terminal, and in a CI log, the config's text is made harmless."""
    name = _as_git_writes(os.fsencode(os.path.normpath(path)))
    lines = difflib.diff_bytes(difflib.unified_diff, list(BytesIO(old)), list(BytesIO(new)), name, name)
    patch = b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)
    if sys.stdout.isatty() or os.environ.get("CI"):
        for line in patch.decode(errors="backslashreplace").split("\n")[:-1]:
            print(line_start(line.rstrip("\r").expandtabs()))
        return
    sys.stdout.flush()
    sys.stdout.buffer.write(patch)


def _as_git_writes(name: bytes) -> bytes:
    """In a patch, a name with a space ends in a tab, and one with special characters is a C string."""
    escaped = re.sub(rb'[\x00-\x1f"\\\x7f]', lambda found: b"\\%03o" % ord(found[0]), name)
    return b'"%s"' % escaped if escaped != name else name + b"\t" * (b" " in name)


def save(path: str, old: bytes, new: bytes) -> None:
    if read_small_file(path) != old:
        raise InputError(f"{path}: changed while netlint was working on it, and was left as it is")
    try:
        if not os.access(path, os.W_OK):
            raise PermissionError(13, "Permission denied")
        rewrite_file(path, old, new)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from error


def tell(message: str) -> None:
    sys.stdout.flush()
    print(printable(message), file=sys.stderr)


def fix_files(args: argparse.Namespace, paths: list[str], keywords: dict[str, Any]) -> tuple[int, bool]:
    """Fix the configs, or show the fixes. Gives their number, and whether anything went wrong."""
    from netlint.rewrite.edits import NotEditable

    report, total, failed = lint(*paths, **keywords), 0, False
    for problem in report.problems if args.diff or keywords["source"] is not None else ():
        complain(problem)
        failed = True
    for result in report.results:
        try:
            total += _fix_file(args, result, keywords)
        except (InputError, NotEditable) as error:
            complain(f"{result.config}: cannot be fixed: {error}" if isinstance(error, NotEditable) else str(error))
            failed = True
    tell(f"{total} finding{'s' * (total != 1)} {'would be ' * args.diff}fixed.")
    if total and args.behavior_version is not None and not args.diff:
        tell(f"To finish the upgrade, set `behavior_version = {args.behavior_version}` yourself.")
    return total, failed


def _fix_file(args: argparse.Namespace, result: ConfigResult, keywords: dict[str, Any]) -> int:
    from netlint.rewrite.fix import Fixed, fix

    path, piped = result.config, keywords["source"]
    if piped is None and not fixable(result):
        return 0
    once = {**keywords, "jobs": 1, "cache": False, "progress": False}
    as_it_runs: dict[str, Any] = {**once, "behavior_version": None, "select": "NL", "ignore": (), "baseline": False}
    old = read_bytes(path) if piped is None else piped
    fixed, devices = Fixed(old, 0), [args.device] if args.device else [None, "gpu"]
    if fixable(result):
        fixed = fix(
            old,
            lambda content: lint(path, **{**once, "source": content}).results[0],
            lambda content: [lint(path, **{**as_it_runs, "source": content, "device": x}).results[0] for x in devices],
            unsafe=args.unsafe_fixes,
        )
    if args.diff:
        print_diff(path, old, fixed.content)
    elif piped is not None:
        sys.stdout.buffer.write(fixed.content)
    elif fixed.content != old:
        save(path, old, fixed.content)
    return fixed.findings
