"""What stands in for a value: the kinds of unknown, and the ways in which an evaluation stops."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from netlint.model.callables import ConfigError, ExternalCall
from netlint.model.spans import Span
from netlint.model.values import NumpyArray, TracedDict, TracedList, TracedTuple, Unknown

ABSENT: Any = object()
"""Stands for no value, where None is one."""
SCALARS = (str, int, float, type(None), bytes, complex, type(...))
PLAIN_VALUES = frozenset({*SCALARS, bool, TracedDict, TracedList, TracedTuple})
"""Exact types, for a test that is quicker than `isinstance`. No value of these is unknown, or has hooks of its own."""

Verdict = bool | Unknown


class Opaque(Exception):
    """An operation needs something unknown. The nearest enclosing expression becomes that `Unknown`."""

    def __init__(self, why: Unknown | str) -> None:
        self.unknown = Unknown(why) if isinstance(why, str) else why


class OutOfBudget(Exception):
    """A limit ended the evaluation; the argument is the cause."""

    span: Span | None = None


class Raised(ConfigError):
    """An exception on its way through the config."""

    value: Any = None
    """The exception object, if a `raise` statement made one."""
    arguments: tuple[Any, ...] | None = None
    """Otherwise its `args`, where they are the same in every version of Python."""
    certain = True


class Alias(Unknown):
    """An unknown value that may be one of `targets`, so that a change to it may be a change to them."""

    __slots__ = ("call", "targets")
    targets: tuple[Any, ...]

    def __init__(self, why: Unknown, targets: Iterable[Any] = (), *, maybe_absent: bool = False) -> None:
        super().__init__(why.cause, why.span, maybe_absent=maybe_absent)
        found: dict[int, Any] = {}
        for target in targets:
            if isinstance(target, Alias):
                found.update((id(inner), inner) for inner in target.targets)
            elif isinstance(target, NumpyArray) or (
                not isinstance(target, (*SCALARS, Unknown)) and target is not ABSENT
            ):
                found[id(target)] = target
        self.targets = tuple(found.values())
        self.call: ExternalCall | None = None
        """The call that returned it."""


class External(Unknown):
    """A module, class or function that certainly exists outside the config. The library may model it."""

    __slots__ = ()
    path: str

    def __init__(self, path: str, span: Span | None = None) -> None:
        super().__init__(f"it uses {path.removeprefix('builtins.')}", span, path=path)


class Digest(Unknown):
    """What `hash` gives. The number differs from run to run, but is the same for equal values."""

    __slots__ = ("of",)

    def __init__(self, of: Any) -> None:
        super().__init__("it is a hash")
        self.of = of


class Method(Alias):
    """A modelled method, bound to its receiver. To later stages it is unknown."""

    __slots__ = ("function", "receiver")

    def __init__(self, function: Any, receiver: Any) -> None:
        self.cause, self.span, self.path, self.maybe_absent = "it is a built-in method", None, None, False
        self.function, self.receiver, self.targets, self.call = function, receiver, (receiver,), None


def bare(unknown: Unknown) -> Unknown:
    """An unknown value computed from `unknown`: the same cause, but not the same thing."""
    plain = type(unknown) is Unknown and unknown.path is None and not unknown.maybe_absent
    return unknown if plain else Unknown(unknown.cause, unknown.span)


def present(value: Any) -> Any:
    """The value of a key that may be absent, given that it is there."""
    if not isinstance(value, Unknown) or not value.maybe_absent:
        return value
    found = Alias(value, [value])
    found.path = value.path
    return found


def or_unknown(function: Callable[..., Any], *args: Any) -> Any:
    try:
        return function(*args)
    except Opaque as opaque:
        return opaque.unknown


def from_host(result: Any, what: str) -> Any:
    return Unknown(f"netlint does not model {what}") if result is NotImplemented else result
