"""What calling a config's function for many epochs needs from the evaluator."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from netlint.job.netdicts import STAGE_KEYS, Fingerprints, walk
from netlint.job.varying import Horizon
from netlint.model.callables import ConfigError, ConfigFunction
from netlint.model.values import doubt_of, shallow_copy
from netlint.source import limits
from netlint.source.interpreter.machine import Machine
from netlint.source.interpreter.objects import Function
from netlint.source.syntax.nodes import mentioned_names

STEPS_PER_ENTRY = 10
"""What copying and comparing one entry of a net dict costs, in steps of the evaluator."""
STEPS_PER_SKIPPED_CALL = 100
_READ_VARIABLES = ("locals", "vars", "eval", "exec", "super")


class Budget:
    """Bounds a series of calls as a whole; the evaluator bounds only each one."""

    def __init__(self) -> None:
        self._left = limits.STEPS

    def charge(self, function: ConfigFunction, network: Any) -> None:
        """For the call of `function` that has just given `network`."""
        self._left -= 300 + STEPS_PER_ENTRY * (len(network) if isinstance(network, dict) else 0)
        if isinstance(vm := getattr(function, "vm", None), Machine):
            self._left -= max(vm.shared.steps - vm.steps, 0)

    def charge_for_skipping(self) -> None:
        self._left -= STEPS_PER_SKIPPED_CALL

    @property
    def is_spent(self) -> bool:
        return self._left < 0


def ignores(function: ConfigFunction, parameter: str) -> bool:
    """Whether it takes this parameter, and its text shows no way to read it."""
    if not isinstance(function, Function):
        return False
    taken = [each.name.value for each in (*function.node.params.params, *function.node.params.kwonly_params)]
    return parameter in taken and mentioned_names(function.node.body).isdisjoint((parameter, *_READ_VARIABLES))


def causes_met(function: ConfigFunction) -> set[str]:
    """Of the unknown values in all calls so far, but for trials."""
    return vm.causes_met if isinstance(vm := getattr(function, "vm", None), Machine) else set()


def outline_of(network: Any, prints: Fingerprints) -> Hashable:
    """Equal for results that give the same graph, and that training treats alike."""
    if not isinstance(network, dict):
        return prints.of(network)
    overrides = network.get("#config")
    remarks: list[Any] = [key for key in network if type(key) is str and key[:1] == "#"]
    remarks += [network.get(key) for key in STAGE_KEYS if key != "#config"]
    remarks += [doubt_of(overrides), *overrides] if isinstance(overrides, dict) else []
    return prints.of(shallow_copy(network)), prints.of(remarks)


class Trial(NamedTuple):
    """A call that stood for many."""

    epochs: Sequence[int]
    """Those for which the function takes the same path, to the same `outline`."""
    outline: Hashable
    gave_up: bool
    causes: set[str]
    """If plain calls do not meet them all, something was done with the epoch that could not be followed."""
    changes_state: bool


def try_for_many(
    function: ConfigFunction, parameter: str, horizon: Horizon, prints: Fingerprints, **others: Any
) -> Trial | None:
    """Calls the function with a varying `parameter`, and undoes what that changed. `others` are the call's own."""
    vm = getattr(function, "vm", None)

    def trial(mark: int = 0) -> Trial | None:
        try:
            result = function.call(kwargs={parameter: horizon.epoch(), **others})
        except ConfigError:
            return None
        outline, changes = outline_of(result, prints), not isinstance(vm, Machine) or vm.journal.changes_since(mark)
        return Trial(horizon.conclude(), outline, horizon.gave_up, causes_met(function), bool(changes))

    if not isinstance(vm, Machine):
        return trial()

    def without_trace() -> Trial | None:
        vm.holds += 1  # the evaluator logs changes only while something is undecided
        mark, causes, vm.causes_met = vm.journal.mark(), vm.causes_met, set()
        vm.test_as_one = horizon.decide_as_one
        for value in walk(others):
            vm.journal.born(value)
        try:
            return trial(mark)
        finally:
            vm.steps, vm.causes_met, vm.test_as_one = max(vm.steps, limits.STEPS), causes, None
            vm.journal.restore(mark)

    outcome = vm.enter(without_trace, None)
    return outcome if isinstance(outcome, Trial) else None
