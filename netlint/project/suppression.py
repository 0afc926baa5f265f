"""`# netlint: ignore[CODE]` comments: what each hides, and which are stale or cannot be read."""

from __future__ import annotations

import ast
import re
import sys
import warnings
from bisect import bisect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from netlint.model.codes import LIMIT_REACHED, STALE_SUPPRESSION, SYNTAX_ERROR, UNREADABLE_SUPPRESSION
from netlint.model.findings import Finding, did_you_mean
from netlint.model.options import Options
from netlint.model.result import ConfigResult
from netlint.model.spans import Location
from netlint.rules import closest_code, is_selector
from netlint.source.syntax.comments import Comment, comments_in

_DIRECTIVE = re.compile(r"#\s*netlint:\s*(?P<word>[\w-]+)(?:\s*\[(?P<codes>[^\]]*)\])?")
_WORDS_OF_OTHER_LINTERS = ("disable", "noqa", "skip", "off", "allow")
_WHOLE_FILE = range(sys.maxsize)


@dataclass
class _Suppression:
    """One code of one comment."""

    code: str
    location: Location
    lines: range
    layers: set[str] = field(default_factory=set)
    """Those written within `lines`. Their findings are covered wherever they point."""
    used: bool = False

    def covers(self, finding: Finding) -> bool:
        place = finding.location
        if not finding.code.startswith(self.code):
            return False
        if place and place.path == self.location.path and place.line in self.lines:
            return True
        is_whole_config = self.lines == _WHOLE_FILE and self.location.path == finding.config
        return is_whole_config or finding.layer in self.layers


def suppress(result: ConfigResult, texts: Mapping[str, str], options: Options) -> int:
    """Drop the findings that comments in these files hide, add those about the comments, and count the dropped."""
    suppressions: list[_Suppression] = []
    found = list(result.findings)
    # CPython's parser is only trusted with text that the reader has let through.
    is_parsable = not any(finding.code in (SYNTAX_ERROR, LIMIT_REACHED) for finding in found) or bool(result.layers)
    for path, text in texts.items():
        for item in _read_comments(path, text, result.config, is_parsable):
            if isinstance(item, _Suppression):
                suppressions.append(item)
            elif path == result.config:
                found.append(item)
    for suppression in suppressions:
        suppression.layers = {
            name
            for name, layer in result.layers.items()
            if (place := layer.location) and place.path == suppression.location.path
            if place.line in suppression.lines and place.end_line in suppression.lines
        }

    kept = _unsuppressed(found, suppressions)
    # A comment in a shared module may be there for another config.
    unused = [
        s for s in suppressions if not s.used and s.location.path == result.config and s.code != STALE_SUPPRESSION
    ]
    stale = _unsuppressed([_stale(suppression, result, options) for suppression in unused], suppressions)
    result.findings = kept + stale
    return len(found) - len(kept)


def _unsuppressed(findings: list[Finding], suppressions: list[_Suppression]) -> list[Finding]:
    kept = []
    for finding in findings:
        covering = [suppression for suppression in suppressions if suppression.covers(finding)]
        for suppression in covering:
            suppression.used = True
        if not covering:
            kept.append(finding)
    return kept


def _stale(suppression: _Suppression, result: ConfigResult, options: Options) -> Finding:
    doubt = _why_it_may_be_needed(suppression, result, options)
    return Finding(
        STALE_SUPPRESSION,
        "note" if doubt else "warning",
        f"ignore[{suppression.code}] hides nothing" + (" in this run" if doubt else ""),
        suppression.location,
        note=doubt and f"it may still be needed: {doubt}.",
        help=None if doubt else f"remove {suppression.code} from the comment, or the comment if that is its only code.",
        config=result.config,
    )


def _why_it_may_be_needed(suppression: _Suppression, result: ConfigResult, options: Options) -> str | None:
    if options.task or options.epoch:
        return "only one task or epoch was checked"
    if options.overrides or options.behavior_version is not None:
        return "options changed the config's settings"
    if suppression.code.startswith("NL3") and not options.load:
        return "no checkpoint was given"
    if suppression.code.startswith("NL4") and options.device == "gpu":
        return "the config was checked for a GPU only"
    if result.problems or result.unchecked or any(result.layers[name].unchecked for name in suppression.layers):
        return "not all that it covers could be checked"
    return None


