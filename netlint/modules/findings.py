"""What a model's evaluation met, as findings."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from netlint.model import codes
from netlint.model.callables import ConfigError
from netlint.model.findings import Finding, Label
from netlint.model.spans import Location, Span, locate
from netlint.model.values import Unknown
from netlint.modules.collect import Part
from netlint.modules.dims import FrontendTensor
from netlint.modules.frontend import Frontend
from netlint.modules.members import joined
from netlint.modules.session import Axis, Rejected
from netlint.modules.trace import Trace

_MOST_STEPS_SHOWN = 5
_MOST_CALLS_SHOWN = 2
_MOST_MODULES_NAMED = 3


def failure(error: ConfigError, frontend: Frontend, trace: Trace) -> Finding:
    """It points at the innermost place outside RETURNN, since that is what the user can change."""
    places = [span.locate() for span in (error.span, *error.calls) if span]
    own = [place for place in dict.fromkeys(places) if not frontend.holds(place.path)]
    module: str | None = getattr(error, "module", None) or None
    labels = [*_made_here(module, trace, frontend)]
    if isinstance(error, Rejected):
        code, message, help = error.code, error.message, error.help
        labels += _ways(error.axes, frontend)
    else:
        code, message, help = codes.PYTHON_FAILURE, f"{error.kind}: {error.message}".removesuffix(": "), None
    if places and frontend.holds(places[0].path) and not isinstance(error, Rejected):
        labels.append(Label(places[0], "RETURNN raises it here"))
    callers = own[1:] if len(own) <= _MOST_CALLS_SHOWN + 1 else [own[1], own[-1]]
    labels += (Label(place, "called from here") for place in callers)
    location = next(iter(own or places), None)
    return Finding(code, "error", _about(module, message), location, module, _others(labels, location), help=help)


def remarks(trace: Trace, frontend: Frontend) -> Iterator[Finding]:
    """One for each place, though every block of a stack may get there."""
    seen: set[tuple[str, Location | None]] = set()
    for code, message, axes, help, at in trace.remarks:
        if (code, location := locate(at.span)) not in seen and not (location and frontend.holds(location.path)):
            seen.add((code, location))
            labels = _others([*_made_here(at.layer, trace, frontend), *_ways(axes, frontend)], location)
            yield Finding(code, "warning", _about(at.layer, message), location, at.layer, labels, help=help)


def unused_weight_decay(parts: list[Part], trace: Trace) -> Iterator[Finding]:
    for path, module, members in parts:
        for name, tensor in members.parameters.items():
            decay = tensor.options.get("weight_decay") if isinstance(tensor, FrontendTensor) else None
            if isinstance(decay, (int, float)) and decay:
                message = f"the PyTorch backend ignores the weight_decay of the parameter {joined(path, name)!r}"
                place = locate(trace.made_at.get(id(module._instance), (None, None))[1])
                help = 'set "weight_decay" in `optimizer`'
                yield Finding(codes.WITHOUT_EFFECT, "warning", message, place, path or None, help=help)
                return


def unread_modules(unread: list[Unknown]) -> Iterator[Finding]:
    for why in unread[:_MOST_MODULES_NAMED]:
        help = "give the folder that holds its package with --path, or its environment with --python"
        message = f"part of the model may be unchecked, because {why.cause}"
        yield Finding(codes.NOT_CHECKED, "note", message, locate(why.span), help=help)


def _about(module: str | None, message: str) -> str:
    return f"in {module!r}, {message}" if module else message


def _made_here(module: str | None, trace: Trace, frontend: Frontend) -> Iterator[Label]:
    spans: Iterable[Span | None] = (span for key, (_, span) in trace.made_at.items() if trace.paths.get(key) == module)
    if module and (place := locate(next(iter(spans), None))) and not frontend.holds(place.path):
        yield Label(place, f"{module!r} is made here")


def _ways(axes: Iterable[Axis], frontend: Frontend) -> list[Label]:
    labels = []
    for axis in axes:
        sized = [(origin, f"{origin.what} gives {axis.size}") for origin in axis.origins if origin not in axis.way]
        steps = [(x, x.what if i else _born(x.what, axis)) for i, x in enumerate(axis.way)]
        labels += [Label(locate(origin.span), text, origin.layer) for origin, text in (*sized, *steps)]
    return [x for x in labels if x.location and not frontend.holds(x.location.path)][:_MOST_STEPS_SHOWN]


def _born(what: str, axis: Axis) -> str:
    is_declaration = what.startswith(("extern_data", "the dim", "this dim"))
    return f"the {axis.role + ' ' if axis.role else ''}axis comes from {what}" if is_declaration else what


def _others(labels: list[Label], location: Location | None) -> tuple[Label, ...]:
    by_place = {label.location: label for label in reversed(labels) if label.location != location}
    return tuple(label for label in labels if by_place.get(label.location) is label)
