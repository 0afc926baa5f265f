"""Finds the epochs at which `get_network` changes its answer, without calling it for each of thousands."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from typing import Any

from netlint.job.faults import Refused, SettingError
from netlint.job.netdicts import Fingerprints, deep_copy
from netlint.job.settings import describe
from netlint.job.trials import Budget, without_trace
from netlint.model.callables import ConfigError, ConfigFunction, HostObject
from netlint.model.values import Unknown, shallow_copy

MAX_EPOCHS = 20_000

ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
DECISIONS = {
    **{"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq, "!=": operator.ne},
    **{"//": operator.floordiv, "%": operator.mod},
}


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
    horizon = _Horizon(epochs)

    def gives_the_same() -> bool:
        try:
            result = get_network.call(kwargs={"epoch": _Epoch(lambda epoch: epoch, horizon)})
        except ConfigError as error:
            return isinstance(network, Refused) and str(network.error) == str(error)
        if not isinstance(result, dict):
            return prints.of(result) == prints.of(network)
        # Fingerprints pass over the copy mode, since it has no part in the graph.
        same_mode = isinstance(network, dict) and _copy_mode(result) == _copy_mode(network)
        return same_mode and prints.of(shallow_copy(result)) == prints.of(network)

    return horizon.epochs.stop if without_trace(get_network, gives_the_same) is True and not horizon.lost else None


def _copy_mode(network: dict[Any, Any]) -> str | int | None:
    mode = network.get("#copy_param_mode")
    return mode if mode is None or isinstance(mode, str) else id(mode)


class _Horizon:
    """The epochs for which every decision so far came out as it did for the first of them."""

    def __init__(self, epochs: range) -> None:
        self.epochs = epochs
        self.lost = False

    def decide(self, outcome_at: Callable[[int], Any]) -> Any:
        outcome = outcome_at(self.epochs.start)
        stop = next((epoch for epoch in self.epochs if outcome_at(epoch) != outcome), self.epochs.stop)
        self.epochs = range(self.epochs.start, stop)
        return outcome


class _Epoch(HostObject):
    """A number that depends on the epoch. Looking at it narrows the horizon."""

    def __init__(self, value_at: Callable[[int], Any], horizon: _Horizon, operations: int = 0) -> None:
        self.value_at = value_at
        self.horizon = horizon
        self.operations = operations

    def binary(self, operator: str, other: Any, reflected: bool) -> Any:
        operation = ARITHMETIC.get(operator) or DECISIONS.get(operator)
        if other is None and operator in ("==", "!="):
            return operator == "!="
        if operation is None or not isinstance(other, (int, float)) or self.operations > 8:
            return self._lose()
        if operator in ("/", "//", "%") and (reflected or not other):
            return self._lose()

        def result_at(epoch: int) -> Any:
            return operation(other, self.value_at(epoch)) if reflected else operation(self.value_at(epoch), other)

        if operator in ARITHMETIC:
            return _Epoch(result_at, self.horizon, self.operations + 1)
        return self.horizon.decide(result_at)

    def truth(self) -> bool:
        return bool(self.horizon.decide(lambda epoch: bool(self.value_at(epoch))))

    def __eq__(self, other: object) -> bool:
        return self.binary("==", other, False) is True

    def __hash__(self) -> int:
        return hash(self.horizon.decide(self.value_at))

    def _lose(self) -> Any:
        self.horizon.lost = True
        return NotImplemented
