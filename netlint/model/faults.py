"""The two ways in which working out a layer can stop."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from netlint.model.findings import Edit
from netlint.model.spans import Span

if TYPE_CHECKING:
    from netlint.model.dims import Dim

OptionPath = str | tuple[Any, ...]
"""An option's name, or a path into its value, such as ("from", 1)."""


class Fault(Exception):
    """RETURNN would certainly reject the layer."""

    def __init__(
        self,
        code: str,
        message: str,
        *,
        at: OptionPath | None = None,
        dims: Sequence[Dim] = (),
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
