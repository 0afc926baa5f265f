"""Run the code in a layer's option, and hold the result against what RETURNN expects of it."""

from __future__ import annotations

import builtins
import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from netlint.model import codes, table
from netlint.model.callables import ConfigError, ConfigFunction, HostObject
from netlint.model.dims import Dim
from netlint.model.faults import Fault, Undecidable, certain
from netlint.model.tensor import TensorType
from netlint.model.values import Unknown
from netlint.propagate.graph.reading import Reader
from netlint.propagate.tracing import externals, repeats
from netlint.propagate.tracing.base import HostMethod, Rejected, Trace, expect
from netlint.propagate.tracing.data import DataView, described_by
from netlint.propagate.tracing.layers import LayerView, NetworkView, OwnLayerView
from netlint.propagate.tracing.raw import Raw

_CONSUMED = ("class", "from", "out_type", "out_dim", "out_shape", "in_dim", "eval_locals", "loss_opts", "loss_scale")
"""Options that RETURNN has used up by the time it calls a function with the rest."""
_NOT_TENSORS = (int, float, str, list, tuple, dict, type(None), DataView, LayerView)


def _begin(ctx: Reader) -> Trace:
    trace = Trace(ctx)
    trace.externals = partial(externals.handle, trace)
    return trace


def run_function(
    trace: Trace, at: str, function: ConfigFunction, names: Mapping[str, Any], args: Sequence[Any] = ()
) -> Any:
    try:
        return function.call(args, names, trace.externals)
    except ConfigError as error:
        place = error.span.locate() if error.span else None
        is_text = at != "class" and isinstance(trace.ctx.raw(at), str)
        where = f"This happens in line {place.line}." if place and not is_text else None
        if isinstance(error, Rejected):
            error.fault.at = error.fault.at if at == "class" and error.fault.at else at
            error.fault.note = error.fault.note or where
            raise error.fault from None
        raise Fault(codes.BAD_VALUE, f"has code in {at!r} that fails with {error}", at=at, note=where) from None


def _locals(ctx: Reader) -> dict[str, Any]:
    names = certain(ctx.raw("eval_locals") or {})
    if not isinstance(names, dict) or not all(isinstance(name, str) for name in names):
        raise ctx.bad_value("eval_locals", "a dict of names")
    return names


def _call_with_options(trace: Trace, at: str, function: ConfigFunction) -> Any:
    ctx = trace.ctx
    vague = Unknown("RETURNN derives it from the layer's options")
    names = {key: value for key, value in ctx.node.options.items() if key not in _CONSUMED and isinstance(key, str)}
    targeted = ctx.has("target") or ctx.has("loss")
    names |= dict.fromkeys(("_name", "_network"), vague)
    names |= {"loss": vague if ctx.has("loss") else None, "name": ctx.name, "network": NetworkView(trace)}
    names |= {"sources": [LayerView(trace, source, filled=False) for source in ctx.sources()]}
    names.setdefault("n_out", vague if targeted else trace.not_specified)
    names.setdefault("target", vague if targeted else None)
    names.setdefault("size_target", None)
    if at != "out_type":
        names["get_layer"] = vague
    result = run_function(trace, at, function, names | _locals(ctx))
    if trace.changes_layers:
        raise Undecidable(f"its {at} function changes another layer's output", ctx.span(at))
    return result


def run_code(ctx: Reader, at: str, output: TensorType | None) -> object:
    if output is None:
        return ctx.run.lifter.lift(_call_with_options(_begin(ctx), at, ctx.option(at)))
    key = repeats.circumstances(ctx, ctx.option(at), _locals(ctx), output)
    if key is None or key not in ctx.run.harmless_code:
        before = repeats.traces_in(ctx.outcome)
        _trace(ctx, at, output)
        if key is not None and ctx.outcome.unchecked is None and repeats.traces_in(ctx.outcome) == before:
            ctx.run.harmless_code.add(key)
    return None


def declared_by(ctx: Reader, function: ConfigFunction) -> TensorType:
    """The type that an `out_type` function gives."""
    trace = _begin(ctx)
    result = _call_with_options(trace, "out_type", function)
    if isinstance(result, (int, float, str, list, tuple, dict, type(None))):
        message = f"has an out_type function that gives {type(result).__name__.removeprefix('Traced').lower()}"
        raise Fault(codes.BAD_VALUE, f"{message}, not a Data", at="out_type")
    try:
        return described_by(trace, result)
    except Undecidable as gap:
        inherited = not all(source.output.known for source in ctx.sources())
        reason = f"its out_type function could not be followed: {getattr(result, 'cause', gap.reason)}"
        raise Undecidable(reason, ctx.span("out_type"), inherited=inherited) from None


