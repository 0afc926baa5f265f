"""`raise`, `try` and `with`."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import libcst as cst

from netlint.model.callables import ConfigError, HostObject
from netlint.model.values import Unknown
from netlint.source.interpreter import branches, classes, containers, formatting, kinds, members, names, operators
from netlint.source.interpreter.flow import Guard, Path, Run, new_tuple
from netlint.source.interpreter.machine import Machine, Modelled
from netlint.source.interpreter.merging import Merger
from netlint.source.interpreter.objects import Class, Frame, Instance
from netlint.source.interpreter.unknowns import ABSENT, SCALARS, Alias, Opaque, Raised, bare, or_unknown
from netlint.source.syntax.parsing import NodeSpan
from netlint.source.syntax.scopes import dotted_name, scope_of

Handler = cst.ExceptHandler | cst.ExceptStarHandler
_NEVER_SWALLOW = ("tensorflow.", "returnn.", "builtins.open", "gzip.", "tempfile.", "warnings.", "numpy.", "torch.")


def run_raise(vm: Machine, node: cst.Raise, frame: Frame) -> None:
    if node.exc is None:
        active = [error for caller in vm.stack for error in caller.handling]
        raise active[-1] if active else vm.fail("RuntimeError", "No active exception to reraise")
    error = as_error(vm, vm.evaluate(node.exc, frame))
    if node.cause and isinstance(error.value, Instance):
        containers.put(vm, error.value.attrs, "__cause__", vm.evaluate(node.cause.item, frame))
    raise error


def as_error(vm: Machine, value: Any) -> Raised:
    if isinstance(earlier := vm.singletons.get("last error"), Raised) and earlier.value is value:
        return earlier  # raised again, it keeps its place and Python's message
    if isinstance(value, Class):
        value = vm.call(value, [])
    if isinstance(value, Instance) and (value.cls.is_exception or value.cls.unread_base):
        message = or_unknown(formatting.to_text, vm, value)
        error = Raised(value.cls.name, message[:200] if isinstance(message, str) else "raised here")
    elif isinstance(value, Unknown):
        call = getattr(value, "call", None)
        error = Raised(((call and call.path) or value.path or "Exception").rpartition(".")[2], "raised here")
    else:
        raise vm.fail("TypeError", "exceptions must derive from BaseException")
    error.value, error.certain = value, not vm.read_unset_variable
    return error


def exception_object(vm: Machine, error: ConfigError) -> Any:
    if (value := getattr(error, "value", None)) is not None:
        return value
    known = getattr(builtins, error.kind, None)
    value = Instance(classes.builtin_exception(vm, known if isinstance(known, type) else Exception))
    # Python's wording differs between versions.
    text = Unknown("it is the text of an exception", error.span)
    value.attrs["args"] = new_tuple(getattr(error, "arguments", None) or [text])
    if isinstance(error, Raised):
        error.value, vm.singletons["last error"] = value, error
    return value


def _catches(vm: Machine, wanted: Any, exception: Any) -> bool | Unknown:
    if isinstance(wanted, tuple):
        return operators.any_of(_catches(vm, part, exception) for part in wanted)
    if isinstance(exception, Unknown) or exception.cls.unread_base:
        if isinstance(wanted, Class) and wanted.is_builtin and wanted.name in ("Exception", "BaseException"):
            return True
    elif isinstance(wanted, Unknown) and wanted.path and not wanted.path.endswith(".error"):
        return wanted.path.endswith(".JSONDecodeError") and exception.cls.name == "ValueError"
    return kinds.is_instance(vm, exception, wanted)


def _run_handler(vm: Machine, handler: Handler, error: ConfigError, value: Any, frame: Frame) -> Run:
    if handler.name:
        names.assign(vm, handler.name.name, value, None, frame)
    frame.handling.append(error)
    try:
        return (yield from vm.run_block(handler.body, frame))
    finally:
        frame.handling.pop()
        if handler.name:
            names.forget(vm, dotted_name(handler.name.name), frame)


def _handle(vm: Machine, handlers: Sequence[Handler], error: ConfigError, frame: Frame) -> Run:
    if not handlers:
        raise error
    handler, value = handlers[0], exception_object(vm, error)
    caught = _catches(vm, vm.evaluate(handler.type, frame), value) if handler.type else True
    sides = [partial(_run_handler, vm, handler, error, value, frame), partial(_handle, vm, handlers[1:], error, frame)]
    return branches.explore(vm, frame, sides, caught) if isinstance(caught, Unknown) else sides[not caught]()


def _go_to_unseen_exception(vm: Machine, guard: Guard) -> None:
    vm.journal.restore(guard.marks[-1])
    for mark in reversed(guard.marks[:-1]):
        Merger(vm, branches.because_of(guard.why)).merge_state(mark)


def _guarded(vm: Machine, node: cst.Try | cst.TryStar, frame: Frame) -> Run:
    guard = Guard()
    error = exit = None
    frame.guards.append(guard)
    try:
        exit = yield from vm.run_block(node.body, frame)
    except ConfigError as raised:
        error = raised
    finally:
        frame.guards.pop()

    def as_seen() -> Run:
        if error and isinstance(node, cst.TryStar):
            raise Opaque("netlint does not model except*")
        if error:
            return (yield from _handle(vm, node.handlers, error, frame))
        if exit or not node.orelse:
            return exit
        return (yield from vm.run_block(node.orelse.body, frame))

    def after_unseen_exception(handler: Handler) -> Run:
        _go_to_unseen_exception(vm, guard)
        unseen = branches.uncertain(Raised("Exception", "raised by unread code"))
        unseen.value = bare(guard.why)
        return _run_handler(vm, handler, unseen, unseen.value, frame)

    if not guard.marks:
        return (yield from as_seen())
    try:
        sides: list[Callable[[], Run]] = [partial(after_unseen_exception, handler) for handler in node.handlers]
        return (yield from branches.explore(vm, frame, [as_seen, *sides], guard.why, guard.marks[0]))
    finally:
        vm.release(frame)


def run_try(vm: Machine, node: cst.Try | cst.TryStar, frame: Frame) -> Run:
    body = _guarded(vm, node, frame) if node.handlers else vm.run_block(node.body, frame)
    return _with_cleanup(vm, frame, body, partial(vm.run_block, node.finalbody.body, frame)) if node.finalbody else body


def _with_cleanup(vm: Machine, frame: Frame, body: Run, cleanup: Callable[[], Run]) -> Run:
    """Run a `finally` block on every path that leaves the body."""
    start, error, exit = len(frame.pending), None, None
    guard = Guard()
    watches = vm.in_try()  # Otherwise an unseen exception ends the config, and that path is dropped.
    frame.guards += [guard] * watches
    frame.cleanups.append(cleanup)
    try:
        exit = yield from body
    except ConfigError as raised:
        error = raised
    finally:
        del frame.guards[len(frame.guards) - watches :]
        frame.cleanups.pop()
    left, frame.pending[start:] = frame.pending[start:], []

    def as_seen() -> Run:
        own_exit = yield from cleanup()
        if error and not own_exit:
            raise error
        return own_exit or exit

    def after_leaving(path: Path) -> Run:
        vm.journal.restore(path.mark)
        return (yield from cleanup()) or path.exit

    def after_unseen_exception() -> Run:
        _go_to_unseen_exception(vm, guard)
        if own_exit := (yield from cleanup()):
            return own_exit
        raise Raised("Exception", "raised by unread code")

    if not left and not guard.marks:
        return (yield from as_seen())
    sides: list[Callable[[], Run]] = [as_seen, *(partial(after_leaving, path) for path in left)]
    sides += [after_unseen_exception] if guard.marks else []
    try:
        fork = min([*guard.marks[:1], *(path.fork for path in left)])
        return (yield from branches.explore(vm, frame, sides, left[0].why if left else guard.why, fork))
    finally:
        vm.release(frame, len(left) + bool(guard.marks))


def run_with(vm: Machine, node: cst.With, frame: Frame, index: int = 0) -> Run:
    if index == len(node.items):
        return (yield from vm.run_block(node.body, frame))
    item = node.items[index]
    manager = vm.evaluate(item.item, frame)
    call = vm.last_external[0] if vm.last_external[1] is manager else getattr(manager, "call", None)
    call = call if isinstance(manager, Unknown) or vm.last_external[1] is manager else None
    entered = _enter(vm, manager, is_external=call is not None)
    if item.asname:
        names.assign(vm, item.asname.name, entered, None, frame)
    outer, frame.within = frame.within, [*frame.within, call] if call else frame.within
    try:
        exit = yield from run_with(vm, node, frame, index + 1)
    except ConfigError as error:
        swallowed = _leave(vm, manager, error)
        if isinstance(swallowed, Unknown):
            vm.may_raise(swallowed)
        if not swallowed or (call and (call.path or "").startswith(_NEVER_SWALLOW)):
            raise
        if isinstance(swallowed, Unknown):
            span = NodeSpan(frame.source, item.item)
            for name in scope_of(node.body, frame.source).locals - set(frame.names):
                names.bind(vm, name, Unknown(swallowed.cause, span), span, frame)
        return None
    finally:
        frame.within = outer
    _leave(vm, manager, None)
    return exit


def _enter(vm: Machine, manager: Any, is_external: bool) -> Any:
    is_object = isinstance(manager, (Instance, Modelled))
    if is_object and (value := members.call_special(vm, manager, "__enter__")) is not ABSENT:
        return value
    if isinstance(manager, (*SCALARS, dict, list, tuple, Instance)) and not is_external:
        raise vm.fail("TypeError", "the object does not support the context manager protocol")
    if isinstance(manager, Alias):
        vm.escape([manager], manager)
    return (
        manager if isinstance(manager, (Unknown, HostObject, Modelled)) else Unknown("it comes from a context manager")
    )


def _leave(vm: Machine, manager: Any, error: ConfigError | None) -> bool | Unknown:
    """Whether the manager swallows the error."""
    if isinstance(manager, (Instance, Modelled)):
        value = error and exception_object(vm, error)
        result = members.call_special(vm, manager, "__exit__", getattr(value, "cls", value), value, None)
        return result is not ABSENT and operators.truth(vm, result)
    return bare(manager) if isinstance(manager, Unknown) else False
