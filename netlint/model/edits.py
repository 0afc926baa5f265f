"""The edits that give a config's expression or option a plain value."""

from __future__ import annotations

from typing import Any

from netlint.model.findings import Edit
from netlint.model.spans import Span
from netlint.model.values import span_of, value_span


def as_source(value: Any) -> str:
    """A plain value as Python source, in the double quotes that configs use."""
    if isinstance(value, str) and '"' not in value and "'" not in value:
        return f'"{repr(value)[1:-1]}"'
    if isinstance(value, list):
        return f"[{', '.join(map(as_source, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{as_source(key)}: {as_source(item)}' for key, item in value.items())}}}"
    return repr(value)


def set_value(span: Span | None, value: Any, *, safe: bool = False) -> tuple[Edit, ...]:
    """No edit if the place is not known."""
    return (Edit("replace", span.locate(), as_source(value), safe=safe),) if span else ()


def set_option(holder: Any, key: Any, value: Any, *, safe: bool = False) -> tuple[Edit, ...]:
    """Replaces `holder[key]`, or adds it to a dict that lacks it."""
    if not isinstance(holder, dict) or key in holder:
        return set_value(value_span(holder, key), value, safe=safe)
    span = span_of(holder)
    return (Edit("add_option", span.locate(), as_source(value), key, safe),) if span else ()


def rename_option(holder: Any, key: str, new: str) -> tuple[Edit, ...]:
    span = span_of(holder)
    return (Edit("rename_option", span.locate(), as_source(new), key),) if span else ()


def remove_option(holder: Any, key: str) -> tuple[Edit, ...]:
    span = span_of(holder)
    return (Edit("remove_option", span.locate(), "None", key),) if span else ()
