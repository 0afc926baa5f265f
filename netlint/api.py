"""`lint`, the one function behind the command line, the hook and the pytest plugin."""

from __future__ import annotations

from typing import Any

from netlint.model.options import Options
from netlint.report.report import Report


def lint(*paths: str, **keywords: Any) -> Report:
    """Lint configs."""
    from netlint.pipeline import analyse

    names = ("load", "task", "epoch", "device", "returnn_version", "behavior_version")
    pairs = {name: tuple(keywords.get(name, ())) for name in ("overrides", "env")}
    options = Options(**{name: keywords.get(name) for name in names}, **pairs)
    return Report([analyse(path, options) for path in paths])
