"""Turn a finished run into a `Network`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache

from netlint.model import codes
from netlint.model.findings import Finding, Label
from netlint.model.lengths import length_of
from netlint.model.network import LayerResult, Loss, Network
from netlint.model.shapes import LayerShape, LayerState, Shape
from netlint.model.tensor import TensorType
from netlint.model.values import TracedDict
from netlint.propagate.engine.parameters import collect_parameters
from netlint.propagate.engine.rows import Row
from netlint.propagate.graph.nodes import NetScope, Propagation
from netlint.propagate.graph.scopes import InlineScope
from netlint.propagate.interface.claims import Layer, Pointer, Remark

_ShapeOf = Callable[[TensorType], Shape | None]


def collect(run: Propagation, root: NetScope, rows: list[Row], inputs: dict[str, Layer]) -> Network:
    failed = any(row.outcome.failure and row.node.reached for row in rows)
    run.incomplete |= failed
    network = Network(crashes=list(dict.fromkeys(run.crashes)))
    network.parameters, unknown, shared_remarks = collect_parameters(rows)
    shape_of = cache(TensorType.shape)  # A layer's input is mostly another's output.
    for row in rows:
        result = _result(run, row, row.node not in unknown, shape_of)
        if not isinstance(row.node.scope, InlineScope):
            network.layers.setdefault(row.node.path, result)
        elif (owner := network.layers.get(row.node.path)) and not result.parameters_known:
            network.layers[row.node.path] = owner._replace(parameters_known=False)
    remarks = list(run.remarks)
    for row in sorted(filter(_may_have_remarks, rows), key=lambda row: row.node.order):
        remarks += _remarks(run, row)
    remarks += shared_remarks + _duplicates(root, rows)
    network.findings = [_finding(remark) for remark in _without_repeats(remarks)]
    network.inputs = {layer.name: _as_shown(run, layer.output).shape() for layer in inputs.values()}
    network.losses, network.is_complete = list(_losses(rows, inputs)), not run.incomplete
    return network


def _losses(rows: list[Row], inputs: dict[str, Layer]) -> Iterator[Loss]:
    times = [(key, layer.output.time_dim) for key, layer in inputs.items() if layer.output.known]
    keys = {id(time.root): key for key, time in reversed(times) if time and time.is_dynamic}
    for row in rows:
        if row.outcome.loss and row.state == "built":
            axes = list(row.outcome.paired_axes or ())
            lengths = [length for axis in axes if (length := length_of(axis, keys)) is not None]
            frames = (lengths[0], lengths[1]) if len(lengths) == 2 else None
            origins = (axis.origin for axis in axes if axis.origin and axis.origin.layer)
            yield Loss(row.node.path, row.outcome.loss, frames, next(origins, None))


def _as_shown(run: Propagation, tensor: TensorType) -> TensorType:
    is_unmarked = tensor.known and tensor.feature_axis is None and tensor.feature_mark == "default"
    has_only_time = is_unmarked and not tensor.sparse and tensor.time_axis is not None
    if has_only_time and run.dialect.lacks("time_is_never_the_feature"):
        return tensor.replace(feature=tensor.time_axis)
    return tensor


def _result(run: Propagation, row: Row, parameters_known: bool, shape_of: _ShapeOf) -> LayerResult:
    node, outcome, state = row.node, row.outcome, row.state
    output = outcome.output
    unchecked = "it has a fault" if outcome.failure else outcome.unchecked.reason if outcome.unchecked else None
    if unchecked is None and not output.known:
        unchecked = "its input is not known"
    parent = row.parent
    while parent and parent.node.path == node.path:
        parent = parent.parent
    shape = LayerShape(
        node.path,
        outcome.layer_class,
        state,
        shape_of(_as_shown(run, output)) if output.known else None,
        unchecked,
        parent.node.path if parent else None,
        row.in_rec,
        tuple(dict.fromkeys(outcome.source_names)),
    )
    known = parameters_known and (outcome.parameters_known if state == "built" else not run.incomplete)
    given = shape_of(outcome.input) if outcome.input and outcome.input.known else None
    return LayerResult(
        shape, node.options, node.name_span, given, outcome.input_feature_origin, known, outcome.prefix, node.value_span
    )


def _may_have_remarks(row: Row) -> object:
    outcome, inferred = row.outcome, row.inferred and row.inferred.outcome
    return (
        outcome.remarks
        or outcome.failure
        or outcome.unchecked
        or row.state != "built"
        or (inferred and inferred.remarks)
    )


def _remarks(run: Propagation, row: Row) -> list[Remark]:
    """What a layer has to say, with errors that RETURNN never gets to made warnings."""
    node, outcome, state = row.node, row.outcome, row.state
    remarks = [*outcome.remarks, *filter(None, [outcome.failure])]
    if row.inferred and row.inferred.outcome and not any(remark.severity == "error" for remark in remarks):
        remarks += [x for x in row.inferred.outcome.remarks if x.severity == "error" and not x.needs_building]
    if state != "built":
        remarks = [_spared(remark, state) for remark in remarks if remark.severity == "error"]
    gap = outcome.unchecked
    if gap and not gap.inherited and state != "unreached":
        message = f"{node.path!r} is not fully checked, because {gap.reason}"
        pointers = (Pointer(gap.span, "this is not known", None),) if gap.span else ()
        remarks.append(Remark(codes.NOT_CHECKED, "note", message, node.name_span, node.path, pointers))
    listed = node.name in node.scope.layers or node.path in node.scope.layers
    if (
        state == "unreached"
        and listed
        and node.path.partition("/")[0] not in run.searched_in_training
        and not (remarks or run.incomplete)
        and (not row.parent or row.parent.node.reached)
    ):
        message = f"{node.path!r} is never built: no output or loss depends on it"
        remarks.append(Remark(codes.NEVER_BUILT, "note", message, node.name_span, node.path))
    return remarks


def _spared(remark: Remark, state: LayerState) -> Remark:
    if state == "templated" and not remark.needs_building:
        return remark
    return remark._replace(severity="warning", note="RETURNN does not build this layer here, so it does not notice.")


def _duplicates(root: NetScope, rows: list[Row]) -> list[Remark]:
    scopes = {id(scope.layers): scope for scope in (root, *(row.node.scope for row in rows))}
    return [
        Remark(
            codes.DUPLICATE_LAYER,
            "warning",
            f"{scope.path + name!r} is defined twice, and Python keeps only the later definition",
            later,
            scope.path + name,
            (Pointer(earlier, "this one is lost", None),),
        )
        for scope in scopes.values()
        if isinstance(scope.layers, TracedDict)
        for name, earlier, later in scope.layers.overwritten
        if isinstance(name, str)
    ]


def _without_repeats(remarks: list[Remark]) -> list[Remark]:
    """One mistake, one error: a shape fault is dropped if an earlier one shows the same layer as its cause."""
    last_of_topic = {remark.topic: remark for remark in sorted(remarks, key=lambda x: x.weight) if remark.topic}
    kept, said, blamed, places = [], set(), set[str | None](), set()
    for remark in remarks:
        if (remark.topic and last_of_topic[remark.topic] is not remark) or (remark.code, remark.message) in said:
            continue
        if remark.severity == "error" and remark.code != codes.REFUSED_BY_BEHAVIOR_VERSION:
            causes = {pointer.layer for pointer in remark.pointers} - {None} if remark.code.startswith("NL2") else set()
            # A dict that several layers share, or a loop that makes many, holds the mistake once.
            place = (remark.code, remark.span.locate(), remark.message.partition(" ")[2]) if remark.span else object()
            if causes & blamed or place in places:
                continue
            blamed |= causes
            places.add(place)
        said.add((remark.code, remark.message))
        kept.append(remark)
    return kept


def _finding(remark: Remark) -> Finding:
    labels = tuple(Label(x.span.locate() if x.span else None, x.text, x.layer) for x in remark.pointers)
    location = remark.span.locate() if remark.span else None
    return Finding(
        remark.code, remark.severity, remark.message, location, remark.layer, labels,
        note=remark.note, help=remark.help, edits=remark.edits,
    )  # fmt: skip
