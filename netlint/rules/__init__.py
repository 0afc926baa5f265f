"""The catalogue of rules: one Markdown file per code, which `netlint explain` and the rule reference both show."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from netlint.model.findings import InputError, did_you_mean

_FOLDER = os.path.dirname(__file__)


class Rule(NamedTuple):
    code: str
    name: str
    summary: str
    """Its first paragraph, on one line."""
    text: str
    """The whole file."""


@cache
def codes() -> tuple[str, ...]:
    return tuple(sorted(name[:-3] for name in os.listdir(_FOLDER) if re.fullmatch(r"NL\d{3}\.md", name)))


@cache
def rule(code: str) -> Rule | None:
    """None for a code that has no text here, such as a plugin's own."""
    if code not in codes():
        return None
    with open(os.path.join(_FOLDER, f"{code}.md"), encoding="utf-8") as file:
        text = file.read()
    heading, summary = text.split("\n\n")[:2]
    return Rule(code, heading.split()[2], " ".join(summary.split()), text)


def all_rules() -> list[Rule]:
    return [found for code in codes() if (found := rule(code))]


def is_selector(word: str) -> bool:
    """Whether `word` is a code or the start of one. Codes that do not start with NL belong to plugins."""
    if word.startswith("NL"):
        return any(code.startswith(word) for code in codes())
    return re.fullmatch(r"[A-Z]+\d+", word) is not None and closest_code(word) is None


def closest_code(word: str) -> str | None:
    """The code that someone who wrote `word` probably meant: a rule's name, or a code with its letters wrong."""
    if digits := re.fullmatch(r"(?i:|N|L|NL|LN)-?(\d{1,3})", word):
        return next((f"NL{digits[1]}" for code in codes() if code.startswith(f"NL{digits[1]}")), None)
    if any(char.isdigit() for char in word):
        return None
    names = {found.name: found.code for found in all_rules()}
    return names.get(word) or names.get(did_you_mean(word, names) or "")


def no_such_code(word: str) -> str:
    close = closest_code(word)
    return f"{word!r} is no rule's code; " + (f"did you mean {close}?" if close else "`netlint explain` lists them")


def selectors(written: str | Iterable[str], where: str) -> tuple[str, ...]:
    """The starts of codes that these words stand for, or an `InputError` that names `where` they were written."""
    words = (written if isinstance(written, str) else " ".join(written)).replace(",", " ").split()
    for word in words:
        if word != "ALL" and not is_selector(word):
            raise InputError(f"{where}: {no_such_code(word)}")
    return tuple("" if word == "ALL" else word for word in words)
