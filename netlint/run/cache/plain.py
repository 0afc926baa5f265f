"""Results as JSON. Reading it back can build only the record types listed here."""

from __future__ import annotations

import json
from typing import Any

from netlint.model.findings import Edit, Finding, Label
from netlint.model.result import ConfigResult, ParameterShape
from netlint.model.shapes import LayerShape, Shape
from netlint.model.spans import Location

_RECORDS: dict[str, Any] = {
    record.__name__: record
    for record in (ConfigResult, Edit, Finding, Label, LayerShape, Location, ParameterShape, Shape)
}


def dumps(value: object) -> bytes:
    """Raises `TypeError` for anything but plain values and listed records."""
    return json.dumps(_encoded(value), separators=(",", ":"), check_circular=False).encode()


def loads(content: bytes) -> Any:
    return _decoded(json.loads(content))


def _encoded(value: object) -> object:
    """A tuple is an array. Every other container is an object with one key, its type."""
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, tuple):
        return [_encoded(item) for item in value]
    if isinstance(value, list):
        return {"list": [_encoded(item) for item in value]}
    if isinstance(value, dict):
        return {"dict": [_encoded(item) for item in value.items()]}
    name = type(value).__name__
    if _RECORDS.get(name) is not type(value):
        raise TypeError(f"a {name} is not plain data")
    return {name: [_encoded(getattr(value, field)) for field in _RECORDS[name].__dataclass_fields__]}


def _decoded(value: Any) -> Any:
    if type(value) is list:
        return tuple([_decoded(item) for item in value])
    if type(value) is not dict:
        return value
    [(name, items)] = value.items()
    values = [_decoded(item) for item in items]
    return values if name == "list" else dict(values) if name == "dict" else _RECORDS[name](*values)
