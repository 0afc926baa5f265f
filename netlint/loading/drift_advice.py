"""How to make a config fit its checkpoint again. An edit is offered only where it is known to do that."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from netlint.job.scenario import Scenario
from netlint.loading.matching import Match
from netlint.loading.wording import listing
from netlint.model.dialect import CHANGES
from netlint.model.edits import set_option, set_value
from netlint.model.findings import Edit
from netlint.model.network import Network
from netlint.model.published import last_before
from netlint.model.shapes import Origin, ParameterAxis
from netlint.model.spans import Location, locate
from netlint.model.values import value_span

_WRONG_MARK = "split_dims_marks_wrong_feature"


@dataclass(frozen=True)
class AxisChange:
    """One axis of a parameter that has another size in the checkpoint."""

    match: Match
    index: int
    axis: ParameterAxis
    needed: int
    saved: int


@dataclass(frozen=True)
class Advice:
    """How to keep the checkpoint."""

    action: str
    edits: tuple[Edit, ...] = ()
    cause: str | None = None


def feature_axis_advice(changes: Sequence[AxisChange], scenario: Scenario, network: Network) -> Advice | None:
    """Applies where the saved size is that of another axis of the layer's input."""
    for change in changes:
        layer = network.layers.get(change.match.parameter.layer)
        shape = layer.input if layer and change.axis.from_input else None
        if layer is None or shape is None or shape.feature_axis is None:
            continue
        others = [size for axis, size in enumerate(shape.sizes) if axis not in (shape.batch_axis, shape.feature_axis)]
        if shape.sizes[shape.feature_axis] != change.needed or change.saved not in others:
            continue
        unit = change.axis.role.rpartition(" ")[2] if change.axis.role.endswith("s") else "features"
        saved = f"{change.saved} {unit} are" if change.saved != 1 else f"1 {unit[:-1]} is"
        cause = (
            f"the feature axis moved. The saved {saved} the size of this input's other axis, so the model was "
            "trained with that axis as the feature axis."
        )
        for origin in (*change.axis.origins, *filter(None, [layer.feature_origin])):
            options = _options_of(origin, scenario, network)
            if origin.layer is not None and _sizes(options.get("dims")):
                return _split_advice(change, options, cause, scenario)
            if origin.layer is None and (advice := _input_advice(change, options, cause)):
                return advice
        return Advice("make that axis the feature axis again", (), cause)
    return None


def _split_advice(change: AxisChange, options: dict[Any, Any], cause: str, scenario: Scenario) -> Advice:
    dims, marks_wrongly = tuple(options["dims"]), scenario.dialect.has(_WRONG_MARK)
    broken, mended = CHANGES[_WRONG_MARK].lifetime
    releases = f"RETURNN {broken} to {last_before(mended)}"
    wanted: tuple[int, ...] | None = None
    if -1 in dims[:-1] and marks_wrongly and dims[-1] == change.saved:
        cause += f" {releases} mark the -1 piece instead of the last, and you lint for {scenario.dialect.release}."
        wanted = tuple(change.needed if size == -1 else size for size in dims)
    else:
        if -1 in dims[:-1] and not marks_wrongly and dims[-1] == change.needed and change.saved not in dims:
            cause += f" {releases} marked it so."
        # Swapping the pieces keeps the values in their places only if one of them has size 1.
        if len(dims) == 2 and 1 in dims and 1 in (change.needed, change.saved):
            whole = max(change.needed, change.saved) if marks_wrongly else -1
            wanted = tuple(whole if size == -1 else size for size in reversed(dims))
    if wanted is None:
        return Advice("mark that axis as the feature axis", (), cause)
    return Advice(f'use "dims": {wanted}', set_option(options, "dims", wanted), cause)


def _input_advice(change: AxisChange, options: dict[Any, Any], cause: str) -> Advice | None:
    shape, span = options.get("shape"), value_span(options, "shape")
    if not isinstance(shape, (list, tuple)) or not all(size is None or isinstance(size, int) for size in shape):
        return None
    if not span or shape.count(change.saved) != 1 or shape[-1] != change.needed or "feature_dim_axis" in options:
        return None
    wanted = (*(change.needed if size == change.saved else size for size in shape[:-1]), change.saved)
    edits = set_value(span, wanted) + set_value(value_span(options, "dim"), change.saved)
    return Advice(f'give the data in the order "shape": {wanted}', edits, cause)


def restore_sizes_advice(drifts: Sequence[Sequence[AxisChange]], scenario: Scenario, network: Network) -> Advice:
    """Names the old values of the options, if those explain every differing axis of every parameter."""
    retrain = Advice("go back to the sizes it was trained with")
    changes = [change for drift in drifts for change in drift]
    values: dict[tuple[str | None, str], tuple[dict[Any, Any], str, Any]] = {}
    for change in changes:
        if len(change.axis.origins) == 1:
            origin = change.axis.origins[0]
            options = _options_of(origin, scenario, network)
            option = origin.what if origin.layer is not None else "dim"
            value = _saved_value(change, origin, options.get(option))
            if value is None or (origin.layer is None and value_span(options, "shape")):
                continue
            if values.setdefault((origin.layer, origin.what), (options, option, value))[2] != value:
                return retrain
    if not all(drifts) or not all(any((x.layer, x.what) in values for x in c.axis.origins) for c in changes):
        return retrain
    edits: dict[Location, Edit] = {}
    for options, option, value in values.values():
        location = locate(value_span(options, option))
        if location is None or edits.setdefault(location, Edit("replace", location, repr(value))).code != repr(value):
            return retrain
    # An expression in a loop or a helper may size other layers too, which fit as they are.
    edited = {option for _, option, _ in values.values()}
    for name, layer in network.layers.items():
        for option in edited:
            if (name, option) not in values and locate(value_span(layer.options, option)) in edits:
                return retrain
    places: dict[str, list[str]] = {}
    for (layer_name, what), (_, option, value) in values.items():
        places.setdefault(f'"{option}": {value!r}', []).append(what if layer_name is None else f"'{layer_name}'")
    advice = listing(f"{setting} in {listing(names, 3)}" for setting, names in places.items())
    return Advice(f"use {advice}", tuple(edits.values()))


def _saved_value(change: AxisChange, origin: Origin, value: Any) -> int | tuple[int | None, ...] | None:
    """What the option was, if the parameter's axes show it directly."""
    if type(value) is int:
        return change.saved if value == change.needed else None
    axes, saved = change.match.parameter.axes or (), change.match.saved.shape or ()
    own = [
        i for i, axis in enumerate(axes) if [(x.layer, x.what) for x in axis.origins] == [(origin.layer, origin.what)]
    ]
    if _sizes(value) and not change.axis.from_input and tuple(value) == tuple(axes[i].size for i in own):
        return tuple(saved[i] for i in own)
    return None


def _options_of(origin: Origin, scenario: Scenario, network: Network) -> dict[Any, Any]:
    """The dict of the layer or input entry that an origin is in."""
    if origin.layer is not None:
        options = network.layers[origin.layer].options if origin.layer in network.layers else None
    else:
        inputs = scenario.inputs.values() if isinstance(scenario.inputs, dict) else ()
        options = next((x.options for x in inputs if x.what == origin.what and x.what.startswith("extern_data")), None)
    return options if isinstance(options, dict) else {}


def _sizes(value: Any) -> bool:
    return isinstance(value, (list, tuple)) and bool(value) and all(type(size) is int for size in value)
