"""Watches modules as they are made and called."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from netlint.model import codes
from netlint.model.callables import ConfigError
from netlint.model.faults import Undecidable
from netlint.model.shapes import Origin
from netlint.modules.dims import Dim, FrontendTensor
from netlint.modules.members import BUFFERS, TORCH_MODULE, is_frontend_module, is_module, members_of, walk
from netlint.modules.session import Object, Rejected, session
from netlint.modules.tensors import Traced
from netlint.modules.trace import Trace, tensors_in
from netlint.source.interpreter.flow import Site
from netlint.source.interpreter.objects import Instance


def construction(trace: Trace, make: Callable[[], Any], site: Site) -> Any:
    made = make()
    module = session().meaning(made)
    if not isinstance(made, Instance) or not is_module(module):
        return made
    trace.made_at[id(made)] = made, site.span if session().stage in ("config", "init") else None
    if BUFFERS not in made.attrs and session().is_instance(module, TORCH_MODULE) and not session().unread_base(module):
        held = members_of(module)
        if (held.children or held.parameters) and not held.unknown:
            message = f"{made.cls.name} sets {next(iter(held.children or held.parameters))!r} before it is a module"
            help = "call super().__init__() first"
            error = Rejected(message, code=codes.BAD_MODULE_ARGUMENT, help=help, kind="AttributeError")
            error.is_named, error.span = True, made.cls.span
            raise error
    return made


def module_call(trace: Trace, callee: Instance, arguments: Sequence[Any], site: Site, call: Callable[[], Any]) -> Any:
    path = trace.paths.get(id(callee))
    if path is None:
        _unregistered(trace, callee)
        return call()
    tensors, is_certain, before = tensors_in(tuple(arguments)), session().is_certain, trace.count
    trace.running.append(path)
    try:
        result = call()
    except ConfigError as error:
        if hasattr(error, "module"):
            raise
        explained = _lacking_in_dim(session().meaning(callee), tensors, error, site) or error
        explained.module = path  # type: ignore[attr-defined]
        raise explained from None
    finally:
        trace.running.pop()
    trace.record(path, tensors, result, is_certain, is_leaf=trace.count == before)
    return result


def _lacking_in_dim(module: Object, tensors: list[Traced], error: ConfigError, site: Site) -> Rejected | None:
    """The frontend's own message is made from values that netlint does not have."""
    if isinstance(error, Rejected) or error.kind not in ("ValueError", "AssertionError"):
        return None
    given, wanted = next(iter(tensors), None), session().meaning(module._instance.attrs.get("in_dim"))
    if not (is_frontend_module(module) and isinstance(given, FrontendTensor) and isinstance(wanted, Dim)):
        return None
    try:
        with suppress(Undecidable):
            FrontendTensor([given.sparse_dim] if isinstance(given.sparse_dim, Dim) else given.dims).index(wanted)
    except Rejected as lacking:
        lacking.message = f"{session().class_name(module)} {lacking.message}"
        lacking.is_named, lacking.span = True, site.span
        lacking.certain = getattr(error, "certain", True)  # type: ignore[attr-defined]
        return lacking
    return None


def _unregistered(trace: Trace, callee: Instance) -> None:
    """A module in a plain list or dict runs like any other, but the model does not know of its parameters."""
    made_at = trace.made_at.get(id(callee), (None, None))[1]
    if made_at is None or not trace.is_whole or session().stage != "train_step":
        return
    module = session().meaning(callee)
    tensors = [tensor for _, _, held in walk(module) for tensor in held.parameters.values()]
    if tensors and not any(id(tensor) in trace.saved for tensor in tensors):
        message = f"this {callee.cls.name} is used, but is no part of the model, so it is neither trained nor saved"
        help = "make it an attribute of a module, or put it into a ModuleList"
        session().warn(codes.WITHOUT_EFFECT, message, help=help, at=Origin(None, "", made_at))
