"""Every way in ends here, so that each has the project's settings, plugins, suppressions and baseline."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import FrameType
from typing import TYPE_CHECKING, Any

from netlint.model import codes
from netlint.model.findings import InputError
from netlint.model.options import Options
from netlint.model.result import ConfigResult
from netlint.project.baseline import Baseline
from netlint.project.discovery import Candidate, Discovery
from netlint.project.settings import Settings, shortest_path
from netlint.project.settings_file import SettingsFinder
from netlint.report.gathered import count_layers
from netlint.report.report import Report
from netlint.run.outcomes import outcomes_of
from netlint.run.request import Request

if TYPE_CHECKING:
    from netlint.analysis.pipeline import Content


@dataclass
class Run:
    """What the user asks for, before the settings of each config fill in the rest. See `netlint.lint`."""

    options: Options = field(default_factory=Options)
    select: tuple[str, ...] | None = None
    ignore: tuple[str, ...] = ()
    strict: bool = False
    settings: str | os.PathLike[str] | bool = True
    baseline: str | os.PathLike[str] | bool = True
    processes: int = 1
    cache: bool = False
    progress: bool = False
    _baselines: dict[str, Baseline] = field(default_factory=dict, init=False)

    @cached_property
    def finder(self) -> SettingsFinder:
        return SettingsFinder(self.settings)

    def options_for(self, path: str) -> Options:
        return self.finder.find(path).complete(self.options, path)

    def lint_files(
        self, paths: list[str], text: str | bytes | None = None, *, skip_other_files: bool = False
    ) -> Report:
        """Configs, and those found in directories. `text` stands in for the content of the one path."""
        discovery = Discovery(self.finder)
        candidates = discovery.candidates(paths, skip_other_files=skip_other_files, search=text is None)
        report = self.lint(dict.fromkeys(candidates, text))
        report.run_problems[:0] = discovery.problems
        if self.strict and not (report.results or report.problems or skip_other_files):
            report.run_problems.append(f"{', '.join(paths)}: no RETURNN config is there, so --strict cannot pass")
        return report

    def lint_object(self, config: Any, caller: FrameType | None = None) -> Report:
        """A config that exists as a Python object. One with no file has the settings of the working directory."""
        from netlint.live.opening import live_config  # loads every stage, which a cached run does without

        live = live_config(config, caller)
        return self.lint({Candidate(live.path, claimed=True): live.open})

    def lint_jobs(self, jobs: Any) -> Report:
        from netlint.live.recipes import recipe_of, unfinished_jobs

        recipes = filter(None, map(recipe_of, unfinished_jobs(jobs)))
        return self.lint({Candidate(shortest_path(recipe.path), claimed=False): recipe.open for recipe in recipes})

    def lint(self, configs: dict[Candidate, Content]) -> Report:
        self._baseline_for(Settings())  # a bad one that was asked for by name stops the run
        report, requests = Report(strict=self.strict), dict[Candidate, Request]()
        for candidate, content in configs.items():
            try:
                self._baseline_for(self.finder.find(candidate.path))
                requests[candidate] = Request(candidate.path, self.options_for(candidate.path), content)
            except InputError as error:
                report.run_problems.append(str(error))
        outcomes = outcomes_of([*requests.values()], processes=self.processes, cache=self.cache, progress=self.progress)
        for (path, claimed), (result, suppressed, _) in zip(requests, outcomes, strict=True):
            if result.skipped and not claimed:
                report.passed_over.append(result)
                continue
            if result.skipped:
                result.problems.append(f"{path}: not linted: {result.skipped}")
            if self.strict:
                _warn_if_nothing_was_checked(result)
            settings = self.finder.find(path)
            selection = settings.selection_for(path, self.select, self.ignore)
            result.findings = [finding for finding in result.findings if finding.code in selection]
            if accepted := self._baseline_for(settings):
                report.baselined += accepted.hide_accepted(result)
            report.suppressed += suppressed
            report.results.append(result)
        return report

    def _baseline_for(self, settings: Settings) -> Baseline | None:
        """The one chosen, else that of the settings."""
        if not isinstance(self.baseline, bool):
            path = os.fspath(self.baseline)
        elif self.baseline and settings.baseline:
            path = shortest_path(settings.baseline)
        else:
            return None
        if path not in self._baselines:
            self._baselines[path] = Baseline(path)
        return self._baselines[path]


def _warn_if_nothing_was_checked(result: ConfigResult) -> None:
    """The note that says why becomes a warning, unless there is one already, or an error."""
    gaps = [finding for finding in result.findings if finding.code == codes.NOT_CHECKED]
    is_said = any(x.severity == "error" for x in result.findings) or any(x.severity == "warning" for x in gaps)
    if gaps and not is_said and not count_layers(result)[0]:
        warning = replace(gaps[0], severity="warning", note="No layer could be checked, which fails --strict.")
        result.findings[result.findings.index(gaps[0])] = warning
