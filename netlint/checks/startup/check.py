"""The checks of a job, in the order in which RETURNN gets to them."""

from __future__ import annotations

from collections.abc import Iterator

from netlint.checks.startup.datasets import check_datasets, unread_files
from netlint.checks.startup.feeding import check_feeding
from netlint.checks.startup.names import check_names
from netlint.checks.startup.optimizer import check_learning_rate, check_optimizer
from netlint.checks.startup.scores import check_scores
from netlint.checks.startup.task import check_network_for_task, check_task
from netlint.checks.startup.types import check_types
from netlint.job.job import Job
from netlint.job.scenario import Scenario
from netlint.model import codes
from netlint.model.dialect import Dialect
from netlint.model.findings import Finding
from netlint.model.network import Network
from netlint.model.spans import locate


def before_building(job: Job, text: str, *, has_checkpoint: bool) -> list[Finding]:
    if not job.facts.are_known or job.backend == "other":
        return []
    settings = [
        *_dataclasses(job),
        *check_types(job),
        *check_names(job, text),
        *check_datasets(job),
        *check_learning_rate(job),
    ]
    return [*settings, *check_task(job, has_checkpoint), *check_optimizer(job)]


def after_building(job: Job, scenario: Scenario, network: Network, *, is_final: bool) -> list[Finding]:
    """Scores are checked for the final network only, since an early stage may well lack the loss that is followed."""
    if not job.facts.are_known or job.backend == "other":
        return []
    stage = job.in_stage(scenario.settings)
    replaced = any(stage.settings.get(key) is not job.settings.get(key) for key in ("train", "dev"))
    findings = [*(check_datasets(stage) if replaced else ()), *check_feeding(stage, scenario, network)]
    findings += check_network_for_task(stage, network)
    return [*findings, *check_scores(stage, network), *unread_files(job)] if is_final else findings


def _dataclasses(job: Job) -> Iterator[Finding]:
    """A tool that makes the config global before it loads it does not meet this, so a network alone gets a warning."""
    spans = job.config.own_dataclasses[:1]
    for span in spans if spans and Dialect(job.facts.release).has("config_annotations_are_strings") else ():
        yield Finding(
            codes.PYTHON_FAILURE,
            "error" if job.names_data or job.backend == "torch" else "warning",
            "AttributeError: a dataclass cannot be defined in the config file itself",
            locate(span),
            cause="RETURNN compiles the config with its annotations as strings, and it is no module yet.",
            note=Dialect(job.facts.release).history("config_annotations_are_strings"),
            help="move the class into a module that the config imports",
        )
