"""Parsing. CPython judges the text first, because libcst is laxer and crashes the process on deep nesting."""

from __future__ import annotations

import ast
import re
import unicodedata
import warnings
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal

from netlint.model.callables import ConfigError
from netlint.model.spans import Location, Span
from netlint.model.values import Unknown
from netlint.source import limits
from netlint.source.syntax.nodes import descendants
from netlint.source.syntax.reparsing import Reparser
from netlint.system.speed import parsing_valid_python

if TYPE_CHECKING:
    import libcst as cst

    from netlint.source.syntax.positions import Twins

_LOOPING = frozenset({ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp})
_NODES = (kind for kind in vars(ast).values() if isinstance(kind, type) and issubclass(kind, ast.AST))
_BRANCHING = frozenset(kind for kind in _NODES if kind._fields) - {ast.Constant, ast.Name}
_TOKEN = r"""(["'])\w*\1|\w+|\S"""


class FixedSpan:
    """A place that is already known."""

    def __init__(self, location: Location) -> None:
        self.location = location

    def locate(self) -> Location:
        return self.location


class NodeSpan:
    """The place of a syntax node."""

    __slots__ = ("node", "source")

    def __init__(self, source: Source, node: cst.CSTNode) -> None:
        self.source = source
        self.node = node

    def locate(self) -> Location:
        return self.source.locate(self.node)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, NodeSpan) and other.node is self.node and other.source is self.source

    def __hash__(self) -> int:
        return id(self.node)

    def __deepcopy__(self, memo: object) -> NodeSpan:
        return self


