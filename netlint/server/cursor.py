"""What surrounds the cursor, from the tokens alone, since a text that is being typed seldom parses."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from netlint.server.text import Place

_TOKEN = re.compile(
    r"""(?P<comment>\#[^\n]*)
    | (?P<long>"{3}|'{3}) (?:[^\\]|\\.?)*? (?:(?P=long)|\Z)
    | (?P<quote>["']) (?P<body>(?:[^\\\n]|\\.?)*?) (?:(?P<closed>(?P=quote))|$)
    | (?P<word>\w+) | [][(){}:,]""",
    re.S | re.M | re.X,
)


@dataclass
class Braces:
    """A dict as it is written."""

    start: int
    outer: Entry | None
    strings: dict[str, str | None] = field(default_factory=dict)
    """Each key, with the string that its value starts with, if it does."""
    dicts: list[str] = field(default_factory=list)
    """The keys whose values are dicts."""


class Entry(NamedTuple):
    holder: Braces
    key: str | None
    """None before the colon."""


class Cursor(NamedTuple):
    word: Place
    """The name under the cursor, or what is between the quotes."""
    typed: str
    """Its part before the cursor."""
    in_string: bool
    entry: Entry | None
    """In the innermost dict."""
    statement: str
    """The last word that starts a line."""
    in_brackets: bool


def cursor_at(at: Place) -> Cursor | None:
    """None in a comment or a long string."""
    content, offset = at.text.content, at.start
    open_now: list[Entry | None] = [None]
    """For each open bracket, the entry that it is in or, for a dict, has come to."""
    brackets, statement, last_string, before = "", "", "", ""
    found: Cursor | None = None
    for token in _TOKEN.finditer(content):
        sign, entry, in_dict = token[0], open_now[-1], brackets.endswith("{")
        is_text = token["body"] is not None
        start, end = token.span("body") if is_text else token.span()
        is_under = start <= offset <= end and (is_text or bool(token["word"]))
        if found is None and (is_under or token.start() >= offset):
            # A string that lacks its closing quote takes in the rest of the line.
            word = Place(at.text, start, offset if is_text and not token["closed"] else end) if is_under else at
            found = Cursor(word, content[word.start : offset], is_under and is_text, entry, statement, bool(brackets))
        elif found is None and ((token["comment"] and offset <= end) or (token["long"] and offset < end)):
            return None
        if found and not brackets:
            break
        if is_text:
            last_string = token["body"]
            if in_dict and entry and entry.key is not None and before == ":":
                entry.holder.strings[entry.key] = last_string
        elif token["word"] and content[start - 1 : start] in ("", "\n"):
            statement = sign
        elif sign in ("(", "[", "{"):
            if sign == "{" and entry and entry.key and before == ":":
                entry.holder.dicts.append(entry.key)
            brackets += sign
            open_now.append(Entry(Braces(start, entry), None) if sign == "{" else entry)
        elif sign in (")", "]", "}") and brackets:
            brackets = brackets[:-1]
            open_now.pop()
        elif in_dict and entry and sign == ",":
            open_now[-1] = Entry(entry.holder, None)
        elif in_dict and entry and sign == ":" and entry.key is None:
            key = last_string if before[-1:] in ("'", '"') else ""
            entry.holder.strings[key] = None
            open_now[-1] = Entry(entry.holder, key)
        before = before if token["comment"] else sign
    return found or Cursor(at, "", False, open_now[-1], statement, bool(brackets))
