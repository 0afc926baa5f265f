"""What RETURNN would do with a config, as a list of steps. Nothing is built here."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from netlint.analysis.merge import Batch, Occasion
from netlint.analysis.opening import Runner
from netlint.checkpoint.store import CheckpointStore
from netlint.checks.reading import no_network, refusal
from netlint.checks.settings import check_settings
from netlint.checks.stages import check_stage_keys
from netlint.job.faults import SettingError, Undecided, stand_in
from netlint.job.job import Job
from netlint.job.model_call import is_for_mini_returnn
from netlint.job.scenario import Scenario
from netlint.job.select import SEARCH, Evaluate, Selector, Stage, has_search_graph, join_epochs, search_config
from netlint.loading.plan import LoadPlan, plan_loading
from netlint.model import codes
from netlint.model.findings import Finding
from netlint.model.options import Options
from netlint.model.values import span_of
from netlint.source.config import Config

MAX_NETWORKS = 64
"""Distinct stages that are built for one config."""


class Build(NamedTuple):
    """RETURNN builds a network."""

    scenario: Scenario
    never: str | None = None
    """Why RETURNN does not get this far, so that a fault here is only a warning."""
    stricter: Scenario | None = None
    """Gives the same network, unless it has a fault."""


class Handover(NamedTuple):
    """Training moves on to another network, and takes its parameters along."""

    before: Stage
    after: Stage


class Load(NamedTuple):
    """RETURNN fills a network from checkpoints."""

    scenario: Scenario
    loading: LoadPlan
    selector: Selector | None = None
    """Gives the other networks that the checkpoint might have been saved from."""


class Start(NamedTuple):
    """RETURNN reads the settings and makes the datasets."""

    job: Job


class Feed(NamedTuple):
    """RETURNN takes the first step with a network."""

    job: Job
    scenario: Scenario
    is_final: bool = False


class Show(NamedTuple):
    """This is the network whose layers and parameters the result shows."""

    scenario: Scenario
    is_final: bool = False
    """Shape comments speak of the final network."""


Step = Start | Build | Handover | Load | Feed | Show | Batch
"""A `Batch` holds what is known without a network, at its place in RETURNN's order."""


@dataclass
class Plan:
    """One start of RETURNN."""

    options: Options
    store: CheckpointStore
    configs: list[Config] = field(default_factory=list)
    """Every evaluation of the config that the steps come from."""
    steps: list[Step] = field(default_factory=list)
    task: str = "train"
    epochs: tuple[range, ...] = ()
    """All of training, if that is what the steps cover."""
    unchecked: str | None = None
    """Why RETURNN gets to no network, or netlint cannot tell to which."""
    occasion: Occasion | None = None
    runner: Runner = "rnn"


def plan_network(config: Config, options: Options, store: CheckpointStore) -> Plan:
    """Only the network of `options.epoch`, by default the final one."""
    plan = Plan(options, store, [config])
    if selector := _selector(plan):
        is_torch = selector.job.backend == "torch"
        scenario = (
            selector.of_model(_number(options.epoch or 1))
            if is_torch
            else selector.at(options.epoch or "last").scenario
        )
        plan.steps += [Build(scenario), Show(scenario)]
    return plan


def plan_job(
    config: Config, evaluate: Evaluate | None, options: Options, store: CheckpointStore, *, runner: Runner
) -> Plan:
    """The selected task in full, then the search graph, unless the config cannot be had for another task."""
    plan = Plan(options, store, [config], runner=runner)
    selector = _selector(plan)
    if selector is None:
        return plan
    plan.steps += [Batch(check_settings(selector, run_by_rnn=runner == "rnn")), Start(selector.job)]
    if selector.job.backend == "torch":
        return _plan_model(plan, selector)
    loading = plan_loading(config, plan.task, options, store)
    training = plan.task == "train"
    every_stage = training and options.epoch is None
    if every_stage:
        _plan_stages(plan, selector, loading.resumes_after or 1)
    stage = selector.at(options.epoch or ("last" if training else loading.epoch))
    plan.steps.append(Build(stage.scenario))
    if not every_stage:
        plan.steps.append(Batch([*check_stage_keys(stage, selector.settings)], plan.task))
    # With nothing to load, a narrowed run need not work out the stage that it would be loaded into.
    needs_own_stage = every_stage or loading.main is not None or loading.preloads
    plan.steps.append(Load((selector.at(loading.epoch) if needs_own_stage else stage).scenario, loading, selector))
    is_final = stage.scenario is selector.at("last").scenario
    plan.steps += [Feed(selector.job, stage.scenario, is_final), Show(stage.scenario, is_final)]
    if training and options.task is None and evaluate:
        _plan_search(plan, selector, evaluate)
    if runner == "script":  # it makes its own datasets, and decides what to do with the network
        plan.steps = [step for step in plan.steps if not isinstance(step, (Start, Feed))]
    return plan


