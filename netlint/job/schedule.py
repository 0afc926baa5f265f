"""Which net dict a config gives for which epoch."""

from __future__ import annotations

from functools import cached_property
from typing import Any, Literal, NamedTuple

from netlint.job.epochs import MAX_EPOCHS, network_at, scan_epochs
from netlint.job.faults import Refused, SettingError, Undecided, stand_in
from netlint.job.netdicts import Fingerprints
from netlint.job.pretrain import Pretraining, has_epoch_values, plan_pretraining, wants_pretraining
from netlint.job.settings import describe, int_setting, setting
from netlint.model.callables import ConfigError, ConfigFunction
from netlint.model.findings import did_you_mean
from netlint.model.values import TracedDict, Unknown, key_span, value_span

Epoch = int | Literal["last"]

DEFAULT_NUM_EPOCHS = 5


class Period(NamedTuple):
    """Consecutive epochs with one net dict."""

    epochs: range
    """Empty if they are not known."""
    network: Any
    """The net dict, `Refused` or `Unknown`."""
    pretraining: Pretraining | None = None
    """Set in the epochs of pretraining."""


class Schedule:
    """The config's functions are called only as far as a question needs them."""

    def __init__(self, settings: TracedDict, prints: Fingerprints) -> None:
        self.settings = settings
        self.prints = prints
        self._wants_all_periods = False
        """Then those of one graph are checked as one, so they need no net dict of their own."""

    @cached_property
    def last_epoch(self) -> int | Unknown:
        try:
            count = int_setting(self.settings, "num_epochs", DEFAULT_NUM_EPOCHS)
        except (SettingError, Undecided) as stop:
            return stand_in(stop)
        return count if count > 0 else MAX_EPOCHS  # 0 trains for ever

    def at(self, epoch: Epoch) -> Period:
        if epoch == "last":
            return self._final()
        if isinstance(self._pretraining, Unknown):
            return Period(range(epoch, epoch + 1), self._pretraining)
        for epochs, network in self._pretraining.steps if self._pretraining else ():
            if epoch in epochs:
                return Period(range(epoch, epoch + 1), network, self._pretraining)
        return Period(range(epoch, epoch + 1), self._after_pretraining(epoch))

    def periods(self) -> list[Period]:
        """All of training, in order. Where the epochs are unknown, the final network comes last."""
        self._wants_all_periods = True
        pretraining, last = self._pretraining, self.last_epoch
        if isinstance(pretraining, Unknown):
            return [Period(range(0), pretraining), *([] if isinstance(pretraining, Refused) else [self._final()])]
        periods = [Period(epochs, net, pretraining) for epochs, net in (pretraining.steps if pretraining else ())]
        first = periods[-1].epochs.stop if periods else 1
        if isinstance(last, Refused):
            return [Period(range(0), last)]
        if isinstance(last, Unknown):
            return [self.at(1), self._final()] if self._get_network else [*periods[:1], self._final()]
        periods = [
            Period(range(p.epochs.start, min(p.epochs.stop, last + 1)), p.network, p.pretraining)
            for p in periods
            if p.epochs.start <= last
        ]
        if first > last:
            return periods
        if isinstance(self._get_network, ConfigFunction):
            found = scan_epochs(self._get_network, range(first, last + 1), self.prints)
            return [*periods, *(Period(epochs, network) for epochs, network in found)]
        return [*periods, Period(range(first, last + 1), self._after_pretraining(first))]

    def _final(self) -> Period:
        last = self.last_epoch
        if self._get_network:
            if isinstance(last, Unknown):
                return Period(range(0), last)
            return Period(range(last, last + 1), self._after_pretraining(last))
        if self.settings.get("pretrain") and has_epoch_values(self._network):
            return Period(range(0), self._after_pretraining(0))
        return Period(range(0), self._network)

    def _after_pretraining(self, epoch: int) -> Any:
        if isinstance(self._get_network, ConfigFunction):
            return network_at(self._get_network, epoch)
        if isinstance(self._pretraining, Pretraining):
            return self._pretraining.steps[-1][1]
        return self._get_network or self._pretraining or self._network

    @cached_property
    def _get_network(self) -> ConfigFunction | Unknown | None:
        try:
            function = setting(self.settings, "get_network")
        except Undecided as stop:
            return stop.unknown
        span = value_span(self.settings, "get_network")
        if isinstance(function, ConfigFunction):
            return function
        if not function or isinstance(function, str):  # a string is a function that came as `++get_network`
            return None
        if isinstance(function, (dict, list, tuple, int, float)):
            return Refused(SettingError(f"`get_network` must be a function, not {describe(function)}", span))
        return Unknown("`get_network` is not a plain function", span)

    @cached_property
    def _network(self) -> TracedDict | Unknown:
        settings = self.settings
        if "network" not in settings:
            if settings.doubt:
                return settings.doubt
            close = did_you_mean("network", (key for key in settings if isinstance(key, str)))
            help = f"is `{close}` meant to be it?" if close else "set `network`, or define `get_network(epoch)`"
            message = "pretraining needs `network`" if self._get_network else "the config defines no network"
            return Refused(SettingError(message, key_span(settings, close), help=help))
        network = settings["network"]
        if isinstance(network, Unknown):
            return network
        if isinstance(network, dict) and (network or getattr(network, "doubt", None)):
            return network if isinstance(network, TracedDict) else TracedDict(network)
        message = f"`network` must be a dict of layers, not {describe(network)}"
        return Refused(SettingError(message, value_span(settings, "network")))

    @cached_property
    def _pretraining(self) -> Pretraining | Unknown | None:
        try:
            if not wants_pretraining(self.settings):
                return None
            if isinstance(self._network, Unknown):
                return self._network
            return plan_pretraining(self.settings, self._network, self.prints if self._wants_all_periods else None)
        except (ConfigError, SettingError, Undecided) as stop:
            return stand_in(stop)
