"""A trick for speed: a top-level statement or a layer's dict that a recent file has too is not parsed again.

A config is mostly a copy of its neighbour, or of itself before an edit. libcst's nodes hold no positions, so files can
share them. Within a file, places go by the node, so none may stand twice: all that is taken comes from one file.
A run over the published folders takes 12% longer without this.
"""

from __future__ import annotations

import ast
import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from netlint.source.syntax.nodes import descendants

if TYPE_CHECKING:
    import libcst as cst

_FILES_KEPT = 4
_LONGEST_FILE_KEPT = 200_000
_LAYER_LENGTHS = range(25, 2000)
_BLANK = "_netlint_blank_"
_KEEP_WHOLE = re.compile(rf"__future__|global\b|\r|{_BLANK}")
"""With the first two, whether a statement is valid depends on the others. The third ends a line for CPython alone."""

_Key = tuple[bytes, int]
"""A statement's text, and how often its file has had that before."""


class _Written(NamedTuple):
    """One statement, or several that semicolons join."""

    text: bytes
    line: int
    statements: list[ast.stmt]


class _Parsed(NamedTuple):
    node: Any
    layers: list[tuple[bytes, cst.BaseExpression]]


_recent: deque[dict[_Key, _Parsed]] = deque(maxlen=_FILES_KEPT)


class Reparser:
    """For `code`, which CPython has read as `reference`."""

    def __init__(self, code: str, reference: ast.Module) -> None:
        self._code = code
        self._shares = len(code) <= _LONGEST_FILE_KEPT and not _KEEP_WHOLE.search(code)
        self._written = dict(_split(code, reference)) if self._shares else {}
        self._donor = max([{}, *_recent], key=lambda file: sum(len(text) for text, _ in file.keys() & self._written))
        self._new = {key: part for key, part in self._written.items() if key not in self._donor}
        unseen = [statement for part in self._new.values() for statement in part.statements]
        self.unchecked = ast.Module(unseen, []) if self._shares else reference
        """To be found valid before `parse`."""

    def parse(self) -> cst.Module:
        """Comments between the statements may be left out."""
        import libcst

        if not self._shares:
            return libcst.parse_module(self._code)
        try:
            known = self._donor | self._parse_new()
        except (libcst.ParserSyntaxError, ValueError):  # An error needs its line, and a backslash can join two parts.
            return libcst.parse_module(self._code)
        _recent.append(own := {key: known[key] for key in self._written})
        return libcst.Module([part.node for part in own.values()])

    def _parse_new(self) -> dict[_Key, _Parsed]:
        """Each with blanks for its layers, which are then filled."""
        import libcst

        spare = defaultdict(list)
        for key in self._donor.keys() - self._written:
            for text, node in self._donor[key].layers:
                spare[text].append(node)
        hollowed = [_hollow(part) for part in self._new.values()]
        lacking = Counter(text for _, layers in hollowed for text in layers)
        lacking.subtract({text: len(nodes) for text, nodes in spare.items()})
        texts = [*(shell for shell, _ in hollowed), *(text + b"\n" for text in lacking.elements())]
        lines: Any = libcst.parse_module(b"".join(texts).decode()).body
        for text, line in zip(lacking.elements(), lines[len(hollowed) :], strict=True):
            spare[text].append(line.body[0].value)
        filled = [
            _fill(line, [(text, spare[text].pop()) for text in layers])
            for line, (_, layers) in zip(lines, hollowed, strict=False)
        ]
        return dict(zip(self._new, filled, strict=True))


def _split(code: str, reference: ast.Module) -> Iterator[tuple[_Key, _Written]]:
    lines, start = code.encode().split(b"\n"), 0
    group, seen = list[ast.stmt](), Counter[bytes]()
    for statement, following in zip(reference.body, [*reference.body[1:], None], strict=False):
        assert statement.end_lineno
        group.append(statement)
        if following and following.lineno == statement.end_lineno:
            continue
        while lines[start].lstrip()[:1] in (b"", b"#"):
            start += 1
        text = b"\n".join([*lines[start : statement.end_lineno], b""])
        yield (text, seen[text]), _Written(text, start + 1, group)
        seen[text] += 1
        start, group = statement.end_lineno, []


def _hollow(part: _Written) -> tuple[bytes, list[bytes]]:
    """The text with numbered blanks, and the short dicts that they stand for."""
    if b"{" not in part.text:
        return part.text, []
    starts = [0, *(match.end() for match in re.finditer(b"\n", part.text))]
    pieces, layers, done = list[bytes](), list[bytes](), 0
    todo: list[Any] = part.statements[::-1]
    while todo:
        node = todo.pop()
        if type(node) is not ast.Dict:
            todo += _holders_in(node)[::-1]
            continue
        start = starts[node.lineno - part.line] + node.col_offset
        end = starts[(node.end_lineno or 0) - part.line] + (node.end_col_offset or 0)
        if end - start in _LAYER_LENGTHS and b"__" not in part.text[start:end]:  # A class respells private names.
            pieces += [part.text[done:start], f" {_BLANK}{len(layers)} ".encode()]
            layers.append(part.text[start:end])
            done = end
        else:
            todo += node.values[::-1]
    return b"".join([*pieces, part.text[done:]]), layers


def _holders_in(node: ast.AST) -> list[Any]:
    """The parts on the way to the layers, in the order of the text."""
    if isinstance(node, (ast.Assign, ast.Return)) or (type(node) is ast.Expr and type(node.value) is ast.Call):
        return [node.value]
    if isinstance(node, (ast.FunctionDef, ast.ClassDef, ast.If, ast.For)):
        return [*node.body, *getattr(node, "orelse", ())]
    return list(node.args) if isinstance(node, ast.Call) else []


def _fill(shell: cst.CSTNode, layers: list[tuple[bytes, cst.BaseExpression]]) -> _Parsed:
    import libcst

    for node in list(descendants(shell)) if layers else ():
        blank = getattr(node, "value", None)
        if type(blank) is libcst.Name and blank.value.startswith(_BLANK):
            object.__setattr__(node, "value", layers[int(blank.value[len(_BLANK) :])][1])
    return _Parsed(shell, layers)
