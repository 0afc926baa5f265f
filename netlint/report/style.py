"""Makes text from a config safe to print, and colours our own."""

from __future__ import annotations

import re

SEVERITY_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}

# GitHub's runner acts on "##[command]" anywhere in a line, and Azure's on "##vso[".
_CI_COMMAND = re.compile(r"##(?=(vso)?\[)")


def printable(text: str) -> str:
    """One line that cannot steer a terminal or a CI runner: what would is spelt out, as in a Python string."""
    if not text.isprintable():
        text = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    if "##" in text:
        text = _CI_COMMAND.sub(r"#\\x23", text)
    return text


def line_start(text: str) -> str:
    """`printable`, for text that begins a line, where GitHub's runner takes "::" for a command."""
    text = printable(text)
    return text.replace("::", r"\x3a:", 1) if text.lstrip().startswith("::") else text


def width(text: str) -> int:
    """The terminal cells that printable text takes."""
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth

    return max(int(wcswidth(text)), 0)


class Style:
    """Colours text, or leaves it alone."""

    def __init__(self, coloured: bool = False) -> None:
        self.coloured = coloured

    def __call__(self, text: str, colour: str | None = None, *, bold: bool = False) -> str:
        if not self.coloured or not text:
            return text
        from termcolor import colored

        return colored(text, colour, attrs=["bold"] if bold else None, no_color=False, force_color=True)


PLAIN = Style()
