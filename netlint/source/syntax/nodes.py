"""Walking libcst's trees, without the time that importing libcst takes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any, cast

if TYPE_CHECKING:
    import libcst as cst

_LAYOUT_FIELDS = re.compile(
    "^_|whitespace|lpar|rpar|lbra|rbra|comma|colon|equal|dot|lines|header|footer|operator|indent"
)
_child_fields: dict[type, tuple[str, ...]] = {}


class Scope:
    """The names of one function or class body."""

    def __init__(self) -> None:
        self.locals: set[str] = set()
        self.globals: set[str] = set()
        self.nonlocals: set[str] = set()
        self.is_generator = False


EMPTY_SCOPE = Scope()


def children(node: cst.CSTNode) -> Iterator[cst.CSTNode]:
    """The nodes directly below, without punctuation and whitespace. Much faster than libcst's visitors."""
    fields = _child_fields.get(type(node))
    if fields is None:
        fields = _child_fields[type(node)] = tuple(f for f in node.__dataclass_fields__ if not _LAYOUT_FIELDS.search(f))
    for field in fields:
        value: Any = getattr(node, field, None)
        if isinstance(value, (tuple, list)):
            yield from value
        elif hasattr(value, "__dataclass_fields__"):
            yield value


def descendants(node: cst.CSTNode, stop_at: tuple[type, ...] = ()) -> Iterator[cst.CSTNode]:
    """The node and all below it, but nothing below the kinds in `stop_at`."""
    todo = [node]
    while todo:
        node = todo.pop()
        yield node
        if type(node) not in stop_at:
            todo.extend(children(node))


@lru_cache(maxsize=32)
def mentioned_names(node: cst.CSTNode) -> frozenset[str]:
    return frozenset(cast("cst.Name", part).value for part in descendants(node) if type(part).__name__ == "Name")


def statements_of(block: cst.BaseSuite | cst.Module) -> list[cst.CSTNode]:
    lines: Any = block.body
    return [part for line in lines for part in (line.body if type(line).__name__ == "SimpleStatementLine" else [line])]
