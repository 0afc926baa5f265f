"""What calling a config's function for many epochs needs from the evaluator."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from netlint.model.callables import ConfigFunction
from netlint.source import limits
from netlint.source.interpreter.machine import Machine
from netlint.source.interpreter.objects import Function
from netlint.source.syntax.nodes import mentioned_names

STEPS_PER_ENTRY = 10
"""What copying and comparing one entry of a net dict costs, in steps of the evaluator."""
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

    @property
    def is_spent(self) -> bool:
        return self._left < 0


def ignores(function: ConfigFunction, parameter: str) -> bool:
    """Whether it takes this parameter, and its text shows no way to read it."""
    if not isinstance(function, Function):
        return False
    taken = [each.name.value for each in (*function.node.params.params, *function.node.params.kwonly_params)]
    return parameter in taken and mentioned_names(function.node.body).isdisjoint((parameter, *_READ_VARIABLES))


def without_trace(function: ConfigFunction, trial: Callable[[], Any]) -> Any:
    """Runs `trial`, which calls `function`, and undoes whatever that changed in the config's state."""
    vm = getattr(function, "vm", None)
    if not isinstance(vm, Machine):
        return trial()

    def work() -> Any:
        vm.holds += 1  # the evaluator logs changes only while something is undecided
        mark = vm.journal.mark()
        try:
            return trial()
        finally:
            vm.steps = max(vm.steps, limits.STEPS)
            vm.journal.restore(mark)

    return vm.enter(work, None)
