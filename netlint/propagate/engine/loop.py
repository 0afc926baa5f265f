"""A rec unit: inferred for one step, then built, with each layer inside the loop or over the whole sequence."""

from __future__ import annotations

from typing import Any

from netlint.model import codes
from netlint.model.dims import Dim
from netlint.model.faults import Fault, Undecidable, certain
from netlint.model.shapes import Parameter
from netlint.model.tensor import TensorType
from netlint.propagate.graph.fixed_point import StepRegion, step_flags
from netlint.propagate.graph.nodes import NetScope, Node, ReadKind, Region, is_set
from netlint.propagate.graph.placement import Place, closure, place_layers
from netlint.propagate.graph.reading import Reader
from netlint.propagate.interface.claims import UNKNOWN_OUTPUT, Flags, Layer, LoopPlace
from netlint.propagate.interface.context import Loop


def _one_step(layer: Layer, axis: int) -> Layer:
    return layer._replace(output=layer.output.remove_axes(axis))


class UnitScope(NetScope):
    """The net dict of a unit. Its data is that of the enclosing network, one step at a time while in the loop."""

    def __init__(self, layers: Any, region: Region, owner: Node, prefix: str, source: TensorType | None) -> None:
        super().__init__(layers, region, owner.scope.region.flags(owner), owner.scope, f"{owner.path}/", prefix)
        self._owner = owner
        self._source = source

    def whole(self, key: str) -> Layer | None:
        if key == "source" and self._source is not None:
            return Layer("data:source", self._source, "source", "source")
        assert self.parent
        found = self.parent.data(key, self._owner)
        return found.as_layer() if isinstance(found, Node) else found

    def data(self, key: str, reader: Node) -> Layer | Node | None:
        if key in self.registered:
            return self.registered[key]
        layer = self.whole(key)
        while reader.scope.region is not self.region and reader.scope.region.owner:
            reader = reader.scope.region.owner
        place = self.region.place(reader)
        if layer is None or not layer.output.known or not (place and place.stepwise) or key in ("seq_idx", "seq_tag"):
            return layer
        axis = layer.output.time_axis
        if axis is None:
            raise Fault(
                codes.UNKNOWN_SOURCE,
                f"reads the data {key!r}, which has no time axis to loop over",
                help=f'read "base:data:{key}"',
            )
        return _one_step(
            layer if key == "source" or self.region.feeds(key) else layer._replace(facts={"unfed": key}), axis
        )

    def counterpart(self, node: Node) -> Node | None:
        """The layer here that has the same path as one from another pass over the unit."""
        scope: NetScope | None = self
        *holders, name = node.path[len(self.path) :].split("/")
        for holder in holders:
            outer = scope.node(holder) if scope else None
            scope = self.region.run.open_subnetwork(outer) if outer else None
        return scope.node(name) if scope else None

    def data_keys(self) -> list[str]:
        return ["source"] * (self._source is not None) + super().data_keys()


class BuildRegion(Region):
    """The unit as RETURNN really builds it."""

    def __init__(self, step_scope: UnitScope, axis: Dim, places: dict[str, Place], times: list[Dim]) -> None:
        assert isinstance(step_scope.region, StepRegion)
        super().__init__(step_scope.region.run, step_scope.region.owner)
        self._steps = step_scope.region
        self._step_scope = step_scope
        self._axis = axis
        self._inside, self._outside = LoopPlace(axis, True), LoopPlace(axis, False)
        self._places = places
        self._times = times
        """All the axes that count as the loop's own."""

    def where(self, node: Node) -> Place:
        return self._places.get(node.path, "inside")

    def place(self, node: Node) -> LoopPlace:
        return self._inside if self.where(node) == "inside" else self._outside

    def flags(self, node: Node) -> Flags:
        return step_flags(node.scope.flags) if self.where(node) == "inside" else node.scope.flags

    def opened(self, scope: NetScope, owner: Node) -> None:
        """Inside a unit, RETURNN takes from a subnetwork only what is read."""

    def feeds(self, key: str) -> bool:
        return key in self._steps.targets

    def stand_in(self, node: Node) -> Node | None:
        return self._steps.by_path.get(node.path) or self._step_scope.counterpart(node)

    def previous_step(self, reader: Node, node: Node) -> Layer | Node:
        if self.where(node) != "inside":
            return node
        self.pending.append(node)
        return self._steps.by_path.get(node.path) or Layer(node.path, UNKNOWN_OUTPUT)

    def view(self, reader: Node, node: Node, layer: Layer, kind: ReadKind) -> Layer:
        if not layer.output.known:
            return layer
        if kind == "now" and self._places.get(reader.path) == self._places.get(node.path):
            return layer
        if self.where(reader) != "inside":
            layer = self.over_all_steps(node, layer)
            timed = kind == "prev" and layer.output.time_axis is not None
            return layer._replace(output=layer.output.time_major()) if timed else layer
        axis = self.own_axis(layer.output) if self.where(node) == "before" else None
        return layer if axis is None else _one_step(layer, axis)

    def over_all_steps(self, node: Node, layer: Layer) -> Layer:
        if self.where(node) != "inside" or not layer.output.known:
            return layer
        return layer._replace(output=layer.output.replace(bare=False).insert_dim(self._axis, 0).replace(time=0))

    def own_axis(self, tensor: TensorType) -> int | None:
        for axis, dim in enumerate(tensor.dims):
            if dim in self._times:
                return axis
        return None


