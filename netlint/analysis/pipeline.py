"""The one way through for a config: open it, plan its steps, check each, and merge what they found."""

from __future__ import annotations

import os
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from netlint.analysis.backends import Networks
from netlint.analysis.checking import check_plan
from netlint.analysis.merge import Batch, merge
from netlint.analysis.opening import Opened, Opener, open_file
from netlint.analysis.planning import Build, Plan, Show, plan_job, plan_network
from netlint.analysis.summary import attach, describe_network
from netlint.checkpoint.store import CheckpointStore
from netlint.checks.reading import limits_reached
from netlint.job.facts import Facts
from netlint.job.job import backend_of
from netlint.job.scenario import Scenario
from netlint.job.versions import release_of
from netlint.model.findings import InputError
from netlint.model.network import Network
from netlint.model.options import Options
from netlint.model.result import ConfigResult
from netlint.model.values import Unknown
from netlint.source.config import Config
from netlint.source.syntax.comments import Comments
from netlint.system.speed import in_one_chunk

Content = str | bytes | Opener | None
"""What stands in for a file: its text, or what opens a live object. None reads the file."""


@dataclass
class Examined:
    """The result, which is plain data, and the network that it shows, with its ties to the source."""

    result: ConfigResult
    scenario: Scenario | None = None
    network: Network | None = None
    configs: list[Config] = field(default_factory=list)


def analyse(path: str, options: Options, content: Content = None) -> ConfigResult:
    """All that netlint says about one config. Never raises for bad input."""
    examined = in_one_chunk(lambda: examine(path, options, content))
    for config in () if callable(content) else examined.configs:  # an opener may be asked again
        config.discard()
    return examined.result


def select_network(path: str, options: Options, content: Content = None) -> tuple[Scenario, Network]:
    """The network of `options.epoch`, by default the final one. Raises `InputError` if there is none to be had."""
    examined = examine(path, options, content, whole_job=False)
    result = examined.result
    if result.problems:
        raise InputError(result.problems[0])
    if examined.scenario is None or examined.network is None or (result.unchecked and not result.layers):
        raise InputError(f"{path}: {result.skipped or result.unchecked}")
    return examined.scenario, examined.network


def examine(path: str, options: Options, content: Content = None, *, whole_job: bool = True) -> Examined:
    """Without `whole_job`, only one network is built, and nothing is loaded into it."""
    examined = Examined(ConfigResult(path))
    result, opened = examined.result, Opened(path)
    plans: list[Plan] = []
    batches: list[Batch] = []
    with _contained(result):
        opened = content(options) if callable(content) else open_file(path, options, content)
        networks = Networks(options, Comments(path, opened.text, options.unsaved))
        for plan in _plans(opened, options, networks, whole_job):
            plans.append(plan)
            batches += (batch.within(plan.task, plan.occasion) for batch in check_plan(plan, networks, opened.text))
            result.unchecked = plan.unchecked or result.unchecked
            for step in plan.steps:
                if isinstance(step, Show):
                    examined.scenario, examined.network = step.scenario, networks.of(step.scenario)
                    describe_network(result, examined.network, options.locate_layers)
        result.problems += [f"{path}: {crash}" for crash in networks.crashes]
        if options.map_source:
            from netlint.analysis.mapping import map_source  # a plain run does without

            result.source_map = map_source(plans, networks, options)
    configs = examined.configs = [config for plan in plans for config in plan.configs]
    with _contained(result):
        batches += (Batch(limits_reached(config)) for config in configs)
        if options.overrides and examined.network and not opened.script:
            from netlint.checks.overrides import check_overrides

            facts = Facts(release_of(options))
            batches.append(Batch([*check_overrides(configs, options.overrides, opened.text, facts)]))
        merged = merge(batches, next((plan.epochs for plan in reversed(plans) if plan.epochs), ()))
        result.findings = [attach(finding, opened, configs, examined.network) for finding in merged]
    scenarios = [step.scenario for plan in plans for step in plan.steps if isinstance(step, Build)]
    result.networks = len({id(scenario) for scenario in scenarios if not isinstance(scenario.network, Unknown)})
    result.skipped = opened.skipped
    if opened.config and backend_of(opened.config.values) == "torch":
        result.backend = "torch"
    result.problems = list(dict.fromkeys([*result.problems, *(text for plan in plans for text in plan.store.problems)]))
    looked_at = [*(config.files_used for config in configs), *(plan.store.files_used for plan in plans)]
    result.files_used = sorted({path, *opened.files_used}.union(*looked_at))
    return examined


def _plans(opened: Opened, options: Options, networks: Networks, whole_job: bool) -> Iterator[Plan]:
    if opened.config is None:
        return
    store = CheckpointStore(opened.path, opened.saved)
    if opened.script:
        from netlint.analysis.scripts import plan_script

        yield from plan_script(opened.config, opened.script, options, networks)
    elif whole_job:
        yield plan_job(opened.config, opened.evaluate, options, store, runner=opened.runner)
    else:
        yield plan_network(opened.config, replace(options, load=None), store)


@contextmanager
def _contained(result: ConfigResult) -> Iterator[None]:
    """Whatever goes wrong inside costs this config only."""
    try:
        yield
        return
    except InputError as error:
        problem = str(error)
    except Exception as error:
        if os.environ.get("NETLINT_TRACEBACK"):
            traceback.print_exc()
        frame = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{frame.filename.rpartition('netlint')[2].lstrip('/')}:{frame.lineno}"
        problem = (
            f"{result.config}: netlint crashed ({type(error).__name__}: {error}, at {where}). "
            "This is a fault in netlint, not in the config."
        )
    result.problems.append(problem)
    if not result.layers:
        result.unchecked = problem.removeprefix(f"{result.config}: ")
