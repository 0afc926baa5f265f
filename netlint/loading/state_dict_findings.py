"""What does not fit between a PyTorch model and a state dict, by cause."""

from __future__ import annotations

from collections.abc import Hashable, Iterator

from netlint.checkpoint.saved import differing_axes, format_shape
from netlint.loading.matching import Match, Wanted
from netlint.loading.renames import guess_renames
from netlint.loading.sequence import Step, unknown_scopes
from netlint.loading.wording import layer_location, listing
from netlint.model import codes
from netlint.model.edits import as_source, set_value
from netlint.model.findings import Edit, Finding, Label
from netlint.model.network import Network
from netlint.model.spans import locate


def drift(step: Step, network: Network) -> Iterator[Finding]:
    """One error for each cause. Parameters belong together if one place sized them, or a size changed alike."""
    groups: dict[Hashable, list[Match]] = {}
    for match in (match for match in step.matching.found if match.shape_differs):
        marks = list(_marks(match))
        group = next((groups[mark] for mark in marks if mark in groups), [])
        group.append(match)
        groups.update({mark: groups.get(mark, group) for mark in marks})
    for group in {id(group): group for group in groups.values()}.values():
        yield _drift(group, step, network)


def _marks(match: Match) -> Iterator[Hashable]:
    axes, saved = match.parameter.axes or (), match.saved.shape or ()
    for index in differing_axes(match.parameter.shape, saved):
        yield from ((locate(origin.span), origin.what) for origin in axes[index].origins)
        yield axes[index].size, saved[index]
    yield match.parameter.layer


def _drift(group: list[Match], step: Step, network: Network) -> Finding:
    parameter, saved, name = group[0].parameter, group[0].saved.shape or (), step.checkpoint.name
    changes = [(index, (parameter.axes or ())[index]) for index in differing_axes(parameter.shape, saved)]
    cause = "; ".join(f"axis {i} ({axis.role}) is {axis.size} here and {saved[i]} in {name}" for i, axis in changes)
    labels = {locate(x.span): f"{x.what} gives {axis.size} ({axis.role})" for _, axis in changes for x in axis.origins}
    action, edits = "restore its sizes", tuple[Edit, ...]()
    if len(saved) == 2 and parameter.shape == saved[::-1]:
        action = "transpose the saved weights: torch.nn.Linear and rf.Linear keep them the other way round"
    elif len(changes) == 1 and len(changes[0][1].origins) == 1:
        (index, axis), (origin,) = changes[0], changes[0][1].origins
        place = locate(origin.span)
        action = f"restore {origin.what}"
        if place and place.text[place.column - 1 : place.end_column - 1] == str(axis.size):
            action, edits = f"set {origin.what} back to {saved[index]}", set_value(origin.span, saved[index])
    others = [match.parameter.name for match in group[1:]]
    same = f" {listing(others)} {'differs' if len(others) == 1 else 'differ'} for the same reason." if others else ""
    return Finding(
        codes.SHAPE_DRIFT,
        "error",
        f"{parameter.name!r} has the shape {format_shape(parameter.shape)}, but {name} holds {format_shape(saved)}",
        layer_location(network, parameter.layer, step.source),
        parameter.layer or None,
        tuple(Label(place, text) for place, text in labels.items() if place),
        f"{cause}." if cause else f"it has {len(parameter.shape or ())} axes here and {len(saved)} in {name}.",
        f"RETURNN stops with a RuntimeError while loading.{same}",
        f"to keep this checkpoint, {action}; otherwise retrain.",
        edits,
    )


def missing(step: Step, lacking: list[Wanted], network: Network, *, is_main: bool) -> Finding:
    names, source, checkpoint = [item.key for item in lacking], step.source, step.checkpoint
    renames = guess_renames(lacking, step.matching.spare, network)
    mapping = {new: old for rename in renames for new, old in rename.old_names.items()}
    sections = [name for name, found in (checkpoint.torch.sections if checkpoint.torch else {}).items() if found]
    cause = None
    if not checkpoint.variables and sections:
        cause = f"its tensors are under {sections[0]!r}, and RETURNN looks only under 'model'."
        help = f'load it through preload_from_files, with "checkpoint_key": "{sections[0]}".'
    elif renames:
        cause = f"{listing(f'{x.old_scope!r} seems to be {x.new_scope!r} now' for x in renames)}."
        where = "through preload_from_files, with" if is_main else "with"
        help = (
            f'restore the name, or load it {where} "var_name_mapping": {as_source(mapping)}.'
            if len(mapping) <= 8
            else "restore the names."
        )
    elif is_main:
        entry = {"filename": None, "prefix": _common_scope(names) or names[0], "init_for_train": "always"}
        help = f"to leave them as initialised, add {as_source(entry)} to preload_from_files."
        help = (
            help
            if all(name.startswith(str(entry["prefix"])) for name in names)
            else "to leave them as initialised, load it through preload_from_files, with ignore_missing."
        )
    else:
        is_ignored = any(name in source.ignored or name.startswith(tuple(source.ignored_prefixes)) for name in names)
        cause = "parameters that an entry ignores count as missing." if is_ignored else None
        help = 'to leave them as initialised, set "ignore_missing": True.'
    layer = lacking[0].parameter.layer
    return Finding(
        codes.MISSING_VARIABLE,
        "error",
        f"{checkpoint.name if is_main else source.what} does not supply {listing(names)}",
        layer_location(network, layer, source),
        layer or None,
        cause=cause,
        note='RETURNN stops with "Any missing key is an error".',
        help=help,
    )


def _common_scope(names: list[str]) -> str:
    parts = names[0].split(".")[:-1]
    scopes = ("".join(f"{part}." for part in parts[:count]) for count in range(len(parts), 0, -1))
    return next((scope for scope in scopes if all(name.startswith(scope) for name in names)), "")


def unused(step: Step, network: Network) -> Iterator[Finding]:
    unknown = unknown_scopes(network)
    if spare := [name for name in step.matching.spare if not name.startswith(unknown)]:
        message = f"{step.checkpoint.name} holds {listing(spare)}, which the model does not have"
        yield step.source.finding(
            codes.UNUSED_VARIABLE, "warning", message, note="RETURNN drops them, and says so only at log_verbosity 4."
        )
