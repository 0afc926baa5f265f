"""The command line. Each command is a module with `configure(parser)` and `run(args) -> exit status`."""

from __future__ import annotations

import gc
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import NoReturn

INTERRUPTED = 130
PIPE_CLOSED = 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and give its exit status."""
    try:
        from netlint.cli.dispatch import dispatch

        status = dispatch(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        return PIPE_CLOSED


def run_and_exit() -> NoReturn:
    """The `netlint` program: `main`, in a process that is ours to tune and to end."""
    # Importing libcst and parsing make many objects and next to no garbage.
    gc.set_threshold(500_000, 10, 10)
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
        getattr(sys, name).reconfigure(errors="backslashreplace")
    status = main()
    if status in (0, 1) and (sys.getprofile() or sys.gettrace() or "cProfile" in sys.modules):
        sys.exit(status)
    try:
        import atexit

        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        os._exit(status)  # freeing every syntax tree first would take longer than some runs
