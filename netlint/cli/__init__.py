"""The command line. Each command is a module with `configure(parser)` and `run(args) -> exit status`."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from netlint.cli.dispatch import dispatch
from netlint.system import speed

INTERRUPTED = 130
PIPE_CLOSED = 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and give its exit status."""
    try:
        status = dispatch(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        return PIPE_CLOSED


def run_and_exit() -> NoReturn:
    """The `netlint` program: `main`, in a process that is ours to tune and to end."""
    speed.collect_rarely()
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
        getattr(sys, name).reconfigure(errors="backslashreplace")
    status = main()
    if status not in (0, 1):
        with contextlib.suppress(OSError):  # output that could not be written would fail once more as Python ends
            sys.stdout.close()
    speed.exit_untidily(status)
