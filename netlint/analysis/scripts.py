"""Plans each Engine that a script starts, with the models that the script has saved by then."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from netlint.analysis.backends import Networks
from netlint.analysis.merge import Batch, Occasion
from netlint.analysis.planning import Load, Plan, Show, plan_job
from netlint.checkpoint.saved import Checkpoint
from netlint.checkpoint.store import CheckpointStore
from netlint.checks.reading import refusal
from netlint.job.scenario import Scenario
from netlint.job.script import Start, Transfer
from netlint.loading.check import predict_checkpoint
from netlint.loading.plan import LoadPlan, open_source, plan_loading
from netlint.loading.sources import Source
from netlint.model.findings import Label
from netlint.model.options import Options
from netlint.model.spans import locate
from netlint.source.config import Config


def plan_script(script: Config, steps: list[Start | Transfer], options: Options, networks: Networks) -> Iterator[Plan]:
    """The script decides on task and epoch. A checkpoint of the user's is for the network that it ends with."""
    last = [step for step in steps if isinstance(step, Start)][-1]
    own = replace(options, load=None, task=None, epoch=None, overrides=())
    saved: dict[str, Checkpoint] = {}
    built: dict[int, Scenario] = {}
    for step in steps:
        store = CheckpointStore(script.path, saved)
        if isinstance(step, Start):
            plan = _plan_start(script, step, replace(own, load=options.load) if step is last else own, store)
            built.update((id(step), shown.scenario) for shown in plan.steps if isinstance(shown, Show))
            yield plan
        elif (scenario := built.get(id(step.start))) and (name := step.filename or _last_model(scenario)):
            if step.action != "save":
                yield _plan_load(scenario, Source("load_model", name, step.span), own, store)
            elif not networks.of(scenario).unchecked:
                saved[name] = predict_checkpoint(networks.of(scenario), name)
    if script.failure:
        yield Plan(own, CheckpointStore(), steps=[Batch([refusal(script.failure)])])


def _plan_start(script: Config, start: Start, options: Options, store: CheckpointStore) -> Plan:
    config = replace(script, values=start.settings, failure=None, open_ended=None)
    task = start.settings.get("task", "train")
    if not start.trains and isinstance(task, str):
        options = replace(options, epoch=plan_loading(config, task, options, store).epoch)
    plan = plan_job(config, None, options, store, runner="script")
    return replace(plan, occasion=Occasion(Label(locate(start.span), "the Engine starts here"), start.certain))


def _plan_load(scenario: Scenario, source: Source, options: Options, store: CheckpointStore) -> Plan:
    loading = LoadPlan(store, scenario.task, main_source=source)
    loading.main = open_source(source, store, loading.findings)
    occasion = Occasion(Label(locate(source.span), "loaded here"))
    return Plan(options, store, steps=[Load(scenario, loading)], task=scenario.task, occasion=occasion)


def _last_model(scenario: Scenario) -> str | None:
    """What `Engine.train` leaves behind."""
    model, epoch = scenario.settings.get("model"), scenario.settings.get("num_epochs", 5)
    known = isinstance(model, str) and isinstance(epoch, int) and not scenario.settings.get("pretrain")
    return f"{model}.{epoch:03d}" if known else None
