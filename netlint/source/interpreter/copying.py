"""Copies that keep spans and doubts."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any

from netlint.model.callables import TypedValue
from netlint.model.declared import DeclaredTensor, EpochValue
from netlint.model.values import TracedDict, TracedList, Unknown, span_of
from netlint.source.interpreter import containers, members
from netlint.source.interpreter.flow import new_tuple
from netlint.source.interpreter.machine import Machine
from netlint.source.interpreter.objects import (
    Array,
    CallableInstance,
    DictInstance,
    Instance,
    ListInstance,
    Partial,
    Record,
    SpecialDict,
)
from netlint.source.interpreter.unknowns import ABSENT, SCALARS, Alias, Method


def copy(vm: Machine, value: Any, memo: dict[int, Any] | None = None, depth: int = 0) -> Any:
    """A shallow copy, or with `memo` a deep one."""
    if isinstance(value, SCALARS):
        return value
    if memo is not None and id(value) in memo:
        return memo[id(value)]
    vm.allow_depth(depth)
    seen = {} if memo is None else memo

    def inner(item: Any) -> Any:
        return item if memo is None or isinstance(item, SCALARS) else copy(vm, item, memo, depth + 1)

    result: Any
    if isinstance(value, Instance):
        result = _of_instance(vm, value, inner, seen, is_deep=memo is not None)
    elif isinstance(value, Partial) and memo is not None:
        result = seen[id(value)] = Partial(vm, value.function, [inner(arg) for arg in value.args], inner(value.kwargs))
    elif isinstance(value, Method) and memo is not None:
        result = value
    elif isinstance(value, dict):
        vm.spend(len(value) + 2)
        result = SpecialDict(value.class_path, value.factory) if isinstance(value, SpecialDict) else TracedDict()
        seen[id(value)] = vm.fresh(result)
        result.update({key: inner(item) for key, item in value.items()})
        if isinstance(value, TracedDict):
            result.key_spans, result.value_spans = dict(value.key_spans), dict(value.value_spans)
            result.span, result.overwritten = value.span, value.overwritten
        result.doubt = inner(vm.doubt_of(value) or getattr(value, "open_ended", None))
    elif isinstance(value, list):
        result = seen[id(value)] = vm.new_list(value, containers.spans_of(value), span_of(value))
        result[:] = map(inner, value)
        result.doubt = inner(vm.doubt_of(value))
    elif isinstance(value, tuple) and memo is not None:
        vm.allow_items(len(value))
        result = seen[id(value)] = (Record if isinstance(value, Record) else new_tuple)(map(inner, value))
        vars(result).update(getattr(value, "__dict__", {}))
    elif isinstance(value, set):
        vm.spend(len(value))
        result = seen[id(value)] = vm.fresh(set(value))
    elif isinstance(value, Alias) and value.targets:
        held = vm.contents(value) if memo is None else []
        result = Alias(value, [tuple(held)] if held else [], maybe_absent=value.maybe_absent)
    elif isinstance(value, DeclaredTensor):
        result = dataclasses.replace(value, options=copy(vm, value.options, memo, depth + 1))
    elif isinstance(value, TypedValue):
        result = seen[id(value)] = value.copied()
    elif isinstance(value, Array):
        result = seen[id(value)] = vm.fresh(Array(value.shape, value.dtype, value.items))
    else:
        result = dataclasses.replace(value) if isinstance(value, EpochValue) else value
    return result


def _of_instance(vm: Machine, value: Instance, inner: Callable[[Any], Any], seen: dict[int, Any], is_deep: bool) -> Any:
    hook = ("__deepcopy__", vm.new_dict()) if is_deep else ("__copy__",)
    if (result := members.call_special(vm, value, *hook)) is not ABSENT:
        return result
    unmodelled = ["__reduce__", "__reduce_ex__", "__getnewargs__", "__new__", "__getattr__"]
    if isinstance(value, (dict, list)):  # whose items are put into the copy one by one
        unmodelled += ["__setitem__", "append"]
    own = [name for name in unmodelled if members.defines(value, name)]
    if own and (own != ["__getattr__"] or not isinstance(value, dict)):
        return Alias(Unknown(f"{value.cls.name} has a say in how it is copied"), [] if is_deep else vm.contents(value))
    made: Any = type(value).__new__(type(value))
    seen[id(value)] = made
    if isinstance(value, DictInstance):
        SpecialDict.__init__(vm.fresh(made), value.class_path, value.factory)
        containers.update(vm, made, TracedDict({key: inner(item) for key, item in value.items()}))
        made.doubt, made.key_spans, made.value_spans = value.doubt, {**value.key_spans}, {**value.value_spans}
    elif isinstance(value, ListInstance):
        TracedList.__init__(vm.fresh(made), map(inner, value))
        made.doubt = value.doubt
    (CallableInstance if isinstance(value, CallableInstance) else Instance).__init__(made, value.cls)
    state = members.call_special(vm, value, "__getstate__")
    state = inner(value.attrs if state is ABSENT else state)
    if members.call_special(vm, made, "__setstate__", state) is ABSENT and state is not None:
        containers.update(vm, made.attrs, state)
    return made


def plain_copy(vm: Machine, container: Any) -> Any:
    """What `dict(x)` and `x.copy()` give, also for an object whose class derives from a built-in one."""
    if isinstance(container, DictInstance):
        result = vm.new_dict(container.span)
        containers.update(vm, result, container)
        return result
    if isinstance(container, ListInstance):
        items = vm.new_list(container, containers.spans_of(container), container.span)
        items.doubt = container.doubt
        return items
    return copy(vm, container)
