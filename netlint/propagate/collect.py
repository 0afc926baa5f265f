"""Turn a finished run into a `Network`."""

from __future__ import annotations

from typing import NamedTuple

from netlint.model import codes
from netlint.model.findings import Finding, Label
from netlint.model.network import LayerResult, Network
from netlint.model.shapes import LayerShape, LayerState
from netlint.model.values import TracedDict
from netlint.propagate.graph import Node, Outcome, Pointer, Remark, Run
from netlint.propagate.scope import InlineScope, Scope


class Entry(NamedTuple):
    """A layer, with all that is known of it."""

    node: Node
    inferred: Node | None
    """Its twin from inferring one step, if it is a built layer of a rec unit."""
    parent: Entry | None
    in_rec: bool

    @property
    def outcome(self) -> Outcome:
        assert self.node.outcome
        return self.node.outcome

    @property
    def state(self) -> LayerState:
        outcome, node = self.outcome, self.node
        if not node.reached:
            return "unreached"
        return "built" if outcome.built or (outcome.failure and not node.scope.frame.template) else "templated"


def collect(run: Run, root: Scope, entries: list[Entry]) -> Network:
    from netlint.propagate.parameters import collect_parameters

    failed = any(entry.outcome.failure and entry.node.reached for entry in entries)
    run.incomplete |= failed
    network = Network(crashes=list(dict.fromkeys(run.crashes)))
    network.parameters, unknown, shared_remarks = collect_parameters(entries)
    for entry in entries:
        result = _result(run, entry, entry.node not in unknown)
        if not isinstance(entry.node.scope, InlineScope):
            network.layers.setdefault(entry.node.path, result)
        elif (owner := network.layers.get(entry.node.path)) and not result.parameters_known:
            network.layers[entry.node.path] = LayerResult(**{**vars(owner), "parameters_known": False})
    remarks = list(run.remarks)
    for entry in sorted(entries, key=lambda entry: entry.node.order):
        remarks += _remarks(run, entry)
    remarks += shared_remarks + _duplicates(root, entries)
    network.findings = [_finding(remark) for remark in _without_repeats(remarks)]
    return network


def _result(run: Run, entry: Entry, parameters_known: bool) -> LayerResult:
    node, outcome, state = entry.node, entry.outcome, entry.state
    output = outcome.output
    unchecked = "it has a fault" if outcome.failure else outcome.unchecked.reason if outcome.unchecked else None
    if unchecked is None and not output.known:
        unchecked = "its input is not known"
    parent = entry.parent
    while parent and parent.node.path == node.path:
        parent = parent.parent
    shape = LayerShape(
        node.path,
        outcome.layer_class,
        state,
        output.shape(),
        unchecked,
        parent.node.path if parent else None,
        entry.in_rec,
        tuple(dict.fromkeys(outcome.source_names)),
    )
    known = parameters_known and (outcome.parameters_known if state == "built" else not run.incomplete)
    given = outcome.input.shape() if outcome.input else None
    return LayerResult(
        shape, node.options, node.name_span, given, outcome.input_feature_origin, known, outcome.prefix, node.value_span
    )


def _remarks(run: Run, entry: Entry) -> list[Remark]:
    """What a layer has to say, with errors that RETURNN never gets to made warnings."""
    node, outcome, state = entry.node, entry.outcome, entry.state
    remarks = [*outcome.remarks, *filter(None, [outcome.failure])]
    if entry.inferred and entry.inferred.outcome and not any(remark.severity == "error" for remark in remarks):
        remarks += [x for x in entry.inferred.outcome.remarks if x.severity == "error" and not x.needs_building]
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
        and not (remarks or run.incomplete)
        and (not entry.parent or entry.parent.node.reached)
    ):
        message = f"{node.path!r} is never built: no output or loss depends on it"
        remarks.append(Remark(codes.NEVER_BUILT, "note", message, node.name_span, node.path))
    return remarks


def _spared(remark: Remark, state: LayerState) -> Remark:
    if state == "templated" and not remark.needs_building:
        return remark
    return remark._replace(severity="warning", note="RETURNN does not build this layer here, so it does not notice.")


def _duplicates(root: Scope, entries: list[Entry]) -> list[Remark]:
    scopes = {id(scope.layers): scope for scope in (root, *(entry.node.scope for entry in entries))}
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
