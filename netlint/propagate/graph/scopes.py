"""The outermost net dict, and a layer dict that stands in another layer's option."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from netlint.model.dims import BATCH
from netlint.model.tensor import TensorType
from netlint.propagate.graph.nodes import NetScope, Node, Region
from netlint.propagate.interface.claims import UNKNOWN_OUTPUT, Flags, Layer, LoopPlace

_ALWAYS_THERE = {"seq_idx": "int32", "seq_tag": "string"}


class RootScope(NetScope):
    """The network itself."""

    def __init__(
        self, layers: Mapping[Any, Any], region: Region, flags: Flags, inputs: dict[str, Layer] | None
    ) -> None:
        super().__init__(layers, region, flags, None, "", "")
        self._inputs = inputs

    def data(self, key: str, reader: Node) -> Layer | Node | None:
        if key in self.registered:
            return self.registered[key]
        if key in _ALWAYS_THERE and key not in (self._inputs or ()):
            return Layer(f"data:{key}", TensorType([BATCH], _ALWAYS_THERE[key]), "source", key)
        return Layer(f"data:{key}", UNKNOWN_OUTPUT, "source", key) if self._inputs is None else self._inputs.get(key)

    def data_keys(self) -> list[str]:
        return [*(self._inputs or ()), *self.registered]

    def default_input(self) -> str:
        return self.region.run.scenario.default_input


class InlineRegion(Region):
    """A layer dict that is another layer's option, such as a branch of `cond`."""

    def __init__(
        self,
        owner: Node,
        view: Callable[[TensorType], TensorType] | None,
        place: LoopPlace | None,
        *,
        template: bool = False,
    ) -> None:
        super().__init__(owner.scope.region.run, owner, template=template)
        self._view = view
        self._place = place

    def place(self, node: Node) -> LoopPlace | None:
        return self._place

    def view_of_outside(self, layer: Layer) -> Layer:
        return layer._replace(output=self._view(layer.output)) if self._view and layer.output.known else layer


class InlineScope(NetScope):
    """Holds one inline layer. Names mean what they do to its owner, but for the inputs given."""

    def __init__(self, owner: Node, region: InlineRegion, given: Mapping[str, Layer]) -> None:
        outer = owner.scope
        super().__init__({}, region, outer.region.flags(owner), outer.parent, outer.path, outer.prefix)
        self.outer = outer
        self.given = given

    def neighbours(self, options: Any) -> None:
        return None

    def data(self, key: str, reader: Node) -> Layer | Node | None:
        return self.outer.data(key, reader)

    def data_keys(self) -> list[str]:
        return self.outer.data_keys()
