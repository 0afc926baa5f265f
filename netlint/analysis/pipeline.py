"""The one function behind every way in: read a config, select its networks, propagate and check them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from netlint.analysis.merge import Merger, format_epochs
from netlint.checkpoint.saved import Checkpoint
from netlint.checkpoint.store import CheckpointStore
from netlint.checks.device import check_dataset_pipeline
from netlint.checks.reading import limits_reached, not_checked, refusal
from netlint.checks.settings import check_settings
from netlint.checks.shape_comments import MAY_HAVE_ANY, check_shape_comments
from netlint.checks.stages import check_carry_over, check_stage_keys
from netlint.job.faults import Refused, SettingError, Undecided
from netlint.job.recognise import MAX_PEEK, NETWORK_KEYS, TELLING_KEYS, Impression, impression_of, why_not_a_config
from netlint.job.scenario import Scenario
from netlint.job.select import (
    SEARCH,
    Evaluate,
    Selector,
    Stage,
    evaluator,
    has_search_graph,
    in_effect,
    join_epochs,
    search_config,
)
from netlint.job.versions import release_of
from netlint.loading.check import check_loading
from netlint.loading.plan import LoadPlan, plan_loading
from netlint.model import codes
from netlint.model.callables import ConfigError
from netlint.model.findings import Finding, InputError
from netlint.model.network import Network
from netlint.model.options import Options
from netlint.model.result import ConfigResult, ParameterShape
from netlint.model.shapes import LayerShape
from netlint.model.spans import Location
from netlint.model.values import Unknown, key_span, span_of
from netlint.source.config import Config
from netlint.source.syntax.comments import Comments
from netlint.source.syntax.parsing import FixedSpan
from netlint.source.syntax.text import decode
from netlint.system.files import read_small_file

MAX_NETWORKS = 64
"""Distinct stages that are propagated for one config."""


def analyse(path: str, options: Options, text: str | bytes | None = None) -> ConfigResult:
    """All that netlint says about one file. `text` stands in for its content. Never raises for bad input."""
    analysis = Analysis(path, options)
    with analysis.contained():
        analysis.check_file(text)
    return analysis.finish()


def select_network(path: str, options: Options, text: str | None = None) -> tuple[Scenario, Network]:
    """The network of `options.epoch`, by default the final one. Raises `InputError` if there is none to be had."""
    analysis = Analysis(path, options)
    with analysis.contained():
        if opened := analysis.open(text, follow_scripts=True):
            selector = analysis.selector_for(opened[0])
            if selector:
                analysis.select(selector.at(options.epoch or "last").scenario)
    result = analysis.finish()
    if result.problems:
        raise InputError(result.problems[0])
    if analysis.selected is None or (result.unchecked and not result.layers):
        raise InputError(f"{path}: {result.skipped or result.unchecked}")
    return analysis.selected


class Analysis:
    """The work on one config. Each distinct network is propagated once."""

    def __init__(self, name: str, options: Options, *, run_by_rnn: bool = True) -> None:
        self.options = options
        self.run_by_rnn = run_by_rnn
        self.result = ConfigResult(name)
        self.store = CheckpointStore(name)
        self.merger = Merger(options.task or "train")
        self.selected: tuple[Scenario, Network] | None = None
        self._configs: list[Config] = []
        self._networks: dict[int, tuple[Scenario, Network]] = {}
        self._checked: set[int] = set()
        self._text = ""
        self._is_python = True
        self._comments = Comments()

    @contextmanager
    def contained(self) -> Iterator[None]:
        """Whatever goes wrong inside costs this config only."""
        try:
            yield
        except InputError as error:
            self._give_up(str(error))
        except Exception as error:
            import traceback

            frame = traceback.extract_tb(error.__traceback__)[-1]
            where = f"{frame.filename.rpartition('netlint')[2].lstrip('/')}:{frame.lineno}"
            self._give_up(
                f"{self.result.config}: netlint crashed ({type(error).__name__}: {error}, at {where}). "
                "This is a fault in netlint, not in the config."
            )

    def check_file(self, text: str | bytes | None) -> None:
        if opened := self.open(text, follow_scripts=True):
            self.check_config(*opened)

    def open(self, text: str | bytes | None, *, follow_scripts: bool = False) -> tuple[Config, Evaluate] | None:
        """None if there is nothing more to do: the file is no config, or was a script."""
        path = self.result.config
        self.result.files_used.append(path)
        release_of(self.options)
        seen = read_small_file(path, MAX_PEEK) if text is None else text
        impression = impression_of(path, decode(seen).text) if seen is not None else Impression(for_rnn=True)
        if impression.foreign:
            self.result.skipped = impression.foreign
            return None
        from netlint.source.read import parse_config

        parsed = parse_config(path, text)
        self._text, self._is_python = parsed.text, parsed.format == "python"
        self._comments = Comments(path, parsed.text)
        if follow_scripts and impression.script:
            from netlint.analysis.scripts import check_script

            if check_script(self, parsed):
                return None
        evaluate = evaluator(parsed, self.options)
        config = evaluate(self.options.task)
        if parsed.format == "lines" and impression.names & NETWORK_KEYS and not config.failure:
            message = 'RETURNN reads this as Python only if its first line is like "#!rnn.py" or its name ends in .py'
            config.failure = ConfigError("SyntaxError", message, FixedSpan(self._top()))
        self.result.skipped = why_not_a_config(impression, config)
        given = self.options.task or self.options.overrides
        if given and not (self.result.skipped or impression.for_rnn or impression.names & TELLING_KEYS):
            # Settings from the command line do not make a config of a file that has none.
            alone = evaluator(parsed, replace(self.options, overrides=()))(None)
            self.result.files_used += alone.files_used
            self.result.skipped = why_not_a_config(impression, alone)
        if self.result.skipped:
            self.result.files_used += config.files_used
            return None
        return config, evaluate

    def check_config(self, config: Config, evaluate: Evaluate | None) -> None:
        """The selected task in full, then the search graph, unless the config cannot be had for another task."""
        selector = self.selector_for(config)
        if selector is None:
            return
        self.merger.add(check_settings(selector, run_by_rnn=self.run_by_rnn))
        plan = plan_loading(config, selector.task, self.options, self.store)
        training = selector.task == "train"
        every_stage = training and self.options.epoch is None
        if every_stage:
            self._check_training(selector)
        stage = selector.at(self.options.epoch or ("last" if training else plan.epoch))
        self.select(stage.scenario)
        if not every_stage:
            self.merger.add(check_stage_keys(stage, selector.settings), selector.task)
        self.merger.add(check_dataset_pipeline(stage.scenario), selector.task)
        if every_stage or not self._loading_is_trivial(plan, stage.scenario):
            self._check_loading(plan, selector.at(plan.epoch).scenario)
        if stage.scenario is selector.at("last").scenario and re.search(MAY_HAVE_ANY, self._text):
            self.merger.add(check_shape_comments(self.network_of(stage.scenario), self._comments), selector.task)
        if training and self.options.task is None and evaluate:
            self._check_search(selector, evaluate)

    def use_saved_models(self, saved: Mapping[str, Checkpoint]) -> None:
        """From now on these stand in for files of their names."""
        earlier, self.store = self.store, CheckpointStore(self.result.config, saved)
        self.store.problems, self.store.files_used = earlier.problems, earlier.files_used

    def selector_for(self, config: Config) -> Selector | None:
        """None, with the reason recorded, if RETURNN gets to no network or we cannot tell to which."""
        self._configs.append(config)
        try:
            if config.failure is None:
                selector = Selector(config, self.options)
                self.merger.task = selector.task
                return selector
            why: Unknown = Refused(config.failure)
        except SettingError as error:
            why = Refused(error)
        except Undecided as stop:
            why = stop.unknown
        self.result.unchecked = why.cause
        self.merger.add([_finding_for(why, "the network was")])
        return None

    def select(self, scenario: Scenario) -> None:
        """Makes this the network whose layers and parameters the result shows."""
        network = self.check_network(scenario)
        self.selected = scenario, network
        self.result.unchecked = network.unchecked
        self.result.layers = {name: layer.shape for name, layer in network.layers.items()}
        if self.options.locate_layers:
            self.result.layers = {name: _located(network, name) for name in network.layers}
        self.result.params = {
            name: ParameterShape(
                None if parameter.shape is None else tuple("?" if size is None else size for size in parameter.shape),
                parameter.dtype,
                parameter.layer,
            )
            for name, parameter in network.parameters.items()
            if not parameter.auxiliary
        }

    def check_network(self, scenario: Scenario) -> Network:
        """Reports the scenario's findings, unless that was done before."""
        network = self.network_of(scenario)
        if id(scenario) not in self._checked:
            self._checked.add(id(scenario))
            self.result.networks += isinstance(scenario.network, dict)
            findings = findings_of(scenario, network)
            if self.options.behavior_version is not None:
                findings = self._with_preview(scenario, findings)
            self.merger.add_network(findings, network, scenario.task, scenario.epochs)
        return network

    def network_of(self, scenario: Scenario) -> Network:
        if id(scenario) not in self._networks:
            if isinstance(scenario.network, Unknown):
                network = Network(unchecked=scenario.network.cause)
            else:
                from netlint.propagate.build import propagate

                with in_effect(scenario):
                    network = propagate(scenario, self.options.plugins, self._comments)
            self.result.problems += [f"{self.result.config}: {crash}" for crash in network.crashes]
            self._networks[id(scenario)] = scenario, network
        return self._networks[id(scenario)][1]

    def _check_training(self, selector: Selector) -> None:
        stages = selector.stages()
        self.merger.all_epochs = join_epochs((), *(stage.period.epochs for stage in stages))
        before: Stage | None = None
        for stage in stages:
            scenario, epochs = stage.scenario, stage.period.epochs
            if id(scenario) not in self._checked and len(self._checked) >= MAX_NETWORKS:
                message = f"the stages from epoch {epochs.start} on were not checked, except for the final one"
                note = f"netlint's limit is {MAX_NETWORKS} distinct networks for one config; --epoch checks any other."
                self.merger.add([Finding(codes.LIMIT_REACHED, "warning", message, note=note)])
                break
            self.merger.add(check_stage_keys(stage, selector.settings), "train", (epochs,) if epochs else ())
            network = self.check_network(scenario)
            if before and before.scenario is not scenario and epochs and before.period.epochs.stop == epochs.start:
                found = check_carry_over(before, self.network_of(before.scenario), stage, network)
                self.merger.add(found, "train", (epochs[:1],))
            before = stage
        final = selector.at("last").scenario
        if stages and all(stage.scenario is not final for stage in stages) and isinstance(final.network, dict):
            self._check_unreached_final(final, stages[-1].period.epochs)

    def _check_unreached_final(self, final: Scenario, last: range) -> None:
        """Training ends during pretraining, or fails in setting it up, so RETURNN never builds `network`."""
        self._checked.add(id(final))
        self.result.networks += 1
        ends = f"ends with epoch {last.stop - 1}, before pretraining reaches" if last else "never gets to"
        note = f"Training {ends} this network."
        network = self.network_of(final)
        findings = [
            replace(finding, severity="warning", note=note) if finding.severity == "error" else finding
            for finding in findings_of(final, network)
        ]
        self.merger.add_network(findings, network)

    def _check_loading(self, plan: LoadPlan, scenario: Scenario) -> None:
        self.merger.add(check_loading(plan, scenario, self.network_of(scenario)), scenario.task)

    def _loading_is_trivial(self, plan: LoadPlan, scenario: Scenario) -> bool:
        """With no checkpoint in sight and only notes to give, a narrowed run need not work out the first stage."""
        if plan.has_checkpoint():
            return False
        findings = check_loading(plan, scenario, self.network_of(scenario))
        if any(finding.severity != "note" for finding in findings):
            return False
        self.merger.add(findings, scenario.task)
        return True

    def _check_search(self, training: Selector, evaluate: Evaluate) -> None:
        config = search_config(training, evaluate)
        if config is not training.config:
            self._configs.append(config)
        epoch = self.options.epoch or "last"
        try:
            if config.failure:
                self.merger.add([refusal(config.failure)], SEARCH)
                return
            search = Selector(config, self.options, SEARCH, training.prints)
        except SettingError as error:
            self.merger.add([refusal(error)], SEARCH)
            return
        except Undecided as stop:
            self.merger.add([not_checked("the search graph was", stop.unknown)], SEARCH)
            return
        if has_search_graph(training, search, epoch):
            self.check_network(search.at(epoch).scenario)
            plan = plan_loading(config, SEARCH, self.options, self.store)
            if plan.main is not None:
                self._check_loading(plan, search.at(plan.epoch).scenario)
            elif any(plan.applies(preload) for preload in plan.preloads):
                # Before training has saved anything, that search would find no model is no news.
                plan.findings = [finding for finding in plan.findings if finding.code != codes.CHECKPOINT_NOT_COMPARED]
                self._check_loading(plan, search.at(epoch).scenario)

    def _with_preview(self, scenario: Scenario, findings: list[Finding]) -> list[Finding]:
        from netlint.checks.upgrade import at_own_version, check_parameters_fit, mark_new

        own = at_own_version(scenario, self.options)
        if own is None or isinstance(scenario.network, Unknown):
            return findings
        before = self.network_of(own)
        findings = mark_new(findings, scenario, own, findings_of(own, before))
        if self.options.load is None:
            findings += check_parameters_fit(scenario, self.network_of(scenario), own, before)
        return findings

    def _give_up(self, problem: str) -> None:
        self.result.problems.append(problem)
        if self.selected is None:
            self.result.unchecked = problem.removeprefix(f"{self.result.config}: ")

    def finish(self) -> ConfigResult:
        result = self.result
        with self.contained():
            for config in self._configs:
                self.merger.add(limits_reached(config))
            if self.options.overrides and self.selected:
                from netlint.checks.overrides import check_overrides

                self.merger.add(check_overrides(self._configs, self.options.overrides, self._text))
            result.findings = list(self._attached(self.merger.findings()))
        result.problems = list(dict.fromkeys([*result.problems, *self.store.problems]))
        result.files_used = sorted(
            {*result.files_used, *self.store.files_used}.union(*(c.files_used for c in self._configs))
        )
        return result

    def _attached(self, findings: Iterable[Finding]) -> Iterator[Finding]:
        for finding in findings:
            location = finding.location or self._fallback(finding)
            edits = finding.edits if self._is_python else ()  # they hold Python source
            yield replace(finding, config=self.result.config, location=location, edits=edits)

    def _fallback(self, finding: Finding) -> Location:
        """The finding's layer, else the network, else the top of the file."""
        layer = self.selected[1].layers.get(finding.layer or "") if self.selected else None
        span = layer.name_span if layer else None
        for config in self._configs[:1]:
            span = span or key_span(config.values, "get_network") or key_span(config.values, "network")
        return span.locate() if span else self._top()

    def _top(self) -> Location:
        return Location(self.result.config, text=self._text.partition("\n")[0])


