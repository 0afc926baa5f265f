"""The context that rules are really given: each service, joined to the part of propagation that provides it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from netlint.model.callables import ConfigFunction
from netlint.model.dims import Dim
from netlint.model.faults import OptionPath, certain
from netlint.model.tensor import TensorType
from netlint.model.values import span_of
from netlint.propagate.engine.loop import UnitLoop
from netlint.propagate.graph.nodes import Node
from netlint.propagate.graph.reading import Reader
from netlint.propagate.graph.scopes import InlineRegion, InlineScope
from netlint.propagate.interface.claims import Layer, LoopPlace
from netlint.propagate.interface.context import Loop
from netlint.propagate.interface.options import REQUIRED
from netlint.propagate.shared import batch_norm, concat, losses, outputs
from netlint.source.read import compile_expression


class Inferred(BaseException):
    """The layer's output is known, and RETURNN goes no further with it."""


class LayerContext(Reader):
    _concatenated = False

    common = outputs.common
    out_type = outputs.read_out_type
    out_feature = outputs.out_feature
    declare = outputs.declare
    batch_norm = batch_norm.declare
    check_loss = losses.check

    def default_output(self, out_type: Any = REQUIRED, *, target_tag: bool = False) -> TensorType:
        out_type = self.out_type() if out_type is REQUIRED else out_type
        if isinstance(out_type, ConfigFunction):
            from netlint.propagate.tracing import evaluation  # Most networks hold no code.

            return evaluation.declared_by(self, out_type)
        return outputs.default_output(self, out_type, target_tag)

    def input(self, *, in_dim: Dim | None = REQUIRED) -> TensorType:
        result = concat.concatenated(self, self.dim("in_dim") if in_dim is REQUIRED else in_dim)
        self.outcome.input, self._concatenated = result, True
        return result

    def building(self, output: TensorType) -> None:
        if self._building:
            return
        outcome = self.outcome
        outcome.output = output
        if "out_shape" in self._options:
            outputs.verify_out_shape(self, output)
        if self.node.scope.region.template or not (outcome.available or self.flags.eval):
            raise Inferred
        self._building = outcome.built = True
        self._verify_fed()
        if not outputs.DECLARATIONS.isdisjoint(self._options):
            outputs.verify_declarations(self, output)
        if self._concatenated and outcome.input:
            concat.verify(self, outcome.input)

    def expression(self, text: str, at: OptionPath) -> ConfigFunction:
        return compile_expression(text, self.span(at), self.run.scenario.config)

    def run_code(self, at: str, output: TensorType | None = None) -> object:
        from netlint.propagate.tracing import evaluation

        return evaluation.run_code(self, at, output)

    def inline(
        self,
        at: str,
        *,
        given: Mapping[str, Layer] | None = None,
        view: Callable[[TensorType], TensorType] | None = None,
        loop: LoopPlace | None = REQUIRED,
        name_scope: str | None = None,
        build: bool = True,
    ) -> Layer:
        options, node = certain(self.raw(at)), self.node
        if not isinstance(options, dict):
            raise self.bad_value(at, "a layer dict")
        region = InlineRegion(node, view, self.loop if loop is REQUIRED else loop, template=not build)
        holder = InlineScope(node, region, given or {})
        holder.name_scope = name_scope
        inner = holder.nodes[at] = Node(holder, node.name, node.path, options, span_of(options) or node.name_span)
        self.outcome.scopes.append(holder)
        self.run.resolve(inner)
        self.run.drain(region)
        assert inner.outcome
        offered = (
            {name: child.as_layer() for name, child in inner.inner.nodes.items() if child.done} if inner.inner else {}
        )
        self.outcome.sub_outputs = {**offered, **inner.outcome.sub_outputs, **self.outcome.sub_outputs}
        return inner.as_layer()

    def rec_unit(self, at: str, axis: Dim, source: TensorType | None) -> Loop:
        return UnitLoop(self, at, axis, source)
