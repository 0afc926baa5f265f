"""The part of a rule's context that reads other layers and the data."""

from __future__ import annotations

from collections.abc import Iterable
from operator import attrgetter
from typing import Any

from netlint.model import codes, table
from netlint.model.faults import Fault, OptionPath, Undecidable, certain
from netlint.model.findings import Severity
from netlint.model.shapes import Origin
from netlint.model.spans import Span
from netlint.model.tensor import TensorType
from netlint.propagate.graph import lookup
from netlint.propagate.graph.lookup import Address, LookupFault, NotFound
from netlint.propagate.graph.nodes import LayerOutcome, Node, Waiting, variable_scope_name
from netlint.propagate.graph.scopes import InlineScope
from netlint.propagate.interface.claims import Layer, LoopPlace, Remark
from netlint.propagate.interface.context import Context
from netlint.propagate.interface.rules import LossRule

_IS_AVAILABLE = attrgetter("available")


def _variable_prefix(node: Node) -> str:
    name_scope, scope = node.option("name_scope"), node.scope
    name_scope = scope.name_scope if name_scope is None else name_scope
    if not isinstance(name_scope, str):
        return f"{scope.prefix}{variable_scope_name(node.name)}/"
    if name_scope.startswith("/"):
        return name_scope[1:] + "/" * (name_scope != "/")
    return scope.prefix + name_scope + "/" * bool(name_scope)


