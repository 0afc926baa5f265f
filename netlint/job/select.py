"""Chooses the networks that RETURNN would build from a config."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from netlint.job.faults import Undecided, stand_in
from netlint.job.inputs import inputs_of
from netlint.job.job import Job
from netlint.job.model_call import model_call
from netlint.job.netdicts import Fingerprints, walk
from netlint.job.scenario import Device, Scenario
from netlint.job.schedule import Epoch, Period, Schedule
from netlint.job.settings import text_setting
from netlint.job.versions import dialect_of, release_of
from netlint.model.callables import ExternalCall
from netlint.model.options import Options
from netlint.model.values import Unknown, key_span, shallow_copy, value_span
from netlint.source.config import Config
from netlint.source.read import ParsedConfig

Evaluate = Callable[[str | None], Config]
"""Gives the config as evaluated for a task; for None, for the task that it names itself."""

SEARCH = "search"
UNFINISHED = "netlint.unfinished"
"""A call of this stands for a value that a Sisyphus job has yet to compute."""
_ABSENT = object()


class Stage(NamedTuple):
    """A period of training, and the scenario that it shares with all periods of the same graph."""

    period: Period
    scenario: Scenario


class Selector:
    """The scenarios of one config in one task. Raises `SettingError` or `Undecided` if it cannot tell which RETURNN."""

    def __init__(
        self, config: Config, options: Options, task: str | None = None, prints: Fingerprints | None = None
    ) -> None:
        self.config = config
        self.options = options
        self.settings = config.settings()
        if self.settings.doubt:  # the evaluation stopped early, and what follows may change anything
            raise Undecided(self.settings.doubt)
        self.settings.doubt = config.open_ended
        self.task = task or options.task or text_setting(self.settings, "task", "train")
        self.settings["task"] = self.task
        self.dialect = dialect_of(self.settings, options)
        self.job = Job(config, self.settings, self.task, self.dialect.release)
        self.prints = prints or Fingerprints()
        self.schedule = Schedule(self.settings, self.prints)
        self._stages: list[Stage] | None = None
        self._by_epoch: dict[Epoch, Stage] = {}

    def stages(self) -> list[Stage]:
        """All of training, in order."""
        if self._stages is None:
            with _globals_set(self.config, {"task": self.task}):
                periods = self.schedule.periods()
            graphs = [self.prints.of(period.network) for period in periods] if len(periods) > 1 else [0]
            scenarios: dict[int, Scenario] = {}
            for graph, period in zip(graphs, periods, strict=True):
                earlier = scenarios.get(graph) or self._scenario(period.network)
                scenarios[graph] = earlier._replace(epochs=join_epochs(earlier.epochs, period.epochs))
            if len(scenarios) == 1:
                scenarios = {graph: scenario._replace(epochs=()) for graph, scenario in scenarios.items()}
            self._stages = [Stage(period, scenarios[graph]) for graph, period in zip(graphs, periods, strict=True)]
        return self._stages

    def at(self, epoch: Epoch) -> Stage:
        """The stage of one epoch, or the final one. After `stages`, an equal graph gives the same scenario."""
        if epoch not in self._by_epoch:
            self._by_epoch[epoch] = self._find(epoch)
        return self._by_epoch[epoch]

    def _find(self, epoch: Epoch) -> Stage:
        stages = self._stages or []
        if (
            stages
            and epoch == "last"
            and not stages[-1].period.pretraining
            and isinstance(stages[-1].period.network, dict)
        ):
            return stages[-1]
        for stage in stages:
            if epoch != "last" and epoch in stage.period.epochs and isinstance(stage.period.network, dict):
                return stage
        with _globals_set(self.config, {"task": self.task}):
            period = self.schedule.at(epoch)
        for stage in reversed(stages):
            network = stage.period.network
            if network is period.network or self.prints.of(network) == self.prints.of(period.network):
                return Stage(period, stage.scenario)
        return Stage(period, self._scenario(period.network))

    def of_model(self, epoch: int | None) -> Scenario:
        """For the PyTorch backend, which has one model for all epochs."""
        inputs = inputs_of(self.job)
        call = model_call(self.job, list(inputs) if isinstance(inputs, dict) else [], epoch)
        return Scenario(self.config, self.settings, call, inputs, self.task, self.dialect, self._device())

    def _scenario(self, network: Any) -> Scenario:
        settings = self.settings
        overrides = stage_overrides(network)
        if overrides:
            settings = shallow_copy(settings)
            for key, value in overrides.items():
                settings[key] = value
                if (place := key_span(overrides, key)) and (span := value_span(overrides, key)):
                    settings.key_spans[key], settings.value_spans[key] = place, span
        inputs = inputs_of(self.job.in_stage(settings))
        scenario = Scenario(self.config, settings, network, inputs, self.task, self.dialect)
        try:
            default_input = text_setting(settings, "default_input", "data")
            default_target = text_setting(settings, "target", "classes")
        except Undecided as stop:
            return scenario._replace(inputs=stand_in(stop), device=self._device())
        return scenario._replace(default_input=default_input, default_target=default_target, device=self._device())

    def _device(self) -> Device | None:
        if self.options.device:
            return self.options.device
        with suppress(Undecided):
            name = text_setting(self.settings, "device", "")
            if name.startswith("gpu"):
                return "gpu"
            if name.startswith("cpu"):
                return "cpu"
        return None


def stage_overrides(network: Any) -> dict[Any, Any]:
    """The settings that a net dict replaces for as long as it is in use."""
    overrides = network.get("#config") if isinstance(network, dict) else None
    return overrides if isinstance(overrides, dict) else {}


@contextmanager
def in_effect(scenario: Scenario) -> Iterator[None]:
    """Lets the config's functions see the scenario's task and "#config", as RETURNN writes them into their globals."""
    with _globals_set(scenario.config, {**stage_overrides(scenario.network), "task": scenario.task}):
        yield


@contextmanager
def _globals_set(config: Config, values: dict[Any, Any]) -> Iterator[None]:
    before = {key: config.values.get(key, _ABSENT) for key in values}
    config.values.update(values)
    try:
        yield
    finally:
        for key, value in before.items():
            if value is _ABSENT:
                config.values.pop(key, None)
            else:
                config.values[key] = value


def join_epochs(runs: tuple[range, ...], *more: range) -> tuple[range, ...]:
    """The same epochs, in order and in as few runs as can be."""
    joined: list[range] = []
    for run in sorted(filter(None, (*runs, *more)), key=lambda run: run.start):
        if joined and run.start <= joined[-1].stop:
            joined[-1] = range(joined[-1].start, max(joined[-1].stop, run.stop))
        else:
            joined.append(run)
    return tuple(joined)


def search_config(training: Selector, evaluate: Evaluate) -> Config:
    """The config as search sees it. It is evaluated again only if it asked for the task."""
    return evaluate(SEARCH) if "task" in training.config.keys_read else training.config


def has_search_graph(training: Selector, search: Selector, epoch: Epoch) -> bool:
    """Whether search builds something that training does not."""
    trained, searched = training.at(epoch).scenario.network, search.at(epoch).scenario.network
    for value in walk(searched):
        # A layer that searches has a beam, whatever its class is called.
        if isinstance(value, dict) and "class" in value and ("beam_size" in value or value.get("only_on_search")):
            return True
    return searched is not trained and training.prints.of(searched) != training.prints.of(trained)


def evaluator(parsed: ParsedConfig, options: Options) -> Evaluate:
    release = release_of(options)

    def evaluate(task: str | None) -> Config:
        return parsed.evaluate(task, options.overrides, options.env, release, skip_own_calls)

    return evaluate


def skip_own_calls(call: ExternalCall) -> Any:
    """`netlint.guard(...)` in a config changes nothing."""
    if call.path == UNFINISHED:
        return Unknown("it is the output of a Sisyphus job that has not run yet", call.span)
    # A copy of netlint beside the config is read like any sibling, and then its lazy names have no path.
    is_ours = call.path.startswith(("netlint.guard", "netlint.lint")) if call.path else call.name == "guard"
    return Unknown("it calls netlint", call.span) if is_ours else NotImplemented
