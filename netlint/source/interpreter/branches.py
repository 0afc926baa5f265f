"""Undecidable control flow: take every path, and keep what they agree on."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from netlint.model.callables import ConfigError
from netlint.model.values import Unknown
from netlint.source.interpreter.flow import Exit, Path, Run
from netlint.source.interpreter.machine import Machine
from netlint.source.interpreter.merging import Merger
from netlint.source.interpreter.objects import Frame
from netlint.source.interpreter.unknowns import Raised

_DEPENDS = "it depends on an undecidable branch: "
_MOST_ROUNDS = 12
"""Of a loop of unknown length. Each round but the last makes at least one more value unknown."""


def because_of(condition: Unknown) -> Unknown:
    return Unknown(_DEPENDS + condition.cause.removeprefix(_DEPENDS), condition.span)


def finish(run: Run) -> Exit | None:
    """Run statements that are not in a generator."""
    try:
        while True:
            next(run)
    except StopIteration as stop:
        result: Exit | None = stop.value
        return result


def nothing() -> Run:
    yield from ()
    return None


def uncertain(error: ConfigError) -> Raised:
    doubtful = Raised(error.kind, error.message, error.span, error.calls)
    doubtful.value, doubtful.certain = getattr(error, "value", None), False
    return doubtful


def explore(
    vm: Machine, frame: Frame, sides: Sequence[Callable[[], Run]], condition: Unknown, fork: int | None = None
) -> Run:
    """Run each side from the present state, and go on with what those that do not raise agree on."""
    why = frame.undecided = because_of(condition)
    vm.spend(10)
    vm.hold(frame)
    try:
        start = vm.journal.mark()
        paths, errors = [], []
        for side in sides:
            vm.journal.restore(start)
            try:
                exit = yield from side()
                paths.append(Path(exit, vm.journal.mark(), fork or start, why))
            except ConfigError as error:
                vm.may_raise(condition)
                errors.append(error)
        if not paths:
            raise uncertain(errors[-1])
        return _go_on(vm, frame, paths, paths[-1].exit if all(path.exit for path in paths) else None)
    finally:
        vm.release(frame)


def choose(vm: Machine, sides: Sequence[Callable[[], Any]], condition: Unknown) -> Any:
    """The value of an expression that is one of several."""

    def as_statement(side: Callable[[], Any]) -> Callable[[], Run]:
        def run() -> Run:
            yield from ()
            return Exit("value", side())

        return run

    exit = finish(explore(vm, vm.stack[-1], [as_statement(side) for side in sides], condition))
    return exit.value if exit else None


def _go_on(vm: Machine, frame: Frame, paths: list[Path], like: Exit | None) -> Exit | None:
    """Merge the paths that leave as `like` does. The others wait until their `break` or `return` arrives."""
    kind = like and like.kind
    waiting = [path for path in paths if (path.exit and path.exit.kind) != kind]
    frame.pending += waiting
    vm.hold(frame, len(waiting))
    *others, last = sorted((path for path in paths if (path.exit and path.exit.kind) == kind), key=lambda p: p.mark)
    vm.journal.restore(last.mark)
    value = last.exit and last.exit.value
    for path in reversed(others):
        merger = Merger(vm, path.why, path.fork)
        merger.merge_state(path.mark)
        value = merger.join(path.exit and path.exit.value, value)
    return like and Exit(like.kind, value)


def arrive(vm: Machine, frame: Frame, run: Run, kind: str) -> Run:
    """Run code at whose end an exit of this kind arrives. Paths that took it earlier rejoin here."""
    start = len(frame.pending)
    error = exit = None
    try:
        exit = yield from run
    except ConfigError as raised:
        error = raised
    arrived = []
    if len(frame.pending) > start:
        vm.spend(len(frame.pending) - start)
        arrived = [path for path in frame.pending[start:] if path.exit and path.exit.kind == kind]
    if not arrived:
        if error:
            raise error
        return exit
    frame.pending[start:] = [path for path in frame.pending[start:] if path.exit and path.exit.kind != kind]
    paths = list(arrived)
    if error:
        vm.may_raise(arrived[0].why)
    else:
        paths.append(Path(exit or Exit(kind), vm.journal.mark(), arrived[0].fork, arrived[0].why))
    try:
        return _go_on(vm, frame, paths, Exit(kind))
    finally:
        vm.release(frame, len(arrived))


def repeat(vm: Machine, frame: Frame, body: Callable[[], Run], condition: Unknown) -> Run:
    """Run a loop's body an unknown number of times: until one more round would make nothing more unknown."""
    why = because_of(condition)
    vm.hold(frame)
    try:
        for _ in range(_MOST_ROUNDS):
            before = vm.journal.mark()
            yield from explore(vm, frame, [body, nothing], condition)
            merger = Merger(vm, why)
            merger.merge_state(before)
            if not merger.lost:
                break
        else:
            for owner, _, _ in vm.journal.changes_since(before):
                vm.doubt(owner, why)
    finally:
        vm.release(frame)
    return None
