"""The outcome of one run, which every format is rendered from."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import Literal

from netlint.model.findings import Finding, did_you_mean
from netlint.model.result import ConfigResult
from netlint.model.shapes import Shape, Size


@dataclass(repr=False)
class Report:
    """What `netlint.lint` found. Its properties and methods are public; its fields are not."""

    results: list[ConfigResult] = field(default_factory=list)
    passed_over: list[ConfigResult] = field(default_factory=list)
    """Files that are no net-dict configs, and that nobody claimed were."""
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

    @property
    def exit_status(self) -> int:
        """That of the `netlint` command: 2 for problems, else 1 for errors (if strict, warnings too), else 0."""
        return 2 if self.problems else int(any(self.fails(finding) for finding in self.findings))

    @property
    def ok(self) -> bool:
        return self.exit_status == 0

    def fails(self, finding: Finding) -> bool:
        """Whether this finding fails the run."""
        return finding.severity == "error" or (self.strict and finding.severity == "warning")

    def shape(self, layer: str, config: str | os.PathLike[str] | None = None) -> Shape | None:
        """A layer's output, or None if netlint cannot know it. Raises `KeyError` if there is no such layer."""
        result = self._result(config)
        if layer in result.layers:
            return result.layers[layer].output
        if result.unchecked:
            return None
        close = did_you_mean(layer, result.layers)
        raise KeyError(f"{result.config} has no layer {layer!r}" + (f"; did you mean {close!r}?" if close else ""))

    def parameters(self, config: str | os.PathLike[str] | None = None) -> dict[str, tuple[Size, ...] | None]:
        """The shape of each parameter, by its name in a checkpoint."""
        return {name: parameter.shape for name, parameter in self._result(config).params.items()}

    def _result(self, config: str | os.PathLike[str] | None) -> ConfigResult:
        if config is None:
            if len(self.results) != 1:
                raise ValueError(f"this report covers {len(self.results)} configs: say which with config=")
            return self.results[0]
        for result in self.results:
            if os.path.abspath(result.config) == os.path.abspath(config):
                return result
        raise KeyError(f"{os.fspath(config)} is not among the configs that were linted")

    def __str__(self) -> str:
        from netlint.report.style import line_start
        from netlint.report.text import render_text

        return "\n".join([render_text(self), *map(line_start, self.problems)])

    def __repr__(self) -> str:
        counts = f"{len(self.errors)} errors, {len(self.warnings)} warnings, {len(self.problems)} problems"
        return f"<Report on {len(self.results)} configs: {counts}>"


def count_layers(result: ConfigResult) -> tuple[int, int]:
    """How many layers were checked, and how many were not."""
    unchecked = sum(layer.unchecked is not None for layer in result.layers.values())
    return len(result.layers) - unchecked, unchecked
