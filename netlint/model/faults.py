"""The two ways in which working out a layer can stop."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol, TypeVar

from netlint.model.findings import Edit
from netlint.model.shapes import Origin
from netlint.model.spans import Span
from netlint.model.values import doubt_of

T = TypeVar("T")
OptionPath = str | tuple[Any, ...]
"""An option's name, or a path into its value, such as ("from", 1)."""


class HasOrigins(Protocol):
    """A dim tag, as far as a finding needs it."""

    def origins(self) -> tuple[Origin, ...]: ...


class Fault(Exception):
    """RETURNN would certainly reject the layer."""

    def __init__(
        self,
        code: str,
        message: str,
        *,
        at: OptionPath | None = None,
        dims: Sequence[HasOrigins] = (),
        help: str | None = None,
        note: str | None = None,
        edits: Sequence[Edit] = (),
    ) -> None:
        """`message` follows the layer's name. The finding points at `at` and shows where `dims` were born."""
        super().__init__(message)
        self.code = code
        self.message = message
        self.at = at
        self.dims = tuple(dims)
        self.help = help
        self.note = note
        self.edits = tuple(edits)


class Undecidable(Exception):
    """netlint cannot know what RETURNN would do. `reason` completes "not checked, because ..."."""

    def __init__(self, reason: str, span: Span | None = None, *, inherited: bool = False) -> None:
        super().__init__(reason)
        self.reason = reason
        self.span = span
        self.inherited = inherited
        """The gap lies in an earlier layer, where it has been reported."""


def certain(value: T) -> T:
    """The value. Raises `Undecidable` if it cannot be trusted; its items are not looked at."""
    if doubt := doubt_of(value):
        raise Undecidable(doubt.cause, doubt.span)
    return value
