"""Choose and apply the edits that findings offer. A safe edit is kept only if linting again shows that it was."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

from netlint.model.findings import Edit
from netlint.model.result import ConfigResult
from netlint.report.fixable import fixable
from netlint.rewrite.edits import Editor

_MOST_ROUNDS = 10
Lint = Callable[[bytes], ConfigResult]
LintLayouts = Callable[[bytes], list[ConfigResult]]
Fix = tuple[Edit, ...]
"""The edits of one finding, which make sense only together."""


class Fixed(NamedTuple):
    content: bytes
    findings: int


def fix(content: bytes, lint: Lint, lint_as_it_runs: LintLayouts, *, unsafe: bool, path: str | None = None) -> Fixed:
    """`lint` gives the findings to fix; `lint_as_it_runs` previews nothing, hides nothing, and tries each device.

    `content` is that of the config, or of the module at `path`.
    """
    count = 0
    for _ in range(_MOST_ROUNDS):
        result = lint(content)
        offered = Counter(finding.edits for finding in fixable(result, path))
        doubtful = [edits for edits in offered if not all(edit.safe for edit in edits)]
        if not offered or (len(doubtful) == len(offered) and not unsafe):
            break
        trial = _Trial(content, lint, lint_as_it_runs, result)
        chosen = trial.harmless([edits for edits in offered if edits not in doubtful]) or (doubtful if unsafe else [])
        changed, applied = trial.editor.apply([edit for edits in chosen for edit in edits])
        if changed == content:
            break
        content, count = changed, count + sum(offered[edits] for edits in chosen if set(edits) <= set(applied))
    return Fixed(content, count)


class _Trial:
    """A dict in a helper function serves many layers, so an edit that suits one may change another."""

    def __init__(self, content: bytes, lint: Lint, lint_as_it_runs: LintLayouts, result: ConfigResult) -> None:
        self.editor = Editor(content)
        self._lint, self._lint_as_it_runs = lint, lint_as_it_runs
        self._said = _said(result, "error", "warning")
        self._to_rewrite = _to_rewrite(result)
        self._before = lint_as_it_runs(content)

    def harmless(self, fixes: list[Fix], kept: tuple[Fix, ...] = ()) -> list[Fix]:
        """Those of the fixes that leave the network as it is, found by halving."""
        if not fixes or self._keeps_the_network([*kept, *fixes]):
            return fixes
        if len(fixes) == 1:
            return []
        first = self.harmless(fixes[: len(fixes) // 2], kept)
        return first + self.harmless(fixes[len(fixes) // 2 :], (*kept, *first))

    def _keeps_the_network(self, fixes: list[Fix]) -> bool:
        edits = [edit for group in fixes for edit in group]
        changed, applied = self.editor.apply(edits)
        if len(applied) < len(edits):
            return False
        for before, after in zip(self._before, self._lint_as_it_runs(changed), strict=True):
            if after.problems or _said(after, "error") - _said(before, "error") or _network(after) != _network(before):
                return False
        result = self._lint(changed)
        return bool(self._said - _said(result, "error", "warning")) and _to_rewrite(result) <= self._to_rewrite


def _to_rewrite(result: ConfigResult) -> set[str | None]:
    """The layers that want a value replaced. One that comes to want that has been handed another's."""
    return {x.layer for x in result.findings if any(edit.safe and edit.action == "replace" for edit in x.edits)}


def _said(result: ConfigResult, *severities: str) -> set[tuple[str, str | None, str]]:
    return {(found.code, found.layer, found.message) for found in result.findings if found.severity in severities}


def _network(result: ConfigResult) -> Any:
    layers = {name: (layer.output, layer.sources, layer.state) for name, layer in result.layers.items()}
    return layers, result.params, result.networks
