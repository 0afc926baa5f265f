"""The part of a rule's context that reads other layers and the data."""

from __future__ import annotations

from typing import Any

from netlint.model import codes
from netlint.model.faults import Fault, OptionPath, Undecidable
from netlint.model.values import doubt_of
from netlint.propagate import lookup, losses
from netlint.propagate.graph import Flags, Layer, Node, Outcome, Waiting
from netlint.propagate.lookup import Address, LookupFault, NotFound
from netlint.propagate.options import REQUIRED, Options


class Reader(Options):
    """Reading a layer makes RETURNN build it, so a rule reads all that RETURNN does, and reads it first."""

    def __init__(self, node: Node, outcome: Outcome, *, from_optional: bool = False) -> None:
        super().__init__(node, outcome)
        self._from_optional = from_optional
        self._sources: list[Layer] | None = None
        self._targets: dict[int, Layer | None] = {}
        self._feature_origins: list[Any] = []
        self.flags: Flags = node.scope.frame.flags(node)

    def sources(self, default: str | None = None) -> list[Layer]:
        """The layers in "from". An "on demand" rule whose class has its own `default` gives it on the first call."""
        if self._sources is None:
            if default and self.raw("from") is None:
                self._sources = [self.named(default)]
            elif self.has("from") or self._from_optional:
                self._sources = self.layers("from")
            else:
                edits = self.edit("from", "data", safe=True) if self.dialect.has("from_required") else ()
                self.refuse("from_required", 'has no "from"', help='add "from": "data"', edits=edits)
                self._sources = [self.named("data")]
            self._outcome.available = all(source.available for source in self._sources)
        return self._sources

    def use_as_sources(self, layers: list[Layer]) -> None:
        """For an "on demand" rule whose class spells "from" in its own way: these layers are its sources."""
        self._sources = layers
        self._outcome.available = all(source.available for source in layers)

    def _verify_fed(self) -> None:
        """A loop gets the steps of its source and its targets. Of other data, it has only the type."""
        for index, source in enumerate(self._sources or ()):
            if source.layer_class == "source" and (key := source.facts.get("unfed")):
                at: OptionPath = ("from", index) if isinstance(self.raw("from"), (list, tuple)) else "from"
                message = f"reads the data {key!r} inside the loop, which is fed only its source and its targets"
                advice = f'read "data:source" for a step of the source, or "base:data:{key}" for the whole sequence'
                raise Fault(codes.UNKNOWN_SOURCE, message, at=at, help=advice)

    def layer(self, at: OptionPath, default: Any = REQUIRED) -> Any:
        """The `Layer` that an option names, or `default` if it is absent or None."""
        name = self.option(at, REQUIRED if default is REQUIRED else None)
        return default if name is None and default is not REQUIRED else self.named(name, at)

    def layers(self, at: OptionPath) -> list[Layer]:
        """The layers that an option names, as one name or a list."""
        names, path = self.option(at, ()), (at,) if isinstance(at, str) else at
        if not isinstance(names, (list, tuple)):
            return [] if names == "none" else [self.named(names, at)]
        found, waiting = [], list[Node]()
        for index, name in enumerate(names):
            try:
                found += [] if name == "none" else [self.named(name, (*path, index))]
            except Waiting as wait:
                waiting += wait.nodes
            except Exception:
                if not waiting:  # Earlier layers come first, as their faults do in RETURNN.
                    raise
                break
        if waiting:
            raise Waiting(*waiting)
        return found

    def named(self, name: Any, at: OptionPath | None = None) -> Layer:
        """The layer of this name, which was written in the option `at`."""
        if not isinstance(name, str):
            raise Fault(codes.BAD_VALUE, f"has {name!r:.60} where the name of a layer belongs", at=at)
        try:
            return self._fetch(lookup.locate(self._node, name), at)
        except Fault as fault:
            self._explain(fault, name, at)
            raise

    def nested(self, name: str) -> Layer:
        """A layer of this layer's own `Nested` net dict."""
        scope = self._run.open_subnetwork(self._node, strict=True)
        assert scope
        node = scope.node(name)
        if node is None:
            if doubt := doubt_of(scope.layers):
                raise Undecidable(doubt.cause, doubt.span)
            raise Fault(codes.UNKNOWN_SOURCE, f"holds a network with no {name!r} layer")
        return self._fetch(Address(node, scope), None)

    def data(self, key: str | None = None, at: OptionPath | None = None) -> Layer:
        """An entry of `extern_data`, by default the main input. Inside a loop, one step of it."""
        return self._data(key or self._node.scope.default_input(), at, codes.UNKNOWN_SOURCE)

    def target(self, index: int = 0) -> Layer | None:
        """The layer or data that "target" names, or that the loss defaults to."""
        if index not in self._targets:
            names = self._target_names()
            at = ("target", index) if isinstance(self.raw("target"), (list, tuple)) else "target"
            at = at if self.has("target") else "loss"
            self._targets[index] = self.target_named(names[index], at) if index < len(names) else None
        return self._targets[index]

    def target_named(self, name: Any, at: OptionPath) -> Layer:
        """A target by name: "layer:NAME", a layer, or else a key of `extern_data`."""
        if not isinstance(name, str):
            raise self.bad_value(at, "the name of a target")
        if name.startswith("layer:"):
            return self.named(name[6:], at)
        try:
            return self._fetch(lookup.locate(self._node, name), at)
        except NotFound:
            self._node.scope.frame.note_target(name, surely_fed=self.flags.train or not self.flags.search)
        return self._data(name, at, codes.UNKNOWN_TARGET)

    def _target_names(self) -> list[Any]:
        if not self.has("target"):
            needed = losses.needs_target(self)
            return [self._run.scenario.default_target if self._node.scope.parent is None else "classes"] * needed
        names = self.option("target")
        return list(names) if isinstance(names, (list, tuple)) else [names] if names else []

    def _data(self, key: str, at: OptionPath | None, code: str) -> Layer:
        scope = self._node.scope
        while (outer := getattr(scope, "outer", None)) is not None:
            scope = outer
        try:
            if key in scope.aliases:
                return self.named(f"data:{key}", at)
            return self._fetch(Address(lookup.find_data(self._node, scope, key, code), scope), at)
        except Fault as fault:
            self._explain(fault, self.raw(at) if at else None, at)
            raise

    def _fetch(self, address: Address, at: OptionPath | None) -> Layer:
        layer = lookup.fetch(self._node, self._outcome, address, self.span(at))
        target = address.target
        if isinstance(target, Node):
            span, origin = target.name_span, target.outcome.feature_origin if target.outcome else None
        else:
            origin = self._run.input_origins.get(layer.name)
            span = origin.span if origin else None
        self._source_pointers.append((layer.name, layer.output, span))
        self._feature_origins.append((layer.output, origin))
        if layer.beam_size and not self._outcome.chooses_beam:
            self._outcome.beam_size = self._outcome.beam_size or layer.beam_size
        return layer

    def _explain(self, fault: Fault, written: Any, at: OptionPath | None) -> None:
        fault.at = fault.at or at
        if isinstance(fault, LookupFault):
            lookup.suggest(fault)
            if fault.correction and at and isinstance(written, str) and self.raw(at) == written:
                wrong, right = fault.correction
                before, found, after = written.rpartition(wrong)
                fault.edits = self.edit(at, before + right + after) if found else ()
