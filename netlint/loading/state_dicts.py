"""How RETURNN's PyTorch engine fills a model: the main checkpoint, and then `preload_from_files`."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from netlint.checkpoint.saved import Checkpoint, SavedVariable
from netlint.job.scenario import Scenario
from netlint.loading import state_dict_findings as said
from netlint.loading.matching import Match, Matching, Wanted
from netlint.loading.plan import LoadPlan, open_source
from netlint.loading.preloads import never_applied
from netlint.loading.sequence import Step, unknown_scopes
from netlint.loading.sources import Source
from netlint.loading.wording import listing
from netlint.model import codes
from netlint.model.edits import set_option, set_value
from netlint.model.findings import Finding
from netlint.model.network import Network
from netlint.model.values import doubt_of, value_span

_WEIGHT_NORM = re.compile(r"(.*)parametrizations\.(\w+)\.original([01])")
_COUNTER = "num_batches_tracked"


def load_state_dict(source: Source, checkpoint: Checkpoint, network: Network, prefix: str = "") -> Step:
    """What `load_state_dict` makes of the saved names, for the parameters under `prefix`."""
    saved = checkpoint.variables
    matching = Matching(spare=dict(saved))
    versioned = checkpoint.torch.versioned if checkpoint.torch else frozenset(network.layers)
    for name, parameter in network.parameters.items():
        older = _WEIGHT_NORM.fullmatch(name)
        key = f"{older[1]}{older[2]}_{'gv'[int(older[3])]}" if older and name not in saved else name
        if key in saved:
            variable = matching.spare.pop(key)
            # Old versions saved a scalar with one axis.
            variable = variable._replace(shape=()) if parameter.shape == () and variable.shape == (1,) else variable
            matching.found.append(Match(parameter, variable, (key,), None if key == name else "weight norm"))
        elif not name.startswith(prefix):
            continue
        elif name.startswith(checkpoint.unknown_scopes):
            matching.undecided.append(Wanted(parameter, name))
        elif parameter.optional or (name.endswith(_COUNTER) and parameter.layer not in versioned):
            matching.absent_optional.append(Wanted(parameter, name))
        else:
            matching.missing.append(Wanted(parameter, name))
    return Step(source, checkpoint, matching)


def check_state_dicts(plan: LoadPlan, scenario: Scenario, network: Network) -> list[Finding]:
    return [*plan.findings, *_Loading(plan, scenario, network).findings()]


class _Loading:
    def __init__(self, plan: LoadPlan, scenario: Scenario, network: Network) -> None:
        self.plan, self.scenario, self.network = plan, scenario, network
        self.loaded: set[str] = set()
        self.missing: dict[str, Step] = {}
        """What RETURNN would complain of, with the step that should have supplied it."""
        self.is_sure = True
        """False once something may have been loaded that netlint has not seen."""

    def findings(self) -> Iterator[Finding]:
        plan, network, main = self.plan, self.network, None
        if plan.main and plan.main_source:
            yield from self._main_file(plan.main_source, plan.main)
            main = load_state_dict(plan.main_source, plan.main, network)
            self._take(main)
            yield from said.drift(main, network)
        self.is_sure = plan.main is not None or plan.main_source is None
        for source in reversed(plan.preloads):
            yield from self._preload(source)
        steps = {id(step): step for step in self.missing.values()} if self.is_sure else {}
        for step in steps.values():
            lacking = [x for x in step.matching.missing if self.missing.get(x.key) is step]
            yield said.missing(step, lacking, network, is_main=step is main)
        if main and id(main) not in steps:
            yield from said.unused(main, network)

    def _take(self, step: Step) -> None:
        self.loaded.update(match.parameter.name for match in step.matching.found)
        self.missing = {name: owner for name, owner in self.missing.items() if name not in self.loaded}
        if step.source.ignore_missing is False:
            for item in (item for item in step.matching.missing if item.key not in self.loaded):
                self.missing.setdefault(item.key, step)

    def _main_file(self, source: Source, checkpoint: Checkpoint) -> Iterator[Finding]:
        plan, model = self.plan, self.scenario.settings.get("model")
        yield from _refused_by_torch(source, checkpoint)
        if source.what == "import_model_train_epoch1" and not checkpoint.prefix.endswith(".pt"):
            yield source.misuse(f"{source.what} takes only a .pt file", help="name it in `load` instead.")
        if source.what == "load" and plan.task == "train" and plan.resumes_after and isinstance(model, str):
            optimizer = f"{model}.{plan.resumes_after:03d}.opt.pt"
            if not plan.store.exists(optimizer):
                message = (
                    f"training goes on after epoch {plan.resumes_after} of `load`, and needs its optimizer, {optimizer}"
                )
                advice = (
                    "to start a new training from that model, name it in import_model_train_epoch1 instead of load."
                )
                yield source.misuse(message, note="RETURNN stops with a FileNotFoundError.", help=advice)

    def _preload(self, source: Source) -> Iterator[Finding]:
        options = source.options or {}
        when = options.get("init_for_train")
        applies = True if when == "always" else self.plan.applies(source)
        if isinstance(when, (str, int)) and when and when is not True and when != "always":
            yield source.misuse(
                f'init_for_train of {source.what} must be True, False or "always"',
                value_span(options, "init_for_train"),
            )
        elif source.options is not None and "filename" not in options:
            yield source.misuse(f'{source.what} has no "filename"')
        elif applies is False:
            yield from filter(None, [never_applied(self.plan, source, self.network)])
        elif options.get("filename", "") is None and not source.doubt:
            yield from self._left_to_initialise(source)
        elif applies is None or source.doubt:
            self.is_sure = False
            yield source.not_compared(source.doubt or "it is not known whether it applies")
        else:
            yield from self._preload_file(source)

    def _left_to_initialise(self, source: Source) -> Iterator[Finding]:
        pattern = source.options.get("pattern")
        if pattern is None and source.options.get("prefix") is None:
            yield source.misuse(f'{source.what} has no file, so it needs a "pattern" or a "prefix"')
        self.is_sure &= not doubt_of(pattern)
        for name in list(self.missing):
            if fnmatch.fnmatchcase(name, pattern) if isinstance(pattern, str) else name.startswith(source.prefix):
                del self.missing[name]

    def _preload_file(self, source: Source) -> Iterator[Finding]:
        findings: list[Finding] = []
        checkpoint = open_source(source, self.plan.store, findings)
        variables = checkpoint and _section(source, checkpoint, findings)
        variables = None if variables is None else _renamed(source, variables, findings)
        yield from findings
        if checkpoint is None or variables is None:
            self.is_sure = False
            return
        yield from _refused_by_torch(source, checkpoint)
        network = self.network
        # A copy with other keys has lost the versions of its modules.
        torch = (
            checkpoint.torch._replace(versioned=frozenset()) if source.prefix and checkpoint.torch else checkpoint.torch
        )
        step = load_state_dict(source, checkpoint._replace(variables=variables, torch=torch), network, source.prefix)
        reached = [x for x in step.matching.found if x.parameter.name.startswith(source.prefix) and not x.conversion]
        if not reached and not any(name.startswith(unknown_scopes(network)) for name in variables):
            self.is_sure = False
            yield _loads_nothing(source, checkpoint, variables, network)
            return
        if source.has_fallback:
            step.source = replace(source, ignore_missing=None)
            self.is_sure = False
        self._take(step)
        yield from said.drift(step, network)


def _refused_by_torch(source: Source, checkpoint: Checkpoint) -> Iterator[Finding]:
    if checkpoint.torch and checkpoint.torch.foreign:
        message = (
            f"{checkpoint.name} names {listing(checkpoint.torch.foreign)}, which torch.load refuses from version 2.6 on"
        )
        yield source.misuse(message, severity="warning", help="save only its tensors.")


def _section(source: Source, checkpoint: Checkpoint, findings: list[Finding]) -> Mapping[str, SavedVariable] | None:
    key, options = source.options.get("checkpoint_key", "model"), source.options
    if source.path and not checkpoint.prefix.endswith(source.path.rpartition("/")[2]) and checkpoint.torch:
        at = value_span(options, "filename")
        findings.append(
            source.misuse(
                f"the filename of {source.what} must be complete",
                at,
                help='add ".pt".',
                edits=set_value(at, source.path + ".pt"),
            )
        )
        return None
    if checkpoint.torch is None or doubt_of(key):
        return None if doubt_of(key) else checkpoint.variables
    sections = {name: found for name, found in checkpoint.torch.sections.items() if found}
    if key is None:
        return checkpoint.torch.top if sections else checkpoint.variables
    if key in checkpoint.torch.sections:
        return checkpoint.torch.sections[key]
    meant = next(iter(sections), None)
    message = f"{checkpoint.name} has no entry {key!r}, which is the checkpoint_key of {source.what}"
    findings.append(
        source.misuse(
            message, help=f'set "checkpoint_key": {meant!r}.', edits=set_option(options, "checkpoint_key", meant)
        )
    )
    return None


def _renamed(
    source: Source, saved: Mapping[str, SavedVariable], findings: list[Finding]
) -> dict[str, SavedVariable] | None:
    named = {source.prefix + name: variable for name, variable in saved.items()}
    kept = {
        name: x
        for name, x in named.items()
        if name not in source.ignored and not name.startswith(tuple(source.ignored_prefixes))
    }
    for new, old in source.mapping.items():
        if old not in kept:
            help = "it maps the model's names to saved names, not the other way round." if new in kept else None
            message = f"var_name_mapping of {source.what} takes {old!r}, which the checkpoint does not have"
            findings.append(source.misuse(message, value_span(source.mapping, new), help=help))
            return None
        kept[new] = kept.pop(old)
    return kept


def _loads_nothing(
    source: Source, checkpoint: Checkpoint, variables: Mapping[str, SavedVariable], network: Network
) -> Finding:
    saved = [name.removeprefix(source.prefix) for name in variables]
    endings = [name.removesuffix(saved[0]) for name in network.parameters if saved and name.endswith(f".{saved[0]}")]
    better = next((x for x in ("", *endings) if saved and all(x + name in network.parameters for name in saved)), None)
    return source.finding(
        codes.LOADS_NOTHING,
        "error",
        f"{source.what} loads nothing: with the prefix {source.prefix!r}, no saved name is one of the model's",
        value_span(source.options, "prefix"),
        cause=f"it looks for {listing(variables, 3)}." if variables else "the checkpoint has no tensors there.",
        note="RETURNN stops, even with ignore_missing.",
        help=None if better is None else f'the saved names fit "prefix": "{better}".',
        edits=() if better is None else set_option(source.options, "prefix", better),
    )
