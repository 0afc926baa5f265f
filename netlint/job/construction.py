"""The networks that a config's own `construction_algo` gives."""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable, Iterator
from itertools import count
from typing import Any

from netlint.job.faults import SettingError, Undecided
from netlint.job.netdicts import Fingerprints, deep_copy
from netlint.job.settings import describe, known
from netlint.job.trials import Budget, Trial, causes_met, ignores, outline_of, try_for_many
from netlint.job.varying import Horizon
from netlint.model import codes
from netlint.model.callables import ConfigFunction
from netlint.model.values import TracedDict, Unknown

_LOOK_AHEAD = 160
_PATIENCE = 3
_ALIKE_STEPS = 3
"""Trials start after this many. Short algorithms often repeat a step once."""


class Construction:
    """Some configs make a network for each of hundreds of epochs, and only a few of those differ.

    With `prints`, a step that certainly gives the same graph as an earlier one gets that one's net dict.
    """

    def __init__(self, algorithm: ConfigFunction, final: TracedDict, prints: Fingerprints | None) -> None:
        self._algorithm, self._final, self._prints = algorithm, final, prints
        # Many write each network afresh. Should one get at the argument after all, it finds nothing wrong there.
        why = Unknown("it reads `net_dict` without naming it", algorithm.span)
        self._unread = ignores(algorithm, "net_dict") and why
        self._budget = Budget()
        self._foreseen: dict[int, TracedDict] = {}
        self._by_outline: dict[Hashable, TracedDict] = {}
        self._patience = 0
        """A trial that saves no call costs one. This many more of those are put up with."""
        self._no_trial_before = 0

    def networks(self) -> Iterator[TracedDict]:
        algorithm, recent = self._algorithm, deque[TracedDict](maxlen=_ALIKE_STEPS - 1)
        for index in count():
            if self._budget.is_spent:
                cause = f"{algorithm.name} still returns a network for idx={index - 1}, where netlint's step limit ends"
                raise Undecided(Unknown(cause, algorithm.span))
            if (net := self._foreseen.pop(index, None)) is not None:
                self._budget.charge_for_skipping()
            elif self._prints and self._patience:
                net = self._call_and_look_ahead(index, self._prints)
            else:
                self._forget()
                net = self._call(index)
                if self._prints and net and len(recent) == recent.maxlen and index >= self._no_trial_before:
                    self._start_trials_if_alike([*recent, net], self._prints)
            if net is None:
                return
            recent.append(net)
            yield net

    def _start_trials_if_alike(self, nets: list[TracedDict], prints: Fingerprints) -> None:
        if all(_sizes_in(net) == _sizes_in(nets[0]) for net in nets[1:]):
            outline, *others = {outline_of(net, prints) for net in nets}
            if not others:
                self._by_outline[outline], self._patience = nets[-1], _PATIENCE

    def _call_and_look_ahead(self, index: int, prints: Fingerprints) -> TracedDict | None:
        ahead = [later for later in range(index, index + _LOOK_AHEAD) if later not in self._foreseen]
        horizon = Horizon(ahead, with_gaps=True)
        trial = try_for_many(self._algorithm, "idx", horizon, prints, net_dict=self._argument())
        self._budget.charge(self._algorithm, self._final)
        known_net = self._by_outline.get(trial.outline) if trial and self._is_exact(trial) else None
        net = known_net or self._call(index)
        if trial and net and (known_net or (self._is_exact(trial) and trial.outline == outline_of(net, prints))):
            self._patience = _PATIENCE if known_net or len(trial.epochs) > 1 else self._patience - 1
            self._by_outline[trial.outline] = net
            self._foreseen.update(dict.fromkeys(trial.epochs[1:], net))
        else:
            self._forget()
            self._patience, self._no_trial_before = 0, 2 * index
        return net

    def _is_exact(self, trial: Trial) -> bool:
        return not (trial.gave_up or trial.changes_state) and trial.causes <= causes_met(self._algorithm)

    def _forget(self) -> None:
        """For a call that may change what the later ones give, or the net dicts that it gave."""
        self._foreseen.clear()
        self._by_outline.clear()

    def _argument(self) -> Any:
        return self._unread or deep_copy(self._final)

    def _call(self, index: int) -> TracedDict | None:
        algorithm = self._algorithm
        net = algorithm.call(kwargs={"idx": index, "net_dict": self._argument()})
        self._budget.charge(algorithm, self._final)
        if isinstance(net, Unknown):
            raise Undecided(Unknown(f"step {index} of {algorithm.name} is unknown: {net.cause}", net.span))
        if not net:
            known(net)
            return None
        if not isinstance(net, dict):
            message = f"{algorithm.name} must return a net dict or None, but gives {describe(net)} for idx={index}"
            raise SettingError(message, algorithm.span, code=codes.PRETRAINING_FAILS)
        return net if isinstance(net, TracedDict) else TracedDict(net)


def _sizes_in(net: TracedDict) -> list[Any]:
    """Tells most steps apart at a glance."""
    sizes = (layer.get("n_out") if isinstance(layer, dict) else None for layer in net.values())
    return [size if isinstance(size, int) else None for size in sizes]
