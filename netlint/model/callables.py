"""How later stages call back into a config's functions, and hand them objects of their own."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from netlint.model.spans import Span
from netlint.model.values import Unknown


class ConfigError(Exception):
    """An exception that Python would certainly raise on the path taken."""

    note: str | None = None
    """For one that other releases of RETURNN would not raise: since when."""
    help: str | None = None

    def __init__(self, kind: str, message: str, span: Span | None = None, calls: Sequence[Span] = ()) -> None:
        super().__init__(f"{kind}: {message}")
        self.kind = kind
        """The Python exception's name, such as "NameError"."""
        self.message = message
        self.span = span
        self.calls = tuple(calls)
        """The calls that led there, innermost first."""


class ExternalCall(NamedTuple):
    """A call of something that the evaluator has not read, such as a TensorFlow function."""

    path: str | None
    """The callee's full name, "tensorflow.nn.conv2d" (`compat.v1` and `compat.v2` left out), if it has one."""
    name: str | None
    """The last name at the call site: "map" in `batches.map(f)`."""
    args: Sequence[Any]
    kwargs: Mapping[str, Any]
    span: Span | None
    within: Sequence[ExternalCall] = ()
    """The external calls whose `with` blocks enclose this one, outermost first."""
    certain: bool = True
    """False inside an undecidable branch."""


ExternalHandler = Callable[[ExternalCall], Any]
"""Gives the result of an external call, or `NotImplemented` to leave it unknown."""


class ConfigFunction:  # No ABC: that makes each of the evaluator's many `isinstance` tests a call.
    """A function of the config. Calling it evaluates its body; none of it is executed."""

    name: str
    span: Span | None

    def call(
        self,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
        externals: ExternalHandler | None = None,
    ) -> Any:
        """The result, possibly `Unknown`. Raises `ConfigError` for a certain failure."""
        raise NotImplementedError


class HostObject:
    """An object of ours that config code can use. A method gives `NotImplemented` for an unknown result.

    Methods may raise `ConfigError`. Other exceptions pass through the evaluator to whoever called the function.
    """

    def get_attr(self, name: str) -> Any:
        return NotImplemented

    def set_attr(self, name: str, value: Any) -> None:
        """`value` is `Unknown` if the assignment stands in an undecidable branch."""

    def get_item(self, key: Any) -> Any:
        return NotImplemented

    def call(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        return NotImplemented

    def binary(self, operator: str, other: Any, reflected: bool) -> Any:
        """`operator` as written: "+", "//", "==", "<" and so on."""
        return NotImplemented

    def unary(self, operator: str) -> Any:
        """`operator` is "-", "+" or "~"."""
        return NotImplemented

    def truth(self) -> bool | None:
        """None if undecidable."""
        return True

    def is_instance(self, class_path: str) -> bool | None:
        """Whether this stands for an instance of the named external class; None if undecidable."""
        return None

    def escaped(self) -> None:
        """Called when the object is handed to an unknown callee, which may change it."""


class Counting(Unknown):
    """A `range` of unknown length. `item` makes a value that stands for any of its numbers."""

    __slots__ = ("item",)

    def __init__(self, item: Callable[[], Any]) -> None:
        super().__init__("it loops over a size that varies")
        self.item = item


class TypedValue(HostObject):
    """Stands for every value of some type, such as a tensor of a known shape. Two of them can be merged."""

    has_identity = True
    """False for a number, which cannot serve as a key."""
    is_ordered = True
    """False if it gives its items in another order than the real one may."""

    @property
    def is_number(self) -> bool:
        return not self.has_identity

    def special(self, name: str, *args: Any) -> Any:
        """The result of a special method such as `__len__`, or of one of netlint's own.

        Those are `__min__`, `__max__` and `__range__`, given all arguments, `__item_of__` for `sequence[self]`, and
        `__formatted__` for `template % self`.
        """
        return NotImplemented

    def joined(self, other: Any) -> Any:
        """What stands for both; itself, if it already does. None if nothing of its kind does."""
        return None

    def copied(self) -> TypedValue:
        return self
