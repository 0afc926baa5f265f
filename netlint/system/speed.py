"""Tuning of Python itself. Each trick is here because it was measured to earn its place, and says by how much."""

from __future__ import annotations

import gc


def collect_rarely() -> None:
    """For a process that is ours. Importing libcst and parsing make many objects and next to no garbage."""
    gc.set_threshold(500_000, 10, 10)


def skip_last_collection() -> None:
    """Just before the process ends, when walking every syntax tree would free only what the system takes anyway."""
    gc.freeze()
