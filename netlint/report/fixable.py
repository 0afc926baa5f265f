"""Which findings `--fix` would try to remove."""

from __future__ import annotations

import os
from collections import Counter

from netlint.model.findings import Finding
from netlint.model.result import ConfigResult


def fixable(result: ConfigResult, path: str | None = None) -> list[Finding]:
    """Those with edits in the config itself, or else at `path`. Where layers differ over one place, none is taken."""
    own = os.path.abspath(path or result.config)
    offers = [x for x in result.findings if x.edits and all(os.path.abspath(e.location.path) == own for e in x.edits)]
    wishes = Counter((edit.location, edit.option) for edits in {x.edits for x in offers} for edit in edits)
    return [x for x in offers if all(wishes[edit.location, edit.option] == 1 for edit in x.edits)]


def is_safe(finding: Finding) -> bool:
    return all(edit.safe for edit in finding.edits)