class _SourceFunction(HostObject):
    """The function `source`."""

    def __init__(self, trace: Trace, layers: list[LayerView], own: LayerView) -> None:
        self._trace, self._layers, self._own = trace, layers, own
        self.unread = set(range(len(layers)))

    def call(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        return HostMethod(self._read, self.escaped).call(args, kwargs)

    def escaped(self) -> None:
        self._trace.partial = True

    def _read(
        self,
        i: Any,
        auto_convert: Any = True,
        enforce_batch_major: Any = False,
        as_data: Any = False,
        as_layer: Any = False,
    ) -> Any:
        if not 0 <= expect(i, int) < len(self._layers):
            raise Fault(codes.UNKNOWN_SOURCE, f'reads source({i}) in its code, but "from" has only {len(self._layers)}')
        self.unread.discard(i)
        if expect(as_layer, bool):
            return self._layers[i]
        data = self._layers[i].attr_output()
        if expect(auto_convert, bool):
            data = data.call_copy_compatible_to(self._own.attr_output())
        if expect(enforce_batch_major, bool):
            data = data.call_copy_as_batch_major()
        return data if expect(as_data, bool) else data.attr_placeholder()


def _globals_of(ctx: Reader, text: str) -> dict[str, Any]:
    """Source text sees TensorFlow as `tf`, and all of RETURNN's utilities."""
    words = set(re.findall(r"(?<![\w.])[A-Za-z_]\w*", text)) - {"source", "self", "tf"}
    known_release = table.covers(ctx.dialect.release)
    return {"tf": Unknown("it uses TensorFlow", path="tensorflow")} | {
        word: Unknown(f"it uses {word}", path=f"returnn.tf.util.basic.{word}")
        for word in words
        if not hasattr(builtins, word)
        and (not known_release or word[0] == "_" or table.is_activation(word, ctx.dialect.release))
    }


def _trace(ctx: Reader, at: str, output: TensorType) -> None:
    """Follow code that should compute `output` from the layer's sources."""
    code, state = ctx.option(at), _begin(ctx)
    layers = [LayerView(state, source, filled=True) for source in ctx.sources()]
    own = OwnLayerView(state, output, layers)
    source = _SourceFunction(state, layers, own)
    names = {**(_globals_of(ctx, code) if isinstance(code, str) else {}), "source": source, "self": own, **_locals(ctx)}
    result = run_function(state, at, ctx.expression(code, at) if isinstance(code, str) else code, names)
    if state.may_add_parameters:
        ctx.unchecked("its code may add parameters", parameters=True)
    if isinstance(result, _NOT_TENSORS):
        advice = "return its .placeholder" if isinstance(result, DataView) else None
        raise Fault(codes.BAD_VALUE, "has code that gives no TensorFlow tensor", at=at, help=advice)
    followed, shaped = isinstance(result, Raw), type(result) is Raw
    if followed and source.unread and not state.partial:
        index = min(source.unread)
        message = f"never reads source({index}), which is {layers[index].layer.name!r}"
        fault = Fault(codes.BAD_VALUE, message, at=("from", index), help='use it, or take it out of "from"')
        if shaped:
            raise fault
        ctx.report(fault, "warning")  # The part that could not be followed might still read it.
    if not output.known:
        return
    if followed and not state.changes_layers:
        check_result(ctx, at, result, output)
    if (state.changes_layers or not shaped) and all(view.layer.output.known for view in layers):
        ctx.unchecked(f"its code could not be followed: {getattr(result, 'cause', 'it changes a layer')}")


def check_result(ctx: Reader, at: str, result: Raw, output: TensorType) -> None:
    declared = next((key for key in ("out_type", "n_out") if ctx.has(key)), None)
    is_stated = declared or at == "class"
    expects = "declares" if is_stated else "is taken to give"
    if type(result) is Raw and (dims := _misfitting_axes(result, output)) is not None:
        advice = None if is_stated else 'declare what it gives with "out_type"'
        message = f"{expects} {output}, but its code computes {result}"
        raise Fault(codes.CONTRADICTED_DECLARATION, message, at=declared or at, dims=dims, help=advice)
    if result.dtype and output.dtype and result.dtype != output.dtype:
        message = f"{expects} {output.dtype}, but its code computes {result.dtype}"
        raise Fault(
            codes.CONTRADICTED_DECLARATION,
            message,
            at=declared or at,
            help=None if at == "class" else f'put "dtype": "{result.dtype}" in its out_type',
        )


def _misfitting_axes(result: Raw, output: TensorType) -> list[Dim] | None:
    """None if the result fits. RETURNN lets any size stand in for a dynamic axis, but not the reverse."""
    if len(result.dims) != output.rank:
        return [dim for dim in output.dims if dim not in result.dims]
    for computed, wanted in zip(result.dims, output.dims, strict=True):
        if isinstance(size := wanted.size_or_unknown, int) and computed.size_or_unknown not in (size, "?"):
            return [computed, wanted]
    return None
