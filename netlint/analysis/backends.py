"""Turns a scenario into a `Network`, which is all that the checks and commands after this read."""

from __future__ import annotations

from netlint.job.model_call import ModelCall
from netlint.job.scenario import Scenario
from netlint.job.select import in_effect
from netlint.model.network import Network
from netlint.model.options import Options
from netlint.model.values import Unknown
from netlint.propagate.build import propagate
from netlint.propagate.graph.nodes import Precedents
from netlint.propagate.registry import plugin_modules
from netlint.source.interpreter.machine import Framework, Machine
from netlint.source.syntax.comments import Comments


class Networks:
    """The networks of one config. Each is built once, by the backend that its scenario calls for."""

    def __init__(self, options: Options, comments: Comments) -> None:
        self.comments = comments
        self._options = options
        self._built: dict[int, tuple[Scenario, Network]] = {}
        self._precedents = Precedents()

    def of(self, scenario: Scenario) -> Network:
        if id(scenario) not in self._built:
            self._built[id(scenario)] = scenario, self._build(scenario)
        return self._built[id(scenario)][1]

    def borrow(self, scenario: Scenario, stricter: Scenario) -> None:
        """Spares building `scenario`, if there is nothing wrong or unknown in one that asks more of the same graph."""
        network = self.of(stricter)
        if network.is_complete and all(finding.severity == "note" for finding in network.findings):
            self._built.setdefault(id(scenario), (scenario, network))

    @property
    def crashes(self) -> list[str]:
        return [crash for _, network in self._built.values() for crash in network.crashes]

    def _build(self, scenario: Scenario) -> Network:
        if isinstance(scenario.network, Unknown):
            return Network(unchecked=scenario.network.cause)
        with in_effect(scenario):
            if isinstance(scenario.network, ModelCall):
                from netlint.modules.build import build_model  # a net dict does without all that

                return build_model(scenario)
            return propagate(scenario, self._options.plugins, self.comments, self._precedents)


def torch_framework(options: Options, vm: Machine) -> Framework:
    """What the evaluator needs in order to read a config for the PyTorch backend."""
    from netlint.modules.bridge import Bridge
    from netlint.modules.registry import load_rules

    return Bridge(load_rules(plugin_modules(options.plugins)), vm)
