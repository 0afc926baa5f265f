"""Joining the states of two paths through the code."""

from __future__ import annotations

from typing import Any

from netlint.model.callables import TypedValue
from netlint.model.values import TracedDict, TracedList, Unknown, span_of
from netlint.source import limits
from netlint.source.interpreter.flow import new_tuple
from netlint.source.interpreter.journal import CONTENT, Field, state_of
from netlint.source.interpreter.machine import Machine
from netlint.source.interpreter.objects import Instance, Namespace, Record, SpecialDict
from netlint.source.interpreter.unknowns import ABSENT, SCALARS, Alias


class Merger:
    """Keeps what two paths agree on. `fork` is the mark at which they parted."""

    def __init__(self, vm: Machine, why: Unknown, fork: int | None = None) -> None:
        self.vm = vm
        self.why = why
        self.fork = fork
        self.lost = False
        """Whether something known on the other path has become unknown."""
        self._merged: dict[tuple[int, int], Any] = {}

    def merge_state(self, mark: int) -> None:
        """Merge the state at `mark` into the present one."""
        journal = self.vm.journal
        for owner, key, other in journal.changes_since(mark):
            ours = state_of(owner, key)
            if key is CONTENT:
                self._merge_content(owner, other[0], ours[0])
            elif type(key) is not Field:
                journal.write(owner, key, (self.join(other[0], ours[0]), ours[1] or other[1], ours[2] or other[2]))
            elif key.name in ("doubt", "open_ended"):
                self.lost |= other is None and ours is not None
                journal.write(owner, key, other or ours)
            else:
                journal.write(owner, key, self.join(other, ours))

    def _merge_content(self, owner: Any, other: list[Any], ours: list[Any]) -> None:
        if isinstance(owner, list) and len(other) == len(ours):
            self.vm.journal.note(owner, CONTENT)
            owner[:] = [self.join(a, b) for a, b in zip(other, ours, strict=True)]
        elif isinstance(owner, list) or set(other) != owner:
            self.lost |= self.vm.doubt_of(owner) is None
            self.vm.doubt(owner, Alias(self.why, other))

    def join(self, other: Any, ours: Any, depth: int = 0) -> Any:
        """One value that stands for both."""
        self.vm.spend(1)
        if other is ours or (type(other) is type(ours) and isinstance(ours, SCALARS) and other == ours):
            return ours
        absent = any(side is ABSENT or (isinstance(side, Unknown) and side.maybe_absent) for side in (other, ours))
        if isinstance(other, Unknown) and isinstance(ours, Unknown) and ours.path and other.path == ours.path:
            return other if other.maybe_absent else ours
        if (id(other), id(ours)) in self._merged:
            return self._merged[id(other), id(ours)]
        if depth < limits.VALUE_DEPTH and (both := self._join_containers(other, ours, depth + 1)) is not None:
            return both
        if (both := self._join_typed(other, ours)) is not None:
            self.lost |= both is not other
            return self._merged.setdefault((id(other), id(ours)), both)
        self.lost |= not isinstance(other, Unknown)
        joined = Alias(self.why, (other, ours), maybe_absent=absent)
        self.vm.spend(len(joined.targets))
        if other is ABSENT or ours is ABSENT:
            joined.path = getattr(ours if other is ABSENT else other, "path", None)
        return joined

    @staticmethod
    def _join_typed(other: Any, ours: Any) -> Any:
        if isinstance(other, TypedValue):
            return other.joined(ours)
        return ours.joined(other) if isinstance(ours, TypedValue) else None

    def _join_containers(self, other: Any, ours: Any, depth: int) -> Any:
        if type(other) is not type(ours) or isinstance(ours, (Record, Namespace, SpecialDict, Instance)):
            return None
        pair = id(other), id(ours)
        if isinstance(ours, tuple) and len(other) == len(ours):
            items = [self.join(a, b, depth) for a, b in zip(other, ours, strict=True)]
            return self._merged.setdefault(pair, new_tuple(items, getattr(ours, "item_spans", None), span_of(ours)))
        # A container older than the fork has other names, which a merged copy would not follow.
        if self.fork is None or not all(self.vm.journal.born_since(self.fork, side) for side in (other, ours)):
            return None
        both: TracedDict | TracedList
        if isinstance(ours, TracedDict):
            both = self._merged[pair] = self.vm.new_dict(ours.span)
            both.update((k, self.join(other.get(k, ABSENT), ours.get(k, ABSENT), depth)) for k in {**other, **ours})
            both.key_spans = {**other.key_spans, **ours.key_spans}
            both.value_spans = {**other.value_spans, **ours.value_spans}
        elif isinstance(ours, TracedList) and len(other) == len(ours):
            both = self._merged[pair] = self.vm.new_list(ours, ours.item_spans, ours.span)
            both[:] = [self.join(a, b, depth) for a, b in zip(other, ours, strict=True)]
        else:
            return None
        both.doubt = other.doubt or ours.doubt
        return both
