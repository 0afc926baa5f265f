"""The outcome of one run, as the Python API gives it."""

from __future__ import annotations

import os

from netlint.model.findings import Finding, did_you_mean
from netlint.model.result import ConfigResult
from netlint.model.shapes import Shape, Size
from netlint.report.gathered import Gathered
from netlint.report.style import line_start
from netlint.report.text import render_text


class Report(Gathered):
    """What `netlint.lint` found. Its properties and methods are public; its fields are not."""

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
        return "\n".join([render_text(self), *map(line_start, self.problems)])

    def __repr__(self) -> str:
        counts = f"{len(self.errors)} errors, {len(self.warnings)} warnings, {len(self.problems)} problems"
        return f"<Report on {len(self.results)} configs: {counts}>"
