"""What a module holds: its parameters, its buffers and its children."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from netlint.model.faults import Undecidable
from netlint.model.values import NumpyArray, Unknown
from netlint.modules.dims import FrontendTensor
from netlint.modules.session import Object, session
from netlint.modules.tensors import Tensor

TORCH_MODULE = "torch.nn.Module"
FRONTEND_MODULE = "returnn.frontend.Module"
BUFFERS = "__buffers__"
"""The attribute in which a torch module lists its buffers, each with whether it is saved."""
GAP = "__gap__"
"""The attribute that says why the rule for a module's constructor could not finish."""

_NEVER_MODULES = tuple(f"it calls {root}" for root in ("numpy.", "math.", "os.", "scipy.", "librosa.", "time.", "len"))


class Members(NamedTuple):
    parameters: dict[str, Tensor | FrontendTensor]
    buffers: dict[str, Tensor]
    children: dict[str, Object]
    unknown: dict[str, Unknown]
    """Attributes that may be any of these. The name is empty if there may be any others."""


def is_module(value: Any) -> bool:
    if not isinstance(value, Object):
        return False
    return session().is_instance(value, TORCH_MODULE) or is_frontend_module(value)


def is_frontend_module(value: Any) -> bool:
    return session().is_instance(value, FRONTEND_MODULE)


def members_of(module: Object) -> Members:
    found = Members({}, {}, {}, {})
    try:
        attributes = session().attributes(module)
    except Undecidable as gap:
        found.unknown[""] = Unknown(gap.reason, gap.span)
        return found
    buffers = attributes.get(BUFFERS, {})
    if isinstance(buffers, Unknown):
        found.unknown[""], buffers = buffers, {}
    # RETURNN registers all tensors and both kinds of module that an `rf.Module` holds; torch only its own.
    takes_all = not session().is_instance(module, TORCH_MODULE)
    for name, value in attributes.items():
        if isinstance(value, Tensor):
            if value.saved_as == "parameter" and name not in buffers:
                found.parameters[name] = value
            elif name in buffers or value.saved_as or takes_all:
                found.buffers[name] = value
        elif isinstance(value, FrontendTensor) and value.is_parameter and takes_all:
            found.parameters[name] = value
        elif isinstance(value, Object):
            if session().is_instance(value, TORCH_MODULE) or (takes_all and is_frontend_module(value)):
                found.children[name] = value
            elif why := session().unread_base(value):
                found.unknown[name] = why
        elif isinstance(value, Unknown) and _may_be_saved(value):
            found.unknown["" if name == GAP else name] = value
    return found


def _may_be_saved(value: Unknown) -> bool:
    return not (value.path or isinstance(value, NumpyArray) or value.cause.startswith(_NEVER_MODULES))


def walk(module: Object, path: str = "", above: tuple[Object, ...] = ()) -> Iterator[tuple[str, Object, Members]]:
    """The module and all below it, by path. A module that is held twice comes twice."""
    members = members_of(module)
    yield path, module, members
    for name, child in members.children.items():
        if child != module and child not in above:
            yield from walk(child, joined(path, name), (*above, module))


def joined(path: str, name: str) -> str:
    return f"{path}.{name}" if path and name else path or name
