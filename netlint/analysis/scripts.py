"""Checks each Engine that a script starts, against the models that the script has saved by then."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from netlint.checkpoint.saved import Checkpoint
from netlint.checks.reading import locate, refusal
from netlint.job.recognise import other_backend
from netlint.job.scenario import Scenario
from netlint.job.script import ScriptFollower, Start, Transfer
from netlint.job.versions import release_of
from netlint.loading.check import check_loading, predict_checkpoint
from netlint.loading.plan import LoadPlan, open_source, plan_loading
from netlint.loading.sources import Source
from netlint.model.findings import Label
from netlint.model.options import Options
from netlint.source.config import Config
from netlint.source.read import ParsedConfig

if TYPE_CHECKING:
    from netlint.analysis.pipeline import Analysis


def check_script(analysis: Analysis, parsed: ParsedConfig) -> bool:
    """False if the file starts no Engine on a net dict that it spells out."""
    options, follower = analysis.options, ScriptFollower()
    script = parsed.evaluate(env=options.env, dialect_release=release_of(options), externals=follower, as_script=True)
    starts = [step for step in follower.steps if isinstance(step, Start) and not other_backend(step.settings)]
    if not any(start.settings.keys() & {"network", "get_network"} for start in starts):
        return False
    run = _Run(analysis, script)
    for step in follower.steps:
        if isinstance(step, Transfer):
            run.transfer(step)
        elif any(step is start for start in starts):
            # The script decides on task and epoch. A checkpoint of the user's is for the network it ends with.
            load = options.load if step is starts[-1] else None
            run.start(step, replace(options, load=load, task=None, epoch=None, overrides=()))
    if script.failure:
        analysis.merger.add([refusal(script.failure)])
    return True


class _Run:
    def __init__(self, analysis: Analysis, script: Config) -> None:
        self.analysis, self.script = analysis, script
        self.saved: dict[str, Checkpoint] = {}
        self.built: dict[int, Scenario] = {}
        analysis.run_by_rnn = False

    def start(self, start: Start, options: Options) -> None:
        analysis = self.analysis
        config = replace(self.script, values=start.settings, failure=None, open_ended=None)
        analysis.use_saved_models(self.saved)
        task = start.settings.get("task", "train")
        if not start.trains and isinstance(task, str):
            options = replace(options, epoch=plan_loading(config, task, options, analysis.store).epoch)
        analysis.options, analysis.selected = options, None
        with analysis.merger.within(Label(locate(start.span), "the Engine starts here"), certain=start.certain):
            analysis.check_config(config, None)
        if analysis.selected:
            self.built[id(start)] = analysis.selected[0]

    def transfer(self, transfer: Transfer) -> None:
        scenario = self.built.get(id(transfer.start))
        if scenario is None:
            return
        network, name = self.analysis.network_of(scenario), transfer.filename or _last_model(scenario)
        if name and transfer.action == "save":
            if not network.unchecked:
                self.saved[name] = predict_checkpoint(network, name)
        elif name:
            self.analysis.use_saved_models(self.saved)
            plan = LoadPlan(self.analysis.store, scenario.task, main_source=Source("load_model", name, transfer.span))
            assert plan.main_source
            plan.main = open_source(plan.main_source, plan.store, plan.findings)
            with self.analysis.merger.within(Label(locate(transfer.span), "loaded here")):
                self.analysis.merger.add(check_loading(plan, scenario, network))


def _last_model(scenario: Scenario) -> str | None:
    """What `Engine.train` leaves behind."""
    model, epoch = scenario.settings.get("model"), scenario.settings.get("num_epochs", 5)
    known = isinstance(model, str) and isinstance(epoch, int) and not scenario.settings.get("pretrain")
    return f"{model}.{epoch:03d}" if known else None
