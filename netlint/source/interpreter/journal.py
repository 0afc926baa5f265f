"""A log of changes, so that an undecidable branch can be undone and its sides merged with aliasing intact.

The log only grows: undoing is a logged change too. So a position in it, a mark, names a whole state for as long as
anything is undecided.
"""

from __future__ import annotations

from typing import Any, NamedTuple, Protocol

from netlint.model.values import TracedDict, TracedList, key_span, value_span
from netlint.source import limits
from netlint.source.interpreter.unknowns import ABSENT


class Field(NamedTuple):
    """Names an attribute of one of our objects, where a dict's key could stand."""

    name: str


CONTENT = Field("all the items of a list or set")


def state_of(owner: Any, key: Any) -> Any:
    if key is CONTENT:
        return list(owner), list(getattr(owner, "item_spans", ()))
    if type(key) is Field:
        return getattr(owner, key.name)
    return owner.get(key, ABSENT), key_span(owner, key), value_span(owner, key)


class Account(Protocol):
    """What a journal needs of its machine."""

    holds: int

    def spend(self, steps: int) -> None: ...


class Journal:
    """The changes made since the outermost undecided matter was opened."""

    def __init__(self, vm: Account) -> None:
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

    def settle(self, mark: int) -> None:
        """What has been made since the mark counts as always having been there, as it is now."""
        self.entries[mark:] = [
            None if not entry or self.born_since(mark, entry[0]) else entry for entry in self.entries[mark:]
        ]
        self.births = {key: birth for key, birth in self.births.items() if birth[0] < mark}
        self._noted.clear()

    def note(self, owner: Any, key: Any) -> None:
        """Call before each change to a dict's key, a `Field` or the `CONTENT`."""
        if self.vm.holds and (id(owner), key) not in self._noted:
            self._noted.add((id(owner), key))
            self.vm.spend(2 + (len(owner) // limits.ITEMS_PER_STEP if key is CONTENT else 0))
            self.entries.append((owner, key, state_of(owner, key)))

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
