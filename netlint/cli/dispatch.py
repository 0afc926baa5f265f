"""Finds the command that was asked for, loads it alone, and turns its failures into messages."""

from __future__ import annotations

import argparse
import os
from importlib import import_module
from typing import NoReturn

from netlint import __version__
from netlint.cli.output import complain
from netlint.model.findings import InputError, did_you_mean
from netlint.report.style import printable

COMMANDS = {
    "check": "lint configs (the default)",
    "shapes": "list each layer's shape and parameters",
    "graph": "draw the network",
    "annotate": "write each layer's shape into a comment",
    "inspect": "list the variables of a checkpoint",
    "diff": "say whether one config's checkpoints load into another",
    "releases": "say which releases of RETURNN a config works with",
    "verify": "build a config in real RETURNN, which EXECUTES it, and compare",
    "server": "show findings and shapes in an editor, as a language server",
    "explain": "say what a code such as NL301 means",
}
"""Each name is a module in this package."""
_COMMANDS_ELSEWHERE = {"help": "--help", "version": "--version", "rule": "explain", "lint": "check"}
_OPTIONS_ELSEWHERE = {
    "--output-format": "--format",
    "--config": "--settings",
    "--isolated": "--no-settings",
    "-V": "--version",
}
"""What other linters call these."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """Without the usage, whose ten lines would bury the message."""
        self.exit(2, f"{self.prog}: error: {printable(message)}\n`{self.prog} --help` lists the options.\n")


def dispatch(argv: list[str]) -> int:
    """Run the command in `argv`."""
    try:
        return _run(argv)
    except InputError as error:
        complain(str(error))
    except BrokenPipeError:
        raise
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror or error))
    except Exception as error:
        if os.environ.get("NETLINT_TRACEBACK"):
            raise
        complain(f"netlint crashed, which is its own fault: {error!r}. NETLINT_TRACEBACK=1 shows where.")
    return 2


def _run(argv: list[str]) -> int:
    named = bool(argv) and argv[0] in COMMANDS
    name = argv.pop(0) if named else "check"
    if not named and argv and argv[0].isalpha() and not os.path.lexists(argv[0]):
        _refuse_misspelt_command(argv[0])
    command = import_module(f"netlint.cli.{name}")
    parser = _Parser(
        prog=f"netlint {name}" if named else "netlint",
        description=command.__doc__,
        epilog=None if named else _command_list(),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"netlint {__version__}")
    command.configure(parser)
    try:
        args = _parse(parser, argv)
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else 2
    status: int = command.run(args)
    return status


def _parse(parser: argparse.ArgumentParser, argv: list[str]) -> argparse.Namespace:
    overrides: list[tuple[str, str]] = []
    rest: list[str] = []
    words = iter(argv)
    for word in words:
        if word == "--":
            rest += [f"./{path}" if path.startswith("-") and path != "-" else path for path in words]
        elif word.startswith("++"):
            key, has_value, inline = word[2:].partition("=")
            value = inline if has_value else next(words, None)
            if not key or value is None:
                parser.error(f"{word!r} needs a key and a value, as in ++beam_size 12")
            overrides.append((key, value[1:] if value.startswith("+-") else value))  # RETURNN's way to write a minus
        else:
            rest.append(word)
    args, unknown = parser.parse_known_intermixed_args(rest)
    if unknown:
        word = next((word for word in unknown if word.startswith("-")), unknown[0]).partition("=")[0]
        known = parser._option_string_actions
        close = _OPTIONS_ELSEWHERE[word] if _OPTIONS_ELSEWHERE.get(word) in known else did_you_mean(word, known)
        parser.error(f"unknown argument {word!r}" + (f"; did you mean {close}?" if close else ""))
    if overrides and not hasattr(args, "overrides"):
        parser.error("this command takes no ++key value")
    args.overrides = overrides
    return args


def _refuse_misspelt_command(word: str) -> None:
    if close := _COMMANDS_ELSEWHERE.get(word) or did_you_mean(word, COMMANDS):
        raise InputError(f"{word}: no such file or command; did you mean `netlint {close}`?")


def _command_list() -> str:
    lines = [f"  {name:<10}{summary}" for name, summary in COMMANDS.items()]
    statuses = "exit status: 0 no errors, 1 errors, 2 netlint could not do what was asked"
    return "\n".join(["commands (netlint COMMAND --help):", *lines, "", statuses])
