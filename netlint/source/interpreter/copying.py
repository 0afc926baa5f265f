"""Copies that keep spans and doubts."""

from __future__ import annotations

import dataclasses
from typing import Any

from netlint.model.declared import DeclaredTensor, EpochValue
from netlint.model.values import TracedDict, span_of
from netlint.source.interpreter import containers, members
from netlint.source.interpreter.flow import new_tuple
from netlint.source.interpreter.machine import Machine
from netlint.source.interpreter.objects import Array, Instance, Record, SpecialDict
from netlint.source.interpreter.unknowns import ABSENT, SCALARS, Alias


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
    if isinstance(value, dict):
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
    elif isinstance(value, Instance):
        special_method = ("__copy__",) if memo is None else ("__deepcopy__", vm.new_dict())
        if (result := members.call_special(vm, value, *special_method)) is ABSENT:
            result = seen[id(value)] = type(value)(value.cls)
            result.attrs = copy(vm, value.attrs, memo, depth + 1)
    elif isinstance(value, Alias) and value.targets:
        held = vm.contents(value) if memo is None else []
        result = Alias(value, [tuple(held)] if held else [], maybe_absent=value.maybe_absent)
    elif isinstance(value, DeclaredTensor):
        result = dataclasses.replace(value, options=copy(vm, value.options, memo, depth + 1))
    elif isinstance(value, Array):
        result = seen[id(value)] = vm.fresh(Array(value.shape, value.dtype, value.items))
    else:
        result = dataclasses.replace(value) if isinstance(value, EpochValue) else value
    return result
