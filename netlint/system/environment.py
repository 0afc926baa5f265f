"""Where a Python environment keeps its packages."""

from __future__ import annotations

import json
import os
import sys
from functools import cache

from netlint.model.findings import InputError

_SECONDS = 30
_ASK = "import json, sys; print(json.dumps(sys.path))"


@cache
def package_folders(python: str | None = None) -> tuple[str, ...]:
    """The import path of this interpreter or environment; by default, of netlint's own."""
    entries = sys.path[1:] if python is None else _ask(python)
    return tuple(dict.fromkeys(entry for entry in entries if os.path.isabs(entry) and os.path.isdir(entry)))


def _ask(python: str) -> list[str]:
    import shutil
    import subprocess

    program = shutil.which(os.path.join(python, "bin", "python") if os.path.isdir(python) else python)
    if program is None:
        raise InputError(f"python: {python} is neither an interpreter nor an environment")
    try:
        # In another folder, so that nothing beside the config can stand in for `json`.
        done = subprocess.run(
            [os.path.abspath(program), "-c", _ASK], capture_output=True, timeout=_SECONDS, check=True, cwd=os.sep
        )
        return [str(entry) for entry in json.loads(done.stdout.splitlines()[-1])]
    except (OSError, subprocess.SubprocessError, ValueError, IndexError, TypeError) as error:
        raise InputError(f"python: {python} does not tell its import path: {error}") from None
