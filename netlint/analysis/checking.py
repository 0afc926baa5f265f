"""Takes the steps of a plan, and says what is wrong at each."""

from __future__ import annotations

import re
from collections.abc import Iterator

from netlint.analysis.backends import Networks
from netlint.analysis.merge import Batch, as_warning, format_epochs
from netlint.analysis.planning import Build, Feed, Handover, Load, Plan, Show, Start
from netlint.checks.device import check_dataset_pipeline
from netlint.checks.reading import no_network, not_checked, refusal
from netlint.checks.shape_comments import MAY_HAVE_ANY, check_shape_comments
from netlint.checks.stages import check_carry_over
from netlint.checks.startup.check import after_building, before_building
from netlint.job.faults import Refused
from netlint.job.model_call import ModelCall
from netlint.job.scenario import Scenario
from netlint.loading.check import check_loading
from netlint.model import codes
from netlint.model.findings import Finding
from netlint.model.network import Network
from netlint.model.options import Options
from netlint.model.values import Unknown


def check_plan(plan: Plan, networks: Networks, text: str) -> Iterator[Batch]:
    """In RETURNN's order. A network that several steps build is reported once."""
    built, fed = set[int](), set[int]()
    for step in plan.steps:
        match step:
            case Batch():
                yield step
            case Build(scenario, never, stricter) if id(scenario) not in built:
                built.add(id(scenario))
                if stricter:
                    networks.borrow(scenario, stricter)
                network, findings = networks.of(scenario), _building(scenario, networks, plan.options)
                if never:
                    yield Batch([as_warning(finding, note=never) for finding in findings], network=network)
                else:
                    yield Batch(findings, scenario.task, scenario.epochs, network)
            case Handover(before, after):
                findings = check_carry_over(before, networks.of(before.scenario), after, networks.of(after.scenario))
                yield Batch(findings, "train", (after.period.epochs[:1],))
            case Load(scenario, loading, selector):
                findings = check_loading(loading, scenario, networks.of(scenario))
                if selector and findings:
                    from netlint.loading.salvage import with_advice

                    findings = with_advice(findings, loading, scenario, selector, networks.of)
                yield Batch(findings, scenario.task)
            case Start(job):
                findings = before_building(job, text, has_checkpoint=plan.options.load is not None)
                yield Batch(_as_run(findings, plan), job.task)
            case Feed(job, scenario, is_final) if is_final or id(scenario) not in fed:
                fed.add(id(scenario))
                findings = after_building(job, scenario, networks.of(scenario), is_final=is_final)
                yield Batch(_as_run(findings, plan), scenario.task, scenario.epochs)
            case Show(scenario, is_final):
                yield Batch(check_dataset_pipeline(scenario), scenario.task)
                if is_final and re.search(MAY_HAVE_ANY, text):
                    yield Batch(check_shape_comments(networks.of(scenario), networks.comments), scenario.task)


def _as_run(findings: list[Finding], plan: Plan) -> list[Finding]:
    """Whoever holds a live config may give the Engine what it lacks, or feed it single sequences unchecked."""
    avoidable = [codes.INCOMPLETE_JOB, *[codes.DATA_MISMATCH] * (plan.task not in ("train", "eval"))]
    return [as_warning(x) if x.code in avoidable and plan.runner != "rnn" else x for x in findings]


def _building(scenario: Scenario, networks: Networks, options: Options) -> list[Finding]:
    """With --behavior-version, also what that changes."""
    findings = findings_of(scenario, networks.of(scenario))
    if options.behavior_version is None or isinstance(scenario.network, Unknown):
        return findings
    from netlint.checks.upgrade import preview

    return preview(scenario, findings, options, networks.of)


def findings_of(scenario: Scenario, network: Network) -> list[Finding]:
    """In RETURNN's order: the net dict is fetched, the inputs are made, the layers are built."""
    what = f"the network of epochs {format_epochs(scenario.epochs)} was" if scenario.epochs else "the network was"
    if isinstance(scenario.network, Unknown):
        is_pretrained = scenario.settings.get("pretrain") and isinstance(scenario.settings.get("network"), dict)
        return [no_network("pretraining was" if is_pretrained and not scenario.epochs else what, scenario.network)]
    gaps = [finding for finding in network.findings if finding.code == codes.NOT_CHECKED]
    if isinstance(scenario.inputs, Refused):
        return [refusal(scenario.inputs.error), *(finding for finding in network.findings if finding not in gaps)]
    is_refused = isinstance(scenario.network, ModelCall) and any(x.severity == "error" for x in network.findings)
    if network.unchecked and not is_refused and all(gap.layer is not None for gap in gaps):
        whole = not_checked(f"part of {what}" if network.layers else what, Unknown(network.unchecked))
        return [whole, *network.findings]
    return network.findings
