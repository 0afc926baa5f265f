"""The two config formats that are not Python: JSON with comments, and lines of `key value`."""

from __future__ import annotations

import json
import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import Any

from netlint.model.callables import ConfigError
from netlint.model.spans import Location
from netlint.model.values import TracedDict, TracedList
from netlint.source import limits
from netlint.source.interpreter.unknowns import OutOfBudget

_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
_STRING_OR_COMMENT = re.compile(rf'{_STRING}|"[\s\S]*|//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)')
_TOKEN = re.compile(rf'{_STRING}|[][{{}}]|[^][{{}}\s,:"]+')


class Text:
    """A file's text, for turning offsets into locations."""

    def __init__(self, path: str, text: str) -> None:
        self.path, self.text = path, text
        self.line_starts = [0, *(match.end() for match in re.finditer("\n", text))]

    def locate(self, start: int, end: int) -> Location:
        first, last = bisect_right(self.line_starts, start), bisect_right(self.line_starts, end)
        begin = self.line_starts[first - 1]
        line = self.text[begin : self.line_starts[first] - 1 if first < len(self.line_starts) else None]
        return Location(self.path, first, start - begin + 1, last, end - self.line_starts[last - 1] + 1, line)


class TextSpan:
    """A range of offsets."""

    def __init__(self, text: Text, start: int, end: int) -> None:
        self.text, self.start, self.end = text, start, end

    def locate(self) -> Location:
        return self.text.locate(self.start, self.end)


def read_json(text: Text) -> TracedDict:
    """Python's `json` judges the text; a second pass over its tokens attaches the spans."""
    code = _STRING_OR_COMMENT.sub(lambda m: m[0] if m[0][0] == '"' else re.sub(r"[^\n]", " ", m[0]), text.text)
    try:
        json.loads(code.replace("\t", " "))
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        at = getattr(error, "pos", 0)
        message = f"the config looks like JSON, but is not valid: {getattr(error, 'msg', error)}"
        raise ConfigError("SyntaxError", message, TextSpan(text, at, min(at + 1, len(code)))) from None
    tokens = _TOKEN.finditer(code)
    values: TracedDict = _json_value(text, next(tokens), tokens, 0)[0]
    return values


def _too_deep() -> OutOfBudget:
    return OutOfBudget(f"it is nested beyond the nesting limit of {limits.NESTING} levels")


def _json_value(text: Text, first: re.Match[str], tokens: Iterator[re.Match[str]], depth: int) -> tuple[Any, TextSpan]:
    span = TextSpan(text, *first.span())
    if first[0] not in "[{":
        return json.loads(first[0], strict=False), span
    if depth > limits.NESTING:
        raise _too_deep()
    result: TracedDict | TracedList = TracedDict() if first[0] == "{" else TracedList()
    overwritten = []
    while (token := next(tokens))[0] not in "]}":
        value, place = _json_value(text, token, tokens, depth + 1)
        if isinstance(result, TracedList):
            result.append(value)
            result.item_spans.append(place)
            continue
        if value in result:
            overwritten.append((value, result.key_spans[value], place))
        result.key_spans[value] = place
        result[value], result.value_spans[value] = _json_value(text, next(tokens), tokens, depth + 1)
    if isinstance(result, TracedDict):
        result.overwritten = tuple(overwritten)
    result.span, span.end = span, token.end()
    return result, span


def read_lines(text: Text) -> Iterator[tuple[str, str, TextSpan]]:
    """The keys and values of the line format."""
    for start, line in zip(text.line_starts, text.text.split("\n"), strict=True):
        line = line.partition("#")[0].rstrip()
        words = line.split(None, 1)
        span = TextSpan(text, start + len(line) - len(line.lstrip()), start + len(line))
        if len(words) == 1:
            message = (
                f"unable to parse config line {words[0][:80]!r}: RETURNN reads a file as Python only if its name ends "
                "in .py or it starts with #!"
            )
            raise ConfigError("SyntaxError", message, span)
        if words:
            yield words[0], words[1], span
