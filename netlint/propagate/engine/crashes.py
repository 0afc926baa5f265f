"""A rule that fails, or says what cannot be so, costs its own layer. The message says whose rule it is."""

from __future__ import annotations

import os
import traceback
from typing import get_args

from netlint.model.dims import Dim
from netlint.model.findings import Severity
from netlint.model.tensor import TensorType
from netlint.propagate.graph.reading import Reader
from netlint.propagate.interface.claims import Layer
from netlint.propagate.interface.rules import file_of


def verify_claims(ctx: Reader) -> None:
    """Raise `TypeError` for what a plugin's rule has got wrong, before other code trips over it."""
    outcome = ctx.outcome
    for offer in outcome.sub_outputs.values():
        _expect("a sub-output", offer, Layer, str)
    for tensor in (outcome.output, *(x.output for x in outcome.sub_outputs.values() if isinstance(x, Layer))):
        verify_output(tensor)
    for request in outcome.requests:
        _expect(f"the dtype of {request.name!r}", request.dtype, str, None)
        for size in request.shape or ():
            _expect(f"a size of {request.name!r}", size, int, None)
    for remark in filter(None, (*outcome.remarks, outcome.failure)):
        _expect("a finding's code", remark.code, str)
        _expect("a finding's help", remark.help, str, None)
        _expect("a finding's note", remark.note, str, None)
        if remark.severity not in get_args(Severity):
            raise TypeError(f"a finding's severity is {remark.severity!r}, not one of {get_args(Severity)}")
    _expect("the beam size", outcome.beam_size, int, None)
    _expect("the reason for not checking", outcome.unchecked.reason if outcome.unchecked else "", str)


def verify_output(tensor: TensorType) -> None:
    _expect("the output", tensor, TensorType)
    _expect("the output's dtype", tensor.dtype, str, None)
    for dim in (*tensor.dims, *filter(None, [tensor.sparse_dim])) if tensor.known else ():
        _expect("an axis of the output", dim, Dim)
        _expect("the size of an axis", None if dim.size_or_unknown == "?" else dim.size, int, None)
    for axis in (tensor.time_axis, tensor.feature_axis) if tensor.known else ():
        if axis is not None and not -tensor.rank <= axis < tensor.rank:
            raise TypeError(f"the output marks axis {axis}, but has only {tensor.rank}")


def _expect(what: str, value: object, *types: type | None) -> None:
    if not any(value is None if cls is None else isinstance(value, cls) for cls in types):
        raise TypeError(f"{what} is {value!r:.40}, not {' or '.join(cls.__name__ for cls in types if cls)}")


def describe(ctx: Reader, error: BaseException) -> str:
    """The line for the user. With NETLINT_TRACEBACK set, the traceback is printed too."""
    if os.environ.get("NETLINT_TRACEBACK"):
        traceback.print_exception(error)
    files = ctx.run.registry.plugin_files
    places = [f"{x.filename}:{x.lineno}" for x in traceback.extract_tb(error.__traceback__) if x.filename in files]
    places = places or [file for rule in (ctx.rule, ctx.applied_loss) if rule and (file := file_of(rule)) in files]
    culprit = f"the plugin {places[-1]}" if places else "netlint"
    return (
        f"the rule for {ctx.path!r} failed: {type(error).__name__}: {error}. "
        f"This is a fault in {culprit}, not in the config. NETLINT_TRACEBACK=1 shows where."
    )
