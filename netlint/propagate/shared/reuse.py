"""`reuse_params`: which of a layer's variables are really another's."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from typing import Any, NamedTuple

from netlint.model import codes
from netlint.model.callables import ConfigError, ConfigFunction, HostObject
from netlint.model.faults import Fault, certain
from netlint.model.values import Unknown
from netlint.propagate.graph import lookup
from netlint.propagate.graph.nodes import Node, Sharing, variable_scope_name
from netlint.propagate.graph.reading import Reader

_KEYS = ("reuse_layer", "map", "custom", "auto_create_missing", "layer_output", "shape")


class Reuse(NamedTuple):
    """One `reuse_params` value, or one entry of its map."""

    lender: tuple[Node, str] | None = None
    """The layer, and the path of the lender within it, if it is inside a rec unit."""
    by_name: Mapping[str, Reuse] | None = None
    custom: Any = None
    creates_missing: bool = False
    from_output: bool = False

    def decide(self, name: str, requested: Container[str]) -> tuple[Sharing, str | None]:
        """What becomes of the variable with this name within the layer, and the full name of the one it shares."""
        if self.custom is not None:
            return _ask(self.custom, name), None
        if self.by_name is not None:
            if name in self.by_name:
                return self.by_name[name].decide(name, requested)
            if not self.creates_missing:
                return "absent", None
        if self.lender is not None:
            lender, inside = self.lender
            outcome = lender.outcome
            full_name = (outcome.prefix if outcome else "") + (inside and variable_scope_name(inside) + "/") + name
            if outcome and full_name in requested:
                return "shared", full_name
            if not outcome or not outcome.built or not outcome.parameters_known or outcome.scopes or lender.inner:
                return "unknown", None
        elif self.from_output:
            return "shared", None
        return "own" if self.creates_missing else "absent", None


def read_reuse(ctx: Reader, at: tuple[Any, ...] = ("reuse_params",)) -> Reuse | None:
    value = certain(ctx.raw(at))
    if not value:
        return None
    if isinstance(value, str):
        lender = _lender(ctx, at)
        _check_same_place(ctx, lender[0], at)
        return Reuse(lender)
    if not isinstance(value, dict):
        raise ctx.bad_value(at, "the name of a layer, or a dict")
    for key in value:
        if key not in _KEYS:
            raise ctx.unknown_name(at, key, _KEYS, codes.UNKNOWN_OPTION)
    names = certain(ctx.raw((*at, "map")))
    if names is not None and not isinstance(names, dict):
        raise ctx.bad_value((*at, "map"), "a dict")
    fresh = Reuse(creates_missing=True)
    return Reuse(
        _lender(ctx, (*at, "reuse_layer")) if value.get("reuse_layer") else None,
        None if names is None else {name: read_reuse(ctx, (*at, "map", name)) or fresh for name in names},
        value.get("custom"),
        bool(ctx.option((*at, "auto_create_missing"), False)),
        ctx.layer((*at, "layer_output"), None) is not None,
    )


def _lender(ctx: Reader, at: tuple[Any, ...]) -> tuple[Node, str]:
    """The lender may itself read this layer, so it is built later and not waited for."""
    name = ctx.option(at)
    if not isinstance(name, str):
        raise ctx.bad_value(at, "the name of a layer")
    try:
        address = lookup.locate(ctx.node, name)
    except Fault as fault:
        ctx.explain(fault, name, at)
        raise
    node = address.target
    if not isinstance(node, Node):
        raise ctx.bad_value(at, "the name of a layer with parameters")
    lookup.note_read(ctx.node, ctx.outcome, node, "parameters")
    node.scope.region.pending.append(node)
    return node, address.sub_output


def _check_same_place(ctx: Reader, lender: Node, at: tuple[Any, ...]) -> None:
    region = lender.scope.region
    if ctx.loop is None or region is not ctx.node.scope.region or region.template:
        return
    place = region.place(lender)
    if place and place.stepwise != ctx.loop.stepwise and ctx.dialect.lacks("sharing_crosses_the_loop"):
        message = f"shares the parameters of {lender.path!r}, but only one of the two is moved out of the loop"
        advice, history = 'set "optimize_move_layers_out": False', ctx.dialect.history("sharing_crosses_the_loop")
        raise Fault(codes.BAD_SHARING, message, at=at, help=advice, note=history)


class _Getter(HostObject):
    """The `getter` that a custom function calls to have the variable created after all."""

    def __init__(self) -> None:
        self.verdict: Sharing = "shared"

    def call(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        self.verdict = "unknown"  # It may ask for any name and shape.
        return NotImplemented

    def escaped(self) -> None:
        self.verdict = "unknown"


def _ask(function: Any, name: str) -> Sharing:
    if not isinstance(function, ConfigFunction):
        return "unknown"
    getter, creates = _Getter(), []
    opaque = Unknown("it is a TensorFlow object")
    kwargs = dict.fromkeys(("base_layer", "reuse_layer", "full_name", "shape", "dtype"), opaque)

    def watch(call: Any) -> Any:
        creates.extend([call] if call.name in ("get_variable", "Variable", "add_param") else [])
        return NotImplemented

    try:
        function.call((), {**kwargs, "name": name, "getter": getter}, watch)
    except ConfigError:
        return "unknown"
    return "unknown" if creates else getter.verdict
