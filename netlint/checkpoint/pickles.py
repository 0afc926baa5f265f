"""Reads the structure of a pickle. Nothing that it names is imported or called."""

from __future__ import annotations

import pickletools
from dataclasses import dataclass, field
from typing import IO, Any, NamedTuple

MOST_OPERATIONS = 5_000_000
MOST_BYTES = 128 << 20


class Damaged(Exception):
    """The argument completes "is damaged: ..."."""


class Global(NamedTuple):
    path: str


class Persistent(NamedTuple):
    """A reference to something outside the pickle."""

    key: Any


@dataclass(eq=False)
class Made:
    """What calling `maker` would give."""

    maker: Any
    args: Any
    items: dict[Any, Any] = field(default_factory=dict)
    state: Any = None


class _Bounded:
    """A length that a damaged file states must not be allocated."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._left = file, MOST_BYTES

    def read(self, count: int) -> bytes:
        self._left -= count
        if self._left < 0:
            raise Damaged(f"its pickle is larger than the limit of {MOST_BYTES >> 20} MB")
        return self._file.read(count)

    def readline(self) -> bytes:
        return self._file.readline(4096)


_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}
_IGNORED = ("PROTO", "FRAME")


class Reader:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.globals: list[str] = []
        """Every name that the pickles read so far refer to."""

    def next(self) -> Any:
        """The next pickle in the file."""
        self._stack: list[Any] = []
        self._marks: list[int] = []
        self._memo: dict[int, Any] = {}
        try:
            for count, (operation, argument, _) in enumerate(pickletools.genops(_Bounded(self._file))):  # type: ignore[arg-type]
                if count > MOST_OPERATIONS:
                    raise Damaged(f"its pickle has more than the limit of {MOST_OPERATIONS:,} operations")
                if operation.name not in (*_IGNORED, "STOP"):
                    self._apply(operation.name, argument)
            return self._stack[-1]
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError, DeprecationWarning):
            raise Damaged("its pickle cannot be read") from None

    def _since_mark(self) -> list[Any]:
        start = self._marks.pop()
        taken, self._stack[start:] = self._stack[start:], []
        return taken

    def _last(self, count: int) -> list[Any]:
        return [self._stack.pop() for _ in range(count)][::-1]

    def _apply(self, name: str, argument: Any) -> None:
        stack = self._stack
        if name == "MARK":
            self._marks.append(len(stack))
        elif name.endswith("PUT") or name == "MEMOIZE":
            self._memo[len(self._memo) if argument is None else argument] = stack[-1]
        elif name in ("SETITEM", "SETITEMS"):
            pairs = self._last(2) if name == "SETITEM" else self._since_mark()
            _fill(stack[-1].items if isinstance(stack[-1], Made) else stack[-1], pairs)
        elif name in ("APPEND", "APPENDS", "ADDITEMS"):
            items = self._last(1) if name == "APPEND" else self._since_mark()
            stack[-1].extend(items) if isinstance(stack[-1], list) else None
        elif name == "BUILD":
            stack[-2].state = stack[-1]
            stack.pop()
        elif name in ("POP", "POP_MARK"):
            self._last(1) if name == "POP" else self._since_mark()
        else:
            stack.append(self._value(name, argument))

    def _value(self, name: str, argument: Any) -> Any:
        if name in _CONSTANTS:
            return _CONSTANTS[name]
        if name.endswith("GET") or name == "DUP":
            return self._stack[-1] if name == "DUP" else self._memo[argument]
        if name.startswith("TUPLE"):
            return tuple(self._last(int(name[5:])) if name[5:] else self._since_mark())
        if name in ("EMPTY_DICT", "DICT"):
            return _fill({}, self._since_mark() if name == "DICT" else [])
        if name in ("EMPTY_LIST", "EMPTY_SET", "LIST", "FROZENSET"):
            return [] if name.startswith("EMPTY") else self._since_mark()
        if name in ("GLOBAL", "STACK_GLOBAL"):
            self.globals.append(argument.replace(" ", ".") if argument else ".".join(self._last(2)))
            return Global(self.globals[-1])
        if name in ("REDUCE", "NEWOBJ", "NEWOBJ_EX"):
            return Made(*self._last(3 if name == "NEWOBJ_EX" else 2)[:2])
        if name == "BINPERSID":
            return Persistent(self._stack.pop())
        if argument is None or name in ("INST", "PERSID") or name.startswith("EXT"):
            raise Damaged(f"its pickle has the operation {name}, which torch does not write")
        return argument


def _fill(mapping: dict[Any, Any], flat: list[Any]) -> dict[Any, Any]:
    """Other keys name no parameter, and hashing one that is nested deeply enough ends the process."""
    mapping.update((key, value) for key, value in zip(flat[::2], flat[1::2], strict=True) if isinstance(key, str))
    return mapping