def findings_of(scenario: Scenario, network: Network) -> list[Finding]:
    """In RETURNN's order: the net dict is fetched, the inputs are made, the layers are built."""
    what = f"the network of epochs {format_epochs(scenario.epochs)} was" if scenario.epochs else "the network was"
    if isinstance(scenario.network, Unknown):
        settings = scenario.settings
        only_pretraining = (
            settings.get("pretrain") and isinstance(settings.get("network"), dict) and not scenario.epochs
        )
        return [_finding_for(scenario.network, "pretraining was" if only_pretraining else what)]
    if isinstance(scenario.inputs, Refused):
        return [
            refusal(scenario.inputs.error),
            *(found for found in network.findings if found.code != codes.NOT_CHECKED),
        ]
    if network.unchecked and not any(
        found.code == codes.NOT_CHECKED and found.layer is None for found in network.findings
    ):
        return [
            not_checked(f"part of {what}" if network.layers else what, Unknown(network.unchecked)),
            *network.findings,
        ]
    return network.findings


def _finding_for(why: Unknown, what: str) -> Finding:
    return refusal(why.error) if isinstance(why, Refused) else not_checked(what, why)


def _located(network: Network, name: str) -> LayerShape:
    """The layer's row with its place: from its name to the end of its dict, where the two are written together."""
    layer = network.layers[name]
    if layer.shape.location is not None:
        return layer.shape
    places = [span.locate() for span in (layer.name_span, span_of(layer.options)) if span is not None]
    if not places:
        return layer.shape
    start, end = places[0], places[-1]
    if start.path != end.path or not start.line <= end.line <= start.end_line + 1:
        end = start
    return replace(layer.shape, location=replace(start, end_line=end.end_line, end_column=end.end_column))
