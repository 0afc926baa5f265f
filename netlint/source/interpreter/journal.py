"""A log of changes, so that an undecidable branch can be undone and its sides merged with aliasing intact.

The log only grows: undoing is a logged change too. So a position in it, a mark, names a whole state for as long as
anything is undecided.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from netlint.model.values import TracedDict, TracedList, Unknown, key_span, span_of, value_span
from netlint.source import limits
from netlint.source.interpreter.objects import ABSENT, SCALARS, Alias, Namespace, Record, SpecialDict, new_tuple

if TYPE_CHECKING:
    from netlint.source.interpreter.machine import Machine


class Field(NamedTuple):
    """Names an attribute of one of our objects, where a dict's key could stand."""

    name: str


CONTENT = Field("all the items of a list or set")
DOUBT = Field("doubt")


def _read(owner: Any, key: Any) -> Any:
    if key is CONTENT:
        return list(owner), list(getattr(owner, "item_spans", ()))
    if type(key) is Field:
        return getattr(owner, key.name)
    return owner.get(key, ABSENT), key_span(owner, key), value_span(owner, key)


class Journal:
    """The changes made since the outermost undecided matter was opened."""

    def __init__(self, vm: Machine) -> None:
        self.vm = vm
        self.entries: list[tuple[Any, Any, Any] | None] = []
        self.births: dict[int, tuple[int, Any]] = {}
        self._noted: set[tuple[int, Any]] = set()

    def clear(self) -> None:
        self.entries, self.births, self._noted = [], {}, set()

    def mark(self) -> int:
        self.entries.append(None)
        self._noted.clear()
        return len(self.entries)

    def born(self, value: Any) -> None:
        """States marked before now cannot reach this object, so going back to them leaves it alone."""
        self.births[id(value)] = len(self.entries), value

    def born_since(self, mark: int, value: Any) -> bool:
        return self.births.get(id(value), (-1,))[0] >= mark

    def note(self, owner: Any, key: Any) -> None:
        """Call before each change to a dict's key, a `Field` or the `CONTENT`."""
        if self.vm.holds and (id(owner), key) not in self._noted:
            self._noted.add((id(owner), key))
            self.vm.spend(2 + (len(owner) // limits.ITEMS_PER_STEP if key is CONTENT else 0))
            self.entries.append((owner, key, _read(owner, key)))

    def set_field(self, owner: Any, name: str, value: Any) -> None:
        self.note(owner, Field(name))
        setattr(owner, name, value)

    def changes_since(self, mark: int) -> list[tuple[Any, Any, Any]]:
        """What has been changed since the mark, each with its state there."""
        self.vm.spend((len(self.entries) - mark) // 2)
        first: dict[tuple[int, Any], tuple[Any, Any, Any]] = {}
        for entry in self.entries[mark:]:
            if entry and not self.born_since(mark, entry[0]):
                first.setdefault((id(entry[0]), entry[1]), entry)
        return list(first.values())

    def restore(self, mark: int) -> None:
        for owner, key, state in self.changes_since(mark):
            self.write(owner, key, state)

    def write(self, owner: Any, key: Any, state: Any) -> None:
        self.note(owner, key)
        if key is CONTENT:
            owner.clear()
            (owner.update if isinstance(owner, set) else owner.extend)(state[0])
            if isinstance(owner, TracedList):
                owner.item_spans = list(state[1])
        elif type(key) is Field:
            setattr(owner, key.name, state)
        elif state[0] is ABSENT:
            owner.pop(key, None)
        else:
            owner[key] = state[0]
            if isinstance(owner, TracedDict):
                for spans, span in ((owner.key_spans, state[1]), (owner.value_spans, state[2])):
                    if span is not None:
                        spans[key] = span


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
            ours = _read(owner, key)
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
        self.lost |= not isinstance(other, Unknown)
        joined = Alias(self.why, (other, ours), maybe_absent=absent)
        self.vm.spend(len(joined.targets))
        if other is ABSENT or ours is ABSENT:
            joined.path = getattr(ours if other is ABSENT else other, "path", None)
        return joined

    def _join_containers(self, other: Any, ours: Any, depth: int) -> Any:
        if type(other) is not type(ours) or isinstance(ours, (Record, Namespace, SpecialDict)):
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
