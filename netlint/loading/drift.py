"""Parameters whose shape differs from the saved one: which axis, what sized it, and why it may have changed."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from netlint.checkpoint.saved import differing_axes, format_shape
from netlint.job.scenario import Scenario
from netlint.loading.drift_advice import Advice, AxisChange, feature_axis_advice, restore_sizes_advice
from netlint.loading.matching import Match
from netlint.loading.sequence import Step
from netlint.loading.wording import counted, layer_location, listing
from netlint.model import codes
from netlint.model.findings import Finding, Label
from netlint.model.network import Network
from netlint.model.shapes import Origin
from netlint.model.spans import locate

_MAX_LABELS = 4


@dataclass(frozen=True)
class _Drift:
    match: Match
    changes: tuple[AxisChange, ...]
    """Empty if the ranks differ."""
    is_own_doing: bool = False
    """Options of the parameter's own layer sized these axes."""


def drift_findings(step: Step, scenario: Scenario, network: Network) -> list[Finding]:
    """One error for each cause of differing shapes."""
    drifts = [drift for match in step.matching.found if match.shape_differs for drift in _drifts(match)]
    return [_finding(group, step, scenario, network) for group in _by_cause(drifts, scenario, network)]


def _drifts(match: Match) -> list[_Drift]:
    """A parameter can differ for two reasons: its own layer's options, and its input."""
    axes, saved = match.parameter.axes or (), match.saved.shape or ()
    indexes = differing_axes(match.parameter.shape, saved)
    changes = [AxisChange(match, i, axes[i], axes[i].size or 0, saved[i] or 0) for i in indexes]
    own = tuple(x for x in changes if any(origin.layer == match.parameter.layer for origin in x.axis.origins))
    parts = _Drift(match, own, is_own_doing=True), _Drift(match, tuple(x for x in changes if x not in own))
    return [part for part in parts if part.changes] or [_Drift(match, ())]


def _by_cause(drifts: list[_Drift], scenario: Scenario, network: Network) -> list[list[_Drift]]:
    """Drifts belong together if they share a layer, an origin, or a change of size, as one constant causes."""
    groups: list[list[_Drift]] = []
    group_of: dict[Hashable, list[_Drift]] = {}
    # Layers that were changed themselves go first, so that each heads the group of those that read it.
    for drift in sorted(drifts, key=lambda drift: not drift.is_own_doing):
        layer, marks = drift.match.parameter.layer, list(_marks(drift))
        if not drift.is_own_doing:
            marks.append(("after", layer))
        group = next((group_of[mark] for mark in marks if mark in group_of), [])
        if not group:
            groups.append(group)
            # Where two axes have changed places, any later layer may be sized by the other of the two.
            if feature_axis_advice(drift.changes, scenario, network):
                marks += [("after", name) for name in _downstream(layer, network)]
        group.append(drift)
        for mark in marks:
            group_of.setdefault(mark, group)
    return groups


def _downstream(layer: str, network: Network) -> set[str]:
    readers: dict[str, list[str]] = {}
    for name, result in network.layers.items():
        for source in result.shape.sources:
            readers.setdefault(source.removeprefix("prev:"), []).append(name)
        if parent := result.shape.parent:  # a unit reads its owner's input, and gives it its output
            readers.setdefault(parent, []).append(name)
            readers.setdefault(name, []).append(parent)
    reached, pending = {layer}, [layer]
    while pending:
        fresh = set(readers.get(pending.pop(), ())) - reached
        reached |= fresh
        pending += fresh
    return reached


def _marks(drift: _Drift) -> Iterator[Hashable]:
    """The most telling first."""
    yield from (("origin", origin.layer, origin.what) for x in drift.changes for origin in x.axis.origins)
    yield from (("sizes", x.needed, x.saved) for x in drift.changes)
    if not drift.changes:
        yield "ranks", len(drift.match.parameter.shape or ()), len(drift.match.saved.shape or ())
    yield drift.match.parameter.layer


