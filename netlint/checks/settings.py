"""Settings outside the network that stop RETURNN from building or training it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from netlint.checks.reading import refusal
from netlint.job.faults import SettingError, Undecided
from netlint.job.select import Selector
from netlint.job.settings import describe, flag_setting, is_int, setting, text_setting
from netlint.model import codes
from netlint.model.findings import Finding, did_you_mean
from netlint.model.spans import locate
from netlint.model.values import TracedDict, doubt_of, key_span, value_span

BACKENDS = ("tensorflow-net-dict", "tensorflow", "torch", "jax")
OPTIMIZER_FLAGS = ("adam", "nadam", "adadelta", "adagrad", "rmsprop", "momentum")
TASKS = (
    *("train", "eval", "forward", "hpx", "search", "compute_priors", "analyze", "analyze_data", "hyper_param_tuning"),
    *("cleanup_old_models", "search_server", "nop", "nop_init_net_train", "initialize_model", "debug_shell"),
)


def check_settings(selector: Selector, *, run_by_rnn: bool = True) -> list[Finding]:
    """`run_by_rnn` is False where a script makes the Engine: that needs neither a backend nor a known task."""
    findings: list[Finding] = []
    if (unread := selector.settings.doubt) and "behavior_version" not in selector.settings:
        message = f"settings that the config does not show are taken to be unset, though {unread.cause}"
        findings.append(Finding(codes.NOT_CHECKED, "note", message, locate(unread.span)))
    of_tensorflow = () if selector.job.backend == "torch" else (_device, _optimizer)
    for check in (_backend, _task, *of_tensorflow) if run_by_rnn else of_tensorflow:
        try:
            with suppress(Undecided):
                findings.extend(check(selector))
        except SettingError as error:
            findings.append(refusal(error))
    return findings


def _backend(selector: Selector) -> Iterator[Finding]:
    settings = selector.settings
    is_plain = "backend" not in settings and settings.get("use_tensorflow") is True
    if is_plain or selector.dialect.lacks("backend_required"):
        return
    backend = text_setting(settings, "backend", "")
    if backend and backend not in BACKENDS:
        close = did_you_mean(backend, BACKENDS) or BACKENDS[0]
        raise SettingError(f"there is no backend {backend!r}", value_span(settings, "backend"), help=f'use "{close}"')
    if not backend and not settings.doubt and not flag_setting(settings, "use_tensorflow"):
        place = value_span(settings, "use_tensorflow") or key_span(settings, "network")
        yield Finding(
            codes.NO_BACKEND,
            "warning",
            "the config names no backend",
            locate(place or key_span(settings, "get_network")),
            note=f'RETURNN {selector.dialect.release} stops with "No backend defined", unless it is given one.',
            help="add `use_tensorflow = True`",
        )


def _task(selector: Selector) -> Iterator[Finding]:
    # Tools such as RASR load configs with tasks of their own, so only a near miss is worth a word.
    close = selector.task not in TASKS and ":" not in selector.task and did_you_mean(selector.task, TASKS)
    if close:
        place = locate(value_span(selector.settings, "task"))
        yield Finding(
            codes.BAD_SETTING,
            "warning",
            f"RETURNN has no task {selector.task!r}",
            place,
            help=f"did you mean {close!r}?",
        )


def _device(selector: Selector) -> Iterator[Finding]:
    device = text_setting(selector.settings, "device", "")
    if device not in ("", "cpu", "gpu") and not selector.options.device and selector.dialect.has("plain_device_names"):
        message = f"the TensorFlow backend has no device {describe(device)}"
        span, history = value_span(selector.settings, "device"), selector.dialect.history("plain_device_names")
        yield refusal(SettingError(message, span, help='use "cpu" or "gpu"', note=history))


def _optimizer(selector: Selector) -> Iterator[Finding]:
    settings = selector.settings
    if selector.task != "train" or not selector.dialect.has("optimizer_flags_refused"):
        return
    if settings.doubt or setting(settings, "optimizer"):
        return
    flag = next((name for name in OPTIMIZER_FLAGS if _is_on(settings, name)), None)
    if flag:
        yield Finding(
            codes.BAD_SETTING,
            "error",
            f"from behavior_version 2 on, `{flag}` no longer selects the optimizer",
            locate(key_span(settings, flag)),
            note="RETURNN builds the network, and fails when it makes the optimizer for the first training step.",
            help=f'add optimizer = {{"class": "{flag}"}}',
        )


def _is_on(settings: TracedDict, name: str) -> bool:
    value = setting(settings, name)
    if isinstance(value, float):
        return name == "rmsprop" or value != 0
    return bool(value) if is_int(value) else name != "momentum" and not doubt_of(value) and flag_setting(settings, name)
