"""How the parameters of a network differ from those of the model that another network would save."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from netlint.checkpoint.saved import SavedVariable, format_shape, is_bookkeeping
from netlint.loading.matching import Match, Wanted, match_parameters
from netlint.loading.renames import guess_renames
from netlint.loading.sequence import Step, unknown_scopes
from netlint.model.network import Network
from netlint.model.shapes import Parameter

ChangeKind = Literal["added", "removed", "reshaped", "retyped", "renamed", "converted", "reordered"]


@dataclass(frozen=True)
class ParameterChange:
    """One parameter that differs."""

    kind: ChangeKind
    """"renamed" is a guess and needs the user's action; "converted" is done by RETURNN as it loads."""
    name: str
    """Its name in the new config; in the old one if it is removed."""
    layer: str | None
    old_names: tuple[str, ...]
    """The old variables that it is renamed or converted from."""
    old_shape: tuple[int | None, ...] | None
    """None if absent or of unknown rank; a size of None is unknown."""
    new_shape: tuple[int | None, ...] | None
    breaks: bool
    """Old checkpoints do not load because of this, or load weights that do not fit."""
    message: str
    """All of the above as one line, without the kind: "conv0/W [3,3,40,32] -> [3,3,1,32]"."""


def parameter_changes(old: Network, new: Network, step: Step) -> list[ParameterChange]:
    """`step` loads what `old` saves into `new`. Changes come in the order of `new`, with removed parameters last."""
    saved, failing = step.checkpoint, set(_failing(step))
    wanted = [Wanted(p, name) for name, p in new.parameters.items()]
    matching = step.matching if new.separator == "." else match_parameters(wanted, saved)
    unknown = unknown_scopes(new)
    spare = {name: x for name, x in matching.spare.items() if not name.startswith(unknown) and not is_bookkeeping(name)}
    old_name = {k: v for rename in guess_renames(matching.missing, spare, new) for k, v in rename.old_names.items()}
    changes = [change for x in matching.found if (change := _changed(x, old, x.parameter.name in failing))]
    state = [x for x in step.matching.missing if x.key not in new.parameters]
    for item in matching.missing + matching.absent_optional + state:
        name, shape, breaks = item.key, format_shape(item.parameter.shape), item.key in failing
        if former := old_name.get(name):
            message = f"{former} -> {name} {shape}"
            changes.append(_change("renamed", item.parameter, (former,), spare.pop(former), breaks, message))
        else:
            changes.append(_change("added", item.parameter, (), None, breaks, f"{name} {shape}"))
    order = {name: position for position, name in enumerate(new.parameters)}
    changes.sort(key=lambda change: order.get(change.name, len(order)))
    for name, variable in spare.items():
        message, layer = f"{name} {format_shape(variable.shape)}", old.parameters[name].layer
        changes.append(ParameterChange("removed", name, layer, (), variable.shape, None, name in failing, message))
    return changes


def undecided_parameters(step: Step) -> list[str]:
    """Parameters of which netlint cannot say whether they load."""
    matching = step.matching
    names = [x.parameter.name for x in matching.undecided]
    for match in matching.found:
        shapes = match.parameter.shape, match.saved.shape
        if any(shape is None or None in shape for shape in shapes) or (match.dtype_differs and step.own_loader is None):
            names.append(match.parameter.name)
    if step.source.ignore_missing is None:
        names += [x.key for x in matching.missing]
    return names + [x.parameter.name for i in step.imports if not isinstance(i.mode, str) for x in i.found + i.missing]


def _failing(step: Step) -> Iterator[str]:
    for match in step.matching.found:
        if match.shape_differs or (match.dtype_differs and step.own_loader is False):
            yield match.parameter.name
    if step.source.ignore_missing is False:
        yield from (x.key for x in step.matching.missing)
    if step.trips_on_optional and not step.matching.missing:
        yield from (x.key for x in step.matching.absent_optional)
    for imported in step.imports:
        if imported.mode in ("subset", "ifpossible"):
            yield from imported.surplus
        if imported.mode == "subset":
            yield from (x.parameter.name for x in imported.found if x.rank_differs)


def _changed(match: Match, old: Network, breaks: bool) -> ParameterChange | None:
    new, saved, former = match.parameter, match.saved, old.parameters.get(match.sources[0])
    sources, shape, was, now = (
        match.sources if match.conversion else (),
        format_shape(new.shape),
        _order(former),
        _order(new),
    )
    if match.shape_differs:
        return _change("reshaped", new, sources, saved, breaks, f"{new.name} {format_shape(saved.shape)} -> {shape}")
    if was != now and sorted(was) == sorted(now):
        return _change(
            "reordered", new, sources, saved, True, f"{new.name} {shape}: {', '.join(was)} -> {', '.join(now)}"
        )
    if match.conversion:
        return _change("converted", new, sources, former, breaks, f"{' + '.join(sources)} -> {new.name} {shape}")
    if match.dtype_differs:
        return _change("retyped", new, (), saved, breaks, f"{new.name} {saved.dtype} -> {new.dtype}")
    return None


def _order(parameter: Parameter | None) -> list[str]:
    return [part for axis in (parameter and parameter.axes) or () for part in axis.order]


def _change(
    kind: ChangeKind,
    new: Parameter,
    names: tuple[str, ...],
    old: SavedVariable | Parameter | None,
    breaks: bool,
    text: str,
) -> ParameterChange:
    return ParameterChange(
        kind, new.name, new.layer or None, names, old.shape if old else None, new.shape, breaks, text
    )
