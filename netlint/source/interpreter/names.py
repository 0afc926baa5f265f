"""Looking up, binding and unpacking into names."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice
from typing import Any

import libcst as cst

from netlint.model.callables import TypedValue
from netlint.model.spans import Span
from netlint.model.values import TracedDict, Unknown, value_span
from netlint.source.interpreter import attributes, containers, operands
from netlint.source.interpreter.flow import Item
from netlint.source.interpreter.machine import Machine
from netlint.source.interpreter.objects import Frame, Namespace
from netlint.source.interpreter.unknowns import ABSENT, PLAIN_VALUES, External, Opaque, present
from netlint.source.syntax.parsing import NodeSpan


def load(vm: Machine, name: str, frame: Frame) -> Item:
    scope: Frame | None = frame
    module = frame.module
    while scope is not None and scope.names is not module and name not in scope.scope.globals:
        names = scope.names
        if name in names:
            value = names[name]
            if type(value) in PLAIN_VALUES and type(names) is TracedDict:
                return value, names.value_spans.get(name)
            return present(value), value_span(names, name)
        if name in scope.scope.locals and scope.kind == "function":
            if scope is frame:
                message = f"cannot access local variable '{name}' where it is not associated with a value"
                raise vm.fail("UnboundLocalError", message)
            raise vm.fail("NameError", f"cannot access free variable '{name}' before it is assigned")
        if doubt := names.doubt if type(names) is TracedDict else vm.doubt_of(names):
            return doubt, None
        scope = scope.parent
    # `++task` reaches this global where the config has not set it, and in functions that are called later.
    if name == "task" and (name not in vm.config.values.key_spans or frame.kind != "module"):
        vm.config.keys_read.add(name)
    if type(value := module.get(name, ABSENT)) in PLAIN_VALUES and type(module) is Namespace and not module.doubt:
        return value, None
    value = containers.look_up(vm, module, name)
    if value is ABSENT or name not in frame.module:
        if (builtin := vm.library.builtin(vm, name)) is not ABSENT:
            return builtin, None
        if libraries := getattr(frame.module, "libraries", None):
            return _star_imported(vm, libraries, name), None
        if value is ABSENT:
            visible = [
                *frame.names,
                *(frame.parent.names if frame.parent else ()),
                *frame.module,
                *vm.library.builtin_names,
            ]
            raise vm.fail("NameError", f"name '{name}' is not defined{containers.suggestion(vm, name, visible)}")
    return present(value), None


def _home(name: str, frame: Frame) -> dict[Any, Any]:
    if name in frame.scope.globals:
        return frame.module
    if name in frame.scope.nonlocals:
        scope = frame.parent
        while scope is not None:
            if name in scope.names or name in scope.scope.locals:
                return scope.names
            scope = scope.parent
    return frame.names


def bind(vm: Machine, name: str, value: Any, span: Span | None, frame: Frame, at: Span | None = None) -> None:
    containers.put(vm, _home(name, frame), name, value, span, at)


def forget(vm: Machine, name: str, frame: Frame) -> None:
    containers.remove(vm, _home(name, frame), name)


def assign(vm: Machine, target: cst.BaseExpression, value: Any, span: Span | None, frame: Frame) -> None:
    """Assign to any target, or delete it if the value is `ABSENT`."""
    place = NodeSpan(frame.source, target)
    span = span or place
    if type(target) is cst.Name and value is not ABSENT:
        return containers.put(vm, _home(target.value, frame), target.value, value, span, place)
    match target:
        case cst.Name():
            load(vm, target.value, frame)
            forget(vm, target.value, frame)
        case cst.Subscript():
            container = vm.evaluate(target.value, frame)
            key, at = operands.index_of(vm, target, frame)
            containers.set_item(vm, container, key, value, span, at)
        case cst.Attribute():
            attributes.set_attr(vm, vm.evaluate(target.value, frame), target.attr.value, value, span)
        case cst.Tuple() | cst.List():
            elements = target.elements
            items = [(ABSENT, None)] * len(elements) if value is ABSENT else _unpack(vm, elements, value)
            for element, (item, at) in zip(elements, items, strict=True):
                assign(vm, element.value, item, at or span, frame)


def _unpack(vm: Machine, elements: Sequence[cst.BaseElement], value: Any) -> list[Item]:
    count = len(elements)
    star = next((i for i, element in enumerate(elements) if isinstance(element, cst.StarredElement)), None)
    try:
        if isinstance(value, TypedValue) and not value.is_ordered:
            raise Opaque("the order of its items is RETURNN's choice")
        items = list(islice(containers.iterate(vm, value), count + 1 if star is None else None))
    except Opaque as opaque:
        vm.may_raise(opaque.unknown)
        rest = containers.collection_of(vm, [opaque.unknown], opaque.unknown)
        return [(rest if i == star else opaque.unknown, None) for i in range(count)]
    if len(items) < count - (star is not None):
        expected = count if star is None else f"at least {count - 1}"
        raise vm.fail("ValueError", f"not enough values to unpack (expected {expected}, got {len(items)})")
    if star is None:
        if len(items) > count:
            raise vm.fail("ValueError", f"too many values to unpack (expected {count})")
        return items
    end = len(items) - (count - star - 1)
    middle = vm.new_list([item for item, _ in items[star:end]], [at for _, at in items[star:end]])
    return [*items[:star], (middle, None), *items[end:]]


def local_names(vm: Machine, frame: Frame) -> dict[Any, Any]:
    """`locals()`. In a function it is a copy, so changing it changes no variable."""
    if frame.kind not in ("function", "comprehension"):
        return frame.names
    if frame.snapshot is None:
        frame.snapshot = TracedDict()
    containers.update(vm, frame.snapshot, frame.names)
    return frame.snapshot


def _star_imported(vm: Machine, libraries: list[External], name: str) -> Any:
    """A name that the config has not set, but that one of these modules may have brought."""
    for module in reversed(libraries):
        value = vm.library.attribute(vm, module, name)
        if len(libraries) == 1 or type(value) is not Unknown:
            return value
    return Unknown(f"{name} may come from an import of *", libraries[-1].span)
