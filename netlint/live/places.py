"""Gives live values the places at which a static reading of their file finds them."""

from __future__ import annotations

from typing import Any

from netlint.model.declared import DeclaredDim
from netlint.model.values import TracedDict, TracedList, TracedTuple, Unknown


def borrow_places(live: Any, written: Any) -> None:
    """A value that has changed since the file was run gets no place, so that no finding points at stale text."""
    pending, seen = [(live, written)], set()
    while pending:
        live, written = pending.pop()
        if id(live) in seen:
            continue
        seen.add(id(live))
        if isinstance(live, TracedDict) and isinstance(written, TracedDict):
            live.span, live.overwritten = written.span, written.overwritten
            for key in live.keys() & written.keys():
                if key in written.key_spans:
                    live.key_spans[key] = written.key_spans[key]
                if key in written.value_spans and _may_be_same(live[key], written[key]):
                    live.value_spans[key] = written.value_spans[key]
                pending.append((live[key], written[key]))
        elif isinstance(live, (TracedList, TracedTuple)) and isinstance(written, (TracedList, TracedTuple)):
            if _may_be_same(live, written) and len(written.item_spans) == len(live):
                live.span = written.span
                live.item_spans = type(live.item_spans)(written.item_spans)
                pending += zip(live, written, strict=True)
        elif isinstance(live, DeclaredDim) and isinstance(written, DeclaredDim) and live.kind != "batch":
            live.span = live.span or written.span


def _may_be_same(live: Any, written: Any) -> bool:
    if isinstance(live, (list, tuple)) and isinstance(written, (list, tuple)):
        return len(live) == len(written) and all(map(_may_be_same_item, live, written))
    return _may_be_same_item(live, written)


def _may_be_same_item(live: Any, written: Any) -> bool:
    scalar = (str, int, float, type(None))
    return (
        isinstance(written, Unknown) or not (isinstance(live, scalar) or isinstance(written, scalar)) or live == written
    )