def _plan_model(plan: Plan, selector: Selector) -> Plan:
    """The PyTorch engine makes one model, loads it, and keeps it."""
    plan.store.read_state_dicts(for_training=plan.task == "train")
    loading = plan_loading(selector.config, plan.task, plan.options, plan.store)
    scenario = selector.of_model(_number(plan.options.epoch or loading.epoch))
    if is_for_mini_returnn(selector.job):  # its start-up is not RETURNN's
        note = Finding(codes.NOT_CHECKED, "note", "only the model was checked, because the config is for MiniReturnn")
        plan.steps = [Batch([note]), Build(scenario), *[Load(scenario, loading)] * (plan.options.load is not None)]
    else:
        plan.steps += [Build(scenario), Load(scenario, loading), Feed(selector.job, scenario, is_final=True)]
    plan.steps.append(Show(scenario, is_final=True))
    return plan


def _number(epoch: int | str) -> int | None:
    return epoch if isinstance(epoch, int) else None


def _selector(plan: Plan) -> Selector | None:
    config = plan.configs[0]
    try:
        if config.failure is None:
            selector = Selector(config, plan.options)
            plan.task = selector.task
            return selector
        why = stand_in(config.failure)
    except (SettingError, Undecided) as stop:
        why = stand_in(stop)
    plan.unchecked = why.cause
    plan.steps.append(Batch([no_network("the network was", why)]))
    return None


def _plan_stages(plan: Plan, selector: Selector, first: int) -> None:
    """Training that goes on from a saved epoch never builds the networks before that."""
    stages = [stage for stage in selector.stages() if not stage.period.epochs or stage.period.epochs.stop > first]
    planned = set[int]()
    plan.epochs = join_epochs((), *(stage.period.epochs for stage in stages))
    final = selector.at("last").scenario
    unsmoothed = _final_but_for_smoothing(selector, stages, final)
    for before, stage in zip([None, *stages], stages, strict=False):
        scenario, epochs = stage.scenario, stage.period.epochs
        planned.add(id(scenario))
        if len(planned) > MAX_NETWORKS:
            message = f"the stages from epoch {epochs.start} on were not checked, except for the final one"
            note = f"netlint's limit is {MAX_NETWORKS} distinct networks for one config; --epoch checks any other."
            plan.steps.append(Batch([Finding(codes.LIMIT_REACHED, "warning", message, note=note)]))
            break
        plan.steps.append(Batch([*check_stage_keys(stage, selector.settings)], "train", (epochs,) if epochs else ()))
        plan.steps += [
            Build(scenario, stricter=final if scenario is unsmoothed else None),
            Feed(selector.job, scenario),
        ]
        if before and before.scenario is not scenario and epochs and before.period.epochs.stop == epochs.start:
            plan.steps.append(Handover(before, stage))
    if stages and all(stage.scenario is not final for stage in stages) and isinstance(final.network, dict):
        last = stages[-1].period.epochs
        ends = f"ends with epoch {last.stop - 1}, before pretraining reaches" if last else "never gets to"
        plan.steps.append(Build(final, never=f"Training {ends} this network."))


def _final_but_for_smoothing(selector: Selector, stages: list[Stage], final: Scenario) -> Scenario | None:
    """Pretraining usually ends with the final network, less its label smoothing, which only asks more of a target."""
    last = next((stage.scenario for stage in reversed(stages) if stage.scenario is not final), None)
    if last is None or span_of(last.network) != span_of(final.network):  # Notes would point at the other's text.
        return None
    return last if selector.prints.as_if_smoothed(last.network) == selector.prints.of(final.network) else None


def _plan_search(plan: Plan, training: Selector, evaluate: Evaluate) -> None:
    config, epoch = search_config(training, evaluate), plan.options.epoch or "last"
    if config is not training.config:
        plan.configs.append(config)
    if config.failure:
        plan.steps.append(Batch([refusal(config.failure)], SEARCH))
        return
    try:
        search = Selector(config, plan.options, SEARCH, training.prints)
    except (SettingError, Undecided) as stop:
        plan.steps.append(Batch([no_network("the search graph was", stand_in(stop))], SEARCH))
        return
    if not has_search_graph(training, search, epoch):
        return
    plan.steps.append(Build(search.at(epoch).scenario))
    loading = plan_loading(config, SEARCH, plan.options, plan.store)
    if loading.main is not None:
        plan.steps.append(Load(search.at(loading.epoch).scenario, loading))
    elif any(loading.applies(preload) for preload in loading.preloads):
        # Before training has saved anything, that search would find no model is no news.
        news = [finding for finding in loading.findings if finding.code != codes.CHECKPOINT_NOT_COMPARED]
        plan.steps.append(Load(search.at(epoch).scenario, replace(loading, findings=news)))