def _read_comments(path: str, text: str, config: str, is_parsable: bool) -> Iterator[_Suppression | Finding]:
    layout = _Layout(text, is_parsable)
    for comment in comments_in(path, text).values():
        line, column, source = comment.location.line, comment.location.column - 1, comment.location.text
        for match in _DIRECTIVE.finditer(comment.text):
            word = match["word"]
            whole = Location(path, line, column + match.start() + 1, line, column + match.end() + 1, source)
            codes = list(re.finditer(r"[^\s,]+", match["codes"] or ""))
            if word != "ignore":
                if word in _WORDS_OF_OTHER_LINTERS or "ignore" in word.lower() or did_you_mean(word, ["ignore"]):
                    advice = "write `# netlint: ignore[CODE]`. Before the first statement, it covers the whole file."
                    yield _unreadable(f"netlint does not know {word!r}", whole, advice, config)
                continue
            if not codes:
                advice = "name the codes to hide, as in `# netlint: ignore[NL101, NL102]`."
                yield _unreadable("it names no code", whole, advice, config)
            for code in codes:
                start = column + match.start("codes") + code.start() + 1
                place = Location(path, line, start, line, start + len(code[0]), source)
                if is_selector(code[0]):
                    yield _Suppression(code[0], place, layout.lines_covered(comment))
                else:
                    close = closest_code(code[0])
                    advice = f"did you mean {close}?" if close else "`netlint explain` lists the codes."
                    yield _unreadable(f"{code[0]!r} is no rule's code", place, advice, config)


def _unreadable(why: str, place: Location, advice: str, config: str) -> Finding:
    return Finding(
        UNREADABLE_SUPPRESSION, "warning", f"this comment has no effect: {why}", place, help=advice, config=config
    )


class _Construct(NamedTuple):
    """A statement, a dict entry or a keyword argument."""

    lines: range
    is_layer: bool


class _Layout:
    """Where a file's constructs are."""

    def __init__(self, text: str, is_parsable: bool) -> None:
        self._code_lines = [n for n, line in enumerate(text.split("\n"), 1) if line.strip()[:1] not in ("", "#")]
        self._starting: dict[int, list[_Construct]] = {}
        self._layers_ending: dict[int, list[range]] = {}
        for construct in _constructs(text) if is_parsable else ():
            self._starting.setdefault(construct.lines[0], []).append(construct)
            if construct.is_layer:
                self._layers_ending.setdefault(construct.lines[-1], []).append(construct.lines)

    def lines_covered(self, comment: Comment) -> range:
        line = comment.location.line
        if comment.code_before.strip():
            opened = [construct.lines for construct in self._starting.get(line, ()) if construct.is_layer]
            closed = self._layers_ending.get(line, ())
            return max(opened, key=len) if opened else min(closed, key=len, default=range(line, line + 1))
        position = bisect(self._code_lines, line)
        if position == 0:
            return _WHOLE_FILE
        below = self._code_lines[position] if position < len(self._code_lines) else line
        return range(
            line, max((construct.lines.stop for construct in self._starting.get(below, ())), default=below + 1)
        )


def _constructs(text: str) -> Iterator[_Construct]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return

    def lines(first: ast.expr | ast.stmt | ast.keyword, last: ast.expr | ast.stmt) -> range:
        return range(first.lineno, (last.end_lineno or last.lineno) + 1)

    for node in ast.walk(tree):
        if isinstance(node, ast.stmt):
            first = [*getattr(node, "decorator_list", ()), node][0]
            is_layer = isinstance(node, ast.Assign) and _is_layer(node.value)
            yield _Construct(lines(first, node), is_layer)
        elif isinstance(node, ast.Dict):
            for key, value in zip(node.keys, node.values, strict=True):
                yield _Construct(lines(key or value, value), _is_layer(value))
        elif isinstance(node, ast.keyword):
            yield _Construct(lines(node, node.value), _is_layer(node.value))


def _is_layer(value: ast.expr) -> bool:
    return isinstance(value, ast.Dict) and any(isinstance(k, ast.Constant) and k.value == "class" for k in value.keys)
