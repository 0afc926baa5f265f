"""Options that several commands share."""

from __future__ import annotations

import argparse
import sys
from typing import Any, Literal

from netlint.model.findings import InputError
from netlint.model.options import Options
from netlint.run.linting import Run


def add_network_options(parser: argparse.ArgumentParser, *, load: bool = False) -> None:
    """The options that decide what RETURNN would build. `options_for` reads them."""
    group = parser.add_argument_group("what RETURNN would build (also ++key value, as on RETURNN's command line)")
    if load:
        group.add_argument("--load", metavar="CHECKPOINT", help="compare with this model, such as net-model/model.001")
    group.add_argument("--task", help="only this task, such as train or search")
    group.add_argument("--epoch", type=_epoch, metavar="N|last", help="only the network of this epoch")
    group.add_argument("--device", choices=["cpu", "gpu"], help="default: the config's `device`")
    group.add_argument(
        "--returnn-version", metavar="VERSION", help="a release or a date; default: the installed one, else the newest"
    )
    group.add_argument("--behavior-version", type=_count, metavar="N", help="preview another behavior_version")
    group.add_argument(
        "--env", type=_assignment, action="append", default=[], metavar="NAME=VALUE", help="a variable for os.environ"
    )
    group.add_argument(
        "--path", action="append", default=[], metavar="DIR", help="a folder to import modules from; repeatable"
    )
    group.add_argument("--python", metavar="PYTHON", help="read the packages of this interpreter or environment")
    found = group.add_mutually_exclusive_group()
    found.add_argument("--settings", metavar="FILE", help="default: the nearest pyproject.toml or setup.cfg")
    found.add_argument(
        "--no-settings", dest="settings", action="store_false", help="use no settings, and no plugins they name"
    )
    parser.set_defaults(overrides=[], load=None, settings=True)


def add_file_options(parser: argparse.ArgumentParser) -> None:
    """The options of commands that take many configs. `lint_arguments` reads them."""
    parser.add_argument(
        "paths", nargs="*", metavar="PATH", help="configs, directories, or - for standard input; default: ."
    )
    group = parser.add_argument_group("files")
    group.add_argument("--stdin-filename", metavar="PATH", help="read standard input as if it were this file")
    group.add_argument(
        "--skip-other-files",
        action="store_true",
        help="pass over named files that are excluded or are no configs",
    )
    group.add_argument("--jobs", "-j", type=_count, default=0, metavar="N", help="processes; default: one per core")
    group.add_argument("--no-cache", action="store_true", help="neither read nor write the cache")


def lint_arguments(args: argparse.Namespace) -> tuple[list[str], dict[str, Any]]:
    """The paths and keywords for `netlint.lint`."""
    paths, source = list(args.paths), None
    if "-" in paths or args.stdin_filename:
        if paths not in ([], ["-"]):
            raise InputError("standard input cannot be linted together with files")
        paths, source = [args.stdin_filename or "<stdin>"], _read_standard_input()
    return paths or ["."], {
        **_network_arguments(args),
        "settings": args.settings,
        "source": source,
        "skip_other_files": args.skip_other_files,
        "jobs": args.jobs,
        "cache": not args.no_cache,
        "progress": sys.stderr.isatty(),
    }


def options_for(path: str, args: argparse.Namespace) -> Options:
    """The options for one config: the flags of `add_network_options`, over the settings that apply to it."""
    return run_for(args).options_for(path)


def run_for(args: argparse.Namespace) -> Run:
    pairs = {"overrides": tuple(args.overrides), "env": tuple(args.env), "path": tuple(args.path)}
    return Run(Options(**{**_network_arguments(args), **pairs}), settings=args.settings)


def _network_arguments(args: argparse.Namespace) -> dict[str, Any]:
    names = ("load", "task", "epoch", "device", "returnn_version", "behavior_version", "overrides", "env")
    return {name: getattr(args, name) for name in (*names, "path", "python")}


def _read_standard_input() -> bytes:
    most = 64 << 20  # far past the reader's own limit, which it will name
    if sys.stdin is None:
        raise InputError("standard input is closed")
    return sys.stdin.buffer.read(most)


def _epoch(text: str) -> int | Literal["last"]:
    if text == "last":
        return "last"
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is neither an epoch, counted from 1, nor 'last'")
    return int(text)


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)


def _assignment(text: str) -> tuple[str, str]:
    name, has_value, value = text.partition("=")
    if not name or not has_value:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    return name, value