def _finding(group: list[_Drift], step: Step, scenario: Scenario, network: Network) -> Finding:
    layer = group[0].match.parameter.layer
    # A kernel says more than its bias.
    match = max((x.match for x in group if x.match.parameter.layer == layer), key=_telling)
    changes = [change for x in group if x.match is match for change in x.changes]
    head = _Drift(match, tuple(sorted(changes, key=lambda change: change.index)))
    parameter, saved = head.match.parameter, head.match.saved
    moved = feature_axis_advice(head.changes, scenario, network)
    advice = moved or restore_sizes_advice([x.changes for x in group], scenario, network)
    labels = _labels(head, network, with_feature_origin=moved is not None)
    converted = " once converted" if head.match.conversion else ""
    note = _consequence(head, step)
    if others := list(dict.fromkeys(drift.match.parameter.name for drift in group if drift.match is not match)):
        note += f" {listing(others)} {'differs' if len(others) == 1 else 'differ'} for the same reason."
    return Finding(
        codes.SHAPE_DRIFT,
        "error",
        f"'{layer}' needs {_noun(head.match)} {format_shape(parameter.shape)}, "
        f"but {step.checkpoint.name} holds {format_shape(saved.shape)}{converted}",
        layer_location(network, layer, step.source),
        layer,
        labels,
        _cause(head, advice, step.checkpoint.name),
        note,
        f"to keep this checkpoint, {advice.action}; otherwise retrain.",
        advice.edits,
    )


def _telling(match: Match) -> tuple[int, bool]:
    return len(match.parameter.shape or ()), match.parameter.name.endswith(("/W", "/kernel"))


def _noun(match: Match) -> str:
    leaf = match.parameter.name.rpartition("/")[2]
    if leaf == "W":
        return "kernel" if len(match.parameter.shape or ()) > 2 else "weights"
    return "bias" if leaf == "b" else leaf


def _cause(drift: _Drift, advice: Advice, checkpoint: str) -> str:
    needed, saved = drift.match.parameter.shape or (), drift.match.saved.shape or ()
    if advice.cause:
        return advice.cause
    if not drift.changes:
        return f"it has {len(needed)} axes here and {len(saved)} in {checkpoint}."
    cause = "; ".join(
        f"axis {x.index} ({x.axis.role}) is {x.needed} here and {x.saved} in {checkpoint}" for x in drift.changes
    )
    if "/batch_norm/" in drift.match.parameter.name and sorted(needed, key=str) == sorted(saved, key=str):
        cause += ". Before version 2, batch norm parameters follow the input's layout, which can depend on the device"
    return cause + "."


def _consequence(drift: _Drift, step: Step) -> str:
    if step.own_loader:
        return "RETURNN stops with a ValueError while loading."
    if len(drift.match.parameter.shape or ()) > 2 and any(change.axis.from_input for change in drift.changes):
        return 'RETURNN loads this without complaint and fails later ("No algorithm worked!" on a GPU).'
    return "RETURNN loads this without complaint, and then fails later or computes with the saved shape."


def _labels(drift: _Drift, network: Network, with_feature_origin: bool) -> tuple[Label, ...]:
    labels: dict[tuple[str | None, str], Label] = {}
    for change in drift.changes:
        for origin in change.axis.origins:
            text = _origin_text(origin, change, network)
            labels.setdefault((origin.layer, origin.what), Label(locate(origin.span), text, origin.layer))
    layer = network.layers.get(drift.match.parameter.layer)
    marker = layer.feature_origin if layer and with_feature_origin else None
    if marker and not any(marker.layer == name for name, _ in labels):
        labels[marker.layer, marker.what] = Label(locate(marker.span), "marks the feature axis", marker.layer)
    return tuple(sorted(labels.values(), key=lambda label: label.layer is None))[:_MAX_LABELS]


def _origin_text(origin: Origin, change: AxisChange, network: Network) -> str:
    role = change.axis.role
    amount = counted(change.needed, role) if role.endswith("s") else f"{role} {change.needed}"
    if len(change.axis.origins) > 1:
        amount = f"part of {amount}"
    upstream = network.layers.get(origin.layer or "")
    if upstream and upstream.shape.output and origin.layer != change.match.parameter.layer:
        return f"gives {upstream.shape.output}: {amount}"
    return f"{origin.what} gives {amount}"
