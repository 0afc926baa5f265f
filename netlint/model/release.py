"""RETURNN releases."""

from __future__ import annotations

import re
from typing import NamedTuple

from netlint.model.findings import InputError


class Release(NamedTuple):
    """A release `1.DATE.TIME`. The time drops its leading zeros, so releases compare as integers."""

    date: int
    time: int

    def __str__(self) -> str:
        return f"1.{self.date}.{self.time}"

    @classmethod
    def parse(cls, text: str) -> Release:
        """Read a version, or the date of a git checkout, which stands for the end of that day."""
        if version := re.fullmatch(r"1\.(\d{8})\.(\d{1,6})(\+.*)?", text):
            return cls(int(version[1]), int(version[2]))
        if date := re.fullmatch(r"(20\d\d)-?(0[1-9]|1[0-2])-?(0[1-9]|[12]\d|3[01])", text):
            return cls(int("".join(date.groups())), 235959)
        raise InputError(f"{text!r} is not a RETURNN version like 1.20210929.143323 or a date like 2021-09-29")


OLDEST = Release(20190513, 131010)
"""The first that was published."""
NEWEST = Release(20261022, 211313)
"""The release that netlint's tables and tests are checked against."""
