"""The parts of an expression or statement: values with their places, conditions, indexes and arguments."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, cast

import libcst as cst

from netlint.model.callables import TypedValue
from netlint.model.spans import Span
from netlint.model.values import TracedDict, Unknown
from netlint.source.interpreter import branches, containers, operators
from netlint.source.interpreter.flow import Item, Site, new_tuple
from netlint.source.interpreter.machine import Machine
from netlint.source.interpreter.objects import Frame, type_name
from netlint.source.interpreter.unknowns import ABSENT, PLAIN_VALUES, SCALARS, Alias, Opaque
from netlint.source.syntax.literals import literal_value
from netlint.source.syntax.parsing import NodeSpan

_INERT = (int, float, bool, type(None))


def traced(vm: Machine, node: cst.BaseExpression, frame: Frame) -> Item:
    """The value, and where a user would change it: through parameters and items, but not through globals."""
    source = frame.source
    written = source.items.get(id(node))
    if written is None:
        written = source.items[id(node)] = literal_value(node, ABSENT), NodeSpan(source, node)
    if written[0] is not ABSENT:
        vm.steps -= 1
        return written
    if type(node) is cst.Name and type(names := frame.names) is TracedDict and frame.kind == "function":
        value = names.get(name := node.value, ABSENT)
        if type(value) in PLAIN_VALUES:  # a local variable, as every third operand is
            vm.steps -= 1
            return value, names.value_spans.get(name) or written[1]
    value = vm.evaluate(node, frame)
    origin, span = vm.origin
    if origin is node:
        vm.origin = None, None
        if span is not None:
            return value, span
    return value, written[1]


def test(vm: Machine, node: cst.BaseExpression, frame: Frame) -> bool | Unknown:
    """An expression's truth. It may be known where the value is not, as in `unknown and False`."""
    if type(node) is cst.UnaryOperation and type(node.operator) is cst.Not:
        return operators.negate(test(vm, node.expression, frame))
    if type(node) is not cst.BooleanOperation:
        value = vm.evaluate(node, frame)
        return value if type(value) is bool else operators.truth(vm, value)
    if vm.test_as_one and _has_no_effect(node, frame):
        return cast("bool | Unknown", vm.test_as_one(lambda: _test_both(vm, node, frame)))
    return _test_both(vm, node, frame)


def _has_no_effect(node: cst.BaseExpression, frame: Frame) -> bool:
    """Whether it only computes with numbers that are written out or held by a variable."""
    if type(node) is cst.Name:
        is_global = frame.parent is None or frame.parent.names is frame.module
        value = frame.names.get(node.value, frame.module.get(node.value, ABSENT) if is_global else ABSENT)
        return node.value == "None" or type(value) in _INERT or (isinstance(value, TypedValue) and value.is_number)
    if type(node) is cst.Comparison:
        return all(_has_no_effect(part, frame) for part in (node.left, *(x.comparator for x in node.comparisons)))
    if type(node) is cst.BinaryOperation or type(node) is cst.BooleanOperation:
        return _has_no_effect(node.left, frame) and _has_no_effect(node.right, frame)
    return type(node) is cst.Integer or type(node) is cst.Float


def _test_both(vm: Machine, node: cst.BooleanOperation, frame: Frame) -> bool | Unknown:
    decisive = type(node.operator) is cst.Or
    left = test(vm, node.left, frame)
    if not isinstance(left, Unknown):
        return left if left is decisive else test(vm, node.right, frame)
    either: bool | Unknown = branches.choose(vm, [lambda: test(vm, node.right, frame), lambda: decisive], left)
    return either


def index_of(vm: Machine, node: cst.Subscript, frame: Frame) -> Item:
    """What stands between a subscript's brackets."""
    first = node.slice[0]
    if type(first.slice) is cst.Index and type(first.comma) is not cst.Comma and not first.slice.star:
        return traced(vm, first.slice.value, frame)
    items: list[Item] = []
    for element in node.slice:
        part = element.slice
        if type(part) is cst.Slice:
            bounds = (bound and vm.evaluate(bound, frame) for bound in (part.lower, part.upper, part.step))
            items.append((slice(*bounds), None))
        elif isinstance(part, cst.Index):
            items.append((Unknown("it unpacks into an index"), None) if part.star else traced(vm, part.value, frame))
    if len(items) == 1 and type(first.comma) is not cst.Comma:
        return items[0]
    return new_tuple(value for value, _ in items), NodeSpan(frame.source, node)


def unpack(
    vm: Machine, starred: Any, span: Span | None, values: list[Any], spans: list[Span | None], doubt: Unknown | None
) -> Unknown | None:
    """Appends the items of `*starred`. Gives `doubt`, extended by whatever could not be unpacked."""
    try:
        for item, place in containers.collect(vm, starred):
            values.append(item)
            spans.append(place or span)
    except Opaque as opaque:
        return Alias(opaque.unknown, [doubt, *vm.contents(opaque.unknown)])
    return doubt


def mapping(vm: Machine, value: Any) -> Any:
    if isinstance(value, (*SCALARS, list, tuple, set)):
        raise vm.fail("TypeError", f"'{type_name(value)}' object is not a mapping")
    return value


def arguments(
    vm: Machine, nodes: Sequence[cst.Arg], frame: Frame, span: Span, name: str | None
) -> tuple[list[Any], Any, Site]:
    """The positional arguments, the keyword arguments and the site of a call."""
    args: list[Any] = []
    spans: list[Span | None] = []
    kwargs: TracedDict | None = None
    more: Unknown | None = None
    for argument in nodes:
        value, place = traced(vm, argument.value, frame)
        if argument.keyword or argument.star == "**":
            kwargs = vm.new_dict(span) if kwargs is None else kwargs
            _add_keywords(vm, kwargs, argument, value, place, frame)
        elif argument.star:
            more = unpack(vm, value, place, args, spans, more)
        else:
            args.append(value)
            spans.append(place)
    if more:
        # Positions after an unknown `*` are unknown.
        certain = next(i for i, argument in enumerate(nodes) if argument.star == "*")
        more, args = Alias(more, [more, *args[certain:]]), args[:certain]
    return args, kwargs, Site(span, name, spans, more)


def _add_keywords(
    vm: Machine, kwargs: TracedDict, argument: cst.Arg, value: Any, span: Span | None, frame: Frame
) -> None:
    given = [argument.keyword.value] if argument.keyword else value if isinstance(value, dict) else ()
    for key in given if kwargs and not vm.doubt_of(value) else ():
        if key in kwargs and not any(
            getattr(v, "maybe_absent", False) for v in (kwargs[key], value if argument.keyword else value[key])
        ):
            raise vm.fail("TypeError", f"got multiple values for keyword argument '{key}'")
    if argument.keyword:
        containers.put(vm, kwargs, argument.keyword.value, value, span, NodeSpan(frame.source, argument.keyword))
    elif not all(isinstance(key, str) for key in given):
        raise vm.fail("TypeError", "keywords must be strings")
    else:
        containers.update(vm, kwargs, mapping(vm, value), span)
