"""The findings about single variables of the checkpoints that are loaded."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from netlint.checkpoint.saved import format_shape, is_bookkeeping
from netlint.job.scenario import Scenario
from netlint.loading.drift import drift_findings
from netlint.loading.matching import Match
from netlint.loading.missing import missing_findings
from netlint.loading.sequence import Import, Loading, Step, unknown_scopes
from netlint.loading.sources import Source
from netlint.loading.wording import counted, layer_location, listing
from netlint.model import codes
from netlint.model.findings import Finding, did_you_mean
from netlint.model.network import Network
from netlint.model.values import value_span

_IMPORT_MODES = ("subset", "ifpossible", "reset")


def variable_findings(loading: Loading, scenario: Scenario, network: Network) -> Iterator[Finding]:
    """Shapes and dtypes that differ, and variables that are missing, converted or unused."""
    for step in loading.steps:
        filled_later = loading.undecided | loading.taken.keys()
        if not step.is_main and loading.steps[-1].is_main:
            filled_later |= network.parameters.keys()  # the main checkpoint answers for what a preload leaves
        missing, explained = missing_findings(step, filled_later, scenario, network)
        yield from drift_findings(step, scenario, network)
        yield from missing
        yield from _other_dtypes(step, network)
        yield from _conversions(step, network)
        for imported in step.imports:
            yield from _import(step, imported, network)
        if step.is_main:
            yield from _left_over(step, explained, network)


def _other_dtypes(step: Step, network: Network) -> Iterator[Finding]:
    groups: dict[tuple[str | None, str | None], list[Match]] = {}
    for match in (*step.matching.found, *(x for i in step.imports if i.mode in _IMPORT_MODES[:2] for x in i.found)):
        if match.dtype_differs and not match.shape_differs:
            groups.setdefault((match.parameter.dtype, match.saved.dtype), []).append(match)
    notes = {
        False: "RETURNN stops with an InvalidArgumentError while loading.",
        True: "RETURNN casts the values without a word.",
        None: "RETURNN stops with an InvalidArgumentError, or casts the values if its own loader takes over.",
    }
    for (needed, saved), matches in groups.items():
        layer = matches[0].parameter.layer or None
        yield Finding(
            codes.DTYPE_DRIFT,
            "error" if step.own_loader is False else "warning",
            f"the network needs {listing(x.parameter.name for x in matches)} as {needed}, "
            f"but {step.checkpoint.name} holds {saved}",
            layer_location(network, layer, step.source),
            layer,
            note=notes[step.own_loader],
        )


def _conversions(step: Step, network: Network) -> Iterator[Finding]:
    groups: dict[str, list[Match]] = {}
    drifting = {match.parameter.layer for match in step.matching.found if match.shape_differs}
    for match in step.matching.found:
        if match.conversion and match.parameter.layer not in drifting:
            groups.setdefault(match.conversion, []).append(match)
    for conversion, matches in groups.items():
        layer = matches[0].parameter.layer
        yield Finding(
            codes.CONVERTED_ON_LOAD,
            "note",
            f"RETURNN converts {conversion} for {listing(repr(x.parameter.layer) for x in matches)}",
            layer_location(network, layer, step.source),
            layer,
            cause=f"{step.checkpoint.name} holds {listing(name for x in matches for name in x.sources)} "
            f"in place of {listing(x.parameter.name for x in matches)}.",
            note="a forget bias is not compensated: the outputs stay the same only if both units add the same one."
            if "native" in conversion
            else None,
        )


def _import(step: Step, imported: Import, network: Network) -> Iterator[Finding]:
    layer, mode, saved_in = imported.layer, imported.mode, step.checkpoint.name
    importer = f"custom_param_importer of '{layer}'"
    stops = "RETURNN stops with an AssertionError while loading."
    reshaped = [match for match in imported.found if match.shape_differs]
    other_rank = [match for match in reshaped if match.rank_differs]
    if not imported.found and not imported.missing:
        return
    about = partial(Finding, location=layer_location(network, layer, step.source), layer=layer)
    if not isinstance(mode, str):
        cause = "its custom_param_importer can load anything."
        yield about(codes.CHECKPOINT_NOT_COMPARED, "note", f"'{layer}' was not compared with {saved_in}", cause=cause)
    elif mode not in _IMPORT_MODES:
        meant = did_you_mean(mode, _IMPORT_MODES)
        source = Source(importer, None, network.layers[layer].name_span, layer=layer)
        advice = f"did you mean '{meant}'?" if meant else "use 'subset', 'ifpossible', 'reset' or a function."
        at = value_span(network.layers[layer].options, "custom_param_importer")
        yield source.misuse(f"{importer} cannot be '{mode}'", at, note=stops, help=advice)
    elif mode == "reset":
        yield about(codes.CONVERTED_ON_LOAD, "note", f"{importer} is 'reset', so it loads nothing from {saved_in}")
    elif imported.surplus:
        message = f"{saved_in} holds {listing(imported.surplus)}, for which {importer} has no parameter"
        yield about(codes.UNUSED_VARIABLE, "error", message, note=stops)
    elif other_rank and mode == "subset":
        match = other_rank[0]
        message = (
            f"'{layer}' needs {match.parameter.name} {format_shape(match.parameter.shape)}, "
            f"but {saved_in} holds {format_shape(match.saved.shape)}"
        )
        cause = "custom_param_importer 'subset' cannot change the number of axes."
        yield about(codes.SHAPE_DRIFT, "error", message, cause=cause, note=stops)
    elif reshaped or imported.missing:
        partly = [x.parameter.name for x in reshaped if mode == "subset"]
        skipped = [x.parameter.name for x in reshaped if mode != "subset"] + [x.key for x in imported.missing]
        actions = [f"copies the overlapping part of {listing(partly)}"] * bool(partly)
        actions += [f"leaves {listing(skipped)} at the initial values"] * bool(skipped)
        yield about(codes.CONVERTED_ON_LOAD, "note", f"{importer} {', and '.join(actions)}")


def _left_over(step: Step, explained: set[str], network: Network) -> Iterator[Finding]:
    """Also says what was not compared, so that such a checkpoint never looks like one that fits."""
    unknown, source, saved_in = unknown_scopes(network), step.source, step.checkpoint.name
    spare = [name for name in step.matching.spare if not is_bookkeeping(name)]
    if names := [name for name in spare if name not in explained and not name.startswith(unknown)]:
        message = f"{saved_in} holds {counted(len(names), 'variables')} that the network does not use: {listing(names)}"
        yield source.finding(codes.UNUSED_VARIABLE, "note", message, note="RETURNN ignores them.")
    names = [name for name in spare if name.startswith(unknown)]
    names += [x.parameter.name for x in step.matching.found if x.parameter.shape is None or None in x.parameter.shape]
    if network.unchecked and not network.parameters:
        yield source.not_compared(f"the network is not known, because {network.unchecked}")
    elif names:
        message = f"{counted(len(names), 'variables')} of {saved_in} could not be compared: {listing(names)}"
        cause = "netlint does not know the parameters of every layer."
        yield source.finding(codes.CHECKPOINT_NOT_COMPARED, "note", message, cause=cause)
