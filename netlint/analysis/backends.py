"""Turns a scenario into a `Network`, which is all that the checks and commands after this read."""

from __future__ import annotations

from netlint.job.scenario import Scenario
from netlint.job.select import in_effect
from netlint.model.network import Network
from netlint.model.options import Options
from netlint.model.values import Unknown
from netlint.propagate.build import propagate
from netlint.source.syntax.comments import Comments


class Networks:
    """The networks of one config. Each is built once, by the backend that its scenario calls for."""

    def __init__(self, options: Options, comments: Comments) -> None:
        self.comments = comments
        self._options = options
        self._built: dict[int, tuple[Scenario, Network]] = {}

    def of(self, scenario: Scenario) -> Network:
        if id(scenario) not in self._built:
            self._built[id(scenario)] = scenario, self._build(scenario)
        return self._built[id(scenario)][1]

    @property
    def crashes(self) -> list[str]:
        return [crash for _, network in self._built.values() for crash in network.crashes]

    def _build(self, scenario: Scenario) -> Network:
        if isinstance(scenario.network, Unknown):
            return Network(unchecked=scenario.network.cause)
        with in_effect(scenario):
            return propagate(scenario, self._options.plugins, self.comments)
