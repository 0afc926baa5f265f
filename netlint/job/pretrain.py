"""The networks that `pretrain` puts before the final one."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

from netlint.job.construction import Construction
from netlint.job.faults import SettingError, Undecided
from netlint.job.growth import Growth
from netlint.job.netdicts import MAX_DEPTH, Fingerprints, deep_copy, like, walk
from netlint.job.settings import as_flag, describe, is_int, known, setting
from netlint.model import codes
from netlint.model.callables import ConfigFunction
from netlint.model.declared import EpochValue
from netlint.model.findings import did_you_mean
from netlint.model.spans import Span
from netlint.model.values import TracedDict, Unknown, key_span, shallow_copy, value_span

COPY_MODES = ("ifpossible", "subset", "reset")
BUILT_IN = ("from_output", "from_input", "no_network_modifications")
OPTIONS_WITH_OWN_SETTING = ("copy_output_layer", "greedy", "repetitions", "construction_algo")
OPTIONS = (*OPTIONS_WITH_OWN_SETTING, "copy_param_mode", "output_layers", "input_layers")

MAX_EPOCHS_WITH_EPOCH_VALUES = 1000


class Pretraining(NamedTuple):
    """The steps in order; the last is the config's `network`."""

    steps: list[tuple[range, TracedDict]]
    copy_mode: str | None
    copies_output_layers: bool


def wants_pretraining(settings: TracedDict) -> bool:
    value = as_flag(known(setting(settings, "pretrain")))
    if value and not (value in (True, "default") or isinstance(value, dict)):
        raise _refusal(f'`pretrain` must be a dict, True or "default", not {describe(value)}', settings, "pretrain")
    return bool(value)


def has_epoch_values(network: Any) -> bool:
    return bool(EpochValue.alive) and any(isinstance(value, EpochValue) for value in walk(network))


def plan_pretraining(settings: TracedDict, final: TracedDict, prints: Fingerprints | None = None) -> Pretraining:
    """With `prints`, steps of the same graph may share a net dict.

    Raises `SettingError`, `ConfigError` or `Undecided`.
    """
    options = _options(settings)
    mode = known(options.get("copy_param_mode"))
    if mode is not None and mode not in COPY_MODES:
        raise _bad_choice(options, "copy_param_mode", COPY_MODES)
    copy_output = known(options.get("copy_output_layer"))
    if copy_output and copy_output is not True and copy_output not in COPY_MODES:
        raise _bad_choice(options, "copy_output_layer", COPY_MODES)
    if copy_output is None:
        copy_output = mode or "ifpossible"
    nets = _networks(options, final, prints)
    steps = list(_numbered(nets, _repetitions(options, nets)))
    if not steps:
        raise _refusal("pretraining repeats each of its stages 0 times", options, "repetitions")
    return Pretraining(steps, mode, bool(copy_output) and copy_output != "reset")


def _options(settings: TracedDict) -> TracedDict:
    written = settings["pretrain"]
    options = shallow_copy(written) if isinstance(written, dict) else TracedDict()
    options.span = options.span or value_span(settings, "pretrain")
    for name in options:
        if name not in OPTIONS:
            close = did_you_mean(str(name), OPTIONS)
            help = f"did you mean {close!r}?" if close else f"it takes {', '.join(OPTIONS)}"
            raise SettingError(
                f"`pretrain` has no option {name!r}", key_span(options, name), help=help, code=codes.PRETRAINING_FAILS
            )
    for name in OPTIONS_WITH_OWN_SETTING:
        key = f"pretrain_{name}"
        if key in settings and name not in options:
            options[name] = as_flag(settings[key])
            if span := value_span(settings, key):
                options.value_spans[name] = span
            if isinstance(options[name], ConfigFunction) and name == "construction_algo":
                raise SettingError(
                    f"`{key}` is read as a name, so it cannot be a function",
                    span,
                    help='write pretrain = {"construction_algo": ...}',
                    code=codes.PRETRAINING_FAILS,
                )
    return options


def _networks(options: TracedDict, final: TracedDict, prints: Fingerprints | None) -> list[TracedDict]:
    algorithm = known(options.get("construction_algo", "from_output"))
    if isinstance(algorithm, ConfigFunction):
        return [*Construction(algorithm, final, prints).networks(), final]
    if algorithm is not None and not isinstance(algorithm, (str, int, float, list, tuple, dict)):
        raise Undecided(Unknown("the construction_algo is not a plain function", options.span))
    if algorithm not in BUILT_IN:
        raise _bad_choice(options, "construction_algo", BUILT_IN)
    if algorithm == "no_network_modifications":
        return [final]
    if not all(isinstance(name, str) for name in known(final)):
        raise _refusal("pretraining needs every layer name to be a string", options, "construction_algo")
    growth = Growth(final, _names(options, "output_layers", "output"), _names(options, "input_layers", "data"))
    return growth.from_output() if algorithm == "from_output" else growth.from_input()