class UnitLoop(Loop):
    def __init__(self, ctx: Reader, at: str, axis: Dim, source: TensorType | None) -> None:
        layers, owner, outcome = certain(ctx.raw(at)), ctx.node, ctx.outcome
        self._context_of = type(ctx)
        self._owner, self._outcome, self._axis, self._source = owner, outcome, axis, source
        self._steps = StepRegion(owner.scope.region.run, owner, axis)
        self._scope = UnitScope(layers, self._steps, owner, outcome.prefix, source)
        outcome.scopes.append(self._scope)
        marks = ("is_output_layer", "need_last", *(["loss"] if ctx.flags.eval else []))
        nodes = [node for name in ("output", "end") if (node := self._scope.node(name))]
        nodes += [
            node for name in sorted(self._scope.names()) if (node := self._scope.node(name)) and _has(node, marks)
        ]
        self._steps.solve(nodes)
        self.failed = any(node.outcome and node.outcome.failure for node in self._steps.by_path.values())
        self.chooses = any(node.outcome and node.outcome.chooses_beam for node in self._steps.by_path.values())
        self.iterates = False

    def step(self, name: str) -> Layer | None:
        node = self._steps.by_path.get(self._scope.path + name)
        return node.as_layer() if node else None

    def steps(self, *, having: str) -> dict[str, Layer]:
        start = len(self._scope.path)
        return {path[start:]: node.as_layer() for path, node in self._steps.by_path.items() if _has(node, (having,))}

    def targets(self) -> list[TensorType]:
        keys = sorted(key for key, surely_fed in self._steps.targets.items() if surely_fed)
        return [layer.output for key in keys if (layer := self._scope.whole(key))]

    def report(self, name: str, fault: Fault) -> None:
        self._report(self._steps.by_path[self._scope.path + name], fault)

    def _report(self, node: Node, fault: Fault) -> None:
        self._outcome.remarks.append(self._context_of(node).remark(fault, reading=closure([node])[1:3]))

    def build(self, needed: list[str], *, optimize: bool = True) -> Layer | None:
        if self.failed:
            self._outcome.parameters_known = False
            self._outcome.unchecked = Undecidable("a layer of its unit has a fault", inherited=True)
            return None
        inferred = self._steps.by_path
        roots = [inferred[self._scope.path + name] for name in needed]
        roots += [node for node in inferred.values() if self._is_wanted(node)]
        used = closure(roots)
        places = place_layers(used if optimize else list(inferred.values()), inferred, optimize=optimize)
        delayed = {x: None for node in inferred.values() for x, kind in node.reads if kind == "prev"}
        delayed = {node: None for node in delayed if node.scope.region is self._steps}
        self.iterates = "inside" in places.values()
        # The loop carries every layer that any inferred one reads with "prev:", needed or not.
        if carried := [node for node in delayed if node not in places and self.iterates]:
            used = closure(roots + carried)
        times = [self._axis, *(x.time_dim for x in (self._source, *self.targets()) if x and x.known and x.time_dim)]
        region = BuildRegion(self._scope, self._axis, {n.path: p for n, p in places.items()}, times)
        scope = UnitScope(self._scope.layers, region, self._owner, self._scope.prefix, self._source)
        self._outcome.scopes[self._outcome.scopes.index(self._scope)] = scope
        wanted = sorted(used, key=lambda node: (_ORDER[places.get(node, "inside")], node.order))
        twins = {node: twin for node in wanted if (twin := scope.counterpart(node))}
        region.pending.extend(twins.values())
        region.run.drain(region)
        for node in delayed:
            if node in twins:
                self._initial_output(node)
        collected = {x for twin in twins.values() if region.where(twin) == "after" for x, _ in twin.reads}
        for node, twin in twins.items():
            if region.where(twin) == "inside" and (
                node in delayed or twin in collected or twin is scope.node("output")
            ):
                self._check_carried(node, twin)
        self._check_one_frame_each(region, twins)
        self._offer(region, twins, collected)
        output = scope.node("output")
        return output.as_layer() if output and output.done and region.where(output) != "inside" else None

    def _is_wanted(self, node: Node) -> bool:
        if not _has(node, ("is_output_layer", "need_last", "loss")):
            return False
        has_loss = _has(node, ("loss",)) and not (node.scope.flags.search and _has(node, ("loss_only_on_non_search",)))
        return _has(node, ("is_output_layer", "need_last")) or (has_loss and step_flags(node.scope.flags).eval)

    def _initial_output(self, node: Node) -> None:
        assert node.outcome
        if fault := node.outcome.facts.get("initial_fault"):
            self._report(node, fault)
            return
        output, initial = node.outcome.output, node.option("initial_output")
        if not output.known or "initial_output" in node.outcome.waived:
            return
        if initial is None and output.sparse and node.name != "end":
            message = 'is sparse and is read with "prev:", so it needs an initial_output'
            self._report(
                node,
                Fault(codes.MISSING_OPTION, message, help='add "initial_output": 0, or the index of your start symbol'),
            )
        elif initial == "var" and output.feature_dim:
            axis = self._context_of(node).sized(output.feature_dim, "features")
            name = f"{node.outcome.prefix}init_{node.name}_var"
            self._outcome.requests.append(Parameter(name, (axis,), output.dtype, self._owner.path))

    def _check_carried(self, inferred: Node, built: Node) -> None:
        """The loop makes room for a layer by what was inferred for it, which a declaration may have decided."""
        types = [node.outcome.output for node in (inferred, built) if node.outcome and node.outcome.output.known]
        sizes = [sorted(str(dim.size_or_unknown) for dim in tensor.dims) for tensor in types]
        declares = inferred.option("n_out") is not None or inferred.option("out_type") is not None
        if declares and len(types) == 2 and sizes[0] != sizes[1] and "?" not in sizes[0] + sizes[1]:
            at = "n_out" if inferred.option("n_out") is not None else "out_type"
            self._report(
                inferred,
                Fault(codes.CONTRADICTED_DECLARATION, f"declares {types[0]} to its loop, but gives {types[1]}", at=at),
            )

    def _check_one_frame_each(self, region: BuildRegion, twins: dict[Node, Node]) -> None:
        """Of a layer that is computed before the loop, the loop can read this step or the last, but not both."""
        inside = {node: twin for node, twin in twins.items() if region.where(twin) == "inside"}
        current = {source for twin in inside.values() for source, kind in twin.reads if kind == "now"}
        for node, twin in inside.items():
            for source, kind in twin.reads:
                is_before = source.scope.region is region and region.where(source) == "before"
                if kind == "prev" and is_before and source in current:
                    message = (
                        f'reads "prev:{source.name}" while the loop also reads {source.name!r} itself, '
                        "which RETURNN refuses for a layer that it computes before the loop"
                    )
                    advice = f'add a copy layer of {source.name!r}, and read "prev:" of that'
                    self._report(node, Fault(codes.BROKEN_LOOP, message, at="from", help=advice))
                    return

    def _offer(self, region: BuildRegion, twins: dict[Node, Node], collected: set[Node]) -> None:
        """From outside, a layer can be read if it is outside the loop, or if its steps are collected."""
        start, offers = len(self._scope.path), self._outcome.sub_outputs
        for name in self._scope.names():
            offers[name] = 'the unit does not compute it: mark it with "is_output_layer": True'
        for twin in filter(lambda twin: twin.done, twins.values()):
            name, where = twin.path[start:], region.where(twin)
            if (
                where == "inside"
                and twin not in collected
                and name != "output"
                and not _has(twin, ("is_output_layer",))
            ):
                offers[name] = 'it stays inside the loop: mark it with "is_output_layer": True'
                continue
            layer = region.over_all_steps(twin, twin.as_layer())
            axis = region.own_axis(layer.output) if layer.output.known and where == "after" else None
            is_marked = axis in (None, layer.output.time_mark)
            offers[name] = layer if is_marked else layer._replace(output=layer.output.replace(time=axis))
            if twin.outcome:
                for sub, part in twin.outcome.sub_outputs.items():
                    offers[f"{name}/{sub}"] = region.over_all_steps(twin, part) if isinstance(part, Layer) else part


_ORDER = {"before": 0, "inside": 1, "after": 2}


def _has(node: Node, options: tuple[str, ...]) -> bool:
    for option in options:  # noqa: SIM110 (a generator costs more than the test)
        if (value := node.option(option)) is not None and is_set(value):
            return True
    return False