class Source:
    """Parsed Python. Exactly one of `tree`, `error` and `unreadable` is set."""

    def __init__(self, path: str, text: str, mode: Literal["exec", "eval"] = "exec", indent: int = 0) -> None:
        self.path = path
        self.text = text
        self.indent = indent
        """Characters of whitespace at the start that RETURNN strips."""
        self.tree: cst.Module | cst.BaseExpression | None = None
        self.error: ConfigError | None = None
        self.unreadable: Unknown | None = None
        """Why netlint cannot read what may be valid Python."""
        self.limit: Unknown | None = None
        self.place: Span | None = None
        """For a string given to `eval`: where the string stands. All its nodes are located there."""
        self.cache: dict[int, Any] = {}
        """What has been worked out about a node, by its id: a literal's value, a function's scope."""
        self.forms: dict[int, Any] = {}
        """By the id of a dict display."""
        self.items: dict[int, tuple[Any, NodeSpan]] = {}
        """By the id of an expression: its value if it is a literal, and its place."""
        self._reference: ast.AST | None = None
        self._parse(mode)

    def at(self, place: Span | None) -> Source:
        """The same code, as a string that stands at `place`."""
        moved = object.__new__(Source)
        vars(moved).update(vars(self), place=place, forms={}, items={})
        return moved

    def _parse(self, mode: str) -> None:
        code = "\n" * self.text.count("\n", 0, self.indent) + self.text[self.indent :]
        if mode == "exec":
            code = code.rstrip() + "\n"
        if len(code) > limits.TOKENS and next(islice(re.finditer(_TOKEN, code), limits.TOKENS, None), None):
            cause = f"it is longer than the file size limit of {limits.TOKENS:,} tokens"
            self.unreadable = self.limit = Unknown(cause, self.line_span(1))
            return None
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                self._reference = reference = ast.parse(code, self.path, mode)
                reparser = Reparser(code, reference) if isinstance(reference, ast.Module) else None
                unchecked = reparser.unchecked if reparser else reference
                if line := _too_deep(unchecked):
                    return self._past_nesting_limit(line)
                compile(unchecked, self.path, mode, dont_inherit=True)  # type: ignore[call-overload]
        except SyntaxError as error:
            return self._refuse(error, code, mode)
        except ValueError as error:
            self.error = ConfigError("SyntaxError", str(error), self.line_span(1))
            return None
        except (RecursionError, MemoryError):
            return self._past_nesting_limit(1)
        return self._build_tree(code, mode, reparser)

    def _build_tree(self, code: str, mode: str, reparser: Reparser | None = None) -> None:
        import libcst  # slow to import, and a live config may never need it

        try:
            with parsing_valid_python():
                if mode == "exec":
                    self.tree = reparser.parse() if reparser else libcst.parse_module(code)
                else:
                    self.tree = libcst.parse_expression(f"({code}\n)")
        except (libcst.ParserSyntaxError, libcst.CSTValidationError, SyntaxError, RecursionError) as error:
            line = min(getattr(error, "raw_line", 1), len(self.lines))
            self.unreadable = Unknown("libcst cannot parse this valid Python", self.line_span(line))
            if isinstance(error, RecursionError) or "concatenated" in str(error):
                self._past_nesting_limit(line)
        if self.tree and not unicodedata.is_normalized("NFKC", code):
            for node in descendants(self.tree):
                if type(node) is libcst.Name:  # Python normalises names, and libcst does not
                    object.__setattr__(node, "value", unicodedata.normalize("NFKC", node.value))

    def _refuse(self, error: SyntaxError, code: str, mode: str) -> None:
        from netlint.source.syntax.newer_syntax import without_newer_syntax

        if self._reference is None and (older := without_newer_syntax(code, mode)):
            if line := _too_deep(older):
                return self._past_nesting_limit(line)
            self._reference = older
            self._build_tree(code, mode)
            if self.tree is not None:
                return None
            self.unreadable = None
        line, column = error.lineno or 1, max(error.offset or 1, 1)
        end = error.end_offset if error.end_lineno == line and (error.end_offset or 0) > column else None
        span = self.line_span(line, column, end or column + 1)
        self.error = ConfigError(type(error).__name__, error.msg, span)
        if error.msg.startswith("too many"):
            self.limit = Unknown(f"it passes Python's own nesting limit ({error.msg})", span)
        return None

    def _past_nesting_limit(self, line: int) -> None:
        cause = f"its code is nested or chained beyond the nesting limit of {limits.NESTING} levels"
        self.unreadable = self.limit = Unknown(cause, self.line_span(line))

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    def line_span(self, line: int, column: int = 1, end_column: int | None = None) -> Span:
        line = max(1, min(line, len(self.lines)))
        text = self.lines[line - 1]
        return FixedSpan(Location(self.path, line, column, line, end_column or len(text) + 1, text))

    @cached_property
    def _twins(self) -> Twins:
        from netlint.source.syntax.positions import Twins  # needs libcst

        return Twins(self.tree, self._reference)

    def locate(self, node: cst.CSTNode) -> Location:
        if self.place is not None:
            return self.place.locate()
        twin = self._twins.of(node)
        if twin is None:
            return self.line_span(1).locate()
        start, end = self._column(twin.lineno, twin.col_offset), self._column(twin.end_lineno, twin.end_col_offset)
        return Location(self.path, twin.lineno, start, twin.end_lineno, end, self.lines[twin.lineno - 1])

    def _column(self, line: int, byte_offset: int) -> int:
        text = self.lines[min(line, len(self.lines)) - 1]
        if self.indent and line == self.text.count("\n", 0, self.indent) + 1:
            byte_offset += len(self.text[: self.indent].rpartition("\n")[2].encode())
        if text.isascii():
            return byte_offset + 1
        return len(text.encode(errors="replace")[:byte_offset].decode(errors="ignore")) + 1


def _too_deep(tree: ast.AST) -> int | None:
    """The line at which libcst's tree would pass the nesting limit, if it would."""
    todo: list[tuple[Any, int, int]] = [(tree, 0, 1)]
    while todo:
        node, depth, line = todo.pop()
        kind, line = type(node), getattr(node, "lineno", line)
        depth += len(node.values) if kind is ast.BoolOp else 1 + (len(node.generators) if kind in _LOOPING else 0)
        if depth > limits.NESTING:
            return line
        for field in node._fields:
            value = getattr(node, field, None)
            for child in value if type(value) is list else (value,):
                if type(child) in _BRANCHING:
                    todo.append((child, depth, line))
    return None