def _names(options: TracedDict, key: str, default: str) -> Any:
    names = known(options.get(key, (default,)))
    if not isinstance(names, (str, list, tuple, set)) or not all(isinstance(known(name), str) for name in names):
        raise _refusal(f"{key} must be a list of layer names, not {describe(names)}", options, key)
    return names


def _repetitions(options: TracedDict, nets: list[TracedDict]) -> list[int]:
    given, count = known(options.get("repetitions")) or 1, len(nets)
    if isinstance(given, dict):
        counts = [given.get("default", 1)] * count
        if len({isinstance(key, str) for key in given if key != "default"}) > 1:
            raise _refusal('repetitions cannot have both "final" and numbered steps', options, "repetitions")
        for key, value in given.items():
            if key == "default":
                continue
            index = -1 if key == "final" else key
            if not isinstance(index, int) or not -count <= index < count:
                raise _refusal(f"repetitions names step {describe(key)}, but there are {count} steps", given, key)
            counts[index] = value
    elif isinstance(given, list):
        if len(given) > count:
            raise _refusal(f"repetitions has {len(given)} entries for {count} steps", options, "repetitions")
        counts = given + given[-1:] * (count - len(given))
    elif is_int(given):
        counts = [given] * count
    else:
        raise _refusal(f"repetitions must be an int, a list or a dict, not {describe(given)}", options, "repetitions")
    for index, net in enumerate(nets):
        counts[index] = known(net.get("#repetition", counts[index]))
        if not isinstance(counts[index], int):
            where, key = (net, "#repetition") if "#repetition" in net else (options, "repetitions")
            raise _refusal(f"a step cannot be repeated {describe(counts[index])} times", where, key)
    return counts


def _numbered(nets: list[TracedDict], counts: list[int]) -> Iterator[tuple[range, TracedDict]]:
    first, prepared = 1, dict[int, tuple[TracedDict, bool]]()
    for key, run in groupby(zip(nets, counts, strict=True), key=lambda step: id(step[0])):
        steps = list(run)
        if (count := sum(max(count, 0) for _, count in steps)) == 0:
            continue
        if key not in prepared:
            prepared[key] = _without_repetition(steps[0][0]), has_epoch_values(steps[0][0])
        net, depends_on_epoch = prepared[key]
        if not depends_on_epoch:
            yield range(first, first + count), net
        elif first + count > MAX_EPOCHS_WITH_EPOCH_VALUES:
            limit = f"netlint's limit of {MAX_EPOCHS_WITH_EPOCH_VALUES} epochs"
            raise Undecided(Unknown(f"pretraining with WrapEpochValue lasts longer than {limit}", net.span))
        else:
            for epoch in range(first, first + count):
                yield range(epoch, epoch + 1), _resolved(deep_copy(net), epoch, set(), 0)
        first += count


def _without_repetition(net: TracedDict) -> TracedDict:
    if "#repetition" in net:
        net = shallow_copy(net)
        del net["#repetition"]
    return net


def _resolved(value: Any, epoch: int, seen: set[int], depth: int) -> Any:
    """RETURNN looks into a list or tuple only if a `WrapEpochValue` is one of its own items."""
    if isinstance(value, EpochValue):
        if not isinstance(value.function, ConfigFunction):
            return Unknown("WrapEpochValue is given a function that netlint has not read", value.span)
        return value.function.call(kwargs={"epoch": epoch})
    if depth > MAX_DEPTH or id(value) in seen:
        return value
    if isinstance(value, (list, tuple)) and any(isinstance(item, EpochValue) for item in value):
        return like(value, [_resolved(item, epoch, seen, depth + 1) for item in value])
    if isinstance(value, dict):
        seen.add(id(value))
        for key, item in value.items():
            value[key] = _resolved(item, epoch, seen, depth + 1)
    return value


def _bad_choice(options: TracedDict, key: str, choices: tuple[str, ...]) -> SettingError:
    close = did_you_mean(options[key], choices) if isinstance(options[key], str) else None
    error = _refusal(f"pretraining has no {key} {describe(options[key])}", options, key)
    error.help = f"did you mean {close!r}?" if close else f"use one of {', '.join(map(repr, choices))}"
    return error


def _refusal(message: str, container: dict[Any, Any], key: Any) -> SettingError:
    span: Span | None = value_span(container, key) or getattr(container, "span", None)
    return SettingError(message, span, code=codes.PRETRAINING_FAILS)
