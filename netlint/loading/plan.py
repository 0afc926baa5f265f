"""Which checkpoints RETURNN would load when it starts, and into the network of which epoch."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from typing import Any, Literal

from netlint.checkpoint.saved import Checkpoint
from netlint.checkpoint.store import CheckpointStore
from netlint.job.settings import as_flag
from netlint.loading.sources import Source, read_preloads
from netlint.model import codes
from netlint.model.findings import Finding, InputError, Severity
from netlint.model.options import Options
from netlint.model.spans import Span, locate
from netlint.model.values import TracedDict, Unknown, key_span, value_span
from netlint.source.config import Config

_DEFAULT_NUM_EPOCHS = 5
_IMPORT = "import_model_train_epoch1"


@dataclass
class LoadPlan:
    """What RETURNN loads at the start of one task."""

    store: CheckpointStore
    task: str
    epoch: int | Literal["last"] = "last"
    """The epoch whose network is loaded into. Give that stage, and no other, to `check_loading`."""
    main: Checkpoint | None = None
    """The main checkpoint, if there is one and it could be read."""
    main_source: Source | None = None
    starts_afresh: bool | None = False
    """Whether this is the first epoch of a training; None if unknown."""
    preloads: list[Source] = field(default_factory=list)
    """Every entry of `preload_from_files`, whether or not it applies."""
    findings: list[Finding] = field(default_factory=list)
    """What is wrong with the settings. `check_loading` returns these too."""

    @property
    def resumes_after(self) -> int | None:
        """The saved epoch from which the config itself makes training go on."""
        is_own = self.main is not None and self.main_source is not None and self.main_source.what != "--load"
        return self.epoch if is_own and self.starts_afresh is False and isinstance(self.epoch, int) else None

    def applies(self, preload: Source) -> bool | None:
        """Whether RETURNN uses this entry of `preload_from_files`; None if unknown."""
        outcomes = {True: self.starts_afresh, False: self.task != "train"}
        if preload.for_training is None:
            return outcomes[True] if outcomes[True] == outcomes[False] else None
        return outcomes[preload.for_training]


def plan_loading(config: Config, task: str, options: Options, store: CheckpointStore) -> LoadPlan:
    """Reads `options.load` and `options.epoch`. Never raises: afterwards see `store.problems` and `.files_used`."""
    plan, settings = LoadPlan(store, task), config.settings()
    plan.preloads = read_preloads(settings, plan.findings, for_torch=store.is_for_torch)
    if options.load is not None:
        plan.main, plan.main_source = store.open_given(options.load), Source("--load", options.load)
        own_epoch = _epoch_in_name(store.link_target(plan.main) if plan.main else options.load)
        plan.epoch = own_epoch or options.epoch or "last"
        return plan
    try:
        _choose_main(plan, settings)
    except _UnknownSetting as unknown:
        plan.starts_afresh = None if _trains(task) else False
        plan.epoch = 1 if _trains(task) else "last"
        source = Source(unknown.key, None, _span(settings, unknown.key))
        plan.findings.append(source.not_compared(f"its value is not known: {unknown.cause}"))
    return plan


def open_source(source: Source, store: CheckpointStore, findings: list[Finding]) -> Checkpoint | None:
    """The checkpoint of a source that the config names. Why there is none goes to `findings` or the store."""
    if source.path is None:
        findings.append(source.not_compared(source.doubt or "its file name is not known"))
        return None
    if re.search(r"\.data-\d{5}-of-\d{5}\Z", source.path):
        message = f"{source.what} names a data file, which RETURNN cannot load"
        advice = f"end the name at '{os.path.basename(source.path).rpartition('.')[0]}'."
        findings.append(source.misuse(message, help=advice))
        return None
    found = store.open_named(source.path)
    if isinstance(found, InputError):
        if str(found) not in store.problems:
            findings.append(source.not_compared(str(found)))
        return None
    return found


def ignores_missing_variables(settings: TracedDict) -> bool | None:
    """The setting `load_ignore_missing_vars`; None if unknown."""
    value = settings.get("load_ignore_missing_vars")
    if isinstance(value, str):
        return value.lower() not in ("", "0", "false", "no", "off")
    return None if isinstance(value, Unknown) else bool(value)


class _UnknownSetting(Exception):
    def __init__(self, key: str, value: Any) -> None:
        self.key = key
        self.cause = value.cause if isinstance(value, Unknown) else "it is not a plain string or number"


def _choose_main(plan: LoadPlan, settings: TracedDict) -> None:
    training = plan.task == "train"
    start = None if settings.get("start_epoch") == "auto" else _number(settings, "start_epoch")
    load, asked = _text(settings, "load"), _asked_epoch(settings, plan.task)
    if start and not _trains(plan.task):
        _overrule(plan, settings, start, load)
        return
    if load and (not training or start):
        _use_load(plan, settings, load, asked, keeps_epoch=not training)
        if training and start != 1:
            message = f"start_epoch = {start} has no effect: with `load`, training starts at epoch 1"
            advice = "to go on from that epoch, remove `start_epoch`."
            plan.findings.append(_about(settings, "start_epoch", codes.OVERRULED_SETTING, "warning", message, advice))
        return
    existing = _existing_models(plan, settings, asked)
    if asked and not load and (not training or start or not existing):
        epoch = None if training and start == 1 else asked
        name = existing.get(asked) or f"{_text(settings, 'model') or 'model'}.{asked:03d}"
        _use(plan, settings, "model", name, epoch)
    elif existing and start != 1:
        epoch = start - 1 if start else max(existing)
        _use(plan, settings, "model", existing.get(epoch) or f"{_text(settings, 'model')}.{epoch:03d}", epoch)
    elif not existing and training and start in (None, 1) and (imported := _text(settings, _IMPORT)):
        _use(plan, settings, _IMPORT, imported, None)
    elif load:
        _use_load(plan, settings, load, asked, keeps_epoch=True)
    elif _trains(plan.task):
        plan.epoch, plan.starts_afresh = 1, True
    elif as_flag(settings.get("allow_random_model_init")):
        plan.epoch = 1
    elif model := _text(settings, "model"):
        reason = f"there is no {model}.NNN here for an epoch up to num_epochs"
        plan.findings.append(Source("model", model, _span(settings, "model")).not_compared(reason))


def _overrule(plan: LoadPlan, settings: TracedDict, start: int, load: str) -> None:
    """`start_epoch` acts outside training too."""
    model, advice = _text(settings, "model"), 'remove it, or set it to "auto".'
    if start == 1 and (plan.store.is_for_torch or as_flag(settings.get("allow_random_model_init"))):
        plan.epoch = 1
    elif start == 1 or not model:
        why = "discards the checkpoint" if start == 1 else f"asks for epoch {start - 1} of `model`, which is not set"
        message = f"in task {plan.task}, start_epoch = {start} {why}"
        plan.findings.append(_about(settings, "start_epoch", codes.REFUSED_SETTING, "error", message, advice))
    else:
        _use(plan, settings, "model", f"{model}.{start - 1:03d}", start - 1)
        if load and os.path.normpath(load) != os.path.normpath(f"{model}.{start - 1:03d}"):
            message = f"start_epoch = {start} makes RETURNN load epoch {start - 1} of `model`, and not `load`"
            plan.findings.append(_about(settings, "start_epoch", codes.OVERRULED_SETTING, "warning", message, advice))


def _about(settings: TracedDict, key: str, code: str, severity: Severity, message: str, help: str) -> Finding:
    return Finding(code, severity, message, locate(_span(settings, key)), help=help)


def _use_load(plan: LoadPlan, settings: TracedDict, path: str, asked: int | None, keeps_epoch: bool) -> None:
    source = _use(plan, settings, "load", path, None)
    if plan.main is None and (saved := plan.store.saved_epochs(path)):
        message = "`load` names no checkpoint: it is a whole prefix, and `load_epoch` adds nothing to it"
        advice = f'set load = "{saved.get(asked or 0) or saved[max(saved)]}".'
        plan.findings.append(_about(settings, "load", codes.REFUSED_SETTING, "error", message, advice))
    epoch = asked or _epoch_in_name(plan.store.link_target(plan.main) if plan.main else path)
    if epoch and keeps_epoch:
        plan.epoch, plan.starts_afresh = epoch, False
    elif not epoch and plan.main is None and keeps_epoch and plan.starts_afresh:
        plan.starts_afresh = None  # where the file exists, it may be a link to a name with an epoch
    elif not epoch and plan.main and not _trains(plan.task) and not plan.store.is_for_torch:
        message = f"RETURNN cannot tell the epoch of {plan.main.name} from its name"
        note = "outside training, RETURNN stops with an AssertionError."
        plan.findings.append(source.misuse(message, note=note, help="set load_epoch."))


def _use(plan: LoadPlan, settings: TracedDict, key: str, path: str, epoch: int | None) -> Source:
    """Makes `path` the main checkpoint. Without an epoch, it is imported into a new training."""
    plan.main_source = source = Source(key, path, _span(settings, key))
    plan.main = open_source(source, plan.store, plan.findings)
    plan.starts_afresh = not epoch and _trains(plan.task)
    plan.epoch = epoch or (1 if plan.starts_afresh else "last")
    if plan.main and key != "model" and plan.store.lacks_only_meta_file(plan.main, marker=key == "load"):
        message = f"{key} needs the file {plan.main.name}.meta, which does not exist"
        note = "RETURNN stops with an AssertionError, though it never reads that file."
        plan.findings.append(source.misuse(message, note=note, help=f"create an empty {plan.main.prefix}.meta."))
    return source


def _existing_models(plan: LoadPlan, settings: TracedDict, asked: int | None) -> dict[int, str]:
    if plan.task == "train" and isinstance(settings.get("model"), Unknown):
        return {}  # every training starts with no model of its own, so that case is worth checking
    model = _text(settings, "model")
    saved = plan.store.saved_epochs(model) if model else {}
    if not saved:
        return {}
    last = max(_number(settings, "num_epochs") or _DEFAULT_NUM_EPOCHS, asked or 0)
    return {epoch: name for epoch, name in saved.items() if epoch <= last}


def _asked_epoch(settings: TracedDict, task: str) -> int | None:
    reads_epoch = task in ("forward", "hpx") or (task == "eval" and not settings.get("load"))
    stand_in = _number(settings, "epoch") if reads_epoch else None
    return stand_in or _number(settings, "load_epoch")


def _epoch_in_name(path: str) -> int | None:
    name = re.sub(r"\.data-\d+-of-\d+\Z", "", os.path.basename(path))
    numbers = re.findall(r"\.([0-9]{1,18})", name)
    return int(numbers[-1]) or None if numbers else None


def _trains(task: str) -> bool:
    return task in ("train", "initialize_model")


def _span(settings: TracedDict, key: str) -> Span | None:
    return value_span(settings, key) or key_span(settings, key)


def _text(settings: TracedDict, key: str) -> str:
    value = settings.get(key)
    if value is None or isinstance(value, str):
        return value or ""
    raise _UnknownSetting(key, value)


def _number(settings: TracedDict, key: str) -> int | None:
    """The setting, if it is positive. From the command line it comes as text."""
    value = settings.get(key)
    if isinstance(value, str) and re.fullmatch(r"-?[0-9]{1,18}", value):
        value = int(value)
    if value is None or isinstance(value, int):
        return value if value and value > 0 else None
    raise _UnknownSetting(key, value)
