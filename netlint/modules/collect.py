"""The model's modules and parameters, as the layers and parameters of a `Network`."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

from netlint.model.network import LayerResult, Network
from netlint.model.shapes import LayerShape, Parameter, ParameterAxis, Shape
from netlint.model.spans import Span
from netlint.model.values import Unknown, key_span, value_span
from netlint.modules.dims import Dim, FrontendTensor
from netlint.modules.members import BUFFERS, Members, joined, walk
from netlint.modules.session import Axis, Object, session
from netlint.modules.sizes import shown
from netlint.modules.tensors import Tensor, Traced
from netlint.modules.trace import Trace

_CUSTOM_SAVING = ("state_dict", "_save_to_state_dict", "get_extra_state")
_CUSTOM_LOADING = ("load_state_dict", "_load_from_state_dict")
_MOST_MODULES = 20_000


class Part(NamedTuple):
    """A module at one of its paths."""

    path: str
    module: Object
    members: Members


def parts_of(model: Object, trace: Trace) -> list[Part]:
    """Also tells the trace which modules there are."""
    parts = [Part(*part) for _, part in zip(range(_MOST_MODULES), walk(model), strict=False)]
    if len(parts) == _MOST_MODULES:
        parts[0].members.unknown[""] = Unknown(f"it has more than {_MOST_MODULES:,} modules")
    for path, module, members in parts:
        if why := session().unread_base(module):
            members.unknown[""] = why
        elif custom := next((x for x in (*_CUSTOM_SAVING, *_CUSTOM_LOADING) if session().defines(module, x)), None):
            members.unknown[""] = Unknown(f"{session().class_name(module)} defines {custom}")
        trace.paths.setdefault(id(module._instance), path)
        trace.saved.update(map(id, members.parameters.values()))
    trace.is_whole = not any(part.members.unknown for part in parts)
    return parts


def add_parameters(network: Network, parts: list[Part]) -> None:
    for path, module, members in parts:
        is_saved = module._instance.attrs.get(BUFFERS, {})
        buffers = (
            {name: x for name, x in members.buffers.items() if is_saved.get(name, True) is True}
            if isinstance(is_saved, dict)
            else {}
        )
        unsure = [
            name
            for name in members.buffers.keys() - buffers.keys()
            if not isinstance(is_saved, dict) or is_saved[name] is not False
        ]
        network.open_scopes += [
            joined(path, name) if name else path and f"{path}." for name in (*members.unknown, *unsure)
        ]
        for name, tensor in ({} if "" in members.unknown else {**members.parameters, **buffers}).items():
            network.parameters[joined(path, name)] = _parameter(joined(path, name), path, tensor)


def _parameter(name: str, layer: str, tensor: Tensor | FrontendTensor) -> Parameter:
    def described(axis: Axis) -> ParameterAxis:
        origins = tuple(origin._replace(layer=layer or None) for origin in axis.origins)
        return ParameterAxis(axis.size if isinstance(axis.size, int) else None, axis.meaning, origins)

    is_optional = isinstance(tensor, FrontendTensor) and bool(tensor.options.get("non_critical_for_restore"))
    axes = None if tensor.why else tuple(map(described, _axes(tensor)))
    return Parameter(name, axes, tensor.dtype, layer, optional=is_optional)


def _axes(tensor: Any) -> tuple[Axis, ...]:
    if isinstance(tensor, Tensor):
        return tensor.axes
    return tuple(replace(dim.axis, size=dim.size) for dim in tensor.dims)


def shape_of(tensor: Traced | Unknown | None) -> Shape | None:
    if not isinstance(tensor, (Tensor, FrontendTensor)) or tensor.why:
        return None
    axes = _axes(tensor)
    roles = [axis.role for axis in axes]
    names, classes = [str(axis.size) for axis in axes], None
    if isinstance(tensor, FrontendTensor):
        names = [dim.name or "" for dim in tensor.dims]
        classes = shown(tensor.sparse_dim.size) if isinstance(tensor.sparse_dim, Dim) else None
        roles = ["feature" if dim is tensor.feature_dim else role for dim, role in zip(tensor.dims, roles, strict=True)]
    elif tensor.labels:
        classes = tensor.labels.size
    batch, time, features = (roles.index(x) if x in roles else None for x in ("batch", "time", "feature"))
    sizes = tuple(shown(axis.size) for axis in axes)
    return Shape(sizes, tuple(names), batch, time, features, classes is not None, classes, tensor.dtype)


def add_layers(network: Network, parts: list[Part], trace: Trace, unfollowed: str | None) -> None:
    """`unfollowed` says why a module that netlint saw no call of may be called all the same."""
    holders = {part.path: part.module._instance.attrs for part in parts}
    for path, module, members in parts:
        parent, _, name = path.rpartition(".")
        if path and trace.paths[id(module._instance)] == path:
            made_at = trace.made_at.get(id(module._instance), (None, None))[1]
            place = made_at or value_span(holders.get(parent), name)
            row = _row(path, session().class_name(module), members, trace, unfollowed)
            network.layers[path] = _layer(row, place, trace, "" not in members.unknown)
        for name, why in members.unknown.items():
            if kind := name and _class_called(why):
                row = LayerShape(joined(path, name), kind, "built", None, why.cause, path or None)
                network.layers[row.name] = _layer(row, key_span(holders[path], name), trace, False)


def _class_called(value: Unknown) -> str | None:
    """Of the unknown attributes, those are shown that a class has made."""
    name = getattr(getattr(value, "call", None), "name", None) or ""
    return name if name[:1].isupper() else None


def _row(path: str, kind: str, members: Members, trace: Trace, unfollowed: str | None) -> LayerShape:
    call, parent = trace.calls.get(path), path.rpartition(".")[0] or None
    gap = members.unknown[""].cause if "" in members.unknown else None
    if call is None:
        has_used_child = bool(members.children) and any(other.startswith(f"{path}.") for other in trace.calls)
        is_used = has_used_child or any(path.startswith(f"{leaf}.") for leaf in trace.leaves)
        gap = gap or (None if is_used else unfollowed)
        return LayerShape(path, kind, "built" if is_used or gap else "unreached", None, gap, parent)
    why = call.output if isinstance(call.output, Unknown) else call.output and call.output.why
    return LayerShape(
        path, kind, "built", shape_of(call.output), why.cause if why else gap, parent, sources=call.sources
    )


def _layer(row: LayerShape, place: Span | None, trace: Trace, is_known: bool) -> LayerResult:
    call = trace.calls.get(row.name)
    return LayerResult(row, None, place, shape_of(call.input if call else None), None, is_known, f"{row.name}.", place)
