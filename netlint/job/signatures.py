"""The parameters of the config's functions that RETURNN calls by keyword."""

from __future__ import annotations

from typing import Any, NamedTuple

from netlint.source.interpreter.objects import Function, Partial


class Signature(NamedTuple):
    names: tuple[str, ...]
    required: tuple[str, ...]
    takes_any: bool


def signature_of(value: Any) -> Signature | None:
    """None unless it is a plain function, or a partial of one."""
    if isinstance(value, Partial) and (whole := signature_of(value.function)):
        names = whole.names[len(value.args) :]
        required = (name for name in whole.required if name in names and name not in (value.kwargs or ()))
        return Signature(names, tuple(required), whole.takes_any)
    if not isinstance(value, Function):
        return None
    written = value.node.params
    names = tuple(x.name.value for x in (*written.posonly_params, *written.params, *written.kwonly_params))
    return Signature(names, tuple(name for name in names if name not in value.defaults), bool(written.star_kwarg))
