"""What stops RETURNN before it builds a single layer."""

from __future__ import annotations

from netlint.model import codes
from netlint.model.callables import ConfigError
from netlint.model.spans import Span
from netlint.model.values import Unknown


class SettingError(Exception):
    """RETURNN certainly refuses a setting."""

    def __init__(
        self,
        message: str,
        span: Span | None = None,
        *,
        help: str | None = None,
        note: str | None = None,
        code: str = codes.BAD_SETTING,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.span = span
        self.help = help
        self.note = note
        self.code = code


class Undecided(Exception):
    """A value that the answer depends on is unknown."""

    def __init__(self, unknown: Unknown) -> None:
        super().__init__(unknown.cause)
        self.unknown = unknown


class Refused(Unknown):
    """Stands for a net dict or inputs that RETURNN never obtains, because it fails first."""

    __slots__ = ("error",)

    def __init__(self, error: ConfigError | SettingError) -> None:
        super().__init__(f"RETURNN stops before that: {error}", error.span)
        self.error = error


def stand_in(stop: ConfigError | SettingError | Undecided) -> Unknown:
    """The value that takes the place of what `stop` kept us from computing."""
    return stop.unknown if isinstance(stop, Undecided) else Refused(stop)
