"""What the options of layers and losses mean, in a line each."""

from __future__ import annotations

from functools import cache
from importlib.resources import files


def meaning_of(option: str, class_name: str) -> str | None:
    return meanings().get(f"{class_name}.{option}") or meanings().get(option)


@cache
def meanings() -> dict[str, str]:
    """By "option", or by "class.option" where it has a meaning of its own there."""
    lines = (files(__package__) / "meanings.txt").read_text("utf-8").splitlines()
    rows = (line.split(": ", 1) for line in lines if line)
    return {key: meaning for keys, meaning in rows for key in keys.split()}
