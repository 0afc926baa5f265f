"""What one run gathered, which every format is rendered from."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from netlint.model.findings import Finding
from netlint.model.result import ConfigResult


@dataclass(repr=False)
class Gathered:
    results: list[ConfigResult] = field(default_factory=list)
    passed_over: list[ConfigResult] = field(default_factory=list)
    """Files that are no configs, and that nobody claimed were."""
    run_problems: list[str] = field(default_factory=list)
    """What went wrong apart from any one config."""
    suppressed: int = 0
    baselined: int = 0
    strict: bool = False
    fixes_tried: Literal["safe", "all"] | None = None
    """The fixes that were made before this run. Any of that kind still on offer did not work."""

    @property
    def findings(self) -> list[Finding]:
        """Of every severity, config by config."""
        return [finding for result in self.results for finding in result.findings]

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "error"]

    @property
    def warnings(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "warning"]

    @property
    def problems(self) -> list[str]:
        """What netlint could not do, such as read a file."""
        return list(dict.fromkeys([*self.run_problems, *(text for r in self.results for text in r.problems)]))


def count_layers(result: ConfigResult) -> tuple[int, int]:
    """How many layers were checked, and how many were not."""
    unchecked = sum(layer.unchecked is not None for layer in result.layers.values())
    return len(result.layers) - unchecked, unchecked
