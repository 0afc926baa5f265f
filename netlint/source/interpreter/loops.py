"""`for`, `while` and the loops of comprehensions."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import libcst as cst

from netlint.model.callables import Counting
from netlint.model.values import Unknown
from netlint.source.interpreter import branches, callbacks, containers, names, operands
from netlint.source.interpreter.flow import BREAK, Exit, Item, Run
from netlint.source.interpreter.machine import Machine
from netlint.source.interpreter.objects import Frame, Lazy
from netlint.source.interpreter.operands import traced
from netlint.source.interpreter.unknowns import Alias, Opaque, bare

_ROUNDS_AFTER_A_POSSIBLE_BREAK = 20
"""`while True: ... if unknown: break` never ends for certain."""


def emit(vm: Machine, frame: Frame, item: Item) -> Run:
    """Yield from a generator. After a yield that may not happen, the rest of what it yields is unknown."""
    if frame.holds or frame.vague:
        why = frame.vague or frame.undecided or Unknown("it yields on an undecidable path")
        frame.vague = Alias(why, [why, item[0]])
        vm.spend(len(frame.vague.targets))
    else:
        yield item
    return None


def each(vm: Machine, iterable: Any, frame: Frame, body: Callable[[Item], Run]) -> Run:
    """Run the body for every item, until it leaves by more than `continue`."""
    items = containers.iterate(vm, iterable)
    while True:
        try:
            item = next(items, None)
        except Opaque as opaque:
            rest = opaque.unknown
            break
        if item is None:
            return None
        vm.steps -= 1
        exit = yield from body(item)
        if exit:
            return exit
    any_item = iterable.item if isinstance(iterable, Counting) else lambda: rest
    return (yield from branches.repeat(vm, frame, lambda: body((any_item(), None)), bare(rest)))


def _round(vm: Machine, node: cst.For | cst.While, frame: Frame) -> Run:
    exit = yield from branches.arrive(vm, frame, vm.run_block(node.body, frame), "continue")
    return None if exit and exit.kind == "continue" else exit


def _with_else(vm: Machine, node: cst.For | cst.While, frame: Frame, rounds: Run) -> Run:
    # A `break` in the `else` block belongs to the loop around this one, so this loop's own are renamed first.
    own_break, start = Exit(f"break out of {id(node)}"), len(frame.pending)

    def whole() -> Run:
        try:
            exit = yield from rounds
        finally:
            frame.pending[start:] = [
                p._replace(exit=own_break) if p.exit == BREAK else p for p in frame.pending[start:]
            ]
        if exit is None and node.orelse:
            return (yield from vm.run_block(node.orelse.body, frame))
        return own_break if exit and exit.kind == BREAK.kind else exit

    exit = yield from branches.arrive(vm, frame, whole(), own_break.kind)
    return None if exit == own_break else exit


def run_for(vm: Machine, node: cst.For, frame: Frame) -> Run:
    iterable, span = traced(vm, node.iter, frame)

    def body(item: Item) -> Run:
        names.assign(vm, node.target, item[0], item[1] or span, frame)
        return _round(vm, node, frame)

    def rounds() -> Run:
        exit = yield from each(vm, iterable, frame, body)
        # Nothing else holds a generator that was made for this loop, so Python closes it at once.
        if exit and isinstance(iterable, Lazy) and iterable.frame and isinstance(node.iter, cst.Call):
            try:
                containers.close(vm, iterable)
            except Opaque as opaque:
                callbacks.hand_over(vm, [iterable], opaque.unknown)
        return exit

    return _with_else(vm, node, frame, rounds())


def run_while(vm: Machine, node: cst.While, frame: Frame) -> Run:
    def one_more() -> Run:
        exit = yield from _round(vm, node, frame)
        if exit is None:
            operands.test(vm, node.test, frame)
        return exit

    def rounds() -> Run:
        waiting = len(frame.pending)
        while truth := operands.test(vm, node.test, frame):
            if isinstance(truth, Unknown):
                return (yield from branches.repeat(vm, frame, one_more, truth))
            if exit := (yield from _round(vm, node, frame)):
                return exit
            if len(frame.pending) > waiting + _ROUNDS_AFTER_A_POSSIBLE_BREAK:
                return (yield from branches.repeat(vm, frame, one_more, frame.pending[-1].why))
        return None

    return _with_else(vm, node, frame, rounds())


def comprehend(vm: Machine, clause: cst.CompFor, iterable: Any, frame: Frame, element: Callable[[], Item]) -> Run:
    def body(item: Item) -> Run:
        names.assign(vm, clause.target, *item, frame)
        return _filtered(vm, clause, 0, frame, element)

    return each(vm, iterable, frame, body)


def _filtered(vm: Machine, clause: cst.CompFor, index: int, frame: Frame, element: Callable[[], Item]) -> Run:
    """What a clause does with an item that has passed the conditions before `index`."""
    if index < len(clause.ifs):
        truth = operands.test(vm, clause.ifs[index].test, frame)
        rest = partial(_filtered, vm, clause, index + 1, frame, element)
        if isinstance(truth, Unknown):
            return branches.explore(vm, frame, [rest, branches.nothing], truth)
        return rest() if truth else branches.nothing()
    if inner := clause.inner_for_in:
        return comprehend(vm, inner, vm.evaluate(inner.iter, frame), frame, element)
    return emit(vm, frame, element())
