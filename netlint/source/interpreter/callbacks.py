"""What unread code can do with the config's functions and generators: call or run them any number of times."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from netlint.model.callables import ConfigError
from netlint.model.values import Unknown
from netlint.source.interpreter import branches, containers
from netlint.source.interpreter.flow import Run, Site
from netlint.source.interpreter.machine import Machine
from netlint.source.interpreter.objects import CallableInstance, Frame, Function, Lazy, Partial
from netlint.source.interpreter.unknowns import SCALARS, Alias, Method, Opaque, bare
from netlint.source.syntax.nodes import mentioned_names
from netlint.source.syntax.scopes import scope_of

_MOST_ITEMS_DRAWN = 200
_SMALL = (dict, list, tuple)


def hand_over(vm: Machine, values: Iterable[Any], why: Unknown) -> list[Any]:
    """Spoils what callables and generators among the values, or directly in them, could change. Gives the former."""
    given = [inner for x in values for inner in (x, *(vm.contents(x) if isinstance(x, _SMALL) and len(x) < 50 else ()))]
    callables = [x for x in given if isinstance(x, (Function, Partial, CallableInstance, Method))]
    others = [x for x in given if not any(x is each for each in callables)] if callables else []
    for callee in callables:
        may_call(vm, callee, Alias(why, [*others, *(item for other in others for item in vm.contents(other))]))
    for lazy in (x for x in given if isinstance(x, Lazy)):
        _may_run(vm, lazy, bare(why))
    return callables


def may_call(vm: Machine, callee: Any, arguments: Unknown) -> None:
    """`arguments` stands for each of them."""
    key = id(callee.function if isinstance(callee, Partial) else callee)
    if key in vm.calling_back or (isinstance(callee, Function) and not _can_change_anything(callee, arguments)):
        return

    def once() -> Run:
        yield from ()
        keywords = vm.new_dict()
        keywords.doubt = arguments
        vm.call(callee, [], keywords, Site(arguments.span, more=arguments))
        return None

    vm.calling_back.add(key)
    externals, vm.externals = vm.externals, None
    try:
        branches.finish(branches.repeat(vm, vm.stack[-1], once, arguments))
    finally:
        vm.externals = externals
        vm.calling_back.discard(key)


def may_be_dropped(vm: Machine, lazy: Lazy) -> None:
    """Python closes a generator as soon as nothing holds it, and netlint does not count what does."""
    for cleanup in reversed(lazy.frame.cleanups) if lazy.frame else ():
        with suppress(ConfigError):
            why = Unknown("a generator may have been closed")
            branches.finish(branches.explore(vm, vm.stack[-1], [cleanup, branches.nothing], why))


def _may_run(vm: Machine, lazy: Lazy, why: Unknown) -> None:
    def some() -> Run:
        yield from ()
        with suppress(Opaque):
            for _ in zip(range(_MOST_ITEMS_DRAWN), containers.iterate(vm, lazy), strict=False):
                continue
        return None

    with suppress(ConfigError):
        branches.finish(branches.explore(vm, vm.stack[-1], [some, branches.nothing], why))
    vm.journal.set_field(lazy, "position", why)


def _can_change_anything(function: Function, arguments: Unknown) -> bool:
    """Most callbacks reach nothing that can change, and need not be followed."""
    body, frame = function.node.body, function.frame
    scope = scope_of(body, frame.source)
    if scope.globals or scope.nonlocals or (isinstance(arguments, Alias) and arguments.targets):
        return True
    reached = [value for value, _ in function.defaults.values()]
    outer: Frame | None = frame
    names = mentioned_names(body) - scope.locals
    while outer is not None:
        reached += (space[name] for space in (outer.names, outer.module) for name in names if name in space)
        outer = outer.parent
    return not all(isinstance(x, SCALARS) or (isinstance(x, Unknown) and not isinstance(x, Alias)) for x in reached)
