"""Finds the epochs at which `get_network` changes its answer, without calling it for each of thousands."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from netlint.job.faults import Refused, SettingError
from netlint.job.netdicts import Fingerprints, deep_copy
from netlint.job.settings import describe
from netlint.job.trials import Budget, outline_of, try_for_many
from netlint.job.varying import Horizon
from netlint.model.callables import ConfigError, ConfigFunction
from netlint.model.values import Unknown

MAX_EPOCHS = 20_000


def network_at(get_network: ConfigFunction, epoch: int) -> Any:
    """A snapshot, since the next call may edit the same dict."""
    try:
        network = get_network.call(kwargs={"epoch": epoch})
    except ConfigError as error:
        return Refused(error)
    if isinstance(network, (dict, Unknown)):
        return deep_copy(network)
    return Refused(SettingError(f"get_network must return a dict, not {describe(network)}", get_network.span))


def scan_epochs(get_network: ConfigFunction, epochs: range, prints: Fingerprints) -> Iterator[tuple[range, Any]]:
    """Consecutive runs of epochs, each with its net dict."""
    first, budget, probing = epochs.start, Budget(), True
    while first < epochs.stop:
        if budget.is_spent or first >= epochs.start + MAX_EPOCHS:
            cause = f"get_network was followed only up to epoch {first - 1}, which is netlint's limit for this config"
            yield range(first, epochs.stop), Unknown(f"{cause}; --epoch checks a later one", get_network.span)
            return
        network = network_at(get_network, first)
        budget.charge(get_network, network)
        stop = None
        if probing and first + 1 < epochs.stop:
            stop = _same_until(get_network, network, range(first, min(epochs.stop, epochs.start + MAX_EPOCHS)), prints)
        # A function that cannot be followed in one branch may still be in a later one, so try now and then.
        probing = stop is not None or first % 16 == 0
        yield range(first, stop or first + 1), network
        first = stop or first + 1


def _same_until(get_network: ConfigFunction, network: Any, epochs: range, prints: Fingerprints) -> int | None:
    """The first epoch at which the function may take another path; None if that cannot be told."""
    trial = try_for_many(get_network, "epoch", Horizon(epochs), prints)
    is_same = trial is not None and trial.outline == outline_of(network, prints)
    return trial.epochs[-1] + 1 if trial and is_same and not trial.gave_up else None