class Reader(Context):
    """A context at its place in the graph. What it adds to `Context` is for propagation itself, not for rules."""

    def __init__(self, node: Node) -> None:
        region = node.scope.region
        self.node = node
        self.run = run = region.run
        self.outcome = LayerOutcome(_variable_prefix(node), f"{node.name}_output")
        super().__init__(node.name, node.path, node.options, node.name_span, self.outcome, run.scenario, run.lifter)
        self.rule = run.rule_for(node)
        self.applied_loss: LossRule | None = None
        self.flags = region.flags(node)
        self.feature_origins: list[tuple[TensorType, Origin | None]] = []
        """The output of each layer that was read, and what decided its feature axis."""
        self._sources: list[Layer] | None = None
        self._targets: dict[int, Layer | None] = {}

    @property
    def loop(self) -> LoopPlace | None:
        return self.node.scope.region.place(self.node)

    def remark(self, fault: Fault, severity: Severity = "error", *, reading: Iterable[Node] = ()) -> Remark:
        """A fault of this layer, labelled with what it has read, and with the outputs of `reading`."""
        self._source_pointers += [(x.path, x.outcome.output, x.name_span) for x in reading if x.outcome]
        return self._as_remark(fault, severity)._replace(needs_building=self._building)

    def loss_rule(self, at: str = "loss") -> LossRule | None:
        """The rule of the loss that an option names; None if it names none."""
        name = self.option(at, None)
        if not name:
            return None
        if not isinstance(name, str):
            raise self.bad_value(at, "the name of a loss")
        known = table.loss_class(name, self.dialect.release)
        rule = self.run.registry.losses.get(name) or self.run.registry.losses.get(known.name if known else "")
        if known is None and (rule is None or name in table.lifetimes("losses")) and self.is_certain(name):
            history = table.history("losses", name, self.dialect.release)
            raise self.unknown_name(at, name, table.loss_names(self.dialect.release), history=history)
        if rule is None:
            raise Undecidable(f"netlint has no rule for the loss {name!r}", self.span(at))
        return rule

    def sources(self, default: str | None = None) -> list[Layer]:
        if self._sources is None:
            self.use_as_sources(sources := self._read_neighbours() or self._read_sources(default))
            return sources
        return self._sources

    def _read_neighbours(self) -> list[Layer]:
        """The sources, in the usual case that needs no lookup and no waiting."""
        reader, outcome, found = self.node, self.outcome, []
        for node in reader.neighbours or ():
            if not node.done:
                return []
        for node in reader.neighbours or ():
            assert node.outcome
            layer = node.scope.region.view(reader, node, node.as_layer(), "now")
            outcome.reads.append((node, "now"))
            outcome.source_names.append(layer.name)
            found.append(self._noted(layer, node.name_span, node.outcome.feature_origin))
        return found

    def _read_sources(self, default: str | None) -> list[Layer]:
        if default and self.raw("from") is None:
            return [self.named(default)]
        if self.has("from") or self.rule is None or self.rule.sources == "optional":
            return self.layers("from")
        edits = self.edit("from", "data", safe=True) if self.dialect.has("from_required") else ()
        self.refuse("from_required", 'has no "from"', help='add "from": "data"', edits=edits)
        return [self.named("data")]

    def use_as_sources(self, layers: list[Layer]) -> None:
        self._sources = layers
        self.outcome.available = all(map(_IS_AVAILABLE, layers))

    def _verify_fed(self) -> None:
        """A loop gets the steps of its source and its targets. Of other data, it has only the type."""
        for index, source in enumerate(self._sources or ()):
            if source.layer_class == "source" and (key := source.facts.get("unfed")):
                at: OptionPath = ("from", index) if isinstance(self.raw("from"), (list, tuple)) else "from"
                message = f"reads the data {key!r} inside the loop, which is fed only its source and its targets"
                advice = f'read "data:source" for a step of the source, or "base:data:{key}" for the whole sequence'
                raise Fault(codes.UNKNOWN_SOURCE, message, at=at, help=advice)

    def layers(self, at: OptionPath) -> list[Layer]:
        names, path = self.option(at, ()), (at,) if isinstance(at, str) else at
        if not isinstance(names, (list, tuple)):
            return [] if names == "none" else [self.named(names, at)]
        found: list[Layer] = []
        waiting: list[Node] = []
        for index, name in enumerate(names):
            try:
                if name != "none":
                    found.append(self.named(name, (*path, index)))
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
        if not isinstance(name, str):
            raise Fault(codes.BAD_VALUE, f"has {name!r:.60} where the name of a layer belongs", at=at)
        try:
            return self._fetch(lookup.locate(self.node, name), at)
        except Fault as fault:
            self.explain(fault, name, at)
            raise

    def nested(self, name: str) -> Layer:
        scope = self.run.open_subnetwork(self.node, strict=True)
        assert scope
        node = scope.node(name)
        if node is None:
            certain(scope.layers)
            raise Fault(codes.UNKNOWN_SOURCE, f"holds a network with no {name!r} layer")
        return self._fetch(Address(node, scope), None)

    def data(self, key: str | None = None, at: OptionPath | None = None) -> Layer:
        return self._data(key or self.node.scope.default_input(), at, codes.UNKNOWN_SOURCE)

    def target(self, index: int = 0) -> Layer | None:
        if "target" not in self._options and "loss" not in self._options:
            return None
        if index not in self._targets:
            names = self.target_names()
            at = ("target", index) if isinstance(self.raw("target"), (list, tuple)) else "target"
            at = at if self.has("target") else "loss"
            self._targets[index] = self.target_named(names[index], at) if index < len(names) else None
        return self._targets[index]

    def target_named(self, name: Any, at: OptionPath) -> Layer:
        if not isinstance(name, str):
            raise self.bad_value(at, "the name of a target")
        if name.startswith("layer:"):
            return self.named(name[6:], at)
        try:
            return self._fetch(lookup.locate(self.node, name), at)
        except NotFound:
            self.node.scope.region.note_target(name, surely_fed=self.flags.train or not self.flags.search)
        return self._data(name, at, codes.UNKNOWN_TARGET)

    def target_names(self) -> list[Any]:
        if not self.has("target"):
            loss = self.loss_rule()
            needed = loss is not None and loss.needs_target
            return [self.run.scenario.default_target if self.node.scope.parent is None else "classes"] * needed
        names = self.option("target")
        return list(names) if isinstance(names, (list, tuple)) else [names] if names else []

    def _data(self, key: str, at: OptionPath | None, code: str) -> Layer:
        scope = self.node.scope
        while isinstance(scope, InlineScope):
            scope = scope.outer
        try:
            if key in scope.aliases:
                return self.named(f"data:{key}", at)
            return self._fetch(Address(lookup.find_data(self.node, scope, key, code), scope), at)
        except Fault as fault:
            self.explain(fault, self.raw(at) if at else None, at)
            raise

    def _fetch(self, address: Address, at: OptionPath | None) -> Layer:
        layer = lookup.fetch(self.node, self.outcome, address, at)
        target = address.target
        if isinstance(target, Node):
            span, origin = target.name_span, target.outcome.feature_origin if target.outcome else None
        else:
            origin = self.run.input_origins.get(layer.name)
            span = origin.span if origin else None
        return self._noted(layer, span, origin)

    def _noted(self, layer: Layer, span: Span | None, origin: Origin | None) -> Layer:
        self._source_pointers.append((layer.name, layer.output, span))
        self.feature_origins.append((layer.output, origin))
        if layer.beam_size and not self.outcome.chooses_beam:
            self.outcome.beam_size = self.outcome.beam_size or layer.beam_size
        return layer

    def explain(self, fault: Fault, written: Any, at: OptionPath | None) -> None:
        fault.at = fault.at or at
        if isinstance(fault, LookupFault):
            lookup.suggest(fault)
            if fault.correction and at and isinstance(written, str) and self.raw(at) == written:
                wrong, right = fault.correction
                before, found, after = written.rpartition(wrong)
                fault.edits = self.edit(at, before + right + after) if found else ()
